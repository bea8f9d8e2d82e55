"""Surveys with a known truth, for tests and teaching."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from groundswell.engine.arrays import Floats, Ints, Seed
from groundswell.engine.counts import logistic
from groundswell.engine.inference import generator

_AGES = np.arange(18, 90)
_WAVES = 24


def simulate_survey(
    *,
    years: Iterable[int] = range(1980, 2021, 2),
    respondents: int = 1500,
    age_effect: float = 0.0,
    interaction: float = 0.0,
    year_noise: float = 0.05,
    baseline: float = 0.0,
    categories: int = 2,
    weight_spread: float = 0.0,
    seed: Seed = 0,
) -> pd.DataFrame:
    """A repeated survey whose true surface is drawn at random.

    The curves are sums of random sine waves, which is not how the model builds its own.

    Parameters
    ----------
    respondents
        In each year.
    age_effect, interaction, year_noise, baseline
        In logits: the sds of the age curve, of the cohort by period surface and of each year's
        noise, and the mean level. The cohort and period curves have sds of 0.5 and 0.3.
    weight_spread
        The sd of the weights' logarithms. At zero there is no ``weight`` column.

    Returns
    -------
    One row a respondent: ``year``, ``age``, ``answer`` from 0 up, and ``truth``, the chance of an
    answer above 0.
    """
    rng, waves = generator(seed), np.array(list(years))
    wave = np.repeat(np.arange(len(waves)), respondents)
    alive = logistic((72 - _AGES) / 9)
    age = rng.choice(len(_AGES), len(wave), p=alive / alive.sum())

    grid_year, grid_age = np.meshgrid(waves, _AGES, indexing="ij")
    cohort = grid_year - grid_age
    logits = baseline + 0.5 * _smooth(rng, cohort / 25) + 0.3 * _smooth(rng, grid_year / 12)
    logits += age_effect * _smooth(rng, grid_age / 18)
    logits += interaction * _smooth(rng, cohort / 22, grid_year / 16)
    logits += year_noise * rng.standard_normal((len(waves), 1))

    cuts = 1.1 * (np.arange(categories - 1) - (categories - 2) / 2)
    above = logistic(logits[wave, age][:, None] - cuts)
    answer = (rng.random((len(wave), 1)) < above).sum(axis=1)
    survey = pd.DataFrame({"year": waves[wave], "age": _AGES[age], "answer": answer})
    if weight_spread:
        survey["weight"] = rng.lognormal(0, weight_spread, len(wave))
    return survey.assign(truth=above[:, 0])


def _smooth(rng: np.random.Generator, *axes: Floats | Ints) -> Floats:
    """A random function with unit variance, which changes over about one unit of each axis."""
    angles = np.stack(axes, axis=-1) @ rng.standard_normal((len(axes), _WAVES))
    return np.sqrt(2 / _WAVES) * np.cos(angles + rng.uniform(0, 2 * np.pi, _WAVES)).sum(axis=-1)
