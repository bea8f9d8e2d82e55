"""See how the poll model would have done at past elections.

examples:
  groundswell backtest polls.csv ALP LNP GRN --results elections.csv
  groundswell backtest polls.csv ALP_2pp --results elections.csv --since 2010-01-01 --out test
"""

import argparse

from groundswell.cli.common import add_fit_options, deliver, given
from groundswell.cli.polls import add_model_options, model_inputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser, needs_results=True)
    group = parser.add_argument_group("the test")
    group.add_argument("--since", metavar="DATE", help="the earliest election to score")
    group.add_argument(
        "--history", type=float, metavar="YEARS", help="of polls that each fit sees (default: 13)"
    )
    add_fit_options(parser, method="laplace")


def run(arguments: argparse.Namespace) -> None:
    from groundswell.polls.backtest import backtest

    extra = given(arguments, "since", "history", "level")
    deliver(backtest(**model_inputs(arguments), **extra), arguments)
