"""Telling a jump in opinion from a wild poll.

Either is extra variance: on a step of the walk, or on one poll. Given the rest of a Gaussian model,
the evidence for each has a closed form, so every day and every poll can be tried at once. A real
shock shows in several polls, and often in several series. A typing error shows in one poll.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from groundswell.engine.arrays import Floats, Ints, Mask
from groundswell.engine.gaussian import GaussianSolver
from groundswell.engine.mode import find_mode
from groundswell.polls.model import SeriesModel, aftershock

WILD, _WILD_AFTER_JUMP = 3.0, 5.0
ROUNDS = 6
DAYS_BETWEEN_JUMPS = 200

# How far a shock moves each series: the possible sds, and their chances.
SIZES = np.array([0, 1.5, 3, 6, 25.0])
CHANCES = np.array([0.5, 0.25, 0.17, 0.075, 0.005])
# A jump must explain the polls this much better, in log likelihood, than any one wild poll does.
_MARGIN = 1.0
_REACH = 14


class Scores(NamedTuple):
    """`GaussianSolver.scores` as (series, polls) and (series, knots), with 0 for no value."""

    poll: Floats
    poll_information: Floats
    step: Floats
    step_information: Floats


class Jump(NamedTuple):
    """The steps at which a jump may have come, by the position of their last knot."""

    likeliest: int
    steps: Ints
    chances: Floats


@dataclass(frozen=True, eq=False)
class Shocks:
    """Extra variance, as ``wild`` (series, polls) and ``jumps`` (series, knots).

    ``published`` has each poll's last day, in order, and ``knots`` the day that ends each step.
    """

    published: Ints
    knots: Ints
    wild: Floats
    jumps: Floats
    found: list[Jump] = field(default_factory=list)

    @classmethod
    def none(cls, series: int, published: Ints, knots: Ints) -> "Shocks":
        wild, jumps = (np.zeros((series, len(days))) for days in (published, knots))
        return cls(published, knots, wild, jumps)

    def revise(self, scores: Scores, *, jumps: bool, robust: bool) -> Floats:
        """Add the jumps and wild polls that the scores show. Returns how far each series changed.

        The change is the largest gain in log likelihood, and 0 where nothing changed.
        """
        nothing = np.zeros(len(self.wild)), np.zeros(len(self.published), bool)
        changed, undecided = self._add_jumps(scores) if jumps else nothing
        return np.maximum(changed, self._discount(scores, undecided)) if robust else changed

    def _add_jumps(self, scores: Scores) -> tuple[Floats, Mask]:
        """Also returns the polls that should not be called wild until the next round."""
        gains, sizes = _evidence(scores.step, scores.step_information)
        rivals = _evidence(scores.poll, scores.poll_information)[0].sum(axis=0)
        gain, gaps = gains.sum(axis=0), np.diff(self.knots, prepend=self.knots[0] - 1)
        log_odds = gain + np.log(gaps / DAYS_BETWEEN_JUMPS)
        changed, undecided = np.zeros(len(gains)), np.zeros(len(rivals), bool)
        log_odds[0] = -np.inf
        free = log_odds > -np.log(2 * _REACH)
        while free.any():
            best = np.flatnonzero(free)[log_odds[free].argmax()]
            polls, first, last = self._around(best)
            near = (self.knots >= first) & (self.knots <= last)
            free &= ~near
            chance = np.exp(log_odds[near] - log_odds[best])
            if log_odds[best] + np.log(chance.sum()) < 0 or chance.max() > 1:
                continue
            undecided[polls] = True
            backed = self._backed(scores, best, polls)
            if backed or gain[best] > rivals[polls].max() + _MARGIN:
                # The jump is spread over the days on which it may have come.
                chance[chance < 0.1] = 0
                steps = np.flatnonzero(near)[chance > 0]
                self.add(Jump(best, steps, chance[chance > 0] / chance.sum()), sizes)
                self.wild[:, polls] = 0
                changed = np.maximum(changed, np.maximum(gains[:, best], 1e-3))
            else:
                undecided[polls.start + rivals[polls].argmax()] = False
        return changed, undecided

    def _backed(self, scores: Scores, knot: int, polls: slice) -> bool:
        """Whether a later poll, already set aside as wild, points the same way as a jump."""
        later = self.published[polls] >= self.knots[knot]
        step = scores.step[:, knot] / np.sqrt(scores.step_information[:, knot] + 1e-12)
        agrees = np.sign(scores.poll[:, polls]) * step[:, None] > 2
        return bool((agrees & later & (self.wild[:, polls] > 0)).any())

    def add(self, jump: Jump, sizes: Floats) -> None:
        """Allow for a jump, given the (series, knots) expected squares of one."""
        size = sizes[:, jump.likeliest, None]
        self.jumps[:, jump.steps] += size * jump.chances
        self.jumps[:] += aftershock(self.knots - self.knots[jump.likeliest], size)
        self.found.append(jump)

    def _after_jump(self) -> Floats:
        """(series, polls): which polls ended soon after a jump, when surprises are less suspect."""
        running = np.cumsum(np.pad(self.jumps, ((0, 0), (1, 0))), axis=1)
        now, before = (
            np.searchsorted(self.knots, self.published - lag, "right") for lag in (0, _REACH)
        )
        return running[:, now] - running[:, before] > SIZES[1] ** 2

    def _around(self, knot: int) -> tuple[slice, int, int]:
        """The polls near a step, at least three on each side, and the days that they span."""
        day = self.knots[knot]
        low, middle, high = np.searchsorted(self.published, day + _REACH * np.array([-1, 0, 1]))
        polls = slice(max(min(low, middle - 3), 0), max(high, middle + 3))
        days = self.published[polls]
        return polls, min(days[0], day - _REACH), max(days[-1], day + _REACH)

    def _discount(self, scores: Scores, undecided: Mask) -> Floats:
        """Widen each poll that lies z sds from the others, for z over `WILD`, by (z / WILD)⁶.

        Its pull then falls as z⁻⁵: the wilder it is, the less it counts.
        """
        information = np.maximum(scores.poll_information, 1e-12)
        variance = np.maximum(1 / information - self.wild, 1e-12)
        limit = np.where(self._after_jump(), _WILD_AFTER_JUMP, WILD)
        excess = np.minimum((scores.poll / information / limit) ** 2 / variance, 300)
        # A very wild poll makes its neighbours look wild, so the worst go first.
        new = np.where((self.wild == 0) & ~undecided, excess, 0)
        chosen = (excess > 1) & ((self.wild > 0) | (new > new.max(axis=1, keepdims=True) / 3))
        wanted = np.where(chosen, variance * (excess**3 - 1), 0)
        moved = ~np.isclose(wanted + variance, self.wild + variance, rtol=0.1)
        self.wild[moved.any(axis=1)] = wanted[moved.any(axis=1)]
        return np.where(moved, np.maximum(WILD**2 * (new - 1) / 2, 1e-3), 0).max(axis=1)


def _evidence(score: Floats, information: Floats) -> tuple[Floats, Floats]:
    """The log Bayes factor of a shock in each place, and its expected square if there is one."""
    variance = SIZES[:, None, None] ** 2
    left = variance / (1 + variance * information)
    logs = (score**2 * left - np.log1p(variance * information)) / 2
    peak = logs.max(axis=0)
    weights = CHANCES[:, None, None] * np.exp(logs - peak)
    total = weights.sum(axis=0)
    return peak + np.log(total), (weights * ((score * left) ** 2 + left)).sum(axis=0) / total


@dataclass(frozen=True, eq=False)
class AtMode:
    """A series with its shocks in place, and its scales at their mode.

    ``jumps`` has the variance that was added to each step, and ``found`` the jumps of all the
    series that were searched together.
    """

    series: SeriesModel
    solver: GaussianSolver
    scales: Floats
    jumps: Floats
    found: list[Jump]

    @cached_property
    def scores(self) -> tuple[Floats, Floats]:
        """`GaussianSolver.scores` of the rows and then, if it may jump, of the walk's steps."""
        walk = self.solver.model.terms[0] if _may_jump(self.series) else None
        return self.solver.scores(self.scales, walk)

    @cached_property
    def mean(self) -> dict[str, Floats]:
        """Each term's coefficients."""
        mean = self.solver.mean(self.scales)
        return {name: mean[place] for name, place in self.solver.model.slices.items()}

    @cached_property
    def level(self) -> Floats:
        """The polled level at the series' knots."""
        maps = self.series.level_maps
        return self.series.offset + np.sum([maps[name] @ self.mean[name] for name in maps], axis=0)

    @cached_property
    def past_errors(self) -> tuple[Floats, Floats]:
        """The mean and variance of the error at each result, or NaN if polls did not measure it."""
        series, days = self.series, self.series.layout.result_days
        mean, variance = np.full((2, len(days)), np.nan)
        if len(series.pins) and series.error.sd:
            which = series.error.results
            found, covariance = self.solver.moments(self.scales, series.targets(days[which])[1])
            measured = np.diag(covariance) < series.error.sd**2 / 2
            mean[which[measured]] = found[measured]
            variance[which[measured]] = np.diag(covariance)[measured]
        return mean, variance


def _may_jump(series: SeriesModel) -> bool:
    return series.layout.options.jumps and series.layout.options.trend == "walk"


def find_shocks(
    series: list[SeriesModel], ignored: Floats | float = 0.0, known: Sequence[Jump] = ()
) -> list[AtMode]:
    """Find the scales' modes, the jumps and the wild polls of series that share a layout.

    ``ignored`` is variance to add to each of the layout's polls regardless, and ``known`` the jumps
    that other series have shown.
    """
    layout, options = series[0].layout, series[0].layout.options
    shocks = Shocks.none(len(series), layout.published, layout.knots)
    scores = Scores(*map(np.zeros_like, (shocks.wild, shocks.wild, shocks.jumps, shocks.jumps)))
    jumping = _may_jump(series[0])

    def refit(k: int, last: AtMode | None, with_scales: bool) -> AtMode:
        jumps = shocks.jumps[k, -len(series[k].knots) :].copy()
        model = series[k].model((shocks.wild[k] + ignored)[series[k].used], jumps)
        solver = last.solver.with_variances(model) if last else GaussianSolver(model)
        scales = last.scales if last else None
        if scales is None or with_scales:
            scales = find_mode(model, solver.log_marginal, scales).scales
        return AtMode(series[k], solver, scales, jumps, shocks.found)

    found = [refit(k, None, True) for k in range(len(series))]
    changed: Floats = np.ones(len(series))
    for round_ in range(ROUNDS if jumping or options.robust else 0):
        for k in np.flatnonzero(changed).tolist():
            used, steps = series[k].used, len(series[k].knots) - 1
            for values, polls, knots in zip(found[k].scores, scores[:2], scores[2:], strict=True):
                polls[k, used] = values[: len(used)]
                if jumping and steps:
                    knots[k, -steps:] = values[-steps:]
        if known and not round_:
            gains, sizes = _evidence(scores.step, scores.step_information)
            for jump in known:
                shocks.add(jump, sizes)
            changed = gains[:, [jump.likeliest for jump in known]].max(axis=1).clip(1e-3)
        else:
            changed = shocks.revise(scores, jumps=jumping, robust=options.robust)
        if not changed.any():
            break
        for k in np.flatnonzero(changed).tolist():
            found[k] = refit(k, found[k], round_ < 3 and changed[k] > 1 + len(series[k].used) / 100)
    return found
