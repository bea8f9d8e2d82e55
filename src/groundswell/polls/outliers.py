"""Giving less weight to polls that the others make hard to believe."""

from dataclasses import dataclass

import numpy as np

from groundswell.engine.arrays import Floats
from groundswell.engine.gaussian import GaussianSolver
from groundswell.engine.mode import find_mode
from groundswell.polls.model import SeriesModel

WILD = 3.0
_ROUNDS = 4


@dataclass(frozen=True, eq=False)
class AtMode:
    """A series' solver once its wild polls are discounted, and the scales' mode.

    ``extra`` is the variance added to each poll used.
    """

    solver: GaussianSolver
    scales: Floats
    extra: Floats


def discount_wild_polls(series: SeriesModel, ignored: Floats | float = 0.0) -> AtMode:
    """Find the scales' mode, and widen each poll that lies over `WILD` sds from the others.

    A poll that lies z sds out has its predictive variance multiplied by (z / WILD)⁶, so its pull
    falls as z⁻⁵: the wilder it is, the less it counts. ``ignored`` is variance to add regardless.
    """
    count = len(series.used)
    extra = np.zeros(count)
    solver = GaussianSolver(series.model(ignored))
    scales = find_mode(solver.model, solver.log_marginal).scales
    for round_ in range(_ROUNDS if series.layout.options.robust else 0):
        predicted, variance = (each[:count] for each in solver.leave_one_out(scales))
        variance = variance + solver.noise(scales)[:count] - extra
        excess = (solver.data[:count] - predicted) ** 2 / variance / WILD**2
        # A very wild poll makes its neighbours look wild, so the worst go first.
        wild = (excess > 1) & ((extra > 0) | (excess > excess[extra == 0].max(initial=0) / 3))
        wanted = np.where(wild, variance * (excess**3 - 1), 0)
        if np.allclose(wanted + variance, extra + variance, rtol=0.1):
            break
        extra = wanted
        solver = solver.with_likelihood(series.model(ignored + extra).likelihood)
        if round_ < 2 and excess.max() > 1 + count / 200:
            scales = find_mode(solver.model, solver.log_marginal, scales).scales
    return AtMode(solver, scales, extra)
