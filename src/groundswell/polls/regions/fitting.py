"""Fitting each series over the regions, and adding what the polls cannot show."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from groundswell.engine.arrays import Floats
from groundswell.engine.inference import DRAWS, check_options, generator, infer, one_thread
from groundswell.engine.posterior import Posterior
from groundswell.errors import InputError
from groundswell.polls import tails
from groundswell.polls.dates import to_days
from groundswell.polls.model import DESIGN_EFFECT, STEP
from groundswell.polls.regions.country import ANGLE, Country
from groundswell.polls.regions.frame import Frame, indicators
from groundswell.polls.regions.model import LOCAL_HOUSE_SD, RegionalModel
from groundswell.polls.regions.posterior import RegionalPosterior
from groundswell.progress import progress

_FEWEST_DEFAULT_DRAWS, _DEFAULT_VALUES, _MOST_VALUES = 1000, 20_000_000, 400_000_000
# Of one series' draws, while it is being fitted.
_WORKING_COPIES = 6
_LEAST_ESS, _SCREENING_DRAWS, _WILD, _SAME_TIME = 100, 300, 3.0, 7
_RIGHT_ANGLE = 50 * np.pi


@dataclass(frozen=True, eq=False)
class Settled:
    """A series' model once its wild polls are discounted.

    ``misses`` is each used poll's angle less what the others predict, and ``z`` the same in sds.
    """

    series: RegionalModel
    scales: Floats
    misses: Floats
    z: Floats
    weights: Floats


def settle(frame: Frame, k: int) -> Settled:
    """With the scales at their mode, widen wild polls and measure the national share's bend."""
    series = RegionalModel(frame, k)
    model, solver, noise = series.model, series.solver, series.noise
    mode = model.solve().mode
    at = next(solver.factor(model, mode.scales[None]))
    mean, design = solver.draw(at, 1, None), at.noise
    drawn = solver.draw(at, _SCREENING_DRAWS, generator(0))

    # A row's precision given all the others is its own, less what the fit's doubt takes from it.
    own = noise.precisions() / design
    doubt = np.mean((noise.weigh(solver.fitted(drawn - mean)) / design) ** 2, axis=1)
    variance = 1 / np.maximum(own - doubt, own / 20)
    misses = noise.weigh(series.values[:, None] - solver.fitted(mean))[:, 0] / design * variance
    excess = misses**2 / variance / _WILD**2
    # A very wild poll makes its region's others look wild, so only the worst of them count.
    worst = pd.Series(excess).groupby(series.places).transform("max").to_numpy()
    wild = (excess > np.maximum(worst / 3, 1)) & frame.country.options.robust
    wild[wild] = [not _seconded(series, misses, row) for row in np.flatnonzero(wild).tolist()]
    extra = np.where(wild, variance * (excess**3 - 1), 0) / design

    changes = series.changes({name: drawn[rows].T for name, rows in model.slices.items()})
    moved = changes[:, frame.lean_days.searchsorted(frame.span[1], "right") : -1].sum(axis=1)
    level = (series.start + series.tangent[0])[:, None]
    bend = series.nation(level + changes.sum(axis=1) - moved).mean() - series.nation(level)[0]
    # Wild polls can have pulled the mode far off, and then it is looked for again.
    known = mode if excess[wild].sum() * _WILD**2 < 2 * np.sqrt(len(wild)) else None
    return Settled(
        replace(series, bend=float(bend), extra=extra, mode=known),
        mode.scales,
        misses * series.gains,
        misses / np.sqrt(variance),
        noise.variance / (noise.variance + extra),
    )


def _seconded(series: RegionalModel, misses: Floats, row: int) -> bool:
    """Whether other firms' polls of that place and time bear a surprise out, making it news."""
    days = series.frame.layout.published[series.used]
    near = (series.places == series.places[row]) & (np.abs(days - days[row]) <= _SAME_TIME)
    others = misses[near & (series.firms != series.firms[row])]
    return bool(len(others) and np.mean(others / misses[row] > 0.5) >= 1 / 3)


def fitted_series(country: Country) -> list[int]:
    """The series that have a model. Of two that share the whole vote, the first says it all."""
    mirror = country.options.joined[1] if country.mirrored else None
    return [k for k in range(len(country.options.series)) if k != mirror]


def fit_regions(country: Country) -> RegionalPosterior:
    """Draws of every series in every region."""
    frame, options = Frame(country), country.options
    rng, count = generator(options.seed), _draw_count(frame)
    shape = (len(options.series), len(country.regions))
    sizes = {
        "swing": (len(frame.days),),
        "leans": (shape[1], len(frame.lean_days)),
        "error": (shape[1],),
        "house": (len(frame.layout.pollsters[1]),),
        "effects": (len(frame.layout.effects[1]),),
    }
    held = {
        name: np.full((shape[0], *size, count), np.nan, np.float32) for name, size in sizes.items()
    }
    # A wild campaign, or a bad year for the polls, is so for every party at once.
    heavy = np.array([tails.heavy(rng, count), tails.heavy(rng, count)])
    posteriors, priors, residuals = {}, {}, {}
    with one_thread():
        for k in progress(fitted_series(country), "series"):
            settled = settle(frame, k)
            model = settled.series.model
            posterior = infer(
                model,
                method=options.method,
                draws=count,
                seed=rng,
                min_ess=_LEAST_ESS,
                start=settled.scales,
            )
            # Draws from one set of scales lie together, and would do so in every series.
            order = rng.permutation(count)
            coefficients = {name: each[order] for name, each in posterior.coefficients.items()}
            scales = {name: each[order] for name, each in posterior.scales.items()}
            posteriors[k] = Posterior(scales, {}, posterior.diagnostics)
            priors[k] = {scale.name: str(scale.prior) for scale in model.scales}
            coefficients["house"] = _all_houses(settled.series, coefficients, scales, rng)
            _store(held, settled.series, coefficients, scales, heavy, rng)
            residuals[k] = _residuals(settled, coefficients)
    if country.mirrored:
        first, second = options.joined
        for name, draws in held.items():
            draws[second] = _RIGHT_ANGLE * (name == "leans") - draws[first]
        posteriors[second], priors[second] = posteriors[first], priors[first]
        residuals[second] = _mirrored(residuals[first], options.series[second])
    names = dict(enumerate(options.series))
    return RegionalPosterior(
        regions=list(country.regions),
        sizes=country.sizes,
        days=frame.days,
        lean_days=frame.lean_days,
        parts=options.joined,
        mirrored=country.mirrored,
        whole=country.whole_vote,
        pollsters=frame.layout.pollsters[1],
        levels=frame.layout.effects[1],
        residuals=pd.concat([residuals[k] for k in names], ignore_index=True),
        scales={name: posteriors[k].scales for k, name in names.items()},
        priors={name: priors[k] for k, name in names.items()},
        diagnostics={name: posteriors[k].diagnostics for k, name in names.items()},
        **held,
    )


def _draw_count(frame: Frame) -> int:
    options = frame.country.options
    if options.method == "nuts":
        raise InputError('A fit with regions has no method="nuts". Sample its to_pymc() instead.')
    series, regions = frame.country.standing.shape
    each = regions * (len(frame.lean_days) + 1) + len(frame.days) + len(frame.minor)
    most = _MOST_VALUES // (each * (series + _WORKING_COPIES))
    if options.draws is None:
        thousands = _DEFAULT_VALUES // (each * series) // 1000
        return min(int(np.clip(1000 * thousands, _FEWEST_DEFAULT_DRAWS, DRAWS)), most)
    check_options(options.method, options.draws)
    if options.draws > most:
        raise InputError(
            f"draws is {options.draws:,}, and with these regions and series the limit is {most:,}."
        )
    return options.draws


def _all_houses(
    series: RegionalModel,
    coefficients: dict[str, Floats],
    scales: dict[str, Floats],
    rng: np.random.Generator,
) -> Floats:
    """(draws, pollsters): the model's house effects, and minor pollsters' from what it left."""
    minor, design = series.frame.minor, scales[DESIGN_EFFECT.name]
    houses = np.empty((len(design), len(minor)), np.float32)
    houses[:, ~minor] = coefficients["house"]
    sums = indicators(series.firms, len(minor))[:, np.flatnonzero(minor)].T / series.noise.variance
    left = (sums @ series.values)[:, None]
    for term in series.terms:
        left = left - (sums @ term.loading).astype(np.float32) @ coefficients[term.name].T
    gain = 1 + LOCAL_HOUSE_SD**2 * sums.sum(axis=1)[:, None]
    precision = 1 / series.minor_house_sd**2 + sums.sum(axis=1)[:, None] / gain
    noise = rng.standard_normal(left.shape, np.float32) * np.sqrt(design / precision)
    houses[:, minor] = (left / gain / precision + noise).T
    return houses


def _store(
    held: dict[str, Floats],
    series: RegionalModel,
    coefficients: dict[str, Floats],
    scales: dict[str, Floats],
    heavy: Floats,
    rng: np.random.Generator,
) -> None:
    """Turn one series' coefficients into its part of the posterior's arrays."""
    frame, country, k = series.frame, series.country, series.k
    changes, (_, latest, last) = series.changes(coefficients), frame.span
    steps, new = coefficients["swing"].T.copy(), np.isnan(country.past[k, -1]).all()
    steps[frame.days > latest] *= heavy[0]
    if country.options.elections and STEP.name in scales:
        faster = tails.future_step(scales[STEP.name]) / scales[STEP.name]
        steps[frame.days > latest] *= faster * tails.NEW_PARTY_MOVEMENT**new
    swing = steps.cumsum(axis=0)
    leans = changes[:, :-1].cumsum(axis=1) + series.start[:, None, None].astype(np.float32)
    # Regional errors do not cancel out for a party that stands in a small part of the nation.
    local = frame.record.regional_error[k] * np.sqrt(country.sizes @ ~country.standing[k])
    size = np.hypot(frame.record.national_error[k], local)
    national = series.carried[0] + size * heavy[1] * rng.standard_normal(len(heavy[1]))
    swing -= national
    if not new and country.options.elections:
        ahead = np.maximum(frame.days - latest, 0)
        swing -= swing[frame.days == latest].mean() * tails.pull(ahead)[:, None]
    error = changes[:, -1] + series.carried[1][:, None] + national

    if (voted := to_days(country.data.results["date"]).max()) > country.data.base:
        # The election has been held, so the error is known wherever there is a result.
        result = ANGLE.from_percent(country.shares_on(voted)[k, series.regions])
        later = np.interp(voted, [latest, last], [0, 1]) if last > latest else 1.0
        lean = leans[:, -1] - (1 - later) * changes[:, -2]
        over = np.nan_to_num(lean + swing[frame.days.searchsorted(voted)] - result[:, None])
        leans, error = leans - over[:, None], error + over
    held["swing"][k] = swing
    held["leans"][k, series.regions], held["error"][k, series.regions] = leans, error

    slopes = ANGLE.slope(series.angles) * series.gains
    firms, polled = series.firms, np.unique(series.firms)
    points = np.bincount(firms, slopes)[polled] / np.bincount(firms)[polled]
    held["house"][k, polled] = coefficients["house"].T[polled] * points[:, None]
    held["effects"][k] = coefficients["effects"].T * slopes.mean()


def _residuals(settled: Settled, coefficients: dict[str, Floats]) -> pd.DataFrame:
    series, country = settled.series, settled.series.country
    polls = country.data.polls.iloc[series.polls]
    leans = coefficients["house"].mean(axis=0)[series.firms]
    leans += series.frame.layout.effects[0][series.used] @ coefficients["effects"].mean(axis=0)

    def for_used(values: Floats, otherwise: float = np.nan) -> Floats:
        every = np.full(len(polls), otherwise)
        every[series.fresh > 0] = values
        return every

    share = series.shares[series.polls]
    expected = for_used(ANGLE.to_percent(series.angles - settled.misses))
    columns: dict[str, Any] = {
        "row": polls.index.to_flat_index(),
        "region": polls[country.regional.region].to_numpy(),
        **{name: polls[name].to_numpy() for name in ("pollster", "start", "end", "sample_size")},
        "series": country.options.series[series.k],
        "share": share,
        "adjusted": for_used(ANGLE.to_percent(series.angles - leans * series.gains)),
        "expected": expected,
        "residual": share - expected,
        "z": for_used(settled.z),
        "weight": for_used(settled.weights, 0),
    }
    return pd.DataFrame(columns)


def _mirrored(residuals: pd.DataFrame, name: str) -> pd.DataFrame:
    shares, gaps = residuals[["share", "adjusted", "expected"]], residuals[["residual", "z"]]
    return residuals.assign(series=name, **(100 - shares), **-gaps)
