"""From a survey's rows to clean arrays, with every dropped row counted."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from groundswell.cohorts.ages import (
    Ages,
    ages_from_births,
    covered,
    read_ages,
    refuse_bands_as_columns,
    with_top_code,
)
from groundswell.cohorts.columns import BIRTH_YEARS, YEARS, Coded, Columns
from groundswell.cohorts.outcome import (
    BLANK,
    UNLISTED,
    Outcome,
    code_answers,
    counted_outcome,
    introduced,
)
from groundswell.cohorts.published import band_sizes, read_published, subgroup_depth
from groundswell.cohorts.specification import Specification
from groundswell.cohorts.weight_column import choose_weight
from groundswell.cohorts.year_column import age_or_birth_column, survey_years
from groundswell.engine.arrays import Floats, Ints
from groundswell.errors import InputError, account, listing
from groundswell.readers.frames import as_frame
from groundswell.readers.survey_rows import rows_where


@dataclass(frozen=True, eq=False)
class Rows:
    """Usable rows. A respondent is one row; a ready count is two, its noes and its yeses.

    Attributes
    ----------
    cohort, earliest, latest
        The birth year at which the row is listed, and the span of a band or a top code.
    answer, score
        The answer's number from 0, and the same as a float. A numeric item has only a score.
    weight, people
        The survey weight or the count, and how many people the row stands for.
    level
        (rows, adjusted columns): the place among each one's codes, or -1 where it is blank.
    """

    position: Ints
    group: Ints
    cohort: Ints
    earliest: Ints
    latest: Ints
    year: Ints
    answer: Ints
    score: Floats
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
    levels: tuple[Coded, ...]
    banded: bool
    file_years: Ints
    dropped: Mapping[str, int]
    notes: tuple[str, ...]


@contextmanager
def _asking(questions: list[str]) -> Iterator[None]:
    try:
        yield
    except InputError as question:
        questions.append(str(question))


def _chosen_rows(survey: Any, specification: Specification) -> tuple[pd.DataFrame, list[str]]:
    """The rows that ``where`` picks, and a note of who they are."""
    columns = Columns(survey, specification.missing, labels=specification.labels)
    where, notes = {}, []
    for name, wanted in specification.where.items():
        column = columns.coded(name)
        where[name] = [code for each in wanted for code in column.find(each) or [each]]
        chosen = listing(column.describe(code) or "blank" for code in where[name])
        notes.append(f"Only rows whose {name} is {chosen} are used.")
    rows = rows_where(survey, where)
    if len(rows) < len(survey):
        rows.attrs["value_labels"] = {**rows.attrs.get("value_labels", {}), **columns.recognised()}
    return rows, notes


class Screened:
    """A survey whose columns have been checked, from which any group of rows can be selected."""

    _outcome: Outcome
    _people: Floats
    _score: Floats

    def __init__(self, survey: pd.DataFrame, specification: Specification) -> None:
        survey, notes = _chosen_rows(as_frame(survey), specification)
        self.columns = columns = Columns(survey, specification.missing, labels=specification.labels)
        columns.resolve(specification.item)
        if not len(survey):
            raise InputError("The survey has no usable rows: it is empty. Check the file.")
        self.skipped = dict(survey.attrs.get("skipped", {}))
        self.specification = specification
        # Stand-ins let each step run after an earlier one has a question, so that all are asked.
        self.year, self._answer = np.full(len(survey), float(YEARS[0])), np.zeros(len(survey), int)
        questions: list[str] = []
        with _asking(questions):
            name, self.year = survey_years(columns, specification.year)
            self.specification = replace(specification, year=name)
        with _asking(questions):
            ages = self._read_ages(dated=not questions)
        with _asking(questions):
            self._read_answers()
        if not specification.published:
            with _asking(questions):
                asked = (self._answer >= 0) & ~np.isnan(self.year)
                weight, self._weight, chosen = choose_weight(
                    columns, specification.weight, specification.item, self.year, asked
                )
                self.specification, notes = (
                    replace(self.specification, weight=weight),
                    notes + chosen,
                )
        if questions:
            raise InputError("\n".join(questions))
        self._outcome = introduced(self._outcome, columns, specification)
        self._ages = with_top_code(ages, self.year, self._people, specification.top_code)
        self._notes = (*notes, *self._ages.notes)
        if specification.published:
            self._depth = subgroup_depth(columns, self.specification, self._weight)
        if specification.percent and not specification.trials:
            widest = np.where(self._depth == self._depth.min(), self._score, np.nan)
            self._weight, note = band_sizes(self.year, self._ages, widest)
            self._score, self._notes = self._score * self._weight, (*self._notes, note)
        self._levels = tuple(map(columns.coded, specification.adjust))
        self._strata, self._clusters = (
            columns.coded(name) if name else None
            for name in (specification.strata, specification.cluster)
        )

    def _read_answers(self) -> None:
        columns, specification = self.columns, self.specification
        if specification.published:
            self._outcome = counted_outcome(columns, specification)
            self._score, self._weight, self._people = read_published(columns, specification)
            self._answer = np.where(np.isnan(self._score), BLANK, 0)
            return
        answers, self._outcome = code_answers(columns, specification, self.year)
        self._score, self._people = answers.astype(float), np.ones(len(answers))
        self._answer = np.where(np.isnan(answers), BLANK, 0) if specification.numeric else answers

    def _read_ages(self, dated: bool) -> Ages:
        columns, age, cohort = self.columns, self.specification.age, self.specification.cohort
        if not cohort and not age:
            refuse_bands_as_columns(columns, self.specification.item)
            age, cohort = age_or_birth_column(columns)
        self.specification = replace(self.specification, age=None if cohort else age, cohort=cohort)
        if cohort:
            return ages_from_births(columns, cohort, self.year if dated else self.year * np.nan)
        return read_ages(columns, str(age))

    def reasons(self) -> dict[str, Any]:
        """The rows that each reason makes unusable."""
        specification, cohort = self.specification, self.year - self._ages.listed
        first, last = specification.cohorts or BIRTH_YEARS
        size = "count of trials" if specification.trials else "weight"
        return {
            "no answer": self._answer == BLANK,
            "an answer that was not listed": self._answer == UNLISTED,
            "no survey year": np.isnan(self.year),
            "a total for all ages": self._ages.total,
            "no age or birth year": np.isnan(cohort),
            f"born outside {first} to {last}": (cohort < first) | (cohort > last),
            f"no {size}": np.isnan(self._weight),
            f"a {size} of zero": self._weight == 0,
        }

    def select(self, within: Any = True, group: Ints | None = None) -> Respondents:
        """The usable rows, of all or of those in a mask. ``group`` numbers each row's group."""
        specification, kept = self.specification, np.ones(len(self.year), dtype=bool) & within
        group = np.zeros(len(kept), dtype=int) if group is None else group
        dropped = dict(self.skipped) if within is True else {}
        for reason, fails in self.reasons().items():
            if count := int(np.count_nonzero(kept & fails)):
                dropped[reason] = count
                kept &= ~fails
        if not kept.any():
            raise InputError(
                f"There are no usable rows for {specification.item!r} ({account(dropped)}). "
                "Check the columns, and any range of cohorts."
            )
        at: Ints = np.flatnonzero(kept)
        if specification.published:
            at = self._each_once(at, group, dropped)
        return Respondents(
            specification=specification,
            outcome=self._outcome,
            rows=self._rows(at, group),
            levels=self._levels,
            banded=self._ages.banded,
            file_years=np.flatnonzero(np.bincount(self.year[~np.isnan(self.year)].astype(int))),
            dropped=dropped,
            notes=self._notes,
        )

    def _each_once(self, at: Ints, group: Ints, dropped: dict[str, int]) -> Ints:
        """A published table's rows, less those whose people another row holds too."""
        ages, levels = self._ages, (each.index for each in self._levels)
        if not ages.banded and not self._depth.any():
            return at
        survey = pd.MultiIndex.from_arrays([group, self.year, *levels]).factorize()[0]
        same_people = [each[at] for each in (survey, ages.youngest, ages.oldest)]
        depth = pd.Series(self._depth[at])
        parts = (depth > depth.groupby(same_people).transform("min")).to_numpy()
        at = at[~parts]
        wide = covered(ages.youngest[at], ages.oldest[at], survey[at]) & ages.banded
        found = {"a subgroup of a total": parts, "a band that narrower ones cover": wide}
        dropped |= {reason: int(rows.sum()) for reason, rows in found.items() if rows.any()}
        return at[~wide]

    def _rows(self, at: Ints, group: Ints) -> Rows:
        if self.specification.published:
            share = np.minimum(self._score[at] / self._weight[at], 1)
            share, answer = np.concatenate([1 - share, share]), np.repeat([0, 1], len(at))
            at = np.tile(at, 2)
            score, weight = answer.astype(float), self._weight[at] * share
            people = self._people[at] * (1 - answer)
        else:
            answer, score, people = self._answer[at], self._score[at], self._people[at]
            weight = self._weight[at] / np.nanmax(self._weight)
        stratum, cluster = (
            np.full(len(at), -1) if column is None else column.index[at]
            for column in (self._strata, self._clusters)
        )
        year, ages = self.year[at].astype(int), self._ages
        return Rows(
            position=at,
            group=group[at],
            cohort=year - ages.listed[at].astype(int),
            earliest=year - ages.oldest[at].astype(int),
            latest=year - ages.youngest[at].astype(int),
            year=year,
            answer=answer,
            score=score,
            weight=weight,
            people=people,
            level=np.array([each.index[at] for each in self._levels], int).reshape(-1, len(at)).T,
            stratum=stratum,
            cluster=cluster,
        )
