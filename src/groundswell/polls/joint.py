"""From series that were fitted one by one to draws of them all together.

    opinion = polled level to the last poll + movement since - known error - fresh error

Known error is what past results imply. The fresh error and the movement are independent of the
data, so they can be given heavy tails and measured sizes without a refit.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.timeseries import interpolation
from groundswell.polls import tails
from groundswell.polls.correlation import Correlations, correlate
from groundswell.polls.layout import Layout
from groundswell.polls.model import STEP, SeriesModel
from groundswell.polls.options import LEARN
from groundswell.polls.shares import add_up, cap
from groundswell.polls.shocks import AtMode, find_shocks

# How far the usual total of a whole vote may lie from 100, and how low it may fall on any day.
_ROUNDING, _LEAST_WHOLE = 0.5, 98


@dataclass(frozen=True, eq=False)
class Joint:
    """The layout's series, and after them the total of each of the ``pairs`` that trade voters.

    Such a total moves far less than its parts, so its own fit knows it better than theirs do.
    Arrays are (fitted, days, draws) on the model's scale, and are changed in place.
    """

    layout: Layout
    fitted: list[AtMode]
    votes: list[list[int]]
    pairs: list[tuple[int, int]]

    @classmethod
    def at_mode(cls, layout: Layout) -> "Joint":
        names, votes = layout.options.series, _votes(layout)
        fitted = find_shocks([SeriesModel(layout, name) for name in names])
        learning = votes and layout.options.correlation == LEARN
        pairs = [
            (a, b)
            for a, b in (Correlations(fitted, votes).trading_pairs() if learning else ())
            if layout.data.polls[[names[a], names[b]]].notna().all(axis=1).any()
        ]
        totals = [SeriesModel(layout, names[a], names[b]) for a, b in pairs]
        fitted += [find_shocks([total], known=fitted[0].found)[0] for total in totals]
        return cls(layout, fitted, votes, pairs)

    @cached_property
    def correlations(self) -> Correlations:
        return Correlations(self.fitted, self.votes)

    @cached_property
    def wholes(self) -> list[list[int]]:
        """The votes whose parts add up to 100 in the polls and in the results."""
        data, names = self.layout.data, np.array(self.layout.options.series, object)
        return [
            vote
            for vote in (self.votes if self.layout.options.bounded else ())
            if abs(data.polls[names[vote]].sum(axis=1)[-200:].median() - 100) <= _ROUNDING
            and not (data.results[names[vote]].sum(axis=1) < 100 - _ROUNDING).any()
        ]

    @cached_property
    def election(self) -> int | None:
        """The first election after the last poll or result."""
        ahead = self.layout.elections[self.layout.elections > self.layout.last_seen]
        return int(ahead.min()) if len(ahead) else None

    def sizes(self, levels: Floats, days: Ints) -> Floats:
        """(days, fitted) shares from mean levels, with NaN where a series is not running."""
        sizes = np.empty(levels.shape[::-1])
        for k, each in enumerate(self.fitted):
            final = min(
                self.layout.final_days.get(name, days.max()) for name in each.series.members
            )
            running = (days >= each.series.knots[0]) & (days <= final)
            sizes[:, k] = np.where(running, each.series.link.to_percent(levels[k]), np.nan)
        return sizes

    def widen_error(self, fresh: Floats, sizes: Floats, rng: np.random.Generator) -> None:
        """Give fresh error its correlation, its tails and the size of the country's record."""
        correlate(fresh, self.correlations.of_error(sizes))
        if self.layout.options.heavy_tails:
            fresh *= tails.heavy(rng, fresh.shape[2])
        fresh *= self.record
        fresh -= fresh.mean(axis=2, keepdims=True)

    @cached_property
    def record(self) -> float:
        if self.layout.options.shared_error != LEARN:
            return 1.0
        own = self.fitted[: len(self.layout.options.series)]
        squares = np.array([(e.past_errors[0] ** 2 + e.past_errors[1]) for e in own])
        squares /= np.array([each.series.error.sd for each in own])[:, None] ** 2
        return tails.record(squares[np.isfinite(squares)])

    def widen_movement(
        self, moves: Floats, sizes: Floats, steps: list[Floats], rng: np.random.Generator
    ) -> None:
        """The same for movement since the last poll. ``steps`` has each series' learnt steps."""
        mean = moves.mean(axis=2, keepdims=True)
        moves -= mean
        for k, step in enumerate(steps):
            moves[k] *= self.movement_factor(k, step)
        correlate(moves, self.correlations.of_movement(sizes))
        if self.layout.options.heavy_tails:
            moves *= tails.heavy(rng, moves.shape[2])
        moves += mean - moves.mean(axis=2, keepdims=True)

    def movement_factor(self, k: int, step: Floats) -> Floats | float:
        """How much faster than its past a series may move on the way to an election."""
        if self.election is None or not self.layout.options.heavy_tails or np.isnan(step).any():
            return 1.0
        return (
            tails.future_step(step) / step * tails.NEW_PARTY_MOVEMENT ** self.fitted[k].series.new
        )

    def step_at_mode(self, k: int) -> Floats:
        """A series' learnt step, or NaN if it has none."""
        each = self.fitted[k]
        return np.array(each.solver.model.named(each.scales).get(STEP.name, np.nan))

    def drift(self, opinion: Floats, swing: Floats, seen: Ints | int, days: Ints) -> Floats:
        """The expected movement to ``days``, from the opinion and the swing when last ``seen``.

        Before an election parties drift back towards their last results, and a late swing goes on.
        """
        options, drift = self.layout.options, np.zeros((len(self.fitted), len(days)))
        if self.election is None or not options.toward_results:
            return drift
        ahead, left = days - seen, np.maximum(self.election - seen, 1)
        for k, each in enumerate(self.fitted):
            # A prior already says where a party is bound.
            if not set(each.series.members) & set(options.prior):
                drift[k] = np.nan_to_num(each.series.last_result - opinion[k]) * tails.pull(ahead)
        going_on = tails.late_swing(left) * bool(options.campaign)
        return drift + swing * going_on * np.minimum(ahead / left, 1)

    def add_prior(self, opinion: Floats, polled: Floats) -> None:
        """Update the draws by the user's prior for their last day, as a Kalman filter would."""
        for k, each in enumerate(self.fitted[: len(self.layout.options.series)]):
            if each.series.name not in self.layout.options.prior:
                continue
            mean, sd = self.layout.options.prior[each.series.name]
            low, wanted, high = each.series.link.from_percent(mean + sd * np.array([-1, 0, 1]))
            noise = ((high - low) / 2) ** 2
            now = opinion[k, -1].mean()
            deviations = opinion[k, -1] - now
            total = deviations.var() + noise
            shift = (wanted - now - deviations / (1 + np.sqrt(noise / total))).astype(np.float32)
            for draws in [opinion] if polled is opinion else [opinion, polled]:
                centred = draws - draws.mean(axis=2, keepdims=True)
                draws += (centred @ deviations / len(deviations) / total)[..., None] * shift

    def to_percent(self, levels: Floats, sizes: Floats, stale: Floats) -> Floats:
        """The layout's series in percent. Where ``stale``, a series is the first to give way."""
        for k, each in enumerate(self.fitted):
            levels[k] = each.series.link.to_percent(levels[k])
        count = len(self.layout.options.series)
        sd = levels[:count, :, :200].std(axis=2) * np.where(stale, 100, 1)
        levels[np.isnan(sizes.T)] = np.nan
        for total, pair in enumerate(self.pairs, count):
            days = np.flatnonzero(np.isfinite(sizes[:, total]))
            both = np.array(pair)[:, None], days
            levels[both] = add_up(levels[both], levels[total, days], sd[both])
        for vote in self.votes:
            whole = (vote in self.wholes) & (np.nansum(sizes[:, vote], axis=1) > _LEAST_WHOLE)
            levels[vote] = cap(levels[vote], sd[vote], whole)
        return levels[:count]

    def combine(
        self, polled: Floats, error: Floats | None, steps: list[Floats], rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Opinion and the polled level in percent, from each series' own draws at the knots."""
        layout, knots = self.layout, self.layout.knots
        means, seen = polled.mean(axis=2), int(np.searchsorted(knots, layout.last_seen))
        sizes, past, moves = self.sizes(means, knots), polled[:, : seen + 1], polled[:, seen + 1 :]
        moves -= polled[:, seen, None]
        at_results = np.searchsorted(knots, layout.result_days)
        unmixed = polled[:, at_results]
        correlate(past, self.correlations.of_error(sizes[: seen + 1]))
        self.widen_movement(moves, sizes[seen + 1 :], steps, rng)
        moves += polled[:, seen, None]
        opinion = polled
        if error is not None:
            self._share_error(error, polled[:, at_results] - unmixed, means, rng)
            reading = interpolation(layout.error_knots, knots).astype(np.float32)
            opinion = np.stack([polled[k] - reading @ error[k] for k in range(len(polled))])
        before = [np.interp(knots[seen] - tails.LATE_SWING_DAYS, knots, each) for each in means]
        swing = (means[:, seen] - before)[:, None]
        now = opinion[:, seen].mean(axis=1, keepdims=True)
        drift = self.drift(now, swing, layout.last_seen, knots[seen + 1 :]).astype(np.float32)
        for draws in [opinion] if polled is opinion else [opinion, polled]:
            draws[:, seen + 1 :] += drift[..., None]
        self.add_prior(opinion, polled)
        shares = self.to_percent(opinion, sizes, layout.stale)
        return shares, shares if polled is opinion else self.to_percent(polled, sizes, layout.stale)

    def _share_error(
        self, error: Floats, moved: Floats, means: Floats, rng: np.random.Generator
    ) -> None:
        """Widen the fresh error. The known error follows the level, which ``moved`` at results."""
        days, known = self.layout.error_knots, np.zeros_like(error)
        for k, each in enumerate(self.fitted):
            which, weights = each.series.error.results, each.series.error.from_results(days)[0]
            at_results = error[k, np.searchsorted(days, self.layout.result_days[which])]
            error[k] -= weights @ at_results
            known[k] = weights @ (at_results + moved[k, which])
        levels = np.array([np.interp(days, self.layout.knots, each) for each in means])
        self.widen_error(error, self.sizes(levels, days), rng)
        error += known


def _votes(layout: Layout) -> list[list[int]]:
    """The positions of each vote's parts: those given, and any other pair that adds up to 100."""
    options, names = layout.options, layout.options.series
    votes = [[k for k, name in enumerate(names) if name in parts] for parts in options.every_parts]
    votes = [vote for vote in votes if len(vote) > 1]
    for pair in combinations(range(len(names)) if options.correlation == LEARN else (), 2):
        if not any(k in vote for vote in votes for k in pair):
            total = layout.data.polls[names[pair[0]]] + layout.data.polls[names[pair[1]]]
            if ((total.dropna() - 100).abs() <= _ROUNDING).mean() > 0.75:
                votes.append(list(pair))
    return votes
