"""Trends, differences and the split of a change, each worked out inside the draws."""

from typing import TypeAlias

import numpy as np
import pandas as pd

from groundswell.cohorts.columns import AGES, BIRTH_YEARS, YEARS
from groundswell.cohorts.estimates import CohortEstimates, accumulate
from groundswell.cohorts.specification import whole
from groundswell.engine.arrays import Floats, Ints
from groundswell.errors import InputError, unknown
from groundswell.summaries import LEVEL, summarise

Born: TypeAlias = int | tuple[int, int]
PARTS = ("total", "within_cohorts", "replacement")


class TrendTables(CohortEstimates):
    """Averages and differences of the surface.

    A population's make-up by age is that of the weighted sample: interpolated between surveys,
    held at the last survey's afterwards, and taken as known.
    """

    def trajectories(
        self,
        *,
        width: int = 10,
        by: str = "year",
        level: float = LEVEL,
        noise: bool = True,
        cumulative: bool = False,
    ) -> pd.DataFrame:
        """The mean over each decade of birth (or ``width`` years), by ``"year"`` or ``"age"``.

        ``cohort`` is the span's first year, and ``cohorts`` counts those of its birth years that
        are within the observed ages. ``observed`` is the sample's own share, where it has one.
        """
        width, cells = whole("width", width, 1), self.tally.cells

        def place(cohort: Ints, year: Ints) -> Ints:
            return cohort // width * 10_000 + _axis(by, cohort, year)

        cohort, year = self._domain
        places, group = np.unique(place(cohort, year), return_inverse=True)
        draws = accumulate(self._averages(cohort, year, group, noise=noise), cumulative)
        member = np.searchsorted(places, place(cells.cohort, cells.year))
        keys = {"cohort": places // 10_000 * width, by: places % 10_000}
        return self._with_sample(keys, draws, member, level, cumulative, cohorts=np.bincount(group))

    def cohort_path(
        self, cohort: Born, *, level: float = LEVEL, noise: bool = True, cumulative: bool = False
    ) -> pd.DataFrame:
        """One birth year, or the mean of a (first, last) span, by year and by mean age."""
        years, draws = self._path(cohort, "year", noise, cumulative)
        age = years - np.mean(cohort)
        keys = {"year": years, "age": age if age[0] % 1 else age.astype(int)}
        return self._table(keys, summarise(draws, level))

    def cohort_difference(
        self,
        cohort: Born,
        other: Born,
        *,
        by: str = "year",
        level: float = LEVEL,
        noise: bool = True,
        cumulative: bool = False,
    ) -> pd.DataFrame:
        """``cohort`` less ``other``, in each year (or at each age) at which both are observed."""
        paths = [self._path(each, by, noise, cumulative) for each in (cohort, other)]
        common, mine, theirs = np.intersect1d(paths[0][0], paths[1][0], return_indices=True)
        if not len(common):
            raise InputError(
                f"The cohorts {cohort} and {other} share no {by} on this fit's grid. "
                "Choose nearer cohorts, or compare them by the other of year and age."
            )
        return self._differences({by: common}, paths[0][1][mine] - paths[1][1][theirs], level)

    def population_trend(
        self, *, level: float = LEVEL, noise: bool = True, cumulative: bool = False
    ) -> pd.DataFrame:
        """The whole population in each grid year, beside the sample's own share."""
        years = self.curves.grids["year"]
        draws = self._population(years, noise, cumulative)
        member = np.searchsorted(years, self.tally.cells.year)
        return self._with_sample({"year": years}, draws, member, level, cumulative)

    def forecast(
        self, years: int = 10, *, level: float = LEVEL, noise: bool = True, cumulative: bool = False
    ) -> pd.DataFrame:
        """The population in each grid year up to ``years`` after the last survey."""
        last, cadence = int(self.curves.grids["year"][-1]), self.specification.cadence
        ahead = whole("years", years, 1, YEARS[1] - last)
        future = np.arange(last + cadence, last + ahead + cadence, cadence)
        return self._table(
            {"year": future}, summarise(self._population(future, noise, cumulative), level)
        )

    def year_difference(
        self,
        start: int,
        end: int,
        *,
        cohort: Born | None = None,
        level: float = LEVEL,
        noise: bool = True,
        cumulative: bool = False,
    ) -> pd.DataFrame:
        """The change from ``start`` to ``end``, in the population or among those born then."""
        years = np.array([self._grid_year("start", start), self._grid_year("end", end)])
        if cohort is None:
            draws = self._population(years, noise, cumulative)
        else:
            born = _birth_years(cohort)
            if years.min() - born[-1] < AGES[0] or years.max() - born[0] > AGES[1]:
                raise InputError(
                    f"Those born in {cohort} are not alive in both {start} and {end}. "
                    "Choose other years."
                )
            group = np.repeat([0, 1], len(born))
            means = self._averages(np.tile(born, 2), years[group], group, noise=noise)
            draws = accumulate(means, cumulative)
        return self._differences(
            {"start": years[:1], "end": years[1:]}, draws[1:] - draws[:1], level
        )

    def decompose(
        self,
        start: int | None = None,
        end: int | None = None,
        *,
        yearly: bool = False,
        level: float = LEVEL,
        noise: bool = True,
        cumulative: bool = False,
    ) -> pd.DataFrame:
        """How much of a change is people changing their minds, and how much is replacement.

        ``part`` is ``total``, ``within_cohorts`` or ``replacement``; the last two add up to the
        first in every draw. The years default to the first and the last survey. ``yearly=True``
        gives the running totals for each year on the way.

        Each step of the grid is split as in Kitagawa (1955), and the steps are summed, so no
        cohort is credited with opinions long before its youth or after its death.
        """
        grid = self.curves.grids["year"]
        first = grid[0] if start is None else self._grid_year("start", start)
        last = grid[-1] if end is None else self._grid_year("end", end)
        if first >= last:
            raise InputError(f"The start, {first}, must be before the end, {last}, on the grid.")
        years = np.arange(first, last + 1, self.specification.cadence)
        cohorts, shares = self._make_up(years)
        between = (shares[1:] + shares[:-1]) / 2
        weights = np.stack(
            [shares, np.vstack([shares[:1], between]), np.vstack([between, shares[-1:]])]
        )
        means = self._by_year(cohorts, years, weights, noise)
        own, arriving, leaving = (accumulate(each, cumulative) for each in means)
        total, within = own - own[0], np.zeros_like(own)
        within[1:] = np.cumsum(arriving[1:] - leaving[:-1], axis=0)
        shown = slice(None) if yearly else slice(-1, None)
        draws = np.stack([total[shown], within[shown], (total - within)[shown]], axis=1)
        ends = years[shown].repeat(len(PARTS))
        keys = {"start": np.full(len(ends), first), "end": ends, "part": PARTS * len(draws)}
        return self._differences(keys, draws.reshape(-1, *own.shape[1:]), level)

    def _path(self, born: Born, by: str, noise: bool, cumulative: bool) -> tuple[Ints, Floats]:
        """The years or ages at which a span of cohorts is observed, and its mean at each."""
        cohort, year = self._domain
        inside = np.isin(cohort, _birth_years(born))
        if not inside.any():
            raise InputError(
                f"Nobody born in {born} is in this fit. Choose from {cohort[0]} to {cohort[-1]}, "
                "or use predict to go beyond the data."
            )
        cohort, year = cohort[inside], year[inside]
        places, group = np.unique(_axis(by, cohort, year), return_inverse=True)
        return places, accumulate(self._averages(cohort, year, group, noise=noise), cumulative)

    def _make_up(self, years: Ints) -> tuple[Ints, Floats]:
        """Cohorts, and their shares of the population in each year: (years, cohorts)."""
        cells, ages = self.tally.points, self.curves.grids["age"]
        surveyed, wave = np.unique(cells.year, return_inverse=True)
        by_age = np.zeros((len(surveyed), len(ages)))
        np.add.at(by_age, (wave, cells.age - ages[0]), cells.weight)
        by_age /= by_age.sum(axis=1, keepdims=True)
        blend = np.column_stack([np.interp(years, surveyed, one) for one in np.eye(len(surveyed))])
        cohorts = np.arange(years.min() - ages[-1], years.max() - ages[0] + 1)
        shares = np.zeros((len(years), len(cohorts)))
        np.put_along_axis(shares, years[:, None] - ages - cohorts[0], blend @ by_age, axis=1)
        return cohorts, shares

    def _by_year(self, cohorts: Ints, years: Ints, weights: Floats, noise: bool) -> Floats:
        """Each year's means under weights (weightings, years, cohorts)."""
        row, place = np.nonzero(weights.any(axis=0))
        return self._averages(cohorts[place], years[row], row, weights[:, row, place], noise=noise)

    def _population(self, years: Ints, noise: bool, cumulative: bool) -> Floats:
        cohorts, shares = self._make_up(years)
        return accumulate(self._by_year(cohorts, years, shares[None], noise)[0], cumulative)

    def _with_sample(
        self,
        keys: dict[str, Ints],
        draws: Floats,
        member: Ints,
        level: float,
        cumulative: bool,
        **more: Ints,
    ) -> pd.DataFrame:
        """A table of estimates, with the weighted share of the cells in each of its rows."""
        cells, rows = self.tally.cells, len(draws)
        weighted = cells.counts * (cells.weight / cells.trials)[:, None]
        sums = np.column_stack([np.bincount(member, each, rows) for each in weighted.T])
        with np.errstate(invalid="ignore"):
            observed = accumulate(self._shown(sums / sums.sum(axis=1, keepdims=True)), cumulative)
        table = self._table(keys, summarise(draws, level) | {"observed": observed})
        extras = {"respondents": np.bincount(member, cells.respondents, rows), **more}
        return table.assign(**{name: each.repeat(draws.shape[1]) for name, each in extras.items()})


def _axis(by: str, cohort: Ints, year: Ints) -> Ints:
    if by not in ("year", "age"):
        raise unknown("axis", by, ("year", "age"))
    return year if by == "year" else year - cohort


def _birth_years(born: Born) -> Ints:
    ends = [whole("cohort", end, *BIRTH_YEARS) for end in np.atleast_1d(born).tolist()]
    return np.arange(min(ends), max(ends) + 1)
