"""Which column of a poll table holds what: by its name if that is known, or else by its cells."""

import calendar
import re
from collections.abc import Callable, Mapping
from itertools import dropwhile, groupby

import numpy as np
import pandas as pd

from groundswell.errors import listing, unknown
from groundswell.names import find_name
from groundswell.readers.cells import words
from groundswell.readers.dates import is_date
from groundswell.readers.numbers import parse_number
from groundswell.readers.poll_shares import JUNK, parse_sample_size, parse_shares
from groundswell.readers.poll_table import COLUMN_OPTION, SECTION, PollTable, plain_text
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
    cells = column.to_numpy(object, na_value="")
    filled = cells[cells != ""]
    return [str(cell).strip() for cell in filled[:: 1 + len(filled) // 60] if plain_text(cell)]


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
        return not shares or len(name) > 1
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


def join_split_dates(table: PollTable) -> None:
    """Write columns such as ``end_year``, ``end_month`` and ``end_day`` as one ``end date``."""
    dates: dict[str, dict[str, str]] = {}
    for name in table.cells:
        for part, pattern in DATE_PARTS.items():
            if (rest := re.subn(rf"\b({pattern})\b", "", words(name)))[1]:
                dates.setdefault(f"{rest[0].strip()} date".strip(), {})[part] = name
    # "Fieldwork" may give only the days, as 3-5, beside columns for the month and year.
    for name in find_roles(table.cells, {}).get("date", ()) if "date" in dates else ():
        days = mostly(sample_of(table.cells[name]), re.compile(r"\d\d?( ?[-–] ?\d\d?)$").match)
        dates["date"] |= {"day": name} if days else {}
    names = {str(number): calendar.month_abbr[number] for number in range(1, 13)}
    for whole, parts in dates.items():
        year = parts.get("year") or dates.get("date", {}).get("year")
        others = [name for name in table.cells if name not in parts.values()]
        played = {*find_roles(table.cells[others], {}), *(table.options.columns or ())}
        role = (role_of(whole) or ("date",))[0]
        if "month" in parts and year and whole not in others and played.isdisjoint({role, "date"}):
            cells = table.cells.fillna("").assign(**{"": ""})
            day, month, years = (
                cells[name].map(_whole_number)
                for name in (parts.get("day", ""), parts["month"], year)
            )
            joined = (day + " " + month.replace(names) + " " + years).where(month != "", "")
            if mostly(sample_of(joined), is_date) and ("day" in parts or "end" not in played):
                spent = [name for part, name in parts.items() if part != "year"]
                table.cells = table.cells.drop(columns=spent).assign(**{whole: joined})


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


def infer_dates(table: PollTable) -> None:
    """Find the fieldwork among columns of dates whose names are not known."""
    if table.named("date", "end"):
        return
    free = [name for name in table.unnamed() if name != SECTION and not REMARK.search(words(name))]
    found = [name for name in free if mostly(sample_of(table.cells[name]), is_date)]
    if table.named("start"):
        _infer(table, "end", found[:1])
    elif len(found) == 2 and table.cells.columns.get_loc(found[1]) - 1 == (
        table.cells.columns.get_loc(found[0])
    ):
        table.roles |= {"start": found[:1], "end": found[1:]}
        table.notes.append(f"Columns {found[0]!r} and {found[1]!r} are read as start and end.")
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
            likely += [] if _numbers_rows(table, name, numbers) else [name]
        filled |= {name} if len(numbers) else set()
    runs = (list(run) for kept, run in groupby(names, key=likely.__contains__) if kept)
    return [name for run in runs for name in dropwhile(lambda each: each not in filled, run)]


def _numbers_rows(table: PollTable, name: str, numbers: np.ndarray) -> bool:
    """Whether a column counts the table's rows, or the rounds or questions of each poll."""
    if len(numbers) < 8 or (numbers % 1).any() or numbers.min() > 1:
        return False
    if (np.diff(pd.to_numeric(table.cells[name][:50], errors="coerce")) == 1).all():
        return True
    polls = table.cells[name].groupby(table.poll_numbers())
    several = polls.transform("size") > 1
    differs = (polls.transform("nunique")[several] > 1).mean() > 0.95
    return set(numbers) <= {1, 2, 3, 4} and several.mean() > 0.5 and differs
