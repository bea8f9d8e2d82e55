"""Spreadsheets as rows of text, as a CSV of the same sheet would hold them."""

import datetime
import re
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

from groundswell.readers import limits
from groundswell.readers.cells import SPANNED
from groundswell.readers.files import Source, library_errors

_DIMENSION = re.compile(rb'dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</c>)')


def cell_text(cell: object) -> str:
    """A typed cell as text. Whole numbers lose their ``.0``, and dates are written year first."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return "" if cell != cell else f"{cell:.15g}"
    if isinstance(cell, datetime.date):
        return cell.isoformat()[:10]
    return "" if cell is None else str(cell)


def _extent(references: Iterable[tuple[bytes, ...]]) -> int:
    """The number of cells from A1 to the furthest row and column of these references."""
    width = height = 0
    for letters, row in references:
        width = max(width, sum(26**n * (letter - 64) for n, letter in enumerate(letters[::-1])))
        height = max(height, int(row))
    return width * height


def _check_extent(source: Source) -> None:
    """Refuse a sheet whose far-flung cells would be read into one huge rectangle."""
    if not zipfile.is_zipfile(source.path):
        return
    with zipfile.ZipFile(source.path) as archive:
        for name in archive.namelist():
            if not name.startswith("xl/worksheets/"):
                continue
            with archive.open(name) as sheet:
                declared = _extent(_DIMENSION.findall(sheet.read(4096)))
            if declared > limits.SHEET_CELLS:
                # Formatting alone can stretch the declared size, and costs nothing to read.
                cells = _extent(
                    found.groups() for found in _FILLED_CELL.finditer(archive.read(name))
                )
                remedy = "Delete stray cells far from the table, or save it as CSV."
                limits.check_limit(source.name, cells, limits.SHEET_CELLS, "cells a sheet", remedy)


class Workbook:
    """The sheets of an xlsx, xls or ods file."""

    def __init__(self, source: Source) -> None:
        from python_calamine import CalamineWorkbook

        self._name = source.name
        with library_errors(source.name, "a workbook"), source.path.open("rb") as file:
            _check_extent(source)
            self._book = CalamineWorkbook.from_filelike(file)
        self.names: list[str] = self._book.sheet_names

    def _sheet(self, position: int, *, merges: bool) -> Any:
        with library_errors(self._name, "a workbook"):
            return self._book.get_sheet_by_index(position, load_merged_cells=merges)

    def typed_rows(self, position: int) -> Iterator[list[Any]]:
        """A sheet's rows one at a time, with numbers and dates as stored."""
        sheet = self._sheet(position, merges=False)
        return sheet.iter_rows() if sheet.start else iter(())

    def text_rows(self, position: int) -> tuple[list[list[str]], set[int]]:
        """A sheet from its first row, and the rows that are merged with the one above.

        Merged cells are repeated downwards, and `SPANNED` across.
        """
        sheet = self._sheet(position, merges=True)
        rows = [list(map(cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]
        joined: set[int] = set()
        for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
            joined.update(range(top + 1, min(bottom + 1, len(rows))))
            for row in rows[top : bottom + 1]:
                if left < len(row):
                    row[left] = rows[top][left]
                    row[left + 1 : right + 1] = [SPANNED] * len(row[left + 1 : right + 1])
        return rows, joined
