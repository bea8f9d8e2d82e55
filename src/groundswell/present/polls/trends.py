"""Opinion over time."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd
from matplotlib.axes import Axes

from groundswell.errors import InputError
from groundswell.polls.dates import parse_date, to_dates
from groundswell.polls.fitting import fit_model
from groundswell.present.figures import marks
from groundswell.present.figures.colours import (
    BLUE,
    GREY,
    INK,
    MARKERS,
    MUTED,
    PALETTE,
    RED,
    for_text,
)
from groundswell.present.figures.labels import label_lines
from groundswell.present.figures.sheet import Caption, name_panel
from groundswell.present.figures.words import count, day, plain
from groundswell.present.polls.subject import FitPlots, mid_fieldwork, source
from groundswell.present.polls.view import View

if TYPE_CHECKING:
    from groundswell.polls.fit import PollFit

_MOST_MARKED = 9


class TrendPlots(FitPlots):
    """The trend over the polls."""

    def trend(
        self,
        series: Any = None,
        *,
        ax: Any = None,
        since: Any = None,
        paths: int = 0,
        polls: bool = True,
        adjusted: bool = False,
        shared_error: bool = True,
        colours: Mapping[str, Any] | None = None,
        level: float | None = None,
    ) -> Any:
        """One series over its polls, marked by pollster, or several series together.

        Parameters
        ----------
        since
            The first date to show.
        paths
            How many sample paths to draw behind the trend. True gives 100.
        polls, adjusted
            Whether to draw the polls, and whether with their house effects taken out.
        shared_error
            False shows what the polls say, with no allowance for the error that they all share.
        """
        view = self._view(series, since, shared_error, level)
        names, chosen = list(view.tables), self._colours(colours)
        alone, interval = len(names) == 1, self._interval(level)
        marked = ["dots are polls" + " less their pollster’s lean" * adjusted] * polls
        marked += ["faint lines are possible paths"] * bool(paths)
        heading = (
            "The trend in the polls" if since is None else f"The trend since {day(view.first)}"
        )
        bands = f"its 50% and {interval}s" if alone else f"{interval}s"
        caption = view.caption(heading, bands, marked)
        panels = self._open(
            ax, caption, height=max(4.4 + 0.5 * (len(names) > 5), 0.22 * len(names))
        )

        ax, share = panels.ax, "adjusted" if adjusted else "share"
        if alone and polls and names[0] not in (colours or self._chosen):
            chosen[names[0]] = INK  # The pollsters have the colours.
        if paths:
            self._paths(ax, view, chosen, 100 if paths is True else paths)
        lines = [view.draw(ax, name, chosen[name], share * (polls and not alone)) for name in names]
        if alone:
            inner = self._view(series, since, shared_error, 0.5).tables[names[0]]
            marks.band(ax, inner, "date", chosen[names[0]], 0.15)
            # Ranked over all series, so that each pollster keeps its mark from one to the next.
            every = self._polls(self._series(None))
            firms = every["pollster"][every["end"] >= view.first].astype(object).value_counts()
            entries = _mark_pollsters(ax, view.polls, firms.index, share) if polls else []
            if view.corrected:
                said = self._view(series, since, False, level).tables[names[0]]
                style: dict[str, Any] = {"color": MUTED, "linewidth": 1, "linestyle": (0, (4, 3))}
                ax.plot(said["date"].to_numpy(), said["mean"].to_numpy(), zorder=3.5, **style)
                entries.append(("Average pollster", style))
            if entries:
                marks.key(ax, entries)
        view.finish(ax)
        label_lines(ax, lines, [plain(name) * (not alone) for name in names], view.last_values)
        return panels.done(days=view.days)

    def panels(
        self,
        series: Any = None,
        *,
        ax: Any = None,
        since: Any = None,
        shared_error: bool = True,
        colours: Mapping[str, Any] | None = None,
        level: float | None = None,
    ) -> Any:
        """Each series in a panel of its own, largest first, for when together they tangle."""
        view, chosen = self._view(series, since, shared_error, level), self._colours(colours)
        caption = view.caption("One by one", f"{self._interval(level)}s", ["dots are polls"])
        caption = replace(caption, subtitle=f"{caption.subtitle} Each panel has its own scale.")
        names = sorted(view.tables, key=lambda name: -view.tables[name]["mean"].iloc[-1])
        values = dict(zip(view.tables, view.last_values, strict=True))
        height = 1.65 if len(names) > 2 else 2.6
        panels = self._open(ax, caption, height=height, count=len(names), columns=2, share="x")
        for panel, name in zip(panels.axes, names, strict=True):
            view.draw(panel, name, chosen[name], "share", scale=0.7)
            view.finish(panel, ticks=4, name=name)
            name_panel(panel, f"{plain(name)} {values[name]}", for_text(chosen[name]))
        return panels.done(days=view.days)

    def history(
        self,
        series: Any = None,
        *,
        ax: Any = None,
        since: Any = None,
        colours: Mapping[str, Any] | None = None,
        level: float | None = None,
    ) -> Any:
        """The estimate as it stood on each day, beside what hindsight makes of that day."""
        view, chosen = self._view(series, since, True, level), self._colours(colours)
        table = self._table("history", level, **({} if since is None else {"since": since}))
        stood = {name: table[table["series"] == name] for name in view.tables}
        caption = Caption(
            "As it stood on each day",
            f"The estimate from the polls known by each day, with {self._interval(level)}s. "
            "Dashed lines are the estimates with hindsight.",
            view.source,
        )
        panels, lines = self._open(ax, caption), []
        for name, rows in view.tables.items():
            style: dict[str, Any] = {
                "color": chosen[name],
                "linewidth": 1,
                "linestyle": (0, (3, 2)),
            }
            panels.ax.plot(rows["date"].to_numpy(), rows["mean"].to_numpy(), **style)
            drawn = (stood[name], "date", chosen[name], plain(name), 0.12)
            lines.append(marks.estimate(panels.ax, *drawn, linewidth=1.5))
        view.finish(panels.ax)
        label_lines(panels.ax, lines, list(map(plain, stood)))
        return panels.done(days=view.days)

    def parties(self, *, ax: Any = None, **options: Any) -> Any:
        """Every series together, with the options of `trend`."""
        return self.trend(ax=ax, **options)

    def walk_and_gp(
        self,
        series: Any = None,
        *,
        ax: Any = None,
        other: "PollFit | None" = None,
        since: Any = None,
        level: float | None = None,
    ) -> Any:
        """One series under the random walk and under the Gaussian process.

        ``other`` is the fit with the other kind of trend. Without it, that fit is made here.
        """
        fit, name = self._fit, self._one(series)
        if other is None:
            options = replace(fit.options, trend="gp" if fit.options.trend == "walk" else "walk")
            other = replace(fit, options=options, posterior=fit_model(fit.data, options))
        if other.options.trend == fit.options.trend or name not in other.series:
            raise InputError(
                f"other must be a fit of {name} with the other kind of trend. Leave it out to "
                "have one made."
            )
        mine = self._view(name, since, True, level)
        theirs = TrendPlots(other)._view(name, since, True, level or self._level).tables[name]
        trends = {fit.options.trend: mine.tables[name], other.options.trend: theirs}
        view = replace(mine, tables={"Walk": trends["walk"], "GP": trends["gp"]})
        caption = Caption(
            "Random walk against Gaussian process",
            f"Estimated share under each kind of trend, with {self._interval(level)}s. Dots are "
            "polls. Where the lines part, the answer rests on the choice of model.",
            view.source,
            plain(name),
        )
        panels = self._open(ax, caption)
        ax, (size, alpha) = panels.ax, marks.dot_style(len(view.polls))
        marks.dots(ax, mid_fieldwork(view.polls), view.polls["share"], GREY, size, alpha=alpha)
        lines = [
            marks.estimate(ax, rows, "date", colour, name, 0.15)
            for (name, rows), colour in zip(view.tables.items(), (BLUE, RED), strict=True)
        ]
        view.finish(ax)
        label_lines(ax, lines, list(view.tables), view.last_values)
        return panels.done(days=view.days)

    def _view(self, series: Any, since: Any, shared_error: bool, level: float | None) -> View:
        names, fit = self._series(series), self._fit
        options = {} if shared_error else {"shared_error": False}
        trend = self._table("trend", level, **options)
        first, last = trend["date"].agg(["min", "max"])
        if since is not None:
            first = max(first, pd.Timestamp(to_dates(parse_date(since, "since"))[()]))
        if first > last:
            raise InputError(f"since is after the last day, {last.date()}. Give an earlier date.")
        trend = trend[trend["date"] >= first]
        names = [name for name in names if (trend["series"] == name).any()]
        if not names:
            raise InputError(f"{series} ended before {first.date()}. Give an earlier since.")
        first = trend.loc[trend["series"].isin(names), "date"].min()
        polls, once = (rows[rows["end"] >= first] for rows in (self._residuals, self._polls(names)))
        events = {pd.Timestamp(date): label for date, label in fit.options.events.items()}
        allowing = bool(shared_error and fit.options.shared_error)
        return View(
            {name: trend[trend["series"] == name] for name in names},
            first,
            last,
            polls[polls["series"].isin(names)],
            fit.results[fit.results["date"] >= first],
            source(once) if len(once) else "No poll falls in these dates.",
            allowing,
            corrected=allowing and not fit.results.empty,
            events={date: label for date, label in events.items() if first <= date <= last},
            signed=fit.options.signed,
        )

    def _paths(self, ax: Axes, view: View, colours: Mapping[str, str], number: int) -> None:
        paths = self._fit.paths(number, shared_error=view.allowing).loc[view.first :]
        style = {"linewidth": 0.4, "alpha": min(0.5, 0.8 / number**0.5), "rasterized": True}
        for name in view.tables:
            own = paths[name].to_numpy()
            ax.plot(paths.index.to_numpy(), own, color=colours[name], zorder=1.8, **style)


def _mark_pollsters(
    ax: Axes, polls: pd.DataFrame, firms: pd.Index, share: str
) -> list[tuple[str, dict[str, Any]]]:
    """The busiest pollsters by shape and colour, and the rest in grey. It returns their key."""
    named = firms if len(firms) <= _MOST_MARKED else firms[: _MOST_MARKED - 1]
    groups = [
        (plain(firm), polls["pollster"] == firm, colour, marker)
        for firm, colour, marker in zip(named, PALETTE, MARKERS.replace("D", ""), strict=False)
    ]
    if others := polls.loc[~polls["pollster"].isin(named), "pollster"].nunique():
        groups.append((count(others, "other"), ~polls["pollster"].isin(named), GREY, "o"))
    groups = [group for group in groups if group[1].any()]
    size, alpha = marks.dot_style(len(polls))
    crowded = len(polls) > marks.MOST_VECTOR_POINTS
    for _, own, colour, marker in groups:
        style = {"marker": marker, "alpha": alpha + 0.1, "rasterized": crowded}
        style["zorder"] = 2.5 if colour == GREY else 3
        marks.dots(ax, mid_fieldwork(polls[own]), polls.loc[own, share], colour, size, **style)
    return [(name, {"marker": marker, "color": colour}) for name, _, colour, marker in groups]
