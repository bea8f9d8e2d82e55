"""The choices that define a poll model, and the presets that supply them."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

import numpy as np

from groundswell.engine.timeseries import SMOOTHNESS
from groundswell.errors import InputError, unknown
from groundswell.names import name_key
from groundswell.polls.dates import parse_date, show

LEARN = "learn"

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


@dataclass(frozen=True)
class PollOptions:
    """Every option of `fit_polls`, with the preset's values filled in. Dates are ISO text."""

    series: tuple[str, ...]
    preset: str = "default"
    parts: Any = True
    until: str | None = None
    elections: Any = None
    trend: str = "walk"
    step: float | str = LEARN
    campaign: int = 45
    kernel: str = "expquad"
    length_scale: float | str = LEARN
    amplitude: float | str = LEARN
    revert: bool = False
    noise: float | str = LEARN
    fieldwork: bool = True
    robust: bool = True
    bounded: bool = True
    house_sd: float | str = LEARN
    drift: float = 600
    zero_sum: bool = False
    reference: Any = ()
    shared_error: float = 1.9
    carry_over: float = 0.4
    aliases: Mapping[str, str] = field(default_factory=dict)
    method_changes: Mapping[str, Any] = field(default_factory=dict)
    effects: Any = field(default_factory=dict)
    undecided: str = "auto"
    unit: str | None = None
    method: str = "exact"
    draws: int | None = None
    seed: Any = 0

    def plain(self) -> dict[str, Any]:
        """The options as JSON can hold them. A seed that was a generator becomes None."""
        return vars(self) | {"seed": int(self.seed) if isinstance(self.seed, Integral) else None}


def names(value: Any) -> tuple[Any, ...]:
    """One name or several, as a tuple without repeats."""
    single = isinstance(value, str) or not isinstance(value, Iterable)
    return (value,) if single else tuple(dict.fromkeys(value))


def resolve(series: Any, given: Mapping[str, Any]) -> PollOptions:
    """Check the options that were given (None means not given), and fill in the rest."""
    defaults = vars(PollOptions(()))
    for name in given.keys() - {each.name for each in fields(PollOptions)}:
        raise unknown("option", name, [known for known in defaults if known != "series"])
    given = {name: value for name, value in given.items() if value is not None}
    preset = given.get("preset", "default")
    if preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    chosen: dict[str, Any] = defaults | PRESETS[preset] | given | {"series": names(series)}
    if series is None or not chosen["series"]:
        raise InputError("Name at least one series: a column of the polls, such as a party.")
    _check_choices(chosen, given)
    _check_numbers(chosen)

    parts = chosen["parts"]
    if isinstance(parts, bool | np.bool_):
        parts = chosen["series"] if parts else ()
    spelt = {name_key(name): name for name in chosen["series"]}
    chosen["parts"] = names(
        name if name in chosen["series"] else spelt.get(name_key(name), name)
        for name in names(parts)
    )
    chosen["reference"] = names(chosen["reference"])
    if chosen["until"] is not None:
        chosen["until"] = _iso(chosen["until"], "until")
    if chosen["elections"] is None:
        chosen["elections"] = chosen["until"] or ()
    chosen["elections"] = tuple(_iso(day, "elections") for day in names(chosen["elections"]))
    for name, example in (("aliases", "its name"), ("method_changes", "a date, or several")):
        if not isinstance(chosen[name], Mapping):
            raise InputError(f"{name} must be a dictionary from a pollster to {example}.")
    chosen["aliases"] = dict(chosen["aliases"])
    chosen["method_changes"] = {
        firm: sorted(_iso(day, "method_changes") for day in names(days))
        for firm, days in chosen["method_changes"].items()
    }
    effects = chosen["effects"]
    chosen["effects"] = (
        dict(effects) if isinstance(effects, Mapping) else dict.fromkeys(names(effects))
    )
    return PollOptions(**chosen)


def _iso(value: Any, option: str) -> str:
    return show(parse_date(value, option))


def _check_choices(chosen: dict[str, Any], given: Mapping[str, Any]) -> None:
    choices = {
        "trend": ("walk", "gp"),
        "kernel": tuple(SMOOTHNESS),
        "unit": ("percent", "fraction"),
    }
    for name, known in choices.items():
        if name in given and chosen[name] not in known:
            raise unknown(name, chosen[name], known)
    owners = {"walk": ["step"], "gp": ["kernel", "length_scale", "amplitude", "revert"]}
    for trend, options in owners.items():
        for name in options:
            if name in given and trend != chosen["trend"]:
                raise InputError(
                    f'{name} applies only to trend="{trend}". Set that, or drop {name}.'
                )


def _check_numbers(chosen: dict[str, Any]) -> None:
    ranges = {
        "step": (1e-4, 20),
        "length_scale": (1, 1e4),
        "amplitude": (1e-3, 100),
        "noise": (1e-2, 50),
        "house_sd": (1e-3, 50),
        "campaign": (0, 730),
        "drift": (0, 1e5),
        "shared_error": (0, 20),
        "carry_over": (0, 0.95),
    }
    for name, (low, high) in ranges.items():
        value, learnable = chosen[name], getattr(PollOptions, name) == LEARN
        if learnable and isinstance(value, str) and value == LEARN:
            continue
        number = float(value) if isinstance(value, Real) and value is not True else math.nan
        if not low <= number <= high:
            extra = f', or "{LEARN}"' if learnable else ""
            raise InputError(f"{name} is {value!r}. Give a number from {low:g} to {high:g}{extra}.")
        chosen[name] = round(number) if name == "campaign" else number
