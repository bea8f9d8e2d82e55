"""Text files as rows of cells, whichever separator they use."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from groundswell.errors import InputError
from groundswell.readers import limits
from groundswell.readers.files import Source

ENCODING_OPTION = "encoding= (--encoding)"


def read_text(source: Source) -> str:
    """The file's text: in the encoding given, or else UTF-8, marked UTF-16 or Windows-1252."""
    from bs4.dammit import UnicodeDammit

    encodings = [source.encoding.removesuffix("-sig")] if source.encoding else ["utf-8", "cp1252"]
    decoded = UnicodeDammit(b"".join(source.blocks()), user_encodings=encodings)
    text, used = decoded.unicode_markup, str(decoded.original_encoding)
    if not text or not used.startswith(("utf-16", "utf-32", *encodings)):
        raise InputError(
            f"{source.name} is not text in {' or '.join(encodings)}. Name its encoding with "
            f"{ENCODING_OPTION}, or save it as UTF-8."
        )
    return text


def find_separator(lines: Sequence[str]) -> str:
    """The separator that cuts the most lines into the same number of cells."""
    if lines and (declared := re.match(r'"?sep=(.)', lines[0])):
        return declared[1]

    def regularity(separator: str) -> tuple[bool, int, int]:
        try:
            rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        except csv.Error:
            return False, 0, 0
        widths = Counter(len(row) for row in rows if len(row) > 1)
        width, count = max(widths.items(), key=lambda pair: pair[::-1], default=(0, 0))
        # Decimal commas cut the data rows evenly too, but not the header.
        headed = any(
            len(row) > max(1, width / 2) and not any(cell.strip().isdigit() for cell in row)
            for row in rows
        )
        return headed and 3 * widths.total() > len(rows), count * (width > 2), width

    return max(",;\t|", key=regularity)


def text_rows(source: Source) -> tuple[Iterator[list[str]], str]:
    """The rows of a text file, blank ones included, and its separator."""
    lines = io.TextIOWrapper(
        io.BytesIO(read_text(source).encode("utf-8", "replace")), encoding="utf-8", newline=""
    )
    head = list(islice(lines, 2 * limits.ROWS_ABOVE_HEADER))
    separator = find_separator(head)
    reader = csv.reader(chain(head, lines), delimiter=separator, skipinitialspace=True)

    def rows() -> Iterator[list[str]]:
        number = line = 0
        try:
            for number, row in enumerate(reader, 1):
                if reader.line_num > line + 1 and _swallowed_rows(row, separator):
                    number -= 1
                    raise csv.Error("its text runs on into the next rows")
                line = reader.line_num
                yield row
        except csv.Error as error:
            raise InputError(
                f"Row {number + 1} of {source.name} cannot be read: {error}. Look for a quotation "
                "mark that is never closed."
            ) from None

    return rows(), separator


def _swallowed_rows(row: list[str], separator: str) -> bool:
    """Whether a cell with line breaks holds what looks like a row of the table."""
    return any(
        cell.count(separator) >= max(2, len(row) - 1)
        and re.search(rf"[\r\n].*(\d{re.escape(separator)}\S|{re.escape(separator)}\d)", cell)
        for cell in row
    )
