"""An electoral system: its formula, thresholds, alliances and fixed seats."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypedDict, Unpack

import numpy as np
import pandas as pd

from groundswell.engine.arrays import Floats, Ints
from groundswell.errors import InputError, listing, unknown
from groundswell.names import find_name, name_key
from groundswell.options import checked, mapping, number, option, several, whole
from groundswell.polls.seats import apportion

WINNER_TAKES_ALL = "winner-takes-all"
RULES = {
    "dhondt": "D’Hondt",
    "sainte-lague": "Sainte-Laguë",
    "hare": "largest remainder",
    WINNER_TAKES_ALL: "winner takes all",
}
MOST_SEATS = 100_000

_OTHERS = re.compile(
    r"oth|(all )?others?( parties)?|rest|sonstige|andere|övriga|andre|overige?|autres|otros|altri"
)
_LEAST_LISTED, _LARGEST_FRACTION = 80, 0.1


class SeatOptions(TypedDict, total=False):
    """The keywords that describe an electoral system. `allocate_seats` explains them."""

    rule: str
    first_divisor: float | None
    threshold: float | None
    national_threshold: float | None
    thresholds: Mapping[str, float] | None
    exempt: str | Sequence[str] | None
    alliances: Mapping[str, Sequence[str]] | None
    fixed: Mapping[str, int] | None
    others: str | Sequence[str] | None


def seat_count(name: str, value: Any) -> int:
    """A whole and positive number of seats."""
    return whole(name, repr(value) if isinstance(value, bool) else value, 1, MOST_SEATS)


def _rule(name: str, value: Any) -> str:
    def letters(text: Any) -> str:
        return re.sub("[^a-z0-9]", "", unicodedata.normalize("NFKD", str(text).lower()))

    for rule, title in RULES.items():
        if letters(value) in (letters(rule), letters(title)):
            return rule
    raise unknown(name, value, RULES)


def _percentage(name: str, value: Any) -> float:
    if 0 < number(name, value, 0, 100) <= _LARGEST_FRACTION:
        raise InputError(f"{name} is {value}. Give a percentage, such as {100 * value:g}.")
    return float(value)


def _threshold(name: str, value: Any) -> float:
    return _percentage(f"The threshold of {name}", value)


def _fixed(name: str, value: Any) -> int:
    return seat_count(f"The number of seats fixed for {name}", value)


@dataclass(frozen=True)
class Rules:
    """Checked `SeatOptions`."""

    rule: str = option("", _rule)
    first_divisor: float = option(1.0, number, 0.01, 100)
    threshold: float = option(0.0, _percentage)
    national_threshold: float = option(0.0, _percentage)
    thresholds: Mapping[str, float] = option({}, mapping, "{'Left': 8}", _threshold)
    exempt: tuple[str, ...] = option((), several)
    alliances: Mapping[str, tuple[str, ...]] = option({}, mapping, "{'Left': ['A', 'B']}", several)
    fixed: Mapping[str, int] = option({}, mapping, "{'Minorities': 2}", _fixed)
    others: tuple[str, ...] = option((), several)

    def given(self) -> dict[str, Any]:
        """The keywords that make these rules again."""
        usual = vars(Rules())
        return {name: value for name, value in vars(self).items() if value != usual[name]}

    @property
    def has_threshold(self) -> bool:
        return any([self.threshold, self.national_threshold, *self.thresholds.values()])

    def contested(self, house: int) -> int:
        """The seats of a house that the votes decide."""
        if (settled := sum(self.fixed.values())) >= house:
            raise InputError(
                f"fixed gives away {settled} of the {house} seats. Give the size of the whole "
                "house, fixed seats included."
            )
        return house - settled

    def with_fixed(self, won: Ints, parties: Sequence[str]) -> pd.DataFrame:
        """(parties, draws) seats as a table of draws, with the fixed seats added."""
        table = pd.DataFrame(won.T, columns=list(parties)).rename_axis("draw")
        for name, seats in self.fixed.items():
            table[name] = table.get(name, 0) + seats
        return table

    def passing(self, parties: Sequence[str], shares: Floats, *, national: bool = False) -> Any:
        """Where (parties, ...) shares, in percent, clear their threshold, or their alliance's.

        Parties' own thresholds stand in for the national one, if there is one.
        """
        usual = self.national_threshold if national else self.threshold
        own = self.thresholds if national == bool(self.national_threshold) else {}
        if not usual and not own:
            return shares > 0
        passed = np.zeros(shares.shape, bool)
        for name, members in self._lists(parties):
            exempt = any(each in self.exempt for each in (name, *(parties[k] for k in members)))
            needed = 0 if exempt else own.get(name, usual)
            passed[members] = shares[members].sum(axis=0) >= needed * (1 - 1e-12)
        return passed & (shares > 0)

    def allocate(
        self, parties: Sequence[str], shares: Floats, seats: Any, allowed: Any = True
    ) -> tuple[Ints, Any]:
        """The seats that (parties, ..., draws) shares win, and where they cleared the threshold.

        ``allowed`` is where they cleared the national one.
        """
        passed = self.passing(parties, shares) & allowed
        empty = ~passed.any(axis=0)
        if (empty.mean(axis=-1) > 0.5).any():
            raise InputError(
                "No party is over the threshold, so no seat can be filled. Lower it: it is a "
                "percentage of all votes, such as 5."
            )
        # A rare draw in which no party passes must not stop all the others being counted.
        votes = np.where(passed | empty, shares, 0).reshape(len(parties), -1)
        seats = np.broadcast_to(seats, shares.shape[1:]).ravel()
        if not self.alliances:
            return self._formula(votes, seats).reshape(shares.shape), passed
        lists = [members for _, members in self._lists(parties)]
        pooled = self._formula(np.array([votes[members].sum(axis=0) for members in lists]), seats)
        won = np.empty(votes.shape, int)
        for members, joint in zip(lists, pooled, strict=True):
            won[members] = self._formula(votes[members], joint) if len(members) > 1 else joint
        return won.reshape(shares.shape), passed

    def _lists(self, parties: Sequence[str]) -> list[tuple[str, list[int]]]:
        """Each list on the ballot, and the positions of its parties."""
        joined = {party: name for name, members in self.alliances.items() for party in members}
        lists: dict[str, list[int]] = {}
        for k, party in enumerate(parties):
            lists.setdefault(joined.get(party, party), []).append(k)
        return list(lists.items())

    def _formula(self, votes: Floats, seats: Ints) -> Ints:
        if self.rule == WINNER_TAKES_ALL:
            return apportion.winner_takes_all(votes, seats)
        if self.rule == "hare":
            return apportion.largest_remainder(votes, seats)
        gap = 1 if self.rule == "dhondt" else 2
        return apportion.highest_averages(votes, seats, self.first_divisor, gap)


def rules_for(
    listed: Iterable[str], given: Mapping[str, Any], *, by_region: bool = False
) -> tuple[Rules, list[str]]:
    """Check a system against the listed series, and say which of them can win seats."""
    rules, listed = checked(Rules, given), list(listed)
    if not rules.rule:
        raise InputError(f"Name the rule that turns votes into seats (--rule): {listing(RULES)}.")
    if rules.first_divisor != 1 and rules.rule not in ("sainte-lague", "dhondt"):
        raise InputError('first_divisor is for a divisor rule, such as "sainte-lague". Drop it.')
    if rules.national_threshold and not by_region:
        raise InputError("national_threshold is for seats given by region. Use threshold.")
    others = [find_name(name, listed, "party") for name in rules.others]
    if given.get("others") is None:
        others = [name for name in listed if _OTHERS.fullmatch(name_key(name))]
    parties = [name for name in listed if name not in others]
    if not parties:
        raise InputError("There is no party to give seats to. List at least one.")
    alliances = {
        name: tuple(find_name(party, parties, "party") for party in members)
        for name, members in rules.alliances.items()
    }
    allied = [party for members in alliances.values() for party in members]
    for name in [party for party in allied if allied.count(party) > 1]:
        raise InputError(f"{name} is in the alliances twice. A party can be in only one.")
    for name in [name for name in alliances if name in parties and name not in alliances[name]]:
        raise InputError(f"The alliance {name} has the name of a party outside it. Rename it.")
    lists = [*alliances, *(party for party in parties if party not in allied)]
    spelt = {name_key(party): party for party in parties}
    return replace(
        rules,
        thresholds={
            find_name(n, lists, "party or alliance"): t for n, t in rules.thresholds.items()
        },
        exempt=tuple(find_name(name, [*alliances, *parties], "party") for name in rules.exempt),
        alliances=alliances,
        fixed={spelt.get(name_key(name), name): seats for name, seats in rules.fixed.items()},
        others=rules.others if given.get("others") is None else tuple(others),
    ), parties


def allocate_seats(
    votes: pd.Series | Mapping[str, float],
    seats: int,
    *,
    total: float | None = None,
    **system: Unpack[SeatOptions],
) -> pd.Series:
    """Each party's seats in one election.

    A tie for a seat goes to the party with more votes, and then to the one listed first.

    Parameters
    ----------
    votes
        By party, as counts or percentages. A blank is no votes.
    seats
        The size of the house, fixed seats included.
    total
        All valid votes, if some went to parties that are not listed. By default it is the sum of
        ``votes``, or 100 where they are percentages that add up to 80 or more.
    rule
        ``"dhondt"``, ``"sainte-lague"``, ``"hare"`` (largest remainder) or ``"winner-takes-all"``.
    first_divisor
        In place of 1, such as Sweden's 1.2.
    threshold
        The percentage of all votes that a party must reach.
    thresholds, exempt
        Parties or alliances with a threshold of their own, and those with none.
    alliances
        Parties that share a list, as ``{"Left": ["A", "B"]}``. The list clears the threshold and
        wins seats as one, and the same rule shares them among its parties.
    fixed
        Seats that are settled beforehand, for a party or under any other name.
    others
        Entries that lump small parties together, and so win nothing. By default, those with a name
        such as "Others".

    Examples
    --------
    >>> import groundswell as gs
    >>> gs.allocate_seats({"A": 5300, "B": 2400, "C": 2300}, 7, rule="dhondt").to_dict()
    {'A': 4, 'B': 2, 'C': 1}
    """
    counts = _votes(votes)
    rules, parties = rules_for(counts.index, system)
    contested, listed = rules.contested(seat_count("seats", seats)), counts[parties].to_numpy()
    if total is None:
        total = _all_votes(float(counts.sum()), listed, parties, rules)
    total = number("total", total, counts.sum() * (1 - 1e-9), np.inf)
    won = rules.allocate(parties, 100 * listed[:, None] / total, contested)[0]
    table = rules.with_fixed(won, parties).iloc[0]
    names = pd.Index(list(dict.fromkeys([*counts.index, *table.index])), name=counts.index.name)
    return table.reindex(names, fill_value=0).rename("seats")


def _votes(votes: Any) -> pd.Series:
    if not isinstance(votes, pd.Series | Mapping):
        raise InputError(
            f"votes is a {type(votes).__name__}. Give a Series or dictionary by party."
        )
    given = pd.Series(votes).dropna()
    counts = pd.to_numeric(given, errors="coerce").astype(float)
    for name, value in given[~(np.isfinite(counts) & (counts >= 0))].items():
        raise InputError(f"{name} has {value!r} votes. Give a number, zero or more.")
    for name in pd.Series(votes).index[pd.Series(votes).index.duplicated()]:
        raise InputError(f"{name} is listed twice in votes. Add its votes up.")
    if not counts.sum() > 0:
        raise InputError("No party has any votes. Give a count or a percentage for each.")
    return counts.reindex(pd.Series(votes).index, fill_value=0)


def _all_votes(summed: float, listed: Floats, parties: list[str], rules: Rules) -> float:
    """What the threshold is a share of, where the votes may be counts, percentages or fractions."""
    unit = 1 if summed <= 1 else 100
    if summed >= unit * _LEAST_LISTED / 100:
        return max(summed, unit)
    either = [rules.passing(parties, 100 * listed / total) for total in (summed, unit)]
    if (either[0] != either[1]).any():
        raise InputError(
            f"The votes add up to {summed:g}, and who is over the threshold depends on whether "
            f"that is all of them. Pass total={summed:g} if it is, or total={unit} for shares."
        )
    return summed
