"""The surface taken apart into cohort, period and age effects, as far as data can do that.

Since age = year - cohort, adding a straight line to the age and cohort effects and taking it from
the period effect changes no probability. Only the bends of the three curves, and sums of their
slopes, are identified.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from groundswell.cohorts.cells import Cells
from groundswell.cohorts.estimates import CohortEstimates
from groundswell.engine.arrays import Floats
from groundswell.engine.terms import bending_modes
from groundswell.errors import InputError, unknown
from groundswell.summaries import COLUMNS, LEVEL, summarise

_AXES = {"cohort": "cohort", "period": "year", "age": "age"}
# How each slope moves when the unidentified line is added.
_TILT = {"cohort": 1, "period": -1, "age": 1}
_SURFACE_MODES = 10
_FEWEST_COMPATIBLE = 20


class EffectTables(CohortEstimates):
    """Effects in logits, or in a numeric item's units, each centred over its grid.

    For ordered answers they move the whole scale. For unordered answers, each ``category`` has
    its own, on its log odds against all the others.

    ``assume`` fixes one of the three slopes, in those units a year, such as ``{"age": 0}``.
    Without it, a model with an age term or a surface shows each curve with its straight line
    removed. The additive model assumes that age has no effect, so its curves keep their slopes.
    """

    def cohort_effects(
        self, *, assume: Mapping[str, float] | None = None, level: float = LEVEL
    ) -> pd.DataFrame:
        """The effect of each year of birth."""
        return self._effect("cohort", assume, level)

    def period_effects(
        self, *, assume: Mapping[str, float] | None = None, level: float = LEVEL
    ) -> pd.DataFrame:
        """The smooth effect of each grid year, without its noise."""
        return self._effect("period", assume, level)

    def age_effects(
        self, *, assume: Mapping[str, float] | None = None, level: float = LEVEL
    ) -> pd.DataFrame:
        """The effect of each age."""
        if "age" not in self.curves.values:
            raise InputError('This fit has no age term. Fit it with structure="full" or "age".')
        return self._effect("age", assume, level)

    def interaction(self, *, level: float = LEVEL) -> pd.DataFrame:
        """What the cohort by period surface adds to the three curves."""
        if (bumps := self.curves.bumps) is None:
            raise InputError('This fit has no surface. Fit it with structure="full" or "surface".')
        cohort, year = self._domain
        basis = bumps.at(cohort, year)
        for name, at in {"cohort": cohort, "period": year, "age": year - cohort}.items():
            basis -= self._surface_curves[name][np.searchsorted(self._grid(name), at)]
        basis, heights = basis.astype("f4"), self._table_of("surface", 0)
        columns = self.curves.summarised(
            len(basis), lambda run: np.tensordot(basis[run], heights, 1), level
        )
        return self._by_effect({"cohort": cohort, "year": year}, columns)

    def shifts(self, *, level: float = LEVEL) -> pd.DataFrame:
        """How far each level of the adjusted column lies from the reference."""
        if not self.tally.adjustments:
            raise InputError("This fit adjusts for nothing. Fit it with adjust= (--adjust).")
        levels, keys = self.tally.adjustments.alone()
        return self._by_effect(keys, summarise(self._table_of("shift", 1)[levels], level))

    def cut_points(self, *, level: float = LEVEL) -> pd.DataFrame:
        """The threshold between each category and the next. They average zero.

        Where answers depart from the shared curves the thresholds move, and these are the ones at
        the sample's mean predictors.
        """
        categories, curves = self.tally.outcome.categories, self.curves
        if not self.tally.outcome.ordered:
            raise InputError("Only ordered answers have cut points. Fit with ordered= (--ordered).")
        if "cut_point" in curves.values:
            cuts = curves.values["cut_point"][:, 0]
        else:
            points = self._reference_points
            centre = curves.mean_predictors(points.cohort, points.year, points.trials)
            shares = curves.kind.expected(centre, curves.values)[0]
            below = np.cumsum(shares[:-1], axis=0, dtype=float).clip(1e-7, 1 - 1e-7)
            cuts = np.log(below / (1 - below))
            cuts -= cuts.mean(axis=0)
        keys = {"below": categories[:-1], "above": categories[1:]}
        return pd.DataFrame(keys | summarise(cuts, level))

    def linear_trends(self, *, level: float = LEVEL) -> pd.DataFrame:
        """The identified sums of slopes, by the year.

        ``age + period`` is how one cohort moves as time passes; ``cohort + period`` is how one
        age group does; ``cohort - age`` is the step to the next younger cohort in one year.
        """
        cohort, period, age = self._slopes({"age": 0}).values()
        draws = {"age + period": age + period, "cohort + period": cohort + period}
        return self._slope_table("trend", draws | {"cohort - age": cohort - age}, level)

    def linear_split(self, assume: Mapping[str, float], *, level: float = LEVEL) -> pd.DataFrame:
        """The three slopes by the year, if one of them is as assumed."""
        table = self._slope_table("effect", self._slopes(assume), level)
        return table.assign(assuming=_in_words(assume))

    def linear_bounds(self, signs: Mapping[str, int], *, level: float = LEVEL) -> pd.DataFrame:
        """The least and most that each slope can be, if some have known signs.

        ``signs`` is like ``{"age": 1, "cohort": -1}``; zero is always allowed. An open end is
        infinite. ``chance_compatible`` is the share of draws in which all signs can hold, and the
        table is made from those.
        """
        slopes = self._slopes({"age": 0})
        least, most = np.multiply.outer([-np.inf, np.inf], np.ones_like(slopes["age"]))
        for name, sign in signs.items():
            if _known(name) and sign not in (1, -1):
                raise InputError(f"The sign of {name} is {sign!r}. Give 1 or -1.")
            if sign * _TILT[name] > 0:
                least = np.maximum(least, -slopes[name] * _TILT[name])
            else:
                most = np.minimum(most, -slopes[name] * _TILT[name])
        compatible = least <= most
        if compatible.sum(axis=1).max() < _FEWEST_COMPATIBLE:
            raise InputError(f"The data rule out the signs {dict(signs)}. Drop or reverse one.")
        added = np.stack([least, most])
        ends = np.vstack([np.sort(slopes[name] + _TILT[name] * added, axis=0) for name in slopes])
        columns = {name: np.full(ends.shape[:2], np.nan) for name in COLUMNS}
        for row, effect in np.ndindex(ends.shape[:2]):
            if len(draws := ends[row, effect, compatible[effect]]) >= _FEWEST_COMPATIBLE:
                open_end = dict.fromkeys(COLUMNS, draws[0]) | {"sd": np.nan}
                for name, value in (
                    open_end if np.isinf(draws[0]) else summarise(draws, level)
                ).items():
                    columns[name][row, effect] = value
        columns["chance_compatible"] = np.tile(compatible.mean(axis=1), (len(ends), 1))
        keys = {"effect": np.repeat(list(slopes), 2), "bound": ["least", "most"] * len(slopes)}
        return self._by_effect(keys, columns)

    def _table_of(self, name: str, levels: int) -> Floats:
        """A term's draws (levels, effects, draws), which are zero if the fit does without it."""
        contrasts = self.curves.kind.contrasts.astype("f4")
        if name not in self.curves.values:
            return np.zeros((levels, len(contrasts), self.curves.draws))
        return np.einsum("ep,lpd->led", contrasts, self.curves.values[name])

    @property
    def _reference_points(self) -> Cells:
        """The cells over which effects are centred."""
        return self.tally.points

    def _grid(self, name: str) -> Any:
        return self.curves.grids[_AXES[name]]

    def _line(self, name: str) -> Floats:
        return self._grid(name) - self._grid(name).mean()

    @cached_property
    def _surface_curves(self) -> dict[str, Floats]:
        """Each bump's best fit by smooth cohort, period and age curves: (grid, bumps) each.

        These shares of the surface are reported with the curves, so that what remains of it is
        orthogonal to them over the observed cells.
        """
        assert self.curves.bumps is not None
        cells, bases, design = self._reference_points, {}, []
        for name, at in {"cohort": cells.cohort, "period": cells.year, "age": cells.age}.items():
            line = self._line(name)[:, None] / len(self._grid(name))
            modes = bending_modes(len(line))[:, : _SURFACE_MODES * (name in self.curves.values)]
            free = {"cohort": [line], "period": [line, np.ones_like(line)], "age": []}[name]
            bases[name] = np.hstack([*free, modes / np.abs(modes).max(initial=1e-9)])
            design.append(bases[name][np.searchsorted(self._grid(name), at)])
        columns = np.hstack(design)
        weighted = columns.T * cells.trials / cells.trials.sum()
        # The ridge settles the split where few surveys make two curves nearly the same.
        fitted = np.linalg.solve(
            weighted @ columns + 1e-9 * np.eye(columns.shape[1]),
            weighted @ self.curves.bumps.at(cells.cohort, cells.year),
        )
        parts = np.split(fitted, np.cumsum([basis.shape[1] for basis in bases.values()])[:-1])
        return {name: bases[name] @ part for name, part in zip(bases, parts, strict=True)}

    @cached_property
    def _bends_and_slopes(self) -> dict[str, tuple[Floats, Floats]]:
        """Each whole curve as its bends (grid, effects, draws) and its slope (effects, draws)."""
        found = {}
        for name in _AXES:
            line = self._line(name)
            curve = self._table_of(name, len(line)).astype(float)
            if self.curves.bumps is not None:
                curve += np.tensordot(self._surface_curves[name], self._table_of("surface", 0), 1)
            slope = np.tensordot(line, curve, 1) / max(line @ line, 1e-9)
            found[name] = curve - curve.mean(axis=0) - line[:, None, None] * slope, slope
        return found

    def _slopes(self, assume: Mapping[str, float]) -> dict[str, Floats]:
        if not isinstance(assume, Mapping) or len(assume) != 1:
            raise InputError(f"assume is {assume!r}. Fix exactly one slope, as in {{'age': 0}}.")
        ((fixed, value),) = assume.items()
        slopes = {name: slope for name, (_, slope) in self._bends_and_slopes.items()}
        added = (value - slopes[_known(fixed)]) * _TILT[fixed]
        return {name: slope + _TILT[name] * added for name, slope in slopes.items()}

    def _effect(self, name: str, assume: Mapping[str, float] | None, level: float) -> pd.DataFrame:
        curve, trend = self._bends_and_slopes[name][0], "removed"
        if assume is None and not self.specification.extra_terms:
            assume = {"age": 0}
        if assume is not None:
            curve = curve + self._line(name)[:, None, None] * self._slopes(assume)[name]
            trend = f"assuming {_in_words(assume)}"
        cohort, year = self._domain
        shown = {"cohort": cohort, "period": year, "age": year - cohort}[name]
        inside = (self._grid(name) >= shown.min()) & (self._grid(name) <= shown.max())
        keys = {_AXES[name]: self._grid(name)[inside]}
        return self._by_effect(keys, summarise(curve[inside], level)).assign(linear_trend=trend)

    def _slope_table(self, key: str, draws: Mapping[str, Floats], level: float) -> pd.DataFrame:
        return self._by_effect({key: list(draws)}, summarise(np.array(list(draws.values())), level))

    def _by_effect(self, keys: Mapping[str, Any], columns: Mapping[str, Any]) -> pd.DataFrame:
        """Keys (rows,) and columns (rows, effects) as one long table."""
        if len(self.curves.kind.contrasts) > 1:
            return self._table(keys, columns)
        return pd.DataFrame({**keys, **{name: np.ravel(each) for name, each in columns.items()}})


def _known(name: str) -> str:
    if name not in _AXES:
        raise unknown("effect", name, _AXES)
    return name


def _in_words(assume: Mapping[str, float]) -> str:
    return ", ".join(f"{name} slope {value:g}" for name, value in assume.items())
