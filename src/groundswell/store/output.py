"""Writing results whole or not at all, with users' text kept as text."""

from __future__ import annotations

import errno
import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from groundswell.privacy import publishable

if TYPE_CHECKING:
    import pandas as pd

SCRATCH = ".groundswell-"

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_SIGNED_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_PLAIN_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d")


@contextmanager
def parents_made(folder: Path) -> Iterator[None]:
    """Make a folder, and remove whatever that created if the block fails."""
    created = [each for each in (folder, *folder.parents) if not each.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except BaseException:
        for each in created:
            with suppress(OSError):
                each.rmdir()
        raise


def scratch_name() -> str:
    """A name for work in progress."""
    return SCRATCH + os.urandom(6).hex()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, which replaces ``path`` only if the block succeeds.

    The temporary path keeps the suffix, for writers that choose a format by it.
    """
    target = Path(os.path.realpath(os.path.expanduser(path)))
    if target.is_dir():
        raise IsADirectoryError(errno.EISDIR, "A folder has this file's name", str(path))
    if target.exists() and not target.is_file():
        # A pipe or a device such as /dev/null is written to, never replaced.
        yield target
        return
    temporary = target.with_name(scratch_name() + Path(path).suffix)
    with parents_made(target.parent):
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


def _inert(value: object) -> str:
    text = str(value)
    return "'" + text if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def _digits(value: float) -> str:
    return f"{value:.0f}" if 999_999.5 <= abs(value) < 1e15 else f"{value:.6g}"


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write a table into a folder that is being staged."""
    path.write_bytes(csv_text(frame).encode())


def csv_text(frame: pd.DataFrame) -> str:
    """A table as CSV, without the answers of very small cells.

    Text that a spreadsheet would run as a formula gains a leading apostrophe. Floats keep six
    significant digits. The index is written too, unless it is just unnamed row numbers.
    """
    numbered = frame.index.names == [None] and frame.index.dtype.kind in "iu"
    frame = (
        publishable(frame).reset_index(drop=numbered, allow_duplicates=True).rename(columns=_inert)
    )
    for place, (_, column) in enumerate(frame.items()):
        if column.dtype.kind == "O":
            frame.isetitem(place, column.map({v: _inert(v) for v in column.dropna().unique()}))
    return str(frame.to_csv(index=False, float_format=_digits, lineterminator="\r\n"))


def safe_name(text: object) -> str:
    """A file name for any text. Different texts get different names, even where case is ignored.

    Plain lower-case names are kept. Others become their plain characters and a hash.
    """
    name = str(text)
    if _PLAIN_NAME.fullmatch(name) and "--" not in name and not _WINDOWS_DEVICE.fullmatch(name):
        return name
    stem = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:48] or "name"
    return f"{stem}--{hashlib.sha256(name.encode('utf-8', 'surrogatepass')).hexdigest()[:10]}"
