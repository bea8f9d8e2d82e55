"""When each row was born: from birth years, ages, bands of ages, or ages with a top code."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from groundswell.bands import Band, is_total, parse_band, parse_bands, people_at
from groundswell.cohorts.columns import AGES, BIRTH_YEARS, Coded, Columns, declare_missing
from groundswell.engine.arrays import Floats
from groundswell.errors import InputError, listing

# Where bands with an open end are taken to start and stop.
_ADULT, _OLDEST, _LEAST_WIDTH = 18, 95, 4
# Tables and figures follow a band such as 65+ to this age, and no further.
OLDEST_SHOWN = 89
_LOWEST_TOP_CODE = 50
_NO_AGE = {Band(code, code) for code in (*range(10), *range(_OLDEST, 100))}


@dataclass(frozen=True, eq=False)
class Ages:
    """Each row's range of ages, and the one age at which it is listed. All are NaN where blank.

    ``listed`` is a band's mean age, or the top code itself. ``total`` marks rows for all ages.
    """

    listed: Floats
    youngest: Floats
    oldest: Floats
    total: np.ndarray | bool = False
    banded: bool = False
    notes: tuple[str, ...] = ()


def read_ages(columns: Columns, name: str) -> Ages:
    """A column of ages or bands, which may be the labels of its codes."""
    bands: list[Band | None] = []
    if columns.has_words(name):
        column = columns.as_written(name)
        labels = [column.label(code) for code in column.codes]
        bands = parse_bands(labels)
        closed = any(band and band.high is not None and band.low != band.high for band in bands)
        # An open band beside single ages is a top code. Alone, as 18+, it is a band.
        alone = len(bands) == 1 and bands[0] and bands[0].high is None
        if closed or alone or (bands and not any(bands)):
            return _banded(column, labels, bands)
    if bands and all(map(_plausible, bands)) and isinstance(column.codes[-1], str):
        # Single ages in words, such as "18 years".
        ages = np.array([*(band.low for band in bands if band), np.nan], float)[column.index]
    else:
        # Codes of bands may start at 0, which is no age.
        _question_band_codes(name, np.floor(columns.numbers(name, "ages", -np.inf)))
        ages = np.floor(columns.numbers(name, "ages", *AGES))
    _question_top_ages(name, ages)
    # A label such as "89 or older" states a top code.
    oldest = int(np.nanmax(ages, initial=0))
    return _top_coded(ages, ages == oldest) if (oldest, None) in bands else Ages(ages, ages, ages)


def refuse_bands_as_columns(columns: Columns, item: str) -> None:
    """Published tables often have a column for each band, and so none of ages."""
    band = parse_band(item)
    if band and band.low != band.high and not columns.measures("age") + columns.measures("birth"):
        raise InputError(
            f"Column {item!r} is a band of ages, so the table seems to have a column for each "
            "band. Give it a row for each year and band instead, with columns year, age and the "
            "figure, as table.melt('year', var_name='age') does."
        )


def ages_from_births(columns: Columns, name: str, year: Floats) -> Ages:
    """A column of birth years, as ages."""
    born = columns.years(name, "birth years", *BIRTH_YEARS)
    ages = year - born
    if (wrong := (ages < 0) | (ages > AGES[1])).any():
        first = int(wrong.argmax())
        raise InputError(
            f"Column {name!r} holds {born[first]:.0f} in row {columns.row(first)}, an "
            f"impossible birth year for someone asked in {year[first]:.0f}. Correct it."
        )
    return Ages(ages, ages, ages)


def with_top_code(ages: Ages, year: Floats, people: Floats, top_code: int | bool | None) -> Ages:
    """Open the oldest age into a band: the one given, or with None any that the rows pile up at."""
    listed = ages.listed
    if ages.banded:
        if top_code:
            raise InputError("top_code is for single ages, and these are in bands. Leave it out.")
        single = np.where(ages.youngest == ages.oldest, listed, np.nan)
        found = _top_coded(listed, _piled(single, year, people) & (top_code is None))
        # Other surveys of the file may have single ages, with a top code.
        oldest = np.fmax(ages.oldest, found.oldest)
        return replace(ages, oldest=oldest, notes=ages.notes + found.notes)
    if top_code is False:
        return Ages(listed, listed, listed)
    if top_code is None:
        return ages if ages.notes else _top_coded(listed, _piled(listed, year, people))
    if not (listed >= top_code).any():
        raise InputError(
            f"top_code is {top_code}, but the oldest age is {np.nanmax(listed, initial=0):.0f}. "
            "Give the age that also stands for all older ones."
        )
    return _top_coded(np.minimum(listed, top_code), listed >= top_code)


def covered(youngest: Floats, oldest: Floats, year: Floats) -> np.ndarray:
    """Rows whose band only repeats narrower ones of the same year, as 60+ does 60-69 and 70+."""
    found = np.zeros(len(year), dtype=bool)
    for each in np.unique(year[youngest < oldest]):
        rows = np.flatnonzero(year == each)
        bands = set(zip(youngest[rows].astype(int), oldest[rows].astype(int), strict=True))
        for low, high in bands:
            inside = [range(a, b + 1) for a, b in bands - {(low, high)} if low <= a and b <= high]
            if len(set().union(*inside)) > high - low:
                found[rows] |= (youngest[rows] == low) & (oldest[rows] == high)
    return found


def band_name(low: float, high: float) -> str:
    """A band as it is usually written."""
    return f"{low:.0f}" + ("" if low == high else "+" if high >= _OLDEST else f"-{high:.0f}")


def _plausible(band: Band | None) -> bool:
    """Whether a band holds any real age. It may run on past them, as 65-999 does."""
    return band is not None and band.high != 0 and (band.low or 0) <= AGES[1]


def _last_age(first: Floats | int) -> Floats:
    return np.maximum(np.add(first, _LEAST_WIDTH), _OLDEST)


def _piled(ages: Floats, year: Floats, people: Floats) -> np.ndarray:
    """Rows at their survey's oldest age, where that holds far more people than the ages below.

    Surveys that stop at the same age are judged together, so a top code may change over time.
    """
    known, width = ~np.isnan(ages + year + people), AGES[1] + 1
    wave, years = pd.factorize(year[known])
    place = wave * width + ages[known].astype(int)
    table = np.bincount(place, people[known], len(years) * width).reshape(-1, width)
    tops, piles = ((table > 0) * np.arange(width)).max(axis=1), np.zeros(table.shape, dtype=bool)
    for top in np.unique(tops[tops >= _LOWEST_TOP_CODE]):
        # Each survey has someone at its own oldest age, whatever that is. Small surveys may also
        # stop short of their top code by chance, and taken together they have one such person.
        for surveys, certain in (tops == top, np.sum(tops == top)), (tops <= top, 1):
            counts = table[surveys].sum(axis=0)
            pile, usual = counts[top] - certain, 1.5 * counts[top - 3 : top].max()
            piles[tops == top, top] |= bool(usual and pile > usual + 3 * np.sqrt(usual + 1))
    known[known] = piles.ravel()[place]
    return known


def _top_coded(ages: Floats, at_top: np.ndarray) -> Ages:
    if not at_top.any():
        return Ages(ages, ages, ages)
    codes = listing(np.unique(ages[at_top]).astype(int))
    note = (
        f"Age {codes} is a top code: it is fitted as that age or older, and older ages are not "
        "shown. If it is a real age, pass top_code=False (--no-top-code)."
    )
    return Ages(ages, ages, np.where(at_top, _last_age(ages), ages), notes=(note,))


def _banded(column: Coded, labels: list[str], bands: list[Band | None]) -> Ages:
    totals = [is_total(label) for label in labels]
    first_age = min([_ADULT, *(band.low for band in bands if band and band.low)])
    singles = {band for band in bands if band and band.low == band.high}
    ends = np.full((len(bands) + 1, 3), np.nan)
    # Labels such as "18 or younger" for 18 leave the other codes as ages.
    pairs = zip(column.codes, bands, strict=True)
    arbitrary = any(band and code not in band for code, band in pairs if code in column.labels)
    for k, (code, band) in enumerate(zip(column.codes, bands, strict=True)):
        if totals[k]:
            continue
        # Among labelled codes, one without a label is no more an age than they are. Nor is a 9 or
        # a 99 in a column that has hardly any single ages.
        unlabelled = arbitrary and code not in column.labels and not isinstance(code, str)
        stray = band in singles and len(singles) < 5 and band in _NO_AGE
        if band is None or unlabelled or stray or not _plausible(band):
            raise InputError(
                f"Column {column.name!r} holds {labels[k]!r}, which cannot be read as an age or a "
                "band of ages. Write bands as 18-29, 65+ or Under 30. If it means no answer, "
                f"{declare_missing(column.name, [code])}."
            )
        low = band.low or max(min(first_age, (band.high or 0) - 1), AGES[0])
        high = min(band.high or AGES[1], int(_last_age(low)))
        ages = np.arange(low, max(high, low) + 1)
        ends[k] = np.round(np.average(ages, weights=people_at(ages))), ages[0], ages[-1]
    read = sorted({(low, high) for _, low, high in ends if low < high})
    names = listing(band_name(low, high) for low, high in read)
    note = f"Ages are in bands, each spread over its birth years: {names}."
    listed, youngest, oldest = ends[column.index].T
    total = np.array([*totals, False])[column.index]
    return Ages(listed, youngest, oldest, total, banded=True, notes=(note,))


def _question_top_ages(name: str, ages: Floats) -> None:
    """Ask about many ages of 98 or 99 and none from 90 to 97: old GSS files mean no answer."""
    top = ages[ages >= 89]
    coded = (top == 98) | (top == 99)
    if coded.sum() >= 10 and (coded | (top == 89)).all():
        raise InputError(
            f"Column {name!r} has no ages from 90 to 97, yet {coded.sum():,} rows hold 98 or 99. "
            f"If those mean no answer, {declare_missing(name, [98, 99])}. If they are real ages, "
            "give birth years instead, with cohort= (--cohort)."
        )


def _question_band_codes(name: str, ages: Floats) -> None:
    """Nobody surveys only infants, so ages such as 1 to 6 are the codes of bands."""
    known = ages[ages >= 0]
    if len(known) and known.min() <= 3 and np.quantile(known, 0.8) <= 15:
        first = int(known.min())
        raise InputError(
            f"Column {name!r} holds {listing(np.unique(known).astype(int))}, which look like codes "
            f"of age bands. Give each code's band, as in labels={{{name!r}: {{{first}: '18-29'}}}} "
            f"(--label {name}:{first}=18-29), or name a column of ages with age= (--age)."
        )
