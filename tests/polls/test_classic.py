"""Palmer's two models, against dense algebra and independent reference values."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import groundswell as gs

SIMULATED = gs.simulate_polls({"A": 52}, polls=40, days=300, elections="2020-01-01", seed=3)
POLLS = SIMULATED.polls
MIDDLE = POLLS["start"] + pd.to_timedelta((POLLS["end"] - POLLS["start"]).dt.days // 2, unit="D")


def dense(dates, kernel, centre, result=None):
    """The trend's mean and sd on these dates, and the log marginal likelihood."""
    days, polled = ((pd.Series(each) - dates[0]).dt.days.to_numpy() for each in (dates, MIDDLE))
    same = POLLS["pollster"].to_numpy()[:, None] == POLLS["pollster"].to_numpy()
    noise = 25 * (same - (result is None) / POLLS["pollster"].nunique()) + 1.826**2 * np.eye(40)
    data = POLLS["A"].to_numpy() - centre
    if result is not None:
        polled, data, noise = np.r_[polled, 0], np.r_[data, result - centre], np.pad(noise, (0, 1))
    covariance, cross = kernel(polled[:, None], polled) + noise, kernel(days[:, None], polled)
    gain = np.linalg.solve(covariance, cross.T).T
    variance = kernel(days, days) - (gain * cross).sum(axis=1)
    evidence = stats.multivariate_normal(cov=covariance).logpdf(data)
    return centre + gain @ data, np.sqrt(variance.clip(0)), evidence


def assert_close(trend, mean, sd):
    # Antithetic draws leave the mean exact. 2,000 pairs give the sd to 1.6%.
    assert np.abs(trend["mean"] - mean).max() < 0.03 * np.median(sd)
    np.testing.assert_allclose(trend["sd"], sd, rtol=0.07, atol=0.025)


@pytest.mark.parametrize("anchored", [False, True])
def test_walk_matches_dense_algebra(anchored):
    results = SIMULATED.results if anchored else None
    fit = gs.fit_polls(POLLS, "A", preset="classic", results=results, until="2020-12-01")
    trend = fit.trend()
    assert (trend["date"].diff().dropna() == pd.Timedelta(days=1)).all()
    centre = POLLS["A"][MIDDLE.sort_values(kind="stable").index[:5]].mean()
    mean, sd, _ = dense(
        trend["date"],
        lambda a, b: 25 + 0.175**2 * np.minimum(a, b),
        centre,
        results["A"][0] if anchored else None,
    )
    # Just after a pin, the sd grows as a square root, which is not straight between two knots.
    later = slice(7 * anchored, None)
    assert_close(trend[later], mean[later], sd[later])
    assert anchored or abs(fit.house_effects()["mean"].sum()) < 1e-4
    assert fit.draws_on("2020-11-20")["A"].std() == pytest.approx(sd[-12], rel=0.06)


def expquad(length, amplitude):
    return lambda a, b: amplitude**2 * np.exp(-0.5 * ((a - b) / length) ** 2)


def matern32(a, b):
    gap = 3**0.5 * np.abs(a - b) / 25
    return 1.5**2 * (1 + gap) * np.exp(-gap)


@pytest.mark.parametrize(
    ("name", "kernel"), [("expquad", expquad(25, 1.5)), ("matern32", matern32)]
)
def test_fixed_process_matches_dense_algebra(name, kernel):
    settings = {"trend": "gp", "kernel": name, "length_scale": 25, "amplitude": 1.5}
    trend = gs.fit_polls(POLLS, "A", preset="classic", **settings).trend()
    assert_close(trend, *dense(trend["date"], kernel, POLLS["A"].mean())[:2])


def test_learnt_process_matches_quadrature():
    # More draws, since the scales add Monte Carlo error to the mean.
    trend = gs.fit_polls(POLLS, "A", preset="classic", trend="gp", draws=40_000).trend()
    grid = [(a, b) for a in np.arange(7, 40, 2.0) for b in np.arange(0.55, 4, 0.1)]
    fits = [dense(trend["date"], expquad(*point), POLLS["A"].mean()) for point in grid]
    mean, sd, evidence = map(np.array, zip(*fits, strict=True))
    length, amplitude = np.transpose(grid)
    weight = np.exp(evidence) * stats.gamma(20).pdf(length) * stats.norm(1, 5).pdf(amplitude)
    weight /= weight.sum()
    centre = weight @ mean
    assert_close(trend, centre, np.sqrt(weight @ (sd**2 + (mean - centre) ** 2)))


@pytest.mark.parametrize("trend", ["walk", "gp"])
def test_palmers_window_matches_the_reference(shared, trend):
    polls = pd.read_csv(shared / "data/polls/australia_to_oct_2023.csv")
    wanted = pd.read_csv(shared / "reference/palmer_alp_2pp.csv", parse_dates=["date"])
    wanted = wanted[wanted["trend"] == trend].set_index("date")
    found = gs.fit_polls(polls, "ALP_2pp", preset="classic", trend=trend).trend().set_index("date")
    for column in ("mean", "sd"):
        assert ((found.loc[wanted.index, column] - wanted[column]).abs() / wanted["sd"]).max() < 0.1


def test_only_the_classic_process_reverts_to_the_mean():
    rising = POLLS.assign(A=np.linspace(40, 55, 40))
    ends = [
        gs.fit_polls(rising, "A", trend="gp", preset=preset, until="2021-06-01").latest()["mean"][0]
        for preset in ("classic", None)
    ]
    assert ends[0] == pytest.approx(47.5, abs=0.2)
    assert ends[1] > 53.5


def test_an_option_beside_the_preset_wins():
    fit = gs.fit_polls(POLLS, "A", preset="classic", step="learn")
    assert fit.summary().index.tolist() == ["sigma_step"]
