"""What survey codes and labels mean: which are numbers, and which are no answer."""

import re
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from groundswell.errors import InputError, unknown
from groundswell.names import name_key, tidy, usual_spellings
from groundswell.readers.cells import is_nothing, words
from groundswell.readers.numbers import decimal_mark, is_ambiguous, parse_number

_MEASURES = {
    "year": r"((gss|survey|interview) )?(year|yr)( for this respondent)?|inwyy[se]?|vcf0004|s020",
    "age": r"r?age[a]?|age of respondent|vcf0101",
    "birth": r"(birth )?cohort|yrbrn|yob|birth ?(year|yr)|year (of birth|born)",
    "weight": r"wt(ss\w*|factor)?|(.* )?weights?|.*wght|.*wgt|[adp]n?weight|oversamp|formwt"
    r"|vcf00(09|10|11)[xyz]|s017",
}
_GSS_RESERVED = np.array([*range(-100, -9, 10), *range(-99, -90)])
_NO_BIRTH_YEAR = (0, 7777, 8888, 9998, 9999)
# The ESS's age and interview years, and the ANES's age.
_OWN_CODES = {"agea": (999,), "inwyys": (9999,), "inwyye": (9999,), "vcf0101": (0,)}

_MISSING_MARK = re.compile(r"\.[a-z](:.*)?|#(div/0|value|ref|num|null|name)[!?]", re.IGNORECASE)
_REASON = (
    r"iap|inap|dk|na|nap|((item|schedule) )?not applicable|inapplicable|no (answer|response)|"
    r"not (answered|ascertained|available|imputable|asked( in survey)?)|refused?|refusal|"
    r"do ?n ?o?t know|ca ?n ?n?o?t choose|skip(ped)?( on web)?|(system )?missing|uncode?able|"
    r"prefer not to (say|answer)|weiss nicht|keine angabe|verweigert|ne sait pas|no (sabe|contesta)"
)
_NO_ANSWER = re.compile(rf"(\d+ )?({_REASON})( ({_REASON}|or|ref|rf))*")
_OPEN_ENDED = re.compile(
    r"(\d+) ?(\+|(years )?(or|and) (older|over|more|above|less|fewer|under))", re.I
)


def measure_of(name: object) -> str | None:
    """``"year"``, ``"age"``, ``"birth"`` or ``"weight"``, if a column's name says that it is one.

    No item's codes apply in such a column.
    """
    key = words(str(name))
    return next((kind for kind, pattern in _MEASURES.items() if re.fullmatch(pattern, key)), None)


def unknown_column(name: str, columns: Collection[str]) -> InputError:
    """The error for a column that a survey lacks. For the year, it says how to name another."""
    error = unknown("column", name, columns)
    if name != "year":
        return error
    example = next((f", such as {each!r}," for each in columns if measure_of(each) == "year"), "")
    return InputError(f"{error} Name the column of survey years{example} with year= (--year).")


def missing_labels(labels: Collection[str]) -> set[str]:
    """Those of one column's tidy labels that mean no answer."""
    missing = {
        label
        for label in labels
        if is_nothing(label)
        or _MISSING_MARK.fullmatch(label)
        # The ANES adds particulars: "0. NA; no Post IW".
        or (
            not label[-1].isdigit()
            and _NO_ANSWER.fullmatch(words(re.split(r"[;(]|(?<=INAP)\.", label)[0]))
        )
    }
    # Among country codes, DK is Denmark.
    answers = [label for label in labels if label not in missing]
    if answers and all(re.fullmatch("[A-Z]{2}", label) for label in answers) and answers != ["NO"]:
        missing -= {"DK", "NA"}
    return missing


def missing_codes(labels: Mapping[float, str]) -> set[float]:
    """The codes whose labels say that they are no answer."""
    # A lone dash labels the unnamed middle of a scale more often than it means no answer.
    no_answer = {label for label in missing_labels(labels.values()) if len(label.strip("-–—.")) > 1}
    codes = {code for code, label in labels.items() if label in no_answer}
    # The ANES and BSA keep all of -9 to -1 for reasons, such as "no post-election interview".
    if any(-9 <= code < 0 for code in codes) and not {-1, 0, 1} <= labels.keys() - codes:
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
            if signed:
                found &= values < -2 * np.nanmax(values)
            else:
                found = (values >= -100) & (values <= -10)
    key = words(name)
    for code in _NO_BIRTH_YEAR if measure_of(name) == "birth" else _OWN_CODES.get(key, ()):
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
    doubtful = [] if mark else [text for text in texts if "," in text and is_ambiguous(text)]
    if doubtful:
        raise InputError(
            f"In column {name!r}, the comma in {doubtful[0]!r} could mark decimals or thousands. "
            "Give the decimal mark with decimal= (--decimal)."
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
    mark = _decimal_for(series.name, texts, decimal)
    known = {"true": 1.0, "false": 0.0} | dict(codes or {})
    numbers: list[float | None] = []
    labels: dict[float, str] = {}
    for value, text in zip(distinct.tolist(), texts, strict=True):
        typed = isinstance(value, int | float) and not isinstance(value, bool)
        number = np.nan if text in missing else value if typed else parse_number(text, decimal=mark)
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
