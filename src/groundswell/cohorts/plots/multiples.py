"""Many fits at a glance."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from groundswell.cohorts.plots.estimates import from_first_to_last, population
from groundswell.cohorts.plots.subject import Subject
from groundswell.errors import InputError
from groundswell.figures import marks
from groundswell.figures.colours import BLUE, MUTED, in_order
from groundswell.figures.sheet import WIDTH, Caption, name_panel, open_panels
from groundswell.figures.text import literal, wrap
from groundswell.figures.words import PROBABILITY, interval_name, plain
from groundswell.summaries import LEVEL

_COLUMNS, _ANSWER_SIZE = 3, 8.5


def small_multiples(
    fits: Mapping[Any, Any],
    ax: Any = None,
    *,
    decades: bool = False,
    level: float = LEVEL,
    tables: Mapping[Any, pd.DataFrame] | None = None,
    offscreen: bool = False,
) -> Any:
    """A panel for each fit's population trend, all on one scale.

    Parameters
    ----------
    fits
        Cohort fits by name, such as a batch.
    decades
        Draw each decade of birth instead, from the oldest (dark) to the youngest (light).
    tables
        The fits' population trends, where they are already worked out.
    offscreen
        Keep the figure from pyplot.
    """
    if not len(fits):
        raise InputError("There are no fits to draw. Give a mapping from names to cohort fits.")
    caption = Caption(
        "How opinion has moved" + (", by decade of birth" if decades else ""),
        "Share giving the answer named. "
        + (
            "Each line is a decade of birth, from the oldest (dark) to the youngest (light)."
            if decades
            else f"Lines are the whole population, with {interval_name(level)}s; dots are surveys."
        ),
    )
    layout: dict[str, Any] = {"count": len(fits), "columns": _COLUMNS, "share": "xy"}
    height = 2.8 if len(fits) <= _COLUMNS else 2.0
    panels = open_panels(ax, caption, offscreen=offscreen, height=height, **layout)
    columns, trends = min(len(fits), _COLUMNS), {}
    for panel, (name, fit) in zip(panels.axes, fits.items(), strict=True):
        subject = Subject.of([fit])
        if decades:
            spans = subject.rows(fit.trajectories(level=level)).groupby("cohort")
            for (_, rows), colour in zip(spans, in_order(len(spans)), strict=True):
                panel.plot(rows["year"], rows["mean"], color=colour, linewidth=1.1)
        else:
            table = tables[name] if tables else fit.population_trend(level=level)
            trends[name] = subject.rows(table)
            population(panel, trends[name], BLUE, 7)
        answer = subject.answer
        if plain(fit.tally.outcome.title) not in plain(name):
            answer = f"{subject.topic}: {answer}"
        answer = wrap(answer, (72 * WIDTH - 60) / columns - 14, _ANSWER_SIZE, most=3)
        panel.annotate(
            answer,
            (0, 1),
            (0, 3),
            xycoords="axes fraction",
            textcoords="offset points",
            va="bottom",
            color=MUTED,
            **literal(answer, _ANSWER_SIZE),
        )
        name_panel(panel, plain(name), columns, pad=7 + 10 * (answer.count("\n") + 1))
    marks.share_axis(panels.ax.yaxis, PROBABILITY, 5)
    marks.year_axis(panels.ax.xaxis, 8 // columns + 1)
    panels.ax.set_ylim(bottom=0)
    marks.keep_within(panels.ax, 0, 1)
    return panels.done(from_first_to_last(trends) if trends else "")
