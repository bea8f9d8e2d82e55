"""Every fit checks itself against its own data."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd

from groundswell.cohorts.estimates import CohortEstimates, weighted_means
from groundswell.engine.arrays import Floats, Ints
from groundswell.options import one_of
from groundswell.privacy import FEWEST_SHOWN, publishable
from groundswell.summaries import LEVEL, normal_reach

# A model does not fit if its misses are this many standard errors in root mean square, are this
# unlikely by chance (in sds), and go beyond chance by this much of one answer's sd, which is one
# point for an even split. Clusters that a file does not declare give about 1.1.
_MOST_RMS, _MOST_SURPRISE, _LEAST_SIZE = 1.25, 3.5, 0.02
# The sampling error of a share is near enough to normal from this variance of its count.
_LEAST_VARIANCE = 4


class AgreementTables(CohortEstimates):
    """The cells' answers, pooled and set beside the fit's, each cell at its own adjusted level."""

    def agreement(self) -> pd.DataFrame:
        """Each survey's own weighted figure for each answer, beside the fit's for the same people.

        ``se`` is the survey's standard error, allowing for weights and any clusters, and ``z`` is
        ``observed`` less ``fitted`` in those.
        """
        cells = self.tally.cells
        years, row = np.unique(cells.year, return_inverse=True)
        columns = self._pooled(row, cells.weight)
        if len(shared := np.array(self.tally.cluster_sd)[:, None]) == len(years) > 0:
            slope = 1 if self.specification.numeric else columns["fitted"] * (1 - columns["fitted"])
            columns["se"] = np.hypot(columns["se"], shared * slope)
        columns["z"] = (columns["observed"] - columns["fitted"]) / columns["se"]
        keys = {"year": years, "respondents": np.bincount(row, cells.respondents)}
        return self._table(keys, columns)

    def residuals(self, by: str = "cohort", *, level: float = LEVEL) -> pd.DataFrame:
        """Observed less fitted shares, pooled by ``"cohort"``, ``"year"`` or ``"age"``.

        ``lower`` and ``upper`` bound the residuals that sampling alone would give.
        """
        cells, axis = self.tally.cells, one_of("axis", by, ("cohort", "year", "age"))
        places, row = np.unique(getattr(cells, axis), return_inverse=True)
        columns = self._pooled(row, cells.trials)
        se, residual = columns.pop("se"), columns["observed"] - columns["fitted"]
        reach = normal_reach(level) * se
        columns |= {"residual": residual, "lower": -reach, "upper": reach, "z": residual / se}
        sizes = {name: np.bincount(row, getattr(cells, name)) for name in ("respondents", "trials")}
        return self._table({by: places, **sizes}, columns)

    @cached_property
    def misfit(self) -> str | None:
        """If the model does not fit its data: where it misses most, and what to fit instead."""
        cells, specification = self.tally.cells, self.specification
        year, age, born = cells.year // 10 * 10, cells.age // 5 * 5, cells.cohort // 10 * 10
        pools: dict[str, tuple[Ints, Callable[[int], str]]] = {
            "year": (cells.year, "in {}".format),
            "age": (age, lambda first: f"at ages {max(first, cells.age.min())} to {first + 4}"),
            "decade": (born * 10_000 + year, _born_and_asked),
        }
        found = [
            (*miss, name)
            for name, (place, words) in pools.items()
            if (miss := self._largest_miss(place, words))
        ]
        if not found:
            return None
        rms, example, name = max(found)
        remedies = ["without proportional=True (--proportional)"] * bool(
            specification.proportional and len(self.tally.outcome.categories) > 2
        ) + ['with structure="full" (--structure full)'] * (specification.structure != "full")
        remedy = f"Fit it {' and '.join(remedies)}." if remedies else "Trust the observed figures."
        by = "decade of birth and of survey" if name == "decade" else name
        return (
            f"This model does not fit its data. By {by}, it misses the surveys’ own figures by "
            f"{rms:.1f} standard errors in root mean square, where about 1 is expected: {example}. "
            f"{remedy}"
        )

    def _agreement_in_words(self) -> str:
        z = publishable(self.agreement())["z"].dropna()
        if z.empty:
            return ""
        return (
            f"The surveys' own figures lie {np.sqrt(np.mean(z**2)):.1f} standard errors from the "
            "fit's, in root mean square. Chance alone gives up to about 1."
        )

    def _largest_miss(self, place: Ints, words: Callable[[int], str]) -> tuple[float, str] | None:
        """The misses' root mean square and the worst in words, if chance cannot explain them."""
        cells, outcome = self.tally.cells, self.tally.outcome
        places, row = np.unique(place, return_inverse=True)
        observed, fitted, se = self._pooled(row, cells.trials).values()
        each = self._variance(fitted)
        usable = ~(np.bincount(row, cells.respondents) < FEWEST_SHOWN)[:, None] & (se > 0)
        if not self.specification.numeric:
            each = fitted * (1 - fitted)
            usable &= (each / se) ** 2 >= _LEAST_VARIANCE
        if not (count := int(usable.sum())):
            return None
        squares = np.where(usable, (observed - fitted) / se, 0) ** 2
        mean = squares.sum() / count
        # Wilson and Hilferty's normal form of a chi-squared variable.
        surprise = (mean ** (1 / 3) - 1 + 2 / (9 * count)) / np.sqrt(2 / (9 * count))
        precision = (each / se**2)[usable].mean()
        if (
            mean < _MOST_RMS**2
            or surprise < _MOST_SURPRISE
            or mean - 1 < _LEAST_SIZE**2 * precision
        ):
            return None
        worst = np.unravel_index(squares.argmax(), squares.shape)
        answer = f" answering {outcome.labels[worst[1]]}" if outcome.categories else ""
        shown = ("{:.3g}" if self.specification.numeric else "{:.1%}").format
        return float(np.sqrt(mean)), (
            f"{words(places[worst[0]])} it has {shown(fitted[worst])}{answer}, and the data have "
            f"{shown(observed[worst])}"
        )

    def _pooled(self, row: Ints, weight: Floats) -> dict[str, Floats]:
        """The cells' observed and fitted means in each row, and their sampling error."""
        cells, rows = self.tally.cells, row.max(initial=-1) + 1
        observed, fitted = (
            weighted_means(each, weight, row, rows)
            for each in (self._observed_in(cells), self._cell_means)
        )
        size = np.bincount(row, weight) ** 2 / np.bincount(row, weight**2 / self._sizes)
        variance = np.maximum(self._variance(fitted), 1e-12)
        return {"observed": observed, "fitted": fitted, "se": np.sqrt(variance / size[:, None])}

    @property
    def _sizes(self) -> Floats:
        """What `_variance` is divided by, to give each cell's sampling variance."""
        cells = self.tally.cells
        return cells.kish / self.curves.kind.relative_variance(
            cells.cohort, cells.year, cells.group
        )

    @cached_property
    def _cell_means(self) -> Floats:
        return self._means(self._draws_at_cells(self.curves.draws), len(self.tally.cells.year))

    def _draws_at_cells(self, count: int) -> Callable[[slice], Floats]:
        """As `_draws_at`, with ``count`` draws, for the cells. A band is its birth years' mean."""
        cells, points = self.tally.cells, self.tally.points
        if not len(cells.year):
            return lambda run: np.empty((0, self.curves.columns, count))
        curves = self.curves.thinned(count) if count < self.curves.draws else self.curves
        draws, (cell, _, share) = (
            curves.at(points.cohort, points.year, level=points.level),
            cells.members,
        )
        starts = np.searchsorted(cell, np.arange(len(cells.year) + 1))

        def evaluate(run: slice) -> Floats:
            firsts = starts[:-1][run]
            part = slice(firsts[0], starts[1:][run][-1])
            if part.stop - part.start == len(firsts):
                return draws(part)
            weighted = draws(part) * share[part, None, None].astype("f4")
            return np.add.reduceat(weighted, firsts - firsts[0])

        return evaluate


def _born_and_asked(place: int) -> str:
    return "for those born in the {}s and asked in the {}s".format(*divmod(place, 10_000))
