"""Real shocks, parties that trade, and weekly refits. Run: python -m studies.poll_shocks"""

import argparse
import warnings
from collections import Counter
from functools import cache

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


@cache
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


def together() -> None:
    polls, parties = read("polls/australia_2022_2025"), ["ALP", "LNP", "GRN"]
    fit = gs.fit_polls(polls, [*parties, "ALP_2pp", "LNP_2pp"], parts=parties, until="2025-01-15")
    lead, above = fit.lead("ALP_2pp", "LNP_2pp")["chance"], fit.above("ALP_2pp", 50)["chance"]
    print(f"The chance of a two-party lead is {lead:.3f}, and of over 50% {above:.3f}")
    ratios = [trading_ratio(seed) for seed in range(10)]
    print(
        f"A trading pair's sum has {np.min(ratios):.2f} to {np.max(ratios):.2f} times its own sd\n"
    )


def trading_polls(seed: int) -> pd.DataFrame:
    """A and B trade voters, and their total barely moves."""
    rng, days = np.random.default_rng(seed), np.arange(0, 700, 3)
    swap, total, third = np.cumsum(rng.normal(0, [0.45, 0.06, 0.1], (len(days), 3)), axis=0).T
    shares = np.column_stack([27 + swap + total, 27 - swap, 33 + third - total, 13 - third])
    polls = pd.DataFrame(rng.multinomial(1500, shares / 100)[:, :3] / 15, columns=list("ABC"))
    end = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    return polls.assign(pollster=rng.integers(0, 6, len(days)), end=end, sample_size=1500)


def trading_ratio(seed: int) -> list[float]:
    """The sd of the pair's sum over that of its own fit: in the past, today and months ahead."""
    polls = trading_polls(seed)
    options = {"until": "2022-06-01", "elections": [], "method": "laplace", "draws": 2000}
    fit = gs.fit_polls(polls, list("ABC"), **options).derive("AB", ["A", "B"])
    own = gs.fit_polls(polls.assign(AB=polls["A"] + polls["B"]), "AB", **options)
    return [
        np.divide(*(each.draws_on(date, shared_error=error)["AB"].std() for each in (fit, own)))
        for date in ("2021-01-03", "2021-11-29", "2022-03-03", None)
        for error in (True, False)
    ]


def weeks_by_turns() -> list[tuple[str, pd.Timestamp]]:
    """Every week in which a poll ended. Countries take turns, each with its weeks shuffled."""
    rng, found = np.random.default_rng(0), []
    for path in sorted(shared("data").glob("*/*_results.csv")):
        name = f"{path.parent.name}/{path.stem.removesuffix('_results')}"
        if name != "elections/us_states":
            weeks = (read(name)["end"] + pd.offsets.Week(weekday=6)).drop_duplicates()
            found += [
                (k, name, week) for k, week in enumerate(weeks.sample(frac=1, random_state=rng))
            ]
    return [(name, week) for _, name, week in sorted(found)]


def refit(name: str, week: pd.Timestamp) -> list[str]:
    """What came of a default fit to the four years of polls up to that week."""
    polls = years_to(read(name), week, 4)
    results = pd.read_csv(shared(f"data/{name}_results.csv"))
    parties = [n for n in results.columns[1:] if n in polls and polls[n].notna().any()]
    parties = [party for party in parties if party != "OTH" and "2pp" not in party]
    try:
        fit = gs.fit_polls(polls, parties, results=results, until=week, elections=[])
    except gs.GroundswellError as error:
        return [f"{name} {week:%Y-%m-%d}: {error}"]
    return ["fits", *(f"series by {each.sampler}" for each in fit.diagnostics.values())]


def weekly(most: int | None) -> None:
    weeks = weeks_by_turns()
    outcomes = Counter(outcome for week in weeks[:most] for outcome in refit(*week))
    print(f"{len(weeks[:most]):,} of {len(weeks):,} weeks")
    show(pd.DataFrame(outcomes.items(), columns=["outcome", "count"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--weeks", type=int, help="refit only so many weeks, shared among countries"
    )
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    shocks()
    together()
    weekly(arguments.weeks)


if __name__ == "__main__":
    main()
