"""Predicting each poll from those that had ended before it."""

import numpy as np

from groundswell.engine.arrays import Floats, Ints
from groundswell.polls.model import SeriesModel
from groundswell.polls.shocks import find_shocks

AVERAGE_DAYS = 14

_UNSEEN = 1e8


def predict_next(series: SeriesModel, held: Ints, ignored: Ints) -> tuple[Floats, Floats]:
    """The mean and sd, in percent, of each held poll given the polls that ended before its day.

    The scales come from the polls before all the held ones. ``ignored`` polls play no part.
    """
    unseen = np.isin(np.arange(len(series.layout.published)), np.r_[held, ignored])
    (at_mode,) = find_shocks([series], _UNSEEN * unseen)
    mean, covariance = at_mode.solver.moments(at_mode.scales, series.design(held))
    noise = series.noise(held)[0](at_mode.solver.model.named(at_mode.scales), np)
    # Row i of the Cholesky factor splits poll i into the news that each earlier poll brought.
    root = np.linalg.cholesky(covariance + np.diag(noise))
    mean = mean + series.offset
    news = np.linalg.solve(root, series.observed[held] - mean)
    days = series.layout.published[held]
    known = days < days[:, None]
    level = mean + (root * known) @ news
    sd = np.sqrt((root**2 * ~known).sum(axis=1))
    return series.link.to_percent(level), sd * series.link.slope(level)


def simple_average(series: SeriesModel, polls: Ints, days: Ints) -> Floats:
    """On the eve of each day, the mean of each pollster's latest among these polls.

    Polls count for `AVERAGE_DAYS` days. If there is none so recent, the days run back from the
    latest poll.
    """
    ended, firms = series.layout.published[polls], series.layout.pollsters[0][polls]
    averages = np.full(len(days), np.nan)
    for k, (day, stop) in enumerate(zip(days, np.searchsorted(ended, days), strict=True)):
        if stop:
            latest = day if ended[stop - 1] >= day - AVERAGE_DAYS else ended[stop - 1]
            recent = slice(np.searchsorted(ended, latest - AVERAGE_DAYS), stop)
            shares = dict(zip(firms[recent], series.shares[polls[recent]], strict=True))
            averages[k] = sum(shares.values()) / len(shares)
    return averages
