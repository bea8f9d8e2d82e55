"""Products with a model's design matrix, without forming it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from groundswell.engine.arrays import Floats
from groundswell.engine.model import Model
from groundswell.errors import InputError


@dataclass(frozen=True, eq=False)
class _Axis:
    """Neighbouring terms that reach the same rows and predictors from the same levels, joined."""

    loading: Any
    basis: Floats
    columns: slice
    predictors: tuple[float, ...]

    @cached_property
    def _is_rows(self) -> bool:
        return np.array_equal(self.loading, np.arange(len(self.basis)))

    @cached_property
    def _single(self) -> Floats:
        return self.basis.astype("f4")

    @cached_property
    def _by_row(self) -> Floats:
        return self.loading @ self.basis if self.loading.ndim == 2 else self.basis[self.loading]

    @cached_property
    def _single_by_row(self) -> Floats:
        return self._by_row.astype("f4")

    def predict(self, coefficients: Floats) -> Floats:
        """Each row's value, from all of the model's coefficients."""
        basis = self._single if coefficients.dtype == "f4" else self.basis
        levels = basis @ coefficients[self.columns]
        if self.loading.ndim == 2:
            return (self.loading @ levels).astype(levels.dtype)
        return levels if self._is_rows else levels.take(self.loading, axis=0)

    def tally(self, values: Floats) -> Floats:
        """The transpose of `predict`."""
        if self.loading.ndim == 1 and values.ndim == 1:
            return np.bincount(self.loading, values, len(self.basis)) @ self.basis
        return (self._single_by_row if values.dtype == "f4" else self._by_row).T @ values

    def gram(self, weights: Floats, other: "_Axis") -> Floats:
        """The block of the Gram matrix between two axes."""
        if self._is_rows or other._is_rows or 2 in (self.loading.ndim, other.loading.ndim):
            return self._by_row.T @ (weights[:, None] * other._by_row)
        if other is self:
            return (self.basis.T * np.bincount(self.loading, weights, len(self.basis))) @ self.basis
        shape = len(self.basis), len(other.basis)
        table = np.bincount(self.loading * shape[1] + other.loading, weights, shape[0] * shape[1])
        return np.linalg.multi_dot([self.basis.T, table.reshape(shape), other.basis])


class Design:
    """The array Z (predictors, rows, size) whose product with the coefficients is the predictors.

    Terms are functions of a few short axes, such as 100 cohorts and 30 years, so sums over
    rows are tallied by level first and meet the bases afterwards.
    """

    def __init__(self, model: Model) -> None:
        self.axes: list[_Axis] = []
        for term in model.terms:
            if term.innovations is not None:
                raise InputError(
                    f"The term {term.name!r} has innovations, which only a Gaussian likelihood "
                    "takes. Give it a basis instead."
                )
            basis = np.eye(term.size) if term.basis is None else term.basis
            columns, last = model.slices[term.name], self.axes[-1] if self.axes else None
            alike = last and (len(last.basis), last.predictors) == (len(basis), term.predictors)
            if (
                last
                and alike
                and term.loading.ndim == 1
                and np.array_equal(last.loading, term.loading)
            ):
                basis = np.hstack([self.axes.pop().basis, basis])
                columns = slice(last.columns.start, columns.stop)
            self.axes.append(_Axis(term.loading, basis, columns, term.predictors))
        self.size, self.predictors = self.axes[-1].columns.stop, len(self.axes[-1].predictors)

    def predict(self, coefficients: Floats) -> Floats:
        """``Z @ coefficients``, for one vector or for a column a draw."""
        sums: dict[tuple[float, ...], Floats] = {}
        for axis in self.axes:
            if axis.predictors in sums:
                sums[axis.predictors] += axis.predict(coefficients)
            else:
                sums[axis.predictors] = axis.predict(coefficients)
        if (1,) in sums and len(sums) == 1:
            return sums[1,][None]
        first = next(iter(sums.values()))
        found = np.zeros((self.predictors, *first.shape), first.dtype)
        for multiples, values in sums.items():
            for k in np.flatnonzero(multiples):
                found[k] += values if multiples[k] == 1 else multiples[k] * values
        return found

    def tally(self, values: Floats) -> Floats:
        """``Z.T @ values``, for values (predictors, rows) or (predictors, rows, draws)."""
        combined = {
            each: np.tensordot(
                np.array(each, values.dtype)[np.flatnonzero(each)], values[np.flatnonzero(each)], 1
            )
            for each in {axis.predictors for axis in self.axes}
        }
        return np.concatenate([axis.tally(combined[axis.predictors]) for axis in self.axes])

    def gram(self, weights: Floats, size: int) -> Floats:
        """``Z.T @ W @ Z``, padded to a size. W has a block (predictors, predictors) a row."""
        gram, loads = np.zeros((size, size)), np.array([axis.predictors for axis in self.axes])
        linked = weights.any(axis=-1)
        for i, j in np.argwhere(np.triu(np.abs(loads) @ linked @ np.abs(loads.T))):
            one, other, multiples = (
                self.axes[i],
                self.axes[j],
                np.outer(loads[i], loads[j]) * linked,
            )
            block = one.gram(multiples[multiples != 0] @ weights[multiples != 0], other)
            gram[one.columns, other.columns], gram[other.columns, one.columns] = block, block.T
        return gram
