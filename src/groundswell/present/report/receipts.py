"""Entering a batch's pages in its cache, so that they go when their fits are replaced."""

from collections.abc import Iterable
from pathlib import Path

from groundswell.batch.receipts import FIT_RECEIPT, cache_key, checksum, read_receipt, write_receipt
from groundswell.batch.result import Batch

INDEX_RECEIPT = "index.json"


def index_key(batch: Batch) -> str:
    """A digest of what an index shows: the fits, and which of them have reports."""
    linked = [(batch.folder / entry.folder / "report.html").is_file() for entry in batch.entries]
    return cache_key([(entry.name, entry.key, entry.error) for entry in batch.entries], linked)


def vouch(batch: Batch, written: Iterable[Path], format: str) -> None:
    """Add files, given from the batch's folder, to the receipts of the folders they are in."""
    folders: dict[Path, list[Path]] = {}
    for path in written:
        folders.setdefault(batch.folder / path.parent, []).append(batch.folder / path)
    for folder, files in folders.items():
        own = folder == batch.folder
        path = folder / (INDEX_RECEIPT if own else FIT_RECEIPT)
        receipt = read_receipt(path)
        earlier = receipt.pop("files", {})
        if own:
            receipt |= {"key": index_key(batch), "format": format}
        intact = [folder / name for name in earlier if checksum(folder / name) == earlier[name]]
        write_receipt(path, sorted({*intact, *files}), **receipt)
