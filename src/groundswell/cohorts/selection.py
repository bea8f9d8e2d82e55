"""Which groups are taken together, and whom each of them stands for."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from groundswell.cohorts.cells import Tally
from groundswell.cohorts.fit import CohortFit
from groundswell.cohorts.grouping import Key
from groundswell.cohorts.merging import merged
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
    def _sampled(self) -> Mapping[Key, Population]:
        return in_sample(self.fits)

    def tally(self, each: Sequence[Tally]) -> Tally:
        """These groups' tallies as one. Everyone's also counts the rows that are in no group."""
        whole = merged(each)
        if len(self) == len(self.fits):
            whole = replace(whole, dropped=self.fits.dropped)
        if pool := self.fits.pool:
            note = f"This is {len(self):,} of {len(pool):,} pooled groups, taken together."
            notes = (note, *pool.shared.tally.notes)
            return replace(whole, notes=notes, cluster_sd=pool.cluster_sd(whole.cells))
        return whole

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


def in_sample(fits: "GroupFits") -> Mapping[Key, Population]:
    """Each group's part of the weighted sample, for fits that were given no counts."""
    if pool := fits.pool:
        return pool.populations
    tallies = [fit.tally for fit in fits.values()]
    if any(tally.weights_apart for tally in tallies):
        raise InputError(
            "Release 0.1.0 saved these groups without their weights in the whole sample, so "
            "they cannot be taken together. Fit them again."
        )
    return dict(zip(fits, sample_populations([tally.cells for tally in tallies]), strict=True))
