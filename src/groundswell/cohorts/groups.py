"""A fit for each group of respondents, pooled or apart, and the differences between them."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import combinations
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from groundswell.cohorts import describe, describe_groups, saved, saved_pool
from groundswell.cohorts.columns import Coded, Columns
from groundswell.cohorts.combined import CombinedFit
from groundswell.cohorts.fit import CohortFit, fit_tally
from groundswell.cohorts.gaps import Gaps
from groundswell.cohorts.grouping import GroupColumns, Grouping, Key, without_rows
from groundswell.cohorts.model import CohortModel
from groundswell.cohorts.modes import tally_with_modes
from groundswell.cohorts.pool import Pool
from groundswell.cohorts.respondents import Screened
from groundswell.cohorts.selection import Selection
from groundswell.cohorts.spans import Ages
from groundswell.cohorts.specification import Specification
from groundswell.engine.posterior import Diagnostics
from groundswell.errors import GroundswellError, InputError, NoSuchFit, listing
from groundswell.progress import progress
from groundswell.store.netcdf import write_fit
from groundswell.summaries import LEVEL, records

if TYPE_CHECKING:
    import xarray as xr

    from groundswell.present.cohorts import GroupPlots

_MOST_GROUPS_FOR_PAIRS = 6


@dataclass(frozen=True, eq=False, repr=False)
class GroupFits(Mapping[Key, CohortFit]):
    """Fits by group. ``fits[1]``, ``fits["male"]`` or ``fits[1, 5]`` is a group's `CohortFit`.

    Attributes
    ----------
    failures, unfitted
        Why any group could not be fitted, and how many rows those have. Pooled groups never fail.
    ungrouped
        The rows in no group, by reason.
    """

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
    def plot(self) -> "GroupPlots":
        """The figures, as ``fits.plot.<name>(ax=...)``."""
        from groundswell.present.cohorts import GroupPlots

        return GroupPlots(self)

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

    def surface(self, **options: Any) -> pd.DataFrame:
        """Every group's surface."""
        return self.table("surface", **options)

    def summary(self, *, level: float = LEVEL) -> pd.DataFrame:
        """The pooled model's scales or, apart, every group's."""
        if self.pool:
            return self.pool.shared.summary(level=level).reset_index()
        return self.table("summary", level=level)

    def predict(self, rows: pd.DataFrame, **options: Any) -> pd.DataFrame:
        """As `CohortFit.predict`, each row from its own group, under the same index.

        A row gets NaN if its group is blank or could not be fitted. Pooled groups also predict a
        combination of known levels that the sample lacks.
        """
        keys = self.grouping.of_rows(Columns(rows, self.specification.missing, strict=False))
        known = {key: at for key, at in keys.items() if self.pooled or key in self.fits}
        rest = np.setdiff1d(np.arange(len(rows)), np.concatenate([[], *known.values()]))
        by_position = rows.reset_index(drop=True)
        # Without a year, a row is blank in any fit.
        blank = pd.DataFrame({"year": np.nan, "age": np.nan}, index=rest.astype(int))
        parts = [self.fits[k].predict(by_position.iloc[at], **options) for k, at in known.items()]
        parts += [self.fitted[0].predict(blank, **options)] if len(rest) or not parts else []
        table = pd.concat(parts).sort_index(kind="stable")
        return table.set_axis(rows.index[table.index])

    def difference(
        self,
        group: Key | None = None,
        other: Key | None = None,
        *,
        of: Literal["population", "age", "cohort", "surface"] = "population",
        ages: Ages | None = None,
        year: int | None = None,
        width: int = 10,
        level: float = LEVEL,
        noise: bool = True,
        cumulative: bool = False,
    ) -> pd.DataFrame:
        """``group`` less ``other``, within each draw, wherever both have estimates.

        With no groups named it gives all pairs or, beyond six groups, each against the first.

        Parameters
        ----------
        of
            ``"population"`` compares each year's populations, or their ``ages``, such as
            ``(18, 29)``. ``"age"`` compares each age in one ``year``, by default the latest.
            ``"cohort"`` compares each ``width`` years of birth in each year, and ``"surface"``
            each cohort and year.
        """
        gap, keys = Gaps(of, ages, year, width, level, noise, cumulative).between(), list(self)
        if group is not None or other is not None:
            ones, others = (keys if each is None else [self._key(each)] for each in (group, other))
            pairs = [(one, another) for one in ones for another in others if one != another]
        elif len(keys) <= _MOST_GROUPS_FOR_PAIRS:
            pairs = [(later, earlier) for earlier, later in combinations(keys, 2)]
        else:
            pairs = [(each, keys[0]) for each in keys[1:]]
        if not pairs:
            raise InputError(f"A difference needs two fitted groups; there are {listing(keys)}.")
        tables = [gap(self.fits[a], self.fits[b]) for a, b in progress(pairs, "differences")]
        return _with_keys(tables, ["group", "other"], pairs)

    @cached_property
    def everyone(self) -> CombinedFit:
        """All the groups together, by ``population=`` or else by their weights in the sample."""
        return self.combine()

    @property
    def misfit(self) -> str | None:
        """If the model does not fit its data: where it misses most, and what to fit instead."""
        if self.pool:
            return self.everyone.misfit
        found = (f"{self.grouping.describe(k)}: {f.misfit}" for k, f in self.items() if f.misfit)
        return next(found, None)

    def combine(self, groups: Iterable[Key] | None = None, /, **levels: Any) -> CombinedFit:
        """Some groups together, by a list of keys or by levels: ``combine(region=[5, 6])``."""
        return CombinedFit.of(Selection.of(self, groups, levels))

    def decompose(
        self,
        start: int | None = None,
        end: int | None = None,
        *,
        yearly: bool = False,
        level: float = LEVEL,
        noise: bool = True,
        cumulative: bool = False,
    ) -> pd.DataFrame:
        """Everyone's change as ``within_cohorts``, ``replacement`` and ``composition``.

        The last is due to the changing mix of groups. See `CombinedFit.composition`.
        """
        options: dict[str, Any] = {"level": level, "noise": noise, "cumulative": cumulative}
        return self.everyone.composition(start, end, yearly=yearly, **options)

    def tables(self, *, level: float = LEVEL) -> dict[str, pd.DataFrame]:
        """The main tables by name, as ``--out`` writes them."""
        each = self._each(lambda fit: fit.tables(level=level))
        tables = {
            name: self._stack({key: found.pop(name) for key, found in each.items()})
            for name in list(next(iter(each.values())))
        }
        tables["summary"] = self.summary(level=level)
        if len(self) > 1:
            tables["differences"] = self.difference(level=level)
        return tables | self._together(level)

    def _together(self, level: float) -> dict[str, pd.DataFrame]:
        """The tables of all groups together, which ``population=`` and ``mix=`` add."""
        chosen = self.specification
        if not chosen.mix and not self.fits[next(iter(self))]._people.counted:
            return {}
        trend = partial(self.everyone.population_trend, level=level)
        tables = {"everyone": trend(), "composition": self.decompose(level=level)}
        tables |= {"held_mix": trend(mix=chosen.mix)} if chosen.mix else {}
        asked = self.everyone._asked_for(level)
        return tables | {f"everyone_{name}": table for name, table in asked.items()}

    def to_dict(self, *, level: float = LEVEL) -> dict[str, Any]:
        """The groups' descriptions and headline tables, ready for JSON."""
        groups = self._each(lambda fit: fit.to_dict(level=level))
        return {
            "kind": "groups",
            "by": self.by,
            "pooled": self.pooled,
            "misfit": self.misfit,
            "groups": {str(key): each for key, each in groups.items()},
            "failures": {str(key): why for key, why in self.failures.items()},
            "rows_in_no_group": dict(self.ungrouped),
            "rows_dropped": self.dropped,
            "differences": records(self.difference(level=level)) if len(self) > 1 else [],
            **{name: records(table) for name, table in self._together(level).items()},
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one netCDF file. Groups fitted apart are in ``0/posterior`` and so on."""
        self._save(path)

    def _save(self, path: str | os.PathLike[str], **more: Any) -> None:
        if self.pool:
            return self.pool.save(path, ungrouped=self.ungrouped, **more)
        packed = [saved.pack(fit) for fit in self.values()]
        groups = {
            f"{k}/{name}": data for k, each in enumerate(packed) for name, data in each[0].items()
        }
        about = {
            "columns": saved_pool.pack_columns(self.grouping),
            "fits": [[key, each[1]] for key, each in zip(self, packed, strict=True)],
            "failures": list(self.failures.items()),
            "unfitted": self.unfitted,
            "ungrouped": self.ungrouped,
        }
        write_fit(path, "groups", groups, about | more)

    def _repr_html_(self) -> str:
        from groundswell.present.report.folder import notebook_card

        return notebook_card(self)

    def __repr__(self) -> str:
        return self.describe()

    def describe(self, *, level: float = LEVEL) -> str:
        """The text that printing the fits shows."""
        if self.pool:
            facts = describe_groups.pooled_facts(self.pool)
            text = describe_groups.pooled_text(self.pool, self.title, facts, level)
        else:
            text = describe_groups.separate_text(
                self.grouping, self.fits, self.failures, self.ungrouped, level
            )
        if self.pool and self.misfit:
            warning = describe.lay_out({"Warning": self.misfit})
            text = text.replace("\n\n", f"\n\n{warning}\n\n", 1)
        return "\n\n".join([text, *describe.asked_for(self._together(level))])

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
        return _with_keys(flat, names, list(map(self.grouping.codes, tables)))


def _with_keys(
    tables: list[pd.DataFrame], names: Sequence[str], keys: Sequence[Sequence[Any]]
) -> pd.DataFrame:
    """Tables one under another, after columns that say which is which."""
    stacked = pd.concat([t for t in tables if len(t)] or tables, ignore_index=True)
    for place, (name, values) in enumerate(zip(names, zip(*keys, strict=True), strict=True)):
        column = pd.Index(list(values), tupleize_cols=False).repeat([len(t) for t in tables])
        stacked.insert(place, name, column)
    return stacked


def fit_groups(screened: Screened, by: str | Sequence[str], pool: bool) -> GroupFits:
    """Fit the groups together, or apart. Then one that fails is recorded, and the others go on."""
    grouping = Grouping(screened, by)
    if pool:
        return GroupFits(grouping.columns, Pool.of(grouping), grouping.ungrouped)
    fits, errors, unfitted = {}, {}, 0
    for place, key in enumerate(progress(grouping.labels, "groups")):
        try:
            respondents = grouping.alone(key)
            fits[key] = fit_tally(tally_with_modes(screened, respondents), respondents)
        except GroundswellError as error:
            errors[key] = error
            unfitted += int(np.count_nonzero(grouping.index == place))
    if not fits:
        key, first = next(iter(errors.items()))
        raise type(first)(f"No group of {by!r} could be fitted. For {key}: {first}")
    failures = {key: str(error) for key, error in errors.items()}
    return GroupFits(grouping.columns, fits, grouping.ungrouped, failures, unfitted)


def one_column(name: str, labels: Mapping[Any, str]) -> GroupColumns:
    """A column of groups, from every group's label by code."""
    named = {code: label for code, label in labels.items() if label != str(code)}
    return GroupColumns((without_rows(name, labels, named),))


def restore(groups: Mapping[str, "xr.Dataset"], about: Mapping[str, Any]) -> GroupFits | CohortFit:
    """The fits that `GroupFits.save` wrote, or the group or combination that saved itself."""
    if combined := about.get("combined"):
        fits: Any = restore(groups, {**about, "combined": None})
        keys = tuple(map(saved_pool.as_key, combined["groups"]))
        return CombinedFit.of(Selection(fits, keys, combined["name"]))
    if "shared" in about:
        pool = Pool.restore(groups, about)
        if "member" in about:
            return pool[saved_pool.as_key(about["member"])]
        return GroupFits(pool.columns, pool, about["ungrouped"])
    fits = {}
    for k, (key, each) in enumerate(about["fits"]):
        own = {n.removeprefix(f"{k}/"): data for n, data in groups.items() if n.startswith(f"{k}/")}
        fits[saved_pool.as_key(key)] = CohortFit(*saved.unpack(own, each))
    # Version 1 had one column.
    columns = (
        one_column(about["by"], dict(about["labels"]))
        if "by" in about
        else saved_pool.unpack_columns(about["columns"])
    )
    failures = {saved_pool.as_key(key): why for key, why in about["failures"]}
    return GroupFits(columns, fits, about["ungrouped"], failures, about.get("unfitted", 0))
