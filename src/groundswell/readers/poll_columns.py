"""Which column of a poll table holds what: by its name if that is known, or else by its cells."""

import calendar
import re
from collections.abc import Callable, Mapping
from itertools import dropwhile, groupby, pairwise

import numpy as np
import pandas as pd

from groundswell.errors import listing, unknown
from groundswell.names import find_name
from groundswell.readers.cells import plain_text, words
from groundswell.readers.dates import guess_span, is_date
from groundswell.readers.numbers import parse_number
from groundswell.readers.poll_shares import JUNK, parse_sample_size, parse_shares
from groundswell.readers.poll_table import COLUMN_OPTION, SECTION, PollTable, each_cell
from groundswell.readers.poll_words import (
    DATE_PARTS,
    DATE_ROLES,
    NAMEABLE_ROLES,
    NOT_A_SHARE,
    POLLSTER_WORD,
    REMARK,
    role_of,
)


def sample_of(column: pd.Series) -> list[str]:
    """Up to about 60 of a column's filled cells, from all along it."""
    cells = column.iloc[:: 1 + len(column) // 5000].to_numpy(object, na_value="")
    filled = cells[cells != ""]
    texts = map(str, filled[:: 1 + len(filled) // 60])
    return [text.strip() for text in texts if plain_text(text)]


def mostly(texts: list[str], test: Callable[[str], object]) -> bool:
    """Whether over two thirds of the texts pass a test."""
    return 3 * sum(bool(test(text)) for text in texts) > 2 * len(texts)


def is_name(text: str) -> bool:
    """Whether a cell could name a firm or a party: it is no number, date, flag or address."""
    other = re.match(r"[\W\d]*(pp|%|$)|https?:|www\.|(true|false)$", text, re.IGNORECASE)
    return not other and not is_date(text)


def _fits(role: str, name: str, column: pd.Series) -> bool:
    """Whether the cells bear out the role. "N", "To" and "House" can be parties too."""
    texts = sample_of(column)
    numbers = [
        number
        for text in texts
        if (number := parse_number(plain_text(text).rstrip("% "))) is not None
    ]
    shares = 2 * sum(number <= 100 for number in numbers) > len(texts)
    if role in DATE_ROLES:
        return not texts or (any(re.search(r"\d", text) for text in texts) and not shares)
    if role == "sample_size":
        # A score from 1 to 5 for the sample is not its size.
        return not shares or (len(name) > 1 and not set(numbers) <= set(range(10)))
    if role in ("pollster", "series"):
        return not texts or mostly(texts, is_name) or bool(POLLSTER_WORD.match(words(name)))
    if role == "poll_id":
        return words(name) != "id" or column.duplicated().any()
    return role != "share" or 2 * len(numbers) > len(texts)


def find_roles(cells: pd.DataFrame, named: Mapping[str, str]) -> dict[str, list[str]]:
    """The columns whose names give them a role. The user's word is final, and "" means none."""
    for role in named:
        if role not in NAMEABLE_ROLES:
            raise unknown("column role", role, NAMEABLE_ROLES)
    roles = {role: [find_name(name, cells, "column")] for role, name in named.items() if name}
    taken = {names[0] for names in roles.values()}
    settled = {*named, *(DATE_ROLES if "date" in named else ())}
    guesses = [
        (found, name) for name in cells if name not in taken and (found := role_of(str(name)))
    ]
    for (role, _), name in sorted(guesses, key=lambda guess: guess[0][1]):
        if role not in settled and _fits(role, str(name), cells[name]):
            roles.setdefault(role, []).append(name)
    return roles


def _whole_number(cell: str) -> str:
    number = parse_number(text := plain_text(cell))
    return text if number is None else f"{number:g}"


def _parts_by_cells(table: PollTable) -> dict[str, str]:
    """Three neighbouring columns that hold nothing but years, months and days."""

    def part(name: str) -> str:
        texts = set(map(_whole_number, sample_of(table.cells[name])))
        numbers = set(map(int, texts)) if all(map(str.isdecimal, texts)) else set()
        ranges = {"month": range(1, 13), "day": range(1, 32), "year": range(1900, 2100)}
        return next((k for k, each in ranges.items() if numbers and numbers <= set(each)), "")

    names = list(table.cells)
    kinds = list(map(part, names))
    runs = (dict(zip(kinds[n : n + 3], names[n:], strict=False)) for n in range(len(names)))
    return next((run for run in runs if run.keys() == DATE_PARTS.keys()), {})


def join_split_dates(table: PollTable) -> None:
    """Write columns such as ``end_year``, ``end_month`` and ``end_day`` as one ``end date``."""
    dates: dict[str, dict[str, str]] = {}
    for name in table.cells:
        for part, pattern in DATE_PARTS.items():
            if (side := re.subn(rf"\b({pattern})\b", "", words(name)))[1]:
                dates.setdefault(f"{side[0].strip()} date".strip(), {})[part] = name
    named = any("month" in parts for parts in dates.values())
    if not named and not any(mostly(sample_of(table.cells[n])[:9], is_date) for n in table.cells):
        dates = {"date": _parts_by_cells(table)}
    # "Fieldwork" may give only the days, as 3-5, beside columns for the month and year.
    for name in find_roles(table.cells, {}).get("date", ()) if "date" in dates else ():
        days = mostly(sample_of(table.cells[name]), re.compile(r"\d\d?( ?[-–] ?\d\d?)$").match)
        dates["date"] |= {"day": name} if days else {}
    names = {str(number): calendar.month_abbr[number] for number in range(1, 13)}
    # "Start day" and "End day" may share a month and a year.
    shared, cells = dates.get("date", {}), table.cells
    for whole, own in sorted(dates.items(), key=lambda pair: "day" not in pair[1]):
        parts = {part: name for part, name in shared.items() if part != "day"} | own
        if not {"month", "year"} <= parts.keys() or not own.keys() & {"day", "month"}:
            continue
        others = [name for name in table.cells if name not in parts.values()]
        played = {*find_roles(table.cells[others], {}), *(table.options.columns or ())}
        role = (role_of(whole) or ("date",))[0]
        # A month alone adds nothing to an end date.
        if whole in others or played & {role, "date"} or ("day" not in parts and "end" in played):
            continue
        filled = cells.fillna("").assign(**{"": ""})
        day, month, year = (
            filled[parts.get(part, "")].map(_whole_number) for part in ("day", "month", "year")
        )
        joined = (day + " " + month.replace(names) + " " + year).where(month != "", "")
        if mostly(sample_of(joined), is_date):
            spent = [name for name in parts.values() if (role_of(name) or ("",))[0] != "year"]
            rest = table.cells.drop(columns=spent, errors="ignore")
            table.replace(rest.assign(**{whole: joined}))


def _infer(table: PollTable, role: str, candidates: list[str]) -> None:
    """Give a role to the one column that could play it, and say so. Of several, ask."""
    option = COLUMN_OPTION.format(role)
    if len(candidates) > 1:
        table.questions.append(
            f"The {role} column of {table.name} could be any of: {listing(candidates)}. Name it "
            f"with {option}, or leave NAME empty if there is none."
        )
    if candidates:
        table.roles[role] = candidates[:1]
        table.notes.append(f"Column {candidates[0]!r} is read as {role}. To change that: {option}.")


def _days(table: PollTable, name: str) -> np.ndarray:
    """The first and last day of about 60 rows, in whichever order of day and month fits most."""
    texts = each_cell(table.cells[name].iloc[:: 1 + len(table.cells) // 60], plain_text)
    readings = ([guess_span(text, day_first) for text in texts] for day_first in (True, False))
    spans = min(readings, key=lambda each: each.count(None))
    return np.array([[day.toordinal() for day in span] if span else [np.nan] * 2 for span in spans])


def infer_dates(table: PollTable) -> None:
    """Find the fieldwork among columns of dates whose names are not known.

    A column of short periods is the fieldwork. Single days come as start, end and publication.
    """
    if (table.named("start") and table.named("end")) or "date" in (table.options.columns or ()):
        return
    free = [name for name in table.unnamed() if name != SECTION and not REMARK.search(words(name))]
    found = [name for name in free if mostly(sample_of(table.cells[name]), is_date)]
    known = table.named("date", "end", "start")[:1]
    days = {name: _days(table, name) for name in (*known, *found) if found}

    def soon_after(first: np.ndarray, last: np.ndarray, most: int = 45) -> bool:
        lags = (last - first)[np.isfinite(last - first)]
        return bool(len(lags)) and (lags >= 0).mean() > 0.8 and 0 < np.median(lags) < most

    periods = [name for name, each in days.items() if soon_after(each[:, 0], each[:, 1], 27)]
    if len(periods) == 1 and periods != known and not table.named("start", "end"):
        _infer(table, "date", periods)
        table.roles["date"] += known
    elif table.named("end") and not table.named("date"):
        starts = [name for name in found if soon_after(days[name][:, 0], days[known[0]][:, 1])]
        _infer(table, "start", starts[:1])
    elif table.named("start") and not table.named("date"):
        _infer(table, "end", found[:1])
    elif not known:
        found = sorted(found, key=lambda name: np.nanmean(days[name] - days[found[0]]))
        steps = [soon_after(days[a][:, 0], days[b][:, 1]) for a, b in pairwise(found)]
        if steps and steps[0] and len(steps) < 3:
            roles = ("start", "end", "published")[: 2 + all(steps)]
            for role, name in zip(roles, found, strict=False):
                _infer(table, role, [name])
        else:
            _infer(table, "date", found)


def infer_pollster(table: PollTable) -> None:
    """Find the pollsters in the one column of names that fills most rows."""
    if "pollster" in table.roles or "pollster" in (table.options.columns or ()):
        return
    found = [
        name
        for name in table.unnamed()
        if name not in (*table.series, *table.subjects, SECTION)
        and not (REMARK.search(words(name)) or NOT_A_SHARE.fullmatch(words(name)))
        and (table.cells[name] != "").mean() > 0.6
        and table.cells[name].nunique() <= max(20, 0.7 * len(table.cells))
        and mostly(sample_of(table.cells[name]), is_name)
    ]
    _infer(
        table, "pollster", [name for name in found if POLLSTER_WORD.search(words(name))] or found
    )
    table.inferred |= set(table.named("pollster"))


def _could_be_size(text: str) -> bool:
    if "%" in text or not re.search(r"\d{3}", text):
        return False
    size = (parse_sample_size(text) or (0,))[0]
    return 100 < size < 200_000 and size % 1 == 0


def infer_sample_size(table: PollTable, years: pd.Series) -> None:
    """Find the sample sizes in the one column of hundreds or thousands that is no id or year."""
    if "sample_size" in table.roles or "sample_size" in (table.options.columns or ()):
        return
    found = []
    for name in (name for name in table.unnamed() if name not in table.series):
        texts = sample_of(table.cells[name])
        if mostly(texts, _could_be_size) and not re.search(
            r"\b(ids?|index|year|cycle|code|column 1)\b", words(name)
        ):
            numbers = pd.to_numeric(table.cells[name], errors="coerce")
            if max((numbers.diff().abs() == 1).mean(), (numbers == years).mean()) < 0.5:
                found.append(name)
    _infer(table, "sample_size", found)


def share_columns(table: PollTable, names: list[str]) -> list[str]:
    """Those that hold shares, perhaps with a few mistakes, and the empty ones that follow them."""
    likely, filled = [], set()
    cells = table.cells[names]
    # Rows from all along the table, and for each column its first different cells.
    rows = [cells.iloc[:: 1 + len(cells) // 200], *(cells[n].drop_duplicates()[:20] for n in names)]
    cells = cells.loc[np.unique(np.concatenate([each.index for each in rows]))]
    values, kinds = parse_shares(cells)
    # The text of an event may be repeated across a row.
    repeats = (kinds == JUNK)[:, 1:] & (cells.to_numpy()[:, 1:] == cells.to_numpy()[:, :-1])
    polls = np.isfinite(values).any(axis=1) & (repeats.sum(axis=1) < 3)
    # 1.203 counts respondents, unless large shares have three decimals too.
    first_polls = cells[polls][:20]
    counts = [name for name in names if mostly(sample_of(first_polls[name]), _could_be_size)]
    usual = pd.DataFrame(values, columns=names)[counts].median()
    counts = [] if usual.between(10, 100).any() else counts
    for name, column, kind in zip(names, values[polls].T, kinds[polls].T, strict=True):
        numbers, key = column[np.isfinite(column)], words(name)
        # "Ref" is a party where it holds numbers, and otherwise a column of footnotes.
        footnotes = key in ("ref", "refs") and not len(numbers)
        other = footnotes or NOT_A_SHARE.fullmatch(key) or name in table.subjects
        too_large = name in counts or 2 * (numbers > 100).sum() > len(numbers)
        if len(numbers) >= (kind == JUNK).sum() and not (too_large or other):
            likely += [] if _numbers_rows(table, name, column, values[polls]) else [name]
        filled |= {name} if len(numbers) else set()
    runs = (list(run) for kept, run in groupby(names, key=likely.__contains__) if kept)
    return [name for run in runs for name in dropwhile(lambda each: each not in filled, run)]


def _numbers_rows(table: PollTable, name: str, own: np.ndarray, shares: np.ndarray) -> bool:
    """Whether a column numbers the rows, or the rounds, places or questions of each poll."""
    numbers = own[np.isfinite(own)]
    if len(numbers) < 8 or (numbers % 1).any() or numbers.min() > 1:
        return False
    # A second round has fewer candidates than any first round.
    line_ups = np.isfinite(shares).sum(axis=1)
    if set(numbers) == {1, 2} and line_ups[own == 2].max() < line_ups[own == 1].min() - 1:
        return True
    every = pd.to_numeric(table.cells[name], errors="coerce")
    if (np.diff(every[:50]) == 1).all():
        return True
    if every.isna().mean() > 0.1 or every.max() - every.min() >= every.nunique():
        return False
    polls = every.groupby(table.poll_numbers()).agg(["size", "nunique", "min"])
    several = polls[polls["size"] > 1]
    from_first = (polls["min"] == numbers.min()).mean() > 0.9 or len(several) > 0.3 * len(polls)
    counted = (several["nunique"] > 1) & (several["min"] == numbers.min())
    return len(several) > 2 and from_first and counted.mean() > 0.9
