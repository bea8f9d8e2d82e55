"""A made-up country with a known truth, for trying the regional model and for testing it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from groundswell.engine.arrays import Floats, Seed
from groundswell.engine.inference import generator
from groundswell.errors import InputError
from groundswell.names import find_name
from groundswell.options import number, whole
from groundswell.polls.dates import parse_date, show, to_dates
from groundswell.polls.regions.data import MOST_POLLS, MOST_REGIONS
from groundswell.polls.regions.places import NATION
from groundswell.polls.seats.apportion import largest_remainder

_TERM, _POLLED_DAYS, _EARLIER_ELECTIONS = 1461, 240, 2
# Two such terms in the log odds move a share of 50% by one point.
_POINT = 0.04 / np.sqrt(2)


@dataclass(frozen=True, eq=False)
class SimulatedRegions:
    """``polls`` and earlier ``results`` as `fit_polls` takes them, and the election to come.

    ``truth`` is the result on the day ``election``, and ``seats`` has each region's seats.
    Both tables of results have ``region``, ``votes``, and ``urban``, a trait that moves voters.
    """

    polls: pd.DataFrame
    results: pd.DataFrame
    truth: pd.DataFrame
    seats: dict[str, int]
    election: str


def simulate_regions(
    shares: Mapping[str, float] | None = None,
    *,
    regions: int = 20,
    polls: int = 300,
    seats: int | None = None,
    local: Mapping[str, int] | None = None,
    election: Any = "2028-05-07",
    shift: float = 3.5,
    shared_error: float = 2.0,
    regional_error: float = 1.7,
    seed: Seed = 0,
) -> SimulatedRegions:
    """Simulate three elections four years apart, and the polls before the last of them.

    Opinion moves in the log odds of the shares. A third of the polls are national, under the
    region ``"National"``, and the rest favour large regions, so that small ones may have none.

    Parameters
    ----------
    shares
        Each party's usual share in percent. Whatever they leave of 100 goes to others.
    seats
        The size of the house: by default, ten for each region.
    local
        Parties that stand in only so many regions, the first ones, as ``{"Coast": 3}``.
    shift, shared_error, regional_error
        The sds of a region's change of lean in four years, and of the polls' error in the nation
        and in a region, each in points for a share near 50%.
    """
    shares = {"Red": 38, "Blue": 36, "Green": 13, "Gold": 8} if shares is None else shares
    usual = np.array(list(shares.values()), float)
    if len(usual) < 2 or not (usual > 0).all() or usual.sum() > 100:
        raise InputError(
            f"shares is {shares}. Give two or more percentages, of 100 or less in all."
        )
    regions, polls = (
        whole("regions", regions, 2, MOST_REGIONS),
        whole("polls", polls, 1, MOST_POLLS),
    )
    seats = whole("seats", 10 * regions if seats is None else seats, regions)
    sizes = {"shift": shift, "shared_error": shared_error, "regional_error": regional_error}
    shift, shared_error, regional_error = (number(*each, 0, 20) for each in sizes.items())
    rng, day, parties = generator(seed), parse_date(election, "election"), list(shares)
    names = np.array([f"Region {k + 1:0{len(str(regions))}}" for k in range(regions)], object)
    votes, traits = rng.lognormal(12, 0.7, regions).round(), rng.standard_normal((regions, 2))

    def noise(sd: float, *shape: int) -> Floats:
        return _POINT * sd * rng.standard_normal((*shape, len(usual) + 1))

    def by_region(sd: float) -> Floats:
        """Half of the variance follows the regions' traits."""
        return traits @ noise(sd / 2, 2) + noise(sd / np.sqrt(2), regions)

    first = np.log(np.r_[usual, max(100 - usual.sum(), 1e-9)]) + by_region(9)
    for party, count in (local or {}).items():
        k = parties.index(find_name(party, parties, "party"))
        first[whole(f"local[{party!r}]", count, 1, regions) :, k] = -np.inf
    past = first + np.cumsum([by_region(shift) + noise(3) for _ in range(_EARLIER_ELECTIONS)], 0)
    moved = by_region(shift)
    swing = noise(3) + np.cumsum(noise(0.15, _POLLED_DAYS + 1), axis=0)

    to_go = np.sort(1 + (_POLLED_DAYS - 4) * rng.uniform(size=polls) ** 2)[::-1].astype(int)
    where = rng.choice(regions + 1, polls, p=np.r_[2 * votes / votes.sum(), 1] / 3)
    firms, asked = rng.integers(0, 8, polls), rng.integers(600, 1500, polls)
    lean = past[-1] + moved + by_region(regional_error)
    common = swing[-2 - to_go] + noise(shared_error) + noise(1.2, 8)[firms]
    seen = _shares(lean[where.clip(max=regions - 1)] + common)
    for k in np.flatnonzero(where == regions).tolist():
        seen[k] = votes @ _shares(lean + common[k]) / votes.sum()
    counted = np.where(seen > 0, 100 * rng.multinomial(asked, seen) / asked[:, None], np.nan)

    def result(logs: Floats, days_before: int) -> pd.DataFrame:
        percent = np.where(np.isfinite(logs), 100 * _shares(logs), np.nan)
        about = {"date": to_dates(np.full(regions, day - days_before)), "region": names}
        return _table(percent, parties, about).assign(votes=votes, urban=traits[:, 0].round(2))

    about = {
        "pollster": [f"Pollster {firm + 1}" for firm in firms],
        "region": np.r_[names, [NATION]][where],
        "start": to_dates(day - to_go - 2),
        "end": to_dates(day - to_go),
        "sample_size": asked,
    }
    earlier = [result(logs, _TERM * (len(past) - k)) for k, logs in enumerate(past)]
    spare = largest_remainder(votes[:, None], np.array([seats - regions]))[:, 0]
    return SimulatedRegions(
        polls=_table(counted.round(1), parties, about),
        results=pd.concat(earlier, ignore_index=True).round(dict.fromkeys(parties, 2)),
        truth=result(past[-1] + moved + swing[-1], 0),
        seats=dict(zip(names, (spare + 1).tolist(), strict=True)),
        election=show(day),
    )


def _shares(logs: Floats) -> Floats:
    return np.exp(logs) / np.exp(logs).sum(axis=-1, keepdims=True)


def _table(values: Floats, parties: Sequence[str], about: Mapping[str, Any]) -> pd.DataFrame:
    return pd.DataFrame({**about, **dict(zip(parties, values.T[:-1], strict=True))})
