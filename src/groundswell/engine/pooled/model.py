"""Building a pooled model from shared terms and the ways in which groups may depart from them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.model import Likelihood, Model, Scale, Term
from groundswell.engine.pooled.design import Departure, Layout
from groundswell.engine.pooled.solver import PooledSolver


class Sorting(NamedTuple):
    """Each group's level, and the scale of each basis column that levels have: the first few."""

    level: Ints
    scales: Sequence[Scale]

    def columns(self, scale: Scale) -> Ints:
        """The columns with this scale."""
        return np.flatnonzero([each == scale for each in self.scales])


def pooled_model(
    likelihood: Likelihood,
    shared: Sequence[Term],
    basis: Floats,
    sortings: Sequence[Sorting],
    *,
    group: Ints,
    site: Ints,
) -> Model:
    """The model whose rows, in order of ``group``, lie at the ``site`` of ``shared`` and ``basis``.

    A group has at most one row at a site. Each scale of a sorting gets a term, named as the scale
    is but for ``sigma_``, whose coefficients run by level and then by column.
    """
    terms = [replace(term, loading=term.loading[site]) for term in shared]
    for sorting in sortings:
        loading = sorting.level[group] * len(basis) + site
        for scale in dict.fromkeys(sorting.scales):
            name, columns = scale.name.removeprefix("sigma_"), sorting.columns(scale)
            terms.append(
                Departure(
                    name, loading, basis[:, columns], (scale,), level=sorting.level, columns=columns
                )
            )
    at_sites = np.hstack([term.at_rows(np.eye(term.size)).T for term in shared])
    solver = partial(PooledSolver, Layout(group, site, at_sites, basis))
    return Model(likelihood, tuple(terms), solver)
