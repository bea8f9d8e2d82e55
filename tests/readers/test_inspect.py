import argparse
import json
import os

import pandas as pd
import pyreadstat
import pytest

from groundswell.cli.main import main
from groundswell.cli.reading import (
    add_poll_options,
    add_survey_options,
    poll_options,
    survey_options,
)


def inspect(capsys, *arguments):
    assert main(["inspect", *map(str, arguments)]) == 0
    return capsys.readouterr().out


def test_a_survey(tmp_path, capsys):
    frame = pd.DataFrame({"year": [1990, 1990, 1992, 1994], "cappun": [1, 2, 1, 8]})
    labels = {"cappun": {1: "favor", 2: "oppose", 8: "DK"}}
    path = tmp_path / "s.sav"
    pyreadstat.write_sav(
        frame, path, column_labels=["", "Death penalty"], variable_value_labels=labels
    )
    assert "cappun  Death penalty" in inspect(capsys, path)
    assert "Asked in: 1990 (2), 1992 (1)\n" in inspect(capsys, path, "CAPPUN")
    assert json.loads(inspect(capsys, path, "cappun", "--json"))["answers"] == [
        {"code": 1, "label": "favor", "count": 2},
        {"code": 2, "label": "oppose", "count": 1},
    ]
    assert main(["inspect", str(path), "capun"]) == 2
    assert "Did you mean 'cappun'" in capsys.readouterr().err


def test_polls_and_results(write, capsys):
    path = write("Firm,Date,A\nAcme,03/04/2024,40\nElection,01/02/2022,45.5\n")
    assert main(["inspect", str(path)]) == 2
    assert "--day-first" in capsys.readouterr().err
    found = json.loads(inspect(capsys, path, "a", "--day-first", "--json"))
    assert (found["pollsters"], found["elections"]) == ({"Acme": 1}, ["2022-02-01"])
    assert "Election results: 2022-01-02" in inspect(capsys, path, "--month-first")
    assert "45.5" in inspect(capsys, write("date,A\n2022-02-01,45.5\n"))


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs pipes with paths")
def test_a_pipe(capsys):
    reading, writing = os.pipe()
    os.write(writing, b"year,age\n1990,30\n")
    os.close(writing)
    assert "1990 (1)" in inspect(capsys, f"/dev/fd/{reading}")
    os.close(reading)


def test_options_become_keywords():
    parser = argparse.ArgumentParser()
    add_survey_options(parser)
    add_poll_options(parser)
    arguments = parser.parse_args(
        [
            "--missing",
            "8",
            "-9",
            "age=98,99",
            "No, never",
            "--table",
            "2",
            "--column",
            "date=Päivä",
            "--where",
            "state=",
        ]
    )
    missing = {"*": ["8", "-9", "No, never"], "age": ["98", "99"]}
    assert survey_options(arguments) == {"sheet": "2", "missing": missing}
    assert poll_options(arguments) == {
        "sheet": "2",
        "columns": {"date": "Päivä"},
        "where": {"state": [""]},
    }
