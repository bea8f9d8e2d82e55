"""How much each respondent counts in the likelihood.

A weight has to act between cells as well as inside them, or a cell of one person ignores it. So
weights are scaled over a whole wave, to add up to its effective size (Kish, 1965). The model
already tells groups, waves and ages apart, so what the weights do to those is divided out first:
it would cost precision and correct nothing.
"""

import numpy as np

from groundswell.cohorts.respondents import Rows
from groundswell.engine.arrays import Floats, Ints

# Local means lean on wider ones, as if by this many respondents, so that a few people's weights
# are not divided by themselves.
_LEAN = 30
_AGE_BANDWIDTH = 4.0


def wave_counts(rows: Rows, inflation: Floats | float) -> Floats:
    """Each row's count. ``inflation`` is how many times clustering multiplies its variance."""
    wave = rows.year - rows.year.min()
    sample = rows.group * (wave.max() + 1) + wave
    weight = rows.weight / _mean(rows.weight, wave)
    if rows.group.any():
        weight /= _mean(weight, rows.group)
        size, own = np.bincount(sample)[sample], _mean(weight, sample)
        weight /= own ** (size / (size + _LEAN))
    weight /= _mean_at_age(weight, wave, rows.year - rows.cohort)

    def leaning_sum(values: Floats) -> Floats:
        return np.bincount(sample, values)[sample] + _LEAN * _mean(values, rows.group)

    return weight * leaning_sum(weight) / leaning_sum(weight**2 * inflation)


def _mean(values: Floats, key: Ints) -> Floats:
    """For each row, the mean of the rows with its key."""
    return np.bincount(key, values)[key] / np.bincount(key)[key]


def _mean_at_age(weight: Floats, wave: Ints, age: Ints) -> Floats:
    """A kernel smooth of weights that average 1, in each wave, leaning on that of all waves."""
    shape = wave.max() + 1, age.max() + 1
    place, ages = np.ravel_multi_index((wave, age), shape), np.arange(shape[1])
    kernel = np.exp(-0.5 * np.minimum(((ages[:, None] - ages) / _AGE_BANDWIDTH) ** 2, 100))
    sums, people = (
        np.bincount(place, each, np.prod(shape)).reshape(shape) @ kernel for each in (weight, None)
    )
    overall = (sums.sum(axis=0) + _LEAN) / (people.sum(axis=0) + _LEAN)
    return ((sums + _LEAN * overall) / (people + _LEAN))[wave, age]
