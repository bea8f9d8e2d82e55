"""Opinion over time."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import date2num

from groundswell.errors import InputError
from groundswell.figures import marks
from groundswell.figures.colours import BLUE, GREY, INK, MARKERS, MUTED, PALETTE, RED
from groundswell.figures.labels import label_lines
from groundswell.figures.sheet import Caption, Stop
from groundswell.figures.words import PERCENT, day, joined, plain
from groundswell.polls.dates import parse_date, to_dates
from groundswell.polls.estimate import estimate
from groundswell.polls.plots.subject import FitPlots, mid_fieldwork, source

if TYPE_CHECKING:
    from groundswell.polls.fit import PollFit

_MOST_MARKED = 9
# More dates than a chart has pixels add nothing but bytes to a page.
_MOST_STOPS = 1200
_RESULT = {"marker": "D", "edgecolors": INK, "linewidths": 0.9, "alpha": 1, "zorder": 6}
_TRENDS = {"walk": ("Random walk", BLUE), "gp": ("Gaussian process", RED)}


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
        names, chosen = self._series(series), self._colours(colours)
        options = {} if shared_error else {"shared_error": False}
        tables = _by_series(self._table("trend", level, **options), names, since)
        first = min(rows["date"].iloc[0] for rows in tables.values())
        last = max(rows["date"].iloc[-1] for rows in tables.values())
        seen = self._residuals[self._residuals["series"].isin(names)]
        seen = seen[mid_fieldwork(seen) >= first] if since is not None else seen
        results = self._fit.results[self._fit.results["date"].between(first, last)]
        alone, interval = len(names) == 1, self._interval(level)
        allowing = bool(shared_error and self._fit.options.shared_error)
        anchored = allowing and not self._fit.results.empty

        marked = ["dots are polls" + " less their pollster’s lean" * adjusted] * polls
        marked += ["diamonds are election results"] * bool(len(results))
        marked += ["faint lines are possible paths"] * bool(paths)
        bands = f"its 50% and {interval}s" if alone else f"{interval}s"
        subtitle = f"Estimated share, with {bands}, to {day(last)}."
        subtitle += f" {joined(marked).capitalize()}." if marked else ""
        note = "Intervals do not allow for error that all pollsters share."
        if allowing:
            note = "Intervals allow for error that all pollsters share."
        if anchored:
            note += " Results correct the estimate, so it can lie apart from the polls."
        heading = "The trend in the polls" if since is None else f"The trend since {day(first)}"
        note += " " + source(self._polls(names))
        caption = Caption(heading, subtitle, note, plain(names[0]) if alone else "")
        panels = self._open(ax, caption, height=max(4.4, 0.22 * len(names)))

        ax, lines = panels.ax, []
        if alone and names[0] not in (colours or self._chosen) and polls:
            chosen[names[0]] = INK  # The pollsters have the colours.
        if paths:
            self._paths(ax, list(tables), chosen, 100 if paths is True else paths, first, options)
        share = "adjusted" if adjusted else "share"
        size, alpha = marks.faintness(len(seen))
        for name, rows in tables.items():
            colour, own = chosen[name], seen[seen["series"] == name]
            if polls and not alone:
                marks.dots(
                    ax, mid_fieldwork(own), own[share], colour, 0.7 * size, alpha=0.6 * alpha
                )
            width = 2 if len(rows) < 4000 else 1.2
            lines.append(
                marks.estimate(ax, rows["date"], rows, colour, alpha=0.15, linewidth=width)
            )
            stood = results[results[name] > 0] if name in results else results[:0]
            if len(stood):
                area = 34 if len(stood) < 8 else 16
                fill = "white" if colour == INK else colour
                marks.dots(ax, stood["date"], stood[name], fill, area, **_RESULT)
        if alone:
            inner = _by_series(self._table("trend", 0.5, **options), names, since)[names[0]]
            marks.band(ax, inner["date"], inner, chosen[names[0]], 0.15)
            entries = _mark_pollsters(ax, seen, share, size, alpha) if polls else []
            if anchored:
                said = self._table("trend", level, shared_error=False)
                said = _by_series(said, names, since)[names[0]]
                style: dict[str, Any] = {"color": MUTED, "linewidth": 1, "linestyle": (0, (2, 1))}
                ax.plot(said["date"].to_numpy(), said["mean"].to_numpy(), zorder=3.5, **style)
                entries.append(("Polls’ average", style))
            if entries:
                marks.key(ax, entries)
        _finish(ax, first, last)
        values = [PERCENT.share(rows["mean"].iloc[-1]) for rows in tables.values()]
        label_lines(ax, lines, [plain(name) * (not alone) for name in tables], values)
        return panels.done(_description(tables), lambda: _stops(tables, results["date"]))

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
            other = replace(fit, options=options, estimates=estimate(fit.data, options))
        if other.options.trend == fit.options.trend or name not in other.series:
            raise InputError(
                f"other must be a fit of {name} with the other kind of trend. Leave it out to "
                "have one made."
            )
        trends = {
            fit.options.trend: self._table("trend", level),
            other.options.trend: other.trend(level=level or self._level),
        }
        tables = {
            label: _by_series(trends[kind], [name], since)[name]
            for kind, (label, _) in _TRENDS.items()
        }
        first = min(rows["date"].iloc[0] for rows in tables.values())
        caption = Caption(
            "Random walk against Gaussian process",
            f"Estimated share under each kind of trend, with {self._interval(level)}s. Dots are "
            "polls. Where the lines part, the answer rests on the choice of model.",
            source(self._polls([name])),
            plain(name),
        )
        panels = self._open(ax, caption)
        ax, seen = panels.ax, self._polls([name])
        seen = seen[mid_fieldwork(seen) >= first]
        size, alpha = marks.faintness(len(seen))
        marks.dots(ax, mid_fieldwork(seen), seen["share"], GREY, size, alpha=alpha)
        lines = [
            marks.estimate(ax, tables[label]["date"], tables[label], colour, alpha=0.15)
            for label, colour in _TRENDS.values()
        ]
        _finish(ax, first, max(rows["date"].iloc[-1] for rows in tables.values()))
        values = [PERCENT.share(rows["mean"].iloc[-1]) for rows in tables.values()]
        label_lines(ax, lines, ["Walk", "GP"], values)
        return panels.done(_description(tables))

    def _paths(
        self,
        ax: Axes,
        names: list[str],
        colours: Mapping[str, str],
        count: int,
        first: Any,
        options: Mapping[str, Any],
    ) -> None:
        paths = self._fit.paths(count, **options).loc[first:]
        style = {"linewidth": 0.4, "alpha": min(0.5, 0.8 / count**0.5), "rasterized": True}
        for name in names:
            own = paths[name].to_numpy()
            ax.plot(paths.index.to_numpy(), own, color=colours[name], zorder=1.8, **style)


def _by_series(table: pd.DataFrame, names: list[str], since: Any) -> dict[str, pd.DataFrame]:
    if since is not None:
        last, table = (
            table["date"].max(),
            table[table["date"] >= to_dates(parse_date(since, "since"))],
        )
        if table.empty:
            raise InputError(f"since is after the last day, {last.date()}. Give an earlier date.")
    return {name: table[table["series"] == name] for name in names}


def _finish(ax: Axes, first: Any, last: Any) -> None:
    marks.date_axis(ax, first, last)
    marks.share_axis(ax.yaxis, PERCENT)
    marks.keep_within(ax, 0, 100)


def _mark_pollsters(
    ax: Axes, polls: pd.DataFrame, share: str, size: float, alpha: float
) -> list[tuple[str, dict[str, Any]]]:
    """The busiest pollsters by shape and colour, and the rest in grey. It returns their key."""
    firms = polls["pollster"].astype(object).value_counts().index
    named = firms if len(firms) <= _MOST_MARKED else firms[: _MOST_MARKED - 1]
    groups = [
        (plain(firm), polls["pollster"] == firm, colour, marker)
        for firm, colour, marker in zip(named, PALETTE, MARKERS.replace("D", ""), strict=False)
    ]
    if others := len(firms) - len(named):
        groups.append((f"{others} others", ~polls["pollster"].isin(named), GREY, "o"))
    crowded = len(polls) > marks.MOST_VECTOR_POINTS
    for _, own, colour, marker in groups:
        style = {"marker": marker, "alpha": alpha + 0.1, "rasterized": crowded}
        style["zorder"] = 2.5 if colour == GREY else 3
        marks.dots(ax, mid_fieldwork(polls[own]), polls.loc[own, share], colour, size, **style)
    return [(name, {"marker": marker, "color": colour}) for name, _, colour, marker in groups]


def _description(tables: Mapping[str, pd.DataFrame]) -> str:
    paths = (
        f"{plain(name)}: {PERCENT.share(rows['mean'].iloc[0])} on {day(rows['date'].iloc[0])}, and "
        f"{PERCENT.estimate(rows.iloc[-1])} on {day(rows['date'].iloc[-1])}"
        for name, rows in tables.items()
    )
    return f"Line chart. {'; '.join(paths)}."


def _stops(tables: Mapping[str, pd.DataFrame], elections: pd.Series) -> Iterator[Stop]:
    table = pd.concat(tables.values())
    dates = np.unique(table["date"])
    kept = dates[:: -(len(dates) // _MOST_STOPS + 1)]
    table = table[table["date"].isin([*kept, dates[0], *elections])]
    lines: dict[Any, list[tuple[str, str]]] = {}
    for row in table.sort_values(["date", "mean"], ascending=[True, False]).itertuples():
        lines.setdefault(row.date, []).append((plain(row.series), PERCENT.estimate(row)))
    voted = set(elections)
    for date, values in lines.items():
        yield Stop(date2num(date), None, day(date) + ", election day" * (date in voted), values)
