"""Timing, peak memory and Markdown tables for the benchmarks."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import Any

import pandas as pd

import groundswell as gs

SHARED = Path(__file__).resolve().parents[2] / "shared"
GSS = SHARED / "data/gss/gss_1972_2024.csv.gz"
GROUNDSWELL = (sys.executable, "-m", "groundswell")

# A child's peak memory starts from its parent's, so commands are started by this small process.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(code)
"""
_SCRATCH = tempfile.TemporaryDirectory(prefix="groundswell-benchmark-")
SCRATCH = Path(_SCRATCH.name)


class NotRun(Exception):
    """A peer is not installed."""


def peer(name: str) -> Any:
    """A peer's module."""
    try:
        return import_module(name)
    except ImportError:
        raise NotRun(f"{name} is not installed; see benchmarks/requirements.txt") from None


@cache
def gss() -> pd.DataFrame:
    return gs.read_survey(GSS)


def poll_file(name: str) -> Path:
    return SHARED / "data/polls" / f"{name}.csv"


def once(work: Callable[[], Any]) -> tuple[float, Any]:
    """Seconds on the clock, and the result."""
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def timed(work: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    """The median time of repeated calls, after one that loads what they need, and the result."""
    result = work()
    return median(once(work)[0] for _ in range(repeats)), result


def command(
    arguments: Sequence[object], repeats: int, before: Callable[[], object] | None = None
) -> tuple[float, float]:
    """A command's median seconds after one warm-up, and its largest process's peak MB.

    With no repeats, the first run is the one that counts.
    """
    # As after an ordinary install, modules load from byte code.
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    environment.setdefault("PYTHONPYCACHEPREFIX", str(SCRATCH / "bytecode"))
    seconds, peaks = [], []
    for _ in range(repeats + 1):
        if before:
            before()
        words = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, arguments)]
        run = subprocess.run(words, capture_output=True, text=True, env=environment)
        if run.returncode:
            raise RuntimeError(f"{' '.join(words[4:])} failed:\n{run.stderr}")
        elapsed, peak = map(float, run.stdout.split())
        seconds.append(elapsed)
        peaks.append(peak * (1 if sys.platform == "darwin" else 1024) / 1e6)
    return median(seconds[1:] or seconds), max(peaks[1:] or peaks)


def gap(fit: Any, cells: pd.DataFrame, chances: Any) -> str:
    """How far a peer's chances of the top answer, in these cells, are from ours."""
    ours = fit.surface().drop_duplicates(["cohort", "year"], keep="last")
    mean = cells[["cohort", "year"]].merge(ours, how="left")["mean"].to_numpy()
    return f"mean gap {100 * abs(mean - chances).mean():.2f} points"


def duration(seconds: float) -> str:
    return f"{1000 * seconds:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def verdict(met: bool, lost: bool = False) -> str:
    return "met" if met else "**LOST**" if lost else "**MISSED**"


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines) + "\n"


@dataclass(frozen=True)
class Race:
    """Our seconds against a peer's, and how many times as fast we aim to be."""

    case: str
    ours: float
    theirs: float
    target: float
    notes: str = ""


def races(rows: Iterable[Race]) -> str:
    """A table in which LOST marks a peer that is faster, and MISSED a win short of its target."""
    return markdown(
        ["Case", "Ours", "Peer", "Times as fast", "Target", "", "Notes"],
        (
            [
                row.case,
                duration(row.ours),
                duration(row.theirs),
                f"{ratio:,.0f}" if (ratio := row.theirs / row.ours) >= 20 else f"{ratio:.1f}",
                f"{row.target:g}",
                verdict(ratio >= row.target, lost=ratio < 1),
                row.notes,
            ]
            for row in rows
        ),
    )
