"""A progress bar for work that turns out to be slow."""

import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from operator import length_hint
from typing import Any, TypeVar

Item = TypeVar("Item")


@contextmanager
def _bar(label: str, **options: Any) -> Iterator[Any]:
    """A bar on stderr after the first second, or None where nobody is watching."""
    if not sys.stderr.isatty() and "ipykernel" not in sys.modules:
        yield None
        return
    from tqdm import tqdm

    done = threading.Event()
    with tqdm(desc=label, delay=1, leave=False, miniters=0, **options) as bar:

        def tick() -> None:
            # One item may be the whole wait, so the clock runs by itself.
            while not done.wait(1):
                bar.update(0)

        threading.Thread(target=tick, daemon=True).start()
        try:
            yield bar
        finally:
            done.set()


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    """The items, counted off on a bar."""
    with _bar(label, total=total or length_hint(items) or None) as bar:
        for item in items:
            yield item
            if bar is not None:
                bar.update()


def clock(label: str) -> AbstractContextManager[Any]:
    """Show the time that one long step has taken so far."""
    return _bar(label, bar_format="{desc}: {elapsed}")
