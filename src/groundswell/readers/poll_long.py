"""Long tables, with a row for each poll and series: recognising them, and making them wide."""

import numpy as np
import pandas as pd

from groundswell.errors import listing
from groundswell.names import name_key
from groundswell.readers import limits
from groundswell.readers.cells import words
from groundswell.readers.poll_columns import is_name, mostly, sample_of, share_columns
from groundswell.readers.poll_shares import parse_shares
from groundswell.readers.poll_table import COLUMN_OPTION, SECTION, PollTable
from groundswell.readers.poll_words import REMARK, role_of


def widen_if_long(table: PollTable, wanted: list[str]) -> None:
    """Make a long table wide. Its polls repeat, with other names and one column of shares."""
    given = table.options.columns or {}
    labels, shares = table.roles.pop("series", []), table.roles.pop("share", [])
    said = bool(given.get("series") or given.get("share"))
    if not said and set(map(name_key, wanted)) & set(map(name_key, table.unnamed())):
        return
    polls = table.poll_numbers()
    # A spreadsheet's merged cells leave the pollster and dates in only the first row of a poll.
    about = table.cells[table.named(*table.roles)]
    below = about.iloc[:, 0] == ""
    below &= below.mean() > 0.45 and (about == "").all(axis=1)
    if below.mean() > 0.45 and _label_column(table, (~below).cumsum(), labels, wanted):
        filled = about.mask(below, axis=0).ffill().fillna("").astype(object)
        table.replace(table.cells.assign(**filled))
        polls = table.poll_numbers()
    repeated = polls.duplicated().mean() > 0.3
    if not (repeated or said or (labels and shares)):
        return
    numbers = share_columns(table, table.unnamed())
    if not (repeated or said) and set(numbers) - set(shares):
        return
    label = labels[0] if given.get("series") else _label_column(table, polls, labels, wanted)
    if label is None:
        return
    texts = table.text(label)
    questions = _questions(table, polls, texts, [label, *shares])
    if not given.get("share") and not (shares and label in labels):
        said = said or bool(set(map(name_key, wanted)) & set(map(name_key, texts.unique())))
        shares = _share_column(table, questions, numbers, said)
    if shares:
        _widen(table, questions, texts, [shares[0], label])


def _label_column(
    table: PollTable, polls: pd.Series, named: list[str], wanted: list[str]
) -> str | None:
    """The column of the series wanted, or of recurring names that best tell a poll's rows apart."""
    counts = {}
    for name in dict.fromkeys([*named, *table.unnamed()]):
        column = table.cells[name]
        free = name not in (*table.subjects, SECTION) and not REMARK.search(words(name))
        recurs = column.nunique() <= max(0.7 * len(column), 20)
        if name in named or (free and recurs and mostly(sample_of(column), is_name)):
            counts[name] = column.groupby(polls).nunique().sum()
    for name in counts if wanted else ():
        if set(map(name_key, wanted)) <= set(map(name_key, table.cells[name].unique())):
            return name
    best = max(counts.values(), default=0)
    if not named and best < 1.4 * polls.nunique():
        return None
    return next(name for name, count in counts.items() if count >= 0.98 * best)


def _questions(table: PollTable, polls: pd.Series, labels: pd.Series, used: list[str]) -> pd.Series:
    """Number the questions: a poll's rows, split by each column that sets repeated names apart."""
    certain = [*table.named("year", "poll_id", "question", "population"), *table.subjects]
    for name in (*certain, *table.named("sample_size"), *table.unnamed()):
        repeats = labels.groupby([polls, labels]).cumcount()
        if name in used or (name not in certain and not repeats.any()):
            continue
        split = polls.groupby([polls, table.text(name)], sort=False).ngroup()
        # A column that goes with the name or the share would cut questions to pieces.
        needed = (repeats.groupby(polls).max() + 1).sum()
        parts = labels.groupby([split, labels]).cumcount()
        if name in certain or (parts.sum() < repeats.sum() and split.nunique() <= 1.2 * needed):
            polls = split
    return polls


def _share_column(
    table: PollTable, questions: pd.Series, names: list[str], long: bool
) -> list[str]:
    """The column that adds up to about 100 down each question, unless the rows add up across."""
    values = pd.DataFrame(parse_shares(table.cells[names])[0], table.cells.index, names)
    values = values.dropna(axis=1, how="all").dropna(how="all")
    if values.shape[1] < 2:
        return values.columns.tolist()
    values *= 100 if values.max(axis=None) <= 1 else 1
    misses = (values.groupby(questions).sum() - 100).abs().median().sort_values()
    low, usual, high = values.sum(axis=1).quantile([0.25, 0.5, 0.75])
    across = low > 0.6 * high and usual >= 65 and (usual <= 110 or misses.iloc[0] > 8)
    if not long and (across or misses.iloc[0] > 25):
        return []
    if len(rivals := misses.index[misses < misses.iloc[0] + 3]) > 1:
        table.questions.append(
            f"{table.name} has a row for each poll and series, and the shares could be any of: "
            f"{listing(rivals)}. Name them with {COLUMN_OPTION.format('share')}."
        )
    return misses.index.tolist()


def _turns(questions: pd.Series, labels: pd.Series, shares: np.ndarray) -> pd.Series:
    """Number the askings of a question that names a series more than once."""
    turns = labels.groupby([questions, labels]).cumcount()
    rows = np.flatnonzero(turns.groupby(questions).transform("max") > 0)
    ordered = labels.iloc[rows].groupby(questions)
    if not len(rows) or (ordered.shift() == labels.iloc[rows]).mean() > 0.3:
        return turns
    # Rows come one asking after another: a new one starts at a repeated name or past 100%.
    state: dict[int, tuple[int, set[str], float]] = {}
    numbers = turns.to_numpy(copy=True)
    for at, question, label in zip(rows, questions.iloc[rows], labels.iloc[rows], strict=True):
        turn, seen, total = state.get(question, (0, set(), 0.0))
        if label in seen or total + shares[at] > 105:
            turn, seen, total = turn + 1, set(), 0.0
        numbers[at], state[question] = turn, (turn, seen | {label}, total + shares[at])
    return pd.Series(numbers, turns.index)


def _widen(table: PollTable, questions: pd.Series, labels: pd.Series, used: list[str]) -> None:
    table.keep(labels != "", "no series named")
    cells = table.cells
    questions, labels = questions[cells.index], labels[cells.index]
    turns = _turns(questions, labels, np.nan_to_num(parse_shares(cells[used[:1]])[0][:, 0]))
    first = cells.index.to_series().groupby([questions, turns]).transform("first")
    names, remedy = labels.unique().tolist(), "Keep only the series that you need."
    limits.check_limit(table.name, len(names), limits.POLL_COLUMNS, "series", remedy)
    limits.check_limit(
        table.name, first.nunique() * len(names), limits.SHEET_CELLS, "cells", remedy
    )
    wide = cells[used[0]].set_axis([first, labels]).unstack(fill_value="")[names]
    # What differs between the rows of a question, such as a candidate's party, is not the poll's.
    varying = [n for n in table.unnamed() if (cells[n].groupby(first).nunique() > 1).mean() > 0.2]
    replaced = [name for name in names if name in cells and not role_of(name)]
    about = cells.loc[wide.index].drop(columns=[*used, *varying, *replaced])
    table.series = [f"{name} (series)" if name in about else name for name in names]
    table.replace(about.join(wide.set_axis(table.series, axis=1)).astype(object))
