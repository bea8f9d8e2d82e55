"""What survey codes and labels mean: which are numbers, and which are no answer."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from groundswell.errors import InputError
from groundswell.names import name_key, tidy, usual_spellings
from groundswell.readers.cells import is_nothing, words
from groundswell.readers.numbers import decimal_mark, is_ambiguous, parse_number

# Among the columns to load, this stands for all that `measure_of` recognises.
MEASURES = "(years, ages and weights)"
# Whole names or labels, with those of the GSS, the ESS, the ANES and the World Values Survey.
_MEASURES = {
    "year": r"((gss|survey|interview|study|wave) ?)?(year|yr)( for this respondent| survey)?"
    r"|year of (the )?(study|survey|interview)|essround|inwy(y[se]?|r)|vcf0004|s020|a year",
    "age": r"(r|respondents? )?age[a]?( of respondent( calculated)?| (in )?years)?"
    r"|vcf0101|x003|q262",
    "birth": r"(birth )?cohort|yrbrn|yob|birth ?(year|yr)|year (of birth|born)|x002|q261",
    "weight": r"(wt|wgt|wght|weight)\w*( \w+){0,2}|(.* )?\w*(wt|wgt|wght|weights?)|oversamp"
    r"|gewicht|poids|peso|ponder\w*|vcf00(09|10|11)[xyz]|s017",
}
_WEIGHT_WORD = re.compile(r"\b(weight|\w*gewicht|poids|peso|ponder\w*)\b")
_GSS_RESERVED = np.array([*range(-100, -9, 10), *range(-99, -90)])
_NO_BIRTH_YEAR = (0, 7777, 8888, 9998, 9999)
# Codes for no answer that the ESS, the ANES and the World Values Survey use for years and ages.
_OWN_CODES: dict[str, Collection[int]] = {"agea": (999,), "vcf0101": (0,)}
_OWN_CODES |= dict.fromkeys(["inwyys", "inwyye", "inwyr"], (9999,))
_OWN_CODES |= dict.fromkeys(["s020", "x002", "x003", "q261", "q262"], range(-5, 0))

_MISSING_MARK = re.compile(r"\.[a-z](:.*)?|#(div/0|value|ref|num|null|name)[!?]", re.IGNORECASE)
_REASON = (
    r"iap|inap|dk|na|nap|((item|schedule) )?not applicable|inapplicable|no (answer|response)|"
    r"not (answered|ascertained|available|imputable|asked( in survey)?)|refused?|refusal|"
    r"do ?n ?o?t know|ca ?n ?n?o?t choose|skip(ped)?( on web)?|(system )?missing|uncode?able|"
    r"prefer not to (say|answer)|weiss nicht|keine angabe|verweigert|ne sait pas|no (sabe|contesta)"
)
_NO_ANSWER = re.compile(rf"(\d+ )?({_REASON})( ({_REASON}|or|ref|rf))*")
# These openings mean no answer however the label goes on: "9. NA which; no Post IW".
_RUNS_ON = re.compile(
    r"(-?\d+[.:]? )?((?-i:DK|NA|RF)|inap|iap|niu|inapplicable|no answer"
    r"|not (applicable|asked|ascertained|in universe|available in))\b",
    re.IGNORECASE,
)
_OPEN_ENDED = re.compile(
    r"(\d+) ?(\+|(years )?(or|and) (older|over|more|above|less|fewer|under))", re.I
)


def measure_of(name: object, label: str | None = None) -> str | None:
    """``"year"``, ``"age"``, ``"birth"`` or ``"weight"``, if a column's name or label says so.

    No item's codes apply in such a column.
    """
    key = words(str(name))
    found = next((kind for kind, pattern in _MEASURES.items() if re.fullmatch(pattern, key)), None)
    if found or not label:
        return found
    return measure_of(label) or ("weight" if _WEIGHT_WORD.search(words(label)) else None)


def average_one(values: np.ndarray, within: float) -> bool:
    """Whether numbers are like weights scaled to average 1: never negative, and seldom whole."""
    values = values[~np.isnan(values)]
    if len(values) < 20 or values.min() < 0:
        return False
    return abs(values.mean() - 1) < within and (values * 2 % 1 != 0).mean() > 0.6


def _unprefixed(label: str) -> str:
    """A label without what leads it in brackets, such as its code or "(VOL.)"."""
    return re.sub(r"^[(\[]([^)\]]*)[)\]] *(.*)", lambda found: found[2] or found[1], label)


def missing_labels(labels: Collection[str]) -> set[str]:
    """Those of one column's tidy labels that mean no answer."""
    missing = {
        label
        for label in labels
        if is_nothing(label)
        or _MISSING_MARK.fullmatch(label)
        or _RUNS_ON.match(bare := _unprefixed(label))
        or (not label[-1].isdigit() and _NO_ANSWER.fullmatch(words(re.split("[;(]", bare)[0])))
    }
    answers = [label for label in labels if label not in missing]
    # Among country codes, DK is Denmark.
    if answers and all(re.match(r"[A-Z]{2}\b", label) for label in answers) and answers != ["NO"]:
        missing -= {label for label in missing if re.match(r"(DK|NA)\b", label)}
    # "Not available" is the other answer to "available" or "should be available".
    opposites = {f"not {words(label).rpartition(' ')[2]}" for label in answers}
    return {label for label in missing if words(label).lstrip("0123456789 ") not in opposites}


def mentions_no_answer(label: str) -> bool:
    """Whether a label names a reason for no answer anywhere, as "Other missing" does."""
    return re.search(rf"\b({_REASON}|not sure|unsure)\b", words(label)) is not None


def has_no_answer_part(label: str) -> bool:
    """Whether one of a label's alternatives is no answer, as in "Depends; don't know"."""
    parts = re.split("[/;]", label)
    return len(parts) > 1 and any(_NO_ANSWER.fullmatch(words(part)) for part in parts)


def missing_codes(labels: Mapping[Any, str]) -> set[Any]:
    """The codes whose labels say that they are no answer."""
    # A lone dash labels the unnamed middle of a scale more often than it means no answer.
    no_answer = {label for label in missing_labels(labels.values()) if len(label.strip("-–—.")) > 1}
    codes = {code for code, label in labels.items() if label in no_answer}
    # The ANES and BSA keep all of -9 to -1 for reasons, such as "no post-election interview".
    if not codes.isdisjoint(range(-9, 0)) and not {-1, 0, 1} <= labels.keys() - codes:
        codes |= set(range(-9, 0))
    return codes


def _reserved(values: np.ndarray, name: str) -> np.ndarray | None:
    """Which values are missing codes by convention, or None where none can be."""
    found = None
    negative = values < 0
    if negative.any():
        found = np.isin(values, _GSS_RESERVED)
        if not measure_of(name):
            others = np.unique(values[negative & ~found])
            # A scale that really runs below zero, such as -10 to 10, uses the values between too.
            signed = (others % 1 != 0).any() or (len(others) > 6 and (values >= 10).any())
            # So does one in tens, from -50 to 50.
            low, high = (np.unique(np.abs(values[side])) for side in (negative, values > 0))
            if signed or np.array_equal(low, high):
                found &= values < -2 * np.nanmax(values)
            else:
                found = (values >= -100) & (values <= -10)
    key = words(name)
    for code in _OWN_CODES.get(key, _NO_BIRTH_YEAR if measure_of(name) == "birth" else ()):
        if code == 0 and key not in _OWN_CODES and not (values > 1000).any():
            continue
        found = values == code if found is None else found | (values == code)
    return found


def _clean_numbers(series: pd.Series) -> pd.Series:
    if not isinstance(series.dtype, np.dtype) or series.dtype.kind == "b":
        values = series.to_numpy(dtype=float, na_value=np.nan)
        series = pd.Series(values, index=series.index, name=series.name)
    reserved = _reserved(series.to_numpy(), str(series.name))
    return series.mask(reserved) if reserved is not None and reserved.any() else series


def _decimal_for(name: object, texts: list[str], decimal: str | None) -> str | None:
    """The decimal mark of one column's numbers, which only ``1,234`` and its like need."""
    if measure_of(name) in ("year", "age", "birth"):
        return None
    mark = decimal or decimal_mark(texts)
    # A weight of 1.250 is ordinary, but a count of 18.511 may well be in thousands.
    marks = "," if measure_of(name) else ",."
    doubtful = [] if mark else [x for x in texts if is_ambiguous(x) and x[-4] in marks]
    if doubtful:
        raise InputError(
            f"In column {name!r}, {doubtful[0]!r} could have decimals or thousands. "
            "Give the decimal mark with decimal= (--decimal), or save it without thousands marks."
        )
    return mark or "."


def clean_labelled(
    series: pd.Series, *, codes: Mapping[str, float] | None = None, decimal: str | None = None
) -> tuple[pd.Series, dict[float, str]]:
    """`clean_column`, and the labels that became numbers.

    ``codes`` gives the code of each known label, keyed by `name_key`.
    """
    if series.dtype.kind in "biuf":
        return _clean_numbers(series), {}
    if series.dtype.kind in "mM":
        return series, {}
    positions, distinct = pd.factorize(series)
    texts = [tidy(value) for value in distinct.tolist()]
    missing = missing_labels(texts)
    mark = _decimal_for(series.name, [tidy(v) for v in distinct if isinstance(v, str)], decimal)
    known = {"true": 1.0, "false": 0.0} | dict(codes or {})
    numbers: list[float | None] = []
    labels: dict[float, str] = {}
    for value, text in zip(distinct.tolist(), texts, strict=True):
        typed = isinstance(value, int | float) and not isinstance(value, bool)
        number = np.nan if text in missing else value if typed else parse_number(text, decimal=mark)
        if number is None and text.endswith("%"):
            number = parse_number(text.rstrip("% "), decimal=".,")
        if number is None:
            open_ended = _OPEN_ENDED.fullmatch(text)
            number = known.get(name_key(text), float(open_ended[1]) if open_ended else None)
            if number is not None:
                labels[number] = text
        numbers.append(number)
    spelt = np.array([*numbers, np.nan], dtype=float)
    reserved = _reserved(spelt, str(series.name))
    if reserved is not None:
        spelt[reserved] = np.nan
    if None not in numbers:
        return pd.Series(spelt[positions], index=series.index, name=series.name), labels

    answers = [
        text if number is None or number in labels else None if value != value else f"{value:.15g}"
        for text, number, value in zip(texts, numbers, spelt.tolist(), strict=False)
    ]
    counts = np.bincount(positions + 1, minlength=len(texts) + 1)[1:].tolist()
    usual = usual_spellings((a, n) for a, n in zip(answers, counts, strict=True) if a is not None)
    if isinstance(series.dtype, pd.CategoricalDtype) and series.dtype.ordered:
        order = [usual.get(tidy(each)) for each in series.dtype.categories]
        categories = [each for each in dict.fromkeys([*order, *usual.values()]) if each is not None]
    else:
        categories = sorted(set(usual.values()))
    place = {category: position for position, category in enumerate(categories)}
    recode = np.array([*(-1 if each is None else place[usual[each]] for each in answers), -1])
    ordered = bool(getattr(series.dtype, "ordered", False))
    column = pd.Categorical.from_codes(recode[positions], categories, ordered=ordered)
    return pd.Series(column, index=series.index, name=series.name), {}


def clean_column(series: pd.Series) -> pd.Series:
    """A survey column with NaN for every conventional way of saying "no answer".

    The result is numeric where every answer is a number (``89 or older`` is 89), and otherwise
    categorical text. The column's name says whether it holds years, ages or weights. Values that
    are wrong rather than missing, such as an age of -3, are left for the fit to report.
    """
    return clean_labelled(series)[0]
