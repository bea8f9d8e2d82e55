"""The Gaussian solver and the time-series terms, against dense algebra."""

import numpy as np
import pytest
from scipy import linalg, sparse, stats

from groundswell.engine import timeseries as ts
from groundswell.engine.gaussian import Gaussian, GaussianSolver
from groundswell.engine.model import Model, Scale, Term
from groundswell.engine.priors import Exponential

STEP, NOISE, LENGTH = (Scale(name, Exponential(1.0)) for name in ("step", "noise", "length"))
LAYOUTS = ["band", "band and border", "few rows", "many rows", "dense innovations"]


def build(layout):
    rng = np.random.default_rng(1)
    rows = 15 if layout == "few rows" else 90
    knots = np.cumsum(rng.integers(1, 5, 70))
    first = rng.integers(knots[0], knots[-1] - 4, rows)
    reading = ts.interpolation(knots, first, first + rng.integers(0, 5, rows))
    gaps = np.diff(knots, prepend=knots[0])
    walk = ts.random_walk(
        "walk",
        reading,
        knots,
        start_sd=3,
        variance=lambda v, xp: v["step"] ** 2 * gaps,
        scales=(STEP,),
    )
    drift = ts.drifting(
        "drift", ts.interpolation(knots[::9], first), [knots[::9]], sd=0.7, memory=50
    )
    group = Term("group", rng.integers(0, 4, rows), ts.zero_sum_basis(4))
    process = ts.gaussian_process(
        "gp", reading, knots, kernel="matern32", length=LENGTH, amplitude=STEP, waves=30, margin=20
    )
    untimed = Term("walk", reading, None, walk.scales, walk.spread, walk.innovations)
    terms = {
        "band": (walk, drift),
        "band and border": (group, walk, process, drift),
        "dense innovations": (group, untimed),
    }.get(layout, (process, group))
    base = rng.uniform(0.2, 1, rows)
    likelihood = Gaussian(rng.normal(0, 2, rows), lambda v, xp: base + v["noise"] ** 2, (NOISE,))
    return Model(likelihood, terms)


def dense(model, values):
    """The design, prior covariance and noise variances."""
    named = model.named(values)
    design = np.hstack([term.at_rows(np.eye(term.size)).T for term in model.terms])
    roots = [
        (np.eye(t.size) if t.innovations is None else np.linalg.inv(t.innovations.toarray()))
        * t.sd(named)
        for t in model.terms
    ]
    root = sparse.block_diag(list(map(sparse.coo_array, roots))).toarray()
    return design, root @ root.T, model.likelihood.variance(named, np)


def condition(design, prior, noise, data):
    gain = prior @ design.T @ np.linalg.inv(design @ prior @ design.T + np.diag(noise))
    return gain @ data, prior - gain @ design @ prior, gain


@pytest.mark.parametrize("layout", LAYOUTS)
def test_solver_matches_dense_algebra(layout):
    model = build(layout)
    solver, data = GaussianSolver(model), model.likelihood.values
    sets = np.random.default_rng(2).uniform(0.3, 3, (70, len(model.scales)))
    marginals = solver.log_marginal(sets)
    for k in (0, 1, 69):
        design, prior, noise = dense(model, sets[k])
        covariance = design @ prior @ design.T + np.diag(noise)
        assert marginals[k] == pytest.approx(stats.multivariate_normal(cov=covariance).logpdf(data))
    values = sets[69]
    mean, posterior, gain = condition(design, prior, noise, data)
    np.testing.assert_allclose(solver.mean(values), mean, atol=1e-7)
    centre, spread = solver.moments(values, design[:5])
    np.testing.assert_allclose(centre, design[:5] @ mean, atol=1e-7)
    np.testing.assert_allclose(spread, design[:5] @ posterior @ design[:5].T, atol=1e-7)
    np.testing.assert_allclose(solver.gains(values, design[3]), design[3] @ gain, atol=1e-7)
    precision = np.linalg.inv(covariance)
    score, information = solver.scores(values)
    np.testing.assert_allclose(score, precision @ data, atol=1e-6)
    np.testing.assert_allclose(information, precision.diagonal(), rtol=1e-6)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_draws_follow_each_sets_posterior(layout):
    model = build(layout)
    sets = np.random.default_rng(3).uniform(0.3, 3, (3, len(model.scales)))
    draws = GaussianSolver(model).draw(sets, np.array([3, 0, 8000]), np.random.default_rng(0))
    mean, posterior, _ = condition(*dense(model, sets[2]), model.likelihood.values)
    sd = np.sqrt(posterior.diagonal())
    assert draws.shape == (8003, len(mean))
    np.testing.assert_allclose(draws[3:].mean(axis=0, dtype=float), mean, atol=1e-4)
    # 4,000 independent pairs give each scaled covariance an sd of at most 0.023.
    assert np.abs((np.cov(draws[3:].T) - posterior) / np.outer(sd, sd)).max() < 0.1


@pytest.mark.parametrize(
    ("kernel", "formula"),
    [
        ("expquad", lambda d: np.exp(-(d**2) / 2)),
        ("matern52", lambda d: (1 + 5**0.5 * d + 5 * d**2 / 3) * np.exp(-(5**0.5) * d)),
        ("matern32", lambda d: (1 + 3**0.5 * d) * np.exp(-(3**0.5) * d)),
        ("matern12", lambda d: np.exp(-d)),
    ],
)
def test_cosines_give_the_kernel(kernel, formula):
    times = np.arange(0.0, 200, 3)
    settings = {"kernel": kernel, "length": 20.0, "amplitude": 2.0, "waves": 6000, "margin": 100}
    term = ts.gaussian_process("gp", sparse.eye_array(len(times)), times, **settings)
    root = term.basis * term.sd({})
    expected = 4 * formula(np.abs(times[:, None] - times) / 20)
    np.testing.assert_allclose(root @ root.T, expected, atol=0.005)


def test_drifting_paths_are_independent_and_forget_exponentially():
    paths = [np.array([0, 10, 40]), np.array([5, 6])]
    term = ts.drifting("drift", sparse.eye_array(5), paths, sd=2.0, memory=30)
    root = np.linalg.inv(term.innovations.toarray()) * term.sd({})
    blocks = [4 * np.exp(-np.abs(path[:, None] - path) / 30) for path in paths]
    np.testing.assert_allclose(root @ root.T, linalg.block_diag(*blocks), atol=1e-12)
