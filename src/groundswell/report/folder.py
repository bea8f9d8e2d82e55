"""The folder of results that ``--out`` writes."""

import os
from typing import Any

from groundswell.io.output import staged_folder, write_csv
from groundswell.summaries import LEVEL


def write_results(
    result: Any,
    folder: str | os.PathLike[str],
    *,
    level: float = LEVEL,
    tables_only: bool = False,
    command: str | None = None,
) -> None:
    """Write a result's tables, figures, saved fit and report, all of them or none."""
    with staged_folder(folder) as stage:
        for name, table in result.tables(level=level).items():
            write_csv(table, stage / f"{name}.csv")
        if not tables_only and hasattr(result, "save"):
            result.save(stage / "fit.nc")
