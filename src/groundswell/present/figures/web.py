"""A figure taken apart for a web page.

The marks are an SVG that stretches with its panel. Every word is set by the page, at a share of
the panel's size, so that it stays legible on a phone and the panels can fall into fewer columns.
"""

import base64
import gzip
import io
import json
import re
from collections.abc import Iterator
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.colors import to_hex
from matplotlib.dates import date2num
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

from groundswell.present.figures import traces
from groundswell.present.figures.labels import LineLabel
from groundswell.present.figures.sheet import Sheet
from groundswell.present.figures.text import SMALL, width_of
from groundswell.store.output import csv_text

_IMAGE_DPI = 150
# A longer table of days keeps fewer digits, which more than halves its size.
_LONG_TABLE = 5000
_ANCHORS = {"left": "start", "center": "middle", "right": "end"}


def chart(sheet: Sheet, name: str) -> dict[str, Any]:
    """All that ``chart.html`` needs of a figure that is laid out. ``name`` keeps its ids apart."""
    sheet.set_dpi(72)  # So that positions are in points.
    lines, step = traces.thin(sheet.traces, sheet.days)
    table = traces.stacked(lines) if sheet.table is None else sheet.table
    if len(table) > _LONG_TABLE and "date" in table:
        table = table.drop(columns="sd", errors="ignore").round({"mean": 3, "lower": 2, "upper": 2})
    days = {int(date2num(date)): what for date, what in sheet.days.items()}
    readouts = [
        traces.readout(ax, own) | {"index": index, "days": days}
        for index, ax in enumerate(sheet.axes)
        if (own := [line for line in lines if line.ax is ax])
    ]
    panels = [_panel(ax, f"{name}-{index}") for index, ax in enumerate(sheet.axes)]
    return {
        "caption": sheet.caption,
        "description": sheet.description,
        "panels": panels,
        "columns": len({round(ax.bbox.x0) for ax in sheet.axes}),
        "left": max(panel["left"] for panel in panels),
        "right": max(panel["right"] for panel in panels),
        "key": [entry for ax in sheet.axes for entry in _key(ax)],
        "bar": _colour_bar(sheet.axes[0]),
        "readouts": readouts and _packed(json.dumps(readouts, separators=(",", ":"))),
        "table": _packed(csv_text(table)),
        "step": step,
    }


def _packed(text: str) -> str:
    return base64.b64encode(gzip.compress(text.encode(errors="replace"), 5, mtime=0)).decode()


def _panel(ax: Axes, salt: str) -> dict[str, Any]:
    """Lengths are in percent of the panel, or in ems of the page's type."""
    across, down = _ticks(ax.xaxis), _ticks(ax.yaxis)
    texts = [_text(ax, text) for text in ax.texts if text.get_gid() != "detail"]
    title = next(
        t for t in ax.get_children() if isinstance(t, Text) and t.get_text() == ax.get_title("left")
    )
    return {
        "title": " ".join(title.get_text().split()),
        "colour": to_hex(title.get_color()),
        "detail": " ".join(t.get_text() for t in ax.texts if t.get_gid() == "detail"),
        "link": ax.get_url(),
        "box": (ax.bbox.x0, ax.figure.bbox.height - ax.bbox.y1, *ax.bbox.size),
        "marks": _marks(ax, salt),
        "across": across,
        "down": down,
        "x": ax.xaxis.get_tick_params() | {"name": ax.get_xlabel()},
        "y": ax.yaxis.get_tick_params() | {"name": ax.get_ylabel(), "rows": ax.yaxis_inverted()},
        "texts": texts,
        "left": max((_ems(label) + 0.6 for _, label in down), default=0),
        "right": max([0.9, *(text["reach"] for text in texts)]),
    }


def _ems(text: str, *, bold: bool = False) -> float:
    # A reader's font may be a little wider than ours.
    return 1.04 * max(width_of(line, SMALL, bold=bold) for line in text.split("\n")) / SMALL


def _ticks(axis: Axis) -> list[tuple[float, str]]:
    """Each tick in view: its place from the left or the bottom, and its label."""
    values, scale = np.asarray(axis.get_majorticklocs(), float), axis.get_transform()
    labels = axis.get_major_formatter().format_ticks(list(values))
    low, high = scale.transform(np.asarray(axis.get_view_interval()))
    places = 100 * (scale.transform(values) - low) / (high - low)
    return [(at, text) for at, text in zip(places, labels, strict=True) if -0.01 < at < 100.01]


def _text(ax: Axes, text: Text) -> dict[str, Any]:
    """Words among the marks. Whatever lies beyond the panel's side keeps its distance in ems."""
    text.get_window_extent()  # An annotation finds its place only when it is asked for.
    x, y = text.get_transform().transform(text.get_unitless_position())
    bold, anchor = text.get_fontweight() == "bold", _ANCHORS[text.get_horizontalalignment()]
    lines, beyond = text.get_text().split("\n"), max(x - ax.bbox.x1, 0) / SMALL
    # Ems from the anchor down to the first baseline.
    depth, block = text.get_verticalalignment(), 1.15 * (len(lines) - 1)
    drop = {"top": 0.85, "bottom": -0.25 - block, "baseline": -block}.get(depth, 0.35 - block / 2)
    width = _ems(text.get_text(), bold=bold) * {"start": 1, "middle": 0.5, "end": 0}[anchor]
    place = 100 * ax.transAxes.inverted().transform((x, y))
    own = isinstance(text, LineLabel) and text
    leader = own and own.arrowprops and 100 * ax.transLimits.transform(own.xy)
    return {
        "lines": lines,
        "place": (min(place[0], 100), 100 - place[1]),
        "shift": (beyond, drop),
        "reach": beyond + width - max(ax.bbox.x1 - x, 0) / SMALL / 2,
        "anchor": anchor,
        "bold": bold,
        "colour": to_hex(text.get_color()),
        "line": own and own.line.get_label(),
        "stroke": own and to_hex(own.line.get_color()),
        "leader": leader.tolist() if isinstance(leader, np.ndarray) else None,
    }


def _marks(ax: Axes, salt: str) -> str:
    """The SVG of a panel's lines, bands, dots and bars."""
    figure: Any = ax.figure
    width, height = figure.bbox.size
    document = io.StringIO()
    with matplotlib.rc_context({"svg.hashsalt": salt}):
        svg = RendererSVG(width, height, document, image_dpi=_IMAGE_DPI)
        renderer: Any = MixedModeRenderer(figure, width / 72, height / 72, _IMAGE_DPI, svg)
        marks = [*ax.collections, *ax.patches, *ax.images, *ax.lines]
        # The empty line ends any image that the last mark began.
        for mark in [*sorted(marks, key=lambda each: each.zorder), Line2D([], [])]:
            mark.set_clip_on(False)  # The page clips the whole panel.
            mark.draw(renderer)
        svg.finalize()
    # A shape that is defined about the origin is a dot, which the page keeps from stretching.
    return re.sub(
        r'<path (?=id="\w+" d="M -?\d[. ])', '<path class="dot" ', svg_content(document.getvalue())
    )


def svg_content(document: str) -> str:
    """What an SVG file draws, made small and able to share a page with others.

    Every pattern begins at a tag's bracket, which is escaped wherever users' text holds one.
    """
    body = document[document.index("</defs>") + len("</defs>") : document.rindex("</svg>")]
    body = re.sub(r'<g id="[^"]*"', "<g", body)
    body = re.sub(r"<(path|use) [^>]*>", lambda tag: _compact(tag[0]), body)
    return re.sub(r">\s+<", "><", body)


def _compact(tag: str) -> str:
    return re.sub(r"(?<=\.\d\d)\d+", "", " ".join(tag.split()))


def _key(ax: Axes) -> Iterator[dict[str, Any]]:
    """Each entry of the key, with its marker's outline in a square of side one."""
    legend: Any = ax.get_legend()
    for text, mark in zip(legend.get_texts(), legend.legend_handles, strict=True) if legend else ():
        marker = MarkerStyle(mark.get_marker())
        upright = marker.get_transform() + Affine2D().scale(10, -10)
        outline: Any = marker.get_path().to_polygons(upright)
        yield {
            "name": text.get_text(),
            "colour": to_hex(mark.get_color()),
            "outline": " ".join(f"{x:.1f},{y:.1f}" for part in outline for x, y in part),
            "hollow": mark.get_markerfacecolor() in ("none", "white"),
            "dashed": mark.get_linestyle() != "-",
        }


def _colour_bar(ax: Axes) -> dict[str, Any] | None:
    bar = next((each.colorbar for each in ax.collections if each.colorbar), None)
    if bar is None:
        return None
    colours = [to_hex(colour) for colour in bar.cmap(np.linspace(0, 1, 12))]
    return {"colours": ", ".join(colours), "ticks": _ticks(bar.long_axis)}
