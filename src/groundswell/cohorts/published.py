"""Rows that are ready counts or published percentages, and not respondents."""

from contextlib import suppress

import numpy as np
import pandas as pd

from groundswell.bands import is_total, people_at
from groundswell.cohorts.ages import Ages, covered
from groundswell.cohorts.columns import AGES, Columns
from groundswell.cohorts.specification import Specification
from groundswell.engine.arrays import Floats, Ints
from groundswell.errors import InputError
from groundswell.names import name_key

# How closely bands add up to a published total, as a share. Then the prior sds of a tilt in the
# log of people per 30 years of age, and of its change in a year.
_TOTAL_SD, _TILT_SD, _TILT_STEP = 0.002, 0.5, 0.03


def read_published(columns: Columns, specification: Specification) -> tuple[Floats, Floats, Floats]:
    """Each row's successes, trials and respondents.

    A percentage of an unknown number of people is a share of one trial, with NaN respondents.
    """
    item, sizes = specification.item, specification.trials
    if specification.percent:
        successes = _shares(columns, item)
        if not sizes:
            return successes, np.ones(len(successes)), np.full(len(successes), np.nan)
    trials = columns.numbers(str(sizes), "counts")
    successes = successes * trials if specification.percent else columns.numbers(item, "counts")
    if (wrong := successes > trials * (1 + 1e-9)).any():
        first = int(wrong.argmax())
        raise InputError(
            f"Row {columns.row(first)} has {successes[first]:g} successes in {item!r} but "
            f"{trials[first]:g} trials in {sizes!r}. Successes cannot exceed trials: correct the "
            "row, swap the columns, or for percentages pass percent=True (--percent)."
        )
    stated = columns.numbers("respondents", "counts") if "respondents" in columns else trials
    return successes, trials, np.where(np.isnan(stated), trials, stated)


def subgroup_depth(columns: Columns, specification: Specification, trials: Floats) -> Ints:
    """For each row, how many columns that have a level for everyone, as ``Total``, it narrows."""
    depth = np.zeros(len(trials), dtype=int)
    own = map(name_key, filter(None, [specification.item, specification.age, specification.year]))
    for name in {name_key(each) for each in columns.worded()} - set(own):
        with suppress(InputError):
            column = columns.coded(name)
            total = np.array([*(is_total(column.label(code)) for code in column.codes), False])
            sizes = pd.Series(trials).groupby(column.index).mean()
            # A level such as "All" is one answer among others, unless its rows are the largest.
            if total.any() and sizes[total[sizes.index]].max() >= sizes.max():
                depth += ~total[column.index] & (column.index >= 0)
    return depth


def band_sizes(year: Floats, ages: Ages, share: Floats) -> tuple[Floats, str]:
    """How many people, in proportion, a bare percentage stands for; and a note that says so.

    Ages follow a usual profile. Rows for all ages show how far the real one leans to the old or
    the young, as voters lean to the old, so each year's is tilted to agree with them.
    """
    every_age = np.arange(AGES[1] + 2)
    at_or_below = np.r_[0, np.cumsum(people_at(every_age))]
    youngest, oldest = (np.nan_to_num(end).astype(int) for end in (ages.youngest, ages.oldest))
    usual = at_or_below[oldest + 1] - at_or_below[youngest]
    rows = pd.DataFrame({"year": year, "age": (ages.listed - 45) / 30, "size": usual, "p": share})
    totals = rows[ages.total & ~np.isnan(year + share)].groupby("year")["p"].mean()
    used = rows.notna().all(axis=1).to_numpy().copy()
    used[used] = ~covered(ages.youngest[used], ages.oldest[used], year[used])
    bands = rows[used & rows["year"].isin(totals.index)]
    note = "No sample sizes are given, so the population has a usual mix of ages"
    if bands.empty:
        return usual, f"{note}. For its real mix, pass trials= or population=."
    years, tilts = _tilts(bands, totals)
    tilt = np.interp(year, years, tilts) * rows["age"].to_numpy()
    return usual * np.exp(np.nan_to_num(tilt)), f"{note}, tilted to match the totals for all ages."


def _tilts(bands: pd.DataFrame, totals: pd.Series) -> tuple[Floats, Floats]:
    """Each year's tilt, by Gauss-Newton. A year whose bands are alike borrows its neighbours'."""
    years, wave = np.unique(bands["year"], return_inverse=True)
    age, size, share = (bands[name].to_numpy() for name in ("age", "size", "p"))
    steps = np.diff(np.eye(len(years)), axis=0) / (_TILT_STEP * np.sqrt(np.diff(years)))[:, None]
    prior = steps.T @ steps + np.eye(len(years)) / (len(years) * _TILT_SD**2)
    tilts = np.zeros(len(years))
    for _ in range(8):
        weight = size * np.exp(tilts[wave] * age)
        weight /= np.bincount(wave, weight)[wave]
        mean = np.bincount(wave, weight * share)
        slope = np.bincount(wave, weight * age * (share - mean[wave])) / _TOTAL_SD
        miss = (totals[years].to_numpy() - mean) / _TOTAL_SD
        tilts += np.linalg.solve(prior + np.diag(slope**2), slope * miss - prior @ tilts)
        # A total that no plausible mix gives is of other people, and must not empty a band.
        tilts = tilts.clip(-2 * _TILT_SD, 2 * _TILT_SD)
    return years, tilts


def _shares(columns: Columns, item: str) -> Floats:
    percentages = columns.numbers(item, "percentages", 0, 100)
    if 0 < np.nanmax(percentages, initial=0) <= 1:
        raise InputError(
            f"Column {item!r} never exceeds 1, but percent=True takes percentages, from 0 to 100. "
            "Multiply shares by 100. For an answer that is really so rare, give counts and trials."
        )
    return percentages / 100
