"""The report of a poll fit."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from groundswell.errors import account
from groundswell.polls.fit import PollFit
from groundswell.polls.options import resolve
from groundswell.polls.text import model_lines
from groundswell.present.figures.words import (
    PERCENT,
    chance,
    day,
    number,
    plain,
    prose,
)
from groundswell.present.polls import PollPlots
from groundswell.present.polls.findings import (
    RECENT_DAYS,
    TWO_PARTY,
    cautions,
    findings,
    in_order,
    result_and_miss,
)
from groundswell.present.polls.subject import source
from groundswell.present.report.page import (
    Page,
    Table,
    Tables,
    method_caveat,
    python_call,
    scale_table,
)
from groundswell.present.report.poll_sections import sections
from groundswell.store.output import safe_name

_LONG, _RECENT = pd.Timedelta(days=6 * 365), pd.DateOffset(years=2)
_MOST_IN_DETAIL, _LATEST_POLLS = 4, 10


def fit_page(fit: PollFit, tables: Tables, level: float, colours: Mapping[str, Any]) -> Page:
    """A poll fit's report, from its `tables`."""
    plot = PollPlots(fit, level=level, colours=colours, tables=tables, offscreen=True)
    first, last = tables["trend"]["date"].agg(["min", "max"])
    latest = tables["trend"][tables["trend"]["date"] == last].set_index("series", drop=False)
    latest = latest.loc[in_order(fit, latest["mean"])]
    fitted = [name for name in latest["series"] if name in fit.options.series]
    leader = [*fitted, *fit.options.series][0]
    since = _start_of_term(fit, last) if last - first > _LONG else None
    several, rivals = len(fit.options.series) > 1, tables["house_effects"]["pollster"].nunique() > 1

    figures: dict[str, Any] = {"trend": partial(plot.trend, fit.options.series, since=since)}
    if len(fit.options.series) > _MOST_IN_DETAIL:
        figures["panels"] = partial(plot.panels, since=since)
    lower = [name.lower() for name in fit.series]
    detailed = fitted[: _MOST_IN_DETAIL * several]
    if "panels" in figures:
        detailed = fitted[:2] + [name for name in fitted[2:] if TWO_PARTY.search(name)][:1]
    for name in detailed:
        stem = safe_name(name.lower() if lower.count(name.lower()) == 1 else name)
        figures[f"series_{stem}"] = partial(plot.trend, name, since=since)
    if since is not None:
        whole = plot.captioned(f"The whole history, since {first.year}")
        figures["trend_history"] = partial(whole.trend, fit.options.series)
    if rivals:
        figures["house_effects"] = plot.house_effects
    if rivals and "house_drift" in tables:
        figures["house_drift"] = partial(plot.house_drift, leader)

    votes = result_and_miss(fit, tables)
    latest = latest[~latest["series"].isin(votes.index)]
    names = ", ".join(map(plain, fit.options.series))
    sized = fit.polls["sample_size"].notna().any()
    checks = {f"Draws: {plain(name)}": str(each) for name, each in fit.diagnostics.items()}
    if len(set(checks.values())) == 1:
        checks = {"Draws": checks.popitem()[1]}
    scales = "The sizes that the model learnt for steps, leans and noise."
    return Page(
        title=f"The polls: {names}"
        if len(names) < 60
        else f"The polls, {first.year} to {last.year}",
        standfirst=source(fit.polls),
        findings=findings(fit, tables, level),
        cautions=cautions(fit, tables),
        figures=figures,
        sections=sections(fit, plot, tables, since),
        tables=[
            *([_result(votes, last)] if len(votes) else []),
            *([_latest(fit, latest, level)] if len(latest) else []),
            _latest_polls(fit),
            *([_house_effects(fit, tables)] if rivals else []),
            *([_effects(tables["effects"])] if "effects" in tables else []),
        ],
        data={
            "Polls used": source(fit.polls),
            "Results used": ", ".join(map(day, fit.results["date"])) or "none",
            **_account(fit),
        },
        model={name: plain(text) for name, text in model_lines(fit.options, sized).items()}
        | checks
        | method_caveat([each.sampler for each in fit.diagnostics.values()]),
        check_tables=[scale_table(tables["scales"], level, scales, "series")]
        if "scales" in tables
        else [],
        check_figures={"residuals": partial(plot.residuals, leader)} if len(fit.polls) > 1 else {},
        call=_call(fit),
    )


def _account(result: PollFit) -> dict[str, str]:
    notes = {"Notes": prose(" ".join(result.notes))} if result.notes else {}
    return {"Rows dropped": plain(account(result.dropped)), **notes}


def _start_of_term(fit: PollFit, last: pd.Timestamp) -> pd.Timestamp:
    """The last election that leaves a few months to show, or else two years back."""
    ago = last - fit.results["date"]
    dates = fit.results["date"][(ago > pd.Timedelta(days=RECENT_DAYS)) & (ago <= _LONG)]
    return dates.max() if len(dates) else last - _RECENT


def _result(votes: pd.DataFrame, date: pd.Timestamp) -> Table:
    rows = [
        [plain(row.Index), *map(PERCENT.share, (row.result, row.polls)), PERCENT.gap(row.miss)]
        for row in votes.itertuples()
    ]
    note = "The final polls are the average of each pollster’s latest in the last two weeks."
    note *= bool(votes["polls"].count())
    return Table(
        f"The election of {day(date)}", note, ["Series", "Result", "Final polls", "Miss"], rows
    )


def _latest(fit: PollFit, latest: pd.DataFrame, level: float) -> Table:
    today = latest["date"].iloc[0]
    columns = ["Series", "Estimate"]
    rows = {row.series: [plain(row.series), PERCENT.estimate(row)] for row in latest.itertuples()}
    if (since := today - pd.Timedelta(days=RECENT_DAYS)) >= fit.polls["end"].min():
        columns += [f"Change in {RECENT_DAYS} days", "Chance it rose"]
        moves = {row.series: row for row in fit.change(since, level=level).itertuples()}
        for name, row in rows.items():
            move = moves.get(name)
            row += [PERCENT.difference(move), chance(move.chance)] if move else ["–", "–"]
    return Table(f"On {day(today)}", "", columns, list(rows.values()))


def _latest_polls(fit: PollFit) -> Table:
    polls = fit.polls.sort_values("end", kind="stable")[::-1][:_LATEST_POLLS]
    rows = [
        [plain(poll["pollster"]), day(poll["end"])]
        + [number(poll.get(name), 1) for name in fit.series]
        + [number(poll.get("sample_size"), 0)]
        for poll in polls.to_dict("records")
    ]
    columns = ["Pollster", "Ended", *map(plain, fit.series), "Sample"]
    return Table("The latest polls", "Shares in percent.", columns, rows, 2)


def _house_effects(fit: PollFit, tables: Tables) -> Table:
    roomy = len(fit.series) <= _MOST_IN_DETAIL + 1
    leans = {
        (row.pollster, row.series): PERCENT.difference(row, bare=True)
        if roomy
        else PERCENT.gap(row.mean)
        for row in tables["house_effects"].itertuples()
    }
    polls = tables["residuals"].groupby(["pollster", "series"], observed=True).size()
    polls = polls.groupby("pollster", observed=True).max().sort_values(ascending=False)
    rows = [
        [plain(firm), *(leans.get((firm, name), "–") for name in fit.series), number(size, 0)]
        for firm, size in polls.items()
    ]
    note = "Each pollster’s lean in percentage points, averaged over its polls."
    note += " The chart of leans has the intervals." * (not roomy)
    return Table("House effects", note, ["Pollster", *map(plain, fit.series), "Polls"], rows)


def _effects(effects: pd.DataFrame) -> Table:
    rows = [
        [*map(plain, (row.column, row.level, row.baseline, row.series)), PERCENT.difference(row)]
        for row in effects.itertuples()
    ]
    return Table("Other effects", "", ["Column", "Level", "Against", "Series", "Effect"], rows, 4)


def _call(fit: PollFit) -> str:
    options = fit.options.plain()
    usual = resolve(
        fit.options.series, {name: options[name] for name in ("preset", "until")}
    ).plain()
    usual |= {"preset": "default", "until": None}
    arguments = [
        "polls",
        repr(list(fit.options.series)),
        *["results=results"] * (not fit.results.empty),
    ]
    held = "polls is" if fit.results.empty else "polls and results are"
    call = python_call("fit_polls", arguments, options, usual)
    return f"import groundswell as gs\n\n# {held} the same data, as from gs.read_polls.\n{call}"
