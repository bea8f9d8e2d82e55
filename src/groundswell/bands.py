"""Ages in bands, as people write them: ``18-29``, ``65+``, ``Under 30``."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from groundswell.names import name_key

# Words that say nothing of a band's ends. The first form is a code before its label, as "1. 17-24".
_FILLER = re.compile(
    r"^\(?(?:\d\d?|[a-z])[.):] (?=\D*\d)|\(.*[a-z]{3}.*\)$|_|^'|(?<=\d)\.0(?!\d)|"
    r"(?<=[a-z])-|-(?=[a-z])|"
    r"(?<![a-z])(?:ages?d?|years?|yrs?|y|yo|olds?|of|from|between|von|jahren?|de|ans|a[ñn]os|anni|"
    r"år|jaar)(?![a-z])"
)
_AND = "(?:and|or|&|und|oder|et|ou|o|e|og|en|of)?"
_UP = rf"\+|plus|{_AND} ?(?:over|older|above|up|more|älter|mehr|plus|más|mais|oltre|derover|ouder)"
_DOWN = rf"{_AND} ?(?:under|younger|below|less|jünger|moins|menos)"
_BELOW = "<|lt|under|below|(?:less|younger) than|unter|moins|menos"
_ABOVE = ">|gt|over|above|(?:more|older) than|über|plus|más"
_TO = "[-‐‑‒–—−]|to|through|and|bis|à|a|tot"
_LOW, _HIGH = r"(?P<low>\d{1,3})", r"(?P<high>\d{1,3})"
# Each form, and whether it leaves out the age that it names.
_FORMS = [
    (rf"{_LOW} ?(?:{_TO}| ) ?{_HIGH}", 0),
    (rf"{_LOW} ?(?:{_TO}) ?(?:{_BELOW}) ?{_HIGH}", -1),
    (rf"{_LOW}(?:s| ?(?:{_TO}) ?\d+)? ?(?:{_UP}|-)", 0),
    (rf"(?:>=|≥|ge|ab|at least) ?{_LOW}", 0),
    (rf"(?:{_ABOVE}) ?{_LOW}s?", 1),
    (rf"{_HIGH} ?(?:{_DOWN})", 0),
    (rf"(?:<=|≤|le|up to|bis) ?{_HIGH}", 0),
    (rf"(?:{_BELOW}) ?{_HIGH}s?", -1),
]
_END = r"(-?inf|-?\d+(?:\.\d+)?)"
_INTERVAL = re.compile(rf"([(\[]){_END}, ?{_END}([)\]])")
_TOTALS = re.compile(
    r"(?:grand )?totale?s?|all(?: ages| adults| voters| respondents)?|overall|everyone|sum|"
    r"both sexes|summe|(?:ins)?gesamt|zusammen|alle|ensemble|tous|todos|totaa?lt?"
)


class Band(NamedTuple):
    """Ages from ``low`` to ``high``, both included. An open end is None."""

    low: int | None
    high: int | None


def parse_band(text: object) -> Band | None:
    """The band that a label, a `pandas.Interval` or a single age means, or None if none does."""
    if interval := _INTERVAL.fullmatch(name_key(text)):
        return _interval(*interval.groups())
    words = " ".join(_FILLER.sub(" ", name_key(text)).split())
    if age := re.fullmatch(r"(\d{1,3})(?:\.\d*)?", words):
        return Band(int(age[1]), int(age[1]))
    if decade := re.fullmatch(r"([1-9]0)s", words):
        return Band(int(decade[1]), int(decade[1]) + 9)
    for form, step in _FORMS:
        if match := re.fullmatch(form, words):
            ends = {name: int(age) for name, age in match.groupdict().items()}
            ends["high" if "high" in ends else "low"] += step
            return _in_order(ends.get("low"), ends.get("high"))
    return None


def parse_bands(texts: Iterable[object]) -> list[Band | None]:
    """`parse_band` for a column's labels, which settle each other's doubtful ends.

    Beside ``30-45``, ``18-30`` stops at 29. Beside ``45-64``, ``Over 65`` starts at 65.
    """
    bands = [parse_band(text) for text in texts]
    lows, highs = ({band[end] for band in bands if band} for end in (0, 1))

    def settled(low: int | None, high: int | None) -> Band:
        if high is not None and low != high and high in lows and high + 1 not in lows:
            return Band(low, high - 1)
        if low is not None and high is None and low - 2 in highs and low - 1 not in highs:
            return Band(low - 1, None)
        return Band(low, high)

    return [band and settled(*band) for band in bands]


def is_total(text: object) -> bool:
    """Whether a label stands for all ages, or all subgroups, together."""
    return bool(_TOTALS.fullmatch(name_key(text)))


def people_at(ages: ArrayLike) -> NDArray[np.float64]:
    """Roughly how many adults have each age, in proportion: the way to spread a band.

    It is Gompertz survival with the most deaths at 84, in a population that grows by 1% a year.
    """
    ages = np.asarray(ages, dtype=float)
    return np.exp(-np.exp((ages - 84) / 10) - 0.01 * ages)


def _interval(opening: str, start: str, stop: str, closing: str) -> Band | None:
    low, high = float(start), float(stop)
    return _in_order(
        None if low <= 0 else math.floor(low) + 1 if opening == "(" else math.ceil(low),
        None if high == math.inf else math.ceil(high) - 1 if closing == ")" else math.floor(high),
    )


def _in_order(low: int | None, high: int | None) -> Band | None:
    return None if low is not None and high is not None and low > high else Band(low, high)
