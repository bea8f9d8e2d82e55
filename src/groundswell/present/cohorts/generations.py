"""Figures of named generations and of age groups."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from groundswell.cohorts.spans import Ages, Generations, chosen_ages, named_spans
from groundswell.errors import InputError
from groundswell.present.cohorts.estimates import FEWEST_FOR_A_DOT, time_axes
from groundswell.present.cohorts.subject import Subject, SurveyPlots
from groundswell.present.figures import marks
from groundswell.present.figures.colours import assign, for_spans
from groundswell.present.figures.labels import label_lines
from groundswell.present.figures.sheet import Caption, name_panel
from groundswell.present.figures.words import joined, plain

_MOST_DECADES = 5


class GenerationPlots(SurveyPlots):
    """People by when they were born, and by how old they are."""

    def generations(
        self,
        ax: Any = None,
        *,
        generations: Generations | None = None,
        by: str = "year",
        category: Any = None,
        level: float | None = None,
    ) -> Any:
        """The Boomers, Generation X and the rest, or other spans, by ``"year"`` or ``"age"``."""
        subject, own = self._subject(category), self._fit.specification.generations
        spans = named_spans("generations", generations or own or True)
        table = self._fit.trajectories(generations=spans, by=by, level=level or self._level)
        table = subject.rows(table)
        if by == "age":
            # At a line's ends only the oldest or youngest of a span are seen, which would bend it.
            table = table[
                table["cohorts"] >= table.groupby("generation")["cohorts"].transform("max") / 2
            ]
        born = (
            f"{plain(name)} {spans[name][0]}–{spans[name][1]}"
            for name in table["generation"].unique()
        )
        caption = subject.caption(
            "by generation" + " and age" * (by == "age"),
            f"{subject.share}. Each line follows people born in the same years, with its "
            f"{self._interval(level)}.",
            f"Born: {joined(born)}. {self._dots_note(FEWEST_FOR_A_DOT)}",
        )
        return self._named_lines(ax, caption, subject, table, "generation", by)

    def age_groups(
        self,
        ax: Any = None,
        *,
        groups: Iterable[Ages] | bool | None = None,
        category: Any = None,
        level: float | None = None,
    ) -> Any:
        """Age groups over the years."""
        subject = self._subject(category)
        groups = chosen_ages("groups", groups or self._fit.specification.age_groups or True)
        table = subject.rows(self._fit.age_groups(groups, level=level or self._level))
        caption = subject.caption(
            "by age group",
            f"{subject.share}, with {self._interval(level)}s. People pass from one group to the "
            "next as they age.",
            self._dots_note(FEWEST_FOR_A_DOT),
        )
        return self._named_lines(ax, caption, subject, table, "ages", "year")

    def categories_by_cohort(self, ax: Any = None, *, level: float | None = None) -> Any:
        """A panel for each of several answers, with a line for every other decade of birth."""
        subject, outcome = self._subject(), self._fit.tally.outcome
        if not outcome.categories:
            raise InputError("This fit has no categories. Fit it with ordered= or categories=.")
        table = self._table("trajectories", level)
        decades = np.unique(table["cohort"])
        decades = decades[-2::-2][:_MOST_DECADES][::-1] if len(decades) > _MOST_DECADES else decades
        colours = dict(zip(decades, for_spans(decades // 10), strict=True))
        caption = subject.caption(
            "every answer, by decade of birth",
            f"Share giving each answer, with {self._interval(level)}s. Each line follows people "
            "born in the same decade.",
        )
        layout = {"count": len(outcome.labels), "columns": 2 + (len(outcome.labels) != 4)}
        panels = self._open(ax, caption, height=2.2, share="xy", **layout)
        for panel, code, label in zip(panels.axes, outcome.categories, outcome.labels, strict=True):
            for decade, colour in colours.items():
                rows = table[(table["category"] == code) & (table["cohort"] == decade)]
                marks.estimate(panel, rows, "year", colour, f"Born {decade}s", 0.1, linewidth=1.4)
            name_panel(panel, plain(label))
        marks.value_axis(panels.ax.yaxis, subject.units, 5)
        marks.year_axis(panels.ax.xaxis, 3)
        style = {"linestyle": "-", "linewidth": 2}
        marks.key(panels.axes[-1], [(f"{d}s", style | {"color": c}) for d, c in colours.items()])
        return panels.done()

    def _named_lines(
        self, ax: Any, caption: Caption, subject: Subject, table: pd.DataFrame, key: str, by: str
    ) -> Any:
        panels = self._open(ax, caption, height=4.2)
        table = subject.surveyed(table)
        table = table.assign(
            observed=table["observed"].mask(table["respondents"] < FEWEST_FOR_A_DOT)
        )
        paths = {plain(name): rows for name, rows in table.groupby(key, sort=False)}
        lines, colours = [], assign(paths.keys(), {}).values()
        for (name, rows), colour in zip(paths.items(), colours, strict=True):
            marks.dots(panels.ax, rows[by], rows["observed"], colour, 10)
            lines.append(marks.estimate(panels.ax, rows, by, colour, name, 0.14))
        time_axes(panels.ax, subject.units, by)
        label_lines(panels.ax, lines, list(paths), early_inside=True)
        return panels.done()
