"""Tables that fit_polls refuses, naming the row, and odd ones that it takes."""

import io

import numpy as np
import pandas as pd
import pytest

import groundswell as gs

PARTIES = ["Red", "Blue", "Green"]
MADE = gs.simulate_polls(polls=30, days=200, elections="2020-03-01")
POLLS = pd.read_csv(io.StringIO(MADE.polls.to_csv(index=False))).set_axis(range(100, 130))
RESULTS = MADE.results


def fit(polls=POLLS, series=PARTIES, **options):
    return gs.fit_polls(polls, series, **{"method": "laplace", "draws": 100} | options)


def edited(**cells):
    polls = POLLS.astype(dict.fromkeys(cells, object))
    polls.loc[107, list(cells)] = list(cells.values())
    return polls


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"end": "2019-12-01"}, "before it starts"),
        ({"start": "2010-01-01"}, "a year or more"),
        ({"start": None, "end": "2102-03-01"}, "82 years from most"),
        ({"start": None, "end": "1920-03-01"}, "Correct its year"),
        ({"end": "20024-03-01"}, "year-month-day"),
        ({"end": "03/04/2020"}, "read_polls"),
        ({"start": None, "end": None}, "no date"),
        ({"Red": 420}, "from 0 to 100"),
        ({"Red": -1}, "from 0 to 100"),
        ({"Red": np.inf}, "from 0 to 100"),
        ({"Red": "42%"}, "not a number"),
        ({"Red": 0.42, "Blue": 0.38, "Green": 0.11}, "fractions"),
        ({"Green": 60}, "parts=False"),
        ({"sample_size": 1.203}, "sample size"),
        ({"pollster": " "}, "no pollster"),
    ],
)
def test_a_bad_row_is_named(cells, message):
    with pytest.raises(gs.InputError, match=f"Row 107 of the polls.*{message}"):
        fit(edited(**cells))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"polls": POLLS[:0]}, "no polls"),
        ({"polls": POLLS.assign(Green=np.nan)}, "no polls with a share for Green"),
        ({"polls": "polls.csv"}, "read_polls"),
        ({"series": "Redd"}, "Did you mean 'Red'"),
        ({"series": []}, "at least one series"),
        ({"results": RESULTS.drop(columns="Blue")}, "column in the results named 'Blue'"),
        (
            {"results": RESULTS.assign(Red=0.42, Blue=0.38, Green=0.1)},
            "Row 0 of the results.*fractions",
        ),
        ({"results": pd.concat([RESULTS, RESULTS.assign(Red=30)])}, "second, different result"),
        ({"until": "2205-01-01"}, "between 1800 and 2200"),
        ({"until": "2150-01-01"}, "over 100 years"),
        ({"until": 2021}, "year-month-day"),
        ({"trend": "spline"}, "walk, gp"),
        ({"kernel": "matern32"}, 'only to trend="gp"'),
        ({"step": -1}, "step is -1"),
        ({"campain": 30}, "Did you mean 'campaign'"),
        ({"series": "date"}, "cannot be named"),
        ({"aliases": {"Nobody": "Pollster 1"}}, "no pollster 'Nobody'"),
        ({"reference": "Nobody"}, "no pollster 'Nobody'"),
        ({"draws": 10**9}, "draws is"),
        ({"undecided": "rescale", "series": "Red"}, "whole vote"),
    ],
)
def test_bad_tables_and_options(options, message):
    with pytest.raises(gs.InputError, match=message):
        fit(**options)


def test_fractions_need_their_unit():
    fractions = POLLS.assign(**{name: POLLS[name] / 100 for name in PARTIES})
    with pytest.raises(gs.InputError, match="fractions or percentages"):
        fit(fractions)
    found = fit(fractions, unit="fraction", results=RESULTS).trend()
    pd.testing.assert_frame_equal(found, fit(results=RESULTS).trend(), atol=1e-3)
    assert fit(POLLS.assign(Tiny=0.6), "Tiny").latest()["mean"][0] < 1


def test_every_row_is_accounted_for():
    twin = POLLS.loc[[129]].assign(Red=40.0)
    blank = POLLS.loc[[101]].assign(Red=np.nan, Blue=np.nan, Green=np.nan)
    polls = pd.concat([POLLS, POLLS.loc[[105]], twin, blank])
    polls.attrs["skipped"] = {"repeated header": 2}
    found = fit(polls)
    assert found.dropped == {
        "repeated header": 2,
        "no share for any of the series": 1,
        "exact duplicate": 1,
    }
    assert (found.residuals().query("row == 129")["weight"] > 0).sum() == 6
    assert "1 row: exact duplicate" in str(found)
    assert fit(until="2020-04-01").dropped == {
        "ended after 2020-04-01": (POLLS["end"] > "2020-04-01").sum()
    }


def test_results_that_do_not_apply():
    old = RESULTS.assign(date=pd.Timestamp("1950-01-01"))
    found = fit(results=pd.concat([old, RESULTS.assign(Green=0, Blue=np.nan)]))
    assert found.trend()["date"].min() == pd.Timestamp(POLLS["start"].min())
    assert "1950-01-01" in str(found)
    assert (found.latest("2020-03-01")["sd"] < 0.03).tolist() == [True, False, False]


def test_a_tiny_result_long_ago_is_no_fraction():
    old = pd.DataFrame({"date": ["1991-09-15"], "Green": [0.1]})
    assert fit(series="Green", results=old).results.empty


def test_harmless_differences_change_nothing():
    untidy = edited(pollster=f" {POLLS['pollster'][107].upper()} ").convert_dtypes()
    untidy["end"] = (pd.to_datetime(untidy["end"]) + pd.Timedelta(hours=23)).dt.tz_localize(
        "US/Eastern"
    )
    pd.testing.assert_frame_equal(fit(untidy).trend(), fit().trend())


def test_a_total_of_101_is_rounding():
    polls = POLLS.assign(Green=101 - POLLS["Red"] - POLLS["Blue"])
    assert fit(polls).latest()["mean"].sum() == pytest.approx(100, abs=0.1)
