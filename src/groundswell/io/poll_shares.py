"""Shares and sample sizes as poll tables write them, and whether shares are percent or fractions."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from groundswell.io.cells import is_nothing, unmarked
from groundswell.io.numbers import parse_number, plain_digits
from groundswell.io.poll_columns import each_cell

UNIT_OPTION = "unit='percent' or 'fraction' (--unit)"

BLANK, BARE, PERCENT, JUNK = range(4)

_ABOUT = r"(?:[~≈]|c\.|ca\.?|approx\.?|about)? ?"
# After the share may come a change or seats in brackets, or a count or range of seats.
_SHARE = re.compile(
    rf"{_ABOUT}(?P<below>[<≤] ?)?(?P<before>% ?)?(?P<number>[+-]?[\d.,]+(?:e[+-]?\d+)?) ?(?P<after>%|pct|percent)?"
    r"(?: ?\([^()]*\)| (?P<seats>\d{1,3}(?:[/–-]\d{1,3})?))?",
    re.IGNORECASE,
)
_SAMPLE = re.compile(
    rf"(?:n ?= ?)?{_ABOUT}[<>≥]? ?(?P<number>\d[\d.,'’ ]*(?:e\+?\d+)?)(?P<thousands>k\b)?\+?(?:[–-] ?[\d.,]+)?"
    r" ?\(?(?P<who>[^\W\d][^\d()]*)?\)?",
    re.IGNORECASE,
)
_UNKNOWN = re.compile(
    r"unknown|tb[acd]|none|not (asked|given|stated|reported|available)|k\. ?a\.", re.IGNORECASE
)


def _bare_text(cell: str) -> str:
    text = plain_digits(unmarked(cell))
    return "" if is_nothing(text) or _UNKNOWN.fullmatch(text) else text


def parse_share(cell: str) -> tuple[float, int]:
    """A share, and whether the cell is `BLANK`, a `BARE` number, marked as `PERCENT`, or `JUNK`.

    ``<1`` is read as half its bound.
    """
    if cell.isascii() and cell.replace(".", "", 1).isdigit():
        return float(cell), BARE
    text = _bare_text(cell)
    if not text:
        return np.nan, BLANK
    found = _SHARE.fullmatch(text)
    number = parse_number(found["number"], decimal=".,") if found else None
    # "1 234" is not a share and its seats, but "33.1 137" and two lines are.
    if (
        not found
        or number is None
        or (
            found["seats"]
            and found["number"].isdigit()
            and not found["after"]
            and "\n" not in cell.strip()
        )
    ):
        return np.nan, JUNK
    marked = found["before"] or found["after"] or (found["below"] and number >= 0.1)
    return number / 2 if found["below"] else number, PERCENT if marked else BARE


def parse_sample_size(cell: str) -> tuple[float, str] | None:
    """A sample size (NaN if unknown) and any words after it, such as ``LV``; None for junk."""
    if cell.isascii() and cell.isdigit():
        return float(cell) or np.nan, ""
    text = _bare_text(cell)
    # wahlrecht.de leads with the mode: "T • 1.203".
    found = _SAMPLE.fullmatch(re.sub(r"^[A-Z]{1,3} ?[•·.] ?", "", text))
    if not found:
        return (np.nan, "") if not text else None if (n := parse_number(text)) is None else (n, "")
    size = parse_number(found["number"].strip(), decimal=".," if found["thousands"] else None)
    if size is None:
        return None
    # A spreadsheet in another locale takes 1.250 for one and a quarter.
    in_thousands = found["thousands"] or (size < 30 and size % 1 != 0)
    return (round(size * 1000) if in_thousands else size) or np.nan, (found["who"] or "").strip()


@dataclass
class Shares:
    """One column's values, and the kind of each cell."""

    values: np.ndarray
    kinds: np.ndarray

    @classmethod
    def parse(cls, column: pd.Series) -> "Shares":
        parsed = each_cell(column, parse_share, [("value", float), ("kind", np.int8)])
        return cls(parsed["value"].copy(), parsed["kind"].copy())

    @property
    def numeric(self) -> np.ndarray:
        return (self.kinds == BARE) | (self.kinds == PERCENT)

    def plausible(self) -> bool:
        """Whether this is a column of shares, if with a few mistakes, rather than of anything else."""
        numbers = self.values[self.numeric]
        return len(numbers) >= (self.kinds == JUNK).sum() and 2 * (numbers > 100).sum() <= len(
            numbers
        )


def _nearest(values: np.ndarray) -> np.ndarray:
    """For each cell, the smaller of the known values before and after it in its column."""
    frame = pd.DataFrame(values)
    return np.fmin(frame.ffill().shift(1).to_numpy(), frame.bfill().shift(-1).to_numpy())


def _fill_a_vote(values: np.ndarray) -> bool:
    """Whether columns that never pass 1 are better read as fractions than as tiny parties."""
    filled = values[np.isfinite(values).any(axis=1)]
    return (
        values.shape[1] > 1
        and np.median(np.nansum(filled, axis=1)) >= 0.6
        and _has_hundredths(values)
    )


def _has_hundredths(values: np.ndarray) -> bool:
    return bool((np.abs(values * 10 - np.rint(values * 10)) > 1e-6).any())


def to_percent(columns: list[Shares], unit: str | None) -> np.ndarray:
    """Scale fractions to percent in place, row by row. Returns the cells whose unit is in doubt."""
    values = np.column_stack([column.values for column in columns])
    bare = np.column_stack([column.kinds == BARE for column in columns])
    small = bare & (np.abs(values) <= 1)
    fraction, doubt = np.zeros_like(bare), np.zeros_like(bare)
    if unit == "fraction":
        fraction = small
    elif unit is None and (small & (values != 0)).any():
        sure = np.where(small, np.nan, values)
        has_percent = np.isfinite(sure).any(axis=0)
        nearby = _nearest(sure)

        # In a column that has percentages, a fraction is about a hundredth of its neighbours.
        comparable = small & has_percent
        with np.errstate(invalid="ignore", divide="ignore"):
            ratio = np.where(comparable, values, 0).sum(axis=1) / np.where(
                comparable, nearby, 0
            ).sum(axis=1)
        only_small = ~(bare & ~small).any(axis=1) & (ratio > 0)
        fraction = small & (only_small & (ratio < 0.025))[:, None]
        doubt = comparable & (only_small & (ratio >= 0.025) & (ratio < 0.06))[:, None]
        doubt |= (
            comparable & ~fraction & (nearby >= 15) & (np.abs(values * 100 - nearby) < 0.3 * nearby)
        )

        # A column that never passes 1 holds fractions, or a tiny party beside larger ones.
        low = ~has_percent & (small & (values != 0)).any(axis=0)
        open_cells = small & low & ~fraction
        if open_cells.any():
            others = np.nansum(sure, axis=1)[open_cells.any(axis=1)]
            beside_percentages = np.quantile(others, 0.25) >= 20
            if _fill_a_vote(values[:, low]) and not beside_percentages:
                fraction |= open_cells
            elif not others.any():
                doubt |= open_cells
            else:
                for n in np.flatnonzero(low):
                    large = np.nanmedian(values[:, n]) > 0.2 and _has_hundredths(values[:, n])
                    doubt[:, n] |= (
                        open_cells[:, n]
                        & large
                        & (not beside_percentages or _fill_a_vote(values[:, low]))
                    )
    for n, column in enumerate(columns):
        column.values[fraction[:, n]] = np.round(column.values[fraction[:, n]] * 100, 10)
    return doubt
