"""Numeric answers: normal about a mean, with a spread that may change with year, age and group."""

from dataclasses import dataclass, replace

import numpy as np

from groundswell.cohorts.cells import Cells, Tally
from groundswell.cohorts.clusters import numbered
from groundswell.cohorts.kinds import ANSWER_SD, Kind, Prior, Values, rounded
from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.expansion import Expandable
from groundswell.engine.model import Term
from groundswell.engine.normal import NormalMeans
from groundswell.errors import InputError

# The log variance is a quadratic in year and age. This is the prior sd of each coefficient, and
# the most that it may stray from its mean.
_SHAPE_SD, _MOST_LOG_RATIO = 0.5, 3.0
# Real answers have heavier tails than normal ones, so each tells less of a variance: not 1/2.
_INFORMATION = 0.25
# A pooled group's variance leans on that of all groups as if by this many answers.
_LEAN = 30
# The lowest or highest mean ends the scale if everyone gave it in so many cells, to so many sds.
_CELLS_AT_END, _SAME = 5, 1e-6
# Draws are kept in single precision.
_MOST_SDS_FROM_ZERO = 5000


@dataclass(frozen=True)
class Numeric(Kind):
    """A number, normal about ``centre + unit * predictor``.

    Attributes
    ----------
    centre, sd
        Of all the answers.
    years, ages, shape
        The sample's ranges, and the coefficients over them of the log of `relative_variance`.
    by_group
        Each pooled group's own multiple of that.
    floor, ceiling
        The ends of the scale, where the answers show them. No estimate passes them.
    """

    centre: float
    sd: float
    years: tuple[int, int]
    ages: tuple[int, int]
    shape: tuple[float, ...] = ()
    by_group: tuple[float, ...] = ()
    floor: float | None = None
    ceiling: float | None = None
    name = "normal"
    own_priors = ("log_noise",)

    @classmethod
    def of(cls, tally: Tally) -> "Numeric":
        cells = tally.cells
        assert cells.mean is not None
        assert cells.variance is not None
        centre, sd = float(np.average(cells.mean, weights=cells.trials)), cells.sd
        if abs(centre) > _MOST_SDS_FROM_ZERO * sd:
            raise InputError(
                f"The answers to {tally.specification.item!r} differ by about {sd:.2g} around "
                f"{centre:,.0f}, which rounding would hide. Subtract {centre:,.0f} from them."
            )
        unanimous = cells.variance < (_SAME * sd) ** 2
        floor, ceiling = (
            float(end)
            if np.sum(unanimous & (np.abs(cells.mean - end) < _SAME * sd)) >= _CELLS_AT_END
            else None
            for end in (cells.mean.min(), cells.mean.max())
        )
        years, ages = ((int(each.min()), int(each.max())) for each in (cells.year, cells.age))
        even = cls(centre, sd, years, ages, floor=floor, ceiling=ceiling)
        shaped = replace(even, shape=even._shape_in(cells))
        return replace(shaped, by_group=shaped._multiples_in(cells))

    def _powers(self, cohort: Ints, year: Ints) -> Floats:
        t, a = (
            np.interp(x, ends, [-1, 1])
            for x, ends in ((year, self.years), (year - cohort, self.ages))
        )
        return np.column_stack([np.ones(len(t)), t, a, t * t, a * a, t * a])

    def _shape_in(self, cells: Cells) -> tuple[float, ...]:
        """A gamma regression of the variances within cells, by Fisher scoring."""
        free = 1 - 1 / cells.respondents
        degrees, squares = cells.trials * free, cells.trials * np.asarray(cells.variance)
        if squares.sum() < 1e-9 * self.sd**2:
            return ()
        squares *= degrees.sum() / squares.sum()
        powers, ridge = self._powers(cells.cohort, cells.year), _SHAPE_SD**-2 / _INFORMATION
        information = (powers.T * degrees) @ powers + ridge * np.eye(powers.shape[1])
        shape = np.zeros(powers.shape[1])
        for _ in range(20):
            slope = powers.T @ (squares * np.exp(-powers @ shape) - degrees) - ridge * shape
            step = np.linalg.solve(information, slope)
            shape += step / max(1, np.abs(step).max())
        return tuple(shape.round(4).tolist())

    def _multiples_in(self, cells: Cells) -> tuple[float, ...]:
        """Each group's variance over the usual one, among people of one survey and decade."""
        if not cells.group.any():
            return ()
        peers, means = (
            numbered(cells.group, cells.year, cells.cohort // 10),
            self.observed(cells)[:, 0],
        )
        centres = np.bincount(peers, cells.trials * means) / np.bincount(peers, cells.trials)
        squares = cells.trials * (np.asarray(cells.variance) + (means - centres[peers]) ** 2)
        squares /= self.relative_variance(cells.cohort, cells.year, cells.group)
        free = cells.trials * (1 - 1 / np.bincount(peers, cells.respondents)[peers])
        if squares.sum() < 1e-9 * self.sd**2:
            return ()
        own = np.bincount(cells.group, squares) * free.sum() / squares.sum()
        multiples = (own + _LEAN) / (np.bincount(cells.group, free) + _LEAN)
        return tuple(multiples.clip(np.exp(-_MOST_LOG_RATIO)).round(4).tolist())

    def relative_variance(self, cohort: Ints, year: Ints, group: Ints) -> Floats:
        logs = self._powers(cohort, year) @ self.shape if self.shape else np.zeros(len(year))
        # A refit without some rows may lack the last groups.
        own = np.append(self.by_group, 1)[np.minimum(group, len(self.by_group))]
        return own * np.exp(logs.clip(-_MOST_LOG_RATIO, _MOST_LOG_RATIO))

    @property
    def unit(self) -> float:
        return self.sd / ANSWER_SD

    def likelihood(self, cells: Cells, prior: Prior) -> Expandable:
        means = rounded((self.observed(cells)[:, 0] - self.centre) / self.unit)
        variances = self.relative_variance(cells.cohort, cells.year, cells.group)
        trials = rounded(cells.trials / variances)
        scatter = round(float(np.sum(trials * cells.variance)) / self.unit**2, 3)
        answers = float(rounded(cells.trials).sum())
        return NormalMeans(means, trials, answers, scatter, ANSWER_SD, prior("log_noise"))

    def spread(self, part: Term, prior: Prior) -> list[Term]:
        if part.name == "cluster_error":
            return [replace(part, basis=np.asarray(part.basis) / self.unit)]
        return [part]

    def own_values(self, coefficients: Values) -> dict[str, Floats]:
        return {"noise_sd": self.sd * np.exp(coefficients["log_noise"].T)}

    def expected(self, predictors: Floats, values: Values) -> Floats:
        means = self.centre + self.unit * predictors
        return np.clip(means, self.floor, self.ceiling, out=means)

    def observed(self, cells: Cells) -> Floats:
        return np.asarray(cells.mean)[:, None]

    def variance(self, expected: Floats, values: Values) -> Floats:
        return np.full_like(expected, np.mean(values["noise_sd"] ** 2))
