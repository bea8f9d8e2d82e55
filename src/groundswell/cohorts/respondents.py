"""From a survey's rows to clean arrays, with every dropped row counted."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from groundswell.cohorts.columns import AGES, BIRTH_YEARS, YEARS, Coded, Columns, declare_missing
from groundswell.cohorts.outcome import BLANK, UNLISTED, Outcome, code_answers, counted_outcome
from groundswell.cohorts.specification import Specification
from groundswell.cohorts.weight_column import choose_weight
from groundswell.engine.arrays import Floats, Ints
from groundswell.errors import InputError, account

_MOST_LEVELS = 30


@dataclass(frozen=True, eq=False)
class Rows:
    """Usable rows. A respondent is one row; a ready count is two, its yeses and its noes.

    ``weight`` is the survey weight, or the count. ``people`` is how many the row stands for.
    ``level`` is the place among the adjusted column's codes, or -1 where that is blank.
    """

    position: Ints
    cohort: Ints
    year: Ints
    answer: Ints
    weight: Floats
    people: Floats
    level: Ints
    stratum: Ints
    cluster: Ints

    def __len__(self) -> int:
        return len(self.position)

    def take(self, chosen: Any) -> "Rows":
        """The rows at a mask or at indices."""
        return Rows(*(getattr(self, each.name)[chosen] for each in fields(self)))


@dataclass(frozen=True, eq=False)
class Respondents:
    """Usable rows, and an account of the rest.

    The specification names the columns that were really used.
    """

    specification: Specification
    outcome: Outcome
    rows: Rows
    levels: Coded | None
    file_years: Ints
    dropped: Mapping[str, int]
    notes: tuple[str, ...]


class Screened:
    """A survey whose columns have been checked, from which any group of rows can be selected."""

    def __init__(self, survey: pd.DataFrame, specification: Specification) -> None:
        self.columns = columns = Columns(survey, specification.missing)
        columns.resolve(specification.item)
        if not len(survey):
            raise InputError("The survey has no usable rows: it is empty. Check the file.")
        self.skipped = dict(survey.attrs.get("skipped", {}))
        self._notes: list[str] = []
        self._year = columns.years(specification.year, "survey years", *YEARS)
        self.specification = specification
        self._cohort = self._birth_years()
        if specification.trials:
            self._outcome = counted_outcome(columns, specification)
            self._read_counts(specification.trials)
        else:
            self._answer, self._outcome = code_answers(columns, specification)
            asked = (self._answer >= 0) & ~np.isnan(self._year)
            weight, self._weight, self._notes = choose_weight(
                columns, specification.weight, specification.item, self._year, asked
            )
            self.specification = replace(self.specification, weight=weight)
        self._levels, self._strata, self._clusters = (
            columns.coded(name) if name else None
            for name in (specification.adjust, specification.strata, specification.cluster)
        )
        if self._levels and len(self._levels.codes) > _MOST_LEVELS:
            raise InputError(
                f"Column {specification.adjust!r} has {len(self._levels.codes):,} levels; adjust "
                f"takes at most {_MOST_LEVELS}. Merge some, or choose another column."
            )

    def _birth_years(self) -> Floats:
        columns, age, cohort = self.columns, self.specification.age, self.specification.cohort
        if not cohort and not age:
            if "age" not in columns and "cohort" not in columns:
                raise InputError(
                    "The survey has no column 'age' or 'cohort'. Name the column of ages with "
                    "age= (--age), or of birth years with cohort= (--cohort)."
                )
            age, cohort = ("age", None) if "age" in columns else (None, "cohort")
        self.specification = replace(self.specification, age=None if cohort else age, cohort=cohort)
        if not cohort:
            ages = np.floor(columns.numbers(str(age), "ages", *AGES))
            _question_top_ages(str(age), ages)
            return self._year - ages
        born = columns.years(cohort, "birth years", *BIRTH_YEARS)
        if (wrong := (self._year - born < 0) | (self._year - born > AGES[1])).any():
            first = int(wrong.argmax())
            raise InputError(
                f"Column {cohort!r} holds {born[first]:.0f} in row {columns.row(first)}, an "
                f"impossible birth year for someone asked in {self._year[first]:.0f}. Correct it."
            )
        return born

    def _read_counts(self, trials_column: str) -> None:
        columns, item = self.columns, self.specification.item
        self._successes = columns.numbers(item, "counts")
        self._weight = self._people = columns.numbers(trials_column, "counts")
        if (wrong := self._successes > self._weight * (1 + 1e-9)).any():
            first = int(wrong.argmax())
            raise InputError(
                f"Row {columns.row(first)} has {self._successes[first]:g} successes in {item!r} "
                f"but {self._weight[first]:g} trials in {trials_column!r}. Successes cannot "
                "exceed trials: correct the row, or swap the columns."
            )
        self._answer = np.where(np.isnan(self._successes), BLANK, 0)
        if "respondents" in columns:
            stated = columns.numbers("respondents", "counts")
            self._people = np.where(np.isnan(stated), self._weight, stated)

    def select(self, within: Any = True) -> Respondents:
        """The usable rows, of all or of those in a mask."""
        specification = self.specification
        first, last = specification.cohorts or BIRTH_YEARS
        size = "count of trials" if specification.trials else "weight"
        reasons = {
            "no answer": self._answer == BLANK,
            "an answer that was not listed": self._answer == UNLISTED,
            "no survey year": np.isnan(self._year),
            "no age or birth year": np.isnan(self._cohort),
            f"born outside {first} to {last}": (self._cohort < first) | (self._cohort > last),
            f"no {size}": np.isnan(self._weight),
            f"a {size} of zero": self._weight == 0,
        }
        kept = np.ones(len(self._year), dtype=bool) & within
        dropped = dict(self.skipped) if within is True else {}
        for reason, fails in reasons.items():
            if count := int(np.count_nonzero(kept & fails)):
                dropped[reason] = count
                kept &= ~fails
        if not kept.any():
            raise InputError(
                f"There are no usable rows for {specification.item!r} ({account(dropped)}). "
                "Check the columns, and any range of cohorts."
            )
        file_years = np.flatnonzero(np.bincount(self._year[~np.isnan(self._year)].astype(int)))
        rows = self._rows(np.flatnonzero(kept))
        return Respondents(
            specification, self._outcome, rows, self._levels, file_years, dropped, (*self._notes,)
        )

    def _rows(self, at: Ints) -> Rows:
        if self.specification.trials:
            share = np.minimum(self._successes[at] / self._weight[at], 1)
            share, answer = np.concatenate([1 - share, share]), np.repeat([0, 1], len(at))
            at = np.tile(at, 2)
            weight, people = self._weight[at] * share, self._people[at] * (1 - answer)
        else:
            answer, people = self._answer[at], np.ones(len(at))
            weight = self._weight[at] / self._weight[at].max()
        level, stratum, cluster = (
            np.full(len(at), -1) if column is None else column.index[at]
            for column in (self._levels, self._strata, self._clusters)
        )
        cohort, year = self._cohort[at].astype(int), self._year[at].astype(int)
        return Rows(at, cohort, year, answer, weight, people, level, stratum, cluster)


def _question_top_ages(name: str, ages: Floats) -> None:
    """Ask about many ages of 98 or 99 and none from 90 to 97: old GSS files mean no answer."""
    top = ages[ages >= 89]
    coded = (top == 98) | (top == 99)
    if coded.sum() >= 10 and (top == 89).any() and (coded | (top == 89)).all():
        raise InputError(
            f"Column {name!r} stops at 89, yet {coded.sum():,} rows hold 98 or 99. If those mean "
            f"no answer, {declare_missing(name, [98, 99])}. If they are real ages, give birth "
            "years instead, with cohort= (--cohort)."
        )
