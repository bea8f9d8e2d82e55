"""Rows that are ready counts or published percentages, and not respondents."""

import numpy as np

from groundswell.cohorts.columns import Columns
from groundswell.cohorts.specification import Specification
from groundswell.engine.arrays import Floats
from groundswell.errors import InputError


def read_published(columns: Columns, specification: Specification) -> tuple[Floats, Floats, Floats]:
    """Each row's successes, trials and respondents.

    A percentage of an unknown number of people is a share of one trial, with NaN respondents.
    """
    item, sizes = specification.item, specification.trials
    if specification.percent:
        successes = _shares(columns, item)
        if not sizes:
            return successes, np.ones(len(successes)), np.full(len(successes), np.nan)
    trials = columns.numbers(str(sizes), "counts")
    successes = successes * trials if specification.percent else columns.numbers(item, "counts")
    if (wrong := successes > trials * (1 + 1e-9)).any():
        first = int(wrong.argmax())
        raise InputError(
            f"Row {columns.row(first)} has {successes[first]:g} successes in {item!r} but "
            f"{trials[first]:g} trials in {sizes!r}. Successes cannot exceed trials: correct the "
            "row, swap the columns, or for percentages pass percent=True (--percent)."
        )
    stated = columns.numbers("respondents", "counts") if "respondents" in columns else trials
    return successes, trials, np.where(np.isnan(stated), trials, stated)


def _shares(columns: Columns, item: str) -> Floats:
    percentages = columns.numbers(item, "percentages", 0, 100)
    if 0 < np.nanmax(percentages, initial=0) <= 1:
        raise InputError(
            f"Column {item!r} never exceeds 1, but percent=True takes percentages, from 0 to 100. "
            "Multiply shares by 100. For an answer that is really so rare, give counts and trials."
        )
    return percentages / 100
