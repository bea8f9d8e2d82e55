"""What sampling in clusters costs in precision."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from groundswell.cohorts.respondents import Rows
from groundswell.engine.arrays import Floats, Ints
from groundswell.errors import InputError, listing

# A wave's own estimate counts as much as the pooled one when it has this many degrees of freedom.
_POOLING_DEGREES = 30


def numbered(*keys: Ints) -> Ints:
    """Consecutive numbers for the distinct combinations of keys, in sorted order."""
    combined, size = np.zeros(len(keys[0]), dtype=np.int64), 1
    for key in keys:
        if (values := int(key.max()) - (least := int(key.min())) + 1) > 1:
            combined *= values
            combined += key - least
            size *= values
    if size > 4 * len(combined):
        return pd.factorize(combined, sort=True)[0]
    return (np.cumsum(np.bincount(combined) > 0) - 1)[combined]


def one_of_each(numbers: Ints) -> Ints:
    """For each of the `numbered` combinations, the position of a row that has it."""
    member = np.empty(numbers.max() + 1, dtype=int)
    member[numbers] = np.arange(len(numbers))
    return member


def sampling_units(rows: Rows) -> tuple[Ints, Ints]:
    """Each row's unit, and each unit's stratum. No unit or stratum spans two survey years.

    A row without a cluster is its own unit. A stratum with one unit has no variance of its own,
    so it joins a neighbour in the same year.
    """
    alone = rows.cluster < 0
    stratum = numbered(rows.year, alone.astype(int), np.where(alone, -1, rows.stratum))
    unit = numbered(stratum, np.where(alone, np.arange(len(rows)), rows.cluster))
    unit_stratum, year = np.zeros(unit.max() + 1, int), np.zeros(stratum.max() + 1, int)
    unit_stratum[unit], year[stratum] = stratum, rows.year

    lone = np.bincount(unit_stratum) == 1
    opens_year = np.diff(year, prepend=0) != 0
    joins_previous = ~opens_year & (lone | np.roll(lone & opens_year, 1))
    return unit, (np.cumsum(~joins_previous) - 1)[unit_stratum]


@dataclass(frozen=True, eq=False)
class DesignEffects:
    """For each row's survey year, how many times clustering multiplies a variance, at least 1.

    A cluster holds people of all ages, so it mostly moves a whole survey at once: the effect on
    the year's mean is usually much larger than that on one cell. Unequal weights are not counted
    here, because the Kish counts allow for them.
    """

    on_cell: Floats
    on_year: Floats
    years_without: list[int]

    def describe(self) -> str:
        """The effects in words."""
        note = (
            "The intervals allow for clustering, which multiplies the variance of a year's mean by "
            f"{self.on_year.min():.2f} to {self.on_year.max():.2f}, and of a cell by about "
            f"{self.on_cell.mean():.2f}."
        )
        if self.years_without:
            years = listing(self.years_without)
            note += f" Years without clusters, or with one ({years}), take the others' average."
        return note

    def shared_sd(self, rows: Rows, year: Ints) -> Floats:
        """For each grid year, the error that its cells share: in logits, or the item's units."""
        year = np.unique(year, return_inverse=True)[1]
        totals = np.zeros((year.max() + 1, rows.answer.max() + 1))
        np.add.at(totals, (year, rows.answer), rows.weight)
        weight = totals.sum(axis=1)
        excess = np.bincount(year, rows.weight**2 * (self.on_year - self.on_cell)) / weight**2
        if not rows.answer.any():
            return np.sqrt(excess * np.cov(rows.score, aweights=rows.weight, ddof=0))
        # What one answer tells of a logit: p(1 - p) for yes or no.
        information = (1 - np.sum((totals / weight[:, None]) ** 3, axis=1)) / 3
        return np.sqrt(excess / np.maximum(information, 1e-3))


def design_effects(rows: Rows, column: str) -> DesignEffects:
    """Taylor-linearised variances of the weighted mean answer, over those without clusters.

    Each year leans on the pooled figure, wholly so where it has no clusters.
    """
    years, wave = np.unique(rows.year, return_inverse=True)
    mean = np.bincount(wave, rows.weight * rows.score) / np.bincount(wave, rows.weight)
    residual: Floats = rows.weight * (rows.score - mean[wave])
    unit, stratum = sampling_units(rows)
    totals, sizes = np.bincount(unit, residual), np.bincount(stratum)
    spread = (totals - (np.bincount(stratum, totals) / sizes)[stratum]) ** 2
    spread *= (sizes / np.maximum(sizes - 1, 1))[stratum]
    unit_wave, clustered = np.zeros(len(totals), int), np.zeros(len(totals))
    unit_wave[unit], clustered[unit] = wave, rows.cluster >= 0
    piece = numbered(unit, rows.cohort)
    within_cells = np.bincount(wave, residual * np.bincount(piece, residual)[piece])

    plain = np.bincount(wave, residual**2)
    degrees = np.bincount(unit_wave, clustered * (1 - 1 / sizes)[stratum])
    without = np.bincount(unit_wave, clustered) < 2
    if (degrees := degrees * (plain > 0) * ~without).sum() == 0:
        raise InputError(
            f"Column {column!r} has no survey year with two clusters or more, so the effect of "
            "clustering cannot be estimated. Name the column of sampling units within each "
            "survey, or leave out cluster (--cluster)."
        )

    def effect(variance: Any) -> Floats:
        own = variance / np.where(plain > 0, plain, 1)
        pooled = degrees @ own / degrees.sum()
        leaning = (degrees * own + _POOLING_DEGREES * pooled) / (degrees + _POOLING_DEGREES)
        return np.maximum(leaning, 1)[wave]

    on_cell = effect(within_cells)
    on_year = np.maximum(effect(np.bincount(unit_wave, spread)), on_cell)
    return DesignEffects(on_cell, on_year, years[without].tolist())
