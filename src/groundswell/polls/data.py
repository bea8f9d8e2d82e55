"""The polls and results that a fit uses, with an account of the rest."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from groundswell.errors import InputError, listing
from groundswell.names import find_name
from groundswell.polls import validation
from groundswell.polls.dates import show, to_days
from groundswell.polls.options import PollOptions
from groundswell.polls.undecided import without_undecided

STALE_DAYS = 90

_RESULT_BEFORE_POLLS, _RESULT_AFTER_POLLS = 365, 120
_AROUND, _NEVER_ZERO = "43D", 4


@dataclass(frozen=True, eq=False)
class PollData:
    """Checked polls and results, with the rows left out, by reason, and notes for the reader."""

    polls: pd.DataFrame
    results: pd.DataFrame
    dropped: Mapping[str, int]
    notes: tuple[str, ...] = ()


def clean(polls: Any, results: Any, options: PollOptions) -> PollData:
    """Check both tables."""
    checked, dropped = validation.clean_polls(polls, options)
    validation.check_pollsters(checked)
    votes = validation.clean_results(results, options, checked)
    notes = list(polls.attrs.get("notes", ()))
    if results is None and polls.attrs.get("election_rows"):
        notes.append("The file also holds election results. Give it as results to pin the trend.")
    for name in options.reference:
        find_name(name, set(checked["pollster"]), "pollster")
    return PollData(checked, votes, dropped, tuple(notes))


def select(data: PollData, options: PollOptions) -> PollData:
    """Keep the polls and results that matter up to ``until``."""
    polls, results, dropped, notes = data.polls, data.results, dict(data.dropped), data.notes
    end = to_days(polls["end"])
    last = end[-1] + _RESULT_AFTER_POLLS
    if options.until is not None:
        last = to_days(options.until)
        if late := int((end > last).sum()):
            polls, dropped[f"ended after {options.until}"] = polls[end <= last], late
        for name in options.series:
            if polls[name].isna().all():
                raise InputError(
                    f"No poll of {name} had ended by {options.until}. Give a later date."
                )
        if last - end[0] > validation.MOST_DAYS:
            raise InputError(
                f"until is {options.until}, over {validation.MOST_DAYS // 365} years after "
                f"the first poll on {show(end[0])}. Give an earlier date."
            )
    days = to_days(results["date"])
    near = (days >= to_days(polls["start"]).min() - _RESULT_BEFORE_POLLS) & (days <= last)
    if not near.all():
        far = listing(map(show, days[~near]), 4)
        notes += (f"Results left out, as too long before or after the polls: {far}.",)
    return PollData(polls, results[near], dropped, notes)


def prepare(data: PollData, options: PollOptions) -> PollData:
    """Select the rows, put polls and results on one footing, and drop the spare columns."""
    data = select(data, options)
    polls, blanked = _without_false_zeros(data.polls, options)
    polls, results, rescaled = without_undecided(polls, data.results, options)
    return replace(
        data,
        polls=polls[[*validation.FIXED_COLUMNS, *options.series, *options.effects]],
        results=results[["date", *options.series]],
        notes=(*data.notes, *blanked, *rescaled, *_no_longer_polled(polls, options)),
    )


def _without_false_zeros(
    polls: pd.DataFrame, options: PollOptions
) -> tuple[pd.DataFrame, list[str]]:
    """Blank a 0 that stands for "not asked", as the polls around it give the party far more."""
    notes = []
    for name in validation.share_columns(options) if options.robust else ():
        share = polls[name].to_numpy()
        if not (share == 0).any():
            continue
        positive = pd.Series(np.where(share > 0, share, np.nan), index=polls["end"])
        around = positive.rolling(_AROUND, center=True).median().to_numpy()
        if (false := (share == 0) & (around >= _NEVER_ZERO)).any():
            polls = polls.assign(**{name: np.where(false, np.nan, share)})
            notes.append(
                f"A 0 for {name} is read as not asked in {false.sum():,} of the polls, as those "
                f"around them give it {_NEVER_ZERO}% or more."
            )
    return polls, notes


def _no_longer_polled(polls: pd.DataFrame, options: PollOptions) -> list[str]:
    end = to_days(polls["end"])
    last = {name: end[polls[name].notna().to_numpy()][-1] for name in options.series}
    return [
        f"{name} was last polled on {show(day)}. Its later values are only a projection."
        for name, day in last.items()
        if end[-1] - day > STALE_DAYS
    ]
