"""Lines labelled directly. Labels are placed when drawing, so they suit any size of axes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.text import Annotation

from groundswell.present.figures.colours import for_text
from groundswell.present.figures.text import SIZE, SMALL, literal, shorten_all, width_of, wrap

_LEADING, _GAP, _WIDEST = 1.2, 11, 112
_SAMPLES = 60
# Places about a line's end, best first, in halves of the label's width and height.
_AROUND_END = [(1.15, 0), (1.1, 0.8), (1.1, -0.8), (0.8, 1.3), (0.8, -1.3), (0, 1.4), (0, -1.4)]


def spread(wanted: Any, heights: Any, low: float, high: float) -> Any:
    """The centres nearest to those wanted at which boxes keep their order and do not overlap.

    Taking away the height stacked below each box makes this an isotonic regression.
    """
    order = np.argsort(wanted, kind="stable")
    stacked = np.cumsum(heights[order]) - heights[order] / 2
    pools: list[list[float]] = []
    for value in wanted[order] - stacked:
        pools.append([value])
        while len(pools) > 1 and np.mean(pools[-2]) > np.mean(pools[-1]):
            pools[-2:] = [pools[-2] + pools[-1]]
    bases = np.concatenate([np.full(len(pool), np.mean(pool)) for pool in pools])
    centres = np.empty(len(order))
    centres[order] = np.minimum(np.maximum(bases, low), high - heights.sum()) + stacked
    return centres


class LineLabel(Annotation):
    """Text whose place, in points from its axes' corner, is decided with its neighbours'."""

    layout: "_Layout"
    line: Line2D

    def update_positions(self, renderer: Any) -> None:
        self.layout.place_labels()
        super().update_positions(renderer)


@dataclass
class _Layout:
    ax: Axes
    lines: Sequence[Line2D]
    margin: list[tuple[LineLabel, Line2D]]
    inside: list[tuple[LineLabel, Line2D]]
    placed_for: Any = None

    def place_labels(self) -> None:
        ax = self.ax
        size = np.array(ax.bbox.size) * 72 / ax.figure.dpi
        if (view := (*size.round(2), *ax.viewLim.bounds)) != self.placed_for:
            self.placed_for = view
            if self.margin:
                self._stack(size)
            if self.inside:
                self._scatter(size)

    def _points(self, data: Any) -> Any:
        ax = self.ax
        return (ax.transData.transform(data) - ax.bbox.p0) * 72 / ax.figure.dpi

    def _stack(self, size: Any) -> None:
        labels = [label for label, _ in self.margin]
        ends = self._points([label.xy for label in labels])
        heights = np.array([_height(label) for label in labels])
        places = spread(ends[:, 1], heights, -4, size[1] + 4)
        for label, y in zip(labels, places, strict=True):
            label.xyann = (min(ends[:, 0].max(), size[0]) + _GAP, y)

    def _scatter(self, size: Any) -> None:
        """Put each label by its own line, near an end, where it hides the least."""
        paths = {line: _resampled(self._points(line.get_xydata())) for line in self.lines}
        taken = np.empty((0, 4))
        for label, line in self.inside:
            half = np.array([width_of(label.get_text(), SMALL, bold=True), _height(label)]) / 2 + 1
            own = paths[line]
            steps = np.arange(_SAMPLES - 1, -1, -3)
            sides = np.array([[0, 1.25], [0, -1.25], [0, 0]]) * half
            beyond = own[-1] + half * np.array(_AROUND_END)
            centres = np.vstack([beyond, (own[steps, None] + sides).reshape(-1, 2)])
            cost = np.r_[
                0.1 * np.arange(len(beyond)),
                (1 + (1 - steps / _SAMPLES)[:, None] + [0, 0, 0.5]).ravel(),
            ]
            for other, path in paths.items():
                apart = np.abs(centres[:, None] - path) / (half if other is line else half + 1)
                cost += (1 if other is line else 3) * (apart < 1).all(axis=2).any(axis=1)
            touching = np.abs(centres[:, None] - taken[:, :2]) < half + taken[:, 2:]
            cost += 100 * touching.all(axis=2).sum(axis=1)
            cost += 50 * ((centres < half) | (centres > size - half)).any(axis=1)
            best = centres[np.argmin(cost)]
            label.xyann = tuple(best)
            taken = np.vstack([taken, np.r_[best, half]])


def _height(label: Annotation) -> float:
    breaks = label.get_text().count("\n")
    return float(label.get_fontsize()) * _LEADING * (breaks + 1 + 0.4 * bool(breaks))


def _resampled(path: Any) -> Any:
    along = np.linspace(0, len(path) - 1, _SAMPLES)
    return np.column_stack([np.interp(along, np.arange(len(path)), each) for each in path.T])


def _label_text(name: str, value: str, size: float, roomy: bool) -> str:
    """A name and its value, over several lines if there is room."""
    text = wrap(name, _WIDEST, size, bold=True, most=3) if roomy else name
    if not (name and value):
        return text + value
    text += ":" * name[-1].isdigit()
    last = f"{text.splitlines()[-1]} {value}"
    return text + ("\n" if roomy and width_of(last, size, bold=True) > _WIDEST else " ") + value


def label_lines(
    ax: Axes,
    lines: Sequence[Line2D],
    names: Sequence[str],
    values: Sequence[str] | None = None,
    *,
    early_inside: bool = False,
) -> None:
    """Name each line in the right margin, in its own colour, with its last value if given.

    With ``early_inside``, lines that stop short of the others are named where they run.
    """
    layout = _Layout(ax, lines, [], [])
    ends = [np.asarray(line.get_xydata())[-1] for line in lines]
    last, reach = max(end[0] for end in ends), np.ptp(ax.get_xlim())
    size = SIZE if len(lines) <= 8 and not early_inside else SMALL
    if not (roomy := len(lines) <= 6):
        names = shorten_all(names, _WIDEST, size)
    for k, (line, name, end) in enumerate(zip(lines, names, ends, strict=True)):
        text = _label_text(name, values[k] if values else "", size, roomy)
        colour, style = line.get_color(), literal(text, size, bold=True)
        early = end[0] < last - 0.03 * reach
        if inside := early and early_inside:
            backing = {"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0.6}
            style |= {"ha": "center", "bbox": backing}
        else:
            leader = {"arrowstyle": "-", "color": colour, "linewidth": 0.6, "relpos": (0, 0.5)}
            leader["linestyle"] = ":" if early else "-"  # A long leader must not pass for data.
            style |= {"arrowprops": leader | {"shrinkA": 1, "shrinkB": 2, "patchA": None}}
        label = LineLabel(
            text,
            tuple(end),
            (0, 0),
            textcoords="axes points",
            annotation_clip=False,
            va="center",
            color=for_text(colour),
            zorder=8,
            clip_on=False,
            **style,
        )
        label.layout, label.line = layout, line
        ax.add_artist(label)
        (layout.inside if inside else layout.margin).append((label, line))
