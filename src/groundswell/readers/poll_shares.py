"""Shares and sample sizes as poll tables write them, and whether shares are in percent."""

import re

import numpy as np
import pandas as pd

from groundswell.readers.cells import is_nothing, plain_text
from groundswell.readers.numbers import parse_number, plain_digits
from groundswell.readers.poll_table import each_cell
from groundswell.readers.poll_words import population_rank

BLANK, BARE, PERCENT, JUNK = range(4)

_ABOUT = r"(?:[~≈]|c\.|ca\.?|approx\.?|about)? ?"
# After the share may come a change or seats in brackets, a count or range of seats, or,
# after a percent sign, the parties that make it up.
_SHARE = re.compile(
    rf"{_ABOUT}(?P<below>[<≤] ?)?(?P<before>% ?)?"
    r"(?P<number>[+-]?[\d.,]+(?:e[+-]?\d+)?) ?(?P<after>%|pct|percent)?"
    r"(?: ?\([^()]*\)| (?P<seats>\d{1,3}(?:[/–-]\d{1,3})?)|(?<=%) [^\W\d].*)?",
    re.IGNORECASE,
)
_SAMPLE = re.compile(
    rf"(?:n ?= ?)?{_ABOUT}[<>≥]? ?(?P<number>\d[\d.,'’ ]*(?:e\+?\d+)?)"
    r"(?P<thousands>k\b)?\+?(?:[–-] ?[\d.,]+)?"
    r" ?\(?(?P<who>[^\W\d][^\d()]*)?\)?",
    re.IGNORECASE,
)
_UNKNOWN = re.compile(
    r"unknown|tb[acd]|none|not (asked|given|stated|reported|available)|k\. ?a\.", re.IGNORECASE
)


def _bare_text(cell: str) -> str:
    text = plain_digits(plain_text(cell))
    return "" if is_nothing(text) or _UNKNOWN.fullmatch(text) else text


def parse_share(cell: str) -> tuple[float, int]:
    """A share, and whether the cell is `BLANK`, a `BARE` number, marked as `PERCENT`, or `JUNK`.

    ``<1`` is read as half its bound.
    """
    if cell.isascii() and cell.replace(".", "", 1).isdigit():
        return float(cell), BARE
    # Under a share may come its seats, its change, or the parties that make it up.
    first, _, below = cell.strip().partition("\n")
    text = _bare_text(first if re.search(r"[\d?]", first) and below else cell)
    if not text:
        return np.nan, BLANK
    found = _SHARE.fullmatch(text)
    number = parse_number(found["number"], decimal=".,") if found else None
    # "1 234" is not a share and its seats, but "33.1 137" is.
    if not found or number is None or (found["seats"] and not re.search("[.,%]", text)):
        return np.nan, JUNK
    marked = found["before"] or found["after"] or (found["below"] and number >= 0.1)
    return number / 2 if found["below"] else number, PERCENT if marked else BARE


def parse_sample_size(cell: str) -> tuple[float, str] | None:
    """A sample size (NaN if unknown) and any words after it, such as ``LV``; None for junk."""
    if cell.isascii() and cell.isdigit():
        return float(cell) or np.nan, ""
    text = _bare_text(re.sub(r"(?<=\d)\s*\n\s*\d.*", "", cell))
    if population_rank(text) >= 0:
        return np.nan, text.strip("-–—?() ")
    if (bare := re.fullmatch(r"(.*?) ?\(([A-Za-z ]+)\)", text)) and is_nothing(bare[1]):
        return np.nan, bare[2]
    # wahlrecht.de leads with the mode: "T • 1.203".
    found = _SAMPLE.fullmatch(re.sub(r"^[A-Z]{1,3} ?[•·.] ?| ?\([^()]*\d[^()]*\)$", "", text))
    if not found:
        return (np.nan, "") if not text else None if (n := parse_number(text)) is None else (n, "")
    size = parse_number(found["number"].strip(), decimal=".," if found["thousands"] else None)
    if size is None:
        return None
    # A spreadsheet in another locale takes 1.250 for one and a quarter.
    in_thousands = found["thousands"] or (1 < size < 30 and size % 1 != 0)
    return (round(size * 1000) if in_thousands else size) or np.nan, (found["who"] or "").strip()


def new_share_of_sample(cell: str) -> float:
    """The part of a rolling sample that is new: a quarter for ``1,100 (1/4)``, and else all."""
    found = re.search(r"\(([1-9])/(\d\d?)\)", cell)
    return min(1, int(found[1]) / max(1, int(found[2]))) if found else 1


def parse_shares(cells: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """`parse_share` for every cell of a table: the values, and their kinds."""
    flat = pd.Series(cells.to_numpy().ravel(), dtype=object)
    parsed = each_cell(flat, parse_share, [("value", float), ("kind", np.int8)])
    return parsed["value"].reshape(cells.shape).copy(), parsed["kind"].reshape(cells.shape)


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


def _by_neighbours(
    values: np.ndarray, small: np.ndarray, open_rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fractions and doubtful cells in columns that hold percentages too.

    A row of fractions is about a hundredth of the rows around it.
    """
    nearby = _nearest(np.where(small, np.nan, values))
    comparable = small & np.isfinite(nearby)
    with np.errstate(invalid="ignore", divide="ignore"):
        ratio = values.sum(axis=1, where=comparable) / nearby.sum(axis=1, where=comparable)
    judged = open_rows & (ratio > 0)
    fraction = small & (judged & (ratio < 0.025))[:, None]
    doubt = (judged & (ratio < 0.06))[:, None] | (
        (nearby >= 15) & (np.abs(values * 100 - nearby) < 0.3 * nearby)
    )
    return fraction, comparable & doubt & ~fraction


def _by_column(values: np.ndarray, small: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fractions and doubtful cells in columns that never pass 1, as a tiny party's may not."""
    sure = np.where(small, np.nan, values)
    low = np.isnan(sure).all(axis=0) & (small & (values != 0)).any(axis=0)
    cells, none = small & low, np.zeros_like(small)
    if not cells.any():
        return none, none
    others = np.nansum(sure, axis=1)[cells.any(axis=1)]
    beside_percentages = np.quantile(others, 0.25) >= 20
    if _fill_a_vote(values[:, low]) and not beside_percentages:
        return cells, none
    if others.any() and not _fill_a_vote(values[:, low]):
        for n in np.flatnonzero(low):
            # A tiny party's share is seldom given to two decimals, or leaves room for 100 times it.
            usual = np.nanmedian(values[:, n])
            room = usual > 0.03 and np.median(others) + 100 * usual < 105
            finer = usual > 0.2 and not (beside_percentages and _has_hundredths(sure))
            cells[:, n] &= _has_hundredths(values[:, n]) and (room or finer)
    return none, cells


def seats_in_all(values: np.ndarray) -> float | None:
    """The one number, such as 150, that the rows add up to, if they seem to hold seats."""
    if values.shape[1] < 4 or len(values) < 2 or np.nansum(values % 1):
        return None
    totals = np.nansum(values, axis=1)
    usual = np.median(totals)
    # Two whole votes side by side add up to 200.
    return (
        usual if usual > 110 and 10 < usual % 100 < 90 and (totals == usual).mean() > 0.8 else None
    )


def maybe_fractions(values: np.ndarray) -> np.ndarray:
    """The cells of a table of percentages that `to_percent` would scale, or ask about."""
    scaled = values.copy()
    return to_percent(scaled, np.isfinite(values), None) | (scaled > values)


def to_percent(values: np.ndarray, bare: np.ndarray, unit: str | None) -> np.ndarray:
    """Scale seats or ``bare`` fractions to percent in place. Returns the cells in doubt."""
    if unit == "seats":
        totals = np.nansum(values, axis=1, keepdims=True)
        values[:] = values * 100 / np.where(totals > 0, totals, np.nan)
    small = bare & (np.abs(values) <= 1)
    larger, smaller = (bare & ~small).sum(axis=1), (small & (values != 0)).sum(axis=1)
    doubt = np.zeros_like(bare)

    def scale(fraction: np.ndarray) -> None:
        values[fraction] = np.round(values[fraction] * 100, 10)
        small[fraction] = False

    if unit == "fraction":
        # Among mostly larger shares, 0.5 is still a small party's percentage.
        scale(small & ((smaller >= larger)[:, None] | _by_column(values, small)[1]))
    elif unit is None and smaller.any():
        # Rows settled in the first round settle their neighbours in the second.
        for _ in range(2):
            fraction, doubt = _by_neighbours(values, small, larger == 0)
            scale(fraction)
        fraction, unsettled = _by_column(values, small)
        scale(fraction)
        doubt |= unsettled
    return doubt
