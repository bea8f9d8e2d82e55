"""What the default model promises, mostly on polls with a known truth."""

import numpy as np
import pandas as pd
import pytest

import groundswell as gs

PARTIES = ["Red", "Blue", "Green"]
SIMULATED = gs.simulate_polls(seed=1)
POLLS = SIMULATED.polls
LAST = POLLS["end"].max()


def quick(polls, series="Red", **options):
    return gs.fit_polls(polls, series, **{"method": "laplace", "draws": 1000} | options)


def today(polls, series="Red", **options):
    return quick(polls, series, **options).latest()["mean"][0]


def test_intervals_hold_the_truth():
    inside = []
    for seed in range(40):
        made = gs.simulate_polls({"A": 40, "B": 6}, polls=60, days=400, shared_error=1.9, seed=seed)
        trend = quick(made.polls, ["A", "B"], draws=400).trend()
        truth = made.truth.melt("date", var_name="series").merge(trend)
        inside.append(truth["value"].between(truth["lower"], truth["upper"]).mean())
    # About 40 independent errors give the share an sd of 0.04.
    assert 0.82 < np.mean(inside) < 0.99


def test_trend_and_house_effects_are_recovered():
    fit = gs.fit_polls(POLLS, PARTIES)
    trend = fit.trend().pivot(index="date", columns="series", values="mean")
    error = (trend - SIMULATED.truth.set_index("date")).dropna()
    assert error.std().max() < 0.6
    house = fit.house_effects().pivot(index="pollster", columns="series", values="mean")
    assert (house - SIMULATED.house_effects.set_index("pollster")).std().max() < 0.45
    assert (fit.trend()["sd"] > fit.trend(shared_error=False)["sd"]).all()


def test_results_pin_the_trend_and_part_of_their_error_carries_over():
    made = gs.simulate_polls(polls=300, days=1700, elections="2020-06-01", seed=2)
    biased = made.polls.assign(Red=made.polls["Red"] + 4)
    fit = quick(biased, PARTIES, results=made.results, draws=4000)
    pinned = fit.latest("2020-06-01")
    np.testing.assert_allclose(
        pinned["mean"], made.results.loc[0, PARTIES].astype(float), atol=0.02
    )
    assert pinned["sd"].max() < 0.03
    error = fit.shared_error().query("series == 'Red'").set_index("date")["mean"]
    assert error["2020-06-01"] > 2
    assert error["2024-06-01"] / error["2020-06-01"] == pytest.approx(0.25, abs=0.04)


def test_a_projection_widens_and_more_so_in_a_campaign():
    until = LAST + pd.Timedelta(days=40)
    sds = [
        quick(POLLS, **options).latest(shared_error=False)["sd"][0]
        for options in ({}, {"until": until, "elections": []}, {"until": until})
    ]
    assert sds[0] * 1.1 < sds[1] < sds[2] / 1.3


@pytest.mark.parametrize("trend", ["walk", "gp"])
def test_parts_stay_within_the_whole_in_every_draw(trend):
    made = gs.simulate_polls({"A": 55, "B": 44.5, "C": 0.3}, polls=30, days=200, seed=4)
    polls = made.polls.assign(Twice=made.polls["A"])
    names = ["A", "B", "C"]
    fit = quick(polls, [*names, "Twice"], parts=names, until="2021-06-01", trend=trend)
    draws, paths = fit.draws["trend"], fit.paths(200)
    assert draws.min() >= 0 and paths.min().min() >= 0
    assert draws.sel(series=names).sum("series").max() <= 100
    assert (paths["A"] + paths["B"] + paths["C"]).max().max() <= 100
    last = fit.draws_on()
    assert last["A"].corr(last["B"]) < -0.9
    assert last["A"].mean() == pytest.approx(last["Twice"].mean(), abs=0.5)


def test_a_missing_share_is_not_zero_and_a_party_may_arrive_late():
    polls = POLLS.assign(Green=POLLS["Green"].where((POLLS.index > 80) & (POLLS.index % 2 == 0)))
    green = quick(polls, PARTIES).trend().query("series == 'Green'")
    assert green["date"].min() == polls.dropna()["start"].min()
    assert green["mean"].mean() == pytest.approx(polls["Green"].mean(), abs=0.5)


def test_a_rolling_tracker_is_worth_its_thirds():
    rng = np.random.default_rng(0)
    daily = 45 + np.cumsum(rng.normal(0, 0.15, 302)) + rng.normal(0, 2.5, 302)
    start = pd.date_range("2020-01-01", periods=300)
    tracker = pd.DataFrame({"pollster": "T", "start": start, "end": start + pd.Timedelta(days=2)})
    tracker = tracker.assign(sample_size=1200, Red=np.convolve(daily, np.ones(3) / 3, "valid"))
    whole = quick(tracker, house_sd=0.01)
    assert (whole.residuals()["weight"] == 0).sum() == 200
    for first in range(3):
        sds = [
            fit.trend(shared_error=False)["sd"].mean()
            for fit in (whole, quick(tracker[first::3], house_sd=0.01))
        ]
        assert sds[0] == pytest.approx(sds[1], rel=0.1)


def test_a_poll_is_read_over_its_fieldwork():
    days = pd.date_range("2020-01-01", periods=200)
    polls = pd.DataFrame(
        {"pollster": "A", "start": days, "end": days, "Red": np.linspace(30, 50, 200)}
    )
    slow = {
        "pollster": "A",
        "start": days[40],
        "end": days[140],
        "Red": polls["Red"][40:141].mean(),
    }
    found = quick(pd.concat([polls, pd.DataFrame([slow], index=["slow"])])).residuals()
    assert abs(found.set_index("row").loc["slow", "residual"]) < 0.1


def test_one_huge_poll_does_not_dominate():
    polls = POLLS.copy()
    polls.loc[149, ["sample_size", "Red"]] = [1_000_000, polls.loc[149, "Red"] + 2]
    assert quick(polls).latest(shared_error=False)["sd"][0] > 0.5


def test_australian_estimate_resists_a_typo_and_a_flood(shared):
    polls = pd.read_csv(shared / "data/polls/australia_2022_2025.csv")
    before = today(polls, "ALP")
    for row in polls.index[-8:]:
        for slip in (-15, 15):
            typed = polls.assign(ALP=polls["ALP"] + slip * (polls.index == row))
            assert abs(today(typed, "ALP") - before) < 0.3
    days = pd.date_range(end="2025-05-02", periods=30).strftime("%Y-%m-%d")
    flood = pd.DataFrame({"pollster": "New", "end": days, "sample_size": 1500, "ALP": before + 4})
    assert abs(today(pd.concat([polls, flood]), "ALP") - before) < 0.7


def test_a_wild_poll_is_named_and_a_real_jump_is_followed():
    typed = POLLS.assign(Red=POLLS["Red"] + 15 * (POLLS.index == 148))
    fit = quick(typed)
    assert fit.latest()["mean"][0] == pytest.approx(today(POLLS.drop(148)), abs=0.05)
    assert "row 148" in str(fit)
    jumped = POLLS.assign(Red=POLLS["Red"] + 10 * (POLLS.index >= 144))
    assert today(jumped) - today(POLLS) > 7


def test_method_changes_aliases_and_reference():
    changed = (POLLS["pollster"] == "Pollster 1") & (POLLS["start"] >= "2021-01-01")
    polls = POLLS.assign(Red=POLLS["Red"] + 5 * changed)
    polls.loc[(polls["pollster"] == "Pollster 2") & (polls.index < 70), "pollster"] = "Old name"
    fit = quick(
        polls,
        method_changes={"pollster 1": "2021-01-01"},
        aliases={"Old name": "Pollster 2"},
        reference=["Pollster 2", "Pollster 3"],
    )
    house = fit.house_effects().set_index("pollster")["mean"]
    assert house["Pollster 1 (from 2021-01-01)"] - house["Pollster 1"] == pytest.approx(5, abs=1.2)
    assert "Old name" not in house
    assert abs(house["Pollster 2"] + house["Pollster 3"]) < 0.15
    alone = quick(POLLS, reference="Pollster 4").house_effects().set_index("pollster")
    assert alone.loc["Pollster 4", ["mean", "sd"]].tolist() == [0, 0]


def test_house_effects_drift():
    creep = np.linspace(-3, 3, 150) * (POLLS["pollster"] == "Pollster 1")
    drift = quick(POLLS.assign(Red=POLLS["Red"] + creep)).house_drift()
    own = drift[drift["pollster"] == "Pollster 1"]["mean"]
    assert own.iloc[-1] - own.iloc[0] > 2.5


def test_a_lone_pollsters_movement_is_trend_and_not_drift():
    days = pd.date_range("2020-01-01", periods=150, freq="7D")
    wave = pd.Series(42 + 4 * np.sin(np.arange(150) / 19), days)
    noisy = wave.to_numpy() + np.random.default_rng(0).normal(0, 1.4, 150)
    trend = quick(pd.DataFrame({"pollster": "Only", "end": days, "Red": noisy})).trend()
    assert np.polyfit(wave, trend.set_index("date")["mean"][days], 1)[0] > 0.9


def test_effects_of_other_columns():
    online = POLLS.index % 3 == 0
    polls = POLLS.assign(mode=np.where(online, "online", "phone"), Red=POLLS["Red"] + 3 * online)
    effect = quick(polls, effects="mode").effects().iloc[0]
    assert (effect["level"], effect["baseline"]) == ("online", "phone")
    assert effect["mean"] == pytest.approx(3, abs=0.7)
    shift = today(polls, effects={"mode": "online"}) - today(polls, effects="mode")
    assert shift == pytest.approx(effect["mean"], abs=0.2)


def test_undecided_voters_are_never_silently_mismatched():
    made = gs.simulate_polls({"D": 53, "R": 47}, polls=60, days=300, elections="2020-06-01")
    polls = made.polls.assign(D=made.polls["D"] * 0.85, R=made.polls["R"] * 0.85, unsure=15)
    wanted = today(made.polls, "D", results=made.results)
    for series in (["D", "R"], "D"):
        with pytest.warns(UserWarning, match="undecided"):
            assert today(polls, series, results=made.results) == pytest.approx(wanted, abs=0.1)
    for options in ({"undecided": "unsure"}, {"undecided": "rescale", "parts": ["D", "R"]}):
        assert today(polls, "D", results=made.results, **options) == pytest.approx(wanted, abs=0.1)
    assert quick(polls, "D", results=made.results, undecided="keep").polls["D"].mean() < 48


@pytest.mark.parametrize(
    "options", [{}, {"trend": "gp"}, {"preset": "classic"}, {"preset": "classic", "trend": "gp"}]
)
@pytest.mark.parametrize("case", ["one poll", "one pollster", "gap of years", "no sizes or starts"])
def test_thin_data(case, options):
    few = POLLS[:12]
    later = few.assign(
        start=few["start"] + pd.Timedelta(days=1500), end=few["end"] + pd.Timedelta(days=1500)
    )
    polls = {
        "one poll": POLLS[:1].drop(columns="start"),
        "one pollster": few.assign(pollster="Only"),
        "gap of years": pd.concat([few, later]),
        "no sizes or starts": few.drop(columns=["sample_size", "start"]),
    }[case]
    fit = gs.fit_polls(polls, ["Red", "Blue"], draws=400, **options)
    assert np.isfinite(fit.trend().iloc[:, 2:]).all().all()
    assert fit.latest()["mean"][0] == pytest.approx(polls["Red"].mean(), abs=2)
    assert fit.tables() and fit.to_dict() and "Red" in str(fit)
