"""The cohort by period surface: a sum of Gaussian bumps on a lattice of knots."""

from dataclasses import dataclass

import numpy as np

from groundswell.engine.arrays import Floats, Ints

COHORT_SPACING, YEAR_SPACING = 16.0, 12.0


@dataclass(frozen=True, eq=False)
class Bumps:
    """Each bump is the product of one in cohort and one in year, as wide as the lattice's step.

    Independent normal heights make a Gaussian process that is smooth in both directions. Its sd
    is that of the heights.
    """

    cohort: Floats
    year: Floats
    cohort_width: float
    year_width: float

    @classmethod
    def covering(cls, cohort: Ints, year: Ints) -> "Bumps":
        """A lattice over the cells, without the knots that are far from all of them."""
        lattice = np.meshgrid(_knots(cohort, COHORT_SPACING), _knots(year, YEAR_SPACING))
        widths = COHORT_SPACING / 2**0.5, YEAR_SPACING / 2**0.5
        every = cls(lattice[0].ravel(), lattice[1].ravel(), *widths)
        near = every.at(cohort, year).max(axis=0) > 0.2
        return cls(every.cohort[near], every.year[near], *widths)

    def at(self, cohort: Ints, year: Ints) -> Floats:
        """Each bump's value at each point: (points, bumps)."""
        return _margin(cohort, self.cohort, self.cohort_width) * _margin(
            year, self.year, self.year_width
        )


def _knots(values: Ints, spacing: float) -> Floats:
    count = int(np.ceil(np.ptp(values) / spacing)) + 1
    return (values.min() + values.max()) / 2 + spacing * (np.arange(count) - (count - 1) / 2)


def _margin(values: Ints, knots: Floats, width: float) -> Floats:
    first = values.min()
    standard = (np.arange(first, values.max() + 1)[:, None] - knots) / width
    # The cut-off keeps products clear of denormal numbers, which are very slow.
    heights = np.where(np.abs(standard) < 6, np.exp(-(standard**2) / 2), 0) / (np.pi / 2) ** 0.25
    return heights[values - first]
