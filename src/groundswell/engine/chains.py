"""Markov chains for the posteriors that importance sampling cannot reach.

The chains move in the coordinates of the importance sampler: the scales, and the standard normals
from which `Conditional` makes coefficients. There the posterior is still near its approximation
in all but a few directions. The scales take Metropolis steps. The normals take Hamiltonian steps
that follow the approximation exactly and pay only for the departure from it (Shahbaba et al.,
"Split Hamiltonian Monte Carlo", 2014).
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from groundswell.engine.arrays import Floats, Mask
from groundswell.engine.checks import MOST_R_HAT, clustered_ess, split_r_hat
from groundswell.engine.conditional import Factors
from groundswell.engine.noise import normals
from groundswell.engine.posterior import Diagnostics, Draws
from groundswell.engine.proposal import Mixture

if TYPE_CHECKING:
    from groundswell.engine.expansion import ExpansionSolver

_CHAINS = 32
_MOST_LEAPS = 12
_MOST_SWEEPS = 3000


def quarter_turn(
    noise: Floats, force: Callable[[Floats], Floats], stride: float, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """A Hamiltonian step from (chains, size) that would give a Gaussian an independent draw.

    ``force`` is the slope of the log weight. Returns the end, and the log odds of taking it but
    for the change in that weight.
    """
    leaps = min(int(np.ceil(np.pi / 2 / stride)), _MOST_LEAPS)
    angle = min(stride, np.pi / 2 / leaps) * rng.uniform(0.5, 1.3, (len(noise), 1))
    angle, speed = angle.astype(noise.dtype), normals(rng, noise.shape, noise.dtype)
    energy = np.vecdot(noise, noise) + np.vecdot(speed, speed)
    cos, sin = np.cos(angle / 2), np.sin(angle / 2)
    for _ in range(leaps):
        noise, speed = cos * noise + sin * speed, cos * speed - sin * noise
        speed += angle * force(noise)
        noise, speed = cos * noise + sin * speed, cos * speed - sin * noise
    return noise, (energy - np.vecdot(noise, noise) - np.vecdot(speed, speed)) / 2


class _Chains:
    def __init__(
        self, solver: "ExpansionSolver", proposal: Mixture, rng: np.random.Generator
    ) -> None:
        self.solver, self.model, self.proposal, self.rng = solver, solver.model, proposal, rng
        self.free = np.tile(solver.mode.free, (_CHAINS, 1))
        self.noise = np.zeros((_CHAINS, solver.size), solver.dtype)
        scales, self.log_prior = solver.model.from_free(self.free)
        self.factors = solver.conditional.factorise(scales, solver.dtype)
        self.coefficients, self.log_weight = self._weigh(self.factors, self.noise)
        self.stride = 0.2

    def _weigh(self, factors: Factors, noise: Floats) -> tuple[Floats, Floats]:
        coefficients, log_ratio = self.solver.conditional.transform(factors, noise[:, None])
        return coefficients[:, 0], log_ratio[:, 0] + self.solver.log_likelihood(coefficients[:, 0])

    def _force(self, noise: Floats, prior_precision: Floats) -> Floats:
        """The slope of the log weight in the normals."""
        solver, terms = self.solver, self.solver.design.size
        at = solver.conditional.transform(self.factors, noise[:, None])[0][:, 0]
        in_rows, in_own = solver.likelihood.gradient(solver.design.predict(at.T), at.T[terms:])
        slopes = np.hstack([solver.design.tally(in_rows).T, in_own.T]) - at * prior_precision
        return solver.conditional.pull_back(self.factors, slopes.astype(noise.dtype)) + noise

    def _try(self, factors: Factors, noise: Floats, log_odds: Floats) -> Mask:
        coefficients, log_weight = self._weigh(factors, noise)
        moved = -self.rng.exponential(size=_CHAINS) < log_weight - self.log_weight + log_odds
        self.coefficients[moved], self.log_weight[moved] = coefficients[moved], log_weight[moved]
        return moved

    def move_noise(self, tune: bool) -> None:
        prior_precision = self.model.prior_sd(self.model.from_free(self.free)[0]) ** -2.0
        noise, log_odds = quarter_turn(
            self.noise, lambda at: self._force(at, prior_precision), self.stride, self.rng
        )
        moved = self._try(self.factors, noise, log_odds)
        self.noise[moved] = noise[moved]
        if tune:
            self.stride = min(self.stride * np.exp(0.4 * (moved.mean() - 0.8)), np.pi / 2)

    def move_scales(self, jump: bool) -> None:
        """Jump to a fresh draw from the proposal, or step by the difference of two."""
        fresh = self.rng.permutation(self.proposal.sample(self.rng, 8 * _CHAINS))
        free, log_odds = fresh[:_CHAINS], np.zeros(_CHAINS)
        if jump:
            log_odds = np.log(self.proposal.density(self.free) / self.proposal.density(free))
        else:
            free = self.free + self.rng.lognormal(-1, 0.5, (_CHAINS, 1)) * (free - fresh[-_CHAINS:])
        scales, log_prior = self.model.from_free(free)
        factors = self.solver.conditional.factorise(scales, self.solver.dtype)
        moved = self._try(factors, self.noise, log_odds + log_prior - self.log_prior)
        self.free[moved], self.log_prior[moved] = free[moved], log_prior[moved]
        self.factors.replace_rows(moved, factors)

    def run(self, kept: int, spacing: int, tune: bool = False) -> tuple[Floats, Floats]:
        """Sampling coordinates and coefficients, each as (chains, kept, ...)."""
        free, coefficients = [], []
        # A trajectory that overflows is rejected, like any other bad one.
        with np.errstate(all="ignore"):
            for sweep in range(1, kept * spacing + 1):
                self.move_noise(tune)
                self.move_scales(jump=False)
                self.move_scales(jump=True)
                if sweep % spacing == 0:
                    free.append(self.free.copy())
                    coefficients.append(self.coefficients.copy())
        return np.stack(free, axis=1), np.stack(coefficients, axis=1)


def run_chains(
    solver: "ExpansionSolver",
    proposal: Mixture,
    *,
    draws: int,
    min_ess: float,
    rng: np.random.Generator,
) -> Draws:
    """Each attempt is longer than the last, which serves as its warm-up."""
    model = solver.model
    chains = _Chains(solver, proposal.guarded(0.1), rng)
    free, _ = chains.run(60, 1, tune=True)
    kept, spacing = max(-(-draws // _CHAINS), 100), 1
    while True:
        if model.scales:
            recent = free[:, free.shape[1] // 2 :].reshape(-1, len(model.scales))
            chains.proposal = proposal.refit(recent, np.ones(len(recent)), rng).guarded(0.1)
        free, coefficients = chains.run(kept, spacing)
        scales = model.from_free(free)[0]
        r_hat = float(split_r_hat(np.concatenate([free, coefficients], axis=2)).max())

        # Draw by draw in turn from each chain, then put back in order.
        picks = np.argsort(np.arange(draws) % _CHAINS, kind="stable")
        position, chain = np.divmod(picks, _CHAINS)
        position = position * kept // -(-draws // _CHAINS)
        scales, coefficients = scales[chain, position], coefficients[chain, position]
        # The spread of 32 chains' means is itself uncertain, so claim less than it suggests.
        ess = 0.8 * clustered_ess(scales, chain)
        progress = min(ess.min(initial=draws) / min_ess, (MOST_R_HAT - 1) / max(r_hat - 1, 1e-9))
        spacing = int(np.ceil(spacing * np.clip(1.3 / progress, 1.5, 4)))
        if progress >= 1 or kept * spacing > max(_MOST_SWEEPS, 4 * kept):
            break
    names = [scale.name for scale in model.scales]
    diagnostics = Diagnostics(
        "markov chains", dict(zip(names, ess.tolist(), strict=True)), r_hat=r_hat
    )
    return Draws(scales, coefficients, diagnostics, progress >= 1)
