"""Past forecasts of seats, or of regions, beside what came to pass."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from groundswell.errors import InputError
from groundswell.names import find_name
from groundswell.options import one_of
from groundswell.polls.seats.forecast import (
    Coalitions,
    Outcome,
    count_votes,
    name_coalitions,
    national_house,
    seat_table,
)
from groundswell.polls.seats.rules import Rules
from groundswell.polls.text import plain_table
from groundswell.summaries import records

if TYPE_CHECKING:
    from groundswell.present.polls.seat_backtest import SeatBacktestPlots

_EVENTS = ("threshold", "largest", "majority")


@dataclass(frozen=True, eq=False, repr=False)
class SeatBacktest:
    """Each forecast of seats beside the seats that the same rules give the real votes.

    Attributes
    ----------
    elections
        ``date, days``, the columns of `Seats.table`, and ``result, error, covered``. Whether each
        of its three chances came true is in ``was_threshold, was_largest, was_majority``.
    shares
        The backtest of the shares, from which these follow.
    """

    elections: pd.DataFrame
    shares: Any

    @property
    def level(self) -> float:
        return float(self.shares.level)

    def summary(self, by: str | None = None) -> pd.DataFrame:
        """Mean absolute error in seats, coverage, and each chance's Brier score, by horizon.

        ``by`` may be ``"series"`` or ``"date"``, for a row for each of them too.
        """
        keys, table = (
            ["days", *([one_of("by", by, ("series", "date"))] if by else [])],
            self.elections,
        )
        briers = {
            f"brier_{event}": (table[event] - table[f"was_{event}"]) ** 2
            for event in _EVENTS
            if table[event].notna().any()
        }
        scores = table[keys].assign(mae=table["error"].abs(), coverage=table["covered"], **briers)
        grouped = scores.groupby(keys)
        return pd.concat([grouped.size().rename("results"), grouped.mean()], axis=1)

    def tables(self, *, level: float | None = None) -> dict[str, pd.DataFrame]:
        """The tables of the shares' backtest, and those of the seats."""
        own = {"seats": self.elections.copy(), "seat_summary": self.summary().reset_index()}
        return self.shares.tables(level=level) | own

    def to_dict(self, *, level: float | None = None) -> dict[str, Any]:
        """The shares' findings, with these under ``seats``, as plain JSON values."""
        own = {
            "summary": records(self.summary().reset_index()),
            "elections": records(self.elections),
        }
        return dict(self.shares.to_dict(level=level)) | {"seats": json.loads(json.dumps(own))}

    def describe(self, *, level: float | None = None) -> str:
        """The shares' scores, and then the seats'."""
        return (
            f"{self.shares.describe(level=level)}\n\n"
            f"Seats, against those that the same rules give the real votes\n"
            f"{plain_table(self.summary().reset_index(), 3)}\n\nAt each election\n"
            + plain_table(self.summary("date").reset_index(), 2)
        )

    @property
    def plot(self) -> SeatBacktestPlots:
        """The figures, as ``test.plot.<name>(ax=...)``."""
        from groundswell.present.polls.seat_backtest import SeatBacktestPlots

        return SeatBacktestPlots(self, level=self.level)

    def __repr__(self) -> str:
        return self.describe()


def scored(
    test: Any,
    forecasts: Iterable[tuple[Any, int, int, Outcome, Outcome]],
    coalitions: Mapping[str, tuple[str, ...]],
    rules: Rules,
) -> SeatBacktest:
    """Score forecasts, each given as its date, days ahead, house, draws and real outcome."""
    tables = []
    for date, days, house, drawn, real in forecasts:
        sides = {
            name: [party for party in members if party in drawn.seats]
            for name, members in coalitions.items()
        }
        table, actual = (seat_table(each, house, sides, test.level) for each in (drawn, real))
        actual = actual.set_index("series").reindex(table["series"]).reset_index()
        result = actual["mean"]
        events = {f"was_{event}": actual[event] for event in _EVENTS}
        inside = result.between(table["lower"], table["upper"]).astype(float)
        table = table.assign(result=result, error=table["mean"] - result, covered=inside, **events)
        tables.append(
            pd.concat([pd.DataFrame({"date": date, "days": days}, table.index), table], axis=1)
        )
    table = pd.concat(tables, ignore_index=True)
    if not rules.has_threshold:
        table[["threshold", "was_threshold"]] = np.nan
    return SeatBacktest(table, test)


def backtest_seats(
    test: Any, seats: Any, coalitions: Coalitions | None, system: Mapping[str, Any]
) -> SeatBacktest:
    """The seats of each forecast of a national backtest."""
    listed = list(dict.fromkeys(name for each in test.forecasts for name in each.parts))
    if len(listed) < 2:
        raise InputError(
            "Seats need two or more parts of one vote. Test every party that can win a seat, and "
            "list them in parts=[...] (--parts)."
        )
    house, rules, parties = national_house(listed, seats, system)

    def counted(forecast: Any) -> tuple[Any, int, int, Outcome, Outcome]:
        # A party that nobody polled is forecast to win nothing, and is scored so.
        draws = forecast.draws.reindex(columns=parties)
        result = pd.DataFrame(np.array([forecast.result[parties]], float), columns=parties)
        outcomes = (count_votes(each, house, rules, parties) for each in (draws, result))
        return forecast.date, forecast.days, house, next(outcomes), next(outcomes)

    known = [*parties, *rules.fixed]
    named = name_coalitions(coalitions, known, lambda name: [find_name(name, known, "party")])
    return scored(test, map(counted, test.forecasts), named, rules)
