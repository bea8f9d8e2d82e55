"""Spreadsheets as rows of text, as a CSV of the same sheet would hold them."""

import datetime
import fnmatch
import zipfile
from collections.abc import Iterator
from typing import IO, Any
from xml.etree import ElementTree

from groundswell.readers import limits
from groundswell.readers.cells import SPANNED
from groundswell.readers.files import InputFile, library_errors


def cell_text(cell: object) -> str:
    """A typed cell as text. Whole numbers lose their ``.0``, and dates are written year first."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return "" if cell != cell else f"{cell:.15g}"
    if isinstance(cell, datetime.date):
        return cell.isoformat()[:10]
    return "" if cell is None else str(cell)


def _check_extent(name: str, sheet: IO[bytes]) -> None:
    """Refuse an xlsx sheet whose far-flung cells would be read into one huge rectangle."""
    width = height = 0
    for _, element in ElementTree.iterparse(sheet):
        declared = element.tag.endswith("}dimension")
        if declared or (element.tag.endswith("}c") and len(element) and "r" in element.attrib):
            corner = element.attrib["ref" if declared else "r"].split(":")[-1]
            letters = corner.rstrip("0123456789")
            column = sum(26**n * (ord(letter) - 64) for n, letter in enumerate(letters[::-1]))
            row = int(corner[len(letters) :])
            # Formatting alone can stretch the declared size, so a large one proves nothing.
            if not declared:
                width, height = max(width, column), max(height, row)
            elif column * row <= limits.SHEET_CELLS:
                return
        element.clear()
    remedy = "Delete stray cells far from the table, or save it as CSV."
    limits.check_limit(name, width * height, limits.SHEET_CELLS, "cells a sheet", remedy)


class Workbook:
    """The sheets of an xlsx, xls or ods file."""

    def __init__(self, source: InputFile) -> None:
        from python_calamine import CalamineWorkbook

        self._name = source.name
        with library_errors(source.name, "a workbook"), source.path.open("rb") as file:
            if zipfile.is_zipfile(source.path):
                with zipfile.ZipFile(source.path) as archive:
                    for sheet in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
                        _check_extent(source.name, archive.open(sheet))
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
