"""The steps that polls and results share: finding the series, and sorting and parsing rows."""

import re
from itertools import groupby

import numpy as np
import pandas as pd

from groundswell.errors import InputError, account, listing, unknown
from groundswell.names import name_key, tidy
from groundswell.readers import limits
from groundswell.readers.cells import words
from groundswell.readers.files import FilePath, opened
from groundswell.readers.poll_columns import choose_subject, find_roles, widen
from groundswell.readers.poll_dates import read_dates
from groundswell.readers.poll_grids import read_cells
from groundswell.readers.poll_shares import BARE, JUNK, from_seats, parse_shares, to_percent
from groundswell.readers.poll_table import (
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
    election_kind,
    is_summary,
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
        raise table.lacks("date")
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
        raise table.lacks("share")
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


def _share_names(cells: pd.DataFrame) -> list[str]:
    """The columns that hold shares, perhaps with a few mistakes, and empty ones next to them."""
    likely, filled = [], set()
    for name in cells:
        values, kinds = parse_shares(cells[[name]].drop_duplicates().iloc[:200])
        numbers, key = values[np.isfinite(values)], words(name)
        counts_rows = len(numbers) >= 10 and numbers[0] <= 1 and (np.diff(numbers) == 1).all()
        # "Ref" is a party where it holds numbers, and otherwise a column of footnotes.
        footnotes = key in ("ref", "refs") and not len(numbers)
        other = counts_rows or footnotes or NOT_A_SHARE.fullmatch(key) or SUBJECT.fullmatch(key)
        too_large = 2 * (numbers > 100).sum() > len(numbers)
        if len(numbers) >= (kinds == JUNK).sum() and not too_large and not other:
            likely.append(name)
        filled |= {name} if len(numbers) else set()
    runs = (list(run) for kept, run in groupby(cells, key=likely.__contains__) if kept)
    return [name for run in runs if filled.intersection(run) for name in run]


def sort_rows(table: PollTable) -> tuple[pd.Series, np.ndarray]:
    """Keep only polls and results. Returns their pollsters, and which are elections."""
    shares, dates = table.cells[table.series], table.named(*DATE_ROLES)
    values, kinds = parse_shares(shares)
    polls = np.isfinite(values).any(axis=1)
    for at in np.flatnonzero(~polls):
        # A row with a pollster, a date and something short as a share is a mistyped poll.
        row = table.cells.iloc[at].fillna("").map(plain_text)
        firms = set(row[table.named("pollster")]) - {""}
        short = any(len(text) < 12 for text in set(row[shares.columns[kinds[at] == JUNK]]) - firms)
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
    from_seats(values, table.options.unit, table.name)
    doubt = to_percent(values, kinds == BARE, table.options.unit)
    for name, shares, kind, doubtful in zip(table.series, values.T, kinds.T, doubt.T, strict=True):
        texts = table.cells[name][doubtful | (kind == JUNK)].map(tidy)
        shown = listing((f"{text!r} in row {row}" for row, text in texts.items()), 3)
        if doubtful.any():
            message = (
                f"Row {rows[doubtful][0]} of {table.name}: the unit in column {name!r} is "
                f"ambiguous: {shown} could be percent or a fraction. Say which with {UNIT_OPTION}."
            )
            if name in table.asked or not table.asked:
                raise InputError(message)
            table.notes.append(message)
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
    """The usable rows with an account of the rest, or an error that names the first bad row."""
    rows = sorted(row for row in table.faults if row in frame.index)
    if rows and not table.options.skip_bad_rows:
        more = f" Other rows at fault: {listing(rows[1:], 8)}." if rows[1:] else ""
        raise InputError(
            f"Row {rows[0]} of {table.name}: {table.faults[rows[0]]}, or leave such rows out "
            f"with {SKIP_OPTION}.{more}"
        )
    table.skipped["could not be read"] += len(rows)
    frame = frame.drop(index=rows).rename_axis("row")
    frame.attrs = {"skipped": dict(+table.skipped), "notes": list(dict.fromkeys(table.notes))}
    if frame.empty:
        reasons = account(frame.attrs["skipped"])
        raise InputError(f"{table.name} holds no {what}. Its rows were skipped as: {reasons}.")
    return frame
