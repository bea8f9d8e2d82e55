"""Knowing the files in a folder from release 0.1.0, which kept records only for batches."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

_ESTIMATE = "mean,sd,lower,upper"
# How each table's first line ends. A column of groups may come before.
_HEADERS = {
    "(age|cohort|period)_effects": f"{_ESTIMATE},linear_trend",
    "cells": "cohort,year,(.*,)?respondents,trials,(category,)?successes",
    "cut_points|shifts": f"(above|label),{_ESTIMATE}",
    "decomposition|differences": f"{_ESTIMATE},chance_positive",
    "population_trend|trajectories": f"{_ESTIMATE},observed,respondents(,cohorts)?",
    "surface": f"cohort,year,(category,)?{_ESTIMATE}",
    "summary|scales": f"{_ESTIMATE},ess|model,results,mae,coverage,polls,next_poll_mae,log_score",
    "trend|polled|effects|house_effects|house_drift": f"series,{_ESTIMATE}",
    "herding": "series,polls,spread,p_value",
    "residuals": "z,sampling_z,weight,pull",
    "elections": f"model,result,{_ESTIMATE},error,covered",
    "next_polls": "model,share,mean,sd,error,log_score",
}


def recognise(folder: Path) -> tuple[dict[str, Any], list[str]]:
    """What a batch recorded of the folder, and the other files that are ours by their content."""
    record: dict[str, Any] = {"files": {}}
    names = [path.name for path in folder.glob("*.csv") if _is_table(path)]
    if figures := figures_of(folder / "report.html"):
        names += [
            path.name for stem in figures for path in folder.glob(f"{stem}.[ps][ndv][gf]")
        ] + ["report.html", *(path.name for path in folder.glob("fit.nc") if names)]
    for name in ("index.json", "batch.json", "receipt.json"):
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            receipt = json.loads((folder / name).read_bytes())
            del receipt["seal"]
            record |= receipt | {"files": record["files"] | receipt["files"]}
            names.append(name)
    return record, names


def figures_of(page: Path) -> list[str]:
    """The names of the figures in one of our reports, and none for any other file."""
    text = page.read_text("utf-8", "replace") if page.is_file() else ""
    return re.findall(r'<figure id="?figure-([\w-]+)', text) if "groundswell" in text else []


def _is_table(path: Path) -> bool:
    for stems, ending in _HEADERS.items():
        if re.fullmatch(stems, path.stem) and path.is_file():
            with path.open(encoding="utf-8", errors="replace") as file:
                return bool(re.search(f"(^|,)({ending})$", file.readline(10_000)))
    return False
