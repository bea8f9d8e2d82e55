"""A figure as a file, and as part of a web page."""

import io
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.style
import numpy as np
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from groundswell.options import one_of
from groundswell.present.figures.sheet import WIDTH, Caption, Sheet
from groundswell.present.figures.traces import readout
from groundswell.store.output import replacing

FORMATS = ("png", "svg", "pdf")

_DPI, _PAGE_DPI = 200, 150
# Leaving out the date makes the same figure the same file.
_METADATA: dict[str, dict[str, Any]] = {
    "png": {},
    "svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]),
    "pdf": {"CreationDate": None},
}
_PAGE_FONTS = "Arial, 'Helvetica Neue', 'Liberation Sans', Roboto, sans-serif"


def _render(figure: Any, kind: str, salt: str, **options: Any) -> bytes:
    # Text stays text in SVG and PDF, so that it can be searched and edited. Not every fallback
    # font can be embedded as TrueType, which journals otherwise prefer.
    plain = kind == "pdf" and all(len(t.get_fontfamily()) == 1 for t in figure.findobj(Text))
    settings: Any = {
        "svg.fonttype": "none",
        "svg.hashsalt": salt,
        "pdf.fonttype": 42 if plain else 3,
    }
    content = io.BytesIO()
    with matplotlib.rc_context(settings):
        figure.savefig(content, format=kind, metadata=_METADATA[kind], **options)
    return content.getvalue()


def save_figure(figure: Any, path: str | os.PathLike[str], *, dpi: float = _DPI) -> None:
    """Write a figure, or the one that holds these axes, as PNG, SVG or PDF by the path's suffix."""
    kind = one_of("figure format", Path(path).suffix.lower().lstrip("."), FORMATS)
    content = _render(figure_of(figure), kind, "groundswell", dpi=dpi)
    if kind == "svg":
        # Whoever opens the file may lack our font, and should not get a serif one.
        content = re.sub(rb'(<text [^>]*font-family: [^;"]*)', rb"\1, Arial, sans-serif", content)
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def figure_of(drawn: Any) -> Any:
    """The figure behind what a plot method returned."""
    return np.ravel(drawn)[0].get_figure(root=True)


@dataclass(frozen=True)
class Picture:
    """A chart for a page: its words, its SVG, and the read-outs of its panels."""

    name: str
    caption: Caption
    svg: str
    readouts: list[dict[str, Any]]


# Matplotlib's defaults, so that files do not depend on the user's settings.
@matplotlib.style.context("default")
def make_picture(draw: Callable[[], Any], name: str, path: Path | None = None) -> Picture:
    """Draw a figure and lay it out once, save it if there is a path, and strip it for a page."""
    sheet: Sheet = figure_of(draw())
    if engine := sheet.get_layout_engine():
        engine.execute(sheet)
    sheet.set_layout_engine(None)
    if path:
        save_figure(sheet, path)
    # The page sets the words itself, where they wrap to fit the screen.
    sheet.texts.clear()
    bottom, top = sheet.chart
    readouts = list(_readouts(sheet))
    crop = Bbox.from_extents(0, bottom, WIDTH, top)
    document = _render(sheet, "svg", name, dpi=_PAGE_DPI, bbox_inches=crop).decode()
    words = f"{sheet.caption.title}. {sheet.description}"
    svg = _inline(document, words, 72 * (top - bottom))
    return Picture(name, sheet.caption, svg, readouts)


def _inline(document: str, description: str, height: float) -> str:
    """An SVG file as an element that can share a page with others.

    Every pattern begins at a tag's bracket, which is escaped wherever users' text holds one.
    """
    body = document[document.index("</defs>") + len("</defs>") :]
    body = re.sub(r'<g id="[^"]*"', "<g", body)
    body = re.sub(r"<text [^>]*>", _page_type, body)
    body = re.sub(r"<(path|use) [^>]*>", lambda tag: _compact(tag[0]), body)
    return (
        f'<svg viewBox="0 0 {72 * WIDTH:g} {height:g}" role="img" '
        f'aria-label="{escape(description)}" stroke-linejoin="round" direction="ltr" '
        f'font-family="{_PAGE_FONTS}">' + re.sub(r">\s+<", "><", body)
    )


def _page_type(tag: re.Match[str]) -> str:
    """Leave the font to the reader's browser, and let a page enlarge it through ``--type``."""
    text = re.sub(r"font-family: [^;\"]*;? ?", "", tag[0])
    return re.sub(r"font-size: ([\d.]+px)", r"font-size: calc(\1 * var(--type, 1))", text)


def _compact(tag: str) -> str:
    return re.sub(r"(\.\d\d)\d+", r"\1", " ".join(tag.split()))


def _readouts(sheet: Sheet) -> Iterator[dict[str, Any]]:
    """Each panel's read-outs, with its place in percent of the chart."""
    bottom, top = sheet.chart
    for ax in sheet.axes:
        if traces := [trace for trace in sheet.traces if trace.ax is ax]:
            x, y, width, height = np.array(ax.bbox.bounds) / sheet.dpi
            box = np.array([x, top - y - height, width, height]) / ([WIDTH, top - bottom] * 2)
            yield readout(ax, traces) | {"box": (100 * box).tolist()}
