"""The terms of the cohort model. Each builds, evaluates and names itself: add one to `TERMS`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from groundswell.cohorts.bumps import Bumps
from groundswell.cohorts.cells import Tally
from groundswell.engine import terms
from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.model import Scale, Term
from groundswell.engine.priors import Exponential

if TYPE_CHECKING:
    from groundswell.cohorts.curves import Curves

_AGE_MODES = 12
# Where a point has several predictors, a walk keeps one mode for so many years of its axis.
_YEARS_PER_MODE = {"cohort": 8, "year": 5}
_FEWEST_MODES = 2


class Layout:
    """The grids on which a tally's terms lie, and the place on them of each of its `points`.

    ``smooth`` keeps the random walks to their smoothest modes.
    """

    def __init__(self, tally: Tally, smooth: bool = False) -> None:
        self.smooth = smooth
        self.tally, self.cells, self.prior = tally, tally.points, tally.specification.prior
        steps = {"cohort": 1, "year": tally.specification.cadence, "age": 1}
        at = {axis: getattr(self.cells, axis) for axis in steps}
        self.grids = {a: np.arange(at[a].min(), at[a].max() + 1, steps[a]) for a in steps}
        self.index = {a: (at[a] - at[a].min()) // steps[a] for a in steps}
        self.bumps = None
        if "surface" in tally.specification.extra_terms:
            self.bumps = Bumps.covering(self.cells.cohort, self.cells.year)

    def on(self, axis: str) -> tuple[Ints, int]:
        """Each cell's level of an axis, and the number of levels."""
        return self.index[axis], len(self.grids[axis])

    def scale(self, name: str) -> Scale:
        """The unknown size of a term."""
        return Scale(f"sigma_{name}", Exponential(self.prior(f"sigma_{name}")))


@dataclass(frozen=True)
class CohortTerm:
    """A term whose draws are a table (levels, predictors, draws), with a row for each level.

    Attributes
    ----------
    name, saved_as
        Its key in `Curves.values`, and its variable in a saved fit.
    axis
        What its levels are. A constant has none.
    build
        Its parts in the engine, or none if this fit does without it.
    """

    name: str
    saved_as: str
    axis: str | None
    build: Callable[[Layout], list[Term]]

    def collect(self, layout: Layout, basis: Floats, coefficients: Floats) -> dict[str, Floats]:
        """What the coefficients (size, draws) of a basis add to the tables: (levels, draws)."""
        return {self.name: basis[: None if self.axis else 1] @ coefficients}

    def at(self, curves: "Curves", points: Mapping[str, Ints]) -> tuple[Floats, Ints | Floats]:
        """Its table, and each point's row in it or weights on its rows."""
        return curves.values[self.name], points[self.axis] if self.axis else np.zeros(0, int)


class _Curve(CohortTerm):
    """A term on a grid. Beyond it, a second-order random walk goes on from its last two values."""

    def at(self, curves: "Curves", points: Mapping[str, Ints]) -> tuple[Floats, Ints]:
        curve, axis = curves.values[self.name], str(self.axis)
        grid = curves.grids[axis]
        index = (points[axis] - grid[0]) // (grid[1] - grid[0] if len(grid) > 1 else 1)
        before, after = max(0, -index.min()), max(0, index.max() - len(grid) + 1)
        if not before and not after:
            return curve, index
        ends, stream = [], [term for term in TERMS if isinstance(term, _Curve)].index(self)
        for side, (steps, inner) in enumerate([(before, curve[::-1]), (after, curve)]):
            rng = np.random.default_rng([curves.seed, stream, side])
            scale = curves.scales["sigma_" + self.name.removesuffix("_noise")]

            def normals(count: int, rng: Any = rng, steps: int = steps) -> Floats:
                return rng.standard_normal((steps, count, curves.draws))

            shocks = curves.kind.shocks(self.saved_as, scale, curves.scales, normals)
            ends.append(self.continued(inner, shocks).astype("f4"))
        return np.vstack([ends[0][::-1], curve, ends[1]]), index + before

    def continued(self, curve: Floats, shocks: Floats) -> Floats:
        slope = curve[-1] - curve[-2:][0]
        return curve[-1] + np.cumsum(slope + np.cumsum(shocks, axis=0), axis=0)


class _Noise(_Curve):
    def continued(self, curve: Floats, shocks: Floats) -> Floats:
        return shocks


class _SamplingError(CohortTerm):
    """An error of the sample is fitted, but is no part of opinion."""

    def collect(self, layout: Layout, basis: Floats, coefficients: Floats) -> dict[str, Floats]:
        return {}


class _Surface(CohortTerm):
    """Its table holds the bumps' heights."""

    def collect(self, layout: Layout, basis: Floats, coefficients: Floats) -> dict[str, Floats]:
        assert layout.bumps is not None
        centre = layout.bumps.at(layout.cells.cohort, layout.cells.year).mean(axis=0)
        return {self.name: coefficients, "intercept": -centre[None].astype("f4") @ coefficients}

    def at(self, curves: "Curves", points: Mapping[str, Ints]) -> tuple[Floats, Floats]:
        assert curves.bumps is not None
        weights = curves.bumps.at(points["cohort"], points["year"])
        return curves.values[self.name], weights.astype("f4")


def _intercept(layout: Layout) -> list[Term]:
    # Written on the cohort axis, it costs nothing to add to each cell.
    index, levels = layout.on("cohort")
    return [Term("intercept", index, np.full((levels, 1), layout.prior("intercept")))]


def _walk(name: str, axis: str) -> _Curve:
    def build(layout: Layout) -> list[Term]:
        slope = terms.slope(f"{name}_slope", *layout.on(axis), layout.prior(f"slope_{name}"))
        curve = f"{name}_curve", *layout.on(axis), layout.scale(name)
        if not layout.smooth:
            return [slope, terms.curvature(*curve)]
        modes = _FEWEST_MODES + int(np.ptp(layout.grids[axis])) // _YEARS_PER_MODE[axis]
        return [slope, terms.detrended_curvature(*curve, modes)]

    return _Curve(name, f"{name}_curve", axis, build)


def _year_noise(layout: Layout) -> list[Term]:
    return [terms.independent("year_noise", *layout.on("year"), layout.scale("year"))]


def _cluster_error(layout: Layout) -> list[Term]:
    if not (sd := layout.tally.cluster_sd):
        return []
    year, years = layout.on("year")
    return [Term("cluster_error", year, np.eye(years)[:, np.unique(year)] * sd)]


def _age(layout: Layout) -> list[Term]:
    if "age" not in layout.tally.specification.extra_terms:
        return []
    scale = layout.scale("age")
    return [terms.detrended_curvature("age_curve", *layout.on("age"), scale, _AGE_MODES)]


def _surface(layout: Layout) -> list[Term]:
    if layout.bumps is None:
        return []
    basis = layout.bumps.at(layout.cells.cohort, layout.cells.year)
    # Centred, the surface cannot stand in for the intercept of a rare answer.
    basis -= basis.mean(axis=0)
    return [Term("surface", np.arange(len(basis)), basis, (layout.scale("surface"),))]


def _shift(layout: Layout) -> list[Term]:
    if (adjustments := layout.tally.adjustments).size == 1:
        return []
    return [Term("shift", layout.cells.level, layout.prior("shift") * adjustments.basis())]


TERMS = (
    CohortTerm("intercept", "intercept", None, _intercept),
    _walk("cohort", "cohort"),
    _walk("period", "year"),
    _Noise("year_noise", "year_noise", "year", _year_noise),
    _SamplingError("cluster_error", "", "year", _cluster_error),
    _Curve("age", "age_curve", "age", _age),
    _Surface("surface", "bump_height", "bump", _surface),
    CohortTerm("shift", "shift", "level", _shift),
)
