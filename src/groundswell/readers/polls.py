"""`read_polls` and `read_results`: a table of polls, and the elections in it or beside it."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from groundswell.errors import InputError, listing
from groundswell.names import name_key, tidy
from groundswell.readers.files import FilePath
from groundswell.readers.poll_checks import impossible_rows, is_net
from groundswell.readers.poll_columns import infer_sample_size
from groundswell.readers.poll_rows import (
    FIXED_COLUMNS,
    SKIP_OPTION,
    dates_and_shares,
    finished,
    open_table,
    sort_rows,
)
from groundswell.readers.poll_shares import new_share_of_sample, parse_sample_size
from groundswell.readers.poll_subjects import separate_subjects
from groundswell.readers.poll_table import (
    NO_POLLSTER,
    SECTION,
    PollTable,
    ReadOptions,
    each_cell,
    text_column,
)
from groundswell.readers.poll_versions import one_row_a_poll
from groundswell.readers.poll_words import DATE_ROLES, names_a_source, population_rank


def _samples(table: PollTable, one_day: pd.Series) -> pd.DataFrame:
    """Sample sizes and populations, which may share a cell, as in ``1,200 (LV)``."""
    cells = table.role("sample_size")
    parsed = each_cell(cells, lambda cell: parse_sample_size(cell) or (np.inf, ""), "f8,O")
    for row, cell in cells[np.isinf(parsed["f0"])].items():
        table.faults.setdefault(row, f"{tidy(cell)!r} is not a sample size. Correct or clear it")
    size = pd.Series(parsed["f0"], cells.index).replace(np.inf, np.nan)
    # Where the fieldwork is given, the fit sees for itself how far a tracker's releases overlap.
    new = pd.Series(each_cell(cells, new_share_of_sample, float), cells.index).where(one_day, 1)
    if rolling := int((new < 1).sum()):
        table.notes.append(f"{rolling:,} rolling samples count only their new respondents.")
    who = pd.Series(parsed["f1"], cells.index, dtype=object)
    who = who.where(each_cell(who, population_rank, int) >= 0, "")
    who = text_column(table.role("population")) if "population" in table.roles else who
    return pd.DataFrame({"size": size * new, "who": who})


def _other_columns(table: PollTable, frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with the columns that were not read into it, as text."""
    read = {*table.series, *table.named("pollster")[:1], *table.named("sample_size", *DATE_ROLES)}
    for name in table.cells:
        if name not in read and name_key(name) not in FIXED_COLUMNS:
            texts = table.text(name)
            kept = name in table.subjects or name != SECTION
            if name_key(name) == name_key(table.options.region) or (kept and (texts != "").any()):
                frame[name] = texts.astype(str).where(texts != "")
    return frame


def _check_rows(table: PollTable, frame: pd.DataFrame) -> None:
    """An impossible poll is a fault if the polls are about to be fitted, and else a note."""
    net = [name for name in table.asked if is_net(name, frame[name])]
    faults = {frame.index[at]: why for at, why in impossible_rows(frame, table.asked, net).items()}
    if table.asked or table.options.skip_bad_rows:
        table.faults = faults | table.faults
    elif faults:
        table.notes.append(
            f"Rows {listing(faults)} cannot be fitted as they are. In the first, "
            f"{next(iter(faults.values()))}, or use {SKIP_OPTION}."
        )


def _like_the_polls(table: PollTable, frame: pd.DataFrame, polls: np.ndarray) -> pd.DataFrame:
    """Of several results on one day, such as the UK's and Britain's, the one most polls cover."""
    if not polls.any() or not frame["date"].duplicated().any():
        return frame
    likeness = pd.Series(0, index=frame.index)
    for name in table.cells.columns.difference(table.series):
        texts = table.text(name)
        usual = texts[polls].mode()[0]
        if usual and (texts[polls] == usual).mean() > 0.5:
            likeness += texts[frame.index] == usual
    best = likeness == likeness.groupby(frame["date"]).transform("max")
    table.skipped["a result for another area"] += int((~best).sum())
    return frame[best]


def read_polls(
    path: FilePath,
    *,
    series: Iterable[str] | str | None = None,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, object] | None = None,
    region: str | None = None,
    day_first: bool | None = None,
    year: int | None = None,
    unit: str | None = None,
    skip_bad_rows: bool = False,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a table of polls, wide or long, from a file or a saved web page.

    Parameters
    ----------
    path
        The file, compressed or not.
    series
        The series about to be fitted. Where a poll has several match-ups, theirs is read. A cell
        in them that is no share is an error, and so is a poll that ends before it starts. The
        other series are still returned.
    columns
        The names of columns that are not recognised, by role: ``pollster``, ``start``, ``end``,
        ``date``, ``sample_size``, and for a long table ``series`` and ``share``.
    where
        Keep only rows with these values, as in ``{"state": "Ohio"}``. A list allows several.
    region
        The column of regions, for a fit by region. All of its rows are kept.
    day_first
        Whether 03/04/2024 is in April, where no date in the table settles it.
    year
        The year of the latest poll, where dates have none.
    unit
        ``"percent"`` or ``"fraction"``: what shares up to 1 are, where the table leaves it open.
        ``"seats"`` makes each figure a percentage of its row's total.
    skip_bad_rows
        Count and leave out rows that cannot be read, instead of stopping at the first.
    sheet
        The sheet, table or zipped file: a name, a number from 1, or numbers to stack (``"2,3"``).
    encoding
        The text encoding, where it is not UTF-8, UTF-16 or Windows-1252.

    Returns
    -------
    pandas.DataFrame
        ``pollster``, ``start``, ``end``, ``sample_size``, the series in percent, then other columns
        as text, indexed by row number in the file. ``attrs`` holds ``skipped`` (rows by reason),
        ``election_rows`` (see `read_results`), ``series`` and ``notes``.
    """
    options = ReadOptions(
        series, columns, where, region, day_first, year, unit, skip_bad_rows, sheet, encoding
    )
    table = open_table(path, options)
    pollsters, elections = sort_rows(table)
    frame = dates_and_shares(table)
    names = frame.columns[2:].tolist()
    infer_sample_size(table, frame["end"].dt.year)
    samples = _samples(table, frame["start"] == frame["end"])
    frame.insert(0, "pollster", pollsters.astype(str) if "pollster" in table.roles else NO_POLLSTER)
    frame.insert(3, "sample_size", samples["size"])
    if "pollster" not in table.roles:
        table.notes.append("No column names the pollsters, so they get no house effects.")
    table.keep(~elections, "election result")
    rows = table.cells.index
    table.keep(frame["end"][rows].notna() | rows.isin(table.faults), "no date")

    numbers = {name: pd.to_numeric(frame[name], errors="coerce") for name in names}
    shares = pd.DataFrame(numbers).set_axis(table.series, axis=1)
    polls = frame.iloc[:, :4].assign(rank=each_cell(samples["who"], population_rank, int))
    separate_subjects(table, polls, shares)
    unsettled = one_row_a_poll(table, polls, shares)
    # A series that only the rows left out have is not one of these polls'.
    gone = frame[names].notna().any() & frame.loc[table.cells.index, names].isna().all()
    gone &= ~np.isin(table.series, table.asked)
    frame, names = frame.drop(columns=gone.index[gone]), gone.index[~gone].tolist()
    frame = _other_columns(table, frame.loc[table.cells.index])
    if "population" not in frame and "population" not in table.roles and samples["who"].any():
        frame["population"] = samples["who"].astype(str).where(samples["who"] != "")
    _check_rows(table, frame)
    frame = finished(table, frame, "polls")
    frame.attrs |= {"election_rows": int(elections.sum()), "series": names}
    frame.attrs |= {"match_ups": unsettled} if unsettled else {}
    frame.attrs |= {"unit": "percent"} if unit else {}
    return frame


def read_results(path: FilePath, **options: Any) -> pd.DataFrame:
    """Read election results: a table of dates and shares, or the election rows of a poll table.

    Takes the options of `read_polls`.

    Returns
    -------
    pandas.DataFrame
        ``date``, then the series in percent, indexed by row number in the file. With ``region``,
        the other columns follow as text.
    """
    table = open_table(path, ReadOptions(**options), results=True)
    _, elections = sort_rows(table)
    firms = [name for name in table.named("pollster") if name not in table.inferred]
    if not elections.any() and all(map(names_a_source, firms)):
        elections[:] = True
    elif not elections.any():
        raise InputError(
            f"{table.name} lists polls, but no row has 'Election' or the like as its "
            "pollster. Give the results as a table with a date and one column a series."
        )
    table.skipped["poll"] += int((~elections).sum())
    frame = dates_and_shares(table)[elections]
    for row in frame.index[frame["end"].isna()]:
        table.faults.setdefault(row, "the result has no date. Fill it in")
    frame = frame.drop(columns="start").rename(columns={"end": "date"})
    if table.options.region:
        table.roles = {role: table.roles[role] for role in DATE_ROLES if role in table.roles}
        return finished(table, _other_columns(table, frame), "results")
    return finished(table, _like_the_polls(table, frame, ~elections), "results")
