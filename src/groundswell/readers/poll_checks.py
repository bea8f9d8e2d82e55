"""What makes a poll impossible, whether it comes from a file or from a data frame."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from groundswell.readers import limits
from groundswell.readers.cells import words

_DIFFERENCES = {"lead", "margin", "spread", "balance"}


def is_net(name: Any, values: Any) -> bool:
    """Whether a column is named as a net figure, or is negative too often for that to be a slip."""
    negative, named = values[values < 0], words(str(name)).split()
    often = len(set(negative)) > 2 and len(negative) > np.isfinite(values).sum() / 20
    return often or "net" in named or bool(len(negative) and _DIFFERENCES.intersection(named))


def impossible_shares(
    table: Mapping[str, Any], series: Iterable[str], net: Collection[str] = ()
) -> dict[int, str]:
    """The positions of the rows with a share outside 0 to 100, and what is wrong with each."""
    faults = {}
    for name in series:
        shares, least = np.asarray(table[name]), -100 * (name in net)
        for at in np.flatnonzero((shares < least) | (shares > 100)):
            faults[int(at)] = f"{name} has {shares[at]:g}%. Give a share from {least} to 100"
    return faults


def impossible_rows(
    polls: Mapping[str, Any], series: Iterable[str], net: Collection[str] = ()
) -> dict[int, str]:
    """The positions of the polls that cannot be fitted, and what is wrong with each."""
    start, end = (np.asarray(polls[name], "datetime64[D]") for name in ("start", "end"))
    days, size = (end - start).astype(float), np.asarray(polls["sample_size"])
    faults = impossible_shares(polls, series, net)
    for bad, fault in (
        (
            (size < limits.SMALLEST_SAMPLE) | (size > limits.LARGEST_SAMPLE),
            "the sample size is {size:g}. Give the number of people asked, or leave it blank",
        ),
        (np.asarray(polls["pollster"] == ""), "no pollster is named. Name one"),
        (days < 0, "the poll ends ({end}) before it starts ({start}). Correct the dates"),
        (
            days > limits.LONGEST_FIELDWORK,
            "the poll runs for a year or more, from {start} to {end}. Correct the dates",
        ),
        (np.isnat(end), "the poll has no date. Give one"),
    ):
        for at in np.flatnonzero(bad):
            faults[int(at)] = fault.format(size=size[at], start=start[at], end=end[at])
    return dict(sorted(faults.items()))
