import gc
import pickle

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import groundswell as gs
from groundswell.batch.plan import make_plan
from groundswell.engine.model import Term


def test_fits_and_table_equal_single_fits(survey, quick):
    batch = gs.fit_batch(survey, ["trust", "vote"], by="sex", seed=3, workers=1, **quick)
    assert list(batch)[:4] == ["trust", "trust/sex=1", "trust/sex=2", "vote"]
    alone = gs.fit_cohorts(survey, "vote", seed=3, **quick)
    assert_frame_equal(batch["vote"].surface(), alone.surface(), check_exact=True)
    groups = gs.fit_cohorts(survey, "trust", by="sex", pool=False, seed=3, **quick)
    assert_frame_equal(batch.groups("trust", "sex").difference(), groups.difference())

    table = batch.table()
    assert table.observations["vote"] == len(survey)
    assert table.cells["vote"] == len(survey.groupby(["year", "age"]))
    assert table.observations["vote/sex=2"] == (survey.sex == 2).sum()
    assert table.rows_in_no_group["vote/sex=2"] == 7
    assert table.sigma_year["vote"] == pytest.approx(alone.summary()["mean"]["sigma_year"])
    assert table.min_ess["vote"] == alone.summary().ess.min()


def test_failures_lose_nothing_else(survey, quick):
    items = {"trusts": {}, "trust": {}, "scale": {}, "vote": {"cadense": 2}}
    batch = gs.fit_batch(survey, items, by=["region", "race"], workers=1, **quick)
    assert list(batch) == ["trust", "trust/region=main"]
    expected = {
        "trusts": "Did you mean 'trust'",
        "trust/region=isles": "too small",
        "trust/race": "no column 'race'",
        "scale": "count as yes",
        "vote": "Did you mean 'cadence'",
    }
    assert list(batch.failures) == list(expected)
    for name, why in expected.items():
        assert why in batch.failures[name]
    with pytest.raises(gs.InputError, match="count as yes"):
        batch["scale"]
    assert batch.get("other") is None


def test_an_unreadable_column_fails_only_its_item(file, quick):
    file.write_text(file.read_text().replace("scale", "vote", 1))
    batch = gs.fit_batch(file, ["vote", "trust"], workers=1, **quick)
    assert list(batch) == ["trust"]
    assert "more than one column" in batch.failures["vote"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"items": ["trust", "vote"], "weight": "wieght"}, "Nothing could be fitted.*'weight'"),
        ({"items": ["trust"], "structur": "full"}, "Did you mean 'structure'"),
        ({"items": []}, "empty"),
        ({"items": None}, "none of the known items"),
        ({"items": {"trust": [1]}}, "table of options"),
        ({"items": ["trust"], "workers": 0}, "workers is 0"),
        ({"items": ["trust"], "level": 90}, "level is 90"),
        ({"items": ["trust"], "scheduler": "tcp://127.0.0.1:1"}, "one of workers"),
    ],
)
def test_bad_calls_write_nothing(survey, tmp_path, arguments, message):
    with pytest.raises(gs.InputError, match=message):
        gs.fit_batch(survey, out=tmp_path / "out", **{"workers": 1} | arguments)
    assert not (tmp_path / "out").exists()


def test_plan_precedence(tmp_path):
    path = tmp_path / "plan.toml"
    path.write_text(
        '\ufeffyes = [1]\ncadence = 2\nby = "sex"\nmissing = [9]\nsheet = 2\n'
        "priors = {sigma_year = 0.1}\n[items.trust]\n"
        '[items.ranked]\nitem = "scale"\nordered = [1, 2, 3]\ncadence = 6\nby = []\n'
        "priors = {sigma_cohort = 0.3}\nmissing = [8]\n",
        encoding="utf-8",
    )
    plan = make_plan(None, {"cadence": np.int64(4)}, path)
    trust, ranked = map(plan.request, plan.items)
    assert (trust.by, trust.options["cadence"], trust.options["yes"]) == (["sex"], 4, [1])
    assert trust.options["missing"] == {"trust": [9]}
    assert (ranked.item, ranked.by, plan.reading) == ("scale", [], {"sheet": 2})
    assert ranked.options == {
        "ordered": [1, 2, 3],
        "cadence": 6,
        "missing": {"scale": [8]},
        "priors": {"sigma_year": 0.1, "sigma_cohort": 0.3},
    }
    assert list(make_plan(["ranked"], {}, path).items) == ["ranked"]
    path.write_text("preset = classic")
    with pytest.raises(gs.InputError, match=r"not a TOML plan.*line 1"):
        make_plan(None, {}, path)


def test_users_names_stay_inside_the_folder_and_stay_text(survey, quick, tmp_path):
    odd = survey.rename(columns={"trust": "../../up", "vote": "=1+1"})
    odd["side"] = np.where(odd.sex == 1, "../a", "CON")
    out = tmp_path / "deep/out"
    batch = gs.fit_batch(odd, ["../../up", "=1+1"], by="side", out=out, workers=1, **quick)
    saved = list(tmp_path.rglob("fit.nc"))
    assert len(saved) == len(batch) == 6
    assert all(out in each.resolve().parents for each in saved)
    assert "'=1+1" in set(pd.read_csv(out / "batch.csv").item)


def test_without_out_the_folder_goes_with_the_batch(survey, quick):
    batch = gs.fit_batch(survey, "trust", workers=1, **quick)
    fit, folder = batch["trust"], batch.folder
    del batch
    gc.collect()
    assert not folder.exists()
    assert fit.observations == len(survey)


def test_what_a_worker_receives_does_not_grow_with_respondents(survey, quick, monkeypatch):
    from groundswell.batch import task

    sizes, run = [], task.run_task
    monkeypatch.setattr(task, "run_task", lambda t: sizes.append(len(pickle.dumps(t))) or run(t))
    for copies in (1, 20):
        gs.fit_batch(pd.concat([survey] * copies), "trust", workers=1, **quick)
    assert sizes[1] < sizes[0] + 50


def test_known_items_give_the_reports_counts(shared):
    path = shared / "data/gss/gss_1972_2024.csv.gz"
    batch = gs.fit_batch(path, preset="classic", method="laplace", draws=50, workers=1)
    published = pd.read_csv(shared / "reference/downey_tables.csv", index_col="item")
    columns = ["observations", "cells"]
    assert batch.table()[columns].to_dict() == published[columns].to_dict()


def test_finished_fits_leave_no_model_in_memory(survey, quick):
    gc.collect()
    gc.disable()
    try:
        before = sum(issubclass(type(each), Term) for each in gc.get_objects())
        gs.fit_batch(survey, {"trust": {}, "scale": {"numeric": True}}, workers=1, **quick)
        assert sum(issubclass(type(each), Term) for each in gc.get_objects()) == before
    finally:
        gc.enable()
