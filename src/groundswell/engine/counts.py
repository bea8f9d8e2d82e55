"""The likelihood of counted answers: ordered logistic, of which binomial is the two-answer case.

With cut points c and linear predictor eta, P(answer > k) = logistic(eta - c_k). The log
probability of answer k is

    log logistic(eta - c_{k-1}) + log logistic(c_k - eta) + log(1 - exp(-(c_k - c_{k-1}))),

so the likelihood is one logistic regression a cut, between the two answers beside it, plus a
term in the gaps. The cuts average zero, and the logarithms of the gaps are the unknowns.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np

from groundswell.engine.arrays import Floats
from groundswell.engine.expansion import Expansion
from groundswell.engine.merging import expansion_solver
from groundswell.engine.model import Model, Scale, Solver, Term

# Gauss-Hermite rule for averaging over a normal.
NODES = np.array([-(3**0.5), 0.0, 3**0.5])[:, None, None]
NODE_WEIGHTS = np.array([1, 4, 1]) / 6


def logistic(logits: Floats) -> Floats:
    """The inverse of the logit, safe for any size of argument."""
    odds_against = np.negative(logits)
    with np.errstate(over="ignore"):
        np.exp(odds_against, out=odds_against)
    odds_against += 1
    return np.divide(1, odds_against, out=odds_against)


def softplus(logits: Any, xp: ModuleType) -> Any:
    """log(1 + exp(x)), which NumPy's own logaddexp computes many times more slowly."""
    if xp is not np:
        return xp.softplus(logits)
    with np.errstate(over="ignore"):
        result = np.exp(logits)
    # Sums need only absolute precision, and on most processors log1p takes five times as long.
    result += 1
    np.log(result, out=result)
    return np.where(np.isinf(result), logits, result) if result.max() == np.inf else result


def cut_points(log_gaps: Any, xp: ModuleType = np) -> Any:
    """Cut points (cuts, ...) from the logarithms of the gaps between them (cuts - 1, ...)."""
    first = xp.zeros_like(log_gaps.sum(axis=0, keepdims=True))
    cuts = xp.concatenate([first, xp.cumsum(xp.exp(log_gaps), axis=0)])
    return cuts - cuts.mean(axis=0)


@dataclass(frozen=True, eq=False)
class Ordinal:
    """Counts of ordered answers.

    Parameters
    ----------
    counts
        (rows, answers), lowest answer first. Counts may be fractional.
    log_gap_sd
        The prior sd of the logarithm of each gap between cut points, about zero.
    """

    counts: Floats
    log_gap_sd: float = 1.5
    scales: tuple[Scale, ...] = ()

    @property
    def gaps(self) -> int:
        """The number of unknown gaps: none for two answers."""
        return int(self.counts.shape[1]) - 2

    @cached_property
    def trials(self) -> Floats:
        return self.counts.sum(axis=1)

    @cached_property
    def parameters(self) -> tuple[Term, ...]:
        gaps = Term("log_gaps", None, np.eye(self.gaps), spread=lambda *_: self.log_gap_sd)
        return (gaps,) if self.gaps else ()

    def solver(self, model: Model, start: Floats | None) -> Solver:
        return expansion_solver(model, start)

    def observe(self, pm: Any, prefix: str, predictors: Any, unknowns: Mapping[str, Any]) -> None:
        import pytensor.tensor as pt

        if self.gaps:
            pm.Deterministic(prefix + "cut_points", cut_points(unknowns["log_gaps"], pt))
        # A potential, because PyMC's distributions take no fractional counts.
        pm.Potential(prefix + "data", self.log_likelihood(predictors, unknowns.get("log_gaps"), pt))

    @cached_property
    def _at_cuts(self) -> tuple[Floats, Floats, Floats]:
        """Counts just above each cut and on both sides (cuts, rows); totals between cuts."""
        by_answer = np.ascontiguousarray(self.counts.T, dtype=float)
        return by_answer[1:], by_answer[1:] + by_answer[:-1], by_answer[1:-1].sum(axis=1)

    @cached_property
    def _cut_steps(self) -> Floats:
        """How far each cut moves as each gap widens: (cuts, gaps)."""
        steps = np.tri(self.gaps + 1, self.gaps, -1)
        return steps - steps.mean(axis=0)

    def log_likelihood(self, predictors: Any, log_gaps: Any, xp: ModuleType = np) -> Any:
        predictor = predictors[0]
        above, beside, between = (part.astype(predictor.dtype) for part in self._at_cuts)
        total = above.sum(axis=0) @ predictor
        if not self.gaps:
            return total - beside[0] @ softplus(predictor, xp)
        cuts = cut_points(log_gaps, xp)
        total += between @ xp.log(-xp.expm1(-xp.exp(log_gaps))) - above.sum(axis=1) @ cuts
        for k in range(self.gaps + 1):
            total -= beside[k] @ softplus(predictor - cuts[k], xp)
        return total

    def gradient(self, predictors: Floats, log_gaps: Floats) -> tuple[Floats, Floats]:
        above, beside, between = (part.astype(predictors.dtype) for part in self._at_cuts)
        chance = logistic(predictors - cut_points(log_gaps)[:, None])
        residual = above[..., None] - beside[..., None] * chance
        gaps = np.exp(log_gaps)
        through_cuts = self._cut_steps.T @ residual.sum(axis=1)
        return residual.sum(axis=0)[None], gaps * (between[:, None] / np.expm1(gaps) - through_cuts)

    def averaged(self, predictors: Floats, log_gaps: Floats, sd: Floats) -> float:
        nodes = predictors[..., None] + sd[..., None] * NODES.ravel()
        return float(self.log_likelihood(nodes, log_gaps[:, None]) @ NODE_WEIGHTS)

    def expand(self, predictors: Floats, log_gaps: Floats, sd: Floats) -> Expansion:
        above, beside, between = self._at_cuts
        chance = logistic(predictors - cut_points(log_gaps)[:, None] + sd * NODES)
        residual = above - beside * np.einsum("n,nkr->kr", NODE_WEIGHTS, chance)
        weight = beside * np.einsum("n,nkr->kr", NODE_WEIGHTS, chance * (1 - chance))

        gaps = np.exp(log_gaps)
        jacobian = self._cut_steps * gaps
        pull = between * gaps / np.expm1(gaps)
        of_gaps = np.diag(pull * gaps / -np.expm1(-gaps))
        return Expansion(
            slope=residual.sum(axis=0)[None],
            curvature=weight.sum(axis=0)[None, None],
            own_slope=pull - residual.sum(axis=1) @ jacobian,
            own_curvature=(jacobian.T * weight.sum(axis=1)) @ jacobian + of_gaps,
            cross_curvature=-(jacobian.T @ weight)[:, None],
        )


def binomial(successes: Floats, trials: Floats) -> Ordinal:
    """The binomial likelihood with a logit link. Both counts may be fractional."""
    return Ordinal(np.column_stack([trials - successes, successes]).astype(float))
