"""Tables made from a poll fit's draws."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from groundswell.engine.arrays import Floats, Ints
from groundswell.errors import listing
from groundswell.polls.dates import to_dates
from groundswell.summaries import COLUMNS, normal_reach, summarise

ALL_POLLSTERS = "(all)"

_DISCOUNTED = 0.5


def daily(
    knots: Ints, series: Sequence[str], draws: Iterable[Floats], level: float
) -> pd.DataFrame:
    """Summarise each series' (knots, draws), and fill in the days between the knots."""
    days, columns = [], []
    for held in draws:
        known = np.flatnonzero(np.isfinite(held[:, 0]))
        days.append(np.arange(knots[known[0]], knots[known[-1]] + 1) if len(known) else knots[:0])
        if len(known):
            summary = summarise(held[known], level)
            columns.append([np.interp(days[-1], knots[known], summary[c]) for c in COLUMNS])
    labels = {
        "date": to_dates(np.concatenate(days)),
        "series": pd.Index(series).repeat(list(map(len, days))),
    }
    return pd.DataFrame(
        labels | dict(zip(COLUMNS, np.hstack([np.empty((len(COLUMNS), 0)), *columns]), strict=True))
    )


def by_label(
    labels: pd.DataFrame, series: Sequence[str], draws: Floats, level: float
) -> pd.DataFrame:
    """Summarise (series, labels, draws), leaving out the pairs that have no draws."""
    which, label = np.nonzero(np.isfinite(draws[..., 0]))
    table = labels.iloc[label].reset_index(drop=True)
    return table.assign(series=pd.Index(series)[which], **summarise(draws[which, label], level))


def with_normal_interval(table: pd.DataFrame, level: float) -> pd.DataFrame:
    """Add ``lower`` and ``upper`` to a table of means and sds."""
    reach = normal_reach(level) * table["sd"]
    return table.assign(lower=table["mean"] - reach, upper=table["mean"] + reach)


def herding(residuals: pd.DataFrame) -> pd.DataFrame:
    """A chi-squared test of too little scatter, for each pollster and for all together."""
    from scipy.special import chdtr

    counted = residuals[(residuals["weight"] > _DISCOUNTED) & residuals["z"].notna()]
    both = pd.concat([counted.assign(pollster=ALL_POLLSTERS), counted], ignore_index=True)
    squares = (both["sampling_z"] ** 2).groupby([both["series"], both["pollster"]])
    table = squares.agg(polls="count", total="sum").reset_index()
    return table[["pollster", "series", "polls"]].assign(
        spread=np.sqrt(table["total"] / table["polls"]),
        p_value=chdtr(table["polls"], table["total"]),
    )


def weight_notes(residuals: pd.DataFrame) -> tuple[str, ...]:
    """Say which polls count for less than their size."""
    notes, residuals = [], residuals[residuals["z"].notna()]
    weight, keys = residuals["weight"], ["row", "pollster", "end"]
    if repeated := len(residuals.loc[weight == 0, keys].drop_duplicates()):
        notes.append(
            "Releases that overlap a later one by the same pollster, and have no weight so that "
            f"respondents count once: {repeated:,}."
        )
    wild = residuals[(weight > 0) & (weight < _DISCOUNTED)].sort_values("weight")
    if len(wild):
        named = (
            f"row {poll.row} ({poll.pollster}, {poll.end.date()}, {poll.series} {poll.share:.3g})"
            for poll in wild.itertuples()
        )
        notes.append(f"Far from the other polls, and given less weight: {listing(named, 3)}.")
    return tuple(notes)
