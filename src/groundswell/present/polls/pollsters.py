"""How the pollsters differ."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from groundswell.errors import InputError
from groundswell.present.figures import marks
from groundswell.present.figures.colours import GREY, INK, for_text
from groundswell.present.figures.sheet import Caption, name_panel
from groundswell.present.figures.words import PERCENT, number, plain
from groundswell.present.polls.subject import FitPlots, yardstick

_ROW, _MOST_COLUMNS = 0.2, 4


class PollsterPlots(FitPlots):
    """House effects and residuals. ``most`` limits a figure to the busiest pollsters."""

    def house_effects(
        self,
        series: Any = None,
        *,
        ax: Any = None,
        most: int | None = None,
        colours: Mapping[str, Any] | None = None,
        level: float | None = None,
    ) -> Any:
        """Each pollster's lean, in a panel for each series, ordered by the first."""
        names, chosen = self._series(series), self._colours(colours)
        rows = math.ceil(len(names) / _MOST_COLUMNS)
        counts, note = self._busiest(names, max(30 // rows, 10) if most is None else most)
        table = self._table("house_effects", level)
        table = table[table["pollster"].isin(counts.index) & table["series"].isin(names)]
        leading = table[table["series"] == names[0]].set_index("pollster")["mean"]
        firms = leading.reindex(counts.index).sort_values(ascending=False).index
        caption = Caption(
            "How each pollster leans",
            f"House effects in percentage points, with {self._interval(level)}s. To the right of "
            f"zero, a pollster reads higher than {yardstick(self._fit)}.",
            f"Brackets give each pollster’s number of polls. {note}",
            plain(names[0]) if len(names) == 1 else "",
        )
        layout = {"count": len(names), "columns": _MOST_COLUMNS, "share": "xy"}
        panels = self._open(ax, caption, height=0.85 + _ROW * len(firms), **layout)
        columns = math.ceil(len(names) / rows)
        for panel, name in zip(panels.axes, names, strict=True):
            own = table[table["series"] == name]
            marks.ranges(panel, firms.get_indexer(own["pollster"]), own, chosen[name])
            marks.gap_axis(panel.xaxis, PERCENT, 8 // columns + 1)
            if len(names) > 1:
                name_panel(panel, plain(name), for_text(chosen[name]))
        marks.name_rows(panels.axes, list(map(plain, firms)), counts[firms])
        ends = leading.sort_values().iloc[[0, -1]].items() if len(leading) else ()
        reach = " to ".join(f"{PERCENT.gap(lean)} ({plain(firm)})" for firm, lean in ends)
        return panels.done(
            f"Dot plot. For {plain(names[0])}, leans run from {reach} points.", table
        )

    def _fitted(self, series: Any) -> str:
        if (name := self._one(series)) in self._fit.options.derived:
            raise InputError(f"{name} is derived, so it has no model of its own. Plot its parts.")
        return name

    def house_drift(
        self,
        series: Any = None,
        *,
        ax: Any = None,
        most: int = 9,
        colours: Mapping[str, Any] | None = None,
        level: float | None = None,
    ) -> Any:
        """Each pollster's lean over time on one series, in a panel of its own."""
        name = self._fitted(series)
        counts, note = self._busiest([name], most)
        table = self._table("house_drift", level)
        table = table[(table["series"] == name) & table["pollster"].isin(counts.index)]
        fixed = "" if self._fit.options.drift else " This model holds each lean constant."
        caption = Caption(
            "How the leans have drifted",
            f"House effects in percentage points while each pollster was polling, with "
            f"{self._interval(level)}s. Zero is {yardstick(self._fit)}.{fixed}",
            note,
            plain(name),
        )
        height = 2.4 if len(counts) <= 3 else 1.5
        panels = self._open(ax, caption, height=height, count=len(counts), share="xy")
        colour = self._colours(colours)[name]
        for panel, firm in zip(panels.axes, counts.index, strict=True):
            own = table[table["pollster"] == firm]
            marks.gap_panel(panel, own, "date", plain(firm), PERCENT, colour)
        ticks = 7 if len(counts) == 1 else 3
        marks.date_axis(panels.ax, table["date"].min(), table["date"].max(), ticks)
        return panels.done()

    def residuals(
        self,
        series: Any = None,
        *,
        ax: Any = None,
        most: int = 20,
        colours: Mapping[str, Any] | None = None,
    ) -> Any:
        """How far each poll of one series fell from what the others predicted, by pollster."""
        name = self._fitted(series)
        counts, note = self._busiest([name], most)
        polls = self._polls([name])
        polls = polls[polls["pollster"].isin(counts.index)]
        wild = polls["weight"].between(0, 0.5, inclusive="neither").to_numpy()
        rings = "Rings are wild polls, given less than half their weight. " * bool(wild.any())
        caption = Caption(
            "How far polls stray",
            "Each poll minus what the other polls predict for it, its pollster’s lean allowed for, "
            "in standard deviations. About 90% should fall in the grey band.",
            f"{rings}Brackets give each pollster’s number of polls. {note}",
            plain(name),
        )
        panels = self._open(ax, caption, height=0.7 + 1.25 * _ROW * len(counts))
        ax, (size, alpha) = panels.ax, marks.dot_style(len(polls))
        # Steps of the golden ratio spread a row's dots evenly, and the same way every time.
        jitter = (np.arange(len(polls)) * 0.618034 + 0.5) % 1 - 0.5
        rows = counts.index.get_indexer(polls["pollster"]) + 0.55 * jitter
        ax.axvspan(-1.645, 1.645, color=GREY, alpha=0.2, linewidth=0)
        marks.dots(ax, polls["z"], rows, self._colours(colours)[name], size, alpha=alpha)
        ring = {"facecolors": "none", "edgecolors": INK, "linewidths": 0.7, "alpha": 0.8}
        marks.dots(ax, polls["z"][wild], rows[wild], None, size + 22, **ring)
        marks.gap_axis(ax.xaxis, PERCENT, 9)
        marks.name_rows([ax], list(map(plain, counts.index)), counts)
        inside = 100 * (polls["z"].abs() < 1.645).mean()
        return panels.done(
            f"Strip plot. {number(inside, 0)}% of these polls fall in the band.",
            polls[["pollster", "start", "end", "series", "share", "z"]],
        )
