"""Many fits at a glance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from groundswell.errors import InputError
from groundswell.present.cohorts.estimates import from_first_to_last, population
from groundswell.present.cohorts.subject import Subject
from groundswell.present.figures import marks
from groundswell.present.figures.colours import BLUE, MUTED
from groundswell.present.figures.sheet import WIDTH, Caption, name_panel, open_panels
from groundswell.present.figures.text import literal, wrap
from groundswell.present.figures.words import PROBABILITY, interval_name, plain
from groundswell.summaries import LEVEL

_COLUMNS, _ANSWER_SIZE = 3, 8.5


@dataclass(frozen=True, eq=False)
class Glance:
    """All that a panel needs of a fit, so that a batch's fits need not stay in memory.

    ``row`` is the place of the answer among a table's rows for one year.
    """

    name: str
    answer: str
    counted: str
    trend: pd.DataFrame
    row: int


def glance(name: object, fit: Any, trend: pd.DataFrame) -> Glance:
    """A fit's population trend, and the words that identify it."""
    subject = Subject.of([fit])
    answer = (
        subject.answer if subject.topic in plain(name) else f"{subject.topic}: {subject.answer}"
    )
    row = subject.place if fit.tally.outcome.categories else 0
    return Glance(plain(name), answer, subject.counted, subject.rows(trend), row)


def small_multiples(fits: Mapping[Any, Any], ax: Any = None, *, level: float = LEVEL) -> Any:
    """A panel for each fit's population trend, all on one scale. It returns the axes.

    Parameters
    ----------
    fits
        Cohort fits by name, such as a batch.
    """
    if not len(fits):
        raise InputError("There are no fits to draw. Give a mapping from names to cohort fits.")
    glances = [glance(name, fit, fit.population_trend(level=level)) for name, fit in fits.items()]
    return draw_glances(glances, ax, level=level)


def draw_glances(
    glances: Sequence[Glance], ax: Any = None, *, level: float, offscreen: bool = False
) -> Any:
    """The figure of `small_multiples`."""
    caption = Caption(
        "How opinion has moved",
        f"Share of the population giving the answer named, with {interval_name(level)}s. Dots are "
        "the surveys’ own figures.",
    )
    columns = min(len(glances), _COLUMNS)
    room = (72 * WIDTH - 60) / columns - 14
    answers = [wrap(each.answer, room, _ANSWER_SIZE, most=4) for each in glances]
    depths = [10 * answer.count("\n") + 14 for answer in answers]
    layout: dict[str, Any] = {"count": len(glances), "columns": _COLUMNS, "share": "xy"}
    height = (2.4 if len(glances) <= _COLUMNS else 1.8) + max(depths) / 72
    panels = open_panels(ax, caption, offscreen=offscreen, height=height, **layout)
    for panel, each, answer, depth in zip(panels.axes, glances, answers, depths, strict=True):
        population(panel, each.trend, BLUE, 7).set_linewidth(1.4)
        panel.annotate(
            answer,
            (0, 1),
            (0, depth),
            xycoords="axes fraction",
            textcoords="offset points",
            va="top",
            color=MUTED,
            **literal(answer, _ANSWER_SIZE),
        )
        name_panel(panel, each.name, columns, pad=depth + 4)
    marks.share_axis(panels.ax.yaxis, PROBABILITY, 5)
    marks.year_axis(panels.ax.xaxis, 8 // columns + 1)
    panels.ax.set_ylim(0, min(1, 1.1 * max(each.trend["upper"].max() for each in glances)))
    return panels.done(from_first_to_last({each.name: each.trend for each in glances}))
