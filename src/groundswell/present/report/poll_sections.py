"""The parts of a poll report that only some fits have: derived series, jumps and history."""

from functools import partial
from typing import Any

import pandas as pd

from groundswell.polls.fit import PollFit
from groundswell.polls.text import formula
from groundswell.present.figures.words import PERCENT, count, day, is_clear, plain, span
from groundswell.present.polls import PollPlots
from groundswell.present.report.page import Section, Table, Tables
from groundswell.store.output import safe_name

_MOST_EVENTS = 5


def sections(fit: PollFit, plot: PollPlots, tables: Tables, since: Any) -> list[Section]:
    """Those that apply. Figures of derived series begin at ``since``."""
    found = []
    if derived := fit.options.derived:
        text = [f"{plain(name)} is {plain(formula(weights))}." for name, weights in derived.items()]
        running = set(fit.latest()["series"])
        figures = {
            f"derived_{safe_name(name.lower())}": partial(
                plot.trend, name, since=since if name in running else None
            )
            for name in derived
        }
        found.append(Section("Derived series", text, figures))
    if "jumps" in tables:
        jumps = tables["jumps"][tables["jumps"]["series"].isin(fit.options.series)]
        found.append(Section("Jumps", _jump_findings(jumps), tables=[_jumps(jumps)]))
    if "history" in tables:
        found.append(
            Section("As it stood", figures={"history": partial(plot.history, fit.options.series)})
        )
    return found


def _jump_findings(jumps: pd.DataFrame) -> list[str]:
    """What each declared event did, and the latest jump that the polls show by themselves."""
    largest = jumps.sort_values("mean", key=abs).groupby(["start", "end"]).tail(1)
    largest, sentences = largest.sort_values("end"), []
    found = largest[largest["event"].isna()]
    for move in pd.concat([largest.drop(found.index)[-_MOST_EVENTS:], found[-1:]]).itertuples():
        way = "rose" if move.mean > 0 else "fell"
        moved = f"{plain(move.series)} {way} by {PERCENT.size(move)}"
        if pd.isna(move.event):
            when = span(day(move.start), day(move.end))
            sentences.append(
                f"The polls show {count(len(found), 'sudden move')} that nobody declared. In the "
                f"latest, {when}, {moved}."
            )
        else:
            when = f"On {day(move.end)}" + f" ({plain(move.event)})" * bool(move.event)
            sentences.append(f"{when}, {moved if is_clear(move) else 'nothing clearly jumped'}.")
    return sentences


def _jumps(jumps: pd.DataFrame) -> Table:
    rows = []
    for (start, end), moves in list(jumps.groupby(["start", "end"]))[::-1]:
        event = moves["event"].iloc[0]
        when = span(day(start), day(end)) if pd.isna(event) else f"{day(end)} {plain(event)}"
        for move in moves.sort_values("mean", key=abs, ascending=False)[:2].itertuples():
            rows.append([when.strip(), plain(move.series), PERCENT.difference(move)])
    note = "The two largest moves at each declared event, and at each jump that the polls show."
    return Table("Sudden moves", note, ["When", "Series", "Move"], rows, 2)
