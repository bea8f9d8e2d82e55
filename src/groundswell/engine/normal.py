"""The likelihood of means of normal answers, whose sd is learnt.

The sd is ``noise * exp(s)``, with s the likelihood's one parameter. For `Gaussian`, in contrast,
the noise is a formula in the scales, and every set of scales takes a new pass over the rows.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np

from groundswell.engine.arrays import Floats
from groundswell.engine.expansion import Expansion
from groundswell.engine.few_normals import FewNormalsSolver
from groundswell.engine.merging import expansion_solver
from groundswell.engine.model import Model, Scale, Solver, Term

# As a share of the prior's noise. Values that lie exactly on the surface would drive it to zero.
_LEAST_NOISE = 0.005
# With fewer answers, importance sampling often fails on the uncertain noise.
_FEWEST_TO_EXPAND = 80


@dataclass(frozen=True, eq=False)
class NormalMeans:
    """Each row is the mean of ``trials`` answers, which may be fractional.

    Parameters
    ----------
    answers, scatter
        How many answers all the rows hold, and the sum of their squares about their rows' means.
    noise, log_noise_sd
        The prior of one answer's sd is log-normal, with this median and spread.
    """

    means: Floats
    trials: Floats
    answers: float
    scatter: float
    noise: float
    log_noise_sd: float = 1.0
    scales: tuple[Scale, ...] = ()

    @cached_property
    def parameters(self) -> tuple[Term, ...]:
        return (Term("log_noise", None, np.eye(1), spread=lambda *_: self.log_noise_sd),)

    def solver(self, model: Model, start: Floats | None) -> Solver:
        if self.answers < _FEWEST_TO_EXPAND:
            return FewNormalsSolver(model, self, start)
        return expansion_solver(model, start)

    def observe(self, pm: Any, prefix: str, predictors: Any, unknowns: Mapping[str, Any]) -> None:
        import pytensor.tensor as pt

        pm.Potential(prefix + "data", self.log_likelihood(predictors, unknowns["log_noise"], pt))

    def squares(self, predictors: Any, spread: float = 0) -> Any:
        """The sum of squared residuals, in units of the prior's noise."""
        means, trials = self.means.astype(predictors.dtype), self.trials.astype(predictors.dtype)
        between = ((predictors[0].T - means) ** 2 @ trials).astype("float64")
        return (between + self.scatter + spread) / self.noise**2 + self.answers * _LEAST_NOISE**2

    def log_likelihood(self, predictors: Any, own: Any, xp: ModuleType = np) -> Any:
        return self._log_density(self.squares(predictors), own[0].astype("float64"), xp)

    def _log_density(self, squares: Any, log_noise: Any, xp: ModuleType = np) -> Any:
        return -self.answers * log_noise - squares * xp.exp(-2 * log_noise) / 2

    def gradient(self, predictors: Floats, own: Floats) -> tuple[Floats, Floats]:
        precision = np.exp(-2 * own)
        residual = (self.means[:, None] - predictors) * (self.trials / self.noise**2)[:, None]
        in_rows = (residual * precision).astype(predictors.dtype)
        return in_rows, self.squares(predictors) * precision - self.answers

    def averaged(self, predictors: Floats, own: Floats, sd: Floats) -> float:
        squares = self.squares(predictors, np.sum(self.trials * sd**2))
        return float(self._log_density(squares, own[0]))

    def expand(self, predictors: Floats, own: Floats, sd: Floats) -> Expansion:
        precision = np.exp(-2 * own)
        weight = self.trials * precision / self.noise**2
        squares = self.squares(predictors, np.sum(self.trials * sd**2)) * precision
        return Expansion(
            slope=weight * (self.means - predictors),
            curvature=weight[None, None],
            own_slope=squares - self.answers,
            own_curvature=(squares + self.answers)[None],
            cross_curvature=np.zeros((1, 1, len(weight))),
        )
