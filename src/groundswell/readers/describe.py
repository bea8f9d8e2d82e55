"""What a survey or poll file holds, as plain values for `groundswell inspect`."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from groundswell.errors import InputError
from groundswell.names import find_name, tidy
from groundswell.readers.codes import measure_of
from groundswell.readers.files import FilePath
from groundswell.readers.poll_dates import read_dates
from groundswell.readers.poll_rows import open_table
from groundswell.readers.poll_table import NotPollsError, ReadOptions
from groundswell.readers.poll_words import names_a_source, role_of
from groundswell.readers.polls import read_polls, read_results
from groundswell.readers.survey import read_described

MOST_ANSWERS = 100


def _plain(value: Any) -> Any:
    if isinstance(value, float) and value % 1 == 0:
        return int(value)
    return value if isinstance(value, int | float | str) else str(value)


def _by_year(years: pd.Series) -> dict[Any, int]:
    return {_plain(year): count for year, count in sorted(years.value_counts().items()) if count}


def _answers(column: pd.Series, labels: Mapping[Any, str]) -> dict[str, Any]:
    counts = dict.fromkeys(labels, 0) | column.value_counts().to_dict()
    codes = sorted(counts)
    found = {
        "answered": int(column.count()),
        "missing": int(column.isna().sum()),
        "distinct": len(codes),
    }
    if len(codes) > MOST_ANSWERS:
        return found | {"answers": [], "range": [_plain(codes[0]), _plain(codes[-1])]}
    answers = [
        {"code": _plain(code), "label": labels.get(code, ""), "count": counts[code]}
        for code in codes
    ]
    return found | {"answers": answers}


def describe_survey(
    path: FilePath, item: str | None, described: Mapping[str, str], options: Mapping[str, Any]
) -> dict[str, Any]:
    """A survey's columns and years, or one item's answers and the years in which it was asked."""
    years = [name for name, label in described.items() if measure_of(name, label) == "year"]
    year = "year" if "year" in years else next(iter(years), None)
    frame, _ = read_described(path, columns=[name for name in (item, year) if name], **options)
    found = {"kind": "survey", "rows": len(frame), "skipped": frame.attrs["skipped"]}
    if item is None:
        columns = [{"name": name, "label": label} for name, label in described.items()]
        return found | {"years": _by_year(frame[year]) if year else {}, "columns": columns}
    name = tidy(item).lower()
    return found | {
        "item": name,
        "label": described[name],
        **_answers(frame[name], frame.attrs["value_labels"].get(name, {})),
        "years": _by_year(frame[year][frame[name].notna()]) if year else {},
    }


def _series(frame: pd.DataFrame, name: str, day: str) -> dict[str, Any]:
    shares = pd.to_numeric(frame[name], errors="coerce").dropna()
    if shares.empty:
        return {"name": name, "count": 0}
    days = frame.loc[shares.index, day]
    return {
        "name": name,
        "count": len(shares),
        "lowest": _plain(float(shares.min())),
        "highest": _plain(float(shares.max())),
        "first": f"{days.min():%Y-%m-%d}",
        "last": f"{days.max():%Y-%m-%d}",
    }


def describe_polls(
    path: FilePath, item: str | None, kind: str, options: Mapping[str, Any]
) -> dict[str, Any]:
    """The series in a table of polls or results, and the pollsters and elections among polls."""
    wanted: dict[str, Any] = {"series": item} if item else {}
    table = (read_polls if kind == "polls" else read_results)(path, **options, **wanted)
    attrs, names = table.attrs, table.attrs.get("series", table.columns[1:])
    others = [name for name in table.columns[4:] if name not in names]
    if item is not None:
        names = [find_name(item, names, "series")]
        table = table[table[names[0]].notna()]
    series = [_series(table, name, "end" if kind == "polls" else "date") for name in names]
    found = {"kind": kind, "rows": len(table), "skipped": attrs["skipped"], "notes": attrs["notes"]}
    if kind == "results":
        return found | {"series": series}
    elections = read_results(path, **options)["date"] if attrs["election_rows"] else []
    return found | {
        "with_sample_size": int(table["sample_size"].count()),
        "series": series,
        "pollsters": table["pollster"].value_counts().to_dict(),
        "elections": sorted(f"{day:%Y-%m-%d}" for day in elections),
        "other_columns": others,
    }


def _looks_like_survey(described: Mapping[str, str]) -> bool:
    """Whether the column names and labels settle that a file is a survey."""
    roles = {role for name in described if not names_a_source(name) for role in role_of(name) or ()}
    aged = {"age", "birth"} & set(map(measure_of, described))
    return any(described.values()) or bool(aged and "pollster" not in roles)


def _kind_of_dated_rows(path: FilePath, options: Mapping[str, Any]) -> str:
    """Without pollsters, respondents crowd onto a few days, and elections are years apart."""
    table = open_table(path, ReadOptions(**options))
    if set(table.named("pollster")) - table.inferred and not names_a_source(
        table.named("pollster")[0]
    ):
        return "polls"
    days = read_dates(table)["end"].dropna()
    if not table.subjects and len(days) > 25 * days.nunique():
        return "survey"
    often = days.drop_duplicates().sort_values().diff().median() < pd.Timedelta(days=200)
    return "polls" if often else "results"


def describe_file(
    path: FilePath,
    item: str | None,
    *,
    kind: str | None,
    survey_options: Mapping[str, Any],
    poll_options: Mapping[str, Any],
) -> dict[str, Any]:
    """Describe a file as the ``kind`` given, or else as what its columns suggest."""
    if kind is None and "columns" in poll_options:
        kind = "polls"
    described, as_survey, where = {}, None, poll_options.get("where")
    if kind in (None, "survey"):
        try:
            described = read_described(path, columns=[], **survey_options)[1]
        except InputError as error:
            as_survey = error
    if kind is None:
        try:
            survey = _looks_like_survey(described)
            kind = "survey" if survey else _kind_of_dated_rows(path, poll_options)
        except NotPollsError:
            kind = "survey"
    if kind != "survey":
        return describe_polls(path, item, kind, poll_options)
    if as_survey:
        raise as_survey
    return describe_survey(path, item, described, {**survey_options, "where": where})
