"""The most likely scales, and the posterior's spread about them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from groundswell.engine.arrays import Floats
from groundswell.engine.model import Model
from groundswell.errors import InferenceError

# In sampling coordinates, where a prior's own sd is about a third.
_LONGEST_STEP = 0.3
_LEAST_CURVATURE = 4.0


@dataclass(frozen=True, eq=False)
class Mode:
    """The mode of the scales in their sampling coordinates, and the covariance there."""

    scales: Floats
    free: Floats
    covariance: Floats

    def distance(self, free: Floats) -> float:
        """How many posterior sds a point lies from the mode."""
        gap = free - self.free
        return float(np.sqrt(gap @ np.linalg.solve(self.covariance, gap)))


def find_mode(
    model: Model, log_marginal: Callable[[Floats], Floats], start: Floats | None = None
) -> Mode:
    """Newton's method, with all the finite differences of a step evaluated in one batch."""
    count = len(model.scales)
    free = np.ones(count) if start is None else model.to_free(np.asarray(start, dtype=float))
    if not count:
        return Mode(free, free, np.eye(0))
    axes = np.eye(count)
    first, second = np.triu_indices(count, 1)
    stencil = np.vstack([np.zeros(count), axes, -axes, axes[first] + axes[second]])

    spacing, step = np.full(count, 0.005), np.zeros(count)
    height, covariance = -np.inf, None
    for _ in range(80):
        scales, log_prior = model.from_free(free + step + stencil * spacing)
        heights = log_prior + log_marginal(scales) if np.isfinite(log_prior).all() else log_prior
        if not np.isfinite(heights).all() or heights[0] < height:
            step, spacing = step / 3, spacing / 2
            if covariance is not None and np.abs(step).max() < 1e-5:
                break
            continue
        free, height = free + step, heights[0]
        up, down, both = np.split(heights[1:] - height, [count, 2 * count])
        slope = (up - down) / (2 * spacing)
        hessian = np.diag(up + down)
        hessian[first, second] = hessian[second, first] = both - up[first] - up[second]
        curvatures, directions = np.linalg.eigh(-hessian / np.outer(spacing, spacing))
        covariance = directions / np.maximum(np.abs(curvatures), _LEAST_CURVATURE) @ directions.T
        step = covariance @ slope
        if step @ slope < 0.03:
            free = free + step
            break
        step *= min(1, _LONGEST_STEP / np.abs(step).max())
        spacing = 0.05 * np.sqrt(np.diag(covariance))
    if covariance is None:
        raise InferenceError(
            "The model gives these data no finite likelihood. Check for extreme values or priors."
        )
    return Mode(model.from_free(free)[0], free, covariance)
