"""How the model would have done at past elections, knowing only what was known then."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from groundswell.engine.gaussian import GaussianSolver
from groundswell.engine.inference import one_thread
from groundswell.errors import InputError
from groundswell.options import name_options, number
from groundswell.polls import tabulate
from groundswell.polls.data import PollData, clean, prepare
from groundswell.polls.dates import parse_date, show, to_dates, to_days
from groundswell.polls.fit import PollFit
from groundswell.polls.fitting import fit_model
from groundswell.polls.layout import Layout
from groundswell.polls.model import SeriesModel
from groundswell.polls.options import Date, ModelOptions, PollOptions, resolve
from groundswell.polls.scoring import predict_next, simple_average
from groundswell.polls.text import plain_table
from groundswell.progress import progress
from groundswell.summaries import LEVEL, records, tails

if TYPE_CHECKING:
    from groundswell.present.polls import BacktestPlots

MODELS = ("groundswell", "classic walk", "simple average")

_LAST_POLL_WITHIN = 60
_SCORED_DAYS, _MOST_SCORED, _LEAST_KNOWN = 365, 200, 5


@dataclass(frozen=True, eq=False, repr=False)
class Backtest:
    """What `backtest` found.

    Attributes
    ----------
    elections
        ``date, series, model, result, mean, sd, lower, upper, error, covered``: one row for each
        result and model. The simple average has no interval.
    next_polls
        ``election, date, pollster, series, model, share, mean, sd, error, log_score``: one row for
        each poll of the year before an election, and each model.
    """

    elections: pd.DataFrame
    next_polls: pd.DataFrame
    level: float
    dropped: dict[str, int]
    notes: tuple[str, ...]

    def summary(self, by: str | None = None) -> pd.DataFrame:
        """Each model's mean absolute errors in points, coverage, and mean next-poll log score.

        ``by`` may be ``"series"`` or ``"date"``, for a row for each of them too.
        """
        if by not in (None, "series", "date"):
            raise InputError(f'by is {by!r}. Give "series", "date" or nothing.')
        keys = [by, "model"] if by else ["model"]
        votes = self.elections.assign(error=self.elections["error"].abs())
        polls = self.next_polls.assign(
            error=self.next_polls["error"].abs(), date=self.next_polls["election"]
        )
        table = votes.groupby(keys, sort=False).agg(
            results=("error", "count"), mae=("error", "mean"), coverage=("covered", "mean")
        )
        scores = polls.groupby(keys).agg(
            polls=("error", "count"),
            next_poll_mae=("error", "mean"),
            log_score=("log_score", "mean"),
        )
        return table.join(scores)

    def _check_level(self, level: float | None) -> None:
        if level not in (None, self.level):
            raise InputError(f"This backtest has level={self.level}. Run it again with {level}.")

    def tables(self, *, level: float | None = None) -> dict[str, pd.DataFrame]:
        """Every table, by name. ``level`` can only be the one that the test was run with."""
        self._check_level(level)
        return {
            "summary": self.summary().reset_index(),
            "elections": self.elections.copy(),
            "next_polls": self.next_polls.copy(),
        }

    def to_dict(self, *, level: float | None = None) -> dict[str, Any]:
        """The summary and each election's estimates, as plain JSON values."""
        self._check_level(level)
        found = {
            "kind": "backtest",
            "level": self.level,
            "summary": records(self.summary().reset_index()),
            "elections": records(self.elections),
            "dropped": self.dropped,
            "notes": self.notes,
        }
        return dict(json.loads(json.dumps(found, default=float)))

    @property
    def plot(self) -> "BacktestPlots":
        """The figures, as ``test.plot.<name>(ax=...)``."""
        from groundswell.present.polls import BacktestPlots

        return BacktestPlots(self)

    def _repr_html_(self) -> str:
        from groundswell.present.report.folder import notebook_card

        return notebook_card(self)

    def __repr__(self) -> str:
        return self.describe()

    def describe(self, *, level: float | None = None) -> str:
        """The summary, each election's errors, and the rows left out."""
        self._check_level(level)
        by_date = self.summary("date")["mae"].unstack()[list(MODELS)]
        account = [f"Rows left out, {reason}: {count:,}." for reason, count in self.dropped.items()]
        blocks = [
            f"On election eve, with {100 * self.level:g}% intervals, and of next polls\n"
            + plain_table(self.summary().reset_index(), 3),
            "Mean absolute error at each election, in points\n"
            + plain_table(by_date.rename_axis(columns=None).reset_index(), 2),
            "\n".join([*account, *self.notes]),
        ]
        return "\n\n".join(block for block in blocks if block)


def backtest(
    polls: pd.DataFrame,
    series: str | Sequence[str],
    results: pd.DataFrame,
    *,
    since: Date | None = None,
    history: float = 13,
    level: float = LEVEL,
    method: str = "laplace",
    **options: Unpack[ModelOptions],
) -> Backtest:
    """Refit on the eve of each election, and compare with the classic walk and a simple average.

    Each fit has the polls that ended before election day and the earlier results. A result is
    scored if its series was polled in the last 60 days.

    Parameters
    ----------
    since
        The earliest election to score.
    history
        How many years of earlier polls each fit sees.
    method
        ``"laplace"`` is quick, and its estimates are all but those of ``"exact"``.

    The other options are those of `fit_polls`.
    """
    for name in {"until", "elections"} & options.keys():
        raise InputError(f"A backtest sets {name} itself, for each election. Leave it out.")
    tails(level)
    if results is None:
        raise InputError("A backtest needs results: a table of date and one column a series.")
    number("history", history, 0.01, 1000)
    chosen = resolve(series, {"method": method, **options})
    data = clean(polls, results, chosen)
    ended, days = to_days(data.polls["end"]), to_days(data.results["date"])
    first = -np.inf if since is None else parse_date(since, "since")
    votes, scores, unscored = [], [], []
    rescaled: list[str] = []
    with one_thread():
        for k in progress(np.flatnonzero(days >= first).tolist(), "elections"):
            day, result = days[k], data.results.iloc[k].copy()
            window = (ended < day) & (ended >= day - history * 365.25)
            recent = data.polls[window & (ended >= day - _LAST_POLL_WITHIN)]
            polled = [name for name in chosen.series if recent[name].notna().any()]
            if not result[polled].notna().any():
                unscored.append(show(day))
                continue
            eve = replace(chosen, series=tuple(polled), until=show(day), elections=(show(day),))
            known = prepare(PollData(data.polls[window], data.results.iloc[:k], {}), eve)
            if chosen.undecided == "rescale":
                parts = list(chosen.parts)
                result[parts] *= 100 / result[parts].sum()
            rescaled = rescaled or [note for note in known.notes if "undecided" in note]
            votes.append(_election(known, eve, result, level))
            scores += _next_polls(known, eve)
    if not votes:
        raise InputError(
            f"No result has a poll in the {_LAST_POLL_WITHIN} days before it, so there is nothing "
            "to test. Check the dates of the results."
        )
    notes = [*data.notes, *rescaled]
    if unscored:
        notes.append(
            f"Elections with no poll in their last {_LAST_POLL_WITHIN} days: {len(unscored)}."
        )
    return Backtest(
        pd.concat(votes, ignore_index=True),
        _scored(scores),
        level,
        dict(data.dropped),
        tuple(notes),
    )


name_options(backtest, ModelOptions)


def _classic(data: PollData, options: PollOptions) -> Layout:
    """The classic walk as Palmer runs it: on the polls since the last election, with no anchor."""
    polls = data.polls
    term = polls[polls["end"] > data.results["date"].max()]
    enough = term[list(options.series)].count().min() > _LEAST_KNOWN
    classic = resolve(options.series, {"preset": "classic", "until": options.until})
    return Layout(PollData(term if enough else polls, data.results.iloc[:0], {}), classic)


def _election(
    data: PollData, options: PollOptions, result: pd.Series, level: float
) -> pd.DataFrame:
    ours = PollFit(data, options, fit_model(data, options)).latest(level=level)
    layout, walks, averages = _classic(data, options), [], []
    for name in options.series:
        series = SeriesModel(layout, name)
        solver = GaussianSolver(series.model())
        last = np.zeros((1, sum(term.size for term in solver.model.terms)))
        last[0, solver.model.slices["trend"].stop - 1] = 1
        mean, variance = solver.moments(np.empty(0), last)
        walks.append((series.offset + mean.item(), variance.item() ** 0.5))
        averages.append(simple_average(series, series.polls, np.array([layout.last_day]))[0])
    labels = ours[["date", "series"]]
    walk = tabulate.with_normal_interval(
        labels.join(pd.DataFrame(walks, columns=["mean", "sd"])), level
    )
    parts = zip(MODELS, (ours, walk, labels.assign(mean=averages)), strict=True)
    table = pd.concat([part.assign(model=model) for model, part in parts], ignore_index=True)
    table.insert(2, "model", table.pop("model"))
    table.insert(3, "result", result[table["series"]].to_numpy(float))
    inside = table["result"].between(table["lower"], table["upper"]).astype(float)
    table = table.assign(
        error=table["mean"] - table["result"], covered=inside.where(table["sd"].notna())
    )
    return table[table["result"].notna()]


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


def _scored(parts: list[pd.DataFrame]) -> pd.DataFrame:
    columns = {"election": "M8[ns]", "date": "M8[ns]", "pollster": str, "series": str, "model": str}
    columns |= dict.fromkeys(["share", "mean", "sd"], float)
    empty = pd.DataFrame(columns=list(columns)).astype(columns)
    table = pd.concat(parts or [empty], ignore_index=True)
    error = table["mean"] - table["share"]
    log_score = -0.5 * (error / table["sd"]) ** 2 - np.log(table["sd"] * np.sqrt(2 * np.pi))
    return table.assign(error=error, log_score=log_score)
