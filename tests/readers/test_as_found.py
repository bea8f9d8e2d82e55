"""Each real file, against the same file read by other means or values read off it."""

import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest

from groundswell import InputError, read_polls, read_results, read_survey
from groundswell.cli.main import main


@pytest.fixture
def surveys(shared):
    return shared / "data/as-found/surveys"


@pytest.fixture
def polls(shared):
    return shared / "data/as-found/polls"


def tally(frame, column):
    return frame.groupby(["year", column]).size().to_dict()


def row(frame, number, *series):
    poll = frame.loc[number]
    return [
        poll["pollster"],
        f"{poll['start']:%F}",
        f"{poll['end']:%F}",
        *poll[["sample_size", *series]].astype(float).fillna(-1),
    ]


def test_the_stacked_gss_equals_pandas(shared, gss):
    pd.testing.assert_frame_equal(read_survey(shared / "data/gss/gss_1972_2024.csv.gz"), gss)


@pytest.mark.parametrize(
    ("year", "name"),
    [(2018, "2018_stata.zip"), (2021, "2021_stata.zip"), (2016, "GSS2016_teaching.sav")],
)
def test_single_year_files(surveys, gss, year, name):
    survey = read_survey(surveys / name, columns=["year", "age", "cohort", "cappun", "educ"])
    for column in ("age", "cappun", "educ"):
        assert tally(survey, column) == tally(gss[gss["year"] == year], column)
    assert survey["cohort"].max() <= year - 18
    assert [label.lower() for label in survey.attrs["value_labels"]["cappun"].values()] == [
        "favor",
        "oppose",
    ]


def test_single_year_files_stack(surveys, gss):
    names = ["GSS2016_teaching.sav", "2018_stata.zip", "2021_stata.zip"]
    survey = read_survey([surveys / name for name in names], columns=["year", "grass"])
    assert tally(survey, "grass") == tally(gss[gss["year"].between(2016, 2021)], "grass")


def test_explorer_workbook(surveys, gss):
    survey = read_survey(
        surveys / "GSS_cumulative.xlsx", columns=["year", "age", "educ", "natarms"]
    )
    early, reference = survey[survey["year"] < 2022], gss[gss["year"] < 2022]
    assert len(survey) == 75_699
    assert tally(early, "age") == tally(reference, "age")
    assert tally(early, "educ") == tally(reference, "educ")
    assert survey.attrs["value_labels"]["natarms"] == {
        1: "TOO LITTLE",
        2: "ABOUT RIGHT",
        3: "TOO MUCH",
    }


def test_explorer_labels(surveys):
    survey = read_survey(surveys / "GSS_2022_labels.csv", columns=["divlaw"], optional=["age"])
    assert survey["divlaw"].value_counts().to_dict() == {
        "Easier": 606,
        "More difficult": 272,
        "Stay as is": 250,
    }
    with pytest.raises(InputError, match="no column 'age'"):
        read_survey(surveys / "GSS_2022_labels.csv", columns=["age"])


@pytest.mark.parametrize("name", ["GSS.dat", "GSS.dct"])
def test_explorer_fixed_width(surveys, name):
    survey = read_survey(surveys / name)
    expected = pd.read_csv(surveys / "GSS.dat", sep=r"\s+", header=None)
    assert survey.columns.tolist() == ["age", "degree", "partyid", "sexeduc", "year", "id_"]
    np.testing.assert_array_equal(survey, expected.where(expected >= 0))


@pytest.mark.parametrize(
    "name", ["australia", "germany", "sweden", "us_approval_trump", "us_generic_ballot"]
)
def test_clean_poll_files_equal_pandas(shared, name):
    path = shared / f"data/polls/{name}.csv"
    expected = pd.read_csv(path, parse_dates=["start", "end"])
    expected["start"] = pd.to_datetime(expected["start"]).fillna(expected["end"])
    found = read_polls(path).reset_index(drop=True)
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, check_exact=True)
    if name != "us_approval_trump":
        path = shared / f"data/polls/{name}_results.csv"
        found = read_results(path).reset_index(drop=True)
        pd.testing.assert_frame_equal(
            found, pd.read_csv(path, parse_dates=["date"]), check_dtype=False
        )


def test_australia_2022_workbook(polls):
    found = read_polls(polls / "au_2022ElectionPolls.xlsx")
    assert (len(found), found.attrs["skipped"]) == (158, {"election result": 2})
    assert row(found, 131, "L/NP", "UND", "ALP (2)") == [
        "Roy Morgan",
        "2020-08-08",
        "2020-08-16",
        2841,
        46,
        -1,
        46,
    ]
    assert row(found, 61, "ALP") == ["Resolve Strategic", "2021-10-20", "2021-10-24", 1600, 34]
    assert row(found, 77, "GRN") == ["Essential", "2021-08-16", "2021-08-16", -1, 9]
    assert row(found, 47, "UAP")[-1] == 0.5
    assert found["end"].diff().abs().max() < pd.Timedelta(days=45)
    assert read_results(polls / "au_2022ElectionPolls.xlsx")["ALP"].tolist() == [32.6, 33.34]


def test_australia_2019_workbook(polls):
    path = polls / "au_2019ElectionPolls.xlsx"
    found = read_polls(path)
    assert len(found) == 219
    assert row(found, 216, "L-NP", "KAP") == ["Roy Morgan", "2019-04-06", "2019-04-07", -1, 37, 0.5]
    assert found["ACP"].dropna().tolist() == [2, 1]
    with pytest.raises(InputError, match=r"Row 158 .*before it starts.*186"):
        read_polls(path, series=["ALP"])
    # Row 217 runs from August 2018 to August 2019.
    assert len(read_polls(path, series=["ALP"], skip_bad_rows=True)) == 216


def test_wikipedia_fragment(polls):
    found = read_polls(polls / "au_wikipedia_2022_fragment.html")
    assert len(found) == 3
    assert row(found, 3, "Primary vote ALP", "UND", "2pp vote ALP") == [
        "Roy Morgan",
        "2022-04-18",
        "2022-04-24",
        1393,
        35,
        -1,
        54.5,
    ]


def test_palmers_files(polls):
    found = read_polls(polls / "palmer_Election-2019.csv")
    assert len(found) == 16
    assert row(found, 16, "OTH Primary") == ["Roy Morgan", "2019-04-20", "2019-04-20", -1, 11.5]
    path = polls / "palmer_voting_intention_2025-07-23.csv"
    found = read_polls(path)
    middles = (found["start"] + (found["end"] - found["start"]) / 2).dt.strftime("%F")
    assert middles.tolist() == pd.read_csv(path)["parsed_date"].tolist()
    assert row(found, 5, "2PP vote ALP") == [
        "Spectre Strategy",
        "2025-06-27",
        "2025-07-01",
        1001,
        56.5,
    ]


def test_ragged_polls(polls):
    found, plain = read_polls(polls / "polling2225.csv"), pd.read_csv(polls / "polling2225.csv")
    np.testing.assert_array_equal(found.iloc[:, 3:], plain.iloc[:, 3:])
    assert row(found, 66) == ["Morgan", "2024-12-30", "2025-01-05", 1446]
    assert (found["end"] - found["start"]).dt.days.between(0, 48).all()


def test_swedish_polls(polls):
    found, plain = read_polls(polls / "sweden_Polls.csv"), pd.read_csv(polls / "sweden_Polls.csv")
    plain["end"] = (
        plain["collectPeriodTo"].fillna(plain["collectPeriodFrom"]).fillna(plain["PublDate"])
    )
    assert found.attrs["skipped"] == {"no date": plain["end"].isna().sum()}
    plain = plain[plain["end"].notna()]
    assert found["end"].dt.strftime("%F").tolist() == plain["end"].tolist()
    assert found["pollster"].tolist() == plain["house"].tolist()
    np.testing.assert_array_equal(found[["sample_size", "S", "FI"]], plain[["n", "S", "FI"]])


def test_generic_ballot(polls):
    path = polls / "generic_ballot_polls_historical.csv"
    found = read_polls(path)
    assert len(found) == pd.read_csv(path)["poll_id"].nunique()
    assert found.attrs["series"] == ["dem", "rep", "ind"]
    assert row(found, 4, "dem") == ["AtlasIntel", "2022-11-05", "2022-11-07", 863, 46.6]


def test_german_polls(polls):
    path = polls / "germany_semicolon_cp1252.csv"
    found = read_polls(path)
    plain = pd.read_csv(
        path, sep=";", decimal=",", thousands=".", encoding="cp1252", dtype={"Datum": str}
    )
    assert found.attrs["series"] == plain.columns[3:].tolist()
    np.testing.assert_array_equal(found.iloc[:, 3:], plain.iloc[:, 2:])
    assert found["end"].dt.strftime("%d.%m.%Y").tolist() == plain["Datum"].tolist()


@pytest.mark.parametrize(
    ("name", "given", "flags", "count"),
    [
        ("de_albrecht.csv", "", "", 873),
        ("br_pesquisas.csv", "", "", 8),
        ("fr_nsppolls.csv.gz", "", "--where 'tour=Premier tour'", 351),
        ("us_huffpost_2016.csv.gz", "", "--where state=--", 456),
        ("us_covid_approval.csv.gz", "approve", "--where subject=Trump --skip-bad-rows", 638),
        ("us_president_2024.csv.gz", "Harris", "--where state=", 103),
        ("us_republican_primary_2016.csv", "", "", 249),
        ("ca_wiki_readhtml.csv", "", "", 423),
        ("dk_gahner.csv", "", "", 1520),
        ("fr_oost_2022.csv", "", "", 548),
        ("de_wahlrecht_index.html", "", "", 8),
        # These flags take a value that only the user knows.
        ("uk_wiki_readhtml.csv", "", "--poll-year 2023", 396),
        ("us_rcp_2012.csv", "", "--poll-year 2012", 289),
        ("tw_wiki_2016.html", "", "--sheet 3", 75),
    ],
)
def test_counts_of_polls(polls, capsys, name, given, flags, count):
    command = ["inspect", str(polls / name), *given.split(), "--json"]
    if flags:
        assert main(command) == 2
        suggested = re.findall(r"\((--.*?)\)", capsys.readouterr().err)
        assert " ".join(suggested) == re.sub(r" \d+$", "", flags)
    assert main([*command, *shlex.split(flags)]) == 0
    assert json.loads(capsys.readouterr().out)["rows"] == count


def test_harris_against_trump(polls):
    path, options = polls / "us_president_2024.csv.gz", {"where": {"state": ""}}
    found = read_polls(path, series=["Harris", "Trump"], **options)
    assert found[["Harris", "Trump"]].count().tolist() == [len(found)] * 2 == [100, 100]
