"""Axes in readers' units, and the marks that most figures are made of."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.lines import Line2D
from matplotlib.ticker import Formatter, MaxNLocator
from matplotlib.transforms import ScaledTranslation

from groundswell.present.figures.colours import BLUE, INK, MUTED
from groundswell.present.figures.sheet import name_panel
from groundswell.present.figures.text import SMALL, literal, shorten_all, width_of
from groundswell.present.figures.traces import Trace, record
from groundswell.present.figures.words import PLAIN, Units, day

_ROUND = [1, 2, 5, 10]
# Beyond this many points, a layer is an image inside an SVG or PDF, which keeps the file small.
MOST_VECTOR_POINTS = 700


@dataclass
class Ticks(Formatter):
    """An axis's numbers, as values or as ``signed`` differences. Read-outs follow them."""

    units: Units
    signed: bool = False

    def __call__(self, x: float, pos: int | None = None) -> str:
        value = round(x * self.units.scale, 8)
        text = f"{value:{'+' * self.signed},g}".replace("-", "−") if value else "0"
        return text if self.signed else text + self.units.symbol

    def value(self, x: float) -> str:
        """A value in full."""
        return self.units.gap(x) if self.signed else self.units.share(x)


def value_axis(axis: Axis, units: Units = PLAIN, ticks: int = 7) -> None:
    """Shares or other values. Once all is drawn, it stops a y axis at what is possible."""
    axis.set_major_locator(MaxNLocator(ticks, steps=_ROUND))
    axis.set_major_formatter(Ticks(units))
    if axis is axis.axes.yaxis:
        (bottom, top), (low, high) = axis.axes.get_ylim(), units.bounds
        slack = 0.015 * (min(top, high) - max(bottom, low))
        axis.axes.set_ylim(max(bottom, low - slack), min(top, high + slack))


def gap_axis(axis: Axis, units: Units, ticks: int = 7) -> None:
    """Signed differences, with a line at zero."""
    axis.set_major_locator(MaxNLocator(ticks, steps=_ROUND))
    axis.set_major_formatter(Ticks(units, signed=True))
    ax = axis.axes
    (ax.axhline if axis is ax.yaxis else ax.axvline)(0, color=MUTED, linewidth=0.8, zorder=1.5)


def year_axis(axis: Axis, ticks: int = 8) -> None:
    """Whole years, or ages."""
    axis.set_major_locator(MaxNLocator(ticks, steps=_ROUND, integer=True, min_n_ticks=1))
    axis.set_major_formatter("{x:.0f}")


def date_axis(ax: Axes, first: Any, last: Any, ticks: int = 8) -> None:
    """Dates from first to last, widened to a week where they are closer."""
    if first == last:
        ax.set_xticks([date2num(last)], [day(last)])
        ax.set_xlim(last - pd.Timedelta(days=1), last + pd.Timedelta(days=0.2))
        return
    first = min(first, last - pd.Timedelta(days=7))
    slack = (last - first) * 0.012
    locator = AutoDateLocator(minticks=max(ticks // 2 - 1, 2), maxticks=ticks + 1)
    for unit, steps in {0: [1, 2, 5, 10, 20, 50], 1: [1, 2, 3, 4, 6, 12]}.items():
        locator.intervald[unit] = steps
    within_year = first.year == last.year
    formats = ["%Y", "%b %Y" if within_year else "%b", "%d %b", "%H:%M", "%H:%M", "%S"]
    zero_formats = ["", "%b %Y" if within_year else "%Y", "%d %b", "%d %b", "%H:%M", "%H:%M"]
    ax.xaxis.set_major_locator(locator)
    ax.xaxis.set_major_formatter(
        ConciseDateFormatter(
            locator, formats=formats, zero_formats=zero_formats, show_offset=False, usetex=False
        )
    )
    ax.set_xlim(first - slack, last + slack)


def name_rows(
    axes: Sequence[Axes], names: Sequence[str], counts: Iterable[int], room: float = 135
) -> None:
    """Names and their counts, from the top down the side of panels that share their rows."""
    short = shorten_all(names, room, SMALL)
    names = [f"{name} ({count:,})" for name, count in zip(short, counts, strict=True)]
    for ax in axes:
        ax.set_yticks(range(len(names)), names, color=INK, **literal("".join(names), SMALL))
        ax.set_ylim(len(names) - 0.4, -0.6)


def name_axis(axis: Axis, name: str) -> None:
    """An axis's label."""
    axis.set_label_text(name, color=MUTED, **literal(name, SMALL))


def estimate(
    ax: Axes,
    rows: pd.DataFrame,
    x: str,
    colour: str,
    name: str = "",
    alpha: float = 0.18,
    **line: Any,
) -> Line2D:
    """A table's mean along its column ``x``, over its interval. One row is a point with a bar."""
    record(Trace(ax, rows, x, colour, name))
    style: dict[str, Any] = {"color": colour, "linewidth": 2, "zorder": 4, "label": name, **line}
    if len(rows) == 1 and alpha:
        ax.vlines(rows[x], rows["lower"], rows["upper"], colour, alpha=2 * alpha, linewidth=5)
        style |= {"marker": "o", "markersize": 4}
    elif alpha:
        band(ax, rows, x, colour, alpha)
    return ax.plot(rows[x].to_numpy(), rows["mean"].to_numpy(), solid_capstyle="round", **style)[0]


def band(ax: Axes, rows: pd.DataFrame, x: str, colour: str, alpha: float) -> None:
    """A table's interval."""
    style: dict[str, Any] = {"color": colour, "alpha": alpha, "linewidth": 0, "zorder": 2}
    along, lower, upper = (rows[column].to_numpy() for column in (x, "lower", "upper"))
    ax.fill_between(along, lower, upper, rasterized=len(rows) > MOST_VECTOR_POINTS, **style)


def over_samples(
    ax: Axes, rows: pd.DataFrame, colour: str, size: float = 16, name: str = ""
) -> Any:
    """A population's trend over the surveys' own shares."""
    dots(ax, rows["year"], rows["observed"], colour, size)
    return estimate(ax, rows, "year", colour, name)


def gap_panel(
    ax: Axes, rows: pd.DataFrame, x: str, name: str, units: Units, colour: str = BLUE
) -> None:
    """One of several small panels, each with a difference over time."""
    estimate(ax, rows, x, colour, name, linewidth=1.8)
    gap_axis(ax.yaxis, units, 6)
    name_panel(ax, name)


def dots(ax: Axes, x: Any, y: Any, colour: Any, size: Any = 14, **style: Any) -> Any:
    """Observations, which sit behind the estimates."""
    defaults: dict[str, Any] = {"alpha": 0.5, "linewidths": 0, "zorder": 3}
    defaults["rasterized"] = len(x) > MOST_VECTOR_POINTS
    return ax.scatter(np.asarray(x), np.asarray(y), size, color=colour, **(defaults | style))


def dot_style(count: int) -> tuple[float, float]:
    """A dot's area and opacity, so that so many of them neither vanish nor blot."""
    crowd = np.log10(max(count, 1))
    return float(np.interp(crowd, [1.7, 4], [26, 4])), float(np.interp(crowd, [1.7, 4], [0.7, 0.3]))


def ranges(ax: Axes, rows: Any, table: pd.DataFrame, colour: str, **point: Any) -> None:
    """A point and a horizontal interval in each row."""
    ax.hlines(rows, table["lower"], table["upper"], colour, linewidth=2, alpha=0.45, zorder=3)
    dots(ax, table["mean"], rows, colour, 24, alpha=1, zorder=4, **point)


def key(
    ax: Axes, entries: Sequence[tuple[str, dict[str, Any]]], below: float = 20, across: int = 1
) -> None:
    """A key under the axes, for marks that cannot be labelled in place.

    Each entry is a name and the properties of its line or marker. It may run ``across`` panels.
    """
    names = shorten_all([name for name, _ in entries], 100, SMALL)
    room = across * ax.bbox.width * 72 / ax.figure.dpi
    columns = max(int(room // (max(width_of(name, SMALL) for name in names) + 24)), 1)
    shift = ScaledTranslation(0, -below / 72, ax.figure.dpi_scale_trans)
    marker: dict[str, Any] = {"linestyle": "", "markersize": 5.5}
    legend = ax.legend(
        [Line2D([], [], **(marker | style)) for _, style in entries],
        names,
        loc="upper left",
        bbox_to_anchor=(0, 0),
        bbox_transform=ax.transAxes + shift,
        ncols=columns,
        frameon=False,
        fontsize=SMALL,
        borderpad=0,
        handlelength=1,
        handletextpad=0.4,
        columnspacing=1.3,
        labelspacing=0.35,
    )
    for text in legend.get_texts():
        text.set(color=MUTED, **literal(text.get_text(), SMALL))
