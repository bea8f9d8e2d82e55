"""Exact inference, given the scales, for a model with a Gaussian likelihood.

With design A, noise variances V and prior precision P, the coefficients have the precision
Q = P + A' inv(V) A. Those of timed terms go first, in order of time, which makes Q banded but for
a border of the others.
"""

import copy
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.banded import BandAssembler, Factor, band_solve, border_assembler
from groundswell.engine.importance import sample_scales
from groundswell.engine.metropolis import walk_scales
from groundswell.engine.mode import find_mode
from groundswell.engine.model import Model, Scale, ScaleFunction, Term
from groundswell.engine.posterior import Diagnostics, Draws
from groundswell.engine.timeseries import TimedTerm
from groundswell.errors import InferenceError

_CACHE_FLOATS = 2**17
_SINGULAR = "The model's precision matrix is singular. Check any scales that were fixed by hand."


@dataclass(frozen=True, eq=False)
class Gaussian:
    """Each value is normal about the linear predictor, with ``variance(scales, xp)``."""

    values: Floats
    variance: ScaleFunction
    scales: tuple[Scale, ...] = ()
    parameters: tuple[Term, ...] = ()

    def solver(self, model: Model, start: Floats | None) -> "GaussianSampler":
        return GaussianSampler(model, start)

    def observe(self, pm: Any, prefix: str, predictors: Any, unknowns: Mapping[str, Any]) -> None:
        import pytensor.tensor as pt

        sd = pt.sqrt(self.variance(unknowns, pt))
        pm.Normal(prefix + "data", predictors[0], sd, observed=self.values)


class GaussianSampler:
    """Samples the scales by their exact marginal likelihood, and then the coefficients.

    ``exact`` is the model's solver, if one has been set up already.
    """

    def __init__(
        self, model: Model, start: Floats | None = None, exact: "GaussianSolver | None" = None
    ) -> None:
        self.model, self.exact = model, exact or GaussianSolver(model)
        self.mode = find_mode(model, self.exact.log_marginal, start)

    def at_mode(self, draws: int, rng: np.random.Generator) -> Draws:
        coefficients = self.exact.draw(self.mode.scales[None], np.array([draws]), rng)
        diagnostics = Diagnostics("laplace" if self.model.scales else "direct")
        return Draws(np.tile(self.mode.scales, (draws, 1)), coefficients, diagnostics)

    def sample(self, draws: int, min_ess: float, rng: np.random.Generator) -> Draws:
        if not self.model.scales:
            return self.at_mode(draws, rng)
        weigh = self.exact.log_marginal
        picks = sample_scales(self.model, self.mode, weigh, draws=draws, min_ess=min_ess, rng=rng)
        scales, diagnostics, passed = picks.scales, picks.diagnostics, picks.passed
        if not passed:
            scales, diagnostics, passed = walk_scales(
                self.model, picks, weigh, min_ess=min_ess, rng=rng
            )
        firsts = np.flatnonzero(np.diff(scales, axis=0, prepend=np.nan).any(axis=1))
        coefficients = self.exact.draw(scales[firsts], np.diff(firsts, append=draws), rng)
        return Draws(scales, coefficients, diagnostics, passed)

    def curvature(self) -> None:
        return None


def _design(term: Term) -> Any:
    if term.basis is None:
        return term.loading
    return term.basis[term.loading] if term.loading.ndim == 1 else term.loading @ term.basis


def _innovations(term: Term) -> Any:
    return sparse.eye_array(term.size) if term.innovations is None else term.innovations


def _dense(matrix: Any) -> Floats:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


class GaussianSolver:
    """The marginal likelihood of the scales, and the coefficients' conditional posterior."""

    def __init__(self, model: Model) -> None:
        self.model, self._likelihood = model, cast(Gaussian, model.likelihood)
        self.data = np.asarray(self._likelihood.values, float)
        rows = len(self.data)
        timed = [term for term in model.terms if isinstance(term, TimedTerm)]
        others = [term for term in model.terms if not isinstance(term, TimedTerm)]
        self._size = model.size
        index = np.arange(self._size)
        timed_index, self._border_index = (
            np.concatenate([index[:0], *(index[model.slices[term.name]] for term in terms)])
            for terms in (timed, others)
        )
        by_time = np.argsort(np.concatenate([[], *(t.times for t in timed)]), kind="stable")
        self._order = np.r_[timed_index[by_time], self._border_index]
        self._restore = np.argsort(self._order)
        self._weighted = np.r_[np.arange(rows), rows + timed_index]

        stacked = sparse.csr_array((rows, 0))
        if timed:
            design = sparse.hstack([sparse.csr_array(_design(t)) for t in timed], format="csr")
            prior = sparse.block_diag([_innovations(t) for t in timed], format="csr")
            stacked = sparse.vstack([design, prior], format="csr")[:, by_time]
        self._assembler = BandAssembler(stacked)
        self._banded = stacked[:rows]
        self._banded_transposed = self._banded.T.tocsr()
        border = [np.empty((rows, 0)), *map(_design, others)]
        linked = any(term.innovations is not None for term in others)
        # A border of linked values, such as a walk, is wide, and each row reads little of it.
        if linked and all(map(sparse.issparse, border[1:])):
            self._border = sparse.hstack(list(map(sparse.csr_array, border)), format="csr")
            self._weights_to_sums = border_assembler(self._banded, self._border)
        else:
            self._border, self._weights_to_sums = np.hstack(list(map(_dense, border))), None
        self._border_innovations = None
        if linked:
            self._border_innovations = sparse.block_diag(list(map(_innovations, others))).toarray()
        self._constant = -rows / 2 * math.log(2 * math.pi) + sum(
            np.log(np.abs(term.innovations.diagonal())).sum()
            for term in model.terms
            if term.innovations is not None
        )
        self._border_sums: tuple[Floats, Floats, Floats] | None = None

    def with_variances(self, model: Model) -> "GaussianSolver":
        """A solver, at no cost, for a model that differs only in its noise and prior sds."""
        solver = copy.copy(self)
        solver.model, solver._likelihood = model, cast(Gaussian, model.likelihood)
        return solver

    def log_marginal(self, values: Floats) -> Floats:
        """log p(data | scales) for each set, or -inf where the factorisation fails."""
        result = np.full(len(values), -np.inf)
        for first, variances in self._chunks(values):
            part = result[first : first + len(variances)]
            for k, (factor, white) in enumerate(self._factors(variances)):
                if factor is not None:
                    part[k] = np.vdot(white, white) / 2 - np.log(factor.band[0]).sum()
                    if factor.corner.size:
                        part[k] -= np.log(factor.corner.diagonal()).sum()
            part -= np.log(variances).sum(axis=1) / 2
            part -= (1 / variances[:, : len(self.data)]) @ self.data**2 / 2
        return np.where(np.isfinite(result), result + self._constant, -np.inf)

    def draw(self, values: Floats, counts: Ints, rng: np.random.Generator) -> Floats:
        """``counts[i]`` draws of the coefficients given set i, in antithetic pairs, as float32."""
        values, counts = values[counts > 0], counts[counts > 0]
        draws = np.empty((counts.sum(), self._size), np.float32)
        ends = np.cumsum(counts)
        for first, variances in self._chunks(values):
            for k, (factor, white) in enumerate(self._factors(variances), first):
                self._draw(draws[ends[k] - counts[k] : ends[k]], factor, white, rng)
        return draws

    def mean(self, values: Floats) -> Floats:
        """The coefficients' posterior mean, given one set of scales."""
        factor, white = self._factor(values)
        return factor.backward(white)[self._restore, 0]

    def noise(self, values: Floats) -> Floats:
        """Each row's noise variance, given one set of scales."""
        return next(self._chunks(values[None]))[1][0, : len(self.data)]

    def scores(self, values: Floats, term: Term | None = None) -> tuple[Floats, Floats]:
        """How the data answer a shift in each row, and then in each of a term's innovations.

        A shift d changes the log marginal likelihood by ``score d - information d² / 2``.
        """
        factor, white = self._factor(values)
        variance, size = self.noise(values), self._banded.shape[1]
        banded, border, wanted, sign = self._banded, self._border, self.data, 1.0
        if term is not None:
            place = sparse.eye_array(self._size, format="csr")[self.model.slices[term.name]]
            steps = sparse.csr_array(_innovations(term) @ place)[:, self._order]
            banded = sparse.vstack([banded, steps[:, :size]], format="csr")
            border = sparse.vstack([sparse.csr_array(border), steps[:, size:]], format="csr")
            prior = self.model.prior_sd(values[None])[0, self.model.slices[term.name]]
            sign = np.r_[np.ones(len(wanted)), -np.ones(term.size)]
            variance, wanted = np.r_[variance, prior**2], np.r_[wanted, np.zeros(term.size)]
        mean = factor.backward(white)[:, 0]
        misfit = wanted - banded @ mean[:size] - border @ mean[size:]
        kept = np.maximum(1 - factor.variances(banded, border) / variance, 1e-12)
        return sign * misfit / variance, kept / variance

    def gains(self, values: Floats, target: Floats) -> Floats:
        """How far the mean of ``target @ coefficients`` moves with a unit more in each row."""
        factor, _ = self._factor(values)
        column = factor.backward(factor.forward(target[self._order, None]))[:, 0]
        return self._at_rows(column) / self.noise(values)

    def moments(self, values: Floats, targets: Floats) -> tuple[Floats, Floats]:
        """The posterior mean and covariance of ``targets @ coefficients``."""
        factor, white = self._factor(values)
        spread = factor.forward(targets[:, self._order].T)
        return spread.T @ white[:, 0], spread.T @ spread

    def _at_rows(self, ordered: Floats) -> Floats:
        size = self._banded.shape[1]
        return self._banded @ ordered[:size] + self._border @ ordered[size:]

    def _chunks(self, values: Floats) -> Iterator[tuple[int, Floats]]:
        """The rows' variances and then the innovations', for as many sets as fit in cache."""
        rows = len(self.data)
        step = max(8, min(64, _CACHE_FLOATS // (rows + self._size)))
        for first in range(0, len(values), step):
            part = values[first : first + step]
            named = self.model.named(part)
            variances = np.empty((len(part), rows + self._size))
            variances[:, :rows] = self._likelihood.variance(named, np)
            for term in self.model.terms:
                variances[:, rows:][:, self.model.slices[term.name]] = np.square(term.sd(named))
            yield first, np.maximum(variances, 1e-100, out=variances)

    def _factor(self, values: Floats) -> tuple[Factor, Floats]:
        factor, white = next(self._factors(next(self._chunks(values[None]))[1]))
        if factor is None:
            raise InferenceError(_SINGULAR)
        return factor, white

    def _factors(self, variances: Floats) -> Iterator[tuple[Factor | None, Floats]]:
        """For each set, the factor L of Q, and the column inv(L) A' inv(V) y."""
        rows = len(self.data)
        weights = 1 / variances
        entries = self._assembler.entries(weights[:, self._weighted])
        scaled = weights[:, :rows] * self.data
        right = np.hstack([(self._banded_transposed @ scaled.T).T, scaled @ self._border])
        nothing = np.empty((0, 0))
        for k in range(len(weights)):
            band = self._assembler.factorise(entries[k])
            factor = None if band is None else Factor(band, nothing, nothing)
            if band is not None and len(self._border_index):
                factor = self._bordered(band, weights[k, :rows], weights[k, rows:])
            yield factor, nothing if factor is None else factor.forward(right[k, :, None])

    def _bordered(self, band: Floats, noise: Floats, prior: Floats) -> Factor | None:
        # Where the noise has no unknown scale, these sums over rows serve every set.
        if self._border_sums is None or not np.array_equal(self._border_sums[0], noise):
            self._border_sums = noise, *self._sum_over_rows(noise)
        cross = band_solve(band, self._border_sums[1])
        corner = self._border_sums[2] - cross.T @ cross
        prior, innovations = prior[self._border_index], self._border_innovations
        if innovations is None:
            corner.flat[:: len(corner) + 1] += prior
        else:
            corner += (innovations.T * prior) @ innovations
        corner, failed = lapack.dpotrf(corner.T, lower=1, overwrite_a=1)
        return None if failed else Factor(band, cross, corner)

    def _sum_over_rows(self, weights: Floats) -> tuple[Floats, Floats]:
        """The data's part of Q between the band and the border, and within the border."""
        if self._weights_to_sums is None:
            scaled = self._border * weights[:, None]
            return self._banded_transposed @ scaled, self._border.T @ scaled
        sums = (self._weights_to_sums @ weights).reshape(-1, self._size).T
        beside, upper = np.split(sums, [self._banded.shape[1]])
        return beside, upper + np.triu(upper, 1).T

    def _draw(
        self, out: Floats, factor: Factor | None, white: Floats, rng: np.random.Generator
    ) -> None:
        if factor is None:
            raise InferenceError(_SINGULAR)
        step = 2 * max(1, _CACHE_FLOATS // self._size)
        for first in range(0, len(out), step):
            part = out[first : first + step]
            right = rng.standard_normal((1 + (len(part) + 1) // 2, self._size))
            right[0] = white[:, 0]
            solution = factor.backward(right.T).T.astype(np.float32).take(self._restore, axis=1)
            np.add(solution[0], solution[1:], out=part[::2])
            np.subtract(solution[0], solution[1 : 1 + len(part) // 2], out=part[1::2])
