"""``groundswell report``."""

import argparse
import sys
from pathlib import Path
from typing import Any

from groundswell.cli.common import add_command, add_figure_options
from groundswell.errors import InputError

EXAMPLES = """\
  groundswell report cappun/fit.nc --out report.html
  groundswell report polls/fit.nc --out polls --format pdf --colour ALP=crimson
  groundswell report batch_folder
"""


def add_parser(commands: Any) -> None:
    """Register the command."""
    parser = add_command(commands, "report", "write the report of a saved fit or batch", EXAMPLES)
    parser.add_argument("fit", metavar="FIT", help="a saved fit, or a folder that --out wrote")
    parser.add_argument(
        "--out",
        metavar="PATH",
        help="a page ending in .html, or a folder for the tables and figures too "
        "(default: beside the fit)",
    )
    add_figure_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    """Load, and write the page or the folder."""
    from groundswell.batch.result import MANIFEST
    from groundswell.loading import load
    from groundswell.present.report.folder import write_report, write_results

    source = Path(arguments.fit).expanduser()
    if (source / MANIFEST).is_file():
        return _report_batch(source, arguments)
    if source.is_dir():
        source /= "fit.nc"
    beside = "report.html" if source.name == "fit.nc" else f"{source.stem}.report.html"
    out = Path(arguments.out or source.with_name(beside)).expanduser()
    options = {"level": arguments.level, "command": arguments.command_line}
    options["colours"] = dict(arguments.colours)
    if _is_page(out):
        if arguments.format:
            raise InputError("--format is for figures in a folder. Give --out a folder's name.")
        write_report(load(source), out, **options)
    else:
        write_results(load(source), out, format=arguments.format or "png", **options)
        out /= "report.html"
    print(f"Open {out}", file=sys.stderr)


def _is_page(path: Path) -> bool:
    return path.suffix.lower() in (".html", ".htm")


def _report_batch(source: Path, arguments: argparse.Namespace) -> None:
    from groundswell.batch.result import open_batch
    from groundswell.present.report.index import write_index

    out = Path(arguments.out or source)
    if _is_page(out):
        raise InputError("A batch has an index and many reports. Give --out a folder's name.")
    if arguments.colours:
        raise InputError("A batch's figures take no --colour. Report one fit of it instead.")
    write_index(
        open_batch(source),
        out,
        level=arguments.level,
        format=arguments.format or "png",
        command=arguments.command_line,
    )
    print(f"Open {out / 'index.html'}", file=sys.stderr)
