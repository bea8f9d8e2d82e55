"""A folder holds one run: its files, and a record of them by which the next run knows them."""

import errno
import json
import os
import shutil
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from groundswell.errors import InputError
from groundswell.store import first_release
from groundswell.store.output import SCRATCH, parents_made, replacing, scratch_name

RECORD = ".groundswell.json"


def checksum(path: Path) -> str | None:
    """A file's size and CRC, or None if it cannot be read."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    return f"{len(content)}:{zlib.crc32(content):08x}"


def read_record(folder: Path) -> dict[str, Any]:
    """What a run noted of itself, with each file's checksum under ``files``."""
    if not (folder / RECORD).exists():
        record, names = first_release.recognise(folder)
        return record | {"files": {n: checksum(folder / n) for n in names} | record["files"]}
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        record = json.loads((folder / RECORD).read_bytes())
        if record.pop("seal") == _seal(record):
            return dict(record)
    # With a damaged record, any file may have been changed.
    return {"files": {path.name: "unknown" for path in folder.iterdir() if path.is_file()}}


def intact_record(folder: Path) -> dict[str, Any]:
    """The record if all its files are as it says, and otherwise nothing."""
    record = read_record(folder)
    return record if _unchanged(folder, record).keys() == record["files"].keys() else {}


def check_folder(
    folder: Path, names: Iterable[str], inputs: Iterable[Any] = (), *, repair: bool = False
) -> None:
    """Refuse a run whose files, given as patterns, would take the place of the user's."""
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(errno.ENOTDIR, "This is a file, not a folder", str(folder))
    present, record = {path for name in names for path in folder.glob(name)}, read_record(folder)
    ours = {folder / name for name in (record["files"] if repair else _unchanged(folder, record))}
    for given in filter(Path.is_file, (Path(each).expanduser() for each in inputs)):
        if any(path.is_file() and path.samefile(given) for path in present | ours):
            raise InputError(
                f"{given} is an input, and writing to {folder} would replace it. "
                "Choose another folder (--out)."
            )
    _refuse(present - ours)


@contextmanager
def staged_folder(
    folder: str | os.PathLike[str],
    about: Mapping[str, Any] | None = None,
    *,
    keep: Iterable[str] = (),
    repair: bool = False,
) -> Iterator[Path]:
    """Yield a temporary folder, whose files take the earlier run's place if the block succeeds.

    Parameters
    ----------
    about
        Plain values for the record.
    keep
        To add to the earlier run: patterns of its files that stay, as its record's values do.
    repair
        Where one of our files has been changed, rename it and go on, instead of refusing.
    """
    target = Path(folder).expanduser()
    stage = target / scratch_name()
    with parents_made(target):
        for scrap in target.glob(f"{SCRATCH}*"):
            _discard(scrap)
        try:
            stage.mkdir()
            yield stage
            _publish(stage, target, about or {}, list(keep), repair)
            _discard(stage)
        except BaseException:
            # Not `finally`, so that a Ctrl-C during the clearing above leaves nothing either.
            _discard(stage)
            raise


def clear_folder(folder: Path) -> None:
    """Remove a run's unchanged files, and the folder too if nothing else is in it."""
    for name in _unchanged(folder, read_record(folder)):
        (folder / name).unlink()
    (folder / RECORD).unlink(missing_ok=True)
    if not any(folder.iterdir()):
        folder.rmdir()


def files_in(stage: Path) -> list[str]:
    """The names of the results in a temporary folder."""
    found = (path for path in stage.rglob("*") if path.is_file() and path != stage / RECORD)
    return sorted(path.relative_to(stage).as_posix() for path in found)


def _publish(
    stage: Path, target: Path, about: Mapping[str, Any], keep: list[str], repair: bool
) -> None:
    earlier = read_record(target)
    old, new = _unchanged(target, earlier), {n: checksum(stage / n) for n in files_in(stage)}
    kept = {n: sum_ for n, sum_ in old.items() if any(map(Path(n).match, keep))}
    in_the_way = {name for name in new.keys() - old.keys() if os.path.lexists(target / name)}
    changed = in_the_way & earlier["files"].keys() if repair else set()
    _refuse(target / name for name in in_the_way - changed)
    for name in changed:
        path = target / name
        path.rename(path.with_stem(f"{path.stem}.changed-{zlib.crc32(path.read_bytes()):08x}"))

    # If we are killed among the moves, the next run must know both the old files and the new.
    _write_record(target, {"files": new, "leaving": old})
    for name in new:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        if name in old:
            shutil.copymode(target / name, stage / name)
        os.replace(stage / name, target / name)
    for name in old.keys() - new.keys() - kept.keys():
        (target / name).unlink(missing_ok=True)
    _write_record(target, {**(earlier if keep else {}), **about, "files": kept | new})


def _unchanged(folder: Path, record: Mapping[str, Any]) -> dict[str, Any]:
    recorded = [*record["files"].items(), *record.get("leaving", {}).items()]
    return {
        name: sum_
        for name, sum_ in recorded
        if (folder / name).resolve().is_relative_to(folder.resolve())
        and checksum(folder / name) == sum_
    }


def _refuse(paths: Iterable[Path]) -> None:
    if theirs := sorted(paths):
        raise InputError(
            f"{theirs[0]} is in the way: groundswell did not write it, or it was changed since. "
            "Move it, or choose another folder (--out)."
        )


def _write_record(folder: Path, record: Mapping[str, Any]) -> None:
    with replacing(folder / RECORD) as temporary:
        temporary.write_text(json.dumps({**record, "seal": _seal(record)}, indent=1))


def _seal(record: Mapping[str, Any]) -> int:
    """A checksum, which keeps a damaged figure in a record from being reported as a result."""
    return zlib.crc32(json.dumps(record).encode())


def _discard(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
