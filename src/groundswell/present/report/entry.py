"""One fit of a batch as the command writes it. A cached batch loads this, and no library."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from groundswell.batch.result import Entry
from groundswell.present.figures.words import plain
from groundswell.store.output import write_csv

GLANCE = ".glance.json"


@dataclass(frozen=True)
class EntryWriter:
    """Writes one fit's folder in a worker, with what the index shows of it.

    The index then need not open the fit again, which costs as much as fitting it.
    """

    level: float
    reports: bool
    format: str
    command: str
    source: str | None

    @property
    def cache_key(self) -> str:
        """What is written. A key serves any run whose key it begins with."""
        reports = f" and {self.format} reports" + f" from {self.source}" * bool(self.source)
        return "tables" + reports * self.reports

    def __call__(self, fit: Any, folder: Path, entry: Entry) -> None:
        from groundswell.present.cohorts.multiples import glance
        from groundswell.present.report.folder import write_results

        tables = None if self.reports else fit.tables(level=self.level)
        for name, table in (tables or {}).items():
            write_csv(table, folder / f"{name}.csv")
        if self.reports:
            options: Any = {"format": self.format, "command": self.command, "source": self.source}
            write_results(fit, folder, level=self.level, among=group_name(entry), **options)
        (folder / GLANCE).write_text(glance(fit_name(entry), fit, self.level, tables).to_json())


def group_name(entry: Entry) -> str:
    """Such as "sex: female", or nothing for a fit of everyone."""
    return "" if entry.by is None else f"{plain(entry.by)}: {plain(entry.label)}"


def fit_name(entry: Entry) -> str:
    """The topic, the item and any group."""
    topic = entry.figures.get("title") or entry.item
    # The name in the batch tells apart two codings of one question.
    item = entry.item if topic == entry.item else f"{topic} [{entry.item}]"
    return ", ".join(filter(None, [plain(item), group_name(entry)]))
