"""The choices that define a poll model, and the presets that supply them."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Literal, TypedDict

import numpy as np

from groundswell.engine.arrays import Seed
from groundswell.engine.inference import METHODS
from groundswell.engine.timeseries import SMOOTHNESS
from groundswell.errors import InputError
from groundswell.names import name_key
from groundswell.options import checked, mapping, number, one_of, option, several, switch, whole
from groundswell.polls.dates import parse_date, show

LEARN = "learn"
Date = str | datetime.date | np.datetime64
Size = float | Literal["learn"]

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "classic": {
        "parts": False,
        "step": 0.175,
        "noise": 1.826,
        "house_sd": 5.0,
        "zero_sum": True,
        "drift": 0,
        "campaign": 0,
        "shared_error": 0,
        "revert": True,
        "fieldwork": False,
        "robust": False,
        "bounded": False,
    },
}
_TREND_OF = {"step": "walk"} | dict.fromkeys(
    ("kernel", "length_scale", "amplitude", "revert"), "gp"
)


def names(value: Any) -> tuple[Any, ...]:
    """One name or several, as a tuple without repeats."""
    return tuple(dict.fromkeys(several("", value)))


def _date(name: str, value: Any) -> str:
    return show(parse_date(value, name))


def _dates(name: str, value: Any) -> list[str]:
    return sorted(several(f"the date for {name}", value, _date))


def _effects(name: str, value: Any) -> dict[str, Any]:
    return dict(value) if isinstance(value, Mapping) else dict.fromkeys(names(value))


class ModelOptions(TypedDict, total=False):
    """The keywords that `fit_polls` and `backtest` share. `fit_polls` explains them."""

    parts: bool | Sequence[str] | None
    trend: str | None
    preset: str | None
    aliases: Mapping[str, str] | None
    method_changes: Mapping[str, Date | Sequence[Date]] | None
    reference: str | Sequence[str] | None
    effects: str | Sequence[str] | Mapping[str, str] | None
    undecided: str | None
    campaign: int | None
    step: Size | None
    kernel: str | None
    length_scale: Size | None
    amplitude: Size | None
    revert: bool | None
    noise: Size | None
    fieldwork: bool | None
    robust: bool | None
    bounded: bool | None
    house_sd: Size | None
    drift: float | None
    zero_sum: bool | None
    shared_error: float | None
    carry_over: float | None
    unit: str | None
    draws: int | None
    seed: Seed


@dataclass(frozen=True)
class PollOptions:
    """Every option of `fit_polls`, with the preset's values filled in. Dates are ISO text."""

    series: tuple[str, ...]
    preset: str = "default"
    parts: Any = True
    until: str | None = option(None, _date)
    elections: Any = option(None, several, _date)
    trend: str = option("walk", one_of, ("walk", "gp"))
    step: float | str = option(LEARN, number, 1e-4, 20, LEARN)
    campaign: int = option(45, whole, 0, 730)
    kernel: str = option("expquad", one_of, SMOOTHNESS)
    length_scale: float | str = option(LEARN, number, 1, 1e4, LEARN)
    amplitude: float | str = option(LEARN, number, 1e-3, 100, LEARN)
    revert: bool = option(False, switch)
    noise: float | str = option(LEARN, number, 1e-2, 50, LEARN)
    fieldwork: bool = option(True, switch)
    robust: bool = option(True, switch)
    bounded: bool = option(True, switch)
    house_sd: float | str = option(LEARN, number, 1e-3, 50, LEARN)
    drift: float = option(600, number, 0, 1e5)
    zero_sum: bool = option(False, switch)
    reference: tuple[str, ...] = option((), several)
    shared_error: float = option(1.9, number, 0, 20)
    carry_over: float = option(0.4, number, 0, 0.95)
    aliases: Mapping[str, str] = option({}, mapping, '{"Morgan": "Roy Morgan"}')
    method_changes: Mapping[str, Any] = option({}, mapping, '{"Essential": "2023-10-24"}', _dates)
    effects: Mapping[str, Any] = option({}, _effects)
    undecided: str = "auto"
    unit: str | None = option(None, one_of, ("percent", "fraction"))
    method: str = option("exact", one_of, METHODS)
    draws: int | None = option(None, whole)
    seed: Any = 0

    @property
    def joined(self) -> list[int]:
        """The positions of the series that share one vote."""
        parts = [k for k, name in enumerate(self.series) if name in self.parts]
        return parts if len(parts) > 1 else []

    def plain(self) -> dict[str, Any]:
        """The options as JSON can hold them. A seed that was a generator becomes None."""
        return vars(self) | {"seed": int(self.seed) if isinstance(self.seed, Integral) else None}


def resolve(series: Any, given: Mapping[str, Any]) -> PollOptions:
    """Check the options that were given (None means not given), and fill in the rest."""
    if series is None or not names(series):
        raise InputError("Name at least one series: a column of the polls, such as a party.")
    options = checked(PollOptions, {**given, "series": names(series)}, PRESETS)
    for name, trend in _TREND_OF.items():
        if given.get(name) is not None and trend != options.trend:
            raise InputError(f'{name} applies only to trend="{trend}". Set that, or drop {name}.')
    parts = options.parts
    if isinstance(parts, bool | np.bool_):
        parts = options.series if parts else ()
    spelt = {name_key(name): name for name in options.series}
    parts = names(n if n in options.series else spelt.get(name_key(n), n) for n in names(parts))
    if "date" in (*options.series, *parts):
        raise InputError("A series cannot be named 'date', as results are dated. Rename it.")
    elections = names(options.until or ()) if options.elections is None else options.elections
    return replace(options, parts=parts, elections=elections)
