"""A fitted poll model, and the tables that it gives."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.inference import one_thread
from groundswell.engine.model import Model
from groundswell.errors import InputError
from groundswell.options import several
from groundswell.polls import history, saved, tabulate
from groundswell.polls.common import FittedPolls
from groundswell.polls.data import select
from groundswell.polls.dates import parse_date, show, to_dates, to_days
from groundswell.polls.derived import (
    with_derived,
    with_derived_draws,
    with_derived_polls,
    with_derived_results,
)
from groundswell.polls.fitting import fit_model
from groundswell.polls.layout import Layout
from groundswell.polls.model import SeriesModel
from groundswell.polls.options import Weights
from groundswell.polls.questions import PollQuestions
from groundswell.polls.shocks import find_shocks
from groundswell.polls.text import describe
from groundswell.summaries import LEVEL, records, tails

if TYPE_CHECKING:
    import xarray as xr

    from groundswell.present.polls import PollPlots


class PollFit(PollQuestions, FittedPolls):
    """Opinion on every day, from `fit_polls`. Shares are in percent and effects in points.

    Intervals include the error that all pollsters share. Pass ``shared_error=False`` for the
    narrower band of what the polls say. A ``date`` that is not given is the last day.
    """

    @property
    def polls(self) -> pd.DataFrame:
        """The polls as they were fitted, under the index of the table given."""
        return with_derived_polls(self.data.polls, self.options)

    @property
    def results(self) -> pd.DataFrame:
        """The election results that were used."""
        return with_derived_results(self.data.results, self.options)

    def trend(self, *, level: float = LEVEL, shared_error: bool = True) -> pd.DataFrame:
        """``date, series, mean, sd, lower, upper``: each day of each series, from its first."""
        held = self.posterior.opinion if shared_error else self.posterior.polled
        return tabulate.daily(self.posterior.days, self.series, held, level)

    def latest(
        self, date: Any = None, *, level: float = LEVEL, shared_error: bool = True
    ) -> pd.DataFrame:
        """The rows of `trend` for one day."""
        day = self._day(date)
        held = self.posterior.opinion if shared_error else self.posterior.polled
        after = int(np.searchsorted(self.posterior.days, day))
        near = slice(max(after - 1, 0), after + 1)
        table = tabulate.daily(self.posterior.days[near], self.series, held[:, near], level)
        return table[table["date"] == to_dates(day)].reset_index(drop=True)

    def shared_error(self, *, level: float = LEVEL) -> pd.DataFrame:
        """How far the average pollster overstates each series, in the columns of `trend`."""
        found = self.posterior
        gaps = (
            polled - opinion for polled, opinion in zip(found.polled, found.opinion, strict=True)
        )
        return tabulate.daily(found.days, self.series, gaps, level)

    def house_drift(self, *, level: float = LEVEL) -> pd.DataFrame:
        """``date, pollster, series, mean, sd, lower, upper``: each lean, while the firm polled."""
        return tabulate.with_normal_interval(self.posterior.drift, level)

    def pulls(self, count: int = 10) -> pd.DataFrame:
        """Why the average moved: the rows of `residuals` that pull each series hardest."""
        table = self.posterior.residuals.sort_values("pull", key=np.abs, ascending=False)
        strongest = [table[table["series"] == name].head(count) for name in self.series]
        return pd.concat(strongest, ignore_index=True)

    def herding(self, *, since: Any = None) -> pd.DataFrame:
        """Whether polls agree more closely than random samples could, by pollster and for all.

        ``spread`` is the polls' scatter over what sampling alone would give, and ``p_value`` the
        chance of so little. Weighting by past vote also lowers it.
        """
        table = self.posterior.residuals
        if since is not None:
            table = table[table["end"] >= to_dates(parse_date(since, "since"))]
        return tabulate.herding(table)

    def jumps(self, *, level: float = LEVEL) -> pd.DataFrame:
        """``start, end, event, series, mean, sd, lower, upper``: the move across each jump.

        Declared events have their label. For a jump that the polls show, ``event`` is missing.
        """
        found, knots = self.posterior, self.posterior.days
        events = {int(to_days(date)): label for date, label in self.options.events.items()}
        spans: list[tuple[int, int, str | None]] = [
            (day - 1, day, text) for day, text in events.items() if knots[0] < day <= knots[-1]
        ]
        spans += [
            (first, last, None)
            for first, last in found.jump_days
            if not any(first < day <= last for day in events)
        ]
        labels = pd.DataFrame(
            sorted(spans, key=lambda span: span[:2]), columns=["start", "end", "event"]
        )
        before, after = (
            found.polled[:, np.searchsorted(knots, labels[at])] for at in ("start", "end")
        )
        labels = labels.assign(start=to_dates(labels["start"]), end=to_dates(labels["end"]))
        table = tabulate.by_label(labels, self.series, after - before, level)
        return table.sort_values("start", kind="stable", ignore_index=True)

    def derive(self, name: str, weights: Weights) -> PollFit:
        """A fit with one more series: a weighted sum of the others, in every draw.

        ``weights`` is ``{"ALP": 1, "GRN": 0.86}`` for preference flows, ``{"approve": 1,
        "disapprove": -1}`` for a net figure, or a list for a bloc. An uncertain weight is a mean
        and sd, as ``"GRN": (0.86, 0.03)``.
        """
        options = self.options.deriving({name: weights})
        return PollFit(self.data, options, with_derived(self.posterior, self.data.polls, options))

    def as_of(self, date: Any) -> PollFit:
        """The fit as it would have stood on a past date, from what had been published by then."""
        day, until = show(parse_date(date, "date")), self.options.until
        if until is not None and day > until and f"ended after {until}" in self.dropped:
            raise InputError(
                f"date is {day}, and this fit left out the polls after {until}. "
                "Give an earlier date, or refit with a later until."
            )
        known = [voted.date().isoformat() for voted in self.data.results["date"]]
        options = replace(
            self.options,
            until=day,
            elections=(*self.options.elections, *known),
            prior=self.options.prior if day == until else {},
        )
        data = select(self.data, options)
        return PollFit(data, options, fit_model(data, options))

    def history(
        self, since: Any = None, *, on: Any = None, level: float = LEVEL, shared_error: bool = True
    ) -> pd.DataFrame:
        """The estimate as it stood on each day, from no later poll, in the columns of `trend`.

        With ``on``, each row is instead that day's forecast for the date ``on``.
        """
        tails(level)
        first, last = (
            self._day(since, "since") if since else self.posterior.days[0],
            self._day(on, "on"),
        )
        runs = self._as_it_stood(np.arange(min(first, last), last + 1), on, shared_error)
        parts = [tabulate.daily(days, self.series, shares, level) for days, shares in runs]
        table = pd.concat(parts or [self.latest()[:0]])
        order = np.argsort(pd.Index(self.series).get_indexer(table["series"]), kind="stable")
        return table.iloc[order].reset_index(drop=True)

    def history_draws(self, dates: Any, *, on: Any = None, shared_error: bool = True) -> Floats:
        """The (series, dates, draws) behind `history`, with NaN where there was no estimate yet."""
        wanted = np.array([self._day(date) for date in several("dates", dates)])
        days = np.unique(wanted[wanted <= self._day(on, "on")])
        found = np.full((len(self.series), len(wanted), history.DRAWS), np.nan, np.float32)
        for run, shares in self._as_it_stood(days, on, shared_error) if len(days) else ():
            here = np.isin(wanted, run)
            found[:, here] = shares[:, np.searchsorted(run, wanted[here])]
        return found

    def _as_it_stood(
        self, days: Ints, on: Any, shared_error: bool
    ) -> Iterator[tuple[Ints, Floats]]:
        target, seed = None if on is None else self._day(on, "on"), self.posterior.wander_seed
        for run, shares in history.as_it_stood(self.data, self.options, days, target, shared_error):
            yield run, with_derived_draws(shares, self.options, seed, count=history.DRAWS)

    @cached_property
    def models(self) -> dict[str, Model]:
        """The engine's model of each series, on the scale that docs/poll-model.md describes."""
        layout = Layout(self.data, self.options)
        with one_thread():
            fitted = find_shocks([SeriesModel(layout, name) for name in self.options.series])
        return {each.series.name: each.solver.model for each in fitted}

    def to_pymc(self) -> Any:
        """The same model in PyMC. With several series, names start with the series' own."""
        from groundswell.engine.pymc_bridge import to_pymc

        exported = None
        for name, model in self.models.items():
            prefix = f"{name}_".replace("/", "_") if len(self.models) > 1 else ""
            exported = to_pymc(model, prefix=prefix, into=exported)
        return exported

    @property
    def draws(self) -> xr.Dataset:
        """The posterior: ``trend`` and ``polled`` at the knots' dates, effects and scales."""
        return saved.draws(self).to_dataset()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one netCDF file, which `groundswell.load` and ArviZ open."""
        saved.save(self, path)

    def tables(self, *, level: float = LEVEL) -> dict[str, pd.DataFrame]:
        """Every table that applies to this fit, by name."""
        found = {
            "trend": self.trend(level=level),
            "house_effects": self.house_effects(level=level),
            "scales": self.summary(level=level).reset_index(),
            "residuals": self.residuals(),
            "herding": self.herding(),
            "effects": self.effects(level=level),
            "jumps": self.jumps(level=level),
        }
        if self.options.history:
            found["history"] = self.history(level=level)
        if self.options.shared_error:
            found["polled"] = self.trend(level=level, shared_error=False)
        if self.options.drift:
            found["house_drift"] = self.house_drift(level=level)
        return {name: table for name, table in found.items() if len(table)}

    def to_dict(self, *, level: float = LEVEL) -> dict[str, Any]:
        """The main findings, and how they were reached, as plain JSON values."""
        jumps = records(self.jumps(level=level))
        return self._findings("polls", level, jumps=jumps, options=self.options.plain())

    def describe(self, *, level: float = LEVEL) -> str:
        """The latest estimates, the model and its priors, the rows used, and the checks."""
        return describe(self, level)

    @property
    def plot(self) -> PollPlots:
        """The figures, as ``fit.plot.<name>(ax=...)``."""
        from groundswell.present.polls import PollPlots

        return PollPlots(self)


def restore(groups: Mapping[str, xr.Dataset], specification: Mapping[str, Any]) -> PollFit:
    """The fit that `PollFit.save` wrote."""
    return PollFit(*saved.read(groups, specification))
