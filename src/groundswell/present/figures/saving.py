"""A figure as a file, and as part of a web page."""

import gc
import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.style
import numpy as np
from matplotlib.text import Text
from matplotlib.transforms import Bbox
from PIL import Image

from groundswell.options import one_of
from groundswell.present.figures.sheet import DPI, WIDTH, Caption, Sheet, rewording
from groundswell.present.figures.web import chart, svg_content
from groundswell.store.output import replacing

FORMATS = ("png", "svg", "pdf")

# Leaving out the date makes the same figure the same file.
_METADATA: dict[str, dict[str, Any]] = {
    "png": {},
    "svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]),
    "pdf": {"CreationDate": None},
}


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
    if kind != "svg":
        return content.getvalue()
    # Whoever opens the file may lack our font, and should not get a serif one.
    fallback = rb"\1, Arial, sans-serif"
    return re.sub(rb'(<text [^>]*font-family: [^;"]*)', fallback, content.getvalue())


def save_figure(figure: Any, path: str | os.PathLike[str], *, dpi: float = DPI) -> None:
    """Write a figure, or the one that holds these axes, as PNG, SVG or PDF by the path's suffix."""
    kind = one_of("figure format", Path(path).suffix.lower().lstrip("."), FORMATS)
    content = _render(figure_of(figure), kind, "groundswell", dpi=dpi)
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def figure_of(drawn: Any) -> Any:
    """The figure behind what a plot method returned."""
    return np.ravel(drawn)[0].get_figure(root=True)


@contextmanager
def _collecting_after() -> Iterator[None]:
    """Free a figure's pixels, which its cycles keep alive, without a slow full collection.

    While the collector is paused, all of the figure stays in the youngest generation.
    """
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.collect(0)
        if running:
            gc.enable()


# Matplotlib's defaults, so that files do not depend on the user's settings.
@matplotlib.style.context("default")
@_collecting_after()
def draw_chart(
    draw: Callable[[], Any], name: str, path: Path | None, reword: Callable[[Caption], Caption]
) -> dict[str, Any]:
    """Draw a figure and lay it out once, save it if there is a path, and give it for a page."""
    with rewording(reword):
        sheet = _laid_out(draw)
    if path and path.suffix == ".png":
        # With no alpha channel and light compression, the file is no larger and far quicker.
        sheet.canvas.draw()
        pixels = Image.fromarray(np.asarray(sheet.canvas.buffer_rgba()))  # type: ignore[attr-defined]
        pixels.convert("RGB").save(path, compress_level=2, dpi=(DPI, DPI))
    elif path:
        save_figure(sheet, path)
    return chart(sheet, name)


@matplotlib.style.context("default")
def draw_inline(draw: Callable[[], Any], name: str) -> tuple[Caption, str]:
    """A figure's words, and its chart as an SVG element that needs no style sheet or script."""
    sheet = _laid_out(draw)
    sheet.texts.clear()
    bottom, top = sheet.chart
    document = _render(sheet, "svg", name, bbox_inches=Bbox.from_extents(0, bottom, WIDTH, top))
    return sheet.caption, (
        f'<svg viewBox="0 0 {72 * WIDTH:g} {72 * (top - bottom):g}" role="img" direction="ltr" '
        f'aria-label="{escape(sheet.description)}" stroke-linejoin="round">'
        f"{svg_content(document.decode())}</svg>"
    )


def _laid_out(draw: Callable[[], Any]) -> Sheet:
    sheet: Sheet = figure_of(draw())
    for ax in sheet.axes:
        # Matplotlib would measure every tick again, to place spines and names that are not there.
        ax.spines[:].set_in_layout(False)
        for axis in (ax.xaxis, ax.yaxis):
            if not axis.get_label_text():
                axis.set_label_coords(0, 0)
    if engine := sheet.get_layout_engine():
        engine.execute(sheet)
    sheet.set_layout_engine(None)
    return sheet
