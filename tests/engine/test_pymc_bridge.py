"""The PyMC export is the engine's model: the two have one log density, and NUTS runs on it.

Compiling for NUTS is slow, so it is done once. The stored references cover its other posteriors.
"""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from studies.calibration import MODELS, predictor

import groundswell as gs
from groundswell.engine import terms
from groundswell.engine.blocks import Binomials
from groundswell.engine.counts import Ordinal, binomial
from groundswell.engine.inference import infer
from groundswell.engine.model import Model, Scale
from groundswell.engine.normal import NormalMeans
from groundswell.engine.priors import Exponential
from groundswell.engine.pymc_bridge import to_pymc

pm = pytest.importorskip("pymc", reason="needs the pymc extra")
pytensor = pytest.importorskip("pytensor", reason="needs the pymc extra")
pytestmark = pytest.mark.filterwarnings("ignore:PyTensor could not link")
UNCOMPILED = pytensor.compile.Mode("py", None)


def data_density(likelihood, rows, unknowns):
    """The log likelihood, up to a constant, from each distribution's definition."""
    if isinstance(likelihood, Ordinal):
        cuts = np.cumsum(np.r_[0, np.exp(unknowns.get("log_gaps", []))])
        chances = np.diff(expit(cuts - cuts.mean() - rows[:, None]), prepend=0, append=1)
        return np.sum(likelihood.counts * np.log(chances))
    if isinstance(likelihood, Binomials):
        yes, no = likelihood.successes.ravel(), (likelihood.totals - likelihood.successes).ravel()
        return yes @ np.log(expit(rows)) + no @ np.log(expit(-rows))
    if isinstance(likelihood, NormalMeans):
        sd = likelihood.noise * np.exp(unknowns["log_noise"][0])
        squares = likelihood.scatter + likelihood.trials @ (likelihood.means - rows) ** 2
        return -likelihood.answers * np.log(sd) - squares / sd**2 / 2
    sd = np.sqrt(likelihood.variance(unknowns, np))
    return stats.norm.logpdf(likelihood.values, rows, sd).sum()


def prior_density(model, unknowns):
    total = sum(scale.prior.log_density(unknowns[scale.name]) for scale in model.scales)
    for term in (term for term in model.blocks if term.size):
        steps = unknowns[term.name]
        steps = steps if term.innovations is None else term.innovations @ steps
        total += stats.norm.logpdf(steps, 0, term.sd(unknowns)).sum()
    return total


@pytest.mark.parametrize(
    "name",
    [
        *(f"{kind}, sparse" for kind in ("ordinal", "ordered", "numeric", "bands", "pooled")),
        "default polls",
        "classic GP",
    ],
)
def test_the_export_has_the_models_log_density(name):
    model, rng = MODELS[name](), np.random.default_rng(0)
    exported, blocks = to_pymc(model), [term.name for term in model.blocks if term.size]
    for each in exported.free_RVs:
        exported.rvs_to_transforms[each] = None
    inputs = exported.value_vars[: len(exported.free_RVs)]
    outputs = exported.replace_rvs_by_values([exported[each] for each in blocks])
    coefficients, density = (
        pytensor.function(inputs, each, mode=UNCOMPILED, on_unused_input="ignore")
        for each in (outputs, exported.logp(jacobian=False))
    )
    ends = np.cumsum([raw.type.shape[0] for raw in inputs[len(model.scales) :]])

    gaps = []
    for _ in range(3):
        scales = {s.name: s.prior.sample(rng, 1)[0] for s in model.scales}
        raw = 0.05 * rng.standard_normal(model.size)
        # Given the scales, the coefficients are linear in the raw normals.
        images = [
            coefficients(*scales.values(), *np.split(at, ends[:-1]))
            for at in (*np.eye(model.size), raw)
        ]
        volume = np.linalg.slogdet([np.concatenate(each) for each in images[:-1]])[1]
        unknowns = scales | dict(zip(blocks, images[-1], strict=True))
        ours = data_density(model.likelihood, predictor(model, unknowns), unknowns)
        ours += prior_density(model, unknowns) + volume
        gaps.append(density(*scales.values(), *np.split(raw, ends[:-1])) - ours)
    # The normal likelihood's floor under its noise is worth under a hundredth here.
    assert np.ptp(gaps) < 0.01


def test_nuts_agrees_with_the_engine_and_reports_its_checks():
    pytest.importorskip("nutpie", reason="needs the pymc extra")
    level = np.arange(8)
    curve = terms.curvature("curve", level, 8, Scale("sigma", Exponential(0.2)))
    counts = binomial(200 * expit(np.sin(level)), np.full(8, 200.0))
    ours, nuts = (
        infer(Model(counts, (terms.intercept(8), curve)), method=method, draws=2000)
        for method in ("exact", "nuts")
    )
    one, other = (np.c_[*p.scales.values(), *p.coefficients.values()] for p in (ours, nuts))
    # Each has an ESS of 500 or more, so this is four standard errors.
    assert (np.abs(one.mean(axis=0) - other.mean(axis=0)) < 0.25 * one.std(axis=0)).all()
    np.testing.assert_allclose(one.std(axis=0), other.std(axis=0), rtol=0.2)
    found = nuts.diagnostics
    assert (found.chains, found.pareto_k) == (4, None)
    assert found.r_hat < 1.03
    assert found.tail_ess > 100


def test_the_exported_model_can_be_extended():
    fit = gs.fit_cohorts(gs.simulate_survey(respondents=30), "answer", method="laplace")
    with fit.to_pymc() as model:
        pm.Deterministic("mean_logit", model["predictor"].mean())
    assert {*fit.summary().index, "mean_logit"} <= set(model.named_vars)
    assert model["predictor"].eval(mode=UNCOMPILED).shape == (len(fit.cells),)
