"""A cheap stand-in for the posterior of many scales, fitted to exact values of it.

A mixture fitted to weighted points needs more points than we can afford beyond a dozen scales.
But most scales hardly affect each other, and the marginal likelihood's values and slopes say far
more than weights do. So its logarithm is fitted, by ridge regression, as a spline in each scale
plus products for each pair. Gibbs sampling on a grid then draws from that and the prior.
"""

from collections.abc import Callable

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


class Emulator:
    """Proposes scales, in their sampling coordinates, and learns from what they are worth.

    Parameters
    ----------
    floor
        For each scale, the variance below which the data can hardly tell it from zero. The
        marginal likelihood is smooth in log(scale^2 + floor).
    evaluate
        From a point, and whether slopes are wanted, to the log marginal likelihood and its slopes.
    """

    def __init__(
        self,
        model: Model,
        mode: Mode,
        floor: Floats,
        evaluate: Callable[[Floats, bool], tuple[float, Floats | None]],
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

        self._points: list[tuple[Floats, Floats, Floats | None]] = []
        ends = np.maximum(np.vstack([reaching(_KNOT_REACH), reaching(2.0)]), mode.free / 10)
        axes = np.where(np.eye(count, dtype=bool), ends[:, None], mode.free).reshape(-1, count)
        axes = np.vstack([mode.free, axes])
        self.learn(axes, np.array([evaluate(point, False)[0] for point in axes]))
        for _ in range(_LESSONS):
            free = self.sample(_LESSON_SIZE, _LESSON_FLATTENING)
            heights, slopes = zip(*(evaluate(point, True) for point in free), strict=True)
            self.learn(free, np.array(heights), np.array(slopes))

    def _logged(self, free: Floats) -> Floats:
        return np.log(self._model.from_free(free)[0] ** 2 + self._floor)

    def _shapes(self, free: Floats) -> tuple[Floats, Floats]:
        """Splines (..., scales, knots), and each scale's two parts in products (..., 2 scales)."""
        logged = self._logged(free)
        position = (logged - self._ends[0]) / np.ptp(self._ends, axis=0) * (_KNOTS - 1)
        line = _SATURATION * np.tanh((logged - self._middle) / self._unit / _SATURATION)
        return _splines(position), np.concatenate([line, line**2 / 2], axis=-1)

    def _features(self, free: Floats, first: Ints, second: Ints) -> Floats:
        splines, parts = self._shapes(free)
        return np.hstack([splines.reshape(len(free), -1), parts[:, first] * parts[:, second]])

    def learn(self, free: Floats, log_marginal: Floats, slopes: Floats | None = None) -> None:
        """Add exact values, and any slopes, and fit all so far."""
        known, count = np.isfinite(log_marginal), len(self._sd)
        self._points.append(
            (free[known], log_marginal[known], None if slopes is None else slopes[known])
        )
        first, second = np.triu_indices(count, 1)
        fitted = self._fit(first, second, np.full(len(first), _PAIR_SIZE))
        if len(self._points) > 1:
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
        count, origin = len(self._sd), self._points[0][1][0]
        posteriors = [height + self._model.from_free(free)[1] for free, height, _ in self._points]
        peak, rows = np.concatenate(posteriors).max(), []
        for (free, heights, slopes), posterior in zip(self._points, posteriors, strict=True):
            misfit = _MISFIT * (1 + np.maximum(peak - posterior - count / 2, 0) / 4)[:, None]
            features = self._features(free, first, second)
            rows.append(np.column_stack([features, heights - origin]) / misfit)
            if slopes is not None:
                nudged = (free[:, None] + 1e-4 * np.diag(self._sd)).reshape(-1, count)
                steps = (self._features(nudged, first, second) - features.repeat(count, 0)) / 1e-4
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

    def _on_grid(self) -> tuple[Floats, Floats]:
        """Each scale's own log density (cells, scales), and its parts (cells, 2, scales)."""
        centres = (self._edges[:-1] + self._edges[1:]) / 2
        splines, parts = self._shapes(centres)
        parts = parts.reshape(_CELLS, 2, -1)
        alone = np.vecdot(splines, self._curves) + parts[:, 0] * self._tilt
        for k, scale in enumerate(self._model.scales):
            value, jacobian = scale.prior.from_free(centres[:, k])
            alone[:, k] += scale.prior.log_density(value) + jacobian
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
