"""Which column holds what, judged by its name and its cells; and long tables made wide."""

import re
from collections.abc import Mapping

import pandas as pd

from groundswell.errors import InputError, listing, unknown
from groundswell.names import find_name, name_key
from groundswell.readers import limits
from groundswell.readers.cells import words
from groundswell.readers.dates import MissingYearError, parse_span
from groundswell.readers.numbers import parse_number
from groundswell.readers.poll_table import PollTable, each_cell, plain_text, text_column
from groundswell.readers.poll_words import DATE_ROLES, NAMEABLE_ROLES, SUBJECT, role_of


def _is_date(text: str) -> bool:
    for day_first in (True, False):
        try:
            parse_span(text, day_first=day_first)
        except MissingYearError:
            # 12.5 is a party's share more often than the 12th of May.
            return parse_number(text) is None
        except ValueError:
            continue
        return True
    return False


def _fits(role: str, name: str, column: pd.Series) -> bool:
    """Whether the cells bear out the role. "N", "To" and "House" can be parties too."""
    sample = column.iloc[:: max(1, len(column) // 40)].dropna().tolist()
    texts = [text for text in map(plain_text, sample) if text]
    numbers = [number for text in texts if (number := parse_number(text.rstrip("% "))) is not None]
    shares = 2 * sum(number <= 100 for number in numbers) > len(texts)
    if role in DATE_ROLES:
        return not shares or any(map(_is_date, texts))
    if role == "sample_size":
        return not shares or len(name) > 1
    if role in ("pollster", "series"):
        return not shares or words(name).startswith(("pollster", "polling", "firm", "institut"))
    return role != "share" or 2 * len(numbers) > len(texts)


def find_roles(cells: pd.DataFrame, named: Mapping[str, str]) -> dict[str, list[str]]:
    """Give each recognised column its role. A column that the user names is the only one in its."""
    for role in named:
        if role not in NAMEABLE_ROLES:
            raise unknown("column role", role, NAMEABLE_ROLES)
    roles = {role: [find_name(name, cells, "column")] for role, name in named.items()}
    taken = {names[0] for names in roles.values()}
    settled = {*named, *(DATE_ROLES if "date" in named else ())}
    guesses = [
        (found, name) for name in cells if name not in taken and (found := role_of(str(name)))
    ]
    for (role, _), name in sorted(guesses, key=lambda guess: guess[0][1]):
        if role not in settled and _fits(role, str(name), cells[name]):
            roles.setdefault(role, []).append(name)
    return roles


def choose_subject(table: PollTable, where: Mapping[str, object]) -> None:
    """Keep the rows asked for, and refuse to mix polls of different places or people unasked."""
    asked = {find_name(name, table.cells, "column"): str(value) for name, value in where.items()}
    for name, value in asked.items():
        texts = text_column(table.cells[name])
        keep = each_cell(texts, name_key) == name_key(value)
        if value != "*" and not keep.any():
            raise unknown(f"value in column {name!r} like", value, texts.unique())
        table.keep(keep | (value == "*"), f"another {name}")
    for name in table.cells:
        if name not in asked and SUBJECT.fullmatch(words(name)):
            values = [value for value in text_column(table.cells[name]).unique() if value]
            blank = (table.cells[name] == "").mean() > 0.2
            if len(values) + blank > 1 and parse_number(values[0]) is None:
                raise InputError(
                    f"{table.name} mixes polls of different things: column {name!r} holds "
                    f"{listing([*values, *['blanks'] * int(blank)])}. Pick one with "
                    f"where={{{name!r}: VALUE}} "
                    f"(--where '{name}=VALUE'); an empty value picks the blanks, and * keeps "
                    "them all."
                )


def widen(table: PollTable) -> None:
    """Turn a table with one row a poll and series into one with a row a poll."""
    table.keep(text_column(table.role("series")) != "", "no series named")
    cells, labels = table.cells, text_column(table.role("series"))
    keys = table.named("pollster", *DATE_ROLES, "year", "poll_id", "question_id", "population")
    keys += [n for n in cells if re.fullmatch(rf"{SUBJECT.pattern}|mode|method\w*", words(n))]
    poll = [table.role("sample_size"), *(text_column(cells[name]) for name in keys)]
    # A series met again under the same key belongs to a second poll.
    poll.append(labels.groupby([*poll, labels]).cumcount())
    first_rows = cells.index.to_series().groupby(poll).transform("first")
    names, remedy = labels.unique().tolist(), "Keep only the series that you need."
    limits.check_limit(table.name, len(names), limits.POLL_COLUMNS, "series", remedy)
    limits.check_limit(
        table.name, first_rows.nunique() * len(names), limits.SHEET_CELLS, "cells", remedy
    )
    wide = table.role("share").set_axis([first_rows, labels]).unstack(fill_value="")[names]
    replaced = [name for name in names if name in cells and not role_of(name)]
    about = cells.loc[wide.index].drop(columns=[*table.named("series", "share"), *replaced])
    table.series = [f"{name} (series)" if name in about else name for name in names]
    table.cells = about.join(wide.set_axis(table.series, axis=1)).astype(object)
