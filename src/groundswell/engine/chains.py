"""Markov chains for the posteriors that importance sampling cannot reach.

The chains move in the coordinates of the importance sampler: the scales, and the standard normals
from which `Conditional` makes coefficients. There the posterior is still near its approximation
in all but a few directions, and Crank-Nicolson steps (Cotter et al., 2013) pay only for those.
"""

import numpy as np

from groundswell.engine.arrays import Floats, Mask
from groundswell.engine.checks import MOST_R_HAT, clustered_ess, split_r_hat
from groundswell.engine.conditional import Factors
from groundswell.engine.expansion import CountSolver
from groundswell.engine.noise import normals
from groundswell.engine.posterior import Diagnostics
from groundswell.engine.proposal import Mixture

_CHAINS = 32
_NOISE_MOVES = 3
_MOST_SWEEPS = 16_000


class _Chains:
    def __init__(self, solver: CountSolver, proposal: Mixture, rng: np.random.Generator) -> None:
        self.solver, self.proposal, self.rng = solver, proposal, rng
        self.free = np.tile(solver.mode.free, (_CHAINS, 1))
        self.noise = normals(rng, (_CHAINS, 1, solver.size), "f8")
        scales, self.log_prior = solver.model.from_free(self.free)
        self.factors = solver.conditional.factorise(scales)
        self.coefficients, self.log_weight = self._weigh(self.factors, self.noise)
        self.stride = 0.4

    def _weigh(self, factors: Factors, noise: Floats) -> tuple[Floats, Floats]:
        coefficients, log_ratio = self.solver.conditional.transform(factors, noise)
        return coefficients[:, 0], log_ratio[:, 0] + self.solver.log_likelihood(coefficients[:, 0])

    def _try(self, factors: Factors, noise: Floats, log_odds: Floats | float) -> Mask:
        coefficients, log_weight = self._weigh(factors, noise)
        with np.errstate(invalid="ignore"):
            moved = -self.rng.exponential(size=_CHAINS) < log_weight - self.log_weight + log_odds
        self.coefficients[moved], self.log_weight[moved] = coefficients[moved], log_weight[moved]
        return moved

    def move_noise(self, tune: bool) -> None:
        angle = np.minimum(self.stride * self.rng.lognormal(0, 0.6, (_CHAINS, 1, 1)), np.pi / 2)
        noise = np.cos(angle) * self.noise + np.sin(angle) * normals(self.rng, self.noise.shape)
        moved = self._try(self.factors, noise, 0.0)
        self.noise[moved] = noise[moved]
        if tune:
            self.stride = min(self.stride * np.exp(0.2 * (moved.mean() - 0.35)), 2.0)

    def move_scales(self, jump: bool) -> None:
        """Jump to a fresh draw from the proposal, or step by the difference of two."""
        fresh = self.rng.permutation(self.proposal.sample(self.rng, 2 * _CHAINS))
        free, log_odds = fresh[:_CHAINS], np.zeros(_CHAINS)
        if jump:
            log_odds = np.log(self.proposal.density(self.free) / self.proposal.density(free))
        else:
            free = self.free + self.rng.lognormal(-1, 0.5, (_CHAINS, 1)) * (free - fresh[_CHAINS:])
        scales, log_prior = self.solver.model.from_free(free)
        factors = self.solver.conditional.factorise(scales)
        moved = self._try(factors, self.noise, log_odds + log_prior - self.log_prior)
        self.free[moved], self.log_prior[moved] = free[moved], log_prior[moved]
        self.factors.replace_rows(moved, factors)

    def run(self, kept: int, spacing: int, tune: bool = False) -> tuple[Floats, Floats]:
        """Sampling coordinates and coefficients, each as (chains, kept, ...)."""
        free, coefficients = [], []
        for sweep in range(1, kept * spacing + 1):
            self.move_scales(jump=sweep % 2 == 0)
            for _ in range(_NOISE_MOVES):
                self.move_noise(tune)
            if sweep % spacing == 0:
                free.append(self.free.copy())
                coefficients.append(self.coefficients.copy())
        return np.stack(free, axis=1), np.stack(coefficients, axis=1)


def run_chains(
    solver: CountSolver, proposal: Mixture, *, draws: int, min_ess: float, rng: np.random.Generator
) -> tuple[Floats, Floats, Diagnostics, bool]:
    """Scales, coefficients, their diagnostics, and whether those pass.

    Each attempt is longer than the last, which serves as its warm-up.
    """
    model = solver.model
    chains = _Chains(solver, proposal.guarded(0.1), rng)
    free, _ = chains.run(120, 1, tune=True)
    kept, spacing = max(-(-draws // _CHAINS), 100), 3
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
        if progress >= 1 or kept * spacing > _MOST_SWEEPS / 2:
            break
        spacing = int(spacing * np.clip(1.4 / progress, 1.7, 4))
    names = [scale.name for scale in model.scales]
    diagnostics = Diagnostics(
        "markov chains", dict(zip(names, ess.tolist(), strict=True)), r_hat=r_hat
    )
    return scales, coefficients, diagnostics, progress >= 1
