"""Checking a user's polls and results, and putting them in one form."""

from collections.abc import Callable, Collection, Iterable
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from groundswell.engine.arrays import Floats, Ints
from groundswell.errors import InputError, listing, unknown
from groundswell.names import find_name, name_key, tidy, usual_spellings
from groundswell.polls.dates import parse_dates, show, to_dates, to_days
from groundswell.polls.options import PollOptions
from groundswell.readers.frames import as_frame
from groundswell.readers.poll_checks import impossible_rows, impossible_shares
from groundswell.readers.poll_columns import find_roles
from groundswell.readers.poll_shares import maybe_fractions
from groundswell.readers.poll_subjects import mixed_subject
from groundswell.readers.poll_table import NO_POLLSTER

MOST_POLLS, MOST_POLLSTERS, MOST_DAYS, MOST_LEVELS = 200_000, 500, 36_525, 50
FIXED_COLUMNS = ("pollster", "start", "end", "sample_size")

# Each column that a fit needs, and the roles that may stand for it, best first.
_POLL_ROLES = {name: [name] for name in FIXED_COLUMNS} | {"end": ["end", "date"]}
_RESULT_ROLES = {"date": ["election_date", "date", "end"]}
_LONELY_GAP = 15 * 365
# One row may be well off through rounding or a slip, but not the usual row.
_HIGHEST_TOTAL, _HIGHEST_USUAL_TOTAL = 110, 103


def refuse(rows: pd.Index, bad: Any, what: str, problem: Callable[[int], str]) -> None:
    """Raise an error that names the first bad row and lists the others, if there is any."""
    found = np.flatnonzero(bad)
    if len(found):
        others = f" The same goes for rows {listing(rows[found[1:]], 5)}." if found[1:].size else ""
        raise InputError(f"Row {rows[found[0]]} of the {what} {problem(found[0])}{others}")


def _refuse_faults(rows: pd.Index, faults: dict[int, str], what: str) -> None:
    bad = np.isin(np.arange(len(rows)), list(faults))
    refuse(rows, bad, what, lambda at: f"cannot be used: {faults[at]}.")


def share_columns(options: PollOptions) -> list[str]:
    """The series, then any further parts of the vote."""
    return list(dict.fromkeys([*options.series, *chain(*options.every_parts)]))


def clean_polls(polls: Any, options: PollOptions) -> tuple[pd.DataFrame, dict[str, int]]:
    """The checked polls in order of their end, and how many rows were left out, by reason."""
    polls, shares = as_table(polls, "polls"), share_columns(options)
    dropped = dict(polls.attrs.get("skipped", {}))
    if set(map(name_key, options.series)) & set(map(name_key, polls.attrs.get("match_ups", ()))):
        raise InputError(
            "These polls have several match-ups, and were read for other series. Read them with "
            f"read_polls(..., series={list(options.series)})."
        )
    for name in set(FIXED_COLUMNS) & {*shares, *options.effects}:
        raise InputError(f"{name!r} cannot be a series or an effect. Name another column.")
    undecided = [] if options.undecided in ("auto", "keep", "rescale") else [options.undecided]
    polls = _renamed(polls, [*shares, *options.effects, *undecided], _POLL_ROLES)
    texts = [name for name, column in polls.items() if column.dtype.kind == "O"]
    if "pollster" not in polls and set(texts) <= set(FIXED_COLUMNS):
        polls = polls.assign(pollster=NO_POLLSTER)
    _require(polls, ["pollster", "end", *shares, *options.effects, *undecided], "polls")
    if len(polls) > MOST_POLLS:
        raise InputError(f"There are {len(polls):,} polls, and the limit is {MOST_POLLS:,}.")

    values = _shares(polls, [*shares, *undecided], "polls", options.unit)
    empty = np.isnan(values[:, : len(options.series)])
    for name in np.array(options.series)[empty.all(axis=0)]:
        raise InputError(f"There are no polls with a share for {name}. Check the table.")
    kept = ~empty.all(axis=1)
    dropped["no share for any of the series"] = int((~kept).sum())
    if not kept.all():
        polls, values = polls[kept], values[kept]
    start, end = _fieldwork(polls)
    columns = {
        "pollster": _labels(polls["pollster"]),
        "start": start,
        "end": end,
        "sample_size": _numbers(polls, "sample_size", "polls"),
        **dict(zip([*shares, *undecided], values.T, strict=True)),
        **{name: _labels(polls[name]) for name in options.effects},
    }
    _refuse_faults(
        polls.index, impossible_rows(columns, [*shares, *undecided], options.net), "polls"
    )
    start, end = to_days(start), to_days(end)
    _check_span(polls.index, end)
    named = set(columns)
    others = _other_shares(polls, named)
    if options.unit is None and "unit" not in polls.attrs:
        every_share = np.column_stack([values, *others.values()])
        doubtful = maybe_fractions(every_share)[:, : len(shares)] & ~np.isin(shares, options.net)
        _refuse_fractions(polls.index, doubtful, "polls")
    _check_total(polls.index, values, options, "polls")
    columns["pollster"] = _pollsters(columns["pollster"], start, options)
    # Sorting on the shares too makes the fit independent of the order of the rows.
    firms = pd.factorize(columns["pollster"], sort=True)[0]
    order = np.lexsort((columns["sample_size"], *values.T, firms, start, end))
    if len(set(zip(firms.tolist(), end.tolist(), strict=True))) < len(end):
        _refuse_mixed_subjects(polls, pd.DataFrame(columns), options)
        # Polls that differ in any column at all are different polls.
        rest = [
            column.astype(str).to_numpy() for name, column in polls.items() if name not in named
        ]
        repeated = pd.DataFrame(dict(enumerate([*columns.values(), *rest]))).duplicated().to_numpy()
        order, dropped["exact duplicate"] = order[~repeated[order]], int(repeated.sum())
    table = {name: column[order] for name, column in (columns | others).items()}
    reasons = {reason: count for reason, count in dropped.items() if count}
    return pd.DataFrame(table, index=polls.index[order]), reasons


def _refuse_mixed_subjects(polls: pd.DataFrame, read: pd.DataFrame, options: PollOptions) -> None:
    """A frame that `read_polls` did not make may hold several rounds, places or subsamples."""
    texts = [
        name for name, column in polls.items() if column.dtype.kind == "O" and name not in read
    ]
    if "series" in polls.attrs or not texts:
        return
    others = polls[texts].reset_index(drop=True)
    # Rows that differ in an effect are not compared.
    firms = read["pollster"].str.cat([read[name] for name in options.effects] or [read["pollster"]])
    if name := mixed_subject(read.assign(pollster=firms), read[list(options.series)], others):
        raise InputError(
            "The polls are of different things: one firm's shares for the same days differ with "
            f"column {name!r}. Keep the rows of one value, or to pool them, drop that column."
        )


def clean_results(results: Any, options: PollOptions, polls: pd.DataFrame) -> pd.DataFrame:
    """The checked results, one a date, with NaN where a party did not stand."""
    if results is None:
        empty = {name: np.empty(0) for name in share_columns(options)}
        return pd.DataFrame({"date": to_dates([])} | empty)
    table = result_rows(results, options, polls).drop_duplicates()
    table = table.sort_values("date", kind="stable")
    refuse(
        table.index,
        table["date"].duplicated(),
        "results",
        lambda i: f"is a second, different result for {table['date'].iloc[i].date()}. Keep one.",
    )
    return table


def result_rows(results: Any, options: PollOptions, polls: pd.DataFrame) -> pd.DataFrame:
    """The checked date and shares of each row of results that is not blank."""
    shares = share_columns(options)
    spellings = [name for name in polls if name not in FIXED_COLUMNS]
    results = _renamed(as_table(results, "results"), spellings, _RESULT_ROLES)
    _require(results, ["date", *shares], "results")
    results = results.dropna(how="all")
    days = _dates(results, "date", "results")
    refuse(results.index, np.isnat(days), "results", lambda i: "has no date. Give one.")
    values = _shares(results, shares, "results", None)
    faults = impossible_shares(dict(zip(shares, values.T, strict=True)), shares, options.net)
    _refuse_faults(results.index, faults, "results")
    if options.unit == "fraction" and not (values > 1).any():
        values *= 100
    elif options.unit != "percent" and not options.net:
        # A small result is judged beside the nearest poll, if that is within a year.
        gaps = np.abs(to_days(days)[:, None] - np.unique(to_days(polls["end"])))
        for at in np.flatnonzero(~(values > 1).any(axis=1) & (gaps.min(axis=1) <= 365)):
            poll = polls[shares].to_numpy()[np.abs(polls["end"] - days[at]).argmin()]
            if (poll > 1).any():
                doubt = maybe_fractions(np.array([values[at], poll]))[:1]
                _refuse_fractions(results.index[at : at + 1], doubt, "results")
    _check_total(results.index, values, options, "results")
    others = {
        name: share for name, share in _other_shares(results, shares).items() if name in polls
    }
    table = pd.DataFrame(dict(zip(shares, values.T, strict=True)) | others, index=results.index)
    table = table.where((table > 0) | table.columns.isin(options.net))
    table.insert(0, "date", days)
    return table


def as_table(table: Any, what: str) -> pd.DataFrame:
    """The polls or the results as a data frame."""
    if not isinstance(table := as_frame(table), pd.DataFrame):
        raise InputError(
            f"The {what} must be a DataFrame, not {type(table).__name__}. "
            f"Read a file with groundswell.read_{what}."
        )
    if what == "polls" and not len(table):
        raise InputError("There are no polls: the table has no rows.")
    return table


def _renamed(table: pd.DataFrame, wanted: list[str], roles: dict[str, list[str]]) -> pd.DataFrame:
    """The table with its columns spelt as wanted, and with those that play a role named for it."""
    absent = {name_key(name): name for name in [*roles, *wanted] if name not in table}
    if not absent:
        return table
    if table.index.name is not None and table.index.name not in table:
        table = table.assign(**{str(table.index.name): table.index})
    spare = [name for name in table if name not in (*roles, *wanted) and table[name].ndim == 1]
    names = {name: absent.pop(name_key(name)) for name in spare if name_key(name) in absent}
    found = find_roles(table[[name for name in spare if name not in names]], {})
    for name in absent.values():
        playing = [column for role in roles.get(name, ()) for column in found.get(role, ())]
        names |= dict.fromkeys(playing[:1], name)
    return table.rename(columns=names)


def _require(table: pd.DataFrame, columns: Iterable[str], what: str) -> None:
    for name in columns:
        if name not in table.columns:
            raise unknown(f"column in the {what} named", name, table.columns)
        if isinstance(table[name], pd.DataFrame):
            raise InputError(f"The {what} have two columns named {name!r}. Rename one.")


def _numbers(table: pd.DataFrame, name: str, what: str) -> Floats:
    column = table.get(name, pd.Series(np.nan, index=table.index))
    if column.dtype.kind in "iuf":
        return column.to_numpy(float, na_value=np.nan)
    text = column.astype("string").str.strip().fillna("")
    numbers = pd.to_numeric(text, errors="coerce").to_numpy(float, na_value=np.nan)
    refuse(
        table.index,
        np.isnan(numbers) & (text != "").to_numpy(bool),
        what,
        lambda i: (
            f"has {text.iloc[i]!r} for {name}, which is not a number. Correct it, or read "
            f"the file with groundswell.read_{what}, which understands the usual marks."
        ),
    )
    return numbers


def _shares(table: pd.DataFrame, names: list[str], what: str, unit: str | None) -> Floats:
    values = np.column_stack([_numbers(table, name, what) for name in names])
    return values * (100 if unit == "fraction" else 1)


def _other_shares(table: pd.DataFrame, named: Collection[str]) -> dict[str, Floats]:
    """Further columns that may hold parties' shares, which help to spot undecided voters."""
    numeric = {
        name: column.to_numpy(float, na_value=np.nan)
        for name, column in table.items()
        if name not in named and name not in (*FIXED_COLUMNS, "date") and column.dtype.kind in "iuf"
    }
    return {name: each for name, each in numeric.items() if not ((each < 0) | (each > 100)).any()}


def _refuse_fractions(rows: pd.Index, doubtful: Any, what: str) -> None:
    message = (
        "has shares of 1 or less that may be fractions or percentages. Multiply fractions by 100, "
        'or say which they all are with unit="fraction" or unit="percent".'
    )
    refuse(rows, doubtful.any(axis=1), what, lambda i: message)


def _check_total(rows: pd.Index, values: Floats, options: PollOptions, what: str) -> None:
    for parts in options.every_parts:
        if len(parts) > 1 and len(rows):
            _check_vote(
                rows, values[:, list(map(share_columns(options).index, parts))], parts, what
            )


def _check_vote(rows: pd.Index, values: Floats, parts: Collection[str], what: str) -> None:
    totals = np.nansum(values, axis=1)
    limit = _HIGHEST_USUAL_TOTAL if np.median(totals) > _HIGHEST_USUAL_TOTAL else _HIGHEST_TOTAL
    refuse(
        rows,
        totals > limit,
        what,
        lambda i: (
            f"adds up to {totals[i]:.4g}% over {listing(parts)}. Correct the row or, if "
            "these are not all parts of one vote, list those that are in parts=[...] (--parts), "
            "or pass parts=False (--no-parts)."
        ),
    )


def _dates(table: pd.DataFrame, name: str, what: str) -> Any:
    days, bad = parse_dates(table[name])
    refuse(
        table.index,
        bad,
        what,
        lambda i: (
            f"has {str(table[name].iloc[i])!r} for {name}. Give a real date as "
            f"year-month-day, or read the file with groundswell.read_{what}, which takes others."
        ),
    )
    return days


def _fieldwork(polls: pd.DataFrame) -> tuple[Any, Any]:
    """Each poll's first and last day. One date serves for both."""
    end = _dates(polls, "end", "polls")
    start = _dates(polls, "start", "polls") if "start" in polls else end
    return np.where(np.isnat(start), end, start), np.where(np.isnat(end), start, end)


def _check_span(rows: pd.Index, end: Ints) -> None:
    """Refuse a few polls dated far from the rest, and more years than a fit can span."""
    ordered = np.sort(end)
    if ordered[-1] - ordered[0] > 365:
        cut = np.diff(ordered).argmax()
        gap, early = ordered[cut + 1] - ordered[cut], end <= ordered[cut]
        apart = early if early.mean() < 0.5 else ~early
        future = end[apart].min() > to_days(pd.Timestamp.now()) + 365 and gap > 365
        lonely = apart.sum() <= min(3, len(end) / 5) and (gap > _LONELY_GAP or future)
        refuse(
            rows,
            apart & (lonely or ordered[-1] - ordered[0] > MOST_DAYS),
            "polls",
            lambda i: (
                f"is dated {show(end[i])}, {gap / 365.25:.0f} years from most of the polls. "
                f"Correct its year, or remove it. A fit spans at most {MOST_DAYS // 365} years."
            ),
        )


def _labels(column: pd.Series) -> Any:
    """Text in which names that differ only in case or spacing take their commonest spelling."""
    codes, distinct = pd.factorize(column)
    texts = [tidy(each) for each in distinct.tolist()]
    usual = usual_spellings(zip(texts, np.bincount(codes[codes >= 0]).tolist(), strict=True))
    return np.array([*map(usual.get, texts), ""], object)[codes]


def _pollsters(written: Any, start: Ints, options: PollOptions) -> Any:
    """Each poll's firm, with aliases merged and a new name after each change of method."""
    firms = written.copy()
    for alias, name in options.aliases.items():
        firms[written == find_name(alias, set(written), "pollster")] = name
    firms = _labels(pd.Series(firms)) if options.aliases else firms
    labels = firms.copy()
    for name, dates in options.method_changes.items():
        firm = find_name(name, set(firms), "pollster")
        for date in dates:
            labels[(firms == firm) & (start >= to_days(date))] = f"{firm} (from {date})"
    return labels


def check_pollsters(polls: pd.DataFrame) -> None:
    """Refuse more pollsters than a fit can hold."""
    if (count := polls["pollster"].nunique()) > MOST_POLLSTERS:
        raise InputError(
            f"There are {count:,} pollsters, and the limit is {MOST_POLLSTERS:,}. "
            "Check the pollster column, or merge names with aliases."
        )
