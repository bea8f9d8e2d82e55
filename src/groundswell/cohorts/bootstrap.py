"""Resampled respondents: how much would the estimates move in another sample?"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from groundswell.cohorts.clusters import sampling_units
from groundswell.cohorts.estimates import CohortEstimates
from groundswell.cohorts.fitting import refit
from groundswell.cohorts.respondents import Respondents, Rows
from groundswell.engine.arrays import Ints
from groundswell.engine.inference import generator
from groundswell.errors import InputError, unknown
from groundswell.progress import progress

_DRAWS = 400


def resampled_fits(
    respondents: Respondents, replicates: int, resample: str | None, seed: int
) -> Iterator[CohortEstimates]:
    """Quick refits of respondents, or clusters, drawn with replacement."""
    specification, rows, rng = respondents.specification, respondents.rows, generator(seed)
    resample = resample or ("clusters" if specification.cluster else "respondents")
    if resample not in ("respondents", "clusters"):
        raise unknown("way to resample", resample, ("respondents", "clusters"))
    if specification.published:
        raise InputError("Ready counts have no respondents to resample. Fit the respondents.")
    if resample == "clusters" and not specification.cluster:
        raise InputError("This fit has no clusters. Fit it with cluster= (--cluster).")
    units = sampling_units(rows) if resample == "clusters" else None
    for _ in progress(range(replicates), "bootstrap"):
        again = _by_weight(rows, rng) if units is None else _by_cluster(rows, *units, rng)
        seed = int(rng.integers(2**32))
        yield refit(respondents, again, method="laplace", draws=_DRAWS, seed=seed, cluster=None)


def _by_weight(rows: Rows, rng: np.random.Generator) -> Rows:
    picks = []
    for year in np.unique(rows.year):
        members = np.flatnonzero(rows.year == year)
        weight = rows.weight[members]
        picks.append(members.repeat(rng.multinomial(len(members), weight / weight.sum())))
    return replace(rows.take(np.concatenate(picks)), weight=np.ones(len(rows)))


def _by_cluster(rows: Rows, unit: Ints, stratum: Ints, rng: np.random.Generator) -> Rows:
    """Draw one unit fewer than each stratum has, and scale up to make the variance unbiased."""
    sizes = np.bincount(stratum)
    drawn = np.maximum(sizes - 1, 1)
    firsts = (np.cumsum(sizes) - sizes).repeat(drawn)
    times = np.bincount(firsts + rng.integers(sizes.repeat(drawn)), minlength=len(stratum))
    # Copies of rows, unlike larger weights, keep the Kish counts and so the amount of smoothing.
    copies = np.floor(times * (sizes / drawn)[stratum] + rng.random(len(stratum))).astype(int)
    return rows.take(np.arange(len(rows)).repeat(copies[unit]))
