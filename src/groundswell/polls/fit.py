"""A fitted poll model, and the tables that it gives."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from groundswell.engine.inference import one_thread
from groundswell.engine.model import Model
from groundswell.engine.posterior import Diagnostics
from groundswell.polls import saved, tabulate
from groundswell.polls.data import select
from groundswell.polls.dates import parse_date, show, to_dates
from groundswell.polls.fitting import fit_model
from groundswell.polls.layout import Layout
from groundswell.polls.model import SeriesModel
from groundswell.polls.questions import PollQuestions
from groundswell.polls.text import describe
from groundswell.summaries import LEVEL, records, scale_table

if TYPE_CHECKING:
    import xarray as xr

    from groundswell.present.polls import PollPlots


class PollFit(PollQuestions):
    """Opinion on every day, from `fit_polls`. Shares are in percent and effects in points.

    Intervals include the error that all pollsters share. Pass ``shared_error=False`` for the
    narrower band of what the polls say. A ``date`` that is not given is the last day.
    """

    @property
    def polls(self) -> pd.DataFrame:
        """The polls as they were fitted, under the index of the table given."""
        return self.data.polls.copy()

    @property
    def results(self) -> pd.DataFrame:
        """The election results that were used."""
        return self.data.results.copy()

    @property
    def dropped(self) -> dict[str, int]:
        """How many rows were left out, by reason."""
        return dict(self.data.dropped)

    @property
    def notes(self) -> tuple[str, ...]:
        """What else a reader should know about how the data were treated."""
        return self.data.notes + tabulate.weight_notes(self.posterior.residuals)

    @property
    def diagnostics(self) -> Mapping[str, Diagnostics]:
        """Each series' sampler and checks."""
        return self.posterior.diagnostics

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

    def house_effects(self, *, level: float = LEVEL) -> pd.DataFrame:
        """``pollster, series, mean, sd, lower, upper``: each lean, over the firm's polls."""
        labels = pd.DataFrame({"pollster": self.posterior.pollsters})
        return tabulate.by_label(labels, self.series, self.posterior.house, level)

    def house_drift(self, *, level: float = LEVEL) -> pd.DataFrame:
        """``date, pollster, series, mean, sd, lower, upper``: each lean, while the firm polled."""
        return tabulate.with_normal_interval(self.posterior.drift, level)

    def effects(self, *, level: float = LEVEL) -> pd.DataFrame:
        """``column, level, baseline, series, mean, sd, lower, upper`` for the other columns."""
        labels = pd.DataFrame(self.posterior.levels, columns=["column", "level", "baseline"])
        return tabulate.by_label(labels, self.series, self.posterior.effects, level)

    def summary(self, *, level: float = LEVEL) -> pd.DataFrame:
        """The learnt scales, indexed by name: ``series, mean, sd, lower, upper, ess``."""
        parts = {
            name: scale_table(self.posterior.scales[name], self.diagnostics[name], level)
            for name in self.series
        }
        return pd.concat(parts, names=["series"]).reset_index("series")

    def residuals(self) -> pd.DataFrame:
        """One row for each poll and series.

        ``share`` is the poll's figure, and ``adjusted`` the same without its house and other
        effects. ``expected`` is what all the other polls predict for it, ``residual`` the gap, and
        ``z`` the gap in sds; ``sampling_z`` allows for sampling noise alone. ``weight`` is below 1
        for a wild poll, and 0 for a tracker's release that later ones repeat. ``pull`` is how many
        points the last day's estimate owes to the poll.
        """
        return self.posterior.residuals.copy()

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

    def as_of(self, date: Any) -> PollFit:
        """The fit as it would have stood on a past date, from what had been published by then."""
        known = [day.date().isoformat() for day in self.data.results["date"]]
        options = replace(
            self.options,
            until=show(parse_date(date, "date")),
            elections=(*self.options.elections, *known),
        )
        data = select(self.data, options)
        return PollFit(data, options, fit_model(data, options))

    @cached_property
    def models(self) -> dict[str, Model]:
        """The engine's model of each series, on the scale that docs/poll-model.md describes."""
        layout = Layout(self.data, self.options)
        with one_thread():
            return {
                name: discount_wild_polls(SeriesModel(layout, name)).solver.model
                for name in self.series
            }

    def to_pymc(self) -> Any:
        """The same model in PyMC. With several series, names start with the series' own."""
        from groundswell.engine.pymc_bridge import to_pymc

        exported = None
        for name, model in self.models.items():
            prefix = f"{name}_".replace("/", "_") if len(self.series) > 1 else ""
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
        }
        if self.options.shared_error:
            found["polled"] = self.trend(level=level, shared_error=False)
        if self.options.drift:
            found["house_drift"] = self.house_drift(level=level)
        return {name: table for name, table in found.items() if len(table)}

    def to_dict(self, *, level: float = LEVEL) -> dict[str, Any]:
        """The main findings, and how they were reached, as plain JSON values."""
        found = {
            "kind": "polls",
            "level": level,
            "latest": records(self.latest(level=level)),
            "house_effects": records(self.house_effects(level=level)),
            "effects": records(self.effects(level=level)),
            "scales": records(self.summary(level=level).reset_index()),
            "polls": len(self.data.polls),
            "results": len(self.data.results),
            "dropped": self.dropped,
            "notes": self.notes,
            "diagnostics": {name: asdict(each) for name, each in self.diagnostics.items()},
            "options": self.options.plain(),
        }
        return dict(json.loads(json.dumps(found, default=float), parse_constant=lambda _: None))

    def describe(self, *, level: float = LEVEL) -> str:
        """The latest estimates, the model and its priors, the rows used, and the checks."""
        return describe(self, level)

    @property
    def plot(self) -> PollPlots:
        """The figures, as ``fit.plot.<name>(ax=...)``."""
        from groundswell.present.polls import PollPlots

        return PollPlots(self)

    def _repr_html_(self) -> str:
        from groundswell.present.report.folder import notebook_card

        return notebook_card(self)

    def __repr__(self) -> str:
        return self.describe()


def restore(groups: Mapping[str, xr.Dataset], specification: Mapping[str, Any]) -> PollFit:
    """The fit that `PollFit.save` wrote."""
    return PollFit(*saved.read(groups, specification))
