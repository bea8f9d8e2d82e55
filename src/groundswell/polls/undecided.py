"""Putting polls that count undecided voters on the footing of results, which never do."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd

from groundswell.engine.arrays import Floats
from groundswell.errors import InputError, listing
from groundswell.polls import validation
from groundswell.polls.dates import to_days
from groundswell.polls.options import PollOptions
from groundswell.readers.cells import words

Matched = tuple[pd.DataFrame, pd.DataFrame, list[str]]

_NEAR_ELECTION = 60
_WHOLE_VOTE = (95, 101.5)
_GAP, _ROUNDING = 4.0, 2.5
_FEWEST_FIRMS, _MOST_OF_VOTE, _FIRM_SHORT, _NEAREST, _SMALL_PARTY = 3, 60, 0.88, 9, 5
_UNDECIDED = re.compile(r"und(ec(ided)?s?)?|dk|do ?n ?o?t knows?|unsure|not sure|uncertain")
_KEEP = 'undecided="keep" stops this.'


def without_undecided(polls: pd.DataFrame, results: pd.DataFrame, options: PollOptions) -> Matched:
    """The polls and results as the ``undecided`` option wants them, and notes on what was done."""
    parts = list(options.parts)
    if options.undecided == "keep":
        return polls, results, []
    if options.undecided == "auto":
        polls, notes = _matched_to_other_firms(polls, options)
        if len(results) and not set(options.net) >= set(options.series):
            polls, more = _matched_to_results(polls, results, options)
            notes += more
        for note in notes:
            warnings.warn(note, stacklevel=4)
        return polls, results, notes
    if options.undecided != "rescale":
        polls, note = _without_column(polls, options.undecided, parts or list(options.series))
        return polls, results, [note]
    if len(parts) < 2:
        raise InputError(
            'undecided="rescale" needs the whole vote. List its columns in parts=[...], '
            "or give the name of the column that holds the undecided share."
        )
    polls = _scaled(polls, parts, 100 / np.maximum(_totals(polls, parts), 1e-9))
    results = _scaled(results, parts, 100 / results[parts].sum(axis=1).to_numpy().clip(1e-9))
    note = f"{listing(parts)} are rescaled to add up to 100 in each poll and result."
    return polls, results, [note]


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


def _decided(polls: pd.DataFrame, undecided: str) -> Floats:
    """Each poll's total over every column of shares but the undecided."""
    shares = polls.drop(columns=["sample_size", undecided]).select_dtypes("number")
    return shares.sum(axis=1).to_numpy()


def _without_column(polls: pd.DataFrame, name: str, columns: list[str]) -> tuple[pd.DataFrame, str]:
    undecided = polls[name].fillna(0).to_numpy()
    validation.refuse(polls.index, undecided >= 100, "polls", lambda i: "has no decided voters.")
    # Many pollsters report the undecided beside shares that already leave them out.
    already: Any = False
    for total in (polls[columns].sum(axis=1).to_numpy(), _decided(polls, name)):
        over = total + undecided - 100
        already |= (total <= _WHOLE_VOTE[1]) & (over > np.maximum(100 - total, _ROUNDING))
    note = f"Shares are of decided voters: each poll's {name} is taken out"
    note += f", but for {already.sum():,} that already left it out." if already.any() else "."
    return _scaled(polls, columns, 100 / (100 - undecided * ~already)), note


def _matched_to_other_firms(
    polls: pd.DataFrame, options: PollOptions
) -> tuple[pd.DataFrame, list[str]]:
    """Rescale a firm whose every party falls well short of what the other firms give it."""
    firms, columns = polls["pollster"].to_numpy(), list(options.parts)
    if not columns or not options.robust or len(set(firms)) < _FEWEST_FIRMS:
        return polls, []
    others = polls.drop(columns=["sample_size", *options.net]).select_dtypes("number")
    wider = [
        name for name in others if not _UNDECIDED.fullmatch(words(str(name))) or name in columns
    ]
    too_few = len(columns) == 1 or np.median(_totals(polls, columns)) < _MOST_OF_VOTE
    if too_few and np.median(_totals(polls, wider)) <= _WHOLE_VOTE[1]:
        columns = wider
    totals, days, notes = _totals(polls, columns), to_days(polls["end"]), []
    if len(columns) == 1:
        return polls, []
    by_firm = pd.Series(totals).groupby(firms).median()
    factor = np.ones(len(polls))
    for firm in by_firm.index[by_firm < _FIRM_SHORT * by_firm.median()]:
        own = firms == firm
        around = pd.Series(totals[~own]).rolling(_NEAREST, center=True, min_periods=1).median()
        usual = np.interp(days[own], days[~own], around)
        if np.median(usual) < _MOST_OF_VOTE:
            continue  # What it lacks may have gone to candidates that the table leaves out.
        shares = polls[columns].to_numpy()
        short = [
            np.nanmedian(share[own] / np.interp(days[own], days[rest], share[rest]).clip(0.1))
            for share in shares.T
            if (rest := ~own & np.isfinite(share)).any() and (share[own] > _SMALL_PARTY).any()
        ]
        # One low party is a slip or a lean. Undecided voters lower them all.
        if np.median(totals[own] / usual) < _FIRM_SHORT and sum(each < 0.93 for each in short) > 1:
            factor[own] = np.maximum(usual / np.maximum(totals[own], 1e-9), 1)
            notes.append(
                f"{firm}'s shares add up to about {by_firm[firm]:.0f}% and other pollsters' to "
                f"{np.median(usual):.0f}%, so it seems to leave undecided voters in. Its polls "
                f"are rescaled to match; {_KEEP}"
            )
    return _scaled(polls, columns, factor) if notes else polls, notes


def _matched_to_results(
    polls: pd.DataFrame, results: pd.DataFrame, options: PollOptions
) -> tuple[pd.DataFrame, list[str]]:
    """Rescale polls that fall well short of the results' total, as undecideds make them."""
    asked = validation.share_columns(options)
    for columns in (list(options.parts), asked, list(results.columns[1:])):
        counted = float(np.median(results[columns].sum(axis=1)))
        if whole := _WHOLE_VOTE[0] <= counted <= _WHOLE_VOTE[1]:
            break
    else:
        columns = list(options.parts) or asked
        if name := _undecided_column(polls, [*asked, *results]):
            polls, note = _without_column(polls, name, columns)
            return polls, [f"{note} Results have no undecided voters; {_KEEP}"]
    totals = _totals(polls, columns)
    gap, total = _shortfall(polls, results, columns, totals, whole)
    complete = polls[columns].notna().all(axis=1).to_numpy()
    if whole and total > 99 and complete.any():
        # The undecided dwindle as an election nears, so they may show only in the other polls.
        gap = max(gap, total - float(np.median(totals[complete])))
    alone = len(columns) == 1 and not whole
    # The more of the vote the columns leave out, the more a gap may be other parties' doing.
    if gap < _GAP + (0 if alone else min(max(100 - total, 0), 5)):
        return polls, []
    note = (
        f"The polls give {listing(columns)} about {total - gap:.0f}% and the results "
        f"{total:.0f}%, so the polls {'may' if alone else 'seem to'} include undecided voters. "
    )
    if whole:
        polls = _scaled(polls, columns, min(total, 100) / np.maximum(totals, 1e-9))
        return polls, [f"{note}Each poll is rescaled to {min(total, 100):.0f}%; {_KEEP}"]
    if alone or not options.parts:
        advice = (
            "The gap is read as error that all pollsters share. Give the other parties' polls and "
            'results too, or set undecided to their column, or to "keep" if there are none.'
        )
        return polls, [note + advice]
    factor = total / max(total - gap, 1)
    room = 100 / np.maximum(totals, 1e-9)
    polls = _scaled(polls, columns, np.minimum(factor, room))
    return polls, [f"{note}Each poll is multiplied by {factor:.2f}; {_KEEP}"]


def _undecided_column(polls: pd.DataFrame, asked: list[str]) -> str | None:
    """A column named like "Undecided" that brings most of its polls up to 100.

    One that is fitted or that has a result is a party, as Hungary's DK is.
    """
    for name in polls.select_dtypes("number"):
        if name not in asked and _UNDECIDED.fullmatch(words(str(name))):
            given = polls[polls[name] > _ROUNDING]
            short = 100 - _decided(given, name) - given[name].to_numpy()
            if len(given) and np.median(np.abs(short)) <= _ROUNDING:
                return name
    return None


def _shortfall(
    polls: pd.DataFrame, results: pd.DataFrame, columns: list[str], totals: Floats, whole: bool
) -> tuple[float, float]:
    """How far the polls near a typical election fall short of its total, and that total."""
    end, shortfalls = to_days(polls["end"]), []
    for day, result in zip(to_days(results["date"]), results[columns].to_numpy(), strict=True):
        distance = np.abs(end - day)
        near = distance <= max(_NEAR_ELECTION, distance.min() if whole else 0)
        # A party with a result and no polls yet is no sign of undecided voters.
        polled = np.isfinite(polls[columns].to_numpy()[near]).any(axis=0)
        if total := np.nansum(result[polled]):
            shortfalls.append((total - np.median(totals[near]), total))
    gap, total = np.median(shortfalls or [(0, 0)], axis=0)
    return float(gap), float(total)
