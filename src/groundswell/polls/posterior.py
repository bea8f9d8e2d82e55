"""What a fit knows: draws in percentage points, which need no model to be read."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.posterior import Diagnostics
from groundswell.engine.timeseries import locate
from groundswell.polls.derived import with_derived_draws
from groundswell.polls.options import PollOptions
from groundswell.polls.shares import add_up, cap


@dataclass(frozen=True, eq=False)
class PollPosterior:
    """Arrays have the series first and the draws last, and hold NaN where a series has no value.

    Attributes
    ----------
    days
        The knots: the days for which draws are held.
    opinion, polled
        (series, days, draws) shares, with and without the error that all pollsters share. They are
        one array where the model has no such error.
    wander
        (fitted series, days): the daily sd of the walk on its way to each knot.
    wander_mixing
        A square root of the correlation of those steps.
    votes, tied
        The positions of each vote's parts, and of each group whose total barely moves.
    jump_days
        For each jump that was found, the days between which it came.
    house, effects
        (series, pollsters, draws) and (series, levels, draws).
    drift, residuals
        Tables that were worked out from the model when it was fitted.
    """

    days: Ints
    opinion: Floats
    polled: Floats
    wander: Floats
    wander_seed: int
    pollsters: list[str]
    house: Floats
    levels: list[tuple[str, str, str]]
    effects: Floats
    drift: pd.DataFrame
    residuals: pd.DataFrame
    scales: Mapping[str, Mapping[str, Floats]]
    priors: Mapping[str, str]
    diagnostics: Mapping[str, Diagnostics]
    wander_mixing: Floats
    votes: list[list[int]]
    tied: list[list[int]]
    jump_days: list[tuple[int, int]]

    def on_days(
        self, days: Ints, options: PollOptions, shared_error: bool, picks: Any = slice(None)
    ) -> Floats:
        """(series, days, draws) shares on any days, with a Brownian bridge between two knots."""
        held = (self.opinion if shared_error else self.polled)[: len(options.series)]
        lowest = -100 * np.isin(options.series, options.net).astype(np.float32)[:, None, None]
        before, after, weight = locate(self.days, days)
        shares = np.empty((len(held), len(days), held[0, 0, picks].size), np.float32)
        for knot in np.unique(before):
            here = np.flatnonzero(before == knot)
            start = held[:, knot, picks][:, None]
            shares[:, here] = start
            here = here[weight[here] > 0]
            if not len(here):
                continue
            end, part = held[:, after[here[0]], picks][:, None], weight[here, None]
            rng = np.random.default_rng([self.wander_seed, knot])
            gap = self.days[knot + 1] - self.days[knot]
            walk = rng.standard_normal((len(held), gap, shares.shape[2]), np.float32).cumsum(axis=1)
            bridge = walk[:, days[here] - self.days[knot] - 1] - part * walk[:, -1:]
            bridge = np.tensordot(self.wander_mixing.astype(np.float32), bridge, 1)
            straight, sd = start + part * (end - start), self.wander[:, knot + 1, None]
            filled = straight + sd[..., None] * bridge
            if options.bounded:
                filled = np.clip(filled, lowest, 100)
            for group in self.tied:
                filled[group] = add_up(filled[group], np.nansum(straight[group], axis=0), sd[group])
            for vote in self.votes:
                filled[vote] = cap(filled[vote], filled[vote].std(axis=2))
            shares[:, here] = filled
        return with_derived_draws(shares, options, self.wander_seed, picks, held.shape[2])
