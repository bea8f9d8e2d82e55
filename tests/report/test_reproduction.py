"""What a report prints makes the same report, when it is run from the data's folder."""

import shlex
import shutil
from itertools import product

import pandas as pd
import pytest
from bs4 import BeautifulSoup

import groundswell as gs
from groundswell.cli.main import main
from groundswell.present.report import page as pages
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


@pytest.fixture(scope="module")
def inputs(data):
    survey = gs.simulate_survey(years=[2000, 2004, 2008], respondents=300)
    survey = survey.assign(sex=1 + survey.index % 2, form=survey.index % 3)
    survey.to_csv(data / "survey.csv", index=False)
    bands = pd.cut(survey["age"], [0, 29, 44, 64, 120], labels=["18-29", "30-44", "45-64", "65+"])
    shares = 100 * survey.groupby(["year", bands], observed=True)["answer"].mean()
    shares.reset_index().to_csv(data / "bands.csv", index=False)
    people = product([2000, 2008], range(18, 90), [1, 2])
    counts = pd.DataFrame(people, columns=["year", "age", "sex"])
    counts.assign(count=100 * counts["sex"]).to_csv(data / "counts.csv", index=False)
    made = gs.simulate_polls(
        {"Red": 45, "Blue": 40}, polls=40, pollsters=2, days=300, elections=["2020-09-01"]
    )
    made.polls.to_csv(data / "national.csv", index=False)
    made.results.to_csv(data / "results.csv", index=False)
    country = gs.simulate_regions(regions=4, polls=30, seed=1)
    country.polls.to_csv(data / "regions.csv", index=False)
    country.results.to_csv(data / "regional_results.csv", index=False)
    return data, f"{pd.Timestamp(country.election):%Y-%m-%d}"


COMMANDS = {
    "bands": "cohorts bands.csv answer --percent --structure additive --forecast 4",
    "population": "cohorts survey.csv answer --by sex --population counts.csv --where form=0,1 "
    '--label sex:1=Men "sex:2=Women\'s" --structure additive',
    "seats": "polls national.csv Red Blue --event '2020-05-01=New leader' "
    "--derive Both Red Blue=0.5 --seats 50 --rule dhondt --coalition All Red Blue",
    "regions": "polls regions.csv Red Blue --results regional_results.csv --region region "
    "--national National --votes votes --until {election} --seats one-each --rule winner-takes-all",
    "backtest": "backtest national.csv Red Blue --results results.csv --days 7 --level 0.8",
}


@pytest.mark.parametrize("case", COMMANDS)
def test_what_is_printed_makes_the_same_tables(case, inputs, tmp_path, monkeypatch):
    data, election = inputs
    words = shlex.split(COMMANDS[case].format(election=election))
    words = [str(data / word) if word.endswith(".csv") else word for word in words]
    # The figures are tested elsewhere, and would take most of the time.
    monkeypatch.setattr(pages.Page, "__init__", without_figures(pages.Page.__init__))
    assert main([*words, *QUICK, "--out", str(tmp_path / case)]) == 0
    page, names = read(tmp_path / case / "report.html"), {}
    monkeypatch.chdir(data)
    assert str(data) not in str(page)
    assert main([*shlex.split(page.find(id="command").text)[1:], "--tables-only"]) == 0
    exec(page.find(id="call").text, names)
    gs.write_results(list(names.values())[-1], tmp_path / "python", tables_only=True)
    tables = list((tmp_path / case).glob("*.csv"))
    assert tables
    for table, again in product(tables, (data / case, tmp_path / "python")):
        assert (again / table.name).read_bytes() == table.read_bytes()


def without_figures(make):
    def bare(page, **parts):
        none = {"figures": {}, "data_figures": {}, "check_figures": {}, "sections": ()}
        make(page, **parts | none)

    return bare


def test_the_demos_python_makes_its_fit(tmp_path, monkeypatch):
    monkeypatch.setattr(pages.Page, "__init__", without_figures(pages.Page.__init__))
    assert main(["demo", "--out", str(tmp_path)]) == 0
    folder = tmp_path / "polls"
    again = run_python(read(folder / "report.html"))
    pd.testing.assert_frame_equal(again.latest(), gs.load(folder / "fit.nc").latest())


def test_only_paths_lose_their_folders(data):
    file = shlex.quote(str(data / "polls.csv"))
    command = f"groundswell polls {file} L/NP --results={file} --out /no/such/place | tee it's"
    expected = "groundswell polls polls.csv L/NP --results=polls.csv --out place | tee it's"
    assert bare_command(command) == expected
