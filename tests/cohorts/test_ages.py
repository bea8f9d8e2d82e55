"""Ages in bands, top codes and published percentages, against a known truth."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import groundswell as gs
from groundswell.bands import people_at
from groundswell.cli.main import main
from groundswell.cohorts.model import CohortModel

BANDS = {"Under 30": 29, "30-44": 44, "45 to 64": 64, "65+": 120}


def truth(year, age):
    return expit(0.04 * (year - age - 1955) + 0.3 * np.sin(year / 5))


@pytest.fixture(scope="module")
def people():
    """Ages 18 to 95, with a generation twice as large as its neighbours."""
    rng, ages, waves = np.random.default_rng(0), np.arange(18, 96), []
    for year in range(1990, 2022, 3):
        share = people_at(ages) * (1 + np.exp(-(((year - ages - 1958) / 8) ** 2)))
        waves.append(
            pd.DataFrame({"year": year, "age": rng.choice(ages, 3000, p=share / share.sum())})
        )
    rows = pd.concat(waves, ignore_index=True)
    return rows.assign(answer=(rng.random(len(rows)) < truth(rows["year"], rows["age"])) * 1)


def in_bands(rows):
    return rows.assign(age=pd.cut(rows["age"], [0, *BANDS.values()], labels=list(BANDS)))


def worst_error(fit, ages):
    rows = pd.DataFrame([(y, a) for y in (1993, 2005, 2017) for a in ages], columns=["year", "age"])
    return np.abs(fit.predict(rows)["mean"] - truth(rows["year"], rows["age"])).max()


def test_bands_recover_single_ages(people, quick):
    fit = quick(in_bands(people))
    assert worst_error(fit, range(18, 90)) < 0.03
    ages = fit.surface().eval("year - cohort")
    assert (ages.min(), ages.max()) == (18, 89)
    trend = fit.population_trend().dropna(subset="observed")
    np.testing.assert_allclose(trend["mean"], people.groupby("year")["answer"].mean(), atol=0.02)
    assert set(fit.cells["age"]) == {"18-29", "30-44", "45-64", "65+"}


def test_a_band_takes_the_mean_of_its_birth_years(people, quick):
    tally = quick(in_bands(people), structure="full").tally
    built, (cell, _, share) = CohortModel(tally), tally.cells.members
    for (_, at_points), at_cells in zip(built.parts, built.model.terms, strict=True):
        coefficients = np.random.default_rng(0).standard_normal(at_points.size)
        expected = np.bincount(cell, share * at_points.at_rows(coefficients))
        np.testing.assert_allclose(at_cells.at_rows(coefficients), expected, atol=1e-9)


def test_a_large_generation_tilts_the_band_that_it_is_in(people, quick):
    points = quick(in_bands(people)).tally.points
    middle = (points.age >= 45) & (points.age <= 64)
    real = people[people["age"].between(45, 64)].groupby("year")["age"].mean()
    spread = [
        np.average(points.age[at], weights=points.weight[at])
        for year in real.index
        for at in [middle & (points.year == year)]
    ]
    assert np.ptp(real) > 2
    np.testing.assert_allclose(spread, real, atol=0.5)


def test_bands_may_change_between_waves_and_mix_with_single_ages(people, quick):
    fives = pd.cut(people["age"], [17, 24, 34, 49, 59, 74, 200]).astype(str)
    age = in_bands(people)["age"].astype(str).where(people["year"] < 2000, fives)
    fit = quick(people.assign(age=age.where(people["year"] < 2015, people["age"].astype(str))))
    assert fit.dropped == {}
    assert worst_error(fit, range(18, 90)) < 0.03


def test_single_ages_may_be_in_words(people, quick):
    worded = people.assign(age=people["age"].astype(str) + " years")
    pd.testing.assert_frame_equal(quick(worded).cells, quick(people).cells)


def test_a_top_code_is_found_beside_surveys_in_bands(people, quick):
    capped = people["age"].clip(upper=70).astype(str)
    age = capped.where(people["year"] > 2000, in_bands(people)["age"].astype(str))
    assert "70+" in set(quick(people.assign(age=age)).cells["age"])


def test_bands_may_be_the_labels_of_codes(people, quick):
    banded = in_bands(people)
    coded = banded.assign(age=banded["age"].cat.codes + 1)
    coded.attrs["value_labels"] = {"age": dict(enumerate(BANDS, 1))}
    pd.testing.assert_frame_equal(quick(coded).cells, quick(banded).cells)


@pytest.mark.parametrize("odd", ["elderly", "44-30", 99, 0])
def test_a_band_that_cannot_be_read_is_named(people, quick, odd):
    rows = in_bands(people).astype({"age": object})
    rows.loc[5, "age"] = odd
    with pytest.raises(gs.InputError, match=f"'{odd}'.*band.*--missing age={odd}"):
        quick(rows)
    assert quick(rows, missing={"age": [odd]}).dropped == {"no age or birth year": 1}


def test_a_top_code_is_found_and_fitted_as_an_open_band(people, quick):
    capped = people.assign(age=people["age"].clip(upper=65))
    fit, literal = quick(capped), quick(capped, top_code=False)
    assert "Age 65 is a top code" in " ".join(str(fit).split())
    assert worst_error(fit, range(55, 66)) < 0.02 < worst_error(literal, range(55, 66))
    assert fit.surface().eval("year - cohort").max() == 65
    assert fit.cohort_effects()["cohort"].min() == 1990 - 65
    pd.testing.assert_frame_equal(quick(people, top_code=65).surface(), fit.surface())


def test_a_top_code_is_found_in_small_surveys(people, quick):
    samples = [people.sample(250, random_state=seed) for seed in range(10)]
    found = [
        sum(
            "top code" in str(quick(rows.assign(age=rows["age"].clip(upper=top))))
            for rows in samples
        )
        for top in (75, 120)
    ]
    assert found[0] >= 8 and found[1] == 0


def test_words_beside_a_number_say_that_its_band_is_open(people, quick):
    halves = people.assign(age=np.where(people["age"] < 50, "49 and under", "50+"))
    assert set(quick(halves).cells["age"]) == {"18-49", "50+"}
    few = people[::300]
    assert "Age 85 is a top code" in " ".join(
        quick(few.assign(age=few["age"].astype(str).mask(few["age"] >= 85, "85+"))).tally.notes
    )
    young = people["age"].astype(str).mask(people["age"] <= 24, "24 or younger")
    assert {"18-24", "25"} <= set(quick(people.assign(age=young)).cells["age"])


def test_real_ages_and_the_classic_preset_have_no_top_code(people, quick):
    capped = people.assign(age=people["age"].clip(upper=65))
    for fit in quick(people), quick(people[people["age"] <= 65]), quick(capped, preset="classic"):
        assert "top code" not in str(fit)


def test_a_top_code_may_change_between_waves(people, quick):
    capped = people.assign(age=people["age"].clip(upper=np.where(people["year"] < 2005, 70, 80)))
    assert "Age 70, 80 is a top code" in " ".join(quick(capped).tally.notes)


@pytest.mark.parametrize(("banded", "message"), [(False, "oldest age is 95"), (True, "in bands")])
def test_a_top_code_that_cannot_apply(people, quick, banded, message):
    with pytest.raises(gs.InputError, match=message):
        quick(in_bands(people) if banded else people, top_code=99)


@pytest.fixture(scope="module")
def published(people):
    answers = in_bands(people).groupby(["year", "age"], observed=True)["answer"]
    table = answers.agg(share="mean", size="size").reset_index()
    return table.assign(share=100 * table["share"], age=table["age"].astype(str))


def test_percentages_with_sizes_are_the_respondents_behind_them(people, published, quick):
    fit = quick(published, "share", percent=True, trials="size")
    pd.testing.assert_frame_equal(fit.cells, quick(in_bands(people)).cells)


def test_percentages_without_sizes_learn_their_noise(published, quick):
    noise = np.random.default_rng(0).normal(0, 4, len(published))
    fits = [
        quick(published.assign(share=published["share"] + extra), "share", percent=True)
        for extra in (0, noise)
    ]
    assert worst_error(fits[0], range(18, 90)) < 0.04
    assert fits[1].surface()["sd"].median() > 1.4 * fits[0].surface()["sd"].median()


def test_a_blank_percentage_does_not_take_its_band_out_of_the_population(published, quick):
    blank = published["share"].mask(published.eval("year == 2005 and age == '65+'"))
    whole, gapped = (
        quick(published.assign(share=share), "share", percent=True).population_trend()["mean"]
        for share in (published["share"], blank)
    )
    np.testing.assert_allclose(gapped, whole, atol=0.005)


def test_totals_and_repeated_bands_are_left_out_and_counted(published, quick):
    extra = pd.DataFrame({"year": 1990, "age": ["Total", "18-44"], "share": 50, "size": 1000})
    options = {"percent": True, "trials": "size"}
    fit = quick(pd.concat([published, extra]), "share", **options)
    assert fit.dropped == {"a total for all ages": 1, "a band that narrower ones cover": 1}
    pd.testing.assert_frame_equal(fit.cells, quick(published, "share", **options).cells)


@pytest.mark.parametrize("sizes", [None, "size"])
def test_subgroups_beside_their_total_are_not_counted_again(published, quick, sizes, tmp_path):
    parts = [
        published.assign(sex=sex, share=published["share"] + gap, size=published["size"] / 2)
        for sex, gap in (("Men", 2), ("Women", -2))
    ]
    table = pd.concat([*parts, published.assign(sex="Total")], ignore_index=True)
    options = {"percent": True, "trials": sizes}
    fit = quick(table, "share", **options)
    assert fit.dropped == {"a subgroup of a total": 2 * len(published)}
    pd.testing.assert_frame_equal(fit.cells, quick(published, "share", **options).cells)
    assert list(quick(table, "share", by="sex", **options)) == ["Men", "Women"]

    table.to_csv(path := tmp_path / "table.csv", index=False)
    flags = f"share --percent {'--trials size' * bool(sizes)} --method laplace --tables-only"
    assert main(["cohorts", str(path), *flags.split(), "--out", str(tmp_path / "out")]) == 0
    written = pd.read_csv(tmp_path / "out/cells.csv")
    np.testing.assert_allclose(written["trials"], fit.cells["trials"], rtol=1e-4)


def test_a_small_level_named_all_is_no_total(published, quick):
    table = pd.concat([published.assign(read="Some"), published.assign(read="All", size=20)])
    assert quick(table, "share", percent=True, trials="size").dropped == {}


def test_a_table_with_a_column_for_each_band_is_told_how_to_turn(published, quick):
    wide = published.pivot(index="year", columns="age", values="share").reset_index()
    with pytest.raises(gs.InputError, match="a row for each year and band"):
        quick(wide, "30-44", percent=True)
    assert quick(wide.melt("year", var_name="age"), "value", percent=True).dropped == {}


@pytest.mark.parametrize(
    ("factor", "message"), [(0.01, "Multiply"), (2, "from 0 to 100"), (0, "one value")]
)
def test_what_is_no_percentage(published, quick, factor, message):
    with pytest.raises(gs.InputError, match=message):
        quick(published.assign(share=factor * published["share"]), "share", percent=True)


def test_banded_fits_are_saved_whole(people, published, quick, tmp_path):
    for fit in quick(in_bands(people)), quick(published, "share", percent=True):
        fit.save(tmp_path / "fit.nc")
        loaded = gs.load(tmp_path / "fit.nc")
        assert str(loaded) == str(fit)
        for one, other in zip(fit.tables().values(), loaded.tables().values(), strict=True):
            pd.testing.assert_frame_equal(one, other)


def test_totals_set_the_mix_of_ages_where_there_are_no_sizes(published, quick):
    old = published["age"].map(dict(zip(BANDS, [10, 20, 35, 35], strict=True)))
    totals = (published["share"] * old / 100).groupby(published["year"]).sum()
    table = pd.concat([published, totals.reset_index(name="share").assign(age="All")])
    misses = [
        100 * quick(rows, "share", percent=True).population_trend().set_index("year")["mean"]
        - totals
        for rows in (table, published)
    ]
    assert abs(misses[0].mean()) < 0.5 and misses[1].mean() > 5


@pytest.mark.parametrize("party", ["spd", "grüne"])
def test_the_german_table_gives_the_election_results(shared, party):
    table = gs.read_survey(shared / "data/surveys/german_votes_by_age_band.csv")
    table, (year, _, age) = table[table["geschlecht"] == "Summe"], table.columns[:3]
    results = table[table[age] == "Summe"].set_index(year)[party].dropna()
    fit = gs.fit_cohorts(table, party, percent=True, year=year, age=age, method="laplace")
    trend = fit.population_trend().set_index("year")["mean"]
    np.testing.assert_allclose(100 * trend[results.index], results, atol=1)
