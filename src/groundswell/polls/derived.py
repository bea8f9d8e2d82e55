"""Series that are weighted sums of others: a two-party vote, a net figure, a bloc."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from groundswell.engine.arrays import Floats
from groundswell.polls.options import PollOptions

if TYPE_CHECKING:
    from groundswell.polls.posterior import PollPosterior


def with_derived_draws(
    draws: Floats,
    options: PollOptions,
    seed: int | None = None,
    picks: Any = slice(None),
    count: int = 0,
) -> Floats:
    """Add a row for each derived series to the fitted rows of (series, ..., draws).

    With a ``seed``, each of the ``count`` draws has its own uncertain weights, the same on every
    day. A series that is not running counts as 0, unless none of them is.
    """
    rows = dict(zip(options.series, draws, strict=False))
    for k, (name, weights) in enumerate(options.derived.items()):
        weight, sd = np.array(list(weights.values()), np.float32).T[..., None]
        if seed is not None:
            noise = np.random.default_rng([seed, 2**31, k]).standard_normal((len(sd), count))
            weight = (weight + sd * (noise - noise.mean(axis=1, keepdims=True)))[:, picks]
        terms = np.array([rows[part] * each for part, each in zip(weights, weight, strict=True)])
        rows[name] = np.where(np.isnan(terms).all(axis=0), np.nan, np.nansum(terms, axis=0))
    return np.stack(list(rows.values()), dtype=draws.dtype) if options.derived else draws


def with_derived_polls(polls: pd.DataFrame, options: PollOptions) -> pd.DataFrame:
    """Each poll's own figure for each derived series, if it gives every part then running."""
    polls = polls.copy()
    for name, weights in options.derived.items():
        parts = polls[list(weights)]
        running = parts.ffill().notna() & parts.bfill().notna()
        total = parts.where(running, 0).to_numpy() @ [weight for weight, _ in weights.values()]
        polls[name] = np.where(running.any(axis=1), total, np.nan)
    return polls


def with_derived_results(results: pd.DataFrame, options: PollOptions) -> pd.DataFrame:
    shares = with_derived_draws(results[list(options.series)].to_numpy().T, options)
    return results.assign(**dict(zip(options.derived, shares[len(options.series) :], strict=True)))


def with_derived(
    found: "PollPosterior", polls: pd.DataFrame, options: PollOptions
) -> "PollPosterior":
    """The posterior with the derived series that the options list."""
    if not options.derived:
        return found
    drawn: dict[str, Any] = {"seed": found.wander_seed, "count": found.opinion.shape[2]}
    opinion = with_derived_draws(found.opinion, options, **drawn)
    same = found.polled is found.opinion
    residuals = found.residuals[found.residuals["series"].isin(options.series)]
    polls = with_derived_polls(polls, options)
    for name, weights in options.derived.items():
        residuals = pd.concat(
            [residuals, _residuals(residuals, polls, name, weights)], ignore_index=True
        )
    return replace(
        found,
        opinion=opinion,
        polled=opinion if same else with_derived_draws(found.polled, options, **drawn),
        house=with_derived_draws(found.house, options),
        effects=with_derived_draws(found.effects, options),
        residuals=residuals,
    )


def _residuals(
    known: pd.DataFrame, polls: pd.DataFrame, name: str, weights: Mapping[str, Any]
) -> pd.DataFrame:
    """The parts' rows, added up. A sum has no noise of its own, so no ``z``."""
    summed = ["share", "adjusted", "expected", "residual", "pull"]
    totals, least = np.zeros((len(polls), len(summed))), np.ones(len(polls))
    for part, (weight, _) in weights.items():
        rows, given = known[known["series"] == part], polls[part].notna().to_numpy()
        totals[given] += weight * rows[summed].to_numpy()
        least[given] = np.minimum(least[given], rows["weight"])
    table = polls[["pollster", "start", "end", "sample_size"]].assign(
        row=polls.index.to_flat_index(),
        series=name,
        weight=least,
        **dict(zip(summed, totals.T, strict=True)),
    )
    return table[polls[name].notna().to_numpy()]
