"""How far polls miss, and how far opinion moves, as measured at elections in many countries.

Sizes are in the units of `Link`: points, for a share near 50%. docs/validation.md says how they
were chosen.
"""

from typing import Any

import numpy as np

from groundswell.engine.arrays import Floats, Ints

DEGREES = 6
"""Of the Student t distributions of the shared error and of future movement."""

ERROR_SD = 2.5
RECORD_WEIGHT = 12
"""How many of a country's own errors count for as much as `ERROR_SD` does."""

NEW_PARTY_ERROR, NEW_PARTY_MOVEMENT = 1.25, 1.6
SIZE_POWER, THIN_POWER = 0.35, 0.06
FUTURE_STEP, STEP_POWER = 0.26, 0.35
MOST_PULL, LATE_SWING = 0.23, 0.2

LATE_SWING_DAYS = 14
_LATE_SWING_FADE, _PULL_DAYS = 60, 200
_SMALL_BELOW, _SMALLEST = 50, 15
_USUAL_POLLS, _FEWEST_POLLS, _MOST_POLLS, _USUAL_STEP = 30, 3, 200, 0.17


def error_sd(level: Any, polls_in_year: Any, new: Any) -> Any:
    """The shared error's sd for a party at this level, before its country's record is heard."""
    size = np.clip(np.minimum(level, 50 * np.pi - level), _SMALLEST, _SMALL_BELOW) / _SMALL_BELOW
    thin = _USUAL_POLLS / np.clip(polls_in_year, _FEWEST_POLLS, _MOST_POLLS)
    return ERROR_SD * size**SIZE_POWER * thin**THIN_POWER * NEW_PARTY_ERROR**new


def record(squares: Floats) -> float:
    """What the squares of a country's standardised past errors multiply that sd by."""
    return float(np.sqrt((RECORD_WEIGHT + squares.sum()) / (RECORD_WEIGHT + squares.size)))


def future_step(step: Floats) -> Floats:
    """The daily sd on the way to an election. A calm past promises little, so it is shrunk."""
    return FUTURE_STEP * (step / _USUAL_STEP) ** STEP_POWER


def pull(days: Ints) -> Floats:
    """The share of its gap to the last result that a party closes in so many days."""
    return MOST_PULL * -np.expm1(-days / _PULL_DAYS)


def late_swing(days: Ints) -> Floats:
    """The share of the last `LATE_SWING_DAYS`' movement that goes on to an election so far off."""
    return LATE_SWING * np.exp(-days / _LATE_SWING_FADE)


def heavy(rng: np.random.Generator, count: int) -> Floats:
    """Factors that turn normal draws into Student t ones of the same sd.

    They cover their distribution evenly, and neighbours share one, as antithetic pairs should.
    """
    from scipy.special import chdtri

    pairs = (count + 1) // 2
    chances = (rng.permutation(pairs) + 0.5) / pairs
    return np.sqrt((DEGREES - 2) / chdtri(DEGREES, chances)).repeat(2)[:count].astype(np.float32)
