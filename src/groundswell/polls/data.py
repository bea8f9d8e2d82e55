"""The polls and results that a fit uses, with an account of the rest."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from groundswell.engine.arrays import Floats
from groundswell.errors import InputError, listing
from groundswell.polls import table
from groundswell.polls.dates import show, to_days
from groundswell.polls.options import PollOptions

_RESULT_BEFORE_POLLS, _RESULT_AFTER_POLLS = 365, 120
_NEAR_ELECTION = 60
_WHOLE_VOTE = (95, 101.5)
_UNDECIDED_GAP = 4.0


@dataclass(frozen=True, eq=False)
class PollData:
    """Checked polls and results, with the rows left out, by reason, and notes for the reader."""

    polls: pd.DataFrame
    results: pd.DataFrame
    dropped: Mapping[str, int]
    notes: tuple[str, ...] = ()


def clean(polls: Any, results: Any, options: PollOptions) -> PollData:
    """Check both tables."""
    checked, dropped = table.clean_polls(polls, options)
    votes = table.clean_results(results, options, checked)
    notes = list(polls.attrs.get("notes", ()))
    if results is None and polls.attrs.get("election_rows"):
        notes.append("The file also holds election results. Give it as results to pin the trend.")
    for name in options.reference:
        table.find_label(name, set(checked["pollster"]), "pollster")
    return PollData(checked, votes, dropped, tuple(notes))


def select(data: PollData, options: PollOptions) -> PollData:
    """Keep what bears on the days up to ``until``."""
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
        if last - end[0] > table.MOST_DAYS:
            raise InputError(
                f"until is {options.until}, over {table.MOST_DAYS // 365} years after the first "
                f"poll on {show(end[0])}. Give an earlier date."
            )
    days = to_days(results["date"])
    near = (days >= to_days(polls["start"]).min() - _RESULT_BEFORE_POLLS) & (days <= last)
    if not near.all():
        far = listing(map(show, days[~near]), 4)
        notes += (f"Results left out, as too long before or after the polls: {far}.",)
    return PollData(polls, results[near], dropped, notes)


def prepare(data: PollData, options: PollOptions) -> PollData:
    """Select the rows, put polls and results on one footing, and drop the spare columns."""
    data = _without_undecided(select(data, options), options)
    polls = data.polls[[*table.FIXED_COLUMNS, *options.series, *options.effects]]
    return replace(data, polls=polls, results=data.results[["date", *options.series]])


def _totals(polls: pd.DataFrame, columns: list[str]) -> Floats:
    """Each poll's total. A party that it omits counts as in the polls on either side."""
    days, totals = to_days(polls["end"]), np.zeros(len(polls))
    for share in polls[columns].to_numpy().T:
        if (known := np.isfinite(share)).any():
            between = np.interp(days, days[known], share[known])
            polled = (days > days[known][0] - 30) & (days < days[known][-1] + 30)
            totals += np.where(known, share, between * polled)
    return totals


def _scaled(frame: pd.DataFrame, columns: list[str], factor: Floats) -> pd.DataFrame:
    frame = frame.copy()
    frame[columns] = np.minimum(frame[columns].to_numpy() * factor[:, None], 100)
    return frame


def _without_undecided(data: PollData, options: PollOptions) -> PollData:
    polls, results, parts = data.polls, data.results, list(options.parts)
    if options.undecided == "keep":
        return data
    if options.undecided == "auto":
        return _matched_to_results(data, options)
    if options.undecided == "rescale":
        if len(parts) < 2:
            raise InputError(
                'undecided="rescale" needs the whole vote. List its columns in parts=[...], '
                "or give the name of the column that holds the undecided share."
            )
        polls = _scaled(polls, parts, 100 / np.maximum(_totals(polls, parts), 1e-9))
        results = _scaled(results, parts, 100 / results[parts].sum(axis=1).to_numpy().clip(1e-9))
        note = f"{listing(parts)} are rescaled to add up to 100 in each poll and result."
    else:
        undecided = polls[options.undecided].fillna(0).to_numpy()
        table.refuse(polls.index, undecided >= 100, "polls", lambda i: "has no decided voters.")
        polls = _scaled(polls, parts or list(options.series), 100 / (100 - undecided))
        note = f"Shares are of decided voters: each poll's {options.undecided} is taken out."
    return replace(data, polls=polls, results=results, notes=(*data.notes, note))


def _matched_to_results(data: PollData, options: PollOptions) -> PollData:
    """Rescale polls that fall well short of the results' total, as undecideds make them."""
    polls, results = data.polls, data.results
    if not len(results):
        return data
    asked = table.share_columns(options)
    for columns in (list(options.parts), asked, list(results.columns[1:])):
        counted = results[columns].sum(axis=1).to_numpy()
        if whole := bool(_WHOLE_VOTE[0] <= np.median(counted) <= _WHOLE_VOTE[1]):
            break
    else:
        columns = list(options.parts) or asked
        counted = results[columns].sum(axis=1).to_numpy()
    totals, end = _totals(polls, columns), to_days(polls["end"])
    # A party with a result and no polls yet is no sign of undecided voters.
    shortfalls = []
    for day, result in zip(to_days(results["date"]), results[columns].to_numpy(), strict=True):
        distance = np.abs(end - day)
        near = distance <= max(_NEAR_ELECTION, distance.min() if whole else 0)
        polled = polls[columns].to_numpy()[near]
        if len(polled) and (total := np.nansum(result[np.isfinite(polled).any(axis=0)])):
            shortfalls.append((total - np.median(totals[near]), total))
    if not shortfalls:
        return data
    gap, total = np.median(shortfalls, axis=0)
    # The more of the vote the columns leave out, the more a gap may be other parties' doing.
    if gap < _UNDECIDED_GAP + min(max(100 - total, 0), 5) or (not whole and len(columns) < 2):
        return data
    note = (
        f"Near elections the polls give {listing(columns)} {total - gap:.0f}% in all and the "
        f"results {total:.0f}%, so the polls seem to include undecided voters. "
    )
    if whole:
        polls = _scaled(polls, columns, min(total, 100) / np.maximum(totals, 1e-9))
        note += f'Each poll is rescaled to {min(total, 100):.0f}%; undecided="keep" stops this.'
    else:
        note += 'Set undecided to their column, to "rescale", or to "keep" if there are none.'
    warnings.warn(note, stacklevel=5)
    return replace(data, polls=polls, notes=(*data.notes, note))
