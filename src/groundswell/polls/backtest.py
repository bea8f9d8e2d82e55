"""How the model would have done at past elections, knowing only what was known then."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Unpack

import numpy as np
import pandas as pd
from scipy.special import ndtri

from groundswell.engine.arrays import Floats
from groundswell.engine.gaussian import GaussianSolver
from groundswell.engine.inference import DRAWS, one_thread
from groundswell.errors import InputError, listing
from groundswell.names import find_name
from groundswell.options import mapping, name_options, number, several, whole
from groundswell.polls.data import PollData, clean, prepare, with_net_series
from groundswell.polls.dates import parse_date, show, to_dates, to_days
from groundswell.polls.fit import PollFit
from groundswell.polls.fitting import fit_model
from groundswell.polls.layout import Layout
from groundswell.polls.model import SeriesModel
from groundswell.polls.options import Date, PollOptions, resolve
from groundswell.polls.regions.backtest import RegionalBacktest, backtest_regions
from groundswell.polls.regions.options import AllOptions, by_region
from groundswell.polls.scorecard import Backtest, Forecast
from groundswell.polls.scoring import predict_next, simple_average
from groundswell.polls.text import MODELS, horizon
from groundswell.progress import progress
from groundswell.summaries import LEVEL, summarise, tails

_LAST_POLL_WITHIN, _MOST_DAYS = 60, 3650
_SCORED_DAYS, _MOST_SCORED, _LEAST_KNOWN = 365, 200, 5


def backtest(
    polls: pd.DataFrame,
    series: str | Sequence[str],
    results: pd.DataFrame,
    *,
    days: int | Sequence[int] = 1,
    blocs: Mapping[str, Sequence[str]] | None = None,
    since: Date | None = None,
    history: float = 13,
    level: float = LEVEL,
    method: str = "laplace",
    **options: Unpack[AllOptions],
) -> Backtest | RegionalBacktest:
    """Refit before each election, and compare with the classic walk and a simple average.

    Each fit has only the polls that had ended, and the results that were known, ``days`` before
    the election. A series is scored if it was polled in the 60 days before that, or at longer
    horizons within the horizon's length.

    Parameters
    ----------
    days
        How long before each election to forecast it: one horizon or several.
    blocs
        Sums of series to score too, by name, such as ``{"Left": ["S", "V", "MP"]}``.
    since
        The earliest election to score.
    history
        How many years of earlier polls each fit sees.
    method
        ``"laplace"`` is quick, and its estimates are all but those of ``"exact"``.

    The other options are those of `fit_polls`. With ``region``, each region's result is scored.
    """
    for name in {"until", "elections"} & options.keys():
        raise InputError(f"A backtest sets {name} itself, for each election. Leave it out.")
    tails(level)
    if results is None:
        raise InputError("A backtest needs results: a table of date and one column a series.")
    number("history", history, 0.01, 1000)
    horizons = sorted({whole("days", each, 1, _MOST_DAYS) for each in several("days", days)})
    given = {"method": method, **options}
    first = -np.inf if since is None else parse_date(since, "since")
    if by_region(given):
        if blocs:
            raise InputError("A backtest of regions has no blocs. Use coalitions of its seats.")
        return backtest_regions(polls, series, results, horizons, first, level, given)
    chosen = resolve(series, with_net_series(given, polls, series))
    sums = {
        name: {find_name(member, chosen.series, "series"): 1 for member in members}
        for name, members in mapping("blocs", blocs or {}, '{"Left": ["S", "V"]}', several).items()
    }
    data = clean(polls, results, chosen)
    dates = to_days(data.results["date"])
    forecasts, scored, next_polls, skipped = [], [], [], {}
    rescaled: list[str] = []
    with one_thread():
        tested = list(product(horizons, np.flatnonzero(dates >= first).tolist()))
        for ahead, k in progress(tested, "forecasts"):
            result, day = data.results.iloc[k].copy(), show(dates[k])
            known, polled = _known(data, chosen.series, dates[k] - ahead, ahead, history)
            gone = chosen.known_on(show(dates[k] - ahead)).withdrawn
            if not result[[name for name in polled if name not in gone]].notna().any():
                skipped[day, ahead] = "no result for the series" if polled else "no recent poll"
                continue
            gone = {name: gone[name] for name in polled if name in gone}
            then = replace(
                chosen, series=tuple(polled), withdrawn=gone, until=day, elections=(day,)
            )
            known = prepare(known, then)
            if chosen.undecided == "rescale":
                result[list(chosen.parts)] *= 100 / result[list(chosen.parts)].sum()
            rescaled = rescaled or [note for note in known.notes if "undecided" in note]
            draws = PollFit(known, then, fit_model(known, then)).draws_on().dropna(axis=1)
            parts = tuple(name for name in draws if name in chosen.parts)
            forecast = Forecast(to_dates(dates[k]), ahead, draws, result.drop("date"), parts)
            forecasts.append(forecast)
            scored.append(_score(forecast, _baselines(known, then, ahead), sums, level))
            if ahead == horizons[0]:
                next_polls += _next_polls(known, then)
    if not forecasts:
        raise InputError(
            "No result has a recent poll before it, so there is nothing to test. "
            "Check the dates of the results, and days (--days)."
        )
    notes = [*data.notes, *rescaled]
    for ahead, why in dict.fromkeys((ahead, why) for (_, ahead), why in skipped.items()):
        named = [day for (day, each), reason in skipped.items() if (each, reason) == (ahead, why)]
        notes.append(f"Not scored {horizon(ahead)}, with {why}: {listing(named, 30)}.")
    table = pd.concat(scored)
    parties, leads, sides = (
        table[table.index == of].reset_index(drop=True) for of in ("party", "lead", "bloc")
    )
    return Backtest(
        elections=parties,
        leads=leads,
        blocs=sides,
        next_polls=_with_log_scores(next_polls),
        forecasts=tuple(forecasts),
        skipped=skipped,
        level=level,
        dropped=dict(data.dropped),
        notes=tuple(notes),
    )


name_options(backtest, AllOptions)


def _known(
    data: PollData, series: Sequence[str], day: int, ahead: int, history: float
) -> tuple[PollData, list[str]]:
    """The polls and results as they stood on a day, and the series that were still polled."""
    age = day - to_days(data.polls["end"])
    window = (age >= 0) & (age < history * 365.25)
    recent = data.polls[window & (age < max(_LAST_POLL_WITHIN, ahead))]
    results = data.results[to_days(data.results["date"]) <= day]
    return PollData(data.polls[window], results, {}), [n for n in series if recent[n].notna().any()]


def _classic(data: PollData, options: PollOptions) -> Layout:
    """The classic walk as Palmer runs it: on the polls since the last election, with no anchor."""
    polls = data.polls
    term = polls[polls["end"] > data.results["date"].max()]
    enough = term[list(options.series)].count().min() > _LEAST_KNOWN
    classic = resolve(options.series, {"preset": "classic", "until": options.until})
    return Layout(PollData(term if enough else polls, data.results.iloc[:0], {}), classic)


def _baselines(data: PollData, options: PollOptions, ahead: int) -> list[pd.DataFrame]:
    """Draws from the classic walk, whose series are independent, and the average as one draw."""
    layout, walks, averages = _classic(data, options), {}, {}
    normal, rng = ndtri((np.arange(DRAWS) + 0.5) / DRAWS), np.random.default_rng(0)
    for name in options.series:
        series = SeriesModel(layout, name)
        solver = GaussianSolver(series.model())
        last = np.zeros((1, sum(term.size for term in solver.model.terms)))
        last[0, solver.model.slices["trend"].stop - 1] = 1
        mean, variance = solver.moments(np.empty(0), last)
        walks[name] = series.offset + mean.item() + variance.item() ** 0.5 * rng.permutation(normal)
        averages[name] = simple_average(
            series, series.polls, np.array([layout.last_day - ahead + 1])
        )
    return [pd.DataFrame(walks), pd.DataFrame(averages)]


def _score(
    forecast: Forecast,
    baselines: list[pd.DataFrame],
    blocs: Mapping[str, Mapping[str, int]],
    level: float,
) -> pd.DataFrame:
    """Each model against the result. The index says whether a row is a party, lead or bloc."""
    result, ours = forecast.result.dropna(), forecast.draws
    sums: dict[tuple[str, str], Mapping[str, int]] = {("party", name): {name: 1} for name in ours}
    if len(forecast.parts) > 1:
        first, second = ours[list(forecast.parts)].mean().nlargest(2).index
        sums["lead", f"{first} over {second}"] = {first: 1, second: -1}
    sums |= {("bloc", name): members for name, members in blocs.items()}
    sums = {key: own for key, own in sums.items() if own.keys() <= {*result.index} & {*ours}}
    weights = np.array([[own.get(name, 0) for name in ours] for own in sums.values()], float)
    truth = weights @ result.reindex(ours.columns, fill_value=0).to_numpy(float)
    tables = []
    for model, draws in zip(MODELS, [ours, *baselines], strict=True):
        values = weights @ draws[ours.columns].to_numpy().T
        labels = {"date": forecast.date, "series": [name for _, name in sums], "model": model}
        table = pd.DataFrame(labels | {"result": truth} | summarise(values, level))
        table = table.assign(
            error=table["mean"] - truth,
            covered=table["result"].between(table["lower"], table["upper"]).astype(float),
            days=forecast.days,
            crps=crps(values, truth),
            rank=(values < truth[:, None]).mean(axis=1),
        )
        if len(draws) == 1:
            table[["sd", "lower", "upper", "covered", "rank"]] = np.nan
        tables.append(table.set_axis([of for of, _ in sums]))
    return pd.concat(tables)


def crps(draws: Floats, truth: Floats) -> Floats:
    """The continuous ranked probability score of (rows, draws): E|X - y| - E|X - X'| / 2."""
    count = draws.shape[-1]
    half_spread = np.sort(draws) @ (2 * np.arange(count) + 1 - count) / count**2
    return np.abs(draws - truth[:, None]).mean(axis=-1) - half_spread


def _next_polls(data: PollData, options: PollOptions) -> list[pd.DataFrame]:
    """Each model's predictions of the last year's polls. A tracker's repeats play no part."""
    layout, classic, scores = Layout(data, options), _classic(data, options), []
    skipped = len(layout.published) - len(classic.published)
    for name in options.series:
        series = SeriesModel(layout, name)
        both = series.used[series.used >= skipped]
        days = layout.published[both]
        begin = max([layout.last_day - _SCORED_DAYS, *days[:_LEAST_KNOWN], *days[:-_MOST_SCORED]])
        held = both[days > begin]
        if not len(held):
            continue
        repeats, days = np.setdiff1d(series.polls, series.used), layout.published[held]
        predictions = (
            predict_next(series, held, repeats),
            predict_next(SeriesModel(classic, name), held - skipped, repeats - skipped),
            (simple_average(series, series.used, days), np.full(len(held), np.nan)),
        )
        mean, sd = np.hstack(predictions)
        columns = {
            "election": to_dates(layout.last_day),
            "date": to_dates(np.tile(days, len(MODELS))),
            "pollster": np.tile(data.polls["pollster"].to_numpy()[held], len(MODELS)),
            "series": name,
            "model": np.repeat(MODELS, len(held)),
            "share": np.tile(series.shares[held], len(MODELS)),
        }
        scores.append(pd.DataFrame(columns | {"mean": mean, "sd": sd}))
    return scores


def _with_log_scores(parts: list[pd.DataFrame]) -> pd.DataFrame:
    columns = {"election": "M8[ns]", "date": "M8[ns]", "pollster": str, "series": str, "model": str}
    columns |= dict.fromkeys(["share", "mean", "sd"], float)
    empty = pd.DataFrame(columns=list(columns)).astype(columns)
    table = pd.concat(parts or [empty], ignore_index=True)
    error = table["mean"] - table["share"]
    log_score = -0.5 * (error / table["sd"]) ** 2 - np.log(table["sd"] * np.sqrt(2 * np.pi))
    return table.assign(error=error, log_score=log_score)
