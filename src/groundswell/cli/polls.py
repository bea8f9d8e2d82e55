"""Estimate opinion day by day from polls.

examples:
  groundswell polls polls.csv ALP LNP GRN --out polls
  groundswell polls polls.csv ALP LNP --results elections.csv --until 2025-05-03
  groundswell polls polls.csv ALP LNP GRN ALP_2pp --parts ALP LNP GRN
  groundswell polls polls.csv ALP LNP GRN --event 2015-09-14=Turnbull --derive Left ALP GRN
  groundswell polls polls.csv ALP_2pp --preset classic --trend gp
  groundswell polls polls.csv S M SD V MP --seats 349 --rule sainte-lague --threshold 4
  groundswell polls polls.csv dem rep --results results.csv --region state --national US \\
      --votes total_votes --seats electoral_votes --rule winner-takes-all
"""

import argparse
from typing import Any

from groundswell.cli.common import add_fit_options, deliver, given
from groundswell.cli.reading import add_poll_options, poll_options
from groundswell.cli.seats import (
    add_region_options,
    add_seat_options,
    region_inputs,
    seat_request,
    with_seats,
)
from groundswell.errors import InputError

_SIZES = {
    "step": "sd of the walk's daily step",
    "length_scale": "the GP's length scale, in days",
    "amplitude": "the GP's amplitude",
    "noise": "sd of every poll's noise",
    "house_sd": "sd of the house effects",
    "shared_error": "sd of the error all pollsters share, in points at 50%%",
}
_NUMBERS = {
    "campaign": ("DAYS", "how long before an election opinion moves faster (default: 45)"),
    "drift": ("DAYS", "how long a house effect lasts; 0 keeps it constant (default: 600)"),
    "carry_over": ("SHARE", "how much of that error lasts to the next election (default: 0.25)"),
}
_SWITCHES = {
    "revert": "let the GP return to the mean",
    "fieldwork": "read polls over their fieldwork, and count trackers' samples once",
    "robust": "give wild polls less weight",
    "jumps": "look for jumps in opinion",
    "heavy_tails": "give errors and forecasts the tails and sizes measured at elections",
    "toward_results": "lean a forecast towards the last result",
    "bounded": "keep shares within 0 to 100",
    "zero_sum": "make house effects sum to zero where no result anchors them",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser, needs_results=False)
    group = parser.add_argument_group("dates")
    group.add_argument(
        "--until", metavar="DATE", help="the last day, taken as an election day; or 'today'"
    )
    group.add_argument(
        "--elections",
        nargs="*",
        metavar="DATE",
        help="coming election days, if not --until; give no date where there is no election",
    )
    group.add_argument(
        "--history",
        action="store_true",
        default=None,
        help="add the estimate as it stood on each day",
    )
    group = parser.add_argument_group("what you know")
    group.add_argument(
        "--prior", action="append", metavar="SERIES=MEAN,SD", help="your own prior for --until"
    )
    group.add_argument(
        "--derive",
        action="append",
        nargs="+",
        metavar=("NAME", "SERIES[=WEIGHT[,SD]]"),
        help="add a weighted sum of series, as: --derive 2PP ALP GRN=0.86,0.03",
    )
    add_fit_options(parser)


def size(text: str) -> float | str:
    return text if text == "learn" else float(text)


def add_model_options(parser: argparse.ArgumentParser, *, needs_results: bool) -> None:
    """Offer the files, and the options of `fit_polls` that describe the polls and the model."""
    parser.add_argument("file", metavar="FILE", help="the polls: CSV, a workbook or a saved page")
    parser.add_argument("series", metavar="SERIES", nargs="+", help="the columns to estimate")
    parser.add_argument(
        "--results",
        metavar="FILE",
        required=needs_results,
        help="election results: date, and a column a series",
    )
    group = parser.add_argument_group("the polls")
    group.add_argument(
        "--parts",
        nargs="+",
        action="append",
        metavar="SERIES",
        help="the series that are parts of one vote (default: all); repeat it for several votes",
    )
    group.add_argument("--no-parts", action="store_true", help="none of them are")
    group.add_argument("--net", nargs="+", metavar="SERIES", help="differences, from -100 to 100")
    group.add_argument(
        "--event",
        action="append",
        metavar="DATE[=LABEL]",
        help="a day when opinion may have jumped",
    )
    group.add_argument(
        "--withdrawn", action="append", metavar="SERIES=DATE", help="a candidate's last day"
    )
    group.add_argument(
        "--undecided",
        metavar="HOW",
        help="their column, 'rescale' to make the parts add up to 100, or 'keep'",
    )
    group.add_argument("--alias", action="append", metavar="OTHER=NAME", help="merge two names")
    group.add_argument(
        "--method-change",
        action="append",
        metavar="POLLSTER=DATE",
        help="start a new house effect on that date",
    )
    group.add_argument(
        "--reference", nargs="+", metavar="POLLSTER", help="the pollsters whose average is zero"
    )
    group.add_argument(
        "--effect",
        action="append",
        metavar="COLUMN[=LEVEL]",
        help="estimate the effect of a column such as mode, against that level",
    )
    group = parser.add_argument_group("the model")
    group.add_argument("--preset", choices=["default", "classic"], help="classic is Palmer's model")
    group.add_argument("--trend", choices=["walk", "gp"], help="(default: walk)")
    group.add_argument(
        "--correlation", choices=["learn", "size"], help="of the series (default: learn)"
    )
    group.add_argument("--kernel", help="expquad (the default), matern52, matern32 or matern12")
    for name, text in _SIZES.items():
        group.add_argument(_flag(name), type=size, metavar="SIZE", help=f"{text}, or 'learn'")
    for name, (unit, text) in _NUMBERS.items():
        group.add_argument(_flag(name), type=float, metavar=unit, help=text)
    for name, text in _SWITCHES.items():
        group.add_argument(_flag(name), action=argparse.BooleanOptionalAction, help=text)
    add_region_options(parser)
    add_seat_options(parser)
    add_poll_options(parser)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _pairs(entries: list[str] | None, flag: str, example: str) -> list[tuple[str, str]]:
    pairs = [entry.rpartition("=")[::2] for entry in entries or ()]
    for entry, pair in zip(entries or (), pairs, strict=True):
        if not all(pair):
            raise InputError(f"{flag} takes a pair such as {example}, not {entry!r}.")
    return pairs


def _numbers(entries: list[str], flag: str, example: str) -> dict[str, list[float]]:
    pairs = _pairs(entries, flag, example)
    try:
        return {name: list(map(float, text.split(","))) for name, text in pairs}
    except ValueError:
        raise InputError(f"{flag} takes numbers, as in {example}: {' '.join(entries)}.") from None


def model_inputs(arguments: argparse.Namespace) -> dict[str, Any]:
    """Read the files, and gather the keywords that `fit_polls` and `backtest` share."""
    from groundswell.names import name_key
    from groundswell.readers.polls import read_polls, read_results

    plain = ("parts", "undecided", "reference", "preset", "trend", "kernel", "net", "correlation")
    inputs = given(arguments, "series", "method", "draws", "seed")
    inputs |= given(arguments, *plain, *_SIZES, *_NUMBERS, *_SWITCHES)
    if arguments.no_parts:
        inputs["parts"] = False
    if arguments.event:
        inputs["events"] = dict(entry.partition("=")[::2] for entry in arguments.event)
    if arguments.withdrawn:
        inputs["withdrawn"] = dict(_pairs(arguments.withdrawn, "--withdrawn", "Walker=2015-09-21"))
    inputs["aliases"] = dict(_pairs(arguments.alias, "--alias", "Morgan='Roy Morgan'"))
    changes = inputs["method_changes"] = {}
    for firm, date in _pairs(arguments.method_change, "--method-change", "Essential=2023-10-24"):
        changes.setdefault(firm, []).append(date)
    effects = (entry.partition("=") for entry in arguments.effect or ())
    inputs["effects"] = {column: level or None for column, _, level in effects}

    reading = poll_options(arguments) | {"series": arguments.series} | given(arguments, "region")
    inputs["polls"] = arguments.script.call("polls", read_polls, arguments.file, **reading)
    spelt = {name_key(name): name for name in inputs["polls"]}
    inputs["series"] = [spelt.get(name_key(name), name) for name in arguments.series]
    if arguments.unit:
        inputs["unit"] = "percent"  # The reader has already converted the shares.
    if arguments.results:
        if arguments.results != arguments.file:
            # These describe the file of polls alone.
            reading = {k: v for k, v in reading.items() if k not in ("sheet", "columns", "where")}
        inputs["results"] = arguments.script.call(
            "results", read_results, arguments.results, **reading
        )
    return inputs | region_inputs(arguments)


def run(arguments: argparse.Namespace) -> None:
    from groundswell.polls.api import fit_polls

    seats = seat_request(arguments)
    inputs = model_inputs(arguments) | given(arguments, "until", "elections", "history")
    if arguments.prior:
        inputs["prior"] = _numbers(arguments.prior, "--prior", "ALP=35,3")
    for name, *terms in arguments.derive or ():
        weighted = [term if "=" in term else f"{term}=1" for term in terms]
        inputs.setdefault("derived", {})[name] = _numbers(weighted, "--derive", "GRN=0.86")
    fit = arguments.script.call(
        "fit", fit_polls, inputs.pop("polls"), inputs.pop("series"), **inputs
    )
    deliver(with_seats(fit, seats, arguments.script), arguments)
