"""What a fit knows: draws in percentage points, which need no model to be read."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.posterior import Diagnostics
from groundswell.engine.timeseries import locate
from groundswell.polls.options import PollOptions
from groundswell.polls.shares import cap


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
        (series, days): the daily sd of the walk on its way to each knot.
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

    def on_days(
        self, days: Ints, options: PollOptions, shared_error: bool, picks: Any = slice(None)
    ) -> Floats:
        """(series, days, draws) shares on any days, with a Brownian bridge between two knots."""
        held = self.opinion if shared_error else self.polled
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
            filled = start + part * (end - start) + self.wander[:, knot + 1, None, None] * bridge
            if options.bounded:
                filled = np.clip(filled, 0, 100)
            if parts := options.joined:
                filled[parts] = cap(filled[parts], filled[parts].std(axis=2))
            shares[:, here] = filled
        return shares
