"""Default fits of everything in the shared data. Run: python -m studies.sweep [NAME ...]

A fit fails if it crashes, hangs, fails its sampler's checks or has estimates that are not finite.
A survey fit must also agree with its own data. The command's exit code is 1 if any fit fails.
"""

import argparse
import signal
import sys
import time
import traceback
import warnings
from collections import Counter
from functools import partial
from itertools import islice, pairwise

import numpy as np
import pandas as pd
from studies.common import gss, shared, show

import groundswell as gs
from groundswell.cohorts.items import ITEMS

# In seconds of processor time, and in standard errors of the surveys' own figures.
HANG, MOST_RMS = 120, 1.25
GROUPINGS = ("sex", "race", "degree", "region")
POOLS = (["sex"], ["region"], ["race", "degree"], ["sex", "race"])
EDGES = [17, 29, 44, 64, 120]
POLL_FILES = ("australia", "germany", "sweden", "us_approval_trump", "us_generic_ballot")
# For each survey but the GSS: its file, options for all of its items, and a column of groups.
SURVEYS = {
    "surveys/anes_thermometers.csv.gz": ({"missing": {"age": [0]}}, "race4"),
    "surveys/gss_racial_tolerance.csv.gz": ({}, "region"),
    "as-found/surveys/ces_cumulative.rda": ({}, "gender"),
    "as-found/surveys/gss_fertil1.csv": ({}, "black"),
    "as-found/surveys/GSS.dat": ({}, None),
    "as-found/surveys/GSS_cumulative.xlsx": ({}, None),
}
OTHER_ITEMS = {
    "therm_dem": {"numeric": True},
    "therm_gop": {"numeric": True},
    "pid7": {"ordered": range(1, 8)},
    "educat": {"categories": range(1, 8)},
    "rac": {"numeric": True},
    "newsint": {"ordered": range(1, 5)},
    "marstat": {"categories": range(1, 7)},
    "hispanic": {"yes": [1]},
    "kids": {"numeric": True},
    "farm": {},
    "sexeduc": {},
    "childs": {"numeric": True},
    "natspac": {"ordered": [1, 2, 3]},
}


def gss_items():
    """Every question, with the options for a yes or no. Unknown ones count their first code."""
    survey = gss()
    for item in survey.columns[survey.columns.get_loc("relig") :]:
        yield item, {} if item in ITEMS else {"yes": [survey[item].min()]}


def kinds(rows, item):
    codes = sorted(rows[item].dropna().unique())
    return {"ordered": codes}, {"categories": codes}, {"numeric": True}


def survey_case(rows, item, about="", **options):
    kind = next((name for name in ("ordered", "categories", "numeric") if name in options), "")
    name = [
        item,
        kind,
        about,
        f"by {options['by']}" if "by" in options else "",
        f"{len(rows)} rows",
    ]
    return ", ".join(filter(None, name)), partial(gs.fit_cohorts, rows, item, **options)


def yes_or_no():
    """Every question, for everyone and for each group of one column, apart."""
    for k, (item, options) in enumerate(gss_items()):
        yield survey_case(gss(), item, **options)
        for code, group in gss().groupby(by := GROUPINGS[k % len(GROUPINGS)]):
            yield survey_case(group, item, f"{by} {code:.0f}", **options)


def other_kinds():
    """Every question as ordered, unordered and numeric, on every 40th row, and a few in full."""
    for item, _ in gss_items():
        for rows in [gss()[::40], *[gss()] * (item in ("relig", "attend", "polviews", "happy"))]:
            for kind in kinds(rows, item):
                yield survey_case(rows, item, **kind)


def designs():
    """The known items in turn with clusters, adjustments and a low top code."""
    choices = [{"strata": "vstrat", "cluster": "vpsu"}, {"adjust": ["mode"]}, {"top_code": 70}]
    for k, item in enumerate(ITEMS):
        yield survey_case(gss(), item, str(choices[k % 3]), **choices[k % 3])
    for options in choices:
        for kind in kinds(gss(), "happy"):
            yield survey_case(gss()[::5], "happy", str(options), **kind, **options)


def bands():
    """Ages in bands, for respondents and for the published German votes."""
    survey = gss().assign(age=pd.cut(gss()["age"], EDGES))
    for item in ITEMS:
        yield from (survey_case(rows, item) for rows in (survey, survey[::40]))
    for kind in kinds(survey, "happy"):
        yield survey_case(survey, "happy", **kind)
        yield survey_case(survey[::10], "happy", by="sex", **kind)
    table = gs.read_survey(shared("data/surveys/german_votes_by_age_band.csv"))
    year, sex, age, *parties = table.columns
    options = {"percent": True, "year": year, "age": age}
    for party in parties:
        yield survey_case(table, party, **options)
        yield survey_case(table, party, "women", where={sex: "w"}, **options)
    yield survey_case(table, parties[0], by=sex, where={sex: ["m", "w"]}, **options)


def pooled():
    """Every question by pooled groups, in full or on every 40th row, and each kind of answer."""
    for k, (item, options) in enumerate(gss_items()):
        yield survey_case(gss()[:: 40 if k % 3 else 1], item, by=POOLS[k % len(POOLS)], **options)
    for item, step, by in ("happy", 1, "race"), ("premarsx", 40, "region"):
        for kind in kinds(gss(), item):
            yield survey_case(gss()[::step], item, by=by, **kind)


def other_surveys():
    """The other files that hold several years, for everyone and by pooled groups."""
    for name, (options, by) in SURVEYS.items():
        survey = gs.read_survey(shared(f"data/{name}"))
        for item in [item for item in OTHER_ITEMS if item in survey]:
            chosen = options | OTHER_ITEMS[item]
            yield survey_case(survey, item, name, **chosen)
            if by and "categories" not in chosen:
                yield survey_case(survey, item, name, by=by, **chosen)


def polls():
    """Every country's parties together: over all its polls, and between each two elections."""
    paths = [shared(f"data/polls/{name}.csv") for name in POLL_FILES]
    paths += [
        path.with_name(path.name.replace("_results", ""))
        for path in sorted(shared("data/elections").glob("*_results.csv"))
        if not path.name.startswith("us_states")
    ]
    for path in paths:
        every, held = gs.read_polls(path), path.with_name(f"{path.stem}_results.csv")
        results = gs.read_results(held) if held.exists() else None
        terms = [("all", every, results, None)]
        for start, end in pairwise([] if results is None else [*results["date"], None]):
            inside = (every["end"] > start) & (every["end"] < (end or pd.Timestamp.max))
            terms.append(
                (f"from {start:%Y-%m}", every[inside], results[results["date"] <= start], end)
            )
        for term, some, known, until in terms:
            series = [name for name in some.columns[4:] if some[name].notna().any()]
            # Two-party shares are of another whole than the parties' own.
            for two_party in (False, True):
                if names := [name for name in series if name.endswith("_2pp") == two_party]:
                    fit = partial(gs.fit_polls, some, names, results=known, until=until)
                    yield f"{path.stem}, {term}, {len(some)} polls of {names}", fit


def regions():
    """The states of four elections, every eighth week of their last 32."""
    every, results = (
        pd.read_csv(shared(f"data/elections/us_states{end}.csv")) for end in ("", "_results")
    )
    options = {"region": "state", "national": "US", "votes": "total_votes", "undecided": "rescale"}
    for election in results["date"].unique()[1:]:
        known = {"results": results[results["date"] < election], "until": election}
        for day in pd.date_range(end=election, periods=5, freq="56D"):
            some = every[pd.to_datetime(every["end"]) < day]
            fit = partial(gs.fit_polls, some, ["dem", "rep"], **known, **options)
            yield f"states, {day.date()}", fit


def checked(fit) -> float:
    """For a survey: how far its own figures lie from the fit's. Any fault is raised."""
    survey = hasattr(fit, "misfit")
    whole = getattr(fit, "everyone", fit)
    table = whole.forecast(5) if survey else fit.latest()
    assert np.isfinite(table[["mean", "lower", "upper"]].to_numpy()).all(), "It is not finite."
    if not survey:
        return np.nan
    assert not fit.misfit, fit.misfit
    z = whole.agreement().query("not respondents < 5")["z"]
    rms = np.sqrt(np.mean(z**2))
    # A handful of surveys can pass the limit by chance.
    assert rms < MOST_RMS + 2 / len(z), f"The surveys lie {rms:.2f} standard errors from the fit."
    return rms


def hung(*_):
    raise TimeoutError(f"It ran for {HANG} s.")


def run(cases) -> dict:
    outcomes, seconds, misses = Counter(), [], []
    for name, make in cases:
        start = time.process_time()
        signal.setitimer(signal.ITIMER_PROF, HANG)
        try:
            fit = make()
            seconds.append(time.process_time() - start)
            misses.append(checked(fit))
            outcomes["passed"] += 1
        except gs.InputError as error:
            outcomes["refused"] += 1
            print(f"Refused: {name}: {error}", file=sys.stderr)
        except Exception:
            outcomes["failed"] += 1
            print(f"FAILED: {name}: {traceback.format_exc(limit=-3)}", file=sys.stderr)
        signal.setitimer(signal.ITIMER_PROF, 0)
    misses = pd.Series(misses).dropna()
    return {
        "fits": outcomes.total(),
        "refused": outcomes["refused"],
        "failed": outcomes["failed"],
        "own data: mean": f"{misses.mean():.2f}" if len(misses) else "",
        "worst": f"{misses.max():.2f}" if len(misses) else "",
        "median time": f"{np.median(seconds):.2f} s",
        "slowest": f"{max(seconds):.1f} s",
    }


STUDIES = [yes_or_no, other_kinds, designs, bands, pooled, other_surveys, polls, regions]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(each.__name__ for each in STUDIES))
    parser.add_argument("--every", type=int, default=1, help="run only every so many fits")
    arguments, rows = parser.parse_args(), []
    signal.signal(signal.SIGPROF, hung)
    warnings.simplefilter("ignore", UserWarning)
    for study in STUDIES:
        if study.__name__ in arguments.names or not arguments.names:
            cases = islice(study(), 0, None, arguments.every)
            rows.append({"data": study.__name__.replace("_", " ")} | run(cases))
            print(f"{rows[-1]}, after {time.process_time():.0f} s", file=sys.stderr)
    show(table := pd.DataFrame(rows))
    sys.exit(int(table["failed"].any()))
