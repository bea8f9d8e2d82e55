"""Finding the data in a file: unpacking it within limits, and telling its format by its suffix."""

import bz2
import codecs
import errno
import gzip
import lzma
import os
import re
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from groundswell.errors import InputError, listing, unknown
from groundswell.names import name_key
from groundswell.readers import limits

FilePath = str | os.PathLike[str]
SHEET_OPTION = "sheet= (--sheet)"

_COMPRESSIONS: dict[str, Any] = {".gz": gzip, ".bz2": bz2, ".xz": lzma}
# What a zip's data file may be, best first. Codebooks and notes come as .txt and .html too.
_RANKED_FORMATS = (
    {".dta": "dta", ".sav": "sav", ".zsav": "sav", ".por": "por", ".sas7bdat": "sas7bdat"}
    | {".xpt": "xport", ".parquet": "parquet", ".pq": "parquet", ".dct": "fixed"}
    | {".feather": "feather", ".arrow": "feather", ".rds": "r", ".rda": "r", ".rdata": "r"},
    dict.fromkeys([".csv", ".tsv", ".tab"], "text")
    | dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "workbook"),
    {".dat": "text", ".txt": "text", ".html": "html", ".htm": "html"}
    | dict.fromkeys([".json", ".jsonl", ".ndjson"], "json"),
)
_FORMATS = {suffix: format for rank in _RANKED_FORMATS for suffix, format in rank.items()}


@dataclass(frozen=True)
class InputFile:
    """An unpacked file, with its name for messages and the sheet or table asked for."""

    path: Path
    name: str
    format: str
    sheet: str | int | None = None
    encoding: str | None = None

    @cached_property
    def text_encoding(self) -> str:
        """The encoding given, or else that of the first 16 MB: UTF-8, UTF-16 or Windows-1252."""
        from bs4.dammit import UnicodeDammit

        with self.path.open("rb") as file:
            lines = file.read(1 << 24) + file.readline(1 << 20)
        return self.encoding or str(
            UnicodeDammit(lines, user_encodings=["utf-8", "cp1252"]).original_encoding
        )


def choose(kind: str, choice: str | int, names: Sequence[str]) -> int:
    """The position of a sheet, table or file given by name, or by number from 1."""
    keys = [name_key(name) for name in names]
    if name_key(choice) in keys:
        return keys.index(name_key(choice))
    if str(choice).strip().isdecimal() and 1 <= int(choice) <= len(names):
        return int(choice) - 1
    raise unknown(kind, choice, [f"{name} ({place})" for place, name in enumerate(names, 1)])


@contextmanager
def library_errors(name: str, what: str) -> Iterator[None]:
    """Turn a format library's complaint, whatever its type, into an `InputError`."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        if isinstance(error, UnicodeError) or re.search("encoding|UTF-?8", str(error)):
            raise InputError(
                f"The text in {name} is not in the encoding expected. Name the right one, such as "
                "cp1252, with encoding= (--encoding), or save the file as UTF-8."
            ) from error
        raise InputError(
            f"{name} cannot be read as {what}: {error}. It may be cut short, damaged or under "
            "the wrong suffix: download or save it again."
        ) from error


def companion(path: Path, suffix: str) -> Path | None:
    """The file beside ``path`` that has the same stem and this suffix, in any letter case."""
    wanted = (path.stem + suffix).lower()
    return next((each for each in path.parent.iterdir() if each.name.lower() == wanted), None)


def _format(path: Path, name: str) -> str:
    with path.open("rb") as file:
        head = file.read(512)
    if not head:
        raise InputError(f"{name} is empty. Export or download it again.")
    suffix = path.suffix.lower()
    if suffix in (".h5", ".hdf", ".hdf5", ".pkl", ".pickle"):
        raise InputError(
            f"{name} is an HDF or pickle file, and opening one can run code. If you trust it, read "
            "it with pandas.read_hdf or read_pickle, and save it with to_parquet."
        )
    # IPUMS delivers lines of digits, and an XML codebook that says where to cut them.
    ddi = b"<codeBook" in head or (suffix == ".dat" and re.match(rb"[\dA-Z.-]*\d{20}", head))
    if ddi and not companion(path, ".dct"):
        raise InputError(
            f"{name} is fixed-width data or its DDI codebook, which groundswell does not read. "
            "Download the extract as CSV or Stata, or convert it with ipumspy or ipumsr."
        )
    # A page is often saved under the name of the data that it links to.
    if re.match(rb"\W*<(!|\?xml|html|head|body|meta|table|div|h\d|p\b)", head, re.IGNORECASE):
        return "html"
    return "fixed" if suffix == ".dat" and companion(path, ".dct") else _FORMATS.get(suffix, "text")


def _check_size(name: str, size: int, most: int, packed: int | None = None) -> None:
    remedy = "Save only the rows and columns that you need."
    limits.check_limit(name, size, most, "bytes unpacked", remedy)
    if packed and size > limits.COMPRESSION_RATIO_FROM_BYTES:
        unit, remedy = "bytes unpacked for each byte compressed", "Unpack it yourself."
        limits.check_limit(name, size // packed, limits.COMPRESSION_RATIO, unit, remedy)


def _copy(stream: Any, target: Path, name: str, most: int, packed: int | None = None) -> Path:
    with stream, target.open("wb") as file:
        while block := stream.read(1 << 20):
            _check_size(name, file.tell() + len(block), most, packed)
            file.write(block)
    return target


def _member(archive: zipfile.ZipFile, name: str, choice: str | int | None) -> PurePosixPath:
    files = [PurePosixPath(each) for each in archive.namelist()]
    files = [each for each in files if not re.search(r"(^|/)(\.\w|__MACOSX)", str(each))]
    ranked = [[each for each in files if each.suffix.lower() in rank] for rank in _RANKED_FORMATS]
    data = [each for group in ranked for each in group]
    if not data:
        raise InputError(f"{name} holds no data file, only: {listing(archive.namelist())}.")
    if choice is not None and len(data) > 1:
        named = [each for each in data if each.name == choice]
        return named[0] if len(named) == 1 else data[choose("file", choice, list(map(str, data)))]
    best = next(group for group in ranked if group)
    if len({each.stem.lower() for each in best}) > 1:
        raise InputError(
            f"{name} holds several data files: {listing(best)}. Pick one with {SHEET_OPTION}."
        )
    return best[0]


@contextmanager
def rereadable(path: FilePath, most_bytes: int) -> Iterator[Path]:
    """Yield a file that can be read more than once: for a pipe, a scratch copy."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Give the path of a file, not a {type(path).__name__}.")
    if re.match(r"\w{2,}://", str(path)):
        raise InputError(f"{path} is an address. Save the page or file, and give its path.")
    file = Path(path).expanduser()
    if file.is_file():
        yield file
        return
    with tempfile.TemporaryDirectory(prefix="groundswell-") as scratch:
        yield _copy(file.open("rb"), Path(scratch, file.name), file.name, most_bytes)


@contextmanager
def opened(
    path: FilePath, *, most_bytes: int, sheet: str | int | None, encoding: str | None
) -> Iterator[InputFile]:
    """Yield the file ready to read. A compressed one is unpacked into a scratch folder."""
    try:
        codecs.lookup(encoding or "utf-8")
    except LookupError:
        raise InputError(f"There is no encoding {encoding!r}. Try utf-8 or cp1252.") from None
    with (
        rereadable(path, most_bytes) as file,
        tempfile.TemporaryDirectory(prefix="groundswell-") as scratch,
    ):
        name, size = file.name, file.stat().st_size
        _check_size(name, size, most_bytes)
        with library_errors(name, "a compressed file"):
            if module := _COMPRESSIONS.get(file.suffix.lower()):
                file = _copy(module.open(file), Path(scratch, file.stem), name, most_bytes, size)
            elif file.suffix.lower() == ".zip":
                with zipfile.ZipFile(file) as archive:
                    main = _member(archive, name, sheet)
                    for each in archive.namelist():
                        inside = PurePosixPath(each)
                        suffix = inside.suffix.lower()
                        paired = suffix in (".dat", ".dct") and inside.stem == main.stem
                        if inside == main or paired or suffix == ".sas7bcat":
                            # Our own names, so that no path in the zip leads out of the folder.
                            target = Path(scratch, f"data{suffix}")
                            _copy(archive.open(each), target, name, most_bytes, size)
                    sheet = sheet if len(archive.namelist()) == 1 else None
                file = Path(scratch, f"data{main.suffix.lower()}")
            format = _format(file, name)
            if format in ("text", "workbook") and zipfile.is_zipfile(file):
                with zipfile.ZipFile(file) as archive:
                    unpacked = sum(each.file_size for each in archive.infolist())
                _check_size(name, unpacked, min(most_bytes, limits.WORKBOOK_BYTES), size)
                format = "workbook"
        yield InputFile(file, name, format, sheet, encoding)
