"""A cheap stand-in for the posterior of many scales, fitted to exact values of it.

A mixture fitted to weighted points needs more points than we can afford beyond a dozen scales.
But most scales hardly affect each other, and the marginal likelihood's values and slopes say far
more than weights do. So its logarithm is fitted, by ridge regression, as a spline in each scale
plus products for each pair. Gibbs sampling on a grid then draws from that and the prior.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.mode import Mode
from groundswell.engine.model import Model

_KNOTS, _CELLS, _SWEEPS = 7, 56, 12
_LESSONS, _LESSON_SIZE = 5, 10
# In posterior sds: how far the knots reach, and the grid.
_KNOT_REACH, _GRID_REACH = 4.5, 8.0
# In nats: the misfit to expect among likely points, and the sizes of products and of a tilt.
_MISFIT, _PAIR_SIZE, _SMALL_PAIR, _TILT_SIZE = 0.2, 0.1, 0.02, 0.5
# Lessons come from a flattened density, to reach the tails that the fit has missed.
_LESSON_FLATTENING = 0.85
# Products level off beyond so many sds. So many pairs for each scale get curved ones too.
_SATURATION, _STRONG = 2.5, 1.5
# In nats below a scale's peak.
_TAIL = 6.0
# In posterior sds: the step of a finite difference.
_NUDGE = 1e-4


class _Lesson(NamedTuple):
    """Exact values at some points, with `Emulator._shapes` there and a nudge along each scale."""

    log_marginal: Floats
    log_posterior: Floats
    shapes: tuple[Floats, Floats]
    slopes: Floats | None
    nudged: tuple[Floats, Floats] | None


class Emulator:
    """Proposes scales, in their sampling coordinates, and learns from what they are worth.

    Parameters
    ----------
    floor
        For each scale, the variance below which the data can hardly tell it from zero. The
        marginal likelihood is smooth in log(scale^2 + floor).
    evaluate
        From points, and whether slopes are wanted, to the log marginal likelihood and its slopes.
    """

    def __init__(
        self,
        model: Model,
        mode: Mode,
        floor: Floats,
        evaluate: Callable[[Floats, bool], tuple[Floats, Floats]],
        rng: np.random.Generator,
    ) -> None:
        self._model, self._floor, self._rng = model, floor, rng
        count, self._sd = len(floor), np.sqrt(np.diag(mode.covariance))

        def reaching(sds: float) -> Floats:
            return np.maximum(mode.free + np.array([[-sds], [sds]]) * self._sd, 2e-3)

        # Cells are narrowest near the mode.
        low, high = np.arcsinh((reaching(_GRID_REACH) - mode.free) / 2 / self._sd)
        self._edges = mode.free + 2 * self._sd * np.sinh(np.linspace(low, high, _CELLS + 1))
        self._ends, self._middle = self._logged(reaching(_KNOT_REACH)), self._logged(mode.free)
        self._unit = np.ptp(self._logged(reaching(1.5)), axis=0) / 3
        self._tilt = np.zeros(count)

        self._lessons: list[_Lesson] = []
        ends = np.maximum(np.vstack([reaching(_KNOT_REACH), reaching(2.0)]), mode.free / 10)
        axes = np.where(np.eye(count, dtype=bool), ends[:, None], mode.free).reshape(-1, count)
        axes = np.vstack([mode.free, axes])
        self.learn(axes, evaluate(axes, False)[0])
        for _ in range(_LESSONS):
            free = self.sample(_LESSON_SIZE, _LESSON_FLATTENING)
            self.learn(free, *evaluate(free, True))

    def _logged(self, free: Floats) -> Floats:
        return np.log(self._model.from_free(free)[0] ** 2 + self._floor)

    def _shapes(self, free: Floats) -> tuple[Floats, Floats]:
        """Splines (..., scales, knots), and each scale's two parts in products (..., 2 scales)."""
        logged = self._logged(free)
        position = (logged - self._ends[0]) / np.ptp(self._ends, axis=0) * (_KNOTS - 1)
        line = _SATURATION * np.tanh((logged - self._middle) / self._unit / _SATURATION)
        return _splines(position), np.concatenate([line, line**2 / 2], axis=-1)

    def learn(self, free: Floats, log_marginal: Floats, slopes: Floats | None = None) -> None:
        """Add exact values, and any slopes, and fit all so far."""
        known, count = np.isfinite(log_marginal), len(self._sd)
        free, heights, nudged = free[known], log_marginal[known], None
        if slopes is not None:
            slopes = slopes[known]
            nudged = self._shapes((free[:, None] + _NUDGE * np.diag(self._sd)).reshape(-1, count))
        posterior = heights + self._model.from_free(free)[1]
        self._lessons.append(_Lesson(heights, posterior, self._shapes(free), slopes, nudged))
        first, second = np.triu_indices(count, 1)
        fitted = self._fit(first, second, np.full(len(first), _PAIR_SIZE))
        if len(self._lessons) > 1:
            # A few pairs matter and most do not. Those few get curved products too.
            sizes = np.hypot(fitted[count * _KNOTS :], _SMALL_PAIR)
            strong = np.argsort(-sizes)[: int(_STRONG * count)]
            one, other = first[strong], second[strong]
            first = np.concatenate([first, one + count, one, one + count])
            second = np.concatenate([second, other, other + count, other + count])
            fitted = self._fit(first, second, np.append(1.5 * sizes, np.tile(sizes[strong] / 2, 3)))
        self._curves = fitted[: count * _KNOTS].reshape(count, _KNOTS)
        self._products = np.zeros((2 * count, 2 * count))
        self._products[first, second] = self._products[second, first] = fitted[count * _KNOTS :]

    def _fit(self, first: Ints, second: Ints, sizes: Floats) -> Floats:
        """The splines' values at their knots, and then the products' coefficients."""
        count, origin = len(self._sd), self._lessons[0].log_marginal[0]
        peak, rows = np.concatenate([each.log_posterior for each in self._lessons]).max(), []

        def features_of(splines: Floats, parts: Floats) -> Floats:
            products = parts[:, first] * parts[:, second]
            return np.hstack([splines.reshape(len(parts), count * _KNOTS), products])

        for heights, posterior, shapes, slopes, nudged in self._lessons:
            misfit = _MISFIT * (1 + np.maximum(peak - posterior - count / 2, 0) / 4)[:, None]
            features = features_of(*shapes)
            rows.append(np.column_stack([features, heights - origin]) / misfit)
            if slopes is not None and nudged is not None:
                steps = (features_of(*nudged) - features.repeat(count, 0)) / _NUDGE
                rises = (slopes * self._sd).ravel()
                rows.append(
                    np.column_stack([steps, rises])
                    / (misfit.repeat(count, 0) * np.hypot(1, rises / 2)[:, None])
                )
        stacked = np.vstack(rows)
        gram, splines = stacked.T @ stacked, count * _KNOTS
        gram[:splines, :splines] += np.kron(np.eye(count), _ROUGHNESS)
        gram[splines:-1, splines:-1] += np.diag(sizes**-2.0)
        return np.linalg.solve(gram[:-1, :-1], gram[:-1, -1])

    def tilt(self, old: Floats, new: Floats, missed: Floats) -> None:
        """Allow for what the learnt values miss of the true change, between pairs of points."""
        known, count = np.isfinite(missed), len(self._sd)
        steps = (self._shapes(new)[1] - self._shapes(old)[1])[known, :count]
        gram = steps.T @ steps + (np.var(missed[known]) + 0.01) / _TILT_SIZE**2 * np.eye(count)
        self._tilt = np.linalg.solve(gram, steps.T @ missed[known])

    @cached_property
    def _grid(self) -> tuple[Floats, Floats, Floats]:
        """At the centre of each scale's cells: its splines, its parts and its log prior."""
        centres = (self._edges[:-1] + self._edges[1:]) / 2
        (splines, parts), log_prior = self._shapes(centres), np.empty_like(centres)
        for k, scale in enumerate(self._model.scales):
            value, jacobian = scale.prior.from_free(centres[:, k])
            log_prior[:, k] = scale.prior.log_density(value) + jacobian
        return splines, parts.reshape(_CELLS, 2, -1), log_prior

    def _on_grid(self) -> tuple[Floats, Floats]:
        """Each scale's own log density (cells, scales), and its parts (cells, 2, scales)."""
        splines, parts, log_prior = self._grid
        alone = np.vecdot(splines, self._curves) + parts[:, 0] * self._tilt + log_prior
        # The fit is least sure in the tails, so they fall at half the rate.
        return alone + np.logaddexp(0, alone.max(axis=0) - alone - _TAIL) / 2, parts

    def log_density(self, free: Floats) -> Floats:
        """That of `sample`, up to a constant."""
        alone, parts = self._on_grid()
        at = (free[:, None] >= self._edges[1:-1]).sum(axis=1), np.arange(len(self._sd))
        state = np.hstack([parts[:, 0][at], parts[:, 1][at]])
        return alone[at].sum(axis=1) + np.vecdot(state, state @ self._products) / 2

    def sample(self, points: int, flattening: float = 1.0) -> Floats:
        """Points (points, scales), each even within its cell of the grid."""
        rng, count, widths = self._rng, len(self._sd), np.diff(self._edges, axis=0)
        alone, parts = self._on_grid()
        masses, below = flattening * alone + np.log(widths), np.tri(_CELLS, dtype="f4")
        cell, state = np.zeros((count, points), int), np.zeros((2 * count, points))
        for _ in range(_SWEEPS):
            for k in range(count):
                pull = flattening * self._products[k::count] @ state
                logs = (masses[:, k, None] + parts[..., k] @ pull).astype("f4")
                totals = below @ np.exp(np.maximum(logs - logs.max(axis=0), -60))
                # Evenly spaced chances cover a scale's range better than independent ones.
                chances = (rng.permutation(points) + rng.random(points)) / points
                cell[k] = (totals[:-1] < (chances * totals[-1]).astype("f4")).sum(axis=0)
                state[k::count] = parts[cell[k], :, k].T
        at = cell.T, np.arange(count)
        return self._edges[at] + widths[at] * rng.random(cell.T.shape)


def _radial(at: Floats) -> Floats:
    at = at[..., None]
    return np.concatenate([np.abs(at - np.arange(_KNOTS)) ** 3, at ** np.arange(2)], axis=-1)


_AT_KNOTS = _radial(np.arange(float(_KNOTS)))
_CARDINAL = np.linalg.inv(np.block([[_AT_KNOTS], [_AT_KNOTS[:, _KNOTS:].T, np.zeros((2, 2))]]))
# A light penalty on third differences fills in where a spline has too few values.
_THIRDS = np.diff(np.eye(_KNOTS), 3, axis=0)
_ROUGHNESS = 0.03 * _THIRDS.T @ _THIRDS + 1e-6 * np.eye(_KNOTS)


def _splines(position: Floats) -> Floats:
    """The natural cubic splines that are 1 at one of the knots 0, 1, ..., and 0 at the rest."""
    return _radial(position) @ _CARDINAL[:, :_KNOTS]
