"""Fit a survey item by birth cohort and year.

examples:
  groundswell cohorts gss7224.dta cappun --out cappun
  groundswell cohorts gss7224.dta cappun --yes favor --weight wtssps --preset classic
  groundswell cohorts gss7224.dta premarsx --ordered 1 2 3 4 --by sex --adjust mode
  groundswell cohorts counts.csv agreed --trials asked
"""

import argparse
import sys
from typing import Any

from groundswell.cli.common import add_fit_options, deliver, given, parse_labels
from groundswell.cli.reading import add_survey_options, survey_options, where_option
from groundswell.errors import InputError
from groundswell.progress import clock

_CODES: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "CODE"}
_COLUMN: dict[str, Any] = {"metavar": "COLUMN"}
_LABELS: dict[str, Any] = _CODES | {"metavar": "COLUMN:CODE=TEXT", "dest": "labels"}
_SWITCH: dict[str, Any] = {"action": "store_true"}
# By heading: each flag, how argparse reads it, and its help.
FLAGS: dict[str, list[tuple[str, dict[str, Any], str]]] = {
    "the outcome (codes or labels)": [
        ("--yes", _CODES, "answers that count as yes"),
        ("--no", _CODES, "answers that count as no (default: all others)"),
        ("--ordered", _CODES, "answers from low to high, for an ordered model"),
        ("--proportional", _SWITCH, "make ordered answers move together"),
        ("--categories", _CODES, "answers that have no order"),
        ("--numeric", _SWITCH, "fit the mean of a scale or an index"),
        ("--trials", _COLUMN, "trials, if the item holds successes or percentages"),
        ("--percent", _SWITCH, "the item holds published percentages"),
        ("--label", _LABELS, "name the codes of any column, such as sex:1=Men sex:2=Women"),
    ],
    "columns": [
        ("--where", {"action": "append", "metavar": "COLUMN=CODE"}, "only these rows, as in sex=2"),
        ("--weight", _COLUMN, "survey weights (default: a well-known one, such as wtssps)"),
        ("--no-weight", {"dest": "weight", "action": "store_false"}, "do not weight"),
        ("--year", _COLUMN, "survey years (default: year)"),
        ("--age", _COLUMN, "ages, or bands such as 18-29 (default: age)"),
        ("--cohort", _COLUMN, "birth years, in place of ages"),
        ("--top-code", {"type": int, "metavar": "AGE"}, "stands for older ages (default: detect)"),
        ("--no-top-code", {"dest": "top_code", "action": "store_false"}, "every age is exact"),
        ("--adjust", _CODES | _COLUMN, "estimate a shift for each level, such as of the mode"),
        ("--reference", _CODES, "the level to report for each of --adjust, or COLUMN=CODE"),
        ("--strata", _COLUMN, "sampling strata"),
        ("--cluster", _COLUMN, "sampling clusters, whose design effect widens the intervals"),
    ],
    "the model": [
        ("--preset", {"choices": ["classic"]}, "Downey's Version 10"),
        ("--structure", {"choices": ["full", "additive", "age", "surface"]}, "(default: full)"),
        ("--weighting", {"choices": ["wave", "cell"]}, "where weights act (default: wave)"),
        ("--cadence", {"type": int, "metavar": "YEARS"}, "the grid's step (default: 1)"),
        ("--cohorts", {"type": int, "nargs": 2, "metavar": "YEAR"}, "first and last birth year"),
        ("--min-cell", {"type": int, "metavar": "N"}, "drop smaller cells (default: 1)"),
        ("--prior", {"action": "append", "metavar": "NAME=VALUE"}, "such as sigma_cohort=0.05"),
    ],
    "more tables and figures": [
        ("--generations", {"nargs": "*", "metavar": "NAME=FIRST-LAST"}, "(default: Boomers etc.)"),
        ("--age-groups", {"nargs": "*", "metavar": "AGES"}, "such as 18-29 65+ (default: four)"),
        ("--mix", {"type": int, "metavar": "YEAR"}, "hold the groups of --by at this year's mix"),
        ("--forecast", {"type": int, "metavar": "YEARS"}, "after the last survey; at most 50"),
        ("--backtest", {"nargs": "*", "type": int, "metavar": "WAVES"}, "forecast the last waves"),
    ],
}


def add_model_options(parser: argparse.ArgumentParser) -> None:
    """Offer the options of `fit_cohorts`. Those not given are None."""
    actions = []
    for heading, flags in FLAGS.items():
        group = parser.add_argument_group(heading)
        for flag, reading, meaning in flags:
            actions.append(group.add_argument(flag, **reading, default=None, help=meaning))
    parser.set_defaults(model_flags=[action.dest for action in actions])


def model_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `fit_cohorts` that the user gave."""
    options = given(arguments, *arguments.model_flags, "method", "draws", "seed")
    for name in options.keys() & {"yes", "no", "ordered", "categories"}:
        # "1,2" is two codes, but a label may hold a comma.
        options[name] = [
            code
            for text in options[name]
            for code in ([text] if text.strip("-0123456789, ") else text.split(","))
            if code
        ]
    if "where" in options:
        options["where"] = where_option(options["where"])
    if "adjust" in options:
        options["adjust"] = [name for text in options["adjust"] for name in text.split(",")]
    # A label may hold "=" too, so a pair must begin with an adjusted column.
    pairs = [text.partition("=")[::2] for text in options.get("reference", ())]
    if pairs and all(column in options.get("adjust", ()) for column, _ in pairs):
        options["reference"] = dict(pairs)
    for name in options.keys() & {"generations", "age_groups", "backtest"}:
        options[name] = options[name] or True
    if "labels" in options:
        options["labels"] = parse_labels(options["labels"])
    for entry in options.pop("prior", ()):
        name, _, value = entry.partition("=")
        try:
            options.setdefault("priors", {})[name] = float(value)
        except ValueError:
            raise InputError(
                f"--prior takes NAME=NUMBER, such as sigma_cohort=0.05, not {entry!r}."
            ) from None
    return options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a survey; several files stack")
    parser.add_argument("item", metavar="ITEM", help="the column of answers")
    parser.add_argument(
        "--by", nargs="+", action="extend", metavar="COLUMN", help="fit groups; several are crossed"
    )
    parser.add_argument(
        "--pool",
        action=argparse.BooleanOptionalAction,
        help="let groups borrow strength (the default), or fit them apart",
    )
    parser.add_argument("--population", metavar="FILE", help="counts by year, age and any --by")
    add_model_options(parser)
    add_survey_options(parser)
    add_fit_options(parser)


def run(arguments: argparse.Namespace) -> int:
    """Read, fit and deliver."""
    from groundswell.cohorts.api import columns_used, fit_cohorts
    from groundswell.cohorts.groups import GroupFits
    from groundswell.cohorts.specification import specify
    from groundswell.readers.survey import read_survey

    options, reading = model_options(arguments), survey_options(arguments)
    options |= given(arguments, "title")
    if missing := reading.get("missing"):
        # A code given without a column belongs to the item: 8 may well be someone's stratum.
        missing.setdefault(arguments.item, []).extend(missing.pop("*", []))
        options["missing"] = missing
    needed, optional = columns_used(specify(arguments.item, **options))
    needed += arguments.by or []
    with clock("reading"):
        survey = read_survey(arguments.files, columns=needed, optional=optional, **reading)
    arguments.script.note(
        "survey", survey, read_survey, arguments.files, columns=list(survey), **reading
    )
    with clock("fitting"):
        fit = arguments.script.call(
            "fit",
            fit_cohorts,
            survey,
            arguments.item,
            by=arguments.by,
            pool=arguments.pool,
            population=arguments.population,
            **options,
        )
    deliver(fit, arguments)
    if not isinstance(fit, GroupFits):
        return 0
    for code, why in fit.failures.items():
        print(f"groundswell: {fit.grouping.describe(code)} was not fitted. {why}", file=sys.stderr)
    return 4 if fit.failures else 0
