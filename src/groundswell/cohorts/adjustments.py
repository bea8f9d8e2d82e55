"""Columns such as the survey's mode, each of whose levels shifts the answers by a constant."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from groundswell.cohorts.columns import Coded, Columns
from groundswell.cohorts.respondents import Rows
from groundswell.cohorts.specification import Code
from groundswell.engine.arrays import Floats, Ints
from groundswell.errors import InputError, listing
from groundswell.summaries import COLUMNS

_MOST_LEVELS, _MOST_COMBINATIONS = 30, 1000
# The columns of our own tables, which an adjusted column of the same name must not replace.
_TAKEN = {
    *("cohort", "year", "age", "respondents", "trials", "successes", "category", "label"),
    *("observed", "observed_variance", "z", "rank", "shrinkage", "width", *COLUMNS),
}


@dataclass(frozen=True)
class Adjustment:
    """One column's levels and their labels, the reference first."""

    column: str
    codes: tuple[Code, ...]
    labels: tuple[str, ...]

    @property
    def heading(self) -> str:
        """The column's name in tables."""
        return f"{self.column}_level" if self.column in _TAKEN else self.column


class Adjustments(tuple[Adjustment, ...]):
    """A fit's adjusted columns. A *level* numbers one combination of theirs; 0 is the reference."""

    @property
    def shape(self) -> tuple[int, ...]:
        """How many codes each column has."""
        return tuple(len(each.codes) for each in self)

    @property
    def size(self) -> int:
        """The number of levels."""
        return math.prod(self.shape)

    @property
    def whom(self) -> str:
        """Whom the estimates are for, such as "mode = in person and form = 1"."""
        return " and ".join(f"{each.column} = {each.labels[0]}" for each in self)

    @property
    def as_if(self) -> str:
        """The same, to follow "as if everyone's"."""
        return " and ".join(f"{each.column} were {each.labels[0]}" for each in self)

    def basis(self) -> Floats:
        """Which shifts add up to each level's: (levels, codes other than the references)."""
        places = np.unravel_index(np.arange(self.size), self.shape)
        return np.hstack([np.eye(n)[at, 1:] for n, at in zip(self.shape, places, strict=True)])

    def keys(self, level: Ints) -> dict[str, Any]:
        """Each column's code at these levels."""
        places = np.unravel_index(level, self.shape) if self else ()
        return {a.heading: pd.Index(a.codes)[at] for a, at in zip(self, places, strict=True)}

    def alone(self) -> tuple[Ints, dict[str, Any]]:
        """The level of each code with the other columns at their references, and their names."""
        listed = [(k, place) for k, size in enumerate(self.shape) for place in range(size)]
        levels = np.array([place * math.prod(self.shape[k + 1 :]) for k, place in listed])
        codes = [code for each in self for code in each.codes]
        keys: dict[str, Any] = {self[0].heading: codes}
        if len(self) > 1:
            keys = {"column": [self[k].column for k, _ in listed], "level": codes}
        return levels, keys | {"label": [label for each in self for label in each.labels]}

    def levels(self, columns: Sequence[Coded | None], index: Ints) -> Ints:
        """Rows' levels, from their places among each column's codes: (rows, columns).

        A blank, an absent column and a code that the fit never saw are at the reference.
        """
        level = np.zeros(len(index), dtype=int)
        for each, column, at in zip(self, columns, index.T, strict=True):
            place = {code: k for k, code in enumerate(each.codes)}
            places = [place.get(code, 0) for code in column.codes] if column else []
            level = level * len(each.codes) + np.array([*places, 0])[at]
        return level

    def levels_in(self, columns: Columns, rows: int) -> Ints:
        """The levels of rows to predict, which may hold only codes that the fit saw."""
        found = [columns.coded(each.column) if each.column in columns else None for each in self]
        index = np.full((rows, len(self)), -1)
        for k, (each, column) in enumerate(zip(self, found, strict=True)):
            if column is None:
                continue
            if new := [code for code in column.codes if code not in each.codes]:
                raise InputError(
                    f"Column {each.column!r} holds {listing(new)}, which the fit never saw. "
                    f"Use {listing(each.codes)}, or leave it blank for the reference."
                )
            index[:, k] = column.index
        return self.levels(found, index)


def adjust_for(
    columns: Sequence[Coded], rows: Rows, references: Mapping[str, Code | None]
) -> tuple[Adjustments, Ints, str]:
    """The adjustments, each row's level, and a note. Every shift must be estimable."""
    adjustments = Adjustments(
        _adjustment(column, at, rows, references.get(name))
        for name, column, at in zip(references, columns, rows.level.T, strict=True)
    )
    if adjustments.size > _MOST_COMBINATIONS:
        raise InputError(
            f"The columns of adjust have {adjustments.size:,} combinations of levels, and the "
            f"limit is {_MOST_COMBINATIONS:,}. Merge some levels, or leave out a column."
        )
    level = adjustments.levels(columns, rows.level)
    _check_estimable(adjustments, level, rows.year)
    pairs = list(zip(columns, adjustments, strict=True))
    whom = " and ".join(f"{column.name} = {column.describe(a.codes[0])}" for column, a in pairs)
    note = f"Estimates are for {whom}."
    for column, at in zip(columns, rows.level.T, strict=True):
        if blank := np.count_nonzero(np.bincount(rows.position[at < 0])):
            name = column.name if len(columns) > 1 else "it"
            note += f" The {blank:,} rows where {name} is blank are kept, at that reference level."
    return adjustments, level, note


def _adjustment(column: Coded, at: Ints, rows: Rows, wanted: Code | None) -> Adjustment:
    stated = at >= 0
    present = np.flatnonzero(np.bincount(at[stated])).tolist()
    if not present:
        raise InputError(
            f"Column {column.name!r} is blank in every usable row. Leave out adjust (--adjust)."
        )
    if len(present) > _MOST_LEVELS:
        raise InputError(
            f"Column {column.name!r} has {len(present):,} levels; adjust takes at most "
            f"{_MOST_LEVELS}. Merge some, or choose another column."
        )
    if wanted is not None:
        reference = column.codes.index(column.require(wanted, "the reference")[0])
    else:
        # The usual level when records begin is the best guess for the blank rows before then.
        earliest = stated & (rows.year == rows.year[stated].min())
        people = np.nan_to_num(rows.people[earliest], nan=1)
        reference = int(np.bincount(at[earliest], people).argmax())
    codes = [column.codes[k] for k in dict.fromkeys([reference, *present])]
    return Adjustment(str(column.name), tuple(codes), tuple(map(column.label, codes)))


def _check_estimable(adjustments: Adjustments, level: Ints, year: Ints) -> None:
    """A shift is known only from differences between levels within a survey year."""
    wave, seen = np.divmod(
        np.flatnonzero(np.bincount(year * adjustments.size + level)), adjustments.size
    )
    basis = adjustments.basis()
    if not basis.size:
        return
    differences = basis[seen] - basis[seen[np.searchsorted(wave, wave)]]
    sizes, directions = np.linalg.eigh(differences.T @ differences)
    unknown = np.abs(directions[:, sizes < 1e-8]).max(axis=1, initial=0) > 1e-6
    shifted = [(each, label) for each in adjustments for label in each.labels[1:]]
    if not (apart := [pair for pair, lost in zip(shifted, unknown, strict=True) if lost]):
        return
    first = apart[0][0]
    if all(each is first for each, _ in apart):
        raise InputError(
            f"{first.column} = {listing(label for _, label in apart)} never overlaps the "
            f"reference, {first.labels[0]}, in any survey year, so its shift cannot be told from a "
            "real change of opinion. Merge levels, remove those rows, or leave out adjust."
        )
    raise InputError(
        f"The shifts of {listing(f'{each.column} = {label}' for each, label in apart)} cannot be "
        "told from each other or from a real change of opinion, since no survey year separates "
        "them. Adjust for fewer columns."
    )
