"""When a candidate or party stops running: as the user says, or as the polls show."""

import numpy as np
import pandas as pd

from groundswell.errors import InputError
from groundswell.polls import validation
from groundswell.polls.dates import show, to_days
from groundswell.polls.options import PollOptions

# Polls that were already planned go on naming a candidate for a while.
GRACE_DAYS = 30
# What it takes for the polls' silence to end a series.
_SILENT_POLLS, _SILENT_FIRMS, _SILENT_DAYS = 6, 3, 21


def without_withdrawn(polls: pd.DataFrame, options: PollOptions) -> tuple[pd.DataFrame, list[str]]:
    """Blank the shares of polls that ended after a stated withdrawal, and say so."""
    start, end, notes = to_days(polls["start"]), to_days(polls["end"]), []
    for name, date in options.withdrawn.items():
        share, day = polls[name].to_numpy(), to_days(date)
        late = (end > day) & np.isfinite(share)
        problem = (
            f"gives {name} a share, over {GRACE_DAYS} days after the withdrawal on {date}. "
            "Correct the date in withdrawn, or blank that share."
        )
        if not (np.isfinite(share) & ~late).any():
            raise InputError(f"{name} withdrew on {date}, before any poll of it. Correct the date.")
        refused = (start > day + GRACE_DAYS) & (share > 0)
        validation.refuse(polls.index, refused, "polls", lambda i, problem=problem: problem)  # type: ignore[misc]
        if late.any():
            polls = polls.assign(**{name: np.where(late, np.nan, share)})
            notes.append(f"Shares of {name} left out, as it had withdrawn: {late.sum():,}.")
    return polls, notes


def final_days(polls: pd.DataFrame, results: pd.DataFrame, options: PollOptions) -> dict[str, int]:
    """The last day of each series that ends before the fit does."""
    end, firms = to_days(polls["end"]), polls["pollster"].to_numpy()
    last = max([end[-1], *to_days(results["date"]), *to_days([options.until or show(end[-1])])])
    found = {name: int(to_days(date)) for name, date in options.withdrawn.items()}
    for name in options.series if options.robust else ():
        asked = polls[name].notna().to_numpy()
        if name not in found and _dropped(asked, firms, end):
            stood = to_days(results["date"][results[name].notna()])
            if (day := int(max([end[asked][-1], *stood]))) < end[-1]:
                found[name] = day
    return {name: day for name, day in found.items() if day < last}


def _dropped(asked: np.ndarray, firms: np.ndarray, end: np.ndarray) -> bool:
    """Whether the firms that used to ask about a series have gone on polling without it."""
    stop = np.flatnonzero(asked)[-1] + 1
    if end[-1] - end[stop - 1] < _SILENT_DAYS:
        return False
    recent = end[:stop] > end[stop - 1] - 365
    habit = pd.Series(asked[:stop][recent]).groupby(firms[:stop][recent]).mean()
    regulars = habit.index[habit > 0.5]
    silent = firms[stop:][np.isin(firms[stop:], regulars)]
    return len(silent) >= _SILENT_POLLS and len(set(silent)) >= min(_SILENT_FIRMS, len(regulars))
