"""Posteriors of the demo and of simulated surveys, by NUTS on `fit.to_pymc()`.

Run ``python -m studies.references`` to compare the default method with the stored references, or
``python -m studies.references make [NAME ...]`` to make them again after a change of model.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from studies.common import show
from studies.groups import small_crossed_survey

import groundswell as gs

FOLDER = Path(__file__).resolve().parents[2] / "tests/engine/references"
# In posterior sds for means, and relative for sds. The classic model's references use the same.
MEANS, WIDTHS, SCALES = 0.12, 0.15, 0.15
_POINTS = 40


def simulated(respondents: int, categories: int = 2, **options) -> pd.DataFrame:
    survey = gs.simulate_survey(
        years=range(1996, 2021, 4), respondents=respondents, categories=categories, **options
    )
    return survey[survey["age"] < 60]


def polarising(respondents: int) -> pd.DataFrame:
    """Four ordered answers, whose middle two drain into the ends as the years pass."""
    survey = simulated(respondents, 4)
    moves = np.random.default_rng(1).random(len(survey)) < (survey["year"] - 1996) / 60
    return survey.assign(answer=survey["answer"].mask(moves, survey["answer"] // 2 * 3))


def percentages() -> pd.DataFrame:
    survey = simulated(3000)
    bands = pd.cut(survey["age"], [17, 24, 34, 44, 59], labels=["18-24", "25-34", "35-44", "45-59"])
    shares = survey.groupby(["year", bands.astype(str)])["answer"].mean()
    return (100 * shares).round(1).reset_index()


CASES = {
    "demo": lambda: (
        gs.demo_survey().query("year >= 2000 and 1940 <= cohort < 1980"),
        "abany",
        {"trials": "abany_asked", "preset": "classic"},
    ),
    "party": lambda: (
        gs.demo_respondents().query("year >= 1990 and age < 50")[::10],
        "party",
        {"ordered": ["Democrat", "Independent", "Republican"]},
    ),
    "rare": lambda: (simulated(60, baseline=-2.5), "answer", {}),
    "proportional": lambda: (
        simulated(150, 4),
        "answer",
        {"ordered": range(4), "proportional": True},
    ),
    "ordered": lambda: (polarising(500), "answer", {"ordered": range(4)}),
    "unordered": lambda: (simulated(150, 3), "answer", {"categories": range(3)}),
    "numeric": lambda: (simulated(100, 7), "answer", {"numeric": True}),
    "percent": lambda: (percentages(), "answer", {"percent": True}),
    "pooled": lambda: (small_crossed_survey(200), "answer", {"by": ["a", "b"]}),
}


def summary(name: str, **more) -> pd.DataFrame:
    """The mean and sd of each scale, and of the estimates at points all over the surface."""
    survey, item, options = CASES[name]()
    grid = {} if name == "demo" else {"cadence": 4, "top_code": False}
    fit = gs.fit_cohorts(survey, item, **options, **grid, **more)
    by = options.get("by", [])
    points = fit.surface()[[*by, "cohort", "year"]].drop_duplicates()
    points = points.iloc[np.linspace(0, len(points) - 1, _POINTS).astype(int)]
    names = points["cohort"].astype(str) + " in " + points["year"].astype(str)
    for column in by:
        names += f" and {column} " + points[column].astype(str)
    scales = fit.summary().set_index("scale") if by else fit.summary()
    at = fit.predict(points.set_axis(names))
    table = pd.concat([scales, at])[["mean", "sd"]].rename_axis("quantity")
    table.attrs["checks"] = str(fit.diagnostics)
    return table


def gaps(name: str, **options) -> tuple[float, float, float]:
    """The largest gaps from the reference: in the estimates' means and sds, and in the scales."""
    ours, nuts = (
        summary(name, **options),
        pd.read_csv(FOLDER / f"{name}.csv", index_col=0, comment="#"),
    )
    assert ours.index.equals(nuts.index)
    scale = nuts.index.str.startswith("sigma_")
    means = np.abs(ours["mean"] - nuts["mean"]) / nuts["sd"]
    return (
        means[~scale].max(),
        np.abs(ours["sd"] / nuts["sd"] - 1)[~scale].max(),
        means[scale].max(),
    )


def make(name: str) -> None:
    table = summary(name, method="nuts", draws=6000)
    FOLDER.mkdir(exist_ok=True)
    text = f"# {table.attrs['checks']}\n{table.to_csv(float_format='%.5g', lineterminator=chr(10))}"
    (FOLDER / f"{name}.csv").write_text(text, "utf-8")


if __name__ == "__main__":
    if sys.argv[1:2] == ["make"]:
        for case in sys.argv[2:] or CASES:
            make(case)
    else:
        rows = [[case, *(f"{gap:.3f}" for gap in gaps(case))] for case in sys.argv[1:] or CASES]
        limits = [f"means ({MEANS} sd)", f"sds ({WIDTHS})", f"scales ({SCALES} sd)"]
        show(pd.DataFrame(rows, columns=["fit", *limits]))
