"""Age bands as people write them."""

import numpy as np
import pandas as pd
import pytest

from groundswell.bands import is_total, parse_band, parse_bands, people_at

SPELLINGS = {
    (18, 29): "18-29|18 – 29|18 to 29|Ages 18-29|18-29 years old|Y18-29|age_18_29|1. 18 - 29|"
    "18 bis unter 30|18 to under 30|18-29 Jahre|de 18 à 29 ans|(17, 29]|[18, 30)|(17.999, 29.0]|"
    "between 18 and 29|18-29 (young adults)|1: 18-29|(1) 18-29|a. 18-29|'18-29|18.0-29.0|"
    "18–29 year olds|18-29-year-olds|18 a 29 anos",
    (65, None): "65+|65 +|65plus|65 and over|65 or older|65 years and over|>=65|≥ 65|Y_GE65|ab 65|"
    "65 und älter|65 ans et plus|over 64|>64|(64.0, inf]|65 - 99 and over|65-|65+ years|"
    "over-64s|65-plus|65 anos ou mais|65 e oltre|65 år og derover",
    (None, 29): "Under 30|<30|< 30|<=29|29 and under|29 or younger|up to 29|less than 30|Y_LT30|"
    "Under 30s|under-30s|(0, 29]",
    (40, 40): "40|40.0|40 years",
    (30, 39): "30s",
    (70, None): "70s+|70s and older",
}


@pytest.mark.parametrize("band", SPELLINGS)
def test_spellings(band):
    assert {text: parse_band(text) for text in SPELLINGS[band].split("|")} == dict.fromkeys(
        SPELLINGS[band].split("|"), band
    )


@pytest.mark.parametrize("text", ["young", "29-18", "18-29-35", "1946-1964", "", "-3", "18-2x"])
def test_what_is_no_band(text):
    assert parse_band(text) is None


def test_a_pandas_interval():
    assert parse_band(pd.Interval(29, 44)) == (30, 44)


def test_neighbours_settle_doubtful_ends():
    assert parse_bands(["18-30", "30-65", "Over 65"]) == [(18, 29), (30, 65), (66, None)]
    assert parse_bands(["18-30", "30-65", "65+"]) == [(18, 29), (30, 64), (65, None)]
    assert parse_bands(["45-64", "Over 65", "x"]) == [(45, 64), (65, None), None]


def test_totals():
    assert all(map(is_total, ["Total", "All ages", "Summe", "Insgesamt"]))
    assert not any(map(is_total, ["18-29", "allowed"]))


def test_the_old_are_spread_as_in_the_gss():
    # Its respondents of 65 and over average 74.3 years, with 89 standing for all older ages.
    ages = np.arange(65, 96)
    assert np.average(ages, weights=people_at(ages)) == pytest.approx(74.3, abs=1)
