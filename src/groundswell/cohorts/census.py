"""A user's counts of people by year, age and group, checked and matched to a survey."""

import os
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from groundswell.bands import is_total, parse_bands, people_at
from groundswell.cohorts.columns import AGES, YEARS, Coded, Columns
from groundswell.cohorts.population import Population
from groundswell.cohorts.specification import Code, plain
from groundswell.engine.arrays import Floats, Ints
from groundswell.errors import InputError, listing
from groundswell.readers.survey import read_survey

Counts: TypeAlias = pd.DataFrame | str | os.PathLike[str]
_COUNT_NAMES = ("count", "population", "n", "people", "persons")


class Census:
    """The rows of a population's table, with their levels in the survey's own codes.

    Rows for all ages together are left out. Columns that are not among the groups, such as a sex
    that the fit ignores, are summed over.
    """

    def __init__(self, counts: Counts, groups: Sequence[Coded] = ()) -> None:
        try:
            self._read(
                read_survey(counts) if isinstance(counts, str | os.PathLike) else counts, groups
            )
        except InputError as error:
            raise InputError(f"In the population: {error}") from None

    def _read(self, table: pd.DataFrame, groups: Sequence[Coded]) -> None:
        columns = Columns(table, {})
        count = next((name for name in _COUNT_NAMES if name in columns), "count")
        needed = ["year", "age", *(str(group.name) for group in groups), count]
        if absent := [name for name in needed if name not in columns]:
            raise InputError(
                f"There is no column {listing(map(repr, absent))}. Give the columns "
                f"{listing(needed)}; it has {listing(table.columns)}."
            )
        if not len(table):
            raise InputError("There are no rows. Give a count for each year and age.")
        year, people = columns.years("year", "years", *YEARS), columns.numbers(count, "counts")
        age, levels = columns.coded("age"), [columns.coded(str(group.name)) for group in groups]
        blanks = [np.isnan(year), *(each.index < 0 for each in (age, *levels)), np.isnan(people)]
        for name, blank in zip(needed, blanks, strict=True):
            if blank.any():
                raise InputError(
                    f"Column {name!r} is blank in row {columns.row(int(blank.argmax()))}. "
                    "Fill it in, or remove the row if it stands for nobody."
                )
        named = {columns.resolve(name) for name in needed}
        # Other columns of levels tell rows apart. Other columns of measurements do not.
        others = [
            column
            for name in table.columns
            if name not in named and 2 * len((column := columns.coded(name)).codes) <= len(table)
        ]
        kept = np.ones(len(table), dtype=bool)
        for column in (age, *others):
            totals = [is_total(column.label(code)) for code in column.codes]
            if not all(totals):
                kept &= ~np.array([*totals, False])[column.index]
        for survey, own in zip(groups, levels, strict=True):
            kept &= ~_totals(survey, own, people)[own.index]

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
            )

    def populations(self, years: Ints, ages: Ints) -> dict[tuple[Code, ...], Population]:
        """Each group's counts at those of a survey's ages that the table has."""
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
        # A group of nobody weighs nothing, but its own tables still need a make-up by age.
        counts = np.concatenate([counts, [0 * total]]) + 1e-12 * total
        found = (Population(known, ages, each, counted=True) for each in counts)
        return dict(zip([*self.keys, NOBODY], found, strict=True))


NOBODY: Any = None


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
    sums = np.bincount(own.index, people, len(own.codes))
    half = np.isclose(sums, sums.sum() / 2, rtol=0.002) & (len(sums) > 2)
    named = [is_total(own.label(code)) for code in own.codes]
    return (half | named) & [not _in_survey(survey, own, code) for code in own.codes]


def _in_survey(survey: Coded, own: Coded, code: Code) -> list[Code]:
    # A label is surer than a code, which another file may have given to another level.
    return survey.find(own.label(code)) or survey.find(code)


def _match(
    groups: Sequence[Coded], levels: Sequence[Coded], kept: Ints
) -> tuple[list[tuple[Code, ...]], Ints]:
    """The combinations of levels that occur, and which is each kept row's."""
    columns = []
    for survey, own in zip(groups, levels, strict=True):
        used = [own.codes[k] for k in np.unique(own.index[kept])]
        found = {code: _in_survey(survey, own, code) for code in used}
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
        codes = [(found.get(code) or [code])[0] for code in own.codes]
        columns.append(np.array(codes, dtype=object)[own.index[kept]])
    if not columns:
        return [()], np.zeros(np.count_nonzero(kept), dtype=int)
    group, keys = pd.MultiIndex.from_arrays(columns).factorize()
    return [tuple(map(plain, key)) for key in keys], group
