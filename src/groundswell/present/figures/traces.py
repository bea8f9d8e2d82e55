"""The numbers behind a figure's lines, which give its text alternative and its read-outs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import date2num

from groundswell.present.figures.words import day

# A longer line is read out at even steps, which keeps a page small.
_MOST_POINTS = 1900
_WHEN = {"age": "at age", "cohort": "if born in", "date": "on"}


@dataclass(frozen=True, eq=False)
class Trace:
    """Rows that run along their column ``x``, at their mean or else at a fixed ``height``."""

    ax: Axes
    rows: pd.DataFrame
    x: str
    colour: str
    name: str = ""
    height: float | None = None


def record(trace: Trace) -> None:
    """Keep a line's numbers with its figure, if that is one of ours."""
    getattr(trace.ax.figure, "traces", []).append(trace)


def describe(traces: Sequence[Trace]) -> str:
    """Where each line starts and ends."""
    paths = []
    for trace in traces:
        write: Any = trace.ax.yaxis.get_major_formatter()
        ends = (
            f"{write.value(mean)} {_WHEN.get(trace.x, 'in')} {day(x) if trace.x == 'date' else x}"
            for x, mean in zip(
                *(trace.rows[c].iloc[[0, -1]] for c in (trace.x, "mean")), strict=True
            )
        )
        paths.append(f"{trace.name}: " * bool(trace.name) + ", ".join(dict.fromkeys(ends)))
    return f"Line chart. {'; '.join(paths)}."


def readout(ax: Axes, traces: Sequence[Trace]) -> dict[str, Any]:
    """A panel's lines for a page's script. The values are in the units that a reader sees."""
    bar = next((each.colorbar for each in ax.collections if each.colorbar), None)
    write: Any = (bar.long_axis if bar else ax.yaxis).get_major_formatter()
    units, lines = write.units, []
    for trace in traces:
        rows = trace.rows[:: -(len(trace.rows) // _MOST_POINTS + 1)][::-1]
        x = date2num(rows["date"].to_numpy()) if trace.x == "date" else rows[trace.x].to_numpy()
        line = {"name": trace.name, "colour": trace.colour, "height": trace.height, "x": x.tolist()}
        for name in {"mean", "lower", "upper", "observed", "respondents"}.intersection(rows):
            values = rows[name].to_numpy(float) * (1 if name == "respondents" else units.scale)
            line[name] = np.where(np.isnan(values), None, values.round(units.digits)).tolist()  # type: ignore[call-overload]
        lines.append(line)
    return {
        "along": traces[0].x,
        "x": ax.get_xlim(),
        "y": [each * (1 if bar else units.scale) for each in ax.get_ylim()],
        "digits": units.digits,
        "suffix": units.step if write.signed else units.symbol,
        "signed": write.signed,
        "lines": lines,
    }
