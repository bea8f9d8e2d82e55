"""A model is a likelihood and a list of terms, with a few unknown scales among them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any, Protocol, TypeAlias

import numpy as np

from groundswell.engine.arrays import Floats
from groundswell.engine.priors import Prior

ScaleFunction: TypeAlias = Callable[[Mapping[str, Any], ModuleType], Any]
"""A formula in the scales, written once for NumPy and for PyMC.

It gets the scales by name and the array module (``numpy`` or ``pytensor.tensor``). Each scale
is a scalar or, for many sets of scales at once, a column.
"""


@dataclass(frozen=True)
class Scale:
    """An unknown positive number, such as the size of a random walk's steps."""

    name: str
    prior: Prior


@dataclass(frozen=True, eq=False)
class Term:
    """One Gaussian part of the linear predictor.

    With coefficients x, the term adds ``loading @ basis @ x`` to the rows, and its prior is
    ``innovations @ x ~ Normal(0, sd)``, independently.

    Parameters
    ----------
    loading
        Each row's level, as integers, or a sparse (rows, levels) matrix.
    basis
        A dense (levels, size) matrix. None means one coefficient a level, and then ``loading``
        must be a matrix.
    scales
        The unknowns that the prior depends on. Terms may share one.
    spread
        The prior sd, for all coefficients or for each. By default it is the term's only scale,
        or 1 if it has none.
    innovations
        A sparse, lower-triangular (size, size) matrix. None means the identity.
    """

    name: str
    loading: Any
    basis: Floats | None = None
    scales: tuple[Scale, ...] = ()
    spread: ScaleFunction | None = None
    innovations: Any = None

    @property
    def size(self) -> int:
        """The number of coefficients."""
        return int((self.loading if self.basis is None else self.basis).shape[1])

    def sd(self, values: Mapping[str, Any], xp: ModuleType = np) -> Any:
        """The prior sd of the innovations, given the scales by name."""
        if self.spread is not None:
            return self.spread(values, xp)
        return values[self.scales[0].name] if self.scales else 1.0

    def at_levels(self, coefficients: Floats) -> Floats:
        """The term's value at each level: (..., size) to (..., levels)."""
        if self.basis is None:
            return coefficients
        return coefficients @ self.basis.T.astype(coefficients.dtype)

    def at_rows(self, coefficients: Floats) -> Floats:
        """The term's value in each row: (size,) to (rows,), or (draws, size) to (draws, rows)."""
        levels = self.at_levels(coefficients)
        if self.loading.ndim == 1:
            return levels[..., self.loading]
        return np.asarray(self.loading @ levels.T).T


class Likelihood(Protocol):
    """How the rows' data depend on the linear predictor."""

    @property
    def scales(self) -> tuple[Scale, ...]:
        """Unknowns of the likelihood itself, such as the size of the noise."""


@dataclass(frozen=True, eq=False)
class Gaussian:
    """Each value is normal about the linear predictor, with ``variance(scales, xp)``."""

    values: Floats
    variance: ScaleFunction
    scales: tuple[Scale, ...] = ()


@dataclass(frozen=True, eq=False)
class Model:
    """A likelihood, and the terms that add up to its linear predictor.

    Solvers take scales as a (sets, scales) array in the order of ``scales``, and give
    coefficients as a (draws, coefficients) array in the order of ``terms``.
    """

    likelihood: Likelihood
    terms: tuple[Term, ...]

    @cached_property
    def scales(self) -> tuple[Scale, ...]:
        """Every unknown scale, once."""
        owners: list[Term | Likelihood] = [*self.terms, self.likelihood]
        return tuple({scale.name: scale for owner in owners for scale in owner.scales}.values())

    @cached_property
    def slices(self) -> dict[str, slice]:
        """Where each term's coefficients lie among all of them."""
        ends = np.cumsum([term.size for term in self.terms]).tolist()
        return {t.name: slice(end - t.size, end) for t, end in zip(self.terms, ends, strict=True)}

    def named(self, values: Floats) -> dict[str, Any]:
        """Scales by name: scalars from one set, or columns from many."""
        columns = values if values.ndim == 1 else values.T[:, :, None]
        return {scale.name: column for scale, column in zip(self.scales, columns, strict=True)}

    def to_free(self, values: Floats) -> Floats:
        """The sampling coordinates of scales."""
        free = np.empty_like(values)
        for k, scale in enumerate(self.scales):
            free[..., k] = scale.prior.to_free(values[..., k])
        return free

    def from_free(self, free: Floats) -> tuple[Floats, Floats]:
        """The scales at sampling coordinates, and those coordinates' log prior density."""
        values, log_prior = np.empty_like(free), np.zeros(free.shape[:-1])
        for k, scale in enumerate(self.scales):
            values[..., k], jacobian = scale.prior.from_free(free[..., k])
            log_prior += scale.prior.log_density(values[..., k]) + jacobian
        return values, log_prior
