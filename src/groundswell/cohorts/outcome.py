"""Which answers count, and as what."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from groundswell.cohorts import codebook
from groundswell.cohorts.columns import Coded, Columns, declare_missing
from groundswell.cohorts.items import ITEMS, Item
from groundswell.cohorts.specification import Code, Specification, plain
from groundswell.cohorts.stray_codes import (
    ask_about,
    doubtful_answers,
    is_usually_missing,
    stray_codes,
)
from groundswell.engine.arrays import Floats
from groundswell.errors import InputError, listing
from groundswell.names import name_key

BLANK, UNLISTED = -1, -2
_MOST_CATEGORIES, _MOST_SCALE_POINTS = 20, 2_000


@dataclass(frozen=True)
class Outcome:
    """What a fit's estimates are the chances, or the mean, of.

    Attributes
    ----------
    title
        The question's topic where it is known, or else the column's name.
    categories
        The user's codes for several answers, lowest first if ``ordered``. Otherwise empty.
    labels
        One for each category, or for no and then yes. A numeric item has one, its name.
    counted
        The codes behind each label, in words.
    question, survey
        What was asked, to follow "People were asked", and where, if we know.
    """

    title: str
    categories: tuple[Code, ...]
    labels: tuple[str, ...]
    counted: tuple[str, ...]
    question: str = ""
    survey: str = ""
    ordered: bool = False

    @property
    def numeric(self) -> bool:
        """Whether estimates are means, in the item's own units."""
        return len(self.labels) == 1

    def __str__(self) -> str:
        if self.numeric:
            return f"the mean of {self.counted[0]}"
        if self.categories:
            order = "ordered, low to high" if self.ordered else "in no order"
            return f"{order}: {', '.join(self.counted)}"
        return f"yes: {self.counted[1]}; no: {self.counted[0]}"


def counted_outcome(columns: Columns, specification: Specification) -> Outcome:
    """The outcome of ready counts."""
    item, trials = specification.item, specification.trials
    counted = (f"the rest of {trials!r}", f"the count in {item!r}")
    if specification.percent:
        counted = ("the rest", f"the percentage in {item!r}")
    return Outcome(columns.title(item) or str(item), (), ("no", "yes"), counted)


def introduced(outcome: Outcome, columns: Columns, specification: Specification) -> Outcome:
    """The outcome under the user's title, with what we know of the question and the survey."""
    name, title = name_key(specification.item), outcome.title
    known = name in ITEMS and title == ITEMS[name].topic
    if columns.is_gss and name in codebook.VARIABLES:
        known, title = True, codebook.VARIABLES[name].topic
    return replace(
        outcome,
        title=specification.title or title,
        question=codebook.QUESTIONS.get(name, "") * known,
        survey=codebook.SURVEY * columns.is_gss,
    )


def code_answers(
    columns: Columns, specification: Specification, year: Floats
) -> tuple[Any, Outcome]:
    """Each row's answer, from 0 up, or `BLANK` or `UNLISTED`. A number is itself, or NaN."""
    if specification.numeric:
        return _numbers(columns, specification.item, year)
    listed = specification.ordered or specification.categories
    named = [*(specification.yes or ()), *(specification.no or ()), *(listed or ())]
    column = columns.as_in_file(specification.item, named)
    if not column.codes:
        raise InputError(
            f"Column {column.name!r} has no answers, so there are no usable rows. "
            "Choose an item that this file asks."
        )
    column, known = _recognise(column)
    column = columns.relabelled(column)
    if listed:
        groups = _listed(column, listed, "ordered" if specification.ordered else "categories")
    else:
        groups = _no_and_yes(column, specification, year)
    place = {code: k for k, group in enumerate(groups) for code in group}
    answers = np.array([*(place.get(code, UNLISTED) for code in column.codes), BLANK])
    return answers[column.index], Outcome(
        title=known.topic if known else columns.title(column.name) or str(column.name),
        categories=tuple(group[0] for group in groups) if listed else (),
        labels=tuple(listing(map(column.label, group), 4) for group in groups),
        counted=tuple(listing(map(column.describe, group), 20) for group in groups),
        ordered=bool(specification.ordered),
    )


def _is_scale(columns: Columns, item: str) -> bool:
    return columns.cleaned(item).nunique() <= _MOST_SCALE_POINTS


def _ends(columns: Columns, item: str) -> Coded:
    """A measurement such as income, by its lowest and highest values, where any codes are."""
    values = columns.numbers(item, "numeric answers", -np.inf)
    distinct = np.unique(values[~np.isnan(values)])
    ends = np.unique([*distinct[:10], *distinct[-10:]])
    return Coded(columns.resolve(item), pd.Index(ends).get_indexer(values), [*map(plain, ends)], {})


def _numbers(columns: Columns, item: str, year: Floats) -> tuple[Floats, Outcome]:
    if not columns.all_real(item):
        column = columns.coded(item) if _is_scale(columns, item) else _ends(columns, item)
        if not any(isinstance(code, str) for code in column.codes):
            otherwise = f"If all are real, {declare_missing(column.name, [])}."
            ask_about(column, doubtful_answers(column), otherwise, year)
    values = columns.numbers(item, "numeric answers", -np.inf)
    given = values[~np.isnan(values)]
    ends = f", from {given.min():g} to {given.max():g}" if len(given) else ""
    name = str(columns.resolve(item))
    return values, Outcome(columns.title(item) or name, (), (name,), (name + ends,))


@dataclass(frozen=True, eq=False)
class _KnownColumn(Coded):
    """A GSS item, whose answers can be named by NORC's codes or our labels in any kind of file."""

    item: Item
    gss_codes: dict[Code, int]

    @property
    def strange_labels(self) -> list[Code]:
        """Labelled answers that are not among the item's, and so might be a yes."""
        strange = (code for code in self.codes if code not in self.gss_codes)
        worded = all(isinstance(code, str) for code in self.gss_codes)
        return [c for c in strange if c in self.labels or (worded and isinstance(c, str))]

    def find(self, wanted: Code) -> list[Code]:
        number = self.item.codes_of([str(wanted)]).get(str(wanted), wanted)
        return super().find(wanted) or [
            code for code, gss_code in self.gss_codes.items() if str(gss_code) == str(number)
        ]


def _recognise(column: Coded) -> tuple[Coded, Item | None]:
    """The GSS item of this name, unless the column is plainly coded some other way."""
    item = ITEMS.get(str(column.name).strip().lower())
    if item is None:
        return column, None
    worded = all(isinstance(code, str) for code in column.codes)
    texts = {code: column.label(code) for code in column.codes if worded or code in column.labels}
    if texts:
        by_text = item.codes_of(texts.values())
        codes = {code: by_text[text] for code, text in texts.items() if text in by_text}
    else:
        codes = {code: int(code) for code in column.codes if code in item.labels}
        strays = {code for code in column.codes if code not in codes and not isinstance(code, str)}
        if any(code > 0 and not is_usually_missing(code) for code in strays):
            return column, None
        column = replace(column, labels=dict(item.labels))
    if len(codes) < 2:
        return replace(column, labels=column.labels if texts else {}), None
    return _KnownColumn(**vars(column), item=item, gss_codes=codes), item


def _listed(column: Coded, wanted: tuple[Code, ...], option: str) -> list[list[Code]]:
    groups = [column.require(code, f"one of {option}") for code in wanted]
    listed = [code for group in groups for code in group]
    if len(set(listed)) < len(listed) or not 2 <= len(groups) <= _MOST_CATEGORIES:
        raise InputError(
            f"{option} is {list(wanted)} for column {column.name!r}. "
            f"List 2 to {_MOST_CATEGORIES} answers, each once"
            + (
                ", from low to high. Fit a longer scale with numeric=True."
                if option == "ordered"
                else "."
            )
        )
    return groups


def _no_and_yes(column: Coded, specification: Specification, year: Floats) -> list[list[Code]]:
    answers = listing(map(column.describe, column.codes), 20)
    if len(column.codes) == 1:
        raise InputError(
            f"Column {column.name!r} has one value only, {answers}, so there is nothing to "
            "model. Choose an item, or a sample, in which answers differ."
        )
    if specification.yes:
        yes = [code for each in specification.yes for code in column.require(each, "yes")]
    elif isinstance(column, _KnownColumn) and not column.strange_labels:
        yes = [code for code, number in column.gss_codes.items() if number in column.item.yes]
    else:
        labels = sorted(column.label(code).lower() for code in column.codes)
        yes = column.find("yes") if labels == ["no", "yes"] else []
        yes = yes or (column.find(1) if column.codes == [0, 1] else [])
    if not yes:
        strays = stray_codes(column)
        also = f" If {listing(strays)} mean no answer, {declare_missing(column.name, strays)}."
        raise InputError(
            f"Say which answers of {column.name!r} count as yes, with yes=[...] (--yes); give "
            "their order with ordered=[...] (--ordered); list them with categories=[...] "
            "(--categories); or fit their mean with numeric=True (--numeric). If they are "
            "published percentages, pass percent=True (--percent). "
            f"Its answers are: {answers}." + also * bool(strays)
        )
    yes = list(dict.fromkeys(yes))
    if specification.no:
        no = [code for each in specification.no for code in column.require(each, "no")]
        if both := [code for code in no if code in yes]:
            raise InputError(
                f"{listing(both)} of {column.name!r} is given as yes and as no. Choose one."
            )
        return [no, yes]
    no = [code for code in column.codes if code not in yes]
    if not no:
        raise InputError(
            f"Every answer in column {column.name!r} ({answers}) counts as yes, so the outcome "
            "has one value only. Leave some answer out of yes."
        )
    if isinstance(column, _KnownColumn):
        doubtful = [code for code in no if code not in (*column.gss_codes, *column.strange_labels)]
    else:
        doubtful = doubtful_answers(column, yes)
    otherwise = f"If all are real, list all that count as no: no={no} (--no)."
    ask_about(column, doubtful, otherwise, year, answers=yes if specification.yes else ())
    return [no, yes]
