"""Survey columns from CSV, workbooks and Parquet, loading only those asked for."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, tee
from typing import Any

import pandas as pd

from groundswell.errors import InputError, listing
from groundswell.names import tidy
from groundswell.readers import limits
from groundswell.readers.cells import words
from groundswell.readers.codes import is_measure, is_year
from groundswell.readers.delimited import check_quotes, find_separator, text_encoding, text_rows
from groundswell.readers.files import SHEET_OPTION, InputFile, choose, library_errors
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


def check_shape(source: InputFile, rows: int, columns: int) -> None:
    """Refuse to load more rows or cells than the limits allow."""
    limits.check_limit(source.name, rows, limits.SURVEY_ROWS, "rows", "Tally it into counts first.")
    remedy = "Name the columns that you need with columns=."
    limits.check_limit(source.name, rows * columns, limits.SURVEY_CELLS, "cells", remedy)


def _filled(row: Sequence[Any]) -> list[str]:
    return [text for cell in row if (text := tidy(cell_text(cell)))]


def _is_summary(row: Sequence[Any]) -> bool:
    return _SUMMARY.fullmatch(words(_filled(row)[0])) is not None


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


@dataclass
class _Layout:
    """What the first rows of a table say of the rest.

    A row with a number in the ``anchor`` column is a respondent. A few ``loaded`` columns beyond
    the ``chosen`` ones are enough to tell what any other row is.
    """

    top: int
    names: list[str]
    chosen: list[int]
    anchor: int
    loaded: list[int]
    decimal: str | None


def _layout(source: InputFile, rows: Iterator[list[Any]], select: Selector) -> _Layout:
    head = list(islice(rows, limits.ROWS_ABOVE_HEADER + 3))
    top = _header_position(head[: limits.ROWS_ABOVE_HEADER + 1])
    if top is None:
        raise InputError(
            f"{source.name} has no row of column names within the limit of "
            f"{limits.ROWS_ABOVE_HEADER} rows above the header. Put one above the data."
        )
    names = [tidy(cell_text(cell)) for cell in head[top]]
    chosen, named = select(names), [n for n, name in enumerate(names) if name]
    anchor = next((n for n in named if is_year(names[n])), named[0])
    loaded = sorted({*chosen, anchor, 0, *named[:3], len(names) - 1})
    sample = (tidy(cell) for row in head[top + 1 :] for cell in row if isinstance(cell, str))
    return _Layout(top, names, chosen, anchor, loaded, decimal_mark(sample))


def _respondents(layout: _Layout, cells: pd.DataFrame) -> RawSurvey:
    """Set aside, and count, the rows under the header that are not respondents."""
    header = [name.lower() for name in _filled([layout.names[n] for n in layout.loaded])]
    anchors, yearly = cells[layout.anchor], is_year(layout.names[layout.anchor])
    numbered = anchors.astype("string[pyarrow]").str.contains(r"^\s*-?[\d.,]+\s*$", na=False)
    reasons: dict[int, str] = {}
    others = cells[~numbered.to_numpy(bool)]
    for number, row in zip(others.index, others.to_numpy(object, na_value=None), strict=True):
        texts = _filled(row)
        if not texts:
            reasons[number] = "empty row"
        elif [text.lower() for text in texts] == header:
            reasons[number] = "repeated header"
        elif _is_summary(texts) and number > cells.index[-1] - 10:
            reasons[number] = "total or average"
        elif any(parse_number(text) is not None for text in texts):
            continue
        elif len(texts) == 1 and len(header) > 2:
            reasons[number] = "note"
        elif yearly and number == cells.index[len(reasons)]:
            reasons[number] = "second header row"
    kept = (cells.drop(index=list(reasons)) if reasons else cells).reset_index(drop=True)
    columns = {position: kept[position] for position in layout.chosen}
    skipped = Counter(reasons.values())
    return RawSurvey(layout.names, len(kept), columns, skipped=skipped, decimal=layout.decimal)


def _check_ragged(source: InputFile, ragged: dict[int, list[str]], width: int, rows: int) -> None:
    """Refuse a row with too many cells, or a rare one with too few."""
    ragged = {number: row for number, row in ragged.items() if len(_filled(row)) > 1}
    for number, row in ragged.items():
        if _filled(row[width:]):
            raise InputError(
                f"Row {number} of {source.name} has {len(row)} cells, but the header has "
                f"{width}. Put quotation marks around text that holds the separator."
            )
    short = [n for n, row in ragged.items() if len(row) < width and not _is_summary(row)]
    # Some programs leave off empty cells at the end, but then many rows are short.
    if 0 < len(short) <= max(1, rows // 100):
        raise InputError(
            f"Row {short[0]} of {source.name} has fewer cells than the header's {width}: a cell is "
            "lost, or the file is cut short. Complete or remove the row."
        )


def read_delimited(source: InputFile, select: Selector) -> RawSurvey:
    """A CSV or TSV file."""
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    separator = find_separator(source)
    layout = _layout(source, text_rows(source, separator), select)
    width, loaded = len(layout.names), list(map(str, layout.loaded))
    ragged: dict[int, list[str]] = {}

    def set_aside(row: Any) -> str:
        cells = csv.reader([row.text], delimiter=separator, skipinitialspace=True)
        ragged[row.number] = next(cells)
        return "skip"

    batches, rows = [], 0
    with library_errors(source.name, "CSV"):
        for batch in arrow_csv.open_csv(
            pa.OSFile(str(source.path)),
            arrow_csv.ReadOptions(
                column_names=list(map(str, range(width))),
                encoding=text_encoding(source),
                use_threads=False,
                block_size=1 << 22,
            ),
            arrow_csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(
                include_columns=loaded,
                column_types=dict.fromkeys(loaded, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        ):
            batches.append(batch)
            check_shape(source, rows := rows + len(batch), len(layout.chosen))
    text = pd.StringDtype("pyarrow")
    cells = pa.Table.from_batches(batches).to_pandas(types_mapper=lambda _: text)
    cells.columns = layout.loaded
    cells.index = pd.RangeIndex(1, rows + len(ragged) + 1).difference(list(ragged))
    if ragged := {number: row for number, row in ragged.items() if number > layout.top + 1}:
        padded = pd.DataFrame(ragged.values(), list(ragged)).reindex(columns=layout.loaded)
        cells = pd.concat([cells, padded.astype(text).replace("", None)]).sort_index()
    cells = cells.loc[layout.top + 2 :]
    # A quotation mark left open makes its row ragged, unless it is in the last column.
    multiline = cells[width - 1][cells[width - 1].str.contains("\n", regex=False, na=False)]
    for number, row in [*ragged.items(), *((n, [cell]) for n, cell in multiline.items())]:
        check_quotes(source, number, row, separator, width)
    _check_ragged(source, ragged, width, rows)
    survey = _respondents(layout, cells)
    survey.decimal = survey.decimal or ("." if separator == "," else None)
    for position, column in survey.columns.items():
        try:
            # Beside a decimal comma, the point in 1.234 may group thousands.
            numbers = pa.array(column).cast(pa.float64() if survey.decimal == "." else pa.int64())
            survey.columns[position] = numbers.to_pandas()
        except pa.ArrowInvalid:
            survey.columns[position] = column.str.replace(r'^ +"(.*)"$', r"\1", regex=True)
    return survey


def _data_sheet(source: InputFile, book: Workbook) -> int:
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


def read_workbook(source: InputFile, select: Selector) -> RawSurvey:
    """A workbook, with the labels and codes of a GSS Data Explorer export where it has them."""
    book = Workbook(source)
    head, body = tee(book.typed_rows(_data_sheet(source, book)))
    layout = _layout(source, head, select)
    del head
    cells = [[row[n] for n in layout.loaded] for row in islice(body, layout.top + 1, None)]
    survey = _respondents(layout, pd.DataFrame(cells, columns=layout.loaded, dtype=object))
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


def read_parquet(source: InputFile, select: Selector) -> RawSurvey:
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
