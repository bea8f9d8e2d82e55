"""Dates, which the poll model holds as whole days since 1970."""

import re
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from groundswell.engine.arrays import Ints
from groundswell.errors import InputError
from groundswell.readers.limits import POLL_YEARS

_ISO = re.compile(r"(\d{4})[-/](\d\d?)[-/](\d\d?)(?:$|[ T]\d\d:)")


def to_days(dates: Any) -> Ints:
    """Dates, or ISO text, as day numbers."""
    return np.asarray(dates, "datetime64[D]").astype(np.int64)


def to_dates(days: Any) -> Any:
    """Day numbers as the dates that tables hold."""
    return np.asarray(days, np.int64).astype("datetime64[D]").astype("datetime64[ns]")


def show(day: Any) -> str:
    """A day number as ISO text."""
    return str(np.datetime64(int(day), "D"))


def _day(value: Any) -> float:
    """A day number, or NaN. A bare year or month is no date, and a time of day is ignored."""
    try:
        year, month, day = map(int, _ISO.match(str(value).strip()).groups())  # type: ignore[union-attr]
        number = date(year, month, day).toordinal() - date(1970, 1, 1).toordinal()
    except (AttributeError, ValueError):
        return np.nan
    return number if POLL_YEARS[0] <= year <= POLL_YEARS[1] else np.nan


def parse_dates(column: pd.Series) -> tuple[Any, Any]:
    """Dates (NaT where there is none), and which cells held something that is no date."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "M":
        dates = column.to_numpy()
        years = dates.astype("datetime64[Y]").astype(np.int64) + 1970
        days = np.where((years >= POLL_YEARS[0]) & (years <= POLL_YEARS[1]), to_days(dates), np.nan)
        written = ~np.isnat(dates)
    else:
        codes, distinct = pd.factorize(column)
        values = [*distinct.tolist(), ""]
        days = np.array([_day(value) for value in values])[codes]
        written = np.array([bool(str(value).strip()) for value in values])[codes]
    return days.astype("datetime64[D]").astype("datetime64[ns]"), np.isnan(days) & written


def parse_date(value: Any, option: str) -> int:
    """The day number of an option's date."""
    day = _day(value)
    if np.isnan(day):
        raise InputError(
            f"{option} is {value!r}. Give a date as year-month-day, such as 2025-05-03, "
            f"between {POLL_YEARS[0]} and {POLL_YEARS[1]}."
        )
    return int(day)
