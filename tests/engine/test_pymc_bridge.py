"""The PyMC export is the same model: NUTS on it agrees with the engine."""

import numpy as np
import pytest

import groundswell as gs

pm = pytest.importorskip("pymc")
pytest.importorskip("nutpie")
pytestmark = pytest.mark.filterwarnings("ignore:PyTensor could not link")


def assert_close(ours, nuts):
    # NUTS reaches an ESS of a few hundred here, so 0.25 sd is four standard errors.
    assert (np.abs(ours["mean"] - nuts["mean"]) / nuts["sd"]).max() < 0.25


def test_nuts_agrees_on_a_full_ordinal_model():
    survey = gs.simulate_survey(years=[2000, 2004, 2008, 2012], respondents=60, categories=3)
    survey = survey[survey["age"] < 45]
    options = {"ordered": [0, 1, 2], "cadence": 4, "priors": {"sigma_cohort": 0.02}}
    ours, nuts = (gs.fit_cohorts(survey, "answer", method=m, **options) for m in ("exact", "nuts"))
    assert_close(ours.surface(), nuts.surface())
    assert_close(ours.summary(), nuts.summary())
    found = nuts.diagnostics
    assert found.r_hat < 1.03
    assert found.tail_ess > 100
    assert found.divergences is not None
    assert found.pareto_k is None
    assert nuts.draws.sizes["chain"] == 4


def test_nuts_agrees_on_the_default_poll_model():
    polls = gs.simulate_polls({"Red": 45}, polls=25, days=90, pollsters=3).polls
    ours, nuts = (gs.fit_polls(polls, "Red", method=method) for method in ("exact", "nuts"))
    assert_close(ours.trend(), nuts.trend())
    assert_close(ours.house_effects(), nuts.house_effects())


def test_the_exported_model_can_be_extended():
    fit = gs.fit_cohorts(gs.simulate_survey(respondents=30), "answer", method="laplace")
    with fit.to_pymc() as model:
        pm.Deterministic("mean_logit", model["predictor"].mean())
    assert {*fit.summary().index, "mean_logit"} <= set(model.named_vars)
    assert model["predictor"].eval(mode="FAST_COMPILE").shape == (len(fit.cells),)


def test_nuts_agrees_on_real_polls_pinned_by_a_result(shared):
    polls = gs.read_polls(shared / "data/polls/australia_to_oct_2023.csv")
    results = gs.read_results(shared / "data/polls/australia_results.csv")
    ours, nuts = (
        gs.fit_polls(polls, "ALP_2pp", results=results, method=method)
        for method in ("exact", "nuts")
    )
    assert_close(ours.trend(), nuts.trend())
