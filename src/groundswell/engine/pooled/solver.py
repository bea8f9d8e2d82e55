"""Solving a pooled model: its mode, then importance sampling, or chains where that fails."""

from typing import cast

import numpy as np

from groundswell.engine.arrays import Floats
from groundswell.engine.checks import MOST_PARETO_K, clustered_ess, pareto_k
from groundswell.engine.expansion import Expandable
from groundswell.engine.mode import Mode
from groundswell.engine.model import Model
from groundswell.engine.noise import normals, resample
from groundswell.engine.pooled.chains import run_chains
from groundswell.engine.pooled.design import Layout, PooledDesign
from groundswell.engine.pooled.elimination import Gaussian
from groundswell.engine.pooled.emulator import Emulator
from groundswell.engine.posterior import Diagnostics, Draws
from groundswell.errors import InferenceError

_MOST_FOR_SINGLE_PRECISION = 200_000
# A quadratic taken d logits away misplaces the mean by a squared distance, in posterior sds, of
# about a hundredth of the sum of trials times d to the fourth. Importance weights need it nearer.
_SMALL_SHIFT, _SMALLER_SHIFT = 200, 2
# A move in the likelihood's own parameters, such as the noise, changes every row's curvature.
_OWN_SHIFT = 1e4
# In logits. Where ages separate the yeses from the noes, a wider average feeds on itself.
_MOST_ROW_SD = 1.5
_CACHE_ENTRIES = 2**19
_MOST_FOR_CURVATURE = 3000
# Beyond this variance of the log weights at the mode, chains are quicker than importance sampling.
_MOST_WEIGHT_VARIANCE = 1.5
_MOST_ROUNDS = 8


class PooledSolver:
    """The solver of a model with `Departure` terms. Each term has one scale, or none.

    ``after`` is the solver of the same model with fewer terms, from whose answer this one starts.
    """

    mode: Mode

    def __init__(
        self,
        layout: Layout,
        model: Model,
        start: Floats | None = None,
        after: "PooledSolver | None" = None,
    ) -> None:
        self.model, self.likelihood = model, cast(Expandable, model.likelihood)
        trials = self.likelihood.trials
        self.dtype = np.dtype("f4" if trials.sum() < _MOST_FOR_SINGLE_PRECISION else "f8")
        self.design = design = PooledDesign(model, layout, trials, self.dtype)
        count = len(model.scales)
        # Which scale is each coefficient's prior sd, and the sd of those that have none.
        self._scale_of = np.full(design.size, count)
        for term in model.terms:
            for scale in term.scales:
                self._scale_of[design.place[model.slices[term.name]]] = model.scales.index(scale)
        self._fixed_sd = np.ones(design.size)
        self._fixed_sd[design.place] = model.prior_sd(np.ones((1, count)))[0]
        free = np.full(count, 0.6) if start is None else model.to_free(start)
        self._point, self._passes = np.zeros(design.size), 0
        self._row_sd, self._shift = np.zeros((1, len(trials))), np.inf
        if after:
            known = dict(zip(after.model.scales, after.mode.free, strict=True))
            free = np.array([known.get(scale, 0.8) for scale in model.scales])
            for name, columns in after.model.slices.items():
                self._point[design.place[model.slices[name]]] = after._point[
                    after.design.place[columns]
                ]
            self._row_sd, self._passes = after._row_sd, 1
        self.mode = Mode(model.from_free(free)[0], free, 0.01 * np.eye(count) * bool(after))
        if not self._approximate(_SMALL_SHIFT, 60):
            raise InferenceError(
                "The search for the groups' most likely curves did not settle. "
                "Check for extreme counts, or merge some groups."
            )

    def _prior_sd(self, scales: Floats) -> Floats:
        return np.append(scales, 1)[self._scale_of] * self._fixed_sd

    def given(self, scales: Floats) -> Gaussian | None:
        """The coefficients' Gaussian at one set of scales, or None if rounding defeats it."""
        try:
            return Gaussian(self._quadratic, self._prior_sd(scales))
        except np.linalg.LinAlgError:
            return None

    def _evaluate(self, free: Floats, with_slopes: bool) -> tuple[Floats, Floats]:
        """The log marginal likelihood at each point and, if they are wanted, its slopes."""
        heights, slopes = np.full(len(free), -np.inf), np.zeros_like(free)
        for k, gaussian in enumerate(map(self.given, self.model.from_free(free)[0])):
            if gaussian:
                heights[k] = gaussian.log_marginal
            if gaussian and with_slopes:
                standard, learnt = gaussian.standardised()
                slopes[k] = 3 * np.bincount(self._scale_of, standard**2 - learnt)[:-1] / free[k]
        return heights, slopes

    def log_likelihood(self, coefficients: Floats) -> Floats:
        """The true log likelihood of each column of coefficients."""
        step, parts = max(16, _CACHE_ENTRIES // len(self.likelihood.trials)), []
        with np.errstate(all="ignore"):
            for part in np.split(coefficients, range(step, coefficients.shape[1], step), axis=1):
                predictors = self.design.predict(part)
                parts.append(self.likelihood.log_likelihood(predictors, part[self.design.own]))
        total = np.concatenate(parts).astype(float)
        return np.where(np.isfinite(total), total, -np.inf)

    def at_mode(self, draws: int, rng: np.random.Generator) -> Draws:
        """The draws come in pairs, mirrored about the mean."""
        offsets = self.gaussian.spread(normals(rng, (self.design.size, -(-draws // 2)), self.dtype))
        mean, offsets = (
            self.design.to_model(self.gaussian.mean.copy()),
            self.design.to_model(offsets),
        )
        both = np.hstack([mean + offsets, mean - offsets[:, : draws // 2]])
        return Draws(np.tile(self.mode.scales, (draws, 1)), both.T, Diagnostics("laplace"))

    def curvature(self) -> Floats | None:
        small = self.model.size <= _MOST_FOR_CURVATURE
        return self.design.dense(self._quadratic) if small else None

    def sample(self, draws: int, min_ess: float, rng: np.random.Generator) -> Draws:
        """By importance sampling or, where the posterior is far from Gaussian, Markov chains."""
        self._approximate(_SMALLER_SHIFT, 4)
        emulator = Emulator(self.model, self.mode, self._floor, self._evaluate, rng)
        trial, log_ratio = self.gaussian.draw(normals(rng, (self.design.size, 64), self.dtype))
        with np.errstate(invalid="ignore"):
            variance = np.var(log_ratio + self.log_likelihood(trial))
        if variance < _MOST_WEIGHT_VARIANCE:
            found = self._by_importance(emulator, draws, min_ess, rng)
            if found.passed:
                return found
        return run_chains(self, emulator, draws=draws, min_ess=min_ess, rng=rng)

    def _by_importance(
        self, emulator: Emulator, draws: int, min_ess: float, rng: np.random.Generator
    ) -> Draws:
        """Rounds of proposals, each of which counts in proportion to its effective size.

        A factorisation costs far more than a draw, so each set of scales serves several draws.
        """
        each = int(np.clip(0.4 * draws / min_ess, 2, 16))
        free, weights = np.empty((0, len(self.model.scales))), np.empty((0, each))
        proposed: list[Floats] = []
        count = int(max(0.6 * min_ess, 60))
        for rounds in range(1, _MOST_ROUNDS + 1):
            new = emulator.sample(count)
            coefficients = np.zeros((self.design.size, count, each), self.dtype)
            log_weights, heights = np.full((count, each), -np.inf), np.full(count, -np.inf)
            scales, log_prior = self.model.from_free(new)
            for k, point in enumerate(scales):
                if gaussian := self.given(point):
                    noise = normals(rng, (self.design.size, each), self.dtype)
                    coefficients[:, k], log_weights[k] = gaussian.draw(noise)
                    heights[k] = gaussian.log_marginal
            proposed.append(coefficients.reshape(self.design.size, -1))
            log_weights += self.log_likelihood(proposed[-1]).reshape(count, each)
            log_weights += (log_prior - emulator.log_density(new))[:, None]
            fresh = np.exp(log_weights - log_weights.max()) + 1e-300
            free = np.vstack([free, new])
            weights = np.vstack([weights, fresh * fresh.sum() / np.sum(fresh.sum(axis=1) ** 2)])

            picks = resample(rng, weights.ravel(), draws)
            scales = self.model.from_free(free)[0][picks // each]
            # The weights now add up to the effective number of sets.
            ess = np.minimum(clustered_ess(scales, picks // each), weights.sum())
            progress, tail = ess.min() / min_ess, pareto_k(weights.ravel())
            passed = progress >= 1 and tail < MOST_PARETO_K
            if passed or (rounds >= 4 and progress < 0.25):
                break
            emulator.learn(new, heights)
            count = int(
                np.clip(len(free) * (1 / progress - 1) * 1.05, 0.15 * min_ess + 30, 0.6 * len(free))
            )

        # Picks from one set lie together, and the sets are in random order already.
        chosen, first = np.empty((self.model.size, draws), self.dtype), 0
        while proposed:
            part = proposed.pop(0)
            run = slice(*np.searchsorted(picks, [first, first + part.shape[1]]))
            chosen[:, run] = self.design.to_model(part.take(picks[run] - first, axis=1))
            first += part.shape[1]
        names = [scale.name for scale in self.model.scales]
        by_name = dict(zip(names, ess.tolist(), strict=True))
        return Draws(scales, chosen.T, Diagnostics("importance sampling", by_name, tail), passed)

    def _approximate(self, small_shift: float, most_passes: int) -> bool:
        """Expand the likelihood, find the scales' mode, and move to its mean, until that is near.

        The expansion is averaged over each row's posterior spread, which centres the Gaussian on
        the mean of a skewed posterior.
        """
        design, likelihood, model = self.design, self.likelihood, self.model
        noise = normals(np.random.default_rng(0), (design.size, 48), self.dtype)

        def height(at: Floats, predictors: Floats) -> float:
            with np.errstate(all="ignore"):
                fit = likelihood.averaged(predictors, at[design.own], self._row_sd)
            return fit - float(np.sum((at / self.gaussian.prior_sd[:, 0]) ** 2)) / 2

        here = design.predict(self._point[:, None])[..., 0].astype(float)
        for _ in range(most_passes):
            if self._passes > 1 and self._shift < small_shift:
                return True
            if np.isfinite(self._shift):
                spread = design.predict(self.gaussian.spread(noise))
                sd = np.sqrt(np.vecdot(spread, spread) / noise.shape[1], dtype=float)
                self._row_sd = np.minimum(sd, _MOST_ROW_SD)
            point, free = self._point, self.mode.free
            self.local = likelihood.expand(here, point[design.own], self._row_sd)
            largest = model.from_free(free + 2.5 * np.sqrt(np.diag(self.mode.covariance)))[0]
            quadratic = design.quadratic(self.local, point, self._prior_sd(largest))
            self._quadratic = quadratic.as_type(self.dtype)
            self._climb(free, 0.1 if self._passes else 3.0)

            step = self.gaussian.mean[:, 0] - point
            moves = design.predict(step[:, None])[..., 0].astype(float)
            self._shift = likelihood.trials @ np.square(moves[0] ** 2)
            self._shift += _OWN_SHIFT * np.sum(step[design.own] ** 2)
            if self._shift > _SMALL_SHIFT:
                level = height(point, here)
                for _ in range(8):
                    if height(point + step, here + moves) > level:
                        break
                    step, moves = step / 2, moves / 2
            self._point, here, self._passes = point + step, here + moves, self._passes + 1
        return False

    def _climb(self, free: Floats, tolerance: float) -> None:
        """Newton's method on the scales, with exact slopes and the average information.

        That curvature (Gilmour, Thompson and Cullis, 1995) needs one solve for each scale.
        """
        model, count = self.model, len(free)
        member = self._scale_of[:, None] == np.arange(count)
        axes, step = 1e-4 * np.eye(count), np.zeros(count)
        height: float | Floats = -np.inf
        for _ in range(40):
            scales, log_prior = model.from_free(free + step)
            gaussian = self.given(scales)
            if gaussian is None or gaussian.log_marginal + log_prior < height - 0.05:
                step /= 3
                continue
            free, height = free + step, gaussian.log_marginal + log_prior
            sd = gaussian.prior_sd[:, 0]
            standard, learnt = gaussian.standardised()
            # These two are in the scales' logarithms, which are three times those of `free`.
            slope = (standard**2 - learnt) @ member
            solved = gaussian.pull_back((standard / sd)[:, None] * member).astype(float)
            information = 2 * (np.diag(standard**2 @ member) - solved.T @ solved)
            up, down = model.from_free(free + np.array([axes, -axes]))[1]
            bend = (2 * log_prior - up - down) / 1e-8 + np.maximum(-15 * slope, 0) / free**2
            covariance = np.linalg.inv(9 * information / np.outer(free, free) + np.diag(bend))
            slope = 3 * slope / free + (up - down) / 2e-4
            self.gaussian, self.mode = gaussian, Mode(scales, free, covariance)
            step = covariance @ slope
            if step @ slope < tolerance:
                break
            step = np.clip(step, -0.4 * free, 0.35)
        if not np.isfinite(height):
            raise InferenceError("The model gives these data no finite likelihood. Check them.")
        learnt = np.clip(learnt, 1e-6, 1 - 1e-6)
        # Two neighbouring years make a curve with no bends, whose scale has no coefficients.
        typical = (learnt**2 @ member + 1e-12) / (learnt @ member + 2e-12)
        self._floor = self.mode.scales**2 * (1 - typical) / typical / 4
