"""Seats that are won region by region."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from groundswell.engine.arrays import Floats, Ints
from groundswell.errors import InputError, listing
from groundswell.names import find_name
from groundswell.options import mapping
from groundswell.polls.regions.places import as_numbers, find_regions
from groundswell.polls.seats.forecast import (
    Coalitions,
    Outcome,
    Seats,
    Side,
    checked_house,
    competitors,
)
from groundswell.polls.seats.rules import WINNER_TAKES_ALL, rules_for, seat_count
from groundswell.summaries import LEVEL, records, summarise

if TYPE_CHECKING:
    from groundswell.present.polls.seats import RegionalSeatPlots

ONE_EACH = "one-each"

_BLOCK, _FEWEST_DRAWS = 2**16, 20


class Count(NamedTuple):
    """(parties, regions, draws) shares and seats, and what they come to in the nation."""

    shares: Floats
    won: Ints
    outcome: Outcome


@dataclass(frozen=True, eq=False, repr=False)
class RegionalSeats(Seats):
    """`Seats` that each region awards. ``conditions`` has any winners that are taken as given."""

    places: Mapping[str, int] = field(default_factory=dict)
    conditions: Mapping[str, str] = field(default_factory=dict)

    @property
    def notes(self) -> tuple[str, ...]:
        idle = [name for name in self.fit.regions if name not in self.places]
        shares = self._today.shares.mean(axis=2)
        doubtful = np.array(list(self.places))[100 - shares.sum(axis=0) > shares.max(axis=0)]
        notes = {
            "Regions given no seats": idle,
            "Parties that are not fitted win nothing, yet together they lead in": list(doubtful),
        }
        own = (f"{text}: {listing(names, 6)}." for text, names in notes.items() if names)
        return (*super().notes, *own)

    def regions(self, *, level: float = LEVEL) -> pd.DataFrame:
        """``region, seats, series, mean, sd, lower, upper, chance``: seats won in each region.

        ``chance`` is that of having most votes there.
        """
        count, parties = self._today, len(self.parties)
        first = count.shares.argmax(axis=0) == np.arange(parties)[:, None, None]
        columns = summarise(count.won.astype(np.float32), level) | {"chance": first.mean(axis=2)}
        table = _where_standing(columns, count.shares, self.parties, list(self.places))
        table.insert(1, "seats", table["region"].map(self.places))
        return table

    def leaders(self, *, level: float = LEVEL) -> pd.DataFrame:
        """`RegionalFit.leaders`, for these regions and parties, and under any conditions."""
        return lead_table(self._today.shares, self.parties, list(self.places), level)

    def tipping_point(self, side: Side | None = None) -> pd.DataFrame:
        """``region, seats, chance``: how often each region decides a side's majority.

        In each draw the regions are ranked by the side's lead, and the one that brings it to a
        majority is the tipping point. The side is by default the party with most seats.
        """
        if self.rules.rule != WINNER_TAKES_ALL:
            raise InputError(f'A tipping point needs rule="{WINNER_TAKES_ALL}". See regions().')
        members = self._members(self.favourite if side is None else side)
        ours, shares = np.isin(self.parties, members), self._today.shares
        leads = shares[ours].max(axis=0, initial=0) - shares[~ours].max(axis=0, initial=0)
        order, seats = np.argsort(-leads, axis=0), np.array(list(self.places.values()))
        lacking = self.needed - sum(self.rules.fixed.get(name, 0) for name in members)
        if not 0 < lacking <= seats.sum():
            raise InputError("The fixed seats settle the majority, so no region can tip it.")
        tipping = order[
            (seats[order].cumsum(axis=0) >= lacking).argmax(axis=0), range(order.shape[1])
        ]
        chances = np.bincount(tipping, minlength=len(seats)) / len(tipping)
        table = pd.DataFrame({"region": list(self.places), "seats": seats, "chance": chances})
        return table.sort_values("chance", ascending=False, kind="stable", ignore_index=True)

    def given(self, winners: Mapping[str, str]) -> RegionalSeats:
        """These seats in only the draws where each region named goes to the party named."""
        winners = mapping("winners", winners, "{'Ohio': 'Blue'}")
        parties = [find_name(party, self.parties, "party") for party in winners.values()]
        chosen = dict(zip(find_regions(winners, self.fit.regions), parties, strict=True))
        seats = replace(self, conditions={**self.conditions, **chosen})
        if (kept := int(seats._kept.sum())) < _FEWEST_DRAWS:
            raise InputError(
                f"Only {kept} of {len(seats._kept):,} draws have those winners, which is too few "
                "to give chances. Name fewer regions, or refit with more draws."
            )
        return seats

    @property
    def favourite(self) -> str:
        """The party that wins most seats on average."""
        return str(self.outcome.seats[self.parties].mean().idxmax())

    def tables(self, *, level: float = LEVEL) -> dict[str, pd.DataFrame]:
        found = super().tables(level=level) | {"seats_by_region": self.regions(level=level)}
        return found | ({"tipping_point": self.tipping_point()} if self.can_tip else {})

    @property
    def can_tip(self) -> bool:
        """Whether there is a `tipping_point`."""
        settled = sum(self.rules.fixed.values())
        return self.rules.rule == WINNER_TAKES_ALL and self.house - settled >= self.needed

    def to_dict(self, *, level: float = LEVEL) -> dict[str, Any]:
        found = super().to_dict(level=level)
        found["seats"]["regions"] = records(self.regions(level=level))
        if self.can_tip:
            found["seats"]["tipping_point"] = records(self.tipping_point())
        return found

    def request(self) -> dict[str, Any]:
        given = {"given": dict(self.conditions)} if self.conditions else {}
        return super().request() | {"seats": dict(self.places)} | given

    @property
    def plot(self) -> RegionalSeatPlots:
        """The figures, as ``seats.plot.<name>(ax=...)``."""
        from groundswell.present.polls.seats import RegionalSeatPlots

        return RegionalSeatPlots(self)

    @cached_property
    def _rows(self) -> Ints:
        return np.asarray(pd.Index(self.fit.regions).get_indexer(list(self.places)))

    @cached_property
    def _series(self) -> list[int]:
        return [self.fit.series.index(name) for name in self.parties]

    @cached_property
    def _kept(self) -> Any:
        """Which draws meet the conditions."""
        rows = [self.fit.regions.index(name) for name in self.conditions]
        first = self.fit.posterior.shares(self.day, regions=rows)[self._series].argmax(axis=0)
        wanted = np.array([self.parties.index(name) for name in self.conditions.values()], int)
        return (first == wanted[:, None]).all(axis=0)

    @cached_property
    def _today(self) -> Count:
        return self._in_regions(self.fit.posterior, self.day)

    def _on(self, day: int) -> Outcome:
        if day == self.day:
            return self._today.outcome
        return self._in_regions(self.fit.posterior, day).outcome

    def _as_it_stood(self, days: Sequence[int]) -> Iterable[Outcome]:
        if self.conditions:
            raise InputError("history() has no conditions. Ask it of the seats before given().")
        for posterior in self.fit._refits(days):
            yield self._in_regions(posterior, self.day).outcome

    def _in_regions(self, posterior: Any, day: int) -> Count:
        every = posterior.shares(day)
        every = every[..., self._kept] if self.conditions else every
        return self.count(every, posterior.nation(every))

    def count(self, every: Floats, nation: Floats) -> Count:
        """Share out the seats, from all (series, regions, draws) shares and the nation's."""
        shares, nation = every[np.c_[self._series], self._rows], nation[self._series]
        allowed = self.rules.passing(self.parties, nation, national=True)
        seats = np.array(list(self.places.values()))[:, None]
        won, passed = np.empty(shares.shape, np.int32), np.zeros(nation.shape, bool)
        step = max(_BLOCK // nation.size, 1)
        for block in (slice(first, first + step) for first in range(0, len(seats), step)):
            won[:, block], cleared = self.rules.allocate(
                self.parties, shares[:, block].astype(float), seats[block], allowed[:, None]
            )
            passed |= cleared.any(axis=1)
        shares_by_party, passed_by_party = (
            pd.DataFrame(each.T, columns=self.parties) for each in (nation.astype(float), passed)
        )
        total = self.rules.with_fixed(won.sum(axis=1), self.parties)
        return Count(shares, won, Outcome(total, shares_by_party, passed_by_party))


def lead_table(
    shares: Floats, parties: Sequence[str], places: Sequence[str], level: float
) -> pd.DataFrame:
    """Each party's lead over its strongest rival, from (parties, places, draws) shares."""
    best = shares.max(axis=0)
    second = np.where(shares == best, 0, shares).max(axis=0)
    leads = shares - np.where(shares == best, second, best)
    columns = summarise(leads, level) | {"chance": (leads > 0).mean(axis=2)}
    return _where_standing(columns, shares, parties, places)


def _where_standing(
    columns: Mapping[str, Floats], shares: Floats, parties: Sequence[str], places: Sequence[str]
) -> pd.DataFrame:
    """(parties, places) columns as a table, with a row wherever a party has votes."""
    place, party = np.nonzero(shares.any(axis=2).T)
    labels = {"region": pd.Index(places)[place], "series": pd.Index(parties)[party]}
    return pd.DataFrame(labels | {name: each[party, place] for name, each in columns.items()})


def regional_seats(
    fit: Any, seats: Any, day: int, coalitions: Coalitions | None, system: Mapping[str, Any]
) -> RegionalSeats:
    """Seats by region, from a dictionary, a column of the results, or `ONE_EACH`."""
    if isinstance(seats, str) and seats == ONE_EACH:
        seats = dict.fromkeys(fit.regions, 1)
    elif isinstance(seats, str):
        results = fit.results[fit.results[fit.regional.region].isin(fit.regions)]
        name = find_name(seats, results.columns, "column in the results named")
        seats = results.groupby(fit.regional.region)[name].last()
    if isinstance(seats, pd.Series):  # A file's further columns are read as text.
        seats = as_numbers(seats.dropna()).astype(object).fillna(seats.dropna())
    counts = [seat_count(f"The number of seats for {name}", each) for name, each in seats.items()]
    places = dict(zip(find_regions(seats.keys(), fit.regions), counts, strict=True))
    if len(places) < max(len(seats), 1):
        raise InputError("seats names a region twice, or none. Give each region's seats once.")
    rules, parties = rules_for(competitors(fit.options), system, by_region=True)
    if rules.national_threshold:
        fit._need_sizes("A national threshold")
    house = sum(places.values()) + sum(rules.fixed.values())
    return checked_house(RegionalSeats(fit, house, rules, parties, day, places=places), coalitions)
