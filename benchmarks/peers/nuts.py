"""Downey's and Palmer's models in PyMC, and nutpie to sample them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from measure import duration, once, peer

CHAINS = 4


@dataclass(frozen=True)
class Run:
    """Draws, with the seconds that they took apart from compiling."""

    posterior: Any
    seconds: float
    compile_seconds: float
    ess: float
    divergences: int

    def draws(self, name: str) -> np.ndarray:
        values = self.posterior[name].to_numpy()
        return values.reshape(-1, *values.shape[2:])

    def __str__(self) -> str:
        return (
            f"peer's ESS {self.ess:,.0f}, {self.divergences} divergences, "
            f"{duration(self.compile_seconds)} more to compile"
        )


def sample(model: Any, judged: list[str], kept: list[str], quick: bool, **tuning: Any) -> Run:
    """Four chains of 1,000 draws on all cores. The ESS is the lowest bulk ESS of ``judged``."""
    nutpie, arviz = peer("nutpie"), peer("arviz")
    compile_seconds, compiled = once(
        lambda: nutpie.compile_pymc_model(model, var_names=[*judged, *kept])
    )
    settings = {"chains": CHAINS, "draws": 1000} | tuning
    if quick:
        settings |= {"chains": 1, "draws": 100, "tune": 150, "maxdepth": 8}
    seconds, trace = once(
        lambda: nutpie.sample(compiled, seed=0, progress_bar=False, save_warmup=False, **settings)
    )
    ess = arviz.ess(trace, var_names=judged)
    return Run(
        trace.posterior,
        seconds,
        compile_seconds,
        min(float(ess[name].min()) for name in judged),
        int(trace.sample_stats["diverging"].sum()),
    )


def _additive(cells: pd.DataFrame, curve: Any, centred_noise: bool) -> Any:
    """logit p = intercept + f(cohort) + g(year) + noise(year), on a two-year grid."""
    pm, pt = peer("pymc"), peer("pytensor.tensor")
    cohort = (cells.cohort - cells.cohort.min()).to_numpy()
    year = (cells.year - cells.year.min()).to_numpy() // 2
    with pm.Model() as model:
        f = curve(pm, pt, "cohort", pm.Exponential("sigma_cohort", 8), cohort)
        g = curve(pm, pt, "period", pm.Exponential("sigma_period", 8), year)
        sigma, years = pm.Exponential("sigma_year", 5), int(year.max()) + 1
        if centred_noise:
            noise = pm.Normal("noise", 0, sigma, shape=years)
        else:
            noise = sigma * pm.Normal("noise", shape=years)
        logits = pm.Deterministic("predictor", f[cohort] + (pm.Normal("level") + g + noise)[year])
        # The binomial's logarithm, for fractional counts.
        terms = cells.successes.to_numpy() * logits - cells.trials.to_numpy() * pt.softplus(logits)
        pm.Potential("cells", terms.sum())
    return model


def report_model(cells: pd.DataFrame) -> Any:
    """Version 10 as the report has it: two free values, then centred second differences summed."""

    def curve(pm: Any, pt: Any, name: str, sigma: Any, index: np.ndarray) -> Any:
        bends = pm.Normal(f"{name}_bends", 0, sigma, shape=int(index.max()) - 1)
        values = pt.concatenate([pm.Normal(f"{name}_start", shape=2), bends.cumsum().cumsum()])
        return values - values.mean()

    return _additive(cells, curve, centred_noise=True)


def tuned_model(cells: pd.DataFrame) -> Any:
    """The true RW2, non-centred, and rotated to make the posterior axes nearly independent."""

    def curve(pm: Any, pt: Any, name: str, sigma: Any, index: np.ndarray) -> Any:
        size = int(index.max()) + 1
        line = np.arange(size) - (size - 1) / 2
        ramps = np.maximum(np.arange(size)[:, None] - np.arange(1, size - 1), 0.0)
        ramps -= ramps.mean(axis=0)
        lean = line @ ramps / (line @ line)
        modes, spread, rotation = np.linalg.svd(ramps - np.outer(line, lean), full_matrices=False)
        bends = sigma * pm.Normal(f"{name}_bends", shape=size - 2)
        # The overall slope is the first step, which is N(0, 1), plus what the bends add to it.
        slope = pm.Normal(f"{name}_slope", bends @ (rotation @ lean), 1)
        return slope * line + pt.dot(modes * spread, bends)

    return _additive(cells, curve, centred_noise=False)


_POLL_NOISE = 1.826


def poll_days(polls: pd.DataFrame) -> pd.Series:
    """Each poll's middle day."""
    return polls.start + pd.to_timedelta((polls.end - polls.start).dt.days // 2, unit="D")


def _polls(pm: Any, polls: pd.DataFrame) -> tuple[np.ndarray, Any]:
    """Each poll's day from the first, and its house effect."""
    firm, firms = pd.factorize(polls.pollster)
    day = (poll_days(polls) - poll_days(polls).min()).dt.days.to_numpy()
    return day, pm.ZeroSumNormal("house", sigma=5, shape=len(firms))[firm]


def walk_model(polls: pd.DataFrame, series: str, tuned: bool) -> Any:
    """Palmer's daily random walk: PyMC's own, or tuned by being non-centred."""
    pm, pt = peer("pymc"), peer("pytensor.tensor")
    shares = polls[series].to_numpy()
    with pm.Model() as model:
        day, house = _polls(pm, polls)
        start, steps = shares[np.argsort(day)[:5]].mean(), int(day.max())
        if tuned:
            first = pm.Normal("first", start, 5, shape=1)
            walk = pt.concatenate([first, 0.175 * pm.Normal("steps", shape=steps)]).cumsum()
        else:
            first = pm.Normal.dist(start, 5)
            walk = pm.GaussianRandomWalk("walk", sigma=0.175, init_dist=first, steps=steps)
        trend = pm.Deterministic("trend", walk[day])
        pm.Normal("polls", trend + house, _POLL_NOISE, observed=shares)
    return model


def gp_model(polls: pd.DataFrame, series: str, tuned: bool) -> Any:
    """Palmer's GP: latent, or tuned by integrating the trend out, when ``trend`` is its mean."""
    pm, pt = peer("pymc"), peer("pytensor.tensor")
    shares = polls[series].to_numpy()
    with pm.Model() as model:
        day, house = _polls(pm, polls)
        length = pm.Gamma("length", 20, 1)
        amplitude = pm.TruncatedNormal("amplitude", 1, 5, lower=0.5, upper=20)
        kernel = amplitude**2 * pt.exp(-0.5 * (day[:, None] - day) ** 2 / length**2)
        if tuned:
            covariance = kernel + _POLL_NOISE**2 * np.eye(len(day))
            pm.MvNormal("polls", shares.mean() + house, covariance, observed=shares)
            weights = pt.linalg.solve(covariance, shares - shares.mean() - house, assume_a="pos")
            pm.Deterministic("trend", shares.mean() + kernel @ weights)
        else:
            root = pt.linalg.cholesky(kernel + 1e-6 * np.eye(len(day)))
            latent = root @ pm.Normal("standard", shape=len(day))
            trend = pm.Deterministic("trend", shares.mean() + latent)
            pm.Normal("polls", trend + house, _POLL_NOISE, observed=shares)
    return model
