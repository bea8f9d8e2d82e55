"""From a poll file to one table of text: the sheet, its headers, and the role of each column."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice, zip_longest

import numpy as np
import pandas as pd

from groundswell.errors import InputError, listing
from groundswell.names import name_key, tidy
from groundswell.readers import limits
from groundswell.readers.cells import SPANNED, unmarked
from groundswell.readers.delimited import text_rows
from groundswell.readers.files import SHEET_OPTION, Source, choose, library_errors
from groundswell.readers.pages import page_tables
from groundswell.readers.poll_headers import (
    NUMBER,
    column_names,
    continues_header,
    first_header,
    has_number,
    header_strength,
    role_columns,
)
from groundswell.readers.poll_words import role_of
from groundswell.readers.workbooks import Workbook, cell_text

COLUMN_OPTION = "columns={{'{0}': NAME}} (--column {0}=NAME)"

_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")


class NotPollsError(InputError):
    """Nothing in the file looks like a table of polls."""


@dataclass
class Grid:
    """A sheet or table as rows of text. ``joined`` are the rows that share cells with the last."""

    title: str
    rows: list[list[str]]
    joined: set[int] = field(default_factory=set)


@dataclass
class PollTable:
    """The cells below the header, indexed by row number. None marks a column that a part lacks."""

    name: str
    cells: pd.DataFrame
    years: pd.Series
    joined: set[int]
    skipped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)


def _grids(source: Source) -> list[Grid]:
    if source.format == "html":
        return [Grid(*table) for table in page_tables(source)]
    if source.format == "workbook":
        book = Workbook(source)
        return [Grid(name, *book.text_rows(position)) for position, name in enumerate(book.names)]
    if source.format == "parquet":
        from pyarrow import parquet

        with library_errors(source.name, "Parquet"), parquet.ParquetFile(source.path) as file:
            limits.check_limit(
                source.name, file.metadata.num_rows, limits.POLL_ROWS, "rows", "Split it."
            )
            table = file.read()
        columns = [map(cell_text, column.to_pylist()) for column in table.columns]
        return [Grid("", [table.column_names, *map(list, zip(*columns, strict=True))])]
    if source.format != "text":
        raise NotPollsError(
            f"{source.name} looks like survey data. Polls come as CSV, xlsx, Parquet or HTML."
        )
    return [Grid("", list(islice(text_rows(source)[0], limits.POLL_ROWS + 1)))]


def _check_ragged(
    name: str, width: int, rows: list[list[str]], numbers: list[int], notes: list[str]
) -> None:
    """Refuse a row whose cells have slid right, and note those that merely may have slid."""
    usual = Counter(map(len, rows)).most_common(1)[0][0] if rows else width
    uneven = []
    for number, row in zip(numbers, rows, strict=True):
        if len(row) == usual <= width or not has_number(row):
            continue
        split_thousands = len(row) > max(usual, width) and re.search(
            r"\|\d\d?\|\d{3}\|", "|".join(row)
        )
        if split_thousands or any(map(tidy, row[width:])):
            raise InputError(
                f"Row {number} of {name} has {len(row)} cells, but the header has {width}. Put "
                "quotation marks around a name or number that holds the separator."
            )
        if len(row) not in (usual, width):
            uneven.append(number)
    if uneven:
        notes.append(
            f"Rows with too few or too many cells were read from the left: {listing(uneven, 8)}."
        )


def _section(
    name: str, names: list[str], rows: list[list[str]], numbers: list[int], notes: list[str]
) -> pd.DataFrame:
    """The rows under one header, with merged cells and repeated names resolved."""
    width = len(names)
    _check_ragged(name, width, rows, numbers, notes)
    columns = [list(column) for column in islice(zip_longest(*rows, fillvalue=""), width)]
    columns += [[""] * len(rows) for _ in range(width - len(columns))]
    shared: dict[str, list[str]] = {}
    for position, row in enumerate(rows):
        if SPANNED not in row:
            continue
        for run in re.finditer(
            r"n>+", "".join(">" if cell == SPANNED else "n" for cell in row[:width])
        ):
            parties = list(dict.fromkeys(names[run.start() : run.end()]))
            if (
                len(parties) > 1
                and NUMBER.fullmatch(row[run.start()])
                and not any(map(role_of, parties))
            ):
                # One figure across several parties is their joint share, not the first one's.
                shared.setdefault("+".join(parties), [""] * len(rows))[position] = row[run.start()]
                columns[run.start()][position] = ""
    table: dict[str, list[str]] = {}
    uses: Counter[str] = Counter()
    for place, (label, column) in enumerate(zip(names, columns, strict=True), 1):
        # A party's logo pastes as no name at all. An unnamed first column only numbers the rows.
        if not label and place > 1 and any(map(NUMBER.fullmatch, column)):
            label = f"column {place}"
        key = name_key(label)
        if not label or (uses[key] and all(cell in ("", SPANNED) for cell in column)):
            continue
        uses[key] += 1
        if uses[key] > 1:
            notes.append(
                f"Another column is also named {label!r}: it is read as '{label} ({uses[key]})'."
            )
        table[label if uses[key] == 1 else f"{label} ({uses[key]})"] = column
    return pd.DataFrame(table | shared, index=pd.Index(numbers, dtype=int), dtype=object)


def _table(name: str, grid: Grid, named: Mapping[str, str], offset: int) -> PollTable:
    """Cut a grid at each header, since tables pasted one under another can differ in columns."""
    rows = grid.rows
    limits.check_limit(name, len(rows), limits.POLL_ROWS, "rows", "Split it by period.")
    limits.check_limit(
        name, max(map(len, rows)), limits.POLL_COLUMNS, "columns", "Keep only the polls."
    )
    top, strength = first_header(grid.rows, named)
    table = PollTable(name, pd.DataFrame(), pd.Series(), {offset + n + 1 for n in grid.joined})
    title_years = _YEAR.findall(grid.title)
    year = float(title_years[0]) if len(set(title_years)) == 1 else np.nan
    if top and _YEAR.fullmatch(heading := tidy("".join(rows[top - 1]))):
        year = float(heading)
    sections: list[tuple[list[str], list[list[str]], list[int]]] = []
    years, position, header = [], top, None
    while position < len(rows):
        row = rows[position]
        if position == top or (not has_number(row) and header_strength(row, named) >= strength):
            roles, end = role_columns(row, named), position + 1
            while end < min(len(rows), position + 4) and continues_header(rows[end], row, roles):
                end += 1
            above = rows[top - 1] if top and position == top else []
            if not any(map(tidy, above[1:])) or has_number(above):
                above = []
            if row != header:
                sections.append((column_names(above, rows[position:end]), [], []))
            if position != top:
                table.skipped["repeated header"] += end - position
            position, header = end, row
            continue
        distinct = set(row) - {"", SPANNED}
        if not any(map(tidy, distinct)):
            table.skipped["empty row"] += 1
        elif len(distinct) == 1 and _YEAR.fullmatch(heading := unmarked(distinct.pop())):
            table.skipped["heading"] += 1
            year = float(heading)
        else:
            sections[-1][1].append(row)
            sections[-1][2].append(offset + position + 1)
            years.append(year)
        position += 1
    table.cells = _stacked([_section(name, *section, table.notes) for section in sections])
    table.years = pd.Series(years, index=table.cells.index, dtype=float)
    return table


def _stacked(frames: list[pd.DataFrame]) -> pd.DataFrame:
    if len(frames) == 1:
        return frames[0]
    spelling: dict[str, str] = {}
    renamed = [
        frame.rename(columns=lambda c: spelling.setdefault(name_key(c), c)) for frame in frames
    ]
    stacked = pd.concat(renamed).astype(object)
    return stacked.where(stacked.notna(), None)


def _chosen_grids(source: Source, named: Mapping[str, str]) -> list[Grid]:
    grids = _grids(source)
    kind = "table" if source.format == "html" else "sheet"
    titles = [grid.title or "untitled" for grid in grids]
    if source.sheet is not None and source.format in ("html", "workbook"):
        asked = str(source.sheet)
        choices = asked.split(",") if re.fullmatch(r"[\d, ]+", asked) else [asked]
        return [grids[n] for n in dict.fromkeys(choose(kind, each, titles) for each in choices)]
    if not grids:
        raise InputError(f"{source.name} holds no table. Save the whole page as HTML.")
    strengths = [first_header(grid.rows, named)[1] for grid in grids]
    best = [n for n, strength in enumerate(strengths) if strength == max(strengths)]
    if len(best) > 1 and max(strengths):
        found = listing((f"{n + 1} ({titles[n]}, {len(grids[n].rows)} rows)" for n in best), 40)
        raise InputError(
            f"{source.name} has several {kind}s of polls: {found}. Pick one with {SHEET_OPTION}, "
            "or "
            f"several to stack, as in --sheet {best[0] + 1},{best[1] + 1}."
        )
    return [grids[best[0]]]


def read_table(source: Source, named: Mapping[str, str]) -> PollTable:
    """The file's poll table, or the chosen ones stacked with their rows numbered on."""
    tables, offset = [], 0
    for grid in _chosen_grids(source, named):
        if not first_header(grid.rows, named)[1]:
            widest = max(grid.rows[:20], key=lambda row: sum(map(bool, row)), default=[])
            raise NotPollsError(
                f"{source.name} has no header that names a date or a pollster. Its widest early "
                "row is: "
                f"{listing(tidy(cell)[:40] for cell in widest) or 'empty'}. Name the columns with "
                f"{COLUMN_OPTION.format('date')} and likewise pollster."
            )
        tables.append(_table(source.name, grid, named, offset))
        offset += len(grid.rows)
    return PollTable(
        source.name,
        _stacked([table.cells for table in tables]),
        pd.concat([table.years for table in tables]),
        set().union(*(table.joined for table in tables)),
        sum((table.skipped for table in tables), Counter()),
        list(dict.fromkeys(note for table in tables for note in table.notes)),
    )
