"""Forecasts of 81 elections in 13 countries and 8 German states. Run: python -m studies.world

Each fit has up to 13 years of polls that ended at least 1, 30, 100 or 300 days before the
election, and all earlier results. ``reference/world_backtest.csv`` lists the forecasts, with the
scores of release 0.1.0. A lead is the gap between the two parties expected to be largest.
"""

import argparse
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from studies.common import SHARED, show

import groundswell as gs

LEVELS = (0.5, 0.9, 0.99)


def cases() -> Iterator[tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]]:
    """The reference's rows for one forecast, and the polls and results that it may use."""
    wanted = pd.read_csv(SHARED / "reference/world_backtest.csv")
    for country, forecasts in wanted.groupby("country"):
        polls = pd.read_csv(SHARED / f"data/elections/{country}.csv")
        results = pd.read_csv(SHARED / f"data/elections/{country}_results.csv")
        for (date, days), rows in forecasts.groupby(["date", "days"]):
            ahead = (pd.Timestamp(date) - pd.to_datetime(polls["end"])).dt.days
            yield rows, polls[ahead.between(days, 13 * 365.25)], results[results["date"] < date]


def crps(draws: np.ndarray, result: float) -> float:
    count = len(draws)
    spread = np.sort(draws) @ (2 * np.arange(count) + 1 - count) / count**2
    return np.abs(draws - result).mean() - spread


def score(
    rows: pd.DataFrame, polls: pd.DataFrame, results: pd.DataFrame, method: str
) -> pd.DataFrame:
    parties = rows[rows["series"] != "lead"].set_index("series")
    until = rows["date"].iloc[0]
    draws = gs.fit_polls(
        polls, list(parties.index), results=results, until=until, method=method
    ).draws_on()
    if len(parties) > 1:
        first, second = parties["mean"].nlargest(2).index
        draws["lead"] = draws[first] - draws[second]
    own = [(draws[row.series].to_numpy(), row.result) for row in rows.itertuples()]
    return rows.assign(
        our_mean=[each.mean() for each, _ in own],
        our_rank=[(each < result).mean() for each, result in own],
        our_crps=[crps(*pair) for pair in own],
    )


def summary(scored: pd.DataFrame) -> pd.DataFrame:
    table = pd.DataFrame(
        {
            "days": scored["days"],
            "error": (scored["our_mean"] - scored["result"]).abs(),
            "simple average's": (scored["average"] - scored["result"]).abs(),
            "CRPS": scored["our_crps"],
            "0.1.0's CRPS": scored["crps"],
        }
        | {f"{p:.0%} hold": 100 * ((scored["our_rank"] - 0.5).abs() <= p / 2) for p in LEVELS}
    )
    both = pd.concat([table, table.assign(days="all")])
    return both.groupby("days", sort=False).mean().dropna(axis=1).round(3).reset_index()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", choices=["exact", "laplace"], default="exact")
    parser.add_argument("--save", metavar="FILE", help="keep every forecast's scores, as CSV")
    arguments = parser.parse_args()
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        scored = pd.concat([score(*case, arguments.method) for case in cases()]).sort_values("days")
    if arguments.save:
        scored.to_csv(arguments.save, index=False)
    for rows in (scored["series"] != "lead", scored["series"] == "lead"):
        show(summary(scored[rows]))


if __name__ == "__main__":
    main()
