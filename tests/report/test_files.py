import gc
import re

import matplotlib
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from matplotlib import pyplot

import groundswell as gs
from groundswell.cli.main import main
from groundswell.present.report import cohorts as cohort_pages

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def read(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "lxml")


def rerun(call, **data):
    exec(call, data)
    return data["fit"]


def test_the_folder_holds_every_figure_of_the_page(cohort_folder):
    page = read(cohort_folder / "report.html")
    names = {figure["id"].removeprefix("figure-") for figure in page.find_all("figure")}
    assert names == {path.stem for path in cohort_folder.glob("*.png")} >= {"heatmap", "effects"}
    assert (cohort_folder / "fit.nc").exists() and (cohort_folder / "surface.csv").exists()
    assert all(len(svg["aria-label"]) > 60 for svg in page.select(".panel:first-child svg[role]"))
    assert page.find(id="command").text == "groundswell cohorts 'a <b>.csv' abany"
    assert gc.isenabled() and not pyplot.get_fignums()


def test_the_finding_agrees_with_the_tables(cohort_folder):
    finding = " ".join(read(cohort_folder / "report.html").find(id="finding").text.split())
    first, last = pd.read_csv(cohort_folder / "population_trend.csv").iloc[[0, -1]].itertuples()
    assert finding.startswith(
        f"In 2018, the share answering yes was an estimated {last.mean:.1%} "
        f"(80% interval {last.lower:.1%} to {last.upper:.1%}). "
        f"That is up {100 * (last.mean - first.mean):.1f} points"
    )


def test_the_poll_finding_gives_the_lead_and_its_chance(poll_page, polls):
    draws = polls.draws_on()
    first, second = draws.mean().nlargest(2).index
    lead = (draws[first] - draws[second]).mean()
    assert f"lead of {first} over {second} is +{lead:.1f}" in read(poll_page).text


def test_the_call_makes_the_same_fit(cohort_folder, cohorts, poll_page, polls, poll_tables):
    again = rerun(read(cohort_folder / "report.html").find(id="call").text, survey=gs.demo_survey())
    pd.testing.assert_frame_equal(again.summary(), cohorts.summary())
    again = rerun(
        read(poll_page).find(id="call").text, polls=poll_tables[0], results=poll_tables[1]
    )
    pd.testing.assert_frame_equal(again.latest(), polls.latest())


def test_saved_groups_get_a_report_whose_call_makes_them_again(tmp_path):
    survey = gs.simulate_survey(years=[2000, 2010], respondents=300, categories=3, weight_spread=1)
    survey["<i>"] = ["a", "b"] * 300
    options = {"by": "<i>", "weight": False, "seed": 5, "priors": {"sigma_year": 0.1}, "draws": 400}
    fits = gs.fit_cohorts(survey, "answer", ordered=[0, 1, 2], structure="additive", **options)
    fits.save(tmp_path / "groups.nc")
    out = tmp_path / "page.html"
    assert (
        main(["report", str(tmp_path / "groups.nc"), "--out", str(out), "--colour", "b=#123456"])
        == 0
    )
    page = read(out)
    assert page.h1.text == "answer, by <i>" and "#123456" in str(page.svg)
    again = rerun(page.find(id="call").text, survey=survey)
    pd.testing.assert_frame_equal(again.summary(), fits.summary())


def test_no_change_is_claimed_where_none_is_clear():
    rows = [(year, age, 5, 10) for year in (2000, 2002) for age in range(20, 60)]
    counts = pd.DataFrame(rows, columns=["year", "age", "agreed", "asked"])
    fit = gs.fit_cohorts(counts, "agreed", trials="asked", structure="additive", draws=400)
    page = cohort_pages.fit_page(fit, fit.tables(), 0.9, {})
    assert "not clearly different" in page.findings[1]


@pytest.fixture
def one_poll(tmp_path):
    path = tmp_path / "polls.csv"
    path.write_text("pollster,end,sample_size,Red\nA,2024-03-01,1000,41\n")
    return ["polls", str(path), "Red", "--out", str(tmp_path / "out")]


def test_one_poll_gets_a_report_in_any_format(one_poll, tmp_path):
    assert main([*one_poll, "--format", "svg", "--colour", "Red=#123456"]) == 0
    assert "#123456" in (tmp_path / "out/trend.svg").read_text(encoding="utf-8")
    assert not list(tmp_path.glob("out/*.png"))
    assert "rests on only 1 poll" in read(tmp_path / "out/report.html").text


def test_a_bad_colour_leaves_nothing_behind(one_poll, tmp_path, capsys):
    assert main([*one_poll, "--colour", "Red=reddish"]) == 2
    assert "not a colour" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_files_do_not_depend_on_matplotlibs_settings(one_poll, tmp_path):
    def written():
        assert main(one_poll) == 0
        return [(tmp_path / "out" / name).read_bytes() for name in ("trend.png", "report.html")]

    usual = written()
    odd = {"savefig.bbox": "tight", "text.usetex": True, "axes.grid": True, "font.size": 30}
    with matplotlib.rc_context(odd):
        assert written() == usual
        assert matplotlib.rcParams["font.size"] == 30


def test_a_backtest_gets_a_report_at_its_own_level(poll_tables, polls, tmp_path):
    test = gs.backtest(poll_tables[0], polls.series, poll_tables[1], level=0.8)
    gs.write_report(test, tmp_path / "report.html")
    errors = test.elections.query("model == 'groundswell'")["error"].abs().mean()
    finding = read(tmp_path / "report.html").find(id="finding").text
    assert f"{errors:.2f} for this model" in finding and "80% intervals" in finding


def test_a_batchs_pages_last_as_long_as_their_fits(tmp_path):
    survey, out = tmp_path / "survey.csv", tmp_path / "out"
    gs.simulate_survey(years=[2000, 2004], respondents=200).to_csv(survey, index=False)
    batch = ["batch", str(survey), "answer", "absent", "--workers", "1", "--out", str(out)]
    batch += ["--structure", "additive", "--draws", "400"]
    assert main(batch) == 4 and main(["report", str(out)]) == 0
    index = read(out / "index.html")
    (link,) = index.select("table a")
    assert read(out / link["href"]).h1.text == "answer"
    assert "Not fitted: absent" in index.text and (out / "small_multiples.png").exists()

    assert main(batch) == 4
    assert len(list(out.rglob("*.html"))) == 2
    assert main([*batch, "--yes", "0"]) == 4
    assert [*out.rglob("*.html")] == [out / "index.html"]
    assert not read(out / "index.html").select("table a")


def test_the_largest_real_fit_stays_under_three_megabytes(shared, tmp_path):
    folder = shared / "data/polls"
    polls, results = (
        gs.read_polls(folder / "sweden.csv"),
        gs.read_results(folder / "sweden_results.csv"),
    )
    parties = ["M", "L", "C", "KD", "S", "V", "MP", "SD"]
    fit = gs.fit_polls(polls, parties, results=results, method="laplace", draws=200)
    gs.write_report(fit, tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert len(text.encode()) < 3e6
    assert not re.search("https?:", text)
