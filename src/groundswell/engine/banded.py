"""Cholesky factors of precision matrices that are banded but for a dense border."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from groundswell.engine.arrays import Floats, Ints

_ROWS_AT_ONCE = 4096


def row_pairs(matrix: Any) -> tuple[Ints, Ints, Ints, Floats]:
    """Each pair of entries within a row of a CSR matrix: row, columns j <= k, and product."""
    matrix.sum_duplicates()
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    partners = matrix.indptr[1:][rows] - np.arange(matrix.nnz)
    left = np.repeat(np.arange(matrix.nnz), partners)
    right = left + np.arange(len(left)) - (np.cumsum(partners) - partners)[left]
    columns = matrix.indices.astype(np.int64)
    return rows[left], columns[left], columns[right], matrix.data[left] * matrix.data[right]


class BandAssembler:
    """Forms ``matrix.T @ diag(weights) @ matrix`` in band storage, for many sets of weights."""

    def __init__(self, matrix: Any) -> None:
        rows, low, high, products = row_pairs(matrix)
        self.shape = (matrix.shape[1], int((high - low).max(initial=0)) + 1)
        flat = low * self.shape[1] + high - low
        filled = np.zeros(self.shape[0] * self.shape[1], bool)
        filled[flat] = True
        self._places = np.flatnonzero(filled)
        entry = (np.cumsum(filled) - 1)[flat]
        size = (len(self._places), matrix.shape[0])
        self._weights_to_entries = sparse.csr_array((products, (entry, rows)), shape=size)

    def entries(self, weights: Floats) -> Floats:
        """The entries that are not always zero: (sets, rows) to (sets, entries)."""
        return np.ascontiguousarray((self._weights_to_entries @ weights.T).T)

    def factorise(self, entries: Floats) -> Floats | None:
        """The lower Cholesky factor in LAPACK's band storage, or None if there is none."""
        band = np.zeros(self.shape)
        if not band.size:
            return band.T
        band.ravel()[self._places] = entries
        factor, failed = lapack.dpbtrf(band.T, lower=1, overwrite_ab=1)
        return None if failed else factor


def border_assembler(banded: Any, border: Any) -> Any:
    """Maps weights to the border's rows of A' diag(weights) A, for sparse A = [banded, border].

    The rows are laid end to end, and filled up to the diagonal.
    """
    whole = sparse.hstack([banded, border], format="csr")
    rows, low, high, products = row_pairs(whole)
    kept = high >= banded.shape[1]
    places = (high[kept] - banded.shape[1]) * whole.shape[1] + low[kept]
    shape = (border.shape[1] * whole.shape[1], whole.shape[0])
    return sparse.csc_array((products[kept], (places, rows[kept])), shape=shape)


def band_solve(band: Floats, right: Floats, transposed: bool = False) -> Floats:
    """Solve with a lower-triangular band, or its transpose, for each column of ``right``."""
    if not right.size:
        return right
    return lapack.dtbtrs(band, right, "L", "T" if transposed else "N")[0]


@dataclass(frozen=True, eq=False)
class Factor:
    """The factor L = [[band, 0], [cross.T, corner]] of a precision matrix Q = L L'."""

    band: Floats
    cross: Floats
    corner: Floats

    def forward(self, right: Floats) -> Floats:
        """Solve L x = right, for each column."""
        size = self.band.shape[1]
        top = band_solve(self.band, right[:size])
        if not self.corner.size:
            return top
        rest = right[size:] - self.cross.T @ top
        return np.vstack([top, lapack.dtrtrs(self.corner, rest, lower=1)[0]])

    def backward(self, right: Floats) -> Floats:
        """Solve L' x = right, for each column."""
        if not self.corner.size:
            return band_solve(self.band, right, True)
        size = self.band.shape[1]
        bottom = lapack.dtrtrs(self.corner, right[size:], lower=1, trans=1)[0]
        return np.vstack([band_solve(self.band, right[:size] - self.cross @ bottom, True), bottom])

    def variances(self, banded: Any, border: Any) -> Floats:
        """The diagonal of A inv(Q) A', where each row of A = [banded, border] fits in the band."""
        total = np.zeros(border.shape[0])
        if self.band.size:
            rows, low, high, products = row_pairs(banded)
            inverse = _inverse_near_diagonal(self.band)
            within = inverse[low, high - low + low % (inverse.shape[1] // 2)]
            total += np.bincount(rows, products * within * (2 - (low == high)), len(total))
        if self.corner.size:
            shared = band_solve(self.band, self.cross, True)
            for first in range(0, len(total), _ROWS_AT_ONCE):
                part = slice(first, first + _ROWS_AT_ONCE)
                rest = border[part] - banded[part] @ shared
                total[part] += (lapack.dtrtrs(self.corner, rest.T, lower=1)[0] ** 2).sum(axis=0)
        return total


def _inverse_near_diagonal(band: Floats) -> Floats:
    """Takahashi's recursion by blocks: each row of the inverse, in its own block and the next."""
    width, size = band.shape
    block = max(width, 24)
    count = -(-size // block)
    # columns[j] is column j of the factor, from the top of j's block down through the next.
    columns = np.zeros((count * block, 2 * block))
    index = np.arange(count * block)
    columns[index, index % block] = 1
    offset = np.arange(width)
    inside = index[:size, None] + offset < size
    columns[index[:size, None], index[:size, None] % block + offset] = band.T * inside
    inverse = np.empty_like(columns)
    later = np.zeros((block, block))
    for first in range((count - 1) * block, -1, -block):
        here = slice(first, first + block)
        root = lapack.dtrtri(columns[here, :block], lower=0)[0]
        gain = root @ columns[here, block:]
        beside = -gain @ later
        later = root @ root.T - beside @ gain.T
        inverse[here, :block], inverse[here, block:] = later, beside
    return inverse
