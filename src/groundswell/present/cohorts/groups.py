"""Figures that compare groups."""

from collections.abc import Mapping
from typing import Any

from groundswell.errors import InputError
from groundswell.present.cohorts.estimates import EstimatePlots, dots_note, lines_by_year
from groundswell.present.cohorts.subject import SurveyPlots, group_names
from groundswell.present.figures import marks
from groundswell.present.figures.colours import BLUE, GREY, assign, for_text
from groundswell.present.figures.sheet import name_panel
from groundswell.present.figures.words import plain

MOST_LINES, MOST_PANELS = 6, 24


class GroupPlots(SurveyPlots):
    """The figures of fits by group, as ``fits.plot.<name>()``.

    Each group's own figures are under ``fits[group].plot``.
    """

    def population_trend(
        self,
        ax: Any = None,
        *,
        category: Any = None,
        colours: Mapping[Any, Any] | None = None,
        level: float | None = None,
    ) -> Any:
        """Every group's population: as lines, or for more than six groups a panel each."""
        subject, names = self._subject(category), group_names(self._fit)
        chosen, interval = assign(names, colours or self._chosen), self._interval(level)
        table = subject.rows(self._table("population_trend", level))
        tables = {name: table[table.iloc[:, 0] == code] for code, name in names.items()}
        heading, subtitle = f"by {plain(self._fit.by)}", f"{subject.share}, with {interval}s."
        if len(tables) <= MOST_LINES:
            panels = self._open(ax, subject.caption(heading, subtitle + dots_note(len(tables))))
            lines_by_year(panels.ax, tables, chosen, subject.units)
            return panels.done()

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
            marks.over_samples(panel, rows, colour, 6, plain(name))
            last = subject.units.share(rows["mean"].iloc[-1], subject.units.digits - 1)
            name_panel(panel, f"{plain(name)}: {last}", for_text(colour))
        marks.value_axis(panels.ax.yaxis, subject.units, 4)
        marks.year_axis(panels.ax.xaxis, 3)
        return panels.done()

    def trajectories(self, ax: Any = None, *, group: Any, **options: Any) -> Any:
        """One group's decades of birth, with the options of ``fit.plot.trajectories``."""
        fit = self._fit[group]
        code = next(code for code, each in self._fit.items() if each is fit)
        if categories := fit.tally.outcome.categories:
            options.setdefault("category", categories[self._subject().place])
        among = plain(group_names(self._fit)[code])
        plots = EstimatePlots(fit, among=among, level=self._level, offscreen=self._offscreen)
        plots._words = self._words
        return plots.trajectories(ax, **options)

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
        subject, names = self._subject(category), group_names(self._fit)
        pair = {} if group is None else {"group": group, "other": other}
        table = subject.rows(self._table("difference", level, **pair))
        gaps = {
            f"{plain(names[one])} minus {plain(names[another])}": rows
            for (one, another), rows in table.groupby(["group", "other"], sort=False)
        }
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
        if len(shown) == 1:
            panels = self._open(ax, caption, height=3.2)
            lines_by_year(panels.ax, shown, dict.fromkeys(shown, BLUE), subject.units, gaps=True)
            return panels.done()
        height = 2.6 if len(shown) <= 3 else 1.8
        panels = self._open(ax, caption, height=height, count=len(shown), share="xy")
        for panel, (name, rows) in zip(panels.axes, shown.items(), strict=True):
            marks.gap_panel(panel, rows, "year", name, subject.units)
        marks.year_axis(panels.ax.xaxis, 3)
        return panels.done()
