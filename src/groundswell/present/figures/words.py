"""Numbers, dates and users' names as a reader sees them, in figures and in sentences."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]+"
)
_LEFT_TO_RIGHT = "\u200e"


def plain(text: object) -> str:
    """A user's text on one line, unable to reorder the words and numbers around it."""
    line = _UNPRINTABLE.sub(" ", str(text)).strip()
    if any(map(_runs_leftwards, line)):
        return _LEFT_TO_RIGHT + line.strip(_LEFT_TO_RIGHT) + _LEFT_TO_RIGHT
    return line


def prose(text: str) -> str:
    """A sentence that already holds users' names, with numbers kept out of right-to-left ones."""
    return re.sub(
        r"(?<=\w)(?=[ ,]+[0-9])",
        lambda gap: _LEFT_TO_RIGHT * _runs_leftwards(gap.string[gap.start() - 1]),
        re.sub(r"(?<= )-(?=\d)", "−", plain(text)),
    )


def _runs_leftwards(letter: str) -> bool:
    return unicodedata.bidirectional(letter) in ("R", "AL")


def number(value: float | None, digits: int = 1, *, signed: bool = False) -> str:
    """A number with a true minus sign, or a dash for none. What rounds to zero has no sign."""
    if value is None or math.isnan(value):
        return "–"
    sign = "+" if signed and round(value, digits) else ""
    return f"{value:{sign}z,.{digits}f}".replace("-", "−")


def count(amount: float, noun: str) -> str:
    """So many of a regular noun."""
    return f"{amount:,.0f} {noun}{'' if amount == 1 else 's'}"


def joined(parts: Iterable[str]) -> str:
    """A list in prose."""
    *most, last = parts
    return f"{', '.join(most)} and {last}" if most else last


def day(date: Any) -> str:
    """A date such as 3 May 2025."""
    return f"{date.day} {date:%b %Y}"


def span(first: object, last: object) -> str:
    """A range, or the one value where its ends agree."""
    return str(first) if first == last else f"{first} to {last}"


def interval_name(level: float) -> str:
    """Such as "90% interval"."""
    return f"{100 * level:g}% interval"


def chance(probability: float) -> str:
    """A probability that never reads as certainty."""
    if probability > 0.99:
        return "over 99%"
    return "under 1%" if probability < 0.01 else f"{probability:.0%}"


def surely(probability: float) -> str:
    """How sure a claim is, as an adverb. There is none for a claim that is barely ahead."""
    ladder = {0.99: "almost certainly", 0.9: "very likely", 0.7: "probably"}
    return next((words for least, words in ladder.items() if probability > least), "")


def fraction(share: float) -> str:
    """The nearest everyday fraction, such as "three fifths"."""
    names = {1 / 10: "a tenth", 1 / 5: "a fifth", 1 / 4: "a quarter", 1 / 3: "a third"}
    names |= {2 / 5: "two fifths", 1 / 2: "half", 3 / 5: "three fifths", 2 / 3: "two thirds"}
    names |= {3 / 4: "three quarters", 4 / 5: "four fifths", 9 / 10: "nine tenths"}
    return names[min(names, key=lambda each: abs(each - share))]


@dataclass(frozen=True)
class Units:
    """How a table's values are written.

    They are multiplied by ``scale``. ``symbol`` follows a value and ``step`` a difference, and
    ``bounds`` are the least and the most that a value can be.
    """

    scale: float = 1
    symbol: str = "%"
    step: str = " points"
    digits: int = 1
    bounds: tuple[float, float] = (-math.inf, math.inf)

    @property
    def steps(self) -> str:
        """What differences are in."""
        return "percentage points" if self.symbol else self.step.strip() or "the item’s own units"

    def share(self, value: float, digits: int | None = None) -> str:
        """Such as "61.5%"."""
        text = number(value * self.scale, self.digits if digits is None else digits)
        return text if math.isnan(value) else text + self.symbol

    def gap(self, value: float) -> str:
        """Such as "+4.9"."""
        return number(value * self.scale, self.digits, signed=True)

    def amount(self, value: float) -> str:
        """Such as "4.9 points", for either sign."""
        return number(abs(value) * self.scale, self.digits) + self.step

    def estimate(self, row: Any, name: str = "") -> str:
        """A row's value with its interval, which ``name`` introduces."""
        bounds = f"{name} {self.share(row.lower)} to {self.share(row.upper)}"
        return f"{self.share(_mean(row))} ({bounds.lstrip()})"

    def difference(self, row: Any, name: str = "", *, bare: bool = False) -> str:
        """A row's difference with its interval. For a table, ``bare`` leaves out the unit."""
        bounds = f"{name} {self.gap(row.lower)} to {self.gap(row.upper)}"
        return f"{self.gap(_mean(row))}{'' if bare else self.step} ({bounds.lstrip()})"

    def size(self, row: Any) -> str:
        """A difference without its sign, for a sentence that gives the direction in words."""
        factor = self.scale if _mean(row) >= 0 else -self.scale
        low, high = sorted([row.lower * factor, row.upper * factor])
        bounds = f"{number(low, self.digits)} to {number(high, self.digits)}"
        return f"{self.amount(_mean(row))} ({bounds})"


def _mean(row: Any) -> float:
    # On a pandas row, the attribute is the method.
    return float(row["mean"] if callable(row.mean) else row.mean)


def is_clear(row: Any) -> bool:
    """Whether a difference's interval leaves out zero."""
    return bool(row.lower > 0 or row.upper < 0)


PROBABILITY, PERCENT = Units(100, bounds=(0, 1)), Units(bounds=(0, 100))
PLAIN = Units(symbol="", step="", digits=2)
