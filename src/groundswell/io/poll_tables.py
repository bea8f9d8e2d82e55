"""From a poll file to one table of text: the sheet, its headers, and the role of each column."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, zip_longest

import numpy as np
import pandas as pd

from groundswell.errors import InputError, listing
from groundswell.io import limits
from groundswell.io.cells import SPANNED, same_spelling, tidy, unmarked
from groundswell.io.delimited import text_rows
from groundswell.io.files import SHEET_OPTION, Source, choose, library_errors
from groundswell.io.pages import page_tables
from groundswell.io.poll_words import DATE_ROLES, role_of
from groundswell.io.workbooks import Workbook, cell_text

COLUMN_OPTION = "columns={{'{0}': NAME}} (--column {0}=NAME)"

_NUMBER = re.compile(r"\s*[<~]?\d[\d.,]*\s*%?\s*(\[.*\])?\s*")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_UNIT = re.compile(r"\(?(in )?(%|pct|per ?cent)\)?", re.IGNORECASE)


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
        return [Grid(name, book.text_rows(position)) for position, name in enumerate(book.names)]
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


def _has_number(row: Sequence[str]) -> bool:
    return any(map(_NUMBER.fullmatch, reversed(row)))


def _role_columns(row: Sequence[str], named: Mapping[str, str]) -> dict[int, str]:
    """The cells of a row that would name a pollster, date or sample size column."""
    given = {same_spelling(name): role for role, name in named.items()}
    roles = {}
    for position, cell in enumerate(row):
        role = given.get(same_spelling(cell)) or (role_of(cell) or ("",))[0]
        if role in ("pollster", "sample_size", *DATE_ROLES):
            roles[position] = role
    return roles


def _header_strength(row: Sequence[str], named: Mapping[str, str]) -> int:
    """2 for a row that names a date and a pollster, 1 for one of them, else 0."""
    roles = set(_role_columns(row, named).values())
    return ("pollster" in roles) + (not roles.isdisjoint(DATE_ROLES))


def _first_header(grid: Grid, named: Mapping[str, str]) -> tuple[int, int]:
    """The position and strength of the likeliest header row."""
    head = grid.rows[: limits.ROWS_ABOVE_HEADER + 1]
    best = (0, False, 0)
    for position, row in enumerate(head):
        filled = sum(bool(tidy(cell)) for cell in row)
        strength = _header_strength(row, named) if filled > 1 else 0
        # Export details such as "Date, 2024-01-31" name a role too, but hold a value.
        best = max(
            best,
            (strength, not any(re.match(r"\s*\d[\d./-]*\s*$", cell) for cell in row), -position),
        )
        if best[:2] == (2, True):
            break
    return -best[2], best[0]


def _continues_header(row: Sequence[str], header: Sequence[str], roles: Mapping[int, str]) -> bool:
    """Whether a row under the header names columns too, or gives their units."""
    if _has_number(row):
        return False
    new = [
        n for n, cell in enumerate(row) if tidy(cell) and (n >= len(header) or cell != header[n])
    ]
    if any(re.search(r"\d", row[n]) for n in new if n in roles):
        return False
    return len(new) > 1 or (not new and any(map(tidy, row)))


def _column_names(above: Sequence[str], levels: Sequence[Sequence[str]]) -> list[str]:
    """One name a column: its own label where that is unique, or else led by its group's."""
    width = max(map(len, levels))
    paths: list[list[str]] = [[] for _ in range(width)]
    own: list[str] = [""] * width
    rows = [[*row, *[""] * width][:width] for row in (above, *levels)]
    for depth, row in enumerate(rows):
        labels = [
            "" if _UNIT.fullmatch(tidy(cell)) and depth > 1 else unmarked(cell) for cell in row
        ]
        groups = list(range(width))
        for n in range(1, width):
            named_below = any(tidy(lower[n]) and tidy(lower[n - 1]) for lower in rows[depth + 1 :])
            if row[n] == SPANNED or (
                not labels[n] and named_below and not any(paths[n][bool(above) :])
            ):
                labels[n], groups[n] = labels[n - 1], groups[n - 1]
        uses = Counter(labels)
        for n, label in enumerate(labels):
            if label and label not in paths[n]:
                paths[n].append(label)
            if depth and label and not own[n] and uses[label] == 1:
                own[n] = label
    repeated = Counter(own)
    leaves = Counter(path[-1] for path in paths if path)
    names = []
    for n, path in enumerate(paths):
        if own[n] and repeated[own[n]] == 1:
            names.append(own[n])
        elif path and leaves[path[-1]] == 1:
            names.append(path[-1])
        else:
            names.append(
                " ".join(path) if any(tidy(row[n]) or row[n] == SPANNED for row in rows[1:]) else ""
            )
    return names


def _section(
    name: str, names: list[str], rows: list[list[str]], numbers: list[int], notes: list[str]
) -> pd.DataFrame:
    """The rows under one header, with merged cells and repeated names resolved."""
    width = len(names)
    for number, row in zip(numbers, rows, strict=True):
        if len(row) > width and any(map(tidy, row[width:])) and _has_number(row):
            raise InputError(
                f"Row {number} of {name} has {len(row)} cells, but the header has {width}. Put "
                "quotation marks around a name or number that holds the separator."
            )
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
                and _NUMBER.fullmatch(row[run.start()])
                and not any(map(role_of, parties))
            ):
                # One figure across several parties is their joint share, not the first one's.
                shared.setdefault("+".join(parties), [""] * len(rows))[position] = row[run.start()]
                columns[run.start()][position] = ""
    table: dict[str, list[str]] = {}
    uses: Counter[str] = Counter()
    for label, column in zip(names, columns, strict=True):
        key = same_spelling(label)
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
    top, strength = _first_header(grid, named)
    table = PollTable(name, pd.DataFrame(), pd.Series(), {offset + n + 1 for n in grid.joined})
    title_years = _YEAR.findall(grid.title)
    year = float(title_years[0]) if len(set(title_years)) == 1 else np.nan
    if top and _YEAR.fullmatch(heading := tidy("".join(rows[top - 1]))):
        year = float(heading)
    sections: list[tuple[list[str], list[list[str]], list[int]]] = []
    years, position, header = [], top, None
    while position < len(rows):
        row = rows[position]
        if position == top or (not _has_number(row) and _header_strength(row, named) >= strength):
            roles, end = _role_columns(row, named), position + 1
            while end < min(len(rows), position + 4) and _continues_header(rows[end], row, roles):
                end += 1
            above = rows[top - 1] if top and position == top else []
            if not any(map(tidy, above[1:])) or _has_number(above):
                above = []
            if row != header:
                sections.append((_column_names(above, rows[position:end]), [], []))
            if position != top:
                table.skipped["repeated header"] += end - position
            position, header = end, row
            continue
        if not row or (not row[-1][:1].isdigit() and not any(map(tidy, row))):
            table.skipped["empty row"] += 1
        else:
            if _YEAR.fullmatch(heading := "".join(row).replace(SPANNED, "").strip()):
                year = float(heading)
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
        frame.rename(columns=lambda c: spelling.setdefault(same_spelling(c), c)) for frame in frames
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
    strengths = [_first_header(grid, named)[1] for grid in grids]
    best = [n for n, strength in enumerate(strengths) if strength == max(strengths)]
    if len(best) > 1 and max(strengths):
        found = listing((f"{n + 1} ({titles[n]}, {len(grids[n].rows)} rows)" for n in best), 40)
        raise InputError(
            f"{source.name} has several {kind}s of polls: {found}. Pick one with {SHEET_OPTION}, or "
            f"several to stack, as in --sheet {best[0] + 1},{best[1] + 1}."
        )
    return [grids[best[0]]]


def read_table(source: Source, named: Mapping[str, str]) -> PollTable:
    """The file's poll table, or the chosen ones stacked with their rows numbered on."""
    tables, offset = [], 0
    for grid in _chosen_grids(source, named):
        if not _first_header(grid, named)[1]:
            widest = max(grid.rows[:20], key=lambda row: sum(map(bool, row)), default=[])
            raise NotPollsError(
                f"{source.name} has no header that names a date or a pollster. Its widest early row is: "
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
