"""Groups, survey modes, clusters, refits, and surveys unlike the GSS."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import groundswell as gs


def redraw(survey, shift, seed=0):
    chance = expit(logit(survey["truth"]) + shift)
    return survey.assign(answer=(np.random.default_rng(seed).random(len(survey)) < chance) * 1)


@pytest.fixture(scope="module")
def groups(survey):
    sex = np.resize(["female", "male"], len(survey)).astype(object)
    sex[:3], sex[3:7] = "other", None
    rows = redraw(survey, 0.8 * (sex == "male")).assign(sex=sex)
    return rows, gs.fit_cohorts(rows, "answer", by="sex", pool=False, draws=1000)


def test_groups_recover_a_known_difference(groups):
    rows, fits = groups
    truth = (expit(logit(rows["truth"]) + 0.8) - rows["truth"]).mean()
    difference = fits.difference("MALE", "female")
    assert difference["mean"].mean() == pytest.approx(truth, abs=0.03)
    each = [fits[sex].surface().set_index(["cohort", "year"]) for sex in ("male", "female")]
    cells = fits.difference("male", "female", of="surface").set_index(["cohort", "year"])
    independent = np.hypot(each[0]["sd"], each[1]["sd"]).dropna()
    np.testing.assert_allclose(cells["sd"], independent, rtol=0.12)


def test_a_failed_group_loses_no_other_and_no_row(groups):
    fits = groups[1]
    assert list(fits) == ["female", "male"]
    assert "too small" in fits.failures["other"]
    assert fits.ungrouped == {"no sex": 4}
    assert "other" not in fits
    with pytest.raises(gs.InputError, match="too small"):
        fits["other"]


def test_groups_have_the_members_of_every_fit(groups):
    fits = groups[1]
    assert fits.dropped == {"no sex": 4, "in a group that was not fitted": 3}
    assert min(fits.diagnostics.ess.values()) == fits.summary()["ess"].min()
    male = fits.draws["intercept"].sel(group="male")
    np.testing.assert_array_equal(male, fits["male"].draws["intercept"])


def test_a_mode_shift_is_recovered_and_blank_rows_stay(survey):
    rng = np.random.default_rng(1)
    web = (survey["year"] >= 2006) & (rng.random(len(survey)) < (survey["year"] - 2003) / 8)
    mode = pd.Series(np.where(web, "web", "in person")).where(survey["year"] >= 2000)
    rows = redraw(survey, -1.0 * web).assign(mode=mode)
    fit = gs.fit_cohorts(rows, "answer", adjust="mode", draws=1000)
    shift = fit.shifts().set_index("mode").loc["web"]
    assert abs(shift["mean"] + 1) < 3 * shift["sd"] < 0.5
    assert fit.dropped == {}
    assert "3,000 rows where it is blank are kept" in fit.facts()["Notes"]
    last = rows[rows["year"] == 2010]
    at_reference = fit.predict(last.drop(columns="mode"))["mean"].mean()
    assert at_reference == pytest.approx(last["truth"].mean(), abs=0.07)
    assert fit.predict(last)["mean"].mean() == pytest.approx(last["answer"].mean(), abs=0.04)


def test_a_mode_that_never_overlaps_is_refused(survey, quick):
    with pytest.raises(gs.InputError, match="mode = web never overlaps"):
        quick(survey.assign(mode=np.where(survey["year"] > 2006, "web", "phone")), adjust="mode")


@pytest.fixture(scope="module")
def clustered():
    """Everyone is interviewed three times over, which makes the design effect exactly 3."""
    rows = gs.simulate_survey(years=range(2000, 2012, 2), respondents=601)
    rows = rows.assign(psu=rows.index % 601 % 2, stratum=rows.index % 601 // 2)
    rows.loc[rows["year"] == 2000, ["psu", "stratum"]] = np.nan
    return rows.loc[rows.index.repeat(3)]


def test_the_design_effect_divides_the_trials_and_drops_nothing(clustered, quick):
    fit, naive = quick(clustered, strata="stratum", cluster="psu"), quick(clustered)
    ratio = (
        fit.cells.groupby("year")["respondents"].sum() / fit.cells.groupby("year")["trials"].sum()
    )
    np.testing.assert_allclose(ratio, 3, rtol=0.15)
    assert fit.dropped == {}
    assert "Years without clusters, or with one (2000)" in fit.facts()["Notes"]
    assert (fit.predict(fit.cells)["sd"] / naive.predict(fit.cells)["sd"]).median() > 1.2


def test_the_bootstrap_agrees_with_honest_intervals_and_sees_clusters(survey, clustered, quick):
    assert 0.6 < quick(survey).bootstrap(30)["ratio"].median() < 1.1
    fit = quick(clustered.dropna(), strata="stratum", cluster="psu")
    spreads = [
        fit.bootstrap(30, resample=way)["bootstrap_sd"] for way in ("clusters", "respondents")
    ]
    assert (spreads[0] / spreads[1]).median() == pytest.approx(3**0.5, rel=0.25)


def test_compare_matches_folds_done_by_hand(survey, quick):
    fits = {"yearly": quick(survey), "four-yearly": quick(survey, cadence=4)}
    score, weight = 0, survey["weight"] / survey["weight"].mean()
    for fold in range(5):
        held = survey.index % 5 == fold
        chance = quick(survey[~held], draws=1000).predict(survey[held])["mean"]
        score += weight[held] @ np.log(np.where(survey["answer"][held], chance, 1 - chance))
    table = gs.compare(fits)
    assert table["log_score"]["yearly"] == pytest.approx(score, abs=0.01)
    assert table["difference"].iloc[0] == table["mean_gap"].iloc[0] == 0
    assert 0.8 < table["correlation"].iloc[1] < 1
    with pytest.raises(gs.InputError, match="same answers"):
        gs.compare(fits["yearly"], quick(survey, yes=[0]))


@pytest.mark.parametrize(
    "design",
    [
        {"years": [2008, 2012, 2016]},
        {"years": [1981, 1990, 1999, 2017]},
        {"years": [2020, 2021], "respondents": 15},
        {"respondents": 48_000, "interaction": 0.3},
        {"baseline": -6, "respondents": 300},
    ],
    ids=["three waves", "uneven", "tiny", "a million rows", "rare"],
)
def test_unusual_surveys_fit_and_answer(design):
    rows = gs.simulate_survey(**design)
    fit = gs.fit_cohorts(rows, "answer")
    assert fit.summary()["ess"].min() >= 1000
    cells = rows.drop_duplicates(["year", "age"])
    estimate = fit.predict(cells)
    assert cells["truth"].between(estimate["lower"], estimate["upper"]).mean() > 0.65
    assert all(len(table) for table in fit.tables().values())


def test_a_perfectly_separated_answer_passes_its_checks():
    rows = gs.simulate_survey(respondents=100).assign(answer=lambda t: (t["year"] > 2000) * 1)
    trend = gs.fit_cohorts(rows, "answer", structure="additive", cadence=2).population_trend()
    np.testing.assert_allclose(trend["mean"], trend["year"] > 2000, atol=0.06)


def test_intervals_hold_when_whole_neighbourhoods_lean_one_way():
    covered = {"naive": [], "with the design": []}
    for seed in range(12):
        rows = gs.simulate_survey(years=range(2000, 2020, 2), year_noise=0.3, seed=seed)
        rows["psu"] = rows.index // 50
        lean = np.random.default_rng(100 + seed).normal(0, 0.6, 300)[rows["psu"]]
        # Averaging over neighbourhoods draws a logit towards zero.
        truth = expit(logit(rows["truth"]) / np.sqrt(1 + 0.6**2 * 0.346))
        truth = truth.groupby(rows["year"]).mean().to_numpy()
        for name, design in zip(covered, ({}, {"cluster": "psu"}), strict=True):
            fit = gs.fit_cohorts(
                redraw(rows, lean, 200 + seed), "answer", cadence=2, draws=400, **design
            )
            trend = fit.population_trend()
            covered[name] += [*((trend["lower"] < truth) & (truth < trend["upper"]))]
    assert np.mean(covered["naive"]) < 0.75
    assert 0.82 < np.mean(covered["with the design"]) < 0.97
