"""The regions: their sizes, where each party starts in them, and which are alike."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from groundswell.engine.arrays import Floats, Ints
from groundswell.errors import InputError, listing
from groundswell.names import find_name
from groundswell.polls.dates import show, to_dates, to_days
from groundswell.polls.options import PollOptions
from groundswell.polls.regions.data import RegionalData
from groundswell.polls.regions.options import RegionOptions
from groundswell.polls.regions.places import as_numbers, find_regions, label
from groundswell.polls.shares import Link

ANGLE = Link(True)
EVERYWHERE = "all"

_MOST_PATTERNS = 8
_MOST_ELECTIONS = 4
# In sds. One freak region, such as a capital, must not use up a pattern.
_FURTHEST = 2.5
_WHOLE_VOTE, _MOST_SUPPORT = 99.5, 0.6


@dataclass(frozen=True, eq=False)
class Country:
    """Arrays run over the series, then the elections, then the regions, where they have them."""

    data: RegionalData
    options: PollOptions
    regional: RegionOptions

    @cached_property
    def last_result(self) -> pd.DataFrame:
        """The regions' rows at the election from which they start."""
        results = self.data.results
        rows = results[results["date"] == to_dates(self.data.base)].set_index(self.regional.region)
        return rows.drop(index=self.data.nation, errors="ignore")

    @cached_property
    def regions(self) -> tuple[str, ...]:
        return tuple(self.last_result.index)

    @cached_property
    def sizes(self) -> Floats:
        """Each region's share of all votes."""
        if self.regional.votes is None:
            return np.full(len(self.regions), 1 / len(self.regions))
        votes = self.last_result[self.regional.votes]
        for name in votes.index[~(np.isfinite(votes) & (votes > 0))]:
            raise InputError(
                f"{name} has no positive number for {self.regional.votes} on "
                f"{show(self.data.base)}. Give each region's total of votes at that election."
            )
        return np.asarray(votes / votes.sum())

    def places(self, polls: pd.DataFrame) -> Ints:
        """Each poll's region as a number. The nation comes last, and an old region is -1."""
        known = pd.Index([*self.regions, self.data.nation])
        return np.asarray(known.get_indexer(polls[self.regional.region]))

    @cached_property
    def elections(self) -> Ints:
        """The days of the last few elections, to the one from which the regions start."""
        rows = self.data.results[self.data.results[self.regional.region] != self.data.nation]
        days = np.unique(to_days(rows["date"]))
        return days[days <= self.data.base][-_MOST_ELECTIONS:]

    def shares_on(self, day: int) -> Floats:
        """The results of one day, with NaN where a party did not stand."""
        rows = self.data.results[self.data.results["date"] == to_dates(day)]
        table = rows.set_index(self.regional.region).reindex(list(self.regions))
        return np.asarray(table[list(self.options.series)].to_numpy(float).T)

    @cached_property
    def past(self) -> Floats:
        """Each of those elections' results, as angles."""
        return ANGLE.from_percent(np.stack([self.shares_on(day) for day in self.elections], axis=1))

    @cached_property
    def past_leans(self) -> Floats:
        return self.past - self.average(self.past)[..., None]

    def average(self, values: Floats) -> Floats:
        """The mean by votes over the regions that have a value, or NaN if none has."""
        weights = np.isfinite(values) * self.sizes
        total = weights.sum(axis=-1)
        return np.nansum(values * weights, axis=-1) / np.where(total > 0, total, np.nan)

    @cached_property
    def standing(self) -> Any:
        """A party stands where it last did or is now polled.

        A new one stands everywhere, unless the regions that poll it hold most of its support.
        """
        polls, stands = self.data.polls, np.isfinite(self.past[:, -1])
        places = np.arange(len(self.regions) + 1)
        shares = polls[list(self.options.series)].groupby(self.places(polls)).median()
        polled, nation = np.split(shares.reindex(places).fillna(0).to_numpy().T, [-1], axis=1)
        omitted = np.isin(places[:-1], shares.index) & (polled == 0)
        local = omitted.any(axis=1) & (polled @ self.sizes > _MOST_SUPPORT * nation[:, 0])
        stands |= (polled > 0) | (~stands.any(axis=1) & ~local)[:, None]
        for party, regions in self.regional.stands.items():
            k = self.options.series.index(find_name(party, self.options.series, "series"))
            if not regions:
                raise InputError(f"stands gives {party} no region. Name one, or drop the series.")
            regions = self.regions if regions == (EVERYWHERE,) else regions
            stands[k] = np.isin(self.regions, find_regions(regions, self.regions))
        for name in np.array(self.regions)[~stands.any(axis=0)]:
            raise InputError(f"No series stands in {name}. Add it to one in stands.")
        return stands

    @property
    def notes(self) -> tuple[str, ...]:
        """Say which parties are taken not to stand everywhere."""
        return tuple(
            f"{name} is taken to stand in only {stands.sum():,} of the regions: "
            f"{listing(np.array(self.regions)[stands], 4)}."
            + " Say otherwise with stands (--stands)."
            * (not self.regional.stands)
            for name, stands in zip(self.options.series, self.standing, strict=True)
            if not stands.all()
        )

    @cached_property
    def whole_vote(self) -> bool:
        """Whether the fitted parts leave nothing for other parties."""
        parts = [self.options.series[k] for k in self.options.joined]
        if not parts:
            return False
        if self.options.undecided == "rescale":
            return len(parts) == len(self.options.parts)
        counted, polled = (rows[parts].sum(axis=1) for rows in (self.last_result, self.data.polls))
        return bool(counted.min() >= _WHOLE_VOTE - 1 and polled.median() >= _WHOLE_VOTE)

    @cached_property
    def mirrored(self) -> bool:
        """Whether two series share the whole vote everywhere, so that one says it all."""
        parts = self.options.joined
        return self.whole_vote and len(parts) == 2 and bool(self.standing[parts].all())

    @cached_property
    def patterns(self) -> Floats:
        """(regions, patterns): the main ways in which regions differ, with a variance of 1.

        Regions are alike if the parties stood alike in them, moved alike between elections, and
        the user's columns agree. Each of those three counts equally.
        """
        leans = self.past_leans
        shifts = np.diff(leans, axis=1).reshape(-1, len(self.regions))
        columns = [_unit(self._column(name)) for name in self.regional.similar]
        groups = [leans[:, -1], shifts, *([np.vstack(columns)] if columns else [])]
        traits = np.vstack([_unit(group, _FURTHEST) for group in groups])
        _, strengths, shapes = np.linalg.svd(traits, full_matrices=False)
        kept = min(int((strengths > 0.05 * strengths[0]).sum()), _MOST_PATTERNS + len(columns))
        return _unit(shapes[: kept or 1] * strengths[: kept or 1, None]).T

    def _column(self, name: str) -> Floats:
        """A user's column as a row of numbers, or one row for each of its labels."""
        results = self.data.results
        latest = results.groupby(self.regional.region)[name].last().reindex(list(self.regions))
        numbers = as_numbers(latest)
        if latest.map(label).replace("", None).nunique() < 2:
            raise InputError(
                f"{name} is the same for every region, or blank. Drop it from similar."
            )
        if numbers.count() == (latest.map(label) != "").sum():
            return np.asarray(numbers, float)[None]
        codes, found = pd.factorize(latest.map(label).replace("", None))
        return np.where(codes < 0, np.nan, codes == np.arange(len(found))[:, None])


def _unit(traits: Floats, furthest: float = np.inf) -> Floats:
    """(traits, regions) about their means, with a mean square of 1 together. A blank is usual."""
    known = np.isfinite(traits)
    means = np.nansum(traits, axis=1, keepdims=True) / known.sum(axis=1, keepdims=True).clip(1)
    traits = np.where(known, traits - means, 0)
    if np.isfinite(furthest):
        reach = furthest * traits.std(axis=1, keepdims=True)
        return _unit(traits.clip(-reach, reach))
    return traits / max(np.sqrt(np.sum(traits**2) / traits.shape[1]), 1e-6)
