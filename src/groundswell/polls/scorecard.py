"""What a backtest found: each forecast beside its result, and the scores."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from groundswell.errors import InputError, unknown
from groundswell.options import one_of
from groundswell.polls.seats.forecast import Coalitions
from groundswell.polls.seats.rules import SeatOptions
from groundswell.polls.seats.scorecard import SeatBacktest, backtest_seats
from groundswell.polls.text import MODELS, horizon, plain_table, with_remarks
from groundswell.summaries import records

if TYPE_CHECKING:
    from groundswell.present.polls import BacktestPlots

COVERAGE_LEVELS = (0.5, 0.8, 0.9, 0.95, 0.99)


@dataclass(frozen=True, eq=False)
class Forecast:
    """Our ``draws`` of one election, one column a series, made ``days`` before it."""

    date: pd.Timestamp
    days: int
    draws: pd.DataFrame
    result: pd.Series
    parts: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Backtest:
    """What `backtest` found.

    Attributes
    ----------
    elections
        ``date, series, model, result, mean, sd, lower, upper, error, covered, days, crps, rank``:
        one row for each result, model and horizon. ``rank`` is the share of draws below the
        result. The simple average has no interval, and its CRPS is its absolute error.
    leads, blocs
        The same for the gap between the two parties expected to be largest, and for each bloc.
    next_polls
        ``election, date, pollster, series, model, share, mean, sd, error, log_score``: one row for
        each poll of the year before an election, and each model.
    skipped
        Why an election was not scored, by its date and the days ahead.
    """

    elections: pd.DataFrame
    leads: pd.DataFrame
    blocs: pd.DataFrame
    next_polls: pd.DataFrame
    forecasts: tuple[Forecast, ...]
    skipped: Mapping[tuple[str, int], str]
    level: float
    dropped: dict[str, int]
    notes: tuple[str, ...]

    @property
    def days(self) -> list[int]:
        """The horizons that were scored, shortest first."""
        return sorted(self.elections["days"].unique().tolist())

    def at(self, days: int) -> "Backtest":
        """The part of this test that was made so many days ahead."""
        if days not in self.days:
            raise unknown("horizon", days, self.days)
        parties, leads, blocs = (table[table["days"] == days] for table in self._scored.values())
        return replace(
            self,
            elections=parties,
            leads=leads,
            blocs=blocs,
            next_polls=self.next_polls if days == self.days[0] else self.next_polls[:0],
            forecasts=tuple(each for each in self.forecasts if each.days == days),
        )

    @property
    def _scored(self) -> dict[str, pd.DataFrame]:
        return {"parties": self.elections, "leads": self.leads, "blocs": self.blocs}

    def summary(self, by: str | None = None, *, of: str = "parties") -> pd.DataFrame:
        """Each model's mean absolute error and CRPS in points, coverage, and next-poll scores.

        ``by`` may be ``"series"``, ``"date"`` or ``"days"``, for a row for each of them too.
        Several horizons are never averaged together: each gets its own rows. ``of`` may be
        ``"leads"`` or ``"blocs"``.
        """
        votes = self._scored[one_of("of", of, self._scored)]
        keys = [one_of("by", by, ("series", "date", "days"))] if by else []
        keys = list(dict.fromkeys(["days"] * (len(self.days) > 1) + keys + ["model"]))
        table = (
            votes.assign(error=votes["error"].abs())
            .groupby(keys, sort=False)
            .agg(
                results=("error", "count"),
                mae=("error", "mean"),
                coverage=("covered", "mean"),
                crps=("crps", "mean"),
            )
        )
        if of != "parties":
            return table
        polls = self.next_polls
        polls = polls.assign(error=polls["error"].abs(), date=polls["election"], days=self.days[0])
        scores = polls.groupby(keys).agg(
            polls=("error", "count"),
            next_poll_mae=("error", "mean"),
            log_score=("log_score", "mean"),
        )
        return table.join(scores)

    def coverage(self) -> pd.DataFrame:
        """``of, days, model, level, results, coverage``: how often intervals of each level held."""
        rows = [
            (of, days, model, level, len(ranks), np.mean(abs(ranks - 0.5) <= level / 2))
            for of, table in self._scored.items()
            for (days, model), ranks in table.dropna(subset="rank").groupby(
                ["days", "model"], sort=False
            )["rank"]
            for level in COVERAGE_LEVELS
        ]
        return pd.DataFrame(rows, columns=["of", "days", "model", "level", "results", "coverage"])

    def seats(
        self, seats: int, *, coalitions: Coalitions | None = None, **system: Unpack[SeatOptions]
    ) -> SeatBacktest:
        """Score the seats of each forecast, as `PollFit.seats` gives them."""
        return backtest_seats(self, seats, coalitions, system)

    def _check_level(self, level: float | None) -> None:
        if level not in (None, self.level):
            raise InputError(f"This backtest has level={self.level}. Run it again with {level}.")

    def tables(self, *, level: float | None = None) -> dict[str, pd.DataFrame]:
        """Every table, by name. ``level`` can only be the one that the test was run with."""
        self._check_level(level)
        return {
            "summary": self.summary().reset_index(),
            "elections": self.elections.copy(),
            "next_polls": self.next_polls.copy(),
            "coverage": self.coverage(),
        } | {of: self._scored[of].copy() for of in ("leads", "blocs") if len(self._scored[of])}

    def to_dict(self, *, level: float | None = None) -> dict[str, Any]:
        """The summary and each election's estimates, as plain JSON values."""
        tables = self.tables(level=level)
        found = {
            "kind": "backtest",
            "level": self.level,
            **{name: records(table) for name, table in tables.items() if name != "next_polls"},
            "dropped": self.dropped,
            "notes": self.notes,
        }
        return dict(json.loads(json.dumps(found, default=float)))

    @property
    def plot(self) -> "BacktestPlots":
        """The figures, as ``test.plot.<name>(ax=...)``."""
        from groundswell.present.polls import BacktestPlots

        return BacktestPlots(self)

    def _repr_html_(self) -> str:
        from groundswell.present.report.folder import notebook_card

        return notebook_card(self)

    def __repr__(self) -> str:
        return self.describe()

    def describe(self, *, level: float | None = None) -> str:
        """The scores, each election's errors, and what was left out."""
        self._check_level(level)
        when = horizon(self.days[0]) if len(self.days) == 1 else "by days ahead"
        blocks = [
            f"{of.capitalize()} {when}, with {100 * self.level:g}% intervals\n"
            + plain_table(self.summary(of=of).reset_index(), 3)
            for of, table in self._scored.items()
            if len(table)
        ]
        ours = self.coverage().query("model == @MODELS[0]")
        held = ours.pivot(index=["of", "days"], columns="level", values="coverage")
        by_date = self.summary("date")["mae"].unstack()[list(MODELS)]
        blocks += [
            "How often our intervals held\n"
            + plain_table(held.rename(columns="{:.0%}".format).reset_index(), 2),
            "Mean absolute error at each election, in points\n"
            + plain_table(by_date.reset_index(), 2),
        ]
        return with_remarks(blocks, self)
