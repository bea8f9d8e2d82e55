"""The cache's keys: digests of all that a result depends on."""

import hashlib
import json
import os
from collections.abc import Callable
from typing import Any

from groundswell.version import __version__


def cache_key(*inputs: Any) -> str:
    """A digest of plain data and of groundswell's version."""
    text = json.dumps([__version__, *inputs], sort_keys=True, default=repr)
    return hashlib.sha256(text.encode()).hexdigest()


def writer_key(write: Callable[..., object] | None) -> str:
    """What tells one ``write=`` from another: its code, and the values that it holds."""
    if write is None or hasattr(write, "cache_key"):
        return getattr(write, "cache_key", "tables")
    import cloudpickle

    try:
        content = cloudpickle.dumps([write, getattr(write, "__code__", None)])
    except Exception:  # What cannot be described is never taken from the cache.
        content = os.urandom(16)
    return hashlib.sha256(content).hexdigest()
