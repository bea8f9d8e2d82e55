"""A table of polls or results while it is being read: its cells, their roles, and an account."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from groundswell.errors import InputError
from groundswell.names import usual_spellings
from groundswell.readers.cells import plain_text
from groundswell.readers.poll_words import DATE_ROLES

COLUMN_OPTION = "columns={{'{0}': NAME}} (--column {0}=NAME)"
# The column that holds the heading above each row, and the firm of polls that name none.
SECTION, NO_POLLSTER = "section", "Unnamed pollster"


class NotPollsError(InputError):
    """Nothing in the file looks like a table of polls."""


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `read_polls`."""

    series: Iterable[str] | str | None = None
    columns: Mapping[str, str] | None = None
    where: Mapping[str, object] | None = None
    region: str | None = None
    day_first: bool | None = None
    year: int | None = None
    unit: str | None = None
    skip_bad_rows: bool = False
    sheet: str | int | None = None
    encoding: str | None = None


@dataclass
class PollTable:
    """The cells below the header, by row number. None marks a column that a pasted part lacks."""

    name: str
    options: ReadOptions
    cells: pd.DataFrame = field(default_factory=pd.DataFrame)
    # By row number: the year of the heading above, and what is wrong with the row.
    years: dict[int, int] = field(default_factory=dict)
    faults: dict[int, str] = field(default_factory=dict)
    # The rows that share merged cells with the row above.
    joined: set[int] = field(default_factory=set)
    # The columns that play each role, best first.
    roles: dict[str, list[str]] = field(default_factory=dict)
    series: list[str] = field(default_factory=list)
    asked: list[str] = field(default_factory=list)
    # The columns whose values mark polls of different things.
    subjects: list[str] = field(default_factory=list)
    # The value that the question about a subject suggests.
    examples: dict[str, str] = field(default_factory=dict)
    # The pollster columns that were found by their cells, and not by name.
    inferred: set[str] = field(default_factory=set)
    # What the user must settle. Reading goes on with a guess, so that all are asked at once.
    questions: list[str] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    _texts: dict[str, pd.Series] = field(default_factory=dict)

    def named(self, *roles: str) -> list[str]:
        """The columns that play these roles."""
        return [name for role in roles for name in self.roles.get(role, ())]

    def unnamed(self) -> list[str]:
        """The columns that play no role."""
        return [name for name in self.cells if name not in self.named(*self.roles)]

    def role(self, role: str) -> pd.Series:
        """The cells of a role's best column. Stacked tables may each call it differently."""
        cells = np.array([""], dtype=object).repeat(len(self.cells))
        for name in reversed(self.named(role)):
            own = self.cells[name].to_numpy()
            cells = np.where(pd.isna(own), cells, own) if None in own.tolist() else own
        return pd.Series(cells, self.cells.index, dtype=object)

    def text(self, name: str) -> pd.Series:
        """`text_column` for the rows that the table still has."""
        known = self._texts.get(name)
        if known is None:
            known = self._texts[name] = text_column(self.cells[name])
        return known if len(known) == len(self.cells) else known.loc[self.cells.index]

    def replace(self, cells: pd.DataFrame) -> None:
        """Take cells that are not just some of the rows."""
        self.cells, self._texts = cells, {}

    def poll_numbers(self) -> pd.Series:
        """A number for each row, shared by those with the same pollster and dates."""
        keys = [self.text(name) for name in self.named("pollster")[:1]]
        keys += [each_cell(self.cells[name], str.strip) for name in self.named(*DATE_ROLES)]
        return pd.Series(group_numbers(keys), self.cells.index)

    def keep(self, keep: Any, reason: str) -> None:
        """Drop the other rows, and count them."""
        if not keep.all():
            self.skipped[reason] += int((~keep).sum())
            self.cells = self.cells[keep]


def group_numbers(keys: Iterable[Any]) -> np.ndarray:
    """A number for each row, from 0 in order of appearance, shared by rows with equal keys."""
    numbers: Any = 0
    for key in keys:
        levels, values = pd.factorize(np.asarray(key))
        numbers = pd.factorize(numbers * (len(values) + 1) + levels)[0]
    return numbers


def each_cell(column: pd.Series, function: Callable[[str], Any], dtype: Any = object) -> np.ndarray:
    """Apply a function once to each distinct cell."""
    cells = column.tolist()
    results = {cell: function(cell or "") for cell in set(cells)}
    return np.fromiter(map(results.__getitem__, cells), dtype, len(cells))


def text_column(column: pd.Series) -> pd.Series:
    """A column of names, each in its usual spelling, with "" for none."""
    counts = Counter(column.tolist())
    texts = {cell or "": plain_text(cell or "") for cell in counts}
    usual = usual_spellings((texts[cell or ""], count) for cell, count in counts.items())
    return pd.Series(each_cell(column, lambda cell: usual[texts[cell]]), column.index, dtype=object)
