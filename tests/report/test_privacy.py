"""Nothing that is made to be passed on shows the answers of a very small cell."""

import base64
import gzip
import io
import json

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import groundswell as gs
from groundswell.present.cohorts import CohortPlots


def unpack(text):
    return gzip.decompress(base64.b64decode(text))


@pytest.fixture(scope="module")
def sparse():
    """Most cells hold under five people, and so does the whole wave of 2002."""
    survey = gs.simulate_survey(years=[2000, 2002, 2004], respondents=250)
    survey = survey[(survey["year"] != 2002) | (survey.groupby("year").cumcount() < 3)]
    return gs.fit_cohorts(survey, "answer", structure="additive", draws=400)


@pytest.fixture(scope="module")
def folder(sparse, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sparse")
    gs.write_results(sparse, folder, command=f"groundswell cohorts {__file__} L/NP --out={folder}")
    return folder


@pytest.mark.parametrize(
    ("name", "answer"),
    [("cells", "successes"), ("trajectories", "observed"), ("population_trend", "observed")],
)
def test_tables_keep_the_count_and_blank_the_answer(folder, name, answer):
    table = pd.read_csv(folder / f"{name}.csv")
    small = table["respondents"] < 5
    assert table.loc[small, "respondents"].max() > 0
    assert table.loc[small, answer].isna().all() and table.loc[~small, answer].notna().all()


def test_the_fit_keeps_everything(sparse, folder):
    for fit in (sparse, gs.load(folder / "fit.nc")):
        assert fit.cells["successes"].notna().all()


def test_json_has_no_answer_of_a_small_wave(sparse):
    waves = {row["year"]: row for row in sparse.to_dict()["population_trend"]}
    assert waves[2002]["respondents"] == 3 and waves[2002]["observed"] is None
    assert waves[2000]["observed"] > 0


def test_figures_have_a_dot_only_for_large_cells(sparse):
    cells, plots = sparse.cells, CohortPlots(sparse, offscreen=True)
    for draw, keys in [
        (plots.shrinkage, ["cohort", "year"]),
        (plots.predictive_check, ["cohort", "year"]),
        (plots.residuals, ["cohort"]),
        (plots.population_trend, ["year"]),
    ]:
        dots = np.ma.compress_rows(np.ravel(draw())[0].collections[0].get_offsets())
        assert len(dots) == (cells.groupby(keys)["respondents"].sum() >= 5).sum()


def test_the_page_reads_out_no_small_cell_and_names_no_folder(folder):
    page = BeautifulSoup((folder / "report.html").read_text("utf-8"), "lxml")
    (panel,) = json.loads(unpack(page.select_one("#figure-trajectories .chart")["data-readouts"]))
    points = [
        p
        for line in panel["lines"]
        for p in zip(line["respondents"], line["observed"], strict=True)
    ]
    assert {observed for people, observed in points if 0 < people < 5} == {None}
    assert page.find("th", string="2002").find_next_siblings()[1].text == "–"
    assert (
        page.find(id="command").text
        == f"groundswell cohorts test_privacy.py L/NP --out={folder.name}"
    )


def test_downloads_hold_no_answer_of_a_small_cell(folder):
    page = BeautifulSoup((folder / "report.html").read_text("utf-8"), "lxml")
    tables = [pd.read_csv(io.BytesIO(unpack(a["data-table"]))) for a in page.select("a[download]")]
    small = pd.concat(
        table.query("0 < respondents < 5") for table in tables if "respondents" in table
    )
    assert len(small) > 100 and small[["observed", "z"]].isna().all(axis=None)
