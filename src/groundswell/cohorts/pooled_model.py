"""The model of pooled groups for the engine, and its draws as shared curves and departures."""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from groundswell.cohorts.cells import Tally
from groundswell.cohorts.clusters import numbered
from groundswell.cohorts.curves import Curves
from groundswell.cohorts.departures import CROSSED_PARTS, Departures, Factor, Shapes
from groundswell.cohorts.kind_choice import kind_of
from groundswell.cohorts.kinds import Kind
from groundswell.cohorts.model import CohortModel
from groundswell.cohorts.specification import Code
from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.inference import generator, infer, one_thread
from groundswell.engine.model import Model, Scale, Term
from groundswell.engine.pooled.model import Sorting, pooled_model
from groundswell.engine.pooled.solver import PooledSolver
from groundswell.engine.posterior import Diagnostics, Posterior
from groundswell.engine.priors import Exponential
from groundswell.errors import InputError
from groundswell.progress import clock

# A scale's effective sample size must reach this share of the draws, or more if they are few.
_ESS_SHARE, _LEAST_ESS = 0.1, 100
# How clearly, in standard errors, a shorter column's waves must scatter to get their own noise.
_CLEAR_SCATTER = 3.0
# Of the departures' draws, which then take a gigabyte.
_MOST_NUMBERS = 250_000_000
# Of all the groups' surfaces, which then take two gigabytes to write out.
_MOST_ROWS = 5_000_000


class PooledModel:
    """The shared terms of a tally's cells, and the departures of its groups.

    ``groups`` has the code in each of the columns ``names``, for each value of ``cells.group``.
    """

    def __init__(self, tally: Tally, names: Sequence[str], groups: Sequence[tuple[Code, ...]]):
        self.tally, cells = tally, tally.cells
        self._site = numbered(cells.cohort, cells.year, cells.level, cells.earliest, cells.latest)
        sites = cells.take(np.unique(self._site, return_index=True)[1])
        # Several answers are several yes/no splits, each of which has a pooled model of its own.
        self.kind = kind = kind_of(tally)
        self.likelihoods = kind.likelihoods(cells, tally.specification.prior)
        self._shared = CohortModel(
            replace(tally, cells=sites), Kind() if kind.predictors > 1 else kind
        )

        layout = self._shared.layout
        rows = len(groups) * kind.columns * len(layout.grids["year"]) * (np.ptp(cells.age) + 1)
        if rows > _MOST_ROWS:
            raise InputError(
                f"These groups, answers, years and ages make a surface of {rows:,} rows, and the "
                f"limit is {_MOST_ROWS:,}. Merge some groups or answers, or raise cadence "
                "(--cadence)."
            )
        with_age = "age" in tally.specification.extra_terms
        self.shapes = Shapes.on(layout.grids, np.unique(cells.year), with_age)
        self._basis = np.zeros((len(sites.year), len(self.shapes.parts)))
        for name, table in self.shapes.tables.items():
            axis = {"cohort": "cohort", "age": "age", "intercept": None}.get(name, "year")
            if axis:
                term = sites.averaged(Term(name, layout.index[axis], table))
                table = np.asarray(term.basis)[term.loading]
            self._basis += table

        # Each factor's name in scales, and each group's level of it.
        self._factors: dict[str, list[Any]] = {}
        for name, codes in zip(names, zip(*groups, strict=True), strict=True):
            word = "by_" + re.sub(r"\W+", "_", name, flags=re.ASCII)
            self._factors[word + str(len(self._factors) + 1) * (word in self._factors)] = [*codes]
        self._columns = list(self._factors)
        if len(names) > 1:
            self._factors["crossed"] = list(groups)

    def _sorting(self, name: str, noisy: bool) -> Sorting:
        levels, prior = self._factors[name], self.tally.specification.prior
        kind, parts = (
            ("group", self.shapes.parts) if name in self._columns else (name, CROSSED_PARTS)
        )
        scales = [
            Scale(f"sigma_{name}_{part}", Exponential(prior(f"sigma_{kind}_{part}")))
            for part in parts
            if noisy or part != "year"
        ]
        place = {level: k for k, level in enumerate(dict.fromkeys(levels))}
        return Sorting(np.array([place[level] for level in levels]), scales)

    def _shared_terms(self, split: int) -> Iterator[Term]:
        for term in self._shared.model.terms:
            if term.name == "cluster_error" and self.kind.predictors > 1:
                own = self.kind.spread(term, self.tally.specification.prior)[split]
                term = replace(term, basis=own.basis)
            yield term

    def unsolved(self, noisy: Container[str], split: int = 0) -> tuple[Model, dict[str, Sorting]]:
        """The engine's model for one of `likelihoods`, with wave noise for the factors named."""
        sortings = {name: self._sorting(name, name in noisy) for name in self._factors}
        model = pooled_model(
            self.likelihoods[split],
            list(self._shared_terms(split)),
            self._basis,
            list(sortings.values()),
            group=self.tally.cells.group,
            site=self._site,
        )
        self._check_size(model)
        return model, sortings

    def model(self, split: int = 0) -> tuple[Model, dict[str, Sorting]]:
        """The same with its noise chosen, and solved as far as its mode.

        Each level of the longest column has its own noise in each wave. That is dear for the other
        columns and seldom there, so they get it only where their residuals show it.
        """
        noisy = {max(self._columns, key=lambda name: len(set(self._factors[name])))}
        solver = None
        while True:
            model, sortings = self.unsolved(noisy, split)
            solver = cast(Any, model.solver)(model, after=solver)
            scattered = {
                name
                for name in set(self._columns) - noisy
                if self._scatter(solver, sortings[name].level) > _CLEAR_SCATTER
            }
            if not scattered:
                break
            noisy |= scattered
        return replace(model, solver=lambda *_: solver), sortings

    def _check_size(self, model: Model) -> None:
        each = model.size * len(self.likelihoods)
        if each * self.tally.specification.draws > _MOST_NUMBERS:
            raise InputError(
                f"These groups, waves and answers make {each:,} unknowns, whose draws would not "
                f"fit in memory. Lower draws (--draws) to {_MOST_NUMBERS // each:,} or less, or "
                "merge some groups or answers."
            )

    def _scatter(self, solver: PooledSolver, level: Ints) -> float:
        """The score test, in standard errors, for noise in each wave of each of these levels."""
        cells = self.tally.cells
        wave = numbered(cells.year)
        place, shape = (
            level[cells.group] * (wave.max() + 1) + wave,
            (level.max() + 1, wave.max() + 1),
        )
        residual, information = (
            np.bincount(place, each.ravel(), shape[0] * shape[1]).reshape(shape)
            for each in (solver.local.slope, solver.local.curvature)
        )
        # What all levels share in a wave is the shared noise's business.
        share = information / np.maximum(information.sum(axis=0), 1e-12)
        residual -= share * residual.sum(axis=0)
        variance = information * (1 - share)
        covariances = np.sum(share**2, axis=0) * np.sum(information**2, axis=0)
        spread = np.sum(variance**2 - (share * information) ** 2) + covariances.sum()
        return float(np.sum(residual**2 - variance) / np.sqrt(2 * max(spread, 1e-12)))

    def to_pymc(self) -> Any:
        """The model in PyMC. With several answers, each split's names start with its number."""
        from groundswell.engine.pymc_bridge import to_pymc

        joined, several = None, len(self.likelihoods) > 1
        for split in range(len(self.likelihoods)):
            joined = to_pymc(self.model(split)[0], f"split{split + 1}_" * several, joined)
        return joined

    def draw(self) -> tuple[Curves, Departures, Diagnostics]:
        """Fit each likelihood in turn. Their posteriors are independent."""
        chosen = self.tally.specification
        rng, fitted = generator(chosen.seed), []
        with one_thread(), clock("pooling"):
            for split in range(len(self.likelihoods)):
                model, sortings = self.model(split)
                posterior = infer(
                    model,
                    method=chosen.method,
                    draws=chosen.draws,
                    seed=rng,
                    min_ess=max(_ESS_SHARE * chosen.draws, min(_LEAST_ESS, chosen.draws / 4)),
                )
                fitted.append((posterior, sortings))
                del model
            curves = _joined([self._shared.curves(posterior) for posterior, _ in fitted])
            curves = replace(curves, kind=self.kind)
        factors = tuple(self._factor(name, fitted) for name in self._factors)
        return curves, Departures(self.shapes, factors), _worst([p.diagnostics for p, _ in fitted])

    def _factor(self, name: str, fitted: list[tuple[Posterior, dict[str, Sorting]]]) -> Factor:
        levels, draws = tuple(dict.fromkeys(self._factors[name])), self.tally.specification.draws
        width = max(len(sortings[name].scales) for _, sortings in fitted)
        values = np.zeros((len(levels), width, len(fitted), draws), "f4")
        sd: Floats = np.zeros(values.shape[1:], "f4")
        for k, (posterior, sortings) in enumerate(fitted):
            for scale in dict.fromkeys(sortings[name].scales):
                columns = sortings[name].columns(scale)
                found = posterior.coefficients[scale.name.removeprefix("sigma_")].T
                values[:, columns, k] = found.reshape(len(levels), len(columns), draws)
                sd[columns, k] = posterior.scales[scale.name]
        return Factor(name, levels, sd, values)


def _joined(each: list[Curves]) -> Curves:
    """One predictor's curves after another. A scale is its root mean square over them."""
    names = dict.fromkeys(name for curves in each for name in curves.scales)
    return replace(
        each[0],
        values={name: np.hstack([one.values[name] for one in each]) for name in each[0].values},
        scales={
            name: np.sqrt(sum(one.scales.get(name, 0) ** 2 for one in each) / len(each))
            for name in names
        },
    )


def _worst(each: list[Diagnostics]) -> Diagnostics:
    def over(pick: Any, check: str) -> Any:
        return pick((v for one in each if (v := getattr(one, check)) is not None), default=None)

    names = dict.fromkeys(name for one in each for name in one.ess)
    return Diagnostics(
        " and ".join(dict.fromkeys(one.sampler for one in each)),
        {name: min(one.ess.get(name, np.inf) for one in each) for name in names},
        over(max, "pareto_k"),
        over(max, "r_hat"),
        over(min, "tail_ess"),
        over(max, "divergences"),
        each[0].chains,
    )
