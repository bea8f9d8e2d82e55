"""Write the files of this folder. Run it with release 0.2.0 on the path, and no later one.

There is a fit of each kind that is new in format 2, and ``expected.json.gz`` has a sample of the
rows of each of its tables.
"""

import gzip
import json
import runpy
from pathlib import Path

import pandas as pd

import groundswell as gs

HERE = Path(__file__).parent
FIRST = runpy.run_path(str(HERE.with_name("version_1") / "make.py"))


def fits():
    survey = FIRST["small_survey"]().query("sex != 'other' and age < 37")
    small = {"draws": 100, "structure": "additive", "cadence": 2}
    yield "ordered", gs.fit_cohorts(survey, "answer", ordered=[0, 1, 2], forecast=4, **small)
    yield "categories", gs.fit_cohorts(survey, "answer", categories=[0, 1, 2], **small)
    yield "numeric", gs.fit_cohorts(survey, "answer", numeric=True, adjust="mode", **small)
    bands = pd.cut(survey["age"], [24, 28, 32, 36], labels=["25-28", "29-32", "33-36"])
    table = survey.assign(age=bands, top=100 * survey["answer"].eq(2))
    table = table.groupby(["year", "age"], observed=True, as_index=False)["top"].mean()
    yield "percent", gs.fit_cohorts(table, "top", percent=True, **small)
    counts = survey.groupby(["year", "age", "sex"]).size().reset_index(name="count")
    yield "pooled", gs.fit_cohorts(survey, "answer", yes=[2], by="sex", population=counts, **small)

    shares = {"Red": 42, "Blue": 38, "Green": 15}
    made = gs.simulate_polls(shares, polls=30, pollsters=3, days=50, seed=2)
    fit = gs.fit_polls(made.polls, list(shares), events={"2020-01-25": "Debate"}, draws=100)
    yield "polls", fit.derive("Left", {"Red": 1, "Green": 1})
    yield "seats", fit.seats(101, rule="dhondt", threshold=5)
    made = gs.simulate_regions(shares, regions=4, polls=20, seed=2)
    options = {"region": "region", "national": "National", "votes": "votes", "draws": 100}
    fit = gs.fit_polls(
        made.polls, list(shares), results=made.results, until=made.election, **options
    )
    yield "regional_seats", fit.seats(made.seats, rule="winner-takes-all")


if __name__ == "__main__":
    assert gs.__version__ == "0.2.0"
    expected = {}
    for name, fit in fits():
        fit.save(HERE / f"{name}.nc")
        tables = {title: FIRST["sample"](table) for title, table in fit.tables().items()}
        expected[f"{name}.nc"] = {"tables": tables, "questions": []}
    (HERE / "expected.json.gz").write_bytes(gzip.compress(json.dumps(expected).encode(), mtime=0))
