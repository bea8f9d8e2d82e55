"""Figures of cohort fits, and the sentences that go with them."""

from groundswell.present.cohorts.checks import CheckPlots
from groundswell.present.cohorts.estimates import EstimatePlots
from groundswell.present.cohorts.forecasts import ForecastPlots
from groundswell.present.cohorts.generations import GenerationPlots
from groundswell.present.cohorts.groups import GroupPlots
from groundswell.present.cohorts.multiples import small_multiples

__all__ = ["CohortPlots", "GroupPlots", "small_multiples"]


class CohortPlots(EstimatePlots, GenerationPlots, ForecastPlots, CheckPlots):
    """The figures of one fit, as ``fit.plot.<name>()``.

    Each takes ``ax`` and returns it, or else makes a figure and returns its axes. Axes are in the
    units of the fit's tables. For an ordered outcome, ``category`` chooses the answer to show; the
    default is the commoner of the scale's two ends.
    """
