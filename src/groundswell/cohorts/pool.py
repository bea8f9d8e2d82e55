"""Pooled groups: one joint posterior, from which each group's fit is made when it is asked for."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import compress, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from groundswell.cohorts import saved_pool
from groundswell.cohorts.backtest import earlier_cells
from groundswell.cohorts.cells import Cells, Tally
from groundswell.cohorts.departures import Departures
from groundswell.cohorts.estimates import accumulate
from groundswell.cohorts.fit import CohortFit, fit_tally
from groundswell.cohorts.fitting import PooledRespondents
from groundswell.cohorts.grouping import GroupColumns, Grouping, Key
from groundswell.cohorts.merging import merged
from groundswell.cohorts.modes import tally_with_modes
from groundswell.cohorts.pooled_model import PooledModel
from groundswell.cohorts.population import Population, sample_populations
from groundswell.cohorts.respondents import Respondents, Screened
from groundswell.cohorts.spans import Ages
from groundswell.engine.arrays import Floats, Ints
from groundswell.errors import InputError
from groundswell.store.netcdf import write_fit

# A group's curves take about 5 MB for each predictor, so only the latest few are kept.
_KEPT = 16
# What was dear to work out from the others' curves is kept too, up to this many bytes.
_WORKED_OUT, _MOST_BYTES = ("_all_steps", "_cell_means"), 350_000_000


class Rows(NamedTuple):
    """What became of one group's rows, as `Tally` counts them."""

    observations: int = 0
    used: int = 0
    dropped: Mapping[str, int] = {}


@dataclass(frozen=True, eq=False, repr=False)
class Pool(Mapping[Key, CohortFit]):
    """The groups of one pooled fit.

    Attributes
    ----------
    shared
        The curves that all groups share, with every group's cells.
    sampled
        The rows of each group that has any, in the order of ``cells.group``.
    populations
        Whom each group's estimates are for. Groups outside the sample may be here too.
    """

    columns: GroupColumns
    shared: CohortFit
    departures: Departures
    sampled: Mapping[Key, Rows]
    populations: Mapping[Key, Population]

    @classmethod
    def of(cls, grouping: Grouping) -> "Pool":
        """Fit a survey's groups together."""
        respondents, keys = grouping.together()
        whole = tally_with_modes(grouping.screened, respondents)
        rows = _count_rows(grouping, respondents, whole, keys)
        return cls.fitted(grouping.columns, whole, rows, respondents)

    @classmethod
    def fitted(
        cls,
        columns: GroupColumns,
        whole: Tally,
        sampled: Mapping[Key, Rows],
        respondents: Respondents | None = None,
    ) -> "Pool":
        """Fit cells that are already tallied."""
        curves, departures, diagnostics = _model(columns, whole, sampled).draw()
        shared = CohortFit(whole, curves, diagnostics, respondents=respondents)
        people = sample_populations(_by_group(whole.points, len(sampled)))
        return cls(columns, shared, departures, sampled, dict(zip(sampled, people, strict=True)))

    def __iter__(self) -> Iterator[Key]:
        return iter(self.populations)

    def __len__(self) -> int:
        return len(self.populations)

    def __contains__(self, key: object) -> bool:
        return key in self.populations

    def __getitem__(self, key: Key) -> "PooledFit":
        """Any group's fit, whether or not the sample has the group."""
        recent, shelf = self._memory
        recent[key] = fit = recent.pop(key) if key in recent else self._member(key)
        vars(fit).update(shelf.pop(key, {}))
        if len(recent) > max(_KEPT // fit.curves.kind.predictors, 2):
            oldest = recent.pop(next(iter(recent)))
            found = {name: value for name, value in vars(oldest).items() if name in _WORKED_OUT}
            if "_all_steps" in found:
                held = 1 + sum("_all_steps" in each for each in shelf.values())
                if held * 2 * found["_all_steps"][0].nbytes > _MOST_BYTES:
                    del found["_all_steps"]
            shelf[oldest.key] = found
        return fit

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in self.__dataclass_fields__}

    @cached_property
    def _memory(self) -> tuple[dict[Key, "PooledFit"], dict[Key, dict[str, Any]]]:
        """The latest groups' fits, the oldest first, and what the others had worked out."""
        return {}, {}

    @cached_property
    def cells(self) -> dict[Key, Cells]:
        """The cells of each sampled group."""
        each = _by_group(self.shared.tally.cells, len(self.sampled))
        return dict(zip(self.sampled, each, strict=True))

    def _member(self, key: Key) -> "PooledFit":
        whole, rows = self.shared.tally, self.sampled.get(key, Rows())
        cells = self.cells.get(key) or whole.cells.take(slice(0))
        years, waves = np.unique(cells.year), np.unique(whole.cells.year)
        note = f"This is {self.columns.describe(key)}, one of {len(self.sampled):,} pooled groups."
        if not len(years):
            note = f"Nobody with {self.columns.describe(key)} answered, so all is predicted."
        elif years[0] > waves[0] or years[-1] < waves[-1]:
            note += (
                f" Its estimates outside {years[0]} to {years[-1]} are predicted from the others."
            )
        own = replace(
            whole,
            cells=cells,
            **rows._asdict(),
            notes=(note, *whole.notes),
            cluster_sd=self.cluster_sd(cells),
            by_mode=None,
        )
        curves = self.departures.curves(self.shared.curves, self.columns.codes(key))
        people = self.populations.get(key) or self.shared._people
        return PooledFit(own, curves, self.shared.diagnostics, people, pool=self, key=key)

    def cluster_sd(self, cells: Cells) -> tuple[float, ...]:
        """`Tally.cluster_sd` for the waves that these cells have."""
        whole = self.shared.tally
        has = np.isin(np.unique(whole.cells.year), cells.year)
        return tuple(compress(whole.cluster_sd, has))

    def refitted(self, whole: Tally) -> "Pool":
        """The same model of other cells of the same groups."""
        return self.fitted(self.columns, whole, self.sampled)

    @cached_property
    def until(self) -> Callable[[int], "Pool"]:
        """From a year to the fit of the surveys up to it, which all groups' backtests share."""
        return lru_cache(8)(lambda year: self.refitted(earlier_cells(self.shared.tally, year)))

    @cached_property
    def mode_findings(self) -> list[str]:
        """What a change of mode does to the whole sample, fitted without its groups."""
        whole = self.shared.tally
        found = list(whole.mode_notes)
        if whole.by_mode:
            found = fit_tally(
                replace(merged([whole]), by_mode=merged([whole.by_mode]))
            ).mode_findings()
        return [f"In the whole sample: {first}" for first in found[:1]] + found[1:]

    @cached_property
    def mode_adjusted(self) -> "Pool | None":
        """The same groups adjusted for the survey's mode, where the file has one that matters."""
        if (by_mode := self.shared.tally.by_mode) is None:
            return None
        return replace(self.refitted(by_mode), populations=self.populations)

    def to_pymc(self) -> Any:
        """The joint model."""
        return _model(self.columns, self.shared.tally, self.sampled).to_pymc()

    def save(self, path: str | os.PathLike[str], **about: Any) -> None:
        """Write the shared curves once, and each level's departure as a few coefficients."""
        groups, described = saved_pool.pack(self.shared, self.departures, self.populations)
        sampled = [[key, *rows] for key, rows in self.sampled.items()]
        described |= {"columns": saved_pool.pack_columns(self.columns), "sampled": sampled}
        write_fit(path, "groups", groups, described | about)

    @classmethod
    def restore(cls, groups: Mapping[str, Any], about: Mapping[str, Any]) -> "Pool":
        """What `save` wrote."""
        shared, departures, populations = saved_pool.unpack(groups, about)
        sampled = {saved_pool.as_key(key): Rows(*rows) for key, *rows in about["sampled"]}
        columns = saved_pool.unpack_columns(about["columns"])
        return cls(columns, CohortFit(*shared), departures, sampled, populations)


@dataclass(frozen=True, eq=False, repr=False)
class PooledFit(CohortFit):
    """One group of a pooled fit. To refit, export or save it takes all the groups."""

    pool: Pool = field(kw_only=True)
    key: Key = field(kw_only=True)

    @property
    def title(self) -> str:
        return f"{super().title}, for {self.pool.columns.describe(self.key)}"

    @cached_property
    def mode_adjusted(self) -> CohortFit | None:
        """This group in the fit of all, adjusted for a mode that matters."""
        adjusted = self.pool.mode_adjusted
        return None if adjusted is None else adjusted[self.key]

    def mode_findings(self) -> list[str]:
        """What a change of mode does to the whole sample's findings."""
        return self.pool.mode_findings

    def to_pymc(self) -> Any:
        """The model of all the groups in PyMC. It needs the ``pymc`` extra."""
        return self.pool.to_pymc()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one netCDF file, which opens as this group. It holds all the groups."""
        self.pool.save(path, member=self.key)

    @cached_property
    def _surface_curves(self) -> dict[str, Floats]:
        # The surface is shared, so every group divides it among the curves in the same way.
        return self.pool.shared._surface_curves

    @property
    def _reference_points(self) -> Cells:
        return self.tally.points if len(self.tally.cells.year) else self.pool.shared.tally.points

    @property
    def _waves(self) -> Ints:
        return self.pool.shared._waves

    def _population(
        self, years: Ints, noise: bool, cumulative: bool, ages: Ages | None = None
    ) -> Floats:
        # Gaps, everyone and the mix all ask for each group's whole trend, which is then kept.
        if noise and ages is None and np.array_equal(years, self._years):
            return accumulate(self._all_steps[0], cumulative)
        return super()._population(years, noise, cumulative, ages)

    def _until(self, year: int) -> CohortFit:
        return self.pool.until(year)[self.key]

    def _respondents(self, survey: pd.DataFrame | None) -> PooledRespondents:
        pool, keys = self.pool, list(self.pool.sampled)
        if survey is None:
            everyone = pool.shared._respondents(None)
        else:
            screened = Screened(survey, self.specification)
            everyone, found = Grouping(screened, pool.columns.names, pooled=True).together()
            if found != keys:
                raise InputError("That survey has other groups than the fit. Pass the one fitted.")
        return PooledRespondents(
            **vars(everyone),
            group=keys.index(self.key) if self.key in keys else -1,
            fit=lambda whole: pool.refitted(whole)[self.key],
        )


def _model(columns: GroupColumns, whole: Tally, sampled: Mapping[Key, Rows]) -> PooledModel:
    return PooledModel(whole, columns.names, [columns.codes(key) for key in sampled])


def _by_group(cells: Cells, groups: int) -> list[Cells]:
    ends = np.searchsorted(cells.group, np.arange(groups + 1))
    return [cells.take(slice(*run)) for run in pairwise(ends)]


def _count_rows(
    grouping: Grouping, respondents: Respondents, whole: Tally, keys: Sequence[Key]
) -> dict[Key, Rows]:
    rows, dropped = respondents.rows, grouping.dropped()
    # A ready count is two rows.
    rows = rows.take(np.unique(rows.position, return_index=True)[1])
    places = rows.cohort * 10_000 + whole.year_map(rows.year)
    kept = np.isin(places, whole.cells.cohort * 10_000 + whole.cells.year)
    usable, used = (
        np.bincount(group, minlength=len(keys)) for group in (rows.group, rows.group[kept])
    )
    small = f"in cells of fewer than {whole.specification.min_cell}"
    return {
        key: Rows(before, after, dropped[key] | ({small: before - after} if before > after else {}))
        for key, before, after in zip(keys, usable.tolist(), used.tolist(), strict=True)
    }
