"""The years after the last survey.

A forecast does not extend the period curve, whose latest bend says little about the next one.
Each cohort keeps the views that it has now, new cohorts replace old ones, and the times move
everyone together along a random path, as far as they have moved this item before. The constants
were chosen by ``benchmarks/studies/forecasts.py``.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from groundswell.cohorts.curves import Curves
from groundswell.cohorts.spans import MOST_YEARS_AHEAD
from groundswell.engine.arrays import Floats, Ints
from groundswell.errors import InputError

# For its first years in a survey, up to 25 in one of adults, a cohort follows today's age profile.
FORMATIVE_YEARS = 7
# The prior variance of the part of the gap between ages that people lose as they age.
AGEING_VARIANCE = 0.1
# A usual item's path moves this far in a year, in logits. It counts as so many years of history.
USUAL_STEP, USUAL_YEARS = 0.11, 20
# The path's spread levels off over this many years, and its tails are those of a Student t.
LEVELLING_YEARS, DEGREES_OF_FREEDOM = 80, 7
# History is read from changes over this many years, at the youngest ages, in a few draws.
_LAG, _MOST_AGES, _HISTORY_DRAWS = 8, 54, 40


@dataclass(frozen=True, eq=False)
class Outlook:
    """What a fit's history says of its future, for each of its predictors.

    Attributes
    ----------
    ageing
        From 0, if cohorts keep their views, to 1, if they take on those of their new age.
    period_step
        A square root of the covariance of a year's move in the path that all cohorts share.
    cohort_step
        The sd of the step from one year of birth to the next.
    """

    curves: Curves
    ageing: Floats
    period_step: Floats
    cohort_step: Floats

    @classmethod
    def of(cls, curves: Curves) -> "Outlook":
        """Learn from the smooth surface, at the ages where most respondents are."""
        years, ages = curves.grids["year"], curves.grids["age"]
        cadence = int(years[1] - years[0])
        ages = np.arange(ages[0], ages[0] + max(min(len(ages), _MOST_AGES), cadence + 1))
        year, age = (each.ravel() for each in np.meshgrid(years, ages, indexing="ij"))
        past = curves.thinned(_HISTORY_DRAWS).predictors(year - age, year, noise=False)(slice(None))
        past = past.reshape(len(years), len(ages), *past.shape[1:]).astype(float)

        # In logits a year: how the same cohorts moved, and what their replacement added.
        moves = (past[1:, cadence:] - past[:-1, :-cadence]).mean(axis=1)
        # While an answer is not on offer, nothing is learnt of its curve.
        seen = curves.kind.forced(years) == 0
        moves *= (seen[1:] & seen[:-1])[..., None]
        drift = moves.mean(axis=(0, 2)) / cadence
        replacement = (past[:, :-1] - past[:, 1:]).mean(axis=(0, 1, 3))
        path, span = np.cumsum([0 * moves[0], *moves], axis=0), years[-1] - years[0]
        steps = int(np.clip(_LAG // cadence, 1, len(moves)))
        lag, changes = steps * cadence, path[steps:] - path[:-steps]

        # A drift that cancels replacement is ageing, unless the path wanders enough to give it.
        wander = ((changes - lag * drift[:, None]) ** 2).mean(axis=(0, 2)) / lag
        wander = (wander * span + (USUAL_STEP / 3) ** 2 * _LAG) / (span + _LAG)
        ageing = -replacement * drift / (replacement**2 + wander / span / AGEING_VARIANCE)
        ageing = np.clip(ageing, 0, 1)

        misses = np.hstack(list(changes + lag * (ageing * replacement)[:, None]))
        own = misses @ misses.T / misses.shape[1] / lag
        usual = USUAL_STEP**2 * np.eye(len(own))
        covariance = (own * span + usual * USUAL_YEARS) / (span + USUAL_YEARS)
        apart = min(_LAG, len(ages) - 1)
        gaps = past[-1, apart:] - past[-1, :-apart]
        cohort_step = np.sqrt((gaps**2).mean(axis=(0, 2)) / apart)
        return cls(curves, ageing, np.linalg.cholesky(covariance), cohort_step)

    def predictors(
        self, cohort: Ints, year: Ints, *, noise: bool = True, level: Ints | None = None
    ) -> Callable[[slice], Floats]:
        """As `Curves.predictors`, for points in any year up to the limit."""
        curves, last = self.curves, int(self.curves.grids["year"][-1])
        ahead, age = np.maximum(year - last, 0), year - cohort
        _check_horizon(int(year.max()), last)
        # Each future point takes its views from people in the last survey: its own cohort or,
        # if that was too young to have settled, the nearest that had.
        settled = min(curves.grids["age"][0] + FORMATIVE_YEARS, curves.grids["age"][-1])
        stand_in = np.maximum(age - ahead, np.minimum(age, settled))
        younger_by = stand_in - (age - ahead)
        now = np.minimum(year, last)
        kept = curves.predictors(now - stand_in, now, noise=False, level=level)
        aged = curves.predictors(now - age, now, noise=False, level=level)

        path, births = self._paths()
        years, place = np.unique(year, return_inverse=True)
        shared = path[np.maximum(years - last, 0)]
        if noise:
            at = np.full_like(years, last - settled), years
            shared += curves.predictors(*at)(slice(None))
            shared -= curves.predictors(*at, noise=False)(slice(None))
        ageing = self.ageing[:, None].astype("f4")

        def evaluate(run: slice) -> Floats:
            own = kept(run) + births[younger_by[run]]
            return own + ageing * (aged(run) - own) + shared[place[run]]

        return evaluate

    def _paths(self) -> tuple[Floats, Floats]:
        """The period path by years ahead, and the cohorts' path by years of birth, from zero."""
        # All fits share these numbers, as the groups of one survey share one future.
        rng, draws = np.random.default_rng(0), self.curves.draws
        tails = np.sqrt(DEGREES_OF_FREEDOM / rng.chisquare(DEGREES_OF_FREEDOM, draws))
        shocks = rng.standard_normal((2, MOST_YEARS_AHEAD + 1, len(self.ageing), draws), "f4")
        shocks[:, 0] = 0
        fading = np.exp(-np.arange(MOST_YEARS_AHEAD + 1) / (2 * LEVELLING_YEARS))[:, None, None]
        period = np.cumsum(self.period_step @ shocks[0] * fading * tails, axis=0, dtype="f4")
        return period, np.cumsum(self.cohort_step[:, None] * shocks[1], axis=0, dtype="f4")


def _check_horizon(year: int, last: int) -> None:
    if year - last > MOST_YEARS_AHEAD:
        raise InputError(
            f"{year} is {year - last} years after the last survey, {last}, and the limit of a "
            f"forecast's horizon is {MOST_YEARS_AHEAD} years. Choose an earlier year."
        )
