"""The Gaussian posterior of the coefficients given the scales, for many sets of scales at once.

The log likelihood is the quadratic -x'Hx/2 + b'x and the prior is diagonal, so only the diagonal
of the precision changes from one set to the next. The work that does not change is done once:

1. Coefficients whose prior is fixed are integrated out.
2. Each term with one scale is rotated to make its block of H diagonal. Its prior is unchanged.
3. The largest such term, and directions that the data do not touch, form a diagonal block. It is
   eliminated from all sets by one matrix product.

What is left for each set is a Cholesky factorisation of the small dense remainder. LAPACK's
rectangular full packed format halves the cost of forming it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg import lapack

from groundswell.engine.arrays import Floats, Ints

# The linear part rides along as a last column, under a corner that keeps the matrix positive.
_CORNER = 1e30
_UNBINNED, _BIN_RATIO = 20, 1.6


@cache
def _packing(order: int) -> tuple[Ints, Ints, Ints, Ints]:
    """Each packed entry's row and column; the places of the diagonal and of the last column."""
    places = np.arange(order * order, dtype=float).reshape(order, order)
    rows, columns = np.divmod(lapack.dtrttf(places)[0].astype(int), order)
    by_row = np.argsort(rows, kind="stable")
    diagonal = by_row[(rows == columns)[by_row]]
    return rows, columns, diagonal[:-1], by_row[columns[by_row] == order - 1][:-1]


@dataclass(frozen=True, eq=False)
class Factors:
    """The factorised precision of each set of scales. Every array has a row a set."""

    log_determinants: Floats

    def replace_rows(self, chosen: Any, other: "Factors") -> None:
        """Take the chosen sets from ``other``."""
        for name, mine in vars(self).items():
            mine[chosen] = getattr(other, name)[chosen]


Factored = TypeVar("Factored", bound=Factors)


class Proposal(ABC, Generic[Factored]):
    """A Gaussian for ``size`` coefficients, given each set of scales, which takes ``entries``."""

    size: int
    entries: int

    @abstractmethod
    def factorise(self, scales: Floats, dtype: DTypeLike = "f8") -> Factored:
        """Factorise each set of scales. A set that fails gets a log determinant of -inf."""

    @abstractmethod
    def log_marginal(self, scales: Floats) -> Floats:
        """The quadratic likelihood integrated over the coefficients, up to a constant."""

    @abstractmethod
    def transform(self, factors: Factored, noise: Floats) -> tuple[Floats, Floats]:
        """Turn standard normals (sets, draws, size) into coefficients of the same shape.

        Also returns the log of prior density over proposal density (sets, draws), up to a
        constant. That is exact whatever rounding went into the factors.
        """

    @abstractmethod
    def pull_back(self, factors: Factored, slopes: Floats) -> Floats:
        """Turn slopes in the coefficients (sets, size) into slopes in `transform`'s normals."""

    def affine(self, scales: Floats, root: bool = True) -> tuple[Floats, Floats]:
        """For one set of scales, the mean m and a matrix R: coefficients are m + normals @ R."""
        noise = np.eye(1 + self.size * root, self.size, -1)[None]
        images = self.transform(self.factorise(scales[None]), noise)[0][0]
        return images[0], images[1:] - images[0]


@dataclass(frozen=True, eq=False)
class _PackedFactors(Factors):
    packed: Floats
    prior_variance: Floats
    diagonal_variance: Floats


class Conditional(Proposal[_PackedFactors]):
    """See the module's description.

    Parameters
    ----------
    precision, linear
        H and b.
    prior_sd
        Maps scales (sets, scales) to every coefficient's prior sd (sets, coefficients).
    fixed, fixed_sd
        Which coefficients have a prior that no scale moves, and its sd.
    rotatable
        Ranges of coefficients that share one prior sd.
    """

    def __init__(
        self,
        precision: Floats,
        linear: Floats,
        prior_sd: Callable[[Floats], Floats],
        fixed: Ints,
        fixed_sd: Floats,
        rotatable: Sequence[slice],
    ) -> None:
        self.size = size = len(linear)
        self.entries = (size // 2 + 1) ** 2
        self._prior_sd, self._fixed, self._fixed_sd = prior_sd, fixed, fixed_sd

        # Row `size` is the linear part throughout.
        joint = np.zeros((size + 1, size + 1))
        joint[:size, :size], joint[size, :size], joint[:size, size] = precision, linear, linear
        lower = np.linalg.cholesky(joint[np.ix_(fixed, fixed)] + np.diag(fixed_sd**-2.0))
        whiten = np.linalg.inv(lower)
        explained = whiten @ joint[fixed]
        joint -= explained.T @ explained

        basis = np.eye(size)
        is_diagonal = np.zeros(size, dtype=bool)
        largest = max(rotatable, key=lambda block: block.stop - block.start, default=None)
        for block in rotatable:
            information, rotation = np.linalg.eigh(joint[block, block])
            basis[block, block] = rotation.T
            joint[block] = rotation.T @ joint[block]
            joint[:, block] = joint[:, block] @ rotation
            is_diagonal[block] = (block is largest) | (
                information < 1e-14 * information.max(initial=0)
            )
        is_dense = ~is_diagonal
        is_dense[fixed] = False
        dense, diagonal = np.flatnonzero(is_dense), np.flatnonzero(is_diagonal)
        diagonal = diagonal[np.argsort(-joint[diagonal, diagonal], kind="stable")]
        self._order = np.concatenate([dense, diagonal])
        self._dense = len(dense)

        # From (dense, diagonal, whitened fixed) coordinates back to the coefficients.
        regression = whiten.T @ explained
        to_coefficients = np.zeros((size, size))
        to_coefficients[: len(self._order)] = basis[self._order]
        to_coefficients[: len(self._order), fixed] = -basis[self._order] @ regression[:, :size].T
        to_coefficients[len(self._order) :, fixed] = whiten
        self._to_coefficients, self._fixed_mean = to_coefficients, regression[:, size]

        bordered = np.append(dense, size)
        self._information = np.maximum(joint[diagonal, diagonal], 0)
        self._coupling = joint[np.ix_(diagonal, bordered)]
        self._rows, self._columns, self._on_diagonal, self._on_border = _packing(len(bordered))
        joint[size, size] = _CORNER
        self._base = joint[bordered[self._rows], bordered[self._columns]]
        self._pieces: dict[np.dtype[Any], tuple[Ints, Floats]] = {}

    def _pieces_as(self, dtype: np.dtype[Any]) -> tuple[Ints, Floats]:
        """The matrices of which every set's packed precision is a weighted sum.

        There is one for each diagonal direction, and the base. Single precision is only for
        proposals, so there the weak directions go in bins, each weighted as its leader is.
        """
        if dtype not in self._pieces:
            leaders = np.arange(len(self._coupling))
            if dtype == np.float32:
                levels = np.log(self._information + 1e-300) // np.log(_BIN_RATIO)
                opens_bin = np.diff(levels, prepend=np.inf) != 0
                informed = self._information > 1e-14 * self._information.max(initial=0)
                leaders = leaders[(leaders < _UNBINNED) | (opens_bin & informed)]
            coupling = self._coupling.astype(dtype)
            pieces = np.empty((len(leaders) + 1, len(self._base)), dtype)
            flat = self._rows * coupling.shape[1] + self._columns
            for piece, members in zip(pieces[:-1], np.split(coupling, leaders[1:]), strict=False):
                np.dot(members.T, members).take(flat, out=piece, mode="clip")
            pieces[-1] = self._base
            # Rounding must not make a matrix indefinite.
            pieces[-1, self._on_diagonal] *= 1 + 16 * np.finfo(dtype).eps
            self._pieces[dtype] = leaders, pieces
        return self._pieces[dtype]

    def factorise(self, scales: Floats, dtype: DTypeLike = "f8") -> _PackedFactors:
        leaders, pieces = self._pieces_as(np.dtype(dtype))
        variance = self._prior_sd(scales)[:, self._order] ** 2
        diagonal_variance = 1 / (self._information + 1 / variance[:, self._dense :])
        weights = np.ones((len(scales), len(pieces)), dtype)
        np.negative(diagonal_variance[:, leaders], out=weights[:, :-1], casting="same_kind")
        packed = weights @ pieces
        packed[:, self._on_diagonal] += 1 / variance[:, : self._dense]

        cholesky = lapack.get_lapack_funcs("pftrf", dtype=packed.dtype)
        order = self._dense + 1
        failed = np.flatnonzero([cholesky(order, each, "N", "U", 1)[1] for each in packed])
        packed[failed] = self._rows == self._columns
        log_determinants = (
            np.log(diagonal_variance).sum(axis=1) - np.log(variance).sum(axis=1)
        ) / 2 - np.log(packed[:, self._on_diagonal]).sum(axis=1, dtype=float)
        log_determinants[failed] = -np.inf
        return _PackedFactors(
            log_determinants, packed, variance.astype(dtype), diagonal_variance.astype(dtype)
        )

    def log_marginal(self, scales: Floats) -> Floats:
        factors = self.factorise(scales)
        return factors.log_determinants + self.explained(factors) / 2

    def explained(self, factors: _PackedFactors) -> Floats:
        """b' times the posterior mean, less a constant for the coefficients with fixed priors."""
        border = factors.packed[:, self._on_border]
        return np.vecdot(border, border) + factors.diagonal_variance @ self._coupling[:, -1] ** 2

    def transform(self, factors: _PackedFactors, noise: Floats) -> tuple[Floats, Floats]:
        dense, scaled, dtype = self._dense, len(self._order), noise.dtype
        sets, draws, _ = noise.shape
        solved = np.empty((sets, draws, dense + 1), dtype)
        solved[..., :dense], solved[..., dense] = noise[..., :dense], -(_CORNER**0.5)
        solve = lapack.get_lapack_funcs("tfsm", dtype=dtype)
        for packed, right in zip(factors.packed, solved.transpose(0, 2, 1), strict=True):
            solve(1.0, packed, right, "N", "L", "U", "N", "N", 1)

        # The last column is now -1, which brings in the linear part.
        pull = solved.reshape(-1, dense + 1) @ self._coupling.T.astype(dtype)
        variance = factors.diagonal_variance[:, None]
        rotated = noise.copy()
        rotated[..., :dense] = solved[..., :dense]
        rotated[..., dense:scaled] *= np.sqrt(variance)
        rotated[..., dense:scaled] -= variance * pull.reshape(sets, draws, -1)

        flat = rotated.reshape(-1, self.size) @ self._to_coefficients.astype(dtype)
        flat[:, self._fixed] += self._fixed_mean
        coefficients = flat.reshape(noise.shape)
        squares = np.square(rotated[..., :scaled]) @ (1 / factors.prior_variance)[..., None]
        fixed_squares = coefficients[..., self._fixed] ** 2 @ self._fixed_sd**-2.0
        log_ratio = (np.vecdot(noise, noise) - squares[..., 0] - fixed_squares) / 2
        return coefficients, log_ratio + factors.log_determinants[:, None]

    def pull_back(self, factors: _PackedFactors, slopes: Floats) -> Floats:
        dense, scaled, dtype = self._dense, len(self._order), slopes.dtype
        rotated = slopes @ self._to_coefficients.T.astype(dtype)
        through_diagonal = rotated[:, dense:scaled] * factors.diagonal_variance
        solved = -through_diagonal @ self._coupling.astype(dtype)
        solved[:, :dense] += rotated[:, :dense]
        solve = lapack.get_lapack_funcs("tfsm", dtype=dtype)
        for packed, right in zip(factors.packed, solved[..., None], strict=True):
            solve(1.0, packed, right, "N", "L", "U", "T", "N", 1)
        rotated[:, :dense] = solved[:, :dense]
        rotated[:, dense:scaled] *= np.sqrt(factors.diagonal_variance)
        return rotated
