"""Giving a fit, or each group's fit, the people whom a population's counts say it stands for."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from groundswell.cohorts.census import Census
from groundswell.cohorts.fit import CohortFit
from groundswell.cohorts.grouping import MOST_GROUPS, GroupColumns, Key
from groundswell.cohorts.groups import GroupFits
from groundswell.cohorts.population import Population
from groundswell.cohorts.selection import in_sample
from groundswell.cohorts.specification import Code
from groundswell.engine.arrays import Floats
from groundswell.errors import InputError, listing

Codes = tuple[Code, ...]


def fit_with_counts(fit: CohortFit, census: Census) -> CohortFit:
    """A fit without groups, for the population's years and ages."""
    return replace(fit, population=census.on(fit.curves.grids["year"], fit.curves.grids["age"])[()])


def groups_with_counts(fits: GroupFits, census: Census) -> GroupFits:
    """The same fits, each for its own people in a population, and the groups that only it has."""
    grouping, grids = fits.grouping, [fit.curves.grids for fit in fits.fitted]
    years, ages = (
        np.unique(np.concatenate([each[axis] for each in grids])) for axis in ("year", "age")
    )
    found, notes = census.on(years, ages), []
    if census.lacking:
        found = _divided(found, fits, census.lacking)
        notes.append(
            f"The population has no column {listing(census.lacking)}, so that mix is the "
            "weighted sample's."
        )
    counted = {grouping.key(codes): people for codes, people in found.items()}
    each = list(found.values())
    everyone = replace(each[0], counts=np.sum([people.counts for people in each], axis=0))
    unsampled = [key for key in counted if key not in fits.fits]
    if nobody := [f"({grouping.describe(key)})" for key in fits if key not in counted]:
        notes.append(f"Groups with nobody in the population count as zero: {listing(nobody, 4)}.")
    if (total := len(fits) + len(unsampled)) > MOST_GROUPS:
        raise InputError(
            f"The population and the sample have {total:,} groups between them, and "
            f"the limit is {MOST_GROUPS}. Merge some levels."
        )
    # A group of nobody weighs nothing, but its own tables still need a make-up by age.
    populations = {
        key: replace(
            everyone,
            counts=1e-12 * everyone.counts + (counted[key].counts if key in counted else 0),
        )
        for key in [*fits, *unsampled]
    }

    def noted(fit: CohortFit) -> CohortFit:
        return replace(fit, tally=replace(fit.tally, notes=(*fit.tally.notes, *notes)))

    if pool := fits.pool:
        grouping = _with_levels(grouping, unsampled)
        pool = replace(pool, columns=grouping, shared=noted(pool.shared), populations=populations)
        return replace(fits, grouping=grouping, fits=pool)
    lost = [key for key, fit in fits.items() if not len(everyone.covers(fit.curves.grids["year"]))]
    if lost := unsampled + lost:
        raise InputError(
            f"The population has {listing(map(grouping.describe, lost), 3)}, for which there is no "
            "fit in its years. Pool the groups, which predicts them, or remove those counts."
        )
    own = {key: replace(noted(fit), population=populations[key]) for key, fit in fits.items()}
    return replace(fits, fits=own)


def _divided(
    found: Mapping[Codes, Population], fits: GroupFits, lacking: list[str]
) -> dict[Codes, Population]:
    """Counts that lack some columns, divided among their levels as the weighted sample is.

    Levels that nobody was asked in are divided as the whole sample is.
    """
    names, sample = fits.grouping.names, in_sample(fits)
    given = [name for name in names if name not in lacking]
    first = next(iter(found.values()))
    surveyed = next(iter(sample.values())).years
    years = np.union1d(first.years, surveyed.clip(first.years[0], first.years[-1]))
    within: dict[Codes, dict[Codes, Floats]] = {}
    overall: dict[Codes, Floats] = {}
    for key, people in sample.items():
        levels = dict(zip(names, fits.grouping.codes(key), strict=True))
        known, rest = (tuple(levels[name] for name in some) for some in (given, lacking))
        counts = people.at(years, first.ages) + 1e-30
        within.setdefault(known, {})[rest] = counts
        overall[rest] = overall.get(rest, 0) + counts
    divided = {}
    for known, people in found.items():
        parts = within.get(known, overall)
        each = people.at(years, first.ages) / sum(parts.values())
        for rest, counts in parts.items():
            levels = dict(zip(given + lacking, known + rest, strict=True))
            codes = tuple(levels[name] for name in names)
            divided[codes] = replace(people, years=years, counts=each * counts)
    return divided


def _with_levels(grouping: GroupColumns, keys: list[Key]) -> GroupColumns:
    columns = []
    for place, column in enumerate(grouping.columns):
        codes = dict.fromkeys([*column.codes, *(grouping.codes(key)[place] for key in keys)])
        columns.append(replace(column, codes=list(codes)))
    return GroupColumns(tuple(columns))
