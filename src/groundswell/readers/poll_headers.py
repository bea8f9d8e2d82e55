"""Finding the header of a poll table, and naming columns from one header row or several."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from groundswell.names import name_key, tidy
from groundswell.readers import limits
from groundswell.readers.cells import SPANNED, unmarked
from groundswell.readers.dates import is_date
from groundswell.readers.poll_words import DATE_ROLES, role_of

NUMBER = re.compile(r"\s*[<~]?\d[\d.,]*\s*%?\s*(\[.*\])?\s*")
YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_UNIT = re.compile(r"[(\[]?(in )?(%|pct|per ?cent|[-–—])[)\]]?", re.IGNORECASE)


def has_number(row: Sequence[str]) -> bool:
    return any(map(NUMBER.fullmatch, reversed(row)))


def role_columns(row: Sequence[str], named: Mapping[str, str]) -> dict[int, str]:
    """The cells of a row that would name a pollster, date or sample size column."""
    given = {name_key(name): role for role, name in named.items()}
    roles = {}
    for position, cell in enumerate(row):
        role = given.get(name_key(cell)) or (role_of(cell) or ("",))[0]
        if role in ("pollster", "sample_size", *DATE_ROLES):
            roles[position] = role
    return roles


def header_strength(row: Sequence[str], named: Mapping[str, str]) -> int:
    """2 for a row that names a date and a pollster, 1 for one of them, else 0."""
    roles = set(role_columns(row, named).values())
    return ("pollster" in roles) + (not roles.isdisjoint(DATE_ROLES))


def first_header(rows: Sequence[Sequence[str]], named: Mapping[str, str]) -> tuple[int, float]:
    """The position and strength of the likeliest header row: a half if no name in it is known."""
    head = rows[: limits.ROWS_ABOVE_HEADER + 1]
    best = (0, False, 0)
    for position, row in enumerate(head):
        filled = sum(bool(tidy(cell)) for cell in row)
        strength = header_strength(row, named) if filled > 1 else 0
        # Export details such as "Date, 2024-01-31" name a role too, but hold a value.
        best = max(
            best,
            (strength, not any(re.match(r"\s*\d[\d./-]*\s*$", cell) for cell in row), -position),
        )
        if best[:2] == (2, True):
            break
    if best[0]:
        return -best[2], best[0]
    top = None
    for position, row in enumerate(head):
        if has_number(row) and any(is_date(cell) or YEAR.fullmatch(cell) for cell in row):
            return (0, 0) if top is None else (top, 0.5)
        if top is None and not has_number(row) and len(set(map(tidy, row)) - {""}) > 1:
            top = position if 2 * sum(map(bool, row)) > max(map(len, head)) else None
    return 0, 0


def runs_across(rows: Sequence[Sequence[str]], named: Mapping[str, str]) -> bool:
    """Whether each poll is a column: an early row holds a label and then nothing but dates."""
    early = ([cell for cell in row[1:40] if tidy(cell)] for row in rows[:6])
    dated = any(len(row) > 1 and sum(map(is_date, row)) > 0.8 * len(row) for row in early)
    return dated and first_header(rows, named)[1] < 2 and len(rows) <= limits.POLL_COLUMNS


def continues_header(row: Sequence[str], header: Sequence[str], roles: Mapping[int, str]) -> bool:
    """Whether a row under the header names columns too, or gives their units."""
    if has_number(row):
        return False
    new = [
        n
        for n, cell in enumerate(row)
        if unmarked(cell) and (n >= len(header) or cell != header[n])
    ]
    if any(re.search(r"\d", row[n]) for n in new if n in roles):
        return False
    return len(new) > 1 or (not new and any(map(tidy, row)))


def column_names(above: Sequence[str], levels: Sequence[Sequence[str]]) -> list[str]:
    """One name a column: its own label where that is unique, or else led by its group's."""
    width = max(map(len, levels))
    paths: list[list[str]] = [[] for _ in range(width)]
    own: list[str] = [""] * width
    rows = [[*row, *[""] * width][:width] for row in (above, *levels)]
    for depth, row in enumerate(rows):
        labels = [
            "" if _UNIT.fullmatch(tidy(cell)) and depth > 1 else unmarked(cell) for cell in row
        ]
        for n in range(1, width):
            named_below = any(tidy(lower[n]) and tidy(lower[n - 1]) for lower in rows[depth + 1 :])
            if row[n] == SPANNED or (
                not labels[n] and named_below and not any(paths[n][bool(above) :])
            ):
                labels[n] = labels[n - 1]
        uses = Counter(labels)
        for n, label in enumerate(labels):
            if label and label not in paths[n]:
                paths[n].append(label)
            if depth and label and not own[n] and uses[label] == 1:
                own[n] = label
    repeated = Counter(own)
    leaves = Counter(path[-1] for path in paths if path)
    routes = Counter(map(tuple, paths))
    names = []
    for n, path in enumerate(paths):
        if own[n] and repeated[own[n]] == 1:
            names.append(own[n])
        elif path and leaves[path[-1]] == routes[tuple(path)]:
            names.append(path[-1])
        else:
            names.append(
                " ".join(path) if any(tidy(row[n]) or row[n] == SPANNED for row in rows[1:]) else ""
            )
    return names
