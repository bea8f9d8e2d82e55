"""Fitting each series, and turning its posterior into percentage points."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from groundswell.engine.arrays import Floats
from groundswell.engine.gaussian import GaussianSampler
from groundswell.engine.inference import DRAWS, check_options, generator, infer, one_thread
from groundswell.engine.posterior import Diagnostics, Posterior
from groundswell.errors import InputError
from groundswell.polls.correlation import roots
from groundswell.polls.data import PollData
from groundswell.polls.dates import to_dates
from groundswell.polls.derived import with_derived
from groundswell.polls.joint import Joint
from groundswell.polls.layout import Layout
from groundswell.polls.model import STEP, SeriesModel
from groundswell.polls.options import PollOptions
from groundswell.polls.posterior import PollPosterior
from groundswell.polls.shared_error import ERRORS
from groundswell.polls.shocks import AtMode
from groundswell.progress import progress

_FEWEST_DEFAULT_DRAWS = 1000
_DEFAULT_VALUES, _MOST_VALUES = 2_000_000, 120_000_000
_DRAWS_PER_ESS, _LEAST_ESS = 20, 200


@dataclass(frozen=True, eq=False)
class _Series:
    """One series' part of `PollPosterior`, other than its trend."""

    wander: Floats
    house: Floats
    effects: Floats
    drift: dict[str, Any]
    residuals: dict[str, Any]
    scales: dict[str, Floats]
    priors: dict[str, str]
    diagnostics: Diagnostics


def fit_model(data: PollData, options: PollOptions) -> PollPosterior:
    """Fit every series, and join their draws."""
    layout, rng = Layout(data, options), generator(options.seed)
    knots, draws, count = layout.knots, _number_of_draws(layout), len(options.series)
    fitted: list[_Series] = []
    steps = []
    with one_thread():
        joint = Joint.at_mode(layout)
        polled = np.empty((len(joint.fitted), len(knots), draws), np.float32)
        error = np.zeros((len(polled), len(layout.error_knots), draws), np.float32)
        for k, at_mode in enumerate(progress(joint.fitted, "series")):
            sampler = partial(GaussianSampler, exact=at_mode.solver)
            posterior = infer(
                replace(at_mode.solver.model, solver=sampler),
                method=options.method,
                draws=draws,
                seed=rng,
                min_ess=max(draws / _DRAWS_PER_ESS, _LEAST_ESS),
                start=at_mode.scales,
            )
            level = _level(at_mode.series, posterior)
            polled[k, -len(level) :], polled[k, : -len(level)] = level, level[0]
            for name in posterior.coefficients.keys() & ERRORS:
                error[k] += posterior.coefficients[name].T
            steps.append(posterior.scales.get(STEP.name, np.array(np.nan)))
            if k < count:
                faster = joint.movement_factor(k, joint.step_at_mode(k))
                fitted.append(_in_points(at_mode, posterior, float(faster)))
        today = joint.sizes(polled[:, -1:].mean(axis=2), np.array([layout.last_seen]))
        mixing = roots(joint.correlations.of_movement(today)[0, :count, :count])
        opinion, polled = joint.combine(polled, error if options.shared_error else None, steps, rng)

    residuals = _stack([each.residuals for each in fitted])
    polls = data.polls.iloc[residuals.pop("poll")]
    about = polls[["pollster", "start", "end", "sample_size"]].reset_index(drop=True)
    about.insert(0, "row", polls.index.to_flat_index())
    found = PollPosterior(
        days=knots,
        opinion=opinion,
        polled=polled,
        wander=np.stack([each.wander for each in fitted]),
        wander_seed=int(rng.integers(2**31)),
        pollsters=layout.pollsters[1],
        house=np.stack([each.house for each in fitted]),
        levels=layout.effects[1],
        effects=np.stack([each.effects for each in fitted]),
        drift=_stack([each.drift for each in fitted]),
        residuals=about.join(residuals),
        scales={name: each.scales for name, each in zip(options.series, fitted, strict=True)},
        priors={name: prior for each in fitted for name, prior in each.priors.items()},
        diagnostics={name: e.diagnostics for name, e in zip(options.series, fitted, strict=True)},
        wander_mixing=mixing,
        votes=joint.votes,
        tied=[*map(list, joint.pairs), *joint.wholes],
        jump_days=[
            (int(knots[j.steps[0] - 1]), int(knots[j.steps[-1]])) for j in joint.fitted[0].found
        ],
    )
    return with_derived(found, data.polls, options)


def _number_of_draws(layout: Layout) -> int:
    options, knots = layout.options, len(layout.knots)
    draws, count = options.draws, len(options.series)
    if draws is None:
        affordable = _DEFAULT_VALUES // (knots * count) // 1000 * 1000
        draws = int(np.clip(affordable, _FEWEST_DEFAULT_DRAWS, DRAWS))
    check_options(options.method, draws)
    # The series that is being fitted needs about twice its own room besides.
    most = _MOST_VALUES // ((len(options.every_series) + 2) * (knots + len(layout.pollsters[1])))
    if draws > most:
        raise InputError(
            f"{draws:,} draws of these series and years would not fit in 4 GB of memory. "
            f"Give draws (--draws) of at most {most:,}, or fit fewer series or years."
        )
    return draws


def _stack(tables: list[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame({name: np.concatenate([t[name] for t in tables]) for name in tables[0]})


def _level(series: SeriesModel, posterior: Posterior) -> Floats:
    """(knots, draws) of the polled level."""
    level = np.full((len(series.knots), 1), series.offset, np.float32)
    for name, reading in series.level_maps.items():
        draws = np.ascontiguousarray(posterior.coefficients[name].T, np.float32)
        level = level + reading.astype(np.float32) @ draws
    return level


def _in_points(at_mode: AtMode, posterior: Posterior, faster: float) -> _Series:
    """``faster`` multiplies the walk's steps after the last poll."""
    series, layout, draws = at_mode.series, at_mode.series.layout, posterior.coefficients
    count, (codes, names) = len(draws["trend"]), layout.pollsters
    slope = series.link.slope(at_mode.level)
    slopes = np.interp(layout.published[series.polls], series.knots, slope)

    wander = np.zeros(len(layout.knots), np.float32)
    if layout.options.trend == "walk":
        model = at_mode.solver.model
        sd = model.terms[0].sd(model.named(at_mode.scales)) * slope
        sd *= np.where(series.knots > layout.last_seen, faster, 1)
        daily = sd[1:] / np.sqrt(np.diff(series.knots))
        wander[len(wander) - len(daily) :] = daily

    polled = np.bincount(codes[series.polls], minlength=len(names))
    house = np.zeros((len(names), count), np.float32)
    coefficients = np.ascontiguousarray(draws.get("house", np.empty((count, 0))).T)
    if "house" in draws:
        entries = (slopes / polled[codes[series.polls]], (codes[series.polls], series.polls))
        average = sparse.csr_array(entries, shape=(len(names), len(series.shares)))
        house = (average @ series.terms["house"].loading).astype(np.float32) @ coefficients
    house[polled == 0] = np.nan
    return _Series(
        wander=wander,
        house=house.astype(np.float32, copy=False),
        effects=(draws.get("effects", np.empty((count, 0))).T * slopes.mean()).astype(np.float32),
        drift=_drift(series, coefficients, slope),
        residuals=_residuals(at_mode, slopes, slope[-1]),
        scales=posterior.scales,
        priors={scale.name: str(scale.prior) for scale in at_mode.solver.model.scales},
        diagnostics=posterior.diagnostics,
    )


def _drift(series: SeriesModel, coefficients: Floats, slope: Floats) -> dict[str, Any]:
    """Each pollster's effect at its first and last poll, and at the knots between."""
    codes, names = series.layout.pollsters
    firms, days = [], []
    for firm in np.unique(codes[series.polls]):
        own, knots = (
            series.layout.published[series.polls][codes[series.polls] == firm],
            series.house_knots,
        )
        days.append(np.unique(np.r_[own[0], knots[(knots > own[0]) & (knots < own[-1])], own[-1]]))
        firms.append(np.full(len(days[-1]), firm))
    firm, day = np.concatenate(firms), np.concatenate(days)
    effect = series.house_reading(firm, day).astype(np.float32) @ coefficients
    points, mean = np.interp(day, series.knots, slope), effect.mean(axis=1)
    effect -= mean[:, None]
    return {
        "date": to_dates(day),
        "pollster": np.array(names, object)[firm],
        "series": np.full(len(day), series.name, object),
        "mean": mean * points,
        "sd": np.sqrt(np.vecdot(effect, effect) / effect.shape[1]) * points,
    }


def _residuals(at_mode: AtMode, slopes: Floats, last_slope: float) -> dict[str, Any]:
    """Each poll against what the others expect of it, with the scales at their mode."""
    series, solver, scales = at_mode.series, at_mode.solver, at_mode.scales
    polls, used, count = series.polls, series.fresh > 0, len(series.used)
    parts = {name: term.at_rows(at_mode.mean[name])[polls] for name, term in series.terms.items()}
    expected, doubt = np.sum(list(parts.values()), axis=0), np.zeros(len(polls))
    lean = expected - sum(parts[name] for name in series.level_maps)
    score, information = (each[:count] for each in at_mode.scores)
    expected[used] = solver.data[:count] - score / information
    doubt[used] = np.maximum(1 / information - solver.noise(scales)[:count], 0)
    expected += series.offset
    miss = series.observed[polls] - expected
    noise = series.noise(polls)[0](solver.model.named(scales), np)

    today = np.subtract(*series.targets(series.knots[-1:]))[0]
    weight, pull = np.zeros((2, len(polls)))
    weight[used] = noise[used] / solver.noise(scales)[:count]
    pull[used] = solver.gains(scales, today)[:count] * miss[used] * last_slope
    share, predicted = series.shares[polls], series.link.to_percent(expected)
    return {
        "poll": polls,
        "series": np.full(len(polls), series.name, object),
        "share": share,
        "adjusted": share - lean * slopes,
        "expected": predicted,
        "residual": share - predicted,
        "z": miss / np.sqrt(noise + doubt),
        "sampling_z": miss
        / np.sqrt(series.sampling_variance(share, series.layout.sample_sizes[polls]) + doubt),
        "weight": weight,
        "pull": pull,
    }
