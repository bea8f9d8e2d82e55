"""A pooled model's predictor, and the arrow-shaped curvature that its groups give it.

Each row belongs to a group and lies at a site, such as a cohort in a year. Its predictor is the
shared terms at the site, plus one departure for each way of sorting the groups into levels. Given
the shared terms and the other departures, the levels of the longest sorting are independent. So
the curvature is a dense corner, a small block for each of those levels, and their coupling.
"""

from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.expansion import Expansion
from groundswell.engine.model import Model, Term


@dataclass(frozen=True, eq=False)
class Departure(Term):
    """A term with a copy of its coefficients for each level.

    ``level`` is each group's level, and ``columns`` says where its basis lies in the layout's.
    Neighbouring departures with the same levels must fill the first columns between them.
    """

    level: Ints = field(kw_only=True)
    columns: Ints = field(kw_only=True)

    @property
    def copies(self) -> int:
        """The number of levels."""
        return int(self.level.max()) + 1

    @property
    def size(self) -> int:
        return self.copies * len(self.columns)


@dataclass(frozen=True, eq=False)
class Layout:
    """Each row's group (in order) and site, and the shared and departing bases at the sites."""

    group: Ints
    site: Ints
    shared: Floats
    basis: Floats


class Quadratic(NamedTuple):
    """The log likelihood -x'Hx/2 + b'x. The coupling is (blocks, slots, corner)."""

    corner: Floats
    blocks: Floats
    coupling: Floats
    linear: Floats

    def times(self, point: Floats) -> Floats:
        """H @ point."""
        dense, by_block = np.split(point, [len(self.corner)])
        coupling = self.coupling.reshape(len(by_block), -1)
        within = self.blocks @ by_block.reshape(len(self.blocks), -1, 1)
        upper = self.corner @ dense + by_block @ coupling
        return np.concatenate([upper, within.ravel() + coupling @ dense])


class _Sorting(NamedTuple):
    """Where each group's copy of some departures starts among the coefficients."""

    starts: Ints
    width: int
    in_blocks: bool


class PooledDesign:
    """Products with the design, for coefficients in the solver's own order.

    That is the shared terms, each rotated to its principal axes; the likelihood's parameters;
    the shorter sortings; and the blocks, padded to one size with coefficients that reach no row.
    """

    def __init__(self, model: Model, layout: Layout, trials: Floats, dtype: Any) -> None:
        self._site, self._shared = layout.site, layout.shared.shape[1]
        self.own = slice(
            self._shared, self._shared + sum(t.size for t in model.likelihood.parameters)
        )
        shared, self._rotations = layout.shared.copy(), []
        at_sites = np.bincount(layout.site, trials, len(shared))
        for term in model.terms:
            if term.scales and not isinstance(term, Departure):
                columns = model.slices[term.name]
                rotation = np.linalg.eigh((shared[:, columns].T * at_sites) @ shared[:, columns])[1]
                shared[:, columns] = shared[:, columns] @ rotation
                self._rotations.append((columns, rotation.astype(dtype)))
        self._both = np.hstack([shared, layout.basis], dtype=dtype)
        self._basis = layout.basis.astype(dtype)[layout.site]
        self._arrange(model)
        ends = np.searchsorted(layout.group, np.arange(len(self._sortings[0].starts) + 1))
        self._runs = [slice(*pair) for pair in pairwise(ends.tolist())]

    def _arrange(self, model: Model) -> None:
        departures = [term for term in model.terms if isinstance(term, Departure)]
        sortings = [list(each) for _, each in groupby(departures, lambda term: id(term.level))]
        widths = [sum(len(term.columns) for term in terms) for terms in sortings]
        block = max(zip(sortings, widths, strict=True), key=lambda s: s[0][0].copies * s[1] ** 2)
        block_of, self.blocks = block[0][0].level, block[0][0].copies
        self.corner, self.slots, placed = self.own.stop, 0, []
        for terms, width in zip(sortings, widths, strict=True):
            level, home = terms[0].level, np.zeros(terms[0].copies, dtype=int)
            home[level] = block_of
            if (home[level] == block_of).all():
                rank = np.tril(home[:, None] == home, -1).sum(axis=1)
                placed.append((home, self.slots + width * rank))
                self.slots += width * (int(rank.max()) + 1)
            else:
                placed.append((None, self.corner + width * np.arange(len(home))))
                self.corner += width * len(home)
        self.size = self.corner + self.blocks * self.slots

        # Where each of the model's coefficients lies in this order.
        self.place = np.arange(model.size)
        self.place[model.size - (self.own.stop - self.own.start) :] = np.r_[self.own]
        self._sortings = []
        for terms, width, (block_at, starts) in zip(sortings, widths, placed, strict=True):
            if block_at is not None:
                starts = starts + self.corner + block_at * self.slots
            for term in terms:
                self.place[model.slices[term.name]] = (starts[:, None] + term.columns).ravel()
            self._sortings.append(_Sorting(starts[terms[0].level], width, block_at is not None))

    def to_model(self, coefficients: Floats) -> Floats:
        """Coefficients (size, draws) in the model's order and axes."""
        for columns, rotation in self._rotations:
            coefficients[columns] = rotation @ coefficients[columns]
        return coefficients[self.place]

    def predict(self, coefficients: Floats) -> Floats:
        """The predictors (1, rows, draws) of coefficients (size, draws)."""
        coefficients = coefficients.astype(self._both.dtype, copy=False)
        total = (self._both[:, : self._shared] @ coefficients[: self._shared]).take(self._site, 0)
        shape = len(self._runs), self._basis.shape[1], coefficients.shape[1]
        by_group = np.zeros(shape, total.dtype)
        for starts, width, _ in self._sortings:
            by_group[:, :width] += coefficients[starts[:, None] + np.arange(width)]
        for run, departure in zip(self._runs, by_group, strict=True):
            total[run] += self._basis[run] @ departure
        return total[None]

    def tally(self, in_rows: Floats) -> Floats:
        """The transpose of `predict`, from (rows, draws) to (size, draws)."""
        found = np.zeros((self.size, in_rows.shape[1]), in_rows.dtype)
        at_sites = np.zeros((len(self._both), in_rows.shape[1]), in_rows.dtype)
        for group, run in enumerate(self._runs):
            at_sites[self._site[run]] += in_rows[run]
            sums = self._basis[run].T @ in_rows[run]
            for starts, width, _ in self._sortings:
                found[starts[group] : starts[group] + width] += sums[:width]
        found[: self._shared] = self._both[:, : self._shared].T @ at_sites
        return found

    def quadratic(self, local: Expansion, point: Floats) -> Quadratic:
        """The log likelihood that has this expansion at a point."""
        shared, size, weights = self._shared, self.corner, local.curvature[0, 0]
        corner = np.zeros((size, size))
        # Each row of a block: its coupling to the corner, and then the block itself.
        arms = np.zeros((self.size - size, size + self.slots))
        root = np.sqrt(np.bincount(self._site, weights, len(self._both)))
        scaled = self._both[:, :shared] * root[:, None].astype(self._both.dtype)
        corner[:shared, :shared] = scaled.T @ scaled
        weighted = self._basis * weights[:, None].astype(self._both.dtype)
        for group, run in enumerate(self._runs):
            gram = weighted[run].T @ self._both.take(self._site[run], axis=0)
            for one in self._sortings:
                first = one.starts[group] - size * one.in_blocks
                rows = (arms if one.in_blocks else corner)[first : first + one.width]
                rows[:, :shared] += gram[: one.width, :shared]
                for other in self._sortings:
                    if one.in_blocks or not other.in_blocks:
                        at = other.starts[group]
                        at = size + (at - size) % self.slots if other.in_blocks else at
                        rows[:, at : at + other.width] += gram[: one.width, shared:][
                            :, : other.width
                        ]
        tallied = self.tally(np.vstack([local.slope, local.cross_curvature[:, 0]]).T)
        slope, with_own = tallied[:, 0], tallied[:, 1:]
        slope[self.own], with_own[self.own] = local.own_slope, local.own_curvature
        corner[:, self.own], arms[:, self.own] = with_own[:size], with_own[size:]
        corner[self.own] = with_own[:size].T
        corner[:shared, shared:] = corner[shared:, :shared].T
        arms = arms.reshape(self.blocks, self.slots, -1)
        curved = Quadratic(corner, arms[..., size:], np.ascontiguousarray(arms[..., :size]), slope)
        return curved._replace(linear=slope + curved.times(point))

    def dense(self, quadratic: Quadratic) -> Floats:
        """The whole curvature, in the model's order and axes."""
        columns = np.column_stack([quadratic.times(axis) for axis in np.eye(self.size)])
        return self.to_model(self.to_model(columns).T)
