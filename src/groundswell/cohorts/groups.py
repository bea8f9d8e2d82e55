"""One fit for each group of respondents, and the differences between them."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from groundswell.cohorts import describe, saved
from groundswell.cohorts.columns import Coded
from groundswell.cohorts.estimates import accumulate
from groundswell.cohorts.fit import CohortFit, fit_tally
from groundswell.cohorts.grouping import Grouping
from groundswell.cohorts.model import CohortModel
from groundswell.cohorts.modes import tally_with_modes
from groundswell.cohorts.respondents import Screened
from groundswell.cohorts.specification import Code, plain
from groundswell.engine.posterior import Diagnostics
from groundswell.errors import GroundswellError, InputError, NoSuchFit, account, listing
from groundswell.progress import progress
from groundswell.store.netcdf import write_fit
from groundswell.summaries import LEVEL, records

if TYPE_CHECKING:
    import xarray as xr

    from groundswell.present.cohorts import GroupPlots

_MOST_GROUPS_FOR_PAIRS = 6


@dataclass(frozen=True, eq=False, repr=False)
class GroupFits(Mapping[Code, CohortFit]):
    """Independent fits by group. ``fits[1]`` or ``fits["male"]`` is that group's `CohortFit`.

    ``labels`` has every group's label by code, ``failures`` says why any could not be fitted, and
    ``ungrouped`` counts the rows in no group, by reason.
    """

    by: str
    fits: Mapping[Code, CohortFit]
    labels: Mapping[Code, str]
    failures: Mapping[Code, str]
    ungrouped: Mapping[str, int]

    def __iter__(self) -> Iterator[Code]:
        return iter(self.fits)

    def __len__(self) -> int:
        return len(self.fits)

    def __getitem__(self, group: Code) -> CohortFit:
        return self.fits[self._code(group)]

    def _code(self, group: Code) -> Code:
        found = Coded(self.by, np.empty(0, int), list(self.labels), self.labels).find(plain(group))
        if found and found[0] in self.fits:
            return found[0]
        why = self.failures[found[0]] if found else f"Choose from: {listing(self.fits)}."
        raise NoSuchFit(f"There is no fit for {self.by} = {group!r}. {why}")

    @property
    def title(self) -> str:
        """The item's name and topic, and the grouping."""
        return f"{next(iter(self.fits.values())).title}, by {self.by}"

    @property
    def plot(self) -> "GroupPlots":
        """The figures, as ``fits.plot.<name>(ax=...)``."""
        from groundswell.present.cohorts import GroupPlots

        return GroupPlots(self)

    @property
    def cells(self) -> pd.DataFrame:
        """Every group's cells."""
        return self._stack({code: fit.cells for code, fit in self.items()})

    @property
    def dropped(self) -> dict[str, int]:
        """How many rows were left out, by reason."""
        each = (Counter(fit.dropped) for fit in self.values())
        return dict(sum(each, Counter(self.ungrouped)))

    @property
    def diagnostics(self) -> Diagnostics:
        """Those of the group with the lowest effective sample size."""
        each = (fit.diagnostics for fit in self.values())
        return min(each, key=lambda found: min(found.ess.values(), default=0))

    @property
    def draws(self) -> "xr.Dataset":
        """Every group's draws, along the dimension ``group``."""
        import xarray as xr

        each = [fit.draws.reset_coords() for fit in self.values()]
        # Groups differ in their grids and bumps, and only labelled dimensions can be padded.
        each = [one.assign_coords({name: one[name] for name in one.dims}) for one in each]
        return xr.concat(each, pd.Index(list(self), name="group"), join="outer")

    def to_pymc(self) -> Any:
        """All the groups' models in one, each variable under its group's number, as ``0_...``."""
        from groundswell.engine.pymc_bridge import to_pymc

        joined = None
        for k, fit in enumerate(self.values()):
            joined = to_pymc(CohortModel(fit.tally).model, f"{k}_", joined)
        return joined

    def table(self, name: str, *arguments: Any, **options: Any) -> pd.DataFrame:
        """Any table of a `CohortFit`, by its method's name, for every group."""
        fits = self.fits.items()
        return self._stack({code: getattr(fit, name)(*arguments, **options) for code, fit in fits})

    def surface(self, **options: Any) -> pd.DataFrame:
        """Every group's surface."""
        return self.table("surface", **options)

    def summary(self, **options: Any) -> pd.DataFrame:
        """Every group's scales."""
        return self.table("summary", **options)

    def difference(
        self,
        group: Code | None = None,
        other: Code | None = None,
        *,
        of: str = "population",
        level: float = LEVEL,
        noise: bool = True,
        cumulative: bool = False,
    ) -> pd.DataFrame:
        """``group`` less ``other``, wherever both are observed.

        ``of="population"`` compares each year's populations, and ``of="surface"`` each cohort and
        year. With no groups named it gives all pairs, or for more than six groups, each against
        the first.
        """
        if of not in ("population", "surface"):
            raise InputError(f"of is {of!r}. Give 'population' or 'surface'.")
        codes = list(self.fits)
        if group is not None:
            others = codes if other is None else [self._code(other)]
            pairs = [(self._code(group), each) for each in others if each != self._code(group)]
        elif len(codes) <= _MOST_GROUPS_FOR_PAIRS:
            pairs = [(later, earlier) for earlier, later in combinations(codes, 2)]
        else:
            pairs = [(each, codes[0]) for each in codes[1:]]
        if not pairs:
            raise InputError(f"A difference needs two fitted groups; there are {listing(codes)}.")
        tables = {(a, b): _gap(self[a], self[b], of, level, noise, cumulative) for a, b in pairs}
        stacked = pd.concat(tables, names=["group", "other", None], sort=False)
        return stacked.reset_index([0, 1]).reset_index(drop=True)

    def tables(self, *, level: float = LEVEL) -> dict[str, pd.DataFrame]:
        """The main tables by name, as ``--out`` writes them."""
        each = {code: fit.tables(level=level) for code, fit in self.fits.items()}
        tables = {
            name: self._stack({code: found[name] for code, found in each.items()})
            for name in next(iter(each.values()))
        }
        if len(self) > 1:
            tables["differences"] = self.difference(level=level)
        return tables

    def to_dict(self, *, level: float = LEVEL) -> dict[str, Any]:
        """The groups' descriptions and headline tables, ready for JSON."""
        return {
            "kind": "groups",
            "by": self.by,
            "groups": {str(code): fit.to_dict(level=level) for code, fit in self.fits.items()},
            "failures": {str(code): why for code, why in self.failures.items()},
            "rows_in_no_group": dict(self.ungrouped),
            "differences": records(self.difference(level=level)) if len(self) > 1 else [],
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write every group's fit to one netCDF file, as the groups ``0/posterior`` and so on."""
        packed = [saved.pack(fit) for fit in self.fits.values()]
        groups = {
            f"{k}/{name}": data for k, each in enumerate(packed) for name, data in each[0].items()
        }
        about = {
            "by": self.by,
            "fits": [[code, each[1]] for code, each in zip(self.fits, packed, strict=True)],
            "labels": list(self.labels.items()),
            "failures": list(self.failures.items()),
            "ungrouped": self.ungrouped,
        }
        write_fit(path, "groups", groups, about)

    def _repr_html_(self) -> str:
        from groundswell.present.report.folder import notebook_card

        return notebook_card(self)

    def __repr__(self) -> str:
        return self.describe()

    def describe(self, *, level: float = LEVEL) -> str:
        """The text that printing the fits shows."""
        parts = [
            f"== {self.by} = {self.labels[code]} ==\n{fit.describe(level=level)}"
            for code, fit in self.fits.items()
        ]
        facts = {"In no group": account(self.ungrouped)}
        if self.failures:
            facts["Not fitted"] = " ".join(
                f"{self.by} = {self.labels[code]}: {why}" for code, why in self.failures.items()
            )
        return "\n\n".join([*parts, describe.lay_out(facts)])

    def _stack(self, tables: Mapping[Code, pd.DataFrame]) -> pd.DataFrame:
        flat = {code: t.reset_index() if t.index.name else t for code, t in tables.items()}
        name = "group" if self.by in next(iter(flat.values())) else self.by
        stacked = pd.concat(flat, names=[name, None], sort=False)
        return stacked.reset_index(0).reset_index(drop=True)


def _gap(
    one: CohortFit, other: CohortFit, of: str, level: float, noise: bool, cumulative: bool
) -> pd.DataFrame:
    places = [fit._domain[0] * 10_000 + fit._domain[1] for fit in (one, other)]
    cohort, year = np.divmod(np.intersect1d(places[0], places[1]), 10_000)
    years = np.intersect1d(one.curves.grids["year"], other.curves.grids["year"])
    keys = {"year": years} if of == "population" else {"cohort": cohort, "year": year}
    if not len(keys["year"]):
        return one._differences(keys, np.empty((0, 1, 2)), level)
    if of == "population":
        ends = [fit._population(years, noise, cumulative) for fit in (one, other)]
        return one._differences(keys, ends[0] - ends[1], level)
    mine, theirs = (fit._draws_at(cohort, year, None, noise) for fit in (one, other))

    def part(run: slice) -> pd.DataFrame:
        draws = accumulate(mine(run) - theirs(run), cumulative)
        return one._differences({name: at[run] for name, at in keys.items()}, draws, level)

    return pd.concat(one.curves.in_runs(len(year), part), ignore_index=True)


def fit_groups(screened: Screened, by: str) -> GroupFits:
    """Fit every group. One that fails is recorded, and the others go on."""
    grouping, fits, errors = Grouping(screened, by), {}, {}
    for code in progress(grouping.labels, "groups"):
        try:
            respondents = grouping.alone(code)
            fits[code] = fit_tally(tally_with_modes(screened, respondents), respondents)
        except GroundswellError as error:
            errors[code] = error
    if not fits:
        code, first = next(iter(errors.items()))
        raise type(first)(f"No group of {by!r} could be fitted. For {code}: {first}")
    failures = {code: str(error) for code, error in errors.items()}
    return GroupFits(str(grouping.column.name), fits, grouping.labels, failures, grouping.ungrouped)


def restore(groups: Mapping[str, "xr.Dataset"], about: Mapping[str, Any]) -> GroupFits:
    """The fits that `GroupFits.save` wrote."""
    fits = {}
    for k, (code, each) in enumerate(about["fits"]):
        own = {name.removeprefix(f"{k}/"): data for name, data in groups.items()}
        fits[code] = CohortFit(*saved.unpack(own, each))
    labels, failures = dict(about["labels"]), dict(about["failures"])
    return GroupFits(about["by"], fits, labels, failures, about["ungrouped"])
