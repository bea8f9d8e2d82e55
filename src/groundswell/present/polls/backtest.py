"""Figures of a backtest."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from groundswell.polls.text import MODELS, horizon
from groundswell.present.figures import marks
from groundswell.present.figures.colours import BLUE, GREY, MARKERS, MUTED, RED, assign
from groundswell.present.figures.labels import label_lines
from groundswell.present.figures.sheet import Caption, Plots, name_panel
from groundswell.present.figures.words import (
    PERCENT,
    PROBABILITY,
    count,
    interval_name,
    number,
    span,
)

if TYPE_CHECKING:
    from groundswell.polls.scorecard import Backtest


class BacktestPlots(Plots):
    """The figures of a backtest, as ``test.plot.<name>(ax=...)``."""

    _fit: "Backtest"

    def _source(self) -> str:
        results = self._fit.elections.drop_duplicates(["date", "series"])
        return (
            f"{count(len(results), 'result')} in {count(results['date'].nunique(), 'election')}, "
            f"{span(results['date'].min().year, results['date'].max().year)}. Each estimate used "
            "only what was known at the time."
        )

    def _colours(self, colours: Mapping[str, Any] | None) -> Mapping[str, str]:
        return assign(MODELS, colours or self._chosen, [BLUE, RED, MUTED])

    def horizons(self, *, ax: Any = None, colours: Mapping[str, Any] | None = None) -> Any:
        """Each model's mean absolute error, by how far ahead it looked."""
        caption = Caption(
            "How the error grows with the days to go",
            "The average miss for a party, in percentage points. Lower is better.",
            self._source(),
        )
        panels = self._open(ax, caption, height=3.4)
        self._lines(panels.ax, self._fit.summary("days")["mae"].unstack(), "days", colours)
        panels.ax.set_xticks(self._fit.days)
        marks.name_axis(panels.ax.xaxis, "Days before the election")
        return panels.done()

    def _lines(self, ax: Any, errors: Any, x: str, colours: Mapping[str, Any] | None) -> None:
        chosen, lines = self._colours(colours), []
        for model, marker in zip(MODELS, MARKERS, strict=False):
            rows, style = errors[model].reset_index(name="mean"), {"marker": marker, "ms": 5}
            lines.append(marks.estimate(ax, rows, x, chosen[model], model, 0, **style))
        ax.set_ylim(0, 1.06 * errors.max(axis=None))
        marks.value_axis(ax.yaxis, ticks=5)
        label_lines(ax, lines, list(MODELS))

    def calibration(self, *, ax: Any = None, colours: Mapping[str, Any] | None = None) -> Any:
        """The share of results that intervals held, against the share that they promised."""
        table = self._fit.coverage().query("of == 'parties'")
        table = table.assign(held=table["coverage"] * table["results"])
        totals = table.groupby(["model", "level"], sort=False)[["held", "results"]].sum()
        held = (totals["held"] / totals["results"]).unstack(0)
        caption = Caption(
            "Were the intervals as sure as they said?",
            "The share of results that each size of interval held. Honest intervals lie on the "
            "dotted line, and overconfident ones below it.",
            self._source(),
        )
        panels, chosen = self._open(ax, caption, height=3.4), self._colours(colours)
        ax, levels = panels.ax, held.index.to_numpy()
        ax.plot(levels, levels, color=GREY, linestyle=":")
        lines = [ax.plot(levels, held[m], color=chosen[m], marker="o", ms=5)[0] for m in held]
        ax.set_ylim(0, 1.02)
        marks.value_axis(ax.yaxis, PROBABILITY, 6)
        ax.set_xticks(levels, [f"{level:.0%}" for level in levels])
        marks.name_axis(ax.xaxis, "Size of the interval")
        label_lines(ax, lines, list(held))
        ours = ", ".join(f"{share:.0%} at {level:.0%}" for level, share in held[MODELS[0]].items())
        return panels.done(f"Line chart. This model's intervals held {ours}.", held.reset_index())

    def errors(
        self, days: int | None = None, *, ax: Any = None, colours: Mapping[str, Any] | None = None
    ) -> Any:
        """Each model's mean absolute error at each election, by default at the shortest horizon."""
        test = self._fit.at(days or self._fit.days[0])
        overall, errors = test.summary()["mae"], test.summary("date")["mae"].unstack()
        means = ", ".join(f"{model} {number(each, 2)}" for model, each in overall.items())
        caption = Caption(
            f"How far off {horizon(test.days[0])}",
            "The average miss for a party, in percentage points. Lower is better. Over "
            f"all results: {means}.",
            self._source(),
        )
        panels = self._open(ax, caption, height=3.6)
        self._lines(panels.ax, errors, "date", colours)
        marks.date_axis(panels.ax, errors.index[0], errors.index[-1])
        return panels.done()

    def coverage(self, days: int | None = None, *, ax: Any = None) -> Any:
        """Every result's error with its interval, for each model that gives one."""
        test = self._fit.at(days or self._fit.days[0])
        table = test.elections.dropna(subset="covered").sort_values("date", kind="stable")
        models = dict(list(table.groupby("model", sort=False)))
        caption = Caption(
            "Did the intervals hold the results?",
            f"Estimate minus result in percentage points, with its {interval_name(self._fit.level)}"
            f", for each party {horizon(test.days[0])}. A cross marks an interval that missed.",
            self._source(),
        )
        layout = {"count": len(models), "columns": 1, "share": "xy"}
        panels, held = self._open(ax, caption, height=2.1, **layout), []
        for panel, (model, rows) in zip(panels.axes, models.items(), strict=True):
            election = rows["date"].factorize()[0]
            x, hit = np.arange(len(rows)) + election, rows["covered"].to_numpy() > 0
            low, high = rows["lower"] - rows["result"], rows["upper"] - rows["result"]
            width = np.clip(150 / len(rows), 0.8, 3)
            panel.vlines(
                x, low, high, np.where(hit, GREY, RED).tolist(), linewidth=width, alpha=0.7
            )
            for own, colour, marker in ((hit, MUTED, "o"), (~hit, RED, "X")):
                area = width * (8 if marker == "o" else 14)
                marks.dots(panel, x[own], rows["error"][own], colour, area, marker=marker, alpha=1)
            marks.gap_axis(panel.yaxis, PERCENT, 5)
            held.append(f"{model}: {hit.sum()} of {len(hit)} held ({hit.mean():.0%})")
            name_panel(panel, held[-1])
        middles = np.bincount(election, x) / np.bincount(election)
        every, years = len(middles) // 10 + 1, rows["date"].drop_duplicates().dt.year.astype(str)
        panels.ax.set_xticks(middles[::every], years[::every])
        return panels.done(f"Interval plots. {'; '.join(held)}.", table)
