"""Draws of the model's curves, and their sum at any cohort and year."""

import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from groundswell.cohorts.bumps import Bumps
from groundswell.cohorts.cells import Tally
from groundswell.cohorts.model import CLUSTER_ERROR
from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.counts import cut_points
from groundswell.engine.inference import one_thread
from groundswell.engine.model import Model
from groundswell.engine.posterior import Posterior
from groundswell.summaries import COLUMNS, summarise

_AXES = {"cohort": "cohort", "period": "year", "year_noise": "year", "age": "age"}
_BLOCK_ENTRIES, _MOST_THREADS = 2**19, 4

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Curves:
    """Posterior draws in logits. Every array has the draws along its last axis.

    Attributes
    ----------
    values
        ``intercept`` (1, draws); ``cohort``, ``period``, ``year_noise`` and ``age`` on their
        grids; ``surface``, the bumps' heights; ``shift`` for each level; ``cut_point``.
    grids
        The cohorts, years and ages of the curves.
    seed
        Fixes how the curves continue beyond their grids, so that all tables agree.
    """

    values: Mapping[str, Floats]
    scales: Mapping[str, Floats]
    grids: Mapping[str, Ints]
    bumps: Bumps | None
    seed: int = field(kw_only=True)

    @classmethod
    def of(cls, tally: Tally, model: Model, bumps: Bumps | None, posterior: Posterior) -> "Curves":
        """From a fit of `build_model`'s terms."""
        parts: dict[str, list[tuple[Any, Floats]]] = {}
        for term in model.terms:
            name = term.name.removesuffix("_slope").removesuffix("_curve")
            parts.setdefault(name, []).append((term.basis, posterior.coefficients[term.name].T))
        # That is an error of the sample, and no part of opinion.
        parts.pop(CLUSTER_ERROR, None)
        values: dict[str, Floats] = {}
        for name, pairs in parts.items():
            draws = np.vstack([draws for _, draws in pairs], dtype="f4")
            basis = np.hstack([basis for basis, _ in pairs], dtype="f4")
            basis = basis[:1] if name == "intercept" else basis
            values[name] = np.ascontiguousarray(draws) if name == "surface" else basis @ draws
        if "log_gaps" in posterior.coefficients:
            values["cut_point"] = cut_points(posterior.coefficients["log_gaps"].T).astype(
                "f4", order="C"
            )
        cells, cadence = tally.cells, tally.specification.cadence
        if bumps:
            # The model centres the bumps over the cells; here the intercept carries that shift.
            values["intercept"] -= (
                bumps.at(cells.cohort, cells.year).mean(axis=0) @ values["surface"]
            )
        grids = {
            "cohort": np.arange(cells.cohort.min(), cells.cohort.max() + 1),
            "year": np.arange(cells.year.min(), cells.year.max() + 1, cadence),
            "age": np.arange(cells.age.min(), cells.age.max() + 1),
        }
        return cls(values, posterior.scales, grids, bumps, seed=tally.specification.seed)

    @cached_property
    def draws(self) -> int:
        """The number of draws."""
        return int(self.values["intercept"].shape[1])

    def thinned(self, count: int) -> "Curves":
        """At most ``count`` evenly spaced draws."""
        picks = np.linspace(0, self.draws - 1, min(count, self.draws)).astype(int)
        values = {name: draws.take(picks, axis=1) for name, draws in self.values.items()}
        return replace(self, values=values, scales={k: v[picks] for k, v in self.scales.items()})

    def along(self, name: str, at: Ints) -> tuple[Floats, Ints]:
        """A curve, continued as far as needed, and where in it each of ``at`` lies.

        Beyond the grid a random walk goes on from its last two values, and year noise is new.
        """
        curve, grid = self.values[name], self.grids[_AXES[name]]
        index = (at - grid[0]) // (grid[1] - grid[0] if len(grid) > 1 else 1)
        before, after = max(0, -index.min()), max(0, index.max() - len(grid) + 1)
        if not before and not after:
            return curve, index
        ends, scale = [], self.scales["sigma_" + name.removesuffix("_noise")]
        for side, (steps, inner) in enumerate([(before, curve[::-1]), (after, curve)]):
            rng = np.random.default_rng([self.seed, list(_AXES).index(name), side])
            more = rng.standard_normal((steps, self.draws)) * scale
            if name != "year_noise":
                slope = inner[-1] - inner[-2:][0]
                more = inner[-1] + np.cumsum(slope + np.cumsum(more, axis=0), axis=0)
            ends.append(more.astype("f4"))
        return np.vstack([ends[0][::-1], curve, ends[1]]), index + before

    def logits(
        self, cohort: Ints, year: Ints, *, noise: bool = True, level: Ints | None = None
    ) -> Callable[[slice], Floats]:
        """A function that gives the linear predictor (points, draws) of a run of these points."""
        period, at_year = self.along("period", year)
        period = period + self.values["intercept"]
        if noise:
            period += self.along("year_noise", year)[0]
        parts = [self.along("cohort", cohort)]
        if "age" in self.values:
            parts.append(self.along("age", year - cohort))
        if level is not None and "shift" in self.values:
            parts.append((self.values["shift"], level))
        basis = self.bumps.at(cohort, year).astype("f4") if self.bumps else None

        def evaluate(run: slice) -> Floats:
            total = period[at_year[run]]
            for curve, index in parts:
                total += curve[index[run]]
            if basis is not None:
                total += basis[run] @ self.values["surface"]
            return total

        return evaluate

    def chances(self, logits: Floats, cumulative: bool = False) -> Floats:
        """Every answer's chance, or that of it or a lower one: (points, answers, draws)."""
        with np.errstate(over="ignore"):
            chances = np.exp(np.minimum(logits, 80))[:, None] * self._odds_below
        chances += 1
        np.divide(1, chances, out=chances)
        if not cumulative:
            for answer in range(chances.shape[1] - 1, 0, -1):
                chances[:, answer] -= chances[:, answer - 1]
        return chances

    @cached_property
    def _odds_below(self) -> Floats:
        """exp(-cut) for each answer's upper cut. The last answer's is infinitely high."""
        cuts = self.values.get("cut_point", np.zeros((1, self.draws), "f4"))
        return np.vstack([np.exp(-cuts), np.zeros_like(cuts[:1])])

    def in_runs(self, points: int, work: Callable[[slice], Result]) -> Iterator[Result]:
        """The results of work on runs of points whose draws fit in the processor's cache.

        NumPy lets go of the interpreter for work of this size, so threads share it.
        """
        step = max(1, _BLOCK_ENTRIES // self._odds_below.size)
        runs = [slice(first, first + step) for first in range(0, points, step)]
        with one_thread(), ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
            yield from (pool.map if len(runs) > _MOST_THREADS else map)(work, runs)

    def summarised(
        self, points: int, draws: Callable[[slice], Floats], level: float
    ) -> dict[str, Floats]:
        """Mean, sd and bounds of a function's draws at each point."""
        parts = list(self.in_runs(points, lambda run: summarise(draws(run), level)))
        return {name: np.concatenate([part[name] for part in parts]) for name in COLUMNS}
