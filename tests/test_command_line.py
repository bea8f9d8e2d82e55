"""The command as a user meets it."""

import json
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

import groundswell as gs
from groundswell.cli.main import COMMANDS, main

QUICK = ["--structure", "additive", "--draws", "400"]


@pytest.fixture
def file(tmp_path):
    survey = gs.simulate_survey(years=[2000, 2004, 2008], respondents=300, weight_spread=0.3)
    survey["sex"] = ["f", "m"] * 449 + ["x", "x"]
    survey.to_csv(tmp_path / "survey.csv", index=False)
    return str(tmp_path / "survey.csv")


def test_help_and_version_load_no_numerical_library():
    script = (
        "import sys; from groundswell.cli.main import main\n"
        "try: main(['--version'])\n"
        "finally: print({'numpy', 'pandas', 'scipy', 'matplotlib'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split("\n")[:2] == [f"groundswell {gs.__version__}", "set()"]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_shows_examples(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert f"  groundswell {command}" in capsys.readouterr().out.split("examples:")[1]


def test_the_command_writes_what_python_computes(file, tmp_path, capsys):
    out = tmp_path / "out"
    assert main(["cohorts", file, "answer", "--yes", "1", *QUICK, "--out", str(out)]) == 0
    fit = gs.fit_cohorts(pd.read_csv(file), "answer", structure="additive", draws=400)
    assert capsys.readouterr().out == f"{fit}\n"
    pd.testing.assert_frame_equal(pd.read_csv(out / "surface.csv"), fit.surface(), atol=1e-5)
    assert {"heatmap.png", "fit.nc", "report.html"} <= {path.name for path in out.iterdir()}


def test_json_is_alone_on_stdout(file, capsys):
    assert main(["cohorts", file, "answer", "--no-weight", "--json", *QUICK]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["rows_used"], found["specification"]["weight"]) == (900, False)


def test_bad_input_is_one_line_and_writes_nothing(file, tmp_path, capsys):
    assert main(["cohorts", file, "anser", "--out", str(tmp_path / "out")]) == 2
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert "Did you mean 'answer'" in printed.err
    assert not (tmp_path / "out").exists()


def test_a_failed_group_has_its_own_exit_code(file, tmp_path, capsys):
    out = tmp_path / "out"
    apart = ["cohorts", file, "answer", "--by", "sex", "--no-pool", *QUICK]
    assert main([*apart, "--out", str(out), "--tables-only"]) == 4
    assert "sex = x was not fitted" in capsys.readouterr().err
    assert set(pd.read_csv(out / "surface.csv")["sex"]) == {"f", "m"}


def test_an_interrupt_keeps_earlier_results(file, tmp_path, capsys, monkeypatch):
    out = tmp_path / "out"
    assert main(["cohorts", file, "answer", *QUICK, "--out", str(out), "--tables-only"]) == 0
    earlier = {path.name: path.read_text() for path in out.iterdir()}
    capsys.readouterr()
    monkeypatch.setattr(gs.CohortFit, "save", lambda *_: signal.raise_signal(signal.SIGINT))
    assert main(["cohorts", file, "answer", *QUICK, "--out", str(out)]) == 130
    assert capsys.readouterr().err == "groundswell: interrupted\n"
    assert {path.name: path.read_text() for path in out.iterdir()} == earlier


def test_an_interrupt_that_lands_in_a_finaliser_is_not_lost(file, capsys, monkeypatch):
    class Interrupted:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    def slow(*_, **__):
        Interrupted()
        for _ in range(1000):
            time.sleep(0.01)

    monkeypatch.setattr(gs.CohortFit, "describe", slow)
    assert main(["cohorts", file, "answer", *QUICK]) == 130
    assert capsys.readouterr().err == "groundswell: interrupted\n"


def test_running_out_of_memory_is_one_line(file, capsys, monkeypatch):
    monkeypatch.setattr(gs.CohortFit, "describe", lambda *_, **__: bytearray(2**62))
    assert main(["cohorts", file, "answer", *QUICK]) == 1
    assert capsys.readouterr().err.startswith("groundswell: Memory ran out.")


def test_a_missing_file_is_named(tmp_path, capsys):
    assert main(["cohorts", str(tmp_path / "nowhere.csv"), "answer"]) == 1
    assert "nowhere.csv: No such file or directory. Check the path" in capsys.readouterr().err


def test_the_demo_fits_both_models_to_real_data(capsys):
    assert main(["demo", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    last = found["cohorts"]["population_trend"][-1]
    counts = gs.demo_survey().query("year == 2018")
    assert last["lower"] < counts["abany"].sum() / counts["abany_asked"].sum() < last["upper"]
    assert "Coalition" in json.dumps(found["polls"]) and "Greens" in json.dumps(found["seats"])
    shares = gs.demo_respondents().query("year == 2018")["party"].value_counts(normalize=True)
    for row in found["answers"]["population_trend"][-3:]:
        assert row["lower"] < shares[row["category"]] < row["upper"]
