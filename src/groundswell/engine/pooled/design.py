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

# A coefficient that the data know less about than this share of its prior is drawn from the prior.
# The importance weights make up the difference.
_LEAST_SIGNAL = 0.02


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

    def at_levels(self, coefficients: Floats) -> Floats:
        by_copy = coefficients.reshape(*coefficients.shape[:-1], self.copies, -1)
        return super().at_levels(by_copy).reshape(*coefficients.shape[:-1], -1)


@dataclass(frozen=True, eq=False)
class Layout:
    """Each row's group (in order) and site, and the shared and departing bases at the sites."""

    group: Ints
    site: Ints
    shared: Floats
    basis: Floats


class Quadratic(NamedTuple):
    """The log likelihood -x'Hx/2 + b'x.

    Of the first ``corner`` coefficients, H reaches those ``kept``, and is ``dense`` among them.
    Their ``coupling`` to the ``blocks`` is (blocks, slots, kept).
    """

    corner: int
    kept: Ints
    dense: Floats
    blocks: Floats
    coupling: Floats
    linear: Floats

    def times(self, point: Floats) -> Floats:
        """H @ point."""
        kept, by_block = point[self.kept], point[self.corner :]
        coupling, found = self.coupling.reshape(len(by_block), -1), np.zeros_like(point)
        within = self.blocks @ by_block.reshape(len(self.blocks), -1, 1)
        found[self.kept] = self.dense @ kept + by_block @ coupling
        found[self.corner :] = within.ravel() + coupling @ kept
        return found

    def as_type(self, dtype: Any) -> "Quadratic":
        """In the precision and the layout that the factorisation works in."""
        return self._replace(
            dense=np.asfortranarray(self.dense, dtype),
            blocks=self.blocks.astype(dtype, order="C"),
            coupling=self.coupling.astype(dtype),
            linear=self.linear.astype(dtype)[:, None],
        )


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
        self.corner, self.slots = self.own.stop, 0
        placed: list[tuple[Ints | None, Ints]] = []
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

    def quadratic(self, local: Expansion, point: Floats, largest_sd: Floats) -> Quadratic:
        """The log likelihood that has this expansion at a point.

        It leaves out the corner's coefficients that it could hardly move at ``largest_sd``.
        """
        shared, size, weights = self._shared, self.corner, local.curvature[0, 0]
        corner = np.zeros((size, size))
        # Each row of a block: its coupling to the corner, and then the block itself.
        arms = np.zeros((self.size - size, size + self.slots))
        root = np.sqrt(np.bincount(self._site, weights, len(self._both)))
        scaled = self._both[:, :shared] * root[:, None].astype(self._both.dtype)
        corner[:shared, :shared] = scaled.T @ scaled
        weighted = self._basis * weights[:, None].astype(self._both.dtype)
        strong = np.flatnonzero(
            (np.diag(corner) * largest_sd[:size] ** 2)[:shared] >= _LEAST_SIGNAL
        )
        both = np.hstack([self._both[:, strong], self._both[:, shared:]])
        to_shared = np.zeros((self.size, len(strong)))
        for group, run in enumerate(self._runs):
            gram = weighted[run].T @ both.take(self._site[run], axis=0)
            to_strong, to_basis = gram[:, : len(strong)], gram[:, len(strong) :]
            for starts, width, in_blocks in self._sortings:
                first = starts[group]
                to_shared[first : first + width] += to_strong[:width]
                rows = (arms[first - size :] if in_blocks else corner[first:])[:width]
                for other in self._sortings:
                    if in_blocks or not other.in_blocks:
                        at = other.starts[group]
                        at = size + (at - size) % self.slots if other.in_blocks else at
                        rows[:, at : at + other.width] += to_basis[:width, : other.width]
        corner[shared:, strong], arms[:, strong] = to_shared[shared:size], to_shared[size:]
        tallied = self.tally(np.vstack([local.slope, local.cross_curvature[:, 0]]).T)
        slope, with_own = tallied[:, 0], tallied[:, 1:]
        slope[self.own], with_own[self.own] = local.own_slope, local.own_curvature
        corner[:, self.own], arms[:, self.own] = with_own[:size], with_own[size:]
        corner[self.own] = with_own[:size].T
        corner[:shared, shared:] = corner[shared:, :shared].T
        kept = np.flatnonzero(np.diag(corner) * largest_sd[:size] ** 2 >= _LEAST_SIGNAL)
        arms = arms.reshape(self.blocks, self.slots, -1)
        curved = Quadratic(
            size, kept, corner[np.ix_(kept, kept)], arms[..., size:], arms.take(kept, axis=2), slope
        )
        linear = slope + curved.times(point)
        linear[np.setdiff1d(np.arange(size), kept)] = 0
        return curved._replace(linear=linear)

    def dense(self, quadratic: Quadratic) -> Floats:
        """The whole curvature, in the model's order and axes."""
        columns = np.column_stack([quadratic.times(axis) for axis in np.eye(self.size)])
        return self.to_model(self.to_model(columns).T)
