"""The regional model in PyMC. This needs the ``pymc`` extra."""

from typing import Any

import numpy as np

from groundswell.engine.pymc_bridge import extra
from groundswell.polls.model import DESIGN_EFFECT
from groundswell.polls.regions.model import RegionalModel


def to_pymc(series: RegionalModel, prefix: str = "", into: Any = None) -> Any:
    """One series' model, or the same added to the PyMC model ``into``.

    ``polled`` is each region's angle on the last day by the average pollster, and ``lean`` the
    part of that which is not the swing or the regional error. All names start with ``prefix``.
    """
    pm, pt = extra("pymc"), extra("pytensor.tensor")
    terms, noise, weights = series.model.terms, series.noise, series.weights
    with pm.Model() if into is None else into as exported:
        scales = {s.name: s.prior.to_pymc(pm, prefix + s.name) for s in series.model.scales}
        sds = {term.name: term.sd(scales, pt) for term in terms}
        drawn = {
            term.name: pm.Normal(f"{prefix}{term.name}_raw", shape=term.size) * sds[term.name]
            for term in terms
            if term.size
        }
        # Conditioning on a zero mean takes most from the regions that are largest and least known.
        pulls = weights[:, None] * series.looseness**2
        own = drawn["own"].reshape(pulls.shape)
        changes = own - pulls / (weights @ pulls) * (weights @ own)
        changes += series.alike @ drawn["similar"].reshape((-1, pulls.shape[1]))
        lean = pm.Deterministic(prefix + "lean", series.start + changes[:, :-1].sum(axis=1))
        error = series.carried[1] + changes[:, -1]
        pm.Deterministic(prefix + "polled", lean + error + drawn["swing"].sum())

        in_regions = pt.concatenate([changes, pt.zeros((1, pulls.shape[1]))])[series.places]
        predictor = (in_regions * series.lean_reading).sum(axis=1)
        for term in (t for t in terms if t.size and t.name not in ("similar", "own")):
            if isinstance(term.loading, np.ndarray):
                predictor += pt.dot(term.loading, drawn[term.name])
            else:
                cells = term.loading.tocoo()
                predictor = predictor[cells.row].inc(drawn[term.name][cells.col])

        # Each pollster's lean in each region is integrated out.
        misses, design = series.values - predictor, scales[DESIGN_EFFECT.name]
        sums = pt.zeros(len(noise.common))[noise.groups].inc(misses / noise.variance)
        shrinking = noise.common / (
            1 + noise.common * np.bincount(noise.groups, 1 / noise.variance)
        )
        misfit = (misses**2 / noise.variance).sum() - (shrinking * sums**2).sum()
        pm.Potential(prefix + "data", -(misfit / design + len(noise.groups) * pt.log(design)) / 2)
    return exported
