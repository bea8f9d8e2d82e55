"""Setting any text literally: no mathtext, and a font for every script that has one installed."""

import textwrap
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.ft2font import FT2Font
from matplotlib.textpath import text_to_path

SIZE, SMALL = 10.5, 9.5

_PREFERRED = ("Arial", "Liberation Sans", "DejaVu Sans")
# Matplotlib's own font of placeholders. Naming it stops the warning about missing glyphs.
_LAST_RESORT = "Last Resort High-Efficiency"


@cache
def _installed() -> dict[str, str]:
    """A file for each upright family, sans-serif ones first."""
    fonts = [f for f in fontManager.ttflist if f.style == "normal" and f.weight in (400, "normal")]
    fonts.sort(key=lambda f: ("Sans" not in f.name, "Mono" in f.name, f.name))
    return {font.name: font.fname for font in fonts if "Last" not in font.name}


@cache
def _main_family() -> str:
    return next(name for name in _PREFERRED if name in _installed())


def _faces() -> Iterator[tuple[str, FT2Font]]:
    for name, path in _installed().items():
        try:
            face = FT2Font(path)
        except (OSError, RuntimeError):  # Matplotlib's list outlives uninstalled fonts.
            continue
        if face.scalable:
            yield name, face


@cache
def _fallbacks(letters: frozenset[str]) -> tuple[str, ...]:
    found, missing = [], set(letters)
    for name, face in _faces():
        if held := {letter for letter in missing if face.get_char_index(ord(letter))}:
            found.append(name)
            missing -= held
        if not missing:
            return tuple(found)
    return (*found, _LAST_RESORT)


def families(text: str = "") -> list[str]:
    """The house font, then whichever others the text needs."""
    main = _main_family()
    if text.isascii():
        return [main]
    face = get_font(findfont(FontProperties(family=[main])))
    missing = frozenset(c for c in text if c != "\n" and not face.get_char_index(ord(c)))
    return [main, *_fallbacks(missing)] if missing else [main]


def literal(text: str, size: float = SIZE, *, bold: bool = False) -> dict[str, Any]:
    """The properties that make matplotlib draw this text as it is."""
    fonts = families(text)
    return {
        "fontfamily": fonts,
        "fontsize": size,
        "fontweight": "bold" if bold and len(fonts) == 1 else "normal",
        "parse_math": False,
        "usetex": False,
    }


@cache
def _advance(letter: str, bold: bool) -> float:
    """How far one letter moves the pen, as a share of the type's size."""
    style = literal(letter, bold=bold)
    font = FontProperties(family=style["fontfamily"], size=100, weight=style["fontweight"])
    measure = text_to_path.get_text_width_height_descent
    return float(measure(f"|{letter}|", font, False)[0] - measure("||", font, False)[0]) / 100


def width_of(text: str, size: float = SIZE, *, bold: bool = False) -> float:
    """The width of one line in points, without kerning, which is far quicker to measure."""
    return size * sum(_advance(letter, bold) for letter in text)


def wrap(text: str, points: float, size: float = SIZE, *, bold: bool = False, most: int = 6) -> str:
    """Text broken into at most so many lines of a width in points."""
    lines, letters = [text], len(text)
    while (widest := max(width_of(line, size, bold=bold) for line in lines)) > points:
        if letters <= 4:
            break
        letters = max(min(letters - 1, int(max(map(len, lines)) * points / widest)), 4)
        lines = textwrap.wrap(text, letters, break_on_hyphens=False)
    if len(lines) > most:
        lines[most - 1 :] = [shorten(" ".join(lines[most - 1 :]), points, size, keep_end=True)]
    return "\n".join(lines)


def shorten(text: str, points: float, size: float = SIZE, *, keep_end: bool = False) -> str:
    """One line of at most this width, less its end or else its middle."""
    short, keep = text, len(text)
    while keep > 4 and (width := width_of(short, size)) > points:
        keep = max(min(keep - 1, int(keep * points / width)), 4)
        end = keep // 2 * keep_end
        short = text[: keep - end].rstrip() + "…" + text[len(text) - end :].lstrip()
    return short


def shorten_all(names: Sequence[str], points: float, size: float = SIZE) -> list[str]:
    """Names cut to a width: at the end, else in the middle, but never so that two look alike."""
    short = list(names)
    for keep_end in (True, False):
        cuts = [shorten(name, points, size, keep_end=keep_end) for name in names]
        short = [cut if cuts.count(cut) == 1 else s for cut, s in zip(cuts, short, strict=True)]
    return short
