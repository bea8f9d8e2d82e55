"""Seats, against official results, exact arithmetic and brute force."""

from fractions import Fraction
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import groundswell as gs
from groundswell.cli.main import main
from groundswell.polls.seats.coalitions import minimal_winning

SHARES = {"Red": 33, "Blue": 31, "Green": 14, "Gold": 9, "Pink": 5, "Others": 8}
MADE = gs.simulate_polls(
    SHARES, polls=60, days=500, step=0.03, elections=["2020-09-01", "2021-05-14"]
)
SYSTEM = {"rule": "sainte-lague", "threshold": 5}
VOTES = st.lists(st.integers(0, 12) | st.integers(0, 10**7), min_size=1, max_size=8).filter(any)
FIRST_DIVISORS = st.sampled_from(["1", "1.2", "1.4", "0.4", "5"])


@pytest.fixture(scope="module")
def fit():
    return gs.fit_polls(MADE.polls, list(SHARES), method="laplace", draws=400)


@pytest.fixture(scope="module")
def seats(fit):
    return fit.seats(120, coalitions={"Left": ["Red", "Green", "Pink"]}, **SYSTEM)


def allocated(votes, house, **system):
    return gs.allocate_seats(pd.Series(votes), house, **system).tolist()


def one_by_one(votes, house, first, gap):
    won = [0] * len(votes)
    for _ in range(house):
        claims = [
            (Fraction(each) / (1 + gap * held if held else first), each, -k)
            for k, (each, held) in enumerate(zip(votes, won, strict=True))
        ]
        won[-max(claims)[2]] += 1
    return won


def test_twenty_real_elections(shared):
    official = 0
    for _, rows in pd.read_csv(shared / "data/elections/seats.csv").groupby(["country", "date"]):
        rows, (rule, _, first) = rows.set_index("party"), rows["method"].iloc[0].partition("e_1")
        found = gs.allocate_seats(
            rows["votes"],
            rows["house"].iloc[0],
            rule="sainte-lague" if first else rule,
            first_divisor=1.2 if first else None,
            threshold=rows["threshold"].iloc[0],
            exempt=rows.index[rows["exempt"]],
        )
        assert found.to_dict() == rows["rule_seats"].to_dict()
        official += found.to_dict() == rows["seats"].to_dict()
    assert official == 13


@settings(deadline=None, max_examples=150)
@given(VOTES, st.integers(1, 90), st.sampled_from([1, 2]), FIRST_DIVISORS)
def test_divisor_rules_match_exact_arithmetic(votes, house, gap, first):
    rule = {"rule": "dhondt" if gap == 1 else "sainte-lague", "first_divisor": float(first)}
    assert allocated(votes, house, **rule) == one_by_one(votes, house, Fraction(first), gap)


@settings(deadline=None)
@given(VOTES, st.integers(1, 700))
def test_largest_remainder_matches_exact_arithmetic(votes, house):
    won, left = map(list, zip(*(divmod(each * house, sum(votes)) for each in votes), strict=True))
    for k in sorted(range(len(votes)), key=lambda k: (-left[k], -votes[k]))[: house - sum(won)]:
        won[k] += 1
    assert allocated(votes, house, rule="hare") == won


@settings(deadline=None)
@given(
    VOTES, st.integers(1, 700), st.integers(1, 10**6), st.sampled_from(["dhondt", "sainte-lague"])
)
def test_the_house_is_full_and_more_votes_never_cost_a_seat(votes, house, more, rule):
    before, after = (
        allocated(each, house, rule=rule, threshold=5, total=sum(each))
        for each in (votes, [votes[0] + more, *votes[1:]])
    )
    assert sum(before) == sum(after) == house
    assert after[0] >= before[0]


@pytest.mark.parametrize(
    ("system", "expected"),
    [
        ({}, {"A": 59, "B": 35, "C": 6, "D": 0, "Others": 0}),
        ({"exempt": "d"}, {"A": 57, "B": 34, "C": 6, "D": 3, "Others": 0}),
        ({"thresholds": {"C": 8}}, {"A": 63, "B": 37, "C": 0, "D": 0, "Others": 0}),
        ({"total": 1100}, {"A": 63, "B": 37, "C": 0, "D": 0, "Others": 0}),
        ({"others": []}, {"A": 52, "B": 31, "C": 5, "D": 0, "Others": 12}),
        (
            {"fixed": {"a": 10, "Isles": 5}},
            {"A": 60, "B": 30, "C": 5, "D": 0, "Others": 0, "Isles": 5},
        ),
        ({"alliances": {"L": ["C", "D"]}}, {"A": 57, "B": 34, "C": 6, "D": 3, "Others": 0}),
        (
            {"alliances": {"L": ["C", "D"]}, "thresholds": {"L": 10}},
            {"A": 63, "B": 37, "C": 0, "D": 0, "Others": 0},
        ),
    ],
)
def test_thresholds_alliances_and_fixed_seats(system, expected):
    votes = {"A": 500, "B": 300, "C": 50, "D": 30, "Others": 120}
    assert gs.allocate_seats(votes, 100, rule="hare", threshold=5, **system).to_dict() == expected


def test_unlisted_votes_count_towards_the_threshold():
    assert allocated([50, 35.5, 4.8], 20, rule="D'Hondt", threshold=5) == [12, 8, 0]
    assert allocated([0.5, 0.355, 0.048], 20, rule="dhondt", threshold=5) == [12, 8, 0]
    assert allocated([5000, 3550, 480], 20, rule="dhondt", threshold=5) == [11, 8, 1]
    with pytest.raises(gs.InputError, match="total=44"):
        allocated([25, 16, 3], 20, rule="dhondt", threshold=5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seats": 0}, "whole number"),
        ({"seats": 10.5}, "whole number"),
        ({"seats": True}, "whole number"),
        ({"threshold": 70}, "No party is over the threshold"),
        ({"threshold": 0.05}, "Give a percentage, such as 5"),
        ({"rule": "dhont"}, "Did you mean 'dhondt'"),
        ({"rule": None}, "Name the rule"),
        ({"exempt": ["Rde"]}, "Did you mean 'Red'"),
        ({"fixed": {"Red": 10}}, "whole house"),
        ({"fixed": {"Red": -1}}, "whole number"),
        ({"rule": "hare", "first_divisor": 1.4}, "divisor rule"),
        ({"national_threshold": 3}, "by region"),
        ({"alliances": {"X": ["Red"], "Y": ["Red", "Blue"]}}, "twice"),
        ({"votes": {"Red": -1, "Blue": 4}}, "zero or more"),
        ({"votes": {"Red": "many"}}, "many"),
        ({"votes": [1, 2]}, "by party"),
    ],
)
def test_bad_input_is_named(change, message):
    usual = {"votes": {"Red": 600, "Blue": 400}, "seats": 10, "rule": "dhondt"}
    with pytest.raises(gs.InputError, match=message):
        gs.allocate_seats(**usual | change)


def test_each_draw_is_allocated_as_one_election(fit, seats):
    shares = fit.draws_on()
    assert list(seats.draws) == list(SHARES)[:-1]
    for k in range(0, 400, 20):
        alone = gs.allocate_seats(
            shares.iloc[k], 120, total=max(100, shares.iloc[k].sum()), **SYSTEM
        )
        assert alone.drop("Others").to_dict() == seats.draws.iloc[k].to_dict()


def test_chances_are_shares_of_the_draws(fit, seats):
    table, draws = seats.table().set_index("series"), seats.draws
    assert 0.1 < table.loc["Pink", "threshold"] < 0.9
    assert table.loc["Pink", "threshold"] == pytest.approx(fit.above("Pink", 5)["chance"])
    assert table.loc["Red", "largest"] == pytest.approx(fit.lead("Red")["chance"])
    left = draws[["Red", "Green", "Pink"]].sum(axis=1)
    assert seats.majority("left")["chance"] == (left > 60).mean()
    assert seats.majority(["Red", "Green", "Pink"])["chance"] == (left > 60).mean()
    assert seats.majority("Red + Green + Pink")["chance"] == (left > 60).mean()
    assert seats.at_least("Red", 45)["chance"] == (draws["Red"] >= 45).mean()
    spread = seats.distribution("Left")
    assert spread["seats"] @ spread["chance"] == pytest.approx(left.mean())


def test_coalitions_match_brute_force():
    rng = np.random.default_rng(0)
    chances = rng.dirichlet(6 * np.array([25, 20, 12, 9, 8, 7, 6, 5, 4, 3, 2]), 300)
    draws = pd.DataFrame(rng.multinomial(150, chances), columns=list("ABCDEFGHIJK"))
    every = {}
    for members in (each for size in range(1, 12) for each in combinations(range(11), size)):
        own = draws.to_numpy()[:, members]
        every[members] = np.mean((own.sum(axis=1) >= 76) & (own.sum(axis=1) - own.min(axis=1) < 76))
    found = minimal_winning(draws, 76, 10, 0.9)
    assert found["minimal"].tolist() == sorted(every.values(), reverse=True)[:10]
    assert not any("A" in each for each in minimal_winning(draws, 76, 10, 0.9, ["A"])["parties"])


def test_chances_over_time_are_those_of_each_day(fit, seats):
    trend = seats.trend(since="2021-01-01").set_index(["date", "series"])
    first = fit.seats(120, date="2021-01-01", **SYSTEM).majority(["Red", "Green", "Pink"])
    assert trend.loc[("2021-01-01", "Left"), "majority"] == first["chance"]
    assert trend.loc[(seats.date, "Left"), "majority"] == seats.majority("Left")["chance"]


def test_chances_as_they_stood_use_no_later_poll(seats):
    late = MADE.polls["end"] > "2021-03-01"
    moved = MADE.polls.assign(Red=MADE.polls["Red"] - 5 * late, Blue=MADE.polls["Blue"] + 5 * late)
    other = gs.fit_polls(moved, list(SHARES), method="laplace", draws=400).seats(120, **SYSTEM)
    usual, changed = (
        each.history(since="2021-03-01").query("series == 'Red'")["mean"] for each in (seats, other)
    )
    assert usual.iloc[0] == pytest.approx(changed.iloc[0], abs=0.3)
    assert usual.iloc[-1] > changed.iloc[-1] + 3


def test_only_parts_of_one_vote_win_seats():
    apart = gs.fit_polls(MADE.polls, ["Red", "Blue"], parts=False, method="laplace", draws=50)
    with pytest.raises(gs.InputError, match="parts of one vote"):
        apart.seats(100, rule="dhondt")


def test_seats_that_would_mislead_are_refused(fit):
    with pytest.raises(gs.InputError, match="each one's earlier results"):
        fit.seats(120, rule="winner-takes-all")
    with pytest.raises(gs.InputError, match="would be given every seat"):
        fit.seats(120, rule="dhondt", others=["Red", "Blue"])


def test_seats_are_saved_with_their_fit(seats, tmp_path):
    seats.save(tmp_path / "seats.nc")
    loaded = gs.load(tmp_path / "seats.nc")
    assert loaded.draws.equals(seats.draws)
    assert loaded.to_dict()["seats"] == seats.to_dict()["seats"]


def test_a_backtest_scores_the_seats_of_the_real_votes():
    parties = list(SHARES)[:-1]
    test = gs.backtest(MADE.polls, parties, MADE.results, draws=200).seats(120, **SYSTEM)
    last = test.elections[test.elections["date"] == "2021-05-14"].set_index("series")
    real = gs.allocate_seats(MADE.results.iloc[-1][parties], 120, total=100, **SYSTEM)
    assert last["result"].to_dict() == real.to_dict()
    assert test.summary().loc[1, "mae"] == pytest.approx(test.elections["error"].abs().mean())


def test_the_command_gives_the_same_seats_and_reports_them(seats, tmp_path):
    MADE.polls.to_csv(tmp_path / "polls.csv", index=False)
    flags = "--seats 120 --rule sainte-lague --threshold 5 --coalition Left Red Green Pink"
    flags += f" --method laplace --draws 400 --out {tmp_path / 'out'}"
    main(["polls", str(tmp_path / "polls.csv"), *SHARES, *flags.split()])
    written = pd.read_csv(tmp_path / "out/seats.csv").set_index("series")
    assert written.loc["Left", "majority"] == pytest.approx(seats.majority("Left")["chance"])
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "A majority is 61." in page
    assert "The chance of clearing the threshold" in page
