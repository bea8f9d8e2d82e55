"""Respondents collapsed to cohort by year cells: all that a fit needs of a survey."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from groundswell.cohorts.clusters import DesignEffects, design_effects, numbered
from groundswell.cohorts.columns import Coded
from groundswell.cohorts.grid import YearMap
from groundswell.cohorts.outcome import Outcome
from groundswell.cohorts.respondents import Respondents, Rows
from groundswell.cohorts.specification import Code, Specification
from groundswell.engine.arrays import Floats, Ints
from groundswell.errors import InputError, account, listing

MOST_COHORTS, MOST_YEARS = 260, 160


@dataclass(frozen=True, eq=False)
class Cells:
    """Cells in order of cohort, grid year and level; level 0 is the reference.

    ``counts`` is (cells, answers), Kish-weighted. ``weight`` is the cell's total survey weight.
    """

    cohort: Ints
    year: Ints
    level: Ints
    respondents: Floats
    weight: Floats
    counts: Floats

    @property
    def trials(self) -> Floats:
        """Each cell's effective sample size."""
        return self.counts.sum(axis=1)

    @property
    def age(self) -> Ints:
        """The grid year less the year of birth."""
        return self.year - self.cohort


@dataclass(frozen=True, eq=False)
class Tally:
    """A survey's cells, and what was decided on the way to them. It holds no respondent.

    Attributes
    ----------
    levels, level_labels
        The codes of the adjusted column, reference first, and their labels.
    observations
        Rows with an answer, a weight and a cohort in range, before ``min_cell``.
    cluster_sd
        For each grid year with cells, the sampling error in logits that clustering gives them all.
    """

    specification: Specification
    outcome: Outcome
    year_map: YearMap
    cells: Cells
    levels: tuple[Code, ...]
    level_labels: tuple[str, ...]
    observations: int
    used: int
    dropped: Mapping[str, int]
    notes: tuple[str, ...]
    cluster_sd: tuple[float, ...] = ()

    def keys(self) -> dict[str, Any]:
        """The columns that identify each cell."""
        keys: dict[str, Any] = {"cohort": self.cells.cohort, "year": self.cells.year}
        if self.levels:
            keys[str(self.specification.adjust)] = pd.Index(self.levels)[self.cells.level]
        return keys

    def table(self) -> pd.DataFrame:
        """One row a cell, or for an ordered outcome one row a cell and category."""
        cells, categories = self.cells, self.outcome.categories
        people = cells.respondents
        people = people if (people % 1).any() else people.astype(int)
        table = pd.DataFrame({**self.keys(), "respondents": people, "trials": cells.trials})
        if not categories:
            return table.assign(successes=cells.counts[:, 1])
        table = table.loc[table.index.repeat(len(categories))].reset_index(drop=True)
        return table.assign(category=list(categories) * len(people), successes=cells.counts.ravel())


def tally(respondents: Respondents) -> Tally:
    """Collapse respondents, and check that the cells can be fitted."""
    specification, rows = respondents.specification, respondents.rows
    year_map = YearMap(specification.cadence, tuple(respondents.file_years.tolist()))
    year = year_map(rows.year)
    _check_size(specification, rows, year)

    dropped, notes = dict(respondents.dropped), list(respondents.notes)
    rows_each = 2 if specification.trials else 1
    observations = len(rows) // rows_each
    if specification.min_cell > 1:
        place = numbered(rows.cohort, year)
        kept = np.bincount(place, rows.people)[place] >= specification.min_cell
        if not kept.all():
            reason = f"in cells of fewer than {specification.min_cell}"
            dropped[reason] = int(np.count_nonzero(~kept)) // rows_each
            rows, year = rows.take(kept), year[kept]
    _check_spread(respondents, rows, year, dropped)

    level = np.zeros(len(rows), dtype=int)
    levels: list[Code] = []
    if column := respondents.levels:
        level, levels = _place_levels(column, rows, specification.reference)
        note = f"Estimates are for {column.name} = {column.describe(levels[0])}."
        if blank := int(np.count_nonzero(rows.level < 0)) // rows_each:
            note += f" The {blank:,} rows where it is blank are kept, at that reference level."
        notes.append(note)
    inflation, cluster_sd = np.ones(len(rows)), []
    if specification.cluster:
        effects = design_effects(rows)
        inflation = effects.on_cell
        cluster_sd = effects.shared_sd(rows, year).tolist()
        notes.append(_describe_design(rows, effects))

    cells = _collapse(respondents, rows, year, level, inflation)
    return Tally(
        specification,
        respondents.outcome,
        year_map,
        cells,
        tuple(levels),
        tuple(column.label(code) for code in levels) if column else (),
        observations,
        len(rows) // rows_each,
        dropped,
        tuple(notes),
        tuple(cluster_sd),
    )


def _collapse(source: Respondents, rows: Rows, year: Ints, level: Ints, inflation: Floats) -> Cells:
    cell = numbered(rows.cohort, year, level)
    member = np.empty(cell.max() + 1, dtype=int)
    member[cell] = np.arange(len(cell))
    answers = len(source.outcome.labels)
    counts: Any = np.bincount(cell * answers + rows.answer, rows.weight, len(member) * answers)
    counts = counts.reshape(-1, answers)
    weight = counts.sum(axis=1)
    if not source.specification.trials:
        counts = counts * (weight / np.bincount(cell, rows.weight**2 * inflation))[:, None]
    people = np.bincount(cell, rows.people).astype(float)
    return Cells(rows.cohort[member], year[member], level[member], people, weight, counts)


def _check_size(specification: Specification, rows: Rows, year: Ints) -> None:
    if np.ptp(rows.cohort) >= MOST_COHORTS or np.ptp(year) >= MOST_YEARS:
        raise InputError(
            f"Column {specification.year!r} runs from {rows.year.min()} to {rows.year.max()}, and "
            f"births from {rows.cohort.min()} to {rows.cohort.max()}. The limits are {MOST_YEARS} "
            f"years and {MOST_COHORTS} cohorts. Look for a mistyped year."
        )


def _check_spread(
    respondents: Respondents, rows: Rows, year: Ints, dropped: Mapping[str, int]
) -> None:
    specification, outcome = respondents.specification, respondents.outcome
    item = specification.item
    if not len(rows):
        raise InputError(
            f"There are no usable rows for {item!r} ({account(dropped)}). "
            "Lower min_cell (--min-cell), or use a larger sample."
        )
    if year.min() == year.max():
        years = np.unique(rows.year)
        remedy = "Add other years' surveys" if len(years) == 1 else "Use a shorter cadence"
        raise InputError(
            f"Column {specification.year!r} gives a single survey year for {item!r}, "
            f"{listing(years)}, and cohorts cannot be told from ages in one year. {remedy}."
        )
    if rows.cohort.min() == rows.cohort.max():
        raise InputError(
            f"Every usable row of {item!r} was born in {rows.cohort[0]}. The model needs two "
            "cohorts or more: check the age or cohort column."
        )
    seen = np.bincount(rows.answer, rows.weight, len(outcome.labels)) > 0
    if not seen.all():
        problem = "a category is never seen" if outcome.categories else "it has one value only"
        raise InputError(
            f"No usable row of {item!r} has the answer {outcome.counted[seen.argmin()]}, so "
            f"{problem}. Choose other codes, or use a larger sample."
        )


def _place_levels(column: Coded, rows: Rows, wanted: Code | None) -> tuple[Ints, list[Code]]:
    """Each row's level, and the levels' codes with the reference first."""
    stated = rows.level >= 0
    present = np.unique(rows.level[stated]).tolist()
    if wanted is not None:
        reference = column.codes.index(column.require(wanted, "the reference")[0])
    elif present:
        # The usual level when records begin is the best guess for the blank rows before then.
        earliest = stated & (rows.year == rows.year[stated].min())
        reference = int(np.bincount(rows.level[earliest], rows.people[earliest]).argmax())
    else:
        raise InputError(
            f"Column {column.name!r} is blank in every usable row. Leave out adjust (--adjust)."
        )
    order = [reference, *(level for level in present if level != reference)]
    places = np.zeros(len(column.codes) + 1, dtype=int)
    places[order] = np.arange(len(order))
    level = places[rows.level]

    in_year = np.zeros((len(order), int(np.ptp(rows.year)) + 1), dtype=bool)
    in_year[level, rows.year - rows.year.min()] = True
    linked = np.arange(len(order)) == 0
    for _ in order:
        linked = linked | (in_year & in_year[linked].any(axis=0)).any(axis=1)
    codes = [column.codes[each] for each in order]
    if not linked.all():
        apart = [column.describe(code) for code, ok in zip(codes, linked, strict=True) if not ok]
        raise InputError(
            f"{column.name} = {listing(apart)} never overlaps the reference, "
            f"{column.describe(codes[0])}, in any survey year, so its shift cannot be told from a "
            "real change of opinion. Merge levels, remove those rows, or leave out adjust."
        )
    return level, codes


def _describe_design(rows: Rows, effects: DesignEffects) -> str:
    note = (
        f"The intervals allow for clustering, which multiplies the variance of a year's mean by "
        f"{effects.on_year.min():.2f} to {effects.on_year.max():.2f}, and of a cell by about "
        f"{effects.on_cell.mean():.2f}."
    )
    without = np.setdiff1d(rows.year, rows.year[rows.cluster >= 0]).tolist()
    if without:
        note += f" Years without clusters ({listing(without)}) take the other years' average."
    return note
