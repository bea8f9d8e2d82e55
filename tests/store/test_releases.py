"""Fits saved by each release open whole. Each ``make.py`` wrote them, with their tables."""

import gzip
import json
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import pytest

import groundswell as gs

FOLDER = Path(__file__).with_name("version_1")
EXPECTED = json.loads(gzip.decompress((FOLDER / "expected.json.gz").read_bytes()))
FILES = [name for name in EXPECTED if not name.startswith("batch/")]
SECOND = FOLDER.with_name("version_2")
EXPECTED_SECOND = json.loads(gzip.decompress((SECOND / "expected.json.gz").read_bytes()))


def assert_as_released(table, expected, name):
    """A table may gain columns, but keeps its rows and their values."""
    assert len(table) == expected["length"], name
    table = table.reset_index(drop=table.index.name is None).iloc[expected["rows"]]
    found = json.loads(table.to_json(date_format="iso", double_precision=7))
    for column, values in expected["columns"].items():
        # Draws are single precision, and sums of them may be taken in another order.
        same = [pytest.approx(v, rel=1e-4, abs=1e-5) if isinstance(v, float) else v for v in values]
        assert list(found[column].values()) == same, f"{name}: {column}"


def assert_whole(fit, expected):
    tables = fit.tables()
    if "cells" in tables:
        tables["cells"] = fit.cells
    for name, table in expected["tables"].items():
        assert_as_released(tables[name], table, name)
    for name, options, table in expected["questions"]:
        assert_as_released(getattr(fit, name)(**options), table, name)


@pytest.mark.parametrize("name", FILES)
def test_a_file_gives_the_same_answers_and_saves_again(name, tmp_path):
    fit = gs.load(FOLDER / name)
    assert_whole(fit, EXPECTED[name])
    assert json.loads(json.dumps(fit.to_dict()))["kind"] in ("cohorts", "groups", "polls")
    fit.save(tmp_path / "again.nc")
    again = gs.load(tmp_path / "again.nc")
    assert str(again) == str(fit)
    for one, other in zip(fit.tables().values(), again.tables().values(), strict=True):
        pd.testing.assert_frame_equal(one, other)


@pytest.mark.parametrize("name", EXPECTED_SECOND)
def test_a_file_of_version_2_gives_the_same_tables(name):
    assert_whole(gs.load(SECOND / name), EXPECTED_SECOND[name])


@pytest.mark.parametrize("name", FILES)
def test_a_file_is_drawn(name):
    plot = gs.load(FOLDER / name).plot
    axes = plt.Figure().subplots()
    (plot.trend if name.startswith("polls") else plot.population_trend)(ax=axes)
    assert axes.lines


@pytest.mark.parametrize("name", ["yes_no", "classic", "ordered_adjusted", "counts"])
def test_a_survey_file_forecasts(name):
    fit = gs.load(FOLDER / f"{name}.nc")
    ahead = fit.forecast(4)
    assert ahead["year"].min() > fit.cells["year"].max()
    assert ahead["mean"].between(ahead["lower"], ahead["upper"]).all()


@pytest.mark.parametrize("name", ["polls", "polls_classic", "polls_gp"])
def test_a_poll_file_is_refitted(name):
    fit = gs.load(FOLDER / f"{name}.nc")
    earlier = fit.as_of("2020-02-10")
    assert len(earlier.polls) < len(fit.polls)
    assert earlier.latest()["mean"].tolist() == pytest.approx(fit.latest()["mean"].tolist(), abs=4)


@pytest.mark.parametrize("name", ["ordered_adjusted", "groups", "polls"])
def test_a_file_gives_a_report(name, tmp_path):
    gs.write_report(gs.load(FOLDER / f"{name}.nc"), tmp_path / "report.html")
    assert "<table" in (tmp_path / "report.html").read_text("utf-8")


def test_a_batch_opens(tmp_path):
    batch = gs.open_batch(shutil.copytree(FOLDER / "batch", tmp_path / "batch"))
    assert list(batch) == ["answer", "answer/sex=female", "answer/sex=male"]
    for name, fit in batch.items():
        assert_whole(fit, EXPECTED[f"batch/{name.replace('=', '/')}/fit.nc"])
    assert len(batch.groups("answer", "sex").difference()) == 6
    assert batch.table()["rows_used"].gt(0).all()
