"""Show what a survey or poll file holds.

examples:
  groundswell inspect gss7224.dta
  groundswell inspect gss7224.dta cappun
  groundswell inspect polls.xlsx --json
"""

import argparse
import json
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from groundswell.cli.reading import (
    add_poll_options,
    add_survey_options,
    poll_options,
    survey_options,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="a survey, a table of polls, or election results"
    )
    parser.add_argument("item", metavar="ITEM", nargs="?", help="one survey column or poll series")
    parser.add_argument(
        "--as",
        dest="kind",
        choices=["survey", "polls", "results"],
        help="(default: by its columns)",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_survey_options(parser)
    add_poll_options(parser)


def run(arguments: argparse.Namespace) -> None:
    """Read the file and print its description."""
    from groundswell.readers.describe import describe_file
    from groundswell.readers.files import rereadable
    from groundswell.readers.limits import SURVEY_BYTES

    with rereadable(arguments.file, SURVEY_BYTES) as path:
        found = describe_file(
            path,
            arguments.item,
            kind=arguments.kind,
            survey_options=survey_options(arguments),
            poll_options=poll_options(arguments),
        )
    if arguments.json:
        print(json.dumps(found, indent=1))
    else:
        print("\n".join(_survey(found) if found["kind"] == "survey" else _polls(found)))


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    cells = [header, *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    yield ""
    for row in cells:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def _counted(title: str, counts: Mapping[Any, int]) -> list[str]:
    # No-break spaces keep each entry on one line.
    entries = (f"{name} ({count:,})".replace(" ", "\xa0") for name, count in counts.items())
    text = f"{title}: {', '.join(entries)}"
    lines = textwrap.wrap(text, 100, subsequent_indent="  ", break_on_hyphens=False)
    return [line.replace("\xa0", " ") for line in lines] if counts else []


def _survey(found: dict[str, Any]) -> Iterator[str]:
    if "item" not in found:
        yield f"A survey of {found['rows']:,} rows and {len(found['columns']):,} columns"
        yield from _counted("Years", found["years"]) or [
            "No column of survey years was recognised."
        ]
        yield from _counted("Skipped", found["skipped"])
        if any(column["label"] for column in found["columns"]):
            yield from _table(["column", "label"], (each.values() for each in found["columns"]))
        else:
            names = ", ".join(column["name"] for column in found["columns"])
            yield textwrap.fill(f"Columns: {names}", 100, subsequent_indent="  ")
        return
    yield ": ".join(filter(None, [found["item"], found["label"]]))
    yield f"{found['answered']:,} of {found['rows']:,} rows have an answer"
    yield from _counted("Asked in", found["years"])
    yield from _counted("Skipped", found["skipped"])
    if "range" in found:
        yield "{:,} different values, from {} to {}".format(found["distinct"], *found["range"])
    elif found["answers"]:
        total = max(found["answered"], 1)
        rows = (
            [a["code"], f"{a['count']:,}", f"{a['count'] / total:.1%}", a["label"]]
            for a in found["answers"]
        )
        labelled = any(answer["label"] for answer in found["answers"])
        yield from _table(["answer", "rows", "unweighted", "label" if labelled else ""], rows)


def _polls(found: dict[str, Any]) -> Iterator[str]:
    if found["kind"] == "results":
        yield f"{found['rows']:,} dated rows with no pollster, such as election results"
    else:
        yield f"{found['rows']:,} polls, {found['with_sample_size']:,} with a sample size"
        yield from _counted("Pollsters", found["pollsters"])
        if found["elections"]:
            yield f"Election results: {', '.join(found['elections'])}"
        if found["other_columns"]:
            yield textwrap.fill(
                f"Other columns: {', '.join(found['other_columns'])}", 100, subsequent_indent="  "
            )
    yield from _counted("Skipped", found["skipped"])
    yield from found["notes"]
    fields = ["name", "count", "lowest", "highest", "first", "last"]
    rows = ([series.get(field, "") for field in fields] for series in found["series"])
    yield from _table(["series", "rows", "lowest %", "highest %", "from", "to"], rows)
