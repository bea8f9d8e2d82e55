"""When two spellings are one name: of a column, a series, a pollster or an answer."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import TypeVar

from groundswell.errors import unknown

Name = TypeVar("Name")

_INVISIBLE = re.compile(
    r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\xad\u200b\u200e\u200f\u2060\ufeff\ud800]"
)


def tidy(value: object) -> str:
    """A value as text with single spaces, composed accents and nothing invisible."""
    text = str(value)
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return " ".join(text.split())


def name_key(name: object) -> str:
    """A key shared by spellings that differ only in case, spacing or a final full stop."""
    return _key(str(name))


@lru_cache(4096)
def _key(text: str) -> str:
    return unicodedata.normalize("NFKC", tidy(text)).casefold().removesuffix(".")


def find_name(name: object, known: Iterable[Name], kind: str) -> Name:
    """The known name that a user means, or an error that suggests the nearest ``kind``."""
    known = list(known)
    found = [each for each in known if name_key(each) == name_key(name)]
    if not found:
        raise unknown(kind, name, known)
    return next((each for each in found if each == name), found[0])


def usual_spellings(counted: Iterable[tuple[str, int]]) -> dict[str, str]:
    """Map each text to the most frequent of the spellings that share its `name_key`."""
    counts: Counter[str] = Counter()
    for text, count in counted:
        counts[text] += count
    usual: dict[str, str] = {}
    return {text: usual.setdefault(name_key(text), text) for text, _ in counts.most_common()}
