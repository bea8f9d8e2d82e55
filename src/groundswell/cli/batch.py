"""``groundswell batch``."""

import argparse
import json
import sys
from itertools import takewhile
from pathlib import Path
from typing import Any

from groundswell.cli.cohorts import add_model_options, model_options
from groundswell.cli.common import add_command, add_fit_options, given
from groundswell.cli.reading import add_survey_options, survey_options

EXAMPLES = """\
  groundswell batch gss7224.dta --preset classic --out classic
  groundswell batch gss7224.dta cappun grass --by sex race --out groups --reports
  groundswell batch gss7224.dta --plan plan.toml --out all --scheduler tcp://127.0.0.1:8786
"""


def add_parser(commands: Any) -> None:
    """Register the command."""
    parser = add_command(commands, "batch", "fit many survey items and groups at once", EXAMPLES)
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
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    """Fit what is missing, and print the table."""
    from groundswell.batch.api import fit_batch

    stacked = list(takewhile(lambda name: "." in name and Path(name).is_file(), arguments.items))
    batch = fit_batch(
        [arguments.file, *stacked],
        arguments.items[len(stacked) :] or None,
        **given(arguments, "by", "plan", "out", "level", "workers", "scheduler"),
        **model_options(arguments),
        **survey_options(arguments),
    )
    print(json.dumps(batch.rows(), indent=1) if arguments.json else batch)
    for name, why in batch.failures.items():
        print(f"groundswell: {name} was not fitted. {why}", file=sys.stderr)
    if arguments.out:
        print(f"Results are in {arguments.out}", file=sys.stderr)
    return 4 if batch.failures else 0
