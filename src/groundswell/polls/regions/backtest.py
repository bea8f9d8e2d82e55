"""How the regional model would have done at past elections, knowing only what was known then."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from groundswell.errors import InputError, listing
from groundswell.options import one_of
from groundswell.polls.dates import show, to_dates, to_days
from groundswell.polls.regions.country import Country
from groundswell.polls.regions.data import checked_tables, prepared
from groundswell.polls.regions.fit import RegionalFit
from groundswell.polls.regions.fitting import fit_regions
from groundswell.polls.regions.options import resolve_regional
from groundswell.polls.seats.by_region import ONE_EACH, RegionalSeats
from groundswell.polls.seats.forecast import Coalitions, count_votes
from groundswell.polls.seats.rules import SeatOptions
from groundswell.polls.seats.scorecard import SeatBacktest, scored
from groundswell.polls.text import plain_table, with_remarks
from groundswell.progress import progress
from groundswell.summaries import records

if TYPE_CHECKING:
    from groundswell.present.polls.seat_backtest import RegionalBacktestPlots

_LAST_POLL_WITHIN = 60


@dataclass(frozen=True, eq=False, repr=False)
class RegionalBacktest:
    """What `backtest` found, given a ``region``.

    Attributes
    ----------
    elections
        ``date, region, series, mean, sd, lower, upper, days, result, error, covered, chance, won``.
        ``chance`` is that of having most votes in the region.
    forecasts
        For each election and horizon: the days ahead, the fit, and the result by region.
    """

    elections: pd.DataFrame
    forecasts: tuple[tuple[int, RegionalFit, pd.DataFrame], ...]
    level: float
    dropped: dict[str, int]
    notes: tuple[str, ...]

    @property
    def distinct(self) -> pd.DataFrame:
        """``elections``, without the second of two parties whose errors only mirror each other."""
        mirrored = [fit for _, fit, _ in self.forecasts if fit.posterior.mirrored]
        seconds = [fit.series[fit.options.joined[1]] for fit in mirrored]
        everywhere = len(mirrored) == len(self.forecasts)
        return self.elections[~self.elections["series"].isin(seconds * everywhere)]

    def summary(self, by: str | None = None) -> pd.DataFrame:
        """Errors in points, coverage, and the Brier score of each party's winning, by horizon.

        ``by`` may be ``"series"``, ``"region"`` or ``"date"``, for a row for each of them too.
        """
        table = self.elections if by == "series" else self.distinct
        keys = ["days", *([one_of("by", by, ("series", "region", "date"))] if by else [])]
        scores = table[keys].assign(
            mae=table["error"].abs(),
            rmse=table["error"] ** 2,
            coverage=table["covered"],
            brier=(table["chance"] - table["won"]) ** 2,
        )
        grouped = scores.groupby(keys)
        found = pd.concat([grouped.size().rename("results"), grouped.mean()], axis=1)
        return found.assign(rmse=np.sqrt(found["rmse"]))

    def seats(
        self, seats: Any, *, coalitions: Coalitions | None = None, **system: Unpack[SeatOptions]
    ) -> SeatBacktest:
        """Score the seats of each forecast, as `RegionalFit.seats` gives them.

        A column of seats is read from the election that is being forecast.
        """
        counted, named = [], dict[str, tuple[str, ...]]()
        for days, fit, result in self.forecasts:
            own = isinstance(seats, str) and seats != ONE_EACH and seats in result
            house = fit.seats(result[seats] if own else seats, coalitions=coalitions, **system)
            named |= house.named
            shares = np.nan_to_num(result[list(fit.series)].to_numpy(float).T)[..., None]
            nation = fit.posterior.nation(shares)
            if isinstance(house, RegionalSeats):
                real = house.count(shares, nation).outcome
            else:
                votes = pd.DataFrame(nation.T, columns=fit.series)
                real = count_votes(votes, house.house, house.rules, house.parties)
            counted.append((house.date, days, house.house, house.outcome, real))
        return scored(self, counted, named, house.rules)

    def tables(self, *, level: float | None = None) -> dict[str, pd.DataFrame]:
        """Every table, by name. ``level`` can only be the one that the test was run with."""
        if level not in (None, self.level):
            raise InputError(f"This backtest has level={self.level}. Run it again with {level}.")
        return {"summary": self.summary("date").reset_index(), "elections": self.elections.copy()}

    def to_dict(self, *, level: float | None = None) -> dict[str, Any]:
        """Every table, as plain JSON values."""
        tables = {name: records(table) for name, table in self.tables(level=level).items()}
        about = {"level": self.level, "dropped": self.dropped, "notes": self.notes}
        return dict(json.loads(json.dumps({"kind": "regional backtest", **tables, **about})))

    def describe(self, *, level: float | None = None) -> str:
        """The scores, overall and at each election, and what was left out."""
        blocks = [
            f"The regions, with {100 * self.level:g}% intervals\n"
            + plain_table(self.summary().reset_index(), 3),
            "At each election\n" + plain_table(self.tables(level=level)["summary"], 3),
        ]
        return with_remarks(blocks, self)

    @property
    def plot(self) -> RegionalBacktestPlots:
        """The figures, as ``test.plot.<name>(ax=...)``."""
        from groundswell.present.polls.seat_backtest import RegionalBacktestPlots

        return RegionalBacktestPlots(self, level=self.level)

    def __repr__(self) -> str:
        return self.describe()


def backtest_regions(
    polls: Any,
    series: Any,
    results: Any,
    horizons: Sequence[int],
    since: float,
    level: float,
    given: Mapping[str, Any],
) -> RegionalBacktest:
    """What `backtest` does when it is given a ``region``."""
    options, regional = resolve_regional(series, given)
    data = checked_tables(polls, results, options, regional)
    ended, voted = to_days(data.polls["end"]), to_days(data.results["date"])
    tested = [(ahead, day) for ahead in horizons for day in np.unique(voted)[1:] if day >= since]
    forecasts, tables, skipped = [], [], []
    for ahead, day in progress(tested, "forecasts"):
        known, earliest = ended <= day - ahead, day - ahead - max(ahead, _LAST_POLL_WITHIN)
        recent = data.polls[known & (ended > max(earliest, voted[voted < day].max()))]
        polled = tuple(name for name in options.series if recent[name].notna().any())
        if not polled:
            skipped.append(f"{show(day)} ({ahead} ahead)")
            continue
        then = replace(options, series=polled, until=show(day), elections=(show(day),))
        before = replace(data, polls=data.polls[known], results=data.results[voted < day])
        before = prepared(before, then, regional)
        fit = RegionalFit(before, then, regional, fit_regions(Country(before, then, regional)))
        result = data.results[voted == day].set_index(regional.region).reindex(list(fit.regions))
        if options.undecided == "rescale":
            parts = list(options.parts)
            result[parts] = result[parts].div(result[parts].sum(axis=1) / 100, axis=0)
        forecasts.append((ahead, fit, result))
        tables.append(_score(fit, result, level).assign(date=to_dates(day), days=ahead))
    if not forecasts:
        raise InputError(
            "No result has both an earlier result and a recent poll before it, so there is "
            "nothing to test. Check the dates of the results, and days (--days)."
        )
    notes = [
        *data.notes,
        *[f"Not scored, with no recent poll: {listing(skipped)}."] * bool(skipped),
    ]
    table = pd.concat(tables, ignore_index=True)
    return RegionalBacktest(table, tuple(forecasts), level, dict(data.dropped), tuple(notes))


def _score(fit: RegionalFit, result: pd.DataFrame, level: float) -> pd.DataFrame:
    table = fit.latest(region=fit.regions, level=level)
    keys = pd.MultiIndex.from_frame(table[["region", "series"]])
    shares = result[list(fit.series)]
    actual = shares.stack().reindex(keys).to_numpy(float)
    inside = ((table["lower"] <= actual) & (actual <= table["upper"])).astype(float)
    table = table.assign(result=actual, error=table["mean"] - actual, covered=inside)
    chance = won = np.full(len(table), np.nan)
    if fit.options.joined:
        chance = fit.leaders().set_index(["region", "series"])["chance"].reindex(keys).to_numpy()
        best = shares.iloc[:, fit.options.joined].max(axis=1)[table["region"]].to_numpy()
        won = (actual == best).astype(float)
    return table.assign(chance=chance, won=won).dropna(subset="result")
