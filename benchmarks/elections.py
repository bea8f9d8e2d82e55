"""How the poll model's defaults do at 20 elections, and how well they resist bad polls.

Run ``python benchmarks/elections.py``. It reads the polls in ``../shared``.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd

import groundswell as gs

SHARED = Path(__file__).resolve().parents[2] / "shared"


def read(name: str) -> pd.DataFrame:
    return pd.read_csv(SHARED / "data/polls" / f"{name}.csv")


def elections(method: str) -> None:
    """Score the results that the reference table lists."""
    wanted = pd.read_csv(SHARED / "reference/election_backtest.csv", parse_dates=["date"])
    votes, polls = [], []
    began, began_cpu = time.perf_counter(), time.process_time()
    for country, rows in wanted.groupby("country"):
        series, results = rows["series"].unique().tolist(), read(f"{country}_results")
        tested = gs.backtest(
            read(country),
            series,
            results[pd.to_datetime(results["date"]) <= rows["date"].max()],
            parts=[name for name in series if not name.endswith("_2pp")],
            since=rows["date"].min(),
            method=method,
        )
        votes.append(tested.elections.merge(rows[["country", "date", "series"]]))
        polls.append(tested.next_polls.assign(country=country))
    seconds, cpu = time.perf_counter() - began, time.process_time() - began_cpu

    scored = pd.concat([*votes, pd.concat(votes).assign(country="all")])
    table = scored.groupby(["country", "model"]).agg(
        results=("error", "count"),
        mae=("error", lambda error: error.abs().mean()),
        coverage=("covered", "mean"),
    )
    scores = pd.concat(polls).groupby(["country", "model"])["log_score"].mean()
    print(table.assign(next_poll_log_score=scores).round(3).to_string(na_rep="-"))
    count = len(scored.drop_duplicates(["date"]))
    print(f"\n{count} elections in {seconds:.1f} s ({cpu:.1f} s of CPU), method={method}\n")


def last_day(polls: pd.DataFrame, name: str) -> float:
    return gs.fit_polls(polls, name).latest()["mean"][0]


def bad_polls() -> None:
    """The most that one typo among the last ten polls, or a new firm's flood, moves a series."""
    polls = read("australia_2022_2025")
    days = pd.date_range(end=polls["end"].max(), periods=30)
    for name in ("ALP", "LNP", "ALP_2pp"):
        trend = gs.fit_polls(polls, name).trend().set_index("date")["mean"]
        typos = [
            polls.assign(**{name: polls[name] + slip * (polls.index == row)})
            for row in polls.index[-10:]
            for slip in (-15, 15)
        ]
        new = pd.DataFrame({"pollster": "New", "end": days, "sample_size": 1500})
        floods = [
            pd.concat([polls, new.assign(**{name: trend[days].to_numpy() + lean})])
            for lean in (-4, 4)
        ]
        typo, flood = (
            max(abs(last_day(each, name) - trend.iloc[-1]) for each in changed)
            for changed in (typos, floods)
        )
        print(f"{name}: a 15-point typo moves it {typo:.2f}, 30 polls leaning 4 points {flood:.2f}")


def tracker() -> None:
    """A three-day rolling tracker's band, against that of every third release.

    The house effect and shared error are set aside, since they would hide any difference.
    """
    ratios = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        daily = 45 + np.cumsum(rng.normal(0, 0.15, 302)) + rng.normal(0, 2.5, 302)
        start = pd.date_range("2020-01-01", periods=300)
        polls = pd.DataFrame({"pollster": "A", "start": start, "end": start + pd.Timedelta(days=2)})
        polls = polls.assign(sample_size=1200, share=np.convolve(daily, np.ones(3) / 3, "valid"))
        sds = [
            gs.fit_polls(each, "share", house_sd=0.01).trend(shared_error=False)["sd"].mean()
            for each in (polls, polls[::3], polls[1::3], polls[2::3])
        ]
        ratios += [sds[0] / sd for sd in sds[1:]]
    print(
        f"A rolling tracker's interval is {min(ratios):.2f} to {max(ratios):.2f} times its thirds'"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", choices=["laplace", "exact"], default="laplace")
    method = parser.parse_args().method
    if not SHARED.is_dir():
        parser.exit(message="Skipped: this study needs the real polls in ../shared.\n")
    elections(method)
    bad_polls()
    tracker()


if __name__ == "__main__":
    main()
