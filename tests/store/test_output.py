import csv
import re

import numpy as np
import pandas as pd
import pytest

from groundswell.store.output import replacing, safe_name, write_csv


def test_replacing_makes_an_ordinary_file(tmp_path):
    with replacing(tmp_path / "new/a.txt") as temporary:
        temporary.write_text("a")
    (tmp_path / "plain.txt").write_text("a")
    assert (tmp_path / "new/a.txt").stat().st_mode == (tmp_path / "plain.txt").stat().st_mode


@pytest.mark.parametrize("name", ["old.txt", "new/deep/a.txt"])
def test_an_interrupted_write_changes_nothing(tmp_path, name):
    (tmp_path / "old.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / name) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old.txt": "old"}


def test_csv_cells(tmp_path):
    frame = pd.DataFrame(
        {
            "=name": ["=1+1", " @x", "-2", None],
            "number": [-0.123456789, np.nan, 12345678.0, 2.0],
            "day": pd.to_datetime(["2024-01-02", None, "2024-01-03", "2024-01-02"]),
        },
        index=["a,b", "+c", "d\re", "f"],
    )
    write_csv(frame, tmp_path / "t.csv")
    with open(tmp_path / "t.csv", newline="") as file:
        assert list(csv.reader(file)) == [
            ["index", "'=name", "number", "day"],
            ["a,b", "'=1+1", "-0.123457", "2024-01-02"],
            ["'+c", "' @x", "", ""],
            ["d\re", "-2", "12345678", "2024-01-03"],
            ["f", "", "2", "2024-01-02"],
        ]


def test_safe_names_differ_whatever_the_case():
    texts = ["cappun", "Cappun", "a/b", "a_b", "a b", "..", "", "con", "-rf", "é" * 500, "日本"]
    names = [safe_name(text) for text in [*texts, safe_name("a/b")]]
    assert names[0] == "cappun"
    assert len({name.lower() for name in names}) == len(names)
    assert all(re.fullmatch(r"\w[\w-]{0,70}", name, re.ASCII) for name in names)
