"""What can be asked of a poll fit, and keeping one."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import groundswell as gs
from groundswell.polls.fit import restore
from groundswell.store.netcdf import read_fit

PARTIES = ["Red", "Blue", "Green"]
MADE = gs.simulate_polls(polls=80, days=500, elections="2020-01-10", seed=5)
POLLS = MADE.polls.assign(mode=["web", "phone"] * 40)


@pytest.fixture(scope="module")
def fit():
    return gs.fit_polls(POLLS, PARTIES, results=MADE.results, effects="mode", draws=2000)


def load(path):
    return restore(*read_fit(path)[1:])


def test_chances_follow_from_the_draws(fit):
    draws = fit.draws_on()
    lead = fit.lead("Red", "Blue")
    assert lead["chance"] == (draws["Red"] > draws["Blue"]).mean()
    assert lead["chance"] == pytest.approx(stats.norm.cdf(lead["mean"] / lead["sd"]), abs=0.03)
    assert lead["sd"] > 1.15 * np.hypot(*draws[["Red", "Blue"]].std())
    assert sum(fit.lead(name)["chance"] for name in PARTIES) == pytest.approx(1)
    assert (
        fit.above(["Blue", "Green"], 50)["chance"] == (draws["Blue"] + draws["Green"] > 50).mean()
    )


def test_change_is_surer_than_the_level(fit):
    change, then, now = fit.change("2021-04-03"), fit.latest("2021-04-03"), fit.latest()
    np.testing.assert_allclose(change["mean"], now["mean"] - then["mean"], atol=0.03)
    assert (change["sd"] < now["sd"]).all()


def test_paths_agree_with_the_trend(fit):
    paths = fit.paths(1000)["Red"][30:]
    trend = fit.trend().query("series == 'Red'").set_index("date")[30:]
    np.testing.assert_allclose(paths.mean(axis=1), trend["mean"], atol=0.2)
    np.testing.assert_allclose(paths.std(axis=1), trend["sd"], rtol=0.1)


def test_a_pull_is_what_removing_the_poll_undoes():
    fixed = {"step": 0.15, "noise": 1.5, "house_sd": 1.2, "results": MADE.results}
    fit = gs.fit_polls(POLLS, "Red", **fixed)
    for poll in fit.pulls(3).itertuples():
        without = gs.fit_polls(
            POLLS.drop(poll.row), "Red", until=POLLS["end"].max(), elections=[], **fixed
        )
        assert fit.latest()["mean"][0] - without.latest()["mean"][0] == pytest.approx(
            poll.pull, rel=0.07
        )


def test_herding_finds_the_firm_with_no_noise():
    made = gs.simulate_polls({"A": 45}, polls=240, pollsters=4, seed=6)
    truth = made.truth.set_index("date")["A"][made.polls["end"]].to_numpy()
    polls = made.polls.assign(
        A=made.polls["A"].where(made.polls["pollster"] != "Pollster 1", truth)
    )
    table = gs.fit_polls(polls, "A", method="laplace").herding().set_index("pollster")
    assert table.loc["Pollster 1", "p_value"] < 1e-6
    assert table.drop(["Pollster 1", "(all)"])["spread"].between(0.75, 1.25).all()


def test_as_of_knows_nothing_later(fit):
    known = POLLS[POLLS["end"] <= "2020-09-01"]
    options = {
        "results": MADE.results,
        "effects": {"mode": fit.effects()["baseline"][0]},
        "draws": 2000,
    }
    then = gs.fit_polls(known, PARTIES, until="2020-09-01", elections=[], **options)
    pd.testing.assert_frame_equal(fit.as_of("2020-09-01").trend(), then.trend())


def test_the_same_call_gives_the_same_answer_in_any_row_order():
    first, second = (gs.fit_polls(p, "Red", draws=200) for p in (POLLS, POLLS.sample(frac=1)))
    pd.testing.assert_frame_equal(first.trend(), second.trend())


def test_a_saved_fit_gives_the_same_answers(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    loaded = load(tmp_path / "fit.nc")
    for name, table in fit.tables().items():
        pd.testing.assert_frame_equal(loaded.tables()[name], table)
    pd.testing.assert_frame_equal(loaded.paths(5), fit.paths(5))
    assert str(loaded) == str(fit)
    assert json.dumps(loaded.to_dict(), allow_nan=False) == json.dumps(fit.to_dict())
    assert loaded.as_of("2020-03-01").latest().equals(fit.as_of("2020-03-01").latest())


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda fit: fit.lead("Rad", "Blue"), "Did you mean 'Red'"),
        (lambda fit: fit.above("Red", 150), "from 0 to 100"),
        (lambda fit: fit.latest("2030-01-01"), "later until"),
        (lambda fit: fit.change("last week"), "year-month-day"),
        (lambda fit: fit.as_of("2019-01-01"), "No poll"),
        (lambda fit: fit.trend(level=90), "such as 0.9"),
    ],
)
def test_bad_questions(fit, ask, message):
    with pytest.raises(gs.InputError, match=message):
        ask(fit)
