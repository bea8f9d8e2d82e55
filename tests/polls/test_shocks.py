"""Jumps, wild polls, honeymoons and withdrawals."""

import numpy as np
import pandas as pd
import pytest

import groundswell as gs

PARTIES = ["Red", "Blue", "Green"]
MADE = gs.simulate_polls(polls=120, days=400, seed=1)
POLLS = MADE.polls
GERMAN = ["CDU_CSU", "SPD", "GRUENE", "FDP", "LINKE", "AfD"]


def quick(polls, series=PARTIES, **options):
    return gs.fit_polls(polls, series, **{"method": "laplace", "draws": 600} | options)


def mean(fit, name="Red", date=None):
    return fit.latest(date).set_index("series")["mean"][name]


def jumped(date, size=7):
    days = (POLLS["end"] - POLLS["start"]).dt.days + 1
    after = (((POLLS["end"] - pd.Timestamp(date)).dt.days + 1) / days).clip(0, 1)
    return POLLS.assign(Red=POLLS["Red"] + size * after, Blue=POLLS["Blue"] - size * after)


@pytest.fixture(scope="module")
def calm():
    return quick(POLLS)


def test_a_jump_is_followed_after_three_polls_and_a_typo_is_not(calm):
    assert calm.jumps().empty
    assert mean(quick(jumped(POLLS["start"].iloc[-3:].min()))) - mean(calm) > 5.5
    for slip in (-15, 15):
        typed = quick(POLLS.assign(Red=POLLS["Red"] + slip * (POLLS.index == 119)))
        assert abs(mean(typed) - mean(calm)) < 0.5 and typed.jumps().empty
    swapped = POLLS.copy()
    swapped.loc[119, ["Red", "Green"]] = swapped.loc[119, ["Green", "Red"]].to_numpy()
    assert abs(mean(quick(swapped)) - mean(calm)) < 0.5


@pytest.mark.parametrize("options", [{}, {"events": {"2020-07-01": "Scandal"}}])
def test_a_jump_is_not_smeared_over_the_weeks_before(calm, options):
    fit = quick(jumped("2020-07-01"), **options)
    assert mean(fit, date="2020-06-15") - mean(calm, date="2020-06-15") == pytest.approx(0, abs=1)
    assert mean(fit, date="2020-07-20") - mean(calm, date="2020-07-20") == pytest.approx(7, abs=1)
    red = fit.jumps().iloc[0]
    assert red["start"] < pd.Timestamp("2020-07-01") <= red["end"] and red["mean"] > 4.5
    assert ("Scandal" in str(fit)) == bool(options)


def test_news_that_sinks_in_over_a_fortnight_belongs_to_its_event(calm):
    gain = 7 * ((POLLS["end"] - pd.Timestamp("2020-07-01")).dt.days / 14).clip(0, 1)
    fit = quick(POLLS.assign(Red=POLLS["Red"] + gain), events={"2020-07-01": None})
    assert set(fit.jumps()["event"]) == {""}
    for date, wanted in (("2020-06-30", 0), ("2020-07-22", 7)):
        assert mean(fit, date=date) - mean(calm, date=date) == pytest.approx(wanted, abs=0.8)


def test_a_smooth_trend_jumps_at_an_event():
    fit = quick(jumped("2020-07-01"), "Red", trend="gp", events="2020-07-01")
    assert fit.jumps()["mean"][0] == pytest.approx(7, abs=2)


def test_a_party_that_several_firms_put_at_zero_has_collapsed():
    assert POLLS["pollster"][-4:].nunique() > 1
    assert mean(quick(POLLS.assign(Green=POLLS["Green"] * (POLLS.index < 116))), "Green") < 0.5
    assert mean(quick(POLLS.assign(Green=POLLS["Green"] * (POLLS.index < 119))), "Green") > 8


def test_a_honeymoon_is_not_polling_error():
    day = POLLS["start"].min() - pd.Timedelta(days=5)
    result = MADE.truth[:1].assign(date=day, Red=MADE.truth["Red"][0] - 4)
    error = quick(POLLS, results=result).shared_error().iloc[0]
    assert abs(error["mean"]) < 0.5 and error["lower"] < -2.8


def test_a_withdrawn_series_ends(tmp_path):
    gone = POLLS["end"] > "2020-09-10"
    polls = POLLS.assign(Green=POLLS["Green"].mask(gone), Red=POLLS["Red"] + gone * POLLS["Green"])
    stated, seen = quick(polls, withdrawn={"green": "2020-09-05"}), quick(polls)
    for fit, last in ((stated, "2020-09-05"), (seen, POLLS["end"][~gone].max())):
        assert fit.trend().query("series == 'Green'")["date"].max() == pd.Timestamp(last)
        assert fit.latest()["series"].tolist() == ["Red", "Blue"]
        assert fit.lead("Red")["chance"] > 0.99
        with pytest.raises(gs.InputError, match="had withdrawn"):
            fit.above("Green", 5)
    alone = quick(polls, "Green", withdrawn={"Green": "2020-09-05"})
    assert alone.latest()["date"][0] == pd.Timestamp("2020-09-05")
    stated.save(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(gs.load(tmp_path / "fit.nc").trend(), stated.trend())


def test_a_series_that_only_one_firm_asks_about_goes_on():
    rare = POLLS["Green"].where((POLLS["pollster"] == "Pollster 1") & (POLLS.index < 112))
    assert len(quick(POLLS.assign(Green=rare)).latest()) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"events": {"2030-01-01": "Later"}}, "2030-01-01 is outside the fit"),
        ({"events": ["June"]}, "year-month-day"),
        ({"withdrawn": {"Green": "2020-06-01"}}, "over 30 days after the withdrawal"),
        ({"withdrawn": {"Green": "2010-06-01"}}, "before any poll"),
        ({"withdrawn": {"Gren": "2020-06-01"}}, "Did you mean 'Green'"),
        ({"prior": {"Red": (40, 2)}}, "Give its day as until"),
        ({"prior": {"Red": 40}, "until": "2022-01-01"}, "a mean and sd"),
        ({"prior": {"Red": (-40, 2)}, "until": "2022-01-01"}, "prior mean of Red"),
        ({"draws": 200_000, "until": "2030-01-01"}, "would not fit in 4 GB"),
        ({"parts": [["Red", "Blue"], ["Red", "Green"]]}, "Red is in 2 sets"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(gs.InputError, match=message):
        quick(POLLS, **options)


@pytest.mark.parametrize(
    ("country", "series", "name", "date", "least"),
    [
        ("germany", GERMAN, "SPD", "2017-02-04", 26.4),
        ("germany", GERMAN, "CDU_CSU", "2020-03-26", 31.4),
        ("sweden", ["S", "M", "SD", "V"], "S", "2020-04-08", 29),
    ],
)
def test_real_shocks_are_followed_in_real_time(shared, country, series, name, date, least):
    polls = pd.read_csv(shared / f"data/polls/{country}.csv")
    polls = polls[polls["end"].between(str(int(date[:4]) - 2), date)]
    assert least < mean(quick(polls, series), name) < least + 3


def test_one_firm_that_leaves_the_undecided_in_is_rescaled(calm):
    own = POLLS["pollster"] == "Pollster 2"
    polls = POLLS.assign(**{name: POLLS[name] * np.where(own, 0.75, 1) for name in PARTIES})
    with pytest.warns(UserWarning, match="Pollster 2.*undecided"):
        assert mean(quick(polls)) == pytest.approx(mean(calm), abs=0.4)
    assert mean(quick(polls, undecided="keep")) < mean(calm) - 1


def test_a_party_called_dk_is_not_the_undecided():
    made = gs.simulate_polls(
        {"A": 50, "B": 36, "DK": 14}, polls=40, days=99, elections="2020-02-01"
    )
    fit = quick(made.polls, ["A", "B"], results=made.results.assign(B=made.results["B"] - 6))
    np.testing.assert_allclose(fit.polls["A"].sort_index(), made.polls["A"])


def test_a_firm_that_is_low_on_a_small_part_of_the_vote_is_left_alone():
    early = (POLLS["end"] < "2020-09-01") * -0.55 + 1
    own = (POLLS["pollster"] == "Pollster 2") & (early < 1)
    polls = POLLS.assign(**{name: POLLS[name] * early * (1 - own / 4) for name in PARTIES})
    polls = polls.assign(pollster=polls["pollster"].mask(own, "Low"))
    assert not any("undecided" in note for note in quick(polls, draws=50).notes)
