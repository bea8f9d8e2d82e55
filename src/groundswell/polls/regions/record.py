"""What a country's earlier elections say: how far its regions shift, and how its polls miss."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from groundswell.engine.arrays import Floats
from groundswell.polls import tails
from groundswell.polls.dates import to_days
from groundswell.polls.model import HOUSE
from groundswell.polls.regions.country import ANGLE, Country
from groundswell.polls.regions.options import REGIONAL_ERROR

TERM_DAYS = 4 * 365
USUAL_SHIFT = 3.0
# Of the variance of a region's polling error, the share that similar regions have in common.
SIMILAR_SHARE = 0.5

# How many elections' worth of weight each default keeps beside a country's own record.
_SHIFT_WEIGHT, _REGIONAL_WEIGHT = 1.0, 2.0
# So many regions measure an election's size of error about as well as that size varies.
_ENOUGH_REGIONS = 5


@dataclass(frozen=True)
class Miss:
    """(series,) and (series, regions) overstatements at one election, with their noise's variance.

    Both are NaN where there was no final poll.
    """

    day: int
    national: Floats
    regional: Floats
    noise: Floats


@dataclass(frozen=True, eq=False)
class Record:
    """Sizes are sds on the model's scale, and arrays run over the series and then the regions."""

    country: Country

    @cached_property
    def shift(self) -> Floats:
        """How far a region's lean moves in four years."""
        terms = np.diff(self.country.elections).clip(365) / TERM_DAYS
        squares = np.diff(self.country.past_leans, axis=1) ** 2 / terms[:, None]
        return _blended(USUAL_SHIFT, _SHIFT_WEIGHT, squares)

    @cached_property
    def regional_error(self) -> Floats:
        size, count = self.country.regional.regional_error, len(self.country.options.series)
        if size is not None or not self.misses:
            return np.full(count, REGIONAL_ERROR if size is None else size)
        squares = np.stack([miss.regional**2 - miss.noise for miss in self.misses], axis=1)
        # A region's one poll says less of its error than many polls do.
        noise = np.stack([miss.noise for miss in self.misses], axis=1)
        trust = (REGIONAL_ERROR**2 / (REGIONAL_ERROR**2 + noise)) ** 2
        return _blended(REGIONAL_ERROR, _REGIONAL_WEIGHT, squares, trust)

    @cached_property
    def national_error(self) -> Floats:
        """As in the national model: by the party's size, the amount of polling and the record."""
        country, polls = self.country, self.country.data.polls
        if (size := country.regional.national_error) is not None:
            return np.full(len(country.options.series), size)
        ended = to_days(polls["end"])
        new = [bool(np.isnan(last).all()) for last in country.past[:, -1]]
        year = polls.loc[ended > ended[-1] - 365, list(country.options.series)]
        levels = ANGLE.from_percent(year.where(year > 0).median().fillna(0).to_numpy())
        usual = np.array(list(map(tails.error_sd, levels, year.count(), new)))
        misses = np.array([miss.national for miss in self.misses]).reshape(-1, len(usual)) / usual
        # Two parties that share the vote have only one error between them.
        misses = np.delete(misses, country.options.joined[1:] * country.mirrored, axis=1)
        return usual * tails.record(misses[np.isfinite(misses)] ** 2)

    def carried(self, day: int) -> tuple[Floats, Floats]:
        """The national and the regional errors that the last miss leads one to expect on a day."""
        country = self.country
        national, regional = np.zeros(len(country.past)), np.zeros(country.standing.shape)
        if not self.misses:
            return national, regional
        miss, alike = self.misses[-1], country.patterns
        for k, size in enumerate(self.regional_error):
            seen = np.flatnonzero(np.isfinite(miss.regional[k]))
            own, errors = (1 - SIMILAR_SHARE) * size**2, miss.regional[k, seen]
            spread, shapes = own + miss.noise[k, seen], alike * size * SIMILAR_SHARE**0.5
            weighted = shapes[seen].T / spread
            precision = np.eye(len(weighted)) + weighted @ shapes[seen]
            regional[k] = shapes @ np.linalg.solve(precision, weighted @ errors)
            regional[k, seen] += own / spread * (errors - regional[k, seen])
        share = country.options.carry_over ** max((day - miss.day) / TERM_DAYS, 1)
        return share * np.nan_to_num(miss.national) * (self.national_error > 0), share * regional

    @cached_property
    def misses(self) -> list[Miss]:
        """The earlier elections that have final polls."""
        country, polls = self.country, self.country.data.earlier
        end, found = to_days(polls["end"]), []
        every = np.unique(to_days(country.data.results["date"]))
        for k, day in enumerate(country.elections):
            final = polls[every[np.searchsorted(every, end)] == day]
            if len(final):
                found.append(self._miss(int(day), final, country.past[:, k]))
        return found

    def _miss(self, day: int, polls: pd.DataFrame, result: Floats) -> Miss:
        """Each pollster counts once in each region, and the nation is one more of them."""
        country, places = self.country, self.country.places(polls)
        shares = np.nan_to_num(ANGLE.to_percent(result)) @ country.sizes
        # A national poll of a party that stands in few regions is on another scale.
        everywhere = country.sizes @ np.isfinite(result).T > 0.8
        truth = np.c_[result, np.where(everywhere, ANGLE.from_percent(shares), np.nan)]
        polled = ANGLE.from_percent(polls[list(country.options.series)].to_numpy())
        errors = pd.DataFrame(polled - truth.T[places])
        sampling = errors * 0 + 2500 / polls["sample_size"].fillna(800).to_numpy()[:, None]
        keys, wanted = [places, polls["pollster"].to_numpy()], range(truth.shape[1])
        means = errors.groupby(keys).mean().groupby(level=0).mean().reindex(wanted).to_numpy().T
        each = sampling.groupby(keys).mean() / sampling.groupby(keys).count()
        firms = (each + HOUSE.prior.typical**2).groupby(level=0)
        noise = (firms.mean() / firms.count()).reindex(wanted).to_numpy().T

        weights = np.nan_to_num(1 / (noise + np.r_[np.full(len(wanted) - 1, REGIONAL_ERROR**2), 1]))
        total = weights.sum(axis=1)
        common = np.nansum(weights * means, axis=1) / np.where(total > 0, total, np.nan)
        # The fewer the polls, the more of their average's miss was luck, which does not last.
        lasting = common * total / (total + 1 / tails.ERROR_SD**2)
        return Miss(day, lasting, means[:, :-1] - lasting[:, None], noise[:, :-1])


def _blended(usual: float, weight: float, squares: Floats, trust: Floats | float = 1.0) -> Floats:
    """The geometric mean of a usual sd and each election's, from (series, elections, regions)."""
    trust = np.nan_to_num(np.isfinite(squares) * trust)
    regions = trust.sum(axis=2)
    variance = np.nansum(squares * trust, axis=2) / regions.clip(1e-9)
    counted = regions.clip(1) - 1
    counted /= counted + _ENOUGH_REGIONS
    logs = np.log(variance.clip(usual**2 / 9)) / 2
    return np.exp((weight * np.log(usual) + (counted * logs).sum(1)) / (weight + counted.sum(1)))
