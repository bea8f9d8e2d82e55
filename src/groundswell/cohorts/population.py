"""Whom an estimate is for: how many people have each age in each year."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from groundswell.bands import people_at
from groundswell.cohorts.cells import Cells
from groundswell.cohorts.grid import kernel
from groundswell.engine.arrays import Floats, Ints

# In years: how far a group's share of one age and survey is smoothed towards its neighbours'.
_AGE_SMOOTHING, _YEAR_SMOOTHING = 3, 3
# A group with this many respondents in a usual survey is not missing from one by chance.
_ALWAYS_SAMPLED = 30


@dataclass(frozen=True, eq=False)
class Population:
    """``counts`` is (years, ages), in units that all the groups of one survey share.

    ``counted`` says that the user gave them. Otherwise they come from the weighted sample.
    """

    years: Ints
    ages: Ints
    counts: Floats
    counted: bool = False

    @classmethod
    def of_sample(cls, cells: Cells, ages: Ints, banded: bool = False) -> "Population":
        """Each age's share of each survey's weight.

        A band that one survey lacks is still in the population, with its share in other surveys.
        """
        years = np.unique(cells.year)
        if not len(years):
            return cls(np.zeros(1, dtype=int), ages, people_at(ages)[None])
        weight = _by_year_and_age(cells, cells.weight, years, ages)
        shares, lacking = weight / weight.sum(axis=1, keepdims=True), (weight == 0) & banded
        for age in np.flatnonzero(lacking.any(axis=0) & ~lacking.all(axis=0)):
            known = ~lacking[:, age]
            shares[:, age] = np.interp(years, years[known], shares[known, age])
        filled = (shares * lacking).sum(axis=1, keepdims=True)
        shares = np.where(lacking, shares, shares * np.maximum(1 - filled, 0.1))
        return cls(years, ages, shares / shares.sum(axis=1, keepdims=True))

    def at(self, years: Ints, ages: Ints) -> Floats:
        """The counts (years, ages): on straight lines between known years, and level outside."""
        blend = np.column_stack(
            [np.interp(years, self.years, one) for one in np.eye(len(self.years))]
        )
        return blend @ self.counts @ (self.ages[:, None] == ages)

    def covers(self, years: Ints) -> Ints:
        """Those of the years that the counts reach. Counts that reach just one stand for all."""
        inside = years[(years >= self.years[0]) & (years <= self.years[-1])]
        return inside if self.counted and 1 not in (len(self.years), len(inside)) else years

    def describe(self) -> str:
        """Whom a user's counts cover, in words."""
        first, last = self.years[[0, -1]]
        years = f"from {first} to {last}. Other years, as in a forecast, keep the nearest one's"
        if first == last:
            years = f"as it was in {first}. Every year keeps that"
        return (
            f"Estimates cover the population that was given: ages {self.ages[0]} to "
            f"{self.ages[-1]}, {years} make-up."
        )


def sample_populations(groups: Sequence[Cells]) -> list[Population]:
    """The weighted sample as the population of each group, from cells with weights on one scale.

    Each survey keeps its own shares of the groups and of the ages. How the two go together is
    smoothed, since a group may have only a few respondents of an age. A group that some surveys
    did not ask, such as a country, keeps its size from those that did.
    """
    groups = [cells.points for cells in groups]
    years = np.unique(np.concatenate([cells.year for cells in groups]))
    seen = np.concatenate([cells.age for cells in groups])
    ages = np.arange(seen.min(), seen.max() + 1)
    weight = np.array([_by_year_and_age(cells, cells.weight, years, ages) for cells in groups])
    people = np.array([_by_year_and_age(cells, cells.respondents, years, ages) for cells in groups])
    for own, sizes in zip(weight, people.sum(axis=2), strict=True):
        if (sizes > 0).any() and np.median(sizes[sizes > 0]) >= _ALWAYS_SAMPLED:
            own[:] = Population(years[sizes > 0], ages, own[sizes > 0]).at(years, ages)
    weight /= weight.sum(axis=(0, 2), keepdims=True)
    # The floor gives a group ages in a survey that it is missing from, at no cost to the others.
    of_group, of_age = weight.sum(axis=2, keepdims=True) + 1e-12, weight.sum(axis=0)

    across_years, across_ages = kernel(years, _YEAR_SMOOTHING), kernel(ages, _AGE_SMOOTHING)
    two_respondents = 2 * len(years) / max(np.nansum(people), 100 * len(years))
    found, expected = (
        across_years @ each @ across_ages + two_respondents for each in (weight, of_group * of_age)
    )
    counts = of_group * of_age * found / expected
    for _ in range(5):
        counts *= of_age / np.maximum(counts.sum(axis=0), 1e-300)
        counts *= of_group / counts.sum(axis=2, keepdims=True)
    return [Population(years, ages, each) for each in counts]


def _by_year_and_age(cells: Cells, values: Floats, years: Ints, ages: Ints) -> Floats:
    sums = np.zeros((len(years), len(ages)))
    np.add.at(sums, (np.searchsorted(years, cells.year), cells.age - ages[0]), values)
    return sums
