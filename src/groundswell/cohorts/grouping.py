"""A survey's respondents, split into the groups of one column or of several crossed."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from groundswell.bands import is_total
from groundswell.cohorts.clusters import numbered
from groundswell.cohorts.columns import Coded, Columns, declare_missing
from groundswell.cohorts.respondents import Respondents, Screened
from groundswell.cohorts.specification import Code, plain
from groundswell.cohorts.stray_codes import stray_codes
from groundswell.engine.arrays import Ints
from groundswell.errors import InputError, NoSuchFit, listing
from groundswell.names import name_key
from groundswell.options import column_name, several

Key: TypeAlias = Code | tuple[Code, ...]
"""A group's code or, where columns are crossed, a tuple of them."""

MOST_COLUMNS, MOST_LEVELS, MOST_GROUPS = 4, 200, 500
FEWEST_IN_GROUP = 20
# More fractional values than this make a column a measurement, and not a list of groups.
_MOST_FRACTIONS = 12


@dataclass(frozen=True)
class GroupColumns:
    """The columns that define groups, with their codes and labels and without their rows."""

    columns: tuple[Coded, ...]

    @property
    def names(self) -> tuple[str, ...]:
        """The columns' names."""
        return tuple(str(column.name) for column in self.columns)

    def key(self, codes: Iterable[Code]) -> Key:
        """The key of the group with a code in each column."""
        return tuple(codes) if len(self.columns) > 1 else next(iter(codes))

    def codes(self, key: Key) -> tuple[Code, ...]:
        """A group's code in each column."""
        return key if isinstance(key, tuple) else (key,)

    def label(self, key: Key) -> str:
        """A group's labels, or its codes as text."""
        return ", ".join(map(Coded.label, self.columns, self.codes(key)))

    def describe(self, key: Key) -> str:
        """Such as ``race = white, region = 5``."""
        pairs = zip(self.columns, self.codes(key), strict=True)
        return ", ".join(f"{column.name} = {column.label(code)}" for column, code in pairs)

    def find(self, wanted: Any, *, new: bool = False) -> Key:
        """The key that a user means by codes or labels. ``new`` accepts levels never seen."""
        given = wanted if isinstance(wanted, tuple | list) else (wanted,)
        if len(given) != len(self.columns):
            example = self.key(column.codes[0] for column in self.columns)
            raise NoSuchFit(
                f"There is no fit for the group {wanted!r}. Give one level for each of "
                f"{listing(self.names)}, as in {example!r}."
            )
        codes = []
        for column, level in zip(self.columns, map(plain, given), strict=True):
            if not (found := column.find(level) or [level] * new):
                raise NoSuchFit(
                    f"There is no fit for {column.name} = {level!r}. "
                    f"Choose from: {listing(map(column.describe, column.codes))}."
                )
            codes.append(found[0])
        return self.key(codes)

    def of_rows(self, rows: Columns) -> dict[Key, Ints]:
        """The positions of each group's rows. Those with a blank or a total are in none."""
        found = [rows.coded(name) for name in self.names]
        totals = [
            [-1, *(k for k in _totals(given) if not own.find(given.codes[k]))]
            for given, own in zip(found, self.columns, strict=True)
        ]
        places = np.column_stack([column.index for column in found])
        positions = defaultdict(list)
        distinct, inverse = np.unique(places, axis=0, return_inverse=True)
        for k, each in enumerate(distinct):
            if all(place not in none for place, none in zip(each, totals, strict=True)):
                key = self.find([c.codes[place] for c, place in zip(found, each, strict=True)])
                positions[key].append(np.flatnonzero(inverse == k))
        return {key: np.concatenate(parts) for key, parts in positions.items()}


def without_rows(name: str, codes: Iterable[Code], labels: Any) -> Coded:
    """A column of which only the codes and labels are known."""
    return Coded(name, np.empty(0, int), list(codes), dict(labels))


class Grouping:
    """The groups that a survey has.

    Attributes
    ----------
    labels
        Each group's label, by key and in order.
    index
        Each row's place among them, or -1.
    ungrouped
        The rows in no group, by reason.
    """

    def __init__(self, screened: Screened, by: str | Sequence[str], pooled: bool = False) -> None:
        self.screened, self.pooled = screened, pooled
        columns = [_group_column(screened, name) for name in _names(screened, by)]
        self.ungrouped, grouped = dict(screened.skipped), np.ones(len(screened.year), dtype=bool)
        kept = []
        for column in columns:
            if pooled:
                _refuse_axis(screened, column.name)
            totals = _totals(column) if pooled and screened.specification.published else []
            reasons = {
                f"no {column.name}": column.index < 0,
                f"a total over {column.name}": np.isin(column.index, totals),
            }
            for reason, fails in reasons.items():
                if count := int(np.count_nonzero(grouped & fails)):
                    self.ungrouped[reason] = count
                grouped &= ~fails
            codes = [code for place, code in enumerate(column.codes) if place not in totals]
            kept.append(without_rows(column.name, codes, column.labels))
        self.columns = GroupColumns(tuple(kept))
        names = listing(self.columns.names)
        if not grouped.any():
            raise InputError(f"No row has all of {names}. Cross columns that were asked together.")
        self.index = np.full(len(grouped), -1)
        self.index[grouped] = numbered(*(column.index[grouped] for column in columns))
        if (count := int(self.index.max()) + 1) > MOST_GROUPS:
            raise InputError(
                f"Crossing {names} makes {count:,} groups, and by takes at most {MOST_GROUPS}. "
                "Merge some levels, or cross fewer columns."
            )
        rows = np.unique(self.index, return_index=True)[1][-count:]
        keys = (self.columns.key(c.codes[c.index[row]] for c in columns) for row in rows)
        self.labels = {key: self.columns.label(key) for key in keys}

    def alone(self, key: Key) -> Respondents:
        """One group, to fit apart. Each has its own seed, so that their draws are independent."""
        respondents = self.screened.select(self.index == list(self.labels).index(key))
        if (people := respondents.rows.people.sum()) < FEWEST_IN_GROUP:
            raise InputError(
                f"The group is too small to fit: {people:.0f} usable respondents, where "
                f"{FEWEST_IN_GROUP} are needed. Merge it with another, or pool the groups."
            )
        seed = respondents.specification.seed + zlib.crc32(str(key).encode())
        return replace(respondents, specification=replace(respondents.specification, seed=seed))

    def together(self) -> tuple[Respondents, list[Key]]:
        """The usable rows of all groups, and the keys of the groups that have any."""
        respondents = self.screened.select(self.index >= 0, self.index)
        present, group = np.unique(respondents.rows.group, return_inverse=True)
        rows, keys = replace(respondents.rows, group=group), list(self.labels)
        dropped = self.ungrouped | dict(respondents.dropped)
        return replace(respondents, rows=rows, dropped=dropped), [keys[k] for k in present]

    def dropped(self) -> dict[Key, dict[str, int]]:
        """Each group's unusable rows, by reason."""
        found: dict[Key, dict[str, int]] = {key: {} for key in self.labels}
        left = self.index >= 0
        for reason, fails in self.screened.reasons().items():
            counts = np.bincount(self.index[left & fails], minlength=len(found))
            for each, count in zip(found.values(), counts.tolist(), strict=True):
                each |= {reason: count} if count else {}
            left &= np.logical_not(fails)
        return found


def _names(screened: Screened, by: str | Sequence[str]) -> tuple[str, ...]:
    names = several("by", by, column_name)
    if not 1 <= len(names) <= MOST_COLUMNS:
        raise InputError(f"by names {len(names)} columns. Give 1 to {MOST_COLUMNS}.")
    specification = screened.specification
    if len({*map(name_key, [specification.item, *names])}) <= len(names):
        raise InputError(f"by is {list(names)}. Name each column once, and not the item itself.")
    if both := [name for name in names if name_key(name) in map(name_key, specification.adjust)]:
        raise InputError(f"Column {both[0]!r} is in both by and adjust. Choose one of them.")
    return names


def _group_column(screened: Screened, name: str) -> Coded:
    column = screened.columns.coded(name)
    remedy = "Choose a column of groups, such as sex or region, or cut this one into bands."
    if sum(isinstance(code, float) for code in column.codes) > _MOST_FRACTIONS:
        raise InputError(
            f"Column {column.name!r} is continuous: it has {len(column.codes):,} values, such as "
            f"{listing([code for code in column.codes if isinstance(code, float)][:3])}. {remedy}"
        )
    if not 1 <= len(column.codes) <= MOST_LEVELS:
        raise InputError(
            f"Column {column.name!r} has {len(column.codes):,} values, and a column of by takes 1 "
            f"to {MOST_LEVELS}. It may be continuous, or an identifier. {remedy}"
        )
    if not screened.columns.all_real(name) and (strays := stray_codes(column)):
        raise InputError(
            f"Column {column.name!r} holds {listing(map(column.describe, strays))} beside its "
            f"groups ({listing(map(column.describe, column.codes), 20)}). If that means no answer, "
            f"{declare_missing(column.name, strays)}. If it is a real group, "
            f"{declare_missing(column.name, [])}."
        )
    return column


def _totals(column: Coded) -> list[int]:
    """The places of levels such as "Total", whose people a table's other rows hold again."""
    found = [place for place, code in enumerate(column.codes) if is_total(column.label(code))]
    return found if len(column.codes) - len(found) > 1 else []


def _refuse_axis(screened: Screened, name: str) -> None:
    """Every group has curves in age, cohort and year, so those cannot also be groups."""
    chosen = screened.specification
    axes = [chosen.year, chosen.age, chosen.cohort, "age", "cohort"]
    if name_key(name) in map(name_key, filter(None, axes)):
        raise InputError(
            f"Column {name!r} is continuous, and the model already has a curve in it. For age "
            "groups use population_trend(ages=...), and for generations trajectories()."
        )
