"""A curve and the noise about it, solved as one term.

Where a term with basis B and scale a is followed by independent noise of scale b on the same
levels, the data see only their sum, and only at the levels that have rows. With B = U S V' there,
the sum is U u, where u is independent normal with variances a^2 S^2 + b^2. That has fewer than half
the unknowns, and the two terms are drawn from it afterwards, exactly.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise
from types import ModuleType
from typing import Any

import numpy as np

from groundswell.engine.arrays import Floats
from groundswell.engine.expansion import ExpansionSolver
from groundswell.engine.model import Model, Solver, Term
from groundswell.engine.noise import normals
from groundswell.engine.posterior import Draws


def expansion_solver(model: Model, start: Floats | None) -> Solver:
    """An `ExpansionSolver`, working on merged terms if the model has such a pair."""
    for place, (curve, noise) in enumerate(pairwise(model.terms)):
        if _mergeable(curve, noise):
            return _MergingSolver(model, place, start)
    return ExpansionSolver(model, start)


def _mergeable(curve: Term, noise: Term) -> bool:
    return (
        all(t.scales and t.spread is None and t.loading.ndim == 1 for t in (curve, noise))
        and curve.basis is not None
        and noise.basis is not None
        and curve.size > 0
        and curve.predictors == noise.predictors
        and np.array_equal(curve.loading, noise.loading)
        and np.array_equal(noise.basis, np.eye(len(curve.basis)))
    )


def _joint_sd(
    curve: Term, noise: Term, sizes: Floats, values: Mapping[str, Any], xp: ModuleType
) -> Any:
    return xp.sqrt((curve.sd(values) * sizes) ** 2 + noise.sd(values) ** 2)


class _MergingSolver:
    def __init__(self, model: Model, place: int, start: Floats | None) -> None:
        self._model, (self._curve, self._noise) = model, model.terms[place : place + 2]
        self._seen = np.unique(self._curve.loading)
        basis = np.asarray(self._curve.basis)
        self._left, sizes, self._right = np.linalg.svd(basis[self._seen])
        self._sizes = np.pad(sizes, (0, len(self._seen) - len(sizes)))
        axes = np.zeros((len(basis), len(self._seen)))
        axes[self._seen] = self._left
        scales = (*self._curve.scales, *self._noise.scales)
        # Not a method, whose circle of references would keep each fit's solver in memory.
        spread = partial(_joint_sd, self._curve, self._noise, self._sizes)
        merged = replace(self._curve, basis=axes, scales=scales, spread=spread)
        terms = (*model.terms[:place], merged, *model.terms[place + 2 :])
        self._inner = ExpansionSolver(replace(model, terms=terms), start)
        self.mode, self._pair_size = self._inner.mode, self._curve.size + self._noise.size

    def at_mode(self, draws: int, rng: np.random.Generator) -> Draws:
        # Separating is linear, so it is done to the Gaussian's axes, which are fewer than draws.
        mean, root = self._inner.conditional.affine(self.mode.scales)
        merged = np.vstack([mean, root, np.zeros((self._pair_size, len(mean)))]).T
        fresh = np.eye(self._pair_size, merged.shape[1], 1 + len(root))
        found = self._separated(self.mode.scales[None], merged, fresh).T
        return self._inner.mirrored(found[0], found[1:], draws, rng)

    def sample(self, draws: int, min_ess: float, rng: np.random.Generator) -> Draws:
        found = self._inner.sample(draws, min_ess, rng)
        fresh = normals(rng, (self._pair_size, draws), found.coefficients.dtype)
        separated = self._separated(found.scales, found.coefficients.T, fresh)
        return found._replace(coefficients=separated.T)

    def curvature(self) -> Floats:
        return ExpansionSolver(self._model, self.mode.scales).curvature()

    def _separated(self, scales: Floats, merged: Floats, fresh: Floats) -> Floats:
        """The model's coefficients (size, draws), from merged ones and standard normals.

        Each term is drawn from its prior, and then moved by its share of what their sum lacks.
        """
        columns, dtype = self._inner.model.slices[self._curve.name], merged.dtype
        named = self._model.named(scales)
        a, b = (term.sd(named).T.astype(dtype) for term in (self._curve, self._noise))
        # The curve's coefficients are along the axes V until the end.
        curve, noise = a * fresh[: self._curve.size], b * fresh[self._curve.size :]
        sizes, left = self._sizes.astype(dtype)[:, None], self._left.astype(dtype)
        shared = slice(min(len(curve), len(sizes)))
        lack = merged[columns] - left.T @ noise[self._seen]
        lack[shared] -= sizes[shared] * curve[shared]
        lack /= (a * sizes) ** 2 + b**2
        curve[shared] += a**2 * (sizes * lack)[shared]
        noise[self._seen] += b**2 * (left @ lack)
        curve = self._right.T.astype(dtype) @ curve
        return np.vstack([merged[: columns.start], curve, noise, merged[columns.stop :]])
