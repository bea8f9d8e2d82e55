"""Whole posteriors against quadrature, and the engine's checks on itself."""

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import expit
from threadpoolctl import threadpool_info, threadpool_limits

from groundswell import InferenceError, InputError
from groundswell.engine import chains, importance, priors, terms
from groundswell.engine.checks import clustered_ess, pareto_k, split_r_hat
from groundswell.engine.counts import binomial
from groundswell.engine.inference import infer, one_thread
from groundswell.engine.mode import find_mode
from groundswell.engine.model import Model, Scale
from groundswell.engine.noise import normals, resample

SUCCESSES, TRIALS = np.array([0, 1, 0, 6.5, 0, 2]), np.array([12, 9, 30, 10.2, 4, 25])
MODEL = Model(
    binomial(SUCCESSES, TRIALS),
    (
        terms.intercept(6),
        terms.independent("own", np.arange(6), 6, Scale("s", priors.Exponential(1))),
    ),
)


@pytest.fixture(scope="module")
def by_quadrature():
    """The mean and sd of the intercept and of the scale, on a fine grid."""
    level, scale = np.meshgrid(np.linspace(-5, 3, 121), np.linspace(0.02, 9, 180), indexing="ij")
    z = np.linspace(-6, 6, 241)
    chance = expit(level[..., None] + scale[..., None] * z)
    density = stats.norm.pdf(level) * np.exp(-scale)
    for yes, count in zip(SUCCESSES, TRIALS, strict=True):
        density *= chance**yes * (1 - chance) ** (count - yes) @ stats.norm.pdf(z)
    means = [np.average(each, weights=density) for each in (level, scale)]
    squares = [np.average(each**2, weights=density) for each in (level, scale)]
    return np.array(means), np.sqrt(squares - np.square(means))


@pytest.mark.parametrize("force_chains", [False, True])
def test_a_skewed_posterior_matches_quadrature(by_quadrature, monkeypatch, force_chains):
    if force_chains:
        monkeypatch.setattr(importance, "MOST_PARETO_K", -np.inf)
    posterior = infer(MODEL, draws=8000)
    draws = np.array([posterior.coefficients["intercept"][:, 0], posterior.scales["s"]])
    mean, sd = by_quadrature
    # With an ESS of 2,000, 0.08 sd is over three standard errors.
    assert np.all(np.abs(draws.mean(axis=1) - mean) < 0.08 * sd)
    np.testing.assert_allclose(draws.std(axis=1), sd, rtol=0.08)
    found = posterior.diagnostics
    assert found.ess["s"] >= 2000
    if force_chains:
        assert (found.sampler, found.pareto_k) == ("markov chains", None)
        assert found.r_hat < 1.05


def test_draws_that_fail_every_check_are_never_returned(monkeypatch):
    monkeypatch.setattr(importance, "MOST_PARETO_K", -np.inf)
    monkeypatch.setattr(chains, "split_r_hat", lambda draws: np.array([1.5]))
    monkeypatch.setattr(chains, "_MOST_SWEEPS", 1)
    with pytest.raises(InferenceError, match=r"R-hat 1\.500"):
        infer(MODEL, draws=400)


def test_the_seed_decides_the_draws():
    first, again, other = (infer(MODEL, draws=400, seed=seed).scales["s"] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_laplace_holds_the_scale_still_and_claims_no_diagnostics():
    posterior = infer(MODEL, method="laplace", draws=101)
    assert np.ptp(posterior.scales["s"]) == 0
    assert posterior.coefficients["own"].shape == (101, 6)
    assert str(posterior.diagnostics) == "laplace"


def test_a_model_without_scales_is_corrected_too():
    posterior = infer(Model(binomial(np.zeros(1), np.full(1, 20.0)), (terms.intercept(1, 3),)))
    grid = np.linspace(-20, 5, 2001)
    expected = np.average(grid, weights=stats.norm.pdf(grid, 0, 3) * expit(-grid) ** 20)
    assert 3 * posterior.coefficients["intercept"].mean() == pytest.approx(expected, abs=0.15)


@pytest.mark.parametrize("options", [{"method": "mcmc"}, {"draws": 3}, {"seed": -1}])
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        infer(MODEL, **options)


def test_the_mode_of_a_known_density():
    model = Model(
        MODEL.likelihood,
        (terms.independent("own", np.arange(6), 6, Scale("s", priors.LogNormal(1, 1))),),
    )
    mode = find_mode(model, lambda scales: stats.norm.logpdf(np.log(scales[:, 0]), 2, 0.5))
    assert np.log(mode.scales[0]) == pytest.approx(1.6, abs=1e-3)
    assert 9 * mode.covariance[0, 0] == pytest.approx(0.2, rel=1e-3)


@pytest.mark.parametrize(
    ("prior", "reference"),
    [
        (priors.Exponential(0.2), stats.expon(scale=0.2)),
        (priors.Gamma(20, 2), stats.gamma(20, scale=0.5)),
        (priors.LogNormal(3, 0.5), stats.lognorm(0.5, scale=3)),
        (priors.TruncatedNormal(1, 5, 0.5, 20), stats.truncnorm(-0.1, 3.8, 1, 5)),
    ],
)
def test_priors_match_scipy_and_integrate_to_one_in_their_coordinate(prior, reference):
    values = reference.ppf([0.05, 0.5, 0.99])
    np.testing.assert_allclose(prior.log_density(values), reference.logpdf(values))
    np.testing.assert_allclose(prior.from_free(prior.to_free(values))[0], values)
    assert stats.kstest(prior.sample(np.random.default_rng(0), 2000), reference.cdf).pvalue > 0.01
    free = np.linspace(-3, 5, 40_001)
    value, jacobian = prior.from_free(free)
    assert integrate.trapezoid(np.exp(prior.log_density(value) + jacobian), free) == pytest.approx(
        1, abs=1e-3
    )


@pytest.mark.parametrize("shape", [-0.2, 0.4, 0.9])
def test_pareto_k_recovers_the_tail(shape):
    weights = stats.genpareto(shape).rvs(400_000, random_state=0)
    assert pareto_k(weights) == pytest.approx(shape, abs=0.1)


def test_ess_counts_copies_once_and_r_hat_sees_a_stray_chain():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(500, 1))
    assert clustered_ess(values.repeat(8, axis=0), np.arange(500).repeat(8)) == pytest.approx(500)
    draws = rng.normal(size=(4, 1000, 2))
    draws[0, :, 1] += 2
    assert split_r_hat(draws) == pytest.approx([1, np.sqrt(1 + 6 / 7)], abs=0.04)


def test_normals_are_normal_and_resampling_is_proportional():
    rng = np.random.default_rng(0)
    assert stats.kstest(normals(rng, (100_001,)), "norm").pvalue > 0.01
    assert np.bincount(resample(rng, np.array([0, 1.0, 0, 3.0]), 400)).tolist() == [0, 100, 0, 300]


def test_blas_gets_its_threads_back_after_overlapping_fits():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        first, second = one_thread(), one_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert threads() == {1}
        second.__exit__(None, None, None)
        assert threads() == {2}
