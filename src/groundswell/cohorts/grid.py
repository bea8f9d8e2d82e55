"""The even grid of years, and how survey years fall on it."""

from dataclasses import dataclass

import numpy as np

from groundswell.engine.arrays import Floats, Ints


@dataclass(frozen=True)
class YearMap:
    """Sends each year to the nearest year of a grid that ends on the file's last survey.

    A year halfway between two goes to the one that had no survey, or else to the later.
    """

    cadence: int
    file_years: tuple[int, ...]

    def __call__(self, years: Ints) -> Ints:
        first = int(years.min(initial=self.file_years[0]))
        every = np.arange(first, years.max(initial=first) + 1)
        past = (every - self.file_years[-1]) % self.cadence
        earlier = every - past
        later = earlier + self.cadence
        only_earlier_free = ~np.isin(earlier, self.file_years) & np.isin(later, self.file_years)
        back = (2 * past < self.cadence) | ((2 * past == self.cadence) & only_earlier_free)
        return np.where(back, earlier, later)[years - first]


def kernel(places: Ints, width: float) -> Floats:
    """Gaussian weights between years or ages, for smoothing. None is so small as to be zero."""
    return np.exp(-0.5 * np.minimum(((places[:, None] - places) / width) ** 2, 100))
