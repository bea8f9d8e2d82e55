"""Tables as people really hold them: other names, zeros, dead parties and undecided voters."""

import warnings

import numpy as np
import pandas as pd
import pytest

import groundswell as gs
from groundswell.cli.main import main
from groundswell.polls import process

MADE = gs.simulate_polls({"A": 40, "B": 35, "C": 15}, polls=120, seed=1)
POLLS = MADE.polls
LAST = POLLS["end"].max()


def quick(polls, series, **options):
    return gs.fit_polls(polls, series, method="laplace", draws=1000, **options)


def steady(**shares):
    days = pd.date_range("2020-01-01", periods=30, freq="7D")
    return pd.DataFrame({"pollster": ["X", "Y"] * 15, "end": days, **shares})


def result(**shares):
    return pd.DataFrame({"date": ["2020-07-25"], **shares})


def test_columns_are_found_in_any_case_and_by_their_usual_names():
    results = pd.DataFrame({"date": [LAST], "A": [41.0]})
    names = {"pollster": "Firm", "start": "Start", "end": "end_date", "sample_size": "n", "A": "a "}
    theirs = results.rename(columns={"date": "Election date", "A": "a"}).set_index("Election date")
    found = quick(POLLS.rename(columns=names), "A", results=theirs)
    pd.testing.assert_frame_equal(found.trend(), quick(POLLS, "A", results=results).trend())


def test_a_party_named_n_is_no_sample_size():
    assert quick(steady(A=40.0, N=30.0), "A").polls["sample_size"].isna().all()


def test_a_dead_party_takes_nothing_from_the_living():
    dead = POLLS["end"] > POLLS["end"].quantile(0.4)
    polls = POLLS.assign(A=POLLS.A + POLLS.C * dead, B=POLLS.B + 6, C=POLLS.C.mask(dead))
    fit = quick(polls, ["A", "B", "C"])
    alone = quick(polls, ["A", "B"]).latest()["mean"]
    np.testing.assert_allclose(fit.latest()["mean"][:2], alone, atol=0.3)
    assert fit.draws_on().sum(axis=1).max() <= 100
    assert fit.latest()["series"].tolist() == ["A", "B"]
    assert any("polls stopped asking" in note for note in fit.notes)


def test_an_impossible_zero_is_missing_and_a_possible_one_is_not():
    silent = POLLS["pollster"] == POLLS["pollster"].iloc[0]
    fit = quick(POLLS.assign(C=POLLS.C.mask(silent, 0)), "C")
    blank = quick(POLLS.assign(C=POLLS.C.mask(silent)), "C")
    assert fit.latest()["mean"][0] == pytest.approx(blank.latest()["mean"][0], abs=0.1)
    assert any("not asked" in note for note in fit.notes)
    assert quick(steady(A=[0.0, 2.0] * 15), "A").polls["A"].notna().all()


@pytest.mark.parametrize(
    ("polls", "results", "series", "expected"),
    [
        (steady(A=40.0, B=40.0, Undecided=20.0), result(A=50.0), ["A"], 50),
        (steady(A=36.0, B=28.0), result(A=45.0, B=35.0), ["A", "B"], 45),
        (steady(A=[40.0] * 20 + [49.0] * 10).eval("B = A"), result(A=50.0, B=50.0), ["A"], 50),
    ],
    ids=["a named column", "part of the vote", "dwindling before the election"],
)
def test_undecided_voters_are_taken_out_by_default(polls, results, series, expected):
    with pytest.warns(UserWarning, match="undecided"):
        fit = quick(polls, series, results=results)
    np.testing.assert_allclose(fit.polls["A"], expected)


def test_one_series_far_below_its_result_is_warned_of_and_a_near_one_is_not():
    with pytest.warns(UserWarning, match="may include undecided"):
        quick(steady(A=44.0), "A", results=result(A=50.0))
    with warnings.catch_warnings(action="error"):
        quick(steady(A=48.0), "A", results=result(A=50.0))


def test_undecided_voters_are_not_taken_out_twice():
    polls = steady(A=[50.0, 40.0] * 15, B=[49.0, 40.0] * 15, unsure=20.0)
    np.testing.assert_allclose(quick(polls, "A", undecided="unsure").polls["A"], 50)


def test_a_windowed_process_gives_the_dense_one(monkeypatch):
    options = {"trend": "gp", "length_scale": 15, "amplitude": 0.7, "until": LAST}
    found = []
    for limit in (10**9, 0):
        monkeypatch.setattr(process, "_WINDOWED_FROM", limit)
        found.append(gs.fit_polls(POLLS, "A", method="laplace", draws=20_000, **options))
        assert hasattr(found[-1].models["A"].terms[0], "path") == (limit == 0)
    dense, windowed = (fit.trend(shared_error=False) for fit in found)
    assert ((dense["mean"] - windowed["mean"]) / dense["sd"]).abs().max() < 0.05
    np.testing.assert_allclose(windowed["sd"], dense["sd"], rtol=0.05)
    np.testing.assert_allclose(*(fit.residuals()["pull"] for fit in found), atol=0.01)


def test_the_command_takes_names_in_any_case_and_shows_the_files(tmp_path, capsys):
    steady(Red=40.0, Blue=35.0).to_csv(tmp_path / "polls.csv", index=False)
    assert (
        main(["polls", str(tmp_path / "polls.csv"), "red", "BLUE", "--parts", "RED", "blue"]) == 0
    )
    assert "Red  40.0" in capsys.readouterr().out


def test_a_party_that_early_polls_omit_is_no_sign_of_undecided_voters():
    polls = steady(A=50.0, B=40.0, Other=[np.nan] * 22 + [10.0] * 8)
    fit = quick(polls, "A", results=result(A=50.0, B=40.0, Other=10.0))
    assert (fit.polls["A"] == 50).all()
