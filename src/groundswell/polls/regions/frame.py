"""What every series of a regional fit shares: the polls as arrays, and the days with unknowns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from groundswell.engine import timeseries as ts
from groundswell.engine.arrays import Floats, Ints
from groundswell.polls.data import PollData
from groundswell.polls.dates import to_days
from groundswell.polls.layout import Layout
from groundswell.polls.regions.country import Country
from groundswell.polls.regions.record import TERM_DAYS, Record

# Days before the last poll.
_SWING_KNOTS = np.r_[0:4, 5, 7, 10, 14:60:7, 70:200:14, 224:400:28, 420:36_600:60]
_LEAN_KNOTS = np.array([0, 14, 45, 180, 600])
_FUTURE_KNOTS, _SHORTEST_TERM = 6, 180
_LEAST_WAVE, _MOST_WAVES, _BUSIEST = 5, 20, 30


@dataclass(frozen=True, eq=False)
class Frame:
    """Days are day numbers, and arrays run over the polls unless they are named for others."""

    country: Country

    @cached_property
    def record(self) -> Record:
        return Record(self.country)

    @cached_property
    def layout(self) -> Layout:
        data = self.country.data
        return Layout(PollData(data.polls, data.results[:0], {}), self.country.options)

    @cached_property
    def places(self) -> Ints:
        return self.country.places(self.country.data.polls)

    @cached_property
    def panels(self) -> Layout:
        """The polls with each pollster's in each region set apart, as its trackers are."""
        firms = self.layout.pollsters[0] * (len(self.country.regions) + 1) + self.places
        polls = self.layout.data.polls.assign(pollster=firms)
        return replace(self.layout, data=replace(self.layout.data, polls=polls))

    @cached_property
    def minor(self) -> Any:
        """Which pollsters poll only one place, and are not among the busiest.

        Their house effects are counted with the noise, which is much quicker.
        """
        firms = self.layout.pollsters[0]
        panels = np.bincount(np.unique(np.c_[firms, self.places], axis=0)[:, 0])
        rank = np.argsort(np.argsort(-np.bincount(firms), kind="stable"))
        return (panels == 1) & (rank >= _BUSIEST)

    @cached_property
    def waves(self) -> Any:
        """(polls, waves): a firm's polls of several regions that end together are one survey."""
        keys = np.c_[self.layout.pollsters[0], self.layout.published]
        found, codes, counts = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
        # Only the large and recent ones can mislead about where the race stands.
        weights = counts * (counts >= _LEAST_WAVE) / (self.span[1] - found[:, 1] + 30)
        chosen = np.argsort(-weights, kind="stable")[: min(np.count_nonzero(weights), _MOST_WAVES)]
        return indicators(codes.ravel(), len(counts))[:, chosen]

    @cached_property
    def span(self) -> tuple[int, int, int]:
        """The first day, the day of the last poll, and the last day."""
        latest, until = int(self.layout.published[-1]), self.country.options.until
        voted = to_days(self.country.data.results["date"]).max()
        first = max(self.layout.span[0].min(), self.country.data.base)
        return int(first), latest, int(max(latest, voted, to_days(until) if until else latest))

    @cached_property
    def days(self) -> Ints:
        """The swing's knots."""
        return self._knots(_SWING_KNOTS, _FUTURE_KNOTS)

    @cached_property
    def lean_days(self) -> Ints:
        return self._knots(_LEAN_KNOTS, 1)

    def _knots(self, back: Ints, ahead: int) -> Ints:
        first, latest, last = self.span
        future = np.linspace(latest, last, ahead + 1).round().astype(int)
        return np.unique(np.r_[first, latest - back[back < 0.8 * (latest - first)], future])

    def days_between(self, knots: Ints) -> tuple[Ints, Ints]:
        """Ordinary and campaign days up to each knot from the one before."""
        options, days = self.country.options, np.arange(knots[0], knots[-1] + 1)
        elections = np.r_[to_days(list(options.elections)), to_days(self.country.data.results.date)]
        to_go = np.unique(elections)[:, None] - days
        running = np.cumsum(((to_go >= 0) & (to_go < options.campaign)).any(axis=0))
        busy = np.diff(running[knots - knots[0]], prepend=running[0])
        return np.diff(knots, prepend=knots[0]) - busy, busy

    @cached_property
    def terms_passed(self) -> tuple[Floats, Floats]:
        """The same for the leans, in four-year terms. Their first step is from the last result."""
        usual, busy = self.days_between(self.lean_days)
        usual[0] = max(self.lean_days[0] - self.country.data.base, _SHORTEST_TERM)
        return usual / TERM_DAYS, busy / TERM_DAYS

    def steps_read(self, knots: Ints, polls: Ints) -> Floats:
        """(polls, knots): how much of a walk's step to each knot a poll has seen."""
        reading = ts.interpolation(knots, *(days[polls] for days in self.layout.span)).toarray()
        return np.asarray(reading[:, ::-1].cumsum(axis=1)[:, ::-1])


def indicators(codes: Ints, levels: int) -> Any:
    """The sparse matrix with a 1 in each row, in its code's column."""
    rows = np.arange(len(codes))
    return sparse.csr_array((np.ones(len(rows)), (rows, codes)), shape=(len(rows), levels))
