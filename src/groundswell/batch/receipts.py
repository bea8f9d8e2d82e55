"""The cache. Each step leaves a receipt beside its outputs: their inputs' key, and checksums."""

import hashlib
import json
import zlib
from collections.abc import Container, Iterable
from pathlib import Path
from typing import Any

from groundswell.store.output import replacing
from groundswell.version import __version__

FIT_RECEIPT = "receipt.json"


def cache_key(*inputs: Any) -> str:
    """A digest of plain data and of groundswell's version."""
    text = json.dumps([__version__, *inputs], sort_keys=True, default=repr)
    return hashlib.sha256(text.encode()).hexdigest()


def checksum(path: Path) -> str | None:
    """A file's size and CRC, which tell damage, or None if it cannot be read."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    return f"{len(content)}:{zlib.crc32(content):08x}"


def write_receipt(path: Path, files: Iterable[Path], **about: Any) -> dict[str, Any]:
    """Vouch for files in the receipt's own folder."""
    receipt = about | {"files": {file.name: checksum(file) for file in files}}
    # The seal keeps a damaged figure in the receipt itself from being reported as a result.
    with replacing(path) as temporary:
        temporary.write_text(json.dumps(receipt | {"seal": _seal(receipt)}, indent=1))
    return receipt


def read_receipt(path: Path) -> dict[str, Any]:
    """What `write_receipt` wrote, or nothing if that is missing or damaged."""
    try:
        receipt = json.loads(path.read_bytes())
        return dict(receipt) if receipt.pop("seal") == _seal(receipt) else {}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}


def honoured(path: Path, key: str) -> dict[str, Any]:
    """The receipt, if it has this key and all its files are intact; otherwise nothing."""
    receipt = read_receipt(path)
    if receipt.get("key") != key:
        return {}
    intact = all(checksum(path.parent / name) == sum_ for name, sum_ in receipt["files"].items())
    return receipt if intact else {}


def withdraw(folder: Path, receipt: dict[str, Any], keep: Container[str] = ()) -> None:
    """Remove an earlier step's files, lest they pass for the present one's. Edited ones stay."""
    for file in list(folder.iterdir()):
        vouched = receipt.get("files", {}).get(file.name)
        if vouched and file.name not in keep and vouched == checksum(file):
            file.unlink()


def _seal(receipt: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(receipt).encode())
