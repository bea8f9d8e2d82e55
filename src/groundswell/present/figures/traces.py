"""The numbers behind a figure's lines, which give its text alternative, read-outs and table."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import date2num

from groundswell.present.figures.words import day

# Five years of days. A page gives a longer line at even steps, which keeps it small.
_MOST_POINTS = 1900
_WHEN = {"age": "at age", "cohort": "if born in", "date": "on", "days": "with days to go:"}
_READ_OUT = ("mean", "lower", "upper", "observed", "respondents")


@dataclass(frozen=True, eq=False)
class Trace:
    """Rows that run along their column ``x``, at the height of their mean.

    In a heat map the column ``y`` gives the height instead, and each of its values is a line.
    """

    ax: Axes
    rows: pd.DataFrame
    x: str
    colour: str
    name: str = ""
    y: str | None = None


def record(trace: Trace) -> None:
    """Keep a line's numbers with its figure, if that is one of ours."""
    if len(trace.rows):
        getattr(trace.ax.figure, "traces", []).append(trace)


def describe(traces: Sequence[Trace]) -> str:
    """Where each line starts and ends."""
    paths = []
    for trace in traces:
        write: Any = trace.ax.yaxis.get_major_formatter()
        places, means, when = (
            trace.rows[trace.x].array,
            trace.rows["mean"].array,
            _WHEN.get(trace.x, "in"),
        )
        ends = (
            f"{write.value(means[k])} {when} {day(places[k]) if trace.x == 'date' else places[k]}"
            for k in sorted({0, len(means) - 1})
        )
        paths.append(f"{trace.name}: " * bool(trace.name) + ", ".join(ends))
    return f"Line chart. {'; '.join(paths)}."


def thin(traces: Sequence[Trace], keep: Collection[Any]) -> tuple[list[Trace], int]:
    """Long daily lines on every so many days and on the dates in ``keep``, and that step."""
    daily = [trace for trace in traces if trace.x == "date"]
    step = max((len(trace.rows) for trace in daily), default=0) // _MOST_POINTS + 1
    if step == 1:
        return list(traces), step
    last = max(trace.rows["date"].iloc[-1] for trace in daily)

    def thinned(trace: Trace) -> Trace:
        dates = trace.rows["date"]
        kept = ((last - dates).dt.days % step == 0) | dates.isin([*keep, *dates.iloc[[0, -1]]])
        return replace(trace, rows=trace.rows[kept])

    return [thinned(trace) if trace in daily else trace for trace in traces], step


def stacked(traces: Sequence[Trace]) -> pd.DataFrame:
    """Every line's rows in one table, with its name unless the rows hold that already."""
    table = pd.concat([trace.rows for trace in traces], ignore_index=True)
    names = np.repeat([trace.name for trace in traces], [len(trace.rows) for trace in traces])
    if len(traces) > 1 and not ("series" in table and (table["series"] == names).all()):
        table.insert(0, "line", names, allow_duplicates=True)
    return table


def readout(ax: Axes, traces: Sequence[Trace]) -> dict[str, Any]:
    """A panel's lines for a page's script. The values are in the units that a reader sees."""
    bar = next((each.colorbar for each in ax.collections if each.colorbar), None)
    write: Any = (bar.long_axis if bar else ax.yaxis).get_major_formatter()
    units = write.units
    return {
        "along": traces[0].x,
        "x": ax.get_xlim(),
        "y": [each * (1 if bar else units.scale) for each in ax.get_ylim()],
        "digits": units.digits,
        "suffix": units.step if write.signed else units.symbol,
        "signed": write.signed,
        "lines": [line for trace in traces for line in _lines(trace, units.scale, units.digits)],
    }


def _lines(trace: Trace, scale: float, digits: int) -> Iterator[dict[str, Any]]:
    rows, x = trace.rows, trace.rows[trace.x].to_numpy()
    columns = {"x": date2num(x) if trace.x == "date" else x}
    for name in filter(rows.columns.__contains__, _READ_OUT):
        values = rows[name].to_numpy(float) * (1 if name == "respondents" else scale)
        columns[name] = values.round(digits).astype(object)
        columns[name][np.isnan(values)] = None
    heights = rows[trace.y].to_numpy() if trace.y else np.zeros(len(rows))
    for height in np.unique(heights).tolist():
        own = heights == height
        line = {name: values[own].tolist() for name, values in columns.items()}
        name = f"{trace.name} {height}" if trace.y else trace.name
        yield line | {"name": name, "colour": trace.colour, "height": height if trace.y else None}
