import gzip
from datetime import date

import numpy as np
import pandas as pd
import pytest

from groundswell import InputError, read_polls, read_results
from groundswell.readers import limits

CLEAN = """pollster,start,end,sample_size,Red,Blue,Tiny
Acme,2023-12-30,2024-01-02,1203,35.5,41,0.5
Bolt,2024-01-13,2024-01-17,2000,36,40.5,
Acme,2024-02-27,2024-03-01,,34,42,2
"""
ROWS = [
    ("Acme", "2023-12-30", "2024-01-02", 1203, 35.5, 41, 0.5),
    ("Bolt", "2024-01-13", "2024-01-17", 2000, 36, 40.5, np.nan),
    ("Acme", "2024-02-27", "2024-03-01", np.nan, 34, 42, 2),
]
SAME_POLLS = {
    "clean": CLEAN,
    "line ends": CLEAN.replace("\n", "\r"),
    "tabs": "\ufeff" + CLEAN.replace(",", "\t").replace("\n", "\r\n"),
    "title and notes": f"Polls of 2024\nDate,2024-04-01\n\n{CLEAN}\n,,,\n"
    "Source: us\nAverage,,,,35,41,1\n",
    "spellings": CLEAN.replace("\nAcme,2024", "\n ACME. ,2024").replace("pollster", " POLLSTER "),
    "german": """
        Institut;Zeitraum;Datum;Befragte;Red;Blue;Tiny
        Acme;30.12.–02.01.;04.01.2024;O • 1.203;35,5 %;41 %;0,5 %
        Bolt;13.01.–17.01.;18.01.2024;2.000;36 %;40,5 %;–
        Acme;27.02.–01.03.;02.03.2024;?;34 %;42 %;2 %
        """,
    "wikipedia": """
        Date(s) conducted,Polling firm/Client,Sample size[a],Red,Blue,Tiny,Lead
        30 Dec – 2 Jan 2024,Acme[1],"1,203",35.5%,41%[b],<1%,5.5
        5 Jan 2024,The budget is delivered,,,,,
        Date(s) conducted,Polling firm/Client,Sample size[a],Red,Blue,Tiny,Lead
        13–17 Jan 2024,Bolt[2][3],"~2,000",36%,40.5%*,—,Tie
        27 Feb – 1 Mar 2024,Acme†,–,34%,42%,2%,8
        """,
    "year headings": """
        Fieldwork,Brand,n,Red,Blue,Tiny
        2024,2024,2024,2024,2024,2024
        30 Dec – 2 Jan,Acme,1203,35.5,41,0.5
        13–17 Jan,Bolt,2000,36,40.5,n/a
        27 Feb – 1 Mar,Acme,0,34,42,2
        """,
    "american": """
        Firm,startDate,end_date,N,Red,Blue,Tiny
        Acme,12/30/23,1/2/24,1203,35.5,41,0.5
        Bolt,1/13/24,1/17/24,2000,36,40.5,
        Acme,2/27/24,3/1/24,,34,42,2
        """,
    "fractions": CLEAN.replace("35.5,41,0.5", ".355,.41,.005")
    .replace("36,40.5", ".36,.405")
    .replace("34,42,2", ".34,.42,.02"),
    "one row of fractions": CLEAN.replace("34,42,2", "0.34,0.42,0.02"),
    "two header rows": """
        Firm,Fieldwork,,Sample,Voting intention,,
        ,Start,End,,Red,Blue,Tiny
        ,,,,%,%,%
        """.replace("        ", "")
    + CLEAN.partition("\n")[2],
    "pasted tables": """
        Firm,Date,n,Red,Blue,Tiny
        Acme,30 Dec – 2 Jan 2024,1203,35.5,41,0.5
        Date,Pollster,Sample size,Tiny,Blue,RED
        13–17 Jan 2024,Bolt,2000,,40.5,36
        27 Feb – 1 Mar 2024,Acme,,2,42,34
        """,
    "long": """
        pollster,start,end,n,party,pct
        Acme,2023-12-30,2024-01-02,1203,Red,35.5
        Bolt,2024-01-13,2024-01-17,2000,Red,36
        Acme,2024-02-27,2024-03-01,,Red,34
        Acme,2023-12-30,2024-01-02,1203,Blue,41
        Bolt,2024-01-13,2024-01-17,2000,blue,40.5
        Acme,2024-02-27,2024-03-01,,Blue,42
        Acme,2023-12-30,2024-01-02,1203,Tiny,0.5
        Acme,2024-02-27,2024-03-01,,Tiny,2
        """,
}


def assert_rows(polls, rows=ROWS):
    expected = pd.DataFrame(
        rows, columns=["pollster", "start", "end", "sample_size", "Red", "Blue", "Tiny"]
    )
    expected[["start", "end"]] = expected[["start", "end"]].apply(pd.to_datetime)
    assert polls.attrs["series"] == ["Red", "Blue", "Tiny"]
    found = polls[expected.columns].reset_index(drop=True)
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, check_exact=True)


def table(*rows, header="pollster,date,A,B"):
    return "\n".join([header, *rows]) + "\n"


@pytest.mark.parametrize("name", SAME_POLLS)
def test_the_same_polls_however_written(write, name):
    assert_rows(read_polls(write(SAME_POLLS[name])))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_encodings(write, encoding):
    polls = read_polls(write(table("Sondé,3–4 Jan 2024,40,50"), encoding=encoding))
    assert polls["pollster"].tolist() == ["Sondé"]


def test_a_named_encoding(write):
    path = write(table("Фонд,2024-01-03,40,50"), encoding="cp1251")
    assert read_polls(path, encoding="windows-1251")["pollster"].tolist() == ["Фонд"]
    with pytest.raises(InputError, match="--encoding"):
        read_polls(path, encoding="utf8")


def test_compressed_and_parquet(write, tmp_path):
    (tmp_path / "p.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    pd.read_csv(write(CLEAN), parse_dates=["start", "end"]).to_parquet(tmp_path / "p.parquet")
    assert_rows(read_polls(tmp_path / "p.csv.gz"))
    assert_rows(read_polls(tmp_path / "p.parquet"))


def test_every_row_is_kept_or_counted(write):
    polls = read_polls(write(SAME_POLLS["wikipedia"].rstrip() + "\n\n        ,Acme,,30,40,1,\n"))
    assert polls.index.tolist() == [2, 5, 6]
    assert polls.index.name == "row"
    assert polls.attrs["skipped"] == {
        "repeated header": 1,
        "empty row": 1,
        "no shares (an event or a note)": 1,
        "no date": 1,
    }


def test_a_workbook_of_mixed_cells(workbook):
    path = workbook(
        Notes=[["Made by us"]],
        Polls=[
            [],
            [None, "Firm", "From", "To", "Sample", "Vote", None, None],
            [None, None, None, None, None, "Red", "Blue", "Tiny"],
            [None, "Acme", date(2023, 12, 30), date(2024, 1, 2), 1.203, 0.355, "41%[a]", 0.005],
            [None, "Bolt", "13 Jan 2024", 45308, 2000, 0.36, 0.405, "—"],
            [None, "Acme", date(2024, 2, 27), date(2024, 3, 1), None, 0.34, 0.42, 0.02],
        ],
        merged=["F2:H2", "B2:B3", "C2:C3"],
    )
    assert_rows(read_polls(path))
    assert read_polls(path, sheet="polls").index.tolist() == [4, 5, 6]


PAGE_TABLE = """<h3>{year}<span class="mw-editsection">edit</span></h3><table>
<tr><th rowspan=2>Polling firm<th rowspan=2>Fieldwork<br>date<th rowspan=2>Sample<br>size
  <th><a title="Red"><img></a><th>Blue<sup>a</sup><th>Tiny<th rowspan=2>Lead
<tr><th><th><th>{rows}</table>"""


def test_a_saved_page(write):
    recent = """
    <tr><td>Acme<td><span style="display: none">20240102</span>30 Dec – 2 Jan
      <td>1,203<td>35.5<br>120<td>41<br>130/135<td>0.5<td>5
    <tr><td colspan=7>The budget of 2024 is delivered
    <tr><td rowspan=2>Bolt<td rowspan=2>13–17 Jan<td>2,000<td>36<td>40.5<td>?<br>1<td>4
    <tr><td>2,000<td>30<td>30<td>–<td>0
    <tr><td>Acme<td>27 Feb – 1 Mar<td>?<td>34<td>42<td>2<td>8"""
    earlier = "<tr><td>2023 general election<td>4 Jul<td>—<td>30.1<td>44.2<td>1.1<td>14"
    tables = PAGE_TABLE.format(year=2024, rows=recent), PAGE_TABLE.format(year=2023, rows=earlier)
    path = write(
        f"<h1>Polls for 2029</h1><table><tr><td>Menu</table>{''.join(tables)}", "page.html"
    )
    with pytest.raises(InputError, match=r"2 \(2024, 7 rows\), 3 \(2023.*--sheet 2,3"):
        read_polls(path)
    assert_rows(read_polls(path, sheet="2024"))
    assert_rows(read_polls(path, sheet="2,3"))
    assert read_results(path, sheet="2,3").to_numpy().tolist() == [
        [pd.Timestamp("2023-07-04"), 30.1, 44.2, 1.1]
    ]


def test_a_figure_across_two_parties_is_neither_ones(write):
    page = """<table><tr><th>Date<th>Firm<th>LIB<th>NAT<th>ALP
    <tr><td>3 Jan 2024<td>Acme<td colspan=2>38%<td>33%
    <tr><td>4 Jan 2024<td>Acme<td>34%<td>4%<td>33%</table>"""
    polls = read_polls(write(page, "page.html"))
    np.testing.assert_array_equal(
        polls[["LIB", "NAT", "LIB+NAT"]], [[np.nan, np.nan, 38], [34, 4, np.nan]]
    )


def test_a_name_under_two_groups_must_be_given_in_full(write):
    path = write("Date,Firm,Primary,,2PP,\n,,ALP,GRN,ALP,LNP\n3 Jan 2024,Acme,33,12,52,48\n")
    assert read_polls(path).iloc[0, 4:].to_dict() == {
        "Primary ALP": 33,
        "GRN": 12,
        "2PP ALP": 52,
        "LNP": 48,
    }
    with pytest.raises(InputError, match="Primary ALP, 2PP ALP"):
        read_polls(path, series=["ALP"])


@pytest.mark.parametrize(
    "name",
    [
        "Election",
        "Actual Election[1]",
        "2022 Australian federal election",
        "Bundestagswahl 2021",
        "Election result",
        "Résultats",
        "GE2019",
        "Riksdagsvalet 2022",
        "Voting results",
        "2019 election (GB)",
    ],
)
def test_elections_are_results_and_not_polls(write, name):
    path = write(table(f"{name},2022-05-21,35.7,32.6", "Acme,2022-06-01,36,33"))
    assert read_polls(path)["pollster"].tolist() == ["Acme"]
    assert read_polls(path).attrs["election_rows"] == 1
    assert read_results(path).to_numpy().tolist() == [[pd.Timestamp("2022-05-21"), 35.7, 32.6]]


def test_pollsters_named_after_elections_are_polls(write):
    names = [
        "Forschungsgruppe Wahlen",
        "British Election Study",
        "Election Data Services",
        "Wahlkreisprognose",
        "Cooperative Election Study 2022",
        "Total Research",
        "GE Capital",
    ]
    rows = [f"{name},2022-06-01,36,33" for name in [*names, "2024 EP election"]]
    polls = read_polls(write(table(*rows)))
    assert polls["pollster"].tolist() == names
    assert polls.attrs["skipped"] == {"local or European election": 1}


def test_results_files(write):
    results = read_results(write("Election date;Source;A;B\n21.05.2022;AEC;35,7;0\n"))
    assert results.to_numpy().tolist() == [[pd.Timestamp("2022-05-21"), 35.7, 0]]
    with pytest.raises(InputError, match="no row has 'Election'"):
        read_results(write(CLEAN))


def test_day_and_month_order(write):
    def ends(*dates, **options):
        rows = [f"Acme,{day},40,50" for day in dates]
        return read_polls(write(table(*rows)), **options)["end"].astype(str).tolist()

    assert ends("03/04/2024", "13/04/2024") == ["2024-04-03", "2024-04-13"]
    assert ends("03/04/2024", "04/13/2024") == ["2024-03-04", "2024-04-13"]
    assert ends("03/04/2024", day_first=False) == ["2024-03-04"]
    with pytest.raises(InputError, match=r"'03/04/2024' in row 2.*day_first=.*--day-first"):
        ends("03/04/2024", "05/04/2024")
    with pytest.raises(InputError, match=r"day first .*row 2.* month first .*row 3"):
        ends("13/04/2024", "04/13/2024")
    with pytest.raises(InputError, match="swapped days and months"):
        ends("2024-01-04", "2024-05-04", "2024-09-04", "13/04/2024")
    with pytest.raises(InputError, match=r"Row 2 .*no year.*--poll-year"):
        ends("3 Jan", "20 Dec")
    assert ends("3 Jan", "20 Dec", year=2024) == ["2024-01-03", "2023-12-20"]
    assert ends("20 Dec", "3 Jan", year=2024) == ["2023-12-20", "2024-01-03"]
    assert ends("3 Dec", "1 Mar", "1 Feb", "20 Dec", year=2024) == [
        "2024-12-03",
        "2024-03-01",
        "2024-02-01",
        "2023-12-20",
    ]
    with pytest.raises(InputError, match=r"Row 3 .*20024"):
        ends("3 Jan 2024", "4 Jan 20024")


def test_units(write):
    def shares(*values, header="A,B", **options):
        rows = [f"Acme,2024-01-{day:02},{each}" for day, each in enumerate(values, 1)]
        polls = read_polls(write(table(*rows, header=f"pollster,date,{header}")), **options)
        return polls["A"].tolist()

    assert shares("0.5,40", "0.8,", "1,41") == [0.5, 0.8, 1]
    assert shares("0.5", "1.2", "9", "20", header="A") == [0.5, 1.2, 9, 20]
    assert shares("52", "0.51", "53", header="A") == [52, 51, 53]
    assert shares("0.52,0.48,3.1", "0.51,0.49,2.5", header="A,B,other") == [52, 51]
    assert shares("0.52", header="A", unit="fraction") == [52]
    assert shares("0.52", header="A", unit="percent") == [0.52]
    for doubtful in (["0.52,", "0.51,"], ["0.5,0.3"], ["52,48", "0.51,49"]):
        with pytest.raises(InputError, match=r"Row \d.*ambiguous.*--unit"):
            shares(*doubtful)


def test_junk_blocks_only_its_own_series(write):
    path = write(table("Acme,2024-01-03,40,5O", "Acme,2024-01-04,41,50", "Acme,2024-01-05,42,51"))
    assert read_polls(path, series="a")["A"].tolist() == [40, 41, 42]
    assert read_polls(path)["B"].tolist() == ["5O", 50, 51]
    with pytest.raises(InputError, match=r"Row 2 .*'5O' in column 'B'.*--skip-bad-rows"):
        read_polls(path, series=["B"])
    kept = read_polls(path, series=["B"], skip_bad_rows=True)
    assert (kept["B"].tolist(), kept.attrs["skipped"]) == ([50, 51], {"could not be read": 1})


def test_several_rows_for_one_poll(write):
    rows = [
        "1,Acme,2024-01-03,a,30,40",
        "1,Acme,2024-01-03,lv,31,41",
        "1,Acme,2024-01-03,lv,32,42",
        "2,Acme,2024-01-03,rv,33,43",
    ]
    polls = read_polls(write(table(*rows, header="poll_id,pollster,date,population,A,B")))
    assert polls[["A", "population"]].to_numpy().tolist() == [[31, "lv"], [33, "rv"]]
    assert polls.attrs["skipped"] == {"another version of the same poll": 2}
    rows = ["Acme,2024-01-03,900 (RV),30", "Acme,2024-01-03,800 (LV),31"]
    assert read_polls(write(table(*rows, header="Poll source,date,Sample,A")))["A"].tolist() == [31]
    twins = table("Acme,2024-01-03,40,50", "Acme,2024-01-03,40,50", "Acme,2024-01-03,41,50")
    assert len(read_polls(write(twins))) == 3


def test_polls_of_different_places_are_not_mixed(write):
    rows = ["Acme,2024-01-03,Ohio,40", "Acme,2024-01-03,,45"]
    path = write(table(*rows, header="pollster,date,state,A"))
    with pytest.raises(InputError, match="--where state=Ohio"):
        read_polls(path)
    assert read_polls(path, where={"State": "ohio"})["A"].tolist() == [40]
    assert read_polls(path, where={"state": ""})["A"].tolist() == [45]
    assert read_polls(path, where={"state": "*"})["A"].tolist() == [40, 45]


def test_parties_named_like_roles(write):
    header = "pollster,date,N,House,To,Support,Party"
    polls = read_polls(write(table("Acme,2024-01-03,4.5,30,12.5,40,Red", header=header)))
    assert polls.attrs["series"] == ["N", "House", "To", "Support"]


def test_a_column_without_a_name_is_kept(write):
    polls = read_polls(write(",Firm,Date,A,,B\n0,Acme,2024-01-03,40,3,50\n"))
    assert polls.iloc[0, 4:].to_dict() == {"A": 40, "column 5": 3, "B": 50}


def test_naming_columns(write):
    path = write("Tutkija,Tilaaja,Päivä,Otos,Vastaajia,A\nAcme,Yle,2024-01-03,900,600,40\n")
    with pytest.raises(
        InputError, match=r"(?s)Tutkija, Tilaaja.*pollster=.*Otos, Vastaajia.*size="
    ):
        read_polls(path)
    polls = read_polls(
        path, columns={"pollster": "tutkija", "date": "Päivä", "sample_size": "Otos"}
    )
    assert polls.iloc[0, :5].tolist() == ["Acme", *[pd.Timestamp("2024-01-03")] * 2, 900, 40]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (table(), "no polls"),
        ("pollster,A\nAcme,40\n", "no date column"),
        (table(",2024-01-03,40,50"), "Row 2 .*no pollster"),
        (table("Acme,2024-01-03,40,5,50"), "Row 2 .*5 cells"),
        (CLEAN.replace("2000", "2,000"), "Row 3 .*8 cells"),
        (CLEAN.replace("Bolt", '"Bolt'), "Row 3 .*quotation mark"),
        (CLEAN.replace("2000", "many"), "Row 3 .*not a sample size"),
        (CLEAN.replace("2024-01-17", "2024-01-11"), "Row 3 .*before it starts"),
        (CLEAN.replace("36,40.5", "3b,"), "Row 3 .*not a share"),
    ],
)
def test_errors_name_their_cause(write, text, message):
    with pytest.raises(InputError, match=message):
        read_polls(write(text), series=["Red" if "Red" in text else "A"])


def test_limits(write, workbook, monkeypatch):
    with pytest.raises(InputError, match="limit of 2,000 columns"):
        read_polls(write("<table><tr><td colspan=999999 rowspan=999999>Date</table>", "p.html"))
    rows = [line.split(",") for line in CLEAN.splitlines()]
    assert_rows(read_polls(workbook(Polls=rows, merged=["XFC1048576:XFD1048576"])))
    with pytest.raises(InputError, match="cells a sheet"):
        read_polls(workbook(Polls=[*rows, *[[]] * 5000, {"XFD": "stray"}]))
    monkeypatch.setattr(limits, "POLL_ROWS", 3)
    with pytest.raises(InputError, match="limit of 3 rows"):
        read_polls(write(CLEAN))
