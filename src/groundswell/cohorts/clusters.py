"""What sampling in clusters costs in precision."""

import numpy as np
import pandas as pd

from groundswell.cohorts.respondents import Rows
from groundswell.engine.arrays import Floats, Ints

# A wave's own estimate counts as much as the pooled one when it has this many degrees of freedom.
_POOLING_DEGREES = 30


def _numbered(*keys: Ints) -> Ints:
    """Consecutive numbers for the distinct combinations of keys, in sorted order."""
    combined = np.zeros(len(keys[0]), dtype=np.int64)
    for key in keys:
        combined = pd.factorize(combined * (np.ptp(key) + 1) + key - key.min(), sort=True)[0]
    return combined


def sampling_units(rows: Rows) -> tuple[Ints, Ints]:
    """Each row's unit, and each unit's stratum. No unit or stratum spans two survey years.

    A row without a cluster is its own unit. A stratum with one unit has no variance of its own,
    so it joins a neighbour in the same year.
    """
    alone = rows.cluster < 0
    stratum = _numbered(rows.year, alone.astype(int), np.where(alone, -1, rows.stratum))
    unit = _numbered(stratum, np.where(alone, np.arange(len(rows)), rows.cluster))
    unit_stratum, year = np.zeros(unit.max() + 1, int), np.zeros(stratum.max() + 1, int)
    unit_stratum[unit], year[stratum] = stratum, rows.year

    lone = np.bincount(unit_stratum) == 1
    opens_year = np.diff(year, prepend=0) != 0
    joins_previous = ~opens_year & (lone | np.roll(lone & opens_year, 1))
    return unit, (np.cumsum(~joins_previous) - 1)[unit_stratum]


def design_effects(rows: Rows) -> dict[int, float]:
    """For each survey year, how many times clustering multiplies the variance, at least 1.

    It is the Taylor-linearised variance of the year's weighted mean answer over the same with
    every respondent a unit; unequal weights are already in the Kish counts. Years lean on the
    pooled figure, wholly so where they have no clusters.
    """
    years, wave = np.unique(rows.year, return_inverse=True)
    mean = np.bincount(wave, rows.weight * rows.answer) / np.bincount(wave, rows.weight)
    residual: Floats = rows.weight * (rows.answer - mean[wave])
    unit, stratum = sampling_units(rows)
    totals, sizes = np.bincount(unit, residual), np.bincount(stratum)
    spread = (totals - (np.bincount(stratum, totals) / sizes)[stratum]) ** 2
    spread *= (sizes / np.maximum(sizes - 1, 1))[stratum]
    unit_wave, clustered = np.zeros(len(totals), int), np.zeros(len(totals))
    unit_wave[unit], clustered[unit] = wave, rows.cluster >= 0

    plain = np.bincount(wave, residual**2)
    own = np.bincount(unit_wave, spread) / np.where(plain > 0, plain, 1)
    degrees = np.bincount(unit_wave, clustered * (1 - 1 / sizes)[stratum]) * (plain > 0)
    pooled = degrees @ own / degrees.sum() if degrees.any() else 1.0
    effects = (degrees * own + _POOLING_DEGREES * pooled) / (degrees + _POOLING_DEGREES)
    return dict(zip(years.tolist(), np.maximum(effects, 1).tolist(), strict=True))
