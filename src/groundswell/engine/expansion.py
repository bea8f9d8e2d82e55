"""Solving a model by expanding its log likelihood to a quadratic near the mode."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, cast

import numpy as np
from scipy.linalg import lapack

from groundswell.engine.arrays import Floats
from groundswell.engine.chains import run_chains
from groundswell.engine.conditional import Conditional, Proposal
from groundswell.engine.design import Design
from groundswell.engine.importance import sample_scales
from groundswell.engine.mode import Mode, find_mode
from groundswell.engine.model import Likelihood, Model
from groundswell.engine.noise import normals
from groundswell.engine.posterior import Diagnostics, Draws
from groundswell.errors import InferenceError

_DRAWS_PER_SET = 3
# Up to this many answers, single precision leaves an error of about 0.01 in a log weight.
_MOST_FOR_SINGLE_PRECISION = 200_000
# Below this posterior variance of logits, averaging the expansion changes nothing.
_SMALL_VARIANCE = 0.01
# A quadratic taken d logits away misplaces the mean by a squared distance, in posterior sds, of
# about a hundredth of the sum of trials times d to the fourth.
_SMALL_SHIFT = 30
# The squared distance, in posterior sds, that a parameter may be misplaced.
_SMALL_PULL = 0.1
_CACHE_ENTRIES = 2**17
_MOST_FACTOR_ENTRIES = 2**21

Root: TypeAlias = Callable[[], Floats]


@dataclass(frozen=True, eq=False)
class Expansion:
    """Slope and curvature in the P predictors of each row, and in the likelihood's n parameters.

    The shapes are (P, rows), (P, P, rows), (n,), (n, n) and (n, P, rows).
    """

    slope: Floats
    curvature: Floats
    own_slope: Floats
    own_curvature: Floats
    cross_curvature: Floats

    @classmethod
    def of_rows(cls, slope: Floats, curvature: Floats) -> "Expansion":
        """For independent predictors and no parameters. Both arguments are (P, rows)."""
        apart = np.eye(len(slope))[..., None] * curvature
        return cls(slope, apart, np.empty(0), np.empty((0, 0)), np.empty((0, *slope.shape)))


class Expandable(Likelihood, Protocol):
    """A smooth likelihood of predictors (P, rows, ...) and of its own parameters (n, ...)."""

    @property
    def trials(self) -> Floats:
        """The number of answers in each row."""

    def log_likelihood(self, predictors: Floats, own: Floats, /) -> Floats:
        """Up to a constant."""

    def gradient(self, predictors: Floats, own: Floats, /) -> tuple[Floats, Floats]:
        """The log likelihood's slopes in both arguments, for a column a draw."""

    def averaged(self, predictors: Floats, own: Floats, sd: Floats, /) -> float:
        """The log likelihood, averaged over normal errors of ``sd`` in each predictor."""

    def expand(self, predictors: Floats, own: Floats, sd: Floats, /) -> Expansion:
        """The slope of `averaged`, and its Gauss-Newton curvature, which is never negative."""


class ExpansionSolver:
    """Finds the mode of the scales, and there a Gaussian proposal for the coefficients."""

    def __init__(self, model: Model, start: Floats | None = None) -> None:
        self.model, self.likelihood = model, cast(Expandable, model.likelihood)
        self.design, self.size = Design(model), model.size
        small = self.likelihood.trials.sum() < _MOST_FOR_SINGLE_PRECISION
        self.dtype = np.dtype("f4" if small else "f8")
        self.conditional, self.mode = self._approximate(start)

    def at_mode(self, draws: int, rng: np.random.Generator) -> Draws:
        return self.mirrored(*self.conditional.affine(self.mode.scales), draws, rng)

    def mirrored(self, mean: Floats, root: Floats, draws: int, rng: np.random.Generator) -> Draws:
        """Draws of mean + normals @ root at the mode, in pairs mirrored about the mean."""
        centre, half = mean.astype(self.dtype)[:, None], (draws + 1) // 2
        offsets = root.T.astype(self.dtype) @ normals(rng, (len(root), half), self.dtype)
        both = np.empty((len(mean), draws), self.dtype)
        np.add(centre, offsets, out=both[:, :half])
        np.subtract(centre, offsets[:, : draws - half], out=both[:, half:])
        return Draws(np.tile(self.mode.scales, (draws, 1)), both.T, Diagnostics("laplace"))

    def sample(self, draws: int, min_ess: float, rng: np.random.Generator) -> Draws:
        """By importance sampling or, where that fails, by Markov chains."""
        proposed = []

        def weigh(scales: Floats) -> Floats:
            step = int(np.clip(_MOST_FACTOR_ENTRIES // self.conditional.entries, 2, 256))
            coefficients = normals(rng, (len(scales), _DRAWS_PER_SET, self.size), self.dtype)
            log_ratio = np.empty(coefficients.shape[:2])
            for part in (slice(first, first + step) for first in range(0, len(scales), step)):
                factors = self.conditional.factorise(scales[part], self.dtype)
                noise = coefficients[part]
                coefficients[part], log_ratio[part] = self.conditional.transform(factors, noise)
            proposed.append(coefficients)
            fit = self.log_likelihood(coefficients.reshape(-1, self.size))
            return log_ratio + fit.reshape(log_ratio.shape)

        picks = sample_scales(self.model, self.mode, weigh, draws=draws, min_ess=min_ess, rng=rng)
        if picks.passed:
            coefficients = np.concatenate(proposed)[picks.sets, picks.within]
            return Draws(picks.scales, coefficients, picks.diagnostics)
        proposed.clear()
        return run_chains(self, picks.proposal, draws=draws, min_ess=min_ess, rng=rng)

    def curvature(self) -> Floats:
        mean = self.conditional.affine(self.mode.scales, root=False)[0]
        return self.quadratic(mean, np.zeros((1, 1)))[0]

    def log_likelihood(self, coefficients: Floats) -> Floats:
        """The true log likelihood of each row of coefficients."""
        step = max(32, _CACHE_ENTRIES // len(self.likelihood.trials) // self.design.predictors)
        parts = []
        with np.errstate(all="ignore"):
            for first in range(0, len(coefficients), step):
                block = coefficients[first : first + step].T
                predictors = self.design.predict(block)
                parts.append(self.likelihood.log_likelihood(predictors, block[self.design.size :]))
        total = np.concatenate(parts).astype(float)
        return np.where(np.isfinite(total), total, -np.inf)

    def condition(self, precision: Floats, linear: Floats) -> Proposal[Any]:
        """The coefficients' posterior under a quadratic log likelihood."""
        model = self.model
        fixed = np.flatnonzero(np.concatenate([[not b.scales] * b.size for b in model.blocks]))
        rotatable = [model.slices[t.name] for t in model.terms if t.scales and t.spread is None]
        fixed_sd = model.prior_sd(np.ones((1, len(model.scales))))[0, fixed]
        return Conditional(precision, linear, model.prior_sd, fixed, fixed_sd, rotatable)

    def _approximate(self, start: Floats | None) -> tuple[Proposal[Any], Mode]:
        """Alternate between the coefficients and the scales until the scales hold still."""
        model = self.model
        if start is None:
            # Smooth curves keep the first expansion tame where data are sparse.
            start = model.from_free(np.full(len(model.scales), 0.5))[0]
        point: Floats = np.zeros(self.size)
        row_sd = np.zeros((1, 1))
        trials = self.likelihood.trials
        scales, last = start, None
        for _ in range(6):
            point, precision, linear, root = self._climb(point, scales, row_sd)
            spread = self.design.predict(root().astype("f4"))
            variance = np.vecdot(spread, spread).astype(float)
            sparse = np.average(variance.max(axis=0), weights=trials) > _SMALL_VARIANCE
            sparse = sparse or self._moves_own(point, np.sqrt(variance))
            if sparse and (last is not None or not model.scales):
                # Averaging over each row's posterior spread centres the proposal on the mean of
                # a skewed posterior, not its mode.
                row_sd = np.sqrt(variance)
                point, precision, linear, _ = self._climb(point, scales, row_sd)
            conditional = self.condition(precision, linear)
            mode = find_mode(model, conditional.log_marginal, scales)
            scales = mode.scales
            if not sparse:
                mean = conditional.affine(scales, root=False)[0]
                if np.sum(trials * self.design.predict(mean - point) ** 4) < _SMALL_SHIFT:
                    break
            if last is not None and mode.distance(last.free) < 0.5:
                break
            last = mode
        return conditional, mode

    def _moves_own(self, point: Floats, row_sd: Floats) -> bool:
        """Whether averaging over the rows' spread moves the likelihood's parameters noticeably."""
        if not self.likelihood.parameters:
            return False
        at = self.design.predict(point), point[self.design.size :]
        plain, averaged = (self.likelihood.expand(*at, sd) for sd in (0 * row_sd, row_sd))
        pull = averaged.own_slope - plain.own_slope
        return bool(pull @ np.linalg.solve(plain.own_curvature, pull) > _SMALL_PULL)

    def _climb(
        self, point: Floats, scales: Floats, row_sd: Floats
    ) -> tuple[Floats, Floats, Floats, Root]:
        """Newton's method on the coefficients.

        Returns the summit, the likelihood's quadratic there (precision and linear part), and
        the root from `newton_step`.
        """
        terms, prior_sd = self.design.size, self.model.prior_sd(scales[None])[0]

        def height(at: Floats) -> float:
            with np.errstate(all="ignore"):
                fit = self.likelihood.averaged(self.design.predict(at), at[terms:], row_sd)
            return fit - float(np.sum((at / prior_sd) ** 2)) / 2

        for _ in range(100):
            precision, slope = self.quadratic(point, row_sd)
            ascent = slope - point / prior_sd**2
            step, root = self.newton_step(precision, ascent, scales)
            if not np.isfinite(step).all():
                break
            if step @ ascent < 1:
                return point + step, precision, slope + precision @ point, root
            level = height(point)
            for _ in range(30):
                if height(point + step) > level:
                    break
                step /= 2
            point = point + step
        raise InferenceError(
            "The search for the most likely curve did not settle. "
            "Check for extreme counts, or narrow the priors."
        )

    def newton_step(self, precision: Floats, ascent: Floats, scales: Floats) -> tuple[Floats, Root]:
        """The step, and a way to get R, where R R' is about the posterior's covariance."""
        ridge = self.model.prior_sd(scales[None])[0] ** -2.0 + 1e-13 * np.diag(precision)
        upper, step, failed = lapack.dposv(precision + np.diag(ridge), ascent)
        return step * np.nan if failed else step, lambda: lapack.dtrtri(np.triu(upper))[0]

    def quadratic(self, point: Floats, row_sd: Floats) -> tuple[Floats, Floats]:
        """The log likelihood's curvature and slope in the coefficients."""
        design, terms = self.design, self.design.size
        local = self.likelihood.expand(design.predict(point), point[terms:], row_sd)
        precision = design.gram(local.curvature, self.size)
        precision[terms:, terms:] = local.own_curvature
        for k, cross in enumerate(local.cross_curvature, terms):
            precision[k, :terms] = precision[:terms, k] = design.tally(cross)
        return precision, np.concatenate([design.tally(local.slope), local.own_slope])
