"""One fit, from cells to files: all that a worker does."""

import shutil
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

from groundswell.batch.receipts import FIT_RECEIPT, read_receipt, withdraw, write_receipt
from groundswell.batch.result import Entry
from groundswell.cohorts.cells import Tally
from groundswell.cohorts.fit import CohortFit, fit_tally
from groundswell.engine.inference import one_thread
from groundswell.errors import InputError
from groundswell.store.output import staged_folder, write_csv
from groundswell.version import __version__

Figures: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Task:
    """Cells to fit, and what to write. ``level`` is None where no tables are wanted."""

    tally: Tally
    folder: Path
    entry: Entry
    level: float | None
    write: Callable[..., object] | None
    writer: str | None


def run_here(task: Task) -> Figures:
    """Fit, and write the fit's folder whole or not at all."""
    start = time.perf_counter()
    with one_thread():
        fit = fit_tally(task.tally)
        figures = _figures(fit) | {"seconds": round(time.perf_counter() - start, 3)}

        def fill(stage: Path) -> None:
            if task.write:
                task.write(fit, stage, task.entry)
            elif task.level is not None:
                for name, table in fit.tables(level=task.level).items():
                    write_csv(table, stage / f"{name}.csv")
            if not (stage / "fit.nc").exists():
                fit.save(stage / "fit.nc")

        _publish(task, figures, fill)
    return figures


def run_elsewhere(task: Task, version: str) -> tuple[Figures, dict[str, bytes]]:
    """As `run_here`, on a machine that may not see our disk: the files come back as bytes."""
    if version != __version__:
        raise InputError(
            f"A worker has groundswell {__version__}, and the client has {version}. "
            "Install the same release on both."
        )
    with tempfile.TemporaryDirectory(prefix="groundswell-") as scratch:
        figures = run_here(replace(task, folder=Path(scratch)))
        return figures, {file.name: file.read_bytes() for file in _outputs(Path(scratch))}


def receive(task: Task, figures: Figures, files: dict[str, bytes]) -> Figures:
    """Write what `run_elsewhere` sent back."""

    def fill(stage: Path) -> None:
        for name, content in files.items():
            (stage / name).write_bytes(content)

    _publish(task, figures, fill)
    return figures


def discard_unfinished(folder: Path) -> None:
    """Remove what a killed worker had half written."""
    for stage in folder.glob(".groundswell-*"):
        shutil.rmtree(stage, ignore_errors=True)


def _outputs(folder: Path) -> list[Path]:
    return sorted(each for each in folder.iterdir() if each.is_file() and each.name != FIT_RECEIPT)


def _publish(task: Task, figures: Figures, fill: Callable[[Path], None]) -> None:
    before = read_receipt(task.folder / FIT_RECEIPT)
    discard_unfinished(task.folder)
    with staged_folder(task.folder) as stage:
        fill(stage)
        about = {"key": task.entry.key, "writer": task.writer, "figures": figures}
        receipt = write_receipt(stage / FIT_RECEIPT, _outputs(stage), **about)
    withdraw(task.folder, before, keep=receipt["files"])


def _figures(fit: CohortFit) -> Figures:
    tally, diagnostics = fit.tally, fit.diagnostics
    figures: Figures = {
        "title": tally.outcome.title,
        "observations": tally.observations,
        "rows_used": tally.used,
        "rows_dropped": sum(tally.dropped.values()),
        "cells": len(tally.cells.year),
        "weight": fit.specification.weight or None,
        "sampler": diagnostics.sampler,
        "min_ess": min(diagnostics.ess.values(), default=None),
        "pareto_k": diagnostics.pareto_k,
        "r_hat": diagnostics.r_hat,
        "tail_ess": diagnostics.tail_ess,
        "divergences": diagnostics.divergences,
    }
    for name, draws in fit.curves.scales.items():
        figures[name] = float(draws.mean())
        figures[f"{name}_sd"] = None if diagnostics.sampler == "laplace" else float(draws.std())
    return figures | {"counted": str(tally.outcome)}
