"""Survey columns from CSV, workbooks and Parquet, loading only those asked for."""

import csv
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from groundswell.errors import InputError, listing
from groundswell.names import tidy
from groundswell.readers import limits
from groundswell.readers.cells import words
from groundswell.readers.codes import is_measure, is_year
from groundswell.readers.delimited import find_separator, text_rows
from groundswell.readers.files import SHEET_OPTION, Source, choose, library_errors
from groundswell.readers.numbers import decimal_mark, parse_number
from groundswell.readers.workbooks import Workbook, cell_text

# Given all of a file's column names, the positions of those to load.
Selector = Callable[[Sequence[str]], list[int]]

_SUMMARY = re.compile(r"(grand )?(totals?|sum|summe|gesamt|mean|average)")


@dataclass
class RawSurvey:
    """One file's columns as stored. Dictionaries are keyed by position in ``names``."""

    names: list[str]
    rows: int
    columns: dict[int, pd.Series]
    value_labels: dict[int, dict[Any, str]] = field(default_factory=dict)
    variable_labels: dict[int, str] = field(default_factory=dict)
    skipped: Counter[str] = field(default_factory=Counter)
    decimal: str | None = None


def check_shape(source: Source, rows: int, columns: int) -> None:
    """Refuse to load more rows or cells than the limits allow."""
    limits.check_limit(source.name, rows, limits.SURVEY_ROWS, "rows", "Tally it into counts first.")
    remedy = "Name the columns that you need with columns=."
    limits.check_limit(source.name, rows * columns, limits.SURVEY_CELLS, "cells", remedy)


def _filled(row: Sequence[Any]) -> list[str]:
    return [text for cell in row if (text := tidy(cell_text(cell)))]


def _header_position(head: Sequence[Sequence[Any]]) -> int | None:
    """The row that names the columns, below any title, export details or group names."""
    rows = [_filled(row) for row in head]
    widest = max(map(len, rows), default=0)
    scores = {}
    for position, cells in enumerate(rows):
        numbers = sum(parse_number(cell) is not None for cell in cells)
        if 2 * len(cells) > widest and 2 * numbers < len(cells):
            scores[position] = (sum(map(is_measure, cells)), not numbers, len(cells) > 0.8 * widest)
        elif scores and numbers:
            break
    return max(scores, key=scores.__getitem__, default=None)


def _from_rows(source: Source, rows: Iterator[list[Any]], select: Selector) -> RawSurvey:
    """Read any table a row at a time, counting the rows that are not respondents."""
    head = list(islice(rows, limits.ROWS_ABOVE_HEADER + 1))
    top = _header_position(head)
    if top is None:
        raise InputError(f"{source.name} has no row of column names. Add one above the data.")
    header = head[top]
    names = [tidy(cell_text(cell)) for cell in header]
    header_text = [name.lower() for name in _filled(header)]
    chosen = select(names)
    width = len(names)
    # A row with a number in this column is a respondent, which spares most rows a closer look.
    anchor = next((n for n, name in enumerate(names) if is_year(name)), None)
    seen: list[dict[Any, int]] = [{} for _ in chosen]
    positions: list[list[int]] = [[] for _ in chosen]
    skipped: Counter[str] = Counter()
    kept, last = 0, header
    short: list[int] = []
    for number, row in enumerate(chain(head[top + 1 :], rows), top + 2):
        if len(row) != width:
            if _filled(row[width:]) and len(_filled(row)) > 1:
                raise InputError(
                    f"Row {number} of {source.name} has {len(row)} cells, but the header has "
                    f"{width}. Put quotation marks around text that holds the separator."
                )
            if len(row) < width and len(_filled(row)) > 1 and not _is_summary(row):
                short.append(number)
            row = [*row, *[""] * width][:width]
        if anchor is None or not (isinstance(row[anchor], float) or str(row[anchor]).isdigit()):
            reason = _not_a_respondent(row, header_text, first=not kept and anchor is not None)
            if reason:
                skipped[reason] += 1
                if short and short[-1] == number:
                    short.pop()
                continue
        for column, codes, places in zip(chosen, seen, positions, strict=True):
            places.append(codes.setdefault(row[column], len(codes)))
        kept, last = kept + 1, row
        if not kept % 100_000:
            check_shape(source, kept, len(chosen))
    # Some programs leave off empty cells at the end, but then many rows are short.
    if 0 < len(short) <= max(1, kept // 100):
        raise InputError(
            f"Row {short[0]} of {source.name} has fewer cells than the header's {width}: a cell is "
            "lost, or the file is cut short. Complete or remove the row."
        )
    columns = {
        column: pd.Series(
            np.array(list(codes), dtype=object)[np.array(places, dtype=int)], dtype=object
        )
        for column, codes, places in zip(chosen, seen, positions, strict=True)
    }
    if kept and _is_summary(last):
        columns = {column: values.iloc[:-1] for column, values in columns.items()}
        skipped["total or average"] += 1
        kept -= 1
    sample = (tidy(cell) for row in head[top + 1 :] for cell in row if isinstance(cell, str))
    return RawSurvey(names, kept, columns, skipped=skipped, decimal=decimal_mark(sample))


def _not_a_respondent(row: list[Any], header: list[str], *, first: bool) -> str | None:
    cells = _filled(row)
    if not cells:
        return "empty row"
    if [cell.lower() for cell in cells] == header:
        return "repeated header"
    if any(parse_number(cell) is not None for cell in cells):
        return None
    if len(cells) == 1 and len(header) > 2:
        return "note"
    return "second header row" if first else None


def _is_summary(row: Sequence[Any]) -> bool:
    return any(_SUMMARY.fullmatch(words(cell)) for cell in _filled(row)[:1])


def _whole_lines(source: Source) -> Iterator[bytes]:
    """The file in large pieces that each end with a line feed."""
    rest = b""
    for block in source.blocks():
        lines, end, tail = block.rpartition(b"\n")
        if not end and rest:
            raise ValueError("The file has old Mac line ends, or a very long line.")
        if end:
            yield b"".join([rest, lines, end])
        rest = tail
    if rest:
        yield rest + b"\n"


def _regular_csv(source: Source, select: Selector) -> RawSurvey:
    """Read a CSV that is one header and then one respondent a line, quickly, with Arrow.

    Raises a plain ValueError for any other file, which `_from_rows` then reads.
    """
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    pieces = _whole_lines(source)
    header, _, first = next(pieces).removeprefix(BOM_UTF8).partition(b"\n")
    head = [line.decode() for line in [header, *first[:200_000].split(b"\n", 5)[:-1]]]
    separator = find_separator(head)
    rows = list(csv.reader(head, delimiter=separator))
    names = [tidy(name) for name in rows[0]]
    if _header_position(rows) != 0 or not any(map(is_measure, names)) or '"' in "".join(names):
        raise ValueError("The first line is not plainly the header.")
    chosen = select(names)
    anchor = next((n for n, name in enumerate(names) if is_year(name)), 0)
    loaded = [str(position) for position in dict.fromkeys([*chosen, anchor])]
    options = (
        arrow_csv.ReadOptions(
            column_names=list(map(str, range(len(names)))), use_threads=False, block_size=1 << 22
        ),
        arrow_csv.ParseOptions(delimiter=separator),
        arrow_csv.ConvertOptions(
            include_columns=loaded,
            column_types=dict.fromkeys(loaded, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    tables, lines = [], 0
    for piece in chain([first], pieces):
        lines += int(np.count_nonzero(np.frombuffer(piece, np.uint8) == ord("\n")))
        check_shape(source, lines, len(chosen))
        tables.append(arrow_csv.read_csv(pa.BufferReader(piece), *options))
    table = pa.concat_tables(tables)
    last = piece[piece.rfind(b"\n", 0, -1) + 1 :].decode().split(separator)
    # Empty rows, notes and repeated headers would all show as a gap in a numeric column.
    gaps = table[str(anchor)].cast(pa.float64()).null_count
    if table.num_rows != lines or gaps or _is_summary(last):
        raise ValueError("Some lines are not respondents.")
    columns = {}
    for position in chosen:
        text = table[str(position)]
        try:
            # Beside another separator, the point in 1.234 may group thousands.
            values = text.cast(pa.float64() if separator == "," else pa.int64()).to_numpy()
            columns[position] = pd.Series(values, copy=not values.flags.writeable)
        except pa.ArrowInvalid:
            columns[position] = text.dictionary_encode().to_pandas()
            if columns[position].cat.categories.str.startswith(' "').any():
                raise ValueError("Quoted text follows a space.") from None
    decimal = "." if separator == "," else decimal_mark(chain.from_iterable(rows[1:]))
    return RawSurvey(names, table.num_rows, columns, decimal=decimal)


def read_delimited(source: Source, select: Selector) -> RawSurvey:
    """A CSV or TSV file."""
    if source.encoding in (None, "utf-8"):
        try:
            return _regular_csv(source, select)
        except InputError:
            raise
        except (ValueError, csv.Error):
            pass
    rows, separator = text_rows(source)
    survey = _from_rows(source, rows, select)
    survey.decimal = survey.decimal or ("." if separator == "," else None)
    return survey


def _data_sheet(source: Source, book: Workbook) -> int:
    if source.sheet is not None:
        return choose("sheet", source.sheet, book.names)
    titles = [name.lower() for name in book.names]
    if len(titles) == 1 or "data" in titles:
        return titles.index("data") if "data" in titles else 0
    measures = {}
    for position in range(len(titles)):
        head = list(islice(book.typed_rows(position), limits.ROWS_ABOVE_HEADER + 1))
        if (top := _header_position(head)) is not None:
            measures[position] = sum(map(is_measure, _filled(head[top]))) > 1
    likely = [position for position, found in measures.items() if found] or list(measures) or [0]
    if len(likely) > 1:
        raise InputError(
            f"{source.name} has several sheets of data: {listing(book.names[n] for n in likely)}. "
            f"Pick one with {SHEET_OPTION}."
        )
    return likely[0]


def read_workbook(source: Source, select: Selector) -> RawSurvey:
    """A workbook, with the labels and codes of a GSS Data Explorer export where it has them."""
    book = Workbook(source)
    survey = _from_rows(source, book.typed_rows(_data_sheet(source, book)), select)
    place = {name.lower(): position for position, name in enumerate(survey.names)}
    for sheet, title in enumerate(book.names):
        if title not in ("Variables", "Codes"):
            continue
        rows = [list(map(cell_text, row)) for row in book.typed_rows(sheet)]
        for row in rows[1:]:
            entry = dict(zip(map(words, rows[0]), row, strict=False))
            position = place.get(entry.get("variable name", entry.get("name", "")).lower())
            if position is None or not entry.get("label"):
                continue
            if title == "Variables":
                survey.variable_labels[position] = entry["label"]
            elif (code := parse_number(entry.get("code", ""))) is not None:
                survey.value_labels.setdefault(position, {})[code] = entry["label"]
    return survey


def read_parquet(source: Source, select: Selector) -> RawSurvey:
    """A Parquet file, with the labels of a frame that `read_survey` once returned."""
    import json

    from pyarrow import parquet

    with library_errors(source.name, "Parquet"), parquet.ParquetFile(source.path) as file:
        names, rows = file.schema_arrow.names, file.metadata.num_rows
        chosen = select(names)
        check_shape(source, rows, len(chosen))
        table = file.read([names[position] for position in chosen])
        survey = RawSurvey(names, rows, {n: table[names[n]].to_pandas() for n in chosen})
        kept = json.loads((file.schema_arrow.metadata or {}).get(b"PANDAS_ATTRS", "{}"))
        for position, name in enumerate(names):
            labels = kept.get("value_labels", {}).get(name, {})
            survey.value_labels[position] = {
                parse_number(k, decimal="."): v for k, v in labels.items()
            }
            survey.variable_labels[position] = kept.get("variable_labels", {}).get(name, "")
    return survey
