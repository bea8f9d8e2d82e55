"""Age groups, generations and a fit's check of itself, against sums made from the respondents."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import groundswell as gs


def weighted(rows):
    return np.average(rows["answer"], weights=rows["weight"])


def test_an_age_group_is_the_weighted_mean_of_its_ages(survey, fit):
    young = survey.query("year == 2000 and age <= 29")
    row = fit.population_trend(ages=(18, 29)).query("year == 2000").iloc[0]
    assert row["observed"] == pytest.approx(weighted(young))
    assert row["respondents"] == len(young)
    expected = np.average(fit.predict(young)["mean"], weights=young["weight"])
    assert row["mean"] == pytest.approx(expected, abs=1e-5)
    for same in ("18-29", "Under 30", (None, 29), [18, 29]):
        assert fit.population_trend(ages=same).query("year == 2000")["mean"].item() == row["mean"]
    assert list(fit.age_groups()["ages"].unique()) == ["18-29", "30-44", "45-64", "65+"]


def test_a_generation_is_the_weighted_mean_of_its_people(survey, fit):
    boomers = survey.query("year == 2000 and 1946 <= year - age <= 1964")
    paths = fit.trajectories(generations=True)
    row = paths.query("generation == 'Boomers' and year == 2000").iloc[0]
    assert row["observed"] == pytest.approx(weighted(boomers))
    expected = np.average(fit.predict(boomers)["mean"], weights=boomers["weight"])
    assert row["mean"] == pytest.approx(expected, abs=1e-5)
    assert "Generation Z" not in set(paths["generation"])
    named = fit.cohort_path("baby boomers").query("year == 2000")["mean"].item()
    assert named == pytest.approx(row["mean"], abs=1e-6)
    gap = fit.cohort_difference("Gen X", "Boomers").query("year == 2000")["mean"].item()
    younger = paths.query("generation == 'Generation X' and year == 2000")["mean"].item()
    assert gap == pytest.approx(younger - row["mean"], abs=1e-5)


def test_spans_may_overlap(fit):
    both = fit.trajectories(generations={"wide": (1940, 1970), "narrow": (1950, 1955)})
    alone = fit.trajectories(generations=[(1950, 1955)])
    np.testing.assert_allclose(both.query("generation == 'narrow'")["mean"], alone["mean"], 1e-5)
    assert set(alone["generation"]) == {"1950-1955"}


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda fit: fit.population_trend(ages=(29, 18)), "youngest and oldest"),
        (lambda fit: fit.population_trend(ages="young"), "youngest and oldest"),
        (lambda fit: fit.population_trend(ages=(5, 12)), "Nobody aged 5 to 12"),
        (lambda fit: fit.cohort_path("Bommers"), "Did you mean 'Boomers'"),
        (lambda fit: fit.cohort_path("Gen Z"), "Nobody born in 1997 to 2012"),
        (lambda fit: fit.mean_score(), "needs ordered answers"),
        (lambda fit: fit.backtest(0), "1 or more"),
    ],
)
def test_bad_questions(fit, ask, message):
    with pytest.raises(gs.InputError, match=message):
        ask(fit)


def test_a_mean_score_weighs_the_answers_shares(ordered_fit):
    shares = ordered_fit.population_trend().query("year == 2004")
    for scores, table in [
        ([1, 2, 3, 4], ordered_fit.mean_score()),
        ([0, 0, 1, 5], ordered_fit.mean_score([0, 0, 1, 5])),
    ]:
        row = table.query("year == 2004").iloc[0]
        assert row["mean"] == pytest.approx(shares["mean"] @ scores, abs=1e-5)
        assert row["observed"] == pytest.approx(shares["observed"] @ scores)


def test_agreement_has_each_surveys_own_figure_and_standard_error(survey, fit):
    wave, row = survey.query("year == 2000"), fit.agreement().query("year == 2000").iloc[0]
    size = wave["weight"].sum() ** 2 / (wave["weight"] ** 2).sum()
    assert row["observed"] == pytest.approx(weighted(wave))
    assert row["fitted"] == pytest.approx(
        np.average(fit.predict(wave)["mean"], weights=wave["weight"]), abs=1e-5
    )
    assert row["se"] == pytest.approx(np.sqrt(row["fitted"] * (1 - row["fitted"]) / size))


def test_a_model_that_fits_raises_no_alarm(quick):
    surveys = (gs.simulate_survey(respondents=500, weight_spread=0.5, seed=k) for k in range(12))
    assert [quick(survey).misfit for survey in surveys] == [None] * 12


def test_an_additive_model_that_misses_an_age_curve_says_so_first(quick, tmp_path):
    survey = gs.simulate_survey(seed=1)
    chance = expit(0.5 * np.sin(survey["age"] / 8))
    survey["answer"] = (np.random.default_rng(7).random(len(survey)) < chance).astype(int)
    fit = quick(survey)
    assert "does not fit" in str(fit).splitlines()[2]
    assert 'structure="full"' in fit.misfit == fit.to_dict()["misfit"]
    assert quick(survey, structure="full").misfit is None
    gs.write_report(fit, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.index("does not fit") < page.index("<svg")


def test_proportional_odds_that_miss_polarisation_say_so(quick):
    survey, rng = gs.simulate_survey(respondents=800), np.random.default_rng(7)
    middle = rng.random(len(survey)) < 0.6 - (survey["year"] - 1980) / 130
    survey["answer"] = np.where(middle, 1, 2 * rng.integers(2, size=len(survey)))
    assert "without proportional" in quick(survey, ordered=range(3), proportional=True).misfit
    assert quick(survey, ordered=range(3)).misfit is None


def test_no_answer_of_a_handful_of_people_is_written(survey, quick, tmp_path):
    few = pd.concat([survey.query("year < 2010"), survey.query("year == 2010").head(3)])
    gs.write_results(quick(few, backtest=1, age_groups=True, generations=True), tmp_path / "out")
    for name in ("agreement", "backtest", "age_groups", "generations", "population_trend"):
        rows = pd.read_csv(tmp_path / "out" / f"{name}.csv").query("year == 2010")
        assert len(rows) and rows.filter(regex="^(observed|z)$").isna().all(axis=None), name


@pytest.mark.parametrize("which", ["fit", "ordered_fit"])
def test_the_main_tables_are_those_of_their_methods(request, which):
    fit = request.getfixturevalue(which)
    tables = fit.tables(level=0.8)
    tables["decompose"] = tables["decomposition"]
    for name in tables.keys() & {
        "surface",
        "trajectories",
        "population_trend",
        "decompose",
        "mean_score",
    }:
        pd.testing.assert_frame_equal(
            tables[name], getattr(fit, name)(level=0.8), atol=2e-3 if name == "decompose" else 1e-5
        )
