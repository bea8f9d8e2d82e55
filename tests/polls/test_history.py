"""The estimate as it stood on each day."""

import numpy as np
import pytest

import groundswell as gs

PARTIES = ["Red", "Blue"]
MADE = gs.simulate_polls(polls=70, days=300, elections="2020-05-01", seed=2)
AFTER = MADE.polls["start"] >= "2020-08-01"
POLLS = MADE.polls.assign(Red=MADE.polls["Red"] + 8 * AFTER, Blue=MADE.polls["Blue"] - 8 * AFTER)


def quick(polls=POLLS, **options):
    return gs.fit_polls(polls, PARTIES, results=MADE.results, method="laplace", **options)


@pytest.fixture(scope="module")
def fit():
    return quick(until="2020-12-01")


@pytest.fixture(scope="module")
def history(fit):
    return fit.history()


@pytest.mark.parametrize("date", ["2020-03-10", "2020-04-30", "2020-07-31", "2020-08-25"])
def test_each_day_agrees_with_a_refit(fit, history, date):
    stood, refit = history[history["date"] == date], fit.as_of(date).latest()
    np.testing.assert_allclose(stood["mean"], refit["mean"], atol=0.35)
    np.testing.assert_allclose(
        stood["upper"] - stood["lower"], refit["upper"] - refit["lower"], rtol=0.12
    )


def test_later_polls_change_nothing(history):
    early = quick(POLLS[POLLS["end"] <= "2020-06-20"], elections="2020-12-01").history()
    both = early.merge(history, on=["date", "series"])
    assert len(both) == len(early) > 300
    np.testing.assert_allclose(both[["mean_x", "sd_x"]], both[["mean_y", "sd_y"]], atol=1e-3)


def test_the_forecast_of_each_day_is_that_days_fit(fit):
    draws = fit.history_draws(["2020-10-01", "2020-09-10"], on="2020-12-01")[:, 0]
    refit = quick(POLLS[POLLS["end"] <= "2020-10-01"], until="2020-12-01").draws_on()
    np.testing.assert_allclose(draws.mean(axis=1), refit.mean(), atol=0.4)
    np.testing.assert_allclose(draws.std(axis=1), refit.std(), rtol=0.15)


def test_as_of_never_ignores_later_polls_quietly():
    with pytest.raises(gs.InputError, match="left out the polls after 2020-06-01"):
        quick(until="2020-06-01", draws=100).as_of("2020-09-01")


def test_a_forecast_does_not_know_of_a_later_withdrawal():
    polls = POLLS.assign(Blue=POLLS["Blue"].where(POLLS["end"] <= "2020-10-01"))
    told = quick(polls, withdrawn={"Blue": "2020-10-01"}, until="2020-12-01", draws=100)
    stood = told.history("2020-09-25", on="2020-12-01").groupby("series")["date"].max()
    assert stood["Blue"] == np.datetime64("2020-10-01") < stood["Red"]
