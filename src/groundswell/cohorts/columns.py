"""A survey's columns, as numbers or as codes with labels."""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from groundswell.cohorts import codebook
from groundswell.cohorts.specification import Code, plain
from groundswell.engine.arrays import Floats, Ints
from groundswell.errors import InputError, listing, unknown
from groundswell.names import name_key
from groundswell.readers.codes import average_one, clean_labelled, measure_of
from groundswell.readers.frames import as_frame
from groundswell.readers.survey_rows import with_answers

YEARS = (1900, 2150)
AGES = (1, 120)
BIRTH_YEARS = (YEARS[0] - AGES[1], YEARS[1])


def _code(value: Any) -> Code:
    """A number stays one, though a stray word has made its column text."""
    is_number = isinstance(value, str) and re.fullmatch(r"\s*-?\d{1,9}(\.0*)?\s*", value)
    return plain(float(value) if is_number else value)


@dataclass(frozen=True, eq=False)
class Coded:
    """A column of codes: ``index`` points into ``codes``, and is -1 where the row is blank."""

    name: str
    index: Ints
    codes: list[Code]
    labels: Mapping[Any, str]

    def label(self, code: Code) -> str:
        """A code's label, or the code itself as text."""
        return self.labels.get(code, str(code))

    def describe(self, code: Code) -> str:
        """A code with its label."""
        return f"{code} ({self.labels[code]})" if code in self.labels else str(code)

    def find(self, wanted: Code) -> list[Code]:
        """The codes that a user means by a code, its text or its label, whatever the case."""
        if wanted in self.codes:
            return [wanted]
        text = {"true": "1", "false": "0"}.get(name_key(wanted), name_key(wanted))
        return [
            code
            for code in self.codes
            if {text, name_key(wanted)} & {name_key(code), f"{code}.0", name_key(self.label(code))}
        ]

    def named(self, given: Mapping[str, str]) -> Self:
        """The column under new labels, which may go on to codes that it does not hold."""
        if given and not any(map(self.find, given)):
            self.require(next(iter(given)), "a code to label")
        new = {code: text for key, text in given.items() for code in self.find(key) or [_code(key)]}
        return replace(self, labels={**self.labels, **new})

    def require(self, wanted: Code, role: str) -> list[Code]:
        """As `find`, for a code that must occur."""
        if found := self.find(wanted):
            return found
        raise InputError(
            f"Column {self.name!r} never holds {wanted!r}, which was given as {role}. "
            f"Choose from: {listing(map(self.describe, self.codes), 20)}."
        )


class Columns:
    """Finds columns whatever their case, blanks their missing codes, and labels the others.

    The user's ``labels`` win over the file's, and those over what we know of the GSS.
    """

    def __init__(
        self,
        survey: pd.DataFrame,
        missing: Mapping[str, Sequence[Code]],
        strict: bool = True,
        labels: Mapping[str, Mapping[str, str]] | None = None,
    ) -> None:
        if not isinstance(survey := as_frame(survey), pd.DataFrame):
            raise InputError(
                f"The survey is a {type(survey).__name__}. Give a data frame, as from read_survey."
            )
        self._survey = survey
        self._dtypes = dict(zip(survey.columns, survey.dtypes, strict=True))
        self._cleaned: dict[Any, tuple[pd.Series, Mapping[Any, str]]] = {}
        self._names = {name_key(name): name for name in survey.columns}
        self._missing = {
            self.resolve(name): codes for name, codes in missing.items() if strict or name in self
        }
        self._labels = {self.resolve(name): given for name, given in (labels or {}).items()}
        self.is_gss = "year" in self and any(name in self for name in codebook.OWN_WEIGHTS)

    def __contains__(self, name: str) -> bool:
        return name_key(name) in self._names

    def resolve(self, name: str) -> Any:
        """The column's name as the frame spells it."""
        if name not in self:
            raise unknown("column", name, self._survey.columns)
        return name if name in self._survey.columns else self._names[name_key(name)]

    def title(self, name: str) -> str | None:
        """The file's description of a column."""
        return self._survey.attrs.get("variable_labels", {}).get(self.resolve(name)) or None

    def measures(self, kind: str) -> list[Any]:
        """The columns whose names or labels suggest a "year", "age", "birth" or "weight"."""
        labels = self._survey.attrs.get("variable_labels", {})
        named = [name for name in self._survey if measure_of(name) == kind]
        return named or [
            name for name in self._survey if measure_of(name, labels.get(name)) == kind
        ]

    def averaging_one(self) -> list[Any]:
        """The columns whose values are like weights, whatever their names."""
        floats = (pair for pair in self._survey.items() if pair[1].dtype.kind == "f")
        return [name for name, column in floats if average_one(column.to_numpy(float), 0.03)]

    def all_real(self, name: str) -> bool:
        """Whether the user has said, with an empty list, that a column has no missing codes."""
        declared = self._missing.get(self.resolve(name))
        return declared is not None and set(declared) <= {""}

    def cleaned(self, name: str) -> pd.Series:
        """A column with NaN for every conventional way of saying "no answer"."""
        if (name := self.resolve(name)) not in self._cleaned:
            if self._survey[name].ndim > 1:
                raise InputError(f"Two columns are named {name!r}. Rename or drop one.")
            self._cleaned[name] = clean_labelled(self._survey[name])
        return self._cleaned[name][0]

    def worded(self) -> list[Any]:
        """The names of the columns that hold text or have labels."""
        once = ~self._survey.columns.duplicated(keep=False)
        return [name for name in self._survey.columns[once] if self.has_words(name)]

    def as_written(self, name: str) -> Coded:
        """As `coded`, where a number read from words such as "89 or older" keeps them."""
        column = self.coded(name)
        return replace(column, labels={**self._cleaned[column.name][1], **column.labels})

    def has_words(self, name: str) -> bool:
        """Whether a column holds text or has labels, and is not just numbers."""
        name = self.resolve(name)
        labels = self._labels.get(name) or self._survey.attrs.get("value_labels", {}).get(name)
        return bool(labels) or not pd.api.types.is_numeric_dtype(self._dtypes[name])

    def coded(self, name: str) -> Coded:
        """A column of answers or levels."""
        return self.relabelled(self.as_in_file(name))

    def relabelled(self, column: Coded) -> Coded:
        """The column under the user's labels."""
        return column.named(self._labels.get(column.name, {}))

    def as_in_file(self, name: str, answers: Collection[Code] = ()) -> Coded:
        """As `coded`, without the user's labels. The ``answers`` are never taken for missing."""
        name = self.resolve(name)
        cells, labels = with_answers(self._survey, name, self.cleaned(name), answers)
        index, distinct = pd.factorize(cells)
        labels = {**self._survey.attrs.get("value_labels", {}).get(name, {}), **labels}
        raw = Coded(name, index, [_code(each) for each in distinct], labels)
        blank = {code for each in self._missing.get(name, ()) for code in raw.find(each)}
        codes = sorted(set(raw.codes) - blank, key=lambda code: (isinstance(code, str), code))
        place = {code: k for k, code in enumerate(codes)}
        places = [place.get(code, -1) for code in raw.codes]
        column = Coded(name, np.array([*places, -1])[index], codes, labels)
        if self.is_gss and name_key(name) in codebook.VARIABLES:
            years = pd.to_numeric(self.cleaned("year"), errors="coerce").to_numpy(float)
            missing = [str(each) for each in self._missing.get(name, ())]
            known = codebook.known_labels(name_key(name), codes, column.index, years, missing)
            return replace(column, labels=labels or known)
        return column

    def recognised(self) -> dict[str, Mapping[Any, str]]:
        """The labels that we know for the GSS's columns, which a few of its rows would not show."""
        found = {}
        for name in filter(self.__contains__, codebook.VARIABLES if self.is_gss else ()):
            with suppress(InputError):  # It is raised again if the column is used.
                column = self.as_in_file(name)
                found[column.name] = column.labels
        return found

    def numbers(self, name: str, role: str, least: float = 0, most: float = np.inf) -> Floats:
        """A numeric column, NaN where blank. ``role`` says what it holds, for messages."""
        name = self.resolve(name)
        column, missing = self.cleaned(name), self._missing.get(name, ())
        if column.dtype.kind in "mM":
            raise InputError(f"Column {name!r} holds dates, not {role}. Give whole numbers.")
        if column.dtype.kind in "biuf":
            values = column.to_numpy(dtype=float, na_value=np.nan)
            wrong = np.zeros(len(values), dtype=bool)
        else:
            column = column.astype(object).mask(column.isin(missing))
            values = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
            wrong = np.isnan(values) & column.notna().to_numpy()
        if missing:
            declared = pd.to_numeric(pd.Series(missing), errors="coerce")
            values = np.where(np.isin(values, declared), np.nan, values)
        wrong |= (values < least) | (values > most) | np.isinf(values)
        if wrong.any():
            first = int(wrong.argmax())
            value = plain(column.iloc[first])
            allowed = f" from {least} to {most}" if most < np.inf else f" {least} or more"
            allowed *= least > -np.inf
            codes = list(map(plain, column[wrong].unique()[:10]))
            remedy = f"Correct the value, or if it means no answer, {declare_missing(name, codes)}"
            if wrong.sum() == column.notna().sum() and column.nunique() > 1:
                remedy = f"Name another column, or convert this one to {role}"
            raise InputError(
                f"Column {name!r} holds {value!r} in row {self.row(first)}, but {role} must be "
                f"numbers{allowed} ({wrong.sum():,} of its rows break this). {remedy}."
            )
        return values

    def years(self, name: str, role: str, least: int, most: int) -> Floats:
        """A column of calendar years, which must be whole."""
        values = self.numbers(name, role, least, most)
        if (fractional := np.floor(values) < values).any():
            first = int(fractional.argmax())
            raise InputError(
                f"Column {name!r} holds {values[first]} in row {self.row(first)}, but {role} "
                "must be whole numbers. Round them."
            )
        return values

    def row(self, position: int) -> str:
        """What the user calls the row at a position."""
        label = self._survey.index[position]
        return f"{label} (counting from 0)" if self._survey.index[0] == 0 else str(label)


def declare_missing(column: str, codes: Sequence[Code]) -> str:
    """The remedy for codes that mean no answer, in both spellings."""
    joined = ",".join(map(str, codes))
    flag = shlex.quote(f"{column}={joined}")
    return f"pass missing={{{column!r}: {list(codes)}}} (--missing {flag})"
