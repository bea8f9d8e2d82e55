"""Figures that compare groups."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from groundswell.errors import InputError
from groundswell.present.cohorts.estimates import (
    EstimatePlots,
    dots_note,
    from_first_to_last,
    lines_by_year,
    population,
)
from groundswell.present.cohorts.subject import Subject, group_names
from groundswell.present.figures import marks
from groundswell.present.figures.colours import BLUE, GREY, assign, for_text
from groundswell.present.figures.sheet import Plots, name_panel
from groundswell.present.figures.words import PROBABILITY, plain

if TYPE_CHECKING:
    from groundswell.cohorts.groups import GroupFits

MOST_LINES, MOST_PANELS = 6, 24


class GroupPlots(Plots):
    """The figures of fits by group, as ``fits.plot.<name>()``.

    Each group's own figures are under ``fits[group].plot``.
    """

    _fit: "GroupFits"

    def _work_out(self, name: str, **options: Any) -> Any:
        if name == "difference":
            return self._fit.difference(**options)
        return self._fit.table(name, **options)

    def _subject(self, category: Any = None) -> Subject:
        return Subject.of(list(self._fit.values()), category)

    def _colours(self, colours: Mapping[Any, Any] | None = None) -> dict[str, str]:
        names = group_names(self._fit)
        by_code = {str(code): name for code, name in names.items()}
        chosen = {by_code.get(str(k), k): each for k, each in (colours or self._chosen).items()}
        return assign(names.values(), chosen)

    def _populations(self, subject: Subject, level: float | None) -> dict[str, pd.DataFrame]:
        table = subject.rows(self._table("population_trend", level))
        return {
            name: table[table.iloc[:, 0] == code] for code, name in group_names(self._fit).items()
        }

    def population_trend(
        self,
        ax: Any = None,
        *,
        category: Any = None,
        colours: Mapping[Any, Any] | None = None,
        level: float | None = None,
    ) -> Any:
        """Every group's population: as lines, or for more than six groups a panel each."""
        subject, chosen = self._subject(category), self._colours(colours)
        tables, interval = self._populations(subject, level), self._interval(level)
        heading, subtitle = f"by {plain(self._fit.by)}", f"{subject.share}, with {interval}s."
        if len(tables) <= MOST_LINES:
            panels = self._open(ax, subject.caption(heading, subtitle + dots_note(len(tables))))
            stops = lines_by_year(panels.ax, tables, chosen)
            return panels.done(from_first_to_last(tables), stops)

        largest = sorted(tables, key=lambda name: -tables[name]["respondents"].sum())[:MOST_PANELS]
        shown = {name: rows for name, rows in tables.items() if name in largest}
        note = f"The {len(shown)} largest of {len(tables)} groups." * (len(shown) < len(tables))
        subtitle += " Each title gives the latest estimate. Grey lines are the other groups."
        caption = subject.caption(heading, subtitle, note)
        panels = self._open(ax, caption, height=1.7, count=len(shown), share="xy")
        for panel, (name, rows) in zip(panels.axes, shown.items(), strict=True):
            for other in shown.values():
                panel.plot(other["year"], other["mean"], color=GREY, linewidth=0.5, alpha=0.5)
            colour = chosen[name] if colours or self._chosen else BLUE
            population(panel, rows, colour, 6)
            last = PROBABILITY.share(rows["mean"].iloc[-1], 0)
            name_panel(panel, f"{plain(name)}: {last}", 3, for_text(colour))
        marks.share_axis(panels.ax.yaxis, PROBABILITY, 4)
        marks.year_axis(panels.ax.xaxis, 3)
        marks.keep_within(panels.ax, 0, 1)
        return panels.done(from_first_to_last(shown))

    def trajectories(self, ax: Any = None, *, group: Any, **options: Any) -> Any:
        """One group's decades of birth, with the options of ``fit.plot.trajectories``."""
        fit = self._fit[group]
        code = next(code for code, each in self._fit.items() if each is fit)
        stacked = self._tables.get(("trajectories", self._level))
        tables = {} if stacked is None else {"trajectories": stacked[stacked.iloc[:, 0] == code]}
        if categories := fit.tally.outcome.categories:
            options.setdefault("category", categories[self._subject().place])
        among = plain(group_names(self._fit)[code])
        plots = EstimatePlots(
            fit, among=among, level=self._level, tables=tables, offscreen=self._offscreen
        )
        plots._words = self._words
        return plots.trajectories(ax, **options)

    def _gaps(self, subject: Subject, level: float | None, **pair: Any) -> dict[str, pd.DataFrame]:
        table, names = (
            subject.rows(self._table("difference", level, **pair)),
            group_names(self._fit),
        )
        return {
            f"{plain(names[group])} minus {plain(names[other])}": rows
            for (group, other), rows in table.groupby(["group", "other"], sort=False)
        }

    def difference(
        self,
        ax: Any = None,
        *,
        group: Any = None,
        other: Any = None,
        category: Any = None,
        level: float | None = None,
    ) -> Any:
        """``group`` less ``other`` in each year, or a panel for each of the usual pairs."""
        subject = self._subject(category)
        pair = {} if group is None else {"group": group, "other": other}
        gaps = self._gaps(subject, level, **pair)
        if not gaps:
            raise InputError("These groups share no survey year, so they cannot be compared.")
        shown = dict(list(gaps.items())[:MOST_PANELS])
        what = next(iter(shown)) if len(shown) == 1 else "one group minus another"
        caption = subject.caption(
            f"the gap by {plain(self._fit.by)}",
            f"{subject.share}: {what}, in percentage points, with its "
            f"{self._interval(level)}. Where the band holds zero, no gap is clear.",
            f"The first {len(shown)} of {len(gaps)} pairs." * (len(shown) < len(gaps)),
        )
        ends = (
            f"{name}: {PROBABILITY.difference(rows.iloc[-1])} in {rows['year'].iloc[-1]}"
            for name, rows in shown.items()
        )
        description = f"Line chart. {'; '.join(ends)}."
        if len(shown) == 1:
            panels = self._open(ax, caption, height=3.2)
            stops = lines_by_year(panels.ax, shown, dict.fromkeys(shown, BLUE), gaps=True)
            return panels.done(description, stops)
        height = 2.6 if len(shown) <= 3 else 1.8
        panels = self._open(ax, caption, height=height, count=len(shown), share="xy")
        for panel, (name, rows) in zip(panels.axes, shown.items(), strict=True):
            marks.estimate(panel, rows["year"], rows, BLUE)
            marks.gap_axis(panel.yaxis, PROBABILITY, 7 if len(shown) <= 3 else 5)
            name_panel(panel, name, 3)
        marks.year_axis(panels.ax.xaxis, 3)
        return panels.done(description)
