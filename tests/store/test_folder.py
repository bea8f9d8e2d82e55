"""A folder holds one run, and nothing of the user's is replaced."""

import os
import shutil

import pytest

import groundswell as gs
from groundswell.cli.main import main
from groundswell.store.folder import RECORD, staged_folder

QUICK = ["--method", "laplace", "--draws", "100", "--tables-only"]


def run(folder, /, **files):
    with staged_folder(folder) as stage:
        for name, text in files.items():
            (stage / name).write_text(text)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != RECORD}


def test_a_run_replaces_the_last_and_leaves_the_users_files(tmp_path):
    (tmp_path / "notes").write_text("mine")
    run(tmp_path, a="old", b="old", c="old")
    (tmp_path / "a").chmod(0o600)
    (tmp_path / "c").write_text("edited")
    (tmp_path / ".groundswell-killed").mkdir()
    (tmp_path / ".groundswell-killed.nc").touch()
    run(tmp_path, a="new")
    assert contents(tmp_path) == {"a": "new", "c": "edited", "notes": "mine"}
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", ["notes", "edited", "folder"])
def test_an_obstacle_stops_every_move(tmp_path, name):
    run(tmp_path, a="old", edited="old")
    (tmp_path / "notes").write_text("mine")
    (tmp_path / "edited").write_text("mine")
    (tmp_path / "folder").mkdir()
    with pytest.raises(gs.InputError, match=f"{name} is in the way"):
        run(tmp_path, a="new", **{name: "new"})
    assert [(tmp_path / n).read_text() for n in ("a", "notes", "edited")] == ["old", "mine", "mine"]


def test_a_failed_run_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), staged_folder(tmp_path / "x/y") as stage:
        (stage / "a").write_text("a")
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_a_run_killed_among_its_moves_can_be_repeated(tmp_path, monkeypatch):
    def dying(source, target, move=os.replace):
        if target.name == "b":
            raise KeyboardInterrupt
        move(source, target)

    run(tmp_path, a="old", b="old", c="old")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "replace", dying)
        run(tmp_path, a="new", b="new")
    run(tmp_path, a="newer", b="newer")
    assert contents(tmp_path) == {"a": "newer", "b": "newer"}


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("backtest polls.csv ALP --results elections.csv", "elections.csv"),
        ("polls trend.csv ALP", "trend.csv"),
        ("cohorts cells.csv abany --trials abany_asked", "cells.csv"),
        ("batch batch.csv abany --trials abany_asked", "batch.csv"),
    ],
)
def test_no_command_replaces_an_input(tmp_path, monkeypatch, capsys, command, name):
    monkeypatch.chdir(tmp_path)
    for table, names in [
        (gs.demo_polls(), {"polls.csv", "trend.csv"}),
        (gs.demo_results(), {"elections.csv"}),
        (gs.demo_survey(), {"cells.csv", "batch.csv"}),
    ]:
        for each in names & set(command.split()):
            table.to_csv(each, index=False)
    before = contents(tmp_path)
    assert main([*command.split(), "--out", "."]) == 2
    assert f"{name} is an input" in capsys.readouterr().err
    assert contents(tmp_path) == before


def test_our_own_table_is_kept_when_it_is_an_input(tmp_path, capsys):
    gs.demo_survey().to_csv(tmp_path / "counts.csv", index=False)
    options = [*QUICK, "--out", str(tmp_path)]
    command = ["cohorts", str(tmp_path / "counts.csv"), "abany", "--trials", "abany_asked"]
    assert main([*command, *options]) == 0
    command = ["cohorts", str(tmp_path / "cells.csv"), "successes", "--trials", "trials"]
    assert main([*command, *options]) == 2
    assert "cells.csv is an input" in capsys.readouterr().err


@pytest.fixture
def first_release(tmp_path):
    """The shape of a folder of poll results from 0.1.0, which has no record."""
    out = tmp_path / "out"
    out.mkdir()
    (out / "trend.csv").write_bytes(b"date,series,mean,sd,lower,upper\r\n")
    (out / "effects.csv").write_bytes(b"column,level,baseline,series,mean,sd,lower,upper\r\n")
    (out / "report.html").write_text('<figure id="figure-trend">Made with groundswell 0.1.0.')
    for name in ("trend.png", "fit.nc", "mine.png"):
        (out / name).touch()
    gs.demo_polls().to_csv(out / "polls.csv", index=False)
    return out


def test_a_folder_from_the_first_release_is_ours(first_release):
    out = first_release
    assert main(["polls", str(out / "polls.csv"), "ALP", *QUICK, "--out", str(out)]) == 0
    left = {path.name for path in out.iterdir()}
    assert left >= {"mine.png", "polls.csv", "trend.csv"}
    assert not left & {"effects.csv", "report.html", "trend.png", "fit.nc"}


def test_a_report_keeps_its_fit_and_never_replaces_the_users_page(tmp_path, capsys):
    fit = gs.fit_polls(gs.demo_polls()[:20], ["ALP"], method="laplace", draws=100)
    gs.write_results(fit, tmp_path / "out")
    saved = (tmp_path / "out/fit.nc").stat().st_mtime_ns
    assert main(["report", str(tmp_path / "out"), "--level", "0.5"]) == 0
    assert (tmp_path / "out/fit.nc").stat().st_mtime_ns == saved
    lower = float((tmp_path / "out/trend.csv").read_text().splitlines()[1].split(",")[4])
    assert lower == pytest.approx(fit.trend(level=0.5)["lower"][0], rel=1e-5)

    shutil.copy(tmp_path / "out/fit.nc", tmp_path)
    (tmp_path / "report.html").write_text("mine")
    assert main(["report", str(tmp_path / "fit.nc")]) == 2
    assert "report.html is in the way" in capsys.readouterr().err


def test_an_interrupt_while_clearing_up_leaves_no_scraps(tmp_path, monkeypatch):
    def interrupted(*_, **__):
        monkeypatch.undo()
        raise KeyboardInterrupt

    monkeypatch.setattr("shutil.rmtree", interrupted)
    with pytest.raises(KeyboardInterrupt), staged_folder(tmp_path) as stage:
        (stage / "trend.csv").write_text("done")
    assert {path.name for path in tmp_path.iterdir()} == {"trend.csv", ".groundswell.json"}
