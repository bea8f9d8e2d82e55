"""Keeping polls of different things apart: places, rounds, subsamples and match-ups.

The evidence is in the rows that one firm gives for the same days, here called siblings. All
distances are in points, and are the largest difference in any series that both rows have.
"""

import re
import shlex
from collections.abc import Iterable

import numpy as np
import pandas as pd

from groundswell.errors import listing, unknown
from groundswell.names import find_name, tidy
from groundswell.readers.cells import code_key, words
from groundswell.readers.numbers import parse_number
from groundswell.readers.poll_columns import find_roles
from groundswell.readers.poll_table import (
    COLUMN_OPTION,
    SECTION,
    PollTable,
    ReadOptions,
    each_cell,
    group_numbers,
)
from groundswell.readers.poll_words import (
    DATE_ROLES,
    FROM_SHARES,
    NOT_A_SHARE,
    POLLSTER_WORD,
    REMARK,
    SUBJECT,
    WHOLE_SAMPLE,
    population_rank,
)

# The distance that marks a subject: between like questions, in a column of remarks, between other
# line-ups or in a column that seldom varies, and in a column that has another known use.
_LIKE, _REMARKED, _UNLIKE, _STARK = 3, 5, 7, 15
MAJOR_SHARE = 20
_REGIONS = " To fit regions together, see the option region."
_MOST_SIBLINGS, _MOST_COMPARED = 25, 5_000


def choose_rows(table: PollTable, where: dict[str, object]) -> None:
    """Keep the rows asked for, and ask about each column that is named like a subject."""
    for column, value in where.items():
        name = find_name(column, table.cells, "column")
        table.subjects.append(name)
        given = value if isinstance(value, list | tuple | set) else [value]
        keys = {code_key(each) for each in given}
        if "*" not in keys:
            written = each_cell(table.cells[name], code_key)
            plain = each_cell(table.text(name), code_key)
            for key in keys - {*written, *plain}:
                raise unknown(f"value in column {name!r} like", key, table.cells[name].unique())
            table.keep(np.isin(written, [*keys]) | np.isin(plain, [*keys]), f"another {name}")
            chosen = listing(each or "blank" for each in map(tidy, given))
            table.notes.append(f"Only rows whose {name} is {chosen} are used.")
    for name in table.cells:
        if name not in table.subjects and SUBJECT.fullmatch(words(name)):
            texts = table.text(name)
            values = [value for value in texts.unique() if value]
            blank = (texts == "").mean() > 0.2
            # A column that only follows one already asked about needs no question of its own.
            earlier = [table.cells[each].fillna("") for each in table.examples]
            varies = not earlier or texts.groupby(earlier).nunique().max() > 1
            if len(values) + blank > 1 and varies and parse_number(values[0]) is None:
                _settle(table, name, _named_whole(values))
            table.subjects.append(name)


def _named_whole(values: Iterable[str]) -> list[str]:
    return [value for value in values if WHOLE_SAMPLE.fullmatch(words(value))]


def _settle(table: PollTable, name: str, whole: list[str]) -> None:
    """Keep the values that plainly stand for everyone, or ask."""
    if not whole:
        _ask(table, name)
        return
    table.keep(table.text(name).isin(whole), f"another {name}")
    table.notes.append(
        f"Only rows whose {name} is {listing(map(repr, whole), 4)} are read, as the others "
        f"are of something else. Use where= (--where {shlex.quote(name + '=VALUE')})."
    )


def _ask(table: PollTable, name: str) -> None:
    """Ask which value is meant. Suggest that with the most figures, beside earlier choices."""
    texts, polls = each_cell(table.cells[name], tidy), table.poll_numbers()
    counts = polls.groupby(texts, sort=False).nunique().sort_values(ascending=False, kind="stable")
    values = listing(f"{value!r} ({count:,})" for value, count in counts.items())
    rows = np.ones(len(texts), dtype=bool)
    for earlier, value in table.examples.items():
        fitting = rows & (each_cell(table.cells[earlier], tidy) == value)
        rows = fitting if fitting.any() else rows
    figures = 1 + table.cells[table.series].isin(["", None]).eq(False).sum(axis=1)[rows]
    by_value = figures.groupby([texts[rows], polls[rows]], sort=False).max().groupby(level=0)
    example = table.examples[name] = by_value.sum().reindex(counts.index).idxmax()
    table.questions.append(
        f"{table.name} mixes polls of different things: column {name!r} holds {values}. Pick one, "
        f"as in where={{{name!r}: {example!r}}} (--where {shlex.quote(f'{name}={example}')}). "
        f"The value * keeps them all.{_REGIONS if len(set(texts)) > 3 else ''}"
    )


def _are_rivals(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Which pairs of rows share a series, while each has a large one that the other lacks."""
    rivals = np.isfinite(left + right).any(axis=1)
    for one, other in ((left, right), (right, left)):
        rivals &= ((one >= MAJOR_SHARE) & np.isnan(other)).any(axis=1)
    return rivals


class Siblings:
    """Every pair of siblings, by position, among the rows that the table still has."""

    def __init__(self, table: PollTable, polls: pd.DataFrame, shares: pd.DataFrame) -> None:
        rows = table.cells.index
        self.polls, self.shares = polls.loc[rows], shares.loc[rows].to_numpy()
        keys = [self.polls[name] for name in ("pollster", "start", "end")]
        self.group = pd.Series(group_numbers([*keys, *map(table.text, table.subjects)]), rows)
        members = pd.DataFrame({"group": self.group.to_numpy(), "at": range(len(rows))})
        members = members[members.duplicated("group", keep=False)]
        members = members.groupby("group").head(_MOST_SIBLINGS)
        members = members[
            members["group"].factorize()[0] % (1 + len(members) // _MOST_COMPARED) == 0
        ]
        pairs = members.merge(members, on="group")
        pairs = pairs[pairs["at_x"] < pairs["at_y"]]
        self.left, self.right = pairs["at_x"].to_numpy(), pairs["at_y"].to_numpy()
        left, right = self.shares[self.left], self.shares[self.right]
        self.distance = np.fmax.reduce(np.abs(left - right), axis=1)
        self.alike = (np.isnan(left) == np.isnan(right)).all(axis=1)
        self.rivals = _are_rivals(left, right)

    def gap(self, levels: np.ndarray, least: float) -> float:
        """How far apart a column sets siblings, or 0 if that is too little to make it a subject."""
        left, right, rank = levels[self.left], levels[self.right], self.polls["rank"].to_numpy()
        # Likely and registered voters are versions of one poll, whatever else differs.
        ranks = rank[self.left], rank[self.right]
        compared = (left != right) & ((ranks[0] == ranks[1]) | (np.minimum(*ranks) < 0))
        if not (compared := compared & ~self.rivals & np.isfinite(self.distance)).any():
            return 0
        group = self.group.to_numpy()[self.left]
        keys = [
            each[compared] for each in (group, np.minimum(left, right), np.maximum(left, right))
        ]
        # Two values are as near as their nearest rows, since other columns may vary too.
        gaps = pd.Series(self.distance[compared]).groupby(keys).min().groupby(level=0).max()
        seldom = len(gaps) < min(0.1 * self.group.nunique(), 100)
        if seldom or self.alike[compared].mean() <= 0.5:
            least = _STARK if least > _LIKE or (seldom and len(gaps) < 2) else _UNLIKE
        return gaps.median() if gaps.median() >= least else 0

    def gap_over_time(self, levels: np.ndarray) -> float:
        """As `gap`, between each value's rows and those of the commonest value nearest in time.

        The gap is from a value's furthest series up to its furthest down.
        """
        days = self.polls["end"].to_numpy("datetime64[D]").astype(float)
        firms = pd.factorize(self.polls["pollster"])[0]
        usual = np.flatnonzero(levels == np.bincount(levels).argmax())

        def gap(times: np.ndarray, between: bool) -> float:
            order = usual[np.argsort(times[usual])]
            after = np.searchsorted(times[order], times)
            sides = order[np.clip([after - 1, after], 0, len(order) - 1)]
            lags = np.abs(times - times[sides])
            nearest, near = np.where(lags[0] < lags[1], *sides), lags.min(axis=0) <= 30
            if between:
                near &= (times[sides[0]] <= times) & (times <= times[sides[1]])
                near &= lags.max(axis=0) < 365
            # A value that only one firm gives, as against another's, may be that firm's own lean.
            elif len(set(firms[usual])) < 3 or 2 * len(usual) < len(levels):
                near &= np.isin(firms, firms[usual])
            # Shares in different match-ups cannot be compared.
            near &= ~_are_rivals(self.shares, self.shares[nearest])
            moves = pd.DataFrame(self.shares - self.shares[nearest])[near].groupby(levels[near])
            # A series that few of the rows have says little about the rest.
            enough = moves.count().ge(np.maximum(3, moves.size() / 2), axis=0)
            leans = moves.median()[enough].assign(none=0)
            return np.nan_to_num((leans.max(axis=1) - leans.min(axis=1)).max())

        # Between a firm's own polls, neither its lean nor a lasting change can explain a gap.
        own, anyones = gap(days + 1e6 * firms, True), gap(days, False)
        return max(own * (own >= _UNLIKE), anyones * (anyones >= _STARK))


def separate_subjects(table: PollTable, polls: pd.DataFrame, shares: pd.DataFrame) -> None:
    """Find the columns whose values go with different shares. Take the whole sample, or ask."""
    for name in table.inferred:
        siblings = Siblings(table, polls.assign(pollster=""), shares)
        levels = table.text(name).factorize()[0]
        # Among many firms, some will be far apart by chance.
        paired = table.cells[name].groupby(siblings.group).nunique() > 1
        if (levels.max() < 4 or paired.mean() > 0.7) and (
            siblings.gap(levels, _STARK) or siblings.gap_over_time(levels)
        ):
            _ask(table, name)
            table.questions[-1] += f" If they are firms, use {COLUMN_OPTION.format('pollster')}."
    fixed = {*table.series, *table.named("pollster", "sample_size", "poll_id", *DATE_ROLES, "year")}
    rows = len(table.cells)
    names = [
        name
        for name in table.cells
        if name not in fixed
        and name not in table.subjects
        and not FROM_SHARES.search(words(name))
        and 1 < table.cells[name].nunique() <= max(4, min(12, 0.7 * rows), rows / 2)
    ]
    while names:
        siblings, gaps, counts = Siblings(table, polls, shares), {}, {}
        mixed = any(table.text(name).nunique() > 1 for name in table.subjects)
        for name in names:
            levels, values = table.text(name).factorize()
            # Measurements seldom repeat, and the codes of places do.
            codes = 5 * len(values) <= len(levels) and "".join(values).isdigit()
            numbers = all(parse_number(each) is not None for each in values if each)
            if len(values) > 12 and numbers and not codes:
                continue
            least = _least_gap(table, name)
            gaps[name], counts[name] = siblings.gap(levels, least), len(values)
            if name == SECTION and _sections_differ(siblings, levels):
                gaps[name] = max(gaps[name], _LIKE)
            elif name != SECTION and least == _LIKE and not (gaps[name] or mixed):
                gaps[name] = siblings.gap_over_time(levels)
        if not any(gaps.values()):
            return
        # Of columns that go together, such as round and scenario, the simpler is the subject.
        name = min((n for n in gaps if gaps[n] >= 0.6 * max(gaps.values())), key=counts.__getitem__)
        names.remove(name)
        whole = _whole_sample(name, table.text(name), siblings)
        _settle(table, name, whole)
        table.subjects += [] if whole else [name]


def _least_gap(table: PollTable, name: str) -> float:
    """A column that has another use needs more evidence. An id that recurs may be a place's."""
    if name not in table.unnamed():
        return _STARK
    key = re.sub(r" ids?$", "", words(name))
    if NOT_A_SHARE.fullmatch(key) or POLLSTER_WORD.search(key) or REMARK.search(key):
        return _REMARKED
    return _LIKE


def _sections_differ(siblings: Siblings, levels: np.ndarray) -> bool:
    """Whether headings start the calendar again, or a run-off. Events between polls do neither."""
    polls, line_ups = siblings.polls, pd.Series((siblings.shares > 0).sum(axis=1)).groupby(levels)
    if line_ups.max().min() == 2 and line_ups.min().max() > 3 and siblings.gap_over_time(levels):
        return True
    spans, week = polls["end"].groupby(levels).agg(["min", "max", "median"]), pd.Timedelta(days=7)
    earlier = spans["min"].cummin().shift() + week, spans["max"].cummax().shift() - week
    by_firm = (polls["pollster"].groupby(levels).nunique() == 1).all()
    by_firm &= polls["pollster"].nunique() == len(spans)
    return not by_firm and spans["median"].between(*earlier)[1:].mean() > 0.3


def _whole_sample(name: str, texts: pd.Series, siblings: Siblings) -> list[str]:
    """The values that plainly stand for everyone, if there are any."""
    counts = texts.value_counts(sort=False)
    if whole := _named_whole(counts.index):
        return whole
    if name == SECTION:
        return [texts.iloc[0]] if counts.iloc[0] > 2 * counts.iloc[1:].max() else []
    # "Likely voters - Democrat" is a part of "Likely voters".
    parts = [
        v for v in counts.index if re.split(r" [-–—] |[,:(]", v)[0].strip() in {*counts.index} - {v}
    ]
    if parts and len(parts) > 1:
        return [value for value in counts.index if value not in parts]
    # Adults or voters are the whole of which Republicans are a part.
    everyone = [value for value in counts.index if population_rank(value) >= 0]
    if 0 < len(everyone) < len(counts) and max(map(len, everyone)) > 1:
        return everyone
    sizes = siblings.polls["sample_size"].groupby(siblings.group)
    split = sizes.transform("count") > 2
    adds_up = (siblings.polls["sample_size"] / sizes.transform("sum")).between(0.48, 0.6)
    found = adds_up[split].groupby(texts).mean()
    return found.index[found > 0.8].tolist()


def mixed_subject(polls: pd.DataFrame, shares: pd.DataFrame, others: pd.DataFrame) -> str | None:
    """For a data frame: one of the other columns whose values go with different shares, if any."""
    cells = others.rename(columns=str).astype(object).where(others.notna().to_numpy(), "").map(str)
    table = PollTable("", ReadOptions(), cells, roles=find_roles(cells, {}))
    ranks = each_cell(table.role("population"), population_rank, int)
    separate_subjects(table, polls.assign(rank=ranks), shares)
    return next(
        (name for name in cells if name in table.subjects or f"another {name}" in table.skipped),
        None,
    )
