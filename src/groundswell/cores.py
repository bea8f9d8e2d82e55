"""How many cores one piece of work may spread over."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# One fit's tables and figures gain little from more.
_MOST = 4
_limit = ContextVar("cores", default=_MOST)


def cores() -> int:
    """Those that this process may use, up to the limit in force."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(allowed or 1, _limit.get())


@contextmanager
def cores_limited(most: int | None) -> Iterator[None]:
    """Lower the limit for a while, as when other fits have the other cores."""
    earlier = _limit.set(min(most or _MOST, _limit.get()))
    try:
        yield
    finally:
        _limit.reset(earlier)
