"""Markov chains over the scales alone, for when importance sampling fails on an exact marginal."""

from collections.abc import Callable

import numpy as np

from groundswell.engine.arrays import Floats
from groundswell.engine.checks import MOST_R_HAT, clustered_ess, split_r_hat
from groundswell.engine.importance import Resampled
from groundswell.engine.model import Model
from groundswell.engine.posterior import Diagnostics

_CHAINS, _FEWEST_SWEEPS, _ATTEMPTS = 16, 40, 6


def walk_scales(
    model: Model,
    failed: Resampled,
    log_marginal: Callable[[Floats], Floats],
    *,
    min_ess: float,
    rng: np.random.Generator,
) -> tuple[Floats, Diagnostics, bool]:
    """As many sets of scales as ``failed`` has, their diagnostics, and whether those pass.

    Each sweep tries a fresh draw from the proposal, and then a step by the difference of two.
    Each attempt is twice as long as the last, which serves as its warm-up.
    """

    def log_posterior(free: Floats) -> Floats:
        scales, log_prior = model.from_free(free)
        scales[~np.isfinite(log_prior)] = failed.scales[0]
        return log_prior + log_marginal(scales)

    draws, proposal = len(failed.scales), failed.proposal.guarded(0.1)
    free = model.to_free(rng.choice(failed.scales, _CHAINS))
    height = log_posterior(free)

    def attempt(new: Floats, log_odds: Floats | float) -> None:
        found = log_posterior(new)
        moved = -rng.exponential(size=_CHAINS) < found - height + log_odds
        free[moved], height[moved] = new[moved], found[moved]

    for doubling in range(_ATTEMPTS):
        visited = np.empty((_CHAINS, _FEWEST_SWEEPS << doubling, free.shape[1]))
        for sweep in range(visited.shape[1]):
            fresh, one, other = np.split(rng.permutation(proposal.sample(rng, 3 * _CHAINS)), 3)
            attempt(fresh, np.log(proposal.density(free) / proposal.density(fresh)))
            attempt(free + rng.lognormal(-1, 0.5, (_CHAINS, 1)) * (one - other), 0)
            visited[:, sweep] = free
        points, r_hat = visited.reshape(-1, free.shape[1]), float(split_r_hat(visited).max())
        picks = np.arange(draws) * len(points) // draws
        scales = model.from_free(points[picks])[0]
        # The spread of a few chains' means is itself uncertain, so claim less than it suggests.
        ess = 0.8 * clustered_ess(scales, picks // visited.shape[1])
        if passed := bool(doubling and ess.min() >= min(min_ess, draws / 4) and r_hat < MOST_R_HAT):
            break
        proposal = proposal.refit(points, np.ones(len(points)), rng).guarded(0.1)
    named = {scale.name: float(each) for scale, each in zip(model.scales, ess, strict=True)}
    return scales, Diagnostics("markov chains", named, r_hat=r_hat), passed
