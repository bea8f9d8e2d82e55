"""`read_polls` and `read_results`: a table of polls, and the elections in it or beside it."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from groundswell.errors import InputError, listing
from groundswell.names import tidy
from groundswell.readers.cells import words
from groundswell.readers.files import FilePath
from groundswell.readers.poll_checks import impossible_rows
from groundswell.readers.poll_rows import (
    FIXED_COLUMNS,
    SKIP_OPTION,
    dates_and_shares,
    finished,
    no_column,
    open_table,
    sort_rows,
    without_faults,
)
from groundswell.readers.poll_shares import parse_sample_size
from groundswell.readers.poll_table import PollTable, ReadOptions, each_cell, text_column
from groundswell.readers.poll_words import (
    DATE_ROLES,
    SUBJECT,
    WEAKEST_POLLSTER_RANK,
    population_rank,
    role_of,
)


def _sample_sizes(table: PollTable) -> tuple[pd.Series, pd.Series]:
    """Sample sizes, and the population where a cell names it, as in ``1,200 (LV)``."""
    cells = table.role("sample_size")
    parsed = each_cell(cells, parse_sample_size).tolist()
    for row, cell, found in zip(cells.index.tolist(), cells.tolist(), parsed, strict=True):
        if found is None:
            table.faults.setdefault(
                row, f"{tidy(cell)!r} is not a sample size. Correct or clear it"
            )
    sizes = [found[0] if found else np.nan for found in parsed]
    who = [
        found[1] if found and found[1] and population_rank(found[1]) is not None else ""
        for found in parsed
    ]
    return pd.Series(sizes, index=cells.index, dtype=float), pd.Series(
        who, index=cells.index, dtype=object
    )


def _one_row_a_poll(table: PollTable, frame: pd.DataFrame, population: pd.Series) -> pd.DataFrame:
    """Of several rows for one sample, keep the first of those nearest to likely voters.

    Rows are one poll if they share an id or merged cells, or differ in population. Otherwise one
    firm's rows for the same days are different polls.
    """
    repeated = frame[frame.duplicated(["pollster", "start", "end"], keep=False)]
    if repeated.empty or not ("poll_id" in table.roles or table.joined or (population != "").any()):
        return frame
    cells = table.cells.loc[repeated.index]
    ids = table.role("poll_id")[repeated.index]
    subjects = [cells[name] for name in cells if SUBJECT.fullmatch(words(name))]
    keys = zip(
        repeated["pollster"],
        repeated["start"].to_numpy(),
        repeated["end"].to_numpy(),
        *subjects,
        ids,
        strict=True,
    )
    ranks = each_cell(
        population[repeated.index],
        lambda text: 9 if (n := population_rank(text)) is None else n,
        int,
    )
    lacking = (
        repeated[table.asked].isna().all(axis=1) if table.asked else np.zeros(len(ranks), bool)
    )
    polls: dict[tuple[Any, ...], list[tuple[bool, int, int]]] = {}
    for key, *version in zip(keys, lacking, ranks.tolist(), repeated.index, strict=True):
        polls.setdefault(key, []).append(tuple(version))
    spare = []
    for key, versions in polls.items():
        (_, best, _), *others = sorted(versions)
        spare += [row for _, rank, row in others if key[-1] or rank != best or row in table.joined]
    table.skipped["another version of the same poll"] += len(spare)
    return frame.drop(index=spare)


def _check_rows(table: PollTable, frame: pd.DataFrame) -> None:
    """An impossible poll is a fault if the polls are about to be fitted, and else a note."""
    dated = frame[frame["end"].notna()]
    faults = {dated.index[at]: why for at, why in impossible_rows(dated, table.asked).items()}
    if table.asked or table.options.skip_bad_rows:
        table.faults = faults | table.faults
    elif faults:
        table.notes.append(
            f"Rows {listing(faults)} cannot be fitted as they are. In the first, "
            f"{next(iter(faults.values()))}, or use {SKIP_OPTION}."
        )


def _like_the_polls(table: PollTable, frame: pd.DataFrame, polls: np.ndarray) -> pd.DataFrame:
    """Of several results on one day, such as the UK's and Britain's, the one most polls cover."""
    if not polls.any() or not frame["date"].duplicated().any():
        return frame
    cells = table.cells
    likeness = pd.Series(0, index=frame.index)
    for name in cells.columns.difference(table.series):
        texts = text_column(cells[name])
        usual = texts[polls].mode()[0]
        if usual and (texts[polls] == usual).mean() > 0.5:
            likeness += texts[frame.index] == usual
    best = likeness == likeness.groupby(frame["date"]).transform("max")
    table.skipped["a result for another area"] += int((~best).sum())
    return frame[best]


def read_polls(
    path: FilePath,
    *,
    series: Iterable[str] | str | None = None,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, object] | None = None,
    day_first: bool | None = None,
    year: int | None = None,
    unit: str | None = None,
    skip_bad_rows: bool = False,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a table of polls, wide or long, from CSV, a workbook, Parquet or a saved web page.

    Parameters
    ----------
    path
        The file, compressed or not.
    series
        The series about to be fitted. A cell in them that is no share is an error, and so is a
        poll that ends before it starts. The other series are still returned.
    columns
        The names of columns that are not recognised, by role: ``pollster``, ``start``, ``end``,
        ``date``, ``sample_size``, and for a long table ``series`` and ``share``.
    where
        Keep only rows with these values, as in ``{"state": "Ohio"}``.
    day_first
        Whether 03/04/2024 is in April, where no date in the table settles it.
    year
        The year of the latest poll, where dates have none.
    unit
        ``"percent"`` or ``"fraction"``: what shares up to 1 are, where the table leaves it open.
        ``"seats"`` makes each figure a percentage of its row's total.
    skip_bad_rows
        Count and leave out rows that cannot be read, instead of stopping at the first.
    sheet
        The sheet, table or zipped file: a name, a number from 1, or numbers to stack (``"2,3"``).
    encoding
        The text encoding, where it is not UTF-8, UTF-16 or Windows-1252.

    Returns
    -------
    pandas.DataFrame
        ``pollster``, ``start``, ``end``, ``sample_size``, the series in percent, then other columns
        as text, indexed by row number in the file. ``attrs`` holds ``skipped`` (rows by reason),
        ``election_rows`` (see `read_results`), ``series`` and ``notes``.
    """
    options = ReadOptions(
        series, columns, where, day_first, year, unit, skip_bad_rows, sheet, encoding
    )
    table = open_table(path, options)
    roles = table.roles
    if "pollster" not in roles:
        raise no_column(table, "pollster")
    pollsters, elections = sort_rows(table)
    table.skipped["election result"] += int(elections.sum())
    frame = dates_and_shares(table, ~elections)
    names = frame.columns[2:].tolist()
    sizes, population = _sample_sizes(table)
    frame.insert(0, "pollster", pollsters.astype(str))
    frame.insert(3, "sample_size", sizes)
    _check_rows(table, frame)
    frame = without_faults(table, frame)
    if "population" in roles:
        population = text_column(table.role("population"))
    frame = _one_row_a_poll(table, frame, population)

    read = {*table.series, *roles["pollster"][:1], *table.named("sample_size", *DATE_ROLES)}
    extras = {name: text_column(table.cells[name]) for name in table.cells if name not in read}
    if "population" not in roles:
        extras.setdefault("population", population)
    extras = {
        name: texts
        for name, texts in extras.items()
        if (texts != "").any() and name.lower() not in FIXED_COLUMNS
    }
    frame = frame.join(
        pd.DataFrame({name: texts.astype(str).where(texts != "") for name, texts in extras.items()})
    )
    frame = finished(table, frame, "polls")
    frame.attrs |= {"election_rows": int(elections.sum()), "series": names}
    return frame


def read_results(path: FilePath, **options: Any) -> pd.DataFrame:
    """Read election results: a table of dates and shares, or the election rows of a poll table.

    Takes the options of `read_polls`.

    Returns
    -------
    pandas.DataFrame
        ``date``, then the series in percent, indexed by row number in the file.
    """
    table = open_table(path, ReadOptions(**options))
    _, elections = sort_rows(table)
    # A column named Source can hold pollsters, or whoever published the results.
    sources = [role_of(name) for name in table.roles.get("pollster", ())]
    if not elections.any() and all(
        found and found[1] == WEAKEST_POLLSTER_RANK for found in sources
    ):
        elections[:] = True
    elif not elections.any():
        raise InputError(
            f"{table.name} lists polls, but no row has 'Election' or the like as its "
            "pollster. Give the results as a table with a date and one column a series."
        )
    table.skipped["poll"] += int((~elections).sum())
    frame = dates_and_shares(table, elections)
    for row in frame.index[frame["end"].isna()]:
        table.faults.setdefault(row, "the result has no date. Fill it in")
    frame = without_faults(table, frame).drop(columns="start").rename(columns={"end": "date"})
    return finished(table, _like_the_polls(table, frame, ~elections), "results")
