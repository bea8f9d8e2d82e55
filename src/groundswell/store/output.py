"""Writing results whole or not at all, with users' text kept as text."""

from __future__ import annotations

import csv
import errno
import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_SIGNED_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_PLAIN_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d")


@contextmanager
def _parents_made(folder: Path) -> Iterator[None]:
    """Make a folder, and remove whatever that created if the block fails."""
    created = [each for each in (folder, *folder.parents) if not each.exists()]
    try:
        if folder.exists() and not folder.is_dir():
            raise NotADirectoryError(errno.ENOTDIR, "This is a file, not a folder", str(folder))
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except BaseException:
        for each in created:
            with suppress(OSError):
                each.rmdir()
        raise


def _scratch_name() -> str:
    return f".groundswell-{os.urandom(6).hex()}"


def _refuse_folder(path: Path) -> None:
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, "A folder has this file's name", str(path))


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, which replaces ``path`` only if the block succeeds.

    The temporary path keeps the suffix, for writers that choose a format by it.
    """
    target = Path(os.path.realpath(os.path.expanduser(path)))
    _refuse_folder(target)
    if target.exists() and not target.is_file():
        # A pipe or a device such as /dev/null is written to, never replaced.
        yield target
        return
    temporary = target.with_name(_scratch_name() + Path(path).suffix)
    with _parents_made(target.parent):
        try:
            yield temporary
            if target.exists():
                shutil.copymode(target, temporary)
            os.replace(temporary, target)
        except OSError as error:
            if error.errno and error.filename in (None, str(temporary)):
                error.filename = os.fspath(path)
            raise
        finally:
            with suppress(OSError):
                temporary.unlink()


@contextmanager
def staged_folder(folder: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary folder, whose files move into ``folder`` only if the block succeeds.

    Other files in ``folder`` are left alone.
    """
    target = Path(folder).expanduser()
    stage = target / _scratch_name()
    with _parents_made(target):
        try:
            stage.mkdir()
            yield stage
            staged = sorted(each for each in stage.rglob("*") if not each.is_dir())
            moves = [(each, target / each.relative_to(stage)) for each in staged]
            # Meet every obstacle before the first move, so that old and new files do not mix.
            for _, destination in moves:
                _refuse_folder(destination)
            for _, destination in moves:
                destination.parent.mkdir(parents=True, exist_ok=True)
            for source, destination in moves:
                os.replace(source, destination)
        finally:
            shutil.rmtree(stage, ignore_errors=True)


def _inert(value: object) -> str:
    text = str(value)
    return "'" + text if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def _cells(column: pd.Series) -> list[str]:
    import numpy as np
    import pandas as pd

    if column.dtype.kind == "f":
        values = column.to_numpy(dtype=float, na_value=np.nan)
        cells = list(map("%.6g".__mod__, values.tolist()))
        for row in np.flatnonzero((abs(values) >= 999_999.5) & (abs(values) < 1e15)):
            cells[row] = f"{values[row]:.0f}"
        for row in np.flatnonzero(np.isnan(values)):
            cells[row] = ""
        return cells
    codes, distinct = pd.factorize(
        column.map(str, na_action="ignore") if column.dtype == object else column
    )
    names = distinct.astype(str) if column.dtype.kind == "M" else distinct
    return np.array([*map(_inert, names), ""], dtype=object)[codes].tolist()


def write_csv(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a table as UTF-8 CSV, whole or not at all.

    Text that a spreadsheet would run as a formula gains a leading apostrophe. Floats keep six
    significant digits. The index is written too, unless it is just unnamed row numbers.
    """
    if any(name is not None for name in frame.index.names) or frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(allow_duplicates=True)
    columns = [_cells(column) for _, column in frame.items()]
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_inert, frame.columns))
        writer.writerows(zip(*columns, strict=True))


def safe_name(text: object) -> str:
    """A file name for any text. Different texts get different names, even where case is ignored.

    Plain lower-case names are kept. Others become their plain characters and a hash.
    """
    name = str(text)
    if _PLAIN_NAME.fullmatch(name) and "--" not in name and not _WINDOWS_DEVICE.fullmatch(name):
        return name
    stem = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:48] or "name"
    return f"{stem}--{hashlib.sha256(name.encode('utf-8', 'surrogatepass')).hexdigest()[:10]}"
