"""Products with a model's design matrix, without forming it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import DTypeLike

from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.model import Model
from groundswell.errors import InputError


@dataclass(frozen=True, eq=False)
class _Axis:
    """Neighbouring terms that index the same levels, joined."""

    index: Ints
    basis: Floats
    columns: slice

    @cached_property
    def _is_rows(self) -> bool:
        return np.array_equal(self.index, np.arange(len(self.basis)))

    def at_rows(self, levels: Floats) -> Floats:
        """Each row's value, from each level's."""
        return levels if self._is_rows else levels.take(self.index, axis=0)


class Design:
    """The matrix Z with linear predictor ``Z @ coefficients``.

    Terms are functions of a few short axes, such as 100 cohorts and 30 years, so sums over
    rows are tallied by level first and meet the bases afterwards.
    """

    def __init__(self, model: Model) -> None:
        self.axes: list[_Axis] = []
        for term in model.terms:
            if term.basis is None or term.loading.ndim != 1 or term.innovations is not None:
                raise InputError(
                    f"The term {term.name!r} cannot be used with counts. "
                    "Give it integer levels, a basis and no innovations."
                )
            basis, columns = term.basis, model.slices[term.name]
            last = self.axes[-1] if self.axes else None
            if last and len(last.basis) == len(basis) and np.array_equal(last.index, term.loading):
                basis = np.hstack([self.axes.pop().basis, basis])
                columns = slice(last.columns.start, columns.stop)
            self.axes.append(_Axis(term.loading, basis, columns))
        self.size = self.axes[-1].columns.stop
        self._bases = {np.dtype(t): [axis.basis.astype(t) for axis in self.axes] for t in "fd"}

    def predict(self, coefficients: Floats) -> Floats:
        """``Z @ coefficients``, for one vector or for a column a draw."""
        parts = (
            axis.at_rows(basis @ coefficients[axis.columns])
            for axis, basis in zip(self.axes, self._bases[coefficients.dtype], strict=True)
        )
        total = next(parts)
        for part in parts:
            total += part
        return total

    def tally(self, values: Floats) -> Floats:
        """``Z.T @ values``."""
        return np.concatenate(
            [np.bincount(axis.index, values, len(axis.basis)) @ axis.basis for axis in self.axes]
        )

    def matrix(self, dtype: DTypeLike) -> Floats:
        """Z itself."""
        return self.predict(np.eye(self.size, dtype=dtype))

    def gram(self, weights: Floats) -> Floats:
        """``Z.T @ diag(weights) @ Z``."""
        gram = np.empty((self.size, self.size))
        for axis in self.axes:
            by_level = np.bincount(axis.index, weights, len(axis.basis))
            gram[axis.columns, axis.columns] = (axis.basis.T * by_level) @ axis.basis
        for one, other in combinations(self.axes, 2):
            shape = len(one.basis), len(other.basis)
            table = np.bincount(one.index * shape[1] + other.index, weights, shape[0] * shape[1])
            block = np.linalg.multi_dot([one.basis.T, table.reshape(shape), other.basis])
            gram[one.columns, other.columns] = block
            gram[other.columns, one.columns] = block.T
        return gram
