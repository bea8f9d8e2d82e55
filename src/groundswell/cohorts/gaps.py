"""The gap between two groups, draw by draw."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from groundswell.cohorts.estimates import accumulate
from groundswell.cohorts.fit import CohortFit
from groundswell.cohorts.spans import Ages
from groundswell.engine.arrays import Floats, Ints
from groundswell.errors import InputError
from groundswell.options import one_of, whole

_PLACE = 10_000


@dataclass(frozen=True)
class Gaps:
    """The options of `GroupFits.difference`. Calling it with two fits gives their table."""

    of: str
    ages: Ages | None
    year: int | None
    width: int
    level: float
    noise: bool
    cumulative: bool

    def __post_init__(self) -> None:
        one_of("of", self.of, ("population", "age", "cohort", "surface"))
        whole("width", self.width, 1)
        if self.ages is not None and self.of != "population":
            raise InputError(f"ages is for of='population', and of is {self.of!r}. Drop one.")
        if self.year is not None and self.of != "age":
            raise InputError(f"year is for of='age', and of is {self.of!r}. Drop one.")

    def between(self) -> Callable[[CohortFit, CohortFit], pd.DataFrame]:
        """A function of two fits, which remembers the one that many pairs share."""
        means = lru_cache(2)(self._means)

        def gap(one: CohortFit, other: CohortFit) -> pd.DataFrame:
            mine, theirs = (c * _PLACE + y for c, y in (one._domain, other._domain))
            places = np.intersect1d(mine, theirs)
            cohort, year = np.divmod(places, _PLACE)
            if self.of == "age" and len(year):
                chosen = year.max() if self.year is None else one._grid_year("year", self.year)
                if chosen not in year:
                    raise InputError(f"year is {self.year}. Choose {year.min()} to {year.max()}.")
                cohort, year = cohort[year == chosen][::-1], year[year == chosen]
            keys = {
                "population": {"year": np.intersect1d(one._years, other._years)},
                "age": {"year": year, "age": year - cohort},
            }.get(self.of, {"cohort": cohort, "year": year})
            if not len(keys["year"]):
                return one._differences(keys, np.empty((0, one.curves.columns, 2)), self.level)
            if self.of in ("age", "surface"):
                return self._pointwise(one, other, cohort, year, keys)
            if self.of == "cohort":
                spans = np.unique(cohort // self.width * self.width * _PLACE + year)
                keys = {"cohort": spans // _PLACE, "year": spans % _PLACE}
            at = tuple((keys["year"] if self.of == "population" else places).tolist())
            draws = accumulate(means(one, at) - means(other, at), self.cumulative)
            return one._differences(keys, draws, self.level)

        return gap

    def _means(self, fit: CohortFit, places: tuple[int, ...]) -> Floats:
        """The population in these years, or each span's mean over these points in each year."""
        if self.of == "population":
            return fit._population(np.array(places), self.noise, False, self.ages)
        cohort, year = np.divmod(places, _PLACE)
        row = np.unique(cohort // self.width * _PLACE + year, return_inverse=True)[1]
        return fit._averages(cohort, year, row, noise=self.noise)

    def _pointwise(
        self, one: CohortFit, other: CohortFit, cohort: Ints, year: Ints, keys: dict[str, Ints]
    ) -> pd.DataFrame:
        mine, theirs = (fit._draws_at(cohort, year, None, self.noise) for fit in (one, other))

        def part(run: slice) -> pd.DataFrame:
            draws = accumulate(mine(run) - theirs(run), self.cumulative)
            return one._differences({name: at[run] for name, at in keys.items()}, draws, self.level)

        return pd.concat(one.curves.in_runs(len(year), part), ignore_index=True)
