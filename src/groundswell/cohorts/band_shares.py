"""How the people in a band divide among its birth years.

A large generation swells each band as it passes through, and tilts the ages inside it. So the
bands' sizes, over all waves, are fitted by a usual age profile times a smooth factor for each
cohort and one for each age. The fit is iterative proportional scaling, with each step smoothed.
"""

import numpy as np

from groundswell.bands import people_at
from groundswell.cohorts.clusters import numbered, one_of_each
from groundswell.cohorts.grid import kernel
from groundswell.engine.arrays import Floats, Ints

_ROUNDS, _BANDWIDTH = 30, 3.0
# Respondents added at each cohort and age, so that a small sample keeps near the usual profile.
_LEAN = 40


def birth_years(earliest: Ints, latest: Ints) -> tuple[Ints, Ints]:
    """For every birth year in every span: which span, and the birth year."""
    widths = latest - earliest + 1
    span = np.arange(len(widths)).repeat(widths)
    return span, np.arange(len(span)) + (earliest + widths - np.cumsum(widths))[span]


def fitted_people(year: Ints, earliest: Ints, latest: Ints, people: Floats) -> Floats:
    """Relative numbers at each of the cells' `birth_years`, given the people in each cell."""
    band = numbered(year, earliest, latest)
    first, sizes = one_of_each(band), np.bincount(band, people)
    owner, cohort = birth_years(earliest[first], latest[first])
    wave, age = numbered(year[first]), year[first][owner] - cohort
    fitted, totals = people_at(age), np.bincount(wave, sizes)
    axes = [(at - at.min(), kernel(np.arange(np.ptp(at) + 1), _BANDWIDTH)) for at in (cohort, age)]
    for at, near in axes * _ROUNDS:
        fitted *= (totals / np.bincount(wave[owner], fitted))[wave[owner]]
        seen = fitted * (sizes / np.bincount(owner, fitted))[owner]
        near_seen, near_fitted = (near @ np.bincount(at, each) for each in (seen, fitted))
        fitted *= ((near_seen + _LEAN) / (near_fitted + _LEAN))[at]
    cell, born = birth_years(earliest, latest)
    return fitted[np.searchsorted(owner, band)[cell] + born - earliest[cell]]
