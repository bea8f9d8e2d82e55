"""Ordered, unordered and numeric fits against mgcv, and as the work grows."""

import os
import subprocess
import tracemalloc
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from measure import SCRATCH, Race, duration, gss, markdown, once, races, timed, verdict
from peers.packages import rscript

import groundswell as gs

_SCRIPT = Path(__file__).parents[1] / "peers/mgcv_answers.R"


def _mgcv(family: str, rows: pd.DataFrame) -> pd.DataFrame:
    given, found = SCRATCH / "rows.csv", SCRATCH / "mgcv.csv"
    rows.to_csv(given, index=False)
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    subprocess.run([rscript(), _SCRIPT, family, given, found], check=True, env=one_thread)
    return pd.read_csv(found)


def against_mgcv(quick: bool) -> str:
    """Several answers and numeric answers against mgcv.

    mgcv has splines as flexible as our curves, a tensor term and a random effect for year, and is
    timed once inside R. Its multinom family takes respondents, so both sides get every 20th,
    unweighted, which favours it: our time hardly grows with their number. For the numeric item it
    gets the cells' means. Ours runs from the data frame to 4,000 draws. The gap is between the two
    estimates of the last answer's chance, or of the mean.
    """
    rows = []
    for item, kind, codes in (
        ("premarsx", "ordered", range(1, 5)),
        ("relig", "categories", range(1, 5)),
    ):
        used = gss()[["year", "age", item]][:: 100 if quick else 20].dropna()
        used = used[used[item].isin(codes)].astype(int)
        seconds, fit = timed(
            partial(gs.fit_cohorts, used, item, **{kind: codes}), 1 if quick else 3
        )
        theirs = _mgcv("multinom", used.assign(cohort=used.year - used.age, answer=used[item] - 1))
        ours = fit.predict(used)["mean"].to_numpy()[len(codes) - 1 :: len(codes)]
        gap = f"mean gap {100 * np.abs(ours - theirs['mean']).mean():.2f} points"
        rows.append(Race(f"{kind}, {item}", seconds, theirs.seconds[0], 2, gap))
    seconds, fit = timed(partial(gs.fit_cohorts, gss(), "educ", numeric=True), 1 if quick else 5)
    cells = fit.cells.rename(columns={"observed": "answer"})
    theirs = _mgcv("gaussian", cells)
    gap = np.abs(fit.predict(cells)["mean"] - theirs["mean"]).mean()
    rows.append(Race("numeric, educ", seconds, theirs.seconds[0], 2, f"mean gap {gap:.3f} years"))
    return races(rows)


def _fit_and_tables(years: int = 40, step: int = 2, answers: int = 2, **options):
    survey = gs.simulate_survey(
        years=range(1950, 1950 + years, step), respondents=1000, categories=3
    )
    blurred = survey["answer"] + np.random.default_rng(1).normal(0, 0.5, len(survey))
    survey["answer"] = pd.qcut(blurred, answers, labels=False)
    options |= {"ordered": range(answers)} if "categories" not in options else {}
    return lambda: gs.fit_cohorts(survey, "answer", **options).tables()


def _seconds_and_megabytes(work, repeats: int) -> tuple[float, float]:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return median(once(work)[0] for _ in range(repeats)), peak / 1e6


def scaling(quick: bool) -> str:
    """Cohort fits as the work grows.

    Each time is for a default fit of a simulated survey, and all of its tables. Memory is the peak
    of what they allocate. Twenty answers have 19 times the curves of two.
    """
    pairs = {
        "50 to 160 yearly surveys": (10, {"years": 50, "step": 1}, {"years": 160, "step": 1}),
        "2 to 20 ordered answers": (15, {}, {"answers": 20}),
        "2 to 20 unordered answers": (
            15,
            {"categories": range(2)},
            {"answers": 20, "categories": range(20)},
        ),
        "4,000 to 40,000 draws": (15, {}, {"draws": 40_000}),
    }
    rows = []
    for case, (target, *sizes) in pairs.items():
        (small, least), (large, most) = (
            _seconds_and_megabytes(_fit_and_tables(**size), 1 if quick else repeats)
            for size, repeats in zip(sizes, (5, 1), strict=True)
        )
        ratio, memory = large / small, f"{least:.0f} to {most:.0f} MB"
        times = duration(small), duration(large), f"{ratio:.1f}"
        rows.append([case, *times, target, verdict(ratio <= target), memory])
    return markdown(["Case", "Small", "Large", "Times as long", "At most", "", "Memory"], rows)
