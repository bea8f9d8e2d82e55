"""From a poll file to one table of text: the sheet or table chosen, cut at its headers."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, zip_longest

import pandas as pd

from groundswell.errors import InputError, listing
from groundswell.names import name_key, tidy
from groundswell.readers import limits
from groundswell.readers.cells import SPANNED, unmarked
from groundswell.readers.delimited import find_separator, text_rows
from groundswell.readers.files import SHEET_OPTION, InputFile, choose
from groundswell.readers.frames import FRAME_FORMATS, read_frame
from groundswell.readers.pages import page_tables
from groundswell.readers.poll_headers import (
    NUMBER,
    YEAR,
    column_names,
    continues_header,
    first_header,
    has_number,
    header_strength,
    role_columns,
    runs_across,
)
from groundswell.readers.poll_table import COLUMN_OPTION, SECTION, NotPollsError, PollTable
from groundswell.readers.poll_words import role_of
from groundswell.readers.workbooks import Workbook, cell_text

_EMPTY = {"", SPANNED}


@dataclass
class Grid:
    """A sheet or table as rows of text. ``joined`` are the rows that share cells with the last."""

    title: str
    rows: Sequence[Sequence[str]]
    joined: set[int] = field(default_factory=set)


def _grids(source: InputFile) -> list[Grid]:
    if source.format == "html":
        return [Grid(*table) for table in page_tables(source)]
    if source.format == "workbook":
        book = Workbook(source)
        return [Grid(name, *book.text_rows(position)) for position, name in enumerate(book.names)]
    if source.format in FRAME_FORMATS:

        def every_column(names: Sequence[str], rows: int) -> list[int]:
            limits.check_limit(source.name, rows, limits.POLL_ROWS, "rows", "Split it by period.")
            return list(range(len(names)))

        frame = read_frame(source, every_column)
        rows = [frame.columns, *frame.astype(object).where(frame.notna(), None).to_numpy()]
        return [Grid("", [list(map(cell_text, row)) for row in rows])]
    if source.format != "text":
        raise NotPollsError(
            f"{source.name} looks like survey data. Polls come as CSV, xlsx, JSON or HTML."
        )
    # The garbage collector passes over tuples of text, but not over lists.
    lines = map(tuple, text_rows(source, find_separator(source)))
    return [Grid("", list(islice(lines, limits.POLL_ROWS + 1)))]


def _check_ragged(table: PollTable, width: int, rows: dict[int, Sequence[str]]) -> None:
    """Refuse a row whose cells have slid right, and note those that merely may have slid."""
    usual = Counter(map(len, rows.values())).most_common(1)[0][0] if rows else width
    uneven = []
    for number, row in rows.items():
        if len(row) == usual <= width or not has_number(row):
            continue
        split_thousands = len(row) > max(usual, width) and re.search(
            r"\|\d\d?\|\d{3}\|", "|".join(row)
        )
        if split_thousands or any(map(tidy, row[width:])):
            raise InputError(
                f"Row {number} of {table.name} has {len(row)} cells, but the header has {width}. "
                "Put quotation marks around a name or number that holds the separator."
            )
        if len(row) not in (usual, width):
            uneven.append(number)
    if uneven:
        table.notes.append(
            f"Rows with too few or too many cells were read from the left: {listing(uneven, 8)}."
        )


def _section(
    table: PollTable, names: list[str], numbered: dict[int, Sequence[str]]
) -> pd.DataFrame:
    """The rows under one header, with merged cells and repeated names resolved."""
    width, rows = len(names), list(numbered.values())
    _check_ragged(table, width, numbered)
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
        for column in (column for column in columns if column[position] == SPANNED):
            column[position] = ""
    cells: dict[str, list[str]] = {}
    uses: Counter[str] = Counter()
    for place, (label, column) in enumerate(zip(names, columns, strict=True), 1):
        # A party's logo pastes as no name at all. A first column of digits only numbers the rows.
        if not label and any(tidy(cell) and (place > 1 or not cell.isdigit()) for cell in column):
            label = f"column {place}"
        key = name_key(label)
        if not label or (uses[key] and not any(column)):
            continue
        uses[key] += 1
        if uses[key] > 1:
            table.notes.append(
                f"Another column is also named {label!r}: it is read as '{label} ({uses[key]})'."
            )
        cells[label if uses[key] == 1 else f"{label} ({uses[key]})"] = column
    return pd.DataFrame(cells | shared, index=pd.Index(numbered, dtype=int), dtype=object)


def _sections(
    table: PollTable, grid: Grid, offset: int, headings: dict[int, str]
) -> list[pd.DataFrame]:
    """Cut a grid at each header, since tables pasted one under another can differ in columns."""
    rows, named = grid.rows, table.options.columns or {}
    top, strength = first_header(rows, named)
    if not strength:
        widest = max(rows[:20], key=lambda row: sum(map(bool, row)), default=[])
        raise NotPollsError(
            f"{table.name} has no header above dates and shares, within the limit of "
            f"{limits.ROWS_ABOVE_HEADER} rows above the header. Its widest early row is: "
            f"{listing(tidy(cell)[:40] for cell in widest) or 'empty'}. Every poll or "
            f"result needs a date: add them, or name their column with "
            f"{COLUMN_OPTION.format('date')}."
        )
    limits.check_limit(table.name, len(rows), limits.POLL_ROWS, "rows", "Split it by period.")
    width = max(map(len, rows))
    limits.check_limit(table.name, width, limits.POLL_COLUMNS, "columns", "Keep only the polls.")
    table.joined |= {offset + n + 1 for n in grid.joined}
    title_years = set(YEAR.findall(grid.title))
    year = int(title_years.pop()) if len(title_years) == 1 else 0
    heading = tidy("".join(rows[top - 1])) if top else ""
    headings.setdefault(0, heading)
    if YEAR.fullmatch(heading):
        year = int(heading)
    sections: list[tuple[list[str], dict[int, Sequence[str]]]] = []
    position, header = top, None
    while position < len(rows):
        numbered = has_number(row := rows[position])
        again = row == header or (not numbered and header_strength(row, named) >= strength)
        if position == top or again:
            roles, end = role_columns(row, named), position + 1
            while end < min(len(rows), position + 4) and continues_header(rows[end], row, roles):
                end += 1
            above = rows[top - 1] if top and position == top else []
            if not any(map(tidy, above[1:])) or has_number(above):
                above = []
            if row != header:
                sections.append((column_names(above, rows[position:end]), {}))
            if position != top:
                table.skipped["repeated header"] += end - position
            position, header = end, row
            continue
        position += 1
        # Most rows show in their first two cells that they are no heading.
        plain = numbered and len(row) > 1 and "" != row[0] != row[1] and row[1] not in _EMPTY
        distinct = () if plain else set(row) - _EMPTY
        heading = unmarked(*distinct) if len(distinct) == 1 else ""
        if not (numbered or any(map(tidy, distinct))):
            table.skipped["empty row"] += 1
        elif heading and YEAR.fullmatch(heading):
            table.skipped["heading"] += 1
            year = int(heading)
        else:
            if heading:
                headings[offset + position] = heading
            if year:
                table.years[offset + position] = year
            sections[-1][1][offset + position] = row
    return [_section(table, *section) for section in sections]


def _chosen_grids(source: InputFile, named: Mapping[str, str]) -> list[Grid]:
    grids = [
        Grid(grid.title, list(map(list, zip_longest(*grid.rows, fillvalue=""))))
        if runs_across(grid.rows, named)
        else grid
        for grid in _grids(source)
    ]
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
            f"or several to stack, as in --sheet {best[0] + 1},{best[1] + 1}."
        )
    return [grids[best[0]]]


def read_cells(table: PollTable, source: InputFile) -> None:
    """Fill in the file's poll table, or the chosen ones stacked with their rows numbered on."""
    parts, offset = [], 0
    headings: dict[int, str] = {}
    for grid in _chosen_grids(source, table.options.columns or {}):
        parts += _sections(table, grid, offset, headings)
        offset += len(grid.rows)
    spelling: dict[str, str] = {}
    cells = pd.concat(
        part.rename(columns=lambda name: spelling.setdefault(name_key(name), name))
        for part in parts
    ).astype(object)
    table.cells = cells.where(cells.notna(), None) if len(parts) > 1 else cells
    if len(headings) > 1 and SECTION not in spelling:
        above = pd.Series(headings, dtype=object).sort_index()
        table.cells[SECTION] = above.reindex(cells.index, method="ffill")
