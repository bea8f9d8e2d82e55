"""The report of a backtest of the poll model."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from groundswell.errors import account
from groundswell.polls.scorecard import Backtest
from groundswell.polls.text import MODELS, horizon
from groundswell.present.figures.words import (
    PERCENT,
    PROBABILITY,
    count,
    day,
    interval_name,
    joined,
    number,
    plain,
    prose,
)
from groundswell.present.polls import BacktestPlots
from groundswell.present.report.page import Page, Table, Tables

_NAMES = dict(zip(MODELS, ["this model", "the classic walk", "a simple average"], strict=True))
# Mean errors closer than this, in points, are called level.
_TIE = 0.02


def backtest_page(test: Backtest, tables: Tables, level: float, colours: Mapping[str, Any]) -> Page:
    """A backtest's report, from its `tables`."""
    plot = BacktestPlots(test, level=level, colours=colours, offscreen=True)
    names = ["horizons"] * (len(test.days) > 1) + ["errors", "coverage", "calibration"]
    ours = test.elections[test.elections["model"] == MODELS[0]]
    results = count(len(ours.drop_duplicates(["date", "series"])), "result")
    scored = f"{results} in {count(ours['date'].nunique(), 'election')}"
    kinds = [of for of in ("parties", "leads", "blocs") if of == "parties" or of in tables]
    rows = [
        [
            *(day(r.date), plain(r.series), str(r.days)),
            *(PERCENT.share(r.result), PERCENT.estimate(r), PERCENT.gap(r.error)),
        ]
        for r in ours.itertuples()
    ]
    columns = ["Election", "Series", "Days ahead", "Result", "Estimate", "Error"]
    notes = {"Notes": prose(" ".join(test.notes))} if test.notes else {}
    return Page(
        title="How the poll model would have done",
        description="At each past election, three methods estimated the result from the polls "
        "known at the time: this model (groundswell), the classic walk (a plainer smoother), and a "
        "simple average of each pollster’s latest poll.",
        standfirst=f"{scored}, of {', '.join(map(plain, ours['series'].unique()))}.",
        findings=_findings(test),
        figures={name: getattr(plot, name) for name in names},
        tables=[
            *(_scores(test, of) for of in kinds),
            Table(
                "Each result", "The model’s estimate, and its error in points.", columns, rows, 2
            ),
        ],
        data={"Scored": scored, "Rows dropped": plain(account(test.dropped)), **notes},
    )


def _findings(test: Backtest) -> list[str]:
    """Who came closest at each horizon, whether the intervals held, and what was skipped."""
    sentences = []
    for days in test.days:
        summary = test.at(days).summary()
        ours, errors = summary.iloc[0], summary["mae"].sort_values()
        best = [_NAMES[model] for model in errors.index[errors < errors.iloc[0] + _TIE]]
        verdict = "came closest" if len(best) == 1 else "did about equally well"
        misses = joined(f"{number(mae, 2)} for {_NAMES[model]}" for model, mae in errors.items())
        sentences.append(
            f"{horizon(days).capitalize()}, {joined(best)} {verdict}: the average miss in points "
            f"was {misses}. This model’s {interval_name(test.level)}s held "
            f"{ours['coverage']:.0%} of {count(ours['results'], 'party result')}."
        )
    by_date = test.at(test.days[0]).summary("date")["mae"].unstack()
    wins = int((by_date.idxmin(axis=1) == MODELS[0]).sum())
    sentences.append(
        f"{horizon(test.days[0]).capitalize()}, this model was the closest in {wins} of "
        f"{count(len(by_date), 'election')}. Errors within an election move together, so small "
        "differences between models may be luck."
    )
    return sentences + _skipped(test)


def _skipped(test: Backtest) -> list[str]:
    """The elections that were not scored, grouped by the reason and the horizons."""
    horizons: dict[tuple[str, str], list[int]] = {}
    for (date, days), why in test.skipped.items():
        horizons.setdefault((date, why), []).append(days)
    dates: dict[tuple[str, str], list[str]] = {}
    for (date, why), ahead in horizons.items():
        when = "" if set(ahead) >= set(test.days) else " " + joined(map(horizon, sorted(ahead)))
        dates.setdefault((when, why), []).append(day(pd.Timestamp(date)))
    return [
        f"Not scored{when}, with {why}: the election{'s' * (len(named) > 1)} of {joined(named)}."
        for (when, why), named in dates.items()
    ]


def _scores(test: Backtest, of: str) -> Table:
    rows = [
        [
            *(row.model, str(row.days), number(row.mae, 2), number(row.crps, 2)),
            PROBABILITY.share(row.coverage, 0),
        ]
        for row in test.summary("days", of=of).reset_index().itertuples()
    ]
    note = {
        "parties": "Each series’ share.",
        "leads": "The gap between the two parties that were expected to be largest.",
        "blocs": "The sums that were asked for.",
    }[of]
    note += " The score (CRPS) judges the whole forecast, in points. Lower is better."
    columns = ["Model", "Days ahead", "Average miss", "Score", "Intervals held"]
    return Table(of.capitalize(), note, columns, rows)
