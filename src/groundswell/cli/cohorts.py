"""``groundswell cohorts``."""

import argparse
import sys
from typing import Any

from groundswell.cli.common import add_command, add_fit_options, deliver, given
from groundswell.cli.reading import add_survey_options, survey_options
from groundswell.errors import InputError
from groundswell.progress import clock

EXAMPLES = """\
  groundswell cohorts gss7224.dta cappun --out cappun
  groundswell cohorts gss7224.dta cappun --yes favor --weight wtssps --preset classic
  groundswell cohorts gss7224.dta premarsx --ordered 1 2 3 4 --by sex --adjust mode
  groundswell cohorts counts.csv agreed --trials asked
"""
_MODEL_OPTIONS = (
    *("yes", "no", "ordered", "trials", "weight", "year", "age", "cohort", "strata", "cluster"),
    *("adjust", "reference", "structure", "cadence", "cohorts", "min_cell", "preset"),
    *("method", "draws", "seed"),
)


def add_model_options(parser: argparse.ArgumentParser) -> None:
    """Offer the options of `fit_cohorts`."""
    codes: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "CODE"}
    group = parser.add_argument_group("the outcome (codes or labels)")
    group.add_argument("--yes", **codes, help="answers that count as yes")
    group.add_argument("--no", **codes, help="answers that count as no (default: all others)")
    group.add_argument("--ordered", **codes, help="answers from low to high, for an ordered model")
    group.add_argument("--trials", metavar="COLUMN", help="trials, if the item holds successes")

    group = parser.add_argument_group("columns")
    for name, meaning in {
        "weight": "survey weights (default: a well-known one, such as wtssps)",
        "year": "survey years (default: year)",
        "age": "ages (default: age)",
        "cohort": "birth years, in place of ages",
        "adjust": "estimate a shift for each level, such as the survey's mode",
        "strata": "sampling strata",
        "cluster": "sampling clusters, whose design effect widens the intervals",
    }.items():
        group.add_argument(f"--{name}", metavar="COLUMN", help=meaning)
    group.add_argument(
        "--no-weight", dest="weight", action="store_const", const=False, help="do not weight"
    )
    group.add_argument("--reference", metavar="CODE", help="the level of --adjust to report")

    group = parser.add_argument_group("the model")
    group.add_argument("--preset", choices=["classic"], help="Downey's Version 10")
    group.add_argument(
        "--structure", choices=["full", "additive", "age", "surface"], help="(default: full)"
    )
    group.add_argument("--cadence", type=int, metavar="YEARS", help="the grid's step (default: 1)")
    group.add_argument(
        "--cohorts", type=int, nargs=2, metavar=("FIRST", "LAST"), help="birth years to keep"
    )
    group.add_argument("--min-cell", type=int, metavar="N", help="drop smaller cells (default: 1)")
    group.add_argument(
        "--prior", action="append", metavar="NAME=VALUE", help="such as sigma_cohort=0.05"
    )


def model_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `fit_cohorts` that the user gave."""
    options = given(arguments, *_MODEL_OPTIONS)
    for name in options.keys() & {"yes", "no", "ordered"}:
        # "1,2" is two codes, but a label may hold a comma.
        options[name] = [
            code
            for text in options[name]
            for code in ([text] if text.strip("-0123456789, ") else text.split(","))
            if code
        ]
    for entry in arguments.prior or ():
        name, _, value = entry.partition("=")
        try:
            options.setdefault("priors", {})[name] = float(value)
        except ValueError:
            raise InputError(
                f"--prior takes NAME=NUMBER, such as sigma_cohort=0.05, not {entry!r}."
            ) from None
    return options


def add_parser(commands: Any) -> None:
    """Register the command."""
    parser = add_command(
        commands, "cohorts", "fit a survey item by birth cohort and year", EXAMPLES
    )
    parser.add_argument("files", nargs="+", metavar="FILE", help="a survey; several files stack")
    parser.add_argument("item", metavar="ITEM", help="the column of answers")
    parser.add_argument("--by", metavar="COLUMN", help="fit each group, and their differences")
    add_model_options(parser)
    add_survey_options(parser)
    add_fit_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    """Read, fit and deliver."""
    from groundswell.cohorts.api import columns_used, fit_cohorts
    from groundswell.cohorts.specification import specify
    from groundswell.readers.survey import read_survey

    options, reading = model_options(arguments), survey_options(arguments)
    if missing := reading.get("missing"):
        # A code given without a column belongs to the item: 8 may well be someone's stratum.
        missing.setdefault(arguments.item, []).extend(missing.pop("*", []))
        options["missing"] = missing
    needed, optional = columns_used(specify(arguments.item, **options))
    needed += [arguments.by] if arguments.by else []
    with clock("reading"):
        survey = read_survey(arguments.files, columns=needed, optional=optional, **reading)
    with clock("fitting"):
        fit = fit_cohorts(survey, arguments.item, by=arguments.by, **options)
    deliver(fit, arguments)
    failures = getattr(fit, "failures", {})
    for code, why in failures.items():
        print(f"groundswell: {arguments.by} = {code} was not fitted. {why}", file=sys.stderr)
    return 4 if failures else 0
