"""The options that only a regional fit has, and those of the national model that it shares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from groundswell.errors import InputError
from groundswell.options import checked, column_name, mapping, number, option, several
from groundswell.polls.options import LEARN, ModelOptions, PollOptions, resolve

REGIONAL_ERROR = 1.7
SHARED = (
    "until",
    "elections",
    "parts",
    "aliases",
    "method_changes",
    "effects",
    "undecided",
    "campaign",
    "step",
    "house_sd",
    "fieldwork",
    "robust",
    "shared_error",
    "carry_over",
    "unit",
    "history",
    "method",
    "draws",
    "seed",
)


class AllOptions(ModelOptions, total=False):
    """The keywords that `fit_polls` and `backtest` share, with those for regions."""

    region: str | None
    national: str | None
    votes: str | None
    similar: str | Sequence[str] | None
    stands: Mapping[str, Sequence[str]] | None
    regional_error: float | None


@dataclass(frozen=True)
class RegionOptions:
    """`fit_polls` explains each of these. An error that is None is sized from earlier elections."""

    region: str = option("", column_name)
    national: str | None = option(None, column_name)
    votes: str | None = option(None, column_name)
    similar: tuple[str, ...] = option((), several, column_name)
    stands: Mapping[str, tuple[str, ...]] = option({}, mapping, "{'SNP': ['Scotland']}", several)
    regional_error: float | None = option(None, number, 0, 20)
    national_error: float | None = None


KEYWORDS = tuple(each.name for each in fields(RegionOptions) if each.name != "national_error")


def by_region(given: dict[str, Any]) -> bool:
    """Whether any option for regions was given. Those that are None are taken out."""
    for name in [name for name in KEYWORDS if given.get(name, "") is None]:
        del given[name]
    return any(name in given for name in KEYWORDS)


def resolve_regional(series: Any, given: Mapping[str, Any]) -> tuple[PollOptions, RegionOptions]:
    """Check the options that were given (None means not given), and fill in the rest."""
    given = {name: value for name, value in given.items() if value is not None}
    own = {name: given.pop(name) for name in KEYWORDS if name in given}
    if "region" not in own:
        raise InputError(f"{next(iter(own))} needs region, the column that says where a poll was.")
    options = resolve(series, given)
    usual = resolve(series, {})
    if options.other_parts:
        raise InputError("A fit with regions has one vote. Give parts one list of series.")
    for name in given.keys() - set(SHARED):
        if getattr(options, name) != getattr(usual, name):
            raise InputError(f"{name} does not apply to a fit with regions. Leave it out.")
    size = None if given.get("shared_error", LEARN) == LEARN else options.shared_error
    if size == 0:
        own.setdefault("regional_error", 0)
    return options, checked(RegionOptions, own | {"national_error": size})
