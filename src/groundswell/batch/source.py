"""A batch's survey: a fingerprint of its content, and its columns, read once."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from groundswell.batch.keys import cache_key
from groundswell.errors import InputError, unknown

if TYPE_CHECKING:
    import pandas as pd

# Files that a reader opens beside the one named: a fixed-width pair, and SAS's value labels.
_COMPANIONS = {".dat": ".dct", ".dct": ".dat", ".txt": ".dct", ".sas7bdat": ".sas7bcat"}


class Source:
    """Files, or a data frame. ``digest`` is known without reading, for ordinary files only."""

    def __init__(self, survey: Any, reading: Mapping[str, Any]) -> None:
        self._reading = reading
        self._frame = survey if hasattr(survey, "columns") else None
        self.paths: list[Any] = []
        self._column_digests: dict[Any, str] = {}
        self.names: list[Any] = []
        self.digest: str | None = None
        if self._frame is None:
            several = isinstance(survey, Iterable) and not isinstance(survey, str)
            self.paths = list(survey) if several else [survey]
            if all(map(_is_file, self.paths)):
                self.digest = cache_key([_digests(each) for each in self.paths], reading)

    def load(self, columns: list[str], shared: list[str]) -> None:
        """Read those of the columns that are there. ``shared`` are the ones that all fits use."""
        if self._frame is not None:
            self.names = list(self._frame.columns)
            return
        try:
            self._frame = self._read(columns)
        except InputError:
            if self.digest is None:
                raise
            # If the shared columns can be read, one item is at fault: read each by itself.
            self._read(shared)

    def frame(self, needed: list[str], optional: list[str]) -> pd.DataFrame:
        """A frame that holds a fit's columns."""
        from groundswell.cohorts.columns import Columns

        frame = self._read(needed + optional) if self._frame is None else self._frame
        columns = Columns(frame, {})
        for name in needed:
            if name not in columns:
                raise unknown("column", name, self.names)
        return frame

    def fingerprint(self, used: list[str]) -> str:
        """A digest of all that a fit of these columns can depend on."""
        if self.digest:
            return self.digest
        from groundswell.cohorts.columns import Columns
        from groundswell.readers.survey_tables import EVERY_COLUMN

        frame = self.frame([], [])
        columns = Columns(frame, {})
        names = [columns.resolve(name) for name in used if name in columns]
        names += columns.worded() if EVERY_COLUMN in used else []
        names += [
            name for kind in ("year", "age", "birth", "weight") for name in columns.measures(kind)
        ]
        for name in set(names) - self._column_digests.keys():
            self._column_digests[name] = _column_digest(frame, name)
        return cache_key([self._column_digests[name] for name in names])

    def _read(self, columns: list[str]) -> pd.DataFrame:
        from groundswell.readers.survey import read_described

        frame, names = read_described(self.paths, columns=[], optional=columns, **self._reading)
        self.names = list(names)
        return frame


def _is_file(path: Any) -> bool:
    return isinstance(path, str | os.PathLike) and Path(path).expanduser().is_file()


def _digests(path: str | os.PathLike[str]) -> list[str]:
    named = Path(path).expanduser()
    files = [named]
    if suffix := _COMPANIONS.get(named.suffix.lower()):
        files += sorted(each for each in named.parent.iterdir() if each.suffix.lower() == suffix)
    digests = [named.suffix.lower()]
    for file in filter(Path.is_file, files):
        with file.open("rb") as stream:
            digests.append(hashlib.file_digest(stream, "sha256").hexdigest())
    return digests


def _column_digest(frame: pd.DataFrame, name: Any) -> str:
    from pandas.util import hash_pandas_object

    rows = hash_pandas_object(frame[[name]], index=False).to_numpy()
    labels = [frame.attrs.get(kind, {}).get(name) for kind in ("value_labels", "variable_labels")]
    about = repr([name, frame[[name]].dtypes.tolist(), labels, frame.attrs.get("skipped")])
    return hashlib.sha256(rows.tobytes() + about.encode()).hexdigest()
