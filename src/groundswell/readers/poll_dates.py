"""Each poll's first and last day, from whichever date columns the table has."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import date
from functools import cache, partial
from typing import Any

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
_NO_DAY, _EPOCH = np.datetime64("NaT", "D"), date(1970, 1, 1).toordinal()


def _days_come_first(table: PollTable, columns: Iterable[np.ndarray]) -> bool:
    """Whether days come before months, by the cells that can be read only one way."""
    name, columns = table.name, list(columns)
    first_rows: dict[str, int] = {}
    if not any(map(depends_on_order, set().union(*columns))):
        return True
    for column in columns:
        first_rows |= zip(column[::-1], table.cells.index[::-1], strict=True)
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
    years = list(map(table.years.get, rows)) if year is None else [None] * len(rows)
    if "year" in roles:
        given = each_cell(table.role("year"), lambda cell: int(parse_number(cell.strip()) or 0))
        years = [own or heading for own, heading in zip(given, years, strict=True)]
    if year is not None:
        main = next(texts[role] for role in ("end", "date", *texts) if role in texts)
        years = [a or b for a, b in zip(years, _years_by_order(main, order, year), strict=True)]

    parse = cache(partial(_parse, day_first=order))
    unknown_years = year is None and not any(years)
    spans: dict[str, np.ndarray] = {}
    later, yearless = np.full(len(rows), _NO_DAY), None
    for role, cells in texts.items():
        found = {text: parse(text, None) for text in set(cells)}
        days = {text: _days(span) for text, span in found.items()}
        span = np.array(list(map(days.__getitem__, cells)), int).reshape(-1, 2).astype("M8[D]")
        for at in np.flatnonzero(np.isnat(span[:, 1]) & (cells != "")):
            text, after = cells[at], later[at].item()
            dated = _in_its_year(parse, text, after, years[at])
            if isinstance(dated, tuple):
                span[at] = dated
            elif role == "published" and any(texts[each][at] for each in list(texts)[1:]):
                continue
            elif isinstance(dated, MissingYearError) and unknown_years:
                yearless = yearless or (rows[at], text)
            else:
                table.faults[rows[at]] = _fault(text, dated)
        spans[role], later = span, np.where(np.isnat(span[:, 1]), later, span[:, 1])
    if yearless:
        fault = _fault(yearless[1], MissingYearError())
        table.questions.append(f"Row {yearless[0]} of {table.name}: {fault}.")
        # Any year will do until the user names one.
        table.options = replace(table.options, year=LEAP_YEAR, day_first=order)
        return read_dates(table)
    fieldwork = _fieldwork(spans, len(rows))
    other = spans.get("published", spans.get("election_date", fieldwork))
    published = np.count_nonzero(np.isnat(fieldwork[:, 1]) > np.isnat(other[:, 1]))
    if published and len(spans) > 1:
        table.notes.append(
            f"{published:,} rows have no fieldwork dates, and are dated by publication."
        )
    # The same resolution as pandas gives dates that it reads itself.
    resolution = pd.to_datetime(["2000-01-01"]).dtype
    dates = np.where(np.isnat(fieldwork), other, fieldwork).astype(resolution)
    return pd.DataFrame(dates, table.cells.index, ["start", "end"])


def _parse(text: str, year: int | None, day_first: bool) -> Span | ValueError:
    try:
        return parse_span(text, day_first=day_first, year=year)
    except ValueError as error:
        return error


def _days(span: Span | ValueError) -> list[int]:
    """A span as numpy counts days, which is much quicker than leaving it to numpy."""
    if isinstance(span, ValueError):
        return [_NO_DAY.astype(int)] * 2
    return [day.toordinal() - _EPOCH for day in span]


def _in_its_year(
    parse: Callable[[str, int | None], Span | ValueError], text: str, later: Any, year: int | None
) -> Span | ValueError:
    """Fieldwork precedes publication, and a start precedes its end."""
    span = parse(text, later.year if later else year)
    if later and isinstance(span, tuple) and (span[1] - later).days > 183:
        return parse(text, later.year - 1)
    return span


def _fieldwork(spans: dict[str, np.ndarray], rows: int) -> np.ndarray:
    """Each row's first and last day, from any of a start, an end and a period or single date."""
    blank = np.full((rows, 2), _NO_DAY)
    start, end, period = (spans.get(role, blank) for role in ("start", "end", "date"))
    # Beside an end, a single date is not the start.
    ranged = np.where(period[:, :1] < period[:, 1:], period, blank)
    first, last = blank.T
    for opening, closing in zip(
        (start, ranged, end, period), (end, period, start, blank), strict=True
    ):
        first = np.where(np.isnat(first), opening[:, 0], first)
        last = np.where(np.isnat(last), closing[:, 1], last)
    return np.column_stack([first, last])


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
