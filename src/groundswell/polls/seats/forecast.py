"""The seats that a fit's draws would win, and the chances that follow."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd

from groundswell.engine.arrays import Floats
from groundswell.errors import InputError, listing
from groundswell.names import find_name, name_key
from groundswell.options import several, whole
from groundswell.polls.dates import parse_date, show, to_dates, to_days
from groundswell.polls.options import PollOptions, names
from groundswell.polls.seats.coalitions import minimal_winning
from groundswell.polls.seats.rules import WINNER_TAKES_ALL, Rules, rules_for, seat_count
from groundswell.polls.seats.text import describe
from groundswell.store.netcdf import write_fit
from groundswell.summaries import LEVEL, records, summarise

if TYPE_CHECKING:
    from groundswell.present.polls.seats import SeatPlots

Side = str | Sequence[str]
Coalitions = Mapping[str, Sequence[str]] | Sequence[Sequence[str]]
House = TypeVar("House", bound="Seats")

_DAYS_SHOWN, _DATES, _REGIONAL_DATES = 365, 53, 27
_MUCH_UNLISTED, _MOST_UNLISTED, _SURE = 12, 50, 0.95


class Outcome(NamedTuple):
    """One day's draws, a column a party: seats, shares, and whether the threshold was cleared."""

    seats: pd.DataFrame
    shares: pd.DataFrame
    passed: pd.DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Seats:
    """Seats in every draw of a fit, from ``fit.seats``.

    A side is a party, a list of parties, or the name of one of the ``named`` coalitions.
    """

    fit: Any
    house: int
    rules: Rules
    parties: list[str]
    day: int
    named: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def date(self) -> pd.Timestamp:
        return pd.Timestamp(show(self.day))

    @property
    def needed(self) -> int:
        """The seats that make a majority: more than half of the house."""
        return self.house // 2 + 1

    @property
    def draws(self) -> pd.DataFrame:
        """The seats in every draw, one column a party."""
        return self.outcome.seats.copy()

    @property
    def unlisted(self) -> float:
        """The percentage of the vote that goes to parties which are given no seats."""
        return 100 - float(self.outcome.shares.mean().sum())

    @property
    def one_party_wins(self) -> bool:
        """Whether it is all but sure that some party will have a majority alone."""
        return bool((self.outcome.seats.max(axis=1) >= self.needed).mean() > _SURE)

    @property
    def notes(self) -> tuple[str, ...]:
        """What else a reader should know about how the seats were shared."""
        notes = {
            f"Other parties have {self.unlisted:.0f}% of the vote, and are given no seats. If any "
            "of them could win one, fit it too.": self.unlisted >= _MUCH_UNLISTED,
            f"The results include {show(self.day)}, so these are the seats that the rules give the "
            "real votes. For a forecast, leave that result out.": self.date
            in set(self.fit.results["date"]),
        }
        return tuple(note for note, applies in notes.items() if applies)

    def table(self, *, level: float = LEVEL) -> pd.DataFrame:
        """``series, mean, sd, lower, upper, median`` of each party's seats, and three chances.

        They are those of clearing the ``threshold``, of being the ``largest`` party, and of a
        ``majority`` alone. Of parties with equal seats, the one with more votes is larger.
        """
        return seat_table(self.outcome, self.house, {}, level)

    def distribution(self, side: Side | None = None) -> pd.DataFrame:
        """``series, seats, chance``: each number of seats, for one side or for every party."""
        seats = self.outcome.seats if side is None else self._total(side).to_frame()
        counted = {
            name: own.value_counts(normalize=True).sort_index() for name, own in seats.items()
        }
        return pd.concat(counted, names=["series", "seats"]).rename("chance").reset_index()

    def majority(self, side: Side, *, level: float = LEVEL) -> pd.Series:
        """The seats of a party or coalition, and the ``chance`` that they are a majority."""
        return self.at_least(side, self.needed, level=level)

    def at_least(self, side: Side, seats: int, *, level: float = LEVEL) -> pd.Series:
        """The seats of a party or coalition, and the ``chance`` of so many or more."""
        total, seats = self._total(side), whole("seats", seats, 0, self.house)
        answer = {name: each[0] for name, each in _summary(total.to_frame(), level).items()}
        answer["chance"] = (total >= seats).mean()
        return pd.Series(answer, name=f"{total.name} with {seats} seats or more", dtype=float)

    def coalitions(
        self, count: int = 10, *, without: Side = (), level: float = LEVEL
    ) -> pd.DataFrame:
        """The likeliest minimal winning coalitions, leaving out any parties named in ``without``.

        ``chance`` is that of a majority, and ``minimal`` that of one which needs every partner.
        """
        barred = self._members(without) if names(without) else []
        count = whole("count", count, 1, 100)
        return minimal_winning(self.outcome.seats, self.needed, count, level, barred)

    def trend(
        self, coalitions: Coalitions | None = None, *, since: Any = None, level: float = LEVEL
    ) -> pd.DataFrame:
        """`table` over time, with hindsight, had the vote been held on each ``date``.

        It covers the last year unless ``since`` says otherwise, and has rows for coalitions too:
        those given, or else the named ones.
        """
        days = review_days(self.fit, since, self.day, refitted=False)
        return self._over_time(days, map(self._on, days), coalitions, level)

    def history(
        self, coalitions: Coalitions | None = None, *, since: Any = None, level: float = LEVEL
    ) -> pd.DataFrame:
        """As `trend`, but each ``date`` has the forecast as it stood then, from no later poll."""
        days = review_days(self.fit, since, self.day)
        return self._over_time(days, self._as_it_stood(days), coalitions, level)

    def tables(self, *, level: float = LEVEL) -> dict[str, pd.DataFrame]:
        """The fit's tables, and those of the seats."""
        found = {
            "seats": seat_table(self.outcome, self.house, self.named, level),
            "seat_distribution": self.distribution(),
            "coalitions": self.coalitions(level=level).drop(columns="parties"),
            "seat_trend": self.trend(self.watched(), level=level),
        }
        if self.fit.options.history and not getattr(self, "conditions", ()):
            found["seat_history"] = self.history(self.watched(), level=level)
        return self.fit.tables(level=level) | {name: t for name, t in found.items() if len(t)}

    def naming(self, coalitions: Coalitions | None) -> Self:
        """These seats, with coalitions to follow in tables and figures."""
        named = self._coalitions(coalitions)
        seats = copy(self)  # It keeps the votes that are already counted.
        vars(seats)["named"] = named
        return seats

    def watched(self) -> dict[str, tuple[str, ...]]:
        """The named coalitions, or else the likeliest three unless one party will win alone."""
        if self.named or self.table()["majority"].sum() > 0.5:
            return dict(self.named)
        likeliest = self.coalitions(3)
        return dict(zip(likeliest["coalition"], likeliest["parties"], strict=True))

    def to_dict(self, *, level: float = LEVEL) -> dict[str, Any]:
        """The fit's findings, with the seats under ``seats``, as plain JSON values."""
        seats = self.request() | {
            "needed": self.needed,
            "table": records(seat_table(self.outcome, self.house, self.named, level)),
            "minimal_winning": records(self.coalitions(level=level)),
            "notes": self.notes,
        }
        return dict(self.fit.to_dict(level=level)) | {"seats": json.loads(json.dumps(seats))}

    def request(self) -> dict[str, Any]:
        """The keywords of ``fit.seats`` that give these seats."""
        named = {"coalitions": dict(self.named)} if self.named else {}
        return {"seats": self.house, **self.rules.given(), **named, "date": show(self.day)}

    def describe(self, *, level: float = LEVEL) -> str:
        """The rules, each party's seats and chances, and the likeliest coalitions."""
        return describe(self, seat_table(self.outcome, self.house, self.named, level), level)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fit and these rules as one netCDF file, which `groundswell.load` opens."""
        kind, groups, specification = self.fit._contents()
        write_fit(path, kind, groups, specification | {"seats": self.request()})

    @property
    def plot(self) -> SeatPlots:
        """The figures, as ``seats.plot.<name>(ax=...)``."""
        from groundswell.present.polls.seats import SeatPlots

        return SeatPlots(self)

    def _repr_html_(self) -> str:
        from groundswell.present.report.folder import notebook_card

        return notebook_card(self)

    def __repr__(self) -> str:
        return self.describe()

    @cached_property
    def outcome(self) -> Outcome:
        """The draws behind the tables."""
        return self._on(self.day)

    def _on(self, day: int) -> Outcome:
        return self._count(self.fit.draws_on(show(day)))

    def _as_it_stood(self, days: Sequence[int]) -> Iterable[Outcome]:
        drawn = self.fit.history_draws(list(map(show, days)), on=show(self.day))
        for shares in drawn.transpose(1, 2, 0):
            yield self._count(pd.DataFrame(shares, columns=list(self.fit.series)))

    def _count(self, draws: pd.DataFrame) -> Outcome:
        return count_votes(draws, self.house, self.rules, self.parties)

    def _over_time(
        self,
        days: Sequence[int],
        outcomes: Iterable[Outcome],
        coalitions: Coalitions | None,
        level: float,
    ) -> pd.DataFrame:
        sides = self.named if coalitions is None else self._coalitions(coalitions)
        tables = [seat_table(outcome, self.house, sides, level) for outcome in outcomes]
        table = pd.concat(tables, keys=to_dates(days), names=["date"]).reset_index("date")
        return table.reset_index(drop=True)

    def _members(self, side: Side) -> list[str]:
        """A side's parties, as the fit spells them."""
        known = {
            **{name: (name,) for name in self.outcome.seats},
            **self.rules.alliances,
            **self.named,
        }
        if not names(side):
            raise InputError("A coalition needs at least one party.")
        if isinstance(side, str) and name_key(side) not in map(name_key, known):
            side = side.split(" + ")  # As `coalitions` names them.
        found = (known[find_name(name, known, "party in the house named")] for name in names(side))
        return list(dict.fromkeys(party for members in found for party in members))

    def _total(self, side: Side) -> pd.Series:
        members = self._members(side)
        label = [name for name in self.named if name_key(name) == name_key(side)] or members
        return self.outcome.seats[members].sum(axis=1).rename(" + ".join(map(str, label)))

    def _coalitions(self, given: Coalitions | None) -> dict[str, tuple[str, ...]]:
        return name_coalitions(given, list(self.outcome.seats), self._members)


def seat_table(
    outcome: Outcome, house: int, sides: Mapping[str, Sequence[str]], level: float
) -> pd.DataFrame:
    """`Seats.table`, with further rows for these coalitions."""
    seats = outcome.seats
    standing = seats + outcome.shares.reindex(columns=seats.columns, fill_value=0) / 1000
    largest = np.bincount(standing.to_numpy().argmax(axis=1), minlength=seats.shape[1])
    totals = {name: seats[list(members)].sum(axis=1) for name, members in sides.items()}
    every = pd.concat([seats, pd.DataFrame(totals, index=seats.index)], axis=1)
    every = every.loc[:, ~every.columns.duplicated()]
    table = pd.DataFrame(_summary(every, level), index=every.columns).assign(
        median=every.median(),
        threshold=outcome.passed.mean(),
        largest=pd.Series(largest / len(seats), seats.columns),
        majority=(every > house // 2).mean(),
    )
    return table.rename_axis("series").reset_index()


def name_coalitions(
    given: Any, parties: Sequence[str], members: Callable[[str], Sequence[str]]
) -> dict[str, tuple[str, ...]]:
    """Coalitions by name, from a dictionary, a list of lists, or one list of parties."""

    def spelt(side: Side) -> tuple[str, ...]:
        if not names(side):
            raise InputError("A coalition needs at least one party.")
        return names([party for name in names(side) for party in members(name)])

    if not isinstance(given, Mapping):
        sides = several("coalitions", () if given is None else given)
        sides = (sides,) if sides and all(isinstance(side, str) for side in sides) else sides
        given = {" + ".join(map(str, spelt(side))): side for side in sides}
    found = {name: spelt(side) for name, side in given.items()}
    for name in [name for name in found if name in parties and found[name] != (name,)]:
        raise InputError(f"The coalition {name} has the name of a party. Rename it.")
    return found


def count_votes(draws: pd.DataFrame, house: int, rules: Rules, parties: list[str]) -> Outcome:
    """Share out one house in every draw of national shares."""
    shares = draws[parties].fillna(0)
    won, passed = rules.allocate(parties, shares.to_numpy(float).T, rules.contested(house))
    return Outcome(rules.with_fixed(won, parties), shares, pd.DataFrame(passed.T, columns=parties))


def competitors(options: PollOptions) -> list[str]:
    """The series that compete for seats."""
    if not options.joined:
        raise InputError(
            f"Seats need two or more parts of one vote, and this fit has {listing(options.series)}"
            f"{' as separate series' * (len(options.series) > 1)}. Fit every party that can win a "
            "seat, and list them in parts=[...] (--parts)."
        )
    return [options.series[k] for k in options.joined]


def national_seats(
    fit: Any, seats: Any, day: int, coalitions: Coalitions | None, system: Mapping[str, Any]
) -> Seats:
    """Seats shared out by the national vote."""
    house = national_house(competitors(fit.options), seats, system)
    return checked_house(Seats(fit, *house, day), coalitions)


def national_house(
    listed: Sequence[str], seats: Any, system: Mapping[str, Any]
) -> tuple[int, Rules, list[str]]:
    """A national house's size and rules, and the parties that can win its seats."""
    if isinstance(seats, Mapping | pd.Series):
        raise InputError("Seats by region need a fit with region=. Give the size of the house.")
    rules, parties = rules_for(listed, system)
    if rules.rule == WINNER_TAKES_ALL:
        raise InputError(
            "National shares alone cannot say who wins each region or district. Fit with region= "
            "and each one's earlier results, and give each region's seats: a dictionary, the name "
            'of a column of the results, or "one-each".'
        )
    return seat_count("seats", seats), rules, parties


def checked_house(seats: House, coalitions: Coalitions | None) -> House:
    """These seats with their coalitions, unless a minority of the vote would share them all."""
    if seats.rules.rule != WINNER_TAKES_ALL and seats.unlisted > _MOST_UNLISTED:
        raise InputError(
            f"{listing(seats.parties)} have only {100 - seats.unlisted:.0f}% of the vote between "
            "them, and would be given every seat. Fit every party that can win one."
        )
    return seats.naming(coalitions)


def review_days(fit: Any, since: Any, last: int, *, refitted: bool = True) -> list[int]:
    """The days of a table over time. They lie closer towards the end, where more happens."""
    polls, regional = fit.polls, hasattr(fit, "regions")
    given, ended = polls[list(fit.options.series)].notna().to_numpy(), to_days(polls["end"])
    # Seats need a poll of two parties, and a regional refit needs one of every series.
    first = ended[np.argmax(given.sum(axis=1) > 1)]
    first = max(first, ended[given.argmax(axis=0).max()] if regional and refitted else first)
    begin = last - _DAYS_SHOWN if since is None else parse_date(since, "since")
    if begin > last:
        raise InputError(f"since is after {show(last)}. Give an earlier date.")
    to_go = np.linspace(0, 1, _REGIONAL_DATES if regional else _DATES) ** 1.5
    return np.unique(last - (to_go * max(last - max(begin, first), 0)).round()).astype(int).tolist()


def _summary(seats: pd.DataFrame, level: float) -> dict[str, Floats]:
    """The usual columns, with the interval widened to whole seats."""
    summary = summarise(seats.to_numpy(float).T, level)
    return summary | {"lower": np.floor(summary["lower"]), "upper": np.ceil(summary["upper"])}
