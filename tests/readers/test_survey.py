import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from groundswell import InputError, read_survey
from groundswell.readers import limits
from groundswell.readers.codes import clean_column

NAN = np.nan
CLEAN = "year,age,cappun,wtssps\n1990,30,1,0.5\n1990,89,2,1.25\n1992,,,2\n"
EXPECTED = pd.DataFrame(
    {
        "year": [1990, 1990, 1992],
        "age": [30, 89, NAN],
        "cappun": [1, 2, NAN],
        "wtssps": [0.5, 1.25, 2],
    }
)
LABELS = {1: "Favor", 2: "Oppose"}
SAME_SURVEY = {
    "clean": (CLEAN, {}),
    "no final line end": (CLEAN.strip(), {}),
    "old Mac": (CLEAN.replace("\n", "\r"), {}),
    "tabs": ("\ufeff" + CLEAN.upper().replace(",", "\t").replace("\n", "\r\n"), {}),
    "spaces": (CLEAN.replace(",", " , "), {}),
    "decimal commas": (CLEAN.replace(",", ";").replace(".", ",").replace("1990", "1.990"), {}),
    "title": (f"sep=,\nGSS extract\nYear,2024\n\n{CLEAN}", {}),
    "empty rows": (CLEAN.replace("\n1992", "\n\n,,,\n1992"), {"empty row": 2}),
    "two exports joined": (
        CLEAN.replace("1992", "year,age,cappun,wtssps\n1992"),
        {"repeated header": 1},
    ),
    "question row": (
        CLEAN.replace("\n", "\nYear,Your age,In favor?,Weight\n", 1),
        {"second header row": 1},
    ),
    "footer": (f"{CLEAN}Total,119,3,3.75\nSource: NORC\n", {"total or average": 1, "note": 1}),
    "R": (CLEAN.replace(",,,", ",NA,NA,"), {}),
    "explorer codes": (CLEAN.replace(",,,", ",-99,-100,"), {}),
    "explorer labels": (
        CLEAN.replace(",,,", ",.n:  No answer,.i,").replace("89", "89 or older"),
        {},
    ),
}


def assert_same(survey, expected=EXPECTED):
    pd.testing.assert_frame_equal(survey, expected, check_exact=True)


@pytest.mark.parametrize("name", SAME_SURVEY)
def test_the_same_survey_however_saved(write, name):
    text, skipped = SAME_SURVEY[name]
    assert_same(read_survey(write(text)))
    one_column = read_survey(write(text), columns=[" CapPun"])
    assert_same(one_column, EXPECTED[["cappun"]])
    assert one_column.attrs["skipped"] == skipped


@pytest.mark.parametrize(("module", "suffix"), [(gzip, ".gz"), (bz2, ".bz2"), (lzma, ".XZ")])
def test_compressed(tmp_path, module, suffix):
    content = module.compress(CLEAN.encode())
    (tmp_path / f"s.csv{suffix}").write_bytes(content)
    assert_same(read_survey(tmp_path / f"s.csv{suffix}"))
    (tmp_path / f"s.csv{suffix}").write_bytes(content[:-12])
    with pytest.raises(InputError, match="cut short"):
        read_survey(tmp_path / f"s.csv{suffix}")


def test_a_file_of_several_blocks(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"year": rng.integers(1972, 2024, 90_000), "weight": rng.random(90_000)})
    frame.to_csv(tmp_path / "s.csv", index=False)
    assert_same(read_survey(tmp_path / "s.csv"), frame)


def test_stray_quotation_marks_in_a_column_that_is_not_loaded(write):
    rows = ["1990,30,1,1,none,1"] * 300
    rows[200] = rows[250] = '1990,30,1,1,"none,1'
    with pytest.raises(InputError, match=r"Row 202 .*quotation mark"):
        read_survey(write("\n".join(["year,age,a,b,note,c", *rows])), columns=["year"])


def test_columns_asked_for(write):
    survey = read_survey(write(CLEAN), columns=["cappun"], optional=["YEAR", "cohort"])
    assert survey.columns.tolist() == ["cappun", "year"]
    with pytest.raises(InputError, match="Did you mean 'cappun'"):
        read_survey(write(CLEAN), columns=["capun"])


def test_stata_in_a_zip(tmp_path):
    stored = EXPECTED.assign(cappun=[1, 2, "i"], age=[30, 89, "n"]).rename(columns=str.upper)
    pyreadstat.write_dta(
        stored,
        tmp_path / "gss.dta",
        column_labels={"CAPPUN": "Death penalty"},
        variable_value_labels={"CAPPUN": {**LABELS, "i": "iap"}},
        missing_user_values={"CAPPUN": ["i"], "AGE": ["n"]},
    )
    with zipfile.ZipFile(tmp_path / "gss.zip", "w") as archive:
        archive.write(tmp_path / "gss.dta", "../2021/GSS.dta")
        archive.writestr("2021/notes.txt", "Read me")
        archive.writestr("__MACOSX/2021/._GSS.dta", "")
    survey = read_survey(tmp_path / "gss.zip")
    assert_same(survey)
    assert survey.attrs["value_labels"] == {"cappun": LABELS}
    assert survey.attrs["variable_labels"] == {"cappun": "Death penalty"}
    survey.to_parquet(tmp_path / "again.parquet")
    assert read_survey(tmp_path / "again.parquet").attrs == survey.attrs

    content = (tmp_path / "gss.dta").read_bytes()
    (tmp_path / "gss.dta").write_bytes(content[: len(content) // 2])
    with pytest.raises(InputError, match="cut short"):
        read_survey(tmp_path / "gss.dta")


def test_a_zip_of_several_files(tmp_path):
    with zipfile.ZipFile(tmp_path / "s.zip", "w") as archive:
        archive.writestr("x/a.csv", "year,age\n1,2\n")
        archive.writestr("x/b.csv", CLEAN)
    with pytest.raises(InputError, match=r"a\.csv, x/b\.csv.*--sheet"):
        read_survey(tmp_path / "s.zip")
    assert_same(read_survey(tmp_path / "s.zip", sheet="b.csv"))


@pytest.mark.parametrize(
    ("code", "labels", "declared"),
    [
        (7, {7: "Hung up"}, {"cappun": [{"lo": 7, "hi": 9}]}),
        (8, {0: "IAP", 8: "DK", 9: "NA"}, {}),
        (8, {8: "Don’t know", 7: "Refusal"}, {}),
        (0, {0: "0. NA; no Post IW"}, {}),
        (-6, {-9: "-9. Refused", -6: "-6. No post-election interview"}, {}),
    ],
)
def test_spss_missing_values(tmp_path, code, labels, declared):
    pyreadstat.write_sav(
        EXPECTED.assign(cappun=[1, 2, code]),
        tmp_path / "s.sav",
        variable_value_labels={"cappun": LABELS | labels},
        missing_ranges=declared,
    )
    survey = read_survey(tmp_path / "s.sav")
    assert_same(survey)
    assert survey.attrs["value_labels"] == {"cappun": LABELS}


def test_sas_transport_and_parquet(tmp_path):
    pyreadstat.write_xport(EXPECTED, tmp_path / "s.xpt")
    EXPECTED.astype({"cappun": "Int8"}).to_parquet(tmp_path / "s.parquet")
    assert_same(read_survey(tmp_path / "s.xpt"))
    assert_same(read_survey(tmp_path / "s.parquet"))


def test_explorer_workbook(workbook):
    path = workbook(
        Data=[
            ["year", "age", "cappun", "wtssps"],
            ["1990", "30", "FAVOR", 0.5],
            ["1990", "89 or older", "OPPOSE", 1.25],
            ["1992", ".n:  No answer", ".i:  Inapplicable", 2],
        ],
        Codes=[
            ["Variable Position", "Variable Name", "Code", "Label"],
            *(
                [2, "cappun", str(code), label]
                for code, label in {**LABELS, -100: ".i:  Inapplicable"}.items()
            ),
        ],
    )
    assert_same(read_survey(path))
    assert read_survey(path).attrs["value_labels"] == {"age": {89: "89 or older"}, "cappun": LABELS}


def test_several_sheets(workbook):
    rows = [["year", "age"], [1990, 30]]
    path = workbook(About=[["Notes"]], One=rows, Two=[[], [None, *rows[0]], [None, 1992, 40]])
    with pytest.raises(InputError, match=r"One, Two.*--sheet"):
        read_survey(path)
    assert read_survey(path, sheet=3).to_dict("list") == {"year": [1992], "age": [40]}


def test_explorer_fixed_width(write):
    starts = {"YEAR": 1, "AGE": 6, "CAPPUN": 10, "WTSSPS": 15}
    lines = [
        f'_column({start}) \t numeric \t {name} \t %20f \t "about {name}"'
        for name, start in starts.items()
    ]
    write("infile dictionary {\n" + "\n".join(lines) + "\n}", "GSS.dct")
    path = write("1990  30    1  0.5\n1990  89    2 1.25\n1992 -99 -100    2\n", "GSS.dat")
    assert_same(read_survey(path))
    assert read_survey(path).attrs["variable_labels"]["age"] == "about AGE"


def test_stacking(write, tmp_path):
    def stata(name, labels):
        pyreadstat.write_dta(
            EXPECTED[:2], tmp_path / name, variable_value_labels={"cappun": labels}
        )
        return tmp_path / name

    worded = write("YEAR,cappun\n1994,OPPOSE\n", "a.csv")
    lacking = write("year,age\n1996,50\n", "b.csv")
    survey = read_survey([stata("a.dta", LABELS), worded, lacking], columns=["year", "cappun"])
    assert_same(survey, pd.DataFrame({"year": [1990, 1990, 1994, 1996], "cappun": [1, 2, 2, NAN]}))
    assert read_survey([worded, lacking])["cappun"].dropna().tolist() == ["OPPOSE"]
    with pytest.raises(InputError, match=r"codes in data\.csv but labels in a\.csv"):
        read_survey([write(CLEAN), worded])
    with pytest.raises(InputError, match="'oppose' is code 1"):
        read_survey([tmp_path / "a.dta", stata("b.dta", {1: "oppose", 2: "favor"})])
    with pytest.raises(InputError, match="given twice"):
        read_survey([worded, worded])


def test_declared_missing(write):
    path = write("year,age,a,b\n1990,88,88,Unsure\n1990,30,1,Yes\n")
    assert read_survey(path, missing=[88, "unsure"]).count().tolist() == [2, 2, 1, 1]
    assert read_survey(path, missing={"AGE": ["88"]}).count().tolist() == [2, 1, 2, 2]


@pytest.mark.parametrize("text", ["year,w\n1990,1.250\n", "year;weight\n1990;1.250\n"])
def test_three_decimals_in_a_weight_or_between_commas(write, text):
    assert read_survey(write(text)).iloc[0, 1] == 1.25


def test_the_frame_can_be_edited(write):
    survey = read_survey(write("year,weight\n1990,0.5\n1992,1.5\n"))
    survey.loc[0, "weight"] = 2
    assert survey["weight"].tolist() == [2, 1.5]


def test_a_late_windows_character(write):
    text = "year,answer\n" + "1990,Yes\n" * 30_000 + "1992,Don’t know\n1992,Peut-être\n"
    answers = read_survey(write(text, encoding="cp1252"))["answer"]
    assert answers.value_counts().to_dict() == {"Yes": 30_000, "Peut-être": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("year,age\n", "no rows"),
        ("1990,30\n1992,40\n", "no row of column names"),
        ("year,age,AGE\n1990,30,31\n", "more than one column named 'age'"),
        (CLEAN.replace("1.25", "1,25"), "Row 3 .*5 cells"),
        (CLEAN.replace("0.5", '"0.5'), "Row 2 .*quotation mark"),
        ("year;trials\n1990;1,250\n", "'1,250'.*--decimal"),
        ("year;count\n1990;18.511\n1990;950\n", "'18.511'.*--decimal"),
        (CLEAN.replace("89,2,", "2,"), "Row 3 .*fewer cells"),
        ("%PDF-1.4", "does not read"),
        ("<!DOCTYPE html><p>Log in", "web page"),
    ],
)
def test_errors_name_their_cause(write, text, message):
    with pytest.raises(InputError, match=message):
        read_survey(write(text))


def test_limits(write, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "COMPRESSION_RATIO_FROM_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "s.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("s.csv", "0" * 3_000_000)
    (tmp_path / "s.gz").write_bytes(gzip.compress(b"0" * 3_000_000))
    for name in ("s.zip", "s.gz"):
        with pytest.raises(InputError, match="bytes unpacked"):
            read_survey(tmp_path / name)
    monkeypatch.setattr(limits, "SURVEY_ROWS", 2)
    with pytest.raises(InputError, match="limit of 2 rows"):
        read_survey(write(CLEAN))


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("cappun", [1, 2, -100, -98, -10], [1, 2, NAN, NAN, NAN]),
        ("relig", [1, 8, 9, 98, 99], [1, 8, 9, 98, 99]),
        ("AGE", [99, -99, -3], [99, NAN, -3]),
        (
            "age",
            ["30", "89 or older", ".n", ".i:  Inapplicable", 40, None],
            [30, 89, NAN, NAN, 40, NAN],
        ),
        ("cohort", [1950, 9999, 0], [1950, NAN, NAN]),
        ("id", [9999, 0], [9999, 0]),
        ("agea", [88, 999], [88, NAN]),
        ("wtssps", [-0.5, -15, -100], [-0.5, -15, NAN]),
        ("scale", [*range(-10, 11), -100], [*range(-10, 11), NAN]),
        ("flag", [True, False, None], [1, 0, NAN]),
        ("count", pd.array([1, None, -99], dtype="Int64"), [1, NAN, NAN]),
        ("relig", ["None", "none ", "IAP", "Don't know", "-100"], ["None", "None", NAN, NAN, NAN]),
        ("life", ["8", "Best", 8.0, ".d"], ["8", "Best", "8", NAN]),
        ("god", ["Don't know, no way to find out", "DK"], ["Don't know, no way to find out", NAN]),
        ("cntry", ["DK", "NO", "SE"], ["DK", "NO", "SE"]),
        ("party", ["Ref", "Nat", "ND", "OR", "#REF!"], ["Ref", "Nat", "ND", "OR", NAN]),
        ("empty", [None, None], [NAN, NAN]),
    ],
)
def test_clean_column(name, values, expected):
    column = pd.Series(values, name=name).rename(lambda row: row + 5)
    before = column.copy()
    cleaned = clean_column(column)
    np.testing.assert_equal(cleaned.tolist(), expected)
    pd.testing.assert_series_equal(clean_column(cleaned), cleaned)
    pd.testing.assert_series_equal(column, before)
    assert cleaned.index.equals(column.index)
