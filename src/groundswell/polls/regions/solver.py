"""Exact algebra for a linear Gaussian model with a few unknowns in each of many regions.

Given the unknowns that all regions share, each region's own are independent of the others', so
they are eliminated region by region and the cost grows in step with the regions. One constraint
ties them: in each position, their mean under ``weights`` is zero. It is met by conditioning
(Rue and Held, "Gaussian Markov Random Fields", 2005, section 2.3.3).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.importance import sample_scales
from groundswell.engine.mode import find_mode
from groundswell.engine.model import Model
from groundswell.engine.posterior import Diagnostics, Draws


@dataclass(frozen=True, eq=False)
class Noise:
    """Each row's own variance, and for each group a ``common`` one that its rows share."""

    variance: Floats
    groups: Ints
    common: Floats

    @cached_property
    def _parts(self) -> tuple[Any, Floats]:
        rows = np.arange(len(self.groups))
        totals = np.bincount(self.groups, 1 / self.variance)
        return sparse.csr_array((1 / self.variance, (self.groups, rows))), 1 + self.common * totals

    def weigh(self, values: Any) -> Any:
        """The precision matrix times (rows, columns) values."""
        sums, gain = self._parts
        shared = sparse.diags_array(self.common / gain) @ (sums @ values)
        return sparse.diags_array(1 / self.variance) @ values - sums.T @ shared

    def precisions(self) -> Floats:
        """The precision matrix's diagonal."""
        return 1 / self.variance - (self.common / self._parts[1])[self.groups] / self.variance**2


@dataclass(frozen=True, eq=False)
class Factored:
    """The posterior at one set of variances.

    With x the shared unknowns followed by -1, a region's own are, before the constraint,
    ``whiten.T @ (standard normals - cross @ x)``.
    """

    log_marginal: float
    root: Floats
    whiten: Floats
    cross: Floats
    weights: Floats
    correction: Floats

    def draw(self, count: int, rng: np.random.Generator | None) -> Floats:
        """(unknowns, draws), the shared ones first. With no generator, the mean."""
        size, (regions, own, _) = len(self.root) - 1, self.whiten.shape
        normals = np.zeros((size + regions * own, count))
        if rng is not None:
            rng.standard_normal(out=normals)
        start = np.vstack([normals[:size], np.full(count, -self.root[-1, -1])])
        shared = blas.dtrsm(1.0, self.root, start, lower=True, trans_a=True)
        local = (normals[size:] - self.cross @ shared).reshape(regions, own, count)
        local = self.whiten.mT @ local
        local -= self.correction @ np.tensordot(self.weights, local, 1)
        return np.vstack([shared[:size], local.reshape(-1, count)])


class RegionalSolver:
    """For ``values = shared @ x + local @ u + noise``, with independent normal priors.

    ``local`` has the same number of columns for each region in turn, and a row meets one region's.
    """

    def __init__(
        self, values: Floats, shared: Any, local: Any, noise: Noise, weights: Floats
    ) -> None:
        self.values, self.shared, self.local, self.noise = values, shared, local, noise
        self.weights, own = weights, local.shape[1] // len(weights)
        # With the values as a last column, one factorisation also gives the mean and the misfit.
        columns = sparse.hstack([shared, values[:, None]], format="csr")
        weighted = noise.weigh(columns.toarray())
        self._shared = np.asfortranarray(columns.T @ weighted)
        self._cross = (local.T @ weighted).reshape(len(weights), own, -1)
        blocks = sparse.coo_array(local.T @ noise.weigh(local))
        self._local = np.zeros((len(weights), own, own))
        self._local[blocks.row // own, blocks.row % own, blocks.col % own] = blocks.data

    def factor(self, shared: Floats, local: Floats, noise: float) -> Factored:
        """Condition on the data, given the prior variances and a multiple of the noise's.

        ``local`` is (regions, own). The log marginal likelihood lacks a constant.
        """
        weights, own = self.weights, np.arange(local.shape[1])
        precision = self._local / noise
        precision[:, own, own] += 1 / local
        roots = np.linalg.cholesky(precision)
        whiten = np.linalg.inv(roots)
        cross = ((whiten / noise) @ self._cross).reshape(local.size, -1)

        weighted = (weights[:, None, None] * whiten).reshape(local.size, -1)
        excess_root = np.linalg.cholesky(weighted.T @ weighted)
        unmix = np.linalg.inv(excess_root)
        excess = unmix @ (weighted.T @ cross)

        rest = blas.dsyrk(-1.0, cross.T, 1 / noise, self._shared, lower=True)
        rest = blas.dsyrk(1.0, excess.T, 1.0, rest, lower=True, overwrite_c=True)
        places = np.arange(len(rest))
        # The 1 keeps the last pivot positive where the data are fitted exactly.
        rest[places, places] += np.r_[1 / shared, 1]
        root, failed = lapack.dpotrf(rest, lower=True, overwrite_a=True, clean=False)
        pivots = np.abs(root.diagonal())
        log_roots = sum(
            np.log(each).sum() for each in (pivots[:-1], roots[:, own, own], excess_root.diagonal())
        )
        log_priors = np.log(shared).sum() + np.log(local).sum() - np.log(weights**2 @ local).sum()
        misfit = len(self.values) * np.log(noise) + pivots[-1] ** 2
        correction = whiten.mT @ weighted.reshape(whiten.shape) @ (unmix.T @ unmix)
        height = -np.inf if failed else -log_roots - (log_priors + misfit) / 2
        return Factored(height, root, whiten, cross, weights, correction)

    def at(self, model: Model, scales: Floats) -> Factored:
        """`factor`, at one set of the model's scales."""
        shared, local = np.split(model.prior_sd(scales[None])[0] ** 2, [self.shared.shape[1]])
        noise = model.named(scales)[model.likelihood.scales[0].name]
        return self.factor(shared, local.reshape(len(self.weights), -1), noise)

    def fitted(self, unknowns: Floats) -> Floats:
        """(rows, draws) of the predictor."""
        shared, local = np.split(unknowns, [self.shared.shape[1]])
        return np.asarray(self.shared @ shared + self.local @ local)


class RegionalSampler:
    """Samples the scales by their exact marginal likelihood, and then the coefficients.

    The model's last term is the local one, and its likelihood's scale multiplies the noise.
    """

    def __init__(self, exact: RegionalSolver, model: Model, start: Floats | None) -> None:
        self.exact, self.model = exact, model
        self.mode = find_mode(model, self._log_marginal, start)

    def at_mode(self, draws: int, rng: np.random.Generator) -> Draws:
        return self._drawn(np.tile(self.mode.scales, (draws, 1)), Diagnostics("laplace"), True, rng)

    def sample(self, draws: int, min_ess: float, rng: np.random.Generator) -> Draws:
        picks = sample_scales(
            self.model, self.mode, self._log_marginal, draws=draws, min_ess=min_ess, rng=rng
        )
        return self._drawn(picks.scales, picks.diagnostics, picks.passed, rng)

    def curvature(self) -> None:
        return None

    def _log_marginal(self, scales: Floats) -> Floats:
        return np.array([self.exact.at(self.model, each).log_marginal for each in scales])

    def _drawn(
        self, scales: Floats, diagnostics: Diagnostics, passed: bool, rng: np.random.Generator
    ) -> Draws:
        coefficients = np.empty((len(scales), self.model.size), np.float32)
        firsts = np.flatnonzero(np.diff(scales, axis=0, prepend=0).any(axis=1))
        for first, end in zip(firsts, [*firsts[1:], len(scales)], strict=True):
            factored = self.exact.at(self.model, scales[first])
            coefficients[first:end] = factored.draw(end - first, rng).T
        return Draws(scales, coefficients, diagnostics, passed)
