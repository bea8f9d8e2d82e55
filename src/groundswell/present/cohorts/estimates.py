"""Figures of what a cohort fit found."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from groundswell.cohorts.spans import Ages, age_span
from groundswell.errors import InputError, listing
from groundswell.present.cohorts.subject import SurveyPlots, born
from groundswell.present.figures import marks
from groundswell.present.figures.colours import (
    BLUE,
    GREEN,
    INK,
    MUTED,
    RED,
    RULE,
    assign,
    for_spans,
    in_order,
)
from groundswell.present.figures.labels import label_lines
from groundswell.present.figures.text import SMALL, families
from groundswell.present.figures.traces import Trace, record
from groundswell.present.figures.words import PLAIN, Units, joined, plain
from groundswell.privacy import FEWEST_SHOWN

DOTS_NOTE = " Dots are the surveys’ own figures."
CHANGE_DOTS_NOTE = " Dots are the surveys’ own figures, less the first year’s estimate."
FEWEST_FOR_A_DOT, _FEW_LINES = 25, 5
# A span of birth years is not drawn unasked if it is under both this many people and this share.
_THIN_SPAN, _THIN_SHARE = 50, 0.005
PARTS = {
    "total": "Total change",
    "within_cohorts": "Changed minds",
    "replacement": "New generations",
    "composition": "Changing mix",
}
PARTS_NOTE = (
    "“Changed minds” is change within cohorts: among people born in the same year, whether from "
    "age or from the times. “New generations” is replacement: the young taking the place of the "
    "old."
)
_EFFECTS = {"cohort": "Cohort (year of birth)", "period": "Period (survey year)", "age": "Age"}


class EstimatePlots(SurveyPlots):
    """The surface, and its averages."""

    def trajectories(
        self,
        ax: Any = None,
        *,
        by: str = "year",
        width: int = 10,
        cohorts: Iterable[int] | None = None,
        observed: bool = True,
        category: Any = None,
        level: float | None = None,
    ) -> Any:
        """Each decade of birth (or ``width`` years) by ``"year"`` or ``"age"``, over the samples.

        ``cohorts`` keeps only the spans that hold these birth years. Without it, a span with a
        handful of respondents in a large survey is left out.
        """
        subject, interval = self._subject(category), self._interval(level)
        options = {"by": by, "width": width} if (by, width) != ("year", 10) else {}
        table = subject.rows(self._table("trajectories", level, **options))
        thin = ""
        if cohorts is None:
            people = table.groupby("cohort")["respondents"].sum()
            few = people.index[people < min(_THIN_SPAN, _THIN_SHARE * people.sum())]
            if 0 < len(few) <= 3:
                table = table[~table["cohort"].isin(few)]
                thin = f" Left out, with too few people: {joined(born(k, width) for k in few)}."
        else:
            spans = table["cohort"].unique()
            table = table[table["cohort"].isin(np.ravel(list(cohorts)) // width * width)]
            if table.empty:
                raise InputError(f"None of those cohorts is in this fit. Choose {listing(spans)}.")
        if by == "age":
            # At a line's ends only the oldest or youngest of a span are seen, which would bend it.
            fullest = table.groupby("cohort")["cohorts"].transform("max")
            table = table[table["cohorts"] >= 0.8 * fullest]
        sampled = table.loc[table["respondents"] > 0, "respondents"]
        fewest = np.clip(sampled.median() if len(sampled) else 0, FEWEST_SHOWN, FEWEST_FOR_A_DOT)
        unit = {10: "decade", 1: "year"}.get(width, "years") + " of birth"
        dots = self._dots_note(int(fewest)) if observed and table["observed"].count() else ""
        caption = subject.caption(
            f"by age and {unit}" if by == "age" else f"by {unit}",
            f"{subject.share}. Each line follows people born in the same "
            f"{'decade' if width == 10 else 'years'}, with its {interval}.",
            (dots + thin).strip(),
        )
        panels = self._open(ax, caption, height=4.5)
        ax, spans = panels.ax, {born(first, width): rows for first, rows in table.groupby("cohort")}
        lines, alpha = [], 0.1 if len(spans) > 5 else 0.18
        colours = for_spans(table["cohort"].unique() // width)
        for (name, rows), colour in zip(spans.items(), colours, strict=True):
            lines.append(marks.estimate(ax, rows, by, colour, f"Born {name}", alpha, linewidth=1.7))
            if observed:
                seen = rows[~(rows["respondents"] < int(fewest))]
                marks.dots(ax, seen[by], seen["observed"], colour, 8, alpha=0.4)
        time_axes(ax, subject.units, by)
        label_lines(ax, lines, list(spans), early_inside=True)
        return panels.done()

    def heatmap(self, ax: Any = None, *, category: Any = None, level: float | None = None) -> Any:
        """The estimate for every year of birth and survey year."""
        subject, interval = self._subject(category), self._interval(level)
        table = subject.surveyed(subject.rows(self._table("surface", level)))
        units, doubt = subject.units, (table["upper"] - table["lower"]).median()
        caption = subject.caption(
            "every year of birth in every survey",
            f"{subject.share}, estimated. Read across to follow people as they age, and up to "
            "compare them with younger ones.",
            f"A typical cell’s {interval} is {units.amount(doubt)} wide. "
            f"{self._dots_note(FEWEST_FOR_A_DOT)} Each is for a decade of birth, and in the same "
            "colours. Ticks along the bottom mark the surveys.",
        )
        panels = self._open(ax, caption, height=4.7)
        bar = cell_map(panels.ax, self._fit, table, "mean", _reach(table["year"]), cmap="viridis")
        marks.value_axis(bar.long_axis, units)
        seen = subject.rows(self._table("trajectories", level)).query(
            f"respondents >= {FEWEST_FOR_A_DOT} or (respondents.isna() and observed.notna())"
        )
        middles = table.groupby([table["cohort"] // 10 * 10, "year"])["cohort"].mean()
        heights = middles.reindex(pd.MultiIndex.from_frame(seen[["cohort", "year"]]))
        colours = bar.mappable.to_rgba(seen["observed"].to_numpy())
        outline = {"alpha": 1, "edgecolors": "white", "linewidths": 0.4}
        marks.dots(panels.ax, seen["year"], heights, colours, 15, **outline)
        along = panels.ax.get_xaxis_transform()
        panels.ax.vlines(subject.years, 0, 0.014, INK, lw=1, transform=along)
        record(Trace(panels.ax, table, "year", INK, "Born", y="cohort"))
        low, high = (
            f"{units.share(row['mean'])} (born {row.cohort:.0f}, in {row.year:.0f})"
            for _, row in table.sort_values("mean").iloc[[0, -1]].iterrows()
        )
        return panels.done(f"Heat map. {subject.share} runs from {low} to {high}.")

    def population_trend(
        self,
        ax: Any = None,
        *,
        ages: Ages | None = None,
        category: Any = None,
        forecast: int = 0,
        level: float | None = None,
    ) -> Any:
        """The population or its ``ages``, over the surveys' shares, and ``forecast`` years on."""
        subject, interval = self._subject(category), self._interval(level)
        chosen = {} if ages is None else {"ages": age_span("ages", ages)}
        table = subject.rows(self._table("population_trend", level, **chosen))
        inside = self._fit._ages(ages)
        whole = "all ages together" if subject.chosen or subject.among else "the whole population"
        caption = subject.caption(
            f"ages {inside[0]} to {inside[-1]}" if chosen else whole,
            f"{subject.share}, with its {interval}. Dots are the surveys’ own figures."
            + (" The dashed line is a projection." if forecast else ""),
        )
        panels = self._open(ax, caption, height=3.3)
        ax, shown = panels.ax, table
        line = marks.over_samples(ax, table, BLUE)
        if forecast:
            ahead = subject.rows(self._table("forecast", level, years=forecast, **chosen))
            shown = pd.concat([table[-1:], ahead])
            line = marks.estimate(ax, shown, "year", BLUE, "Projection", 0.1, linestyle="--")
        time_axes(ax, subject.units)
        label_lines(ax, [line], [subject.units.share(shown["mean"].iloc[-1])])
        return panels.done()

    def replacement(
        self, ax: Any = None, *, category: Any = None, level: float | None = None
    ) -> Any:
        """The population's change, split into change within cohorts and their replacement."""
        subject = self._subject(category)
        table = subject.rows(self._table("decompose", level, yearly=True))
        caption = subject.caption(
            "new minds or new people?",
            f"{subject.share}: change since {table['start'].iloc[0]} in {subject.units.steps}, "
            f"with {self._interval(level)}s.",
            PARTS_NOTE + CHANGE_DOTS_NOTE,
        )
        panels = self._open(ax, caption, height=3.3)
        trend = subject.rows(self._table("population_trend", level))
        draw_parts(panels.ax, table, trend, subject.units)
        return panels.done()

    def categories(
        self,
        ax: Any = None,
        *,
        colours: Mapping[str, Any] | None = None,
        level: float | None = None,
    ) -> Any:
        """Each of several answers, in the whole population."""
        subject, outcome = self._subject(), self._fit.tally.outcome
        if not outcome.categories:
            raise InputError("This fit has no categories. Fit it with ordered= or categories=.")
        table = self._table("population_trend", level)
        labels = dict(zip(outcome.categories, outcome.labels, strict=True))
        chosen = assign(labels, colours or self._chosen, in_order(len(labels) * outcome.ordered))
        caption = subject.caption(
            "every answer",
            f"Share giving each answer, with {self._interval(level)}s." + DOTS_NOTE,
        )
        panels = self._open(ax, caption, height=max(4, 0.22 * len(chosen)))
        answers = {label: table[table["category"] == code] for code, label in labels.items()}
        lines_by_year(panels.ax, answers, chosen, subject.units)
        return panels.done()

    def effects(
        self,
        ax: Any = None,
        *,
        of: str | None = None,
        assume: Mapping[str, float] | None = None,
        category: Any = None,
        level: float | None = None,
    ) -> Any:
        """The cohort, period and age curves, or the one that ``of`` names.

        The subtitle says whether their straight-line trends were removed or assumed.
        """
        names = [name for name in _EFFECTS if name != "age" or name in self._fit.curves.values]
        if of not in (None, *_EFFECTS):
            raise InputError(f"of is {of!r}. Give one of {listing(_EFFECTS)}, or nothing for all.")
        tables = {
            name: getattr(self._fit, f"{name}_effects")(assume=assume, level=level or self._level)
            if assume
            else self._table(f"{name}_effects", level)
            for name in ([of] if of else names)
        }
        subject, trend = (
            self._subject(category),
            next(iter(tables.values()))["linear_trend"].iloc[0],
        )
        outcome, what = self._fit.tally.outcome, f"Effects on the {subject.quantity}"
        what = "Effects on the chance of a higher answer" if outcome.ordered else what
        treatment = (
            "Straight-line trends are removed, so read only the bends"
            if trend == "removed"
            else f"Drawn {trend}. The slopes follow from that assumption and are not a finding"
        )
        caption = subject.caption(
            f"{joined(tables)} effect{'s' * (len(tables) > 1)}",
            f"{what}, in {subject.scale}, with {self._interval(level)}s. "
            f"{treatment}: no data can divide a steady trend between cohort, period and age.",
        )
        panels = self._open(ax, caption, height=2.7, count=len(tables), share="y")
        for panel, (name, rows) in zip(panels.axes, tables.items(), strict=True):
            own, units = (
                subject.rows(rows) if "category" in rows else rows,
                subject.units if outcome.numeric else PLAIN,
            )
            marks.gap_panel(panel, own, rows.columns[0], _EFFECTS[name], units)
            marks.year_axis(panel.xaxis, 8 // len(tables) + 2)
        return panels.done()


def time_axes(ax: Axes, units: Units, by: str = "year", *, gaps: bool = False) -> None:
    """Years or ages along the bottom, and values or differences up the side."""
    ax.margins(x=0.012)
    (marks.gap_axis if gaps else marks.value_axis)(ax.yaxis, units)
    marks.year_axis(ax.xaxis)
    if by == "age":
        marks.name_axis(ax.xaxis, "Age")


def lines_by_year(
    ax: Axes,
    tables: Mapping[str, pd.DataFrame],
    colours: Mapping[str, str],
    units: Units,
    *,
    x: str = "year",
    gaps: bool = False,
) -> None:
    """Labelled values, or differences, over the years."""
    lines, few = [], len(tables) <= _FEW_LINES
    for name, rows in tables.items():
        if not gaps:
            marks.dots(ax, rows[x], rows["observed"], colours[name], 11 if few else 7)
        lines.append(marks.estimate(ax, rows, x, colours[name], plain(name), 0.16 if few else 0.07))
    time_axes(ax, units, x, gaps=gaps)
    last = units.gap if gaps else units.share
    end = max(rows[x].iloc[-1] for rows in tables.values())
    if not few and any(rows[x].iloc[-1] < end for rows in tables.values()):
        return label_lines(ax, lines, list(map(plain, tables)), early_inside=True)
    values = [
        last(rows["mean"].iloc[-1]) + f" in {rows[x].iloc[-1]}" * bool(rows[x].iloc[-1] < end)
        for rows in tables.values()
    ]
    label_lines(ax, lines, [plain(name) * (len(tables) > 1 or not gaps) for name in tables], values)


def draw_parts(ax: Axes, table: pd.DataFrame, trend: pd.DataFrame | None, units: Units) -> None:
    """The parts of a yearly `decompose`, over the surveys' own change in ``trend``."""
    if trend is not None:
        marks.dots(ax, trend["year"], trend["observed"] - trend["mean"].iloc[0], INK, 11)
    parts = {PARTS[str(part)]: rows for part, rows in table.groupby("part", sort=False)}
    colours = dict(zip(PARTS.values(), (INK, BLUE, RED, GREEN), strict=True))
    lines_by_year(ax, parts, colours, units, x="end", gaps=True)


def _reach(years: pd.Series) -> float:
    """The usual years between surveys. A gap of over twice that is left partly blank."""
    gaps = np.diff(np.unique(years))
    return float(np.quantile(gaps, 0.75)) if len(gaps) else 0.5


def cell_map(
    ax: Axes, fit: Any, table: pd.DataFrame, column: str, reach: float, **colouring: Any
) -> Any:
    """A column as coloured cells by survey year and year of birth. It returns the colour bar.

    A year's cells run halfway to the next year's, but no further than ``reach``.
    """
    cohorts = np.unique(fit._domain[0])
    grid = table.pivot(index="cohort", columns="year", values=column).reindex(cohorts)
    years = grid.columns.to_numpy(float)
    halves = np.minimum(np.diff(years) / 2, reach)
    halves = np.pad(halves, 1, "edge") if len(halves) else np.full(2, reach)
    sides = np.column_stack([years - halves[:-1], years + halves[1:]])
    edges = np.unique(sides)
    values = np.full((len(cohorts), len(edges) - 1), np.nan)
    values[:, np.searchsorted(edges, sides[:, 0])] = grid
    heights = np.r_[cohorts - 0.5, cohorts[-1] + 0.5]
    mesh = ax.pcolormesh(edges, heights, values, rasterized=True, **colouring)
    ax.set_ylim(bottom=cohorts[0] - 0.5 - 0.025 * len(cohorts))
    marks.year_axis(ax.xaxis)
    marks.year_axis(ax.yaxis)
    marks.name_axis(ax.xaxis, "Survey year")
    marks.name_axis(ax.yaxis, "Year of birth")
    bar = ax.figure.colorbar(mesh, cax=ax.inset_axes((1.03, 0.2, 0.028, 0.6)))
    bar.outline.set_visible(False)
    bar.ax.tick_params(labelsize=SMALL, labelcolor=MUTED, color=RULE, labelfontfamily=families())
    return bar
