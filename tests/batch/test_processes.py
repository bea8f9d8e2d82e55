"""Real processes: the command, helpers, Ctrl-C and Dask."""

import json
import os
import signal
import subprocess
import sys
import time
from importlib import import_module

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import groundswell as gs
from groundswell.cli.main import main

QUICK = ["--structure", "additive", "--draws", "200", "--tables-only"]
SEEDS = {f"trust{seed}": {"item": "trust", "seed": seed} for seed in range(12)}


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_the_command_reports_a_failure_and_keeps_the_rest(file, tmp_path, capsys):
    command = ["batch", str(file), "trust", "scale", "--workers", "1", *QUICK, "--json"]
    assert main([*command, "--out", str(tmp_path / "out")]) == 4
    printed = capsys.readouterr()
    assert [row["status"] for row in json.loads(printed.out)] == ["fitted", "failed"]
    assert "scale was not fitted. Say which answers" in printed.err
    assert len(pd.read_csv(tmp_path / "out/trust/surface.csv")) > 300
    assert main([*command, "--out", str(file)]) == 1


def test_files_stack_and_a_cached_rerun_loads_no_numerical_library(survey, tmp_path, capsys):
    files = [str(tmp_path / name) for name in ("early.csv", "late.csv")]
    survey[survey.year < 2006].to_csv(files[0], index=False)
    survey[survey.year >= 2006].to_csv(files[1], index=False)
    command = ["batch", *files, "trust", *QUICK, "--out", str(tmp_path / "out")]
    assert main(command) == 0
    assert "trust         1,800" in capsys.readouterr().out
    script = (
        f"import sys; from groundswell.cli.main import main; main({command!r}); "
        "assert not {'numpy', 'pandas', 'loky'} & set(sys.modules)"
    )
    rerun = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (rerun.returncode, rerun.stdout.splitlines()[-1]) == (0, "1 cached")


def test_pages_are_cached_and_never_outlive_their_fits(file, tmp_path):
    out = tmp_path / "out"
    command = ["batch", str(file), "trust", *QUICK[:-1], "--out", str(out)]
    assert main([*command, "--reports"]) == 0
    assert 'href="trust/report.html"' in (out / "index.html").read_text(encoding="utf-8")
    pages = {path: path.stat().st_mtime_ns for path in out.rglob("*.html")}
    assert main([*command, "--reports", "--workers", "1"]) == main(command) == 0
    assert pages == {path: path.stat().st_mtime_ns for path in pages}
    assert main([*command, "--seed", "1", "--tables-only"]) == 0
    assert not [*out.rglob("*.html"), *out.rglob("*.png")]


def test_helpers_need_no_main_guard_survive_a_crash_and_change_nothing(file, quick, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(f"""
import os, pathlib, time
import groundswell as gs

print("started")
caller, crashed, helped = os.getpid(), pathlib.Path("crashed"), pathlib.Path("helped")

def write(fit, folder, entry):
    if os.getpid() == caller:
        time.sleep(0 if helped.exists() else 1)
    elif not crashed.exists() or crashed.read_text() == entry.name:
        crashed.write_text(entry.name)
        os._exit(1)
    else:
        helped.write_text(entry.name)

items = {{f"trust{{seed}}": dict(item="trust", seed=seed) for seed in range(40)}}
gs.fit_batch("survey.csv", items, out="out", workers=2, write=write, **{quick})
""")
    run = subprocess.run(
        [sys.executable, script], cwd=tmp_path, capture_output=True, text=True, timeout=180
    )
    assert (run.returncode, run.stdout, run.stderr) == (0, "started\n", "")
    batch = gs.open_batch(tmp_path / "out")
    crashed, helped = ((tmp_path / name).read_text() for name in ("crashed", "helped"))
    assert list(batch.failures) == [crashed]
    assert "killed" in batch.failures[crashed]
    assert not list(tmp_path.rglob(".groundswell-*"))
    alone = gs.fit_cohorts(gs.read_survey(file), "trust", seed=int(helped[5:]), **quick)
    assert_frame_equal(batch[helped].surface(), alone.surface(), check_exact=True)


@pytest.mark.skipif(os.name != "posix", reason="sends Ctrl-C to a process group")
def test_ctrl_c_is_clean_and_the_rerun_does_the_rest(file, tmp_path):
    plan, out = tmp_path / "plan.toml", tmp_path / "out"
    plan.write_text("".join(f'[items.t{n}]\nitem = "trust"\nseed = {n}\n' for n in range(60)))
    command = ["batch", str(file), "--plan", str(plan), "--out", str(out), *QUICK, "--workers"]
    process = subprocess.Popen(
        [sys.executable, "-m", "groundswell", *command, "2"],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for(lambda: len(list(out.glob("*/.groundswell.json"))) >= 3)
    os.killpg(process.pid, signal.SIGINT)
    # The pipe closes only when every helper has gone too.
    messages = process.communicate(timeout=60)[1]
    # Once in some hundreds of runs, loky's tracker adds a warning about a semaphore.
    assert messages.startswith("groundswell: interrupted\n") and "Traceback" not in messages
    assert process.returncode == 130
    assert not list(out.rglob(".groundswell-*"))
    kept = {path: path.stat().st_mtime_ns for path in out.glob("*/.groundswell.json")}
    assert main([*command, "1"]) == 0
    assert len(kept) < len(gs.open_batch(out)) == 60
    assert sum(path.stat().st_mtime_ns == then for path, then in kept.items()) >= 2


def test_dask_survives_a_worker_killed_midway(survey, file, quick, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    out, killed = tmp_path / "out", tmp_path / "killed"

    def write(fit, folder, entry):
        assert fit.respondents is None
        assert out not in folder.parents, "a worker must not count on the client's disk"
        if fit.specification.seed == 6 and not killed.exists():
            killed.touch()
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        (folder / "note.txt").write_text(str(fit.specification.seed))

    with (
        distributed.LocalCluster(
            host="127.0.0.1",
            n_workers=2,
            threads_per_worker=1,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path / "dask",
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        items = SEEDS | {"scale": {}}
        batch = gs.fit_batch(survey, items, out=out, client=client, write=write, **quick)
        assert killed.exists()
        assert (list(batch), list(batch.failures)) == (list(SEEDS), ["scale"])
        assert (out / "trust6/note.txt").read_text() == "6"
        alone = gs.fit_cohorts(survey, "trust", seed=6, **quick)
        assert_frame_equal(batch["trust6"].surface(), alone.surface(), check_exact=True)

        command = ["batch", str(file), "vote", *QUICK, "--out"]
        assert (
            main([*command, str(tmp_path / "far"), "--scheduler", cluster.scheduler_address]) == 0
        )
        monkeypatch.setattr(client, "run_on_scheduler", lambda *_: import_module("not_installed"))
        with pytest.raises(gs.InputError, match="scheduler or a worker lacks groundswell"):
            gs.fit_batch(survey, "trust", client=client, **quick)
    assert main([*command, str(tmp_path / "near")]) == 0
    near, far = ((tmp_path / name / "vote/surface.csv").read_text() for name in ("near", "far"))
    assert near == far
