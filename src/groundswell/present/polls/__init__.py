"""Figures of poll fits and backtests, and the sentences that go with them."""

from groundswell.present.polls.backtest import BacktestPlots
from groundswell.present.polls.pollsters import PollsterPlots
from groundswell.present.polls.trends import TrendPlots

__all__ = ["BacktestPlots", "PollPlots"]


class PollPlots(TrendPlots, PollsterPlots):
    """The figures of a poll fit, as ``fit.plot.<name>()``.

    Each takes ``ax`` and returns it, or else makes a figure and returns its axes. Axes are in
    dates, percent and points. ``series`` is one name or several, and ``colours`` maps names to
    any of matplotlib's colours.
    """
