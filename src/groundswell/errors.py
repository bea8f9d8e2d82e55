"""The errors that groundswell raises on purpose. Each names its cause and a remedy."""

import errno
from collections.abc import Iterable, Mapping
from difflib import get_close_matches


class GroundswellError(Exception):
    """Base of every error that the command line shows without a traceback."""


class InputError(GroundswellError, ValueError):
    """The data, a file or an option cannot be used as given."""


class NoSuchFit(InputError, KeyError):
    """A group or a batch item that has no fit. Mappings need it to be a `KeyError`."""

    __str__ = Exception.__str__


class InferenceError(GroundswellError, RuntimeError):
    """The engine could not produce draws that pass its own checks."""


def explain(error: BaseException) -> str:
    """Any error as its cause and a remedy."""
    if isinstance(error, MemoryError):
        return "Memory ran out. Ask for fewer draws (--draws), groups or series."
    if isinstance(error, OSError) and error.errno:
        cause = ": ".join(str(part) for part in (error.filename, error.strerror) if part)
        remedy = "Free some space" if error.errno == errno.ENOSPC else "Check the path and access"
        return f"{cause}. {remedy}, and run again."
    expected = isinstance(error, GroundswellError | OSError)
    return str(error) if expected else f"Unexpected {type(error).__name__}: {error}"


def listing(values: Iterable[object], most: int = 12) -> str:
    """Join values for a message, cutting a long list short."""
    names = [str(value) for value in values]
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def account(dropped: Mapping[str, int]) -> str:
    """Dropped rows in words."""
    return "; ".join(f"{count:,} {reason}" for reason, count in dropped.items()) or "none"


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among the known ones, suggesting the nearest."""
    names = {str(each).casefold(): str(each) for each in known}
    nearest = get_close_matches(str(name).casefold(), names, n=1)
    hint = f" Did you mean {names[nearest[0]]!r}?" if nearest else ""
    return InputError(f"There is no {kind} {name!r}.{hint} Choose from: {listing(names.values())}.")
