"""Weights across cells, several adjustments, and a change of mode, against a known truth."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import groundswell as gs
from groundswell.cli.main import main


def sample(size, years=range(1990, 2021, 2), seed=0):
    rng = np.random.default_rng(seed)
    return rng, pd.DataFrame({"year": rng.choice(years, size), "age": rng.integers(18, 80, size)})


def mean_trend(fit):
    return (
        fit.population_trend().dropna(subset="respondents").query("respondents > 0")["mean"].mean()
    )


def test_weights_correct_a_sample_whose_cells_hold_one_person(quick):
    rng, rows = sample(600)
    rows["answer"] = rng.random(len(rows)) < 0.5
    rows["w"] = np.where(rows["answer"], 3, 1)
    weighted = np.average(rows["answer"], weights=rows["w"])
    assert mean_trend(quick(rows, weight="w")) == pytest.approx(weighted, abs=0.025)
    assert mean_trend(quick(rows, weight="w", weighting="cell")) < weighted - 0.1


def test_a_wave_counts_for_its_effective_size_whatever_its_scale(quick):
    rng, rows = sample(6000, years=[2000, 2010])
    rows = rows.assign(answer=rng.integers(2, size=6000), w=rng.lognormal(0, 0.6, 6000))
    kish = rows.groupby("year")["w"].agg(lambda w: w.sum() ** 2 / (w**2).sum())
    cells = quick(rows, weight="w").cells
    np.testing.assert_allclose(cells.groupby("year")["trials"].sum(), kish, rtol=0.02)
    rescaled = rows.assign(w=rows["w"] * np.where(rows["year"] == 2000, 1e5, 1))
    pd.testing.assert_frame_equal(quick(rescaled, weight="w").cells, cells)


def test_weighting_by_age_costs_no_precision(quick):
    rng, rows = sample(6000, years=[2000, 2010])
    rows = rows.assign(answer=rng.integers(2, size=6000), w=np.exp(-rows["age"] / 25))
    assert rows["w"].sum() ** 2 / (rows["w"] ** 2).sum() < 0.7 * len(rows)
    assert quick(rows, weight="w").cells["trials"].sum() > 0.98 * len(rows)


@pytest.fixture(scope="module")
def mixed():
    """Opinion stays at 50%, but the web adds a logit from 2014, and one form takes away half."""
    rng, rows = sample(30_000)
    web = (rows["year"] >= 2014) & (rng.random(len(rows)) < 0.6)
    rows = rows.assign(mode=np.where(web, "web", "phone"), form=rng.choice(["x", "y"], len(rows)))
    chance = expit(1.0 * web - 0.5 * (rows["form"] == "y"))
    return rows.assign(answer=(rng.random(len(rows)) < chance) * 1)


def test_two_adjustments_at_once(mixed, quick, tmp_path):
    fit = quick(mixed, adjust=["mode", "form"], reference={"form": "x"})
    shifts = fit.shifts().set_index(["column", "level"])["mean"]
    assert shifts.to_dict() == pytest.approx(
        {("mode", "phone"): 0, ("mode", "web"): 1, ("form", "x"): 0, ("form", "y"): -0.5}, abs=0.1
    )
    assert mean_trend(fit) == pytest.approx(0.5, abs=0.01)
    assert fit.title == "answer (mode = phone and form = x)"
    row = pd.DataFrame({"year": [2000], "age": 40, "mode": "web", "form": "y"})
    assert fit.predict(row)["mean"][0] == pytest.approx(expit(0.5), abs=0.04)
    fit.save(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(gs.load(tmp_path / "fit.nc").cells, fit.cells)


def test_two_adjustments_on_the_command_line(mixed, tmp_path, capsys):
    mixed[::10].to_csv(tmp_path / "survey.csv", index=False)
    flags = "--adjust mode form --reference form=y mode=web --method laplace --structure additive"
    assert main(["cohorts", str(tmp_path / "survey.csv"), "answer", *flags.split()]) == 0
    assert capsys.readouterr().out.startswith("answer (mode = web and form = y)")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"adjust": ["mode", "copy"]}, "cannot be told from each other"),
        ({"adjust": ["mode", "MODE"]}, "each column once"),
        ({"adjust": ["mode", "form"], "reference": "web"}, "a level for each"),
        ({"adjust": "mode", "reference": {"form": "x"}}, "no adjusted column 'form'"),
        ({"cluster": "year"}, "no survey year with two clusters"),
    ],
)
def test_designs_that_cannot_be_estimated(mixed, quick, options, message):
    with pytest.raises(gs.InputError, match=message):
        quick(mixed.assign(copy=mixed["mode"]), **options)


def test_an_adjusted_column_named_like_one_of_ours_is_kept(mixed, quick):
    fit = quick(mixed.rename(columns={"form": "trials"}), adjust="trials")
    assert set(fit.cells["trials_level"]) == set(fit.shrinkage()["trials_level"]) == {"x", "y"}
    assert fit.cells["trials"].sum() == len(mixed)


def test_a_mode_that_matters_gives_both_figures(mixed, quick, tmp_path):
    fit = quick(mixed)
    (finding,) = fit.mode_findings()
    figures = [float(each) for each in re.findall(r"([-+][\d.]+) points", finding)[1::-1]]
    within = [each.decompose()["mean"][1] for each in (fit, quick(mixed, adjust="mode"))]
    assert figures == pytest.approx(100 * np.array(within), abs=0.1)
    assert figures == pytest.approx([14, 0], abs=4)
    fit.save(tmp_path / "fit.nc")
    assert gs.load(tmp_path / "fit.nc").mode_findings() == [finding]


def test_an_adjusted_backtest_does_not_score_the_mode_as_an_error(mixed, quick):
    tested = quick(mixed, adjust="mode").backtest(4)
    # Half of the forms take away half a logit, and the web's logit is adjusted for.
    np.testing.assert_allclose(tested.forecasts["observed"], (0.5 + expit(-0.5)) / 2, atol=0.03)
    assert tested.summary()["error"].max() < 0.03


def test_a_mode_that_does_not_matter_is_not_mentioned(mixed, quick):
    shuffled = mixed.assign(answer=np.random.default_rng(1).permutation(mixed["answer"]))
    assert quick(shuffled).mode_findings() == []
    assert quick(mixed, adjust="mode").mode_findings() == []
    assert quick(mixed.assign(mode=mixed["form"] == "x")).mode_findings() == []


def test_a_mode_of_travel_is_no_mode_of_interview(mixed, quick):
    travel = mixed["mode"].map({"web": "bicycle", "phone": "car"})
    assert quick(mixed.assign(mode=travel)).mode_findings() == []
    assert quick(mixed.rename(columns={"mode": "Interview Mode"})).mode_findings()


def test_a_complete_change_of_mode_is_mentioned(mixed, quick):
    (finding,) = quick(mixed.assign(mode=mixed["year"] >= 2014)).mode_findings()
    assert "cannot separate" in finding


def test_web_respondents_in_other_columns_are_mentioned(mixed, quick):
    web, answer = mixed["mode"] == "web", mixed["answer"]
    split = mixed.assign(answer=answer.mask(web), answernv=answer.where(web))
    (finding,) = quick(split).mode_findings()
    assert f"From 2014, the answers of {web.sum():,} web respondents" in finding
    assert "(answernv)" in finding
