"""A figure with a headline, a subtitle, panels and a note, or the same on a user's own axes."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from groundswell.errors import InputError
from groundswell.present.figures.canvas import QuickCanvas
from groundswell.present.figures.colours import GREY, INK, MUTED, RULE
from groundswell.present.figures.layout import GridLayout
from groundswell.present.figures.text import SIZE, SMALL, families, literal, wrap
from groundswell.present.figures.traces import Trace, describe
from groundswell.present.figures.words import interval_name, plain
from groundswell.privacy import publishable

# Inches: the width of a printed page's text.
WIDTH, DPI = 6.8, 200
_MARGIN, _LEADING = 10, 1.3
_TITLE, _NOTE = 14, 8.5


@dataclass(frozen=True)
class Caption:
    """A figure's words. ``subtitle`` holds all that is needed to read it rightly."""

    heading: str
    subtitle: str
    note: str = ""
    topic: str = ""

    @property
    def title(self) -> str:
        """The headline of a figure that stands alone, and so must name its topic."""
        if not self.topic or self.topic[-1] in "?!.:":
            return f"{self.topic} {self.heading}".strip()
        return f"{self.topic}: {self.heading[0].lower()}{self.heading[1:]}"


_REWORD: ContextVar[Callable[[Caption], Caption]] = ContextVar("reword", default=lambda each: each)


@contextmanager
def rewording(reword: Callable[[Caption], Caption]) -> Iterator[None]:
    """Pass the caption of each new figure through a function, for a while."""
    token = _REWORD.set(reword)
    try:
        yield
    finally:
        _REWORD.reset(token)


class Sheet(Figure):
    """A figure that knows its words, so that a page can set them as text beside the chart.

    Attributes
    ----------
    chart
        The heights in inches between which the chart lies, without the words.
    description
        What the chart shows, for those who cannot see it.
    traces
        The numbers behind its lines.
    table
        What a reader downloads, if not the traces.
    days
        What to say of particular dates in a read-out.
    """

    caption: Caption
    chart: tuple[float, float]
    description: str
    traces: list[Trace]
    table: pd.DataFrame | None = None
    days: Mapping[Any, str] = MappingProxyType({})

    def compose(self, caption: Caption, height: float) -> None:
        """Set the words above and below a chart of this height in inches."""
        # On a screen, small type is set a little wider than it measures.
        self.caption, self.traces, room = caption, [], 0.975 * (72 * WIDTH - 2 * _MARGIN)
        note = self._block(caption.note, room, _NOTE, MUTED, 8) + 2 if caption.note else 0
        top = note + 72 * height
        top_of_subtitle = self._block(caption.subtitle, room, SIZE, MUTED, top + 2)
        total = self._block(caption.title, room, _TITLE, INK, top_of_subtitle + 3) + _MARGIN
        self.chart = (note / 72, top / 72)
        self.set_size_inches(WIDTH, total / 72)
        self.set_layout_engine(GridLayout(*self.chart))

    def _block(self, text: str, room: float, size: float, colour: str, bottom: float) -> float:
        """Set wrapped text upwards from a height in points, and return its top."""
        if not text:
            return bottom
        bold = size == _TITLE
        lines = wrap(text, room, size, bold=bold)
        style = {**literal(text, size, bold=bold), "color": colour, "linespacing": _LEADING}
        self.text(
            _MARGIN / 72, bottom / 72, lines, va="bottom", transform=self.dpi_scale_trans, **style
        )
        return bottom + size * _LEADING * (lines.count("\n") + 1)


@dataclass(frozen=True)
class Panels:
    """The axes to draw on, and what a plot method hands back."""

    axes: list[Axes]
    returned: Any
    sheet: Sheet | None = None

    @property
    def ax(self) -> Axes:
        """The first, or only, panel."""
        return self.axes[0]

    def done(
        self,
        description: str = "",
        table: pd.DataFrame | None = None,
        *,
        days: Mapping[Any, str] | None = None,
    ) -> Any:
        """Give the axes. A figure that is not of lines needs a description and a table."""
        if sheet := self.sheet:
            sheet.description = description or describe(sheet.traces)
            sheet.table, sheet.days = table, days or {}
        elif isinstance(self.returned, Axes):
            _make_room(self.returned)
        return self.returned


def open_panels(
    ax: Any,
    caption: Caption,
    *,
    offscreen: bool = False,
    height: float = 4.0,
    count: int = 1,
    columns: int = 3,
    share: str = "",
) -> Panels:
    """Styled axes under a caption. With several rows of panels, ``height`` is that of each.

    ``ax`` is None for a new figure, one axes to fill or divide, or one axes for each panel.
    ``share`` names the axes, of "x" and "y", that the panels have in common.
    """
    rows = math.ceil(count / columns)
    columns, sheet = math.ceil(count / rows), None
    if ax is None:
        sheet = _new_sheet(offscreen)
        sheet.compose(_REWORD.get()(caption), height * rows)
        grid = sheet.add_gridspec(rows, columns)
        axes = [sheet.add_subplot(grid[k]) for k in range(count)]
        ax = axes[0] if count == 1 else np.array(axes)
    elif len(axes := list(np.ravel(ax))) == 1:
        _caption_axes(axes[0], caption)
        axes = axes if count == 1 else _divide(axes[0], count, rows, columns)
    elif len(axes) < count:
        raise InputError(f"This figure has {count} panels. Give one axes, or {count}, as ax.")
    else:
        axes = axes[:count]
        _caption_axes(axes[0], Caption("", caption.subtitle), clearance=22)
    for k, panel in enumerate(axes):
        _style(panel)
        if k and "x" in share and not panel.get_shared_x_axes().joined(panel, axes[0]):
            panel.sharex(axes[0])
        if k and "y" in share and not panel.get_shared_y_axes().joined(panel, axes[0]):
            panel.sharey(axes[0])
        if k % columns and "y" in share:
            panel.tick_params(labelleft=False)
    return Panels(axes, ax, sheet)


def _new_sheet(offscreen: bool) -> Sheet:
    if offscreen:
        sheet = Sheet(facecolor="white", dpi=DPI)
        QuickCanvas(sheet)
        return sheet
    from matplotlib import pyplot

    shown = pyplot.figure(FigureClass=Sheet, facecolor="white")
    assert isinstance(shown, Sheet)
    return shown


def _caption_axes(ax: Axes, caption: Caption, clearance: float = 8) -> None:
    room = ax.bbox.width * 72 / ax.figure.dpi
    subtitle = wrap(caption.subtitle, room, SMALL)
    for earlier in [text for text in ax.texts if text.get_gid() == "subtitle"]:
        earlier.remove()
    ax.annotate(
        subtitle,
        (0, 1),
        (0, clearance),
        xycoords="axes fraction",
        textcoords="offset points",
        va="bottom",
        color=MUTED,
        linespacing=_LEADING,
        gid="subtitle",
        in_layout=not caption.title,  # The title's padding holds its place.
        **literal(subtitle, SMALL),
    )
    if caption.title:
        title = wrap(caption.title, room, 12, bold=True)
        pad = clearance + 6 + SMALL * _LEADING * (subtitle.count("\n") + 1)
        ax.set_title(title, loc="left", y=1, pad=pad, color=INK, **literal(title, 12, bold=True))


def _make_room(ax: Axes) -> None:
    """Shrink a user's subplot until its words fit around it, where no layout engine will."""
    figure, place = ax.get_figure(root=True), ax.get_subplotspec()
    if figure is None or figure is not ax.figure or figure.get_layout_engine() or place is None:
        return
    free = place.get_position(figure).transformed(figure.transFigure).extents
    free = free + figure.dpi * np.array([-0.6, -0.4, 0.3, 0.3])
    used = ax.get_tightbbox(for_layout_only=True)
    assert used is not None
    inwards = np.array([1, 1, -1, -1])
    box = Bbox.from_extents(
        *(ax.bbox.extents + inwards * np.maximum(inwards * (free - used.extents), 0))
    )
    if box.width > ax.bbox.width / 3 and box.height > ax.bbox.height / 3:
        ax.set_position(box.transformed(figure.transFigure.inverted()))
        ax.set_in_layout(True)


def _divide(ax: Axes, count: int, rows: int, columns: int) -> list[Axes]:
    """Panels inside one axes, with room for their ticks and titles."""
    ax.set_axis_off()
    across, down = np.minimum(ax.figure.dpi * np.array([0.45, 0.3]) / ax.bbox.size, 0.3 / rows)
    width = (1 + across) / columns
    cells = (divmod(k, columns) for k in range(count))
    return [
        ax.inset_axes(
            (column * width, 1 - (row + 1) / rows + down, width - across, 1 / rows - 2 * down)
        )
        for row, column in cells
    ]


def _style(ax: Axes) -> None:
    ax.set_facecolor("none")
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.spines["bottom"].set(color=GREY, linewidth=0.8)
    ax.set_axisbelow(True)
    ticks = {"labelsize": SIZE, "labelcolor": MUTED, "labelfontfamily": families(), "color": GREY}
    ax.tick_params(axis="x", length=3.5, gridOn=False, grid_color=RULE, **ticks)
    ax.tick_params(axis="y", length=0, gridOn=True, grid_color=RULE, grid_linewidth=0.8, **ticks)


def name_panel(ax: Axes, name: str, colour: str = INK, detail: str = "") -> None:
    """A small title over one of several panels, with any ``detail`` beneath it."""
    room, pad = 0.95 * ax.bbox.width * 72 / ax.figure.dpi, 5.0
    if detail:
        detail = wrap(detail, room, _NOTE, most=4)
        style = {"color": MUTED, "gid": "detail", "va": "bottom", **literal(detail, _NOTE)}
        ax.annotate(detail, (0, 1), (0, pad), "axes fraction", "offset points", **style)
        pad += 1.2 * _NOTE * (detail.count("\n") + 1) + 4
    lines = wrap(name, room, SMALL, bold=True, most=3)
    ax.set_title(lines, loc="left", y=1, pad=pad, color=colour, **literal(name, SMALL, bold=True))


class Plots:
    """The base of ``fit.plot``.

    Parameters
    ----------
    colours
        By name, for every figure.
    tables
        Tables that are already worked out at ``level``, by the name of their method.
    offscreen
        Keep new figures from pyplot, for writing them to files.
    among
        The name of the group that the fit is of.
    """

    def __init__(
        self,
        fit: Any,
        *,
        level: float = 0.9,
        colours: Mapping[str, Any] | None = None,
        tables: Mapping[str, Any] | None = None,
        offscreen: bool = False,
        among: str = "",
    ) -> None:
        self._fit, self._level, self._offscreen = fit, level, offscreen
        self._chosen, self._among = dict(colours or {}), among
        self._words: dict[str, str] = {}
        self._tables: dict[Any, Any] = {(name, level): t for name, t in (tables or {}).items()}

    def __repr__(self) -> str:
        names = [name for name in dir(self) if name[0] != "_" and name != "captioned"]
        return f"Figures, each drawn by plot.<name>(ax=None): {', '.join(names)}"

    def captioned(
        self, title: str | None = None, *, subtitle: str | None = None, note: str | None = None
    ) -> Self:
        """The same figures under your own words. Empty text leaves a part out."""
        given = {"heading": title, "subtitle": subtitle, "note": note}
        plots = copy(self)
        plots._words = {part: plain(text) for part, text in given.items() if text is not None}
        plots._words |= {} if title is None else {"topic": ""}
        return plots

    def _table(self, name: str, level: float | None = None, /, **options: Any) -> Any:
        """One of the fit's tables, worked out once, without the answers of small cells."""
        level = self._level if level is None else level
        key = (name, level, *sorted(options.items()))
        if key not in self._tables:
            make = getattr(self._fit, name, None) or partial(self._fit.table, name)
            self._tables[key] = make(level=level, **options)
        return publishable(self._tables[key])

    def _interval(self, level: float | None) -> str:
        return interval_name(level or self._level)

    def _open(self, ax: Any, caption: Caption, **layout: Any) -> Panels:
        return open_panels(ax, replace(caption, **self._words), offscreen=self._offscreen, **layout)
