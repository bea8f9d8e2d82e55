"""The pooled solver, against dense algebra and against the solver that knows nothing of groups."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from groundswell.engine import terms
from groundswell.engine.counts import Ordinal
from groundswell.engine.inference import infer
from groundswell.engine.model import Model, Scale, Term
from groundswell.engine.pooled import design, solver
from groundswell.engine.pooled.model import Sorting, pooled_model
from groundswell.engine.priors import Exponential

SITES = 12
# Two columns crossed, with combinations missing, so that the blocks need padding.
GROUPS = np.array([(0, 0), (0, 1), (0, 2), (0, 3), (1, 0), (1, 2), (1, 3), (2, 3)])


def example(answers=2, trials=8, baseline=0.0):
    rng = np.random.default_rng(0)
    group, site = np.nonzero(rng.random((len(GROUPS), SITES)) < 0.8)
    line = np.linspace(-1, 1, SITES)
    logits = baseline + np.sin(3 * line)[site] + rng.normal(0, 0.5, len(GROUPS))[group]
    cuts = np.arange(answers - 1) - (answers - 2) / 2
    chances = np.diff(expit(cuts - logits[:, None]), prepend=0, append=1)
    level, shape, crossed = (Scale(f"sigma_{n}", Exponential(0.4)) for n in "abc")
    shared = [
        terms.intercept(SITES),
        terms.curvature("curve", np.arange(SITES), SITES, Scale("sigma_curve", Exponential(0.1))),
    ]
    sortings = [
        Sorting(GROUPS[:, 0], [Scale("sigma_short", Exponential(0.3))] * 2),
        Sorting(GROUPS[:, 1], [level, shape, shape]),
        Sorting(np.arange(len(GROUPS)), [crossed]),
    ]
    likelihood = Ordinal(rng.multinomial(trials, chances).astype(float))
    basis = np.vander(line, 3, increasing=True)
    return pooled_model(likelihood, shared, basis, sortings, group=group, site=site)


def plain(model):
    """The same model with each term's design written out."""
    rows = np.arange(len(model.likelihood.trials))
    written = (Term(t.name, rows, t.at_rows(np.eye(t.size)).T, t.scales) for t in model.terms)
    return Model(model.likelihood, tuple(written))


@pytest.mark.parametrize("answers", [2, 4])
def test_elimination_matches_dense_algebra(answers, monkeypatch):
    monkeypatch.setattr(solver, "_MOST_FOR_SINGLE_PRECISION", 0)
    monkeypatch.setattr(design, "_LEAST_SIGNAL", 0)
    model = example(answers)
    solved = model.solve()
    matrix = np.hstack([term.basis for term in plain(model).terms])
    local, size = solved.local, matrix.shape[1]
    cross = local.cross_curvature[:, 0] @ matrix
    curvature = np.block(
        [[matrix.T * local.curvature[0, 0] @ matrix, cross.T], [cross, local.own_curvature]]
    )
    np.testing.assert_allclose(solved.curvature(), curvature, atol=1e-8)
    assert size + answers - 2 == model.size < solved.design.size

    in_model = solved.design.to_model
    linear, differences = in_model(solved.gaussian.quadratic.linear.copy())[:, 0], []
    for scales in (solved.mode.scales, np.array([0.3, 0.01, 2, 0.2, 0.7])):
        sd = model.prior_sd(scales[None])[0]
        covariance = np.linalg.inv(curvature + np.diag(sd**-2.0))
        gaussian = solved.given(scales)
        root = in_model(gaussian.spread(np.eye(solved.design.size)))
        np.testing.assert_allclose(root @ root.T, covariance, atol=1e-9)
        np.testing.assert_allclose(in_model(gaussian.mean.copy())[:, 0], covariance @ linear)
        volume = np.linalg.slogdet(covariance)[1] / 2 - np.log(sd).sum()
        differences.append(gaussian.log_marginal - volume - linear @ covariance @ linear / 2)
    np.testing.assert_allclose(differences, 0, atol=1e-7)


def test_slopes_in_the_scales_match_finite_differences(monkeypatch):
    monkeypatch.setattr(solver, "_MOST_FOR_SINGLE_PRECISION", 0)
    solved = example().solve()
    free = solved.mode.free * 1.1
    (height,), (slopes,) = solved._evaluate(free[None], True)
    rises = solved._evaluate(free + 1e-6 * np.eye(len(free)), False)[0] - height
    np.testing.assert_allclose(slopes, rises / 1e-6, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(
    ("sampler", "baseline"), [("importance sampling", 0), ("markov chains", -2.5)]
)
def test_the_posterior_matches_the_dense_solvers(sampler, baseline, monkeypatch):
    if sampler == "markov chains":
        monkeypatch.setattr(solver, "_MOST_WEIGHT_VARIANCE", 0)
    model = example(baseline=baseline)
    ours, theirs = infer(model, draws=3000, min_ess=700), infer(plain(model))
    assert ours.diagnostics.sampler == sampler
    for mine, other in (
        (np.array(list(p.scales.values())).T for p in (ours, theirs)),
        (sum(t.at_rows(p.coefficients[t.name]) for t in model.terms) for p in (ours, theirs)),
    ):
        # With an ESS of about 1,000 on each side, a gap in means has an sd of 0.045.
        assert np.abs((mine.mean(axis=0) - other.mean(axis=0)) / other.std(axis=0)).max() < 0.16
        np.testing.assert_allclose(mine.std(axis=0), other.std(axis=0), rtol=0.17)


def test_a_start_from_a_smaller_model_reaches_the_same_mode():
    model = example()
    smaller = replace(model, terms=model.terms[:-1]).solve()
    warm, cold = model.solver(model, after=smaller), model.solve()
    assert cold.mode.distance(warm.mode.free) < 0.5
