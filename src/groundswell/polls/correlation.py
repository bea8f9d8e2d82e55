"""How series move and err together.

The starting rule is that of a sample's shares: what one party gains, the others lose in proportion
to their size. What the polls show is averaged with it on Fisher's scale, atanh(correlation), where
a sample correlation has about the same error whatever its value.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from groundswell.engine.arrays import Floats
from groundswell.polls.options import LEARN
from groundswell.polls.shocks import AtMode

# The rule counts for this many observations.
_RULE_WEIGHT = 8
_YEARS_SEEN, _SHORTEST_LAG = 10, 30
_STRONGEST = 0.999
# A pair trades voters if its total moves with under this share of the variance of the rule.
_TRADING = 0.6
_WHOLE = 97


class Sample(NamedTuple):
    """Correlations (series, series) on Fisher's scale, and how many observations each rests on."""

    fisher: Floats
    observations: Floats

    @classmethod
    def of(cls, values: Floats, worth: float = 1) -> "Sample":
        """From (series, observations) about zero, with NaN for what is missing."""
        known = np.isfinite(values).astype(float)
        values = np.nan_to_num(values)
        usual = np.sqrt((values**2).sum(axis=1) / known.sum(axis=1).clip(1))[:, None]
        values = np.clip(values, -3 * usual, 3 * usual)
        squares = values**2 @ known.T
        correlation = values @ values.T / np.sqrt(squares * squares.T + 1e-300)
        return cls(_fisher(correlation), np.maximum(worth * known @ known.T - 2, 0))

    def update(self, fisher: Floats) -> Floats:
        weight = self.observations / (self.observations + _RULE_WEIGHT)
        return weight * self.fisher + (1 - weight) * fisher


def _fisher(correlation: Floats) -> Floats:
    return np.arctanh(np.clip(correlation, -_STRONGEST, _STRONGEST))


@dataclass(frozen=True, eq=False)
class Correlations:
    """The correlations of fitted series. ``votes`` has the positions of each vote's parts."""

    fitted: list[AtMode]
    votes: list[list[int]]

    def of_movement(self, sizes: Floats) -> Floats:
        """(days, series, series), from the shares (days, series), which are NaN where absent."""
        return _matrices(self._moves.update(self._noise.update(self._rule(sizes))), sizes)

    def of_error(self, sizes: Floats) -> Floats:
        """The same for error, which is part sampling and part movement that the polls missed."""
        noise = self._noise.update(self._rule(sizes))
        return _matrices(self._misses.update((noise + self._moves.update(noise)) / 2), sizes)

    def trading_pairs(self) -> list[tuple[int, int]]:
        """Parts of one vote whose total is much steadier than their sizes would suggest."""
        ends = np.array([each.level[-1] for each in self.fitted])
        links = [each.series.link for each in self.fitted]
        sizes = np.array(
            [link.to_percent(end[None])[0] for link, end in zip(links, ends, strict=True)]
        )
        slopes = np.array([link.slope(end) for link, end in zip(links, ends, strict=True)])
        sd = slopes * np.sqrt(np.nansum(self._increments[0] ** 2, axis=1)) + 1e-9
        rule, learnt = np.tanh(self._rule(sizes[None]))[0], self.of_movement(sizes[None])[0]
        apart, cross = sd[:, None] ** 2 + sd**2, 2 * sd[:, None] * sd
        ratio = (apart + learnt * cross) / (apart + rule * cross)
        pairs: list[tuple[int, int]] = []
        candidates = [pair for vote in self.votes for pair in combinations(vote, 2)]
        for pair in sorted(candidates, key=lambda pair: ratio[pair]):
            free = not any(k in taken for taken in pairs for k in pair)
            if free and ratio[pair] < _TRADING and sizes[list(pair)].sum() < _WHOLE:
                pairs.append(pair)
        return pairs

    def _rule(self, sizes: Floats) -> Floats:
        shares = np.clip(np.nan_to_num(sizes) / 100, 1e-4, 1 - 1e-4)
        covariance = np.zeros((*shares.shape, shares.shape[1]))
        for vote in self.votes:
            own = shares[:, vote] / np.maximum(shares[:, vote].sum(axis=1, keepdims=True), 1)
            covariance[:, np.array(vote)[:, None], vote] = -own[:, :, None] * own[:, None]
            shares[:, vote] = own
        index = np.arange(shares.shape[1])
        covariance[:, index, index] = shares * (1 - shares)
        names = [each.series.name for each in self.fitted]
        members = np.zeros((len(names), len(names)))
        for k, each in enumerate(self.fitted):
            members[k, [names.index(name) for name in each.series.members]] = 1
        return _fisher(_standardised(members @ covariance @ members.T))

    @cached_property
    def _learning(self) -> float:
        return float(self.fitted[0].series.layout.options.correlation == LEARN)

    @cached_property
    def _noise(self) -> Sample:
        """From each poll's surprises."""
        published = self.fitted[0].series.layout.published
        surprises = np.full((len(self.fitted), len(published)), np.nan)
        for k, each in enumerate(self.fitted):
            score, information = (values[: len(each.series.used)] for values in each.scores)
            surprises[k, each.series.used] = score / np.sqrt(information)
        return Sample.of(
            surprises[:, published > published[-1] - 365 * _YEARS_SEEN], self._learning
        )

    @cached_property
    def _increments(self) -> tuple[Floats, float]:
        """The trends' changes over lags that outlast the polls' noise, and the worth of each."""
        published = self.fitted[0].series.layout.published
        span = min(published[-1] - published[0], 365 * _YEARS_SEEN)
        lag = max(_SHORTEST_LAG, 3 * span / len(published[published >= published[-1] - span]))
        days = np.arange(published[-1], published[-1] - span, -lag / 2)[::-1]
        levels = np.full((len(self.fitted), len(days)), np.nan)
        for k, each in enumerate(self.fitted):
            own = published[each.series.used]
            inside = (days >= own[0]) & (days <= own[-1])
            levels[k, inside] = np.interp(days[inside], each.series.knots, each.level)
        changes = levels[:, 2:] - levels[:, :-2]
        # A smooth trend changes in the same way from one lag to the next, so says less.
        repeat = np.nansum(changes[:, 2:] * changes[:, :-2]) / (np.nansum(changes**2) + 1e-12)
        return changes, 0.6 * (1 - repeat**2) / (1 + repeat**2)

    @cached_property
    def _moves(self) -> Sample:
        changes, worth = self._increments
        return Sample.of(changes, worth * self._learning)

    @cached_property
    def _misses(self) -> Sample:
        """From the errors at past elections."""
        return Sample.of(np.array([each.past_errors[0] for each in self.fitted]), self._learning)


def _standardised(covariance: Floats) -> Floats:
    sd = np.sqrt(np.diagonal(covariance, axis1=-2, axis2=-1).clip(1e-12))
    return covariance / sd[..., None] / sd[..., None, :]


def _matrices(fisher: Floats, sizes: Floats) -> Floats:
    present = np.isfinite(sizes)
    correlation = np.tanh(fisher) * present[:, None] * present[..., None]
    return np.where(np.eye(sizes.shape[1], dtype=bool), 1, correlation)


def roots(correlation: Floats) -> Floats:
    """Symmetric square roots, with rows of length 1. Impossible correlations are first eased."""
    values, vectors = np.linalg.eigh(correlation)
    root = vectors * np.sqrt(values.clip(0))[..., None, :] @ np.swapaxes(vectors, -1, -2)
    return root / np.linalg.norm(root, axis=-1, keepdims=True)


def correlate(draws: Floats, correlation: Floats) -> None:
    """Mix independent (series, days, draws) in place, so that each keeps its mean and sd."""
    mixing, step = (
        roots(correlation).astype(draws.dtype),
        1 + 2**17 // (len(draws) * draws.shape[2]),
    )
    for first in range(0, draws.shape[1] * (len(draws) > 1), step):
        days = slice(first, first + step)
        mean = draws[:, days].mean(axis=2, keepdims=True)
        deviations = (draws[:, days] - mean).transpose(1, 0, 2)
        sd = np.sqrt(np.vecdot(deviations, deviations) / draws.shape[2]) + 1e-9
        mixed = mixing[days] * sd[:, :, None] / sd[:, None] @ deviations
        np.add(mixed.transpose(1, 0, 2), mean, out=draws[:, days])
