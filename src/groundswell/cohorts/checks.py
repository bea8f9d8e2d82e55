"""Does the fit look like its data?"""

import numpy as np
import pandas as pd

from groundswell.cohorts.bootstrap import resampled_fits
from groundswell.cohorts.estimates import CohortEstimates
from groundswell.cohorts.specification import whole
from groundswell.engine.arrays import Floats
from groundswell.errors import unknown
from groundswell.summaries import LEVEL, normal_reach, summarise

_REPLICATES = 200


class CheckTables(CohortEstimates):
    """Comparisons of the cells with the fit, each cell at its own level of any adjusted column."""

    def predictive_check(self, *, level: float = LEVEL) -> pd.DataFrame:
        """Each cell's observed share beside the shares that the fit would produce there.

        ``mean``, ``sd``, ``lower`` and ``upper`` describe replicated shares, and ``z`` is the
        residual in those sds. ``rank`` places the observed share among the replicates, with ties
        broken at random. If the model is right, ranks are even or, since each cell helped to make
        the fit, bunch a little in the middle.
        """
        cells, observed = self.tally.cells, self._observed
        curves = self.curves.thinned(_REPLICATES)
        chance = curves.at(cells.cohort, cells.year, level=cells.level)(slice(None)).clip(0, 1)
        rng = np.random.default_rng([self.specification.seed, 1])
        size = np.maximum(np.rint(cells.kish), 1).astype(int)[:, None, None]
        replicates = rng.binomial(size, chance).astype("f4")
        # Weighted shares fall between whole counts: round them at random, keeping their mean.
        count = np.floor(observed * size[..., 0] + rng.random(observed.shape))[..., None]
        below, equal = (replicates < count).mean(axis=-1), (replicates == count).mean(axis=-1)

        columns = summarise(replicates / size.astype("f4"), level)
        mean = chance.mean(axis=-1, dtype=float)
        spread = chance.var(axis=-1)
        sd = np.sqrt(spread + np.maximum(mean * (1 - mean) - spread, 1e-12) / cells.kish[:, None])
        rank = below + equal * rng.random(observed.shape)
        columns |= {"mean": mean, "sd": sd, "z": (observed - mean) / sd, "rank": rank}
        return self._cell_table(columns)

    def shrinkage(self, *, level: float = LEVEL) -> pd.DataFrame:
        """Each cell's estimate, its distance from the observed share, and its interval's width."""
        cells = self.tally.cells
        columns = self._pointwise(cells.cohort, cells.year, cells.level, level)
        moved, width = np.abs(columns["mean"] - self._observed), columns["upper"] - columns["lower"]
        return self._cell_table(columns | {"shrinkage": moved, "width": width})

    def residuals(self, by: str = "cohort", *, level: float = LEVEL) -> pd.DataFrame:
        """Observed less fitted shares, pooled by ``"cohort"``, ``"year"`` or ``"age"``.

        ``lower`` and ``upper`` bound the residuals that sampling alone would give.
        """
        if by not in ("cohort", "year", "age"):
            raise unknown("axis", by, ("cohort", "year", "age"))
        cells = self.tally.cells
        places, group = np.unique(getattr(cells, by), return_inverse=True)
        trials = np.bincount(group, cells.trials)[:, None]
        counts = np.column_stack([np.bincount(group, each) for each in cells.counts.T])
        points, row = cells.points, group[cells.members[0]]
        draws = self._averages(points.cohort, points.year, row, points.trials, shift=points.level)
        observed, fitted = self._shown(counts / trials), draws.mean(axis=-1, dtype=float)
        sd = np.sqrt(np.maximum(fitted * (1 - fitted), 1e-12) / trials)
        reach = normal_reach(level) * sd
        columns = {"observed": observed, "fitted": fitted, "residual": observed - fitted}
        columns |= {"lower": -reach, "upper": reach, "z": (observed - fitted) / sd}
        sizes = {"respondents": np.bincount(group, cells.respondents), "trials": trials[:, 0]}
        return self._table({by: places, **sizes}, columns)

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
        replicates = whole("replicates", replicates, 2)
        fits = resampled_fits(self._respondents(survey), replicates, resample, seed)
        means = [self._shown(fit._mean_chances(*self._domain)) for fit in fits]
        spread, table = summarise(np.stack(means, axis=-1), level), self.surface(level=level)
        for name in ("sd", "lower", "upper"):
            table[f"bootstrap_{name}"] = spread[name].ravel()
        return table.assign(ratio=table["bootstrap_sd"] / table["sd"])

    @property
    def _observed(self) -> Floats:
        cells = self.tally.cells
        return self._shown(cells.counts / cells.trials[:, None])

    def _cell_table(self, columns: dict[str, Floats]) -> pd.DataFrame:
        cells = self.tally.cells
        keys = self.tally.keys() | {"respondents": cells.respondents, "trials": cells.trials}
        return self._table(keys, {"observed": self._observed} | columns)
