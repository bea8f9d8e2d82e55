"""The options and the output that the fitting commands share."""

import argparse
import json
import re
import sys
from pathlib import Path
from typing import Any

from groundswell.errors import InputError
from groundswell.store.folder import check_folder
from groundswell.store.names import FILES_BY_COMMAND

# The options that give a report the user's own words.
WORDS = ("title", "description", "source")


def _level(text: str) -> float:
    if not 0 < float(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a share between 0 and 1, such as 0.9")
    return float(text)


def add_fit_options(parser: argparse.ArgumentParser, method: str = "exact") -> None:
    """Offer the options for inference and for output. Those not given are None."""
    group = parser.add_argument_group("inference")
    group.add_argument(
        "--method", choices=["exact", "laplace", "nuts"], help=f"(default: {method})"
    )
    group.add_argument("--draws", type=int, metavar="N", help="posterior draws")
    group.add_argument("--seed", type=int, metavar="N", help="(default: 0)")
    group = parser.add_argument_group("output")
    group.add_argument(
        "--out", metavar="DIR", help="write the tables, figures, fit.nc and report.html here"
    )
    group.add_argument("--tables-only", action="store_true", help="write only the CSV tables")
    group.add_argument("--json", action="store_true", help="print JSON instead of a summary")
    add_figure_options(group)


def _colour(text: str) -> tuple[str, str]:
    name, _, colour = text.rpartition("=")
    if not name or not colour:
        raise argparse.ArgumentTypeError(f"{text} is not a pair such as ALP=crimson")
    return name, colour


def add_figure_options(group: Any) -> None:
    """Offer the options that shape figures and reports."""
    group.add_argument(
        "--level", type=_level, default=0.9, metavar="SHARE", help="of intervals (default: 0.9)"
    )
    group.add_argument("--title", metavar="TEXT", help="of the report")
    group.add_argument("--description", metavar="TEXT", help="what was asked, of whom, and where")
    group.add_argument("--source", metavar="TEXT", help="of the data, to go under every figure")
    group.add_argument("--format", choices=["png", "svg", "pdf"], help="of figures (default: png)")
    group.add_argument(
        "--colour",
        "--color",
        dest="colours",
        type=_colour,
        action="append",
        default=[],
        metavar="NAME=COLOUR",
        help="for a party, group or ordered answer, such as ALP=crimson",
    )


def parse_labels(entries: list[str]) -> dict[str, dict[str, str]]:
    """The ``labels`` that ``--label`` gives."""
    labels: dict[str, dict[str, str]] = {}
    for entry in entries:
        if not (parts := re.fullmatch(r"(.+?):(.+?)=(.+)", entry, re.DOTALL)):
            raise InputError(f"--label takes COLUMN:CODE=TEXT, such as sex:1=Men, not {entry!r}.")
        labels.setdefault(parts[1], {})[parts[2]] = parts[3]
    return labels


def given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """The named options that the user gave. The library's defaults fill the rest."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def check_output(arguments: argparse.Namespace) -> None:
    """Refuse, before any work, a folder where the results would replace the user's files."""
    options = vars(arguments)
    if options.get("out") and (names := FILES_BY_COMMAND.get(arguments.command)):
        if arguments.tables_only:
            names = [name for name in names if name.endswith(".csv")]
        names = [name.replace(".png", f".{arguments.format or 'png'}") for name in names]
        given = [options.get(name) for name in ("file", "results", "population")]
        check_folder(
            Path(arguments.out).expanduser(),
            names,
            [*filter(None, given), *options.get("files", ())],
        )


def deliver(result: Any, arguments: argparse.Namespace) -> None:
    """Write the result's folder if one was asked for, and print its summary."""
    if arguments.out:
        from groundswell.present.report.folder import write_results

        write_results(
            result,
            arguments.out,
            level=arguments.level,
            tables_only=arguments.tables_only,
            format=arguments.format or "png",
            colours=dict(arguments.colours),
            command=arguments.command_line,
            script=str(arguments.script),
            **given(arguments, *WORDS),
        )
    if arguments.json:
        print(json.dumps(result.to_dict(level=arguments.level), indent=1, default=str))
    else:
        print(result.describe(level=arguments.level))
    if arguments.out:
        print(f"Results are in {arguments.out}", file=sys.stderr)
