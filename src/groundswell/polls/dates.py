"""Dates, which the poll model holds as whole days since 1970."""

from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from groundswell.engine.arrays import Ints
from groundswell.errors import InputError

_YEARS = (1800, 2200)


def to_days(dates: Any) -> Ints:
    """Dates, or ISO text, as day numbers."""
    return np.asarray(dates, "datetime64[D]").astype(np.int64)


def to_dates(days: Any) -> Any:
    """Day numbers as the dates that tables hold."""
    return np.asarray(days, np.int64).astype("datetime64[D]").astype("datetime64[ns]")


def show(day: Any) -> str:
    """A day number as ISO text."""
    return str(np.datetime64(int(day), "D"))


def parse_dates(column: pd.Series) -> tuple[Any, Any]:
    """Day numbers (NaN where there is none), and which cells held something that is no date."""
    if column.dtype.kind == "M":
        dates, blank = column.dt.tz_localize(None), column.isna()
    else:
        text = column.astype("string").str.strip().fillna("")
        blank = text == ""
        # A bare year or month is no date, and a time of day or zone is beside the point.
        whole = text.str.extract(r"^(\d{4}[-/]\d\d?[-/]\d\d?)(?:$|[ T]\d\d:)", expand=False)
        dates = pd.to_datetime(whole.str.replace("/", "-"), format="%Y-%m-%d", errors="coerce")
    good = dates.dt.year.between(*_YEARS).to_numpy(bool)
    return np.where(good, to_days(dates), np.nan), ~good & ~blank.to_numpy(bool)


def parse_date(value: Any, option: str) -> int:
    """The day number of an option's date."""
    day = np.nan if isinstance(value, Number) else parse_dates(pd.Series([str(value)]))[0][0]
    if np.isnan(day):
        raise InputError(
            f"{option} is {value!r}. Give a date as year-month-day, such as 2025-05-03, "
            f"between {_YEARS[0]} and {_YEARS[1]}."
        )
    return int(day)
