"""Write the files of this folder. Run it with release 0.1.0 on the path, and no later one.

Each fit is saved, and ``expected.json.gz`` records a sample of the rows of each of its tables.
"""

import gzip
import json
import shutil
from pathlib import Path

import numpy as np

import groundswell as gs

HERE = Path(__file__).parent
ROWS = 12
COHORT_QUESTIONS = [
    ("surface", {"noise": False}),
    ("trajectories", {"by": "age", "width": 5}),
    ("decompose", {"yearly": True}),
    ("linear_trends", {}),
    ("residuals", {"by": "year"}),
    ("shrinkage", {}),
]
GROUP_QUESTIONS = [("difference", {}), ("difference", {"of": "surface"}), ("surface", {})]
POLL_QUESTIONS = [
    ("latest", {}),
    ("trend", {"shared_error": False}),
    ("change", {"since": "2020-01-10"}),
    ("paths", {"count": 2}),
    ("herding", {}),
    ("pulls", {"count": 3}),
]


def small_survey():
    survey = gs.simulate_survey(years=range(2000, 2011, 2), respondents=900, categories=3, seed=4)
    survey = survey[survey["age"].between(25, 44)].reset_index(drop=True)
    row = survey.index.to_numpy()
    return survey.assign(
        weight=np.random.default_rng(0).lognormal(0, 0.4, len(row)),
        sex=np.where(row < 3, "other", np.where(row % 2, "male", "female")),
        mode=np.where(survey["year"].ge(2006) & (row % 3 > 0), "web", "phone"),
        stratum=row % 4,
        unit=row // 4 % 5,
    )


def fits():
    survey, counts = small_survey(), gs.demo_survey()
    counts = counts[counts["year"].between(2000, 2010) & counts["cohort"].between(1960, 1975)]
    small = {"draws": 100, "structure": "additive", "cadence": 2}
    yield "yes_no", gs.fit_cohorts(survey, "answer", yes=[2], draws=100)
    yield "classic", gs.fit_cohorts(survey, "answer", yes=[2], preset="classic", draws=100)
    yield "ordered", gs.fit_cohorts(survey, "answer", ordered=[0, 1, 2], draws=100, cadence=2)
    yield "groups", gs.fit_cohorts(survey, "answer", yes=[2], by="sex", **small)
    yield "adjusted", gs.fit_cohorts(survey, "answer", yes=[2], adjust="mode", **small)
    design = {"strata": "stratum", "cluster": "unit"}
    yield "clustered", gs.fit_cohorts(survey, "answer", yes=[2], **design, **small)
    yield "counts", gs.fit_cohorts(counts, "abany", trials="abany_asked", method="laplace", **small)

    made = gs.simulate_polls(
        {"Red": 42, "Blue": 38}, polls=30, pollsters=3, days=50, elections=["2020-01-20"], seed=2
    )
    polls = made.polls.assign(mode=np.where(made.polls.index % 3, "web", "phone"))
    options = {"results": made.results, "effects": {"mode": "phone"}, "until": "2020-02-25"}
    yield "polls", gs.fit_polls(polls, ["Red", "Blue"], draws=100, **options)
    yield "polls_classic", gs.fit_polls(polls, "Red", preset="classic", draws=100)
    yield "polls_gp", gs.fit_polls(polls, "Red", preset="classic", trend="gp", draws=100)


def sample(table):
    table = table.reset_index(drop=table.index.name is None)
    picks = np.unique(np.linspace(0, len(table) - 1, min(ROWS, len(table))).astype(int))
    columns = json.loads(table.iloc[picks].to_json(date_format="iso", double_precision=7))
    columns = {name: list(values.values()) for name, values in columns.items()}
    return {"length": len(table), "rows": picks.tolist(), "columns": columns}


def record(fit):
    kinds = {"CohortFit": COHORT_QUESTIONS, "GroupFits": GROUP_QUESTIONS, "PollFit": POLL_QUESTIONS}
    questions = kinds[type(fit).__name__]
    if questions is COHORT_QUESTIONS:
        born = int(fit.cells["cohort"].median())
        pair = {"cohort": born, "other": born - 2}
        questions = [*questions, ("cohort_path", {"cohort": born}), ("cohort_difference", pair)]
    return {
        "tables": {name: sample(table) for name, table in fit.tables().items()},
        "questions": [
            [name, given, sample(getattr(fit, name)(**given))] for name, given in questions
        ],
    }


if __name__ == "__main__":
    assert gs.__version__ == "0.1.0"
    for name, fit in fits():
        fit.save(HERE / f"{name}.nc")
    shutil.rmtree(HERE / "batch", ignore_errors=True)
    survey = small_survey().query("age < 31 and sex != 'other'")
    options = {"yes": [2], "by": "sex", "structure": "additive", "cadence": 2, "draws": 100}
    gs.fit_batch(survey, {"answer": options}, out=HERE / "batch", workers=1)
    files = sorted(HERE.rglob("*.nc"))
    expected = {path.relative_to(HERE).as_posix(): record(gs.load(path)) for path in files}
    (HERE / "expected.json.gz").write_bytes(gzip.compress(json.dumps(expected).encode(), mtime=0))
