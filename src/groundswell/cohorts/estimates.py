"""A cohort fit's estimates at any cohort and year, and the averages that tables are made of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from groundswell.cohorts.ages import read_ages
from groundswell.cohorts.cells import Cells, Tally
from groundswell.cohorts.columns import BIRTH_YEARS, YEARS, Columns
from groundswell.cohorts.curves import Curves
from groundswell.cohorts.forecast import Outlook
from groundswell.cohorts.population import Population
from groundswell.cohorts.respondents import Respondents, Screened
from groundswell.cohorts.specification import Specification, whole
from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.posterior import Diagnostics
from groundswell.errors import InputError
from groundswell.summaries import COLUMNS, LEVEL, scale_table, summarise


@dataclass(frozen=True, eq=False, repr=False)
class CohortEstimates:
    """The fitted cells and their posterior draws. `CohortFit` adds trends, effects and checks.

    Probabilities are of a yes. For an ordered outcome, tables have a row for each ``category``,
    and ``cumulative=True`` gives the chance of that category or a lower one. ``noise=False``
    leaves out each year's own noise, for the smooth trend alone.
    """

    tally: Tally
    curves: Curves
    diagnostics: Diagnostics
    population: Population | None = None
    respondents: Respondents | None = field(default=None, kw_only=True)

    @property
    def specification(self) -> Specification:
        """The options of this fit."""
        return self.tally.specification

    @property
    def cells(self) -> pd.DataFrame:
        """The data as fitted: cohort, year, respondents, trials, successes."""
        return self.tally.table()

    @property
    def observations(self) -> int:
        """Rows with an answer and a cohort in range, counted before ``min_cell``."""
        return self.tally.observations

    @property
    def dropped(self) -> dict[str, int]:
        """How many rows were left out, by reason."""
        return dict(self.tally.dropped)

    @property
    def notes(self) -> list[str]:
        """What was decided about the data on the way to the fit."""
        return [*self.tally.notes, *self.curves.kind.notes(self.tally.outcome.labels)]

    def summary(self, *, level: float = LEVEL) -> pd.DataFrame:
        """The scales' posterior, in logits or a numeric item's units, and their ESS."""
        scales = {name: self.curves.kind.unit * each for name, each in self.curves.scales.items()}
        return scale_table(scales, self.diagnostics, level)

    def surface(
        self, *, level: float = LEVEL, noise: bool = True, cumulative: bool = False
    ) -> pd.DataFrame:
        """Probabilities for every cohort and grid year within the observed ages."""
        cohort, year = self._domain
        columns = self._pointwise(cohort, year, None, level, noise, cumulative)
        return self._table({"cohort": cohort, "year": year}, columns)

    def predict(
        self,
        rows: pd.DataFrame,
        *,
        level: float = LEVEL,
        noise: bool = True,
        cumulative: bool = False,
    ) -> pd.DataFrame:
        """Probabilities for each row, under the same index.

        Rows need a year, and an age or a cohort; one that lacks either gets NaN. Years are mapped
        as in fitting. Years and cohorts may lie beyond the grid, and later years are forecast. A
        row's level of an adjusted column is used where it has one, and otherwise the reference.
        """
        cohort, year, shift = self._locate(rows)
        known = ~np.isnan(cohort + year)
        per_row = self.curves.columns
        values = np.full((len(rows), per_row, len(COLUMNS)), np.nan)
        if known.any():
            points, inverse = self._distinct(cohort[known], year[known], shift[known])
            columns = self._pointwise(*points, level=level, noise=noise, cumulative=cumulative)
            values[known] = np.stack(list(columns.values()), axis=-1)[inverse]
        table = self._table({}, dict(zip(COLUMNS, np.moveaxis(values, -1, 0), strict=True)))
        return table.set_axis(rows.index.repeat(per_row))

    def _distinct(
        self, cohort: Any, year: Any, shift: Ints
    ) -> tuple[tuple[Ints, Ints, Ints], Ints]:
        """The distinct (cohort, grid year, level) of rows, and which is each row's."""
        shape = (BIRTH_YEARS[1] + 1, 2 * YEARS[1], self.tally.adjustments.size)
        places = (cohort.astype(int), self.tally.year_map(year.astype(int)), shift)
        inverse, distinct = pd.factorize(np.ravel_multi_index(places, shape))
        cohort, year, shift = np.unravel_index(distinct, shape)
        return (cohort, year, shift), inverse

    def _locate(self, rows: pd.DataFrame) -> tuple[Floats, Floats, Ints]:
        """The cohort, survey year and level of each row to predict."""
        specification = self.specification
        columns = Columns(rows, specification.missing, strict=False)

        def present(*names: str | None) -> str | None:
            return next((name for name in names if name and name in columns), None)

        year_name = present(specification.year, "year") or specification.year
        year = columns.years(year_name, "years", *YEARS)
        age, born = present(specification.age, "age"), present(specification.cohort, "cohort")
        if age and not (born and specification.cohort):
            cohort: Floats = year - read_ages(columns, age).listed
        elif born:
            cohort = columns.years(born, "birth years", *BIRTH_YEARS)
        else:
            raise InputError("The rows to predict need a column 'age' or 'cohort'. Add one.")

        return cohort, year, self.tally.adjustments.levels_in(columns, len(rows))

    @cached_property
    def _domain(self) -> tuple[Ints, Ints]:
        """Every cohort and grid year within the observed ages, by cohort and then year."""
        grids = self.curves.grids
        cohort, year = np.meshgrid(grids["cohort"], grids["year"], indexing="ij")
        inside = self._shows(cohort, year)
        return cohort[inside], year[inside]

    def _shows(self, cohort: Ints, year: Ints) -> Any:
        """Whether tables reach these points."""
        age, (youngest, oldest) = year - cohort, self._people.ages[[0, -1]]
        inside = (age >= youngest) & (age <= oldest) & np.isin(year, self._years)
        return inside & self.tally.shows(cohort, year)

    @cached_property
    def _people(self) -> Population:
        tally, ages = self.tally, self.curves.grids["age"]
        return self.population or Population.of_sample(tally.points, ages, tally.banded)

    @cached_property
    def _years(self) -> Ints:
        """The grid years that tables cover."""
        return self._people.covers(self.curves.grids["year"])

    @cached_property
    def _outlook(self) -> Outlook:
        return Outlook.of(self.curves)

    def _grid_year(self, name: str, year: Any) -> int:
        """A user's year, on the grid."""
        year = whole(name, year, YEARS[0], YEARS[1])
        return int(self.tally.year_map(np.array([year]))[0])

    def _respondents(self, survey: pd.DataFrame | None) -> Respondents:
        """The rows behind the cells, for refitting."""
        if survey is not None:
            return Screened(survey, self.specification).select()
        if self.respondents is None:
            raise InputError(
                "A saved fit holds cells, not respondents. Pass the data frame too, as survey=."
            )
        return self.respondents

    def _observed_in(self, cells: Cells) -> Floats:
        """What tables estimate, as the cells have it: (cells, columns)."""
        return self.curves.kind.observed(cells)

    def _variance(self, expected: Floats) -> Floats:
        """The variance of one respondent's answer about its expected value."""
        return self.curves.kind.variance(expected, self.curves.values)

    def _means(self, draws: Callable[[slice], Floats], points: int) -> Floats:
        """The posterior mean at each point: (points, columns)."""
        runs = self.curves.in_runs(points, lambda run: draws(run).mean(axis=-1))
        return np.concatenate([np.empty((0, self.curves.columns)), *runs])

    def _draws_at(
        self, cohort: Ints, year: Ints, shift: Ints | None, noise: bool = True
    ) -> Callable[[slice], Floats]:
        """A function from a run of these points to their draws: (points, yes or categories, draws).

        Every table is a summary of these draws, or of their weighted means.
        """
        if year.max() <= self.curves.grids["year"][-1]:
            return self.curves.at(cohort, year, noise=noise, level=shift)
        predictors = self._outlook.predictors(cohort, year, noise=noise, level=shift)
        return self.curves.expected(predictors, year)

    def _pointwise(
        self,
        cohort: Ints,
        year: Ints,
        shift: Ints | None,
        level: float,
        noise: bool = True,
        cumulative: bool = False,
    ) -> dict[str, Floats]:
        """Mean, sd and bounds at each point, each as (points, yes or categories)."""
        draws = self._draws_at(cohort, year, shift, noise)
        return self.curves.summarised(
            len(cohort), lambda run: accumulate(draws(run), cumulative), level
        )

    def _averages(
        self,
        cohort: Ints,
        year: Ints,
        row: Ints,
        weights: Floats | None = None,
        *,
        shift: Ints | None = None,
        noise: bool = True,
        watch: Callable[[Ints, Floats], None] | None = None,
    ) -> Floats:
        """Draws of the mean of the points in each row of a table: (rows, categories, draws).

        ``weights`` is (points,), or (weightings, points) to put that axis first in the result.
        ``watch`` is shown each run of points, and their draws, on the way.
        """
        given = np.ones(len(row)) if weights is None else weights
        order, weights = np.argsort(row, kind="stable"), np.atleast_2d(given)
        totals = np.array([np.bincount(row, each) for each in weights])
        shares = (weights / np.where(totals > 0, totals, 1)[:, row])[:, order].astype("f4")
        row, shift = row[order], None if shift is None else shift[order]
        draws = self._draws_at(cohort[order], year[order], shift, noise)
        width = self.curves.columns
        means = np.zeros((*totals.shape, width * self.curves.draws), "f4")

        def partial_sums(run: slice) -> tuple[slice, Floats]:
            first, last = row[run][[0, -1]]
            members = row[run] == np.arange(first, last + 1)[:, None]
            found = draws(run)
            if watch:
                watch(order[run], found)
            flat = found.reshape(len(found), -1)
            return slice(first, last + 1), (members * shares[:, None, run]) @ flat

        for rows, sums in self.curves.in_runs(len(row), partial_sums):
            means[:, rows] += sums
        return means.reshape(*given.shape[:-1], totals.shape[1], width, -1)

    def _table(self, keys: Mapping[str, Any], columns: Mapping[str, Any]) -> pd.DataFrame:
        """Keys (rows,) and columns (rows, yes or categories) as one long table."""
        categories = self.tally.outcome.categories
        rows, width = next(iter(columns.values())).shape
        table = {name: pd.Index(values).repeat(width) for name, values in keys.items()}
        if categories:
            table["category"] = pd.Index(categories)[np.tile(np.arange(width), rows)]
        return pd.DataFrame(table | {name: np.ravel(values) for name, values in columns.items()})

    def _differences(self, keys: Mapping[str, Any], draws: Floats, level: float) -> pd.DataFrame:
        """A table of draws of a difference, with the chance that it is positive."""
        columns = summarise(draws, level) | {"chance_positive": (draws > 0).mean(axis=-1)}
        return self._table(keys, columns)


def weighted_means(values: Floats, weight: Floats, row: Ints, rows: int) -> Floats:
    """The mean of values (cells, columns) in each row of a table, or NaN where it has none."""
    sums = np.column_stack([np.bincount(row, weight * each, rows) for each in values.T])
    with np.errstate(invalid="ignore"):
        return sums / np.bincount(row, weight, rows)[:, None]


def accumulate(shares: Floats, cumulative: bool) -> Floats:
    """If ``cumulative``, add to each category's share (on axis 1) those of the lower ones."""
    return np.cumsum(shares, axis=1) if cumulative else shares
