"""Solving a model of counts by expanding its log likelihood to a quadratic near the mode."""

import numpy as np
from scipy.linalg import lapack

from groundswell.engine.arrays import Floats
from groundswell.engine.conditional import Conditional
from groundswell.engine.counts import LOG_GAPS, Ordinal
from groundswell.engine.design import Design
from groundswell.engine.mode import Mode, find_mode
from groundswell.engine.model import Model
from groundswell.engine.noise import normals
from groundswell.errors import InferenceError

# Up to this many answers, single precision leaves an error of about 0.01 in a log weight.
_MOST_FOR_SINGLE_PRECISION = 200_000
# Below this posterior variance of logits, averaging the expansion changes nothing.
_SMALL_VARIANCE = 0.01
# A quadratic taken d logits away misplaces the mean by a squared distance, in posterior sds, of
# about a hundredth of the sum of trials times d to the fourth.
_SMALL_SHIFT = 30
_CACHE_ENTRIES = 2**17
_MOST_FACTOR_ENTRIES = 2**23


class CountSolver:
    """Finds the mode of the scales, and there a Gaussian proposal for the coefficients.

    The likelihood's log gaps follow the terms' coefficients, as if they were one more term.
    """

    def __init__(self, model: Model, likelihood: Ordinal, start: Floats | None = None) -> None:
        self.model, self.likelihood = model, likelihood
        self.design = Design(model)
        self.size = self.design.size + likelihood.gaps
        self.slices = dict(model.slices)
        if likelihood.gaps:
            self.slices[LOG_GAPS] = slice(self.design.size, self.size)
        small = likelihood.counts.sum() < _MOST_FOR_SINGLE_PRECISION
        self.dtype = np.dtype("f4" if small else "f8")
        self.conditional, self.mode = self._approximate(start)

    def prior_sd(self, scales: Floats) -> Floats:
        """Every coefficient's prior sd, for each set of scales."""
        named = self.model.named(scales)
        sd = np.full((len(scales), self.size), self.likelihood.log_gap_sd)
        for term in self.model.terms:
            sd[:, self.slices[term.name]] = term.sd(named)
        return sd

    def log_likelihood(self, coefficients: Floats) -> Floats:
        """The true log likelihood of each row of coefficients."""
        step = max(16, _CACHE_ENTRIES // len(self.likelihood.counts))
        parts = []
        with np.errstate(all="ignore"):
            for first in range(0, len(coefficients), step):
                block = coefficients[first : first + step].T
                predictor = self.design.predict(block)
                parts.append(self.likelihood.log_likelihood(predictor, block[self.design.size :]))
        total = np.concatenate(parts).astype(float)
        return np.where(np.isfinite(total), total, -np.inf)

    def draw_at_mode(self, draws: int, rng: np.random.Generator) -> Floats:
        """Coefficients from the Gaussian at the mode, in pairs mirrored about its mean."""
        mean, root = (part.astype(self.dtype) for part in self.conditional.affine(self.mode.scales))
        half = (draws + 1) // 2
        both = np.empty((self.size, 2 * half), self.dtype)
        offsets = root.T @ normals(rng, (self.size, half), self.dtype)
        np.add(mean[:, None], offsets, out=both[:, :half])
        np.subtract(mean[:, None], offsets, out=both[:, half:])
        return both[:, :draws].T

    def weigh(self, scales: Floats, each: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Proposed coefficients (sets, each, size), and log weights (sets, each).

        Each weight is an unbiased estimate of its scales' marginal likelihood.
        """
        step = int(np.clip(_MOST_FACTOR_ENTRIES // self.size**2, 8, 256))
        coefficients = np.empty((len(scales), each, self.size), self.dtype)
        log_weights = np.empty((len(scales), each))
        for first in range(0, len(scales), step):
            block = slice(first, first + step)
            factors = self.conditional.factorise(scales[block], self.dtype)
            noise = normals(rng, coefficients[block].shape, self.dtype)
            coefficients[block], log_weights[block] = self.conditional.transform(factors, noise)
        log_weights += self.log_likelihood(coefficients.reshape(-1, self.size)).reshape(-1, each)
        return coefficients, log_weights

    def condition(self, precision: Floats, linear: Floats) -> Conditional:
        """The coefficients' posterior under a quadratic log likelihood."""
        terms = self.model.terms
        fixed = np.ones(self.size, dtype=bool)
        for term in terms:
            fixed[self.slices[term.name]] = not term.scales
        fixed_sd = self.prior_sd(np.ones((1, len(self.model.scales))))[0, fixed]
        rotatable = [self.slices[t.name] for t in terms if t.scales and t.spread is None]
        return Conditional(
            precision, linear, self.prior_sd, np.flatnonzero(fixed), fixed_sd, rotatable
        )

    def _approximate(self, start: Floats | None) -> tuple[Conditional, Mode]:
        """Alternate between the coefficients and the scales until the scales hold still."""
        model = self.model
        if start is None:
            # Smooth curves keep the first expansion tame where data are sparse.
            start = model.from_free(np.full(len(model.scales), 0.5))[0]
        point, row_sd = np.zeros(self.size), np.zeros(len(self.likelihood.counts))
        trials = self.likelihood.counts.sum(axis=1)
        scales, last = start, None
        for _ in range(6):
            sd = self.prior_sd(scales[None])[0]
            point, precision, linear, upper = self._climb(point, sd, row_sd)
            spread = self.design.predict(lapack.dtrtri(upper)[0][: self.design.size].astype("f4"))
            variance = np.vecdot(spread, spread).astype(float)
            sparse = np.average(variance, weights=trials) > _SMALL_VARIANCE
            if sparse and (last is not None or not model.scales):
                # Averaging over each row's posterior spread centres the proposal on the mean of
                # a skewed posterior, not its mode.
                row_sd = np.sqrt(variance)
                point, precision, linear, _ = self._climb(point, sd, row_sd)
            conditional = self.condition(precision, linear)
            mode = find_mode(model, conditional.log_marginal, scales)
            scales = mode.scales
            if not sparse:
                mean = conditional.affine(scales, root=False)[0]
                if trials @ self.design.predict(mean - point) ** 4 < _SMALL_SHIFT:
                    break
            if last is not None and mode.distance(last.free) < 0.5:
                break
            last = mode
        return conditional, mode

    def _climb(
        self, point: Floats, prior_sd: Floats, row_sd: Floats
    ) -> tuple[Floats, Floats, Floats, Floats]:
        """Newton's method on the coefficients.

        Returns the summit, the likelihood's quadratic there (precision and linear part), and
        the upper Cholesky factor of the posterior precision.
        """
        terms = self.design.size

        def height(at: Floats) -> float:
            with np.errstate(all="ignore"):
                fit = self.likelihood.averaged(self.design.predict(at), at[terms:], row_sd)
            return fit - float(np.sum((at / prior_sd) ** 2)) / 2

        for _ in range(100):
            precision, slope = self.quadratic(point, row_sd)
            ascent = slope - point / prior_sd**2
            ridge = prior_sd**-2.0 + 1e-13 * np.diag(precision)
            upper, step, failed = lapack.dposv(precision + np.diag(ridge), ascent)
            if failed:
                break
            if step @ ascent < 1:
                return point + step, precision, slope + precision @ point, np.triu(upper)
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

    def quadratic(self, point: Floats, row_sd: Floats) -> tuple[Floats, Floats]:
        """The log likelihood's curvature and slope in the coefficients."""
        design, terms = self.design, self.design.size
        local = self.likelihood.expand(design.predict(point), point[terms:], row_sd)
        precision = np.empty((self.size, self.size))
        precision[:terms, :terms] = design.gram(local.curvature)
        precision[terms:, terms:] = local.gap_curvature
        for k, cross in enumerate(local.cross_curvature, terms):
            precision[k, :terms] = precision[:terms, k] = design.tally(cross)
        return precision, np.concatenate([design.tally(local.slope), local.gap_slope])
