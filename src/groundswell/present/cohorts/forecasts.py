"""Figures of a survey's forecast, and of how earlier ones would have done."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from groundswell.cohorts.spans import Ages, age_span
from groundswell.errors import InputError
from groundswell.present.cohorts.estimates import time_axes
from groundswell.present.cohorts.subject import SurveyPlots
from groundswell.present.figures import marks
from groundswell.present.figures.colours import BLUE, INK, MUTED
from groundswell.present.figures.labels import label_lines
from groundswell.present.figures.sheet import name_panel
from groundswell.privacy import publishable


class ForecastPlots(SurveyPlots):
    """The years after the last survey."""

    def forecast(
        self,
        ax: Any = None,
        *,
        years: int | None = None,
        ages: Ages | None = None,
        category: Any = None,
        level: float | None = None,
    ) -> Any:
        """The population, or an age group, and its forecast. Each answer has a panel."""
        subject, outcome = self._subject(category), self._fit.tally.outcome
        years = years or self._fit.specification.forecast or 10
        chosen = {} if ages is None else {"ages": age_span("ages", ages)}
        trend = self._table("population_trend", level, **chosen)
        ahead = self._fit.forecast(years, level=level or self._level, **chosen)
        every = bool(outcome.categories) and category is None
        subjects = [self._subject(code) for code in outcome.categories] if every else [subject]
        whom = " at ages {} to {}".format(*self._fit._ages(ages)[[0, -1]]) if chosen else ""
        caption = subject.caption(
            f"a forecast to {ahead['year'].max()}",
            f"{'Share giving each answer' if every else subject.share}{whom}, with its "
            f"{self._interval(level)}. The dashed line is the forecast.",
            "It follows the replacement of older cohorts by younger ones. Its interval allows for "
            "changes of mind as large as this item has seen. Dots are the surveys’ own figures.",
        )
        panels = self._open(
            ax, caption, height=2.1 if every else 3.5, count=len(subjects), share="y"
        )
        for panel, each in zip(panels.axes, subjects, strict=True):
            name = outcome.labels[each.place] if every else ""
            past, future = each.rows(trend), each.rows(ahead)
            marks.over_samples(panel, past, BLUE, 9 if every else 16, name)
            # A population's counts may stop before the surveys do.
            if past["year"].iloc[-1] + self._fit.specification.cadence == future["year"].iloc[0]:
                future = pd.concat([past[-1:], future])
            line = _fan(panel, future, f"{name}, forecast" if every else "Forecast")
        for panel, each in zip(panels.axes, subjects, strict=True):
            time_axes(panel, subject.units)
            if every:
                name_panel(panel, outcome.labels[each.place])
                marks.year_axis(panel.xaxis, 4)
        if not every:
            label_lines(panels.ax, [line], [subject.units.share(future["mean"].iloc[-1])])
        return panels.done()

    def backtest(
        self,
        ax: Any = None,
        *,
        waves: int | Iterable[int] | bool | None = None,
        category: Any = None,
        level: float | None = None,
    ) -> Any:
        """What the model would have forecast without the last surveys, and what they found."""
        subject, level = self._subject(category), level or self._level
        table = self._tables.get(("backtest", level)) if waves is None else None
        if table is None:
            waves = waves or self._fit.specification.backtest or True
            table = self._fit.backtest(waves, level=level).forecasts
        cuts = dict(list(subject.rows(publishable(table)).groupby("until")))
        if not cuts:
            raise InputError("Nobody here answered the last surveys. Leave out more waves.")
        surveys = subject.rows(publishable(self._fit.agreement()))
        caption = subject.caption(
            "earlier forecasts against later surveys",
            f"{subject.share}. In each panel the model saw only the grey surveys. Its forecast is "
            f"blue, with a {self._interval(level)}, and “no change” is the dotted line.",
        )
        panels = self._open(
            ax,
            caption,
            height=2.3 if len(cuts) > 1 else 3.3,
            count=len(cuts),
            columns=2,
            share="xy",
        )
        for panel, (until, rows) in zip(panels.axes, cuts.items(), strict=True):
            seen = surveys[surveys["year"] <= until]
            marks.dots(panel, seen["year"], seen["observed"], MUTED, 12)
            marks.dots(panel, rows["year"], rows["observed"], INK, 14, alpha=1, zorder=5)
            panel.plot(
                [until, rows["year"].max()], [rows["no_change"].iloc[0]] * 2, ":", color=INK, lw=1
            )
            _fan(panel, rows, f"Forecast from {until}")
            name_panel(panel, f"From the surveys up to {until}")
        for panel in panels.axes:
            time_axes(panel, subject.units)
            marks.year_axis(panel.xaxis, 5)
        return panels.done()


def _fan(ax: Axes, rows: pd.DataFrame, name: str) -> Any:
    return marks.estimate(ax, rows, "year", BLUE, name, 0.12, linestyle="--")
