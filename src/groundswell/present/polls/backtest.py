"""Figures of a backtest."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from groundswell.present.figures import marks
from groundswell.present.figures.colours import BLUE, GREY, MARKERS, MUTED, RED, assign
from groundswell.present.figures.labels import label_lines
from groundswell.present.figures.sheet import Caption, Plots, name_panel
from groundswell.present.figures.words import PERCENT, count, interval_name, number, span

if TYPE_CHECKING:
    from groundswell.polls.backtest import Backtest


class BacktestPlots(Plots):
    """The figures of a backtest, as ``test.plot.<name>(ax=...)``."""

    _fit: "Backtest"

    def _source(self) -> str:
        results = self._fit.elections.drop_duplicates(["date", "series"])
        return (
            f"{count(len(results), 'result')} in {count(results['date'].nunique(), 'election')}, "
            f"{span(results['date'].min().year, results['date'].max().year)}. Each estimate used "
            "only what was known on the eve of the vote."
        )

    def errors(self, *, ax: Any = None, colours: Mapping[str, Any] | None = None) -> Any:
        """Each model's mean absolute error at each election."""
        overall = self._fit.summary()["mae"]
        errors = self._fit.summary("date")["mae"].unstack()[overall.index]
        means = ", ".join(f"{model} {number(each, 2)}" for model, each in overall.items())
        chosen = assign(overall.index, colours or self._chosen, [BLUE, RED, MUTED])
        caption = Caption(
            "How far off on election eve",
            "Mean absolute error over the parties, in percentage points. Lower is better. Over "
            f"all results: {means}.",
            self._source(),
        )
        panels = self._open(ax, caption, height=3.6)
        ax, lines = panels.ax, []
        for model, marker in zip(errors, MARKERS, strict=False):
            rows, style = errors[model].reset_index(name="mean"), {"marker": marker, "ms": 5}
            lines.append(marks.estimate(ax, rows, "date", chosen[model], model, 0, **style))
        ax.set_ylim(0, 1.06 * errors.max(axis=None))
        marks.value_axis(ax.yaxis, ticks=5)
        marks.date_axis(ax, errors.index[0], errors.index[-1])
        label_lines(ax, lines, list(errors))
        return panels.done()

    def coverage(self, *, ax: Any = None) -> Any:
        """Every result's error with its interval, for each model that gives one."""
        table = self._fit.elections.dropna(subset="covered").sort_values("date", kind="stable")
        models = dict(list(table.groupby("model", sort=False)))
        caption = Caption(
            "Did the intervals hold the results?",
            f"Estimate minus result in percentage points, with its {interval_name(self._fit.level)}"
            ", for each party at each election. A cross marks an interval that missed.",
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
        return panels.done(f"Interval plots. {'; '.join(held)}.")
