"""Figures of backtests of seats and of regions."""

from typing import Any

import numpy as np
import pandas as pd

from groundswell.errors import unknown
from groundswell.polls.text import horizon
from groundswell.present.figures import marks
from groundswell.present.figures.colours import GREY, MUTED, RED
from groundswell.present.figures.sheet import Caption, Plots
from groundswell.present.figures.words import PERCENT, Units, count, interval_name
from groundswell.present.polls.seats import SEATS


class _MissPlots(Plots):
    def _misses(
        self, table: pd.DataFrame, ax: Any, days: int | None, what: str, units: Units
    ) -> Any:
        """Every forecast's error with its interval, election by election."""
        days = table["days"].min() if days is None else days
        if days not in set(table["days"]):
            raise unknown("horizon", days, table["days"].unique())
        rows = table[table["days"] == days].sort_values(["date", "mean"], ascending=[True, False])
        election, hit = rows["date"].factorize()[0], rows["covered"].to_numpy() > 0
        held = f"{hit.sum():,} of {len(hit):,} held the result ({hit.mean():.0%})"
        caption = Caption(
            f"Did the forecasts of {what} hold?",
            f"Forecast minus result, in{units.step}, {horizon(days)}, with "
            f"{interval_name(self._fit.level)}s, from the largest to the smallest. A cross marks "
            f"an interval that missed: {held}.",
            f"{count(election.max() + 1, 'election')}. Forecasts used only what was known then.",
        )
        panels = self._open(ax, caption, height=3.2)
        ax, x = panels.ax, np.arange(len(rows)) + election * (1 + len(rows) / 100)
        low, high = rows["lower"] - rows["result"], rows["upper"] - rows["result"]
        width = np.clip(150 / len(rows), 0.6, 3)
        ax.vlines(x, low, high, np.where(hit, GREY, RED).tolist(), linewidth=width, alpha=0.7)
        for own, colour, marker, area in ((hit, MUTED, "o", 8), (~hit, RED, "X", 14)):
            marks.dots(ax, x[own], rows["error"][own], colour, width * area, marker=marker, alpha=1)
        marks.gap_axis(ax.yaxis, units, 7)
        middles = np.bincount(election, x) / np.bincount(election)
        every, years = len(middles) // 10 + 1, rows["date"].drop_duplicates().dt.year.astype(str)
        ax.set_xticks(middles[::every], years[::every])
        return panels.done(f"Interval plot. {held}.", rows)


class SeatBacktestPlots(_MissPlots):
    """The figures of a backtest of seats, as ``test.plot.<name>(ax=...)``."""

    def errors(self, *, ax: Any = None, days: int | None = None) -> Any:
        """Each party's error in seats at each election, by default at the shortest horizon."""
        return self._misses(self._fit.elections, ax, days, "seats", SEATS)


class RegionalBacktestPlots(_MissPlots):
    """The figures of a backtest of regions, as ``test.plot.<name>(ax=...)``."""

    def errors(self, *, ax: Any = None, days: int | None = None) -> Any:
        """Each error in each region at each election, by default at the shortest horizon."""
        return self._misses(self._fit.distinct, ax, days, "the regions", PERCENT)
