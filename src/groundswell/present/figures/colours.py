"""The palette: Okabe and Ito's colours without their yellow, then three of Paul Tol's."""

from collections.abc import Iterable, Mapping
from itertools import chain, cycle
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import is_color_like, to_hex, to_rgb

from groundswell.errors import InputError
from groundswell.names import find_name

INK, MUTED, GREY, RULE = "#1c1f23", "#565d66", "#9aa1a9", "#e3e6e9"
BLUE, RED, GREEN, ORANGE = "#0072b2", "#d55e00", "#009e73", "#e69f00"
PALETTE = (BLUE, RED, GREEN, ORANGE, "#cc79a7", "#56b4e9", "#332288", "#882255", "#999933", MUTED)
MARKERS = "os^DvPX<>p"

# Readers know these parties by their colour, and would misread a chart that swapped them.
_CUSTOMARY = {
    RED: "alp labor labour lab spd psoe rep republican republicans gop",
    BLUE: "lnp l/np l-np coalition con conservative conservatives dem democrat democrats",
    GREEN: "grn green greens gruene grüne",
    ORANGE: "onp ndp fdp",
}


def assign(
    lines: Iterable[str] | Mapping[Any, str],
    chosen: Mapping[Any, Any],
    defaults: Iterable[str] = (),
) -> dict[str, str]:
    """A colour for each name: the user's, else the default or customary one, else the next free.

    ``lines`` holds the names, or maps codes to them, and then the user may give either.
    """
    by_code = {str(c): name for c, name in lines.items()} if isinstance(lines, Mapping) else {}
    names, given = list(by_code.values() or lines), {}
    for wanted, colour in chosen.items():
        name = find_name(by_code.get(str(wanted), wanted), names, "line to colour named")
        if not is_color_like(colour):
            raise InputError(
                f"{colour!r}, given for {name}, is not a colour. Use a name such as 'crimson' "
                "or a code such as '#de3533'."
            )
        given[name] = to_hex(colour)
    found = dict(zip(names, defaults, strict=False)) | given
    for colour, parties in _CUSTOMARY.items():
        for name in names:
            party = name.casefold().split("_")[0]
            if party in parties.split() and colour not in found.values():
                found.setdefault(name, colour)
    free = chain([each for each in PALETTE if each not in found.values()], cycle(PALETTE))
    return {name: found.get(name) or next(free) for name in names}


def in_order(count: int) -> list[str]:
    """Colours from dark to light, for things that have an order."""
    return [to_hex(colour) for colour in colormaps["plasma"](np.linspace(0.03, 0.8, count))]


def for_text(colour: Any) -> str:
    """A colour darkened until it reads on white, at a contrast of about 4.5."""
    rgb = np.array(to_rgb(colour))
    luminance = rgb**2.2 @ [0.2126, 0.7152, 0.0722]
    red, green, blue = rgb * min(1, (0.18 / max(luminance, 1e-9)) ** (1 / 2.2))
    return to_hex((red, green, blue))
