"""Invented surveys in the styles of the ESS, the WVS, the ANES, the CES and IPUMS."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest

import groundswell as gs
from groundswell.cli.main import main
from groundswell.cohorts.respondents import Screened
from groundswell.cohorts.specification import specify

rng = np.random.default_rng(1)
SIZE = 1200
BASE = pd.DataFrame(
    {"year": rng.choice([2002, 2006, 2010], SIZE), "age": rng.integers(18, 80, SIZE)}
)
WEIGHT = rng.lognormal(0, 0.4, SIZE)


def coded(codes, **columns):
    return BASE.assign(q=np.resize(list(codes), SIZE), **columns)


def used(survey, item="q", **options):
    return Screened(survey, specify(item, **options)).select()


@pytest.mark.parametrize(
    ("codes", "options", "strays"),
    [
        ([-2, -1, 1, 2], {"yes": 1}, "-2,-1"),
        ([-5, -2, -1, 0, 1], {"yes": 1}, "-5,-2,-1"),
        (range(10), {"yes": [1, 2, 3]}, "0,8,9"),
        ([0, 1, 3, 5], {"yes": 5}, "0"),
        ([*range(11), 77, 88], {"yes": 0}, "77,88"),
        ([0, 15, 30, 50, 70, 85, 97, 98, 99], {"yes": [70, 85, 97]}, "98,99"),
        ([0, 15, 30, 50, 70, 85, 97, 98, 99], {"numeric": True}, "98,99"),
        ([-9, *range(0, 101, 10), 999], {"numeric": True}, "-9,999"),
        (range(1, 10), {"numeric": True}, "7,8,9"),
        ([-1, *[0, 1] * 9], {"yes": 1}, "-1"),
        ([1, 2, 3, 4, 7], {"yes": 1}, "7"),
        ([1, 2, 3, 90], {"yes": 1}, "90"),
    ],
)
def test_codes_that_may_be_no_answer_are_asked_about(codes, options, strays):
    survey = coded(codes)
    with pytest.raises(gs.InputError, match=f"--missing q={strays}\\)"):
        used(survey, **options)
    missing = list(map(int, strays.split(",")))
    assert len(used(survey, missing=missing, **options).rows) == (~survey["q"].isin(missing)).sum()


@pytest.mark.parametrize(
    ("codes", "options"),
    [
        ([0, 1, 2], {"yes": 2}),
        ([0, 1], {}),
        (range(1, 11), {"yes": [1, 2]}),
        (range(1, 10), {"yes": [8, 9]}),
        (range(1, 10), {"yes": 1, "no": range(2, 10)}),
        (range(-3, 4), {"yes": [2, 3]}),
        ([-2, -1, 1, 2], {"yes": [-2, -1]}),
        (range(101), {"numeric": True}),
        (range(-50, 51, 10), {"numeric": True}),
        (range(-3, 4), {"numeric": True}),
        (rng.normal(size=200), {"numeric": True}),
        ([0, 15, 50, 85, 98], {"numeric": True, "missing": {"q": []}}),
    ],
)
def test_real_scales_are_not(codes, options):
    assert len(used(coded(codes), **options).rows) == SIZE


def test_any_code_that_fills_a_wave_is_asked_about():
    survey = coded([1, 2, 3])
    survey.loc[survey["year"] == 2006, "q"] = 3
    with pytest.raises(gs.InputError, match="Everyone has 3 in 2006"):
        used(survey, yes=1)
    assert set(used(survey, yes=1, where={"year": [2002, 2010]}).rows.year) == {2002, 2010}


@pytest.mark.parametrize("suffix", ["sav", "csv"])
def test_a_code_named_as_an_answer_is_one(tmp_path, suffix):
    labels, path = {1: "Favor", 2: "Oppose", 8: "Don't know", 9: "NA"}, tmp_path / f"s.{suffix}"
    stored = coded([1, 2, 2, 8, 9])
    if suffix == "sav":
        declared = {"missing_ranges": {"q": [{"lo": 8, "hi": 9}]}}
        pyreadstat.write_sav(stored, path, variable_value_labels={"q": labels}, **declared)
    else:
        stored.replace({"q": labels}).to_csv(path, index=False)
    survey = gs.read_survey(path)
    assert survey["q"].count() == 0.6 * SIZE
    young = survey[survey["age"] < 40]
    expected = stored["q"][young.index]
    rows = used(young, yes="don't know").rows
    assert (rows.answer.sum(), len(rows)) == ((expected == 8).sum(), (expected < 9).sum())
    with pytest.raises(gs.InputError, match="renumbered"):
        used(young.reset_index(drop=True), yes="don't know")


def test_spss_labels_on_text(tmp_path):
    labels = {"q": {"F": "Favor", "O": "Oppose", "X": "Refused"}}
    pyreadstat.write_sav(coded("FOX"), path := tmp_path / "s.sav", variable_value_labels=labels)
    survey = gs.read_survey(path)
    assert survey.attrs["value_labels"] == {"q": {"F": "Favor", "O": "Oppose"}}
    for yes in ("F", "favor"):
        rows = used(survey, yes=yes).rows
        assert (rows.answer.sum(), len(rows)) == (400, 800)
    assert len(used(survey, yes="refused").rows) == SIZE
    assert gs.read_survey(path, missing=["oppose"])["q"].count() == 400


def labelled(labels, codes):
    survey = coded(codes)
    survey.attrs["value_labels"] = {"q": labels}
    return survey


@pytest.mark.parametrize("stray", [{9: "Weet niet"}, {-3: "TNZ: Filter"}, {3: "Depends/Refused"}])
def test_a_label_in_any_language_does_not_clear_a_code_that_stands_apart(stray):
    with pytest.raises(gs.InputError, match=f"--missing q={next(iter(stray))}"):
        used(labelled({1: "Ja", 2: "Nee"} | stray, [1, 2, *stray]), yes=1)


@pytest.mark.parametrize(
    "labels",
    [
        {1: "Yes", 2: "No", 7: "Other"},
        {1: "Strong", 2: "Independent (neither, no response)", 3: "Weak"},
        {-2: "Nooit", -1: "Zelden", 1: "Vaak", 2: "Altijd"},
    ],
)
def test_labelled_answers_are_not_asked_about(labels):
    assert len(used(labelled(labels, labels), yes=1).rows) == SIZE


@pytest.mark.parametrize("label", ["(VOL.) Don't know/Refused", "(Refused)", "(9) NA"])
def test_a_reason_may_follow_brackets(label):
    assert len(used(coded(["Agree", "Disagree", label]), yes="agree").rows) == 800


def test_not_available_answers_should_be_available():
    survey = coded(["Should be available", "Not available"])
    assert len(used(survey, yes="should be available").rows) == SIZE


def test_a_code_among_thousands_of_incomes():
    incomes = np.where(np.arange(3 * SIZE) % 20, np.arange(3 * SIZE) * 13, 999_999)
    with pytest.raises(gs.InputError, match="--missing q=999999"):
        used(pd.concat([BASE] * 3).assign(q=incomes), numeric=True)


def test_a_code_that_nearly_fills_a_wave():
    survey = coded(range(1, 8))
    survey.loc[(survey["year"] == 2006) & (survey.index % 40 > 0), "q"] = 0
    with pytest.raises(gs.InputError, match="Everyone has 0 in 2006"):
        used(survey, yes=[5, 6, 7])


def test_a_weight_is_known_by_its_values_or_its_label(tmp_path, capsys):
    survey = coded([0, 1], paino=WEIGHT / WEIGHT.mean())
    survey.to_csv(tmp_path / "s.csv", index=False)
    assert main(["cohorts", str(tmp_path / "s.csv"), "q"]) == 2
    assert "--weight paino" in capsys.readouterr().err
    survey.attrs["variable_labels"] = {"paino": "Post-stratification weight"}
    assert used(survey).specification.weight == "paino"


def test_body_weight_in_converted_units():
    kilograms = rng.normal(175, 30, SIZE).round() * 0.45359237
    with pytest.raises(gs.InputError, match="body weight"):
        used(coded([0, 1], weight=kilograms))
    assert used(coded([0, 1], weight=kilograms, finalwt=WEIGHT)).specification.weight == "finalwt"


@pytest.mark.parametrize("form", ["{}-05-01", "{}/99", "Spring {}"])
def test_years_in_words(form):
    survey = coded([0, 1], year=BASE["year"].map(form.format))
    np.testing.assert_array_equal(used(survey).rows.year, BASE["year"])


def test_two_digit_years_of_this_century():
    survey = coded([0, 1], year=BASE["year"] - 1994)
    np.testing.assert_array_equal(used(survey).rows.year, BASE["year"] + 6)


def test_codes_of_bands_may_start_at_zero():
    with pytest.raises(gs.InputError, match="--label age:0="):
        used(coded([0, 1], age=BASE["age"] // 18 - 1))


def test_racopen_under_norcs_labels():
    survey = coded(["first law", "second law", "neither"]).rename(columns={"q": "racopen"})
    assert used(survey, "racopen").rows.answer[:3].tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    ("year", "age", "weight"),
    [
        ("VCF0004", "VCF0101", "VCF0009z"),
        ("S020", "X003", "S017"),
        ("A_YEAR", "Q262", "W_WEIGHT"),
        ("YEAR", "AGE", "ASECWT"),
        ("year", "age", "commonweight"),
        ("Survey year", "Age of respondent", "final_wt"),
    ],
)
def test_other_surveys_names(tmp_path, capsys, year, age, weight):
    survey = coded([0, 1], **{weight: WEIGHT}).rename(columns={"year": year, "age": age})
    rows = used(survey).rows
    np.testing.assert_array_equal(rows.cohort, BASE["year"] - BASE["age"])
    np.testing.assert_allclose(rows.weight, WEIGHT / WEIGHT.max())
    survey.to_csv(tmp_path / "s.csv", index=False)
    quick = ["--method", "laplace", "--draws", "50", "--structure", "additive"]
    assert main(["cohorts", str(tmp_path / "s.csv"), "q", *quick]) == 0
    assert weight.lower() in capsys.readouterr().out


def test_the_ess_across_rounds():
    early = BASE["year"] < 2006
    survey = coded([0, 1], inwyr=BASE["year"].where(early), inwyys=BASE["year"].mask(early))
    survey = survey.drop(columns="year").rename(columns={"age": "agea"})
    np.testing.assert_array_equal(used(survey).rows.year, BASE["year"])
    rounds = survey.assign(essround=(BASE["year"] - 2000) // 2, inwyys=survey["inwyys"] + 1)
    np.testing.assert_array_equal(used(rounds).rows.year, BASE["year"])


def test_numbers_of_waves_are_not_years():
    with pytest.raises(gs.InputError, match="survey years must be"):
        used(coded([0, 1], year=(BASE["year"] - 2000) // 2))


def test_a_column_that_only_may_be_a_weight():
    with pytest.raises(gs.InputError, match="--weight hhwt"):
        used(coded([0, 1], hhwt=100 * WEIGHT, birthweight=3000 * WEIGHT))
    assert used(coded([0, 1], overweight=np.arange(SIZE) % 2)).specification.weight is False


def test_every_question_comes_at_once():
    survey = coded([1, 2, 9], weight=np.where(np.arange(SIZE), WEIGHT, 9999))
    with pytest.raises(gs.InputError) as refusal:
        used(survey.rename(columns={"year": "wave", "age": "alter"}))
    for flag in ("--year", "--age", "--yes", "--missing q=9", "--missing weight=9999"):
        assert flag in str(refusal.value)


def test_where(tmp_path, capsys):
    stored = coded([0, 1], land=np.resize([1, 2, 3], SIZE))
    labels = {"land": {1: "North", 2: "South, coast", 3: "East"}}
    pyreadstat.write_dta(stored, path := tmp_path / "s.dta", variable_value_labels=labels)
    found = used(gs.read_survey(path), where={"Land": ["south, coast", 3]})
    assert (len(found.rows), found.dropped) == (800, {"another land": 400})
    assert len(gs.read_survey(path, columns=["q"], where={"land": "North"})) == 400
    with pytest.raises(gs.InputError, match=r"No row has west.*1 \(North\)"):
        used(gs.read_survey(path), where={"land": "West"})
    assert main(["batch", str(path), "q", "--where", "land=1,2", "--json"]) == 0
    assert "800" in capsys.readouterr().out


def test_an_arrow_table():
    assert len(used(pa.table(coded([0, 1]))).rows) == SIZE


def test_a_stata_file_in_korean(tmp_path):
    coded(["AAAA"]).to_stata(path := tmp_path / "s.dta", version=114)
    path.write_bytes(path.read_bytes().replace(b"AAAA", "찬성".encode("euc-kr")))
    assert gs.read_survey(path, encoding="euc-kr")["q"][0] == "찬성"
