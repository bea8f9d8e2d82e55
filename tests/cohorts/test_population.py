"""Estimates for a population's counts, and the changing mix of groups, against a known truth."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from studies.population import recovery

import groundswell as gs
from groundswell.cli.main import main
from groundswell.present.report.cohort_calls import fit_call

YEARS, AGES = range(1990, 2015, 4), range(20, 80)
QUICK = {"method": "laplace", "structure": "additive", "draws": 400}


def truth(rows):
    return expit(
        -0.8 + 1.5 * (rows["degree"] == "graduate") + 0.015 * (rows["year"] - rows["age"] - 1955)
    )


@pytest.fixture(scope="module")
def counts():
    """Graduates grow from a tenth of the population to a half."""
    index = pd.MultiIndex.from_product(
        [YEARS, AGES, ["graduate", "other"]], names=["year", "age", "degree"]
    )
    table = index.to_frame(index=False)
    share = 0.1 + (table["year"] - 1990) / 60
    return table.assign(
        count=(100 - table["age"]) * np.where(table["degree"] == "graduate", share, 1 - share)
    )


@pytest.fixture(scope="module")
def skewed(counts):
    """A sample in which every age and group is equally common."""
    rng = np.random.default_rng(6)
    rows = counts.drop(columns="count").sample(
        14_000, replace=True, random_state=rng, ignore_index=True
    )
    return rows.assign(answer=(rng.random(len(rows)) < truth(rows)).astype(int))


@pytest.fixture(scope="module")
def fits(skewed, counts):
    return gs.fit_cohorts(skewed, "answer", by="degree", population=counts, **QUICK)


def averaged(values, counts):
    return (values * counts["count"]).groupby(counts["year"]).sum() / counts.groupby("year")[
        "count"
    ].sum()


def means(table):
    return table.set_index("year")["mean"][list(YEARS)]


def test_everyone_is_the_groups_weighted_by_their_counts(fits, counts):
    trend = fits.everyone.population_trend()
    np.testing.assert_allclose(
        means(trend), averaged(fits.predict(counts)["mean"], counts), atol=1e-5
    )
    sd = trend.set_index("year")["sd"][list(YEARS)]
    assert (abs(means(trend) - averaged(truth(counts), counts)) < 3 * sd).all()
    assert trend["observed"].iloc[0] - trend["mean"].iloc[0] > 0.08
    young = counts.query("age <= 29")
    expected = averaged(fits.predict(young)["mean"], young)
    np.testing.assert_allclose(
        means(fits.everyone.population_trend(ages=(18, 29))), expected, atol=1e-5
    )
    cell = counts.query("year == 2002 and age == 40")
    found = fits.everyone.surface().query("year == 2002 and cohort == 1962")["mean"].item()
    assert found == pytest.approx(
        np.average(fits.predict(cell)["mean"], weights=cell["count"]), abs=1e-5
    )


@pytest.mark.parametrize("pool", [True, False])
def test_without_counts_the_sample_is_the_population(skewed, pool):
    survey = skewed.assign(weight=np.where(skewed["degree"] == "other", 3.0, 1.0))
    fits = gs.fit_cohorts(survey, "answer", by="degree", pool=pool, **QUICK)
    trend, rows = fits.everyone.population_trend(), survey.assign(count=survey["weight"])
    np.testing.assert_allclose(means(trend), averaged(fits.predict(rows)["mean"], rows), atol=0.002)
    np.testing.assert_allclose(trend["observed"].dropna(), averaged(rows["answer"], rows))
    assert fits.everyone.cells["respondents"].sum() == len(survey)
    assert fits.everyone.agreement()["z"].abs().max() < 2.5
    assert fits.everyone.backtest(1).forecasts["mean"].item() == pytest.approx(
        means(trend)[2014], abs=0.03
    )


def test_a_fit_without_groups_takes_the_ages_from_the_counts(skewed, counts, tmp_path):
    fit = gs.fit_cohorts(
        skewed, "answer", population=counts.query("year >= 1994 and age >= 30"), **QUICK
    )
    inside = counts.query("year >= 1994 and age >= 30")
    expected = averaged(fit.predict(inside)["mean"], inside)
    trend = fit.population_trend().set_index("year")["mean"]
    np.testing.assert_allclose(trend[expected.index], expected, atol=1e-5)
    assert trend.index[0] == 1994 and fit.surface().eval("year - cohort").min() == 30
    assert "ages 30 to 79, from 1994 to 2014" in " ".join(str(fit).split())
    fit.save(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(gs.load(tmp_path / "fit.nc").decompose(), fit.decompose())


def test_the_mix_gets_the_change_that_it_caused(fits, counts):
    parts = fits.decompose().set_index("part")["mean"]
    assert parts.drop("total").sum() == pytest.approx(parts["total"], abs=1e-6)
    assert parts["total"] == pytest.approx(
        fits.everyone.year_difference(1990, 2014)["mean"].item(), abs=1e-5
    )
    first = counts.query("year == 1990")["count"].to_numpy()
    frozen = counts.assign(count=np.tile(first, len(YEARS)))
    held, moving = (averaged(truth(counts), each) for each in (frozen, counts))
    assert parts["composition"] == pytest.approx(moving[2014] - held[2014], abs=0.015)
    assert parts["within_cohorts"] == pytest.approx(0, abs=0.03)
    assert parts["replacement"] == pytest.approx(held[2014] - held[1990], abs=0.02)
    found = means(fits.everyone.population_trend(mix=1990))
    np.testing.assert_allclose(found, averaged(fits.predict(counts)["mean"], frozen), atol=1e-5)


def test_bands_census_years_totals_and_files_give_the_same_answer(skewed, counts, fits, tmp_path):
    low = counts["age"] // 5 * 5
    census = counts.assign(age=low.astype(str) + "-" + (low + 4).astype(str)).query(
        "year in [1990, 2014]"
    )
    census = census.groupby(["year", "age", "degree"], as_index=False)["count"].sum()
    totals = census.groupby(["year", "degree"], as_index=False)["count"].sum().assign(age="Total")
    both = census.groupby(["year", "age"], as_index=False)["count"].sum().assign(degree="Both")
    census = pd.concat([totals, census, both]).assign(degree=lambda t: t["degree"].str.upper())
    census.rename(columns=str.title).to_csv(
        tmp_path / "census.csv", sep=";", decimal=",", index=False
    )
    again = gs.fit_cohorts(
        skewed, "answer", by="degree", population=tmp_path / "census.csv", **QUICK
    )
    trends = [each.everyone.population_trend()["mean"] for each in (again, fits)]
    np.testing.assert_allclose(*trends, atol=0.001)


def test_future_counts_move_the_forecast(skewed, counts, fits):
    future = counts.query("year == 2014 and degree == 'graduate'").assign(year=2024)
    again = gs.fit_cohorts(
        skewed, "answer", by="degree", population=pd.concat([counts, future]), **QUICK
    )
    everyone, graduates, held = (
        f.forecast(10).iloc[-1] for f in (again.everyone, again["graduate"], fits.everyone)
    )
    np.testing.assert_allclose(everyone, graduates, atol=1e-4)
    assert everyone["mean"] > held["mean"] + 0.1
    # The groups share one future, so taking them together does not average its doubt away.
    assert held["sd"] > 0.9 * fits["graduate"].forecast(10)["sd"].iloc[-1]


def test_groups_outside_the_sample_are_predicted(skewed, counts, tmp_path):
    survey = skewed.assign(region=skewed.index % 3).query("region < 2 or degree == 'other'")
    regions = counts.merge(pd.DataFrame({"region": range(4)}), how="cross").query(
        "region > 0 or degree == 'other'"
    )
    fits = gs.fit_cohorts(survey, "answer", by=["degree", "region"], population=regions, **QUICK)
    assert len(fits) == 8 and fits["graduate", 3].cells.empty
    seen, unseen = (fits["graduate", region].population_trend() for region in (1, 3))
    assert (unseen["sd"] > seen["sd"]).all()
    np.testing.assert_allclose(unseen["mean"], seen["mean"], atol=0.05)
    graduates, rows = fits.combine(degree="Graduate"), regions.query("degree == 'graduate'")
    expected = averaged(fits.predict(rows)["mean"], rows)
    np.testing.assert_allclose(means(graduates.population_trend()), expected, atol=1e-5)
    graduates.save(tmp_path / "fit.nc")
    loaded = gs.load(tmp_path / "fit.nc")
    assert "degree = graduate" in loaded.title
    pd.testing.assert_frame_equal(loaded.surface(), graduates.surface())
    assert set(fits.tables()["population_trend"]["region"]) == {0, 1, 2, 3}
    with pytest.raises(gs.InputError, match="Pool the groups"):
        gs.fit_cohorts(
            survey, "answer", by=["degree", "region"], population=regions, pool=False, **QUICK
        )


def test_a_country_keeps_its_size_in_years_when_it_was_not_surveyed(skewed):
    survey = skewed.query("degree == 'other' or year % 8 == 6")
    trend = gs.fit_cohorts(survey, "answer", by="degree", **QUICK).everyone.population_trend()
    expected = averaged(truth(skewed), skewed.assign(count=1))
    np.testing.assert_allclose(means(trend), expected, atol=0.025)


@pytest.mark.parametrize("kind", [{"ordered": range(3)}, {"numeric": True}])
def test_everyone_has_a_fits_tables_for_every_kind_of_answer(skewed, counts, kind):
    survey = skewed.assign(answer=skewed["answer"] + (skewed.index % 3 == 0))
    fits = gs.fit_cohorts(survey, "answer", by="degree", population=counts, **kind, **QUICK)
    tables = fits.everyone.tables()
    assert set(tables) == set(fits["other"].tables())
    scores = tables["mean_score" if "ordered" in kind else "population_trend"]
    np.testing.assert_allclose(means(scores), averaged(truth(counts), counts) + 1 / 3, atol=0.03)
    assert fits.everyone.predictive_check()["z"].std() == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.replace({"degree": {"graduate": 1, "other": 2}}), "1, 2, which match nothing"),
        (lambda t: t.replace({"degree": {"other": "othr"}}), "'othr', which match nothing.*other"),
        (lambda t: t.assign(count=t["count"].mask(t.index == 7, -1)), "'count' holds -1 in row 7"),
        (lambda t: t.assign(count=t["count"].mask(t.index == 7)), "'count' is blank in row 7"),
        (lambda t: pd.concat([t, t[:1]], ignore_index=True), "age 20 in 1990 is repeated"),
        (lambda t: pd.concat([t, t[:1].assign(age="65+")], ignore_index=True), "is repeated"),
        (lambda t: t.assign(year=t["year"] - 50), "no years in common"),
        (lambda t: t.query("age < 35").eval("age = age - 20"), "no ages in common"),
        (lambda t: t.assign(age="young"), "'young', which is no age"),
        (lambda t: t.drop(columns="degree"), "no column 'degree'"),
        (lambda t: t.assign(count=0), "counts of zero only"),
        (lambda t: t[:0], "no rows"),
        (lambda t: [1, 2], "Give a data frame"),
    ],
)
def test_bad_counts(skewed, counts, spoil, message):
    with pytest.raises(gs.InputError, match=message):
        gs.fit_cohorts(skewed[:1500], "answer", by="degree", population=spoil(counts), **QUICK)


def test_bad_questions(fits, skewed):
    for ask, message in [
        (lambda: fits.combine(degre="other"), "Did you mean 'degree'"),
        (lambda: fits.combine(degree="none"), "never holds 'none'"),
        (lambda: fits.everyone.population_trend(mix=1950), "from 1990 to 2014"),
        (lambda: gs.fit_cohorts(skewed, "answer", mix=1990), "needs groups"),
        (
            lambda: gs.load(Path(__file__).parents[1] / "store/version_1/groups.nc").everyone,
            "Fit them again",
        ),
    ]:
        with pytest.raises(gs.InputError, match=message):
            ask()


def test_the_command_writes_everyone_and_the_mix(skewed, counts, fits, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    skewed.to_csv("survey.csv", index=False)
    counts.to_csv("counts.csv", index=False)
    line = "cohorts survey.csv answer --by degree --population counts.csv --mix 1990 --out out"
    assert (
        main([*line.split(), "--method", "laplace", "--structure", "additive", "--draws", "400"])
        == 0
    )
    for name, table in {
        "everyone": fits.everyone.population_trend(),
        "held_mix": fits.everyone.population_trend(mix=1990),
        "composition": fits.decompose(),
    }.items():
        np.testing.assert_allclose(pd.read_csv(f"out/{name}.csv")["mean"], table["mean"], atol=1e-4)
    assert Path("out/composition.png").exists()
    assert "changing mix" in Path("out/report.html").read_text("utf-8")


def test_a_gss_stripped_of_non_graduates_is_mended(gss):
    found = recovery(gss.dropna(subset=["degree", "age"]), "abany", method="laplace", draws=400)
    assert found["Gap without counts"] > 5 > 1.5 > found["Gap with counts"]
    assert found["Inside the 90% interval"] >= 85


def test_the_united_nations_counts_work_as_they_are(gss, shared):
    path = shared / "data/surveys/us_population.csv"
    options = {"labels": {"sex": {1: "male", 2: "female"}}, "method": "laplace", "draws": 200}
    trend = gs.fit_cohorts(
        gss, "cappun", by="sex", population=path, **options
    ).everyone.population_trend()
    assert trend["year"].agg(["min", "max"]).tolist() == [1974, 2016]
    assert (trend["mean"] - trend["observed"]).abs().mean() < 0.01


def test_pooled_groups_that_do_not_fit_say_so_first(skewed, fits):
    waves = skewed.assign(
        answer=skewed["answer"] | (skewed["age"] // 10 % 2 & skewed.index.isin(skewed.index[::4]))
    )
    assert (
        "does not fit" in str(gs.fit_cohorts(waves, "answer", by="degree", **QUICK)).splitlines()[2]
    )
    assert fits.misfit is None


def test_everyone_is_bootstrapped_and_its_report_says_how_to_make_it(skewed, counts, fits):
    assert 0.5 < fits.everyone.bootstrap(8)["ratio"].median() < 1.3
    names = {"survey": skewed, "counts": counts}
    exec(fit_call(fits.everyone), names)
    pd.testing.assert_frame_equal(names["fit"].forecast(2), fits.everyone.forecast(2))


def test_counts_follow_the_rows_that_where_picks(skewed, counts):
    survey = skewed.assign(land=np.array(["a", "b", "c"])[skewed.index % 3])
    # Land c is large and old, and would swamp the others.
    lands = pd.concat(
        counts.assign(land=land, count=counts["count"] * size)
        for land, size in {"a": 1, "b": 2, "c": counts["age"] ** 2}.items()
    )
    options = {"population": lands, "where": {"land": ["a", "b"]}, **QUICK}
    fit = gs.fit_cohorts(survey, "answer", **options)
    expected = averaged(fit.predict(counts)["mean"], counts)
    np.testing.assert_allclose(means(fit.population_trend()), expected, atol=1e-5)
    assert list(gs.fit_cohorts(survey, "answer", by="land", **options)) == ["a", "b"]


@pytest.mark.parametrize("pool", [True, False])
def test_a_column_that_the_counts_lack_keeps_the_samples_mix(skewed, counts, pool):
    party = skewed.index % np.where(skewed["degree"] == "graduate", 2, 5) == 0
    survey = skewed.assign(party=party, answer=(skewed["answer"] | party) & (skewed.index % 7 > 0))
    options = {"by": ["party", "degree"], "pool": pool, **QUICK}
    fits = gs.fit_cohorts(survey, "answer", population=counts, **options)
    share = np.where(counts["degree"] == "graduate", 1 / 2, 1 / 5)
    expected = averaged(6 / 7 * (share + (1 - share) * truth(counts)), counts)
    np.testing.assert_allclose(means(fits.everyone.population_trend()), expected, atol=0.025)
    assert "no column party" in fits.everyone.facts()["Notes"]
    misnamed = counts.rename(columns={"degree": "school"})
    with pytest.raises(gs.InputError, match="If 'school' is that column"):
        gs.fit_cohorts(survey, "answer", population=misnamed, **options)


def test_everyone_describes_all_the_rows_and_says_who_counts_as_zero(skewed, counts):
    survey = skewed.assign(degree=skewed["degree"].mask(skewed.index < 9))
    others = counts.query("degree == 'other'")
    fits = gs.fit_cohorts(survey, "answer", by="degree", population=others, **QUICK)
    facts = fits.everyone.facts()
    assert facts["Rows dropped"] == "9 no degree"
    assert "This is 2 of 2 pooled groups" in facts["Notes"]
    assert "count as zero: (degree = graduate)" in facts["Notes"]
    trends = (fit.population_trend()["mean"] for fit in (fits.everyone, fits["other"]))
    np.testing.assert_allclose(*trends, atol=1e-5)
