"""From cells to draws."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

from groundswell.cohorts.cells import Tally, tally
from groundswell.cohorts.curves import Curves
from groundswell.cohorts.estimates import CohortEstimates
from groundswell.cohorts.model import CohortModel
from groundswell.cohorts.respondents import Respondents, Rows
from groundswell.engine.inference import infer, one_thread
from groundswell.engine.posterior import Diagnostics
from groundswell.progress import clock


@dataclass(frozen=True, eq=False)
class PooledRespondents(Respondents):
    """All the rows behind one pooled ``group``, and what gives that group's fit of their cells."""

    group: int
    fit: Callable[[Tally], CohortEstimates]


def own_rows(respondents: Respondents) -> Rows:
    """The rows that a fit describes, without those of other groups that it borrows from."""
    rows = respondents.rows
    if isinstance(respondents, PooledRespondents):
        return rows.take(rows.group == respondents.group)
    return rows


def draw_curves(cells: Tally) -> tuple[Curves, Diagnostics]:
    """Fit the model that a tally specifies."""
    specification = cells.specification
    # Only several answers take long enough to need a clock.
    with one_thread(), clock("sampling") if cells.outcome.categories else nullcontext():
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
    cells = tally(replace(respondents, rows=rows, specification=specification), refitting=True)
    if isinstance(respondents, PooledRespondents):
        return respondents.fit(cells)
    return CohortEstimates(cells, *draw_curves(cells))
