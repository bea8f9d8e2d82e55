"""Figures of cohort fits, and the sentences that go with them."""

from typing import Any

from groundswell.present.cohorts.checks import CheckPlots
from groundswell.present.cohorts.estimates import EstimatePlots
from groundswell.present.cohorts.findings import findings, group_findings
from groundswell.present.cohorts.groups import GroupPlots
from groundswell.present.cohorts.multiples import small_multiples
from groundswell.present.figures.notebook import card
from groundswell.summaries import LEVEL

__all__ = ["CohortPlots", "GroupPlots", "fit_card", "group_card", "small_multiples"]


class CohortPlots(EstimatePlots, CheckPlots):
    """The figures of one fit, as ``fit.plot.<name>()``.

    Each takes ``ax`` and returns it, or else makes a figure and returns its axes. Axes are in the
    units of the fit's tables. For an ordered outcome, ``category`` chooses the answer to show; the
    default is the commoner of the scale's two ends.
    """


def fit_card(fit: Any) -> str:
    """A fit as Jupyter shows it."""
    tables = {
        "trajectories": fit.trajectories(),
        "population_trend": fit.population_trend(),
        "decomposition": fit.decompose(),
    }
    plots = CohortPlots(fit, tables=tables, offscreen=True)
    return card(findings(fit, tables, LEVEL), plots.trajectories, repr(fit))


def group_card(fits: Any) -> str:
    """Fits by group as Jupyter shows them."""
    tables = {"population_trend": fits.table("population_trend")}
    plots = GroupPlots(fits, tables=tables, offscreen=True)
    return card(group_findings(fits, tables, LEVEL), plots.population_trend, repr(fits))
