"""Draws of the model's curves, and their sum at any cohort and year."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import iadd
from typing import Any, TypeVar

import numpy as np

from groundswell.cohorts.bumps import Bumps
from groundswell.cohorts.kinds import Kind
from groundswell.cohorts.terms import TERMS
from groundswell.cores import cores
from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.inference import one_thread
from groundswell.summaries import COLUMNS, summarise

_BLOCK_ENTRIES, _FEWEST_IN_RUN, _FEWEST_RUNS_SHARED = 2**18, 16, 5

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Curves:
    """Posterior draws in logits.

    Attributes
    ----------
    values
        The table (levels, predictors, draws) of each of `terms.TERMS` that the fit has, and
        of its kind's own unknowns: ``cut_point`` or ``noise_sd``.
    grids
        The cohorts, years and ages of the curves.
    seed
        Fixes how the curves continue beyond their grids, so that all tables agree.
    """

    values: Mapping[str, Floats]
    scales: Mapping[str, Floats]
    grids: Mapping[str, Ints]
    bumps: Bumps | None
    seed: int
    kind: Kind

    @cached_property
    def draws(self) -> int:
        """The number of draws."""
        return int(self.values["intercept"].shape[-1])

    @property
    def columns(self) -> int:
        """How many numbers tables show at a point."""
        return self.kind.columns

    def thinned(self, count: int) -> "Curves":
        """At most ``count`` evenly spaced draws."""
        picks = np.linspace(0, self.draws - 1, min(count, self.draws)).astype(int)
        values = {name: draws.take(picks, axis=-1) for name, draws in self.values.items()}
        return replace(self, values=values, scales={k: v[picks] for k, v in self.scales.items()})

    def predictors(
        self, cohort: Ints, year: Ints, *, noise: bool = True, level: Ints | None = None
    ) -> Callable[[slice], Floats]:
        """A function from a run of these points to their (points, predictors, draws)."""
        lookups = self._lookups(cohort, year, noise, level)
        # Only the surface has weights on its rows, and not places.
        (first, weights), *others = sorted(lookups, key=lambda pair: -pair[1].ndim)

        def evaluate(run: slice) -> Floats:
            found = np.empty((self.kind.predictors, len(year[run]), self.draws), "f4")
            # One predictor at a time stays in the processor's cache.
            for k, total in enumerate(found):
                if weights.ndim == 1:
                    total[:] = first[weights[run], k]
                else:
                    np.matmul(weights[run], first[:, k], out=total)
                for table, place in others:
                    total += table[place[run], k]
            return found.swapaxes(0, 1)

        return evaluate

    def mean_predictors(self, cohort: Ints, year: Ints, weights: Floats) -> Floats:
        """The points' weighted mean: (1, predictors, draws)."""
        share, parts = weights / weights.sum(), []
        for table, place in self._lookups(cohort, year, True, None):
            by_row = np.bincount(place, share, len(table)) if place.ndim == 1 else share @ place
            parts.append(np.tensordot(by_row[None].astype("f4"), table, 1))
        return reduce(iadd, parts)

    def _lookups(
        self, cohort: Ints, year: Ints, noise: bool, level: Ints | None
    ) -> list[tuple[Floats, Any]]:
        """For each axis, the sum of its terms' tables, and the points' places in it."""
        points = {"cohort": cohort, "year": year, "age": year - cohort}
        points["level"] = np.zeros_like(year) if level is None else level
        by_axis: dict[str, tuple[Floats, Any]] = {}
        for term in TERMS:
            if term.name in self.values and (noise or term.name != "year_noise"):
                # The intercept joins the terms of the year.
                (table, place), axis = term.at(self, points), term.axis or "year"
                by_axis[axis] = table + by_axis[axis][0] if axis in by_axis else table, place
        return list(by_axis.values())

    def expected(
        self, predictors: Callable[[slice], Floats], year: Ints
    ) -> Callable[[slice], Floats]:
        """A function for what tables show (points, columns, draws), from one for the predictors."""
        forced = self.kind.forced(year)

        def evaluate(run: slice) -> Floats:
            found, signs = predictors(run), forced[run]
            found[signs != 0] = np.inf * signs[signs != 0, None]
            return self.kind.expected(found, self.values)

        return evaluate

    def at(
        self, cohort: Ints, year: Ints, *, noise: bool = True, level: Ints | None = None
    ) -> Callable[[slice], Floats]:
        """A function from a run of these points to their (points, columns, draws)."""
        return self.expected(self.predictors(cohort, year, noise=noise, level=level), year)

    def in_runs(self, points: int, work: Callable[[slice], Result]) -> Iterator[Result]:
        """The results of work on runs of points whose draws fit in the processor's cache.

        NumPy lets go of the interpreter for work of this size, so threads share it.
        """
        # Every run reads the whole of the surface's table, so runs may not be too short.
        step = max(_FEWEST_IN_RUN, _BLOCK_ENTRIES // (self.columns * self.draws))
        runs = [slice(first, first + step) for first in range(0, points, step)]
        with one_thread(), ThreadPoolExecutor(cores()) as pool:
            shared = cores() > 1 and len(runs) >= _FEWEST_RUNS_SHARED
            yield from (pool.map if shared else map)(work, runs)

    def summarised(
        self, points: int, draws: Callable[[slice], Floats], level: float
    ) -> dict[str, Floats]:
        """Mean, sd and bounds of a function's draws at each point."""
        parts = list(self.in_runs(points, lambda run: summarise(draws(run), level)))
        return {name: np.concatenate([part[name] for part in parts]) for name in COLUMNS}
