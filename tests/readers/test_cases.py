"""Small invented files, each with one trait of public files, against their known contents."""

import json
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

import groundswell as gs
from groundswell.cli.main import main

FOLDER = Path(__file__).with_name("cases")
CASES = json.loads((FOLDER / "expected.json").read_text("utf-8"))
POLLS = [name for name, case in CASES.items() if "polls" in case]


@pytest.mark.parametrize("name", POLLS)
def test_polls(name):
    case, options = CASES[name], CASES[name].get("read", {})
    if "where" in case:
        with pytest.raises(gs.InputError, match=case["or_asks_about"]):
            gs.read_polls(FOLDER / name)
        options = {"where": case["where"]}
    polls = gs.read_polls(FOLDER / name, **options)
    assert len(polls) == case["polls"]
    assert [each for each in polls.attrs["series"] if polls[each].count()] == case["series"]
    first, expected = polls.loc[polls["end"].idxmin()], dict(case["first"])
    expected |= expected.pop("shares") | {
        day: pd.Timestamp(expected[day]) for day in ("start", "end")
    }
    expected = {column: value for column, value in expected.items() if value is not None}
    assert first[list(expected)].to_dict() == expected


@pytest.mark.parametrize("name", CASES)
def test_inspect_tells_the_kind(name, capsys):
    where = [f"--where={key}={value}" for key, value in CASES[name].get("where", {}).items()]
    assert main(["inspect", str(FOLDER / name), "--json", *where]) == 0
    assert json.loads(capsys.readouterr().out)["kind"] == ("polls" if name in POLLS else "survey")


def test_each_respondent_of_a_rolling_sample_counts_once():
    assert gs.read_polls(FOLDER / "rolling_mark.csv")["sample_size"].iloc[0] == 900 / 4


# For each survey that must be asked about: what the question offers, and the answer given.
ANSWERS = {
    "zero_code.csv": ("--missing q=0", {"missing": [0]}),
    "unasked_wave.csv": ("--missing q=0", {"missing": [0]}),
    "negative_codes.csv": ("--missing q=-4,-2,-1", {"missing": [-4, -2, -1]}),
    "high_codes.csv": ("--missing q=7,8,9", {"missing": [7, 8, 9]}),
    "wild_weight.csv": ("--missing weight=9999", {"missing": {"weight": [9999]}}),
    "body_weight.csv": ("--no-weight", {"weight": False}),
    "band_codes.csv": (
        "--label age:1=18-29",
        {"labels": {"age": {k: f"{8 + 10 * k}-{17 + 10 * k}" for k in range(1, 7)}}},
    ),
}


@pytest.mark.parametrize("name", sorted(CASES.keys() - {*POLLS}))
def test_surveys(name):
    case, (flag, options) = CASES[name], ANSWERS.get(name, (None, {}))
    given = {key: case[key] for key in ("yes", "no") if key in case}
    fit = partial(gs.fit_cohorts, gs.read_survey(FOLDER / name), "q", method="laplace", **given)
    if flag:
        with pytest.raises(gs.InputError, match=flag) as refusal:
            fit()
        assert case["or_asks_about"] in str(refusal.value)
    average = 100 * fit(draws=200, **options).population_trend().dropna()["mean"].mean()
    assert average == pytest.approx(
        case.get("percent_yes", 50), abs=2.5 + 10 * ("percent_yes" not in case)
    )
