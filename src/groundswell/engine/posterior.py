"""What inference returns: equally weighted draws, and the checks that they passed."""

from dataclasses import dataclass, field
from typing import NamedTuple

from groundswell.engine.arrays import Floats


@dataclass(frozen=True)
class Diagnostics:
    """How the draws were made, and only those checks that apply to them.

    Attributes
    ----------
    sampler
        ``"importance sampling"``, ``"markov chains"``, ``"nuts"``, ``"laplace"``, or
        ``"direct"`` where a Gaussian model has no unknown scale.
    ess
        For each scale, the number of independent draws that would give its mean as precisely.
    """

    sampler: str
    ess: dict[str, float] = field(default_factory=dict)
    pareto_k: float | None = None
    r_hat: float | None = None
    tail_ess: float | None = None
    divergences: int | None = None
    chains: int = 1

    def __str__(self) -> str:
        checks = [
            ("lowest ESS {:,.0f}", min(self.ess.values(), default=None)),
            ("lowest tail ESS {:,.0f}", self.tail_ess),
            ("Pareto k {:.2f}", self.pareto_k),
            ("R-hat {:.3f}", self.r_hat),
            ("{} divergences", self.divergences),
        ]
        shown = [text.format(value) for text, value in checks if value is not None]
        return ", ".join([self.sampler, *shown])


class Draws(NamedTuple):
    """A solver's scales (draws, scales) and coefficients (draws, size), and their checks."""

    scales: Floats
    coefficients: Floats
    diagnostics: Diagnostics
    passed: bool = True


@dataclass(frozen=True, eq=False)
class Posterior:
    """Draws of a model's unknowns. Under ``method="laplace"`` the scales stay at their mode.

    Attributes
    ----------
    scales
        By name, each of shape (draws,).
    coefficients
        By term, each of shape (draws, size).
    """

    scales: dict[str, Floats]
    coefficients: dict[str, Floats]
    diagnostics: Diagnostics
