"""Each poll's first and last day, from whichever date columns the table has."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from functools import cache

import numpy as np
import pandas as pd

from groundswell.readers import limits
from groundswell.readers.cells import plain_text
from groundswell.readers.dates import (
    LEAP_YEAR,
    MissingYearError,
    Span,
    depends_on_order,
    guess_span,
    parse_span,
)
from groundswell.readers.numbers import parse_number
from groundswell.readers.poll_table import PollTable, each_cell

_ORDER_OPTION = "day_first=True or False (--day-first or --month-first)"


def _days_come_first(table: PollTable, columns: Iterable[np.ndarray]) -> bool:
    """Whether days come before months, by the cells that can be read only one way."""
    name, rows = table.name, table.cells.index.tolist()
    first_rows: dict[str, int] = {}
    for column in columns:
        first_rows |= dict(reversed(list(zip(column.tolist(), rows, strict=True))))
    proof: dict[bool, str] = {}
    doubt = None
    for text, row in sorted(first_rows.items(), key=lambda pair: pair[1]):
        if depends_on_order(text):
            day_first, month_first = guess_span(text, True), guess_span(text, False)
            if (day_first is None) != (month_first is None):
                proof.setdefault(month_first is None, f"{text!r} in row {row}")
            elif day_first != month_first:
                doubt = doubt or f"{text!r} in row {row}"
    if len(proof) == 2:
        table.questions.append(
            f"{name} has dates with the day first ({proof[True]}) and with the month first "
            f"({proof[False]}). Correct them, or say which is meant with {_ORDER_OPTION}."
        )
    if doubt and not proof:
        table.questions.append(
            f"The dates in {name}, such as {doubt}, could have the day or the month first. "
            f"Say which with {_ORDER_OPTION}."
        )
    if proof and not doubt:
        _question_half_converted(table, first_rows, next(iter(proof.values())))
    return False not in proof


def _question_half_converted(table: PollTable, texts: Iterable[str], example: str) -> None:
    """A spreadsheet set to the other order swaps the dates it can, and leaves the rest as text."""
    converted = [
        text for text in texts if len(text) == 10 and text[4] == "-" and text[8:].isdigit()
    ]
    if len(converted) > 2 and all(int(text[8:]) <= 12 for text in converted):
        table.questions.append(
            f"In {table.name}, dates up to the 12th are real dates ({converted[0]}) and later ones "
            f"are text ({example}), so a spreadsheet has probably swapped days and months. Import "
            f"them again as text, or if they are right, say so with {_ORDER_OPTION}."
        )


def _years_by_order(texts: np.ndarray, day_first: bool, latest: int) -> list[int | None]:
    """Years for dates that have none, in a table that runs forwards or backwards in time."""
    spans = [guess_span(text, day_first) for text in texts]
    days = np.array([span[1].timetuple().tm_yday for span in spans if span])
    steps = np.diff(days)
    direction = 1 if np.sign((steps + 183) % 366 - 183).sum() >= 0 else -1
    # Polls may be a little out of order, but a long step against the run is a new year.
    onward = direction * steps
    turns = np.cumsum([0, *direction * ((onward < -60).astype(int) - (onward > 306))])
    years = iter(latest + turns - turns.max())
    return [int(next(years)) if span else None for span in spans]


def read_dates(table: PollTable) -> pd.DataFrame:
    """Fieldwork dates where a row has them, or else its one date, or else its publication."""
    rows, roles = table.cells.index.tolist(), table.roles
    day_first, year = table.options.day_first, table.options.year
    present: list[str] = [
        role for role in ("published", "date", "end", "start") if role in roles
    ] or ["election_date"]
    texts = {role: each_cell(table.role(role), plain_text) for role in present}
    if len(roles.get("date", ())) > 1 and "published" not in roles:
        # Beside a fieldwork column, "Date" is the day of publication.
        texts = {"published": each_cell(table.cells[roles["date"][1]], plain_text)} | texts
    order = _days_come_first(table, texts.values()) if day_first is None else day_first
    given = each_cell(table.role("year"), lambda cell: int(parse_number(cell.strip()) or 0))
    headings = table.years if year is None else {}
    years = [own or headings.get(row) or None for row, own in zip(rows, given, strict=True)]
    if year is not None:
        main = next(texts[role] for role in ("end", "date", *texts) if role in texts)
        years = [a or b for a, b in zip(years, _years_by_order(main, order, year), strict=True)]

    @cache
    def parse(text: str, year: int | None) -> Span | ValueError:
        try:
            return parse_span(text, day_first=order, year=year)
        except ValueError as error:
            return error

    names, unknown_years = list(texts), year is None and not any(years)

    @cache
    def read(hint: int | None, *cells: str) -> tuple[str, str, bool, str, str]:
        """A row's start and end, whether it has only a publication, any fault, and any bare day."""
        spans: dict[str, Span] = {}
        later, fault, yearless = None, "", ""
        for role, text in zip(names, cells, strict=True):
            if not text:
                continue
            span = parse(text, None)
            if isinstance(span, MissingYearError) and (later or hint):
                # Fieldwork precedes publication, and a start precedes its end.
                span = parse(text, later.year if later else hint)
                if later and isinstance(span, tuple) and (span[1] - later).days > 183:
                    span = parse(text, later.year - 1)
            if isinstance(span, tuple):
                spans[role], later = span, span[1]
            elif isinstance(span, MissingYearError) and unknown_years and role != "published":
                yearless = yearless or text
            elif role != "published" or not any(cells[1:]):
                fault = _fault(text, span)
        start, end = _fieldwork(spans)
        return str(start or "NaT"), str(end or "NaT"), list(spans) == ["published"], fault, yearless

    found = list(zip(*map(read, years, *texts.values()), strict=True)) or [()] * 5
    starts, ends, by_publication, faults, bare_days = found
    table.faults |= {row: fault for row, fault in zip(rows, faults, strict=True) if fault}
    yearless = next((pair for pair in zip(rows, bare_days, strict=True) if pair[1]), None)
    if yearless:
        fault = _fault(yearless[1], MissingYearError())
        table.questions.append(f"Row {yearless[0]} of {table.name}: {fault}.")
        # Any year will do until the user names one.
        table.options = replace(table.options, year=LEAP_YEAR, day_first=order)
        return read_dates(table)
    if len(names) > 1 and (published := sum(by_publication)):
        table.notes.append(
            f"{published:,} rows have no fieldwork dates, and are dated by publication."
        )
    # The same resolution as pandas gives dates that it reads itself.
    resolution = pd.to_datetime(["2000-01-01"]).dtype
    days = np.array([starts, ends], resolution).T
    return pd.DataFrame(days, table.cells.index, ["start", "end"])


def _fieldwork(spans: dict[str, Span]) -> tuple[date | None, date | None]:
    start, end, period = spans.get("start"), spans.get("end"), spans.get("date")
    if start and end:
        return start[0], end[1]
    if period and period[0] != period[1] and not start:
        return period[0], (end or period)[1]
    if start and period:
        return start[0], period[1]
    return end or start or period or next(iter(spans.values()), (None, None))


def _fault(text: str, error: ValueError) -> str:
    if isinstance(error, MissingYearError):
        return (
            f"the date {text!r} has no year. Give the year of the latest poll with "
            "year= (--poll-year)"
        )
    return (
        f"{text!r} is not a date from {limits.POLL_YEARS[0]} to {limits.POLL_YEARS[1]}. "
        "Write it like 2024-06-27 or 27 Jun – 1 Jul 2024"
    )
