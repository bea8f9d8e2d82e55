"""Questions about a poll fit that are answered inside its draws."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd

from groundswell.engine.arrays import Floats
from groundswell.errors import InputError
from groundswell.names import find_name
from groundswell.options import number, whole
from groundswell.polls import saved
from groundswell.polls.data import PollData
from groundswell.polls.dates import parse_date, show, to_dates
from groundswell.polls.options import PollOptions, names
from groundswell.polls.posterior import PollPosterior
from groundswell.polls.seats.forecast import Coalitions, Seats, national_seats
from groundswell.polls.seats.rules import SeatOptions
from groundswell.summaries import LEVEL, summarise

Side = str | Sequence[str]


@dataclass(frozen=True, eq=False, repr=False)
class PollQuestions:
    """The part of `PollFit` that gives draws, and the chances that follow from them."""

    data: PollData
    options: PollOptions
    posterior: PollPosterior

    @property
    def series(self) -> tuple[str, ...]:
        """The fitted series, and then any derived ones."""
        return self.options.every_series

    def draws_on(self, date: Any = None, *, shared_error: bool = True) -> pd.DataFrame:
        """Every draw for one day, one column a series, for questions of your own."""
        days = np.array([self._day(date)])
        shares = self.posterior.on_days(days, self.options, shared_error)[:, 0].astype(float)
        return pd.DataFrame(shares.T, columns=list(self.series)).rename_axis("draw")

    def lead(
        self,
        first: Side,
        second: Side | None = None,
        *,
        date: Any = None,
        level: float = LEVEL,
        shared_error: bool = True,
    ) -> pd.Series:
        """The lead of one party or coalition over another, and the ``chance`` that it leads.

        With no ``second``, the lead is over the largest other part of the vote.
        """
        draws = self.draws_on(date, shared_error=shared_error)
        ahead = self._side(draws, first)
        if second is not None:
            behind = self._side(draws, second)
            return _answer(ahead - behind, 0, f"{ahead.name} over {behind.name}", level)
        votes = [[self.series[k] for k in vote] for vote in self.posterior.votes]
        own = [vote for vote in votes if self._names(first)[0] in vote]
        vote = [*own, *votes, list(self.options.series)][0]
        members = [m for name in self._names(first) for m in self.options.derived.get(name, [name])]
        rivals = draws[vote].drop(columns=members, errors="ignore").dropna(axis=1)
        if rivals.empty:
            raise InputError(f"The fit has no other series for {ahead.name} to lead. Fit two.")
        return _answer(ahead - rivals.max(axis=1), 0, f"{ahead.name} over the largest other", level)

    def above(
        self,
        side: Side,
        threshold: float,
        *,
        date: Any = None,
        level: float = LEVEL,
        shared_error: bool = True,
    ) -> pd.Series:
        """The share of a party or coalition, and the ``chance`` that it passes a threshold."""
        number("threshold", threshold, -100 if self.options.signed else 0, 100)
        total = self._side(self.draws_on(date, shared_error=shared_error), side)
        return _answer(total, threshold, f"{total.name} above {threshold:g}%", level)

    def change(
        self, since: Any, *, date: Any = None, level: float = LEVEL, shared_error: bool = True
    ) -> pd.DataFrame:
        """Each series' change since a date, and the ``chance`` that it rose."""
        first, last = self._day(since, "since"), self._day(date)
        if first > last:
            raise InputError(f"since is {show(first)}, after {show(last)}. Give an earlier date.")
        then, now = (self.draws_on(day, shared_error=shared_error) for day in (since, date))
        change = (now - then).dropna(axis=1)
        table = pd.DataFrame({"series": change.columns} | summarise(change.to_numpy().T, level))
        return table.assign(chance=(change > 0).mean().to_numpy())

    def paths(self, count: int = 100, *, shared_error: bool = True) -> pd.DataFrame:
        """Daily sample paths: the index is ``date``, and the columns are ``(series, path)``."""
        knots, draws = self.posterior.days, self.posterior.opinion.shape[2]
        count = whole("count", count, 1, draws)
        days, picks = np.arange(knots[0], knots[-1] + 1), np.arange(count) * draws // count
        shares = self.posterior.on_days(days, self.options, shared_error, picks)
        return pd.DataFrame(
            shares.transpose(1, 0, 2).reshape(len(days), -1),
            index=pd.Index(to_dates(days), name="date"),
            columns=pd.MultiIndex.from_product(
                [self.series, range(count)], names=["series", "path"]
            ),
        )

    def seats(
        self,
        seats: int,
        *,
        date: Any = None,
        coalitions: Coalitions | None = None,
        **system: Unpack[SeatOptions],
    ) -> Seats:
        """The seats that every draw would win in a house of this size, as `allocate_seats` does.

        ``coalitions`` are sides to follow in tables and figures, as ``{"Left": ["A", "B"]}``.
        """
        return national_seats(self, seats, self._day(date), coalitions, system)

    def _contents(self) -> tuple[str, dict[str, Any], dict[str, Any]]:
        return "polls", *saved.contents(self)

    def _day(self, date: Any, option: str = "date") -> int:
        first, last = self.posterior.days[[0, -1]]
        day = last if date is None else parse_date(date, option)
        if not first <= day <= last:
            raise InputError(
                f"{option} is {show(day)}, and the fit runs from {show(first)} to {show(last)}. "
                "Choose a day within it, or refit with a later until."
            )
        return int(day)

    def _names(self, side: Side) -> list[str]:
        """The series as the fit spells them."""
        if not names(side):
            raise InputError("A coalition needs at least one series.")
        return list(
            names(find_name(n, self.series, "series in this fit named") for n in names(side))
        )

    def _side(self, draws: pd.DataFrame, side: Side) -> pd.Series:
        """The draws of a party's or a coalition's share, under its name."""
        members = draws[self._names(side)]
        for name in members.columns[members.iloc[0].isna()]:
            raise InputError(
                f"{name} was not running on that date: it had withdrawn, or had yet to be polled. "
                "Choose a date within its trend."
            )
        return members.sum(axis=1).rename(" + ".join(map(str, members)))


def _answer(draws: pd.Series, threshold: float, label: str, level: float) -> pd.Series:
    values: Floats = draws.to_numpy()
    summary = {name: float(each[0]) for name, each in summarise(values[None], level).items()}
    return pd.Series(summary | {"chance": float((values > threshold).mean())}, name=label)
