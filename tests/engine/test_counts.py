"""The count solver's algebra, against dense matrices, finite differences and textbook formulas."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse, stats
from scipy.special import expit

from groundswell.engine import terms
from groundswell.engine.counts import Ordinal, binomial, cut_points
from groundswell.engine.design import Design
from groundswell.engine.expansion import ExpansionSolver
from groundswell.engine.model import Model, Scale, Term
from groundswell.engine.priors import Exponential

SCALES = np.array([[0.05, 0.1, 0.2, 0.3], [0.3, 0.01, 0.5, 0.05], [1e-6, 0.4, 1e-5, 1.0]])


def small_model(answers):
    rng = np.random.default_rng(answers)
    cohort, year = rng.integers(12, size=80), rng.choice([0, 1, 3, 4, 7], size=80)
    scales = [Scale(name, Exponential(0.2)) for name in "abcd"]
    decaying = Term(
        "waves",
        np.arange(80),
        rng.normal(size=(80, 3)),
        (scales[3],),
        lambda values, xp: values["d"] * np.array([1, 0.5, 0.1]),
    )
    parts = (
        terms.intercept(80, 2.0),
        terms.slope("slope", cohort, 12),
        terms.curvature("cohort", cohort, 12, scales[0]),
        terms.curvature("period", year, 8, scales[1]),
        terms.independent("noise", year, 8, scales[2]),
        decaying,
    )
    return Model(Ordinal(rng.gamma(3, 2, (80, answers))), parts)


def slopes(function, point, step=1e-5):
    return np.array(
        [function(point + e) - function(point - e) for e in step * np.eye(len(point))]
    ) / (2 * step)


@pytest.fixture(params=[2, 4], ids=["binomial", "ordinal"])
def solver(request):
    model = small_model(request.param)
    return ExpansionSolver(model)


@pytest.mark.parametrize("predictors", [1, 3])
def test_design_products_match_the_dense_matrix(predictors):
    model, rng = small_model(2), np.random.default_rng(0)
    spread = Term("spread", sparse.random_array((80, 5), density=0.3, rng=rng, format="csr"))
    parts = [*model.terms[:3], spread, *model.terms[3:], replace(spread, name="again")]
    if predictors > 1:
        multiples = [(1.0, 0.5, 0.0)] * 3 + [(0.0, 1.0, 0.0)] * 2 + [(0.0, 0.0, 1.0)] * 3
        parts = [replace(t, predictors=each) for t, each in zip(parts, multiples, strict=True)]
    design = Design(Model(model.likelihood, tuple(parts)))
    dense = np.dstack([np.multiply.outer(t.predictors, t.at_rows(np.eye(t.size)).T) for t in parts])
    coefficients, rows = rng.normal(size=(design.size, 3)), rng.random((predictors, 80))
    weights = rows * rows[:, None]
    np.testing.assert_allclose(design.predict(coefficients), dense @ coefficients)
    np.testing.assert_allclose(design.tally(rows), np.einsum("pri,pr->i", dense, rows))
    np.testing.assert_allclose(design.tally(rows[..., None])[:, 0], design.tally(rows))
    expected = np.einsum("pri,pqr,qrj->ij", dense, weights, dense)
    np.testing.assert_allclose(design.gram(weights, design.size), expected, atol=1e-9)


def test_binomial_likelihood_matches_scipy_even_where_exp_overflows():
    successes, trials = np.array([0, 3, 7, 5]), np.array([4, 9, 7, 5])
    logits = np.array([-1.0, 0.3, 2.0, 900.0])
    expected = stats.binom.logpmf(successes, trials, expit(logits)).sum() - np.log(84)
    found = binomial(successes, trials).log_likelihood(logits[None], np.empty(0))
    assert found == pytest.approx(expected)


def test_ordinal_likelihood_matches_differences_of_logistics():
    rng = np.random.default_rng(1)
    counts, logits, log_gaps = rng.gamma(2, size=(9, 5)), rng.normal(size=9), rng.normal(size=3)
    cuts = cut_points(log_gaps)
    np.testing.assert_allclose([cuts.mean(), *np.diff(cuts)], [0, *np.exp(log_gaps)], atol=1e-12)
    chances = np.diff(expit(cuts - logits[:, None]), prepend=0, append=1)
    found = Ordinal(counts).log_likelihood(logits[None], log_gaps)
    assert found == pytest.approx(np.sum(counts * np.log(chances)))


def test_slopes_match_finite_differences(solver):
    point = np.random.default_rng(2).normal(0, 0.05, solver.size)
    expected = slopes(lambda at: solver.log_likelihood(at[None])[0], point)
    np.testing.assert_allclose(solver.quadratic(point, np.zeros((1, 80)))[1], expected, atol=1e-5)
    predictor, log_gaps = solver.design.predict(point[:, None]), point[solver.design.size :, None]
    in_rows, in_gaps = solver.likelihood.gradient(predictor, log_gaps)
    found = np.r_[solver.design.tally(in_rows[..., 0]), in_gaps[:, 0]]
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_curvature_matches_finite_differences_where_the_model_fits_exactly(solver):
    point, terms_size = np.random.default_rng(3).normal(0, 0.05, solver.size), solver.design.size
    at_most = expit(cut_points(point[terms_size:]) - solver.design.predict(point).T)
    solver.likelihood = Ordinal(20 * np.diff(at_most, prepend=0, append=1))
    expected = -slopes(lambda at: solver.quadratic(at, np.zeros((1, 80)))[1], point)
    np.testing.assert_allclose(solver.quadratic(point, np.zeros((1, 80)))[0], expected, atol=1e-4)


@pytest.fixture
def quadratic(solver):
    precision, linear = solver.quadratic(np.zeros(solver.size), np.zeros((1, 80)))
    return precision, linear, solver.condition(precision, linear)


def test_conditional_matches_dense_algebra(solver, quadratic):
    precision, linear, conditional = quadratic
    marginals = []
    for scales, sd in zip(SCALES, solver.model.prior_sd(SCALES), strict=True):
        whitened = precision * np.outer(sd, sd) + np.eye(len(sd))
        covariance = np.linalg.inv(whitened) * np.outer(sd, sd)
        mean, root = conditional.affine(scales)
        np.testing.assert_allclose(mean, covariance @ linear, atol=1e-9)
        np.testing.assert_allclose(root.T @ root, covariance, atol=1e-9)
        marginals.append((linear @ covariance @ linear - np.linalg.slogdet(whitened)[1]) / 2)
    np.testing.assert_allclose(np.diff(conditional.log_marginal(SCALES)), np.diff(marginals))


@pytest.mark.parametrize(("dtype", "tolerance"), [("f8", 1e-7), ("f4", 1e-2)])
def test_weights_are_flat_when_the_likelihood_is_the_quadratic(quadratic, dtype, tolerance):
    precision, linear, conditional = quadratic
    noise = np.random.default_rng(4).normal(size=(3, 50, len(linear))).astype(dtype)
    draws, log_ratio = conditional.transform(conditional.factorise(SCALES, dtype), noise)
    log_weights = log_ratio + draws @ linear - np.vecdot(draws @ precision, draws) / 2
    assert np.ptp(log_weights - conditional.log_marginal(SCALES)[:, None]) < tolerance


def test_pull_back_is_the_transpose_of_transform(quadratic):
    conditional = quadratic[2]
    given = np.random.default_rng(5).normal(size=(3, conditional.size))
    expected = [conditional.affine(s)[1] @ each for s, each in zip(SCALES, given, strict=True)]
    found = conditional.pull_back(conditional.factorise(SCALES), given)
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_slope_and_curvature_make_a_centred_second_order_walk():
    index, scale = np.arange(9), Scale("s", Exponential(1))
    basis = np.hstack(
        [terms.slope("a", index, 9).basis, terms.curvature("b", index, 9, scale).basis]
    )
    steps = np.vstack([np.diff(basis, axis=0)[:1], np.diff(basis, 2, axis=0)])
    np.testing.assert_allclose(steps, np.eye(8), atol=1e-12)
    np.testing.assert_allclose(basis.sum(axis=0), 0, atol=1e-12)

    bends = terms.detrended_curvature("c", index, 9, scale).basis
    second = np.diff(bends, 2, axis=0)
    np.testing.assert_allclose(second @ second.T, np.eye(7), atol=1e-9)
    np.testing.assert_allclose(np.vander(index, 2).T @ bends, 0, atol=1e-9)
