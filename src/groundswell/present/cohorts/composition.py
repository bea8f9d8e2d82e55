"""Figures of all groups together, and of what their changing mix has done."""

from typing import Any

from groundswell.present.cohorts.estimates import (
    CHANGE_DOTS_NOTE,
    PARTS_NOTE,
    draw_parts,
    lines_by_year,
)
from groundswell.present.cohorts.subject import SurveyPlots
from groundswell.present.figures.colours import BLUE, GREEN
from groundswell.present.figures.words import joined, plain
from groundswell.privacy import publishable


class CompositionPlots(SurveyPlots):
    """The groups' mix."""

    def composition(
        self, ax: Any = None, *, category: Any = None, level: float | None = None
    ) -> Any:
        """Everyone's change, as change within cohorts, replacement and the mix of groups."""
        subject, by = self._subject(category), joined(map(plain, self._fit.grouping.names))
        table = subject.rows(self._table("decompose", level, yearly=True))
        # The surveys' own change is that of the sample's mix, and not of a user's counts.
        sampled = not self._fit.everyone._people.counted
        caption = subject.caption(
            "new minds, new people or a new mix?",
            f"{subject.share}, all groups together: change since {table['start'].iloc[0]} in "
            f"{subject.units.steps}, with {self._interval(level)}s.",
            f"“Changing mix” is what the groups of {by} did by growing or shrinking. {PARTS_NOTE}"
            + CHANGE_DOTS_NOTE * sampled,
        )
        panels = self._open(ax, caption, height=3.5)
        everyone = self._fit.everyone
        trend = subject.rows(publishable(everyone.population_trend())) if sampled else None
        draw_parts(panels.ax, table, trend, subject.units)
        return panels.done()

    def everyone(
        self,
        ax: Any = None,
        *,
        mix: int | None = None,
        category: Any = None,
        level: float | None = None,
    ) -> Any:
        """All groups together, and with ``mix``, as if their shares had stayed at that year's."""
        subject, everyone = self._subject(category), self._fit.everyone
        level, mix = level or self._level, mix or self._fit.specification.mix
        tables = {"Everyone": publishable(everyone.population_trend(level=level))}
        by, held = joined(map(plain, self._fit.grouping.names)), ""
        if mix:
            table = everyone.population_trend(mix=mix, level=level)
            tables[f"With the mix of {mix}"] = table
            held = f" The second line holds the mix of {by} at that of {mix}."
        whole = "population given" if everyone._people.counted else "whole population"
        caption = subject.caption(
            "all groups together",
            f"{subject.share} in the {whole}, with its {self._interval(level)}.{held}",
            "Dots are the surveys’ own figures.",
        )
        panels = self._open(ax, caption, height=3.5)
        tables = {name: subject.surveyed(subject.rows(each)) for name, each in tables.items()}
        lines_by_year(
            panels.ax, tables, dict(zip(tables, (BLUE, GREEN), strict=False)), subject.units
        )
        return panels.done()
