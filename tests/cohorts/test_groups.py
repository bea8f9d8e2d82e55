"""Pooled groups, as a user meets them."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import groundswell as gs
from groundswell.present.cohorts.findings import group_findings

QUICK = {"method": "laplace", "draws": 200}
SHIFTS = {"north": 0.0, "south": 0.7, "west": -0.5}


def answered(rows, shift, seed=0):
    truth = expit(logit(rows["truth"]) + shift)
    return rows.assign(
        truth=truth, answer=(np.random.default_rng(seed).random(len(rows)) < truth) * 1
    )


@pytest.fixture(scope="module")
def rows():
    """Young women differ from young men. One group has one person, and one has nobody."""
    rows = gs.simulate_survey(years=range(2000, 2012, 2), respondents=1500, seed=5)
    rng = np.random.default_rng(1)
    rows["sex"] = rng.choice([1.0, 2.0], len(rows))
    rows["region"] = rng.choice(list(SHIFTS), len(rows), p=[0.6, 0.35, 0.05])
    rows.loc[0, ["sex", "region"]] = 1, "isle"
    young = (rows["sex"] == 2) * (50 - rows["age"]) / 30
    rows = answered(rows, rows["region"].map(SHIFTS).fillna(0) + 0.8 * young)
    rows.loc[1:3, "sex"], rows.loc[4:5, "answer"] = np.nan, np.nan
    return rows


@pytest.fixture(scope="module")
def fits(rows):
    labels = {"sex": {1: "Men", 2: "Women"}}
    return gs.fit_cohorts(rows, "answer", by=["sex", "region"], labels=labels, draws=1000)


def test_crossed_groups_are_keyed_by_tuples_of_codes_or_labels(fits):
    assert list(fits)[:2] == [(1, "isle"), (1, "north")]
    assert fits["women", "SOUTH"] is fits[2, "south"]
    assert isinstance(fits[2, "south"], gs.CohortFit)
    assert list(fits.surface().columns[:4]) == ["sex", "region", "cohort", "year"]
    assert (2, "isle") not in fits
    for wrong, why in [(2, "one level for each"), ((3, "west"), "Choose"), ((2, "isle"), "member")]:
        with pytest.raises(gs.InputError, match=why):
            fits[wrong]


def test_every_row_is_used_or_counted(rows, fits):
    assert fits.dropped == {"no sex": 3, "no answer": 2}
    assert fits.failures == {}
    assert sum(fit.observations for fit in fits.values()) == len(rows) - 5
    assert sum(fit.dropped.get("no answer", 0) for fit in fits.values()) == 2


def test_each_row_is_predicted_from_its_own_group(rows, fits):
    some = rows[:1500].sample(frac=1, random_state=0).set_axis(["same"] * 1500)
    table = fits.predict(some)
    assert table.index.equals(some.index)
    known = some["sex"].notna().to_numpy()
    assert table["mean"].notna().tolist() == known.tolist()
    assert np.abs(table["mean"] - some["truth"]).mean() < 0.035
    assert some["truth"].between(table["lower"], table["upper"])[known].mean() > 0.8
    own = ((some["sex"] == 2) & (some["region"] == "west")).to_numpy()
    pd.testing.assert_frame_equal(table[own], fits[2, "west"].predict(some[own]))
    with pytest.raises(gs.InputError, match="region = 'east'"):
        fits.predict(some.assign(region="east"))


def test_the_less_is_known_of_a_group_the_wider_its_interval(fits):
    keys = [(1, "north"), (1, "west"), (1, "isle")]
    sds = [fits[key].population_trend()["sd"].mean() for key in keys]
    assert sds[0] < sds[1] < sds[2] / 2
    new = fits.member((1, "moon"))
    assert new.population_trend()["sd"].mean() > 0.9 * sds[2]
    assert new.cells.empty
    assert "all is predicted" in str(new)
    # A new level is the same level wherever it appears.
    draws = [fits.member((sex, "moon")).draws["intercept"].values.ravel() for sex in (1, 2)]
    assert np.corrcoef(draws)[0, 1] > 0.7


@pytest.mark.parametrize("key", [(1, "isle"), (2, "isle")])
def test_a_tiny_or_empty_group_has_every_table(fits, key):
    fit = fits.member(key)
    tables = fit.tables() | {"forecast": fit.forecast(4), "interaction": fit.interaction()}
    for table in (
        *tables.values(),
        *([fit.predictive_check(), fit.shrinkage()] if key in fits else []),
    ):
        assert "mean" not in table or np.isfinite(table["mean"]).all()
    assert len(fit.residuals()) == len(fit.cells)
    json.dumps(fit.to_dict(), allow_nan=False)


def test_gaps_come_from_joint_draws_by_age_and_by_cohort(fits):
    pair = (2, "north"), (1, "north")
    by_age = fits.difference(*pair, of="age", year=2010).set_index("age")
    assert by_age.loc[20, "lower"] > 0.05 > -0.05 > by_age.loc[80, "upper"]
    each = [fits[key].predict(pd.DataFrame({"year": [2010], "age": [20]})) for key in pair]
    assert by_age.loc[20, "mean"] == pytest.approx((each[0] - each[1])["mean"][0], abs=1e-5)
    assert by_age.loc[20, "sd"] < 0.95 * np.hypot(each[0]["sd"][0], each[1]["sd"][0])

    young = [fits[key].population_trend(ages=(18, 29))["mean"] for key in pair]
    np.testing.assert_allclose(
        fits.difference(*pair, ages=(18, 29))["mean"], young[0] - young[1], atol=1e-5
    )
    decades = [fits[key].trajectories()["mean"] for key in pair]
    np.testing.assert_allclose(
        fits.difference(*pair, of="cohort")["mean"], decades[0] - decades[1], atol=1e-5
    )


def test_a_saved_pool_opens_whole_and_so_does_one_group(fits, tmp_path):
    fits.save(tmp_path / "all.nc")
    fits[2, "west"].save(tmp_path / "one.nc")
    for again in (gs.load(tmp_path / "all.nc"), pickle.loads(pickle.dumps(fits))):
        assert (again.labels, again.dropped) == (fits.labels, fits.dropped)
        assert again.draws.identical(fits.draws)
        for key in [(2, "west"), (2, "moon")]:
            pd.testing.assert_frame_equal(again.member(key).surface(), fits.member(key).surface())
    assert str(gs.load(tmp_path / "one.nc")) == str(fits[2, "west"])
    # Seven groups' own curves would be seven times the size of one's.
    assert (tmp_path / "all.nc").stat().st_size < 3 * fits[2, "west"].draws.nbytes


def test_refits_of_a_group_borrow_from_the_others(rows):
    fit, other = (
        gs.fit_cohorts(rows[::3], "answer", by="region", structure=structure, **QUICK)["west"]
        for structure in ("full", "additive")
    )
    assert 0.3 < fit.bootstrap(6)["ratio"].median() < 1.5
    assert fit.backtest(1).forecasts["respondents"].tolist() == [
        fit.cells.query("year == 2010")["respondents"].sum()
    ]
    scores = gs.compare(fit, other, folds=2)["log_score"]
    assert scores.between(-fit.observations, -0.3 * fit.observations).all()


def test_a_group_with_no_yeses_is_estimated(rows):
    silent = rows.assign(answer=rows["answer"].mask(rows["region"] == "west", 0))
    trend = gs.fit_cohorts(silent, "answer", by="region", draws=400)["west"].population_trend()
    assert trend["mean"].between(1e-4, 0.05).all()


def test_countries_may_be_surveyed_in_different_years():
    rows = gs.simulate_survey(years=range(2000, 2018), respondents=1200, year_noise=0, seed=2)
    rows["country"] = np.array(["a", "b", "c"])[rows["year"] % 3]
    rows = rows[(rows["country"] != "c") | (rows["year"] > 2008)]
    rows = answered(rows, rows["country"].map({"a": 0, "b": 1.0, "c": -0.8}))
    fits = gs.fit_cohorts(rows, "answer", by="country", draws=1000)
    assert fits.table("agreement")["z"].abs().max() < 2.5
    gap = fits.difference("b", "a", of="surface", noise=False)
    assert gap["mean"].mean() == pytest.approx(0.21, abs=0.05)
    late = fits["c"].population_trend().set_index("year")["sd"]
    assert late[2001] > 2 * late[2015]
    assert "outside 2009 to 2015 are predicted" in fits["c"].facts()["Notes"]


def test_a_short_column_gets_its_own_wave_noise_where_the_data_show_it(rows, fits):
    assert "sigma_by_sex_year" not in set(fits.summary()["scale"])
    years = gs.simulate_survey(years=range(2000, 2016), respondents=600)
    years = years.assign(party=years.index % 2, region=years.index % 5)
    flipping = answered(years, (years["party"] == years["year"] % 2) * 1.0)
    found = gs.fit_cohorts(flipping, "answer", by=["party", "region"], **QUICK)
    assert found.summary().set_index("scale").loc["sigma_by_party_year", "mean"] > 0.3
    assert np.sqrt((found.table("agreement")["z"] ** 2).mean()) < 1.2


@pytest.mark.parametrize(
    "kind",
    [
        {"ordered": range(3)},
        {"ordered": range(3), "proportional": True},
        {"categories": range(3)},
        {"numeric": True},
    ],
    ids=["ordered", "proportional", "unordered", "numeric"],
)
def test_every_kind_of_answer_is_pooled(kind, tmp_path):
    rows = gs.simulate_survey(years=range(2000, 2012, 2), respondents=900, categories=3)
    rows["group"] = rows.index % 3
    raised = (rows["group"] == 2) & (rows.index % 2 == 0)
    rows = rows.assign(answer=rows["answer"] + (raised & (rows["answer"] < 2)), psu=rows.index % 41)
    fits = gs.fit_cohorts(rows, "answer", by="group", cluster="psu", draws=200, **kind)
    table = fits.table("agreement")
    # Raising one group's answers by a step is not what proportional odds expect.
    assert np.sqrt((table["z"] ** 2).mean()) < (1.8 if "proportional" in kind else 1.3)
    top = fits.difference(2, 0).pipe(lambda t: t[t["category"] == 2] if "category" in t else t)
    assert top["lower"].mean() > 0
    fits.save(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(gs.load(tmp_path / "fit.nc").table("agreement"), table)
    assert fits.member(7).tables().keys() == fits[0].tables().keys()


def test_published_percentages_in_bands_that_differ_by_group():
    bands = {"a": ["18-29", "30-59", "60+"], "b": ["18-59", "60+"]}
    table = pd.DataFrame(
        [
            (name, band, year)
            for name in bands
            for band in bands[name]
            for year in range(1990, 2020, 4)
        ],
        columns=["land", "age", "year"],
    )
    noise = np.random.default_rng(0).normal(0, 1, len(table))
    table["green"] = 20 + 15 * (table["land"] == "b") - 8 * (table["age"] == "60+") + noise
    fits = gs.fit_cohorts(table, "green", percent=True, by="land", **QUICK)
    assert fits.dropped == {}
    assert fits.difference("b", "a")["mean"].mean() == pytest.approx(0.15, abs=0.02)


def test_the_classic_preset_and_pool_false_fit_apart(rows):
    for options in ({"pool": False}, {"preset": "classic", "min_cell": 1}):
        fits = gs.fit_cohorts(rows, "answer", by=["sex", "region"], **QUICK, **options)
        assert not fits.pooled
        assert list(fits.failures) == [(1, "isle")]
    assert fits.predict(rows[:9])["mean"].isna().tolist() == [True] * 4 + [False] * 5


@pytest.mark.parametrize(
    ("column", "options", "message"),
    [
        (lambda r: r["truth"], {}, "'g' is continuous"),
        (lambda r: r.index, {}, "takes 1 to 200"),
        (lambda r: r.index % 199, {"by": ["g", "region", "sex"]}, "at most 500"),
        (lambda r: np.where(r.index % 50, r.index % 2 + 1, 99), {}, "holds 99 beside its groups"),
        (lambda r: 1, {"by": "age"}, "already has a curve"),
        (lambda r: 1, {"by": ["sex", "SEX"]}, "each column once"),
        (lambda r: 1, {"by": []}, "Give 1 to 4"),
        (lambda r: 1, {"by": "sex", "adjust": "sex"}, "both by and adjust"),
        (lambda r: 1, {"by": None, "pool": False}, "no effect without by"),
        (lambda r: r.index % 150, {"draws": 100_000}, "Lower draws"),
    ],
)
def test_bad_groups_are_refused(rows, column, options, message):
    with pytest.raises(gs.InputError, match=message):
        gs.fit_cohorts(rows.assign(g=column(rows)), "answer", **{"by": "g"} | options)


def test_a_stray_code_may_be_declared_missing_or_real(rows):
    odd = rows.assign(g=np.where(rows.index % 50, rows.index % 2 + 1, 99))
    for codes, keys in (([99], [1, 2]), ([], [1, 2, 99])):
        assert list(gs.fit_cohorts(odd, "answer", by="g", missing={"g": codes}, **QUICK)) == keys


def test_a_stray_number_among_names_is_questioned(rows):
    odd = rows.assign(region=rows["region"].mask(rows.index < 4, "99"))
    with pytest.raises(gs.InputError, match="holds 99 beside its groups"):
        gs.fit_cohorts(odd, "answer", by="region")


def test_a_published_total_is_not_pooled_with_its_own_parts():
    levels = [["men", "women", "Total"], ["18-29", "30-59", "60+"], range(1990, 2020, 4)]
    table = pd.MultiIndex.from_product(levels, names=["sex", "age", "year"]).to_frame(index=False)
    noise = np.random.default_rng(0).normal(0, 1, len(table))
    table["green"] = table["sex"].map({"men": 10, "women": 20, "Total": 15}) + noise
    fits = gs.fit_cohorts(table, "green", percent=True, by="sex", **QUICK)
    assert list(fits) == ["men", "women"]
    assert fits.dropped == {"a total over sex": 24}
    assert fits.predict(table)["mean"].isna().tolist() == (table["sex"] == "Total").tolist()


def test_each_group_of_a_numeric_item_has_its_own_noise(tmp_path):
    rows = gs.simulate_survey(years=range(2000, 2012, 2), respondents=900)
    rows["group"] = rows.index % 2
    sd = np.where(rows["group"], 30, 10)
    rows["score"] = 50 + 20 * rows["group"] + np.random.default_rng(0).normal(0, sd)
    gs.fit_cohorts(rows, "score", numeric=True, by="group", **QUICK).save(tmp_path / "fit.nc")
    fits = gs.load(tmp_path / "fit.nc")
    errors = fits.table("agreement").groupby("group")["se"].mean()
    np.testing.assert_allclose(errors, np.array([10, 30]) / 450**0.5, rtol=0.1)
    quiet, noisy = (fit.population_trend()["sd"].mean() for fit in fits.values())
    assert noisy > 1.5 * quiet


def test_one_group_that_does_not_fit_is_named():
    rows = gs.simulate_survey(years=range(2000, 2012, 2), respondents=3000, seed=3)
    rows["group"] = rows.index % 2
    # The groups' ripples in age cancel, so that everyone together is fitted well.
    rows = answered(rows, np.where(rows["age"] // 5 % 2 == rows["group"], 0.5, -0.5))
    fits = gs.fit_cohorts(rows, "answer", by="group", **QUICK)
    assert fits.everyone.misfit is None
    assert fits.misfit.startswith("group = 0: This model does not fit")


def test_groups_beyond_those_kept_in_memory_give_the_same_answers(rows):
    fits = gs.fit_cohorts(rows.assign(g=rows.index % 20), "answer", by="g", **QUICK)
    first = fits.table("population_trend")
    pd.testing.assert_frame_equal(fits.table("population_trend"), first)
    older = fits.table("population_trend", ages=(1, 120))
    np.testing.assert_allclose(older["mean"], first["mean"], atol=1e-5)


def test_findings_compare_countries_whose_latest_surveys_differ():
    rows = gs.simulate_survey(years=range(2000, 2010), respondents=600, seed=1)
    rows["country"] = np.array(["a", "b"])[rows["year"] % 2]
    rows = answered(rows, rows["country"] == "a")
    fits = gs.fit_cohorts(rows, "answer", by="country", **QUICK)
    stand, gap, *_ = group_findings(fits, fits.tables(), 0.9)
    assert "for “a” in 2008" in stand and "for “b” in 2009" in stand
    assert gap.startswith("The gap in 2008, “b” minus “a”, was −")


def test_groups_whose_tables_would_not_fit_in_memory_are_refused():
    rows = gs.simulate_survey(years=[1970, 2020], respondents=2000, categories=7)
    rows["g"] = rows.index % 200
    with pytest.raises(gs.InputError, match="surface of 5,"):
        gs.fit_cohorts(rows, "answer", ordered=range(7), by="g")


def test_the_search_settles_where_age_all_but_decides_the_answer():
    rows = gs.simulate_survey(years=range(2000, 2010), respondents=600)
    rows["country"] = rows["year"] % 2
    # The same seed drew the ages, so each country's answers turn at one age.
    rows = answered(rows, rows["country"] == 0)
    fits = gs.fit_cohorts(rows, "answer", by="country", **QUICK)
    assert ((fits.predict(rows)["mean"] > 0.5) == rows["answer"]).mean() > 0.9


def test_a_group_and_everyone_know_of_a_mode_that_matters():
    rows = gs.simulate_survey(years=range(2000, 2020, 2), respondents=1000, seed=4)
    web = (rows["year"] >= 2014) & (rows.index % 3 > 0)
    rows = answered(rows.assign(mode=np.where(web, "web", "phone"), g=rows.index % 2), 1.0 * web)
    fits, adjusted = (
        gs.fit_cohorts(rows, "answer", by="g", **QUICK, **more) for more in ({}, {"adjust": "mode"})
    )
    for fit, wanted in ((fits[1], adjusted[1]), (fits.everyone, adjusted.everyone)):
        assert fit.mode_findings()[0].startswith("In the whole sample")
        np.testing.assert_allclose(
            fit.mode_adjusted.decompose()["mean"], wanted.decompose()["mean"], atol=0.005
        )


def test_asking_all_groups_for_one_fits_table_says_where_it_is(fits):
    with pytest.raises(AttributeError, match=r"fits\.everyone\.forecast"):
        fits.forecast(5)
    assert not hasattr(fits, "nonsense")


def test_two_neighbouring_years_can_be_pooled():
    rows = gs.simulate_survey(years=[2000, 2001], respondents=400, seed=2)
    fits = gs.fit_cohorts(rows.assign(g=rows.index % 3), "answer", by="g", draws=1000)
    assert fits.table("agreement")["z"].abs().max() < 3
    # Nothing is known of a bend, so its scale keeps its prior.
    learnt = fits.summary().set_index("scale").loc["sigma_period", "mean"]
    assert learnt == pytest.approx(fits.specification.prior("sigma_period"), rel=0.25)
