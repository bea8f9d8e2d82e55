"""Which column holds the survey weights, and whether its values can be weights."""

import re
import shlex
from collections.abc import Collection

import numpy as np
import pandas as pd

from groundswell.cohorts.columns import Columns, declare_missing
from groundswell.cohorts.specification import plain
from groundswell.engine.arrays import Floats
from groundswell.errors import InputError, listing
from groundswell.names import name_key
from groundswell.readers.codes import measure_of

# Best first: the GSS's, the European Social Survey's, the ANES cumulative file's, the World Values
# Survey's, IPUMS's, the Cooperative Election Study's, then plain names.
_PLAIN = ("weight", "weights", "wtfactor", "wt", "wgt")
_KNOWN = (
    *("wtssps", "wtssnrps", "wtssall", "wtss", "wtssnr"),
    *("anweight", "pspwght", "dweight", "vcf0009z", "s017", "w_weight"),
    *("perwt", "asecwt", "vosuppwt", "wtfinl", "commonweight", *_PLAIN),
)
_BODY_WEIGHT = re.compile(r"\b(weighs?|body|birth|pounds|lbs|kg|kilo\w*)\b", re.IGNORECASE)
_NO_WEIGHT = "weight=False (--no-weight)"


def choose_weight(
    columns: Columns, named: str | bool | None, item: str, year: Floats, asked: np.ndarray
) -> tuple[str | bool, Floats, list[str]]:
    """The column (False for none), its weights, and notes. It must cover every year asked."""
    if named is False:
        return False, np.ones(len(year)), []
    candidates = [named] if isinstance(named, str) else _candidates(columns, item, asked)
    if not candidates and named is None:
        return False, np.ones(len(year)), []
    years, lost = year[asked].astype(int), []
    for name in candidates or ["weight"]:
        # The ESS's weight for several countries is the product of two columns.
        parts = [name] if name in columns else name.split("*")
        factors = [columns.numbers(part, "weights") for part in parts]
        weight = np.prod(factors, axis=0)
        weighted = np.bincount(years, weight[asked] > 0)
        lost.append(np.flatnonzero((np.bincount(years) > 0) & (weighted == 0)))
        if not len(lost[-1]):
            for part, factor in zip(parts, factors, strict=True):
                if not columns.all_real(part):
                    _question_wild_weights(part, factor[asked], years)
            note = f"No weight was named, so {name!r} is used. For none, pass {_NO_WEIGHT}."
            return name, weight, [note] * (name != named)
    others = [name for name in _known(columns, _KNOWN, asked) if name not in candidates]
    example = f", such as {others[0]!r}" if others else ""
    raise InputError(
        f"The weight {candidates[0]!r} is missing or zero for all of {listing(lost[0])}, "
        f"so those surveys would be lost. Name a weight that covers every year{example}, "
        f"pick the other years with where= (--where), or pass {_NO_WEIGHT}."
    )


def _known(columns: Columns, among: Collection[str], asked: np.ndarray) -> list[str]:
    known = [name for name in _KNOWN if name in among and name in columns]
    if "pweight" in columns:
        # anweight is pspwght times pweight, but only later rounds have it.
        gaps = "anweight" in known and np.isnan(columns.numbers("anweight", "weights")[asked]).any()
        known = [f"{n}*pweight" if n in ("pspwght", "dweight") else n for n in known]
        known.sort(key=lambda name: name == "anweight" and gaps)
    return known


def _candidates(columns: Columns, item: str, asked: np.ndarray) -> list[str]:
    """The columns that can be used unasked, best first. One that only may be a weight is asked."""
    found = {
        name_key(name): name
        for name in columns.measures("weight")
        if name_key(name) != name_key(item) and not _BODY_WEIGHT.search(columns.title(name) or "")
    }
    known = _known(columns, found, asked)
    if known and known[0] not in _PLAIN:
        return known
    values = {key: _positive_values(columns, name) for key, name in found.items()}
    body = [key for key, each in values.items() if _could_be_body_weights(each)]
    if usable := [name for name in known if name not in body]:
        return usable
    # A few whole numbers are the codes of some answer. Many a question's label speaks of weight.
    likely = [
        found[key]
        for key, each in values.items()
        if (each % 1).any() or (len(set(each)) > 11 and measure_of(key))
    ]
    rest = [name for name in likely if name_key(name) not in body]
    if len(rest) == 1 and 0.3 < np.median(values[name_key(rest[0])]) < 2:
        return rest
    likely = likely or [
        name for name in columns.averaging_one() if name_key(name) != name_key(item)
    ]
    if likely:
        doubt = "body weight or another measure" if body else "something else"
        flag = shlex.quote(str(likely[0]))
        raise InputError(
            f"The survey's weight may be in column {listing(map(repr, likely))}, but that could be "
            f"{doubt}. Name it with weight={likely[0]!r} (--weight {flag}), or pass "
            f"{_NO_WEIGHT}."
        )
    return []


def _positive_values(columns: Columns, name: str) -> Floats:
    column = columns.cleaned(name)
    column = column if column.dtype.kind in "iuf" else column.astype(object)
    values = pd.to_numeric(column, errors="coerce").to_numpy(float)
    return values[values > 0]


def _could_be_body_weights(values: Floats) -> bool:
    """Pounds or kilograms lie close together."""
    if not len(values):
        return False
    low, usual, high = np.quantile(values, [0.1, 0.5, 0.8])
    return 35 < usual < 250 and high < 2.5 * low


def _question_wild_weights(name: str, weight: Floats, years: np.ndarray) -> None:
    """Ask about weights far above the rest of their wave: a few rows, or a code such as 9999."""
    wild: set[float] = set()
    for wave in np.flatnonzero(np.bincount(years)):
        ordered = np.sort(weight[(years == wave) & (weight > 0)])
        for below in np.flatnonzero(ordered[1:] > 3 * ordered[:-1]):
            top = ordered[below + 1 :]
            if len(top) > below:
                continue
            few = len(top) <= 3 and top[0] > 10 * ordered[below] and top.sum() > ordered.sum() / 20
            few |= top[0] > 100 * ordered[below] and len(top) < len(ordered) / 10
            if few or all(re.fullmatch(r"9+[789](\.9+)?", f"{x:.10g}") for x in np.unique(top)):
                wild.update(top)
    if codes := [plain(each) for each in sorted(wild)]:
        raise InputError(
            f"The weight {name!r} holds {listing(codes)}, far above the other weights of its "
            f"survey. If that means no weight, {declare_missing(name, codes)}. If it is real, "
            f"{declare_missing(name, [])}."
        )
