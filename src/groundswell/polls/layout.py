"""What every series of a fit shares: the polls as arrays, and the days that carry unknowns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.timeseries import interpolation
from groundswell.errors import InputError
from groundswell.names import find_name
from groundswell.polls import validation
from groundswell.polls.data import STALE_DAYS, PollData
from groundswell.polls.dates import to_days
from groundswell.polls.options import LEARN, PollOptions
from groundswell.polls.withdrawals import final_days
from groundswell.readers.poll_table import NO_POLLSTER

USUAL_SAMPLE = 1000
AFTER_ELECTION = 14
EVENT_SD = 4.0

_LATE_ARRIVAL = 365
_WEEK = 7
# Days before the last poll. The estimate that matters most gets the finest grid.
_RECENT = np.r_[0:8, 9:22:2, 24:43:3]
_KNOTS_PER_DRIFT = 12
_MOST_OVERLAP = 0.2


@dataclass(frozen=True, eq=False)
class Layout:
    """Days are day numbers, and arrays run over the polls unless they are named for others."""

    data: PollData
    options: PollOptions

    @cached_property
    def published(self) -> Ints:
        """The day on which each poll ended."""
        return to_days(self.data.polls["end"])

    @cached_property
    def span(self) -> tuple[Ints, Ints]:
        """The first and last day that each poll measures."""
        start = to_days(self.data.polls["start"])
        middle = start + (self.published - start) // 2
        return (start, self.published) if self.options.fieldwork else (middle, middle)

    @cached_property
    def pollsters(self) -> tuple[Ints, list[str]]:
        """Each poll's pollster as a number, and the pollsters' names."""
        codes, found = pd.factorize(self.data.polls["pollster"], sort=True)
        return codes, list(found)

    @cached_property
    def sample_sizes(self) -> Floats:
        """A missing one is the median of the pollster's others, or else of everyone's."""
        given, codes = self.data.polls["sample_size"].to_numpy(), self.pollsters[0]
        known = np.isfinite(given)
        sizes = np.where(known, given, np.median(given[known]) if known.any() else USUAL_SAMPLE)
        for firm in np.intersect1d(codes[known], codes[~known]):
            sizes[(codes == firm) & ~known] = np.median(given[(codes == firm) & known])
        return sizes

    @cached_property
    def rounding(self) -> dict[str, Floats]:
        """For each series, the step to which each poll's firm rounds it: 1, 0.5 or 0.1."""
        codes, steps = self.pollsters[0], {}
        for name in self.options.series:
            shares = np.nan_to_num(self.data.polls[name].to_numpy())
            finer = [np.bincount(codes, shares % step != 0)[codes] > 0 for step in (0.5, 1)]
            steps[name] = np.select(finer, [0.1, 0.5], 1.0)
        return steps

    @cached_property
    def effects(self) -> tuple[Floats, list[tuple[str, str, str]]]:
        """Indicators of the other columns' levels, and each one's column, level and baseline."""
        labels, indicators = [], [np.empty((len(self.published), 0))]
        for name, baseline in self.options.effects.items():
            column = self.data.polls[name]
            levels = list(column[column != ""].value_counts().index)
            if len(levels) > validation.MOST_LEVELS:
                raise InputError(
                    f"The column {name!r} has {len(levels)} levels, and an effect may have "
                    f"{validation.MOST_LEVELS}. Group them first."
                )
            if levels:
                base = find_name(baseline or levels[0], levels, f"level of {name}")
                others = sorted(set(levels) - {base})
                labels += [(name, level, base) for level in others]
                indicators.append(column.to_numpy()[:, None] == np.array(others, object))
        return np.hstack(indicators), labels

    @cached_property
    def result_days(self) -> Ints:
        return to_days(self.data.results["date"])

    @cached_property
    def first_days(self) -> dict[str, int]:
        """Where each series begins: with the rest, unless its first poll is much later."""
        first, firsts = int(np.r_[self.span[0], self.result_days].min()), {}
        for name in self.options.series:
            polled = self.span[0][self.data.polls[name].notna().to_numpy()].min()
            stood = self.result_days[self.data.results[name].notna().to_numpy()]
            own = min([polled, *stood[stood >= polled - _LATE_ARRIVAL]])
            firsts[name] = first if polled - self.span[0].min() <= 30 else int(own)
        return firsts

    @cached_property
    def final_days(self) -> dict[str, int]:
        """The last day of each series that has been withdrawn."""
        return final_days(self.data.polls, self.data.results, self.options)

    @cached_property
    def event_sds(self) -> dict[int, float]:
        """The sd of the jump on the day of each event, and on the day after each withdrawal."""
        sds: dict[int, float] = {}
        for name, day in self.final_days.items():
            if name in self.options.parts and name in self.data.polls:
                # Its voters go elsewhere, so the others may gain about half of its share.
                share = self.data.polls[name].dropna()[-3:].mean()
                sds[day + 1] = min(max(share / 2, sds.get(day + 1, 0)), EVENT_SD)
        return sds | dict.fromkeys(to_days(list(self.options.events)).tolist(), EVENT_SD)

    @cached_property
    def last_day(self) -> int:
        until = self.options.until
        return self.last_seen if until is None else max(self.last_seen, int(to_days(until)))

    @cached_property
    def last_seen(self) -> int:
        """The day of the last poll or result. All after it is a forecast."""
        return int(max([self.published[-1], *self.result_days]))

    @cached_property
    def knots(self) -> Ints:
        """The days on which the trend has an unknown. It is a straight line between them."""
        first, last, latest = min(self.first_days.values()), self.last_day, self.published[-1]
        fixed = np.r_[last, self.result_days, list(self.first_days.values())]
        fixed = np.r_[fixed, list(self.final_days.values())].astype(int)
        spacing = int(np.clip((latest - first) // 60, 1, _WEEK))
        if self.options.trend == "gp" and self.options.length_scale != LEARN:
            spacing = int(np.clip(float(self.options.length_scale) // 6, 1, spacing))
        elif self.options.trend == "gp":
            spacing = min(spacing, 3)
        past = np.arange(latest, first, -spacing)[::-1]
        if not self.options.fieldwork:
            # With a knot under every poll, nothing is approximated.
            fixed = np.r_[fixed, self.span[0]]
        elif self.options.trend == "walk":
            polls = np.searchsorted(self.published, past + spacing)
            polls -= np.searchsorted(self.published, past - spacing)
            past = past[(polls > 2) | (np.arange(len(past))[::-1] % 2 == 0)]
            past = np.r_[past[past < latest - _RECENT[-1]], latest - _RECENT]
        ahead = np.arange(latest, last, spacing)
        votes = (self.elections[:, None] + np.array([-_WEEK // 2, 0, 1])).ravel()
        votes = votes if self.options.campaign or self.options.jumps else fixed
        events = np.array(list(self.event_sds), int)
        knots = np.unique(np.r_[fixed, past, ahead, votes, events - 1, events])
        return knots[(knots >= first) & (knots <= last)]

    @cached_property
    def stale(self) -> Any:
        """(series, knots): where a series is far from any poll or result, as a dead party is."""
        days, stale = np.r_[self.published, self.result_days], []
        for name in self.options.series:
            given = np.r_[self.data.polls[name].notna(), self.data.results[name].notna()]
            seen = np.sort(days[given])
            last = np.searchsorted(seen, self.knots + STALE_DAYS)
            stale.append(np.searchsorted(seen, self.knots - STALE_DAYS) == last)
        return np.array(stale)

    @cached_property
    def at_once(self) -> int:
        """The most pollsters that are active at one time."""
        codes, names = self.pollsters
        first, last = np.full(len(names), self.last_day), np.full(len(names), self.knots[0])
        np.minimum.at(first, codes, self.published)
        np.maximum.at(last, codes, self.published)
        return int(((first <= first[:, None]) & (last >= first[:, None])).sum(axis=1).max())

    @cached_property
    def slow_knots(self) -> Ints:
        """The fewer days on which house effects have an unknown."""
        every = self.knots[:: max(_KNOTS_PER_DRIFT, self.at_once)]
        return np.unique(np.r_[every, self.result_days, self.last_day])

    @cached_property
    def error_knots(self) -> Ints:
        """Those of the shared error, which also changes between a result and the next poll."""
        return np.union1d(self.slow_knots, self.fresh_starts)

    @cached_property
    def fresh_starts(self) -> Ints:
        """The day of the first poll after each result, by when pollsters have seen their error."""
        following = np.searchsorted(self.published, self.result_days, "right")
        following = following[(following < len(self.published)) & self.options.jumps]
        return self.published[following]

    @cached_property
    def elections(self) -> Ints:
        return np.r_[self.result_days, to_days(list(self.options.elections))]

    @cached_property
    def campaign_days(self) -> Ints:
        """The running count of campaign days, at each knot."""
        busy = np.zeros(self.last_day - self.knots[0] + 1, bool)
        for day in (self.elections - self.knots[0]) if self.options.campaign else ():
            busy[max(day - self.options.campaign + 1, 1) : max(day + AFTER_ELECTION + 1, 0)] = True
        return np.cumsum(busy)[self.knots - self.knots[0]]

    @cached_property
    def reading(self) -> Any:
        """Reads the trend at the knots for each poll, and then for each result."""
        first, last = (np.r_[days, self.result_days] for days in self.span)
        return interpolation(self.knots, first, last)

    def fresh(self, polls: Ints) -> Floats:
        """The share of each of these polls' sample that no later poll among them repeats.

        A tracker's releases overlap. Going back from the latest, each is kept only if it is
        nearly all new, so that every respondent counts once. Polls that end on the same day, that
        differ much in length, or that overlap only as a pair, are separate samples.
        """
        fresh = np.ones(len(polls))
        later: dict[int, list[tuple[int, int]]] = {}
        rows = np.column_stack(
            [np.arange(len(polls)), *(each[polls] for each in (self.pollsters[0], *self.span))]
        )
        named = np.array(self.pollsters[1], object)[rows[:, 1]] != NO_POLLSTER
        for k, firm, start, end in rows[_in_runs(*rows.T[1:]) & named][::-1].tolist():
            length, shared = end - start + 1, 0
            kept = later[firm] = [other for other in later.get(firm, ()) if other[0] <= end]
            for other in kept:
                if other[1] != end and 0.5 <= (other[1] - other[0] + 1) / length <= 2:
                    shared = max(shared, end - max(other[0], start) + 1)
            fresh[k] = 0 if shared > _MOST_OVERLAP * length else 1 - shared / length
            if fresh[k] and (start, end) not in kept:
                kept.append((start, end))
        return fresh


def _in_runs(firms: Ints, start: Ints, end: Ints) -> Any:
    """Which polls, given in order of their end, overlap their firm's others in a run of three."""
    order = np.argsort(firms, kind="stable")
    firms, start, end = firms[order], start[order], end[order]
    begins = np.r_[True, (firms[1:] != firms[:-1]) | (start[1:] > end[:-1])]
    run = np.cumsum(begins)
    days = np.bincount(run, begins | np.r_[True, end[1:] != end[:-1]])
    return (days[run] >= 3)[np.argsort(order)]
