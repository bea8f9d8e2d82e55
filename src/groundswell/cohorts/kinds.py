"""Kinds of answer: each has a likelihood, and a link from its predictors to what tables show.

Predictors are logits, or of about the size of logits, so one set of priors serves every kind.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Any, ClassVar

import numpy as np

from groundswell.cohorts.cells import Cells, Tally
from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.counts import Ordinal, cut_points, logistic
from groundswell.engine.expansion import Expandable
from groundswell.engine.model import Term
from groundswell.engine.normal import NormalMeans

Prior = Callable[[str], float]
Values = Mapping[str, Floats]
Normals = Callable[[int], Floats]

# One answer's sd in a numeric item's predictor, as for a yes or no near 50%.
ANSWER_SD = 2.0
# A published percentage is first taken to be as precise as a sample of this size.
_USUAL_SAMPLE = 1000
_LEAST_SHARE = 0.0005


def rounded(values: Any) -> Any:
    """Sums in another order differ in their last bits, and would send the sampler another way."""
    return np.round(values * 2**20) / 2**20


@dataclass(frozen=True)
class Kind:
    """Yes or no. The other kinds change what they must.

    ``name`` is its name in a saved fit and in a fit's description. ``own_priors`` are the normal
    priors that its likelihood adds.
    """

    name: ClassVar[str] = "binomial"
    own_priors: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def of(cls, tally: Tally) -> "Kind":
        """With the settings that suit a whole survey."""
        return cls()

    @property
    def saved(self) -> list[Any]:
        """Its name and then its settings, whose order is part of the saved format."""
        return [self.name, *astuple(self)]

    @property
    def predictors(self) -> int:
        """How many predictors a point has."""
        return 1

    @property
    def columns(self) -> int:
        """How many numbers tables show at a point."""
        return 1

    @property
    def unit(self) -> float:
        """One unit of a predictor, in the units of effects: logits, or a numeric item's own."""
        return 1.0

    @property
    def contrasts(self) -> Floats:
        """The effects that tables show, as weights on the predictors: (effects, predictors)."""
        return np.array([[self.unit]])

    def notes(self, labels: Sequence[str]) -> list[str]:
        """What it has decided about the answers."""
        return []

    def likelihood(self, cells: Cells, prior: Prior) -> Expandable:
        """The likelihood of any cells of this item."""
        return Ordinal(rounded(cells.counts), prior("log_gap"))

    def likelihoods(self, cells: Cells, prior: Prior) -> list[Expandable]:
        """The same, as independent likelihoods of one predictor each."""
        return [self.likelihood(cells, prior)]

    def spread(self, part: Term, prior: Prior) -> list[Term]:
        """A term of one predictor, as the terms that it makes for all of them."""
        return [part]

    def shocks(self, part: str, sd: Floats, scales: Values, normals: Normals) -> Floats:
        """New innovations of a term with this sd, from ``normals(n)``: (steps, n, draws)."""
        return normals(self.predictors) * sd

    def forced(self, year: Ints) -> Ints:
        """1 or -1 where an answer's absence makes a chance 1 or 0: (years, predictors)."""
        return np.zeros((len(year), self.predictors), int)

    def own_values(self, coefficients: Values) -> dict[str, Floats]:
        """The likelihood's own unknowns (levels, draws), from the posterior's coefficients."""
        return {}

    def expected(self, predictors: Floats, values: Values) -> Floats:
        """What tables show for (points, predictors, draws): (points, columns, draws)."""
        return logistic(predictors)

    def observed(self, cells: Cells) -> Floats:
        """The same, in the cells: (cells, columns)."""
        return cells.counts[:, -self.columns :] / cells.trials[:, None]

    def variance(self, expected: Floats, values: Values) -> Floats:
        """The variance of one trial about its expected value."""
        return expected * (1 - expected)

    def relative_variance(self, cohort: Ints, year: Ints, group: Ints) -> Floats:
        """The multiple of `variance` that holds at each point."""
        return np.ones(len(year))


@dataclass(frozen=True)
class Proportional(Kind):
    """Ordered answers that one predictor moves together, past fixed cut points."""

    answers: int
    name = "ordered logistic"
    own_priors = ("log_gap",)

    @classmethod
    def of(cls, tally: Tally) -> "Proportional":
        return cls(len(tally.outcome.categories))

    @property
    def columns(self) -> int:
        return self.answers

    def own_values(self, coefficients: Values) -> dict[str, Floats]:
        return {"cut_point": cut_points(coefficients["log_gaps"].T)} if self.answers > 2 else {}

    def expected(self, predictors: Floats, values: Values) -> Floats:
        cuts = values["cut_point"][:, 0] if self.answers > 2 else np.zeros((1, 1), "f4")
        shares = np.ones((len(predictors), self.answers, predictors.shape[-1]), "f4")
        shares[:, :-1] = logistic(cuts - predictors)
        for answer in range(self.answers - 1, 0, -1):
            shares[:, answer] -= shares[:, answer - 1]
        return shares


@dataclass(frozen=True)
class Percent(Kind):
    """Percentages of unknown numbers of people. Their logits are normal, with a learnt noise.

    As in a sample, a share p has the variance ``noise_sd ** 2 * p * (1 - p)``.
    """

    name = "normal in logits"
    own_priors = ("log_noise",)

    def likelihood(self, cells: Cells, prior: Prior) -> Expandable:
        share = rounded(self.observed(cells)[:, 0]).clip(_LEAST_SHARE, 1 - _LEAST_SHARE)
        logits, weights = np.log(share / (1 - share)), share * (1 - share) * rounded(cells.trials)
        # Scaled so, a unit of weight tells as much as one respondent does of a yes or no.
        trials = weights * _USUAL_SAMPLE * ANSWER_SD**2
        return NormalMeans(logits, trials, len(share), 0, ANSWER_SD, prior("log_noise"))

    def own_values(self, coefficients: Values) -> dict[str, Floats]:
        return {"noise_sd": np.exp(coefficients["log_noise"].T) / _USUAL_SAMPLE**0.5}

    def variance(self, expected: Floats, values: Values) -> Floats:
        return expected * (1 - expected) * np.mean(values["noise_sd"] ** 2)
