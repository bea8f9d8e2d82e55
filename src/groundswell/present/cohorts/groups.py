"""Figures that compare groups."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from groundswell.errors import InputError, listing
from groundswell.options import one_of
from groundswell.present.cohorts.composition import CompositionPlots
from groundswell.present.cohorts.estimates import DOTS_NOTE, EstimatePlots, lines_by_year
from groundswell.present.cohorts.subject import Subject, born
from groundswell.present.figures import marks
from groundswell.present.figures.colours import BLUE, GREY, INK, MUTED, assign, for_spans, for_text
from groundswell.present.figures.sheet import name_panel
from groundswell.present.figures.words import joined, plain
from groundswell.privacy import publishable

if TYPE_CHECKING:
    from groundswell.cohorts.columns import Coded
    from groundswell.cohorts.groups import GroupFits

MOST_LINES, MOST_PANELS, MOST_ROWS = 6, 60, 80
_MOST_GAPS, MOST_ROOMY_PANELS = 24, 15
# A group with this many respondents in a usual survey is not missing from one by chance.
_ALWAYS_SAMPLED = 30


def level_names(column: "Coded") -> dict[Any, str]:
    """Each code's label, or the column and code where a label would not identify it."""
    labels = {code: str(column.label(code)) for code in column.codes}
    uses = Counter(labels.values())
    return {
        code: f"{column.name} {code}"
        if uses[label] > 1 or (label == str(code) and not isinstance(code, str))
        else label
        for code, label in labels.items()
    }


def group_names(fits: "GroupFits") -> dict[Any, str]:
    """A name for each fitted group."""
    names = [level_names(column) for column in fits.columns]
    return {
        key: ", ".join(
            each.get(c, str(c)) for each, c in zip(names, fits.grouping.codes(key), strict=True)
        )
        for key in fits
    }


def surveyed(fits: "GroupFits", trends: pd.DataFrame) -> dict[Any, pd.DataFrame]:
    """Each group's rows, less the years before and after the surveys of one such as a country."""
    found = fits.split(trends)
    for key, rows in found.items():
        asked = rows[rows["respondents"] != 0]
        if len(asked) and not asked["respondents"].median() < _ALWAYS_SAMPLED:
            found[key] = rows[rows["year"].between(asked["year"].min(), asked["year"].max())]
    return found


class GroupPlots(CompositionPlots):
    """The figures of fits by group, as ``fits.plot.<name>()``.

    Each group's own figures are under ``fits[group].plot``.
    """

    def population_trend(
        self,
        ax: Any = None,
        *,
        groups: Iterable[Any] | None = None,
        category: Any = None,
        colours: Mapping[Any, Any] | None = None,
        level: float | None = None,
    ) -> Any:
        """Every group's population, or that of ``groups``: as lines, or beyond six in panels."""
        fits, subject = self._fit, self._subject(category)
        names, given = group_names(fits), colours or self._chosen
        trends = self._trends(subject, level, groups)
        subtitle = f"{subject.share}, with {self._interval(level)}s."
        if len(trends) <= MOST_LINES:
            chosen = assign({key: names[key] for key in trends}, given)
            panels = self._open(ax, subject.caption(self._by, subtitle + DOTS_NOTE))
            lines_by_year(
                panels.ax, {names[k]: t for k, t in trends.items()}, chosen, subject.units
            )
            return panels.done()

        longest = int(np.argmax([len(column.codes) for column in fits.columns]))
        lines = {_without(fits.grouping.codes(key), longest) for key in trends}
        if 1 < len(lines) <= MOST_LINES and len(fits.columns[longest].codes) <= MOST_PANELS:
            return self._crossed(ax, subject, subtitle, trends, longest, given)

        largest = sorted(trends, key=lambda key: -trends[key]["respondents"].sum())[:MOST_PANELS]
        shown = {key: rows for key, rows in trends.items() if key in largest}
        note = f"The {len(shown)} largest of {len(trends)} groups." * (len(shown) < len(trends))
        subtitle += (
            " Each title gives the latest estimate, and the grey line is the middle group’s."
        )
        panels = self._panels(ax, subject.caption(self._by, subtitle, note), len(shown))
        # Years that were predicted count too, or the line would jump as countries come and go.
        every = self._chosen_of(
            fits.split(subject.rows(self._table("population_trend", level))), groups
        )
        middle = pd.concat(every.values()).groupby("year")["mean"].median()
        chosen, units = assign(names, given), subject.units
        for panel, (key, rows) in zip(panels.axes, shown.items(), strict=True):
            panel.plot(middle.index, middle.to_numpy(), color=GREY, linewidth=1)
            colour, name = chosen[names[key]] if given else BLUE, plain(names[key])
            marks.estimate(panel, rows, "year", colour, name, linewidth=1.5)
            # A handful of people's answers would set the scale of every panel.
            seen = rows[~(rows["respondents"] < _ALWAYS_SAMPLED)]
            marks.dots(panel, seen["year"], seen["observed"], colour, 5)
            last = units.share(rows["mean"].iloc[-1], units.digits - 1)
            name_panel(panel, f"{name}: {last}", for_text(colour))
        _rescale(panels)
        marks.value_axis(panels.ax.yaxis, units, 4)
        marks.year_axis(panels.ax.xaxis, 3)
        return panels.done()

    def _crossed(
        self,
        ax: Any,
        subject: Subject,
        subtitle: str,
        trends: Mapping[Any, pd.DataFrame],
        longest: int,
        given: Mapping[Any, Any],
    ) -> Any:
        """A panel for each level of the longest column, with a line for each of its groups."""
        names = [level_names(column) for column in self._fit.columns]
        lines = {
            key: ", ".join(_without([each[c] for each, c in zip(names, key, strict=True)], longest))
            for key in trends
        }
        chosen = assign(dict.fromkeys(lines.values()).keys(), given)
        levels = [code for code in names[longest] if any(key[longest] == code for key in trends)]
        panels = self._panels(ax, subject.caption(self._by, subtitle), len(levels), 0.3)
        for panel, code in zip(panels.axes, levels, strict=True):
            for key in (key for key in trends if key[longest] == code):
                name, colour = plain(f"{lines[key]}, {names[longest][code]}"), chosen[lines[key]]
                marks.estimate(panel, trends[key], "year", colour, name, 0.08, linewidth=1.4)
            name_panel(panel, plain(names[longest][code]))
        _rescale(panels)
        marks.value_axis(panels.ax.yaxis, subject.units, 4)
        marks.year_axis(panels.ax.xaxis, 3)
        entries = [
            (plain(n), {"color": c, "linestyle": "-", "linewidth": 2}) for n, c in chosen.items()
        ]
        marks.key(panels.axes[-1], entries)
        return panels.done()

    def ranking(
        self,
        ax: Any = None,
        *,
        year: int | None = None,
        groups: Iterable[Any] | None = None,
        category: Any = None,
        level: float | None = None,
    ) -> Any:
        """The groups from highest to lowest in one year, by default each one's latest."""
        subject, names = self._subject(category), group_names(self._fit)
        if year is None:
            trends = self._trends(subject, level, groups)
        else:
            table = subject.rows(self._table("population_trend", level))
            trends = self._chosen_of(self._fit.split(table[table["year"] == year]), groups)
            if not trends:
                raise InputError(
                    f"year is {year!r}. Choose from {listing(table['year'].unique())}."
                )
        table = pd.concat([rows[-1:] for rows in trends.values()], ignore_index=True)
        last = table["year"].max()
        named = [plain(names[key]) for key in trends]
        table["name"] = named + (", " + table["year"].astype(str)).where(table["year"] < last, "")
        earlier = bool((table["year"] < last).any())
        table, note = table.sort_values("mean", ascending=False), ""
        if len(table) > MOST_ROWS:
            note = f"The {MOST_ROWS // 2} highest and lowest of {len(table)} groups."
            table = pd.concat([table[: MOST_ROWS // 2], table[-MOST_ROWS // 2 :]])
        subtitle = (
            f"{subject.share} in {last}{' or the year named' * earlier}, with "
            f"{self._interval(level)}s. Brackets give that "
            f"survey’s respondents, and crosses its own figures where it has {_ALWAYS_SAMPLED} or "
            "more."
        )
        caption = subject.caption(f"{self._by}, from highest to lowest", subtitle, note)
        panels, rows = (
            self._open(ax, caption, height=0.6 + 0.19 * len(table)),
            np.arange(len(table)),
        )
        marks.ranges(panels.ax, rows, table, BLUE)
        # A handful of people's answers would set the scale.
        seen = table["observed"].mask(table["respondents"] < _ALWAYS_SAMPLED)
        marks.dots(panels.ax, seen, rows, INK, 16, marker="x", linewidths=0.9, alpha=0.7)
        people = table["respondents"].fillna(0).round().astype(int)
        marks.name_rows([panels.ax], table["name"].tolist(), people, room=190)
        marks.value_axis(panels.ax.xaxis, subject.units)
        top, bottom = (
            f"{row.name} at {subject.units.estimate(row)}"
            for row in table.iloc[[0, -1]].itertuples()
        )
        return panels.done(
            f"Dot chart of {len(table)} groups, from {top} to {bottom}.", table.drop(columns="name")
        )

    def trajectories(self, ax: Any = None, *, group: Any, **options: Any) -> Any:
        """One group's decades of birth, with the options of ``fit.plot.trajectories``."""
        fit = self._fit[group]
        if categories := fit.tally.outcome.categories:
            options.setdefault("category", categories[self._subject().place])
        among = plain(group_names(self._fit)[self._fit.grouping.find(group)])
        plots = EstimatePlots(fit, among=among, level=self._level, offscreen=self._offscreen)
        plots._words = self._words
        return plots.trajectories(ax, **options)

    def difference(
        self,
        ax: Any = None,
        *,
        group: Any = None,
        other: Any = None,
        of: str = "population",
        ages: Any = None,
        year: int | None = None,
        category: Any = None,
        level: float | None = None,
    ) -> Any:
        """``group`` less ``other``, or a panel for each of the usual pairs.

        ``of="population"`` shows each year, for everyone or for ``ages``. ``"age"`` shows each age
        in one ``year``, and ``"cohort"`` follows each decade of birth of one pair.
        """
        subject, names = self._subject(category), group_names(self._fit)
        options = {"group": group, "other": other, "ages": ages, "year": year}
        options = {
            k: tuple(v) if isinstance(v, list) else v for k, v in options.items() if v is not None
        }
        if one_of("of", of, ("population", "age", "cohort")) != "population":
            options["of"] = of
        table = subject.rows(self._table("difference", level, **options))
        gaps = {
            f"{plain(names[one])} minus {plain(names[another])}": rows
            for (one, another), rows in table.groupby(["group", "other"], sort=False)
        }
        if not gaps:
            raise InputError("These groups share no survey year, so they cannot be compared.")
        if of == "cohort" and len(gaps) > 1:
            raise InputError("A gap by cohort is drawn for one pair. Name its group and other.")
        shown, x = dict(list(gaps.items())[:_MOST_GAPS]), "age" if of == "age" else "year"
        what = next(iter(shown)) if len(shown) == 1 else "one group minus another"
        whom = {"age": f", at each age in {table['year'].max()}", "cohort": ", by decade of birth"}
        heading = f"the gap {self._by}{whom.get(of, '')}"
        if ages is not None:
            inside = self._fit.fitted[0]._ages(ages)
            heading += f", at ages {inside[0]} to {inside[-1]}"
        caption = subject.caption(
            heading,
            f"{subject.share}: {what}, in {subject.units.steps}, with its "
            f"{self._interval(level)}. Where the band holds zero, no gap is clear.",
            f"The first {len(shown)} of {len(gaps)} pairs." * (len(shown) < len(gaps)),
        )
        if of == "cohort":
            # A line for every decade that ever lived would be a tangle.
            table = table[
                table["cohort"].isin(table["cohort"][table["year"] == table["year"].max()])
            ]
            shown = {born(int(first), 10): rows for first, rows in table.groupby("cohort")}
        if len(gaps) == 1:
            shades = for_spans(np.unique(table["cohort"]) // 10) if of == "cohort" else [BLUE]
            colours = dict(zip(shown, shades, strict=True))
            panels = self._open(ax, caption, height=3.9 if of == "cohort" else 3.2)
            lines_by_year(panels.ax, shown, colours, subject.units, x=x, gaps=True)
            return panels.done()
        height = 2.6 if len(shown) <= 3 else 1.8
        panels = self._open(ax, caption, height=height, count=len(shown), share="xy")
        for panel, (name, rows) in zip(panels.axes, shown.items(), strict=True):
            marks.gap_panel(panel, rows, x, name, subject.units)
        marks.year_axis(panels.ax.xaxis, 3)
        return panels.done()

    def agreement(self, ax: Any = None, *, category: Any = None) -> Any:
        """Each group's own figure in each survey, against the fit's for the same people."""
        subject, known = self._subject(category), self._tables.get(("agreement", self._level))
        table = publishable(subject.rows(self._fit.table("agreement") if known is None else known))
        table = table.dropna(subset="observed")
        subtitle = (
            f"{subject.share}. Each dot is one group in one survey, and larger dots have more "
            "respondents. They should scatter evenly about the line, the large ones close to it."
        )
        panels = self._open(ax, subject.caption("the model against the data", subtitle), height=4.2)
        weight = (table["se"].min() / table["se"]) ** 2
        marks.dots(panels.ax, table["fitted"], table["observed"], BLUE, 4 + 50 * weight, alpha=0.4)
        ends = [table["fitted"].min(), table["fitted"].max()]
        panels.ax.plot(ends, ends, color=MUTED, linewidth=0.8)
        for axis, name in ((panels.ax.xaxis, "Fitted"), (panels.ax.yaxis, "Observed")):
            marks.value_axis(axis, subject.units)
            marks.name_axis(axis, name)
        return panels.done(f"Scatter plot of {len(table):,} observed and fitted figures.", table)

    @property
    def _by(self) -> str:
        return f"by {joined(map(plain, self._fit.grouping.names))}"

    def _trends(
        self, subject: Subject, level: float | None, groups: Any
    ) -> dict[Any, pd.DataFrame]:
        table = subject.rows(self._table("population_trend", level))
        return self._chosen_of(surveyed(self._fit, table), groups)

    def _chosen_of(self, tables: dict[Any, pd.DataFrame], groups: Any) -> dict[Any, pd.DataFrame]:
        if groups is None:
            return tables
        keys = map(self._fit._key, [groups] if isinstance(groups, str | int) else groups)
        return {key: tables[key] for key in keys if key in tables}

    def _panels(self, ax: Any, caption: Any, count: int, taller: float = 0) -> Any:
        columns, height = (3, 1.7) if count <= MOST_ROOMY_PANELS else (4, 1.35)
        panels = self._open(
            ax, caption, height=height + taller, count=count, columns=columns, share="xy"
        )
        # Or each mark would rescale every panel, in a time that grows as their number squared.
        for panel in panels.axes:
            panel.set_autoscale_on(False)
        return panels


def _rescale(panels: Any) -> None:
    for panel in panels.axes:
        panel.set_autoscale_on(True)
    panels.ax.autoscale_view()


def _without(values: Any, place: int) -> tuple[Any, ...]:
    return (*values[:place], *values[place + 1 :])
