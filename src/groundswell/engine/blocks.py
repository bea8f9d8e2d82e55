"""Several independent yes/no outcomes a row, whose predictors may share some terms.

A term that loads on one predictor alone belongs to that predictor's block. Given the shared terms
the blocks are independent, so the cost grows in step with their number. The coefficients are
eliminated in three stages, each given the later ones:

1. In each block, those of the scale that has the most. Rotated, their precision is diagonal
   whatever that scale is, so they cost only matrix products.
2. The rest of each block, by a small Cholesky factor.
3. The shared terms, by one more.
"""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product
from operator import iadd, mul
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg import lapack

from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.conditional import Factors, Proposal
from groundswell.engine.counts import NODE_WEIGHTS, NODES, logistic, softplus
from groundswell.engine.expansion import Expansion, ExpansionSolver, Root
from groundswell.engine.model import Model, Scale, Term

_SPREAD_DRAWS = 64
# On a grid of log sds this fine, a cubic is about as precise as single precision.
_LOG_STEP = 0.05
# The grid stops growing at about 250 MB.
_MOST_KEPT = 2**27


@dataclass(frozen=True, eq=False)
class Binomials:
    """A binomial with a logit link for each predictor. Both counts are (predictors, rows)."""

    successes: Floats
    totals: Floats
    scales: tuple[Scale, ...] = ()
    parameters: tuple[Term, ...] = ()

    @cached_property
    def trials(self) -> Floats:
        return self.totals.max(axis=0)

    def solver(self, model: Model, start: Floats | None) -> ExpansionSolver:
        return _BlockSolver(model, start)

    def observe(self, pm: Any, prefix: str, predictors: Any, unknowns: Mapping[str, Any]) -> None:
        import pytensor.tensor as pt

        by_row = self.successes * predictors - self.totals * pt.softplus(predictors)
        pm.Potential(prefix + "data", by_row.sum())

    def log_likelihood(self, predictors: Floats, own: Floats) -> Any:
        pairs = np.stack([self.successes, self.totals], axis=1, dtype=predictors.dtype)
        return sum(
            (successes @ predictors[k] - totals @ softplus(predictors[k], np)).astype("float64")
            for k, (successes, totals) in enumerate(pairs)
        )

    def gradient(self, predictors: Floats, own: Floats) -> tuple[Floats, Floats]:
        residual = self.successes[..., None] - self.totals[..., None] * logistic(predictors)
        return residual.astype(predictors.dtype), own

    def averaged(self, predictors: Floats, own: Floats, sd: Floats) -> float:
        nodes = predictors[..., None] + sd[..., None] * NODES.ravel()
        return float(self.log_likelihood(nodes, own) @ NODE_WEIGHTS)

    def expand(self, predictors: Floats, own: Floats, sd: Floats) -> Expansion:
        chance = logistic(predictors + sd * NODES)
        slope = self.successes - self.totals * np.tensordot(NODE_WEIGHTS, chance, 1)
        weight = self.totals * np.tensordot(NODE_WEIGHTS, chance * (1 - chance), 1)
        return Expansion.of_rows(slope, weight)


class _BlockSolver(ExpansionSolver):
    def condition(self, precision: Floats, linear: Floats) -> "BlockConditional":
        return BlockConditional(self.model, precision, linear)

    def newton_step(self, precision: Floats, ascent: Floats, scales: Floats) -> tuple[Floats, Root]:
        """A whole root would grow with the square of the blocks, so a few draws stand in."""
        conditional = self.condition(precision, ascent)
        noise = np.random.default_rng(0).standard_normal((1, 1 + _SPREAD_DRAWS, self.size))
        noise[0, 0] = 0
        step, *others = conditional.transform(conditional.factorise(scales[None]), noise)[0][0]
        return step, lambda: (np.array(others) - step).T / _SPREAD_DRAWS**0.5


@dataclass(frozen=True, eq=False)
class _BlockFactors(Factors):
    """The three stages' factors, with the mean in units of the normals.

    ``whiten`` inverts the second stage's Cholesky factors, and ``pull`` is its product with their
    coupling to the shared terms.
    """

    diagonal_sd: Floats
    whiten: Floats
    pull: Floats
    shared_root: Floats
    centre: Floats
    prior_sd: Floats


class BlockConditional(Proposal[_BlockFactors]):
    """The coefficients' posterior under the log likelihood -x'Hx/2 + b'x, block by block.

    Every predictor must have the same terms of its own, with the same scales, in the same order.
    """

    def __init__(self, model: Model, precision: Floats, linear: Floats) -> None:
        self.size, self._prior_sd, self._linear = model.size, model.prior_sd, linear
        sizes = [term.size for term in model.terms]
        loads = np.repeat([term.predictors for term in model.terms], sizes, axis=0) != 0
        alone, informed = loads.sum(axis=1) == 1, np.diag(precision) > 0
        blocks = np.array([np.flatnonzero(alone & each) for each in loads.T])
        # What no row informs, such as the noise of a year without a survey, keeps its prior.
        blocks = blocks[:, informed[blocks].any(axis=0)]
        names = [t.scales[0].name if t.scales and t.spread is None else "" for t in model.terms]
        scale = np.repeat(names, sizes)[blocks[0]]
        first = (scale == Counter(scale.tolist()).most_common(1)[0][0]) & (scale != "")
        self._diagonal, self._dense = blocks[:, first], blocks[:, ~first]
        self._shared = shared = np.flatnonzero(~alone & informed)
        self._own = blocks[0]
        self._later = np.hstack([self._dense, np.tile(shared, (len(blocks), 1))])

        def between(rows: Ints, columns: Ints) -> Floats:
            return precision[rows[..., None], columns[..., None, :]]

        information, rotation = np.linalg.eigh(between(self._diagonal, self._diagonal))
        self._information = np.maximum(information, 0)
        coupling = rotation.mT @ between(self._diagonal, self._later)
        parts = rotation, coupling, between(self._dense, self._later), between(shared, shared)
        self._parts = {np.dtype(t): [part.astype(t) for part in parts] for t in "fd"}
        self.entries = 2 * sum(part.size for part in parts[2:])
        self._nodes: dict[float, list[Floats]] = {}

    def factorise(self, scales: Floats, dtype: DTypeLike = "f8") -> _BlockFactors:
        sd, corner = self._prior_sd(scales), self._parts[np.dtype(dtype)][-1]
        # Most sets in a search for the mode differ only in scales that the blocks do not have.
        keys = [each.tobytes() for each in sd[:, self._own]]
        firsts, back = np.unique([keys.index(key) for key in keys], return_inverse=True)
        stages = self._eliminate_blocks(sd[firsts], np.dtype(dtype))
        if len(firsts) < len(sd):
            stages = tuple(each[back] for each in stages)
        of_blocks, diagonal_sd, whiten, pull, explained = stages
        root, of_shared = _cholesky(corner, explained, sd[:, self._shared])
        centre = np.empty(sd.shape, dtype)
        factors = _BlockFactors(
            of_blocks + of_shared, diagonal_sd, whiten, pull, root, centre, sd.astype(dtype)
        )
        centre[:] = self.pull_back(factors, np.tile(self._linear.astype(dtype), (len(sd), 1)))
        return factors

    def _eliminate_blocks(self, sd: Floats, dtype: np.dtype[Any]) -> tuple[Floats, ...]:
        """The first two stages: their log volume, their factors, and what they explain."""
        rows = self._parts[dtype][2]
        sets, dense = len(sd), self._dense.shape[1]
        diagonal_sd = ((self._information + sd[:, self._diagonal] ** -2.0) ** -0.5).astype(dtype)
        first_stage = self._interpolated if dtype == "f4" else self._first_stage
        own_sd = sd[:, self._diagonal[0]].max(axis=1, initial=1e-30)
        explained, of_shared = map(np.array, zip(*map(first_stage, own_sd), strict=True))
        whiten, volumes = _cholesky(rows[..., :dense], explained[..., :dense], sd[:, self._dense])
        invert = lapack.get_lapack_funcs("trtri", (whiten,))
        for root in whiten.reshape(-1, dense, dense):
            invert(root.T, 0, 0, 1)
        pull = whiten @ (rows[..., dense:] - explained[..., dense:])
        pull = pull.reshape(sets, self._dense.size, -1)
        volumes += np.log(diagonal_sd / sd[:, self._diagonal]).sum(axis=(1, 2))
        return volumes, diagonal_sd, whiten, pull, of_shared + pull.mT @ pull

    def _first_stage(self, sd: float) -> tuple[Floats, Floats]:
        """What it explains of each block's other rows, and of the shared terms' corner."""
        coupling, dense = self._parts[np.dtype("f8")][1], self._dense.shape[1]
        scaled = (self._information + sd**-2.0)[..., None] ** -0.5 * coupling
        arms = scaled.reshape(self._diagonal.size, coupling.shape[-1])[:, dense:]
        return scaled[..., :dense].mT @ scaled, arms.T @ arms

    def _interpolated(self, sd: float) -> tuple[Floats, ...]:
        """`_first_stage` for proposals. It is smooth in one scale, so a cubic on a grid will do."""
        node, x = divmod(math.log(sd) / _LOG_STEP, 1)
        near = [node - 1, node, node + 1, node + 2]
        new = set(near) - self._nodes.keys()
        if new and len(self._nodes) * self.entries > _MOST_KEPT:
            return tuple(part.astype("f4") for part in self._first_stage(sd))
        for each in new:
            parts = self._first_stage(math.exp(each * _LOG_STEP))
            self._nodes[each] = [part.astype("f4") for part in parts]
        a, b, c = x + 1, x - 1, x - 2
        weights = -x * b * c / 6, a * b * c / 2, -a * x * c / 2, a * x * b / 6
        stacks = zip(*(self._nodes[each] for each in near), strict=True)
        return tuple(reduce(iadd, map(mul, weights, parts)) for parts in stacks)

    def log_marginal(self, scales: Floats) -> Floats:
        factors = self.factorise(scales)
        return factors.log_determinants + np.vecdot(factors.centre, factors.centre) / 2

    def transform(self, factors: _BlockFactors, noise: Floats) -> tuple[Floats, Floats]:
        rotation, coupling, *_ = self._parts[noise.dtype]
        moved = (noise + factors.centre[:, None]).mT
        found = moved * factors.prior_sd[..., None]
        found[:, self._shared] = shared = _solve(factors.shared_root, moved[:, self._shared], True)
        dense, sd = moved[:, self._dense], factors.diagonal_sd[..., None]
        dense -= (factors.pull @ shared).reshape(dense.shape)
        found[:, self._dense] = factors.whiten.mT @ dense
        rotated = sd * (moved[:, self._diagonal] - sd * (coupling @ found[:, self._later]))
        found[:, self._diagonal] = rotation @ rotated
        standard = found.mT / factors.prior_sd[:, None]
        log_ratio = np.sum((noise - standard) * (noise + standard), axis=-1, dtype=float) / 2
        return found.mT, log_ratio + factors.log_determinants[:, None]

    def pull_back(self, factors: _BlockFactors, slopes: Floats) -> Floats:
        rotation, coupling, *_ = self._parts[slopes.dtype]
        found, sd, dense = slopes * factors.prior_sd, factors.diagonal_sd, self._dense.shape[1]
        found[:, self._diagonal] = first = sd * _times(slopes[:, self._diagonal], rotation)
        passed = _times(sd * first, coupling)
        second = _times(slopes[:, self._dense] - passed[..., :dense], factors.whiten.mT)
        rest = slopes[:, self._shared] - passed[..., dense:].sum(axis=1)
        rest -= _times(second.reshape(len(slopes), -1), factors.pull)
        found[:, self._dense] = second
        found[:, self._shared] = _solve(factors.shared_root, rest[..., None], False)[..., 0]
        return found


def _times(vectors: Floats, matrices: Floats) -> Floats:
    return (vectors[..., None, :] @ matrices)[..., 0, :]


def _cholesky(curvature: Floats, explained: Floats, prior_sd: Floats) -> tuple[Floats, Floats]:
    """Lower factors of curvature - explained + the prior's precision, for each set.

    Also returns the log of the posterior's volume over the prior's: -inf where a set fails.
    """
    matrices = np.subtract(curvature, explained, order="C")
    diagonals = np.einsum("...ii->...i", matrices)
    # Rounding must not make a matrix indefinite.
    margin = 32 * np.finfo(curvature.dtype).eps * np.einsum("...ii->...i", curvature)
    diagonals += margin + prior_sd**-2.0
    cholesky = lapack.get_lapack_funcs("potrf", (matrices,))
    failed = np.zeros(len(matrices), dtype=bool)
    for place in product(*map(range, prior_sd.shape[:-1])) if prior_sd.size else ():
        if cholesky(matrices[place].T, 0, 1, 1)[1]:
            failed[place[0]], matrices[place] = True, np.eye(prior_sd.shape[-1])
    volumes = -np.log(diagonals * prior_sd).reshape(len(matrices), -1).sum(axis=1)
    return matrices, np.where(failed, -np.inf, volumes)


def _solve(roots: Floats, right: Floats, transposed: bool) -> Floats:
    """Solve with each set's lower factor, or its transpose."""
    if not right.size:
        return right
    solve = lapack.get_lapack_funcs("trtrs", (roots,))
    return np.array(
        [solve(a.T, b, 0, not transposed)[0] for a, b in zip(roots, right, strict=True)]
    )
