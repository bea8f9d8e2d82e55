"""What a report prints makes the same report, when it is run from the data's folder."""

import shlex
import shutil

import pandas as pd
import pytest
from bs4 import BeautifulSoup

import groundswell as gs
from groundswell.cli.main import main
from groundswell.reproduction import bare_command

QUICK = ["--method", "laplace", "--draws", "200", "--format", "svg"]


def read(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "lxml")


def run_python(page):
    names = {}
    exec(page.find(id="call").text, names)
    return names["fit"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private") / "my data"
    folder.mkdir()
    polls = gs.simulate_polls({"Red": 40}, polls=30, pollsters=1, days=200).polls
    polls.assign(state=["Ohio", "Iowa", "Iowa"] * 10).to_csv(folder / "polls.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def run(data):
    out = data.parent / "results" / "ohio"
    words = ["--title", "Ohio’s <race>", "--source", "Our tracker", "--where", "state=Ohio"]
    assert main(["polls", str(data / "polls.csv"), "Red", *words, *QUICK, "--out", str(out)]) == 0
    return out


def test_the_printed_python_keeps_the_choice_of_rows(run, data, monkeypatch):
    monkeypatch.chdir(data)
    again, fit = run_python(read(run / "report.html")), gs.load(run / "fit.nc")
    assert len(again.polls) == 10
    pd.testing.assert_frame_equal(again.trend(), fit.trend())


def test_the_users_words_reach_the_page_and_the_figures_and_no_folder_does(run, data):
    page = read(run / "report.html")
    assert page.h1.text == "Ohio’s <race>" and "Source: Our tracker." in page.find(id="about").text
    assert "Our tracker" in (run / "trend.svg").read_text("utf-8")
    for path in (run / "report.html", run / ".groundswell.json"):
        assert data.name not in path.read_text("utf-8") and data.parent.name not in path.read_text(
            "utf-8"
        )


def test_a_new_report_keeps_the_fits_command_and_its_tables_follow(
    run, data, tmp_path, monkeypatch
):
    folder = shutil.copytree(run, tmp_path / "copy")
    assert main(["report", str(folder), "--level", "0.95"]) == 0
    page = read(folder / "report.html")
    assert page.h1.text == "Ohio’s <race>" and "95% interval" in page.find(id="finding").text
    monkeypatch.chdir(data)
    program, *command = shlex.split(page.find(id="command").text)
    assert (program, command[0]) == ("groundswell", "polls") and main(command) == 0
    for name in ("trend.csv", "trend.svg", "report.html"):
        assert (data / "ohio" / name).read_bytes() == (folder / name).read_bytes()
    assert (folder / "trend.csv").read_bytes() != (run / "trend.csv").read_bytes()


def test_a_surveys_python_reads_the_files_as_the_command_did(tmp_path, monkeypatch):
    survey = gs.simulate_survey(years=[2000, 2004], respondents=300, categories=3)
    files = [tmp_path / str(year) / "wave.csv" for year in (2000, 2004)]
    for path, (_, wave) in zip(files, survey.groupby("year"), strict=True):
        path.parent.mkdir()
        wave.to_csv(path, index=False)
    options = ["answer", "--missing", "2", "--structure", "additive", *QUICK]
    assert main(["cohorts", *map(str, files), *options, "--out", str(tmp_path / "out")]) == 0
    monkeypatch.chdir(tmp_path)
    page = read(tmp_path / "out/report.html")
    assert "cohorts 2000/wave.csv 2004/wave.csv answer" in page.find(id="command").text
    pd.testing.assert_frame_equal(run_python(page).surface(), gs.load("out/fit.nc").surface())


def test_only_paths_lose_their_folders(data):
    file = shlex.quote(str(data / "polls.csv"))
    command = f"groundswell polls {file} L/NP --results={file} --out /no/such/place | tee it's"
    expected = "groundswell polls polls.csv L/NP --results=polls.csv --out place | tee it's"
    assert bare_command(command) == expected
