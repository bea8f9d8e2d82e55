"""The text of one cell, without what typing, pasting and exporting add to it."""

import re
import unicodedata
from functools import lru_cache

from groundswell.names import name_key, tidy

# Stands in a cell that is merged with the one to its left. No text read from a file equals it.
SPANNED = "\ud800"

_FOOTNOTE = re.compile(
    r"\[[^\[\]]{0,24}\]|[*†‡§¹²³⁰⁴-⁹ᵃᵇᶜᵈᵉ]+|Archived.{8,24}at the Wayback Machine"
    r"|（页面存档[^）]*）|-\n(?=[a-z])|Unnamed: \d+(_level_\d)?"
)
_MAY_BE_MARKED = re.compile(r"[^ -)+-Z^-~]|Archived|Unnamed")
_BARE_FIGURE = re.compile(r"[0-9][-0-9./]*")
# Only pandas writes NaT and n.d. needs its stop: Nat and ND are parties.
_NOTHING = re.compile(
    r"[-‐‑‒–—―−.…_?/·•]*|n\.? ?/? ?a\.?|n[./] ?d\.?|(— ?|#)n/a|nan|(?-i:NaT)|null|<na>",
    re.IGNORECASE,
)


def unmarked(cell: object) -> str:
    """Tidy text without footnote marks such as ``[12]``, ``*`` and ``¹``."""
    text = str(cell)
    return tidy(_FOOTNOTE.sub("", text) if _MAY_BE_MARKED.search(text) else text)


def unaccented(text: str) -> str:
    """Lower-case text without accents or full-width forms."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text).casefold()
    bare = "".join(letter for letter in letters if not "\u0300" <= letter <= "\u036f")
    return unicodedata.normalize("NFC", bare)


@lru_cache(maxsize=65_536)
def words(cell: str) -> str:
    """The bare words of a name, so that ``endDate``, ``End_date[a]`` and ``END DATE`` agree."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unmarked(cell))
    return " ".join(re.findall(r"[^\W_]+", unaccented(text).replace("(s)", "")))


def code_key(code: object) -> str:
    """`name_key` for a value that a user picks, so that 2, 2.0 and "2" agree. None is a blank."""
    return "" if code is None else name_key(code).removesuffix(".0")


def is_nothing(text: str) -> bool:
    """Whether tidy text is one of the ways to leave a cell empty: a dash, ``n/a`` and the like."""
    return _NOTHING.fullmatch(text) is not None


def plain_text(cell: str) -> str:
    """A cell without footnote marks, and empty if it only says that it is empty."""
    if _BARE_FIGURE.fullmatch(cell):
        return cell
    text = unmarked(cell)
    return "" if is_nothing(text) else text
