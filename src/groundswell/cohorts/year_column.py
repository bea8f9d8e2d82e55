"""Finding a survey's years and ages under the names and forms that the big surveys use."""

from datetime import date

import numpy as np
import pandas as pd

from groundswell.cohorts.columns import YEARS, Columns
from groundswell.engine.arrays import Floats
from groundswell.errors import InputError, listing
from groundswell.names import name_key

# A round of the European Social Survey is one wave, though its interviews run into the next year.
_ESS_ROUND, _ESS_YEARS = "essround", ("inwyys", "inwyr", "inwyye")


def survey_years(columns: Columns, name: str) -> tuple[str, Floats]:
    """The column of survey years, which is looked for if none is named "year", and its years."""
    if name == "year" and name not in columns:
        ess = [each for each in (_ESS_ROUND, *_ESS_YEARS) if each in columns]
        name = _only(ess[:1] or columns.measures("year"), "survey years", "year= (--year)")
    column = columns.cleaned(name)
    if column.dtype.kind == "M":
        return name, column.dt.year.to_numpy(float, na_value=np.nan)
    if isinstance(column.dtype, pd.CategoricalDtype):
        # Dates, or seasons such as 2014-15, which belong to the year in which they begin.
        found = column.cat.categories.str.extract(r"(?<!\d)((?:19|20)\d\d)(?!\d)")[0]
        if len(found) and found.notna().all():
            return name, np.append(found.to_numpy(float), np.nan)[column.cat.codes]
    if name_key(name) == _ESS_ROUND:
        return name, 2000 + 2 * columns.years(name, "rounds", 1, 50)
    # Two digits are years, unless they are small, or run on from 1 as the numbers of waves do.
    now = date.today().year % 100
    if (
        column.dtype.kind in "iuf"
        and 12 < column.max() < 100
        and not column.between(now + 1, 44).any()
        and (column.max() > 44 or column.min() > 3 or column.nunique() < 0.6 * column.max())
    ):
        short = columns.years(name, "survey years", 0, 99)
        return name, short + np.where(short <= now, 2000, 1900)
    years = columns.years(name, "survey years", *YEARS)
    # The ESS renamed its interview year after two rounds.
    for other in _ESS_YEARS if name_key(name) in _ESS_YEARS else ():
        if other in columns:
            years = np.where(np.isnan(years), columns.years(other, "survey years", *YEARS), years)
    return name, years


def age_or_birth_column(columns: Columns) -> tuple[str | None, str | None]:
    """The column of ages, or else that of birth years. The other is None."""
    if "age" in columns or "cohort" in columns:
        return ("age", None) if "age" in columns else (None, "cohort")
    ages, births = columns.measures("age"), columns.measures("birth")
    option = "age= (--age), or that of birth years with cohort= (--cohort)"
    name = _only(ages or births, "ages", option)
    return (name, None) if ages else (None, name)


def _only(found: list[str], what: str, option: str) -> str:
    if len(found) != 1:
        problem = (
            f"several columns of {what}: {listing(found)}" if found else f"no column of {what}"
        )
        raise InputError(f"The survey has {problem}. Name it with {option}.")
    return found[0]
