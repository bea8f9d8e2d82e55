"""The backtest uses only what was known, and scores it rightly."""

import json

import numpy as np
import pandas as pd
import pytest

import groundswell as gs

MADE = gs.simulate_polls(
    {"A": 45, "B": 9}, polls=200, days=900, elections=["2021-01-01", "2022-06-01"]
)
POLLS = MADE.polls[MADE.polls["end"] < "2022-06-01"].drop(columns="start")


@pytest.fixture(scope="module")
def tested():
    return gs.backtest(POLLS, ["A", "B"], MADE.results)


def test_estimates_are_those_of_election_eve(tested):
    table = tested.elections.query("date > '2022'").set_index(["model", "series"])
    ours = gs.fit_polls(POLLS, ["A", "B"], results=MADE.results[:1], until="2022-06-01").latest()
    np.testing.assert_allclose(table.loc["groundswell", "mean"], ours["mean"], atol=0.05)
    term = POLLS[POLLS["end"] > "2021-01-01"]
    walk = gs.fit_polls(term, ["A", "B"], preset="classic", until="2022-06-01").latest()
    np.testing.assert_allclose(
        table.loc["classic walk", ["mean", "sd"]], walk[["mean", "sd"]], rtol=0.05
    )
    latest = POLLS[POLLS["end"] >= "2022-05-18"].groupby("pollster")[["A", "B"]].last().mean()
    np.testing.assert_allclose(table.loc["simple average", "mean"], latest)


def test_nothing_later_leaks_in(tested):
    cut = pd.Timestamp("2020-11-01")
    polls = POLLS.assign(A=POLLS["A"] + 3 * (POLLS["end"] >= cut))
    again = gs.backtest(polls, ["A", "B"], MADE.results.assign(A=30))
    first = POLLS["end"][POLLS["end"] >= cut].min()
    known = tested.next_polls["date"] <= first
    np.testing.assert_allclose(
        again.next_polls["mean"][known], tested.next_polls["mean"][known], atol=1e-3
    )
    moved = gs.backtest(POLLS, ["A", "B"], MADE.results.assign(A=30)).elections
    assert moved.query("date < '2022'")["mean"].equals(
        tested.elections.query("date < '2022'")["mean"]
    )


def test_next_polls_are_calibrated_and_beat_the_classic_walk(tested):
    ours = tested.next_polls.query("model == 'groundswell'")
    assert (ours["error"] / ours["sd"]).std() == pytest.approx(1, abs=0.15)
    scores = tested.summary()["log_score"]
    assert scores["groundswell"] > scores["classic walk"]
    assert json.dumps(tested.to_dict(), allow_nan=False) and "2021-01-01" in str(tested)


@pytest.fixture(scope="module")
def far():
    return gs.backtest(
        POLLS, ["A", "B"], MADE.results, days=[100, 1, 600], blocs={"Both": ["a", "b"]}
    )


def test_a_forecast_far_ahead_is_the_fit_of_that_day(far):
    known = POLLS[POLLS["end"] <= pd.Timestamp("2022-06-01") - pd.Timedelta(days=100)]
    options = {"results": MADE.results[:1], "until": "2022-06-01", "method": "laplace"}
    draws, result = gs.fit_polls(known, ["A", "B"], **options).draws_on(), MADE.results.iloc[1]
    wanted = "days == 100 and model == 'groundswell' and date > '2022'"
    for table, values, truth in [
        (far.elections, draws["A"], result["A"]),
        (far.leads, draws["A"] - draws["B"], result["A"] - result["B"]),
        (far.blocs, draws["A"] + draws["B"], result["A"] + result["B"]),
    ]:
        row, values = table.query(wanted).iloc[0], values.to_numpy()
        pairs = abs(values[:, None] - values).mean()
        assert row["crps"] == pytest.approx(abs(values - truth).mean() - pairs / 2, abs=1e-3)
        assert row["rank"] == pytest.approx((values < truth).mean(), abs=1e-3)


def test_horizons_are_kept_apart_and_skipped_elections_are_named(far, tested):
    pd.testing.assert_frame_equal(far.at(1).summary(), tested.summary())
    assert far.summary().index.names == ["days", "model"]
    assert far.skipped == {("2021-01-01", 600): "no recent poll"}
    assert "600 days ahead, with no recent poll: 2021-01-01" in str(far)
    held = far.coverage().query("of == 'parties' and level == 0.9")["coverage"]
    assert held.tolist() == far.summary()["coverage"].dropna().tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [({"days": 0}, "days is 0"), ({"blocs": {"X": ["A", "C"]}}, "no series 'C'")],
)
def test_bad_horizons_and_blocs(options, message):
    with pytest.raises(gs.InputError, match=message):
        gs.backtest(POLLS, ["A", "B"], MADE.results, **options)


def test_too_little_to_test():
    with pytest.raises(gs.InputError, match="nothing to test"):
        gs.backtest(POLLS[:10], "A", MADE.results)
    few = gs.backtest(POLLS[-3:], "A", MADE.results).summary()
    assert few["results"].tolist() == [1, 1, 1] and few["log_score"].isna().all()


def test_swedish_elections(shared):
    polls, results = (pd.read_csv(shared / f"data/polls/sweden{s}.csv") for s in ("", "_results"))
    table = gs.backtest(polls, ["M", "S", "V", "C"], results, since="2010-01-01").summary()
    assert table["mae"].idxmin() == table["log_score"].dropna().idxmax() == "groundswell"


@pytest.mark.parametrize("withdrawn", [{}, {"B": "2022-04-20"}])
def test_a_withdrawal_counts_only_once_it_is_known(withdrawn):
    polls = POLLS.assign(B=POLLS["B"].where(POLLS["end"] <= "2022-04-20"))
    results = MADE.results[1:].assign(B=np.nan)
    tested = gs.backtest(polls, ["A", "B"], results, days=[1, 100], withdrawn=withdrawn)
    assert [list(each.draws) for each in tested.forecasts] == [["A"], ["A", "B"]]
    assert (tested.elections.query("model == 'groundswell'")["error"].abs() < 5).all()


def test_net_figures_are_recognised():
    polls, results = (each.assign(gap=each["B"] - each["A"]) for each in (POLLS, MADE.results[1:]))
    assert abs(gs.backtest(polls, "gap", results).elections["error"][0]) < 3
