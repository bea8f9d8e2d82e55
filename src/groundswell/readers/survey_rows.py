"""Picking a survey's rows by value, and remembering which rows held a code for no answer."""

import zlib
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from groundswell.errors import InputError, listing
from groundswell.names import find_name
from groundswell.readers.cells import code_key
from groundswell.readers.codes import clean_column

_MOST_BLANKED_CODES = 20


def rows_where(survey: pd.DataFrame, where: Mapping[str, Any]) -> pd.DataFrame:
    """The rows that hold one of the codes or labels given for each column. The rest are counted.

    An empty value picks the blanks, and ``*`` keeps every row.
    """
    for column, wanted in where.items():
        name = find_name(column, survey, "column")
        values = (
            [wanted] if isinstance(wanted, str) or not isinstance(wanted, Collection) else wanted
        )
        if "*" in (keys := {code_key(each) for each in values}):
            continue
        labels = survey.attrs.get("value_labels", {}).get(name, {})
        index, distinct = pd.factorize(clean_column(survey[name]))
        spellings = [{code_key(code), code_key(labels.get(code, code))} for code in distinct]
        spellings.append({""})
        # "1,2" is two codes, but a label may hold a comma.
        known = set().union(*spellings)
        keys = {
            part.strip() for key in keys for part in ([key] if key in known else key.split(","))
        }
        keep = np.array([bool(keys & each) for each in spellings])[index]
        mistyped = [key for key in keys - known if not key.isdigit()]
        if mistyped or not keep.any():
            held = (
                f"{code_key(c)} ({labels[c]})" if c in labels else code_key(c) for c in distinct
            )
            raise InputError(
                f"No row has {listing(sorted(mistyped or keys))} in column {name!r}. "
                f"Choose from: {listing(sorted(held), 20)}."
            )
        skipped = {**survey.attrs.get("skipped", {}), f"another {name}": int((~keep).sum())}
        survey = survey[keep]
        survey.attrs = survey.attrs | {"skipped": {why: n for why, n in skipped.items() if n}}
    return survey


def pack_blanked(codes: pd.Series, labels: Mapping[Any, str]) -> list[list[Any]]:
    """Each code that was blanked, with its label and its rows, in a form that attrs can hold."""
    index, distinct = pd.factorize(codes)
    packed = []
    for place, code in enumerate(distinct.tolist()[:_MOST_BLANKED_CODES]):
        steps = np.diff(codes.index[index == place], prepend=0).astype("<u4")
        packed.append([code, labels.get(code, ""), zlib.compress(steps.tobytes(), 1).hex()])
    return packed


def with_answers(
    survey: pd.DataFrame, name: Any, cleaned: pd.Series, answers: Collection[Any]
) -> tuple[pd.Series, dict[Any, str]]:
    """A cleaned column with the codes put back that the user names as answers, and their labels."""
    if not answers:
        return cleaned, {}
    keys, stored = set(map(code_key, answers)), survey[name]
    labels: dict[Any, str] = {}
    lost = stored[stored.notna().to_numpy() & cleaned.isna().to_numpy()].unique()
    back = [(code, stored.isin([code])) for code in lost if code_key(code) in keys]
    for code, label, packed in survey.attrs.get("blanked", {}).get(name, ()):
        if keys & {code_key(code), code_key(label or code)}:
            rows = survey.index.isin(
                np.frombuffer(zlib.decompress(bytes.fromhex(packed)), "<u4").cumsum()
            )
            if stored[rows].notna().any() or not survey.index.is_unique:
                raise InputError(
                    f"{label or code!r} in column {name!r} was read as no answer, and the rows "
                    "were renumbered since. Fit the frame with the index that read_survey gave it."
                )
            back.append((code, rows))
            labels |= {code: label} if label else {}
    for code, rows in back:
        cleaned = cleaned.astype(object).mask(np.asarray(rows), code)
    return cleaned, labels
