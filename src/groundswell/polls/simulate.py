"""Made-up polls with a known truth, for trying the model and for testing it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from groundswell.engine.arrays import Seed
from groundswell.engine.inference import generator
from groundswell.errors import InputError
from groundswell.options import whole
from groundswell.polls.dates import parse_date, to_dates
from groundswell.polls.options import names
from groundswell.polls.validation import MOST_DAYS, MOST_POLLS, MOST_POLLSTERS


@dataclass(frozen=True, eq=False)
class SimulatedPolls:
    """``polls`` and ``results`` as `fit_polls` takes them, and what lay behind them.

    ``truth`` has ``date`` and one column a series. ``house_effects`` has ``pollster`` and one
    column a series, in points at the starting shares.
    """

    polls: pd.DataFrame
    results: pd.DataFrame
    truth: pd.DataFrame
    house_effects: pd.DataFrame


def simulate_polls(
    shares: Mapping[str, float] | None = None,
    *,
    polls: int = 150,
    pollsters: int = 6,
    days: int = 730,
    start: Any = "2020-01-01",
    elections: Any = (),
    step: float = 0.12,
    house_sd: float = 1.2,
    shared_error: float = 0.0,
    sample_size: int = 1200,
    seed: Seed = 0,
) -> SimulatedPolls:
    """Simulate one vote, polled by firms that each lean their own way.

    Opinion is a random walk in the log odds of the shares, and each poll is a random sample over
    one to five days, rounded to a tenth of a point.

    Parameters
    ----------
    shares
        Each series' starting share in percent. Whatever they leave of 100 goes to others.
    elections
        Dates on which the truth is recorded in ``results``.
    step, house_sd, shared_error
        The sds of a day's move, of a pollster's lean, and of a lean common to all, each in points
        for a share near 50%.
    sample_size
        A usual poll's. Each is between two thirds and one and a half times this.
    """
    shares = {"Red": 42, "Blue": 38, "Green": 11} if shares is None else shares
    first = np.array(list(shares.values()), float)
    if not len(first) or not (first > 0).all() or first.sum() > 100:
        raise InputError(
            f"shares is {shares}. Give positive percentages that add up to 100 or less."
        )
    polls, days = whole("polls", polls, 1, MOST_POLLS), whole("days", days, 1, MOST_DAYS)
    pollsters = whole("pollsters", pollsters, 1, MOST_POLLSTERS)
    sample_size = whole("sample_size", sample_size, 1, 10**8)
    rng, origin = generator(seed), parse_date(start, "start")
    votes = np.array([parse_date(day, "elections") - origin for day in names(elections)], int)
    if ((votes < 0) | (votes >= days)).any():
        raise InputError(f"Every election must fall within the {days} days from {start}.")
    logs = np.log(np.r_[first, max(100 - first.sum(), 1e-9)])

    def noise(sd: float, count: int) -> Any:
        # Two such terms move a share of 50% by a quarter of their difference.
        return rng.standard_normal((count, len(logs))) * sd * 0.04 / np.sqrt(2)

    def percent(logs: Any) -> Any:
        return 100 * np.exp(logs) / np.exp(logs).sum(axis=-1, keepdims=True)

    def table(values: Any, **labels: Any) -> pd.DataFrame:
        return pd.DataFrame(labels | dict(zip(shares, values.T[:-1], strict=True)))

    path = logs + np.cumsum(noise(step, days), axis=0)
    house, common = noise(house_sd, pollsters), noise(shared_error, 1)
    end = np.sort(np.r_[rng.integers(0, days, polls - 1), days - 1])
    begin = np.maximum(end - rng.integers(0, 5, polls), 0)
    running = np.vstack([np.zeros(len(logs)), np.cumsum(path, axis=0)])
    seen = (running[end + 1] - running[begin]) / (end + 1 - begin)[:, None]
    firms = rng.integers(0, pollsters, polls)
    sizes = np.ceil(sample_size * 1.5 ** rng.uniform(-1, 1, polls)).astype(int)
    counted = rng.multinomial(sizes, percent(seen + house[firms] + common) / 100)
    labels = np.array([f"Pollster {k + 1}" for k in range(pollsters)], object)
    return SimulatedPolls(
        polls=table(
            (100 * counted / sizes[:, None]).round(1),
            pollster=labels[firms],
            start=to_dates(origin + begin),
            end=to_dates(origin + end),
            sample_size=sizes,
        ),
        results=table(percent(path[votes]), date=to_dates(origin + votes)),
        truth=table(percent(path), date=to_dates(origin + np.arange(days))),
        house_effects=table(percent(logs + house) - percent(logs), pollster=labels),
    )
