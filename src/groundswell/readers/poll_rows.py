"""The steps that polls and results share: finding the series, and sorting and parsing rows."""

import re

import numpy as np
import pandas as pd

from groundswell.errors import InputError, account, listing, unknown
from groundswell.names import name_key, tidy
from groundswell.readers import limits
from groundswell.readers.cells import plain_text, words
from groundswell.readers.files import FilePath, opened
from groundswell.readers.poll_columns import (
    find_roles,
    infer_dates,
    infer_pollster,
    join_split_dates,
    share_columns,
)
from groundswell.readers.poll_dates import read_dates
from groundswell.readers.poll_grids import read_cells
from groundswell.readers.poll_long import widen_if_long
from groundswell.readers.poll_shares import BARE, JUNK, parse_shares, seats_in_all, to_percent
from groundswell.readers.poll_subjects import choose_rows
from groundswell.readers.poll_table import (
    COLUMN_OPTION,
    NotPollsError,
    PollTable,
    ReadOptions,
    each_cell,
    text_column,
)
from groundswell.readers.poll_words import DATE_ROLES, election_kind, is_summary

UNIT_OPTION = "unit='percent' or 'fraction' (--unit)"
SKIP_OPTION = "skip_bad_rows=True (--skip-bad-rows)"
FIXED_COLUMNS = ("pollster", "start", "end", "sample_size", "date")


def open_table(path: FilePath, options: ReadOptions, *, results: bool = False) -> PollTable:
    """Read a file as far as knowing which columns hold what."""
    if options.unit not in (None, "percent", "fraction", "seats"):
        raise InputError(f"The unit cannot be {options.unit!r}: give {UNIT_OPTION}.")
    with opened(
        path, most_bytes=limits.POLL_BYTES, sheet=options.sheet, encoding=options.encoding
    ) as source:
        read_cells(table := PollTable(source.name, options), source)
    if table.cells.empty:
        raise InputError(f"{table.name} has a header but no polls or results under it.")
    join_split_dates(table)
    table.roles = find_roles(table.cells, options.columns or {})
    infer_dates(table)
    if not table.named(*DATE_ROLES):
        raise NotPollsError(
            f"{table.name} has no date column among: {listing(table.cells, 20)}. Add one with the "
            f"day of each poll or election, or name it with {COLUMN_OPTION.format('date')}."
        )
    # Polls with no column of regions are all national.
    placed = results or name_key(options.region) in map(name_key, table.cells)
    where = ({options.region: "*"} if options.region and placed else {}) | dict(options.where or {})
    if results and "pollster" not in table.roles:
        # A table of results need not have the columns that picked out the polls.
        present = {*map(name_key, table.cells), name_key(options.region)}
        where = {name: value for name, value in where.items() if name_key(name) in present}
    choose_rows(table, where)
    wanted = [options.series] if isinstance(options.series, str) else list(options.series or ())
    widen_if_long(table, wanted)
    free = table.series or table.unnamed()
    series = table.series or share_columns(table, free)
    table.asked = [_find_series(table.name, name, free, series) for name in wanted]
    # A long table's series come in no order of their own.
    free = list(dict.fromkeys([*table.asked, *free])) if table.series else free
    table.series = [name for name in free if name in series or name in table.asked]
    if not table.series:
        raise NotPollsError(
            f"{table.name} has no column of shares from 0 to 100. Its columns are: "
            f"{listing(table.cells)}."
        )
    infer_pollster(table)
    return table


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


def sort_rows(table: PollTable) -> tuple[pd.Series, np.ndarray]:
    """Keep only polls and results. Returns their pollsters, and which are elections."""
    shares, dates = table.cells[table.series], table.named(*DATE_ROLES)
    values, kinds = parse_shares(shares)
    polls = np.isfinite(values).any(axis=1)
    for at in np.flatnonzero(~polls):
        # A row with a pollster, a date and something short as a share is a mistyped poll.
        row = table.cells.iloc[at].fillna("").map(plain_text)
        firms = set(row[table.named("pollster")]) - {""}
        junk = row[shares.columns[kinds[at] == JUNK]].drop_duplicates(keep=False)
        short = any(len(text) < 12 for text in set(junk) - firms)
        polls[at] = bool(firms and short and re.search(r"\d", "".join(row[dates])))
    table.keep(polls, "no shares (an event or a note)")
    labels = (table.role("pollster"), table.cells.iloc[:, 0])
    summary = np.any([each_cell(cells, is_summary, bool) for cells in labels], axis=0)
    table.keep(~summary, "total or average")
    pollsters = text_column(table.role("pollster"))
    kinds = each_cell(pollsters, election_kind)
    # Where no pollster is named, the word "Election" may stand in any cell.
    for at in np.flatnonzero(pollsters == "") if "pollster" in table.roles else ():
        kinds[at] = next(filter(None, map(election_kind, table.cells.iloc[at].dropna())), None)
    other = kinds == "other"
    table.keep(~other, "local or European election")
    return pollsters[~other], kinds[~other] == "main"


def dates_and_shares(table: PollTable) -> pd.DataFrame:
    """Each row's dates and percentages. An unreadable series stays text, unless asked for."""
    frame, rows = dict(read_dates(table).items()), table.cells.index
    values, kinds = parse_shares(table.cells[table.series])
    if table.options.unit is None and (seats := seats_in_all(values)):
        table.questions.append(
            f"The rows of {table.name} add up to {seats:g}, so they seem to hold seats. Make them "
            "percentages of the seats with unit='seats' (--unit seats), or if they already "
            "are percentages, say unit='percent'."
        )
    doubt = to_percent(values, kinds == BARE, table.options.unit)
    for name, shares, kind, doubtful in zip(table.series, values.T, kinds.T, doubt.T, strict=True):
        texts = table.cells[name][doubtful | (kind == JUNK)].map(tidy)
        shown = listing((f"{text!r} in row {row}" for row, text in texts.items()), 3)
        if doubtful.any():
            message = (
                f"Row {rows[doubtful][0]} of {table.name}: the unit in column {name!r} is "
                f"ambiguous: {shown} could be percent or a fraction. Say which with {UNIT_OPTION}."
            )
            if (name in table.asked or not table.asked) and not any(
                UNIT_OPTION in each for each in table.questions
            ):
                table.questions.append(message)
            table.notes.append(message)
            if name not in table.asked:
                shares = (texts + " (unit unknown)").combine_first(pd.Series(shares, rows))
        elif shown and name in table.asked:
            for row, text in texts.items():
                table.faults[row] = f"{text!r} in column {name!r} is not a share. Correct it"
        elif shown and (table.options.skip_bad_rows or texts.str.match(r"\d{4}-\d\d-").all()):
            table.notes.append(f"Left blank in column {name!r}, as no share: {shown}.")
        elif shown:
            table.notes.append(f"Column {name!r} cannot be fitted, as it holds {shown}.")
            shares = texts.astype(object).combine_first(pd.Series(shares, rows))
        frame[f"{name} (series)" if name in FIXED_COLUMNS else name] = shares
    return pd.DataFrame(frame)


def finished(table: PollTable, frame: pd.DataFrame, what: str) -> pd.DataFrame:
    """The usable rows with an account of the rest, or one error with every open question."""
    rows = sorted(row for row in table.faults if row in frame.index)
    if rows and not table.options.skip_bad_rows:
        more = f" Other rows at fault: {listing(rows[1:], 8)}." if rows[1:] else ""
        table.questions.append(
            f"Row {rows[0]} of {table.name}: {table.faults[rows[0]]}, or leave such rows out "
            f"with {SKIP_OPTION}.{more}"
        )
    if table.questions:
        raise InputError("\n".join(table.questions))
    table.skipped["could not be read"] += len(rows)
    frame = frame.drop(index=rows).rename_axis("row")
    frame.attrs = {"skipped": dict(+table.skipped), "notes": list(dict.fromkeys(table.notes))}
    if frame.empty:
        reasons = account(frame.attrs["skipped"])
        raise InputError(f"{table.name} holds no {what}. Its rows were skipped as: {reasons}.")
    return frame
