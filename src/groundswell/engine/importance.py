"""Adaptive importance sampling over the scales.

Each round draws sets of scales from a mixture fitted to all earlier rounds. Every set is weighted
against the pooled density of all rounds (Cornuet et al., "Adaptive multiple importance sampling",
2012), so no round is wasted. Rounds go on until the checks pass or the budget is spent.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.checks import MOST_PARETO_K, clustered_ess, pareto_k
from groundswell.engine.mode import Mode
from groundswell.engine.model import Model
from groundswell.engine.noise import resample
from groundswell.engine.posterior import Diagnostics
from groundswell.engine.proposal import Mixture

_FIRST_SETS_PER_SCALE, _FEWEST_SETS, _MOST_GROWTH = 24, 32, 1.6
# The share of a round that goes to one broad component, which looks for other modes.
_FIRST_GUARD, _LATER_GUARD = 0.12, 0.03
# A flattened copy of the posterior follows its thin arms, where large weights arise.
_FLATTENING, _FLATTENED_SHARE = 0.35, 0.25
# With very uneven weights a run rarely sees its own largest errors, so it claims less ESS.
_EVEN_EFFICIENCY, _LEAST_CLAIM = 0.5, 0.6
# Later rounds are more efficient, so each asks for less than seems lacking, plus a margin.
_SHARE_OF_LACK, _MARGIN = 0.95, 1 / 25
_MOST_ROUNDS, _MOST_SETS_PER_ESS, _LEAST_BUDGET = 14, 10, 2500
# A run gives up once, after this many rounds, it is heading for this many budgets.
_PATIENT_ROUNDS, _HOPELESS_BUDGETS = 5, 4


@dataclass(frozen=True, eq=False)
class Resampled:
    """Equally weighted picks among all that were weighed. Picks from one set lie together.

    ``sets`` and ``within`` give each pick's row and column among the log weights, all rounds'
    rows joined in order.
    """

    scales: Floats
    sets: Ints
    within: Ints
    proposal: Mixture
    diagnostics: Diagnostics
    passed: bool


def sample_scales(
    model: Model,
    mode: Mode,
    weigh: Callable[[Floats], Floats],
    *,
    draws: int,
    min_ess: float,
    rng: np.random.Generator,
) -> Resampled:
    """Sample the scales' posterior.

    ``weigh`` maps scales (sets, scales) to the logs of one or more unbiased estimates of each
    set's marginal likelihood: (sets,) or (sets, estimates).
    """
    proposal = Mixture.around(mode.free, mode.covariance)
    rounds: list[tuple[int, Mixture]] = []
    free, pooled_density = np.empty((0, len(model.scales))), np.empty(0)
    log_targets = []
    count = int(max(_FIRST_SETS_PER_SCALE * (len(model.scales) + 1), min_ess / 4))
    budget = max(_MOST_SETS_PER_ESS * min_ess, _LEAST_BUDGET)
    while True:
        guarded = proposal.guarded(_LATER_GUARD if rounds else _FIRST_GUARD)
        new = guarded.sample(rng, count)
        earlier = sum((size * each.density(new) for size, each in rounds), np.zeros(count))
        rounds.append((count, guarded))
        scales, log_prior = model.from_free(new)
        # A point outside the prior's support has no weight, but the solver must survive it.
        scales[~np.isfinite(log_prior)] = mode.scales
        log_targets.append(weigh(scales).reshape(count, -1) + log_prior[:, None])

        free = np.vstack([free, new])
        pooled_density = np.append(pooled_density, earlier) + count * guarded.density(free)
        log_weights = np.vstack(log_targets) - np.log(pooled_density)[:, None]
        weights = np.exp(log_weights - log_weights.max()) + 1e-300
        sets, within = np.divmod(resample(rng, weights.ravel(), draws), weights.shape[1])
        scales = model.from_free(free[sets])[0]

        ess, tail = clustered_ess(scales, sets), pareto_k(weights.ravel())
        weights_ess = weights.sum() ** 2 / np.sum(weights**2)
        ess *= np.clip(weights_ess / weights.size / _EVEN_EFFICIENCY, _LEAST_CLAIM, 1)
        progress = min(ess.min(initial=draws), weights_ess / np.sqrt(weights.shape[1])) / min_ess
        passed = progress >= 1 and tail < MOST_PARETO_K and len(rounds) > 1
        hopeless = (
            len(rounds) >= _PATIENT_ROUNDS and len(free) > _HOPELESS_BUDGETS * budget * progress
        )
        if passed or hopeless or len(rounds) == _MOST_ROUNDS or len(free) >= budget:
            break
        lacking = len(free) * (1 / progress - 1) * _SHARE_OF_LACK + min_ess * _MARGIN
        wanted = lacking if progress < 1 else len(free) / 2
        count = int(np.clip(wanted, _FEWEST_SETS, _MOST_GROWTH * len(free)))
        if model.scales:
            by_set = weights.sum(axis=1)
            flattened = (by_set * pooled_density) ** _FLATTENING / pooled_density
            proposal = proposal.refit(free, by_set, rng).blend(
                proposal.refit(free, flattened, rng), _FLATTENED_SHARE
            )

    order = np.argsort(rng.permutation(len(free))[sets], kind="stable")
    names = [scale.name for scale in model.scales]
    diagnostics = Diagnostics(
        "importance sampling", dict(zip(names, ess.tolist(), strict=True)), pareto_k=tail
    )
    return Resampled(scales[order], sets[order], within[order], proposal, diagnostics, passed)
