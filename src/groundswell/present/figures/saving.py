"""A figure as a file, and as part of a web page."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.style
import numpy as np
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from groundswell.errors import unknown
from groundswell.present.figures.sheet import WIDTH, Caption, Sheet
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


@contextmanager
def house_style() -> Iterator[None]:
    """Matplotlib's defaults for a while, so that files do not depend on the user's settings."""
    with matplotlib.style.context("default"):
        yield


def check_format(name: str) -> str:
    """The name of a format that figures can be saved in."""
    if name not in FORMATS:
        raise unknown("figure format", name, FORMATS)
    return name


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
    kind = check_format(Path(path).suffix.lower().lstrip("."))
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
    """A chart for a page: its words, its SVG, and its read-outs in shares of the SVG's size."""

    name: str
    caption: Caption
    svg: str
    readout: dict[str, Any] | None


def develop(drawn: Any, name: str, path: Path | None = None) -> Picture:
    """Lay a new figure out once, save it if there is a path, and use it up for a page."""
    sheet: Sheet = figure_of(drawn)
    if engine := sheet.get_layout_engine():
        engine.execute(sheet)
    sheet.set_layout_engine(None)
    if path:
        save_figure(sheet, path)
    # The page sets the words itself, where they wrap to fit the screen.
    sheet.texts.clear()
    bottom, top = sheet.chart
    readout = _readout(sheet)
    crop = Bbox.from_extents(0, bottom, WIDTH, top)
    document = _render(sheet, "svg", name, dpi=_PAGE_DPI, bbox_inches=crop).decode()
    words = f"{sheet.caption.title}. {sheet.description or sheet.caption.subtitle}"
    svg = _inline(document, words, 72 * (top - bottom))
    return Picture(name, sheet.caption, svg, readout)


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


def _readout(sheet: Sheet) -> dict[str, Any] | None:
    if sheet.stops is None:
        return None
    ax, (bottom, top), stops = sheet.axes[0], sheet.chart, list(sheet.stops())
    if not stops:
        return None

    def shares(pixels: Any) -> Any:
        x, y = np.transpose(pixels) / sheet.dpi
        return np.column_stack([x / WIDTH, (top - y) / (top - bottom)]).round(5).tolist()

    (left, low), (right, high) = shares(ax.bbox.get_points())
    places = shares(ax.transData.transform([(stop.x, stop.y or 0) for stop in stops]))
    names: dict[str, int] = {}
    return {
        "box": [left, high, right, low],
        "stops": [
            [
                x,
                None if stop.y is None else y,
                stop.heading,
                [[names.setdefault(name, len(names)), value] for name, value in stop.lines],
            ]
            for stop, (x, y) in zip(stops, places, strict=True)
        ],
        "names": list(names),
    }
