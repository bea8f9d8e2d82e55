"""The choices that define a poll model, and the presets that supply them."""

import datetime
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Literal, TypedDict

import numpy as np

from groundswell.engine.arrays import Seed
from groundswell.engine.inference import METHODS
from groundswell.engine.timeseries import SMOOTHNESS
from groundswell.errors import InputError
from groundswell.names import find_name, name_key
from groundswell.options import checked, mapping, number, one_of, option, several, switch, whole
from groundswell.polls.dates import parse_date, show

LEARN = "learn"
Date = str | datetime.date | np.datetime64
Weights = Mapping[str, float | tuple[float, float]] | Sequence[str]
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
        "jumps": False,
        "heavy_tails": False,
        "correlation": "size",
        "toward_results": False,
    },
}
_NOT_SERIES = ("date", "pollster", "start", "end", "sample_size")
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


def _events(name: str, value: Any) -> dict[str, str]:
    labelled = value if isinstance(value, Mapping) else dict.fromkeys(names(value), "")
    dated = {_date("An event's date", day): str(text or "") for day, text in labelled.items()}
    return dict(sorted(dated.items()))


def _mean_and_sd(name: str, value: Any) -> list[float]:
    if len(pair := several(name, value)) != 2:
        raise InputError(f"The prior of {name} is {value!r}. Give a mean and sd, such as (35, 3).")
    mean = number(f"The prior mean of {name}", pair[0], -100, 100)
    return [mean, number(f"The prior sd of {name}", pair[1], 0.01, 100)]


def _weights(name: str, value: Any) -> dict[str, list[float]]:
    """Each series' weight and that weight's sd."""
    given = value if isinstance(value, Mapping) else dict.fromkeys(names(value), 1)
    weights = {}
    for series, weight in given.items():
        what, pair = f"The weight of {series} in {name}", several(name, weight)
        if len(pair) not in (1, 2):
            raise InputError(f"{what} is {weight!r}. Give a number, or (number, sd).")
        sd = number(f"{what} has an sd that", pair[1], 0, 1) if pair[1:] else 0.0
        weights[series] = [number(what, pair[0], -10, 10), sd]
    if not weights:
        raise InputError(f"{name} is made of no series. Give at least one, with its weight.")
    return weights


def _effects(name: str, value: Any) -> dict[str, Any]:
    return dict(value) if isinstance(value, Mapping) else dict.fromkeys(names(value))


class ModelOptions(TypedDict, total=False):
    """The keywords that `fit_polls` and `backtest` share. `fit_polls` explains them."""

    parts: bool | Sequence[str] | Sequence[Sequence[str]] | None
    net: str | Sequence[str] | None
    events: Mapping[Date, str] | Date | Sequence[Date] | None
    withdrawn: Mapping[str, Date] | None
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
    jumps: bool | None
    heavy_tails: bool | None
    correlation: str | None
    toward_results: bool | None
    shared_error: Size | None
    carry_over: float | None
    unit: str | None
    draws: int | None
    seed: Seed


@dataclass(frozen=True)
class PollOptions:
    """Every option of `fit_polls`, with the preset's values filled in. Dates are ISO text.

    ``parts`` is the first set of series that share a vote, and ``other_parts`` any further sets.
    """

    series: tuple[str, ...]
    preset: str = "default"
    parts: Any = True
    other_parts: tuple[tuple[str, ...], ...] = ()
    net: tuple[str, ...] = option((), several)
    events: Mapping[str, str] = option({}, _events)
    withdrawn: Mapping[str, str] = option({}, mapping, '{"Walker": "2015-09-21"}', _date)
    prior: Mapping[str, Any] = option({}, mapping, '{"ALP": (35, 3)}', _mean_and_sd)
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
    jumps: bool = option(True, switch)
    heavy_tails: bool = option(True, switch)
    correlation: str = option(LEARN, one_of, (LEARN, "size"))
    toward_results: bool = option(True, switch)
    shared_error: float | str = option(LEARN, number, 0, 20, LEARN)
    carry_over: float = option(0.25, number, 0, 0.95)
    aliases: Mapping[str, str] = option({}, mapping, '{"Morgan": "Roy Morgan"}')
    method_changes: Mapping[str, Any] = option({}, mapping, '{"Essential": "2023-10-24"}', _dates)
    effects: Mapping[str, Any] = option({}, _effects)
    undecided: str = "auto"
    unit: str | None = option(None, one_of, ("percent", "fraction"))
    derived: Mapping[str, Any] = option({}, mapping, '{"2PP": {"ALP": 1, "GRN": 0.86}}', _weights)
    history: bool = option(False, switch)
    method: str = option("exact", one_of, METHODS)
    draws: int | None = option(None, whole)
    seed: Any = 0

    @property
    def joined(self) -> list[int]:
        """The positions of the series that share one vote."""
        parts = [k for k, name in enumerate(self.series) if name in self.parts]
        return parts if len(parts) > 1 else []

    @property
    def every_parts(self) -> tuple[tuple[str, ...], ...]:
        return (self.parts, *self.other_parts)

    @property
    def every_series(self) -> tuple[str, ...]:
        """The fitted series, and then the derived ones."""
        return (*self.series, *self.derived)

    @property
    def signed(self) -> tuple[str, ...]:
        """The series that may be negative."""
        signed = list(self.net)
        for name, weights in self.derived.items():
            signed += [name] * any(w < 0 or part in signed for part, (w, _) in weights.items())
        return tuple(signed)

    def deriving(self, derived: Mapping[str, Any]) -> "PollOptions":
        """With more derived series, each of which may use those before it."""
        found = dict(self.derived)
        for name, value in derived.items():
            known = (*self.series, *found)
            taken = map(name_key, (*known, *self.effects, *_NOT_SERIES))
            if not isinstance(name, str) or not name.strip() or name_key(name) in taken:
                raise InputError(f"A derived series cannot be named {name!r}. Give a new name.")
            found[name] = {
                find_name(series, known, f"series to derive {name} from named"): weight
                for series, weight in _weights(name, value).items()
            }
        return replace(self, derived=found)

    def known_on(self, date: str) -> "PollOptions":
        """Without the withdrawals that nobody knew of yet."""
        return replace(self, withdrawn={n: day for n, day in self.withdrawn.items() if day < date})

    def plain(self) -> dict[str, Any]:
        """The keywords of `fit_polls`, as JSON can hold them. A generator's seed becomes None."""
        plain = vars(self) | {"seed": int(self.seed) if isinstance(self.seed, Integral) else None}
        if plain.pop("other_parts"):
            plain["parts"] = [list(each) for each in self.every_parts]
        return plain


def sets_of_parts(parts: Any) -> list[tuple[str, ...]]:
    """One list of names, or several, as at least one set."""
    listed = several("parts", parts)
    nested = any(several("parts", each) != (each,) for each in listed)
    return [names(each) for each in (listed if nested else [listed])]


def resolve(series: Any, given: Mapping[str, Any]) -> PollOptions:
    """Check the options that were given (None means not given), and fill in the rest."""
    if series is None or not names(series):
        raise InputError("Name at least one series: a column of the polls, such as a party.")
    if isinstance(given.get("until"), str) and name_key(given["until"]) == "today":
        elections = () if given.get("elections") is None else given["elections"]
        given = {**given, "until": datetime.date.today(), "elections": elections}
    options = checked(PollOptions, {**given, "series": names(series)}, PRESETS)
    for name, trend in _TREND_OF.items():
        if given.get(name) is not None and trend != options.trend:
            raise InputError(f'{name} applies only to trend="{trend}". Set that, or drop {name}.')
    parts = options.parts
    if isinstance(parts, bool | np.bool_):
        nets = set(map(name_key, options.net))
        parts = [name for name in options.series if parts and name_key(name) not in nets]
    spelt = {name_key(name): name for name in options.series}
    sets = [
        names(name if name in options.series else spelt.get(name_key(name), name) for name in each)
        for each in sets_of_parts(parts)
    ]
    for name, count in Counter(name for each in sets for name in each).items():
        if count > 1:
            raise InputError(f"{name} is in {count} sets of parts. List it in only one.")
    if "date" in (*options.series, *(name for each in sets for name in each)):
        raise InputError("A series cannot be named 'date', as results are dated. Rename it.")

    def series_in(option: str, name: str) -> str:
        return find_name(name, options.series, f"series for {option} named")

    net = tuple(series_in("net", name) for name in options.net)
    prior = {series_in("the prior", name): each for name, each in options.prior.items()}
    for name in prior.keys() - set(net):
        number(f"The prior mean of {name}", prior[name][0], 0, 100)
    return replace(
        options,
        parts=sets[0],
        other_parts=tuple(sets[1:]),
        net=net,
        withdrawn={series_in("withdrawn", name): day for name, day in options.withdrawn.items()},
        prior=prior,
        elections=names(options.until or ()) if options.elections is None else options.elections,
        derived={},
    ).deriving(options.derived)
