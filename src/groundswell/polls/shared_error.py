"""The error that all pollsters share, as a part that lasts and a part that passes."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from groundswell.engine import timeseries as ts
from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.model import Term
from groundswell.polls.layout import Layout

ERRORS = ("lasting_error", "passing_error")

_MEMORIES = (30 * 365, 365)
_TERM = 4 * 365
# Pollsters change their ways once they have seen a result, which ages the passing part by this.
_RENEWAL = 3 * 365


@dataclass(frozen=True, eq=False)
class SharedError:
    """One series' error. ``results`` has the positions of the results that pin the series."""

    layout: Layout
    sd: float
    results: Ints

    def terms(self) -> list[Term]:
        """With a row for every poll of the layout, and then for every result."""
        knots = self.layout.error_knots
        at_results = -ts.interpolation(knots, self.layout.result_days)
        at_polls = sparse.csr_array((len(self.layout.published), len(knots)))
        loading = sparse.vstack([at_polls, at_results], "csr")
        return [
            ts.drifting(name, loading, [knots], sd=self.sd * share**0.5, memory=memory, clock=clock)
            for name, share, memory, clock in self._parts
        ]

    def from_results(self, days: Ints) -> tuple[Floats, Floats]:
        """The weight of each result's error on each day, and the variance that they leave."""
        if not self.sd:
            return np.zeros((len(days), len(self.results))), np.zeros(len(days))
        pinned = self.layout.result_days[self.results]
        among, between = (self._correlation(pinned, each) for each in (pinned, days))
        weights = np.linalg.solve(among, between)
        return weights.T, self.sd**2 * (1 - (weights * between).sum(axis=0)).clip(0)

    def _correlation(self, days: Ints, others: Ints) -> Any:
        return sum(
            share * np.exp(-np.abs(clock(days)[:, None] - clock(others)) / memory)
            for _, share, memory, clock in self._parts
        )

    @cached_property
    def _parts(self) -> list[tuple[str, float, float, Any]]:
        """Each one's name, share of the variance, memory and clock."""
        slow, fast = (math.exp(-_TERM / days) for days in _MEMORIES)
        lasting = float(np.clip((self.layout.options.carry_over - fast) / (slow - fast), 0, 1))

        def passing_clock(days: Ints) -> Ints:
            return days + _RENEWAL * np.searchsorted(self.layout.fresh_starts, days, "right")

        clocks = (np.asarray, passing_clock)
        parts = zip(ERRORS, (lasting, 1 - lasting), _MEMORIES, clocks, strict=True)
        return [part for part in parts if part[1] and self.sd]
