"""A user's counts of people by year, age and group, checked and matched to a survey."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from groundswell.bands import is_total, parse_bands, people_at
from groundswell.cohorts.columns import AGES, YEARS, Coded, Columns
from groundswell.cohorts.grouping import GroupColumns
from groundswell.cohorts.population import Population
from groundswell.cohorts.respondents import Screened
from groundswell.cohorts.specification import Code, plain
from groundswell.engine.arrays import Floats, Ints, Mask
from groundswell.errors import InputError, listing
from groundswell.names import name_key
from groundswell.readers.frames import as_frame
from groundswell.readers.survey import read_survey

Counts: TypeAlias = pd.DataFrame | str | os.PathLike[str]
_COUNT_NAMES = ("count", "population", "n", "people", "persons")


class Census:
    """The rows of a population's table, with their levels in the survey's own codes.

    Rows for totals are left out, and so are those that the fit's ``where`` would leave out. Other
    columns, such as a sex that the fit ignores, are summed over.

    Attributes
    ----------
    lacking
        The columns of groups that the table does not have.
    """

    def __init__(self, counts: Counts, survey: Screened, by: GroupColumns | None = None) -> None:
        try:
            table = read_survey(counts) if isinstance(counts, str | os.PathLike) else counts
            self._read(as_frame(table), survey, by.columns if by else ())
        except InputError as error:
            raise InputError(f"In the population: {error}") from None

    def _read(self, table: pd.DataFrame, survey: Screened, by: Sequence[Coded]) -> None:
        if not isinstance(table, pd.DataFrame):
            raise InputError(
                f"It is a {type(table).__name__}. Give a data frame, or a file's path."
            )
        columns = Columns(table, {})
        groups = [column for column in by if column.name in columns]
        self.lacking = [column.name for column in by if column.name not in columns]
        needed, others = _roles(table, survey, [column.name for column in groups], self.lacking)
        if not len(table):
            raise InputError("There are no rows. Give a count for each year and age.")
        year = columns.years(needed[0], "years", *YEARS)
        people = columns.numbers(needed[-1], "counts")
        age, *levels = map(columns.coded, needed[1:-1])
        kept = _where(columns, survey, ignored=needed[:2])
        blanks = [np.isnan(year), *(each.index < 0 for each in (age, *levels)), np.isnan(people)]
        for name, blank in zip(needed, blanks, strict=True):
            if (blank & kept).any():
                raise InputError(
                    f"Column {name!r} is blank in row {columns.row(int((blank & kept).argmax()))}. "
                    "Fill it in, or remove the row if it stands for nobody."
                )
        for column in (age, *others):
            totals = [is_total(column.label(code)) for code in column.codes]
            if not all(totals):
                kept &= ~np.array([*totals, False])[column.index]
        for theirs, own in zip(groups, levels, strict=True):
            kept &= ~_totals(theirs, own, np.where(kept, people, 0))[own.index]

        if not kept.any():
            raise InputError("Every row is a total. Give a count for each age and level.")
        self._spread = _spread_over_ages(age)
        self.keys, group = _match(groups, levels, kept)
        self._year, self._people = year[kept].astype(int), people[kept]
        self._band, self._group = age.index[kept], group
        places = np.column_stack([self._year, group, *(each.index[kept] for each in others)])
        self._refuse_repeats(places, columns, np.flatnonzero(kept))

    def _refuse_repeats(self, places: Ints, columns: Columns, rows: Ints) -> None:
        inside = self._spread > 0
        low, high = inside.argmax(axis=1), inside.shape[1] - 1 - inside[:, ::-1].argmax(axis=1)
        order = np.lexsort([low[self._band], *places.T])
        same = (places[order[1:]] == places[order[:-1]]).all(axis=1)
        overlap = same & (low[self._band[order[1:]]] <= high[self._band[order[:-1]]])
        if overlap.any():
            first, second = sorted(order[overlap.argmax() :][:2])
            age = max(low[self._band[[first, second]]])
            raise InputError(
                f"The count of age {age} in {self._year[first]} is repeated, in rows "
                f"{columns.row(rows[first])} and {columns.row(rows[second])}. Give each year, age "
                "and group once: add such rows up, or remove a duplicate or an overlapping band."
                + f" There is no column {listing(map(repr, self.lacking))} to tell them apart."
                * bool(self.lacking)
            )

    def on(self, years: Ints, ages: Ints) -> dict[tuple[Code, ...], Population]:
        """The counts of each group that has any, at those of a survey's ages that the table has."""
        known, row = np.unique(self._year, return_inverse=True)
        by_band = np.zeros((len(self.keys), len(known), len(self._spread)))
        np.add.at(by_band, (self._group, row, self._band), self._people)
        counts = by_band @ self._spread
        if (
            known[0] > years[-1]
            or known[-1] < years[0]
            or not len(Population(known, ages, counts[0], True).covers(years))
        ):
            raise InputError(
                f"The population has no years in common with the survey: it runs from {known[0]} "
                f"to {known[-1]}, and the survey from {years[0]} to {years[-1]}. Give counts for "
                "the survey's years."
            )
        present = np.flatnonzero(counts.sum(axis=(0, 1)))
        if not len(shared := np.intersect1d(present, ages)):
            has = f"ages {present[0]} to {present[-1]}" if len(present) else "counts of zero only"
            raise InputError(
                f"The population has no ages in common with the survey: it has {has}, and the "
                f"survey {ages[0]} to {ages[-1]}. Give counts for the survey's ages."
            )
        ages = np.arange(shared[0], shared[-1] + 1)
        total = (counts := counts[..., ages]).sum(axis=0)
        if (empty := total.sum(axis=1) == 0).any():
            raise InputError(
                f"The population has nobody aged {ages[0]} to {ages[-1]} in "
                f"{listing(known[empty])}. Give those counts, or remove the year."
            )
        return {
            key: Population(known, ages, each, counted=True)
            for key, each in zip(self.keys, counts, strict=True)
            if each.any()
        }


def _roles(
    table: pd.DataFrame, survey: Screened, groups: list[str], lacking: list[str]
) -> tuple[list[str], list[Coded]]:
    """The names of the year, age, groups and count, and the other columns that tell rows apart."""
    columns, chosen = Columns(table, {}), survey.specification
    year, age, count = (
        str(next((name for name in names if name and name in columns), names[0]))
        for names in (["year", chosen.year], ["age", chosen.age], _COUNT_NAMES)
    )
    needed = [year, age, *groups, count]
    if absent := [name for name in needed if name not in columns]:
        raise InputError(
            f"There is no column {listing(map(repr, absent))}. Give the columns "
            f"{listing([year, age, *groups, *lacking, count])}; it has {listing(table.columns)}."
        )
    named = set(map(columns.resolve, needed))
    rest = (columns.coded(name) for name in table.columns if name not in named)
    # A column of measurements has too many values to be one of levels.
    others = [column for column in rest if 2 * len(column.codes) <= len(table)]
    # A column that the survey does not know may be one of its own, under another name.
    foreign = [c.name for c in others if len(c.codes) > 1 and c.name not in survey.columns]
    if lacking and foreign:
        raise InputError(
            f"There is no column {listing(map(repr, lacking))}. If {listing(map(repr, foreign))} "
            "is that column, rename it. If not, add up its rows."
        )
    return needed, others


def _where(columns: Columns, survey: Screened, ignored: Sequence[str]) -> Mask:
    """The rows of the people whom the fit's ``where`` picks, as far as the table can tell."""
    kept = np.ones(len(columns.cleaned(ignored[0])), dtype=bool)
    for name, wanted in survey.specification.where.items():
        if name in columns and "*" not in wanted and name_key(name) not in map(name_key, ignored):
            theirs, own = survey.columns.coded(name), columns.coded(name)
            found = [_in_survey(theirs, own, code) for code in own.codes]
            _refuse_unmatched(theirs, own, dict(zip(own.codes, found, strict=True)))
            kept &= np.array([*map(bool, found), False])[own.index]
    return kept


def _spread_over_ages(age: Coded) -> Floats:
    """The share of each label's people that has each age from 0: (labels, ages)."""
    every, texts = np.arange(AGES[1] + 1), [age.label(code) for code in age.codes]
    shares = np.zeros((len(texts), len(every)))
    for row, text, band in zip(shares, texts, parse_bands(texts), strict=True):
        if (band is None and not is_total(text)) or (band and (band.low or 0) > AGES[1]):
            raise InputError(
                f"Column {age.name!r} holds {text!r}, which is no age or band of ages. "
                "Write them as 34, 18-29 or 65+."
            )
        low, high = band or (None, None)
        inside = (every >= (low or 0)) & (every <= (AGES[1] if high is None else high))
        row[inside] = people_at(every[inside]) / people_at(every[inside]).sum()
    return shares


def _totals(survey: Coded, own: Coded, people: Floats) -> Any:
    """Which levels stand for all the others: by their name or, like "Both sexes", their count."""
    sums = np.bincount(own.index + 1, people, len(own.codes) + 1)[1:]
    half = np.isclose(sums, sums.sum() / 2, rtol=0.002) & (len(sums) > 2)
    named = [is_total(own.label(code)) for code in own.codes]
    return (half | named) & [not _in_survey(survey, own, code) for code in own.codes]


def _in_survey(survey: Coded, own: Coded, code: Code) -> list[Code]:
    # A label is surer than a code, which another file may have given to another level.
    return survey.find(own.label(code)) or survey.find(code)


def _refuse_unmatched(survey: Coded, own: Coded, found: Mapping[Code, list[Code]]) -> None:
    """A level that only one side has may be real. One on each side is likely the same level."""
    strays = [code for code, match in found.items() if not match]
    matched = {match[0] for match in found.values() if match}
    if strays and (lost := [code for code in survey.codes if code not in matched]):
        raise InputError(
            f"Column {own.name!r} holds {listing(map(repr, strays))}, which match nothing in "
            f"the survey, and lacks the survey's {listing(map(survey.describe, lost))}. Use "
            "the survey's codes, and a count of 0 for a level of nobody. Or name the survey's "
            f"codes, with labels={{{survey.name!r}: {{{lost[0]!r}: ...}}}} "
            f"(--label {survey.name}:{lost[0]}=...)."
        )


def _match(
    groups: Sequence[Coded], levels: Sequence[Coded], kept: Mask
) -> tuple[list[tuple[Code, ...]], Ints]:
    """The combinations of levels that occur, and which is each kept row's."""
    columns = []
    for survey, own in zip(groups, levels, strict=True):
        used = [own.codes[k] for k in np.unique(own.index[kept])]
        found = {code: _in_survey(survey, own, code) for code in used}
        _refuse_unmatched(survey, own, found)
        codes = [(found.get(code) or [code])[0] for code in own.codes]
        columns.append(np.array(codes, dtype=object)[own.index[kept]])
    if not columns:
        return [()], np.zeros(np.count_nonzero(kept), dtype=int)
    group, keys = pd.MultiIndex.from_arrays(columns).factorize()
    return [tuple(map(plain, key)) for key in keys], group
