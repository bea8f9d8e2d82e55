"""Finding the data in a file: unpacking it within limits, and telling its format."""

import codecs
import errno
import os
import re
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path, PurePosixPath
from typing import IO

from groundswell.errors import InputError, listing, unknown
from groundswell.names import name_key
from groundswell.readers import limits

FilePath = str | os.PathLike[str]
SHEET_OPTION = "sheet= (--sheet)"

_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "lzma"}
_SIGNATURES = {
    b"<stata_dta>": "dta",
    b"$FL2": "sav",
    b"$FL3": "sav",
    b"PAR1": "parquet",
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"HEADER RECORD*******LIB": "xport",
}
_SUFFIXES = {
    ".dta": "dta",
    ".sav": "sav",
    ".por": "por",
    ".sas7bdat": "sas7bdat",
    ".parquet": "parquet",
}
_FOREIGN = (
    b"%PDF",
    b"\x89HDF",
    b"\x89PNG",
    b"\xff\xd8\xff",
    b"RDX",
    b"X\n\x00",
    b"7z\xbc",
    b"ARROW1",
)
_MARKUP = re.compile(
    rb"\W*<(!doctype|!--|\?xml|html|head|body|meta|table|div|h\d|p)\b", re.IGNORECASE
)
# What a zip's data file may be, best first. Codebooks and notes come as .txt and .html too.
_DATA_SUFFIXES = (
    (".dta", ".sav", ".zsav", ".por", ".sas7bdat", ".xpt", ".parquet", ".dct"),
    (".csv", ".tsv", ".tab", ".xlsx", ".xls", ".ods"),
    (".dat", ".txt", ".html", ".htm"),
)


@dataclass(frozen=True)
class Source:
    """A file ready to read, with its name for messages and the sheet or table asked for.

    Only text may still be compressed: it is unpacked as it is read.
    """

    path: Path
    name: str
    format: str
    sheet: str | int | None = None
    encoding: str | None = None
    most_bytes: int = limits.SURVEY_BYTES

    def blocks(self) -> Iterator[bytes]:
        """The file's content a piece at a time, unpacked if it is compressed."""
        with library_errors(self.name, "a compressed file"), _open_unpacking(self.path) as stream:
            yield from _blocks(stream, self.name, self.most_bytes)


def choose(kind: str, choice: str | int, names: Sequence[str]) -> int:
    """The position of a sheet, table or file given by name, or by number from 1."""
    keys = [name_key(name) for name in names]
    if name_key(str(choice)) in keys:
        return keys.index(name_key(str(choice)))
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
        raise InputError(
            f"{name} cannot be read as {what}: {error}. It may be cut short or damaged: "
            "download or save it again."
        ) from error


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(512)


def _open_unpacking(path: Path) -> IO[bytes]:
    head = _head(path)
    for signature, module in _COMPRESSIONS.items():
        if head.startswith(signature):
            return import_module(module).open(path)
    return path.open("rb")


def _format(head: bytes, path: Path, name: str) -> str:
    suffix = path.suffix.lower()
    if not head:
        raise InputError(f"{name} is empty. Export or download it again.")
    if head.startswith(_FOREIGN) or head[257:262] == b"ustar":
        raise InputError(
            f"{name} is in a format that groundswell does not read. Unpack it, or save the data as "
            "CSV, xlsx, Parquet, Stata, SPSS or SAS."
        )
    for signature, found in _SIGNATURES.items():
        if head.startswith(signature):
            return found
    if suffix in (".html", ".htm") or _MARKUP.match(head):
        return "html"
    if suffix == ".dct" or (suffix == ".dat" and companion(path, ".dct")):
        return "fixed"
    return _SUFFIXES.get(suffix, "text")


def companion(path: Path, suffix: str) -> Path | None:
    """The file beside ``path`` that has the same stem and this suffix, in any letter case."""
    wanted = (path.stem + suffix).lower()
    return next((each for each in path.parent.iterdir() if each.name.lower() == wanted), None)


def _blocks(stream: IO[bytes], name: str, most: int) -> Iterator[bytes]:
    size = 0
    while block := stream.read(1 << 20):
        size += len(block)
        _check_size(name, size, most)
        yield block


def _save(blocks: Iterator[bytes], target: Path) -> Path:
    with target.open("wb") as file:
        file.writelines(blocks)
    return target


def _check_size(name: str, size: int, most: int) -> None:
    remedy = "Save only the rows and columns that you need, uncompressed."
    limits.check_limit(name, size, most, "bytes unpacked", remedy)


def _member(archive: zipfile.ZipFile, name: str, choice: str | int | None) -> str:
    files = [
        each for each in archive.namelist() if not re.search(r"(^|/)(\.\w|\._|__MACOSX)", each)
    ]
    ranked = [[each for each in files if each.lower().endswith(group)] for group in _DATA_SUFFIXES]
    data = [each for group in ranked for each in group]
    if not data:
        raise InputError(f"{name} holds no data file, only: {listing(archive.namelist())}.")
    if choice is not None and len(data) > 1:
        by_base_name = [each for each in data if PurePosixPath(each).name == choice]
        return by_base_name[0] if len(by_base_name) == 1 else data[choose("file", choice, data)]
    best = next(group for group in ranked if group)
    if len({PurePosixPath(each).stem.lower() for each in best}) > 1:
        raise InputError(
            f"{name} holds several data files: {listing(best)}. Pick one with {SHEET_OPTION}."
        )
    return best[0]


def _unzip(archive: zipfile.ZipFile, member: str, folder: Path, name: str, most: int) -> Path:
    """Unpack one data file and the companions that describe it, never outside ``folder``."""
    main = PurePosixPath(member)
    for each in archive.infolist():
        inside = PurePosixPath(each.filename)
        suffix = inside.suffix.lower()
        paired = suffix in (".dat", ".dct") and inside.stem.lower() == main.stem.lower()
        if inside == main or (inside.parent == main.parent and (paired or suffix == ".sas7bcat")):
            _check_size(name, each.file_size, most)
            with archive.open(each) as stream:
                _save(_blocks(stream, name, most), folder / f"data{suffix}")
    return folder / f"data{main.suffix.lower()}"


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
    with file.open("rb") as pipe, tempfile.TemporaryDirectory(prefix="groundswell-") as folder:
        yield _save(_blocks(pipe, file.name, most_bytes), Path(folder, file.name))


@contextmanager
def opened(
    path: FilePath, *, most_bytes: int, sheet: str | int | None, encoding: str | None
) -> Iterator[Source]:
    """Yield the file ready to read. What needs unpacking first goes to a scratch folder."""
    try:
        encoding = encoding and codecs.lookup(encoding).name
    except LookupError:
        raise InputError(
            f"There is no encoding {encoding!r}. Try utf-8, cp1252 or cp1251."
        ) from None
    with ExitStack() as stack:

        def scratch() -> Path:
            return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="groundswell-")))

        file = stack.enter_context(rereadable(path, most_bytes))
        name = file.name
        size, head = file.stat().st_size, _head(file)
        _check_size(name, size, most_bytes)
        by_ratio = max(size * limits.COMPRESSION_RATIO, limits.COMPRESSION_RATIO_FROM_BYTES)
        most = min(most_bytes, by_ratio)
        if head.startswith(tuple(_COMPRESSIONS)):
            with library_errors(name, "a compressed file"), _open_unpacking(file) as stream:
                inner = _format(stream.read(512), file.with_suffix(""), name)
            packed = Source(file, name, inner, sheet, encoding, most)
            if inner in ("text", "html"):
                yield packed
                return
            file = _save(packed.blocks(), scratch() / file.stem)
        if _head(file).startswith(b"PK\x03\x04"):
            with library_errors(name, "a zip file or workbook"), zipfile.ZipFile(file) as archive:
                if {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist()):
                    member = _member(archive, name, sheet)
                    file = _unzip(archive, member, scratch(), name, most)
                    sheet = sheet if len(archive.namelist()) == 1 else None
        if _head(file).startswith(b"PK\x03\x04"):
            with library_errors(name, "a workbook"), zipfile.ZipFile(file) as archive:
                unpacked = sum(each.file_size for each in archive.infolist())
            _check_size(name, unpacked, min(most, limits.WORKBOOK_BYTES))
        yield Source(file, name, _format(_head(file), file, name), sheet, encoding, most)
