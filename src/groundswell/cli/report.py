"""Write the report of a saved fit or batch.

examples:
  groundswell report cappun/fit.nc --out report.html
  groundswell report polls/fit.nc --out polls --format pdf --colour ALP=crimson
  groundswell report batch_folder
"""

import argparse
import glob
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from groundswell.cli.common import WORDS, add_figure_options, given, parse_labels
from groundswell.errors import InputError
from groundswell.reproduction import with_flags
from groundswell.store.first_release import figures_of
from groundswell.store.folder import check_folder, read_record


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("fit", metavar="FIT", help="a saved fit, or a folder that --out wrote")
    parser.add_argument(
        "--out",
        metavar="PATH",
        help="a page ending in .html, or a folder for the tables and figures too "
        "(default: beside the fit)",
    )
    parser.add_argument(
        "--label",
        nargs="+",
        action="extend",
        metavar="COLUMN:CODE=TEXT",
        help="name a survey's codes",
    )
    add_figure_options(parser)
    parser.set_defaults(level=None)


def run(arguments: argparse.Namespace) -> None:
    """Load, and write the page or the folder."""
    from groundswell.loading import load
    from groundswell.present.report.folder import write_report, write_results

    source = Path(arguments.fit).expanduser()
    if source.is_dir() and "entries" in read_record(source):
        return _report_batch(source, arguments)
    if source.is_dir():
        source /= "fit.nc"
    page = source.with_name(
        "report.html" if source.name == "fit.nc" else f"{source.stem}.report.html"
    )
    # In a run's folder the tables and figures are written again, so that they match the page.
    in_run = source.name in read_record(source.parent)["files"]
    out = Path(arguments.out or (source.parent if in_run else page)).expanduser()
    options = _options(read_record(source.parent) if in_run else {}, arguments)
    if _is_page(out):
        if arguments.format:
            raise InputError("--format is for figures in a folder. Give --out a folder's name.")
        if not arguments.out and not figures_of(out):
            check_folder(out.parent, [glob.escape(out.name)])
        options.pop("format", None)
        write_report(load(source), out, **options)
    else:
        redraw = (out / "fit.nc").resolve() == source.resolve()
        check_folder(out, ["report.html"])
        write_results(load(source), out, redraw=redraw, **options)
        out /= "report.html"
    print(f"Open {out}", file=sys.stderr)


def _options(record: Mapping[str, Any], arguments: argparse.Namespace) -> dict[str, Any]:
    """The options of the run that made the fit, under those given now.

    The page keeps that run's command, with today's flags, so that one command makes it again.
    """
    new = given(arguments, "level", "format", *WORDS)
    flags = {f"--{name}": [str(value)] for name, value in new.items()}
    if arguments.colours:
        new["colours"] = dict(arguments.colours)
        flags["--colour"] = [f"{name}={colour}" for name, colour in arguments.colours]
    options = record.get("report", {}) | new
    for column, labels in parse_labels(arguments.label or []).items():
        options.setdefault("labels", {}).setdefault(column, {}).update(labels)
    if command := options.get("command"):
        changed = with_flags(command, flags) + "".join(
            f" --label {shlex.quote(each)}" for each in arguments.label or ()
        )
        # The demo takes none of these flags, so with any of them it would make another page.
        options["command"] = (
            None if changed != command and command.startswith("groundswell demo") else changed
        )
    return options


def _is_page(path: Path) -> bool:
    return path.suffix.lower() in (".html", ".htm")


def _report_batch(source: Path, arguments: argparse.Namespace) -> None:
    from groundswell.batch.result import open_batch
    from groundswell.present.report.index import write_index

    out = Path(arguments.out or source)
    if _is_page(out):
        raise InputError("A batch has an index and many reports. Give --out a folder's name.")
    if arguments.colours or arguments.label:
        raise InputError(
            "A batch's report takes no --colour or --label. Report one fit of it instead."
        )
    options = _options(read_record(source), arguments)
    if options.get("command") and "--reports" not in options["command"].split():
        options["command"] += " --reports"
    write_index(open_batch(source), out, **options)
    print(f"Open {out / 'index.html'}", file=sys.stderr)
