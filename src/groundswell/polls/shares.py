"""Keeping shares within 0 to 100, and the parts of one vote within 100 together."""

from dataclasses import dataclass

import numpy as np

from groundswell.engine.arrays import Floats

_BLOCK = 2**17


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


def join_parts(levels: Floats, parts: list[int], link: Link, stale: Floats) -> None:
    """Turn these rows of (series, days, draws) levels into percentages of one vote, in place.

    Each part keeps its own mean and sd, and takes on the correlation that the shares of a sample
    have: what one party gains, the others lose in proportion to their size. A part is NaN on days
    before it appears. Where it is ``stale`` (series, days), it is the first to give way.
    """
    step = max(1, _BLOCK // (len(parts) * levels.shape[2]))
    for first in range(0, levels.shape[1], step):
        block = levels[parts, first : first + step].transpose(1, 0, 2)
        mean = block.mean(axis=2)
        absent = np.isnan(mean)
        deviations = block - mean[..., None]
        deviations[absent] = mean[absent] = 0
        sd = np.sqrt(np.vecdot(deviations, deviations) / levels.shape[2]) + 1e-6
        size = np.clip(link.to_percent(mean) / 100, 0, 0.999)
        size /= np.maximum(size.sum(axis=1, keepdims=True), 1)
        # With u = sqrt(size), this squares to the multinomial I - u u'.
        root, rest = np.sqrt(size), np.maximum(1 - size.sum(axis=1), 0)[:, None, None]
        mixing = np.eye(len(parts), dtype=levels.dtype)
        mixing = mixing - root[:, :, None] * root[:, None, :] / (1 + np.sqrt(rest))
        mixing *= (sd / np.sqrt(1 - size))[:, :, None] / sd[:, None, :]
        block = link.to_percent(mixing @ deviations + mean[..., None]).transpose(1, 0, 2)
        block[absent.T] = np.nan
        doubt = (sd * link.slope(mean)).T * np.where(stale[parts, first : first + step], 100, 1)
        levels[parts, first : first + step] = cap(block, doubt)


def cap(shares: Floats, sd: Floats) -> Floats:
    """Where (parts, days, draws) shares pass 100, take the excess from the least certain."""
    absent = np.isnan(shares[..., 0])
    shares[absent] = 0
    # A shade under 100, so that rounding in single precision cannot pass it.
    ceiling = np.float32(100 - 1e-4)
    excess = np.maximum(shares.sum(axis=0) - ceiling, 0)
    if excess.any():
        doubt = np.where(absent, 0, sd**2 + 1e-12).astype(shares.dtype)
        shares -= excess * (doubt / doubt.sum(axis=0).clip(1e-12))[..., None]
        np.maximum(shares, 0, out=shares)
        shares *= ceiling / np.maximum(shares.sum(axis=0), ceiling)
    shares[absent] = np.nan
    return shares
