"""Trends, differences and the split of a change, each worked out inside the draws."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from groundswell.cohorts.columns import AGES
from groundswell.cohorts.estimates import CohortEstimates, accumulate, weighted_means
from groundswell.cohorts.spans import (
    AGE_GROUPS,
    MOST_YEARS_AHEAD,
    Ages,
    Born,
    Generations,
    Span,
    age_span,
    birth_span,
    chosen_ages,
    named_spans,
    years_ahead,
)
from groundswell.engine.arrays import Floats, Ints
from groundswell.errors import InputError, listing
from groundswell.options import one_of, several, whole
from groundswell.summaries import LEVEL, summarise


class TrendTables(CohortEstimates):
    """Averages and differences of the surface.

    The population's make-up by age is taken as known. It is that of ``population=``, or else of
    the weighted sample: interpolated between the years that are given, and held after the last.
    """

    def trajectories(
        self,
        *,
        width: int = 10,
        by: str = "year",
        generations: Generations = False,
        level: float = LEVEL,
        noise: bool = True,
        cumulative: bool = False,
    ) -> pd.DataFrame:
        """The mean over each decade of birth (or ``width`` years), by ``"year"`` or ``"age"``.

        ``generations=True`` follows the Boomers, Generation X and the rest instead, and adds a
        column ``generation``. For others, give ``{"Wall children": (1981, 1995), ...}``. A
        generation's birth years count as they do in the population, and a decade's equally.

        ``cohort`` is the span's first year, and ``cohorts`` counts those of its birth years that
        are within the observed ages. ``observed`` is the sample's own share, where it has one.
        """
        named = named_spans("generations", generations)
        spans = list(named.values()) or self._spans_of(whole("width", width, 1))
        paths = self._paths(spans, by, noise, bool(named))
        return self._path_table(spans, list(named), by, paths, level, cumulative)

    def cohort_path(
        self, cohort: Born, *, level: float = LEVEL, noise: bool = True, cumulative: bool = False
    ) -> pd.DataFrame:
        """One birth year, a (first, last) span or a generation, by year and by mean age."""
        span = birth_span("cohort", cohort)
        years, _, draws = self._paths([span], "year", noise, isinstance(cohort, str))
        age = years - np.mean(span)
        keys = {"year": years, "age": age if age[0] % 1 else age.astype(int)}
        return self._table(keys, summarise(accumulate(draws, cumulative), level))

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
        paths = [
            self._paths([birth_span("cohort", each)], by, noise, isinstance(each, str))
            for each in (cohort, other)
        ]
        common, mine, theirs = np.intersect1d(paths[0][0], paths[1][0], return_indices=True)
        if not len(common):
            raise InputError(
                f"The cohorts {cohort} and {other} share no {by} on this fit's grid. "
                "Choose nearer cohorts, or compare them by the other of year and age."
            )
        draws = accumulate(paths[0][2][mine] - paths[1][2][theirs], cumulative)
        return self._differences({by: common}, draws, level)

    def population_trend(
        self,
        *,
        ages: Ages | None = None,
        level: float = LEVEL,
        noise: bool = True,
        cumulative: bool = False,
    ) -> pd.DataFrame:
        """The population in each grid year, beside the sample's own share.

        ``ages`` keeps one age group, as in ``(18, 29)`` or ``"65+"``.
        """
        years = self._years
        draws, sample = self._population(years, noise, False, ages), self._sample_by_year(ages)
        return self._beside({"year": years}, draws, *sample, level, cumulative)

    def age_groups(self, groups: Iterable[Ages] | bool = True, **options: Any) -> pd.DataFrame:
        """`population_trend` for several age groups, which the column ``ages`` names.

        By default they are under 30, 30-44, 45-64, and 65 and over.
        """
        tables, every, chosen = {}, self._people.ages, chosen_ages("groups", groups)
        usual = [(low, high) for low, high in AGE_GROUPS if low <= every[-1] and high >= every[0]]
        for low, high in chosen if chosen and chosen is not True else usual:
            inside = self._ages((low, high))
            name = f"{inside[0]}+" if high >= AGES[1] else f"{inside[0]}-{inside[-1]}"
            tables[name] = self.population_trend(ages=(low, high), **options)
        return pd.concat(tables, names=["ages", None]).reset_index(0).reset_index(drop=True)

    def mean_score(
        self,
        scores: Iterable[float] | None = None,
        *,
        ages: Ages | None = None,
        level: float = LEVEL,
        noise: bool = True,
    ) -> pd.DataFrame:
        """The population's mean of an ordered outcome in each year, beside the sample's own.

        ``scores`` has a number for each answer. By default: their codes, or 1, 2, ... for text.
        """
        if not self.specification.ordered:
            raise InputError("A mean score needs ordered answers. Fit with ordered= (--ordered).")
        draws = self._population(self._years, noise, False, ages)
        return self._score_table(scores, draws, ages, level)

    def _score_table(
        self, scores: Any, draws: Floats, ages: Ages | None, level: float
    ) -> pd.DataFrame:
        codes = self.tally.outcome.categories
        numbers = all(isinstance(code, Real) for code in codes)
        usual = codes if numbers else range(1, len(codes) + 1)
        given = several("scores", usual if scores is None else scores)
        if len(given) != len(codes) or not all(isinstance(each, Real) for each in given):
            raise InputError(f"scores is {scores!r}. Give a number for each of {listing(codes)}.")
        values, (observed, people) = np.array(given, dtype=float), self._sample_by_year(ages)
        columns = summarise(values @ draws, level)
        sample = {"observed": observed @ values, "respondents": people}
        return pd.DataFrame({"year": self._years, **columns, **sample})

    def forecast(
        self,
        years: int = 10,
        *,
        ages: Ages | None = None,
        level: float = LEVEL,
        noise: bool = True,
        cumulative: bool = False,
    ) -> pd.DataFrame:
        """The population, or an age group, in each grid year up to ``years`` after the last survey.

        Cohorts keep their views and are replaced, and the times may move them all as far as they
        have moved this item before. The limit is 50 years.
        """
        last, cadence = int(self.curves.grids["year"][-1]), self.specification.cadence
        future = np.arange(last + cadence, last + years_ahead("years", years) + cadence, cadence)
        future = future[future <= last + MOST_YEARS_AHEAD]
        draws = self._population(future, noise, cumulative, ages)
        return self._table({"year": future}, summarise(draws, level))

    def year_difference(
        self,
        start: int,
        end: int,
        *,
        cohort: Born | None = None,
        ages: Ages | None = None,
        level: float = LEVEL,
        noise: bool = True,
        cumulative: bool = False,
    ) -> pd.DataFrame:
        """The change from ``start`` to ``end``: in the population, an age group or a cohort."""
        years = np.array([self._grid_year("start", start), self._grid_year("end", end)])
        if cohort is None:
            draws = self._population(years, noise, cumulative, ages)
        elif ages is not None:
            raise InputError("A cohort does not stay in an age group. Give cohort or ages.")
        else:
            first, last = birth_span("cohort", cohort)
            if years.min() - last < AGES[0] or years.max() - first > AGES[1]:
                raise InputError(
                    f"Those born in {cohort} are not alive in both {start} and {end}. "
                    "Choose other years."
                )
            born = np.arange(first, last + 1)
            row = np.repeat([0, 1], len(born))
            means = self._averages(np.tile(born, 2), years[row], row, noise=noise)
            draws = accumulate(means, cumulative)
        keys = {"start": years[:1], "end": years[1:]}
        return self._differences(keys, draws[1:] - draws[:1], level)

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
        years = self._years_between(start, end)
        return self._split(years, *self._steps(years, noise), yearly, level, cumulative)

    def _split(
        self,
        years: Ints,
        means: Floats,
        within: Floats,
        yearly: bool,
        level: float,
        cumulative: bool,
    ) -> pd.DataFrame:
        steps = {"within_cohorts": within, "replacement": np.diff(means, axis=0) - within}
        return self._running_totals(years, steps, yearly, level, cumulative)

    def _years_between(self, start: int | None, end: int | None) -> Ints:
        first = self._years[0] if start is None else self._grid_year("start", start)
        last = self._years[-1] if end is None else self._grid_year("end", end)
        if first >= last:
            raise InputError(f"The start, {first}, must be before the end, {last}, on the grid.")
        return np.arange(first, last + 1, self.specification.cadence)

    def _steps(self, years: Ints, noise: bool) -> tuple[Floats, Floats]:
        """The population's mean in each year, and the change within cohorts in each step."""
        if noise and np.array_equal(years, self._years):
            return self._all_steps
        means, arriving, leaving = self._by_year(years, *self._step_weights(years), noise)
        return means, arriving[1:] - leaving[:-1]

    @cached_property
    def _all_steps(self) -> tuple[Floats, Floats]:
        """Kept, since findings, figures and tables all ask for the whole change."""
        means, arriving, leaving = self._by_year(
            self._years, *self._step_weights(self._years), True
        )
        return means.copy(), arriving[1:] - leaving[:-1]

    def _step_weights(self, years: Ints) -> tuple[int, Floats]:
        """The youngest age, and from it the weights (3, years, ages) that `_steps` needs.

        They are each age's share, and each cohort's mean share over the step before and after.
        """
        step, ages = self.specification.cadence, self._people.ages
        counts = self._people.at(years, ages)
        shares = np.pad(counts / counts.sum(axis=1, keepdims=True), [(1, 1), (step, step)])
        before, after = np.roll(shares[:-2], step, axis=1), np.roll(shares[2:], -step, axis=1)
        return ages[0] - step, shares[1:-1] + np.stack([shares[1:-1], before, after])

    def _running_totals(
        self, years: Ints, steps: dict[str, Floats], yearly: bool, level: float, cumulative: bool
    ) -> pd.DataFrame:
        """The table of a change's parts, from each part's draws in each step."""
        parts = np.stack([sum(steps.values()), *steps.values()], axis=1)
        shown = slice(None) if yearly else slice(-1, None)
        draws = np.cumsum([0 * parts[0], *parts], axis=0)[shown]
        ends, names = years[shown].repeat(len(steps) + 1), ["total", *steps] * len(draws)
        keys = {"start": np.full(len(ends), years[0]), "end": ends, "part": names}
        draws = accumulate(draws.reshape(-1, *parts.shape[2:]), cumulative)
        return self._differences(keys, draws, level)

    def _spans_of(self, width: int) -> list[Span]:
        born = self._domain[0]
        return [
            (first, first + width - 1)
            for first in range(born[0] // width * width, born[-1] + 1, width)
        ]

    def _path_table(
        self,
        spans: Sequence[Span],
        names: Sequence[str],
        by: str,
        paths: tuple[Ints, Ints, Floats],
        level: float,
        cumulative: bool,
    ) -> pd.DataFrame:
        (places, counts, draws), cells = paths, self.tally.points
        span, along = np.divmod(places, 10_000)
        keys: dict[str, Any] = {"generation": np.array(names)[span]} if names else {}
        keys |= {"cohort": np.array(spans)[span, 0], by: along}
        cell, place = _places(spans, by, cells.cohort, cells.year)
        shown = self._shows(cells.cohort, cells.year)[cell]
        sample = self._sample(cell[shown], np.searchsorted(places, place[shown]), len(places))
        table = self._beside(keys, draws, *sample, level, cumulative)
        return table.assign(cohorts=counts.repeat(self.curves.columns))

    def _paths(
        self, spans: Sequence[Span], by: str, noise: bool, weighted: bool
    ) -> tuple[Ints, Ints, Floats]:
        """The `_places` at which spans are observed, the birth years in each, and their mean."""
        cohort, year = self._domain
        point, place = _places(spans, one_of("axis", by, ("year", "age")), cohort, year)
        if not len(point):
            born = listing(" to ".join(map(str, dict.fromkeys(span))) for span in spans)
            raise InputError(
                f"Nobody born in {born} is in this fit. Choose from {cohort[0]} to {cohort[-1]}, "
                "or use predict to go beyond the data."
            )
        places, row, counts = np.unique(place, return_inverse=True, return_counts=True)
        cohort, year, weights = cohort[point], year[point], None
        if weighted:
            people = self._people.at(self._years, self._people.ages)
            people = people / people.sum(axis=1, keepdims=True) + 1e-9
            weights = people[
                np.searchsorted(self._years, year), year - cohort - self._people.ages[0]
            ]
        return places, counts, self._averages(cohort, year, row, weights, noise=noise)

    def _ages(self, ages: Ages | None) -> Ints:
        """The population's ages, or those of them in an age group."""
        every = self._people.ages
        low, high = (0, every[-1]) if ages is None else age_span("ages", ages)
        if not len(inside := every[(every >= low) & (every <= high)]):
            raise InputError(
                f"Nobody aged {low} to {high} is in this fit. Choose {every[0]} to {every[-1]}."
            )
        return inside

    def _population(
        self, years: Ints, noise: bool, cumulative: bool, ages: Ages | None = None
    ) -> Floats:
        """Draws of the population's mean in each year: (years, columns, draws)."""
        inside = self._ages(ages)
        counts = self._people.at(years, inside)
        # In a year when the sample has nobody in a narrow age group, its ages count equally.
        counts[counts.sum(axis=1) == 0] = 1
        return accumulate(self._by_year(years, inside[0], counts[None], noise)[0], cumulative)

    def _by_year(self, years: Ints, youngest: int, weights: Floats, noise: bool) -> Floats:
        """Each year's means under weights (weightings, years, ages from ``youngest``)."""
        row, age = np.nonzero(weights.any(axis=0))
        year = years[row]
        return self._averages(year - youngest - age, year, row, weights[:, row, age], noise=noise)

    def _sample(self, cell: Ints, row: Ints, rows: int) -> tuple[Floats, Floats]:
        """The weighted answers (rows, columns) and the respondents of some cells, by table row."""
        cells = self.tally.points.take(cell)
        observed = weighted_means(self._observed_in(cells), cells.weight, row, rows)
        return observed, np.bincount(row, cells.respondents, rows).astype(float).round(6)

    def _sample_by_year(self, ages: Ages | None) -> tuple[Floats, Floats]:
        cells, years = self.tally.points, self._years
        cell = np.flatnonzero(np.isin(cells.year, years) & np.isin(cells.age, self._ages(ages)))
        return self._sample(cell, np.searchsorted(years, cells.year[cell]), len(years))

    def _beside(
        self,
        keys: dict[str, Any],
        draws: Floats,
        observed: Floats,
        respondents: Floats,
        level: float,
        cumulative: bool,
    ) -> pd.DataFrame:
        """A table of estimates beside the sample's own figures."""
        columns = summarise(accumulate(draws, cumulative), level)
        table = self._table(keys, columns | {"observed": accumulate(observed, cumulative)})
        return table.assign(respondents=respondents.repeat(self.curves.columns))


def _places(spans: Sequence[Span], by: str, cohort: Ints, year: Ints) -> tuple[Ints, Ints]:
    """Each point that is in a span, and its place: 10,000 times the span, plus its year or age."""
    first, last = np.transpose(spans)
    point, span = np.nonzero((cohort[:, None] >= first) & (cohort[:, None] <= last))
    return point, span * 10_000 + (year if by == "year" else year - cohort)[point]
