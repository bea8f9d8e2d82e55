"""Series that move together, forecasts far ahead, and derived series."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from studies.poll_shocks import trading_polls, trading_ratio

import groundswell as gs

PARTIES = ["Red", "Blue", "Green"]
MADE = gs.simulate_polls(polls=100, days=500, elections="2020-04-01", seed=3)
POLLS, LAST = MADE.polls, MADE.polls["end"].max()


def quick(polls, series=PARTIES, **options):
    return gs.fit_polls(polls, series, **{"method": "laplace", "draws": 2000} | options)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_trading_pairs_sum_is_as_sure_as_its_own_fit(seed):
    assert trading_ratio(seed) == pytest.approx(np.ones(8), rel=0.25)


def test_a_trading_pairs_sum_is_steady_between_knots():
    polls, options = trading_polls(0), {"until": "2022-06-01", "elections": []}
    fit = quick(polls, list("ABC"), **options)
    own = quick(polls.assign(AB=polls["A"] + polls["B"]), "AB", **options)
    steps = [f.paths(200, shared_error=False).diff() for f in (fit, own)]
    assert (steps[0]["A"] + steps[0]["B"]).stack().std() < 1.25 * steps[1]["AB"].stack().std()


def test_a_whole_vote_adds_up_to_100_on_every_day():
    polls = POLLS.assign(Rest=100 - POLLS[PARTIES].sum(axis=1))
    paths = quick(polls, [*PARTIES, "Rest"], until="2022-01-01").paths(20)
    np.testing.assert_allclose(paths.T.groupby("path").sum(), 100, atol=1e-3)


@pytest.mark.parametrize("parts", [PARTIES, [PARTIES, ["Red2", "Blue2"]]])
def test_one_event_has_one_chance(parts, tmp_path):
    two = POLLS["Red"] + 0.8 * POLLS["Green"] + 0.3 * (100 - POLLS[PARTIES].sum(axis=1))
    fit = quick(POLLS.assign(Red2=two, Blue2=100 - two), [*PARTIES, "Red2", "Blue2"], parts=parts)
    chance = fit.above("Red2", 50)["chance"]
    assert fit.lead("Red2", "Blue2")["chance"] == pytest.approx(chance, abs=0.002)
    assert fit.lead("Red2")["chance"] == pytest.approx(chance, abs=0.002)
    assert fit.draws_on().corr().loc["Red2", "Blue"] < -0.7
    fit.save(tmp_path / "fit.nc")
    loaded = gs.load(tmp_path / "fit.nc")
    assert loaded.options == fit.options and loaded.paths(3).equals(fit.paths(3))


def test_tails_are_those_of_a_student_t():
    draws = quick(POLLS, "Red", draws=20_000, until="2022-06-01", shared_error=0).draws_on()["Red"]
    inner, outer = (np.ptp(draws.quantile([tail, 1 - tail])) for tail in (0.25, 0.002))
    assert outer / inner == pytest.approx(stats.t.isf(0.002, 6) / stats.t.isf(0.25, 6), rel=0.12)


def test_a_bad_record_and_a_new_party_widen_the_interval():
    def sd(results):
        return quick(POLLS, results=results, until="2022-06-01").latest().set_index("series")["sd"]

    good, new = sd(MADE.results), sd(MADE.results.assign(Green=np.nan))
    assert new["Green"] > 1.25 * good["Green"]
    missed = MADE.results.assign(Red=MADE.results["Red"] - 9, Blue=MADE.results["Blue"] + 9)
    errors = [quick(POLLS, results=r).shared_error().iloc[-1]["sd"] for r in (MADE.results, missed)]
    assert errors[1] > 1.3 * errors[0]


def test_a_far_forecast_leans_towards_the_last_result_and_the_prior():
    polls = POLLS.assign(Green=POLLS["Green"] + 8 * (POLLS.index / 99) ** 2)
    options = {"results": MADE.results, "until": LAST + pd.Timedelta(days=300)}
    leaning, level = (quick(polls, toward_results=on, **options).draws_on() for on in (True, False))
    gap = MADE.results["Green"][0] - level["Green"].mean()
    assert 0.12 < (leaning["Green"].mean() - level["Green"].mean()) / gap < 0.25

    told = quick(polls, prior={"red": (30, 3)}, **options).draws_on()
    precision = 1 / level["Red"].var() + 1 / 9
    wanted = (level["Red"].mean() / level["Red"].var() + 30 / 9) / precision
    assert told["Red"].mean() == pytest.approx(wanted, abs=0.6)
    assert told["Red"].std() == pytest.approx(precision**-0.5, rel=0.1)
    assert told["Blue"].mean() > leaning["Blue"].mean() + 2


def test_today_is_no_election():
    fit = quick(POLLS, "Red", until="today", draws=100)
    assert (
        fit.options.elections == () and fit.latest()["date"][0].date() == pd.Timestamp.now().date()
    )


def test_derived_series_are_sums_of_the_draws(tmp_path):
    fit = quick(POLLS, results=MADE.results)
    more = fit.derive("Net", {"red": 1, "Blue": -1}).derive("Left", ["Red", "Green"])
    more = more.derive("2PP", {"Red": 1, "Green": (0.8, 0.2)})
    draws = more.draws_on("2020-08-12")
    pd.testing.assert_frame_equal(draws[PARTIES], fit.draws_on("2020-08-12"))
    np.testing.assert_allclose(draws["Net"], draws["Red"] - draws["Blue"], atol=1e-4)
    flows = (draws["2PP"] - draws["Red"]) / draws["Green"]
    assert [flows.mean(), flows.std()] == pytest.approx([0.8, 0.2], abs=0.01)
    assert more.above("Net", 0)["chance"] == fit.lead("Red", "Blue")["chance"]
    assert more.lead("Left")["mean"] == pytest.approx(fit.lead(["Red", "Green"], "Blue")["mean"])
    np.testing.assert_allclose(more.results["Left"], MADE.results["Red"] + MADE.results["Green"])
    assert more.as_of("2020-09-01").latest()["series"].tolist() == list(more.series)
    more.save(tmp_path / "fit.nc")
    loaded = gs.load(tmp_path / "fit.nc")
    assert str(loaded) == str(more) and loaded.paths(3).equals(more.paths(3))
    for name, weights, message in [
        ("X", {"Rad": 1}, "Did you mean 'Red'"),
        ("red", ["Blue"], "cannot be named"),
        ("X", {}, "no series"),
        ("X", {"Red": 86}, "from -10 to 10"),
    ]:
        with pytest.raises(gs.InputError, match=message):
            fit.derive(name, weights)


def test_a_column_of_net_figures_is_fitted_directly():
    direct = quick(POLLS.assign(gap=POLLS["Blue"] - POLLS["Red"] - 10), "gap")
    wanted = quick(POLLS).lead("Blue", "Red")
    assert direct.latest()["mean"][0] == pytest.approx(wanted["mean"] - 10, abs=0.7)
    assert direct.latest()["sd"][0] == pytest.approx(wanted["sd"], rel=0.25)
    assert direct.paths(5).max().max() < 5 and direct.above("gap", -60)["chance"] > 0.99


def test_many_pollsters_give_the_same_model_in_either_order(monkeypatch):
    polls = gs.simulate_polls({"A": 40}, polls=300, pollsters=70, days=200).polls
    by_firm = quick(polls, "A").residuals()
    monkeypatch.setattr("groundswell.polls.model._KNOTS_PER_CROWDED_FIRM", 0)
    pd.testing.assert_frame_equal(quick(polls, "A").residuals(), by_firm, atol=1e-4)


def test_chains_take_over_where_importance_sampling_fails(monkeypatch):
    usual = gs.fit_polls(POLLS[:40], "Red")
    monkeypatch.setattr("groundswell.engine.importance.MOST_PARETO_K", -np.inf)
    chains = gs.fit_polls(POLLS[:40], "Red")
    assert chains.diagnostics["Red"].sampler == "markov chains"
    wanted = usual.summary()
    assert ((chains.summary()["mean"] - wanted["mean"]).abs() < 0.3 * wanted["sd"]).all()
