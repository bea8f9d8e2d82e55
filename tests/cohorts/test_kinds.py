"""Ordered, unordered and numeric answers, against the surveys' own figures and known truths."""

import numpy as np
import pandas as pd
import pytest
from studies.answers import FIREBAUGH, standard_errors_off
from studies.references import polarising, simulated

import groundswell as gs
from groundswell.cli.main import main

FAST = {"method": "laplace", "draws": 400, "cadence": 4}


def off(fit, survey):
    return standard_errors_off(fit, survey, pd.get_dummies(survey["answer"]))


@pytest.fixture(scope="module")
def scores():
    """A known additive surface, whose answers spread four times as far in 2020 as in 1996."""
    survey, rng = simulated(1500), np.random.default_rng(2)
    truth = 50 + 0.2 * (survey["year"] - survey["age"] - 1970) - 0.5 * (survey["year"] - 2008)
    sd = 5 * 4 ** ((survey["year"] - 1996) / 24)
    return survey.assign(truth=truth, answer=rng.normal(truth, sd), sd=sd)


@pytest.fixture(scope="module")
def fits(scores):
    survey = polarising(2000).assign(form=lambda rows: rows.index % 2)
    return {
        "ordered": gs.fit_cohorts(survey, "answer", ordered=range(4), adjust="form", **FAST),
        "unordered": gs.fit_cohorts(survey, "answer", categories=range(4), adjust="form", **FAST),
        "numeric": gs.fit_cohorts(scores, "answer", numeric=True, **FAST),
    }


def test_polarisation_shows_unless_odds_are_proportional(fits):
    survey = polarising(2000)
    assert off(fits["ordered"], survey) < 1.25
    assert off(fits["unordered"], survey) < 1.25
    assert fits["ordered"].misfit is None
    assert (
        off(gs.fit_cohorts(survey, "answer", ordered=range(4), proportional=True, **FAST), survey)
        > 2
    )


def test_where_odds_are_proportional_the_default_finds_the_same_model():
    survey = simulated(2000, 5)
    default, plain = (
        gs.fit_cohorts(survey, "answer", ordered=range(5), proportional=each, **FAST)
        for each in (False, True)
    )
    np.testing.assert_allclose(default.cut_points()["mean"], [-1.65, -0.55, 0.55, 1.65], atol=0.06)
    np.testing.assert_allclose(
        default.linear_trends()["mean"], plain.linear_trends()["mean"], atol=0.003
    )
    assert (default.surface()["mean"] - plain.surface()["mean"]).abs().mean() < 0.005
    assert default.summary()["mean"]["sigma_answer"] < 0.05


@pytest.mark.parametrize("kind", ["ordered", "unordered"])
def test_shares_sum_to_one_in_every_draw_even_beyond_the_grid(fits, kind):
    shares = fits[kind].curves.at(np.array([1900, 1970, 2010]), np.array([1980, 2000, 2032]))(
        slice(None)
    )
    assert shares.min() >= 0
    np.testing.assert_allclose(shares.sum(axis=1), 1, atol=1e-6)


def test_the_order_in_which_categories_are_listed_does_not_matter():
    one, other = (
        gs.fit_cohorts(simulated(200, 3), "answer", categories=listed, **FAST)
        .population_trend()
        .sort_values(["year", "category"], ignore_index=True)
        for listed in ([0, 1, 2], [2, 0, 1])
    )
    pd.testing.assert_frame_equal(one, other, atol=1e-5)


def test_each_categorys_effects_are_near_those_of_its_own_yes_or_no_fit(fits):
    alone = gs.fit_cohorts(
        polarising(2000), "answer", yes=[3], no=[0, 1, 2], **FAST
    ).linear_trends()
    together = fits["unordered"].linear_trends().query("category == 3")
    assert (np.abs(together["mean"].to_numpy() - alone["mean"]) < alone["sd"]).all()
    assert len(fits["unordered"].shifts()) == 8
    assert "cut_points" not in fits["unordered"].tables()


@pytest.fixture(scope="module")
def votes():
    """Party 3 is founded for the last survey, and party 2 stands down in 2004 and 2008."""
    survey = simulated(1500, 3).assign(side=lambda rows: rows.index % 2)
    new = (survey["year"] == 2020) & (survey.index % 5 == 0)
    away = survey["year"].isin([2004, 2008]) & (survey["answer"] == 2)
    return survey.assign(answer=survey["answer"].mask(away, 1).mask(new, 3))


@pytest.mark.parametrize("kind", ["categories", "ordered"])
def test_an_answer_that_was_not_on_offer_has_no_share(votes, kind, tmp_path):
    fit = gs.fit_cohorts(votes, "answer", **{kind: range(4)}, draws=400)
    assert fit.diagnostics.sampler == "importance sampling"
    assert off(fit, votes) < 1
    assert "2 after 2000 and before 2012; 3 before 2020" in fit.facts()["Notes"]
    fit.save(tmp_path / "fit.nc")
    trend = gs.load(tmp_path / "fit.nc").population_trend().set_index(["category", "year"])
    assert trend["upper"][3].loc[:2019].max() == trend["upper"][2].loc[2001:2011].max() == 0
    later = fit.forecast(4).query("year == 2024 and category == 3").iloc[0]
    assert 0.01 < later["lower"] < 0.2 < later["upper"] < 0.5


def test_pooled_groups_share_an_answers_absence(votes):
    fits = gs.fit_cohorts(votes, "answer", categories=range(4), by="side", **FAST)
    assert off(fits[0], votes[votes["side"] == 0]) < 1.25
    assert fits[1].population_trend().query("year < 2020 and category == 3")["upper"].max() == 0


def test_a_rare_answer_that_a_survey_lacks_by_chance_keeps_a_share():
    survey = simulated(300, 2)
    survey.loc[(survey["year"] != 2008) & (survey.index % 100 == 0), "answer"] = 2
    fit = gs.fit_cohorts(survey, "answer", categories=range(3), **FAST)
    assert fit.population_trend().query("year == 2008 and category == 2")["lower"].item() > 0.001


@pytest.mark.parametrize("options", [{}, {"proportional": True}])
def test_refits_may_lack_the_one_person_who_gave_an_answer(options):
    survey = simulated(100, 3)
    survey.loc[survey.index[-1], "answer"] = 3
    fit = gs.fit_cohorts(survey, "answer", ordered=range(4), **options, **FAST)
    assert 0.3 < fit.bootstrap(8)["ratio"].median() < 1.3
    assert (gs.compare(fit, fit, folds=2)["log_score"] > -np.log(4) * len(survey)).all()


def test_a_mean_stays_on_its_scale(scores):
    rate = 0.01 * np.exp((30 - scores["age"]) / 5)
    counts = scores.assign(answer=np.random.default_rng(0).poisson(rate))
    fit = gs.fit_cohorts(counts, "answer", numeric=True, **FAST)
    assert fit.surface()["lower"].min() == 0
    assert standard_errors_off(fit, counts, counts[["answer"]]) < 1.25


def test_numbers_too_close_together_for_their_size_are_refused(scores):
    with pytest.raises(gs.InputError, match="Subtract 1,000,000,0"):
        gs.fit_cohorts(scores.assign(answer=scores["answer"] + 1e9), "answer", numeric=True)


def test_a_numeric_fit_recovers_its_truth_in_the_items_units(fits, scores):
    fit = fits["numeric"]
    found = fit.predict(scores)
    # The errors have only a few degrees of freedom between them.
    assert np.sqrt(np.mean(((found["mean"] - scores["truth"]) / found["sd"]) ** 2)) < 2
    np.testing.assert_allclose(fit.linear_trends()["mean"], [-0.5, -0.3, 0.2], atol=0.08)
    by_year = scores.groupby("year")["sd"]
    np.testing.assert_allclose(
        fit.agreement()["se"], by_year.mean() / by_year.size() ** 0.5, rtol=0.1
    )
    assert fit.predictive_check()["z"].std() == pytest.approx(1, abs=0.15)
    assert fit.misfit is None


def test_a_change_of_units_changes_only_the_units(fits, scores):
    rescaled = scores.assign(answer=1000 + scores["answer"] / 8)
    fit, other = fits["numeric"], gs.fit_cohorts(rescaled, "answer", numeric=True, **FAST)
    np.testing.assert_allclose(
        8 * (other.surface()["mean"] - 1000), fit.surface()["mean"], atol=0.02
    )
    for table in ("summary", "cohort_effects", "decompose"):
        ours, theirs = (getattr(each, table)()["upper"] for each in (fit, other))
        np.testing.assert_allclose(8 * theirs, ours, atol=0.02)


def test_numbers_with_no_noise_at_all_are_fitted(scores):
    fit = gs.fit_cohorts(scores, "truth", numeric=True, cadence=4, draws=400)
    np.testing.assert_allclose(fit.predict(scores)["mean"], scores["truth"], atol=0.02)


def test_a_handful_of_numbers_is_fitted(scores, tmp_path):
    few = scores.iloc[::1000]
    fit = gs.fit_cohorts(few, "answer", numeric=True, cadence=4, draws=400)
    fit.save(tmp_path / "fit.nc")
    found = gs.load(tmp_path / "fit.nc").predict(few)
    assert (np.abs(found["mean"] - few["truth"]) < 3 * found["sd"]).all()


def test_numeric_intervals_allow_for_weights_and_clusters(scores):
    rng, rows = np.random.default_rng(3), len(scores)
    survey = scores.assign(unit=rng.integers(25, size=rows), weight=rng.lognormal(0, 0.8, rows))
    survey["answer"] += rng.normal(0, 5, (2021, 25))[survey["year"], survey["unit"]]
    plain, weighted, clustered = (
        gs.fit_cohorts(survey, "answer", numeric=True, **design, **FAST)
        .population_trend()["sd"]
        .mean()
        for design in (
            {"weight": False},
            {"weight": "weight"},
            {"weight": False, "cluster": "unit"},
        )
    )
    # Kish's factor for these weights is exp(0.32), and 25 clusters add about 1 to a year's error.
    assert 1.15 < weighted / plain < 1.6
    assert 0.6 < clustered < 1.4 < clustered / plain


@pytest.mark.parametrize("kind", ["ordered", "unordered", "numeric"])
def test_every_kind_is_saved_whole(fits, kind, tmp_path):
    fit = fits[kind]
    fit.save(tmp_path / "fit.nc")
    loaded = gs.load(tmp_path / "fit.nc")
    assert loaded.facts() == fit.facts()
    for ours, theirs in zip(loaded.tables().values(), fit.tables().values(), strict=True):
        pd.testing.assert_frame_equal(ours, theirs)


@pytest.mark.parametrize("kind", ["ordered", "numeric"])
def test_tables_made_together_equal_those_made_alone(fits, kind):
    fit, together = fits[kind], fits[kind].tables()
    for name in ("surface", "trajectories", "population_trend"):
        pd.testing.assert_frame_equal(together[name], getattr(fit, name)(), atol=1e-4)
    pd.testing.assert_frame_equal(together["decomposition"], fit.decompose(), atol=3e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"numeric": True, "ordered": [0, 1]}, "given twice"),
        ({"categories": [0, 1, 1]}, "each once"),
        ({"categories": [0, 1, 7]}, "never holds 7"),
        ({"categories": [0, 1, 2], "proportional": True}, "have an order"),
        ({"categories": [0, 1, 2], "draws": 150_000}, "to 66,666 or less"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(gs.InputError, match=message):
        gs.fit_cohorts(simulated(50, 3), "answer", **options)


def test_text_in_a_numeric_item_is_named(scores):
    survey = scores.assign(answer=scores["answer"].astype(object))
    survey.loc[survey.index[0], "answer"] = "lots"
    with pytest.raises(gs.InputError, match="'lots'"):
        gs.fit_cohorts(survey, "answer", numeric=True)


def test_the_flags_reach_the_fit(scores, tmp_path, capsys):
    scores.assign(side=scores.index % 3).to_csv(path := tmp_path / "survey.csv", index=False)
    start = ["cohorts", str(path), "--method", "laplace", "--draws", "100"]
    main([*start[:2], "answer", "--numeric", *start[2:]])
    assert "the mean of answer" in capsys.readouterr().out
    main([*start[:2], "side", "--categories", "0", "1", "2", *start[2:]])
    assert "in no order" in capsys.readouterr().out


def test_firebaughs_split_of_racial_tolerance(shared):
    survey = pd.read_csv(shared / "data/surveys/gss_racial_tolerance.csv.gz")
    split = gs.fit_cohorts(survey, "rac", numeric=True).decompose().set_index("part")
    for part, ends in FIREBAUGH.items():
        assert split["lower"][part] < np.mean(ends) < split["upper"][part]


def test_independents_match_the_gss(gss):
    survey = gss[gss["partyid"].isin(range(7)) & gss["age"].notna()]
    fit = gs.fit_cohorts(survey, "partyid", ordered=range(7), method="laplace", draws=400)
    assert standard_errors_off(fit, survey, pd.get_dummies(survey["partyid"])) < 1.25
