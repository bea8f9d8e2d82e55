"""Numbers as people write them: with either decimal mark, and with thousands grouped."""

import re
import unicodedata
from collections.abc import Iterable

_UNGROUPED = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?", re.IGNORECASE)
_GROUPED = re.compile(r"([+-]?[1-9]\d{0,2}([ ,.'’])\d{3}(?:\2\d{3})*)(?:(?!\2)([.,])(\d+))?")
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")


def plain_digits(text: str) -> str:
    """Text with ASCII in place of full-width digits, unusual spaces and minus signs."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFKC", text).replace("−", "-").replace("·", ".")


def parse_number(text: str, *, decimal: str | None = None) -> float | None:
    """The number that tidy text spells, or None.

    Only forms like ``1.234`` and ``1,234`` can be read two ways. Their mark is a decimal mark if
    it is in ``decimal``, and otherwise groups thousands.
    """
    text = plain_digits(text)
    if ambiguous := _AMBIGUOUS.fullmatch(text):
        return float(text.replace(ambiguous[1], "." if ambiguous[1] in (decimal or "") else ""))
    if _UNGROUPED.fullmatch(text):
        return float(text.replace(",", "."))
    if grouped := _GROUPED.fullmatch(text):
        return float(f"{grouped[1].replace(grouped[2], '')}.{grouped[4] or 0}")
    return None


def is_ambiguous(text: str) -> bool:
    """Whether the number depends on which mark is the decimal one."""
    return _AMBIGUOUS.fullmatch(text) is not None


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The decimal mark shown by the first of these numbers that can be read only one way."""
    for text in texts:
        if ("," in text or "." in text) and not is_ambiguous(text):
            if grouped := _GROUPED.fullmatch(text):
                return grouped[3] or ("," if grouped[2] == "." else ".")
            if _UNGROUPED.fullmatch(text):
                return "," if "," in text else "."
    return None
