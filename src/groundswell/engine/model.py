"""A model is a likelihood and a list of terms, with a few unknown scales among them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np

from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.posterior import Draws
from groundswell.engine.priors import Prior

if TYPE_CHECKING:
    from groundswell.engine.mode import Mode

ScaleFunction: TypeAlias = Callable[[Mapping[str, Any], ModuleType], Any]
"""A formula in the scales, written once for NumPy and for PyMC.

It gets the scales by name and the array module (``numpy`` or ``pytensor.tensor``). Each scale
is a scalar or, for many sets of scales at once, a column.
"""


@dataclass(frozen=True)
class Scale:
    """An unknown that priors or noise depend on, such as the size of a random walk's steps."""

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
    predictors
        Where a row has several predictors, the multiple of this term that each gets.
    """

    name: str
    loading: Any
    basis: Floats | None = None
    scales: tuple[Scale, ...] = ()
    spread: ScaleFunction | None = None
    innovations: Any = None
    predictors: tuple[float, ...] = (1.0,)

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


class Solver(Protocol):
    """Draws from one model's posterior. It is made from the model and a guess at the scales."""

    mode: "Mode"

    def at_mode(self, draws: int, rng: np.random.Generator) -> Draws:
        """With the scales at their mode, and a Gaussian for the coefficients."""

    def sample(self, draws: int, min_ess: float, rng: np.random.Generator) -> Draws:
        """Exactly, working harder for as long as that may yet pass the checks."""

    def curvature(self) -> Floats | None:
        """The log likelihood's, in the coefficients at the mode. None if it is too large."""


class Likelihood(Protocol):
    """How the rows' data depend on their predictors."""

    @property
    def scales(self) -> tuple[Scale, ...]:
        """Such as the size of the noise."""

    @property
    def parameters(self) -> tuple[Term, ...]:
        """Its own normal unknowns, such as cut points, as terms that reach no row."""

    def solver(self, model: "Model", start: Floats | None) -> Solver:
        """The solver that suits it."""

    def observe(self, pm: Any, prefix: str, predictors: Any, unknowns: Mapping[str, Any]) -> None:
        """Add ``data`` to the current PyMC model, given the scales and parameters by name."""


@dataclass(frozen=True, eq=False)
class Model:
    """A likelihood, and the terms that add up to its predictors.

    Solvers take scales as a (sets, scales) array in the order of ``scales``, and give
    coefficients as a (draws, size) array in the order of ``blocks``. ``solver`` replaces the
    likelihood's, for terms with a structure that it cannot use.
    """

    likelihood: Likelihood
    terms: tuple[Term, ...]
    solver: Callable[["Model", Floats | None], Solver] | None = None

    def solve(self, start: Floats | None = None) -> Solver:
        """A solver, which has found the mode from a guess at the scales."""
        return (self.solver or self.likelihood.solver)(self, start)

    @cached_property
    def scales(self) -> tuple[Scale, ...]:
        """Every unknown scale, once."""
        owners: list[Term | Likelihood] = [*self.terms, self.likelihood]
        return tuple({scale.name: scale for owner in owners for scale in owner.scales}.values())

    @cached_property
    def blocks(self) -> tuple[Term, ...]:
        """The terms, and then the likelihood's parameters."""
        return (*self.terms, *self.likelihood.parameters)

    @cached_property
    def size(self) -> int:
        """The number of coefficients."""
        return sum(block.size for block in self.blocks)

    @cached_property
    def slices(self) -> dict[str, slice]:
        """Where each block's coefficients lie among all of them."""
        ends = np.cumsum([block.size for block in self.blocks]).tolist()
        return {b.name: slice(end - b.size, end) for b, end in zip(self.blocks, ends, strict=True)}

    def prior_sd(self, scales: Floats) -> Floats:
        """Every coefficient's prior sd, for each set of scales."""
        sd = np.hstack([scales, np.ones((len(scales), 1))]).take(self._scale_of, axis=1)
        for block in (block for block in self.blocks if block.spread):
            sd[:, self.slices[block.name]] = block.sd(self.named(scales))
        return sd

    @cached_property
    def _scale_of(self) -> Ints:
        """The place among the scales of each coefficient's first, or -1 if it has none."""
        names = [scale.name for scale in self.scales]
        places = [names.index(b.scales[0].name) if b.scales else -1 for b in self.blocks]
        return np.repeat(places, [block.size for block in self.blocks])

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
