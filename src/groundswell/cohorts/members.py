"""The fits of several groups as a mapping, and their tables one under another."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from groundswell.cohorts import saved_pool
from groundswell.cohorts.columns import Coded
from groundswell.cohorts.fit import CohortFit
from groundswell.cohorts.grouping import GroupColumns, Key
from groundswell.cohorts.model import CohortModel
from groundswell.cohorts.pool import Pool
from groundswell.cohorts.specification import Specification
from groundswell.engine.posterior import Diagnostics
from groundswell.errors import NoSuchFit, listing
from groundswell.progress import progress

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, eq=False, repr=False)
class Members(Mapping[Key, CohortFit]):
    """Each group's fit, by key. `GroupFits` adds what compares and combines them."""

    grouping: GroupColumns
    fits: Mapping[Key, CohortFit]
    ungrouped: Mapping[str, int]
    failures: Mapping[Key, str] = field(default_factory=dict)
    unfitted: int = 0

    def __iter__(self) -> Iterator[Key]:
        return iter(self.fits)

    def __len__(self) -> int:
        return len(self.fits)

    def __getitem__(self, group: Key) -> CohortFit:
        return self.fits[self._key(group)]

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name.startswith("_") or hasattr(type(self), name) or not hasattr(CohortFit, name):
                return object.__getattribute__(self, name)
            raise AttributeError(
                f"Fits by group have no {name!r}. Use fits[group].{name} for one group, "
                f"fits.everyone.{name} for all together, or fits.table({name!r}) for each."
            )

    def _key(self, group: Key) -> Key:
        if (key := self.grouping.find(group)) in self.fits:
            return key
        why = "No usable row is in that group." + " fits.member(group) predicts it." * self.pooled
        why = self.failures.get(key, why)
        raise NoSuchFit(f"There is no fit for {self.grouping.describe(key)}. {why}")

    def member(self, group: Key) -> CohortFit:
        """A group's fit. If groups are pooled, it may be a level or a combination never sampled."""
        return self.fits[self.grouping.find(group, new=True)] if self.pooled else self[group]

    @property
    def pool(self) -> Pool | None:
        """The joint posterior, unless the groups were fitted apart."""
        return self.fits if isinstance(self.fits, Pool) else None

    @property
    def pooled(self) -> bool:
        """Whether the groups were fitted together."""
        return self.pool is not None

    @property
    def by(self) -> str | tuple[str, ...]:
        """The column of groups, or the crossed columns."""
        names = self.grouping.names
        return names if len(names) > 1 else names[0]

    @property
    def columns(self) -> tuple[Coded, ...]:
        """Those columns' codes and labels."""
        return self.grouping.columns

    @property
    def labels(self) -> dict[Key, str]:
        """Every group's label, by key."""
        return {key: self.grouping.label(key) for key in [*self, *self.failures]}

    @property
    def fitted(self) -> list[CohortFit]:
        """The fits that hold the cells between them: the pool's shared curves, or each group's."""
        return [self.pool.shared] if self.pool else list(self.values())

    @property
    def specification(self) -> Specification:
        """The options of the fit, or of the first where each group has its own seed."""
        return self.fitted[0].specification

    @property
    def title(self) -> str:
        """The item's name and topic, and the grouping."""
        return f"{self.fitted[0].title}, by {listing(self.grouping.names)}"

    @property
    def cells(self) -> pd.DataFrame:
        """Every group's cells."""
        return self._stack({key: fit.cells for key, fit in self.items()})

    @property
    def dropped(self) -> dict[str, int]:
        """How many rows were left out, by reason."""
        if self.pool:
            return self.pool.shared.dropped
        left_out = Counter({**self.ungrouped, "in a group that was not fitted": self.unfitted})
        return dict(sum((Counter(fit.dropped) for fit in self.values()), left_out))

    @property
    def diagnostics(self) -> Diagnostics:
        """Those of the pooled fit, or of the group with the lowest effective sample size."""
        each = (fit.diagnostics for fit in self.fitted)
        return min(each, key=lambda found: min(found.ess.values(), default=0))

    @property
    def draws(self) -> "xr.Dataset":
        """The shared curves and the departures from them or, apart, the curves along ``group``.

        A pooled group's own curves are in ``fits[group].draws``.
        """
        import xarray as xr

        each = [fit.draws for fit in self.fitted]
        if self.pool:
            arrays = saved_pool.departure_arrays(self.pool.departures, each[0].sizes["chain"])
            departures = arrays.to_dataset().transpose("chain", "draw", ...)
            return xr.merge([each[0], departures], compat="no_conflicts", join="exact")
        # Groups differ in their grids and bumps, and only labelled dimensions can be padded.
        each = [
            one.reset_coords().assign_coords({n: one[n].values for n in one.dims}) for one in each
        ]
        keys = pd.Index(list(self), name="group", tupleize_cols=False)
        return xr.concat(each, keys, join="outer")

    def to_pymc(self) -> Any:
        """The model in PyMC. Groups fitted apart have their number before each name, as ``0_``."""
        from groundswell.engine.pymc_bridge import to_pymc

        if self.pool:
            return self.pool.to_pymc()
        joined = None
        for k, fit in enumerate(self.values()):
            joined = to_pymc(CohortModel(fit.tally).model, f"{k}_", joined)
        return joined

    def table(self, name: str, *arguments: Any, **options: Any) -> pd.DataFrame:
        """Any table of a `CohortFit`, by its method's name, for every group."""
        return self._stack(self._each(lambda fit: getattr(fit, name)(*arguments, **options)))

    def split(self, table: pd.DataFrame) -> dict[Key, pd.DataFrame]:
        """Each group's rows of a table of every group."""
        parts = table.groupby(list(table.columns[: len(self.columns)]), sort=False)
        return {self.grouping.key(codes): rows for codes, rows in parts}

    def _each(self, work: Callable[[CohortFit], Any]) -> dict[Key, Any]:
        return {key: work(self.fits[key]) for key in progress(list(self), "groups")}

    def _stack(self, tables: Mapping[Key, pd.DataFrame]) -> pd.DataFrame:
        flat = [table.reset_index() if table.index.name else table for table in tables.values()]
        spare = "group" if len(self.columns) == 1 else "{}_group"
        names = [spare.format(name) if name in flat[0] else name for name in self.grouping.names]
        return with_keys(flat, names, list(map(self.grouping.codes, tables)))


def with_keys(
    tables: list[pd.DataFrame], names: Sequence[str], keys: Sequence[Sequence[Any]]
) -> pd.DataFrame:
    """Tables one under another, after columns that say which is which."""
    stacked = pd.concat([t for t in tables if len(t)] or tables, ignore_index=True)
    for place, (name, values) in enumerate(zip(names, zip(*keys, strict=True), strict=True)):
        column = pd.Index(list(values), tupleize_cols=False).repeat([len(t) for t in tables])
        stacked.insert(place, name, column)
    return stacked
