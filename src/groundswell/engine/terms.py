"""Ready-made terms on evenly spaced levels."""

from functools import lru_cache

import numpy as np

from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.model import Scale, Term


def intercept(rows: int, sd: float = 1.0, name: str = "intercept") -> Term:
    """One Normal(0, sd) value, shared by every row."""
    return Term(name, np.zeros(rows, dtype=int), np.full((1, 1), float(sd)))


def slope(name: str, index: Ints, levels: int, sd: float = 1.0) -> Term:
    """A straight line, centred over the levels, that rises by Normal(0, sd) a level."""
    return Term(name, index, sd * (np.arange(levels)[:, None] - (levels - 1) / 2))


def independent(name: str, index: Ints, levels: int, scale: Scale) -> Term:
    """An independent Normal(0, scale) value at each level."""
    return Term(name, index, np.eye(levels), (scale,))


def curvature(name: str, index: Ints, levels: int, scale: Scale) -> Term:
    """A centred curve whose first step is zero and second differences are Normal(0, scale).

    Added to `slope`, it makes a second-order random walk.
    """
    return Term(name, index, _ramps(levels), (scale,))


def detrended_curvature(
    name: str, index: Ints, levels: int, scale: Scale, modes: int | None = None
) -> Term:
    """A second-order random walk less its best straight line, kept to its smoothest ``modes``."""
    return Term(name, index, bending_modes(levels)[:, :modes], (scale,))


def _ramps(levels: int) -> Floats:
    ramps = np.maximum(np.arange(levels)[:, None] - np.arange(1.0, levels - 1), 0)
    return ramps - ramps.mean(axis=0)


@lru_cache(maxsize=32)
def bending_modes(levels: int) -> Floats:
    """The second-difference penalty's eigenvectors, smoothest first, each times its prior sd."""
    _, stiffness, shapes = np.linalg.svd(np.diff(np.eye(levels), 2, axis=0), full_matrices=False)
    modes = (shapes.T / stiffness)[:, ::-1]
    return modes * np.where(modes[0] < 0, -1, 1)
