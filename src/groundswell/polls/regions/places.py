"""The places that polls and results name, and each one's earlier results."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from groundswell.errors import InputError, unknown
from groundswell.names import find_name, name_key, tidy
from groundswell.polls import validation
from groundswell.polls.options import PollOptions
from groundswell.polls.regions.options import RegionOptions
from groundswell.readers.numbers import decimal_mark, parse_number
from groundswell.readers.poll_table import NO_POLLSTER

NATION = "National"

_WHOLE_NATION = re.compile(r"|nation(al|wide)?|(grand |national )?totals?|all( regions)?|overall")
_FEW_VOTES, _SAME_SHARE = 0.02, 1.0


def label(value: Any) -> str:
    """A region's name as text. Codes that a blank has turned into floats lose their point."""
    if pd.isna(value):
        return ""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else tidy(value)


def as_numbers(column: pd.Series) -> pd.Series:
    """A further column of the results, which a file gives as text. What is no number is NaN."""
    if column.dtype.kind in "biuf":
        return column.astype(float)
    texts = [label(value).removesuffix("%").strip() for value in column]
    decimal = decimal_mark(texts)
    return pd.Series([parse_number(t, decimal=decimal) for t in texts], column.index, float)


def find_regions(
    names: Iterable[Any], known: Iterable[str], kind: str = "region in this fit named"
) -> list[str]:
    """The regions that a user means. Accents and hyphens matter only where they tell two apart."""
    exact = {name_key(name): name for name in known}
    loose: dict[str, str] = {}
    for name in exact.values():
        loose[_bare(name)] = "" if _bare(name) in loose else name

    def find(name: str) -> str:
        if found := exact.get(name_key(name)) or loose.get(_bare(name)):
            return found
        raise unknown(kind, name, exact.values())

    return [find(label(name)) for name in names]


def _bare(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name_key(name))
    return " ".join(re.sub("[\u0300-\u036f]", "", letters).replace("-", " ").split())


def with_places(polls: pd.DataFrame, results: pd.DataFrame, column: str) -> pd.DataFrame:
    """The polls with their column of places as text. Polls that have none are all national."""
    if name_key(column) in map(name_key, [*polls, *polls.index.names]):
        polls = _labelled(_having(polls, [column], "polls"), column)
    else:
        polls = _all_national(polls, results, column)
    texts = {name for name, values in polls.items() if values.dtype.kind == "O"}
    unnamed = "pollster" not in polls and texts <= {column, *validation.FIXED_COLUMNS}
    return polls.assign(pollster=NO_POLLSTER) if unnamed else polls


def _all_national(polls: pd.DataFrame, results: pd.DataFrame, column: str) -> pd.DataFrame:
    regions = set(map(name_key, _having(results, [column], "results")[column].dropna()))
    for name, values in polls.items():
        if values.dtype.kind == "O" and regions & set(map(name_key, values.unique())):
            raise InputError(
                f"The polls name their regions in the column {name!r}, and the results in "
                f"{column!r}. Give both columns one name."
            )
    return polls.assign(**{column: ""})


def spelt(places: pd.Series, regions: pd.Series, nation: str, regional: RegionOptions) -> Any:
    """Each poll's place as the results spell it, or an error that suggests the nearest."""
    codes, distinct = pd.factorize(places)
    named = [nation if _WHOLE_NATION.fullmatch(name_key(name)) else name for name in distinct]
    try:
        found = find_regions(named, sorted({*regions, nation}), "region in the results named")
    except InputError as error:
        advice = " If it is the whole nation, say so with national= (--national)."
        raise InputError(f"{error}{advice * (regional.national is None)}") from None
    return np.array(found, object)[codes]


def regional_results(
    given: pd.DataFrame, polls: pd.DataFrame, options: PollOptions, regional: RegionOptions
) -> tuple[pd.DataFrame, str]:
    """One row for each election and place, with the other columns, and the nation's name."""
    column, votes, shares = regional.region, regional.votes, validation.share_columns(options)
    given = _having(given, [column, *regional.similar, *([votes] if votes else [])], "results")
    given = _labelled(given.dropna(how="all"), column)
    if votes:
        given = _in_percent(given.assign(**{votes: as_numbers(given[votes])}), shares, votes)
    for name in [name for name in shares if name_key(name) not in map(name_key, given)]:
        problem = unknown("column in the results named", name, given.columns)
        raise InputError(f"{problem} For a new party, add a blank column.")
    table = validation.result_rows(given, options, polls)[["date", *shares]]
    counted, polled = (rows[shares].sum(axis=1).median() for rows in (table, polls))
    if options.unit is None and counted <= 1.01 and polled / 2 < 100 * counted < 2 * polled:
        table[shares] *= 100  # Only as fractions are they of the polls' size.
    taken = set(map(name_key, table))
    for name, values in given.items():
        if name_key(name) not in taken:
            table[name] = values.to_numpy()

    totals = _totals(table.drop_duplicates(), shares, column, votes) if votes else []
    nation = label(regional.national or next(filter(None, totals), NATION))
    spellings = {name_key(name): name for name in table[column].unique()[::-1]}
    spellings |= {key: nation for key in spellings if _WHOLE_NATION.fullmatch(key)}
    spellings |= dict.fromkeys(map(name_key, [nation, *totals]), nation)
    table[column] = table[column].map(lambda name: spellings[name_key(name)]).astype(object)
    table = table.drop_duplicates().sort_values(["date", column], kind="stable")
    places, dates = table[column].to_numpy(), table["date"].dt.date.to_numpy()
    validation.refuse(
        table.index,
        table.duplicated(["date", column]),
        "results",
        lambda i: f"is a second result for {places[i]} on {dates[i]}. Keep one.",
    )
    validation.refuse(
        table.index,
        table[shares].isna().all(axis=1) & (places != nation),
        "results",
        lambda i: f"has no share for {places[i]}. Give one.",
    )
    return _with_the_rest(table, shares, column, votes, nation) if votes else table, nation


def _labelled(table: pd.DataFrame, column: str) -> pd.DataFrame:
    codes, distinct = pd.factorize(table[column])
    return table.assign(**{column: np.array([*map(label, distinct), ""], object)[codes]})


def _having(table: pd.DataFrame, columns: list[str], what: str) -> pd.DataFrame:
    if set(table.index.names) & set(columns) - set(table):
        table = table.reset_index()
    kind = f"column in the {what} named"
    return table.rename(columns={find_name(name, table.columns, kind): name for name in columns})


def _in_percent(results: pd.DataFrame, shares: list[str], votes: str) -> pd.DataFrame:
    """Results that are counts of votes, as percentages of each region's total."""
    wanted = set(map(name_key, shares))
    columns = [name for name in results if name_key(name) in wanted]
    values = results[columns].apply(pd.to_numeric, errors="coerce")
    if not columns or not (known := (values.sum(axis=1) > 0) & (results[votes] > 0)).any():
        return results
    whole = values % 1 == 0
    if (whole | values.isna()).all(axis=None):
        counts = (values > 100).any(axis=1)[known].mean() > 0.5
        return results.assign(**values.div(results[votes] / 100, axis=0)) if counts else results
    # A count of 21,345 is read as a share of 21.345. Such shares rise in step with the votes.
    summed = values.where(whole, 1000 * values).sum(axis=1)[known]
    ratios = summed / results.loc[known, votes]
    spreads = [(each / each.median() - 1).abs().median() for each in (ratios, summed)]
    if 0.5 < ratios.median() < 1.01 and 0.01 + 2 * spreads[0] < spreads[1]:
        raise InputError(
            "The results seem to be counts of votes whose thousands marks were read as decimal "
            "marks. Write 21345 for 21,345, or give percentages."
        )
    return results


def _totals(results: pd.DataFrame, shares: list[str], column: str, votes: str) -> list[str]:
    """The names of rows that only add up the others, in votes and in shares."""
    found, sizes, values = [], results[votes].to_numpy(), results[shares].fillna(0).to_numpy()
    for rows in results.groupby("date").indices.values():
        *rest, largest = rows[np.argsort(np.nan_to_num(sizes[rows]))]
        if len(rest) > 1 and abs(sizes[rest].sum() - sizes[largest]) < _FEW_VOTES * sizes[largest]:
            gaps = sizes[rest] @ values[rest] / sizes[rest].sum() - values[largest]
            found += [results[column].iloc[largest]] * bool(np.abs(gaps).max() < _SAME_SHARE)
    return found


def _with_the_rest(
    results: pd.DataFrame, shares: list[str], column: str, votes: str, nation: str
) -> pd.DataFrame:
    """Where the nation has more votes than its regions, what is left over is one more region."""
    if not (whole := results[column] == nation).any():
        return results
    counts = results[shares].fillna(0).mul(results[votes], axis=0).assign(**{votes: results[votes]})
    national = counts[whole].set_axis(results.loc[whole, "date"])
    rest = (
        national - counts[~whole].groupby(results.loc[~whole, "date"].to_numpy()).sum()
    ).dropna()
    complete = results[votes].notna().groupby(results["date"]).all()
    missing = rest[votes] / national[votes].reindex(rest.index)
    rest = rest[(missing > _FEW_VOTES) & complete[rest.index]]
    if not len(rest):
        return results
    rest[shares] = rest[shares].div(rest[votes], axis=0).clip(upper=100).where(lambda x: x > 0.05)
    rest = rest.rename_axis("date").reset_index().assign(**{column: f"Rest of {nation}"})
    return pd.concat([results, rest], ignore_index=True).sort_values("date", kind="stable")
