"""Tables and questions, against the draws worked out by hand and against known truths."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from studies.coverage import SCENARIOS, coverage

import groundswell as gs


def chances(fit, cohort, year, noise=True):
    """An additive fit's probability draws at one cell, from the public draws."""
    draws = fit.draws.sel(cohort=cohort, year=year, chain=0)
    logit = draws.intercept + draws.cohort_curve + draws.period_curve + noise * draws.year_noise
    return expit(logit.to_numpy().astype(float))


def assert_summarises(row, draws, level=0.9):
    expected = [draws.mean(), draws.std(), *np.quantile(draws, [0.5 - level / 2, 0.5 + level / 2])]
    found = row[["mean", "sd", "lower", "upper"]].to_numpy(float).ravel()
    np.testing.assert_allclose(found, expected, atol=2e-6)


@pytest.fixture(scope="module")
def additive(survey):
    return gs.fit_cohorts(survey, "answer", structure="additive", draws=1000)


@pytest.mark.parametrize("noise", [True, False])
def test_the_surface_summarises_the_draws_on_an_empty_year(additive, noise):
    surface = additive.surface(level=0.5, noise=noise)
    row = surface.query("cohort == 1950 and year == 2001")
    assert_summarises(row, chances(additive, 1950, 2001, noise), 0.5)
    assert len(surface) == len(surface.query("18 <= year - cohort <= 89"))
    assert len(additive.cells.merge(surface)) == len(additive.cells)


def test_decades_and_differences_are_taken_inside_each_draw(additive):
    decade = np.mean([chances(additive, born, 2000) for born in range(1950, 1960)], axis=0)
    assert_summarises(additive.trajectories().query("cohort == 1950 and year == 2000"), decade)
    assert_summarises(additive.cohort_path((1950, 1959)).query("year == 2000"), decade)
    at_fifty = np.mean([chances(additive, born, born + 50) for born in range(1950, 1960)], axis=0)
    assert_summarises(
        additive.trajectories(by="age").query("cohort == 1950 and age == 50"), at_fifty
    )

    gap = chances(additive, 1960, 2000) - chances(additive, 1950, 1990)
    assert_summarises(additive.cohort_difference(1960, 1950, by="age").query("age == 40"), gap)
    change = chances(additive, 1950, 2010) - chances(additive, 1950, 1992)
    assert_summarises(additive.year_difference(1992, 2010, cohort=1950), change)


def test_the_population_is_the_weighted_sample(survey, additive):
    wave = survey[survey["year"] == 2000]
    weights = wave.groupby(2000 - wave["age"])["weight"].sum()
    draws = np.average([chances(additive, born, 2000) for born in weights.index], 0, weights)
    row = additive.population_trend().query("year == 2000")
    assert_summarises(row, draws)
    assert row["observed"].item() == pytest.approx(
        np.average(wave["answer"], weights=wave["weight"])
    )


def test_predict_keeps_order_and_reaches_beyond_the_grid(fit):
    rows = pd.DataFrame(
        {"year": [2030, 2000, 2010, 2000], "age": [60, 40, 40, None]}, index=[*"dcba"]
    )
    found = fit.predict(rows)
    assert list(found.index) == [*"dcba"]
    cell = fit.surface().query("cohort == 1960 and year == 2000")
    np.testing.assert_allclose(found.loc["c"], cell[found.columns].iloc[0], atol=1e-6)
    assert found["sd"]["d"] > 2 * found["sd"]["b"]
    assert found.loc["a"].isna().all()
    by_cohort = fit.predict(pd.DataFrame({"year": [2040, 2030], "cohort": 1970}))
    np.testing.assert_allclose(by_cohort.iloc[1], found.loc["d"], atol=1e-6)


def test_forecasts_follow_the_random_walks_variance(additive):
    def logits(year):
        return additive.curves.predictors(np.array([1970]), np.array([year]))(slice(None))[0, 0]

    draws = additive.draws.sel(chain=0)
    last, before = (draws.period_curve.sel(year=year) for year in (2010, 2009))
    expected = draws.intercept + draws.cohort_curve.sel(cohort=1970) + last + 5 * (last - before)
    sd = np.sqrt(55 * draws.sigma_period**2 + draws.sigma_year**2)
    assert float(((logits(2015) - expected) / sd).std()) == pytest.approx(1, abs=0.08)
    assert additive.forecast(5)["year"].tolist() == [2011, 2012, 2013, 2014, 2015]


def exact_counts(logit):
    """Huge counts that follow a known surface exactly."""
    year, age = (each.ravel() for each in np.meshgrid(range(1980, 2021, 4), range(20, 80)))
    chance = expit(logit(year - age - 1950, year - 2000, age - 50))
    return pd.DataFrame({"year": year, "age": age, "yes": 5000 * chance, "asked": 5000})


@pytest.mark.parametrize(
    ("logit", "cause"),
    [(lambda c, t, a: 0.03 * c, "replacement"), (lambda c, t, a: 0.03 * t, "within_cohorts")],
)
def test_the_split_finds_the_true_cause_of_change(logit, cause):
    counts = exact_counts(logit)
    fit = gs.fit_cohorts(counts, "yes", trials="asked", draws=400)
    parts = fit.decompose().set_index("part")["mean"]
    by_year = counts.groupby("year")["yes"].mean() / 5000
    assert parts["total"] == pytest.approx(by_year[2020] - by_year[1980], abs=0.002)
    assert parts[cause] == pytest.approx(parts["total"], abs=0.003)
    assert parts["within_cohorts"] + parts["replacement"] == pytest.approx(parts["total"], abs=1e-6)


@pytest.fixture(scope="module")
def linear():
    counts = exact_counts(lambda c, t, a: 0.02 * c + 0.01 * t + 0.005 * a + 0.0005 * a**2)
    return gs.fit_cohorts(counts, "yes", trials="asked", cadence=4, draws=1000)


def test_only_identified_slopes_are_reported_without_an_assumption(linear):
    # Ages 20 to 79 centre on 49.5, which takes 0.0005 from the slope of the age curve.
    np.testing.assert_allclose(linear.linear_trends()["mean"], [0.0145, 0.03, 0.0155], atol=5e-4)
    for table in (linear.cohort_effects(), linear.period_effects(), linear.age_effects()):
        assert set(table["linear_trend"]) == {"removed"}
        assert np.polyfit(table.iloc[:, 0], table["mean"], 1)[0] == pytest.approx(0, abs=1e-6)
    ages = linear.age_effects()
    assert np.polyfit(ages["age"], ages["mean"], 2)[0] == pytest.approx(0.0005, rel=0.1)


def test_assumptions_and_signs_locate_the_linear_split(linear):
    split = linear.linear_split({"period": 0.01}).set_index("effect")["mean"]
    np.testing.assert_allclose(split[["cohort", "period", "age"]], [0.02, 0.01, 0.0045], atol=5e-4)
    bounds = linear.linear_bounds({"age": 1, "period": 1}).set_index(["effect", "bound"])["mean"]
    np.testing.assert_allclose(bounds["cohort"], [0.0155, 0.03], atol=5e-4)
    assert linear.linear_bounds({"age": 1})["mean"].iloc[1] == np.inf
    with pytest.raises(gs.InputError, match="rule out"):
        linear.linear_bounds({"age": -1, "period": -1})


def test_effects_and_interaction_add_up_to_the_surface(fit):
    table = fit.cells.merge(fit.interaction()).assign(age=lambda t: t["year"] - t["cohort"])
    total = table["mean"].to_numpy().copy()
    for axis, effects in [
        ("cohort", fit.cohort_effects),
        ("year", fit.period_effects),
        ("age", fit.age_effects),
    ]:
        total += effects(assume={"cohort": 0}).set_index(axis)["mean"][table[axis]].to_numpy()
        centred = table[axis] - np.average(table[axis], weights=table["trials"])
        for power in (1, 2):
            along = np.average(table["mean"] * centred**power, weights=table["trials"])
            assert abs(along) < 1e-3 * (centred**power).std()
    logits = fit.curves.predictors(
        table["cohort"].to_numpy(), table["year"].to_numpy(), noise=False
    )
    assert np.ptp(logits(slice(None)).mean(axis=(1, 2)) - total) < 1e-4


def test_ordered_categories_keep_their_names_and_add_up(ordered_fit):
    surface, names = ordered_fit.surface(), ["never", "rarely", "often", "always"]
    assert surface["category"][:4].tolist() == names
    each = surface["mean"].to_numpy().reshape(-1, 4)
    cumulative = ordered_fit.surface(cumulative=True)["mean"].to_numpy().reshape(-1, 4)
    np.testing.assert_allclose(each.cumsum(axis=1), cumulative, atol=1e-5)
    np.testing.assert_allclose(cumulative[:, -1], 1)
    cuts = ordered_fit.cut_points()
    assert np.all(np.abs(cuts["mean"] - [-1.1, 0, 1.1]) < 3 * cuts["sd"])


@pytest.mark.parametrize("which", ["fit", "ordered_fit"])
def test_checks_pass_on_data_that_the_model_suits(request, which):
    fit = request.getfixturevalue(which)
    check = fit.predictive_check()
    assert check["z"].std() == pytest.approx(1, abs=0.1)
    assert check["rank"].between(0.05, 0.95).mean() == pytest.approx(0.9, abs=0.04)
    assert fit.residuals("age")["z"].std() == pytest.approx(1, abs=0.25)
    table = fit.shrinkage()
    assert table["shrinkage"].corr(table["trials"]) < -0.15


def test_residuals_expose_a_missing_age_curve(quick):
    counts = exact_counts(lambda c, t, a: 0.3 * np.sin(a / 6))
    assert quick(counts, "yes", trials="asked").residuals("age")["z"].std() > 5


@pytest.mark.parametrize("scenario", ["no interaction", "interaction and age curve"])
def test_intervals_cover_a_known_truth(scenario):
    # One survey's coverage has an sd of about 0.045.
    assert 0.86 < np.mean([coverage(SCENARIOS[scenario], seed) for seed in range(15)]) < 0.96


def test_printing_tells_the_whole_story(survey, quick):
    text = str(
        quick(survey.assign(cappun=(2 - survey["answer"]).where(survey.index > 9)), "cappun")
    )
    for part in ("yes: 1 (favor); no: 2 (oppose)", "6,590 of 6,600", "10 no answer", "Exponential"):
        assert part in text
