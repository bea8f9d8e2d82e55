"""Oddities of British, Dutch, American and New Zealand tables, and of those that R writes."""

from datetime import date

import numpy as np
import pytest

from groundswell import InputError, read_polls, read_results, read_survey
from groundswell.readers.dates import parse_span


@pytest.fixture
def csv(tmp_path):
    def write(*lines):
        (tmp_path / "table.csv").write_text("\n".join(lines), encoding="utf-8")
        return tmp_path / "table.csv"

    return write


def test_reform_is_a_party_and_the_result_is_for_the_polls_area(csv):
    path = csv(
        "Date,Pollster,Area,Lab,Ref,MoE",
        "3 Jan 2025,Acme,GB,26%,25%,3",
        "1 Jan 2025,Bolt,GB,27%,24%,3",
        "4 Jul 2024,2024 general election,UK,33.7%,14.3%,",
        "4 Jul 2024,2024 general election,GB,34.7%,14.7%,",
    )
    assert read_polls(path).attrs["series"] == ["Lab", "Ref"]
    results = read_results(path)
    assert results["Lab"].tolist() == [34.7]
    assert results.attrs["skipped"]["a result for another area"] == 1


def test_footnotes_archives_and_unknown_samples(csv):
    path = csv(
        "Date,Org,Sample size,Red,Ref.",
        "3 Jan 2025,Acme Archived 3 May 2025 at the Wayback Machine,– (LV),26,[1]",
        "1 Jan 2025,Acme,900 (RV),27,[2]",
    )
    polls = read_polls(path)
    assert polls["pollster"].tolist() == ["Acme", "Acme"]
    assert polls["population"].tolist() == ["LV", "RV"]
    assert polls.attrs["series"] == ["Red"]


def test_seats_are_not_taken_for_percentages(csv):
    path = csv("Date,Firm,A,B,C,D", "2024-01-01,X,60,45,30,15", "2024-01-09,Y,57,48,30,15")
    with pytest.raises(InputError, match=r"add up to 150.*seats"):
        read_polls(path)
    assert read_polls(path, unit="seats")["A"].tolist() == [40, 38]
    assert read_polls(path, unit="percent")["A"].tolist() == [60, 57]


def test_row_numbers_do_not_make_fractions_ambiguous(csv):
    rows = (f"{n},2016-03-{n:02},Acme,0.45,0.41" for n in range(1, 29))
    polls = read_polls(csv("X,enddate,pollster,remain,leave", *rows))
    assert polls.attrs["series"] == ["remain", "leave"]
    np.testing.assert_allclose(polls["remain"], 45)


def test_fieldwork_of_a_year_is_a_mistyped_year(csv):
    path = csv("start,end,pollster,A", "2018-08-25,2019-08-26,X,36", "2018-08-01,2018-08-02,X,35")
    with pytest.raises(InputError, match=r"Row 2 .*a year or more"):
        read_polls(path, series="A")
    assert len(read_polls(path, skip_bad_rows=True)) == 1


@pytest.mark.parametrize(
    ("text", "span"),
    [
        ("9/5-15/08", (date(2008, 9, 5), date(2008, 9, 15))),
        ("9/8-8/08", (date(2008, 9, 8), date(2008, 9, 8))),
        ("9/5-10/12", (date(2020, 9, 5), date(2020, 10, 12))),
    ],
)
def test_american_ranges(text, span):
    assert parse_span(text, day_first=False, year=2020) == span


def test_other_surveys_own_codes_and_year_columns(csv):
    path = csv("inwyys,VCF0101,q", "9999,40,1", "2004,0,2")
    assert read_survey(path).isna().sum().tolist() == [1, 1, 0]
