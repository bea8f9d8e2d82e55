"""Figures of all groups together, and of what their changing mix has done."""

from typing import Any

import numpy as np

from groundswell.present.cohorts.estimates import lines_by_year
from groundswell.present.cohorts.subject import SurveyPlots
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
        caption = subject.caption(
            f"is it just {by}?",
            f"{subject.share}, all groups together: change since {table['start'].iloc[0]}, with "
            f"{self._interval(level)}s.",
            f"Changing mix is what the groups of {by} did by growing or shrinking. The other two "
            "parts are inside the groups: change among people born in the same year, and younger "
            "cohorts taking the place of older ones.",
        )
        panels = self._open(ax, caption, height=3.5)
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
        tables = {"Everyone": subject.rows(publishable(everyone.population_trend(level=level)))}
        by, held = joined(map(plain, self._fit.grouping.names)), ""
        if mix:
            table = everyone.population_trend(mix=mix, level=level).assign(observed=np.nan)
            tables[f"With the mix of {mix}"] = subject.rows(table)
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
        lines_by_year(
            panels.ax, tables, dict(zip(tables, (BLUE, _MIX), strict=False)), subject.units
        )
        return panels.done()
