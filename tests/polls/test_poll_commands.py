"""The polls and backtest commands give what the library gives."""

import json

import pandas as pd
import pytest

import groundswell as gs
from groundswell.cli.main import main

MADE = gs.simulate_polls(polls=40, days=300, elections="2020-10-01")


@pytest.fixture
def files(tmp_path):
    MADE.polls.to_csv(tmp_path / "polls.csv", index=False)
    MADE.results.to_csv(tmp_path / "results.csv", index=False)
    return [str(tmp_path / "polls.csv"), "Red", "Blue", "--results", str(tmp_path / "results.csv")]


def test_polls(files, tmp_path, capsys):
    flags = [
        "--until",
        "2020-12-01",
        "--alias",
        "Pollster 2=Pollster 1",
        "--no-parts",
        "--no-robust",
    ]
    flags += ["--method-change", "Pollster 3=2020-06-01", "--step", "0.1", "--level", "0.8"]
    assert (
        main(["polls", *files, *flags, "--json", "--out", str(tmp_path / "out"), "--tables-only"])
        == 0
    )
    fit = gs.fit_polls(
        MADE.polls,
        ["Red", "Blue"],
        results=MADE.results,
        until="2020-12-01",
        aliases={"Pollster 2": "Pollster 1"},
        method_changes={"Pollster 3": "2020-06-01"},
        parts=False,
        robust=False,
        step=0.1,
    )
    latest = pd.DataFrame(json.loads(capsys.readouterr().out)["latest"])
    assert latest["upper"].tolist() == pytest.approx(
        fit.latest(level=0.8)["upper"].tolist(), abs=1e-3
    )
    written = pd.read_csv(tmp_path / "out/trend.csv")
    assert written["mean"].tolist() == pytest.approx(fit.trend()["mean"].tolist(), abs=1e-3)


def test_backtest(files, capsys):
    assert main(["backtest", *files, "--json"]) == 0
    found = pd.DataFrame(json.loads(capsys.readouterr().out)["summary"])
    wanted = gs.backtest(MADE.polls, ["Red", "Blue"], MADE.results).summary()
    assert found["mae"].tolist() == pytest.approx(wanted["mae"].tolist(), abs=1e-3)


def test_a_malformed_pair(files, capsys):
    assert main(["polls", *files, "--alias", "Morgan"]) == 2
    assert "--alias takes a pair" in capsys.readouterr().err


def test_events_derived_series_and_history_reach_the_report(files, tmp_path):
    flags = ["--event", "2020-05-01=<Debate>", "--derive", "Gap", "Red", "Blue=-1,0.1", "--history"]
    flags += ["--until", "2021-01-01", "--prior", "Red=30,0.1", "--method", "laplace"]
    assert main(["polls", *files, *flags, "--draws", "200", "--out", str(tmp_path / "out")]) == 0
    names = {path.name for path in (tmp_path / "out").iterdir()}
    assert names >= {"jumps.csv", "history.csv", "history.png", "derived_gap.png"}
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "&lt;Debate&gt;" in page and "<Debate>" not in page
    fit = gs.load(tmp_path / "out/fit.nc")
    assert fit.options.derived == {"Gap": {"Red": [1, 0], "Blue": [-1, 0.1]}}
    assert fit.latest()["mean"][0] == pytest.approx(30, abs=0.2)
    assert "<Debate>" in [text.get_text() for text in fit.plot.trend("Gap").texts]
