"""How well would this model have forecast the latest surveys, had it not seen them?"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from groundswell.cohorts.cells import Tally
from groundswell.cohorts.fitting import draw_curves
from groundswell.cohorts.questions import TrendTables
from groundswell.cohorts.spans import MOST_YEARS_AHEAD, waves_left_out
from groundswell.engine.arrays import Floats, Ints
from groundswell.errors import InputError
from groundswell.privacy import FEWEST_SHOWN
from groundswell.progress import progress
from groundswell.summaries import LEVEL

_DRAWS = 1000
_HORIZONS = {"1 to 4": (1, 4), "5 to 10": (5, 10), "over 10": (11, 99), "all": (1, 99)}


@dataclass(frozen=True, eq=False, repr=False)
class CohortBacktest:
    """Forecasts of surveys that the model had not seen.

    ``forecasts`` has a row for each cut and later survey. ``until`` is the last survey kept,
    ``observed`` is the later survey's own figure, and ``no_change`` is that of ``until``.
    """

    forecasts: pd.DataFrame

    def summary(self) -> pd.DataFrame:
        """By years ahead: the mean absolute errors, and the intervals' coverage and width."""
        table = self.forecasts.dropna(subset=["observed", "no_change"])
        scores = pd.DataFrame(
            {
                "error": (table["mean"] - table["observed"]).abs(),
                "no_change_error": (table["no_change"] - table["observed"]).abs(),
                "coverage": table["observed"].between(table["lower"], table["upper"]),
                "width": table["upper"] - table["lower"],
            }
        )
        parts = {k: scores[table["years_ahead"].between(*ends)] for k, ends in _HORIZONS.items()}
        rows = [
            {"years_ahead": name, "forecasts": len(part), **part.mean()}
            for name, part in parts.items()
            if len(part)
        ]
        return pd.DataFrame(rows, columns=["years_ahead", "forecasts", *scores])

    def __repr__(self) -> str:
        cuts = ", ".join(map(str, self.forecasts["until"].unique()))
        shown = self.summary().to_string(index=False, float_format="{:.3f}".format)
        return f"Forecasts from the surveys up to {cuts}, against the later ones\n\n{shown}"


class BacktestTables(TrendTables):
    """Refits of a fit's earlier cells, so a saved fit needs no respondents for them."""

    def backtest(
        self, waves: int | Iterable[int] | bool = True, *, level: float = LEVEL
    ) -> CohortBacktest:
        """Refit without the last ``waves`` surveys, and score the forecast beside "no change".

        Several numbers give several cuts. The default is 1, 2, 4 and so on, up to half the surveys.
        Forecasts are for the weighted sample, since they are scored against it. With ``adjust``,
        the surveys' figures are moved to the reference level, by the shifts of the whole fit.
        """
        sample = TrendTables(self.tally, self.curves, self.diagnostics)
        surveys = self._waves
        if isinstance(counts := waves_left_out("waves", waves), bool):
            counts = tuple(2**k for k in range(max(len(surveys) // 2, 1).bit_length()) if counts)
        if not counts or max(counts) > len(surveys) - 2:
            raise InputError(
                f"A backtest keeps at least two surveys and leaves out at least one, and this fit "
                f"has {len(surveys)}. Leave out fewer waves, or add surveys."
            )
        keys = ["year", *["category"] * bool(self.tally.outcome.categories)]
        observed, people = sample._sample_by_year(None)
        if self.tally.adjustments:
            observed = observed + self._to_reference(sample._years)
        trend = self._table({"year": sample._years}, {"observed": observed})
        trend = trend.assign(respondents=people.repeat(self.curves.columns))
        trend = trend.dropna(subset="observed")
        tables = []
        for until in progress(sorted({int(surveys[-1 - n]) for n in counts}), "backtest"):
            ahead = self._forecast_from(until, int(surveys[-1]), level)
            table = ahead.merge(trend, on=keys)
            then = trend[trend["year"] == until]
            table.insert(0, "until", until)
            table.insert(2, "years_ahead", table["year"] - until)
            # The last survey's figure is withheld if it is that of a handful of people.
            last = then["observed"].mask(then["respondents"] < FEWEST_SHOWN)
            tables.append(
                table.assign(no_change=np.resize(last if len(last) else np.nan, len(table)))
            )
        return CohortBacktest(pd.concat(tables, ignore_index=True))

    def _to_reference(self, years: Ints) -> Floats:
        """How far each year's sample would move, were it all at the reference level."""
        cells = self.tally.points
        row = np.searchsorted(years, cells.year)
        at_reference, as_asked = (
            self._averages(cells.cohort, cells.year, row, cells.weight, shift=shift)
            for shift in (None, cells.level)
        )
        return (at_reference - as_asked).mean(axis=-1)

    @property
    def _waves(self) -> Ints:
        return np.unique(self.tally.cells.year)

    def _forecast_from(self, until: int, last: int, level: float) -> pd.DataFrame:
        # Printing, tables and figures all ask for the same refits.
        if (until, level) not in self._earlier_forecasts:
            earlier = self._until(until)
            ahead = min(last - earlier.curves.grids["year"][-1], MOST_YEARS_AHEAD)
            self._earlier_forecasts[until, level] = earlier.forecast(ahead, level=level)
        return self._earlier_forecasts[until, level]

    @cached_property
    def _earlier_forecasts(self) -> dict[tuple[int, float], pd.DataFrame]:
        return {}

    def _until(self, year: int) -> TrendTables:
        """The same model, fitted to the surveys up to a year."""
        cells = earlier_cells(self.tally, year)
        return TrendTables(cells, *draw_curves(cells))


def earlier_cells(tally: Tally, year: int) -> Tally:
    """The cells up to a year, to be fitted with as few draws as a score needs."""
    cells = tally.cells.take(tally.cells.year <= year)
    if len(np.unique(cells.year)) < 2:
        raise InputError(f"A group has fewer than two surveys up to {year}. Leave out fewer waves.")
    draws = min(_DRAWS, tally.specification.draws)
    return replace(
        tally,
        specification=replace(tally.specification, draws=draws),
        cells=cells,
        cluster_sd=tally.cluster_sd[: len(np.unique(cells.year))],
        by_mode=None,
    )
