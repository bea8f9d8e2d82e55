import textwrap

import pytest


@pytest.fixture
def write(tmp_path):
    """Save text, without its indentation, and return the file's path."""

    def save(text, name="data.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(textwrap.dedent(text).removeprefix("\n").encode(encoding))
        return path

    return save


@pytest.fixture
def workbook(tmp_path):
    """Save sheets of rows as an xlsx file."""
    import openpyxl

    def save(merged=(), **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save
