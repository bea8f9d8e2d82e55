"""Formats and objects that already are data frames: Parquet, Feather, R, JSON, polars and Arrow."""

import json
import re
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from groundswell.errors import InputError, listing
from groundswell.readers import limits
from groundswell.readers.files import SHEET_OPTION, InputFile, choose, library_errors

# Given all of a file's column names and its number of rows, the positions of the columns to load.
Selector = Callable[[Sequence[str], int], list[int]]
FRAME_FORMATS = {"parquet": "Parquet", "feather": "Feather", "r": "R data", "json": "JSON"}


def as_frame(table: Any) -> Any:
    """A polars, Arrow or similar table as a pandas one. Anything else is returned as it is."""
    if isinstance(table, pd.DataFrame | pd.Series) or not hasattr(table, "__arrow_c_stream__"):
        return table
    import pyarrow as pa

    return pa.table(table).to_pandas()


def read_frame(source: InputFile, select: Selector) -> pd.DataFrame:
    """The columns selected, with any ``value_labels`` and ``variable_labels`` in ``attrs``."""
    with library_errors(source.name, FRAME_FORMATS[source.format]):
        if source.format in ("r", "json"):
            size, remedy = source.path.stat().st_size, "Save it as CSV or Parquet."
            limits.check_limit(source.name, size, limits.JSON_OR_R_BYTES, "bytes", remedy)
            frame = _r_frame(source) if source.format == "r" else _json_frame(source)
            return frame.iloc[:, select(list(map(str, frame)), len(frame))]
        from pyarrow import dataset

        stored = dataset.dataset(source.path, format=source.format)
        names = stored.schema.names
        table = stored.to_table([names[n] for n in select(names, stored.count_rows())])
        frame = table.to_pandas(ignore_metadata=True)
        frame.attrs = json.loads((stored.schema.metadata or {}).get(b"PANDAS_ATTRS", "{}"))
        return frame


def _r_frame(source: InputFile) -> pd.DataFrame:
    import rdata

    def labelled(values: Any, about: Any) -> Any:
        column = pd.Series(values)
        column.attrs = {"label": about.get("label", [""])[0], "codes": about.get("labels")}
        return column

    def table(columns: Any, about: Any) -> pd.DataFrame:
        frame = pd.DataFrame({str(name): pd.Series(columns[name]).array for name in columns})
        found = {str(name): getattr(columns[name], "attrs", {}) for name in columns}
        frame.attrs["variable_labels"] = {n: str(a.get("label", "")) for n, a in found.items()}
        coded = {name: a["codes"] for name, a in found.items() if hasattr(a.get("codes"), "dims")}
        frame.attrs["value_labels"] = {name: _labels(codes) for name, codes in coded.items()}
        return frame

    constructors = dict(rdata.conversion.DEFAULT_CLASS_MAP) | {
        "data.frame": table,
        "haven_labelled": labelled,
        "Date": lambda days, _: pd.to_datetime(np.ma.filled(days * 1.0, np.nan), unit="D"),
        "POSIXct": lambda seconds, _: pd.to_datetime(seconds, unit="s"),
    }
    with warnings.catch_warnings(action="ignore"):
        found = rdata.read_rds(
            source.path, constructor_dict=constructors, default_encoding=source.encoding or "utf-8"
        )
    objects = found if isinstance(found, dict) else {"data": found}
    frames = {str(name): each for name, each in objects.items() if isinstance(each, pd.DataFrame)}
    if len(frames) > 1 and source.sheet is not None:
        return list(frames.values())[choose("data frame", source.sheet, list(frames))]
    if len(frames) != 1:
        raise InputError(
            f"{source.name} holds {len(frames)} data frames among: {listing(objects)}. "
            f"Pick one with {SHEET_OPTION}, or save one with saveRDS."
        )
    return frames.popitem()[1]


def _labels(codes: Any) -> dict[Any, str]:
    """R keeps value labels as the names of a vector of codes."""
    return dict(zip(codes.values.tolist(), codes[codes.dims[0]].values.tolist(), strict=True))


def _json_frame(source: InputFile) -> pd.DataFrame:
    """Flat records, in a list, one a line or under one key, or any layout that pandas writes."""
    content = source.path.read_bytes()
    if source.path.suffix.lower() != ".json" or re.match(rb"\W*{.*}\s*\n{", content):
        content = b"[%s]" % b",".join(line for line in content.splitlines() if line.strip())
    found = json.loads(content)
    while isinstance(found, dict):
        if {"columns", "data"} <= found.keys():
            return pd.DataFrame(found["data"], columns=found["columns"])
        parts = [part for part in found.values() if isinstance(part, dict | list)]
        records = [part for part in parts if isinstance(part, list) and dict in map(type, part)]
        if len(parts) != 1 and len(records) != 1 and not all(map(str.isdigit, found)):
            break
        found = records[0] if len(records) == 1 else parts[0] if len(parts) == 1 else parts
    rows: Any = found.values() if isinstance(found, dict) else found
    if not isinstance(found, dict | list) or not all(map(_is_flat, rows)):
        raise InputError(
            f"{source.name} is nested JSON, not a table. Flatten it, for example with "
            "pandas.json_normalize, and save that as CSV."
        )
    return pd.DataFrame(found).reset_index(drop=True)


def _is_flat(row: Any) -> bool:
    cells = row.values() if isinstance(row, dict) else row
    return isinstance(row, dict | list) and {dict, list}.isdisjoint(map(type, cells))
