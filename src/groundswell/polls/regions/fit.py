"""A fitted regional model, and the tables that it gives."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.inference import one_thread
from groundswell.errors import InputError
from groundswell.polls.common import FittedPolls
from groundswell.polls.dates import show, to_dates, to_days
from groundswell.polls.options import PollOptions, names
from groundswell.polls.questions import PollQuestions, Side
from groundswell.polls.regions import saved
from groundswell.polls.regions.country import Country
from groundswell.polls.regions.data import (
    RegionalData,
    checked_tables,
    prepared,
    select,
)
from groundswell.polls.regions.fitting import fit_regions, fitted_series, settle
from groundswell.polls.regions.frame import Frame
from groundswell.polls.regions.options import RegionOptions, resolve_regional
from groundswell.polls.regions.places import find_regions
from groundswell.polls.regions.posterior import RegionalPosterior
from groundswell.polls.regions.text import describe
from groundswell.polls.seats.by_region import lead_table, regional_seats
from groundswell.polls.seats.forecast import Coalitions, Seats, national_seats, review_days
from groundswell.polls.seats.rules import SeatOptions
from groundswell.progress import progress
from groundswell.store.netcdf import write_fit
from groundswell.summaries import COLUMNS, LEVEL, summarise

if TYPE_CHECKING:
    import xarray as xr

    from groundswell.present.polls.regions import RegionPlots

_MOST_DAILY_ROWS, _REFIT_DRAWS = 300_000, 1000


@dataclass(frozen=True, eq=False, repr=False)
class RegionalFit(FittedPolls):
    """Opinion in every region on every day since the last election, from `fit_polls`.

    Its methods work as those of `PollFit` do. Tables have a ``region`` column, and questions take
    ``region=``, which is by default the nation.
    """

    data: RegionalData
    options: PollOptions
    regional: RegionOptions
    posterior: RegionalPosterior

    @property
    def series(self) -> tuple[str, ...]:
        return self.options.series

    @property
    def regions(self) -> tuple[str, ...]:
        """Every region of the last result, polled or not. The nation is not among them."""
        return tuple(self.posterior.regions)

    @property
    def nation(self) -> str:
        """The name under which the regions are added up."""
        return self.data.nation

    @cached_property
    def country(self) -> Country:
        return Country(self.data, self.options, self.regional)

    @property
    def polls(self) -> pd.DataFrame:
        """The polls since the last election, as they were fitted."""
        return self.data.polls.copy()

    @property
    def results(self) -> pd.DataFrame:
        """The election results that were used."""
        return self.data.results.copy()

    @property
    def notes(self) -> tuple[str, ...]:
        """What else a reader should know about how the data were treated."""
        return self.country.notes + super().notes

    def trend(
        self, *, region: Any = None, level: float = LEVEL, shared_error: bool = True
    ) -> pd.DataFrame:
        """``date, region, series, mean, sd, lower, upper``: each day, for some regions or all."""
        knots = self.posterior.days
        days = np.arange(knots[0], knots[-1] + 1)
        return self._summary(knots, days, region, level, shared_error)

    def latest(
        self,
        date: Any = None,
        *,
        region: Any = None,
        level: float = LEVEL,
        shared_error: bool = True,
    ) -> pd.DataFrame:
        """The rows of `trend` for one day."""
        day = np.array([self._day(date)])
        return self._summary(day, day, region, level, shared_error)

    def draws_on(
        self, date: Any = None, *, region: Any = None, shared_error: bool = True
    ) -> pd.DataFrame:
        """Every draw for one day and place, one column a series: 0 where it does not stand.

        With a list of regions, the columns are ``(region, series)``.
        """
        places = self._places(self.nation if region is None else region)
        shares = self._shares(self._day(date), places, shared_error).astype(float)
        columns = pd.MultiIndex.from_product([places, self.series], names=["region", "series"])
        table = pd.DataFrame(shares.transpose(2, 1, 0).reshape(-1, len(columns)), columns=columns)
        several = isinstance(region, list | tuple | pd.Index | np.ndarray)
        return (table if several else table[places[0]].rename_axis(columns=None)).rename_axis(
            "draw"
        )

    def lead(
        self, first: Side, second: Side | None = None, *, region: Any = None, **options: Any
    ) -> pd.Series:
        """`PollFit.lead`, in one region."""
        return self._in(region).lead(first, second, **options)

    def above(
        self, side: Side, threshold: float, *, region: Any = None, **options: Any
    ) -> pd.Series:
        """`PollFit.above`, in one region."""
        return self._in(region).above(side, threshold, **options)

    def change(self, since: Any, *, region: Any = None, **options: Any) -> pd.DataFrame:
        """`PollFit.change`, in one region."""
        return self._in(region).change(since, **options)

    def leaders(self, date: Any = None, *, level: float = LEVEL) -> pd.DataFrame:
        """``region, series, mean, sd, lower, upper, chance``: each part's lead over the rest."""
        parts = self.options.joined or list(range(len(self.series)))
        if len(parts) < 2:
            raise InputError(f"The fit has no other series for {self.series[0]} to lead. Fit two.")
        places = self._places(None)
        shares = self._shares(self._day(date), places, True)[parts]
        return lead_table(shares, [self.series[k] for k in parts], places, level)

    def seats(
        self,
        seats: int | str | Mapping[str, int] | pd.Series,
        *,
        date: Any = None,
        coalitions: Coalitions | None = None,
        given: Mapping[str, str] | None = None,
        **system: Unpack[SeatOptions],
    ) -> Seats:
        """The seats in every draw, by the rules of `allocate_seats`.

        Parameters
        ----------
        seats
            Each region's, as a dictionary, the name of a column of the results, or ``"one-each"``.
            One number is a house that the national vote fills.
        threshold, national_threshold
            With seats by region, percentages of the region's vote and of the nation's.
        fixed
            With seats by region, these are added to the regions'.
        coalitions
            Sides to follow in tables and figures, as ``{"Left": ["A", "B"]}``.
        given
            Regions and their winners, as for `RegionalSeats.given`.
        """
        day = self._day(date)
        if isinstance(seats, str | Mapping | pd.Series):
            found = regional_seats(self, seats, day, coalitions, system)
            return found.given(given) if given else found
        if given:
            raise InputError("given needs seats by region. Give each region's, or leave it out.")
        self._need_sizes("One national house")
        return national_seats(self, seats, day, coalitions, system)

    def as_of(self, date: Any) -> RegionalFit:
        """The fit as it would have stood on a past date since the last election."""
        day = self._day(date)
        if day < to_days(self.data.polls["end"]).min():
            raise InputError(f"No poll of this term had ended by {show(day)}. Give a later date.")
        options = replace(self.options, until=show(day))
        return _fitted(select(self.data, options, self.regional), options, self.regional)

    def history(
        self, since: Any = None, *, region: Any = None, on: Any = None, level: float = LEVEL
    ) -> pd.DataFrame:
        """The estimate as it stood, from no later poll, on 27 dates of the last year or ``since``.

        With ``on``, each row is instead that date's forecast for the day ``on``.
        """
        days, tables = review_days(self, since, self._day(on, "on")), []
        for day, posterior in zip(days, self._refits(days), strict=True):
            then = replace(self, posterior=posterior)
            table = then.latest(on or show(day), region=region, level=level)
            tables.append(table.assign(date=to_dates(day)))
        return pd.concat(tables).sort_index(kind="stable", ignore_index=True)

    def history_draws(self, dates: Sequence[Any], *, on: Any = None) -> Floats:
        """The nation's (series, dates, draws) for the day ``on``, as they stood on each date."""
        self._need_sizes("A national figure")
        refits, target = self._refits([self._day(date) for date in dates]), self._day(on, "on")
        return np.stack([each.nation(each.shares(target)) for each in refits], axis=1)

    def to_pymc(self) -> Any:
        """The same model in PyMC. With several fitted series, names start with the series' own."""
        from groundswell.polls.regions.export import to_pymc

        exported, frame, fitted = None, Frame(self.country), fitted_series(self.country)
        for k in fitted:
            prefix = f"{self.series[k]}_".replace("/", "_") if len(fitted) > 1 else ""
            with one_thread():
                exported = to_pymc(settle(frame, k).series, prefix, exported)
        return exported

    @property
    def draws(self) -> xr.Dataset:
        """The posterior, on the model's scale. `draws_on` gives shares."""
        return saved.draws(self.series, self.posterior).to_dataset()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one netCDF file, which `groundswell.load` and ArviZ open."""
        write_fit(path, *self._contents())

    def tables(self, *, level: float = LEVEL) -> dict[str, pd.DataFrame]:
        """Every table that applies to this fit, by name. A very long trend has fewer dates."""
        knots, cells = self.posterior.days, len(self.regions) * len(self.series)
        days = np.arange(knots[0], knots[-1] + 1)
        shown = days if len(days) * cells <= _MOST_DAILY_ROWS else knots
        found = {
            "latest": self.latest(level=level),
            "trend": self._summary(knots, shown, None, level, True),
            "house_effects": self.house_effects(level=level),
            "effects": self.effects(level=level),
            "scales": self.summary(level=level).reset_index(),
            "residuals": self.residuals(),
        }
        if self.options.joined:
            found["leaders"] = self.leaders(level=level)
        if self.options.history:
            found["history"] = self.history(level=level)
        return {name: table for name, table in found.items() if len(table)}

    def to_dict(self, *, level: float = LEVEL) -> dict[str, Any]:
        """The main findings, and how they were reached, as plain JSON values."""
        return self._findings("regions", level, options=saved.keywords(self.options, self.regional))

    def describe(self, *, level: float = LEVEL) -> str:
        """The latest estimates, the model, the rows used, and the checks."""
        return describe(self, level)

    @property
    def plot(self) -> RegionPlots:
        """The figures, as ``fit.plot.<name>(ax=...)``."""
        from groundswell.present.polls.regions import RegionPlots

        return RegionPlots(self)

    def _contents(self) -> tuple[str, dict[str, Any], dict[str, Any]]:
        return "regions", *saved.contents(self.data, self.options, self.regional, self.posterior)

    def _day(self, date: Any, option: str = "date") -> int:
        return PollQuestions._day(self, date, option)  # type: ignore[arg-type]

    def _need_sizes(self, what: str) -> None:
        if self.regional.votes is None:
            raise InputError(
                f"{what} needs each region's size. Refit with votes= (--votes), the column of the "
                "results that holds each region's total of votes."
            )

    def _places(self, region: Any) -> list[str]:
        """The regions asked for, or all of them, after the nation if the tables name it."""
        if region is None:
            named = self.regional.national or self.nation in set(self.polls[self.regional.region])
            return [self.nation] * bool(named and self.regional.votes) + list(self.regions)
        places = find_regions(names(region), (self.nation, *self.regions))
        if not places:
            raise InputError("region is empty. Name at least one, or leave it out.")
        if self.nation in places:
            self._need_sizes("A national figure")
        return places

    def _shares(self, day: int, places: list[str], shared_error: bool) -> Floats:
        rows = pd.Index([*self.regions, self.nation]).get_indexer(places)
        if self.nation not in places:
            return self.posterior.shares(day, shared_error, rows)
        shares = self.posterior.shares(day, shared_error)
        return np.concatenate([shares, self.posterior.nation(shares)[:, None]], axis=1)[:, rows]

    def _summary(
        self, knots: Ints, days: Ints, region: Any, level: float, shared_error: bool
    ) -> pd.DataFrame:
        """Summarise the draws at the knots, and fill in the days between."""
        places = self._places(region)
        found = [summarise(self._shares(day, places, shared_error), level) for day in knots]
        weights = np.array([np.interp(days, knots, each) for each in np.eye(len(knots))])
        stands = np.c_[self.country.standing, np.ones(len(self.series), bool)]
        place, k = np.nonzero(stands[:, pd.Index(self.regions).get_indexer(places)].T)
        labels = {
            "date": np.tile(to_dates(days), len(k)),
            "region": pd.Index(places)[place].repeat(len(days)),
            "series": pd.Index(self.series)[k].repeat(len(days)),
        }
        values = {c: np.array([each[c][k, place] for each in found]).T @ weights for c in COLUMNS}
        return pd.DataFrame(labels | {name: each.ravel() for name, each in values.items()})

    def _in(self, region: Any) -> PollQuestions:
        place = self._places(self.nation if region is None else region)
        if len(place) > 1:
            raise InputError(f"Ask of one region at a time, such as {place[0]!r}.")
        return _OnePlace(self.data, self.options, self.posterior, self, place[0])  # type: ignore[arg-type]

    def _refits(self, days: Sequence[int]) -> Iterator[RegionalPosterior]:
        """Quick fits of the last day, each from the polls that had ended by one of these."""
        last, ended = int(self.posterior.days[-1]), to_days(self.data.polls["end"])
        options = replace(self.options, method="laplace", draws=_REFIT_DRAWS, until=show(last))
        results = self.data.results[to_days(self.data.results["date"]) <= self.data.base]
        for day in progress(list(days), "dates"):
            data = replace(self.data, polls=self.data.polls[ended <= day], results=results)
            yield fit_regions(Country(select(data, options, self.regional), options, self.regional))


@dataclass(frozen=True, eq=False, repr=False)
class _OnePlace(PollQuestions):
    """A national fit's questions, asked of one place's draws."""

    fit: RegionalFit
    place: str

    def draws_on(self, date: Any = None, *, shared_error: bool = True) -> pd.DataFrame:
        return self.fit.draws_on(date, region=self.place, shared_error=shared_error)


def fit_by_region(polls: Any, series: Any, results: Any, given: Mapping[str, Any]) -> RegionalFit:
    """What `fit_polls` does when it is given a ``region``."""
    options, regional = resolve_regional(series, given)
    data = prepared(checked_tables(polls, results, options, regional), options, regional)
    return _fitted(data, options, regional)


def _fitted(data: RegionalData, options: PollOptions, regional: RegionOptions) -> RegionalFit:
    return RegionalFit(data, options, regional, fit_regions(Country(data, options, regional)))


def restore(groups: Mapping[str, xr.Dataset], specification: Mapping[str, Any]) -> RegionalFit:
    """The fit that `RegionalFit.save` wrote."""
    return RegionalFit(*saved.read(groups, specification))
