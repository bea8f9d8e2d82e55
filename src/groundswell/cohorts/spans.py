"""Spans of birth years and of ages, by their ends or by name."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from groundswell.bands import parse_band
from groundswell.errors import InputError, unknown
from groundswell.names import name_key
from groundswell.options import several, whole

Span: TypeAlias = tuple[int, int]
Born: TypeAlias = int | Span | str
Ages: TypeAlias = int | tuple[int | None, int | None] | str
Generations: TypeAlias = bool | Iterable[Born] | Mapping[str, Born]

# The Pew Research Center's definitions for the United States.
GENERATIONS = {
    "Greatest": (1901, 1927),
    "Silent": (1928, 1945),
    "Boomers": (1946, 1964),
    "Generation X": (1965, 1980),
    "Millennials": (1981, 1996),
    "Generation Z": (1997, 2012),
}
AGE_GROUPS = ((0, 29), (30, 44), (45, 64), (65, 120))
MOST_YEARS_AHEAD = 50
_OLDEST, _BIRTH_YEARS = 120, (1780, 2150)


def birth_span(name: str, born: Any) -> Span:
    """The first and last birth year of a year, a pair, ``"1950-1959"`` or a generation's name."""
    if isinstance(born, str) and not re.search(r"\d", born):
        return GENERATIONS[_generation(born)]
    if isinstance(born, str) and re.fullmatch(r"\s*\d+\s*([-–]\s*\d+\s*)?", born):
        born = map(int, re.findall(r"\d+", born))
    ends = [whole(name, end, *_BIRTH_YEARS) for end in several(name, born)]
    if not ends:
        raise InputError(f"{name} is empty. Give a birth year, or the first and the last.")
    return min(ends), max(ends)


def named_spans(name: str, given: Any) -> dict[str, Span]:
    """Generations by name: the usual ones for True, or those listed, as ``"Wall=1961-1975"``."""
    if given is True or given is False:
        return dict(GENERATIONS) if given else {}
    if isinstance(given, Mapping):
        return {str(label): birth_span(name, born) for label, born in given.items()}
    found = {}
    for born in _each_span(name, given):
        label, _, born = born.rpartition("=") if isinstance(born, str) else ("", "", born)
        span = birth_span(name, born)
        usual = next((label for label, each in GENERATIONS.items() if each == span), "")
        found[label or usual or "-".join(map(str, dict.fromkeys(span)))] = span
    return found


def age_span(name: str, ages: Any) -> Span:
    """The youngest and oldest age of one age, a pair with None for an open end, or ``"65+"``."""
    ends: Any = parse_band(ages) if isinstance(ages, str) else several(name, ages)
    if ends and len(ends) <= 2:
        low = whole(name, ends[0] or 0, 0, _OLDEST)
        high = _OLDEST if ends[-1] is None else whole(name, ends[-1], 0)
        if low <= high:
            return low, min(high, _OLDEST)
    raise InputError(f"{name} is {ages!r}. Give the youngest and oldest, as in (18, 29) or '65+'.")


def chosen_ages(name: str, given: Any) -> bool | tuple[Span, ...]:
    """Age groups, or True for the usual ones. A bare pair of ages is one group."""
    if isinstance(given, bool):
        return given
    return tuple(age_span(name, each) for each in _each_span(name, given))


def years_ahead(name: str, years: Any) -> int:
    """A forecast's horizon."""
    if (years := whole(name, years, 1)) > MOST_YEARS_AHEAD:
        raise InputError(
            f"{name} is {years}, and the limit of a forecast's horizon is {MOST_YEARS_AHEAD} years "
            "after the last survey. Ask for fewer."
        )
    return int(years)


def waves_left_out(name: str, waves: Any) -> bool | tuple[int, ...]:
    """How many of the last surveys each cut of a backtest leaves out, or True for the default."""
    if isinstance(waves, bool):
        return waves
    return tuple(whole(name, each, 1) for each in several(name, waves))


def _each_span(name: str, given: Any) -> tuple[Any, ...]:
    """The spans listed. A bare pair of numbers is one span."""
    listed = several(name, given)
    is_pair = len(listed) == 2 and not any(isinstance(each, Iterable) for each in listed)
    return (listed,) if is_pair else listed


def _generation(text: str) -> str:
    def key(words: str) -> str:
        return re.sub(r"^the |baby|gen(eration)?|\W|s$", "", name_key(words))

    for label in GENERATIONS:
        if key(label) == key(text):
            return label
    raise unknown("generation", text, GENERATIONS)
