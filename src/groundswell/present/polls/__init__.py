"""Figures of poll fits and backtests, and the sentences that go with them."""

from typing import Any

from groundswell.present.figures.notebook import card
from groundswell.present.polls.backtest import BacktestPlots
from groundswell.present.polls.findings import backtest_findings, findings
from groundswell.present.polls.pollsters import PollsterPlots
from groundswell.present.polls.trends import TrendPlots
from groundswell.summaries import LEVEL

__all__ = ["BacktestPlots", "PollPlots", "backtest_card", "fit_card"]


class PollPlots(TrendPlots, PollsterPlots):
    """The figures of a poll fit, as ``fit.plot.<name>()``.

    Each takes ``ax`` and returns it, or else makes a figure and returns its axes. Axes are in
    dates, percent and points. ``series`` is one name or several, and ``colours`` maps names to
    any of matplotlib's colours.
    """


def fit_card(fit: Any) -> str:
    """A fit as Jupyter shows it."""
    return card(findings(fit, LEVEL), PollPlots(fit, offscreen=True).trend, repr(fit))


def backtest_card(test: Any) -> str:
    """A backtest as Jupyter shows it."""
    return card(backtest_findings(test), BacktestPlots(test, offscreen=True).errors, repr(test))
