"""What a regional fit knows: draws from which any day's shares follow, with no model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.posterior import Diagnostics
from groundswell.engine.timeseries import locate
from groundswell.polls.regions.country import ANGLE


@dataclass(frozen=True, eq=False)
class RegionalPosterior:
    """Arrays have the series first and the draws last, and are NaN where a party does not stand.

    Attributes
    ----------
    sizes
        Each region's share of all votes.
    swing, leans
        (series, days, draws) and (series, regions, lean_days, draws). Their sum is opinion's angle.
    error
        (series, regions, draws): how far the average pollster overstates that angle.
    house, effects
        (series, pollsters, draws) and (series, levels, draws), in points.
    parts
        The series that share one vote, and ``whole`` if it is all of it. They were fitted apart,
        unless they are two and one has ``mirrored`` the other.
    """

    regions: list[str]
    sizes: Floats
    days: Ints
    lean_days: Ints
    swing: Floats
    leans: Floats
    error: Floats
    parts: list[int]
    whole: bool
    mirrored: bool
    pollsters: list[str]
    house: Floats
    levels: list[tuple[str, str, str]]
    effects: Floats
    residuals: pd.DataFrame
    scales: Mapping[str, Mapping[str, Floats]]
    priors: Mapping[str, Mapping[str, str]]
    diagnostics: Mapping[str, Diagnostics]

    @property
    def votes(self) -> list[list[int]]:
        """The parts, as a national posterior lists them."""
        return [self.parts] if self.parts else []

    def shares(
        self, day: int, shared_error: bool = True, regions: Sequence[int] | slice = slice(None)
    ) -> Floats:
        """(series, regions, draws) percentages on one day, with 0 where a party does not stand."""
        angles = _on(self.lean_days, self.leans[:, regions], day)
        angles = angles + _on(self.days, self.swing, day)[:, None]
        if not shared_error:
            angles += self.error[:, regions]
        absent = np.isnan(angles[..., 0])
        angles[absent] = 0
        if self.mirrored or not self.parts:
            return ANGLE.to_percent(angles)
        angles[self.parts] = _competing(angles[self.parts], self.whole)
        shares = ANGLE.to_percent(angles)
        shares[absent] = 0
        total = shares[self.parts].sum(axis=0)
        shares[self.parts] *= 100 / np.maximum(total, 1e-9 if self.whole else 100)
        return shares

    def nation(self, shares: Floats) -> Floats:
        """(series, draws), from every region's shares."""
        return self.sizes.astype(shares.dtype) @ shares


def _on(knots: Ints, draws: Floats, day: int) -> Floats:
    before, after, weight = (each[0] for each in locate(knots, np.array([day])))
    start = draws[..., before, :]
    return start + np.float32(weight) * (draws[..., after, :] - start) if weight else start


def _competing(angles: Floats, whole: bool) -> Floats:
    """Independent (parts, regions, draws) angles, given the correlation of a sample's shares.

    Each keeps its mean and sd, and what one party gains, the others lose in proportion to their
    size. With u = sqrt(size), the mixing matrix squares to the multinomial I - u u'.
    """
    mean = angles.mean(axis=2, keepdims=True)
    angles -= mean
    sd = np.sqrt(np.vecdot(angles, angles)[..., None] / angles.shape[2]) + 1e-6
    size = ANGLE.to_percent(mean) / 100
    size /= np.maximum(size.sum(axis=0), 1e-9 if whole else 1)
    root, rest = np.sqrt(size), np.sqrt(np.maximum(1 - size.sum(axis=0), 0))
    angles /= sd
    angles -= root / (1 + rest) * (root * angles).sum(axis=0)
    return mean + angles * (sd / np.sqrt(np.maximum(1 - size, 1e-3)))
