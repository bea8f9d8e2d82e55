"""Fitting a grid of panels, with their labels, between a figure's heading and its note."""

from typing import Any

import numpy as np
from matplotlib.layout_engine import LayoutEngine

# Points around the chart, and between one panel's labels and the next's.
_AROUND, _BETWEEN = 10, 13


class GridLayout(LayoutEngine):
    """Like matplotlib's tight layout, but it measures each panel once and not twice.

    ``bottom`` and ``top`` are the heights in inches between which the panels lie.
    """

    _adjust_compatible, _colorbar_gridspec = True, True

    def __init__(self, bottom: float, top: float) -> None:
        super().__init__()
        self._bottom, self._top = 72 * bottom, 72 * top

    def execute(self, fig: Any) -> None:
        """Leave each row and column the room that its labels need."""
        panels = [ax for ax in fig.axes if ax.get_subplotspec() and ax.get_visible()]
        rows, columns = panels[0].get_gridspec().get_geometry()
        # At each line of the grid, the room needed on one side of it and on the other.
        across, down = np.zeros((columns + 1, 2)), np.zeros((rows + 1, 2))
        for ax in panels:
            beyond = ax.get_tightbbox(for_layout_only=True).extents - ax.bbox.extents
            left, bottom, right, top = beyond * [-1, -1, 1, 1] * 72 / fig.dpi
            place = ax.get_subplotspec()
            np.maximum.at(
                across, ([place.colspan.start, place.colspan.stop], [0, 1]), [left, right]
            )
            np.maximum.at(down, ([place.rowspan.start, place.rowspan.stop], [0, 1]), [top, bottom])
        width, height = 72 * fig.get_size_inches()
        left, right, wspace = _fit(0, width, across.sum(axis=1))
        bottom, top, hspace = _fit(self._bottom, self._top, down.sum(axis=1)[::-1])
        if left < right and bottom < top:
            fig.subplots_adjust(
                left / width, bottom / height, right / width, top / height, wspace, hspace
            )


def _fit(start: float, stop: float, room: Any) -> tuple[float, float, float]:
    """Where a row of panels starts and stops, and their gap as a share of one panel."""
    start, stop, count = start + _AROUND + room[0], stop - _AROUND - room[-1], len(room) - 1
    gap = _BETWEEN + room[1:-1].max(initial=0)
    return start, stop, gap * count / max(stop - start - gap * (count - 1), count)
