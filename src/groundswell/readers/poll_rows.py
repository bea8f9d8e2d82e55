"""The steps that polls and results share: finding the series, and sorting and parsing rows."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from groundswell.errors import InputError, listing, unknown
from groundswell.names import name_key, tidy
from groundswell.readers import limits
from groundswell.readers.cells import words
from groundswell.readers.files import FilePath, opened
from groundswell.readers.poll_columns import (
    Roles,
    choose_subject,
    each_cell,
    find_roles,
    keep_rows,
    plain_text,
    role_cells,
    text_column,
    widen,
)
from groundswell.readers.poll_dates import read_dates
from groundswell.readers.poll_shares import (
    JUNK,
    UNIT_OPTION,
    Shares,
    from_seats,
    parse_share,
    to_percent,
)
from groundswell.readers.poll_tables import COLUMN_OPTION, PollTable, read_table
from groundswell.readers.poll_words import (
    DATE_ROLES,
    NOT_A_SHARE,
    SUBJECT,
    SUMMARY_ROW,
    election_kind,
)

SKIP_OPTION = "skip_bad_rows=True (--skip-bad-rows)"
FIXED_COLUMNS = ("pollster", "start", "end", "sample_size", "date")


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `read_polls`."""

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
class Reading:
    """A table on its way to becoming a frame. ``faults`` holds what is wrong with a row."""

    table: PollTable
    roles: Roles
    options: ReadOptions
    series: list[str]
    asked: list[str]
    faults: dict[int, str] = field(default_factory=dict)


def open_table(path: FilePath, options: ReadOptions) -> Reading:
    """Read a file as far as knowing which columns hold what."""
    if options.unit not in (None, "percent", "fraction", "seats"):
        raise InputError(f"The unit cannot be {options.unit!r}: give {UNIT_OPTION}.")
    named = dict(options.columns or {})
    with opened(
        path, most_bytes=limits.POLL_BYTES, sheet=options.sheet, encoding=options.encoding
    ) as source:
        table = read_table(source, named)
    roles = find_roles(table, named)
    if roles.keys().isdisjoint(DATE_ROLES):
        raise no_column(table, "date")
    if table.cells.empty:
        raise InputError(f"{table.name} has a header but no polls or results under it.")
    where = dict(options.where or {})
    if "pollster" not in roles:
        # A table of results need not have the columns that picked out the polls.
        present = set(map(name_key, table.cells))
        where = {name: value for name, value in where.items() if name_key(name) in present}
    choose_subject(table, where)
    if "series" in roles and "share" in roles and ("series" in named or _is_long(table, roles)):
        widen(table, roles)
    elif "series" in named:
        raise no_column(table, "share")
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
            f"{table.name} has no column of shares from 0 to 100. Its columns are: "
            f"{listing(table.cells)}."
        )
    return Reading(table, roles, options, series, asked)


def _is_long(table: PollTable, roles: Roles) -> bool:
    """A wide table can have columns named Party and Support too, but its polls do not repeat."""
    used = {name for names in roles.values() for name in names}
    poll = [name for role in ("pollster", *DATE_ROLES) for name in roles.get(role, ())]
    others = _share_names(table.cells[[name for name in table.cells if name not in used]])
    return not others or table.cells.duplicated(poll).mean() > 0.3


def _find_series(file: str, name: str, free: list[str], series: list[str]) -> str:
    """Any column without a role may be asked for, but only those of shares are suggested."""
    for column in free:
        if name_key(column) == name_key(name):
            return column
    twins = [column for column in series if words(column).endswith(" " + words(name))]
    if len(twins) > 1:
        raise InputError(
            f"In {file}, {name!r} could be any of: {listing(twins)}. Give one in full."
        )
    raise InputError(f"{file}: {unknown('series', name, series or free)}")


def no_column(table: PollTable, role: str) -> InputError:
    """The error for a table that lacks a role."""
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
    # "Ref" is a party where it holds numbers, and otherwise a column of footnotes.
    plausible = [
        name in samples
        and samples[name].plausible()
        and (samples[name].numeric.any() or words(name) not in ("ref", "refs"))
        for name in cells
    ]
    runs = [
        [name for name, _ in run]
        for kept, run in groupby(zip(cells, plausible, strict=True), key=itemgetter(1))
        if kept
    ]
    return [
        name for run in runs if any(samples[each].numeric.any() for each in run) for name in run
    ]


def _is_mistyped_poll(reading: Reading, row: pd.Series) -> bool:
    """Whether a row without one number names a pollster, a date and something short as a share."""
    firms = {plain_text(row[name] or "") for name in reading.roles.get("pollster", ())} - {""}
    dates = [row[name] or "" for role in DATE_ROLES for name in reading.roles.get(role, ())]
    shares = {plain_text(row[name] or "") for name in reading.series} - {""} - firms
    dated = any(character.isdigit() for character in "".join(dates))
    return (
        bool(firms)
        and dated
        and any(len(text) < 12 and parse_share(text)[1] == JUNK for text in shares)
    )


def sort_rows(reading: Reading) -> tuple[pd.Series, np.ndarray]:
    """Keep only polls and results. Returns their pollsters, and which are elections."""
    table = reading.table
    numeric = np.zeros(len(table.cells), dtype=bool)
    for name in reading.series:
        numeric[~numeric] = Shares.parse(table.cells[name][~numeric]).numeric
    for position in np.flatnonzero(~numeric):
        numeric[position] = _is_mistyped_poll(reading, table.cells.iloc[position])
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


def _share_columns(reading: Reading) -> dict[str, Any]:
    """Each series in percent. A column that cannot be read stays text, unless it was asked for."""
    table = reading.table
    rows = table.cells.index
    parsed = {name: Shares.parse(table.cells[name]) for name in reading.series}
    from_seats(list(parsed.values()), reading.options.unit, table.name)
    doubt = to_percent(list(parsed.values()), reading.options.unit)
    columns: dict[str, Any] = {}
    for (name, shares), doubtful in zip(parsed.items(), doubt.T, strict=True):
        cells, columns[name] = table.cells[name], shares.values
        if doubtful.any():
            row = rows[doubtful.argmax()]
            message = (
                f"Row {row} of {table.name}: the unit of {tidy(cells[row])} in column {name!r} "
                "is ambiguous: it "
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


def without_faults(reading: Reading, frame: pd.DataFrame) -> pd.DataFrame:
    """Skip the rows that cannot be used if the user allows it, or else report the first."""
    table = reading.table
    rows = sorted(row for row in reading.faults if row in frame.index)
    if rows and not reading.options.skip_bad_rows:
        more = f" Other rows at fault: {listing(rows[1:], 8)}." if rows[1:] else ""
        raise InputError(
            f"Row {rows[0]} of {table.name}: {reading.faults[rows[0]]}, or leave such rows out "
            "with "
            f"{SKIP_OPTION}.{more}"
        )
    table.skipped["could not be read"] += len(rows)
    frame = frame.drop(index=rows)
    dated = frame["end"].notna()
    table.skipped["no date"] += int((~dated).sum())
    return frame[dated]


def dates_and_shares(reading: Reading, keep: np.ndarray) -> pd.DataFrame:
    """Dates and shares of the rows kept. Order and unit are settled by all the rows."""
    table, options = reading.table, reading.options
    dates = read_dates(table, reading.roles, day_first=options.day_first, year=options.year)
    reading.faults |= dates.faults
    shares = {
        f"{name} (series)" if name in FIXED_COLUMNS else name: values
        for name, values in _share_columns(reading).items()
    }
    return pd.DataFrame(
        {"start": dates.start, "end": dates.end, **shares}, index=table.cells.index
    )[keep]


def finished(reading: Reading, frame: pd.DataFrame, what: str) -> pd.DataFrame:
    """The frame with its account of skipped rows, or an error if no row is left."""
    table = reading.table
    skipped = dict(+table.skipped)
    if frame.empty:
        reasons = listing(f"{reason} ({count:,})" for reason, count in skipped.items())
        raise InputError(f"{table.name} holds no {what}. Its rows were skipped as: {reasons}.")
    frame = frame.rename_axis("row")
    frame.attrs = {"skipped": skipped, "notes": list(table.notes)}
    return frame
