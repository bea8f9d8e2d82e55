"""Survey columns from CSV, workbooks and Parquet, loading only those asked for."""

import csv
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice, tee, zip_longest
from typing import Any

import numpy as np
import pandas as pd

from groundswell.errors import InputError, listing
from groundswell.names import tidy
from groundswell.readers import limits
from groundswell.readers.cells import words
from groundswell.readers.codes import MEASURES, average_one, measure_of
from groundswell.readers.delimited import find_separator, text_rows
from groundswell.readers.files import SHEET_OPTION, InputFile, choose, library_errors
from groundswell.readers.frames import read_frame
from groundswell.readers.numbers import decimal_mark, parse_number
from groundswell.readers.poll_words import is_summary
from groundswell.readers.workbooks import Workbook, cell_text

_QUOTED = '^ +"(.*)"$'


@dataclass
class SurveyFile:
    """One file's ``wanted`` columns (None for all), under their lower-case names.

    ``described`` has the label of every column in the file, loaded or not. ``declared`` has
    the ranges that the file calls missing. ``blanked`` has the codes that were read as no
    answer, by row, and ``reasons`` has their labels.
    """

    source: InputFile
    wanted: list[str] | None
    rows: int = 0
    columns: dict[str, pd.Series] = field(default_factory=dict)
    described: dict[str, str] = field(default_factory=dict)
    labels: dict[str, dict[Any, str]] = field(default_factory=dict)
    declared: dict[str, list[tuple[Any, Any]]] = field(default_factory=dict)
    blanked: dict[str, pd.Series] = field(default_factory=dict)
    reasons: dict[str, dict[Any, str]] = field(default_factory=dict)
    skipped: Counter[str] = field(default_factory=Counter)
    decimal: str | None = None

    def select(self, names: Sequence[str], labels: Iterable[str | None] = ()) -> dict[str, int]:
        """Note all the file's columns, and give the position of each one to load."""
        keys = [column_name(name) for name in names]
        self.described = {key: tidy(text or "") for key, text in zip_longest(keys, labels) if key}
        chosen = [
            key for key, label in self.described.items() if is_wanted(key, label, self.wanted)
        ]
        for key in (key for key, count in Counter(keys).items() if count > 1 and key in chosen):
            raise InputError(
                f"{self.source.name} has more than one column named {key!r}. Rename one, or "
                "leave it out with columns=."
            )
        return {key: keys.index(key) for key in chosen}


# Among the columns to load, this stands for all of them.
EVERY_COLUMN = "(every column)"


def is_wanted(key: str, label: str, wanted: list[str] | None) -> bool:
    """Whether to load a column. `MEASURES` asks for any that may hold years, ages or weights."""
    if wanted is None or key in wanted or EVERY_COLUMN in wanted:
        return True
    return bool(MEASURES in wanted and measure_of(key, label))


def column_name(name: object) -> str:
    """A column's name as `read_survey` returns it."""
    return tidy(name).lower()


def check_shape(source: InputFile, rows: int, columns: int) -> None:
    """Refuse to load more rows or cells than the limits allow."""
    limits.check_limit(source.name, rows, limits.SURVEY_ROWS, "rows", "Tally it into counts first.")
    remedy = "Name the columns that you need with columns=."
    limits.check_limit(source.name, rows * columns, limits.SURVEY_CELLS, "cells", remedy)


def _filled(row: Sequence[Any]) -> list[str]:
    return [text for cell in row if (text := tidy(cell_text(cell)))]


def _header_position(head: Sequence[Sequence[Any]]) -> int | None:
    """The row that names the columns, below any title, export details or group names."""
    widest = len(_filled(max(head, key=lambda row: len(row) - row.count(""), default=())))
    scores = {}
    for position, cells in enumerate(map(_filled, head)):
        numbers = sum(parse_number(cell) is not None for cell in cells)
        if 2 * len(cells) > widest and 2 * numbers < len(cells):
            scores[position] = (
                sum(bool(measure_of(cell)) for cell in cells),
                not numbers,
                len(cells) > 0.8 * widest,
            )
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
    chosen: dict[str, int]
    anchor: int
    loaded: list[int]


def _layout(file: SurveyFile, rows: Iterator[list[Any]]) -> _Layout:
    head = list(islice(rows, limits.ROWS_ABOVE_HEADER + 3))
    top = _header_position(head[: limits.ROWS_ABOVE_HEADER + 1])
    # Below more lines of titles than the limit allows, the first title looks like a header.
    titles = len(head) > limits.ROWS_ABOVE_HEADER and all(
        len(_filled(row)) < 2 for row in head[:-2]
    )
    if top is None or (
        titles and any(len(_filled(row)) > 1 for row in chain(head, islice(rows, 5000)))
    ):
        raise InputError(
            f"{file.source.name} has no row of column names within the limit of "
            f"{limits.ROWS_ABOVE_HEADER} rows above the header. Put one above the data."
        )
    names = [tidy(cell_text(cell)) for cell in head[top]]
    sample = (tidy(cell) for row in head[top + 1 :] for cell in row if isinstance(cell, str))
    file.decimal = decimal_mark(sample)
    if file.wanted and MEASURES in file.wanted:
        # Weights go by many names, and are known by their values.
        for name, cells in zip(names, zip_longest(*head[top + 1 :]), strict=False):
            texts = list(map(cell_text, cells))
            if not any("." in text or "," in text for text in texts[:20]):
                continue
            numbers = [parse_number(text, decimal=".,") for text in texts]
            if average_one(np.array(numbers, dtype=float), within=0.5):
                file.wanted = [*file.wanted, column_name(name)]
    chosen, named = file.select(names), [n for n, name in enumerate(names) if name]
    anchor = next((n for n in named if measure_of(names[n]) == "year"), named[0])
    loaded = sorted({*chosen.values(), anchor, 0, *named[:3], len(names) - 1})
    return _Layout(top, names, chosen, anchor, loaded)


def _keep_respondents(file: SurveyFile, layout: _Layout, cells: pd.DataFrame) -> None:
    """Set aside, and count, the rows under the header that are not respondents."""
    header = [name.lower() for name in _filled([layout.names[n] for n in layout.loaded])]
    anchors, yearly = cells[layout.anchor], measure_of(layout.names[layout.anchor]) == "year"
    years = anchors.astype("string[pyarrow]")
    numbered = years.str.isdigit().fillna(False)
    numbered = numbered if numbered.all() else years.str.fullmatch(" *-?[0-9.,]+ *", na=False)
    reasons: dict[int, str] = {}
    others = cells.iloc[:0] if numbered.all() else cells[~numbered.to_numpy(bool)]
    for number, row in zip(others.index, others.to_numpy(object, na_value=None), strict=True):
        texts = _filled(row)
        if not texts:
            reasons[number] = "empty row"
        elif [text.lower() for text in texts] == header:
            reasons[number] = "repeated header"
        elif is_summary(texts[0]) and number > cells.index[-1] - 10:
            reasons[number] = "total or average"
        elif any(parse_number(text) is not None for text in texts):
            continue
        elif len(texts) == 1 and len(header) > 2:
            reasons[number] = "note"
        elif yearly and number == cells.index[len(reasons)]:
            reasons[number] = "second header row"
    kept = cells.drop(index=list(reasons)) if reasons else cells
    file.columns = {key: pd.Series(kept[at].array, copy=False) for key, at in layout.chosen.items()}
    file.rows, file.skipped = len(kept), Counter(reasons.values())


def _check_ragged(source: InputFile, ragged: dict[int, list[str]], width: int, rows: int) -> None:
    """Refuse a row with too many cells, or a rare one with too few."""
    ragged = {number: row for number, row in ragged.items() if len(_filled(row)) > 1}
    for number, row in ragged.items():
        if _filled(row[width:]):
            raise InputError(
                f"Row {number} of {source.name} has {len(row)} cells, but the header has "
                f"{width}. Put quotation marks around text that holds the separator."
            )
    short = [n for n, row in ragged.items() if len(row) < width and not is_summary(row[0])]
    # Some programs leave off empty cells at the end, but then many rows are short.
    if 0 < len(short) <= max(1, rows // 100):
        raise InputError(
            f"Row {short[0]} of {source.name} has fewer cells than the header's {width}: a cell is "
            "lost, or the file is cut short. Complete or remove the row."
        )


def read_delimited(file: SurveyFile) -> None:
    """A CSV or TSV file."""
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    source, separator = file.source, find_separator(file.source)
    layout = _layout(file, text_rows(source, separator))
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
                encoding=source.text_encoding,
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
    with source.path.open("rb") as stream:
        pieces = iter(partial(stream.read, 1 << 20), b"")
        lines = sum(np.count_nonzero(np.frombuffer(piece, np.uint8) == 10) for piece in pieces)
    if lines > rows + len(ragged):
        # Some cell holds a line break. `text_rows` refuses one that has swallowed whole rows.
        deque(text_rows(source, separator), maxlen=0)
    text = pd.ArrowDtype(pa.string())
    cells = pa.Table.from_batches(batches).to_pandas(types_mapper=pd.ArrowDtype)
    cells.columns = layout.loaded
    cells.index = pd.RangeIndex(1, rows + len(ragged) + 1).difference(list(ragged))
    if ragged := {number: row for number, row in ragged.items() if number > layout.top + 1}:
        padded = pd.DataFrame(ragged.values(), list(ragged)).reindex(columns=layout.loaded)
        cells = pd.concat([cells, padded.astype(text).replace("", None)]).sort_index()
    _check_ragged(source, ragged, width, rows)
    _keep_respondents(file, layout, cells.iloc[cells.index.searchsorted(layout.top + 2) :])
    # Each column's text can then go as soon as it is made into numbers.
    del cells, batches
    file.decimal = file.decimal or ("." if separator == "," else None)
    for key in file.columns:
        column = file.columns[key]
        try:
            # Beside a decimal comma, the point in 1.234 may group thousands.
            numbers = pa.array(column).cast(pa.float64() if file.decimal == "." else pa.int64())
            file.columns[key] = pd.Series(numbers.to_numpy(zero_copy_only=False), copy=False)
        except pa.ArrowInvalid:
            file.columns[key] = column.astype("string[pyarrow]").str.replace(
                _QUOTED, r"\1", regex=True
            )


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
            measures[position] = sum(bool(measure_of(cell)) for cell in head[top]) > 1
    likely = [position for position, found in measures.items() if found] or list(measures) or [0]
    if len(likely) > 1:
        raise InputError(
            f"{source.name} has several sheets of data: {listing(book.names[n] for n in likely)}. "
            f"Pick one with {SHEET_OPTION}."
        )
    return likely[0]


def read_workbook(file: SurveyFile) -> None:
    """A workbook, with the labels and codes of a GSS Data Explorer export where it has them."""
    book = Workbook(file.source)
    head, body = tee(book.typed_rows(_data_sheet(file.source, book)))
    layout = _layout(file, head)
    del head
    cells = [[row[n] for n in layout.loaded] for row in islice(body, layout.top + 1, None)]
    _keep_respondents(file, layout, pd.DataFrame(cells, columns=layout.loaded, dtype=object))
    for title in {"Variables", "Codes"}.intersection(book.names):
        header, *rows = (
            list(map(cell_text, row)) for row in book.typed_rows(book.names.index(title))
        )
        for entry in (dict(zip(map(words, header), row, strict=False)) for row in rows):
            key = column_name(entry.get("variable name", entry.get("name", "")))
            label, code = entry.get("label", ""), parse_number(entry.get("code", ""))
            if title == "Variables" and key in file.described:
                file.described[key] = tidy(label)
            elif code is not None:
                file.labels.setdefault(key, {})[code] = label


def read_stored_frame(file: SurveyFile) -> None:
    """Parquet, Feather, R data or JSON, with the labels that R's haven or `read_survey` left."""

    def select(names: Sequence[str], rows: int) -> list[int]:
        file.rows, chosen = rows, file.select(names)
        check_shape(file.source, rows, len(chosen))
        return list(chosen.values())

    frame = read_frame(file.source, select)
    attrs, frame.attrs = frame.attrs, {}
    for name, label in attrs.get("variable_labels", {}).items():
        file.described |= {column_name(name): label} if column_name(name) in file.described else {}
    for name, column in frame.items():
        labels = attrs.get("value_labels", {}).get(name, {})
        file.columns[column_name(name)], file.labels[column_name(name)] = column, labels
