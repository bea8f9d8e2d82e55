"""The estimate as it stood on each day, from what had been published by then.

The model is refitted, with its scales at their mode, only now and then: as polls accumulate, at
each result, and whenever new polls are a surprise that may be a jump or a wild poll. Each refit
predicts the days ahead, and the polls that follow update that prediction by linear algebra alone.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular

from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.inference import generator, one_thread
from groundswell.errors import InputError
from groundswell.polls import tails
from groundswell.polls.correlation import correlate
from groundswell.polls.data import PollData
from groundswell.polls.dates import show, to_days
from groundswell.polls.joint import Joint
from groundswell.polls.layout import Layout
from groundswell.polls.model import HOUSE
from groundswell.polls.options import LEARN, PollOptions
from groundswell.polls.shocks import AtMode
from groundswell.progress import progress
from groundswell.readers.poll_table import NO_POLLSTER

DRAWS = 1000

_MOST_DAYS, _MOST_NEW_POLLS, _GROWTH = 120, 150, 0.4
# A refit has the latest polls, and those that measure the error at each of the last results.
_LATEST_POLLS, _POLLS_BY_RESULT, _RESULT_YEARS = 500, 20, 13
_SURPRISE, _RUN = 3.0, 4


def as_it_stood(
    data: PollData, options: PollOptions, days: Ints, on: int | None, shared_error: bool
) -> Iterator[tuple[Ints, Floats]]:
    """Runs of these sorted days, each with the fitted series' (series, days, `DRAWS`) shares.

    The shares are for the day itself, or else for the day ``on``.
    """
    published, voted = to_days(data.polls["end"]), to_days(data.results["date"])
    elections = (*options.elections, *map(show, voted))
    seed = int(generator(options.seed).integers(2**31))
    prior = options.prior if on is not None and show(on) == options.until else {}
    options = replace(options, elections=elections, prior=prior, derived={})
    day = int(max(days[0], published[0]))
    with one_thread():
        for wanted in progress(np.array_split(days, len(days) // 30 + 1), "months"):
            while day <= wanted[-1]:
                stretch = _Stretch.starting(data, options, day, on)
                stop = stretch.stop if stretch else min([*published[published > day], days[-1] + 1])
                run = days[(days >= day) & (days < stop)]
                if stretch and len(run):
                    shares = np.full((len(options.series), len(run), DRAWS), np.nan, np.float32)
                    rows = list(map(options.series.index, stretch.joint.layout.options.series))
                    shares[rows] = stretch.draws(run, shared_error, np.random.default_rng(seed))
                    yield run, shares
                day = int(stop)


@dataclass(frozen=True, eq=False)
class _Stretch:
    """A refit on the day ``start``, and the ``later`` polls that may update it before ``limit``."""

    joint: Joint
    later: pd.DataFrame
    start: int
    limit: int
    on: int | None

    @classmethod
    def starting(
        cls, data: PollData, options: PollOptions, day: int, on: int | None
    ) -> "_Stretch | None":
        """None if the polls so far cannot be fitted, as before any of the reference pollsters'."""
        published, voted = to_days(data.polls["end"]), to_days(data.results["date"])
        count = int(np.searchsorted(published, day, "right"))
        kept = np.arange(count) >= count - _LATEST_POLLS
        recent = (voted <= day) & (voted > day - 365 * _RESULT_YEARS)
        for before in np.searchsorted(published, voted[recent], "right"):
            kept[max(before - _POLLS_BY_RESULT, 0) : before] = True
        polls = data.polls[:count][kept]
        series = tuple(name for name in options.series if polls[name].notna().any())
        near = (voted <= day) & (voted >= to_days(polls["start"]).min() - 365)
        until = show(max(day + _MOST_DAYS, on or day))
        known = PollData(polls, data.results[near], {})
        then = replace(options.known_on(show(day)), series=series, until=until)
        try:
            joint = Joint.at_mode(Layout(known, then))
        except InputError:
            return None
        later, ended = data.polls[count:], published[count:]
        # The scales may change much once there are more polls, and a new series has none yet.
        enough = ended[min(int(_GROWTH * len(polls)), _MOST_NEW_POLLS) :][:1]
        unfitted = ended[later[list(set(options.series) - set(series))].notna().any(axis=1)]
        news = np.r_[voted, to_days(list(options.withdrawn.values())) + 1]
        limit = int(min([day + _MOST_DAYS, *enough, *unfitted[:1], *news[news > day]]))
        return cls(joint, later[ended < limit], day, limit, on)

    @cached_property
    def days(self) -> Ints:
        """The days whose level is followed. The last is the day of the forecast."""
        first = self.joint.layout.last_seen - tails.LATE_SWING_DAYS
        return np.r_[first : self.limit, self.on or self.limit]

    @cached_property
    def updates(self) -> list["_Update"]:
        return [_Update(each, self.later, self.days) for each in self.joint.fitted]

    @cached_property
    def stop(self) -> int:
        """The day of the next refit."""
        return min([self.limit, *(day for each in self.updates for day in each.surprises)])

    def draws(self, run: Ints, shared_error: bool, rng: np.random.Generator) -> Floats:
        joint, layout, first = self.joint, self.joint.layout, self.days[0]
        ended = np.r_[layout.last_seen, to_days(self.later["end"])]
        seen = ended[np.searchsorted(ended, run, "right") - 1]
        target = np.full(len(run), len(self.days) - 1) if self.on else run - first
        days = self.days[target]
        moments = [each.moments(run, seen - first, target, shared_error) for each in self.updates]
        mean, now, swing, *variances = np.stack(moments, axis=1)
        # Every day has the same normals, so that the estimates change only with the polls.
        normals = rng.standard_normal((3, len(mean), 1, DRAWS // 2), np.float32).repeat(2, axis=3)
        normals[..., 1::2] *= -1
        normals /= normals.std(axis=3, keepdims=True)
        level, moves, fresh = np.sqrt(variances, dtype=np.float32)[..., None] * normals
        sizes = joint.sizes(mean, days)
        correlate(level, joint.correlations.of_error(sizes))
        joint.widen_movement(moves, sizes, list(map(joint.step_at_mode, range(len(mean)))), rng)
        joint.widen_error(fresh, sizes, rng)
        level += moves + fresh + (mean + joint.drift(now, swing, seen, days))[..., None]
        for k in range(len(run) if layout.options.prior else 0):
            joint.add_prior(view := level[:, k : k + 1], view)
        return joint.to_percent(
            level, sizes, layout.stale[:, [np.searchsorted(layout.knots, seen[0])]]
        )


class _Update:
    """One series' level and error on some days, given each number of the later polls."""

    def __init__(self, fitted: AtMode, later: pd.DataFrame, days: Ints) -> None:
        series = self.series = fitted.series
        shares = later[series.members].sum(axis=1, skipna=False).to_numpy()
        polls, shares = later[np.isfinite(shares)], shares[np.isfinite(shares)]
        self.ended, count = to_days(polls["end"]), len(polls)
        design, noise = _unseen(fitted, polls, shares)
        level, error = series.targets(days)
        rows = np.vstack([design, level, level - error])
        mean, covariance = fitted.solver.moments(fitted.scales, rows)
        mean += series.offset
        # Row i of the Cholesky factor splits poll i into the news that each earlier poll brought.
        root = np.linalg.cholesky(covariance[:count, :count] + noise)
        surprise = series.link.from_percent(shares) - mean[:count]
        self.news = solve_triangular(root, surprise, lower=True)
        gains = solve_triangular(root, covariance[:count, count:], lower=True)
        means = np.vstack([mean[count:], gains * self.news[:, None]]).cumsum(axis=0)
        variances = np.vstack([np.diag(covariance)[count:], -(gains**2)]).cumsum(axis=0)
        # Each is (polled or opinion, polls known, days).
        self.means, self.variances = (np.stack(np.hsplit(each, 2)) for each in (means, variances))
        self.fresh = series.error.from_results(days)[1]

    @property
    def surprises(self) -> Ints:
        """The days on which one poll, or the last few together, lay far from the prediction."""
        options = self.series.layout.options
        if not len(self.news) or not (options.robust or options.jumps):
            return self.ended[:0]
        together = np.convolve(self.news, np.ones(_RUN) / _RUN**0.5)[: len(self.news)]
        return self.ended[np.maximum(np.abs(self.news), np.abs(together)) > _SURPRISE]

    def moments(self, run: Ints, seen: Ints, target: Ints, shared_error: bool) -> Floats:
        """The mean, the opinion and swing when last seen, and three variances that add up."""
        known, kind = np.searchsorted(self.ended, run, "right"), int(shared_error)
        polled, variance = self.means[0], self.variances[0]
        swing = polled[known, seen] - polled[known, seen - tails.LATE_SWING_DAYS]
        moves = np.maximum(variance[known, target] - variance[known, seen], 0)
        fresh = self.fresh[target] * shared_error
        level = np.maximum(self.variances[kind, known, target] - moves - fresh, 0)
        now = self.means[1, known, seen]
        return np.array([self.means[kind, known, target], now, swing, level, moves, fresh])


def _unseen(fitted: AtMode, polls: pd.DataFrame, shares: Floats) -> tuple[Floats, Floats]:
    """For polls that came later: their map from its coefficients, and their own covariance."""
    series, model, layout = fitted.series, fitted.solver.model, fitted.series.layout
    values, options = model.named(fitted.scales), layout.options
    start, end = to_days(polls["start"]), to_days(polls["end"])
    design = series.targets((start + end) // 2)[0]
    firms = pd.Index(layout.pollsters[1]).get_indexer(polls["pollster"])

    # A firm's lean starts from where it was last seen, and is free to have drifted since.
    last = np.full(len(layout.pollsters[1]) + 1, -np.inf)
    np.maximum.at(last, layout.pollsters[0][series.polls], layout.published[series.polls])
    kept = np.exp((last[firms] - end) / (options.drift or 1e9))
    if "house" in model.slices:
        lean = series.house_reading(firms.clip(0), last[firms].clip(layout.knots[0])).toarray()
        design[:, model.slices["house"]] = kept[:, None] * lean
    same = polls["pollster"].to_numpy()[:, None] == polls["pollster"].to_numpy()
    house = values.get(
        HOUSE.name, HOUSE.prior.typical if options.house_sd == LEARN else options.house_sd
    )
    drifted = same * np.minimum.outer(1 - kept**2, 1 - kept**2) * house**2
    for k, (column, level, _) in enumerate(layout.effects[1]):
        design[:, model.slices["effects"].start + k] = polls[column] == level

    usual = pd.Series(layout.sample_sizes).groupby(layout.pollsters[0]).median()
    sizes = np.append(usual, np.median(layout.sample_sizes))[firms]
    sizes = np.where(polls["sample_size"].notna(), polls["sample_size"], sizes)
    # Of a tracker's release, only the days since the firm's last one are new.
    before = (
        pd.Series(end).groupby(polls["pollster"].to_numpy()).shift().fillna(pd.Series(last[firms]))
    )
    new = np.where(before < end, np.minimum((end - before) / (end - start + 1), 1), 1)
    tracked = options.fieldwork & (polls["pollster"] != NO_POLLSTER).to_numpy()
    noise = series.noise_of(shares, sizes, values) / np.where(tracked, new, 1)
    return design, drifted + np.diag(noise)
