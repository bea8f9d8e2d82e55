"""The reports of a regional fit and of its backtest."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from groundswell.errors import account
from groundswell.polls.regions.backtest import RegionalBacktest
from groundswell.polls.regions.fit import RegionalFit
from groundswell.polls.regions.options import resolve_regional
from groundswell.polls.regions.saved import keywords
from groundswell.polls.regions.text import coverage, model_lines
from groundswell.polls.text import horizon
from groundswell.present.figures.words import (
    PERCENT,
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
from groundswell.present.polls.regions import RegionPlots, races
from groundswell.present.polls.seat_backtest import RegionalBacktestPlots
from groundswell.present.polls.subject import source
from groundswell.present.report.page import (
    Page,
    Table,
    Tables,
    method_caveat,
    python_call,
    scale_table,
)

_MOST_NAMED, _CLOSE = 4, 0.8


def fit_page(fit: RegionalFit, tables: Tables, level: float, colours: Mapping[str, Any]) -> Page:
    """A regional fit's report, from its `tables`."""
    plot = RegionPlots(fit, level=level, colours=colours, tables=tables, offscreen=True)
    figures: dict[str, Any] = {"regions": plot.regions} if "leaders" in tables else {}
    figures |= {"trend": plot.trend} if fit.regional.votes else {}
    if "history" in tables and fit.regional.votes:
        figures["history"] = plot.history
    figures["panels"] = plot.panels
    leader = tables["latest"].groupby("series")["mean"].sum().idxmax()
    if fit.polls["pollster"].nunique() > 1:
        figures["house_effects"] = partial(plot.house_effects, most=20)
    checks = {f"Draws: {plain(name)}": str(each) for name, each in fit.diagnostics.items()}
    scales = "The sizes that the model learnt for steps, leans, errors and noise."
    return Page(
        title=f"The polls in {count(len(fit.regions), 'region')}",
        standfirst=source(fit.polls),
        findings=_findings(fit, tables, level),
        figures=figures,
        tables=[_regions(fit, tables)],
        data={
            "Polls used": f"{source(fit.polls)} {coverage(fit)}",
            "Results used": ", ".join(map(day, fit.results["date"].drop_duplicates())),
            **_account(fit),
        },
        model={name: plain(text) for name, text in model_lines(fit).items()}
        | checks
        | method_caveat([each.sampler for each in fit.diagnostics.values()]),
        check_tables=[scale_table(tables["scales"], level, scales, "series")],
        check_figures={"residuals": partial(plot.residuals, leader)} if len(fit.polls) > 1 else {},
        call=_call(fit),
    )


def _findings(fit: RegionalFit, tables: Tables, level: float) -> list[str]:
    today, sentences = tables["latest"]["date"].iloc[0], []
    held = (fit.results["date"] == today).any()
    if fit.regional.votes:
        nation = fit.latest(region=fit.nation, level=level).nlargest(_MOST_NAMED, "mean")
        stands = joined(
            f"{plain(row.series)} at "
            + (
                PERCENT.share(row.mean)
                if held
                else PERCENT.estimate(row, "" if k else interval_name(level))
            )
            for k, row in enumerate(nation.itertuples())
        )
        what = "results" if held else "estimates"
        sentences.append(f"On {day(today)}, the regions’ {what} add up to put {stands}.")
    if "leaders" in tables:
        best = races(tables["leaders"][tables["leaders"]["region"] != fit.nation])
        tally = [f"{plain(name)} in {n:,}" for name, n in best["series"].value_counts().items()]
        who = "winner" if held else "likeliest winner"
        sentences.append(f"Of {count(len(best), 'region')}, the {who} is {joined(tally)}.")
        if len(close := best[best["chance"] < _CLOSE][:3]):
            named = (
                f"{plain(row.region)} ({plain(row.series)}, {chance(row.chance)})"
                for row in close.itertuples()
            )
            sentences.append(f"The hardest to call: {joined(named)}.")
    if not held and (unpolled := len(set(fit.regions) - set(fit.polls[fit.regional.region]))):
        sentences.append(
            f"For {count(unpolled, 'region')} with no poll, the estimate rests on earlier results "
            "and on polls of other places."
        )
    return sentences or [coverage(fit)]


def _regions(fit: RegionalFit, tables: Tables) -> Table:
    latest, polls = tables["latest"], fit.polls[fit.regional.region].value_counts()
    shares = {(row.region, row.series): PERCENT.estimate(row) for row in latest.itertuples()}
    best = races(tables["leaders"]).itertuples() if "leaders" in tables else ()
    first = {row.region: [f"{plain(row.series)} ({chance(row.chance)})"] for row in best}
    rows = [
        [plain(place), *first.get(place, ())]
        + [shares.get((place, name), "–") for name in fit.series]
        + [number(polls.get(place, 0), 0)]
        for place in latest["region"].unique()
    ]
    columns = ["Region", *["Likeliest winner"] * bool(first), *map(plain, fit.series), "Polls"]
    title = f"Each region on {day(latest['date'].iloc[0])}"
    return Table(title, "", columns, rows, 1 + bool(first))


def _account(result: RegionalFit | RegionalBacktest) -> dict[str, str]:
    notes = {"Notes": prose(" ".join(result.notes))} if result.notes else {}
    return {"Rows dropped": plain(account(result.dropped)), **notes}


def _call(fit: RegionalFit) -> str:
    given = keywords(fit.options, fit.regional)
    usual = keywords(*resolve_regional(fit.series, {"region": "", "until": given["until"]}))
    arguments = ["polls", repr(list(fit.series)), "results=results"]
    call = python_call("fit_polls", arguments, given, usual | {"until": None})
    return f"import groundswell as gs\n\n# polls and results are the same data.\n{call}"


def backtest_page(
    test: RegionalBacktest, tables: Tables, level: float, colours: Mapping[str, Any]
) -> Page:
    """A regional backtest's report, from its `tables`."""
    plot = RegionalBacktestPlots(test, level=level, offscreen=True)
    findings = [
        f"{horizon(row.Index).capitalize()}, the forecast of a share in a region missed by "
        f"{number(row.mae, 2)} points on average, and its {interval_name(level)}s held "
        f"{row.coverage:.0%} of {count(row.results, 'result')}."
        for row in test.summary().itertuples()
    ]
    rows = [
        [
            *(day(row.date), str(row.days), number(row.mae, 2), number(row.rmse, 2)),
            *(PROBABILITY.share(row.coverage, 0), number(row.brier, 3)),
        ]
        for row in tables["summary"].itertuples()
    ]
    columns = ["Election", "Days ahead", "Average miss", "RMSE", "Intervals held", "Brier score"]
    note = "Misses are in points. The Brier score judges the chances of winning; lower is better."
    table: pd.DataFrame = test.elections
    scored = f"{count(table['region'].nunique(), 'region')} in "
    scored += count(table["date"].nunique(), "election")
    return Page(
        title="How the regional model would have done",
        standfirst=f"{scored}.",
        findings=[
            *findings,
            "Errors within an election move together, so one election says little.",
        ],
        figures={"errors": plot.errors},
        tables=[Table("Each election", note, columns, rows)],
        data={"Scored": scored, **_account(test)},
    )
