"""Figures of all groups together, and of what their changing mix has done."""

from typing import Any

from groundswell.present.cohorts.estimates import lines_by_year
from groundswell.present.cohorts.subject import SurveyPlots
from groundswell.present.figures import marks
from groundswell.present.figures.colours import BLUE, INK, RED
from groundswell.present.figures.words import joined, plain
from groundswell.privacy import publishable

PARTS = {
    "total": "Total change",
    "within_cohorts": "Within cohorts",
    "replacement": "Replacement",
    "composition": "Changing mix",
}
_MIX = "#1b8a5a"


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
            f"is it just {by}?",
            f"{subject.share}, all groups together: change since {table['start'].iloc[0]}, with "
            f"{self._interval(level)}s.",
            f"Changing mix is what the groups of {by} did by growing or shrinking. The other two "
            "parts are inside the groups: change among people born in the same year, and younger "
            "cohorts taking the place of older ones."
            + " Dots are the surveys’ own figures, less the first year’s estimate."
            * sampled,
        )
        panels = self._open(ax, caption, height=3.5)
        if sampled:
            trend = subject.rows(publishable(self._fit.everyone.population_trend()))
            marks.dots(panels.ax, trend["year"], trend["observed"] - trend["mean"].iloc[0], INK, 11)
        parts = {name: table[table["part"] == part] for part, name in PARTS.items()}
        colours = dict(zip(parts, (INK, BLUE, RED, _MIX), strict=True))
        lines_by_year(panels.ax, parts, colours, subject.units, x="end", gaps=True)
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
        tables = {name: subject.surveyed(rows) for name, rows in tables.items()}
        counts = ", which take no account of its counts" * everyone._people.counted
        caption = subject.caption(
            "all groups together",
            f"{subject.share} in the {'population given' if counts else 'whole population'}, with "
            f"its {self._interval(level)}.{held}",
            f"Dots are the surveys’ own figures{counts}.",
        )
        panels = self._open(ax, caption, height=3.5)
        tables = {name: subject.surveyed(subject.rows(each)) for name, each in tables.items()}
        lines_by_year(
            panels.ax, tables, dict(zip(tables, (BLUE, _MIX), strict=False)), subject.units
        )
        return panels.done()
