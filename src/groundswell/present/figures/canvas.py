"""A canvas that draws each letter from a remembered outline.

Matplotlib shapes and rasterises every letter afresh, which took a third of a figure's time. Text
that needs shaping or a second font is still left to it.
"""

import io
import re
import string
from functools import cache, lru_cache
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.font_manager import FontProperties, findfont
from matplotlib.ft2font import FT2Font, Kerning, LoadFlags
from matplotlib.path import Path
from matplotlib.transforms import Affine2D

from groundswell.present.figures.text import families, width_of

# Outlines are kept at this size, in pixels.
_EM = 100
_SIMPLE = re.compile("[ -~¡-¬®-ſ–-…−]+")


@cache
def _font(family: str, weight: Any) -> FT2Font:
    """A copy of our own, since matplotlib changes the size of those that it keeps."""
    with open(findfont(FontProperties(family=[family], weight=weight)), "rb") as file:
        font = FT2Font(io.BytesIO(file.read()))  # An open file's position would be shared by forks.
    font.set_size(_EM, 72)
    return font


@cache
def _letter(letter: str, family: str, weight: Any) -> tuple[Any, Any, float]:
    """Its outline's points and their codes, and how far it moves the pen."""
    font = _font(family, weight)
    advance = font.load_char(ord(letter), LoadFlags.NO_HINTING).linearHoriAdvance / 65536
    return *font.get_path(), advance


@cache
def _kerning(pair: str, family: str, weight: Any) -> float:
    font = _font(family, weight)
    first, second = (font.get_char_index(ord(letter)) for letter in pair)
    return float(font.get_kerning(first, second, Kerning.UNFITTED) / 64)


@lru_cache(maxsize=1000)
def _outline(text: str, family: str, weight: Any) -> Path:
    points, codes, pen = [], [], 0.0
    for k, letter in enumerate(text):
        own, own_codes, advance = _letter(letter, family, weight)
        pen += _kerning(text[k - 1 : k + 1], family, weight) if k else 0
        points.append(np.add(own, (pen, 0)))
        codes.append(own_codes)
        pen += advance
    return Path(np.vstack(points), np.concatenate(codes))


def learn_letters() -> None:
    """Remember the outlines and widths of the commonest letters, ahead of any figure."""
    letters = string.ascii_letters + string.digits + " %.,:()−“”’"
    for weight in ("normal", "bold"):
        width_of(letters, bold=weight == "bold")
        for letter in letters:
            _letter(letter, families()[0], weight)


class _Renderer(RendererAgg):
    def _simple(self, text: str, font: FontProperties) -> tuple[Path, float] | None:
        """A line's outline and its scale, unless it is for matplotlib to draw."""
        family = font.get_family()
        if (
            len(family) > 1
            or font.get_style() != "normal"
            or not _SIMPLE.fullmatch(text)
            or text.isspace()
        ):
            return None
        return _outline(text, family[0], font.get_weight()), font.get_size() * self.dpi / 72 / _EM

    def get_text_width_height_descent(self, s: str, prop: Any, ismath: Any) -> Any:
        if ismath or not (simple := self._simple(s, prop)):
            return super().get_text_width_height_descent(s, prop, ismath)
        outline, scale = simple
        inked = np.asarray(outline.vertices)[outline.codes != Path.CLOSEPOLY]
        (_, bottom), (right, top) = scale * inked.min(axis=0), scale * inked.max(axis=0)
        return right, top - bottom, -bottom

    def draw_text(
        self,
        gc: Any,
        x: float,
        y: float,
        s: str,
        prop: Any,
        angle: float,
        ismath: Any = False,
        mtext: Any = None,
    ) -> None:
        if ismath or angle or not (simple := self._simple(s, prop)):
            return super().draw_text(gc, x, y, s, prop, angle, ismath, mtext)
        outline, scale = simple
        gc.set_linewidth(0)
        gc.set_snap(False)
        place = Affine2D.from_values(scale, 0, 0, scale, x, round(self.height - y))
        self.draw_path(gc, outline, place, gc.get_rgb())


class QuickCanvas(FigureCanvasAgg):
    """The canvas of figures that are drawn only to be written to files."""

    _drawn_at: Any = None

    def get_renderer(self) -> RendererAgg:
        """The renderer for the figure's present size."""
        size = (*self.get_width_height(physical=True), self.figure.dpi)
        if size != self._drawn_at:
            self.renderer, self._drawn_at = _Renderer(*size), size
        return self.renderer
