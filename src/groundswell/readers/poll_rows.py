"""The steps that polls and results share: finding the series, and sorting and parsing rows."""

import re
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
from groundswell.readers.poll_columns import choose_subject, find_roles, widen
from groundswell.readers.poll_dates import read_dates
from groundswell.readers.poll_grids import read_cells
from groundswell.readers.poll_shares import JUNK, Shares, from_seats, parse_share, to_percent
from groundswell.readers.poll_table import (
    COLUMN_OPTION,
    PollTable,
    ReadOptions,
    each_cell,
    plain_text,
    text_column,
)
from groundswell.readers.poll_words import (
    DATE_ROLES,
    NOT_A_SHARE,
    SUBJECT,
    SUMMARY_ROW,
    election_kind,
)

UNIT_OPTION = "unit='percent' or 'fraction' (--unit)"
SKIP_OPTION = "skip_bad_rows=True (--skip-bad-rows)"
FIXED_COLUMNS = ("pollster", "start", "end", "sample_size", "date")


def open_table(path: FilePath, options: ReadOptions) -> PollTable:
    """Read a file as far as knowing which columns hold what."""
    if options.unit not in (None, "percent", "fraction", "seats"):
        raise InputError(f"The unit cannot be {options.unit!r}: give {UNIT_OPTION}.")
    named = dict(options.columns or {})
    with opened(
        path, most_bytes=limits.POLL_BYTES, sheet=options.sheet, encoding=options.encoding
    ) as source:
        read_cells(table := PollTable(source.name, options), source)
    roles = table.roles = find_roles(table.cells, named)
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
    if "series" in roles and "share" in roles and ("series" in named or _is_long(table)):
        widen(table)
    elif "series" in named:
        raise no_column(table, "share")
    else:
        roles.pop("series", None)
        roles.pop("share", None)
    free = table.series or table.unnamed()
    series = table.series or _share_names(table.cells[free])
    wanted = [options.series] if isinstance(options.series, str) else options.series or ()
    table.asked = [_find_series(table.name, name, free, series) for name in wanted]
    table.series = [name for name in free if name in series or name in table.asked]
    if not table.series:
        raise InputError(
            f"{table.name} has no column of shares from 0 to 100. Its columns are: "
            f"{listing(table.cells)}."
        )
    return table


def _is_long(table: PollTable) -> bool:
    """A wide table can have columns named Party and Support too, but its polls do not repeat."""
    repeated = table.cells.duplicated(table.named("pollster", *DATE_ROLES))
    return repeated.mean() > 0.3 or not _share_names(table.cells[table.unnamed()])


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


def _is_mistyped_poll(table: PollTable, row: pd.Series) -> bool:
    """Whether a row without one number names a pollster, a date and something short as a share."""
    firms = {plain_text(row[name] or "") for name in table.named("pollster")} - {""}
    dates = [row[name] or "" for name in table.named(*DATE_ROLES)]
    shares = {plain_text(row[name] or "") for name in table.series} - {""} - firms
    dated = any(character.isdigit() for character in "".join(dates))
    return (
        bool(firms)
        and dated
        and any(len(text) < 12 and parse_share(text)[1] == JUNK for text in shares)
    )


def _is_summary(cell: str) -> bool:
    return cell[:1].isalpha() and SUMMARY_ROW.fullmatch(words(cell)) is not None


def sort_rows(table: PollTable) -> tuple[pd.Series, np.ndarray]:
    """Keep only polls and results. Returns their pollsters, and which are elections."""
    numeric = np.zeros(len(table.cells), dtype=bool)
    for name in table.series:
        numeric[~numeric] = Shares.parse(table.cells[name][~numeric]).numeric
    for position in np.flatnonzero(~numeric):
        numeric[position] = _is_mistyped_poll(table, table.cells.iloc[position])
    table.keep(numeric, "no shares (an event or a note)")
    labels = (table.role("pollster"), table.cells.iloc[:, 0])
    summary = np.any([each_cell(cells, _is_summary, bool) for cells in labels], axis=0)
    table.keep(~summary, "total or average")
    pollsters = text_column(table.role("pollster"))
    kinds = each_cell(pollsters, election_kind)
    # Where no pollster is named, the word "Election" may stand in any cell.
    nameless = (pollsters == "").to_numpy()
    if "pollster" in table.roles and nameless.any():
        for position in np.flatnonzero(nameless):
            cells = table.cells.iloc[position].dropna()
            kinds[position] = next(filter(None, map(election_kind, cells)), None)
    other = kinds == "other"
    table.keep(~other, "local or European election")
    return pollsters[~other], kinds[~other] == "main"


def _share_columns(table: PollTable) -> dict[str, Any]:
    """Each series in percent. A column that cannot be read stays text, unless it was asked for."""
    rows = table.cells.index
    parsed = {name: Shares.parse(table.cells[name]) for name in table.series}
    from_seats(list(parsed.values()), table.options.unit, table.name)
    doubt = to_percent(list(parsed.values()), table.options.unit)
    columns: dict[str, Any] = {}
    for (name, shares), doubtful in zip(parsed.items(), doubt.T, strict=True):
        cells, columns[name] = table.cells[name], shares.values
        if doubtful.any():
            row = rows[doubtful.argmax()]
            message = (
                f"Row {row} of {table.name}: the unit of {tidy(cells[row])} in column {name!r} "
                f"is ambiguous: it could be percent or a fraction. Say which with {UNIT_OPTION}."
            )
            if name in table.asked or not table.asked:
                raise InputError(message)
            table.notes.append(message)
            columns[name] = [
                f"{value:g} (unit unknown)" if value == value else None for value in shares.values
            ]
            continue
        junk = {row: tidy(cells[row]) for row in rows[shares.kinds == JUNK]}
        if name in table.asked:
            for row, text in junk.items():
                table.faults.setdefault(
                    row, f"{text!r} in column {name!r} is not a share. Correct or clear it"
                )
        elif junk:
            shown = listing((f"{text!r} in row {row}" for row, text in junk.items()), 3)
            stray = all(re.fullmatch(r"\d{4}-\d\d-\d\d", text) for text in junk.values())
            if stray or table.options.skip_bad_rows:
                table.notes.append(f"Left blank in column {name!r}, as no share: {shown}.")
            else:
                table.notes.append(f"Column {name!r} cannot be fitted, as it holds {shown}.")
                mixed = [
                    junk.get(row, value)
                    for row, value in zip(rows, shares.values.tolist(), strict=True)
                ]
                columns[name] = np.array(mixed, dtype=object)
    return columns


def without_faults(table: PollTable, frame: pd.DataFrame) -> pd.DataFrame:
    """Skip the rows that cannot be used if the user allows it, or else report the first."""
    rows = sorted(row for row in table.faults if row in frame.index)
    if rows and not table.options.skip_bad_rows:
        more = f" Other rows at fault: {listing(rows[1:], 8)}." if rows[1:] else ""
        raise InputError(
            f"Row {rows[0]} of {table.name}: {table.faults[rows[0]]}, or leave such rows out "
            f"with {SKIP_OPTION}.{more}"
        )
    table.skipped["could not be read"] += len(rows)
    frame = frame.drop(index=rows)
    dated = frame["end"].notna()
    table.skipped["no date"] += int((~dated).sum())
    return frame[dated]


def dates_and_shares(table: PollTable, keep: np.ndarray) -> pd.DataFrame:
    """Dates and shares of the rows kept. Order and unit are settled by all the rows."""
    shares = {
        f"{name} (series)" if name in FIXED_COLUMNS else name: values
        for name, values in _share_columns(table).items()
    }
    return read_dates(table).join(pd.DataFrame(shares, index=table.cells.index))[keep]


def finished(table: PollTable, frame: pd.DataFrame, what: str) -> pd.DataFrame:
    """The frame with its account of skipped rows, or an error if no row is left."""
    skipped = dict(+table.skipped)
    if frame.empty:
        reasons = listing(f"{reason} ({count:,})" for reason, count in skipped.items())
        raise InputError(f"{table.name} holds no {what}. Its rows were skipped as: {reasons}.")
    frame = frame.rename_axis("row")
    frame.attrs = {"skipped": skipped, "notes": list(dict.fromkeys(table.notes))}
    return frame
