"""Text files as rows of cells, whichever separator they use."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from groundswell.errors import InputError
from groundswell.readers import limits
from groundswell.readers.files import InputFile, library_errors


def text_lines(source: InputFile) -> Iterator[str]:
    """The file's lines, with their ends."""
    with (
        library_errors(source.name, "text"),
        source.path.open(encoding=source.text_encoding, newline="") as file,
    ):
        first = file.readline().removeprefix("\ufeff")
        if "\0" in first or first.startswith("%PDF"):
            raise InputError(
                f"{source.name} is in a format that groundswell does not read, or lacks its usual "
                "suffix. Unpack it, or save the data as CSV, xlsx, Parquet, Stata, SPSS or R. "
                "If it is text, name its encoding with encoding= (--encoding)."
            )
        yield first
        yield from file


def find_separator(source: InputFile) -> str:
    """The separator that cuts the most lines into the same number of cells."""
    lines = list(islice(text_lines(source), 2 * limits.ROWS_ABOVE_HEADER))
    if declared := re.match(r'"?sep=(.)', lines[0]):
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


def text_rows(source: InputFile, separator: str) -> Iterator[list[str]]:
    """The rows of a text file, blank ones included."""
    reader = csv.reader(text_lines(source), delimiter=separator, skipinitialspace=True)
    width = line = 0
    with library_errors(source.name, "CSV"):
        for number, row in enumerate(reader, 1):
            width = max(width, len(row))
            if reader.line_num > line + 1 and any(
                later.count(separator) >= max(2, width - 1)
                for cell in row
                for later in cell.splitlines()[1:]
            ):
                raise InputError(
                    f"Row {number} of {source.name} runs on into the next rows. Look for a "
                    "quotation mark that is never closed."
                )
            line = reader.line_num
            yield row
