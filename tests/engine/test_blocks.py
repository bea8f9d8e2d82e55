"""Several predictors, merged terms and normal means, against dense algebra and SciPy."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from groundswell.engine import importance, terms
from groundswell.engine.blocks import Binomials
from groundswell.engine.counts import binomial
from groundswell.engine.expansion import ExpansionSolver
from groundswell.engine.inference import infer
from groundswell.engine.model import Model, Scale
from groundswell.engine.normal import NormalMeans
from groundswell.engine.priors import Exponential

ROWS = 60
RNG = np.random.default_rng(0)
COHORT, YEAR = RNG.integers(12, size=ROWS), RNG.choice([0, 1, 3, 4, 7], size=ROWS)
A, B, C = (Scale(name, Exponential(0.2)) for name in "abc")
# The first two sets differ only in the shared scale.
SCALES = np.array([[0.05, 0.1, 0.2], [0.3, 0.1, 0.2], [1e-5, 0.4, 1e-5]])


def three_predictors(shared=True):
    parts = [replace(terms.curvature("shared", COHORT, 12, A), predictors=(1, 0.6, 0.4))] * shared
    for k, only in enumerate(np.eye(3)):
        own = [
            terms.intercept(ROWS, name=f"intercept{k}"),
            terms.curvature(f"cohort{k}", COHORT, 12, B),
            terms.slope(f"slope{k}", YEAR, 8),
            terms.independent(f"noise{k}", YEAR, 8, C),
        ]
        parts += [replace(term, predictors=tuple(only)) for term in own]
    totals = np.random.default_rng(1).integers(0, 30, (3, ROWS)).astype(float)
    return Model(Binomials(totals * expit(np.sin(COHORT / 3 + YEAR)), totals), tuple(parts))


def dense_posterior(precision, linear, sd):
    """The mean, the covariance, and the log marginal likelihood up to a constant."""
    whitened = precision * np.outer(sd, sd) + np.eye(len(sd))
    covariance = np.linalg.inv(whitened) * np.outer(sd, sd)
    fit = linear @ covariance @ linear
    return covariance @ linear, covariance, (fit - np.linalg.slogdet(whitened)[1]) / 2


@pytest.mark.parametrize("shared", [True, False])
def test_blocks_match_dense_algebra(shared):
    model, scales = three_predictors(shared), SCALES[:, 1 - shared :]
    solver = model.solve()
    precision, linear = solver.quadratic(np.zeros(model.size), np.zeros((1, 1)))
    blocks = solver.condition(precision, linear)
    slopes = np.random.default_rng(2).normal(size=(3, model.size))
    pulled, marginals = blocks.pull_back(blocks.factorise(scales), slopes), []
    for k, sd in enumerate(model.prior_sd(scales)):
        mean, covariance, marginal = dense_posterior(precision, linear, sd)
        found, root = blocks.affine(scales[k])
        np.testing.assert_allclose(found, mean, atol=1e-8)
        np.testing.assert_allclose(root.T @ root, covariance, atol=1e-8)
        np.testing.assert_allclose(pulled[k], root @ slopes[k], atol=1e-8)
        marginals.append(marginal)
    np.testing.assert_allclose(blocks.log_marginal(scales), marginals, atol=1e-6)

    noise = np.random.default_rng(3).normal(size=(3, 20, model.size)).astype("f4")
    draws, log_ratio = blocks.transform(blocks.factorise(scales, "f4"), noise)
    log_weights = log_ratio + draws @ linear - np.vecdot(draws @ precision, draws) / 2
    np.testing.assert_allclose(log_weights.T, np.tile(marginals, (20, 1)), atol=0.05)


def test_chains_agree_with_importance_sampling_on_several_predictors(monkeypatch):
    sampled = infer(three_predictors(), draws=1000)
    monkeypatch.setattr(importance, "MOST_PARETO_K", -np.inf)
    chained = infer(three_predictors(), draws=400)
    assert chained.diagnostics.sampler == "markov chains"
    for name in ("shared", "noise2"):
        one, other = sampled.coefficients[name], chained.coefficients[name]
        # The chains' ESS is at least 100, so this is four standard errors.
        assert (np.abs(one.mean(axis=0) - other.mean(axis=0)) < 0.4 * one.std(axis=0)).all()


@pytest.mark.parametrize("method", ["laplace", "exact"])
def test_a_curve_merged_with_its_noise_has_the_same_posterior(method):
    parts = (
        terms.intercept(ROWS),
        terms.curvature("period", YEAR, 8, A),
        terms.independent("noise", YEAR, 8, B),
        terms.curvature("cohort", COHORT, 12, C),
    )
    model = Model(binomial(40 * expit(np.sin(YEAR) + COHORT / 9), np.full(ROWS, 40.0)), parts)
    assert not isinstance(model.solve(), ExpansionSolver)
    merged, apart = (
        np.hstack(list(infer(each, method=method, draws=12_000).coefficients.values()))
        for each in (model, replace(model, solver=ExpansionSolver))
    )
    assert (np.abs(merged.mean(axis=0) - apart.mean(axis=0)) < 0.1 * apart.std(axis=0)).all()
    np.testing.assert_allclose(merged.std(axis=0), apart.std(axis=0), rtol=0.1)
    np.testing.assert_allclose(np.corrcoef(merged.T), np.corrcoef(apart.T), atol=0.1)


def test_normal_means_match_the_answers_behind_them():
    rng = np.random.default_rng(4)
    answers = rng.normal(size=(5, 3))
    likelihood = NormalMeans(
        answers.mean(axis=1), np.full(5, 3.0), 15, 3 * answers.var(axis=1).sum(), 2
    )

    def by_scipy(at):
        return stats.norm.logpdf(answers, at[:5, None], 2 * np.exp(at[5])).sum()

    points = rng.normal(size=(6, 4))
    found = likelihood.log_likelihood(points[None, :5], points[5:])
    np.testing.assert_allclose(
        np.diff(found), np.diff([by_scipy(at) for at in points.T]), rtol=1e-3
    )
    at = points[:, 0]
    slopes = [(by_scipy(at + step) - by_scipy(at - step)) / 2e-5 for step in 1e-5 * np.eye(6)]
    in_rows, in_own = likelihood.gradient(points[None, :5], points[5:])
    local = likelihood.expand(at[None, :5], at[5:], np.zeros((1, 1)))
    np.testing.assert_allclose(np.r_[in_rows[0, :, 0], in_own[:, 0]], slopes, rtol=1e-3)
    np.testing.assert_allclose(np.r_[local.slope[0], local.own_slope], slopes, rtol=1e-3)
