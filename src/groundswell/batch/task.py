"""One fit, from cells to the content of its files: all that a worker does."""

import gc
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

from groundswell.batch.result import Entry
from groundswell.cohorts.cells import Tally
from groundswell.cohorts.fit import CohortFit, fit_tally
from groundswell.cores import cores_limited
from groundswell.engine.inference import one_thread
from groundswell.store.folder import files_in
from groundswell.store.output import write_csv

Figures: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Task:
    """Cells to fit, and what to write. ``level`` is None where no tables are wanted.

    It holds no path, since a worker may have another disk and another kind of system.
    """

    tally: Tally
    entry: Entry
    level: float | None
    write: Callable[..., object] | None


def run_task(task: Task) -> tuple[Figures, dict[str, bytes]]:
    """The fit's row of the batch's table, and its files by name."""
    try:
        return _fit_and_write(task)
    finally:
        # A model refers to itself, so its arrays would pile up until the next collection.
        gc.collect(1)


def _fit_and_write(task: Task) -> tuple[Figures, dict[str, bytes]]:
    start = time.perf_counter()
    with one_thread(), cores_limited(1), TemporaryDirectory(prefix="groundswell-") as scratch:
        fit, folder = fit_tally(task.tally), Path(scratch)
        figures = _figures(fit) | {"seconds": round(time.perf_counter() - start, 3)}
        if task.write:
            task.write(fit, folder, replace(task.entry, figures=figures))
        elif task.level is not None:
            for name, table in fit.tables(level=task.level).items():
                write_csv(table, folder / f"{name}.csv")
        if not (folder / "fit.nc").exists():
            fit.save(folder / "fit.nc")
        return figures, {name: (folder / name).read_bytes() for name in files_in(folder)}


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
