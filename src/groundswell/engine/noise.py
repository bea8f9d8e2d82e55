"""Random and quasi-random numbers, in bulk."""

import math

import numpy as np
from numpy.typing import DTypeLike

from groundswell.engine.arrays import Floats, Ints


def normals(rng: np.random.Generator, shape: tuple[int, ...], dtype: DTypeLike = "f4") -> Floats:
    """Standard normals by Box and Muller's method, whose steps NumPy vectorises."""
    count = math.prod(shape)
    pairs = rng.random((2, (count + 1) // 2), dtype=np.float32)
    radius = 1 - pairs[0]
    np.log(radius, out=radius)
    radius *= -2
    np.sqrt(radius, out=radius)
    angle = pairs[1] * np.float32(2 * math.pi)
    np.cos(angle, out=pairs[0])
    np.sin(angle, out=pairs[1])
    pairs *= radius
    return pairs.ravel()[:count].reshape(shape).astype(dtype, copy=False)


def even_uniforms(rng: np.random.Generator, count: int, dimensions: int) -> Floats:
    """Uniform points that fill the unit cube evenly: a randomly shifted Kronecker sequence."""
    golden = 2.0
    for _ in range(30):
        golden = (1 + golden) ** (1 / (dimensions + 1))
    steps = golden ** -np.arange(1.0, dimensions + 1)
    points = (rng.random(dimensions) + np.arange(count)[:, None] * steps) % 1
    return np.clip(points, 1e-12, 1 - 1e-12)


def resample(rng: np.random.Generator, weights: Floats, count: int) -> Ints:
    """Sorted indices, each appearing in proportion to its weight (systematic resampling)."""
    total = np.cumsum(weights)
    marks = (rng.random() + np.arange(count)) * (total[-1] / count)
    return np.minimum(np.searchsorted(total, marks, side="right"), len(weights) - 1)
