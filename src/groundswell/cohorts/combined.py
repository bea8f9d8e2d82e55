"""Several groups together, each weighing what it does in the population."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from groundswell.cohorts.cells import Cells, Tally
from groundswell.cohorts.curves import Curves
from groundswell.cohorts.estimates import accumulate
from groundswell.cohorts.fit import CohortFit
from groundswell.cohorts.fitting import draw_curves
from groundswell.cohorts.merging import cell_places
from groundswell.cohorts.numeric import Numeric
from groundswell.cohorts.pool import Pool
from groundswell.cohorts.population import Population
from groundswell.cohorts.respondents import Respondents
from groundswell.cohorts.selection import Selection
from groundswell.cohorts.spans import Ages
from groundswell.engine.arrays import Floats, Ints
from groundswell.errors import InputError
from groundswell.options import whole
from groundswell.progress import progress
from groundswell.summaries import LEVEL

# Draws are thinned until those of the whole surface take at most this many numbers.
_MOST_NUMBERS = 2**26
_MOST_POINTS_AT_ONCE = 4000


@dataclass(frozen=True, eq=False, repr=False)
class CombinedFit(CohortFit):
    """Groups taken together, as ``fits.everyone`` gives them, with a `CohortFit`'s members.

    Each estimate is the groups' own, averaged inside every draw by their numbers at that age in
    that year. The effects and ``draws`` are of the groups' mean curves, in logits. ``observed`` is
    the sample's own figure, without the population's counts.
    """

    members: Selection = field(kw_only=True)
    first_year: int = field(kw_only=True)

    @classmethod
    def of(cls, members: Selection) -> "CombinedFit":
        """Read each group once, for its cells, its population and its part in the mean curves."""
        tallies, first_year, size = [], 0, 0.0
        counts: Any = 0
        sums: dict[str, Any] = {}
        for fit in members:
            tallies.append(fit.tally)
            counts, own = counts + fit._people.counts, float(fit._people.counts.sum())
            first_year, size = max(first_year, fit.curves.grids["year"][0]), size + own
            for name, values in fit.curves.values.items() if members.fits.pooled else ():
                sums[name] = sums.get(name, 0) + np.float64(own) * values
        tally = members.tally(tallies)
        if members.fits.pooled:
            means = {name: (total / size).astype("f4") for name, total in sums.items()}
            kind = fit.curves.kind
            kind = replace(kind, by_group=()) if isinstance(kind, Numeric) else kind
            curves, diagnostics = replace(fit.curves, values=means, kind=kind), fit.diagnostics
        else:
            # Groups fitted apart have no grids in common to average their curves on.
            curves, diagnostics = draw_curves(tally)
        points = len(curves.grids["year"]) * len(curves.grids["age"])
        curves = _thinned(curves, _MOST_NUMBERS // (points * curves.columns))
        population = replace(fit._people, counts=counts)
        return cls(tally, curves, diagnostics, population, members=members, first_year=first_year)

    @property
    def title(self) -> str:
        """The item's name and topic, and whom the groups make up."""
        return f"{super().title}, {self.members.name or 'all groups together'}"

    def population_trend(
        self,
        *,
        ages: Ages | None = None,
        mix: int | None = None,
        level: float = LEVEL,
        noise: bool = True,
        cumulative: bool = False,
    ) -> pd.DataFrame:
        """As `CohortFit.population_trend`. ``mix`` holds the groups' shares at that year's.

        Each group still has its own make-up by age in every year. No survey has that mix, so
        ``observed`` is blank.
        """
        if mix is None:
            return super().population_trend(
                ages=ages, level=level, noise=noise, cumulative=cumulative
            )
        years = self._years
        draws = self._over_groups(years, self._mix_year(mix), noise, ages)
        observed, respondents = self._sample_by_year(ages)
        return self._beside(
            {"year": years}, draws, observed * np.nan, respondents, level, cumulative
        )

    def composition(
        self,
        start: int | None = None,
        end: int | None = None,
        *,
        yearly: bool = False,
        level: float = LEVEL,
        noise: bool = True,
        cumulative: bool = False,
    ) -> pd.DataFrame:
        """As `decompose`, with a fourth ``part``: ``composition``, the changing mix of groups.

        The mix comes first. In each step of the grid, it is the change in each group's share times
        the group's mean at the step's two ends. Each group's own change is then split into
        ``within_cohorts`` and ``replacement``, and weighs the mean of the group's two shares.
        """
        years, ages = self._years_between(start, end), self._people.ages
        everyone = self._people.at(years, ages).sum(axis=1)
        steps: dict[str, Any] = dict.fromkeys(("within_cohorts", "replacement", "composition"), 0)
        for fit in self._each():
            share = (fit._people.at(years, ages).sum(axis=1) / everyone)[:, None, None]
            means, within = fit._steps(years, noise)
            between = (share[1:] + share[:-1]) / 2
            steps["within_cohorts"] += between * within
            steps["replacement"] += between * (np.diff(means, axis=0) - within)
            steps["composition"] += np.diff(share, axis=0) * (means[1:] + means[:-1]) / 2
        return self._running_totals(years, steps, yearly, level, cumulative)

    @cached_property
    def mode_adjusted(self) -> CohortFit | None:
        """The same pooled groups, adjusted for a mode that matters."""
        pool = self.members.fits.pool
        return self._of_pool(pool.mode_adjusted) if pool and pool.mode_adjusted else None

    def mode_findings(self) -> list[str]:
        """What a change of mode does to the whole sample's findings."""
        pool = self.members.fits.pool
        return pool.mode_findings if pool else super().mode_findings()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the groups' fits as one netCDF file, which opens as this combination of them."""
        self.members.save(path)

    def to_pymc(self) -> Any:
        """The groups' model in PyMC. It needs the ``pymc`` extra."""
        return self.members.fits.to_pymc()

    @cached_property
    def _years(self) -> Ints:
        years = self._people.covers(self.curves.grids["year"])
        return years[years >= min(self.first_year, years[-1])]

    def _mix_year(self, year: Any) -> Ints:
        known = [*self._years, *self._people.years]
        return np.array([whole("mix", year, min(known), max(known))])

    def _each(self) -> Iterator[CohortFit]:
        for fit in progress(self.members, "groups") if len(self.members) > 20 else self.members:
            curves = _thinned(fit.curves, self.curves.draws)
            yield fit if curves is fit.curves else replace(fit, curves=curves)

    def _population(
        self, years: Ints, noise: bool, cumulative: bool, ages: Ages | None = None
    ) -> Floats:
        return accumulate(self._over_groups(years, years, noise, ages), cumulative)

    def _over_groups(self, years: Ints, mix: Ints, noise: bool, ages: Ages | None) -> Floats:
        """The groups' populations in these years, weighed by their shares in the years ``mix``."""
        inside = self._ages(ages)

        def people(population: Population) -> Floats:
            return _never_nobody(population, mix)[:, inside - population.ages[0]].sum(axis=1)

        everyone = people(self._people)
        draws: Any = 0
        for fit in self._each():
            share = (people(fit._people) / everyone).astype("f4")[:, None, None]
            draws += share * fit._population(years, noise, False, ages)
        return draws

    def _draws_at(
        self, cohort: Ints, year: Ints, shift: Ints | None, noise: bool = True
    ) -> Callable[[slice], Floats]:
        years, ages = self._lattice
        age, shifted = year - cohort, shift is not None and shift.any()
        covered = np.isin(year, years).all() and np.isin(age, ages).all()
        if covered and noise and not shifted and 4 * len(year) > len(years) * len(ages):
            table, at = self._on_lattice, np.searchsorted(years, year) * len(ages) + age - ages[0]
            return lambda run: table[at[run]]
        return self._mixed(cohort, year, shift, noise).__getitem__

    @cached_property
    def _lattice(self) -> tuple[Ints, Ints]:
        """The years and ages that the main tables reach."""
        step, ages = self.specification.cadence, self._people.ages
        return self._years, np.arange(ages[0] - step, ages[-1] + step + 1)

    @cached_property
    def _on_lattice(self) -> Floats:
        """Kept, so that all the main tables cost one pass over the groups."""
        year, age = (each.ravel() for each in np.meshgrid(*self._lattice, indexing="ij"))
        return self._mixed(year - age, year, None, True)

    def _mixed(self, cohort: Ints, year: Ints, shift: Ints | None, noise: bool) -> Floats:
        ages, (years, row) = self._people.ages, np.unique(year, return_inverse=True)
        age = np.clip(year - cohort, ages[0], ages[-1]) - ages[0]

        everyone = _never_nobody(self._people, years)[row, age]
        total = np.zeros((len(year), self.curves.columns, self.curves.draws), "f4")
        for fit in self._each():
            people = _never_nobody(fit._people, years)[row, age]
            share = (people / everyone).astype("f4")[:, None, None]
            draws = fit._draws_at(cohort, year, shift, noise)

            def add(run: slice, share: Floats = share, draws: Any = draws) -> None:
                total[run] += share[run] * draws(run)

            list(self.curves.in_runs(len(year), add))
        return total

    def _pointwise(
        self, cohort: Ints, year: Ints, shift: Ints | None, *options: Any, **more: Any
    ) -> dict[str, Floats]:
        if len(year) <= max(len(self._domain[0]), _MOST_POINTS_AT_ONCE):
            return super()._pointwise(cohort, year, shift, *options, **more)
        halves = [
            self._pointwise(
                cohort[at], year[at], None if shift is None else shift[at], *options, **more
            )
            for at in np.array_split(np.arange(len(year)), 2)
        ]
        return {name: np.concatenate([half[name] for half in halves]) for name in halves[0]}

    def _draws_at_cells(self, count: int) -> Callable[[slice], Floats]:
        count = min(count, self.curves.draws)
        return self._over_cells(lambda fit: fit._draws_at_cells(count)(slice(None))).__getitem__

    @cached_property
    def _cell_means(self) -> Floats:
        return self._over_cells(lambda fit: fit._cell_means[..., None])[..., 0]

    def _over_cells(self, values: Callable[[CohortFit], Floats]) -> Floats:
        """The groups weigh what they do in each cell, so that checks are of the sample itself."""
        cells, places = self.tally.cells, cell_places(self.tally.cells)
        total = np.zeros((0, self.curves.columns, 1), "f4")
        for fit in self._each():
            if len((own := fit.tally.cells).year):
                at, found = np.searchsorted(places, cell_places(own)), values(fit)
                total = total if len(total) else np.zeros((len(places), *found.shape[1:]), "f4")
                total[at] += (own.weight / cells.weight[at]).astype("f4")[:, None, None] * found
        return total

    def _until(self, year: int) -> CohortFit:
        return CombinedFit.of(self.members.until(year))

    @property
    def _reference_points(self) -> Cells:
        pool = self.members.fits.pool
        return (pool.shared.tally if pool else self.tally).points

    def _respondents(self, survey: pd.DataFrame | None) -> Respondents:
        if (pool := self.members.fits.pool) is None:
            raise InputError("Groups fitted apart cannot be resampled together. Pool them.")

        def refitted(whole: Tally) -> CombinedFit:
            return self._of_pool(replace(pool.refitted(whole), populations=pool.populations))

        return replace(pool[self.members.keys[0]]._respondents(survey), group=-1, fit=refitted)

    def _of_pool(self, pool: Pool) -> "CombinedFit":
        """The same groups of another fit."""
        return CombinedFit.of(replace(self.members, fits=replace(self.members.fits, fits=pool)))


def _never_nobody(population: Population, years: Ints) -> Floats:
    """The counts (years, ages). At an age that nobody has, groups keep their shares of the year."""
    counts = population.at(years, population.ages)
    return counts + 1e-9 * counts.mean(axis=1, keepdims=True)


def _thinned(curves: Curves, most: int) -> Curves:
    return curves.thinned(most) if curves.draws > most else curves
