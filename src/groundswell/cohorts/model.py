"""The cohort model as terms of the engine."""

import numpy as np

from groundswell.cohorts.bumps import Bumps
from groundswell.cohorts.cells import Tally
from groundswell.engine import terms
from groundswell.engine.counts import Ordinal
from groundswell.engine.model import Model, Scale, Term
from groundswell.engine.priors import Exponential

CLUSTER_ERROR = "cluster_error"
_AGE_MODES = 12


def build_model(tally: Tally) -> tuple[Model, Bumps | None]:
    """The model of a tally's cells, and its surface's bumps if it has any."""
    specification, cells = tally.specification, tally.cells
    prior = specification.prior

    def scale(name: str) -> Scale:
        return Scale(f"sigma_{name}", Exponential(prior(f"sigma_{name}")))

    cohort = cells.cohort - cells.cohort.min()
    year = (cells.year - cells.year.min()) // specification.cadence
    cohorts, years = int(cohort.max()) + 1, int(year.max()) + 1
    parts = [
        # Written on the cohort axis, the intercept costs nothing to add to each cell.
        Term("intercept", cohort, np.full((cohorts, 1), prior("intercept"))),
        terms.slope("cohort_slope", cohort, cohorts, prior("slope_cohort")),
        terms.curvature("cohort_curve", cohort, cohorts, scale("cohort")),
        terms.slope("period_slope", year, years, prior("slope_period")),
        terms.curvature("period_curve", year, years, scale("period")),
        terms.independent("year_noise", year, years, scale("year")),
    ]
    if tally.cluster_sd:
        errors = np.zeros((years, len(tally.cluster_sd)))
        errors[np.unique(year)] = np.diag(tally.cluster_sd)
        parts.append(Term(CLUSTER_ERROR, year, errors))
    if "age" in specification.extra_terms:
        age = cells.age - cells.age.min()
        ages = int(age.max()) + 1
        parts.append(terms.detrended_curvature("age_curve", age, ages, scale("age"), _AGE_MODES))
    bumps = None
    if "surface" in specification.extra_terms:
        bumps = Bumps.covering(cells.cohort, cells.year)
        basis = bumps.at(cells.cohort, cells.year)
        # Centred, the surface cannot stand in for the intercept of a rare answer.
        basis -= basis.mean(axis=0)
        parts.append(Term("surface", np.arange(len(cohort)), basis, (scale("surface"),)))
    if len(tally.levels) > 1:
        shifts = prior("shift") * np.eye(len(tally.levels))[:, 1:]
        parts.append(Term("shift", cells.level, shifts))
    # Sums taken in another order differ in their last bits, and would send the sampler another way.
    counts = np.round(cells.counts * 2**20) / 2**20
    return Model(Ordinal(counts, prior("log_gap")), tuple(parts)), bumps
