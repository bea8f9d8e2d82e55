"""The part of a report that is about seats."""

from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from groundswell.polls.regions.backtest import RegionalBacktest
from groundswell.polls.regions.fit import RegionalFit
from groundswell.polls.seats.by_region import RegionalSeats
from groundswell.polls.seats.forecast import Seats
from groundswell.polls.seats.rules import WINNER_TAKES_ALL
from groundswell.polls.seats.scorecard import SeatBacktest
from groundswell.polls.seats.text import system, tipping_points
from groundswell.polls.text import horizon
from groundswell.present.figures.words import (
    PROBABILITY,
    chance,
    count,
    day,
    interval_name,
    joined,
    number,
    plain,
    prose,
)
from groundswell.present.polls.seat_backtest import SeatBacktestPlots
from groundswell.present.polls.seats import EVENTS, SEATS, RegionalSeatPlots, SeatPlots, in_doubt
from groundswell.present.report import backtest, polls, regions
from groundswell.present.report.page import Page, Section, Table, Tables

_SURE, _MOST_NAMED = 0.95, 3


def seats_page(seats: Seats, tables: Tables, level: float, colours: Any) -> Page:
    """The report of a fit, led by its seats."""
    make = regions.fit_page if isinstance(seats.fit, RegionalFit) else polls.fit_page
    page = make(seats.fit, tables, level, colours)
    by_region = isinstance(seats, RegionalSeats)
    plots = RegionalSeatPlots if by_region else SeatPlots
    plot: Any = plots(seats, level=level, colours=colours, tables=tables, offscreen=True)
    table, trend = (
        tables["seats"].set_index("series"),
        tables.get("seat_history", tables["seat_trend"]),
    )
    parties = table.dropna(subset="largest")
    alone = seats.one_party_wins

    # The fit's own findings, and the chances of earlier days, suppose no winner.
    supposing = bool(getattr(seats, "conditions", ()))

    figures = {"seats": plot.seats}
    if alone:
        figures["seat_distribution"] = partial(plot.distribution, parties["mean"].idxmax())
    else:
        figures |= {"seat_distribution": plot.distribution, "seat_chances": plot.chances}
    if "coalitions" in tables and (seats.named or not alone):
        figures["coalitions"] = plot.coalitions
    for event in () if supposing else EVENTS:
        wanted = {"threshold": seats.rules.has_threshold, "largest": not alone}.get(event, True)
        if wanted and len(in_doubt(trend, event)) > (event == "largest"):
            figures[f"chance_of_{event}"] = partial(
                plot.trend, event, history="seat_history" in tables
            )
    if by_region and len(tipping_points(seats)):
        figures["tipping_point"] = plot.tipping_point

    main, others = {"seats": figures.pop("seats")}, dict(page.figures)
    if by_region:
        others.pop("regions", None)
        figures["regions"] = plot.regions
    text = [prose(system(seats)), *map(prose, seats.notes)]
    shown = [_table(seats, table, level)]
    if by_region and seats.rules.rule != WINNER_TAKES_ALL:
        shown.append(_by_region(tables))
    about = ["From here on, no region’s winner is taken as given."] * supposing
    sections = [Section("Seats", text, figures, shown), Section("The vote", about, others)]
    request = [repr(seats.request()["seats"])]
    request += [f"{name}={value!r}" for name, value in seats.request().items() if name != "seats"]
    return replace(
        page,
        findings=[*_findings(seats, table, tables, level), *(() if supposing else page.findings)],
        figures=main,
        sections=[*sections, *page.sections],
        call=f"{page.call}\nseats = fit.seats({', '.join(request)})",
    )


def _findings(seats: Seats, table: pd.DataFrame, tables: Tables, level: float) -> list[str]:
    """Who will be largest, who could govern, and what hangs in the balance."""
    parties = table.dropna(subset="largest").sort_values(["largest", "mean"], ascending=False)
    first = parties.assign(mean=parties["median"]).iloc[0]
    supposed = getattr(seats, "conditions", {}).items()
    opening = (
        f"If {joined(f'{plain(p)} wins {plain(r)}' for r, p in supposed)}, then "
        if supposed
        else ""
    )
    sentences = [
        f"{opening}{plain(first.name)} is likeliest to win most seats, with a chance of "
        f"{chance(first['largest'])}. On {day(seats.date)} it would have about "
        f"{SEATS.estimate(first, interval_name(level))} of the {count(seats.house, 'seat')}."
    ]
    able = table[(table["majority"] >= 0.01) | table.index.isin(list(seats.named))]
    chances = [f"{chance(p)} for {plain(n)}" for n, p in able["majority"].nlargest(4).items()]
    sentences.append(
        f"The chance of a majority, {count(seats.needed, 'seat')}, is {joined(chances)}."
        if chances
        else f"No party is near a majority of {count(seats.needed, 'seat')} alone."
    )
    if not seats.named and parties["majority"].sum() < 0.5 and "coalitions" in tables:
        best = tables["coalitions"].iloc[0]
        sentences.append(
            f"The likeliest coalition with no partner to spare is {plain(best['coalition'])}, "
            f"whose chance of a majority is {chance(best['chance'])}."
        )
    doubtful = parties["threshold"][parties["threshold"].between(1 - _SURE, _SURE)]
    if seats.rules.has_threshold and len(doubtful):
        named = [f"{chance(p)} for {plain(n)}" for n, p in doubtful.nlargest(_MOST_NAMED).items()]
        sentences.append(f"The chance of clearing the threshold is {joined(named)}.")
    if len(tips := tipping_points(seats)):
        tip = tips.iloc[0]
        sentences.append(
            f"The likeliest tipping point is {plain(tip['region'])} ({chance(tip['chance'])})."
        )
    return sentences


def _table(seats: Seats, table: pd.DataFrame, level: float) -> Table:
    events = [name for name in reversed(EVENTS) if name != "threshold" or seats.rules.has_threshold]
    ranked = table.assign(mean=table["median"]).sort_values("median", ascending=False)
    rows = [
        [plain(name), SEATS.estimate(row)]
        + ["–" if pd.isna(row[event]) else chance(row[event]) for event in events]
        for name, row in ranked.iterrows()
    ]
    note = f"The middle outcome and its {interval_name(level)}, and then chances."
    return Table(
        "Seats and chances", note, ["Party", "Seats", *map(EVENTS.__getitem__, events)], rows
    )


def _by_region(tables: Tables) -> Table:
    table = tables["seats_by_region"]
    parties = list(table["series"].unique())
    means = table.pivot(index=["region", "seats"], columns="series", values="mean")[parties]
    rows = [
        [plain(region), number(seats, 0), *(number(each, 1) for each in values)]
        for (region, seats), values in zip(means.index, means.to_numpy(), strict=True)
    ]
    note = "The average number that each party wins."
    return Table("Seats in each region", note, ["Region", "Seats", *map(plain, parties)], rows)


def backtest_page(test: SeatBacktest, tables: Tables, level: float, colours: Any) -> Page:
    """The report of a backtest, with a section on its seats."""
    make = (regions if isinstance(test.shares, RegionalBacktest) else backtest).backtest_page
    page, summary = make(test.shares, tables, level, colours), test.summary()
    text = [
        f"{horizon(row.Index).capitalize()}, the forecast of seats missed by {number(row.mae, 1)} "
        f"on average, and its {interval_name(test.level)}s held {row.coverage:.0%} of "
        f"{count(row.results, 'result')}."
        for row in summary.itertuples()
    ]
    events = [event for event in EVENTS if f"brier_{event}" in summary]
    rows = [
        [str(days), number(row["mae"], 1), PROBABILITY.share(row["coverage"], 0)]
        + [number(row[f"brier_{event}"], 3) for event in events]
        for days, row in summary.iterrows()
    ]
    note = "The last columns are Brier scores of those chances. Lower is better."
    table = Table(
        "Seats",
        note,
        ["Days ahead", "Average miss", "Intervals held", *map(EVENTS.__getitem__, events)],
        rows,
    )
    figures = {"seat_errors": SeatBacktestPlots(test, level=test.level, offscreen=True).errors}
    about = "Forecasts are scored against the seats that the same rules give the real votes."
    section = Section("Seats", [about], figures, [table])
    return replace(page, findings=[*page.findings, *text], sections=[section, *page.sections])
