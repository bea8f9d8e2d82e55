"""How many respondents each cell counts for in the likelihood.

A weight has to act between cells as well as inside them, or a cell of one person ignores it. So
weights are scaled over a whole wave, to add up to its effective size (Kish, 1965). The model
already tells groups, waves and ages apart, so what the weights do to those is divided out first:
it would cost precision and correct nothing.
"""

import numpy as np

from groundswell.cohorts.grid import kernel
from groundswell.engine.arrays import Floats, Ints

# Local means lean on wider ones, as if by this many respondents, so that a few people's weights
# are not divided by themselves.
_LEAN = 30
_AGE_BANDWIDTH = 4.0


def wave_trials(
    group: Ints, year: Ints, age: Ints, people: Floats, weight: Floats, kish: Floats
) -> Floats:
    """Each cell's trials, from its respondents, their total weight, and its own effective size."""
    wave, age = year - year.min(), age - age.min()
    sample = group * (wave.max() + 1) + wave

    def mean(totals: Floats, key: Ints) -> Floats:
        """For each cell, the mean over the respondents with its key."""
        return np.bincount(key, totals)[key] / np.bincount(key, people)[key]

    def leaning_sum(totals: Floats) -> Floats:
        return np.bincount(sample, totals)[sample] + _LEAN * mean(totals, group)

    weight = weight / mean(weight, wave)
    weight /= mean(weight, group)
    size = np.bincount(sample, people)[sample]
    weight /= mean(weight, sample) ** (size / (size + _LEAN))
    weight /= _mean_at_age(wave, age, people, weight)
    return weight * leaning_sum(weight) / leaning_sum(weight**2 / kish)


def _mean_at_age(wave: Ints, age: Ints, people: Floats, weight: Floats) -> Floats:
    """A kernel smooth of weights that average 1, in each wave, leaning on that of all waves."""
    shape = wave.max() + 1, age.max() + 1
    place = np.ravel_multi_index((wave, age), shape)
    near = kernel(np.arange(shape[1]), _AGE_BANDWIDTH)
    sums, sizes = (
        np.bincount(place, each, shape[0] * shape[1]).reshape(shape) @ near
        for each in (weight, people)
    )
    overall = (sums.sum(axis=0) + _LEAN) / (sizes.sum(axis=0) + _LEAN)
    return ((sums + _LEAN * overall) / (sizes + _LEAN))[wave, age]
