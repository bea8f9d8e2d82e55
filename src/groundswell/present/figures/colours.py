"""The palette: Okabe and Ito's colours without their yellow, then three of Paul Tol's."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, cycle
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import LinearSegmentedColormap, is_color_like, to_hex, to_rgb

from groundswell.errors import InputError
from groundswell.names import find_name

INK, MUTED, GREY, RULE = "#1c1f23", "#565d66", "#9aa1a9", "#e3e6e9"
BLUE, RED, GREEN, ORANGE = "#0072b2", "#d55e00", "#009e73", "#e69f00"
PINK, SKY, INDIGO, WINE, OLIVE = "#cc79a7", "#56b4e9", "#332288", "#882255", "#999933"
PALETTE = (BLUE, RED, GREEN, ORANGE, PINK, SKY, INDIGO, WINE, OLIVE, MUTED)
MARKERS = "os^DvPX<>p"

# Readers know these parties by their colour, and would misread a chart that swapped them.
_CUSTOMARY = {
    RED: "alp labor labour lab spd psoe rep republican republicans gop red",
    BLUE: "lnp l/np l-np coalition con conservative conservatives dem democrat democrats blue",
    GREEN: "grn green greens gruene grüne",
    ORANGE: "onp ndp fdp ld libdem",
    PINK: "linke",
    SKY: "afd reform",
    "#30343a": "cdu cdu/csu union",
}
# Initials mean other parties elsewhere, so these count only together.
_SWEDISH = {
    "s": RED,
    "m": BLUE,
    "mp": GREEN,
    "sd": ORANGE,
    "v": WINE,
    "kd": INDIGO,
    "l": SKY,
    "c": OLIVE,
}
# Round the colour wheel, dark and light by turns, so that neighbours differ for any eye.
_SPANS = (
    *("#5b2a86", "#b584dc", "#1b3f9e", "#3fa9e3", "#0b5f58", "#62b944"),
    *("#5f5500", "#e9a400", "#a83200", "#f283ab", "#73103c", "#9299a3"),
)
_SCALE = LinearSegmentedColormap.from_list(
    "", ["#08306b", "#1f78c8", "#6ec1ea", "#70767e", "#f2b134", "#e0601a", "#8c1111"]
)


def assign(
    lines: Iterable[str] | Mapping[Any, str],
    chosen: Mapping[Any, Any],
    defaults: Iterable[str] = (),
) -> dict[str, str]:
    """A colour for each name: the user's, else the default or customary one, else the next free.

    ``lines`` holds the names, or maps codes to them, and then the user may give either. A name
    such as ``ALP_2pp`` takes a darker shade of its party's colour.
    """
    by_code = {str(c): name for c, name in lines.items()} if isinstance(lines, Mapping) else {}
    names = list(by_code.values() or lines)
    found = dict(zip(names, defaults, strict=False))
    for wanted, colour in chosen.items():
        name = find_name(by_code.get(str(wanted), wanted), names, "line to colour named")
        if not is_color_like(colour):
            raise InputError(
                f"{colour!r}, given for {name}, is not a colour. Use a name such as 'crimson' "
                "or a code such as '#de3533'."
            )
        found[name] = to_hex(colour)

    spelt = {name.casefold(): name for name in names}
    stems = {name: re.sub(r"(_.*|[ -]\(?(2pp|tpp)\)?)$", "", name.casefold()) for name in names}
    parties = {name: spelt.get(stem, name) for name, stem in stems.items()}
    customs = {word: colour for colour, words in _CUSTOMARY.items() for word in words.split()}
    customs |= _SWEDISH if {"s", "m", "mp"} <= spelt.keys() else {}
    for name in dict.fromkeys(parties.values()):
        if (colour := customs.get(stems[name])) and colour not in found.values():
            found.setdefault(name, colour)
    free = [each for each in PALETTE if each not in found.values()]
    if not customs.keys().isdisjoint(stems.values()):
        free.sort(key=(RED, BLUE).__contains__)  # These two would pass for the main rivals'.
    spare = chain(free, cycle(PALETTE))
    found |= {name: next(spare) for name in names if name not in found and parties[name] == name}
    for name in (name for name in names if name not in found):
        kin = sum(parties[other] == parties[name] for other in found)
        found[name] = to_hex(tuple(0.58**kin * np.array(to_rgb(found[parties[name]]))))
    return {name: found[name] for name in names}


def in_order(count: int) -> list[str]:
    """Colours from one end of a scale of answers to the other."""
    return [to_hex(colour) for colour in _SCALE(np.linspace(0, 1, count))]


def for_spans(numbers: Sequence[int]) -> list[str]:
    """Colours for decades or other spans, by their number, so that each always has the same."""
    if len(numbers) > 1.5 * len(_SPANS):
        return [to_hex(each) for each in colormaps["plasma"](np.linspace(0.03, 0.8, len(numbers)))]
    return [_SPANS[(number + 2) % len(_SPANS)] for number in numbers]


def for_text(colour: Any) -> str:
    """A colour darkened until it reads on white, at a contrast of about 4.5."""
    rgb = np.array(to_rgb(colour))
    luminance = rgb**2.2 @ [0.2126, 0.7152, 0.0722]
    red, green, blue = rgb * min(1, (0.18 / max(luminance, 1e-9)) ** (1 / 2.2))
    return to_hex((red, green, blue))
