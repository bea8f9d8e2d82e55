"""Codes that no label explains and that may mean no answer. They are asked about, never guessed."""

import re
from collections.abc import Collection

import numpy as np

from groundswell.cohorts.columns import Coded, declare_missing
from groundswell.cohorts.items import LONG_SCALES
from groundswell.cohorts.specification import Code
from groundswell.engine.arrays import Floats
from groundswell.errors import InputError, listing
from groundswell.names import name_key
from groundswell.readers.codes import has_no_answer_part, mentions_no_answer

# A wave in which everyone gives one answer is no accident, if the odds against are this long.
_LOG_ODDS_OF_FILLED_WAVE = np.log(1e7)
_AN_ANSWER = re.compile(r"[a-z].*\d|\b(other|none|neither|both|depends|more|never)", re.IGNORECASE)


def is_usually_missing(code: Code) -> bool:
    """Whether surveys often keep a code for no answer: 8, 9, 55 to 99, 95 to 98, 998 and so on."""
    return re.fullmatch(r"[89]|([5-9])\1+|9+[4-8]", str(code)) is not None


def stray_codes(column: Coded) -> list[Code]:
    """The codes that stand apart from the others: words, negatives, and those past a gap."""
    numbers = [code for code in column.codes if not isinstance(code, str)]
    scale = [code for code in numbers if code >= 0]
    # A word among numeric codes is a note or a slip.
    strays: list[Code] = [c for c in column.codes if isinstance(c, str) and len(numbers) > 1]
    # Among words, it is a number such as 99 or -1 that stands apart.
    if len(column.codes) > 2 and len(numbers) == 1:
        strays += [code for code in numbers if is_usually_missing(code) or code < 0]
    negative = [code for code in numbers if code < 0]
    opposite = [-code for code in scale[1:]] if 0 in scale else []
    mirrored = opposite and negative and (opposite[-1], opposite[0]) == (negative[0], negative[-1])
    measured = len(negative) > 9 or any(code % 1 for code in negative)
    if scale and not (mirrored or measured):
        strays += negative
    for k in range(1, len(scale)):
        low, high = scale[:k], set(scale[k:])
        # The ESS adds 6 and 7 to its 8 and 9.
        high -= {6, 7} if 7 in high else set()
        if not high or not all(map(is_usually_missing, high)) or scale[k] - low[-1] < 2:
            continue
        if (scale[k] > 9 and scale[k] > 2 * low[-1]) or (_is_short_scale(low) and _short(column)):
            strays += scale[k:]
            break
    return _unexplained(column, strays + _piled_at_the_top(column, scale))


def doubtful_answers(column: Coded, yes: Collection[Code] = ()) -> list[Code]:
    """`stray_codes`, and others that there is no good reason to count as no, or as a number."""
    numbers = [code for code in yes if not isinstance(code, str)]
    found = [*stray_codes(column), *_apart(column)]
    if numbers and min(numbers) < 0:
        found = [code for code in found if isinstance(code, str) or not -9 < code < 0]
    scale = [code for code in column.codes if not isinstance(code, str) and code not in found]
    ends: list[Code] = []
    if scale and not any(code % 1 for code in scale):
        # Either yes is the low end of a scale from 1, or the scale has steps such as 1 3 5.
        from_one = numbers and min(numbers) == 1 and scale[-1] > max(numbers)
        stepped = numbers and len(scale) > 2 and 2 not in scale and _is_short_scale(scale[1:])
        ends += [0] if scale[0] == 0 and (from_one or stepped) else []
        # A file that writes 88 or -8 for no answer does not also write 8.
        top = max(numbers, default=0)
        if not found and scale[0] in (0, 1) and scale[-1] in (8, 9) and top < 8 and _short(column):
            # The ESS follows six answers with 7 8 9. Files that use 0 too follow seven with 8 9.
            ends += [code for code in scale if code >= (8 if scale[0] == 0 or top == 7 else 7)]
    # Any part of a label may give the reason, as in "Won't say/Refused".
    worded = [c for c in column.codes if has_no_answer_part(column.label(c))]
    return [code for code in column.codes if code in (*found, *_unexplained(column, ends), *worded)]


def _apart(column: Coded) -> list[Code]:
    """Rare negatives, and a few codes past the end of a short scale, whatever their labels say.

    Labels come in every language, so only one such as "Other" or "8 or more" clears such a code.
    """
    counts = dict(zip(column.codes, np.bincount(column.index + 1)[1:], strict=False))
    known = sorted(c for c in {*counts, *column.labels} if not isinstance(c, str))
    negative, scale = [c for c in known if c < 0], [c for c in known if c >= 0]
    if not scale or len(negative) > 9 or any(code % 1 for code in known):
        return []
    below, above = (sum(counts.get(c, 0) for c in side if c) for side in (negative, scale))
    found = negative if 4 * below < above or 0 not in scale else []
    if 2 * below > above and -known[0] == known[-1] and known[0] in column.labels:
        found = []
    steps = np.flatnonzero(np.diff(scale) != 1)
    if len(steps) and steps[0] and scale[0] <= 1 and _short(column):
        last, rest = scale[steps[0]], scale[steps[0] + 1 :]
        if len(rest) < 6 and all(c == 7 or is_usually_missing(c) or c > 9 * last for c in rest):
            found += rest
    return [c for c in found if c in counts and not _AN_ANSWER.search(column.labels.get(c, ""))]


def filled_waves(column: Coded, year: Floats) -> dict[Code, list[int]]:
    """The years in which one code fills every row, though it is far from doing so in the others."""
    rows = (column.index >= 0) & ~np.isnan(year)
    waves = year[rows].astype(int)
    if not 1 < len(column.codes) <= 200 or not len(waves):
        return {}
    first, width = waves.min(), len(column.codes)
    cells = (waves - first) * width + column.index[rows]
    counts = np.bincount(cells, minlength=(waves.max() - first + 1) * width).reshape(-1, width)
    sizes, most = counts.sum(axis=1), counts.max(axis=1)
    varied = np.flatnonzero(most < 0.9 * sizes)
    found: dict[Code, list[int]] = {}
    for wave in np.flatnonzero((most >= 0.9 * sizes) & (sizes > 0)) if len(varied) else ():
        at, nearest = counts[wave].argmax(), varied[np.argsort(np.abs(varied - wave))[:2]]
        # Opinion moves, so the other answers may be a third as common as in the nearest waves.
        others = 1 - counts[nearest, at].sum() / sizes[nearest].sum()
        odds = most[wave] * (-np.log1p(-others / 3) if others < 1 else 3)
        # A wave that asked only a few is nearly filled, by a code that is no usual answer.
        if odds > _LOG_ODDS_OF_FILLED_WAVE and (most[wave] == sizes[wave] or others > 0.75):
            found.setdefault(column.codes[at], []).append(int(first + wave))
    return found


def ask_about(
    column: Coded,
    codes: Collection[Code],
    otherwise: str,
    year: Floats,
    answers: Collection[Code] = (),
) -> None:
    """Raise one question about these codes and any that fill a wave, but for the ``answers``."""
    filled = {c: years for c, years in filled_waves(column, year).items() if c not in answers}
    codes = [c for c in column.codes if (c in codes or c in filled) and c not in answers]
    if not codes:
        return
    waves = "".join(
        f" Everyone has {code} in {listing(years)}, or nearly so: if the question was not asked "
        f"then but {code} is an answer in other years, pick those with where= (--where)."
        for code, years in filled.items()
    )
    raise InputError(
        f"Column {column.name!r} holds {listing(map(column.describe, codes))} beside its scale "
        f"({listing(map(column.describe, column.codes), 20)}). If that means no answer, "
        f"{declare_missing(column.name, codes)}, less any that is a real answer. {otherwise}{waves}"
    )


def _short(column: Coded) -> bool:
    return name_key(column.name) not in LONG_SCALES


def _is_short_scale(codes: list) -> bool:
    """A scale is symmetric, as 1 2 3 and 1 3 5 are. A sample of a long list of codes seldom is."""
    return (
        bool(codes) and codes[0] <= 1 and [codes[0] + codes[-1] - c for c in codes[::-1]] == codes
    )


def _piled_at_the_top(column: Coded, scale: list) -> list[Code]:
    """98 and 99 on a thermometer, where they are far commoner than the unround numbers below."""
    if not {98, 99} & set(scale):
        return []
    counts = dict(zip(column.codes, np.bincount(column.index + 1)[1:], strict=False))
    usual = max(counts.get(code, 0) for code in (91, 92, 93, 94, 96))
    # Where 100 is an answer, some people do say 99.
    least = max(3 * usual + 2, 0.01 * len(column.index)) if 100 in counts else 2 * usual
    piled = max(counts.get(98, 0), counts.get(99, 0)) > least and len(scale) > 4
    return [code for code in (98, 99) if piled and code in counts]


def _unexplained(column: Coded, codes: list[Code]) -> list[Code]:
    """A label shows that a code is an answer, unless it speaks of no answer itself."""
    return [
        code
        for code in dict.fromkeys(codes)
        if code not in column.labels or mentions_no_answer(column.labels[code])
    ]
