"""How pooled groups depart from the shared curves: the shapes allowed, and their draws."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from groundswell.cohorts.curves import Curves
from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.noise import normals
from groundswell.engine.terms import bending_modes

# The root mean square of each bend, smoothest first, beside a straight line of 1.
_BENDS = 0.5 * np.arange(1, 7) ** -1.0
_AGE_BENDS = _BENDS[:3] * 0.7
# A crossed group has the first shapes only: its own level, and straight lines.
CROSSED_PARTS = ("level", "trend", "trend")


@dataclass(frozen=True, eq=False)
class Shapes:
    """The shapes of which a departure is a sum.

    ``tables`` has their values (grid, shapes) on each of the shared curves' grids, and ``parts``
    names the scale of each: level, cohort (with age), period, or year for one wave's own noise.
    """

    tables: Mapping[str, Floats]
    parts: tuple[str, ...]

    @classmethod
    def on(cls, grids: Mapping[str, Ints], surveyed: Ints, with_age: bool) -> "Shapes":
        """The shapes for a fit's grids, with noise in the grid years that have a survey."""
        cohorts, years, ages = (len(grids[axis]) for axis in ("cohort", "year", "age"))
        pieces = [
            ("intercept", "level", np.ones((1, 1))),
            ("cohort", "cohort", _standard(np.arange(cohorts)[:, None])),
            ("period", "period", _standard(np.arange(years)[:, None])),
            ("cohort", "cohort", _bends(cohorts, _BENDS)),
            *([("age", "cohort", _bends(ages, _AGE_BENDS))] if with_age else []),
            ("period", "period", _bends(years, _BENDS)),
            ("year_noise", "year", (grids["year"][:, None] == surveyed).astype(float)),
        ]
        parts = tuple(part for _, part, values in pieces for _ in values.T)
        tables: dict[str, Floats] = {}
        first = 0
        for name, _, values in pieces:
            table = tables.setdefault(name, np.zeros((len(values), len(parts))))
            table[:, first : first + values.shape[1]] = values
            first += values.shape[1]
        return cls(tables, parts)


def _standard(curves: Floats | Ints) -> Floats:
    return (curves - curves.mean(axis=0)) / curves.std(axis=0)


def _bends(levels: int, sizes: Floats) -> Floats:
    if levels < 3:
        return np.empty((levels, 0))
    modes = bending_modes(levels)[:, : len(sizes)]
    return _standard(modes) * sizes[: modes.shape[1]]


@dataclass(frozen=True, eq=False)
class Factor:
    """One way of sorting the groups: a column, or all the columns crossed.

    ``draws`` holds the coefficients (levels, shapes, predictors, draws) of the first shapes, and
    ``sd`` their prior sd (shapes, predictors, draws).
    """

    name: str
    levels: tuple[object, ...]
    sd: Floats
    draws: Floats


@dataclass(frozen=True, eq=False)
class Departures:
    """The draws of every level's departure."""

    shapes: Shapes
    factors: tuple[Factor, ...]

    def curves(self, shared: Curves, codes: tuple[object, ...]) -> Curves:
        """The curves of the group with these codes, one for each column.

        What the sample does not show, a new level or a year without a survey, is drawn from its
        prior. Each level has its own seed, so every group that has the level gets the same draws.
        """
        tables = self.shapes.tables
        each = shared.values["intercept"].shape[1:]
        total = np.zeros((len(self.shapes.parts), *each), "f4")
        noise, unsurveyed = shared.values["year_noise"].copy(), ~tables["year_noise"].any(axis=1)
        for factor, level in zip(self.factors, [*codes, codes], strict=False):
            seed = zlib.crc32(repr((factor.name, level)).encode())
            rng = np.random.default_rng([shared.seed, seed])
            sd = factor.sd
            if level in factor.levels:
                total[: len(sd)] += factor.draws[factor.levels.index(level)]
            else:
                total[: len(sd)] += sd * normals(rng, sd.shape)
            if len(sd) == len(total):
                noise[unsurveyed] += sd[-1] * normals(rng, (int(unsurveyed.sum()), *each))
        values = {**shared.values, "year_noise": noise}
        for name, table in tables.items():
            used = table.any(axis=0)
            values[name] = values[name] + np.tensordot(table[:, used].astype("f4"), total[used], 1)
        return replace(shared, values=values)
