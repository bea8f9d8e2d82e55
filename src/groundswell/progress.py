"""A progress bar for work that turns out to be slow."""

import sys
from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterable[Item]:
    """The items, with a bar on stderr after the first second, where someone is watching."""
    if not sys.stderr.isatty() and "ipykernel" not in sys.modules:
        return items
    from tqdm import tqdm

    return tqdm(items, desc=label, total=total, delay=1, leave=False)
