"""The polls and results that a regional fit uses, with an account of the rest."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from groundswell.errors import InputError, listing
from groundswell.polls import validation
from groundswell.polls.data import PollData
from groundswell.polls.dates import show, to_dates, to_days
from groundswell.polls.options import PollOptions
from groundswell.polls.regions.options import RegionOptions
from groundswell.polls.regions.places import NATION, regional_results, spelt, with_places
from groundswell.polls.undecided import without_undecided

MOST_REGIONS, MOST_POLLS = 2_000, 50_000
FINAL_DAYS = 21

_RESULT_AFTER_POLLS = 120
_UNDECIDED_GAP, _WHOLE_VOTE = 4.0, 95.0


@dataclass(frozen=True, eq=False)
class RegionalData(PollData):
    """``polls`` are those since the election of day ``base``, from which each region starts.

    ``earlier`` has the final polls of that election and those before it. In every table, the
    nation goes by ``nation``, and regions are spelt as in the results.
    """

    earlier: pd.DataFrame = field(default_factory=pd.DataFrame)
    base: int = 0
    nation: str = NATION

    @property
    def every_poll(self) -> pd.DataFrame:
        return pd.concat([self.earlier[list(self.polls)], self.polls])


def checked_tables(
    polls: Any, results: Any, options: PollOptions, regional: RegionOptions
) -> RegionalData:
    """Check both tables, and spell each region one way."""
    if results is None:
        raise InputError(
            "A fit with regions needs results (--results): each region's shares at an earlier "
            f"election, in the columns date, {regional.region} and one for each series."
        )
    column = regional.region
    if column in (*validation.FIXED_COLUMNS, *validation.share_columns(options), *options.effects):
        raise InputError(f"{column!r} cannot be the region and have another role. Name another.")
    polls, results = validation.as_table(polls, "polls"), validation.as_table(results, "results")
    notes = list(polls.attrs.get("notes", ()))
    polls, dropped = validation.clean_polls(
        with_places(polls, results, column),
        replace(options, effects={**options.effects, column: None}),
    )
    if blank := int((polls[column] == "").sum()):
        notes.append(f"Polls with no {column}, which are read as national: {blank:,}.")
    results, nation = regional_results(results, polls, options, regional)
    polls[column] = spelt(polls[column], results[column], nation, regional)
    return RegionalData(polls, results, dropped, tuple(notes), polls[:0], 0, nation)


def prepared(data: RegionalData, options: PollOptions, regional: RegionOptions) -> RegionalData:
    """Keep what bears on the days up to ``until``, with polls and results on one footing."""
    return _on_one_footing(select(data, options, regional), options, regional)


def select(data: RegionalData, options: PollOptions, regional: RegionOptions) -> RegionalData:
    """Split the polls at the last election before them, and leave out those after ``until``."""
    polls, dropped, notes = data.every_poll, dict(data.dropped), data.notes
    end, column = to_days(polls["end"]), regional.region
    last = end[-1] + _RESULT_AFTER_POLLS if options.until is None else to_days(options.until)
    if late := int((end > last).sum()):
        polls, end, dropped[f"ended after {options.until}"] = polls[end <= last], end[:-late], late
    if not len(polls):
        raise InputError(f"No poll had ended by {options.until}. Give a later date.")
    days = to_days(data.results["date"])
    results, elections = data.results[days <= last], np.unique(days[days < end[-1]])
    if not len(elections):
        raise InputError(
            f"No result is earlier than the last poll, of {show(end[-1])}. Each region starts "
            "from an earlier election, so add one to the results."
        )
    base, current = int(elections[-1]), end > elections[-1]
    if last - base > validation.MOST_DAYS:
        raise InputError(f"until is {options.until}, too long after {show(base)}. Check its year.")
    to_go = elections[np.searchsorted(elections, np.minimum(end, base))] - end
    final = ~current & (to_go <= FINAL_DAYS)
    if unused := int((~current & ~final).sum()):
        dropped[f"from an earlier term, and not its last {FINAL_DAYS} days"] = unused
    for name in options.series:
        if polls.loc[current, name].isna().all():
            raise InputError(f"{name} has no poll since the election of {show(base)}. Drop it.")
    validation.check_pollsters(polls[current])
    if current.sum() > MOST_POLLS:
        raise InputError(f"There are {current.sum():,} polls, and the limit is {MOST_POLLS:,}.")

    present = results.loc[results["date"] == to_dates(base), column]
    before = results.loc[to_days(results["date"]) < base].groupby("date")[column].agg(set)
    if len(before) and {*present} <= before.iloc[-1] and 2 * len(present) < len(before.iloc[-1]):
        raise InputError(
            f"The results of {show(base)} have only {listing(present, 4)}, of the "
            f"{len(before.iloc[-1]):,} places that voted before. Leave out by-elections, and give "
            "every region of one election the same date."
        )
    if not 2 <= (count := (present != data.nation).sum()) <= MOST_REGIONS:
        raise InputError(
            f"The results of {show(base)} have {count:,} regions, and a fit takes from 2 to "
            f"{MOST_REGIONS:,}. Give every region's result at that election."
        )
    for name in set(polls.loc[current, column]) - {*present, data.nation}:
        raise InputError(
            f"{name} is polled, but has no result on {show(base)}. Add one: for new boundaries, "
            "an estimate of how it voted then."
        )
    if gone := sorted(set(results[column]) - {*present, data.nation}):
        notes += (f"Regions with no result on {show(base)} are left out: {listing(gone, 6)}.",)
    if regional.votes is None and (polls.loc[current, column] == data.nation).any():
        raise InputError(
            "National polls need each region's size. Pass votes= (--votes), the column of the "
            "results that holds each region's total of votes, or its electorate."
        )
    notes = tuple(dict.fromkeys(notes))
    return RegionalData(polls[current], results, dropped, notes, polls[final], base, data.nation)


def _on_one_footing(
    data: RegionalData, options: PollOptions, regional: RegionOptions
) -> RegionalData:
    """Take the undecided out of the polls, and drop their spare columns."""
    polls, results, notes = data.every_poll, data.results, list(data.notes)
    parts, column, how = list(options.parts), regional.region, options.undecided
    if how not in ("auto", "keep") and (how != "rescale" or len(parts) < 2):
        polls, results, more = without_undecided(polls, results, options)
        notes += more
    elif how != "keep" and len(parts) > 1:
        if how == "rescale":
            results = results.assign(**results[parts].div(results[parts].sum(axis=1) / 100, axis=0))
        usual = _usual_shares(results, parts, regional, data).reindex(polls[column]).to_numpy()
        given = polls[parts].to_numpy()
        # A party that a poll omits counts as at the last election there, unless it stands no more.
        totals = np.where(np.isnan(given), np.nan_to_num(usual), given).sum(axis=1).clip(1e-9)
        counted = results[parts].sum(axis=1)
        wanted = counted.groupby(results[column]).median().reindex(polls[column]).to_numpy()
        wanted = np.where(np.isnan(wanted), counted.median(), wanted).clip(max=100)
        short = float(np.median(wanted - totals))
        if how == "rescale":
            notes.append(f"{listing(parts)} are rescaled to add up to 100 in each poll and result.")
        elif counted.median() >= _WHOLE_VOTE and short >= _UNDECIDED_GAP:
            notes.append(
                f"The polls give {listing(parts)} about {short:.0f} points less than the results, "
                "so they seem to include undecided voters. Each poll is rescaled to its region's "
                'usual total; undecided="keep" stops this.'
            )
            warnings.warn(notes[-1], stacklevel=5)
        else:
            wanted = totals
        polls[parts] = np.minimum(given * (wanted / totals)[:, None], 100)
    polls = polls[[*validation.FIXED_COLUMNS, column, *options.series, *options.effects]]
    split = len(data.earlier)
    return replace(
        data, polls=polls[split:], earlier=polls[:split], results=results, notes=tuple(notes)
    )


def _usual_shares(
    results: pd.DataFrame, parts: list[str], regional: RegionOptions, data: RegionalData
) -> pd.DataFrame:
    """Each region's shares, and the nation's, at the last election."""
    last = results[results["date"] == to_dates(data.base)].set_index(regional.region)
    regions = last.drop(index=data.nation, errors="ignore")
    sizes = regions[regional.votes].fillna(0).clip(1e-9) if regional.votes else None
    shares = regions[parts].fillna(0)
    shares.loc[data.nation] = np.average(shares, axis=0, weights=sizes)
    return shares
