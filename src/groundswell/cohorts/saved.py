"""A cohort fit as arrays and JSON, and back.

The draws are stored as curves on their grids, not as the engine's coefficients, so that a saved
fit does not depend on how a later release builds the model.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from groundswell.cohorts.bumps import Bumps
from groundswell.cohorts.cells import Tally
from groundswell.cohorts.curves import Curves
from groundswell.cohorts.estimates import CohortEstimates
from groundswell.cohorts.kind_choice import kind_of, restore_kind
from groundswell.cohorts.population import Population
from groundswell.cohorts.saved_cells import pack_cells, unpack_cells
from groundswell.cohorts.terms import TERMS
from groundswell.engine.posterior import Diagnostics
from groundswell.store.netcdf import Arrays

if TYPE_CHECKING:
    import xarray as xr

_CHECKS = ("sampler", "ess", "pareto_k", "r_hat", "tail_ess", "divergences", "chains")
# Each of the curves' tables: its name among the draws, and its dimension.
_VARIABLES = {term.name: (term.saved_as, term.axis) for term in TERMS}
_VARIABLES |= {"cut_point": ("cut_point", "cut"), "noise_sd": ("noise_sd", None)}


def posterior(fit: CohortEstimates) -> Arrays:
    """The draws in ArviZ's layout."""
    curves = fit.curves
    chains = fit.diagnostics.chains if curves.draws % fit.diagnostics.chains == 0 else 1
    variables: dict[str, Any] = {
        name: (("chain", "draw"), draws.reshape(chains, -1))
        for name, draws in curves.scales.items()
    }
    for key, table in curves.values.items():
        name, axis = _VARIABLES[key]
        shape = {"chain": chains, "draw": -1} | ({axis: len(table)} if axis else {})
        shape |= {"split": table.shape[1]} if table.shape[1] > 1 else {}
        variables[name] = (tuple(shape), np.moveaxis(table, -1, 0).reshape(*shape.values()))
    coords: dict[str, Any] = {"chain": np.arange(chains), "draw": np.arange(curves.draws // chains)}
    coords |= curves.grids
    if curves.bumps:
        coords["bump_cohort"] = ("bump", curves.bumps.cohort, {"width": curves.bumps.cohort_width})
        coords["bump_year"] = ("bump", curves.bumps.year, {"width": curves.bumps.year_width})
    return Arrays(variables, coords)


def pack(fit: CohortEstimates) -> tuple[dict[str, Arrays], dict[str, Any]]:
    """The groups and the specification of a saved fit."""
    cells, about = pack_cells(fit.tally)
    about["diagnostics"] = {name: getattr(fit.diagnostics, name) for name in _CHECKS}
    about["answers"] = fit.curves.kind.saved
    groups = {"posterior": posterior(fit), "constant_data": cells}
    if people := fit.population:
        counts = {"count": (("year", "age"), people.counts)}
        groups["population"] = Arrays(counts, {"year": people.years, "age": people.ages})
        about["population_counted"] = people.counted
    return groups, about


def unpack(
    groups: Mapping[str, "xr.Dataset"], about: Mapping[str, Any]
) -> tuple[Tally, Curves, Diagnostics, Population | None]:
    """The parts of the fit that `pack` stored."""
    tally, posterior = unpack_cells(groups["constant_data"], about), groups["posterior"]
    diagnostics = Diagnostics(*(about["diagnostics"][name] for name in _CHECKS))

    def draws(name: str) -> Any:
        stacked = posterior[name].to_numpy()
        return np.ascontiguousarray(stacked.reshape(stacked.shape[0] * stacked.shape[1], -1).T)

    # Version 1 had only kinds that follow from the options.
    kind = restore_kind(about["answers"]) if "answers" in about else kind_of(tally)
    shape = -1, kind.predictors, posterior.sizes["chain"] * posterior.sizes["draw"]
    values = {
        key: draws(name).reshape(shape)
        for key, (name, _) in _VARIABLES.items()
        if name in posterior
    }
    scales = {str(n): draws(str(n))[0] for n in posterior.data_vars if str(n).startswith("sigma_")}
    grids = {name: posterior[name].to_numpy() for name in ("cohort", "year", "age")}
    bumps = None
    if "surface" in values:
        knots = posterior["bump_cohort"], posterior["bump_year"]
        widths = [float(each.attrs["width"]) for each in knots]
        bumps = Bumps(knots[0].to_numpy(), knots[1].to_numpy(), *widths)
    people = None
    if "population" in groups:
        years, ages, counts = (groups["population"][k].to_numpy() for k in ("year", "age", "count"))
        people = Population(years, ages, counts, counted=about["population_counted"])
    return (
        tally,
        Curves(values, scales, grids, bumps, tally.specification.seed, kind),
        diagnostics,
        people,
    )
