"""Exact algebra for a linear Gaussian model with a few unknowns in each of many regions.

Given the unknowns that all regions share, each region's own are independent of the others', so
they are eliminated region by region and the cost grows in step with the regions. One constraint
ties them: in each position, their mean under ``weights`` is zero. It is met by conditioning
(Rue and Held, "Gaussian Markov Random Fields", 2005, section 2.3.3).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.importance import sample_scales
from groundswell.engine.mode import Mode, find_mode
from groundswell.engine.model import Model
from groundswell.engine.posterior import Diagnostics, Draws

_MOST_ELIMINATED, _MOST_KEPT_BYTES = 16, 150_000_000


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
    """The posterior at one set of scales. The log marginal likelihood lacks a constant.

    ``root`` is that of the shared unknowns' precision, with the data as a last row. Given those
    unknowns, a region's own have the covariance ``whiten.T @ whiten``, before the constraint.
    """

    log_marginal: float
    root: Floats
    whiten: Floats
    noise: float


class RegionalSolver:
    """For ``values = shared @ x + local @ u + noise``, with independent normal priors.

    ``local`` has the same number of columns for each region in turn, and a row meets one region's.
    """

    def __init__(
        self, values: Floats, shared: Any, local: Any, noise: Noise, weights: Floats
    ) -> None:
        self.values, self.shared, self.local = values, shared, local
        self.weights, own = weights, local.shape[1] // len(weights)
        # With the values as a last column, one factorisation also gives the mean and the misfit.
        columns = sparse.hstack([shared, values[:, None]], format="csr")
        weighted = noise.weigh(columns.toarray())
        self._shared = np.asfortranarray(columns.T @ weighted)
        # Only the regions that have rows need any algebra, and of many districts few do.
        self._seen = np.unique(sparse.coo_array(local).col // own)
        local = sparse.csc_array(local)[:, (own * self._seen[:, None] + np.arange(own)).ravel()]
        self._cross = (local.T @ weighted).reshape(len(self._seen), own, columns.shape[1])
        blocks = sparse.coo_array(local.T @ noise.weigh(local))
        self._local = np.zeros((len(self._seen), own, own))
        self._local[blocks.row // own, blocks.row % own, blocks.col % own] = blocks.data

    def factor(self, model: Model, scales: Floats) -> Iterator[Factored]:
        """Condition on the data at each set of scales.

        The model's last term is the local one, and its likelihood's scale multiplies the noise.
        """
        size, weights = self.shared.shape[1], self.weights
        noises = scales[:, model.scales.index(model.likelihood.scales[0])]
        # Sets that differ only in the shared unknowns' priors share most of the work.
        eliminated: dict[bytes, tuple[Floats, Floats, float]] = {}
        for variances, noise in zip(model.prior_sd(scales) ** 2, noises, strict=True):
            shared, local = variances[:size], variances[size:].reshape(len(weights), -1)
            if (key := local.tobytes() + noise.tobytes()) not in eliminated:
                if len(eliminated) == _MOST_ELIMINATED:
                    eliminated.popitem()
                eliminated[key] = self._eliminate(local, noise)
            rest, whiten, log_density = eliminated[key]
            root = rest.copy(order="F")
            # The 1 keeps the last pivot positive where the data are fitted exactly.
            root.flat[:: size + 2] += np.append(1 / shared, 1)
            root, failed = lapack.dpotrf(root, lower=True, overwrite_a=True, clean=False)
            pivots = np.abs(root.diagonal())
            log_density -= np.log(pivots[:-1] * np.sqrt(shared)).sum() + pivots[-1] ** 2 / 2
            yield Factored(-np.inf if failed else log_density, root, whiten, noise)

    def _eliminate(self, variances: Floats, noise: float) -> tuple[Floats, Floats, float]:
        """What the data say of the shared unknowns once the regions' own are integrated out."""
        own, seen = np.arange(variances.shape[1]), self._seen
        precision, whiten = self._local / noise, np.zeros((*variances.shape, len(own)))
        precision[:, own, own] += 1 / variances[seen]
        whiten[:, own, own] = np.sqrt(variances)
        whiten[seen] = np.linalg.inv(np.linalg.cholesky(precision))
        cross = ((whiten[seen] / noise) @ self._cross).reshape(-1, len(self._shared))
        weighted, unmix = self._excess(whiten)
        excess = unmix @ (weighted.reshape(whiten.shape)[seen].reshape(-1, len(own)).T @ cross)
        rest = blas.dsyrk(1.0, excess.T, 1 / noise, self._shared, lower=True)
        if len(seen):
            rest = blas.dsyrk(-1.0, cross.T, 1.0, rest, lower=True, overwrite_c=True)
        log_density = (
            np.log(whiten[:, own, own] / np.sqrt(variances)).sum()
            + np.log(unmix.diagonal() * np.sqrt(self.weights**2 @ variances)).sum()
            - len(self.values) * np.log(noise) / 2
        )
        return rest, whiten, log_density

    def _excess(self, whiten: Floats) -> tuple[Floats, Floats]:
        """The map from whitened unknowns to their weighted mean, and what whitens that mean."""
        weighted = (self.weights[:, None, None] * whiten).reshape(-1, whiten.shape[2])
        return weighted, lapack.dtrtri(lapack.dpotrf(weighted.T @ weighted, lower=True)[0], 1)[0]

    def draw(self, at: Factored, count: int, rng: np.random.Generator | None) -> Floats:
        """(unknowns, draws), the shared ones first. With no generator, the mean."""
        size, shape = len(at.root) - 1, (*at.whiten.shape[:2], count)
        drawn = np.zeros((size + self.local.shape[1], count))
        if rng is not None:
            rng.standard_normal(out=drawn)
        start = np.vstack([drawn[:size], np.full(count, -at.root[-1, -1])])
        shared = blas.dtrsm(1.0, at.root, start, lower=True, trans_a=True)
        pull = (self._cross.reshape(-1, size + 1) @ (shared / at.noise)).reshape(-1, *shape[1:])
        white = drawn[size:]
        white.reshape(shape)[self._seen] -= at.whiten[self._seen] @ pull
        weighted, unmix = self._excess(at.whiten)
        white -= weighted @ (unmix.T @ (unmix @ (weighted.T @ white)))
        drawn[:size], drawn[size:] = (
            shared[:size],
            (at.whiten.mT @ white.reshape(shape)).reshape(-1, count),
        )
        return drawn

    def fitted(self, unknowns: Floats) -> Floats:
        """(rows, draws) of the predictor."""
        shared, local = np.split(unknowns, [self.shared.shape[1]])
        return np.asarray(self.shared @ shared + self.local @ local)


class RegionalSampler:
    """Samples the scales by their exact marginal likelihood, and then the coefficients.

    A ``mode`` that is known roughly is taken as it is, since the sampler adapts.
    """

    def __init__(
        self, exact: RegionalSolver, mode: Mode | None, model: Model, start: Floats | None
    ) -> None:
        self.exact, self.model = exact, model
        self._kept: dict[bytes, Factored] = {}
        self.mode = mode or find_mode(model, partial(self._log_marginal, room=0), start)

    def at_mode(self, draws: int, rng: np.random.Generator) -> Draws:
        return self._drawn(np.tile(self.mode.scales, (draws, 1)), Diagnostics("laplace"), True, rng)

    def sample(self, draws: int, min_ess: float, rng: np.random.Generator) -> Draws:
        picks = sample_scales(
            self.model, self.mode, self._log_marginal, draws=draws, min_ess=min_ess, rng=rng
        )
        return self._drawn(picks.scales, picks.diagnostics, picks.passed, rng)

    def curvature(self) -> None:
        return None

    def _log_marginal(self, scales: Floats, room: int = _MOST_KEPT_BYTES) -> Floats:
        heights = []
        for each, at in zip(scales, self.exact.factor(self.model, scales), strict=True):
            heights.append(at.log_marginal)
            if len(self._kept) * (at.root.nbytes + at.whiten.nbytes) < room:
                self._kept[each.tobytes()] = at
        return np.array(heights)

    def _drawn(
        self, scales: Floats, diagnostics: Diagnostics, passed: bool, rng: np.random.Generator
    ) -> Draws:
        coefficients = np.empty((len(scales), self.model.size), np.float32)
        firsts = np.flatnonzero(np.diff(scales, axis=0, prepend=0).any(axis=1))
        for first, end in zip(firsts, [*firsts[1:], len(scales)], strict=True):
            at = self._kept.pop(scales[first].tobytes(), None)
            at = at or next(self.exact.factor(self.model, scales[first : first + 1]))
            coefficients[first:end] = self.exact.draw(at, int(end - first), rng).T
        self._kept.clear()
        return Draws(scales, coefficients, diagnostics, passed)
