"""The polls and results that a fit uses, with an account of the rest."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from groundswell.engine.arrays import Floats, Mask
from groundswell.errors import InputError, listing
from groundswell.names import find_name, name_key
from groundswell.polls import validation
from groundswell.polls.dates import show, to_days
from groundswell.polls.options import PollOptions, names
from groundswell.polls.undecided import without_undecided
from groundswell.polls.withdrawals import final_days, without_withdrawn
from groundswell.readers.frames import as_frame
from groundswell.readers.poll_checks import is_net

STALE_DAYS = 90

_RESULT_BEFORE_POLLS, _RESULT_AFTER_POLLS = 365, 120
_AROUND, _NEVER_ZERO = "43D", 4
_LASTING_DAYS = 21


@dataclass(frozen=True, eq=False)
class PollData:
    """Checked polls and results, with the rows left out, by reason, and notes for the reader."""

    polls: pd.DataFrame
    results: pd.DataFrame
    dropped: Mapping[str, int]
    notes: tuple[str, ...] = ()


def with_net_series(given: Mapping[str, Any], polls: Any, series: Any) -> Mapping[str, Any]:
    """The options, with ``net`` set to the series that look like differences unless it is given."""
    if given.get("net") is not None or not isinstance(polls := as_frame(polls), pd.DataFrame):
        return given
    wanted = {name_key(name): name for name in names(series)}
    net = [
        wanted[name_key(name)]
        for name, column in polls.items()
        if name_key(name) in wanted
        and is_net(name, pd.to_numeric(column, errors="coerce").dropna())
    ]
    return {**given, "net": net}


def clean(polls: Any, results: Any, options: PollOptions) -> PollData:
    """Check both tables."""
    polls, results = as_frame(polls), as_frame(results)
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
    polls, withdrawn = without_withdrawn(data.polls, options)
    polls, blanked = _without_false_zeros(polls, options)
    polls, results, rescaled = without_undecided(polls, data.results, options)
    return replace(
        data,
        polls=polls[[*validation.FIXED_COLUMNS, *options.series, *options.effects]],
        results=results[["date", *options.series]],
        notes=(
            *data.notes,
            *withdrawn,
            *blanked,
            *rescaled,
            *_no_longer_polled(polls, results, options),
        ),
    )


def _without_false_zeros(
    polls: pd.DataFrame, options: PollOptions
) -> tuple[pd.DataFrame, list[str]]:
    """Blank a 0 that stands for "not asked", as the polls around it give the party far more."""
    notes = []
    for name in validation.share_columns(options) if options.robust else ():
        share = polls[name].to_numpy()
        if not (share == 0).any() or name in options.net:
            continue
        positive = pd.Series(np.where(share > 0, share, np.nan), index=polls["end"])
        around = positive.rolling(_AROUND, center=True).median().to_numpy()
        if (false := (share == 0) & (around >= _NEVER_ZERO) & ~_collapsed(polls, share)).any():
            polls = polls.assign(**{name: np.where(false, np.nan, share)})
            notes.append(
                f"A 0 for {name} is read as not asked in {false.sum():,} of the polls, as those "
                f"around them give it {_NEVER_ZERO}% or more."
            )
    return polls, notes


def _collapsed(polls: pd.DataFrame, share: Floats) -> Mask:
    """The polls in a lasting run of zeros by several firms that used to give the party more."""
    end, firms = to_days(polls["end"]), pd.factorize(polls["pollster"])[0]
    large, zero = share >= _NEVER_ZERO, share == 0
    runs = np.cumsum(large)
    used_to = pd.Series(large).groupby(firms).cummax().to_numpy()
    table = pd.DataFrame({"firm": firms, "end": end}).where(np.c_[zero & used_to, zero])
    by_run = table.groupby(runs)
    next_large = np.r_[end[large], np.inf][runs]
    lasting = next_large >= by_run["end"].transform("min") + _LASTING_DAYS
    return zero & (lasting & (by_run["firm"].transform("nunique") > 1)).to_numpy()


def _no_longer_polled(
    polls: pd.DataFrame, results: pd.DataFrame, options: PollOptions
) -> list[str]:
    end, final, notes = to_days(polls["end"]), final_days(polls, results, options), []
    for name in (name for name in options.series if name not in options.withdrawn):
        last = end[polls[name].notna().to_numpy()][-1]
        if name in final:
            notes.append(f"{name} ends on {show(final[name])}, as polls stopped asking about it.")
        elif end[-1] - last > STALE_DAYS:
            notes.append(
                f"{name} was last polled on {show(last)}. Its later values are only a projection."
            )
    return notes


def check_dates(data: PollData, options: PollOptions) -> None:
    """Refuse an event, or a prior, for a day that the fit does not estimate."""
    seen = np.r_[
        to_days(data.polls["start"]), to_days(data.polls["end"]), to_days(data.results["date"])
    ]
    first, last = show(seen.min()), options.until or show(seen.max())
    for date in options.events:
        if not first < date <= last:
            raise InputError(
                f"The event on {date} is outside the fit, which runs from {first} to {last}. "
                "Correct its date, or leave it out."
            )
    if options.prior and options.until is None:
        raise InputError("A prior is for a coming election. Give its day as until (--until).")
    if options.prior and to_days(last) in to_days(data.results["date"]):
        raise InputError(f"The prior is for {last}, which already has a result. Leave one out.")
