"""Which column holds the survey weights."""

import re

import numpy as np

from groundswell.cohorts.columns import Columns
from groundswell.cohorts.items import WEIGHTS
from groundswell.engine.arrays import Floats
from groundswell.errors import InputError, listing

_BODY_WEIGHT = re.compile(r"\b(weighs?|body|pounds|lbs|kg|kilo\w*)\b", re.IGNORECASE)


def choose_weight(
    columns: Columns, named: str | bool | None, item: str, year: Floats, asked: np.ndarray
) -> tuple[str | bool, Floats, list[str]]:
    """The column (False for none), its weights, and notes. It must cover every year asked."""
    usual = [name for name in WEIGHTS if name in columns and name != str(item).lower()]
    # The GSS's own "weight" is the respondent's, in pounds.
    usual = [name for name in usual if not _BODY_WEIGHT.search(columns.title(name) or "")]
    if named is False or (not usual and named is None):
        return False, np.ones(len(year)), []
    candidates = usual or ["weight"] if named is None or named is True else [named]
    years, lost = year[asked].astype(int), []
    for name in candidates:
        weight = columns.numbers(name, "weights")
        weighted = np.bincount(years, weight[asked] > 0)
        lost.append(np.flatnonzero((np.bincount(years) > 0) & (weighted == 0)))
        if not len(lost[-1]):
            note = (
                f"No weight was named, so {name!r} is used. "
                "For unweighted estimates, pass weight=False (--no-weight)."
            )
            return name, weight, [note] * (name != named)
    others = [name for name in usual if name not in candidates]
    example = f", such as {others[0]!r}" if others else ""
    raise InputError(
        f"The weight {candidates[0]!r} is missing or zero for all of {listing(lost[0])}, "
        f"so those surveys would be lost. Name a weight that covers every year{example}, "
        "remove those years yourself, or pass weight=False (--no-weight)."
    )
