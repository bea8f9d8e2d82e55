"""`read_survey`: respondents from one file or several, with every missing code blank."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from groundswell.errors import InputError, listing, unknown
from groundswell.names import name_key, tidy
from groundswell.readers import limits
from groundswell.readers.cells import is_nothing
from groundswell.readers.codes import clean_labelled, measure_of, missing_codes
from groundswell.readers.files import FilePath, InputFile, opened
from groundswell.readers.frames import FRAME_FORMATS
from groundswell.readers.numbers import parse_number
from groundswell.readers.survey_packages import PACKAGES, read_fixed_width, read_package
from groundswell.readers.survey_rows import pack_blanked, rows_where
from groundswell.readers.survey_tables import (
    SurveyFile,
    column_name,
    read_delimited,
    read_stored_frame,
    read_workbook,
)

Code = int | float | str
Labels = dict[Any, str]

_READERS = {
    "text": read_delimited,
    "workbook": read_workbook,
    **dict.fromkeys(FRAME_FORMATS, read_stored_frame),
    "fixed": read_fixed_width,
    **dict.fromkeys(PACKAGES, read_package),
}


def _several(values: Any) -> list[Any]:
    single = isinstance(values, str | os.PathLike) or not isinstance(values, Iterable)
    file_or_frame = hasattr(values, "read") or hasattr(values, "columns")
    return [values] if single or file_or_frame else list(values)


def _read(source: InputFile, wanted: list[str] | None, decimal: str | None) -> SurveyFile:
    """One file's columns, with every missing code blank."""
    if source.format not in _READERS:
        raise InputError(f"{source.name} is a web page, not survey data. Download the data itself.")
    _READERS[source.format](file := SurveyFile(source, wanted))
    if not file.rows:
        raise InputError(f"{source.name} has column names but no rows. Export it again.")
    for key in file.columns:
        _clean(file, key, decimal or file.decimal)
    return file


def _clean(file: SurveyFile, key: str, decimal: str | None) -> None:
    values, spans = file.columns[key].rename(key), file.declared.get(key, ())
    stored = {code: tidy(text) for code, text in file.labels.pop(key, {}).items() if tidy(text)}
    numbers = {code: parse_number(str(code).strip(), decimal=".") for code in stored}
    labels: Labels = {
        number: stored[code] for code, number in numbers.items() if number is not None
    }
    column, found = values, dict[float, str]()
    for low, high in spans:
        column = column.mask(column.between(low, high))
    if len(labels) < len(stored) and values.isin([c for c in stored if numbers[c] is None]).any():
        # SPSS labels the values of text columns too.
        labels = {tidy(code): label for code, label in stored.items()}
        column = column.map(tidy, na_action="ignore")
        column = clean_labelled(column.mask(column.isin(missing_codes(labels))))[0]
    else:
        column, found = clean_labelled(column, codes=_codes_by_label(labels), decimal=decimal)
    blank = missing_codes(labels)
    if blank and column.dtype.kind in "iuf":
        column = column.mask(column.isin(blank))
    blank |= {c for c in labels for low, high in spans if c in stored and low <= c <= high}
    if column.dtype.kind in "iuf" or labels.keys() & set(column.dropna().unique()):
        file.labels[key] = {c: label for c, label in (found | labels).items() if c not in blank}
    lost = np.flatnonzero(pd.isna(column.array) > pd.isna(values.array))
    if len(lost):
        gone = values.iloc[lost]
        file.blanked[key] = gone[~gone.isin([c for c in gone.unique() if is_nothing(tidy(c))])]
    file.columns[key], file.reasons[key] = column, labels


def _plain(code: Code) -> Code:
    return code if isinstance(code, str) else int(code) if code % 1 == 0 else float(code)


def _codes_by_label(labels: Labels) -> dict[str, float]:
    uses = Counter(map(name_key, labels.values()))
    return {name_key(label): code for code, label in labels.items() if uses[name_key(label)] == 1}


def _stack(key: str, files: list[SurveyFile]) -> tuple[pd.Series, Labels]:
    """One column of all the files, refusing codes that change their meaning between them."""
    holders = [file for file in files if key in file.columns]
    if len(files) == 1:
        return files[0].columns[key], files[0].labels.get(key, {})
    labels: Labels = {}
    codes: dict[str, float] = {}
    for file in holders:
        for label, code in _codes_by_label(file.labels.get(key, {})).items():
            if codes.setdefault(label, code) != code:
                raise InputError(
                    f"In column {key!r}, {label!r} is code {_plain(code)} in {file.source.name} "
                    f"but {_plain(codes[label])} in an earlier file. Recode one before stacking."
                )
        labels |= file.labels.get(key, {})
    numbered = {label: code for label, code in codes.items() if not isinstance(code, str)}
    parts = [
        clean_labelled(file.columns[key], codes=numbered)[0]
        if key in file.columns
        else pd.Series(np.full(file.rows, np.nan))
        for file in files
    ]
    answered = {
        file.source.name: part
        for file, part in zip(files, parts, strict=True)
        if part.notna().any()
    }
    coded = [name for name, part in answered.items() if part.dtype.kind in "iuf"]
    if len(coded) == len(answered):
        return pd.concat([part.astype(float) for part in parts], ignore_index=True), labels
    if coded:
        worded = next(name for name in answered if name not in coded)
        if not any(
            parse_number(str(each)) is not None for each in answered[worded].dropna().unique()
        ):
            raise InputError(
                f"Column {key!r} holds codes in {coded[0]} but labels in {worded}, such as "
                f"{listing(answered[worded].dropna().unique(), 3)}. Export both in the same way."
            )
    joined = pd.concat([part.astype(object) for part in parts], ignore_index=True)
    return clean_labelled(joined.rename(key))[0], {} if numbered else labels


def _without(column: pd.Series, labels: Labels, declared: list[Code]) -> tuple[pd.Series, Labels]:
    """Blank the codes and labels that the user calls missing."""
    texts = {
        name_key(f"{each:.15g}" if isinstance(each, float) else str(each)) for each in declared
    }
    if isinstance(column.dtype, pd.CategoricalDtype):
        gone = [
            c for c in column.cat.categories if texts & {name_key(c), name_key(labels.get(c, c))}
        ]
        column, found = clean_labelled(column.cat.remove_categories(gone))
        return column, found | {c: label for c, label in labels.items() if c not in gone}
    codes = [code for text in texts if (code := parse_number(text, decimal=".")) is not None]
    codes += [code for code, label in labels.items() if name_key(label) in texts]
    return column.mask(column.isin(codes)), {
        c: label for c, label in labels.items() if c not in codes
    }


def _whole_where_possible(column: pd.Series) -> pd.Series:
    if column.dtype.kind != "f":
        return column
    values = column.to_numpy()
    whole = np.abs(values).max(initial=0) < 2**53 and (values == np.rint(values)).all()
    return column.astype(np.int64 if whole else np.float64)


def read_described(
    path: FilePath | Iterable[FilePath],
    columns: Iterable[str] | None = None,
    optional: Iterable[str] = (),
    missing: Iterable[Code] | Mapping[str, Iterable[Code]] | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    where: Mapping[str, Any] | None = None,
) -> tuple[pd.DataFrame, dict[str, str]]:
    """`read_survey`'s frame, and the label of every column in the files, loaded or not."""
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal= (--decimal) is '.' or ',', not {decimal!r}.")
    required = (
        [] if columns is None else list(map(column_name, [*_several(columns), *(where or ())]))
    )
    wanted = None if columns is None else [*required, *map(column_name, _several(optional))]
    files, seen = [], set()
    for each in _several(path):
        with opened(each, most_bytes=limits.SURVEY_BYTES, sheet=sheet, encoding=encoding) as source:
            if os.path.realpath(each) in seen:
                raise InputError(f"{each} is given twice, which would count its respondents twice.")
            seen.add(os.path.realpath(each))
            files.append(_read(source, wanted, decimal))
    if not files:
        raise InputError("No survey file was given. Check the folder or pattern that lists them.")

    described: dict[str, str] = {}
    for file in files:
        described |= {key: label or described.get(key, "") for key, label in file.described.items()}
    if not isinstance(missing, Mapping):
        missing = {} if missing is None else {"*": missing}
    declared = {column_name(name): _several(codes) for name, codes in missing.items()}
    for key in [*required, *declared]:
        if key not in described and key != "*":
            raise unknown("column", key, described)

    data, value_labels, blanked = {}, {}, {}
    loaded = dict.fromkeys(key for file in files for key in file.columns)
    starts = np.cumsum([0, *(file.rows for file in files)])
    for key in {key: None for key in wanted or () if key in loaded} | loaded:
        lost = [
            file.blanked[key].set_axis(file.blanked[key].index + start)
            for file, start in zip(files, starts, strict=False)
            if len(file.blanked.get(key, ()))
        ]
        if lost and not measure_of(key):
            reasons = {
                code: why for file in files for code, why in file.reasons.get(key, {}).items()
            }
            blanked[key] = pack_blanked(pd.concat(lost), reasons)
        column, labels = _stack(key, files)
        codes = declared.get(key, []) + ([] if measure_of(key) else declared.get("*", []))
        if codes:
            column, labels = _without(column, labels, codes)
        data[key] = _whole_where_possible(column)
        if labels:
            value_labels[key] = {_plain(code): labels[code] for code in sorted(labels)}
    frame = pd.DataFrame(data, index=pd.RangeIndex(starts[-1]))
    frame.attrs = {
        "value_labels": value_labels,
        "variable_labels": {key: described[key] for key in data if described[key]},
        "skipped": dict(sum((file.skipped for file in files), Counter())),
    } | ({"blanked": blanked} if blanked else {})
    return rows_where(frame, where or {}), described


def read_survey(
    path: FilePath | Iterable[FilePath],
    *,
    columns: Iterable[str] | None = None,
    optional: Iterable[str] = (),
    missing: Iterable[Code] | Mapping[str, Iterable[Code]] | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    where: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Read survey respondents from CSV, a workbook, Parquet, Feather, JSON, Stata, SPSS, SAS or R.

    Parameters
    ----------
    path
        A file, compressed or not, or several to stack. A column that some lack is blank there.
    columns
        The columns to load, in any letter case. The default is all of them.
    optional
        More columns to load, where the file has them.
    missing
        More codes or labels that mean no answer: ``{column: codes}``, or a list (or the key
        ``"*"``) for every column but years, ages and weights.
    sheet
        The sheet of a workbook or the file in a zip: a name, or a number from 1.
    encoding
        The text encoding, where it is not UTF-8, UTF-16 or Windows-1252.
    decimal
        The decimal mark, where a number like ``1,234`` leaves it in doubt.
    where
        Keep only rows with these codes or labels, as in ``{"cntry": ["DE", "FR"]}``.

    Returns
    -------
    pandas.DataFrame
        Columns under lower-case names, with NaN for every missing value. Codes are numbers, and
        labels without codes are categories. ``attrs`` holds ``value_labels``, ``variable_labels``
        and ``skipped``, the count of rows left out for each reason. ``blanked`` lets a fit restore
        a code that was read as no answer, if you name it as one of the answers.
    """
    return read_described(path, columns, optional, missing, sheet, encoding, decimal, where)[0]
