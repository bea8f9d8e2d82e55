"""How much would the surface move in another sample? A check on the Kish intervals."""

from dataclasses import replace

import numpy as np
import pandas as pd

from groundswell.cohorts.clusters import sampling_units
from groundswell.cohorts.estimates import Estimates
from groundswell.cohorts.fitting import refit
from groundswell.cohorts.respondents import Rows
from groundswell.cohorts.specification import whole
from groundswell.engine.arrays import Ints
from groundswell.engine.inference import generator
from groundswell.errors import InputError, unknown
from groundswell.progress import progress
from groundswell.summaries import LEVEL, summarise

_DRAWS = 400


class Bootstrap(Estimates):
    """Refits of resampled respondents."""

    def bootstrap(
        self,
        replicates: int = 100,
        *,
        resample: str | None = None,
        survey: pd.DataFrame | None = None,
        level: float = LEVEL,
        seed: int = 0,
    ) -> pd.DataFrame:
        """The surface, beside the spread of its estimate over refits of resampled data.

        Parameters
        ----------
        resample
            ``"respondents"`` draws them by weight within each survey year. ``"clusters"`` draws
            clusters within strata (Rao and Wu, 1988), and is the default for a fit that has them.
        survey
            The data frame that was fitted. Only a loaded fit needs it.

        Returns
        -------
        The surface, with ``bootstrap_sd``, ``bootstrap_lower``, ``bootstrap_upper`` and ``ratio``,
        the bootstrap's sd over the posterior's. Expect a ratio a little under 1, because the
        posterior also allows for what smoothing may hide. Well over 1, intervals are too narrow.
        """
        specification, rng = self.specification, generator(seed)
        resample = resample or ("clusters" if specification.cluster else "respondents")
        if resample not in ("respondents", "clusters"):
            raise unknown("way to resample", resample, ("respondents", "clusters"))
        if specification.trials:
            raise InputError("Ready counts have no respondents to resample. Fit the respondents.")
        if resample == "clusters" and not specification.cluster:
            raise InputError("This fit has no clusters. Fit it with cluster= (--cluster).")
        respondents = self._respondents(survey)
        rows = respondents.rows
        units = sampling_units(rows) if resample == "clusters" else None

        cohort, year = self._domain
        means = []
        for _ in progress(range(whole("replicates", replicates, 2)), "bootstrap"):
            again = _by_weight(rows, rng) if units is None else _by_cluster(rows, *units, rng)
            seed = int(rng.integers(2**32))
            fit = refit(respondents, again, method="laplace", draws=_DRAWS, seed=seed, cluster=None)
            means.append(fit._mean_chances(cohort, year))
        spread = summarise(np.stack([self._shown(each) for each in means], axis=-1), level)
        table = self.surface(level=level)
        for name in ("sd", "lower", "upper"):
            table[f"bootstrap_{name}"] = spread[name].ravel()
        return table.assign(ratio=table["bootstrap_sd"] / table["sd"])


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
