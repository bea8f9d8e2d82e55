"""Keeping shares within 0 to 100, and the parts of one vote within 100 together."""

from dataclasses import dataclass

import numpy as np

from groundswell.engine.arrays import Floats, Mask


@dataclass(frozen=True)
class Link:
    """The scale on which a series is modelled.

    A bounded share p becomes the angle 100 asin(sqrt(p / 100)). There a poll's sampling variance
    is 2500 / n whatever the share, and one unit is one point near 50%. A ``net`` figure x, from
    -100 to 100, is treated as the share 50 + x / 2.
    """

    bounded: bool
    net: bool = False

    def from_percent(self, share: Floats) -> Floats:
        if not self.bounded:
            return share
        part = 0.5 + share / 200 if self.net else share / 100
        return 100 * np.arcsin(np.sqrt(np.clip(part, 0, 1)))

    def to_percent(self, level: Floats) -> Floats:
        if not self.bounded:
            return level
        share = np.clip(level * 0.01, 0, np.pi / 2)
        np.square(np.sin(share, out=share), out=share)
        share *= 100
        return 2 * share - 100 if self.net else share

    def slope(self, level: Floats) -> Floats:
        """Points to a unit of the scale."""
        if not self.bounded:
            return np.ones_like(level)
        return np.maximum(np.sin(level / 50), 0.02) * (1 + self.net)


def add_up(shares: Floats, total: Floats | float, sd: Floats) -> Floats:
    """Make (parts, days, draws) shares add up to a total, moving mostly those of the largest sd."""
    absent = np.isnan(shares[..., 0])
    shares[absent] = 0
    doubt = np.where(absent, 0, sd**2 + 1e-12).astype(shares.dtype)
    shares += (total - shares.sum(axis=0)) * (doubt / doubt.sum(axis=0).clip(1e-12))[..., None]
    np.maximum(shares, 0, out=shares)
    shares *= total / np.maximum(shares.sum(axis=0), 1e-9)
    shares[absent] = np.nan
    return shares


def cap(shares: Floats, sd: Floats, whole: Mask | bool = False) -> Floats:
    """Keep (parts, days, draws) shares within 100, and at 100 on the days that are ``whole``."""
    # A shade under 100, so that rounding in single precision cannot pass it.
    ceiling, total = np.float32(100 - 5e-5), np.nansum(shares, axis=0)
    wanted = np.where(np.reshape(whole, (-1, 1)), ceiling, np.minimum(total, ceiling))
    return shares if (wanted == total).all() else add_up(shares, wanted, sd)
