"""The cohort model for the engine, and its draws as curves."""

from functools import cached_property

import numpy as np

from groundswell.cohorts.cells import Tally
from groundswell.cohorts.curves import Curves
from groundswell.cohorts.terms import TERMS, Layout
from groundswell.engine.arrays import Floats
from groundswell.engine.counts import Ordinal, cut_points
from groundswell.engine.model import Model
from groundswell.engine.posterior import Posterior


class CohortModel:
    """The terms of a tally's cells. ``parts`` pairs each engine term with its cohort term."""

    def __init__(self, tally: Tally) -> None:
        self.tally, self.layout = tally, Layout(tally)
        self.parts = [(term, part) for term in TERMS for part in term.build(self.layout)]

    @cached_property
    def model(self) -> Model:
        """The terms, with the likelihood of the cells."""
        # Sums in another order differ in their last bits, and would send the sampler another way.
        counts = np.round(self.tally.cells.counts * 2**20) / 2**20
        likelihood = Ordinal(counts, self.layout.prior("log_gap"))
        return Model(likelihood, tuple(self.tally.cells.averaged(part) for _, part in self.parts))

    def curves(self, posterior: Posterior) -> Curves:
        """The posterior's coefficients, on the grids."""
        values: dict[str, Floats] = {}
        for term, part in self.parts:
            coefficients = posterior.coefficients[part.name].T.astype("f4", order="C")
            for name, table in term.collect(self.layout, part, coefficients).items():
                values[name] = values.get(name, 0) + table[:, None]
        for gaps in self.model.likelihood.parameters:
            cuts = cut_points(posterior.coefficients[gaps.name].T)
            values["cut_point"] = cuts[:, None].astype("f4", order="C")
        seed, columns = self.tally.specification.seed, len(self.tally.outcome.categories) or 1
        return Curves(values, posterior.scales, self.layout.grids, self.layout.bumps, seed, columns)
