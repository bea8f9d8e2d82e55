"""The cohort model for the engine, and its draws as curves."""

from functools import cached_property
from itertools import groupby

import numpy as np

from groundswell.cohorts.cells import Tally
from groundswell.cohorts.curves import Curves
from groundswell.cohorts.kind_choice import kind_of
from groundswell.cohorts.kinds import Kind
from groundswell.cohorts.terms import TERMS, Layout
from groundswell.engine.arrays import Floats
from groundswell.engine.model import Model
from groundswell.engine.posterior import Posterior
from groundswell.errors import InputError

# Tables hold draws for every grid year and answer. Up to this many of those fit in 4 GB.
_MOST_VALUES, _FEWEST_YEARS = 12_800_000, 64


def _check_draws(draws: int, columns: int, years: int) -> None:
    if draws > (most := _MOST_VALUES // max(years, _FEWEST_YEARS) // columns):
        answers = f"{columns} answers in " * (columns > 1)
        raise InputError(
            f"So many draws of {answers}{years} years would not fit in memory. Lower draws "
            f"(--draws) to {most:,} or less."
        )


class CohortModel:
    """The terms of a tally's cells. ``parts`` pairs each engine term with its cohort term."""

    def __init__(self, tally: Tally, kind: Kind | None = None) -> None:
        self.tally, self.kind = tally, kind or kind_of(tally)
        self.layout = layout = Layout(tally, smooth=self.kind.predictors > 1)
        _check_draws(tally.specification.draws, self.kind.columns, len(layout.grids["year"]))
        parts = [
            (term, each)
            for term in TERMS
            for part in term.build(layout)
            for each in self.kind.spread(part, layout.prior)
        ]
        # Side by side, one predictor's terms on one axis are evaluated together.
        self.parts = sorted(parts, key=lambda pair: pair[1].predictors, reverse=True)

    @cached_property
    def model(self) -> Model:
        """The terms, with the likelihood of the cells."""
        cells = self.tally.cells
        terms = tuple(cells.averaged(part) for _, part in self.parts)
        return Model(self.kind.likelihood(cells, self.layout.prior), terms)

    def curves(self, posterior: Posterior) -> Curves:
        """The posterior's coefficients, on the grids."""
        values: dict[str, Floats] = {}
        for (term, multiples), pairs in groupby(self.parts, lambda p: (p[0], p[1].predictors)):
            parts = [part for _, part in pairs]
            coefficients = np.vstack([posterior.coefficients[p.name].T for p in parts], dtype="f4")
            basis = np.hstack([np.asarray(part.basis) for part in parts], dtype="f4")
            for name, table in term.collect(self.layout, basis, coefficients).items():
                if name not in values and multiples == (1,):
                    values[name] = table[:, None]
                    continue
                if name not in values:
                    values[name] = np.zeros((len(table), len(multiples), table.shape[1]), "f4")
                for k in np.flatnonzero(multiples):
                    values[name][:, k] += table if multiples[k] == 1 else multiples[k] * table
        for name, table in self.kind.own_values(posterior.coefficients).items():
            values[name] = table[:, None].astype("f4", order="C")
        layout, seed = self.layout, self.tally.specification.seed
        return Curves(values, posterior.scales, layout.grids, layout.bumps, seed, self.kind)
