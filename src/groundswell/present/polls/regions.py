"""Figures of a regional fit."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from groundswell.errors import InputError
from groundswell.options import whole
from groundswell.polls.options import names
from groundswell.polls.regions.text import coverage
from groundswell.present.figures import marks
from groundswell.present.figures.colours import MUTED, for_text
from groundswell.present.figures.labels import label_lines
from groundswell.present.figures.sheet import Caption, name_panel
from groundswell.present.figures.text import SMALL, literal
from groundswell.present.figures.words import PERCENT, chance, count, day, joined, plain
from groundswell.present.polls.pollsters import PollsterPlots
from groundswell.present.polls.subject import mid_fieldwork

MOST_ROWS = 60

_ROW, _CLOSEST, _MOST_IN_PANELS = 0.175, 6, 4


def races(leaders: pd.DataFrame) -> pd.DataFrame:
    """Each region's likeliest winner, the closest race first."""
    best = leaders.sort_values(["chance", "mean"], ascending=False).drop_duplicates("region")
    return best[::-1].reset_index(drop=True)


def beside(ax: Axes, x: float, row: int, text: str) -> None:
    """A row's value, written to the right of ``x``."""
    backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    style = {"va": "center", "color": MUTED, "bbox": backing, **literal(text, SMALL)}
    ax.annotate(text, (x, row), (6, 0), textcoords="offset points", zorder=5, **style)


class RegionPlots(PollsterPlots):
    """The figures of a regional fit, as ``fit.plot.<name>()``. They work as `PollPlots` do."""

    _fit: Any

    def regions(
        self,
        series: Any = None,
        *,
        ax: Any = None,
        most: int = MOST_ROWS,
        date: Any = None,
        colours: Mapping[str, Any] | None = None,
        level: float | None = None,
    ) -> Any:
        """The regions in order of one party's lead, by default the party that leads in most.

        Of more than ``most`` regions, the closest are shown.
        """
        table = self._table("leaders", level, date=date)
        table = table[table["region"] != self._fit.nation]
        return self._sorted(table, None, series, ax, most, date, colours, level)

    def _sorted(
        self,
        table: pd.DataFrame,
        seats: Mapping[str, int] | None,
        series: Any,
        ax: Any,
        most: int,
        date: Any,
        colours: Mapping[str, Any] | None,
        level: float | None,
        note: str = "",
    ) -> Any:
        """A table of leads as a sorted chart. ``seats`` go beside the regions' names."""
        fit, chosen = self._fit, self._colours(colours)
        winners = races(table).set_index("region")["series"]
        name = winners.mode()[0] if series is None else self._one(series)
        every = table[table["series"] == name]
        if every.empty:
            raise InputError(f"{name} is not a part of the vote. Choose one that is.")
        rows = every.sort_values("mean", key=abs)[: whole("most", most, 1)]
        rows = rows.sort_values("mean", ascending=False)
        counts = seats or fit.polls[fit.regional.region].value_counts().to_dict()
        rival = [other for other in table["series"].unique() if other != name]
        over = plain(rival[0]) if len(rival) == 1 else "its strongest rival"
        caption = Caption(
            "Region by region",
            f"The lead of {plain(name)} over {over} on {day(self._date(date))}, in percentage "
            f"points, with {self._interval(level)}s. Colours show the likeliest winner, and "
            f"the figures give the chance that it is {plain(name)}.",
            f"The {len(rows)} closest of {count(len(every), 'region')}. " * (len(rows) < len(every))
            + f"Brackets give each region’s {'seats' if seats else 'number of polls'}. "
            + (note or coverage(fit)),
        )
        panels = self._open(ax, caption, height=1.0 + _ROW * len(rows))
        ax, first = panels.ax, winners[rows["region"]].to_numpy()
        shown = [party for party in fit.series if party in first]
        for party in shown:
            marks.ranges(ax, (first == party).nonzero()[0], rows[first == party], chosen[party])
        marks.gap_axis(ax.xaxis, PERCENT, 8)
        low, high = ax.get_xlim()
        ax.set_xticks([tick for tick in ax.get_xticks() if low <= tick < high])
        ax.set_xlim(low, high + 0.2 * (high - low))
        for k, value in enumerate(rows["chance"]):
            beside(ax, high, k, chance(value))
        labels = list(map(plain, rows["region"]))
        marks.name_rows([ax], labels, [counts.get(region, 0) for region in rows["region"]])
        ax.tick_params(axis="x", gridOn=True)
        marks.key(ax, [(plain(party), {"marker": "o", "color": chosen[party]}) for party in shown])
        closest = joined(
            f"{plain(row.region)} ({chance(row.chance)})"
            for row in rows.sort_values("mean", key=abs)[:3].itertuples()
        )
        description = (
            f"Dot plot. {plain(name)} leads in {(every['mean'] > 0).sum()} of "
            f"{count(len(every), 'region')}. Its chances in the closest are {closest}."
        )
        return panels.done(description, every)

    def trend(
        self,
        series: Any = None,
        *,
        region: Any = None,
        ax: Any = None,
        colours: Mapping[str, Any] | None = None,
        level: float | None = None,
    ) -> Any:
        """Opinion over the polls, in the nation or in one region."""
        place = self._place(region)
        caption = self._over_time(f"{plain(place)}: the trend", level)
        table = self._table("trend", level, region=place)
        return self._one_place(table, place, caption, series, ax, colours)

    def history(
        self,
        series: Any = None,
        *,
        region: Any = None,
        since: Any = None,
        ax: Any = None,
        colours: Mapping[str, Any] | None = None,
        level: float | None = None,
    ) -> Any:
        """The estimate as it stood on each date, in the nation or in one region."""
        place = self._place(region)
        caption = Caption(
            f"{plain(place)}: the estimate as it stood",
            f"Each date’s estimate from no later poll, with {self._interval(level)}s. Dots are "
            "polls.",
            coverage(self._fit),
        )
        every = since is None and place in self._fit._places(None)
        table = self._table("history", level, **{} if every else {"since": since, "region": place})
        return self._one_place(table, place, caption, series, ax, colours)

    def panels(
        self,
        series: Any = None,
        *,
        region: Any = None,
        ax: Any = None,
        colours: Mapping[str, Any] | None = None,
        level: float | None = None,
    ) -> Any:
        """Several regions' trends side by side: by default, those of the closest races."""
        fit, heading = self._fit, "The regions over time"
        if region is None and len(fit.series) > 1:
            closest = races(self._table("leaders", level))["region"]
            region = [name for name in closest if name != fit.nation][:_CLOSEST]
            heading = "The closest regions over time" if len(fit.regions) > _CLOSEST else heading
        places = fit._places(fit.regions[:_CLOSEST] if region is None else list(names(region)))
        shown = self._series(series)
        if series is None:
            latest = fit.latest(region=places).groupby("series")["mean"].max()
            shown = [name for name in shown if name in latest.nlargest(_MOST_IN_PANELS)]
        layout = {"count": len(places), "columns": 2, "share": "x"}
        panels = self._open(ax, self._over_time(heading, level), height=1.9, **layout)
        table = self._table("trend", level, region=tuple(places))
        for panel, place in zip(panels.axes, places, strict=True):
            lines, _ = self._draw(panel, table, place, shown, colours, 4)
            label_lines(panel, list(lines.values()), list(map(plain, lines)))
            name_panel(panel, plain(place), for_text("black"))
        return panels.done()

    def house_drift(self, *args: Any, **options: Any) -> Any:
        """A regional fit has no such figure."""
        raise InputError("A fit with regions holds each lean constant. Use plot.house_effects().")

    def _place(self, region: Any) -> str:
        return str(self._fit._places(self._fit.nation if region is None else region)[0])

    def _one_place(
        self, table: pd.DataFrame, place: str, caption: Caption, series: Any, ax: Any, colours: Any
    ) -> Any:
        panels = self._open(ax, caption, height=4.2)
        lines, values = self._draw(panels.ax, table, place, self._series(series), colours, 8)
        label_lines(panels.ax, list(lines.values()), list(map(plain, lines)), values)
        return panels.done()

    def _date(self, date: Any) -> pd.Timestamp:
        return pd.Timestamp(self._fit._day(date), unit="D")

    def _over_time(self, heading: str, level: float | None) -> Caption:
        return Caption(
            heading,
            f"Estimated share to {day(self._date(None))}, with {self._interval(level)}s. Dots are "
            "polls.",
            "Polls of other places move each line too, and earlier misses correct it, so it can "
            f"lie off the dots. {coverage(self._fit)}",
        )

    def _draw(
        self, ax: Axes, table: pd.DataFrame, place: str, series: list[str], colours: Any, ticks: int
    ) -> tuple[dict[str, Any], list[str]]:
        """One place's lines by series, and their last values."""
        table, chosen = table[table["region"] == place], self._colours(colours)
        polls = self._residuals[self._residuals["region"] == place]
        polls = polls[polls["end"] >= table["date"].min()]
        (size, alpha), lines, values = marks.dot_style(len(polls)), {}, []
        for name in (name for name in series if (table["series"] == name).any()):
            rows, own = table[table["series"] == name], polls[polls["series"] == name]
            area = size * ticks / 11
            marks.dots(ax, mid_fieldwork(own), own["share"], chosen[name], area, alpha=0.6 * alpha)
            lines[name] = marks.estimate(ax, rows, "date", chosen[name], plain(name), 0.15)
            values.append(PERCENT.share(rows["mean"].iloc[-1]))
        if not lines:
            raise InputError(f"None of those series stands in {place}. Choose another.")
        marks.date_axis(ax, table["date"].min(), table["date"].max(), ticks - 1)
        marks.value_axis(ax.yaxis, PERCENT, min(ticks, 7))
        return lines, values
