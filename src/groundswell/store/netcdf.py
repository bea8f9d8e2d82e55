"""Saved fits: one netCDF file holding groups of arrays and a JSON specification."""

from __future__ import annotations

import io
import json
import os
import re
import zlib
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from groundswell.errors import InputError
from groundswell.store.output import replacing
from groundswell.version import __version__

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 2

_MARKER = "groundswell fit"
# HDF5 ignores bytes after its end, and drops them when another program edits the file.
CHECKSUM = b"crc32 of the groundswell fit: "
_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"


@dataclass(frozen=True)
class Arrays:
    """A group to save, given as to `xarray.Dataset`: arrays as ``name: (dimensions, values)``.

    Saving these needs no xarray, whose first dataset costs more time than most fits.
    A coordinate may be just the values along the dimension of its name.
    """

    data_vars: Mapping[Any, Any]
    coords: Mapping[Any, Any] = field(default_factory=dict)
    attrs: Mapping[Any, Any] = field(default_factory=dict)

    def to_dataset(self) -> xr.Dataset:
        """The same group in xarray."""
        import xarray as xr

        return xr.Dataset(self.data_vars, self.coords, self.attrs)


def _plain(value: object) -> object:
    """What JSON stores for a NumPy value, a date or a path."""
    if isinstance(value, np.datetime64):
        return str(value)
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "isoformat"):
        return value.isoformat()
    raise TypeError(f"A {type(value).__name__} cannot be saved in a fit.")


def _write_variable(group: Any, name: str, given: Any) -> tuple[str, ...]:
    """Store one array as xarray would, and return its dimensions."""
    import h5py

    if not isinstance(given, tuple):
        given = ((name,) if np.ndim(given) else (), given)
    dimensions = (given[0],) if isinstance(given[0], str) else tuple(given[0])
    values, attrs = np.asarray(given[1]), dict(*given[2:])
    if values.dtype.kind == "b":
        values, attrs["dtype"] = values.astype(np.int8), "bool"
    elif values.dtype.kind == "M":
        daily = (values == values.astype("M8[D]")).all()
        attrs["units"] = f"{'days' if daily else 'nanoseconds'} since 1970-01-01"
        attrs["calendar"] = "proleptic_gregorian"
        values = values.astype("M8[D]" if daily else "M8[ns]").view(np.int64)
    elif values.dtype.kind == "O":
        values = np.array(values.tolist())
    for dimension, size in zip(dimensions, values.shape, strict=True):
        if dimension not in group.dimensions:
            group.dimensions[dimension] = size
    dtype = values.dtype
    if dtype.kind in "OU":
        values, dtype = values.astype(str).astype(object), h5py.string_dtype()
    group.create_variable(name, dimensions, dtype, data=values).attrs.update(attrs)
    return dimensions


def write_fit(
    path: str | os.PathLike[str],
    kind: str,
    groups: Mapping[str, Arrays],
    specification: Mapping[str, Any],
) -> None:
    """Write a fit as one netCDF file, whole or not at all.

    The specification is stored as JSON: tuples return as lists, and keys and dates as text.
    """
    about = {
        "format": _MARKER,
        "format_version": FORMAT_VERSION,
        "groundswell_version": __version__,
        "kind": kind,
        "specification": json.dumps(specification, default=_plain),
    }
    # HDF5 swallows Ctrl-C and does not survive a full disk, so it writes to memory, in a thread.
    with ThreadPoolExecutor(1) as thread:
        content = thread.submit(_encode, groups, about).result()
    with replacing(path) as temporary:
        temporary.write_bytes(content + b"%s%08x" % (CHECKSUM, zlib.crc32(content)))


def _encode(groups: Mapping[str, Arrays], about: Mapping[str, Any]) -> bytes:
    import h5netcdf

    content = io.BytesIO()
    with h5netcdf.File(content, "w") as file:
        file.attrs.update(about)
        for title, arrays in groups.items():
            group = file.create_group(title)
            group.attrs.update(arrays.attrs)
            along = {
                name: _write_variable(group, str(name), each)
                for name, each in arrays.coords.items()
            }
            if others := [str(name) for name, dimensions in along.items() if dimensions != (name,)]:
                group.attrs["coordinates"] = " ".join(others)
            for name, each in arrays.data_vars.items():
                _write_variable(group, str(name), each)
    return content.getvalue()


def read_fit(path: str | os.PathLike[str]) -> tuple[str, dict[str, xr.Dataset], dict[str, Any]]:
    """Read a saved fit as its kind, its groups, and its specification with ``format_version``."""
    import xarray as xr

    foreign = InputError(f"{path} is not a saved groundswell fit. Give a file from fit.save().")
    with Path(path).expanduser().open("rb") as file:
        if (signature := file.read(len(_HDF5_SIGNATURE))) != _HDF5_SIGNATURE:
            raise foreign
        content = signature + file.read()
    try:
        # Damage can hang HDF5 or change text unnoticed, so it is looked for first.
        body, signed, checksum = content.rpartition(CHECKSUM)
        if signed and len(checksum) <= 8 and checksum != b"%08x" % zlib.crc32(body):
            raise ValueError("its checksum is wrong")
        tree = xr.open_datatree(io.BytesIO(content), engine="h5netcdf", decode_timedelta=False)
        with tree:
            groups = {
                node.path.lstrip("/"): node.to_dataset().load().drop_encoding()
                for node in tree.descendants
            }
    except MemoryError:
        raise
    except Exception as error:  # HDF5 reports damage with nearly every kind of exception.
        raise InputError(
            f"{path} is cut short or damaged ({error}). Copy it again, or refit."
        ) from error
    if tree.attrs.get("format") != _MARKER:
        raise foreign
    if (version := int(tree.attrs["format_version"])) > FORMAT_VERSION:
        raise InputError(
            f"{path} was saved by a newer groundswell, in format {version}. This one reads "
            f"up to format {FORMAT_VERSION}: upgrade groundswell."
        )
    specification = json.loads(tree.attrs["specification"]) | {"format_version": version}
    return str(tree.attrs["kind"]), groups, specification


def _pack(column: pd.Series | pd.Index) -> tuple[np.ndarray, dict[str, Any]]:
    """A column as plain numbers, and what is needed to restore it."""
    dtype = column.dtype
    about: dict[str, Any] = {"dtype": str(dtype)}
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return column.to_numpy(), about
    if dtype.kind in "mM":
        return column.array.asi8, about | {"unit": column.array.unit}
    if isinstance(dtype, pd.CategoricalDtype):
        levels, inner = _pack(dtype.categories)
        about |= {"categories": [levels.tolist(), inner], "ordered": bool(dtype.ordered)}
        return column.array.codes, about
    codes, distinct = pd.factorize(column)
    return codes.astype(np.int32), about | {"values": distinct.tolist()}


def _unpack(values: np.ndarray, about: dict[str, Any]) -> pd.Series:
    if "categories" in about:
        levels, inner = about["categories"]
        categories = _unpack(np.array(levels), inner)
        return pd.Series(pd.Categorical.from_codes(values, categories, ordered=about["ordered"]))
    if "values" in about:
        distinct = np.array([*about["values"], np.nan], dtype=object)
        # pandas 2 has no "str" dtype, and would turn missing cells into the text "nan".
        plain = about["dtype"] == "str" and pd.__version__.startswith("2.")
        return pd.Series(distinct[values.astype(int)], dtype=object if plain else about["dtype"])
    dtype = pd.api.types.pandas_dtype(about["dtype"])
    if isinstance(dtype, pd.DatetimeTZDtype):
        naive = pd.Series(values.astype(f"M8[{about['unit']}]"))
        return naive.dt.tz_localize("UTC").dt.tz_convert(dtype.tz)
    return pd.Series(values.astype(dtype))


def frame_to_arrays(frame: pd.DataFrame) -> Arrays:
    """A table as a group that `dataset_to_frame` restores, index included, ``attrs`` not.

    Text is stored as codes, with its values in the JSON attribute ``layout``.
    """
    numbered = frame.index.equals(pd.RangeIndex(len(frame))) and frame.index.name is None
    levels = (
        [] if numbered else [frame.index.get_level_values(n) for n in range(frame.index.nlevels)]
    )
    variables: dict[str, tuple[str, np.ndarray]] = {}
    columns: list[dict[str, Any]] = []
    for name, column in [*((level.name, level) for level in levels), *frame.items()]:
        usable = isinstance(name, str) and re.fullmatch(r"[A-Za-z]\w{0,63}", name, re.ASCII)
        key = name if usable and name not in ("record", *variables) else f"{len(columns)}_column"
        values, about = _pack(column)
        variables[key] = ("record", values)
        columns.append(about | {"name": name, "variable": key})
    layout = {"rows": len(frame), "index_levels": len(levels), "columns": columns}
    return Arrays(variables, attrs={"layout": json.dumps(layout, default=_plain)})


def dataset_to_frame(dataset: xr.Dataset) -> pd.DataFrame:
    """The table that `frame_to_arrays` stored."""
    layout = json.loads(dataset.attrs["layout"])
    columns = [_unpack(dataset[each["variable"]].to_numpy(), each) for each in layout["columns"]]
    names = [each["name"] for each in layout["columns"]]
    levels = layout["index_levels"]
    frame = pd.DataFrame(dict(enumerate(columns)), index=pd.RangeIndex(layout["rows"]))
    if levels:
        frame = frame.set_index(list(range(levels))).rename_axis(names[:levels])
    frame.columns = pd.Index(names[levels:]) if names[levels:] else pd.RangeIndex(0)
    return frame
