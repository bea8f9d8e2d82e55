"""Some series over some dates: the part of a fit that a figure of trends shows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from groundswell.present.figures import marks
from groundswell.present.figures.colours import INK, MUTED
from groundswell.present.figures.sheet import Caption
from groundswell.present.figures.text import SMALL, literal, shorten_all
from groundswell.present.figures.words import PERCENT, day, joined, plain
from groundswell.present.polls.subject import mid_fieldwork

_EVENT_ROWS, _EVENT_ROW, _EVENT_WIDTH = 3, 0.045, 120


@dataclass(frozen=True)
class View:
    """Trends by name, with the polls and results that go with them.

    Attributes
    ----------
    allowing
        Whether the intervals allow for error that all pollsters share.
    corrected
        Whether results have moved the trend away from the average pollster.
    signed
        The series that are differences, in points.
    """

    tables: Mapping[str, pd.DataFrame]
    first: pd.Timestamp
    last: pd.Timestamp
    polls: pd.DataFrame
    results: pd.DataFrame
    source: str
    allowing: bool
    corrected: bool
    events: Mapping[pd.Timestamp, str]
    signed: tuple[str, ...]

    @property
    def last_values(self) -> list[str]:
        """Each trend's last estimate or that day's result, unless it has ended."""
        results, values = self.results[self.results["date"] == self.last], []
        for name, rows in self.tables.items():
            known = [*rows["mean"].iloc[-1:], *(results[name].dropna() if name in results else ())]
            write = PERCENT.gap if name in self.signed else PERCENT.share
            values.append("(ended)" if rows["date"].iloc[-1] < self.last else write(known[-1]))
        return values

    @property
    def days(self) -> dict[Any, str]:
        """What read-outs say of particular dates."""
        return {**self.events, **dict.fromkeys(self.results["date"], "election day")}

    def caption(self, heading: str, bands: str, marked: list[str]) -> Caption:
        """Words that explain the bands and the marks."""
        marked = marked + ["diamonds are results"] * bool(len(self.results))
        marked += ["vertical lines are events"] * bool(self.events)
        what = "net figure, in points," if set(self.tables) <= set(self.signed) else "share"
        end = "up to the result of" if (self.results["date"] == self.last).any() else "to"
        subtitle = f"Estimated {what} {end} {day(self.last)}, with {bands}."
        subtitle += f" {joined(marked).capitalize()}." if marked else ""
        note = f"Intervals {'' if self.allowing else 'do not '}allow for error that all "
        note += "pollsters share. "
        note += "Election results correct the trend, so it can lie off the polls. " * self.corrected
        topic = joined(map(plain, self.tables))
        topic = topic if len(self.tables) == 1 or (len(self.tables) < 4 and len(topic) < 30) else ""
        return Caption(heading, subtitle, note + self.source, topic)

    def draw(self, ax: Axes, name: str, colour: str, share: str, scale: float = 1) -> Line2D:
        """A trend and its results, over the polls' column ``share`` if one is named."""
        rows = self.tables[name]
        if share:
            polls = self.polls[self.polls["series"] == name]
            size, alpha = marks.dot_style(len(self.polls))
            crowded = len(self.polls) > marks.MOST_VECTOR_POINTS
            style = {"alpha": 0.6 * alpha, "rasterized": crowded}
            marks.dots(ax, mid_fieldwork(polls), polls[share], colour, 0.7 * scale * size, **style)
        if name in self.results:
            stood = self.results[self.results[name].notna()]
            edge, fill = (INK, "white") if colour == INK else ("white", colour)
            area = scale * (44 if len(self.results) < 8 else 22)
            result = {"marker": "D", "edgecolors": edge, "linewidths": 0.8, "alpha": 1, "zorder": 6}
            marks.dots(ax, stood["date"], stood[name], fill, area, **result)
        width = scale * (2 if (self.last - self.first).days < 4000 else 1.2)
        shade = 0.15 if len(self.tables) <= 8 or scale < 1 else 0.06
        return marks.estimate(ax, rows, "date", colour, plain(name), shade, linewidth=width)

    def finish(self, ax: Axes, ticks: int = 8, name: str | None = None) -> None:
        """Events, dates along the bottom, and values up the side. ``name`` is a panel's series."""
        signed = [each in self.signed for each in ([name] if name else self.tables)]
        marks.date_axis(ax, self.first, self.last, ticks)
        if all(signed):
            marks.gap_axis(ax.yaxis, PERCENT, min(ticks, 7))
        else:
            units = replace(PERCENT, bounds=(-100, 100)) if any(signed) else PERCENT
            marks.value_axis(ax.yaxis, units, min(ticks, 7))
        self._mark_events(ax, labelled=name is None)

    def _mark_events(self, ax: Axes, labelled: bool) -> None:
        """A line for each, under its label. Labels take turns on a few lines above the data."""
        rows = min(len(self.events), _EVENT_ROWS) * (labelled and any(self.events.values()))
        bottom, top = ax.get_ylim()
        ax.set_ylim(bottom, top + (top - bottom) * _EVENT_ROW * rows)
        for k, (date, label) in enumerate(self.events.items()):
            height = 1 - _EVENT_ROW * (k % _EVENT_ROWS) * bool(rows)
            ax.axvline(
                date, ymax=height, color=MUTED, linewidth=0.9, linestyle=(0, (4, 3)), zorder=1.6
            )
            if rows and label:
                side = 1 if date - self.first < (self.last - self.first) * 0.75 else -1
                text = shorten_all([plain(label)], _EVENT_WIDTH, SMALL)[0]
                style: dict[str, Any] = {"ha": "left" if side > 0 else "right", "va": "top"}
                place = {"xycoords": ("data", "axes fraction"), "textcoords": "offset points"}
                style |= place | literal(text, SMALL) | {"color": MUTED}
                ax.annotate(text, (date, height), (3 * side, 0), **style)
