"""Which groups are taken together, and whom each of them stands for."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from groundswell.cohorts.census import NOBODY, Census
from groundswell.cohorts.fit import CohortFit
from groundswell.cohorts.grouping import MOST_GROUPS, GroupColumns, Key
from groundswell.cohorts.population import Population, sample_populations
from groundswell.cohorts.specification import plain
from groundswell.errors import InputError, listing
from groundswell.names import find_name
from groundswell.options import several

if TYPE_CHECKING:
    from groundswell.cohorts.groups import GroupFits


@dataclass(frozen=True, eq=False)
class Selection:
    """Some groups of a `GroupFits`. Their fits are made on demand, since there may be hundreds.

    ``name`` says whom they are, and is empty for everyone.
    """

    fits: "GroupFits"
    keys: tuple[Key, ...]
    name: str = ""

    @classmethod
    def of(
        cls, fits: "GroupFits", groups: Iterable[Key] | None, levels: Mapping[str, Any]
    ) -> "Selection":
        """The groups that are listed, or all, less those without the levels of some columns."""
        grouping, keys, names = fits.grouping, list(fits), []
        if groups is not None:
            crossed = len(grouping.columns) > 1 and isinstance(groups, tuple)
            one = crossed and not any(isinstance(each, tuple | list) for each in groups)
            listed: Any = [groups] if one else several("groups", groups)
            keys = list(dict.fromkeys(map(fits._key, listed)))
            names.append(listing((f"({grouping.describe(key)})" for key in keys), 4))
        for name, wanted in levels.items():
            place = grouping.names.index(find_name(name, grouping.names, "column of groups"))
            column = grouping.columns[place]
            codes = [column.require(plain(each), "a level")[0] for each in several(name, wanted)]
            keys = [key for key in keys if grouping.codes(key)[place] in codes]
            names.append(f"{column.name} = {' or '.join(map(column.label, codes))}")
        if not keys:
            raise InputError(f"No group has {', '.join(names) or 'been named'}. Choose others.")
        return cls(fits, tuple(keys), ", ".join(names))

    def __len__(self) -> int:
        return len(self.keys)

    def __iter__(self) -> Iterator[CohortFit]:
        """Each group's fit, with populations of the same years and ages, in the same units."""
        for key in self.keys:
            fit = self.fits.fits[key]
            yield fit if fit.population else replace(fit, population=self._sampled[key])

    @cached_property
    def _sampled(self) -> dict[Key, Population]:
        """The populations of groups that were fitted apart, which know only their own cells."""
        tallies = [fit.tally for fit in self.fits.values()]
        if any(tally.weights_apart for tally in tallies):
            raise InputError(
                "Release 0.1.0 saved these groups without their weights in the whole sample, so "
                "they cannot be taken together. Fit them again."
            )
        found = sample_populations([tally.cells for tally in tallies])
        return dict(zip(self.fits, found, strict=True))

    def until(self, year: int) -> "Selection":
        """The same groups, fitted to the surveys up to a year."""
        if pool := self.fits.pool:
            earlier: Any = pool.until(year)
        else:
            earlier = {key: fit._until(year) for key, fit in self.fits.items()}
        keys = tuple(key for key in self.keys if key in earlier)
        return Selection(replace(self.fits, fits=earlier), keys, self.name)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write all the groups, and which of them these are."""
        self.fits._save(path, combined={"groups": self.keys, "name": self.name})


def with_counts(fits: "GroupFits", census: Census) -> "GroupFits":
    """The same fits, each for its own people in a population, and the groups that only it has."""
    grouping, grids = fits.grouping, [fit.curves.grids for fit in fits.fitted]
    years, ages = (
        np.unique(np.concatenate([each[axis] for each in grids])) for axis in ("year", "age")
    )
    found = census.populations(years, ages)
    nobody = found.pop(NOBODY)
    counted = {grouping.key(codes): people for codes, people in found.items()}
    empty = 2 * nobody.counts.sum()
    unsampled = [
        key for key in counted if key not in fits.fits and counted[key].counts.sum() > empty
    ]
    populations = {key: counted.get(key, nobody) for key in [*fits, *unsampled]}
    if len(populations) > MOST_GROUPS:
        raise InputError(
            f"The population and the sample have {len(populations):,} groups between them, and "
            f"the limit is {MOST_GROUPS}. Merge some levels."
        )
    if pool := fits.pool:
        grouping = _with_levels(grouping, unsampled)
        pool = replace(pool, columns=grouping, populations=populations)
        return replace(fits, grouping=grouping, fits=pool)
    lost = [key for key, fit in fits.items() if not len(nobody.covers(fit.curves.grids["year"]))]
    if lost := unsampled + lost:
        raise InputError(
            f"The population has {listing(map(grouping.describe, lost), 3)}, for which there is no "
            "fit in its years. Pool the groups, which predicts them, or remove those counts."
        )
    return replace(
        fits, fits={k: replace(fit, population=populations[k]) for k, fit in fits.items()}
    )


def _with_levels(grouping: GroupColumns, keys: list[Key]) -> GroupColumns:
    columns = []
    for place, column in enumerate(grouping.columns):
        codes = dict.fromkeys([*column.codes, *(grouping.codes(key)[place] for key in keys)])
        columns.append(replace(column, codes=list(codes)))
    return GroupColumns(tuple(columns))
