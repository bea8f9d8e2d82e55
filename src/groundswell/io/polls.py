"""`read_polls` and `read_results`: a table of polls, and the elections in it or beside it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from groundswell.errors import InputError, listing, unknown
from groundswell.io import limits
from groundswell.io.cells import same_spelling, tidy, words
from groundswell.io.files import FilePath, opened
from groundswell.io.poll_columns import (
    Roles,
    choose_subject,
    each_cell,
    find_roles,
    keep_rows,
    role_cells,
    text_column,
    widen,
)
from groundswell.io.poll_dates import read_dates
from groundswell.io.poll_shares import (
    JUNK,
    UNIT_OPTION,
    Shares,
    parse_sample_size,
    to_percent,
)
from groundswell.io.poll_tables import COLUMN_OPTION, PollTable, read_table
from groundswell.io.poll_words import (
    DATE_ROLES,
    NOT_A_SHARE,
    SUBJECT,
    SUMMARY_ROW,
    election_kind,
    population_rank,
)

_SKIP_OPTION = "skip_bad_rows=True (--skip-bad-rows)"
_FIXED = ("pollster", "start", "end", "sample_size", "date")


@dataclass(frozen=True)
class _Options:
    series: Iterable[str] | str | None = None
    columns: Mapping[str, str] | None = None
    where: Mapping[str, object] | None = None
    day_first: bool | None = None
    year: int | None = None
    unit: str | None = None
    skip_bad_rows: bool = False
    sheet: str | int | None = None
    encoding: str | None = None


@dataclass
class _Reading:
    """A table on its way to becoming a frame. ``faults`` holds what is wrong with a row."""

    table: PollTable
    roles: Roles
    options: _Options
    series: list[str]
    asked: list[str]
    faults: dict[int, str] = field(default_factory=dict)


def _open(path: FilePath, options: _Options) -> _Reading:
    if options.unit not in (None, "percent", "fraction"):
        raise InputError(f"The unit cannot be {options.unit!r}: give {UNIT_OPTION}.")
    named = dict(options.columns or {})
    with opened(
        path, most_bytes=limits.POLL_BYTES, sheet=options.sheet, encoding=options.encoding
    ) as source:
        table = read_table(source, named)
    roles = find_roles(table, named)
    if roles.keys().isdisjoint(DATE_ROLES):
        raise _no_column(table, "date")
    if table.cells.empty:
        raise InputError(f"{table.name} has a header but no polls or results under it.")
    choose_subject(table, options.where or {})
    if "series" in roles and "share" in roles:
        widen(table, roles)
    elif "series" in named:
        raise _no_column(table, "share")
    else:
        roles.pop("series", None)
        roles.pop("share", None)
    used = {name for names in roles.values() for name in names}
    free = roles.get("wide") or [name for name in table.cells if name not in used]
    series = free if "wide" in roles else _share_names(table.cells[free])
    wanted = [options.series] if isinstance(options.series, str) else options.series or ()
    asked = [_find_series(table.name, name, free, series) for name in wanted]
    series = [name for name in free if name in series or name in asked]
    if not series:
        raise InputError(
            f"{table.name} has no column of shares. Its columns are: {listing(table.cells)}."
        )
    return _Reading(table, roles, options, series, asked)


def _find_series(file: str, name: str, free: list[str], series: list[str]) -> str:
    """Any column without a role may be asked for, but only those of shares are suggested."""
    for column in free:
        if same_spelling(column) == same_spelling(name):
            return column
    twins = [column for column in series if words(column).endswith(" " + words(name))]
    if len(twins) > 1:
        raise InputError(
            f"In {file}, {name!r} could be any of: {listing(twins)}. Give one in full."
        )
    raise InputError(f"{file}: {unknown('series', name, series or free)}")


def _no_column(table: PollTable, role: str) -> InputError:
    return InputError(
        f"{table.name} has no {role} column among: {listing(table.cells, 20)}. Add one, or name it "
        f"with {COLUMN_OPTION.format(role)}."
    )


def _share_names(cells: pd.DataFrame) -> list[str]:
    """The columns that hold shares, and the empty ones next to them."""
    samples = {
        name: Shares.parse(cells[name].drop_duplicates().iloc[:200])
        for name in cells
        if not NOT_A_SHARE.fullmatch(words(name)) and not SUBJECT.fullmatch(words(name))
    }
    plausible = [name in samples and samples[name].plausible() for name in cells]
    runs = [
        [name for name, _ in run]
        for kept, run in groupby(zip(cells, plausible, strict=True), key=itemgetter(1))
        if kept
    ]
    return [
        name for run in runs if any(samples[each].numeric.any() for each in run) for name in run
    ]


def _sort_rows(reading: _Reading) -> tuple[pd.Series, np.ndarray]:
    """Drop the rows that are neither polls nor results. Returns pollsters, and which are elections."""
    table = reading.table
    numeric = np.zeros(len(table.cells), dtype=bool)
    for name in reading.series:
        numeric[~numeric] = Shares.parse(table.cells[name][~numeric]).numeric
    keep_rows(table, numeric, "no shares (an event or a note)")
    first_cells = [role_cells(table, reading.roles, "pollster"), table.cells.iloc[:, 0]]
    summary = [
        each_cell(
            cells,
            lambda cell: bool(cell[:1].isalpha() and SUMMARY_ROW.fullmatch(words(cell))),
            bool,
        )
        for cells in first_cells
    ]
    keep_rows(table, ~(summary[0] | summary[1]), "total or average")
    pollsters = text_column(role_cells(table, reading.roles, "pollster"))
    kinds = each_cell(pollsters, election_kind)
    # Where no pollster is named, the word "Election" may stand in any cell.
    nameless = (pollsters == "").to_numpy()
    if "pollster" in reading.roles and nameless.any():
        for position in np.flatnonzero(nameless):
            cells = table.cells.iloc[position].dropna()
            kinds[position] = next(filter(None, map(election_kind, cells)), None)
    other = kinds == "other"
    keep_rows(table, ~other, "local or European election")
    return pollsters[~other], kinds[~other] == "main"


def _share_columns(reading: _Reading) -> dict[str, Any]:
    """Each series in percent. A column that cannot be read stays text, unless it was asked for."""
    table = reading.table
    rows = table.cells.index
    parsed = {name: Shares.parse(table.cells[name]) for name in reading.series}
    doubt = to_percent(list(parsed.values()), reading.options.unit)
    columns: dict[str, Any] = {}
    for (name, shares), doubtful in zip(parsed.items(), doubt.T, strict=True):
        cells, columns[name] = table.cells[name], shares.values
        if doubtful.any():
            row = rows[doubtful.argmax()]
            message = (
                f"Row {row} of {table.name}: the unit of {tidy(cells[row])} in column {name!r} is ambiguous: it "
                f"could be percent or a fraction. Say which with {UNIT_OPTION}."
            )
            if name in reading.asked or not reading.asked:
                raise InputError(message)
            table.notes.append(message)
            columns[name] = [
                f"{value:g} (unit unknown)" if value == value else None for value in shares.values
            ]
            continue
        junk = {row: tidy(cells[row]) for row in rows[shares.kinds == JUNK]}
        if name in reading.asked:
            for row, text in junk.items():
                reading.faults.setdefault(
                    row, f"{text!r} in column {name!r} is not a share. Correct or clear it"
                )
        elif junk:
            shown = listing((f"{text!r} in row {row}" for row, text in junk.items()), 3)
            stray = all(re.fullmatch(r"\d{4}-\d\d-\d\d", text) for text in junk.values())
            if stray or reading.options.skip_bad_rows:
                table.notes.append(f"Left blank in column {name!r}, as no share: {shown}.")
            else:
                table.notes.append(f"Column {name!r} cannot be fitted, as it holds {shown}.")
                mixed = [
                    junk.get(row, value)
                    for row, value in zip(rows, shares.values.tolist(), strict=True)
                ]
                columns[name] = np.array(mixed, dtype=object)
    return columns


def _without_faults(reading: _Reading, frame: pd.DataFrame) -> pd.DataFrame:
    """Skip the rows that cannot be used if the user allows it, or else report the first."""
    table = reading.table
    rows = sorted(row for row in reading.faults if row in frame.index)
    if rows and not reading.options.skip_bad_rows:
        more = f" Other rows at fault: {listing(rows[1:], 8)}." if rows[1:] else ""
        raise InputError(
            f"Row {rows[0]} of {table.name}: {reading.faults[rows[0]]}, or leave such rows out with "
            f"{_SKIP_OPTION}.{more}"
        )
    table.skipped["could not be read"] += len(rows)
    frame = frame.drop(index=rows)
    dated = frame["end"].notna()
    table.skipped["no date"] += int((~dated).sum())
    return frame[dated]


def _frame(reading: _Reading, keep: np.ndarray) -> pd.DataFrame:
    """Dates and shares of the rows kept. Order and unit are settled by all the rows."""
    table, options = reading.table, reading.options
    dates = read_dates(table, reading.roles, day_first=options.day_first, year=options.year)
    reading.faults |= dates.faults
    shares = {
        f"{name} (series)" if name in _FIXED else name: values
        for name, values in _share_columns(reading).items()
    }
    return pd.DataFrame(
        {"start": dates.start, "end": dates.end, **shares}, index=table.cells.index
    )[keep]


def _sample_sizes(reading: _Reading) -> tuple[pd.Series, pd.Series]:
    """Sample sizes, and the population where a cell names it, as in ``1,200 (LV)``."""
    cells = role_cells(reading.table, reading.roles, "sample_size")
    parsed = each_cell(cells, parse_sample_size).tolist()
    for row, cell, found in zip(cells.index.tolist(), cells.tolist(), parsed, strict=True):
        if found is None:
            reading.faults.setdefault(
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


def _one_row_a_poll(reading: _Reading, frame: pd.DataFrame, population: pd.Series) -> pd.DataFrame:
    """Of several rows for one sample, keep the first of those nearest to likely voters.

    Rows are one poll if they share an id or merged cells, or differ in population. Otherwise one
    firm's rows for the same days are different polls.
    """
    table = reading.table
    repeated = frame[frame.duplicated(["pollster", "start", "end"], keep=False)]
    if repeated.empty or not (
        "poll_id" in reading.roles or table.joined or (population != "").any()
    ):
        return frame
    cells = table.cells.loc[repeated.index]
    ids = role_cells(table, reading.roles, "poll_id")[repeated.index]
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
        repeated[reading.asked].isna().all(axis=1) if reading.asked else np.zeros(len(ranks), bool)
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


def _finished(reading: _Reading, frame: pd.DataFrame, what: str) -> pd.DataFrame:
    table = reading.table
    skipped = dict(+table.skipped)
    if frame.empty:
        reasons = listing(f"{reason} ({count:,})" for reason, count in skipped.items())
        raise InputError(f"{table.name} holds no {what}. Its rows were skipped as: {reasons}.")
    frame = frame.rename_axis("row")
    frame.attrs = {"skipped": skipped, "notes": list(table.notes)}
    return frame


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
    options = _Options(
        series, columns, where, day_first, year, unit, skip_bad_rows, sheet, encoding
    )
    reading = _open(path, options)
    table, roles = reading.table, reading.roles
    if "pollster" not in roles:
        raise _no_column(table, "pollster")
    pollsters, elections = _sort_rows(reading)
    table.skipped["election result"] += int(elections.sum())
    frame = _frame(reading, ~elections)
    names = frame.columns[2:].tolist()
    sizes, population = _sample_sizes(reading)
    frame.insert(0, "pollster", pollsters.astype(str))
    frame.insert(3, "sample_size", sizes)
    for row in frame.index[(frame["pollster"] == "") & frame["end"].notna()]:
        reading.faults.setdefault(
            row, f"no pollster is named in column {roles['pollster'][0]!r}. Fill it in"
        )
    backwards = frame.index[frame["end"] < frame["start"]]
    if reading.asked or skip_bad_rows:
        for row in backwards:
            start, end = frame.loc[row, ["start", "end"]]
            reading.faults[row] = (
                f"the poll ends ({end:%Y-%m-%d}) before it starts ({start:%Y-%m-%d}). Correct the dates"
            )
    elif len(backwards):
        table.notes.append(
            f"Polls end before they start in rows {listing(backwards)}: correct them, or use {_SKIP_OPTION}."
        )
    frame = _without_faults(reading, frame)
    if "population" in roles:
        population = text_column(role_cells(table, roles, "population"))
    frame = _one_row_a_poll(reading, frame, population)

    read = {*reading.series, *roles["pollster"][:1], *roles.get("sample_size", ())}
    read |= {name for role in DATE_ROLES for name in roles.get(role, ())}
    extras = {name: text_column(table.cells[name]) for name in table.cells if name not in read}
    if "population" not in roles:
        extras.setdefault("population", population)
    extras = {
        name: texts
        for name, texts in extras.items()
        if (texts != "").any() and name.lower() not in _FIXED
    }
    frame = frame.join(
        pd.DataFrame({name: texts.astype(str).where(texts != "") for name, texts in extras.items()})
    )
    frame = _finished(reading, frame, "polls")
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
    reading = _open(path, _Options(**options))
    _, elections = _sort_rows(reading)
    if "pollster" not in reading.roles:
        elections[:] = True
    elif not elections.any():
        raise InputError(
            f"{reading.table.name} lists polls, but no row has 'Election' or the like as its pollster. "
            "Give the results as a table with a date and one column a series."
        )
    reading.table.skipped["poll"] += int((~elections).sum())
    frame = _frame(reading, elections)
    for row in frame.index[frame["end"].isna()]:
        reading.faults.setdefault(row, "the result has no date. Fill it in")
    frame = _without_faults(reading, frame).drop(columns="start").rename(columns={"end": "date"})
    return _finished(reading, frame, "results")
