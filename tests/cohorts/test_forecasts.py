"""Forecasts and backtests, against futures that are known."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import groundswell as gs
from groundswell.cli.main import main

AGES = np.arange(20, 80)


def counts_of(logit, years=range(1980, 2021, 4), size=3000):
    """Counts that follow a known surface exactly."""
    year, age = (each.ravel() for each in np.meshgrid(years, AGES))
    chance = expit(logit(year - age - 1950, year - 2000, age - 50))
    return pd.DataFrame({"year": year, "age": age, "yes": size * chance, "asked": size})


def fitted(logit, **options):
    return gs.fit_cohorts(counts_of(logit), "yes", trials="asked", draws=1000, **options)


def truth(logit, year):
    return counts_of(logit, [year])["yes"].mean() / 3000


def test_replacement_is_foreseen():
    def logit(cohort, year, age):
        return 0.04 * np.minimum(cohort, 40)

    ahead = fitted(logit).forecast(20).set_index("year")["mean"]
    assert truth(logit, 2040) - truth(logit, 2020) > 0.1
    assert ahead[2040] == pytest.approx(truth(logit, 2040), abs=0.015)


def test_a_difference_that_people_age_out_of_forecasts_no_change():
    def logit(cohort, year, age):
        return 0.05 * age

    ahead = fitted(logit).forecast(20)["mean"]
    # If cohorts kept their views, the share would fall by 17 points.
    assert ahead.iloc[-1] == pytest.approx(truth(logit, 2040), abs=0.03)


def test_the_latest_bend_is_not_extended_and_a_restless_item_gets_wider_intervals():
    calm = fitted(lambda c, t, a: 0 * t).forecast(20).iloc[-1]
    restless = fitted(lambda c, t, a: 0.8 * np.sin((t - 20) / 4)).forecast(20).iloc[-1]
    assert restless["mean"] == pytest.approx(0.5, abs=0.04)
    assert restless["sd"] > 1.5 * calm["sd"]


@pytest.mark.parametrize("which", ["fit", "ordered_fit"])
def test_predict_agrees_with_the_forecast(request, which):
    fit = request.getfixturevalue(which)
    year = fit.cells["year"].max() + 12
    one_age = fit.forecast(12, ages=40).query("year == @year")
    found = fit.predict(pd.DataFrame({"year": [1995, year], "age": 40})).loc[[1]]
    columns = ["mean", "sd", "lower", "upper"]
    np.testing.assert_allclose(found[columns], one_age[columns], atol=1e-5)
    change = fit.year_difference(year - 12, year)["mean"].to_numpy()
    now, then = (
        t.query("year == year.max()")["mean"].to_numpy()
        for t in (fit.population_trend(), fit.forecast(12))
    )
    np.testing.assert_allclose(change, then - now, atol=1e-5)


def test_asking_for_a_later_year_changes_no_earlier_one(fit):
    rows = pd.DataFrame({"year": [1990, 2004, 2030], "age": [19, 60, 30]})
    np.testing.assert_allclose(fit.predict(rows)[:2], fit.predict(rows[:2]), atol=1e-5)
    np.testing.assert_allclose(fit.forecast(30)[:5], fit.forecast(5), atol=1e-5)


@pytest.mark.parametrize(
    "kind", [{"ordered": range(4)}, {"categories": range(4)}, {"numeric": True}]
)
def test_every_kind_of_answer_is_forecast_from_where_it_stands(quick, kind):
    survey = gs.simulate_survey(years=range(2000, 2016, 3), respondents=700, categories=4)
    fit = quick(survey, **kind)
    ahead, now = fit.forecast(15), fit.population_trend().query("year == 2015")
    first, last = (ahead.query("year == @year") for year in (2016, 2030))
    assert np.all(np.abs(first["mean"].to_numpy() - now["mean"]) < first["sd"].to_numpy())
    assert np.all(last["sd"].to_numpy() > 1.3 * first["sd"].to_numpy())
    if "category" in ahead:
        np.testing.assert_allclose(ahead.groupby("year")["mean"].sum(), 1, atol=1e-5)


def test_two_surveys_are_enough(quick):
    fit = quick(gs.simulate_survey(years=[2010, 2020], respondents=500), cadence=10)
    assert fit.forecast(20)["sd"].between(0.05, 0.25).all()
    with pytest.raises(gs.InputError, match="keeps at least two surveys"):
        fit.backtest()


def test_the_horizon_is_limited(fit, survey):
    assert fit.forecast(50)["year"].max() == 2060
    for ask in (
        lambda: fit.forecast(51),
        lambda: fit.predict(pd.DataFrame({"year": [2061], "age": [30]})),
        lambda: fit.decompose(2000, 2100),
        lambda: gs.fit_cohorts(survey, "answer", forecast=500),
    ):
        with pytest.raises(gs.InputError, match=r"horizon is 50 years"):
            ask()


def test_a_backtest_is_a_refit_without_the_last_waves(survey, quick, tmp_path):
    quick(survey).save(tmp_path / "fit.nc")
    tested = gs.load(tmp_path / "fit.nc").backtest(3)
    by_hand = quick(survey.query("year <= 2004")).forecast(6).query("year % 2 == 0")
    shares = survey.groupby("year").apply(lambda w: np.average(w["answer"], weights=w["weight"]))
    table = tested.forecasts
    np.testing.assert_allclose(table["mean"], by_hand["mean"], atol=0.005)
    np.testing.assert_allclose(table["observed"], shares[[2006, 2008, 2010]])
    assert table["no_change"].tolist() == pytest.approx([shares[2004]] * 3)
    scores = tested.summary().set_index("years_ahead").loc["all"]
    assert scores["no_change_error"] == pytest.approx((shares[-3:] - shares[2004]).abs().mean())
    assert scores["error"] == pytest.approx((table["mean"] - table["observed"]).abs().mean())


def test_flags_add_tables_figures_and_sections_that_a_saved_fit_keeps(survey, tmp_path, capsys):
    survey.to_csv(tmp_path / "survey.csv", index=False)
    flags = "--forecast 8 --backtest 2 --generations Wall=1961-1975 boomers --age-groups 18-24 65+"
    quickly = "--method laplace --draws 200 --structure additive"
    files = [str(tmp_path / "survey.csv"), "answer", "--out", str(out := tmp_path / "out")]
    assert main(["cohorts", *files, *flags.split(), *quickly.split()]) == 0
    assert "no_change_error" in capsys.readouterr().out
    tables, page = gs.load(out / "fit.nc").tables(), (out / "report.html").read_text("utf-8")
    for name in ("forecast", "backtest", "generations", "age_groups"):
        assert (out / f"{name}.png").exists()
        np.testing.assert_allclose(
            pd.read_csv(out / f"{name}.csv")["mean"], tables[name]["mean"], atol=1e-4
        )
    assert list(tables["generations"]["generation"].unique()) == ["Wall", "Boomers"]
    assert list(tables["age_groups"]["ages"].unique()) == ["18-24", "65+"]
    assert "is forecast to be" in page and "no change" in page


def test_the_gss_forecast_does_not_hang_on_its_last_wave(gss):
    ends = [
        gs.fit_cohorts(rows, "homosex", draws=500).forecast(18).query("year == 2040")["mean"].item()
        for rows in (gss, gss.query("year < 2024"))
    ]
    assert max(ends) < 0.42 and abs(ends[0] - ends[1]) < 0.1
