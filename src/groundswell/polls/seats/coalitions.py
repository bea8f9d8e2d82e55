"""Which sets of parties could govern with no partner to spare."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from groundswell.summaries import summarise

_MOST_PARTIES, _SHORTLIST, _LEAST_CHANCE = 16, 400, 0.005


def minimal_winning(
    seats: pd.DataFrame, needed: int, count: int, level: float, without: Sequence[str] = ()
) -> pd.DataFrame:
    """The sets likeliest to have a majority that they would lose with any one partner."""
    means = seats.drop(columns=list(without)).mean().sort_values(ascending=False, kind="stable")
    parties = means.index[means > 0][:_MOST_PARTIES]
    draws = seats[parties].to_numpy(np.float32).T
    members = (np.arange(1, 2 ** len(parties))[:, None] >> np.arange(len(parties))) & 1 > 0
    if len(members) > _SHORTLIST:
        members = members[np.argsort(-_rough_chance(members, draws, needed))[:_SHORTLIST]]
    totals, smallest = members @ draws, np.full((len(members), len(seats)), np.inf, np.float32)
    for inside, own in zip(members.T, draws, strict=True):
        np.minimum(smallest, own, out=smallest, where=inside[:, None])
    wins = totals >= needed
    minimal = (wins & (totals - smallest < needed)).mean(axis=1)
    best = np.argsort(-minimal, kind="stable")[
        : min(count, np.count_nonzero(minimal >= _LEAST_CHANCE))
    ]
    names = [" + ".join(map(str, parties[inside])) for inside in members[best]]
    table = pd.DataFrame({"coalition": names} | summarise(totals[best].astype(float), level))
    table = table.assign(chance=wins[best].mean(axis=1), minimal=minimal[best])
    return table.assign(parties=[tuple(parties[inside]) for inside in members[best]])


def _rough_chance(members: np.ndarray, draws: np.ndarray, needed: int) -> np.ndarray:
    """That chance if seats were normal, which is enough to rule out most of the many sets."""
    from scipy.special import ndtr

    means = draws.mean(axis=1)
    spread = np.sqrt(np.maximum((members @ np.cov(draws) * members).sum(axis=1), 0.25))
    surplus = members @ means - (needed - 0.5)
    smallest = np.where(members, means, np.inf).min(axis=1)
    return np.asarray(ndtr(surplus / spread) - ndtr((surplus - smallest) / spread))
