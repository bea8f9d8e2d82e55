"""Each table or question, against the fit that it is asked of."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
from measure import duration, markdown, timed

import groundswell as gs
from sections.inputs import POLLS, sizes, survey_file

Questions = dict[str, Callable[[], Any]]


def _asking(fit: Any, calls: dict[str, tuple[Any, ...]]) -> Questions:
    """Each call goes to a fresh copy of the fit, which has no earlier answer to reuse."""

    def ask(name: str) -> Any:
        return getattr(replace(fit), name)(*calls[name])

    return {name: partial(ask, name) for name in calls}


def _cohort_questions(fit: Any, survey: pd.DataFrame) -> Questions:
    plain = ["surface", "summary", "trajectories", "population_trend", "decompose", "forecast"]
    plain += ["cohort_effects", "period_effects", "linear_trends"]
    plain += ["predictive_check", "shrinkage", "residuals"]
    plain += ["age_effects", "interaction"] * (fit.specification.structure == "full")
    return _asking(
        fit,
        dict.fromkeys(plain, ())
        | {
            "predict": (survey[["year", "age"]].dropna(),),
            "cohort_path": (1950,),
            "cohort_difference": (1950, 1980),
            "year_difference": (1990, 2018),
            "linear_split": ({"age": 0},),
        },
    )


def _poll_questions(fit: Any) -> Questions:
    plain = ["trend", "latest", "shared_error", "house_effects", "house_drift", "summary"]
    plain += ["residuals", "pulls", "herding", "paths", "draws_on"]
    first, second = fit.series[:2]
    calls = {
        "lead": (first, second),
        "above": (first, 40),
        "change": (fit.polls.end.median().date(),),
    }
    return _asking(fit, dict.fromkeys(plain, ()) | calls)


def _column(fit_it: Callable[[], Any], questions: Callable[[Any], Questions], repeats: int) -> dict:
    whole, fit = timed(fit_it, repeats)
    column = {"the fit": duration(whole)}
    for name, ask in questions(fit).items():
        seconds = timed(ask, repeats)[0]
        column[f"`{name}`"] = f"{duration(seconds)} ({seconds / whole:.2f})"
        column[f"`{name}`"] += " **LOST**" * (seconds > whole)
    return column


def _table(kind: str, columns: dict[str, dict[str, str]]) -> str:
    return markdown([kind, *columns], pd.DataFrame(columns).fillna("").itertuples())


def against_the_fit(quick: bool) -> str:
    """Each table or question against its fit.

    Median times in Python, with each one's share of the fit's time, which should be at most 1. The
    surveys are every 20th GSS row, the GSS, and ten times its rows; `predict` is for every
    respondent. The polls number 58, 272 and 3,150.
    """
    repeats, cohorts, polls = 1 if quick else 3, {}, {}
    for size in sizes(quick):
        survey = gs.read_survey(survey_file(size), columns=["year", "age", "wtssps", "premarsx"])
        models: dict[str, dict[str, Any]] = {size: {}}
        if size == "usual":
            models |= {"usual, classic": {"preset": "classic"}}
            models |= {"usual, ordered": {"ordered": [1, 2, 3, 4]}}
        for name, options in models.items():
            fit_it = partial(gs.fit_cohorts, survey, "premarsx", **options)
            cohorts[name] = _column(fit_it, partial(_cohort_questions, survey=survey), repeats)
        path, series = POLLS[size]
        fit_it = partial(gs.fit_polls, gs.read_polls(path), series)
        polls[size] = _column(fit_it, _poll_questions, repeats)
    return _table("Cohorts", cohorts) + "\n" + _table("Polls", polls)
