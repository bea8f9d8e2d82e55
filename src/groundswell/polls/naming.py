"""Finding a data frame's columns under the spellings and usual names that a file may have."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from groundswell.names import name_key
from groundswell.readers.poll_words import WEAKEST_POLLSTER_RANK, role_of

# Each column that a fit needs, and the roles that may stand for it, best first.
POLL_ROLES = {
    "pollster": ("pollster",),
    "start": ("start",),
    "end": ("end", "date"),
    "sample_size": ("sample_size",),
}
RESULT_ROLES = {"date": ("election_date", "date", "end")}


def renamed(
    table: pd.DataFrame, wanted: Iterable[str], roles: Mapping[str, tuple[str, ...]]
) -> pd.DataFrame:
    """The table with its columns spelt as wanted, and with those that play a role named for it."""
    wanted = list(dict.fromkeys([*roles, *wanted]))
    if all(name in table for name in wanted):
        return table
    if table.index.name not in table and role_of(str(table.index.name)):
        table = table.assign(**{str(table.index.name): table.index})
    spare, names = [name for name in table if name not in wanted], {}
    for name in sorted(wanted, key=roles.__contains__):
        if name in table:
            continue
        found = [column for column in spare if name_key(column) == name_key(name)]
        found = found or _playing(table, spare, roles.get(name, ()))
        if len(found) == 1:
            names[found[0]] = name
            spare.remove(found[0])
    return table.rename(columns=names) if names else table


def _playing(table: pd.DataFrame, columns: list[Any], roles: tuple[str, ...]) -> list[Any]:
    """The column whose name best suggests one of the roles, and whose cells bear it out."""
    guesses = []
    for column in columns:
        role, rank = role_of(str(column)) or ("", 0)
        if role not in roles or rank == WEAKEST_POLLSTER_RANK or table[column].ndim > 1:
            continue
        # "N" and "To" can be parties too.
        numeric = table[column].dtype.kind in "iuf"
        if (numeric and (table[column] > 100).any()) if role == "sample_size" else not numeric:
            guesses.append(((roles.index(role), rank), column))
    return [min(guesses, key=lambda guess: guess[0])[1]] if guesses else []
