"""The tables of a saved web page, as rows of text."""

import re
from typing import Any

from groundswell.names import tidy
from groundswell.readers import limits
from groundswell.readers.cells import SPANNED, unmarked
from groundswell.readers.delimited import text_lines
from groundswell.readers.files import InputFile, library_errors

_HIDDEN = (
    "//script | //style | //sup[not(contains(., '%'))] | //*[contains(@class, 'sortkey')]"
    " | //*[contains(@class, 'mw-editsection')]"
    " | //td//*[contains(translate(@style, ' ', ''), 'display:none')]"
    " | //th//*[contains(translate(@style, ' ', ''), 'display:none')]"
)


def _text(cell: Any) -> str:
    """A cell's text, or for a party's logo the name that it links to."""
    text = cell.text_content()
    if text.strip() or cell.tag != "th":
        return text
    return next(filter(None, cell.xpath(".//a/@title | .//img/@alt")), "")


def _span(cell: Any, attribute: str) -> int:
    digits = re.match(r"\s*(\d{1,7})", cell.get(attribute, ""))
    return max(1, int(digits[1])) if digits else 1


def _rows(table: Any, name: str) -> tuple[list[list[str]], set[int]]:
    """A table's rows with every span filled in, and the positions of rows that spans reach into."""
    rows: list[list[str]] = []
    joined = set()
    hanging: dict[int, tuple[int, str]] = {}
    cells = 0
    for position, element in enumerate(table.xpath("./tr | ./*/tr")):
        row = {column: text for column, (until, text) in hanging.items() if until > position}
        if row:
            joined.add(position)
        column = 0
        for cell in element.iterchildren("td", "th"):
            while column in row:
                column += 1
            width, height = _span(cell, "colspan"), _span(cell, "rowspan")
            limits.check_limit(
                name, column + width, limits.POLL_COLUMNS, "columns", "Save only the poll table."
            )
            for text in [_text(cell), *[SPANNED] * (width - 1)]:
                row[column] = text
                if height > 1:
                    hanging[column] = (position + height, text)
                column += 1
        rows.append([row.get(column, "") for column in range(max(row, default=-1) + 1)])
        cells += len(rows[-1])
        limits.check_limit(
            name, cells, limits.SHEET_CELLS, "cells a table", "Save only the poll table."
        )
    return rows, joined


def page_tables(source: InputFile) -> list[tuple[str, list[list[str]], set[int]]]:
    """Each table's title (its caption, or the heading above it), rows and joined rows."""
    from lxml import html

    with library_errors(source.name, "a web page"):
        content = "".join(text_lines(source)).encode("utf-8", "replace")
        page = html.document_fromstring(content, html.HTMLParser(encoding="utf-8"))
    for element in page.xpath(_HIDDEN):
        element.drop_tree()
    for element in page.iter("br", "p", "div", "hr"):
        element.text = "\n" + (element.text or "")
    tables, heading = [], ""
    for element in page.iter("h1", "h2", "h3", "h4", "h5", "h6", "table"):
        if element.tag != "table":
            # The page's own title names the coming election, not the year of the polls.
            heading = "" if element.tag == "h1" else unmarked(element.text_content())
        else:
            caption = tidy(element.xpath("string(./caption)"))
            tables.append(
                (" ".join(filter(None, [heading, caption])), *_rows(element, source.name))
            )
    return tables
