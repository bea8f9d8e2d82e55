"""The Gaussian posterior of a pooled model's coefficients, by eliminating one block at a time.

With blocks A, coupling C and corner B in the precision, let T be the inverse Cholesky factor of
A, E = T C, and U'U = B - E'E. Normals (y, z) then give the corner a = U^-1 y and the blocks
T'(z - E a). Time and memory are in proportion to the number of blocks.
"""

from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from groundswell.engine.arrays import Floats
from groundswell.engine.pooled.design import Quadratic


class Gaussian:
    """The posterior for one prior sd of each coefficient. Vectors are columns: (size, draws).

    Raises `numpy.linalg.LinAlgError` where the precision cannot be factorised.
    """

    def __init__(self, quadratic: Quadratic, prior_sd: Floats) -> None:
        self.quadratic, self.prior_sd = quadratic, prior_sd.astype(quadratic.dense.dtype)[:, None]
        precision, corner, kept = prior_sd**-2.0, quadratic.corner, quadratic.kept
        cholesky, self._invert = lapack.get_lapack_funcs(("potrf", "trtri"), (quadratic.dense,))
        square, self._solve = blas.get_blas_funcs(("syrk", "trsm"), (quadratic.dense,))

        # Rounding must not make a matrix indefinite.
        margin = 1 + 32 * np.finfo(quadratic.dense.dtype).eps
        self._whiten = quadratic.blocks.copy()
        diagonals = np.einsum("bii->bi", self._whiten)
        diagonals[:] = diagonals * margin + precision[corner:].reshape(diagonals.shape)
        failed = 0
        for block in self._whiten.transpose(0, 2, 1):
            failed |= cholesky(block, 0, 1, 1)[1]
            self._invert(block, 0, 0, 1)
        self._pull = (self._whiten @ quadratic.coupling).reshape(-1, len(kept))
        remainder = square(-1.0, self._pull.T, 1.0, quadratic.dense, lower=1)
        np.einsum("ii->i", remainder)[:] += (
            np.diag(quadratic.dense) * (margin - 1) + precision[kept]
        )
        self._lower, refused = cholesky(remainder, 1, 1, 1)
        if failed or refused:
            raise np.linalg.LinAlgError
        # The log of the posterior's volume over the prior's.
        self.log_shrinkage = float(
            np.log(diagonals.ravel() / prior_sd[corner:]).sum()
            - np.log(np.diag(self._lower) * prior_sd[kept]).sum()
        )
        self._centre = self.pull_back(quadratic.linear)

    @property
    def log_marginal(self) -> float:
        """The quadratic likelihood integrated over the coefficients, up to a constant."""
        return self.log_shrinkage + float(np.square(self._centre, dtype=float).sum()) / 2

    @cached_property
    def mean(self) -> Floats:
        """A single column."""
        return self.spread(self._centre)

    def _by_block(self, matrices: Floats, columns: Floats) -> Floats:
        return (matrices @ columns.reshape(*matrices.shape[:2], -1)).reshape(columns.shape)

    def spread(self, noise: Floats) -> Floats:
        """The deviations from the mean that standard normals give."""
        corner, kept = self.quadratic.corner, self.quadratic.kept
        found = np.empty_like(noise)
        found[:corner] = noise[:corner] * self.prior_sd[:corner]
        found[kept] = dense = self._solve(1.0, self._lower, noise[kept].T, side=1, lower=1).T
        found[corner:] = self._by_block(self._whiten.mT, noise[corner:] - self._pull @ dense)
        return found

    def pull_back(self, slopes: Floats) -> Floats:
        """The transpose of `spread`: slopes in the coefficients become slopes in the normals."""
        corner, kept = self.quadratic.corner, self.quadratic.kept
        found = np.empty_like(slopes)
        found[:corner] = slopes[:corner] * self.prior_sd[:corner]
        found[corner:] = self._by_block(self._whiten, slopes[corner:])
        rest = slopes[kept] - self._pull.T @ found[corner:]
        found[kept] = self._solve(1.0, self._lower, rest, lower=1)
        return found

    def draw(self, noise: Floats) -> tuple[Floats, Floats]:
        """Coefficients, and the log of their prior density over this Gaussian's."""
        coefficients = self.spread(noise + self._centre)
        squares = np.square(noise) - np.square(coefficients / self.prior_sd)
        return coefficients, self.log_shrinkage + squares.sum(axis=0, dtype=float) / 2

    def standardised(self) -> tuple[Floats, Floats]:
        """Each coefficient's mean in prior sds, and the share of its variance that is gone."""
        found, root = self.prior_sd[:, 0] ** 2, self._invert(self._lower, 1)[0].T
        found[self.quadratic.kept] = np.vecdot(root, root)
        through_corner = self._by_block(self._whiten.mT, self._pull @ root)
        own = np.square(self._whiten).sum(axis=1).ravel()
        found[self.quadratic.corner :] = own + np.vecdot(through_corner, through_corner)
        return (self.mean / self.prior_sd)[:, 0], 1 - found / self.prior_sd[:, 0] ** 2
