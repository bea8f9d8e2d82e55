"""A fit for each group of respondents, pooled or apart, and the differences between them."""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from itertools import combinations
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from groundswell.cohorts import describe, describe_groups, saved, saved_pool
from groundswell.cohorts.columns import Columns
from groundswell.cohorts.combined import CombinedFit
from groundswell.cohorts.fit import CohortFit, fit_tally
from groundswell.cohorts.gaps import Gaps
from groundswell.cohorts.grouping import GroupColumns, Grouping, Key, without_rows
from groundswell.cohorts.members import Members, with_keys
from groundswell.cohorts.modes import tally_with_modes
from groundswell.cohorts.pool import Pool
from groundswell.cohorts.selection import Selection
from groundswell.cohorts.spans import Ages
from groundswell.errors import GroundswellError, InputError, listing
from groundswell.progress import progress
from groundswell.store.netcdf import write_fit
from groundswell.summaries import LEVEL, records

if TYPE_CHECKING:
    import xarray as xr

    from groundswell.present.cohorts import GroupPlots

_MOST_GROUPS_FOR_PAIRS = 6


class GroupFits(Members):
    """Fits by group. ``fits[1]``, ``fits["male"]`` or ``fits[1, 5]`` is a group's `CohortFit`.

    Attributes
    ----------
    failures, unfitted
        Why any group could not be fitted, and how many rows those have. Pooled groups never fail.
    ungrouped
        The rows in no group, by reason.
    """

    @property
    def plot(self) -> "GroupPlots":
        """The figures, as ``fits.plot.<name>(ax=...)``."""
        from groundswell.present.cohorts import GroupPlots

        return GroupPlots(self)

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
        return with_keys(tables, ["group", "other"], pairs)

    @cached_property
    def everyone(self) -> CombinedFit:
        """All the groups together, by ``population=`` or else by their weights in the sample."""
        return self.combine()

    @cached_property
    def misfit(self) -> str | None:
        """If the model does not fit its data: where it misses most, and what to fit instead."""
        if self.pool and self.everyone.misfit:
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
        if not chosen.mix and not self[next(iter(self))]._people.counted:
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


def fit_groups(grouping: Grouping) -> GroupFits:
    """Fit the groups together, or apart. Then one that fails is recorded, and the others go on."""
    if grouping.pooled:
        return GroupFits(grouping.columns, Pool.of(grouping), grouping.ungrouped)
    fits, errors, unfitted = {}, {}, 0
    for place, key in enumerate(progress(grouping.labels, "groups")):
        try:
            respondents = grouping.alone(key)
            fits[key] = fit_tally(tally_with_modes(grouping.screened, respondents), respondents)
        except GroundswellError as error:
            errors[key] = error
            unfitted += int(np.count_nonzero(grouping.index == place))
    if not fits:
        key, first = next(iter(errors.items()))
        by = listing(map(repr, grouping.columns.names))
        raise type(first)(f"No group of {by} could be fitted. For {key}: {first}")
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
