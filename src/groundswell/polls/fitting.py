"""Fitting each series, and turning its posterior into percentage points."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from groundswell.engine.arrays import Floats
from groundswell.engine.inference import DRAWS, generator, infer, one_thread
from groundswell.engine.posterior import Diagnostics, Posterior
from groundswell.polls.data import PollData
from groundswell.polls.dates import to_dates
from groundswell.polls.layout import Layout
from groundswell.polls.model import SeriesModel
from groundswell.polls.options import PollOptions
from groundswell.polls.posterior import PollPosterior
from groundswell.polls.shares import Link, join_parts
from groundswell.progress import progress

_FEWEST_DEFAULT_DRAWS = 1000
_DEFAULT_VALUES = 2_000_000
_DRAWS_PER_ESS, _LEAST_ESS = 20, 200
_ERRORS = ("lasting_error", "passing_error")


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
    """Fit every series, and join those that are parts of one vote."""
    layout, rng = Layout(data, options), generator(options.seed)
    knots, draws = layout.knots, options.draws
    if draws is None:
        affordable = _DEFAULT_VALUES // (len(knots) * len(options.series)) // 1000 * 1000
        draws = int(np.clip(affordable, _FEWEST_DEFAULT_DRAWS, DRAWS))
    fitted: list[_Series] = []
    levels: list[Floats] = []
    with one_thread():
        for k, name in enumerate(progress(list(options.series), "series")):
            series = SeriesModel(layout, name)
            at_mode = discount_wild_polls(series)
            posterior = infer(
                at_mode.solver.model,
                method=options.method,
                draws=draws,
                seed=rng,
                min_ess=max(draws / _DRAWS_PER_ESS, _LEAST_ESS) if isinstance(draws, int) else None,
                start=at_mode.scales,
            )
            found = _levels(series, posterior)
            shape = (len(options.series), len(knots), found[0].shape[1])
            levels = levels or [np.full(shape, np.nan, np.float32) for _ in found]
            for target, level in zip(levels, found, strict=True):
                target[k, -len(level) :] = level
            fitted.append(_in_points(series, at_mode, posterior, found[0].mean(axis=1)))
        link, parts = Link(options.bounded), options.joined
        for level in levels:
            for k in set(range(len(level))) - set(parts):
                level[k] = link.to_percent(level[k])
            if parts:
                join_parts(level, parts, link, layout.stale)

    residuals = _stack([each.residuals for each in fitted])
    polls = data.polls.iloc[residuals.pop("poll")]
    about = polls[["pollster", "start", "end", "sample_size"]].reset_index(drop=True)
    about.insert(0, "row", polls.index.to_flat_index())
    return PollPosterior(
        days=knots,
        opinion=levels[-1],
        polled=levels[0],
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
    )


def _stack(tables: list[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame({name: np.concatenate([t[name] for t in tables]) for name in tables[0]})


def _levels(series: SeriesModel, posterior: Posterior) -> list[Floats]:
    """(knots, draws) of the polled level and, if there is a shared error, of opinion."""
    draws = posterior.coefficients
    basis, polled = series.path, draws["trend"].T.astype(np.float32, copy=False)
    polled = polled.copy(order="C") if basis is None else basis.astype(np.float32) @ polled
    polled += series.offset
    errors = [draws[name] for name in _ERRORS if name in draws]
    if not errors:
        return [polled]
    error = np.ascontiguousarray(np.sum(errors, axis=0).T, np.float32)
    return [polled, polled - series.error_reading().astype(np.float32) @ error]


def _in_points(
    series: SeriesModel, at_mode: AtMode, posterior: Posterior, level: Floats
) -> _Series:
    layout, draws = series.layout, posterior.coefficients
    count, (codes, names) = len(draws["trend"]), layout.pollsters
    slope = series.link.slope(level)
    slopes = np.interp(layout.published[series.polls], series.knots, slope)

    wander = np.zeros(len(layout.knots), np.float32)
    if layout.options.trend == "walk":
        variance = series.step_variance(at_mode.solver.model.named(at_mode.scales))
        daily = np.sqrt(variance[1:] / np.diff(series.knots)) * slope[1:]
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
        residuals=_residuals(series, at_mode, slopes, slope[-1]),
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


def _residuals(
    series: SeriesModel, at_mode: AtMode, slopes: Floats, last_slope: float
) -> dict[str, Any]:
    """Each poll against what the others expect of it, with the scales at their mode."""
    solver, scales, polls = at_mode.solver, at_mode.scales, series.polls
    model, used, count = solver.model, series.fresh > 0, len(series.used)
    mean = solver.mean(scales)
    parts = {name: t.at_rows(mean[model.slices[name]])[polls] for name, t in series.terms.items()}
    expected, doubt = np.sum(list(parts.values()), axis=0), np.zeros(len(polls))
    lean = expected - parts["trend"]
    expected[used], doubt[used] = (each[:count] for each in solver.leave_one_out(scales))
    expected += series.offset
    miss = series.observed[polls] - expected
    noise = series.noise(polls)[0](model.named(scales), np)

    today = np.zeros(len(mean))
    for name in series.terms:
        if name == "trend" and series.path is not None:
            today[model.slices[name]] = (series.knots == series.knots[-1]) @ series.path
        elif name in ("trend", *_ERRORS):
            today[model.slices[name].stop - 1] = 1 if name == "trend" else -1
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
        "sampling_z": miss / np.sqrt(series.sampling_variance(polls) + doubt),
        "weight": weight,
        "pull": pull,
    }
