"""Cohort models against PyMC, mgcv and pylgm."""

from functools import cache, partial
from typing import Any

import pandas as pd
from measure import Race, gap, gss, once, peer, races, timed
from peers import nuts, packages
from scipy.special import expit
from threadpoolctl import threadpool_limits

import groundswell as gs
from groundswell.engine.pymc_bridge import low_rank_adaptation

ITEMS = ("cappun", "grass", "natenvir", "gunlaw", "homosex")
ADDITIVE = {"structure": "additive", "cadence": 2}
_SCALES = ["sigma_cohort", "sigma_period", "sigma_year"]


def _from_survey(item: str, quick: bool, **options: Any) -> tuple[float, Any]:
    return timed(partial(gs.fit_cohorts, gss(), item, **options), 1 if quick else 9)


def _from_cells(cells: pd.DataFrame, quick: bool, **options: Any) -> tuple[float, Any]:
    fit = partial(gs.fit_cohorts, cells, "successes", trials="trials", **options)
    return timed(fit, 1 if quick else 9)


def _cells(item: str, **options: Any) -> pd.DataFrame:
    return gs.fit_cohorts(gss(), item, method="laplace", **options).cells


def _nuts_race(case: str, seconds: float, fit: Any, run: nuts.Run, target: float) -> Race:
    logits = run.draws("predictor")
    if "cut_points" in run.posterior:
        logits = logits - run.draws("cut_points")[:, -1:]
    cells = fit.cells.drop_duplicates(["cohort", "year"])
    notes = f"our ESS {fit.summary().ess.min():,.0f}, {run}; "
    return Race(case, seconds, run.seconds, target, notes + gap(fit, cells, expit(logits).mean(0)))


@cache
def report_run(quick: bool) -> nuts.Run:
    """The report's formulation on ``cappun``, with the 1,000 tuning steps usual in PyMC."""
    model = nuts.report_model(_cells("cappun", preset="classic"))
    return nuts.sample(model, _SCALES, ["predictor"], quick, tune=1000)


def against_the_report(quick: bool) -> str:
    """The additive model against the report's formulation in PyMC and nutpie.

    Ours runs from the data frame to 4,000 draws. The peer's time is for sampling alone, four
    chains of 1,000 draws on all cores. ESS is the lowest among the scales. The gap is between the
    two posterior means of each cell's probability.
    """
    run = report_run(quick)
    return races([_nuts_race("cappun", *_from_survey("cappun", quick, preset="classic"), run, 500)])


def against_tuned_nuts(quick: bool) -> str:
    """Cohort models against well-tuned nutpie.

    The peer's models are non-centred, with each curve in its eigenbasis: the additive one is
    written from the equations, and the others are `fit.to_pymc()`. Ours runs from the data frame;
    the peer's time is for sampling alone, four chains of 1,000 draws on all cores.
    """
    peer("nutpie")
    tuned = {"tune": 500} | low_rank_adaptation()
    seconds, fit = _from_survey("cappun", quick, preset="classic")
    run = nuts.sample(nuts.tuned_model(fit.cells), _SCALES, ["predictor"], quick, **tuned)
    rows = [_nuts_race("additive, cappun", seconds, fit, run, 20)]
    for name, item, options, kept in (
        ("full", "grass", {}, ["predictor"]),
        (
            "full ordinal",
            "premarsx",
            {"ordered": [1, 2, 3, 4], "proportional": True},
            ["predictor", "cut_points"],
        ),
    ):
        seconds, fit = _from_survey(item, quick, **options)
        run = nuts.sample(fit.to_pymc(), list(fit.summary().index), kept, quick, **tuned)
        rows.append(_nuts_race(f"{name}, {item}", seconds, fit, run, 50))
    return races(rows)


def against_mgcv(quick: bool) -> str:
    """Cohort models against mgcv.

    Both start from the same cells, and mgcv is timed inside R; times are medians. It has P-splines
    with k = 40 and 20 and a random effect for year, and against the full model, an age spline and a
    tensor term too. mgcv plugs in its scales and gives no draws. Our exact fits integrate over the
    scales, and all of ours give 4,000 draws.
    """
    items, rows = ITEMS[:1] if quick else ITEMS, []
    for case, model, cell_options, options in (
        ("additive exact / gam REML", "gam", {"preset": "classic"}, ADDITIVE),
        ("laplace / bam discrete", "bam", {"preset": "classic"}, ADDITIVE | {"method": "laplace"}),
        ("full exact / gam with age and tensor", "tensor", {}, {}),
    ):
        sets = [_cells(item, **cell_options) for item in items]
        theirs = packages.mgcv(model, sets, 1 if quick else 3 if model == "tensor" else 9)
        for item, cells, found in zip(items, sets, theirs, strict=True):
            seconds, fit = _from_cells(cells, quick, **options)
            notes = gap(fit, cells, found.chance.to_numpy())
            rows.append(Race(f"{case}, {item}", seconds, found.seconds.iloc[0], 2, notes))
    return races(rows)


def against_pylgm(quick: bool) -> str:
    """The additive model against pylgm.

    Both integrate over the three scales, from the same cells, rounded because pylgm takes only
    whole counts. It gives no draws. Its Newton tolerance is loosened, which speeds it up.
    """
    rows = []
    for item in ("cappun",) if quick else ("cappun", "natenvir", "gunlaw"):
        cells = _cells(item, preset="classic").round()
        with threadpool_limits(1):
            theirs, result = once(packages.pylgm(cells))
        seconds, fit = _from_cells(cells, quick, **ADDITIVE)
        rows.append(Race(item, seconds, theirs, 40, gap(fit, cells, expit(result.predictive_mean))))
    return races(rows)
