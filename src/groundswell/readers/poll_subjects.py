"""Keeping polls of different things apart: places, rounds, subsamples and match-ups.

The evidence is in the rows that one firm gives for the same days, here called siblings. All
distances are in points, and are the largest difference in any series that both rows have.
"""

import re
import shlex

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
    text_column,
)
from groundswell.readers.poll_words import (
    DATE_ROLES,
    FROM_SHARES,
    NOT_A_SHARE,
    REMARK,
    SUBJECT,
    WHOLE_SAMPLE,
    population_rank,
)

# The distance that marks a subject: between like questions, between questions with different
# line-ups, and in a column that seldom varies or that has another known use.
_LIKE, _UNLIKE, _STARK = 3, 7, 15
_MAJOR_SHARE = 20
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
            plain = each_cell(text_column(table.cells[name]), code_key)
            for key in keys - {*written, *plain}:
                raise unknown(f"value in column {name!r} like", key, table.cells[name].unique())
            table.keep(np.isin(written, [*keys]) | np.isin(plain, [*keys]), f"another {name}")
    for name in table.cells:
        if name not in table.subjects and SUBJECT.fullmatch(words(name)):
            texts = text_column(table.cells[name])
            values = [value for value in texts.unique() if value]
            blank = (texts == "").mean() > 0.2
            # A column that only follows one already asked about needs no question of its own.
            earlier = [table.cells[each].fillna("") for each in table.examples]
            varies = not earlier or texts.groupby(earlier).nunique().max() > 1
            if len(values) + blank > 1 and varies and parse_number(values[0]) is None:
                _ask(table, name)
            table.subjects.append(name)


def _ask(table: PollTable, name: str) -> None:
    texts = rows = table.cells[name].fillna("").map(tidy)
    values = listing(f"{value!r} ({count:,})" for value, count in texts.value_counts().items())
    for earlier, value in table.examples.items():
        fitting = rows[table.cells[earlier].fillna("").map(tidy) == value]
        rows = fitting if len(fitting) else rows
    example = table.examples[name] = rows.value_counts().index[0]
    table.questions.append(
        f"{table.name} mixes polls of different things: column {name!r} holds {values}. Pick one, "
        f"as in where={{{name!r}: {example!r}}} (--where {shlex.quote(f'{name}={example}')}). "
        "The value * keeps them all."
    )


class Siblings:
    """Every pair of siblings, by position, among the rows that the table still has."""

    def __init__(self, table: PollTable, polls: pd.DataFrame, shares: pd.DataFrame) -> None:
        rows = table.cells.index
        self.polls, self.shares = polls.loc[rows], shares.loc[rows].to_numpy()
        keys = ["pollster", "start", "end", *(text_column(table.cells[n]) for n in table.subjects)]
        self.group = self.polls.groupby(keys, dropna=False, sort=False).ngroup()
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
        # Rivals share a series, and each has a large one that the other lacks.
        self.rivals = np.isfinite(self.distance)
        for one, other in ((left, right), (right, left)):
            self.rivals &= ((one >= _MAJOR_SHARE) & np.isnan(other)).any(axis=1)

    def gap(self, levels: np.ndarray, known: bool) -> float:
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
        least = (
            _STARK if known or seldom else _LIKE if self.alike[compared].mean() > 0.5 else _UNLIKE
        )
        return gaps.median() if gaps.median() >= least else 0

    def gap_over_time(self, levels: np.ndarray) -> float:
        """As `gap`, between each value's rows and those of the commonest value nearest in time."""
        days = self.polls["end"].to_numpy("datetime64[D]").astype(float)
        usual = np.flatnonzero(levels == np.bincount(levels).argmax())
        usual = usual[np.argsort(days[usual])]
        nearest = usual[np.searchsorted(days[usual], days).clip(max=len(usual) - 1)]
        firms = self.polls["pollster"].to_numpy()
        # A firm that never gives the commonest value may only have its own lean.
        near = (np.abs(days - days[nearest]) <= 30) & pd.Index(firms).isin(firms[usual])
        differences = pd.DataFrame(self.shares - self.shares[nearest])[near].groupby(levels[near])
        leans = differences.median()[differences.count() >= 3].assign(none=0)
        gap = (leans.max(axis=1) - leans.min(axis=1)).max()
        return gap if gap >= _STARK else 0


def separate_subjects(table: PollTable, polls: pd.DataFrame, shares: pd.DataFrame) -> None:
    """Find the columns whose values go with different shares. Take the whole sample, or ask."""
    for name in table.inferred:
        siblings = Siblings(table, polls.assign(pollster=""), shares)
        levels = text_column(table.cells[name]).factorize()[0]
        # Among many firms, some will be far apart by chance.
        paired = table.cells[name].groupby(siblings.group).nunique() > 1
        if (levels.max() < 4 or paired.mean() > 0.7) and (
            siblings.gap(levels, known=True) or siblings.gap_over_time(levels)
        ):
            _ask(table, name)
            table.questions[-1] += f" If they are firms, use {COLUMN_OPTION.format('pollster')}."
    fixed = {*table.series, *table.named("pollster", "sample_size", "poll_id", *DATE_ROLES, "year")}
    names = [
        name
        for name in table.cells
        if name not in fixed
        and name not in table.subjects
        and not FROM_SHARES.search(words(name))
        and 1 < table.cells[name].nunique() <= max(4, len(table.cells) / 2)
    ]
    while names:
        siblings, gaps, counts = Siblings(table, polls, shares), {}, {}
        mixed = any(text_column(table.cells[name]).nunique() > 1 for name in table.subjects)
        for name in names:
            levels, values = text_column(table.cells[name]).factorize()
            key = words(name)
            known = name not in table.unnamed() or bool(
                REMARK.search(key) or NOT_A_SHARE.fullmatch(key)
            )
            if len(values) > 12 and all(parse_number(each) is not None for each in values if each):
                continue
            gaps[name], counts[name] = siblings.gap(levels, known), len(values)
            if name == SECTION and _sections_overlap(siblings.polls, levels):
                gaps[name] = max(gaps[name], _LIKE)
            elif name != SECTION and not (known or gaps[name] or mixed):
                gaps[name] = siblings.gap_over_time(levels)
        if not any(gaps.values()):
            return
        # Of columns that go together, such as round and scenario, the simpler is the subject.
        name = min((n for n in gaps if gaps[n] >= 0.6 * max(gaps.values())), key=counts.__getitem__)
        names.remove(name)
        texts = text_column(table.cells[name])
        if whole := _whole_sample(name, texts, siblings):
            table.keep(texts.isin(whole), f"another {name}")
            table.notes.append(
                f"Only rows whose {name} is {listing(map(repr, whole), 4)} are read, as the others "
                f"are of something else. Use where= (--where {shlex.quote(name + '=VALUE')})."
            )
        else:
            table.subjects.append(name)
            _ask(table, name)


def _sections_overlap(polls: pd.DataFrame, levels: np.ndarray) -> bool:
    """Whether headings start the calendar again, which events between polls do not."""
    spans, week = polls["end"].groupby(levels).agg(["min", "max", "median"]), pd.Timedelta(days=7)
    earlier = spans["min"].cummin().shift() + week, spans["max"].cummax().shift() - week
    by_firm = (polls["pollster"].groupby(levels).nunique() == 1).all()
    by_firm &= polls["pollster"].nunique() == len(spans)
    return not by_firm and spans["median"].between(*earlier)[1:].mean() > 0.3


def _whole_sample(name: str, texts: pd.Series, siblings: Siblings) -> list[str]:
    """The values that plainly stand for everyone, if there are any."""
    counts = texts.value_counts(sort=False)
    if whole := [value for value in counts.index if WHOLE_SAMPLE.fullmatch(words(value))]:
        return whole
    if name == SECTION:
        return [texts.iloc[0]] if counts.iloc[0] > 2 * counts.iloc[1:].max() else []
    # "Likely voters - Democrat" is a part of "Likely voters".
    parts = [
        v for v in counts.index if re.split(r" [-–—] |[,:(]", v)[0].strip() in {*counts.index} - {v}
    ]
    if parts and len(parts) > 1:
        return [value for value in counts.index if value not in parts]
    sizes = siblings.polls["sample_size"].groupby(siblings.group)
    split = sizes.transform("count") > 2
    adds_up = (siblings.polls["sample_size"] / sizes.transform("sum")).between(0.48, 0.6)
    found = adds_up[split].groupby(texts).mean()
    return found.index[found > 0.8].tolist()


def one_row_a_poll(table: PollTable, polls: pd.DataFrame, shares: pd.DataFrame) -> list[str]:
    """Of the rows for one sample, keep the first that has the series asked for and likely voters.

    Returns the other series for which this choice would not do.
    """
    if not polls.duplicated(["pollster", "start", "end"]).any():
        return []
    siblings = Siblings(table, polls, shares)
    polls, shares = siblings.polls, shares.loc[table.cells.index]
    has, major = shares.notna(), shares.columns[shares.median() >= _MAJOR_SHARE]
    contested = [name for name in major if siblings.rivals.any() and not has[name].all()]
    other = pd.Series(False, polls.index)
    for name in (name for name in table.asked if name in contested):
        stand_ins = [n for n in shares if n not in table.asked and has[n][has[name]].mean() < 0.5]
        other |= ~has[name] & (shares[stand_ins] >= _MAJOR_SHARE).any(axis=1)
    table.keep(~other, "another match-up")

    order = polls.index[np.lexsort((-polls["rank"], -has[table.asked].sum(axis=1)))]
    order = order[~other[order]]
    traits = pd.DataFrame(
        {
            "rank": polls["rank"],
            "size": polls["sample_size"].fillna(0),
            "line_up": has.groupby(list(has)).ngroup(),
            "question": table.role("question"),
        }
    ).loc[order]
    ids = table.role("poll_id")[order]
    samples = traits.groupby([siblings.group[order], ids])
    differs = traits != samples.transform("first")
    asked_again = differs["question"] | (
        differs["line_up"] & ((traits["size"] > 0) | siblings.rivals.any())
    )
    same_poll = differs["rank"] | (asked_again & ~differs["size"] & ("pollster" in table.roles))
    spare = ((ids != "") | order.isin(table.joined) | same_poll) & (samples.cumcount() > 0)
    # A row with none of the first one's series is another question, not another version.
    firsts = order.to_series().groupby(samples.ngroup()).transform("first")
    spare &= (has.loc[order] & has.loc[firsts].to_numpy()).any(axis=1)
    table.keep(~spare[table.cells.index], "another version of the same poll")
    kept = has.loc[table.cells.index].sum()
    lost = has.loc[order].groupby(samples.ngroup()).any().sum() > 1.2 * kept
    return [n for n in shares if (lost[n] or n in contested) and n not in table.asked]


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
