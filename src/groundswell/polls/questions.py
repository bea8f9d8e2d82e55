"""Questions that are answered inside the draws."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from groundswell.engine.arrays import Floats, Ints
from groundswell.errors import InputError, unknown
from groundswell.polls.dates import parse_date, show, to_dates
from groundswell.polls.estimate import joined_parts
from groundswell.polls.estimates import Estimates
from groundswell.polls.options import PollOptions, names
from groundswell.summaries import summarise


@dataclass(frozen=True, eq=False)
class Questions:
    """The work behind the methods of `PollFit` that have the same names."""

    estimates: Estimates
    options: PollOptions
    shared_error: bool
    level: float

    def day(self, date: Any, option: str = "date") -> int:
        first, last = self.estimates.days[[0, -1]]
        day = last if date is None else parse_date(date, option)
        if not first <= day <= last:
            raise InputError(
                f"{option} is {show(day)}, and the fit runs from {show(first)} to {show(last)}. "
                "Choose a day within it, or refit with a later until."
            )
        return int(day)

    def shares(self, date: Any, option: str = "date") -> Floats:
        """(series, draws) on one day."""
        return self._on_days(np.array([self.day(date, option)]))[:, 0]

    def lead(self, first: Any, second: Any, date: Any) -> pd.Series:
        shares = self.shares(date)
        ahead = self._total(shares, first)
        if second is not None:
            label = f"{_label(first)} over {_label(second)}"
            return self._answer(ahead - self._total(shares, second), 0, label)
        pool = joined_parts(self.options) or range(len(shares))
        rivals = [k for k in pool if self.options.series[k] not in names(first)]
        if not np.isfinite(shares[rivals]).any():
            raise InputError(f"The fit has no other series for {_label(first)} to lead. Fit two.")
        lead = ahead - np.nanmax(shares[rivals], axis=0)
        return self._answer(lead, 0, f"{_label(first)} over the largest other")

    def above(self, side: Any, threshold: float, date: Any) -> pd.Series:
        if not isinstance(threshold, Real) or not 0 <= float(threshold) <= 100:
            raise InputError(f"threshold is {threshold!r}. Give a percentage, from 0 to 100.")
        total = self._total(self.shares(date), side)
        return self._answer(total, threshold, f"{_label(side)} above {threshold:g}%")

    def change(self, since: Any, date: Any) -> pd.DataFrame:
        first, last = self.day(since, "since"), self.day(date)
        if first > last:
            raise InputError(f"since is {show(first)}, after {show(last)}. Give an earlier date.")
        change = self.shares(date) - self.shares(since, "since")
        known = np.isfinite(change[:, 0])
        labels = {"series": pd.Index(self.options.series)[known]}
        table = pd.DataFrame(labels | summarise(change[known], self.level))
        return table.assign(chance=(change[known] > 0).mean(axis=1))

    def paths(self, count: int) -> pd.DataFrame:
        knots, draws = self.estimates.days, self.estimates.opinion.shape[2]
        if not isinstance(count, int | np.integer) or not 1 <= count <= draws:
            raise InputError(f"count is {count!r}. Give a whole number from 1 to {draws}.")
        days = np.arange(knots[0], knots[-1] + 1)
        shares = self._on_days(days, np.arange(count) * draws // count)
        return pd.DataFrame(
            shares.transpose(1, 0, 2).reshape(len(days), -1),
            index=pd.Index(to_dates(days), name="date"),
            columns=pd.MultiIndex.from_product(
                [self.options.series, range(count)], names=["series", "path"]
            ),
        )

    def _on_days(self, days: Ints, picks: slice | Ints = slice(None)) -> Floats:
        return self.estimates.on_days(
            days,
            shared_error=self.shared_error,
            picks=picks,
            bounded=self.options.bounded,
            parts=joined_parts(self.options),
        )

    def _total(self, shares: Floats, side: Any) -> Floats:
        series = self.options.series
        if not names(side):
            raise InputError("A coalition needs at least one series.")
        for name in names(side):
            if name not in series:
                raise unknown("series in this fit named", name, series)
            if np.isnan(shares[series.index(name), 0]):
                raise InputError(f"{name} had not been polled by that date. Choose a later one.")
        return shares[[series.index(name) for name in names(side)]].sum(axis=0)

    def _answer(self, draws: Floats, threshold: float, label: str) -> pd.Series:
        summary = {
            name: float(value[0]) for name, value in summarise(draws[None], self.level).items()
        }
        return pd.Series(summary | {"chance": float((draws > threshold).mean())}, name=label)


def _label(side: Any) -> str:
    return " + ".join(map(str, names(side)))
