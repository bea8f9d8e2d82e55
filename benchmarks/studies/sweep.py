"""Default fits of everything in the shared data. Run: python -m studies.sweep [NAME ...]"""

import sys
import time
from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
from studies.common import gss, shared, show
from studies.groups import sweep_cases

import groundswell as gs
from groundswell.cohorts.items import ITEMS

GROUPINGS = ("sex", "race", "degree", "region")
POLL_FILES = ("australia", "germany", "sweden", "us_approval_trump", "us_generic_ballot")


def survey_cases():
    """Every question, for everyone and by group. Unknown ones count their first code."""
    survey = gss()
    for item in survey.columns[survey.columns.get_loc("relig") :]:
        options = {} if item in ITEMS else {"yes": [survey[item].min()]}
        yield item, lambda item=item, options=options: gs.fit_cohorts(survey, item, **options)
        for by in GROUPINGS:
            for code, group in survey.groupby(by):
                yield (
                    f"{item}, {by} {code:.0f}",
                    lambda group=group, item=item, options=options: gs.fit_cohorts(
                        group, item, **options
                    ),
                )


def answer_cases():
    """Every question as ordered, unordered and numeric, on every 40th row, and a few in full."""
    survey = gss()
    for item in survey.columns[survey.columns.get_loc("relig") :]:
        for rows in [survey[::40], *[survey] * (item in ("relig", "attend", "polviews", "happy"))]:
            codes = sorted(rows[item].dropna().unique())
            for kind in ({"ordered": codes}, {"categories": codes}, {"numeric": True}):
                yield (
                    f"{item}, {len(rows)} rows, {next(iter(kind))}",
                    lambda rows=rows, item=item, kind=kind: agreeing(
                        gs.fit_cohorts(rows, item, **kind)
                    ),
                )


def band_cases():
    """The known items with ages in bands, whole and on every 40th row, and the German votes."""
    survey = gss().assign(age=pd.cut(gss()["age"], [17, 29, 44, 64, 120]))
    for item in ITEMS:
        for rows in (survey, survey[::40]):
            yield (
                f"{item}, {len(rows)} rows",
                lambda rows=rows, item=item: agreeing(gs.fit_cohorts(rows, item)),
            )
    table = gs.read_survey(shared("data/surveys/german_votes_by_age_band.csv"))
    year, sex, age, *parties = table.columns
    for party in parties:
        for who in ("Summe", "w"):
            yield (
                f"{party}, {who}",
                lambda party=party, who=who: agreeing(
                    gs.fit_cohorts(table, party, percent=True, year=year, age=age, where={sex: who})
                ),
            )


def agreeing(fit):
    """A survey fit, which must not find fault with itself."""
    if fit.misfit:
        raise gs.InferenceError(fit.misfit)
    return fit


def poll_cases():
    """Every series of every file: whole, and in each term between two elections."""
    for name in POLL_FILES:
        polls = gs.read_polls(shared(f"data/polls/{name}.csv"))
        path = shared(f"data/polls/{name}_results.csv")
        results = gs.read_results(path) if path.exists() else None
        terms = [("all", polls, results, None)]
        dates = [] if results is None else [*results["date"], None]
        for start, end in pairwise(dates):
            inside = (polls["end"] > start) & (polls["end"] < (end or pd.Timestamp.max))
            terms.append(
                (f"from {start:%Y}", polls[inside], results[results["date"] <= start], end)
            )
        for term, some, known, until in terms:
            for series in some.columns[4:][some.iloc[:, 4:].notna().any()]:
                yield (
                    f"{name} {series}, {term}",
                    lambda some=some, series=series, known=known, until=until: gs.fit_polls(
                        some, series, results=known, until=until
                    ),
                )


def region_cases():
    """The states of four elections, every fourth week of their last 32."""
    polls, results = (
        pd.read_csv(shared(f"data/elections/us_states{end}.csv")) for end in ("", "_results")
    )
    options = {"region": "state", "national": "US", "votes": "total_votes", "undecided": "rescale"}
    for election in results["date"].unique()[1:]:
        known = results[results["date"] < election]
        for day in pd.date_range(end=election, periods=9, freq="28D"):
            some = polls[pd.to_datetime(polls["end"]) < day]
            yield (
                f"states, {day.date()}",
                lambda some=some, known=known, election=election: gs.fit_polls(
                    some, ["dem", "rep"], results=known, until=election, **options
                ),
            )


def run(cases) -> dict:
    outcomes, seconds = Counter(), []
    for name, fit in cases:
        start = time.perf_counter()
        try:
            diagnostics = fit().diagnostics
            each = diagnostics if isinstance(diagnostics, dict) else {name: diagnostics}
            outcomes.update(one.sampler for one in each.values())
        except gs.GroundswellError as error:
            outcomes["refused" if isinstance(error, gs.InputError) else "FAILED"] += 1
            print(f"{name}: {error}", file=sys.stderr)
        seconds.append(time.perf_counter() - start)
    return {
        "fits": len(seconds),
        "outcomes": ", ".join(f"{count} {what}" for what, count in outcomes.most_common()),
        "median": f"{np.median(seconds):.2f} s",
        "slowest": f"{max(seconds):.1f} s",
    }


if __name__ == "__main__":
    studies = {"gss": survey_cases, "answers": answer_cases, "polls": poll_cases}
    studies |= {"regions": region_cases, "bands": band_cases, "groups": sweep_cases}
    show(pd.DataFrame([{"data": name} | run(studies[name]()) for name in sys.argv[1:] or studies]))
