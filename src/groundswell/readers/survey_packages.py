"""Survey columns from Stata, SPSS and SAS files, and from fixed-width Data Explorer exports."""

import codecs
import re
from dataclasses import replace
from typing import Any

import pandas as pd

from groundswell.errors import InputError
from groundswell.readers.delimited import text_lines
from groundswell.readers.files import InputFile, companion, library_errors
from groundswell.readers.survey_tables import SurveyFile, check_shape

PACKAGES = {"dta": "Stata", "sav": "SPSS", "por": "SPSS", "sas7bdat": "SAS", "xport": "SAS"}

_DICTIONARY_LINE = re.compile(
    r"_column\((\d+)\)\s+(?:\w+\s+)?(\w+)(?:\s*:\s*\w+)?"
    r'\s+%(\d*)(?:\.(\d+))?[a-zA-Z][ \t]*(?:"(.*)")?'
)


def _sas_formats(source: InputFile) -> dict[str, dict[Any, str]]:
    """The value labels in the catalogue that SAS keeps beside its data."""
    import pyreadstat

    catalogue = companion(source.path, ".sas7bcat") or companion(
        source.path.with_name("formats"), ".sas7bcat"
    )
    if source.format != "sas7bdat" or catalogue is None:
        return {}
    return pyreadstat.read_sas7bcat(catalogue, encoding=source.encoding)[1].value_labels


def read_package(file: SurveyFile) -> None:
    """A Stata, SPSS or SAS file. Stata's and SAS's own missing values arrive as NaN."""
    import pyreadstat

    source = file.source
    read = getattr(pyreadstat, f"read_{source.format}")
    # iconv knows EUC-KR, where Python says euc_kr.
    encoding = source.encoding and codecs.lookup(source.encoding).name.replace("_", "-")
    options = {"encoding": encoding} if encoding and source.format != "por" else {}
    declared = {"user_missing": True} if source.format == "sav" else {}
    with library_errors(source.name, f"a {PACKAGES[source.format]} file"):
        about = read(source.path, metadataonly=True, **options, **declared)[1]
        names = about.column_names
        chosen = file.select(names, about.column_labels)
        check_shape(source, about.number_rows or 0, len(chosen))
        used = [names[n] for n in chosen.values()] or names[:1]
        frame = read(source.path, usecols=used, **options, **declared)[0]
        formats = _sas_formats(source)
    file.rows = len(frame)
    for key, position in chosen.items():
        name = names[position]
        file.columns[key] = frame[name]
        file.labels[key] = about.variable_value_labels.get(name) or formats.get(
            about.variable_to_label.get(name), {}
        )
        file.declared[key] = [(x["lo"], x["hi"]) for x in about.missing_ranges.get(name, ())]


def read_fixed_width(file: SurveyFile) -> None:
    """A .dat file with its Stata dictionary. Either may be the file named."""
    source = file.source
    dictionary, data = companion(source.path, ".dct"), companion(source.path, ".dat")
    if dictionary is None or data is None:
        raise InputError(f"{source.name} only describes the data. Put its .dat file beside it.")
    fields = _DICTIONARY_LINE.findall("".join(text_lines(replace(source, path=dictionary))))
    if not fields:
        raise InputError(f"The .dct file of {source.name} has no _column lines. Export it again.")
    fields.sort(key=lambda field: int(field[0]))
    chosen = file.select([field[1] for field in fields], [field[4] for field in fields])
    every_line = list(text_lines(replace(source, path=data)))
    lines = [line for line in every_line if line.strip()]
    check_shape(source, len(lines), len(chosen))
    file.rows, file.decimal = len(lines), "."
    file.skipped["empty row"] = len(every_line) - len(lines)
    for key, position in chosen.items():
        column, _, width, decimals, _ = fields[position]
        start = int(column) - 1
        # The Data Explorer calls every field 20 wide, so a field ends where the next begins.
        ends = [int(field[0]) - 1 for field in fields[position + 1 : position + 2]]
        end = min([*ends, start + int(width or 10_000)])
        cells = [line[start:end].strip() for line in lines]
        if decimals:
            cells = [f"{cell}e-{decimals}" if cell.isdigit() else cell for cell in cells]
        file.columns[key] = pd.Series(cells, dtype=object)
