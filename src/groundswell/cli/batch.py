"""Fit many survey items and groups at once.

examples:
  groundswell batch gss7224.dta --preset classic --out classic
  groundswell batch gss7224.dta cappun grass --by sex race --out groups --reports
  groundswell batch gss7224.dta --plan plan.toml --out all --scheduler tcp://127.0.0.1:8786
"""

import argparse
import json
import sys
from itertools import takewhile
from pathlib import Path

from groundswell.cli.cohorts import add_model_options, model_options
from groundswell.cli.common import WORDS, add_fit_options, given
from groundswell.cli.reading import add_survey_options, survey_options
from groundswell.cores import cores_limited
from groundswell.errors import InputError
from groundswell.reproduction import bare_command
from groundswell.store.folder import read_record


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a survey; several files stack")
    parser.add_argument(
        "items", nargs="*", metavar="ITEM", help="(default: the plan's, or the known GSS items)"
    )
    group = parser.add_argument_group("the batch")
    group.add_argument("--plan", metavar="TOML", help="shared and per-item options, and groups")
    group.add_argument(
        "--by", nargs="+", action="extend", metavar="COLUMN", help="also fit these columns' groups"
    )
    group.add_argument("--reports", action="store_true", help="add each fit's figures and report")
    group.add_argument("--workers", type=int, metavar="N", help="processes (default: all cores)")
    group.add_argument("--scheduler", metavar="ADDRESS", help="fit on this Dask cluster")
    add_model_options(parser)
    add_survey_options(parser)
    add_fit_options(parser)


def run(arguments: argparse.Namespace) -> int:
    """Fit what is missing, and print the table."""
    from groundswell.batch.api import fit_batch
    from groundswell.present.report.entry import EntryWriter

    if arguments.colours:
        raise InputError("A batch takes no --colour. Use it with groundswell report, on one fit.")
    if arguments.reports and (arguments.tables_only or not arguments.out):
        raise InputError("--reports writes pages. Give --out DIR, and no --tables-only.")
    format = arguments.format or "png"
    indexed = arguments.out and not arguments.tables_only
    command = bare_command(arguments.command_line)
    writer = EntryWriter(arguments.level, arguments.reports, format, command, arguments.source)
    stacked = list(takewhile(lambda name: "." in name and Path(name).is_file(), arguments.items))
    batch = fit_batch(
        [arguments.file, *stacked],
        arguments.items[len(stacked) :] or None,
        write=writer if indexed else None,
        **given(arguments, "by", "plan", "out", "level", "workers", "scheduler"),
        **model_options(arguments),
        **survey_options(arguments),
    )
    print(json.dumps(batch.rows(), indent=1) if arguments.json else batch)
    for name, why in batch.failures.items():
        print(f"groundswell: {name} was not fitted. {why}", file=sys.stderr)
    if arguments.out:
        words, record = given(arguments, *WORDS), read_record(batch.folder)
        current = (
            record.get("index") == format and words.items() <= record.get("report", {}).items()
        )
        if indexed and not current:
            from groundswell.present.report.index import write_index

            options = {"level": arguments.level, "command": arguments.command_line}
            with cores_limited(arguments.workers):
                write_index(batch, format=format, reports=False, **options, **words)
        print(f"Results are in {arguments.out}", file=sys.stderr)
    return 4 if batch.failures else 0
