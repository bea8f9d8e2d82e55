"""The result of `fit_batch`: fits on disk, opened as they are asked for."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from groundswell.errors import InputError, NoSuchFit, unknown
from groundswell.store.folder import checksum, read_record
from groundswell.store.output import safe_name

if TYPE_CHECKING:
    import pandas as pd

    from groundswell.cohorts.fit import CohortFit
    from groundswell.cohorts.groups import GroupFits

_MOST_PRINTED = 100
_PRINTED = {
    "observations": "{:,}",
    "rows_used": "{:,}",
    "cells": "{:,}",
    "min_ess": "{:,.0f}",
    "pareto_k": "{:.2f}",
    "r_hat": "{:.3f}",
    "sigma_cohort": "{:.4f}",
    "sigma_period": "{:.4f}",
    "sigma_year": "{:.4f}",
    "seconds": "{:.2f}",
}


@dataclass(frozen=True)
class Entry:
    """One fit of a batch.

    Attributes
    ----------
    item
        The item's name in the batch.
    by, group, label
        The grouping column, and the group's code and label. None for a fit of everyone.
    ungrouped
        Rows in no group of that column, by reason.
    status
        ``"fitted"``, ``"cached"``, or ``"failed"`` with the reason in ``error``.
    figures
        Its row of the batch's table.
    """

    item: str
    by: str | None = None
    group: int | float | str | None = None
    label: str | None = None
    ungrouped: Mapping[str, int] = field(default_factory=dict)
    key: str = ""
    status: str = "failed"
    error: str | None = None
    figures: Mapping[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """Its name in the batch: ``cappun``, or ``cappun/sex=1``."""
        group = "" if self.group is None else f"={self.group}"
        return self.item if self.by is None else f"{self.item}/{self.by}{group}"

    @property
    def folder(self) -> str:
        """Where its files are, from the batch's folder: ``cappun``, or ``cappun/sex/1``."""
        parts = (self.item, self.by, self.group)
        return "/".join(safe_name(part) for part in parts if part is not None)


@dataclass(frozen=True, eq=False, repr=False)
class Batch(Mapping[str, "CohortFit"]):
    """Fits by name, such as ``batch["cappun"]`` and ``batch["cappun/sex=1"]``.

    Each look-up reads the fit from disk, so a batch of any size takes little memory.

    Attributes
    ----------
    folder
        Where the fits are. Without ``out`` it is temporary, and goes when the batch does.
    entries
        Every fit that was asked for, failed ones included, in order.
    """

    folder: Path
    entries: tuple[Entry, ...]

    __eq__, __hash__ = object.__eq__, object.__hash__

    @cached_property
    def _fitted(self) -> dict[str, Entry]:
        return {entry.name: entry for entry in self.entries if entry.error is None}

    @property
    def failures(self) -> dict[str, str]:
        """Why each fit that failed did so, by name."""
        return {entry.name: entry.error for entry in self.entries if entry.error is not None}

    def __iter__(self) -> Iterator[str]:
        return iter(self._fitted)

    def __len__(self) -> int:
        return len(self._fitted)

    def __contains__(self, name: object) -> bool:
        return name in self._fitted

    def __getitem__(self, name: str) -> CohortFit:
        from groundswell.loading import load

        if name in self.failures:
            raise NoSuchFit(f"{name} was not fitted. {self.failures[name]}")
        if name not in self:
            raise NoSuchFit(str(unknown("fit", name, self)))
        folder = self.folder / self._fitted[name].folder
        record = read_record(folder)
        ours = record.get("key") == self._fitted[name].key
        if not ours or record["files"].get("fit.nc", "") != checksum(folder / "fit.nc"):
            raise InputError(
                f"{folder} no longer holds this batch's fit of {name}: it was removed, damaged or "
                "replaced by another run. Run the batch again."
            )
        return cast("CohortFit", load(folder / "fit.nc"))

    def groups(self, item: str, by: str) -> GroupFits:
        """One item's fits by one column, as ``fit_cohorts(by=...)`` gives them."""
        from groundswell.cohorts.groups import GroupFits, one_column

        found: dict[Any, Entry] = {
            entry.group: entry
            for entry in self.entries
            if (entry.item, entry.by) == (item, by) and entry.group is not None
        }
        fits = {code: self[entry.name] for code, entry in found.items() if entry.name in self}
        if not fits:
            raise unknown("fit", f"{item}/{by}", self)
        labels = {code: str(entry.label) for code, entry in found.items()}
        failures = {code: entry.error for code, entry in found.items() if entry.error}
        ungrouped = next(iter(found.values())).ungrouped
        return GroupFits(one_column(by, labels), fits, ungrouped, failures)

    def rows(self) -> list[dict[str, Any]]:
        """The rows of `table`, ready for JSON."""
        return [
            {
                "name": entry.name,
                "item": entry.item,
                "by": entry.by,
                "group": entry.label,
                "status": entry.status,
                **entry.figures,
                "rows_in_no_group": sum(entry.ungrouped.values()) if entry.by else None,
                "folder": None if entry.error else entry.folder,
                "error": entry.error,
            }
            for entry in self.entries
        ]

    def table(self) -> pd.DataFrame:
        """One row a fit: observations, cells, diagnostics, each scale's mean and sd, and time."""
        import pandas as pd

        table = pd.DataFrame(self.rows()).set_index("name")
        last = ["seconds", "counted", "rows_in_no_group", "folder", "error"]
        counts = ["observations", "rows_used", "rows_dropped", "cells", "rows_in_no_group"]
        table = table.reindex(columns=[name for name in table if name not in last] + last)
        return table.astype({name: "Int64" for name in counts if name in table})

    def __repr__(self) -> str:
        shown = self.entries[:_MOST_PRINTED]
        names = [f"{e.name} ({e.label})" if e.label != _text(e.group) else e.name for e in shown]
        columns = [_padded(["fit", *names], str.ljust)]
        for name, form in _PRINTED.items():
            values = [entry.figures.get(name) for entry in shown]
            if any(value is not None for value in values):
                cells = ["" if value is None else form.format(value) for value in values]
                columns.append(_padded([name, *cells], str.rjust))
        columns.append(_padded(["status", *(entry.status for entry in shown)], str.ljust))
        lines = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
        if more := len(self.entries) - len(shown):
            lines.append(f"and {more:,} more")
        lines += ["", *_counted(shown)]
        tally = Counter(entry.status for entry in self.entries)
        return "\n".join([*lines, "", ", ".join(f"{n:,} {status}" for status, n in tally.items())])


def _text(value: object) -> str | None:
    return None if value is None else str(value)


def _padded(cells: list[str], pad: Any) -> list[str]:
    width = max(map(len, cells))
    return [pad(cell, width) for cell in cells]


def _counted(entries: tuple[Entry, ...]) -> list[str]:
    """Which answers were counted for each item, and which weights were used."""
    fitted = [entry for entry in entries if entry.figures]
    lines = dict.fromkeys(f"{entry.item}: {entry.figures['counted']}" for entry in fitted)
    weights = dict.fromkeys(entry.figures["weight"] or "none" for entry in fitted)
    return [*lines, f"Weight: {', '.join(weights)}"]


def open_batch(folder: str | os.PathLike[str]) -> Batch:
    """The batch that `fit_batch` last finished in a folder."""
    path = Path(folder).expanduser().absolute()
    if "entries" not in (record := read_record(path)):
        raise InputError(
            f"{folder} holds no finished batch: its record is missing or damaged. "
            "Run the batch again, which keeps the fits that are there."
        )
    entries = (Entry(**entry) for entry in record["entries"])
    return Batch(path, tuple(e if e.error else replace(e, status="cached") for e in entries))
