"""From cells to draws."""

from dataclasses import replace
from typing import Any

from groundswell.cohorts.cells import Tally, tally
from groundswell.cohorts.curves import Curves
from groundswell.cohorts.estimates import CohortEstimates
from groundswell.cohorts.model import CohortModel
from groundswell.cohorts.respondents import Respondents, Rows
from groundswell.engine.inference import infer, one_thread
from groundswell.engine.posterior import Diagnostics


def draw_curves(cells: Tally) -> tuple[Curves, Diagnostics]:
    """Fit the model that a tally specifies."""
    specification = cells.specification
    with one_thread():
        built = CohortModel(cells)
        posterior = infer(
            built.model,
            method=specification.method,
            draws=specification.draws,
            seed=specification.seed,
        )
        return built.curves(posterior), posterior.diagnostics


def refit(respondents: Respondents, rows: Rows, **changes: Any) -> CohortEstimates:
    """The same model on other rows, with any options changed."""
    specification = replace(respondents.specification, **changes)
    cells = tally(replace(respondents, rows=rows, specification=specification))
    return CohortEstimates(cells, *draw_curves(cells))
