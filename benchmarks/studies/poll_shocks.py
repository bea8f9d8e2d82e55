"""Real shocks as they happened, and weekly refits. Run: python -m studies.poll_shocks"""

import argparse
import warnings
from collections import Counter

import numpy as np
import pandas as pd
from studies.common import shared, show

import groundswell as gs

GERMAN = ["CDU_CSU", "SPD", "GRUENE", "FDP", "LINKE", "AfD"]
SHOCKS = [
    ("germany", GERMAN, "SPD", "2017-02-04", 26.4),
    ("germany", GERMAN, "CDU_CSU", "2020-03-26", 31.4),
    ("sweden", ["M", "L", "C", "KD", "S", "V", "MP", "SD"], "S", "2020-04-08", 29),
]


def read(name: str) -> pd.DataFrame:
    return pd.read_csv(shared(f"data/{name}.csv"), parse_dates=["end"])


def years_to(polls: pd.DataFrame, date, years: int) -> pd.DataFrame:
    return polls[polls["end"].between(pd.Timestamp(date) - pd.DateOffset(years=years), date)]


def means(fit, date=None) -> pd.Series:
    return fit.latest(date).set_index("series")["mean"]


def shocks() -> None:
    rows = []
    for country, series, name, date, least in SHOCKS:
        fit = gs.fit_polls(years_to(read(f"polls/{country}"), date, 4), series)
        stood = fit.history(pd.Timestamp(date) - pd.Timedelta(days=60)).groupby("series").last()
        rows.append([name, date, least, round(means(fit)[name], 1), round(stood["mean"][name], 1)])
    show(pd.DataFrame(rows, columns=["series", "date", "target", "fit", "history()"]))

    polls, parties = read("polls/australia"), ["ALP", "LNP", "GRN"]
    term, eve = years_to(polls, "2016-06-30", 3), "2015-09-13"
    declared = gs.fit_polls(term, parties, events={"2015-09-14": "Turnbull"})
    gap = (means(declared, eve) - means(declared.as_of(eve))).abs().max()
    print(f"The day before Turnbull, with the event declared, is within {gap:.2f} of a fit to then")

    after = polls[polls["end"] > "2025-05-03"]
    results = pd.read_csv(shared("data/polls/australia_results.csv"))
    error = gs.fit_polls(after, parties, results=results).shared_error().iloc[0]
    print(f"Labor's error from later polls alone: {error['mean']:.1f} ± {error['sd']:.1f}")

    term, quick = read("polls/australia_2022_2025"), {"method": "laplace"}
    before = means(gs.fit_polls(term, parties, **quick))
    typed = (
        term.assign(**{name: term[name] + slip * (term.index == row)})
        for row in term.index[-5:]
        for name, slip in (("ALP", -15), ("ALP", 15), ("LNP", -15), ("GRN", 15))
    )
    moved = max(
        (means(gs.fit_polls(each, parties, **quick)) - before).abs().max() for each in typed
    )
    print(f"A recent poll mistyped by 15 points moves the estimate by at most {moved:.2f}\n")


def weekly(most: int | None) -> None:
    """Each country's last four years, for every week in which a poll ended, or for a sample."""
    files = sorted(shared("data").glob("*/*_results.csv"))
    outcomes, rng = Counter(), np.random.default_rng(0)
    for path in (path for path in files if not path.name.startswith("us_")):
        polls = read(f"{path.parent.name}/{path.stem.removesuffix('_results')}")
        results = pd.read_csv(path)
        weeks = (polls["end"] + pd.offsets.Week(weekday=6)).unique()
        for week in rng.permutation(weeks)[:most]:
            known = years_to(polls, week, 4)
            names = [n for n in results.columns[1:] if n in known and known[n].notna().any()]
            names = [name for name in names if name != "OTH" and "2pp" not in name]
            try:
                fit = gs.fit_polls(known, names, results=results, until=week, elections=[])
                outcomes.update(each.sampler for each in fit.diagnostics.values())
                outcomes["fits"] += 1
            except gs.GroundswellError as error:
                outcomes[f"{path.stem} {week:%Y-%m-%d}: {error}"] += 1
    show(pd.DataFrame(outcomes.items(), columns=["outcome", "count"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weeks", type=int, help="refit only so many weeks of each country")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    shocks()
    weekly(arguments.weeks)


if __name__ == "__main__":
    main()
