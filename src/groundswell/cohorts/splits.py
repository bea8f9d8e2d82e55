"""Several answers as a tree of yes/no choices, each with its own predictor.

The answers are split in two, and each side again, until every answer stands alone. An answer's
share is the product of the chances on the way to it, so the shares sum to one, and the
multinomial likelihood is a product of binomials.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from groundswell.cohorts.cells import Cells, Tally
from groundswell.cohorts.kinds import Kind, Normals, Prior, Values, rounded
from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.blocks import Binomials
from groundswell.engine.counts import binomial, logistic
from groundswell.engine.expansion import Expandable
from groundswell.engine.model import Scale, Term
from groundswell.engine.priors import Exponential

# The size of the answers' departures from each shared term, in units of their scale. Slopes are
# by the year. The sizes are typical ratios in four long GSS items, to which fits are insensitive.
_DEPARTURES = {
    "cohort_slope": 0.07,
    "period_slope": 0.07,
    "cohort_curve": 0.013,
    "period_curve": 0.033,
    "age_curve": 0.013,
    "shift": 0.3,
}
_UNSHARED = {"intercept", "cluster_error"}
# An answer that nobody gave was not on offer, if the next survey would predict this many.
_CLEAR_ABSENCE = 10
_NO_YEAR = 0, 9999

Split: TypeAlias = tuple[tuple[int, ...], tuple[int, ...]]


def _absences(cells: Cells) -> tuple[tuple[int, int, int], ...]:
    """Find the times when an answer did not exist, as for a party before its founding.

    A smooth curve in logits cannot leap from nothing, and trying would roughen all the others.
    """
    years, wave = np.unique(cells.year, return_inverse=True)
    sizes, bounds = np.bincount(wave, cells.trials), [_NO_YEAR[0], *years.tolist(), _NO_YEAR[1]]
    gaps, clear = [], set()
    for answer, counts in enumerate(cells.counts.T):
        shares = np.pad(np.bincount(wave, counts) / sizes, 1)
        edges = np.diff(shares[1:-1] == 0, prepend=False, append=False)
        for start, stop in np.flatnonzero(edges).reshape(-1, 2):
            # The smaller survey of a pair limits what the pair can show.
            before = shares[start] * sizes[max(start - 1, 0) : start + 1].min()
            after = shares[stop + 1] * sizes[stop - 1 : stop + 1].min()
            gaps.append((answer, bounds[start], bounds[stop + 1]))
            if max(before, after) >= _CLEAR_ABSENCE:
                clear.add(gaps[-1][1:])
    # A rarer answer that is missing from just the same surveys came with the same new question.
    return tuple(gap for gap in gaps if gap[1:] in clear)


@dataclass(frozen=True)
class Unordered(Kind):
    """Answers with no order. Every split has its own terms, and they share only their scales.

    Attributes
    ----------
    splits
        The answers on the lower and the upper side of each split, parents first.
    shares
        Each answer's share of the whole sample.
    absences
        Each answer that was not on offer for a time, and the surveys before and after that time.
    """

    splits: tuple[Split, ...]
    shares: tuple[float, ...]
    cadence: int
    absences: tuple[tuple[int, int, int], ...] = ()
    name = "multinomial"

    @classmethod
    def of(cls, tally: Tally) -> "Unordered":
        totals = rounded(tally.cells.counts).sum(axis=0)
        # A refit may lack a rare answer.
        totals[totals == 0] = 0.5
        shares = tuple((totals / totals.sum()).tolist())
        cadence = tally.specification.cadence
        return cls(tuple(cls._tree(shares)), shares, cadence, _absences(tally.cells))

    @staticmethod
    def _tree(shares: tuple[float, ...]) -> list[Split]:
        """The commonest answer against the rest, and so on, however the answers were listed."""
        order = tuple(sorted(range(len(shares)), key=lambda answer: -shares[answer]))
        return [(order[k : k + 1], order[k + 1 :]) for k in range(len(order) - 1)]

    @property
    def predictors(self) -> int:
        return len(self.splits)

    @property
    def columns(self) -> int:
        return len(self.shares)

    @cached_property
    def sides(self) -> Floats:
        """Which answers are below and above each split: (2, splits, answers)."""
        answers = np.arange(self.columns)
        return np.array(
            [[np.isin(answers, s[side]) for s in self.splits] for side in (0, 1)], float
        )

    @cached_property
    def _information(self) -> Floats:
        """What one respondent tells of each split's logit."""
        below, above = self.sides @ self.shares
        return below * above / (below + above)

    @property
    def contrasts(self) -> Floats:
        """Each answer's log odds against all others, to first order about the sample's shares."""
        below, above = (self.sides @ self.shares)[..., None]
        in_logs = (self.sides[1] * below - self.sides[0] * above) / (below + above)
        return (in_logs / (1 - np.array(self.shares))).T

    def forced(self, year: Ints) -> Ints:
        offered = np.ones((len(year), self.columns))
        for answer, before, after in self.absences:
            offered[(year > before) & (year < after), answer] = 0
        below, above = np.sign(offered @ self.sides.mT)
        return (above - below).astype(int)

    def notes(self, labels: Sequence[str]) -> list[str]:
        found = []
        for answer, *ends in self.absences:
            sides = zip(("after", "before"), ends, strict=True)
            when = " and ".join(f"{side} {year}" for side, year in sides if year not in _NO_YEAR)
            found.append(f"{labels[answer]} {when}")
        return [
            f"Nobody answered {'; '.join(found)}. That is too sudden for chance, so it is taken "
            "that the answer was not on offer then, and its share is zero."
        ] * bool(found)

    def _counts(self, cells: Cells) -> Floats:
        """Below and above each split, where there was a choice: (2, splits, cells)."""
        return self.sides @ rounded(cells.counts).T * (self.forced(cells.year).T == 0)

    def likelihood(self, cells: Cells, prior: Prior) -> Expandable:
        if self.predictors == 1:
            return self.likelihoods(cells, prior)[0]
        below, above = self._counts(cells)
        return Binomials(above, below + above)

    def likelihoods(self, cells: Cells, prior: Prior) -> list[Expandable]:
        below, above = self._counts(cells)
        return list(map(binomial, above, below + above))

    def spread(self, part: Term, prior: Prior) -> list[Term]:
        sizes = np.ones(self.predictors)
        if part.name == "cluster_error":
            # Its size is for an ordered logit. Each split is taken to have the same design effect.
            sizes = np.sqrt((1 - np.sum(np.power(self.shares, 3))) / 3 / self._information)
        return [
            replace(
                part,
                name=f"{part.name}_{k + 1}",
                basis=size * np.asarray(part.basis),
                predictors=tuple(only),
            )
            for k, (size, only) in enumerate(zip(sizes, np.eye(len(sizes)).tolist(), strict=True))
        ]

    def expected(self, predictors: Floats, values: Values) -> Floats:
        shares = np.empty((len(predictors), self.columns, predictors.shape[-1]), predictors.dtype)
        # A side's share waits in the column of its first answer until that side is split.
        shares[:, self.splits[0][0][0]] = 1
        for k, ((lower, *_), (upper, *_)) in enumerate(self.splits):
            np.multiply(shares[:, lower], logistic(predictors[:, k]), out=shares[:, upper])
            shares[:, lower] -= shares[:, upper]
        return shares


@dataclass(frozen=True)
class Ordered(Unordered):
    """Ordered answers. The splits share their terms, and each departs from them by learnt amounts.

    Under proportional odds, a unit step in the logit moves a split's logit by exactly the share
    of answers that reach the split. So the shared terms enter each split times that share.
    """

    name = "ordered with departures"

    @staticmethod
    def _tree(shares: tuple[float, ...]) -> list[Split]:
        """Each stretch of the scale is split as evenly as it can be."""
        found, waiting = [], [tuple(range(len(shares)))]
        while waiting:
            if len(stretch := waiting.pop()) > 1:
                below = np.cumsum([shares[answer] for answer in stretch])
                cut = 1 + int(np.abs(below[:-1] - below[-1] / 2).argmin())
                found.append((stretch[:cut], stretch[cut:]))
                waiting += found[-1]
        return found

    @cached_property
    def _reach(self) -> Floats:
        return self.sides.sum(axis=0) @ self.shares

    @property
    def contrasts(self) -> Floats:
        """The one logit that moves the whole scale most nearly as the splits do."""
        weights = self._information * self._reach
        return weights[None] / (weights @ self._reach)

    def spread(self, part: Term, prior: Prior) -> list[Term]:
        if part.name in _UNSHARED:
            return super().spread(part, prior)
        basis = np.asarray(part.basis)
        if part.name.endswith("_slope"):
            basis = basis / prior("slope_" + part.name.removesuffix("_slope"))
        name, size = self._departure(part.name)
        scales = () if part.name == "shift" else (Scale(name, Exponential(prior(name))),)
        departures = super().spread(replace(part, basis=basis * size, scales=scales), prior)
        return [replace(part, predictors=tuple(self._reach.tolist())), *departures]

    def _departure(self, part: str) -> tuple[str, float]:
        """The scale of the departures from a shared term, and their size in it on this grid."""
        power = {"period_slope": 1, "period_curve": 1.5}.get(part, 0)
        scale = "sigma_answer_year" if part == "year_noise" else "sigma_answer"
        return scale, _DEPARTURES.get(part, 1.0) * self.cadence**power

    def shocks(self, part: str, sd: Floats, scales: Values, normals: Normals) -> Floats:
        name, size = self._departure(part)
        if name not in scales:
            return super().shocks(part, sd, scales, normals)
        return (
            normals(1) * sd * self._reach[:, None] + normals(self.predictors) * size * scales[name]
        )
