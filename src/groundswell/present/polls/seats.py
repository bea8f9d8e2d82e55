"""Figures of seats."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from groundswell.errors import InputError
from groundswell.options import one_of, whole
from groundswell.polls.seats.text import system
from groundswell.present.figures import marks
from groundswell.present.figures.colours import BLUE, GREY, INK, PALETTE, assign, for_text
from groundswell.present.figures.labels import label_lines
from groundswell.present.figures.sheet import Caption, Plots, name_panel
from groundswell.present.figures.text import SMALL, literal, wrap
from groundswell.present.figures.words import PROBABILITY, Units, chance, day, plain, prose
from groundswell.present.polls.regions import MOST_ROWS, RegionPlots, beside

SEATS = Units(symbol="", step=" seats", digits=0, bounds=(0, np.inf))
EVENTS = {
    "threshold": "Clears the threshold",
    "largest": "Is largest",
    "majority": "Has a majority",
}

_ROW, _MOST_BARS, _MOST_PANELS, _IN_DOUBT, _FREAK = 0.27, 90, 12, 0.03, 0.001


class SeatPlots(Plots):
    """The figures of `Seats`, as ``seats.plot.<name>()``. They work as `PollPlots` do."""

    def seats(
        self,
        *,
        ax: Any = None,
        colours: Mapping[str, Any] | None = None,
        level: float | None = None,
    ) -> Any:
        """Each party's seats, beside the line for a majority."""
        table, chosen = self._ranked(level), self._colours(colours)
        subtitle = f"Seats on {day(self._fit.date)}: the middle outcome and its "
        caption = self._caption("Who wins the seats", f"{subtitle}{self._interval(level)}.")
        panels = self._open(ax, caption, height=0.9 + _ROW * len(table))
        ax, rows = panels.ax, table.assign(mean=table["median"])
        for k, name in enumerate(table["series"]):
            marks.ranges(ax, [k], rows[k : k + 1], chosen[name])
        reach = max(table["upper"].max(), self._fit.needed)
        ax.set_xlim(0, 1.35 * reach)
        for k, row in enumerate(rows.itertuples()):
            beside(ax, reach, k, f"{row.mean:.0f} ({row.lower:.0f} to {row.upper:.0f})")
        self._majority_line(ax)
        _rows(ax, table["series"])
        spoken = "; ".join(f"{plain(r.series)} {SEATS.estimate(r)}" for r in rows.itertuples())
        return panels.done(f"Dot plot of seats. {spoken}.", table)

    def distribution(
        self, side: Any = None, *, ax: Any = None, colours: Mapping[str, Any] | None = None
    ) -> Any:
        """How likely each number of seats is, for one side or for each party in a panel."""
        seats, chosen = self._fit, self._colours(colours)
        table = seats.distribution(side)
        means = (table["seats"] * table["chance"]).groupby(table["series"], sort=False).sum()
        varying = table.groupby("series", sort=False).size() > 1
        shown = means[varying | ~varying.any()].nlargest(_MOST_PANELS).index
        # A few freak draws would squeeze all the others into the middle of the axis.
        upto = table.groupby("series")["chance"].cumsum()
        likely = table[(upto > _FREAK) & (upto - table["chance"] < 1 - _FREAK)]
        widths = likely.groupby("series")["seats"].agg(np.ptp)[shown]
        widths = widths // (_MOST_BARS // min(len(shown), 2)) + 1
        scale = "Each panel has its own scale."
        if len(shown) == 1:
            scale = "Dark bars are a majority."
            scale += f" Each bar covers {widths.iloc[0]} seats." * int(widths.iloc[0] > 1)
        caption = self._caption(
            "The chance of each number of seats",
            f"On {day(seats.date)}. {scale}",
            plain(shown[0]) if side is not None else "",
        )
        layout = {"count": len(shown), "columns": 2 if len(shown) < 5 else 3}
        panels = self._open(ax, caption, height=3.2 if len(shown) == 1 else 1.6, **layout)
        for panel, name in zip(panels.axes, shown, strict=True):
            own, colour = likely[likely["series"] == name], chosen.get(name, BLUE)
            width = widths[name]
            # No bar straddles the majority.
            starts = (own["seats"] - seats.needed) // width * width + seats.needed
            bars = own["chance"].groupby(starts).sum()
            for part, alpha in ((bars.index < seats.needed, 0.55), (bars.index >= seats.needed, 1)):
                middles = bars.index[part] + (width - 1) / 2
                panel.bar(middles, bars[part], 0.85 * width, color=colour, alpha=alpha, linewidth=0)
            marks.value_axis(panel.yaxis, PROBABILITY, 3 if len(shown) > 1 else 5)
            marks.year_axis(panel.xaxis, 4 if len(shown) > 1 else 8)
            if own["seats"].min() <= seats.needed <= own["seats"].max() + 1:
                self._majority_line(panel, named=len(shown) == 1)
            if len(shown) > 1:
                name_panel(panel, plain(name), for_text(colour))
        spoken = "; ".join(f"{plain(name)} averages {means[name]:.0f} seats" for name in shown)
        return panels.done(f"Histogram. {spoken}.", table)

    def chances(self, *, ax: Any = None, colours: Mapping[str, Any] | None = None) -> Any:
        """Each party's chance of clearing the threshold, of being largest and of a majority."""
        table, chosen = self._ranked(None).dropna(subset="threshold"), self._colours(colours)
        events = [name for name in EVENTS if name != "threshold" or self._fit.rules.has_threshold]
        caption = self._caption("Each party’s chances", f"On {day(self._fit.date)}.")
        layout = {"count": len(events), "share": "xy"}
        panels = self._open(ax, caption, height=0.8 + _ROW * len(table), **layout)
        for panel, event in zip(panels.axes, events, strict=True):
            _bars(panel, table[event], [chosen[name] for name in table["series"]], 1.6)
            _rows(panel, table["series"])
            name_panel(panel, EVENTS[event])
        first = table.loc[table["largest"].idxmax()]
        spoken = (
            f"{plain(first['series'])} is likeliest to be largest, at {chance(first['largest'])}"
        )
        return panels.done(f"Bar charts. {spoken}.", table[["series", *events]])

    def coalitions(
        self, count: int = 8, *, ax: Any = None, without: Any = (), level: float | None = None
    ) -> Any:
        """The seats of any named coalitions, and of the likeliest that need every partner."""
        seats, level = self._fit, level or self._level
        named = [
            seats.majority(name, level=level).to_dict() | {"coalition": name}
            for name in seats.named
        ]
        found = seats.coalitions(count, without=without, level=level)
        found = found[~found["parties"].map(set).isin(list(map(set, seats.named.values())))]
        table = pd.DataFrame([*named, *found.drop(columns="parties").to_dict("records")])
        if table.empty:
            raise InputError("No coalition of those parties has a majority in any draw.")
        caption = self._caption(
            "Who could govern",
            f"Each coalition’s seats on {day(seats.date)}, with {self._interval(level)}s, and its "
            "chance of a majority. They are chosen by arithmetic, not by who would work together.",
        )
        labels = [wrap(plain(name), 165, SMALL, most=3) for name in table["coalition"]]
        tall = max(label.count("\n") for label in labels)
        panels = self._open(ax, caption, height=0.9 + (_ROW + 0.12 * tall) * len(table))
        ax = panels.ax
        marks.ranges(ax, np.arange(len(table)), table, BLUE)
        low, high = (
            min(table["lower"].min(), seats.needed - 1),
            max(table["upper"].max(), seats.needed),
        )
        ax.set_xlim(low - 0.05 * (high - low), high + 0.25 * (high - low))
        for k, row in enumerate(table.itertuples()):
            beside(ax, high, k, chance(row.chance))
        self._majority_line(ax)
        _rows(ax, labels, wrapped=True)
        spoken = "; ".join(
            f"{plain(r.coalition)}, {chance(r.chance)}" for r in table[:4].itertuples()
        )
        return panels.done(f"Dot plot. Chances of a majority: {spoken}.", table)

    def trend(
        self,
        of: str = "majority",
        *,
        ax: Any = None,
        history: bool = False,
        coalitions: Any = None,
        since: Any = None,
        colours: Mapping[str, Any] | None = None,
    ) -> Any:
        """The chances of a ``"majority"``, of being ``"largest"`` or of the ``"threshold"``.

        With ``history``, each day has the forecast as it stood then, and no hindsight.
        """
        seats, of = self._fit, one_of("of", of, EVENTS)
        table = self._tables.get(("seat_history" if history else "seat_trend", self._level))
        if table is None or coalitions is not None or since is not None:
            sides = seats.watched() if coalitions is None else coalitions
            table = (seats.history if history else seats.trend)(sides, since=since)
        shown = in_doubt(table, of) or [table.sort_values(of).dropna(subset=of)["series"].iloc[-1]]
        heading = {"threshold": "clearing the threshold", "largest": "being the largest party"}
        caption = self._caption(
            f"The chance of {heading.get(of, 'a majority')}",
            f"The forecast for {day(seats.date)} as it stood on each day, from no later poll."
            if history
            else "Had the vote been held on each day. It is judged with hindsight, from all polls.",
        )
        panels, chosen = self._open(ax, caption, height=3.4), self._colours(colours)
        # A coalition must not pass for a party.
        spare = iter([INK, *(colour for colour in PALETTE if colour not in chosen.values())])
        ax, lines, values = panels.ax, [], []
        for name in shown:
            rows = table.loc[table["series"] == name, ["date", "series", of]]
            colour = chosen.get(name) or next(spare, GREY)
            rows = rows.rename(columns={of: "mean"})
            lines.append(marks.estimate(ax, rows, "date", colour, plain(name), 0))
            values.append(chance(rows["mean"].iloc[-1]))
        ax.set_ylim(-1, 2)
        marks.value_axis(ax.yaxis, PROBABILITY, 6)
        marks.date_axis(ax, table["date"].min(), table["date"].max())
        label_lines(ax, lines, list(map(plain, shown)), values)
        return panels.done()

    def _ranked(self, level: float | None) -> pd.DataFrame:
        table = self._fit.table(level=level or self._level)
        return table.sort_values("mean", ascending=False, kind="stable", ignore_index=True)

    def _colours(self, colours: Mapping[str, Any] | None) -> dict[str, str]:
        """Parties keep the colours that they have in the fit's own figures."""
        series = self._fit.fit.series
        fixed = dict.fromkeys(self._fit.rules.fixed, GREY)
        return fixed | assign(series, colours or self._chosen)

    def _caption(self, heading: str, subtitle: str, topic: str = "") -> Caption:
        allow = "allow" if self._fit.fit.options.shared_error else "do not allow"
        note = f"{system(self._fit)} Chances {allow} for error that all pollsters share."
        return Caption(heading, subtitle, prose(" ".join([note, *self._fit.notes])), topic)

    def _majority_line(self, ax: Axes, *, named: bool = True) -> None:
        needed, text = self._fit.needed, f"Majority: {self._fit.needed:,}"
        ax.axvline(needed - 0.5, color=INK, linewidth=0.9, linestyle=(0, (3, 2)), zorder=2.5)
        if named:
            place = ((needed - 0.5, 1), (0, 3), ("data", "axes fraction"), "offset points")
            ax.annotate(text, *place, ha="center", color=INK, **literal(text, SMALL))
            marks.year_axis(ax.xaxis, 7)


class RegionalSeatPlots(SeatPlots):
    """The figures of seats that are won region by region."""

    def regions(
        self,
        series: Any = None,
        *,
        ax: Any = None,
        most: int = MOST_ROWS,
        colours: Mapping[str, Any] | None = None,
        level: float | None = None,
    ) -> Any:
        """`RegionPlots.regions`, with each region's seats."""
        seats, table = self._fit, self._fit.leaders(level=level or self._level)
        plots = RegionPlots(seats.fit, level=self._level, colours=self._chosen)
        plots._offscreen, plots._words = self._offscreen, self._words
        series, note = series or seats.favourite, prose(system(seats))
        return plots._sorted(
            table, seats.places, series, ax, most, seats.date, colours, level, note
        )

    def tipping_point(self, side: Any = None, *, ax: Any = None, most: int = 12) -> Any:
        """The regions likeliest to decide a side's majority."""
        table = self._fit.tipping_point(side)
        rows = table[table["chance"] > 0][: whole("most", most, 1)]
        whose = plain(self._fit._total(self._fit.favourite if side is None else side).name)
        caption = self._caption(
            "Which region decides it",
            f"The chance of being the tipping point: the region that takes {whose} to a majority, "
            "with regions counted from its strongest down. Brackets give their seats.",
        )
        panels = self._open(ax, caption, height=0.6 + _ROW * len(rows))
        _bars(panels.ax, rows["chance"], [BLUE] * len(rows), 1.15 * rows["chance"].max())
        marks.name_rows([panels.ax], list(map(plain, rows["region"])), rows["seats"])
        spoken = "; ".join(f"{plain(r.region)}, {chance(r.chance)}" for r in rows[:4].itertuples())
        return panels.done(f"Bar chart. {spoken}.", table)


def in_doubt(trend: pd.DataFrame, event: str) -> list[str]:
    """The sides whose chance is worth a line."""
    chances = trend.groupby("series", sort=False)[event]
    worth = chances.max() > _IN_DOUBT
    if event == "threshold":
        worth &= chances.min() < 1 - _IN_DOUBT
    return list(worth.index[worth])


def _rows(ax: Axes, names: Sequence[str], *, wrapped: bool = False) -> None:
    labels = [name if wrapped else wrap(plain(name), 120, SMALL, most=1) for name in names]
    ax.set_yticks(range(len(labels)), labels, color=INK, **literal("".join(labels), SMALL))
    ax.set_ylim(len(labels) - 0.4, -0.6)


def _bars(ax: Axes, chances: pd.Series, colours: list[str], reach: float) -> None:
    """Chances as bars, each with its value in place of an axis."""
    ax.barh(np.arange(len(chances)), chances, 0.68, color=colours)
    for k, value in enumerate(chances):
        beside(ax, value, k, chance(value))
    ax.set_xlim(0, reach)
    ax.set_xticks([])
    ax.spines["bottom"].set_visible(False)
    ax.tick_params(axis="y", gridOn=False)
