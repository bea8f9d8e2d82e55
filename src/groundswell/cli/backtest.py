"""See how the poll model would have done at past elections.

examples:
  groundswell backtest polls.csv ALP LNP GRN --results elections.csv
  groundswell backtest polls.csv ALP_2pp --results elections.csv --since 2010-01-01 --out test
  groundswell backtest polls.csv S M SD V MP --results elections.csv --days 1 30 --bloc Left S V MP
"""

import argparse

from groundswell.cli.common import add_fit_options, deliver, given
from groundswell.cli.polls import add_model_options, model_inputs
from groundswell.cli.seats import seat_request, with_seats


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser, needs_results=True)
    group = parser.add_argument_group("the test")
    group.add_argument(
        "--days", type=int, nargs="+", metavar="N", help="before each election (default: 1)"
    )
    group.add_argument(
        "--bloc",
        action="append",
        nargs="+",
        metavar=("NAME", "SERIES"),
        help="score a sum of series too, such as: --bloc Left S V MP",
    )
    group.add_argument("--since", metavar="DATE", help="the earliest election to score")
    group.add_argument(
        "--history", type=float, metavar="YEARS", help="of polls that each fit sees (default: 13)"
    )
    add_fit_options(parser, method="laplace")


def run(arguments: argparse.Namespace) -> None:
    from groundswell.polls.backtest import backtest

    extra = given(arguments, "days", "since", "history", "level")
    extra["blocs"] = {name: members for name, *members in arguments.bloc or ()}
    seats = seat_request(arguments)
    test = arguments.script.call("test", backtest, **model_inputs(arguments), **extra)
    deliver(with_seats(test, seats, arguments.script), arguments)
