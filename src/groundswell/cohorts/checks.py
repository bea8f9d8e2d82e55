"""Does the fit look like its data?"""

import numpy as np
import pandas as pd

from groundswell.cohorts.agreement import AgreementTables
from groundswell.cohorts.bootstrap import resampled_fits
from groundswell.cohorts.specification import whole
from groundswell.engine.arrays import Floats
from groundswell.errors import InputError
from groundswell.summaries import LEVEL, summarise

_REPLICATES = 200


class CheckTables(AgreementTables):
    """Comparisons of the cells with the fit, each cell at its own level of any adjusted column."""

    def predictive_check(self, *, level: float = LEVEL) -> pd.DataFrame:
        """Each cell's observed share beside the shares that the fit would produce there.

        ``mean``, ``sd``, ``lower`` and ``upper`` describe replicated shares, and ``z`` is the
        residual in those sds. ``rank`` places the observed share among the replicates, with ties
        broken at random. If the model is right, ranks are even or, since each cell helped to make
        the fit, bunch a little in the middle.
        """
        cells, observed = self.tally.cells, self._observed
        expected = self._draws_at_cells(_REPLICATES)(slice(None))
        rng = np.random.default_rng([self.specification.seed, 1])
        noise = np.maximum(self._variance(expected), 1e-12) / self._sizes[:, None, None]
        if "noise_sd" in self.curves.values:
            replicates, seen = rng.normal(expected, np.sqrt(noise)), observed
        else:
            size = np.maximum(np.rint(cells.kish), 1).astype(int)[:, None]
            replicates = rng.binomial(size[..., None], expected.clip(0, 1)) / size[..., None]
            # Weighted shares fall between whole counts: round them at random, keeping their mean.
            seen = np.floor(observed * size + rng.random(observed.shape)) / size
        below, equal = replicates < seen[..., None], replicates == seen[..., None]
        rank = below.mean(axis=-1) + equal.mean(axis=-1) * rng.random(observed.shape)
        mean = expected.mean(axis=-1, dtype=float)
        sd = np.sqrt(expected.var(axis=-1) + noise.mean(axis=-1))
        columns = summarise(replicates.astype("f4"), level)
        columns |= {"mean": mean, "sd": sd, "z": (observed - mean) / sd, "rank": rank}
        return self._cell_table(columns)

    def shrinkage(self, *, level: float = LEVEL) -> pd.DataFrame:
        """Each cell's estimate, its distance from the observed share, and its interval's width."""
        cells, observed = self.tally.cells, self._observed
        columns = self.curves.summarised(
            len(cells.year), self._draws_at_cells(self.curves.draws), level
        )
        moved, width = np.abs(columns["mean"] - observed), columns["upper"] - columns["lower"]
        return self._cell_table(columns | {"shrinkage": moved, "width": width})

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
        cohort, year = self._domain
        means = [fit._means(fit._draws_at(cohort, year, None), len(year)) for fit in fits]
        spread, table = summarise(np.stack(means, axis=-1), level), self.surface(level=level)
        for name in ("sd", "lower", "upper"):
            table[f"bootstrap_{name}"] = spread[name].ravel()
        return table.assign(ratio=table["bootstrap_sd"] / table["sd"])

    @property
    def _observed(self) -> Floats:
        if not len(self.tally.cells.year):
            raise InputError("This group has no respondents to check against. Choose another.")
        return self._observed_in(self.tally.cells)

    def _cell_table(self, columns: dict[str, Floats]) -> pd.DataFrame:
        cells = self.tally.cells
        keys = self.tally.keys() | {"respondents": cells.respondents, "trials": cells.trials}
        return self._table(keys, {"observed": self._observed} | columns)
