"""The result of `fit_cohorts`."""

import os
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from groundswell.cohorts import describe, saved
from groundswell.cohorts.backtest import BacktestTables
from groundswell.cohorts.cells import Tally
from groundswell.cohorts.checks import CheckTables
from groundswell.cohorts.effects import EffectTables
from groundswell.cohorts.fitting import draw_curves
from groundswell.cohorts.main_tables import main_tables
from groundswell.cohorts.model import CohortModel
from groundswell.cohorts.respondents import Respondents
from groundswell.store.netcdf import write_fit
from groundswell.summaries import LEVEL, records

if TYPE_CHECKING:
    import xarray as xr

    from groundswell.present.cohorts import CohortPlots


class CohortFit(BacktestTables, EffectTables, CheckTables):
    """A fitted cohort model. Print it for the model, the rows used and the diagnostics.

    Tables have the columns mean, sd, lower and upper, and intervals are 90% unless ``level``
    says otherwise. See `CohortEstimates` for the options that they share.
    """

    @property
    def title(self) -> str:
        """The item's name and topic."""
        return describe.heading(self)

    @property
    def draws(self) -> "xr.Dataset":
        """The draws of the scales and curves, in logits, by chain and draw.

        The curves are the model's raw terms. To interpret them, use `cohort_effects` and its kin.
        """
        return saved.posterior(self).to_dataset()

    @property
    def plot(self) -> "CohortPlots":
        """The figures, as ``fit.plot.<name>(ax=...)``."""
        from groundswell.present.cohorts import CohortPlots

        return CohortPlots(self)

    @cached_property
    def mode_adjusted(self) -> "CohortFit | None":
        """The same fit adjusted for the survey's mode, where the file has one that matters."""
        if (by_mode := self.tally.by_mode) is None:
            return None
        curves, diagnostics = draw_curves(by_mode)
        return replace(
            self, tally=by_mode, curves=curves, diagnostics=diagnostics, respondents=None
        )

    def mode_findings(self) -> list[str]:
        """What a change of mode does to the findings, and who was asked in other columns."""
        effect = self.mode_adjusted and describe.mode_effect(self, self.mode_adjusted)
        return [*([effect] if effect else []), *self.tally.mode_notes]

    def facts(self) -> dict[str, str]:
        """The model, priors, answers counted, rows used and dropped, and diagnostics, in words."""
        modes = " ".join(self.mode_findings())
        more = {"Mode": modes, "Own data": self._agreement_in_words()}
        return describe.facts(self) | {name: text for name, text in more.items() if text}

    def tables(self, *, level: float = LEVEL) -> dict[str, pd.DataFrame]:
        """The main tables by name, as ``--out`` writes them."""
        makers = {
            "summary": self.summary,
            "cohort_effects": self.cohort_effects,
            "period_effects": self.period_effects,
        }
        if "age" in self.curves.values:
            makers["age_effects"] = self.age_effects
        if self.tally.adjustments:
            makers["shifts"] = self.shifts
        if self.tally.outcome.ordered:
            makers["cut_points"] = self.cut_points
        tables = main_tables(self, level) | {
            name: make(level=level) for name, make in makers.items()
        }
        return (
            tables | self._asked_for(level) | {"agreement": self.agreement(), "cells": self.cells}
        )

    def _asked_for(self, level: float) -> dict[str, pd.DataFrame]:
        """The tables that options such as ``forecast=`` add."""
        chosen, tables = self.specification, {}
        if chosen.generations:
            tables["generations"] = self.trajectories(generations=chosen.generations, level=level)
        if chosen.age_groups:
            tables["age_groups"] = self.age_groups(chosen.age_groups, level=level)
        if chosen.forecast:
            tables["forecast"] = self.forecast(chosen.forecast, level=level)
        if chosen.backtest:
            tested = self.backtest(chosen.backtest, level=level)
            tables |= {"backtest": tested.forecasts, "backtest_summary": tested.summary()}
        return tables

    def to_dict(self, *, level: float = LEVEL) -> dict[str, Any]:
        """The fit's description and headline tables, ready for JSON."""
        tally = self.tally
        return {
            "kind": "cohorts",
            "specification": asdict(self.specification),
            "outcome": asdict(tally.outcome),
            "observations": tally.observations,
            "rows_used": tally.used,
            "rows_dropped": self.dropped,
            "cells": len(tally.cells.year),
            "notes": [*self.notes, *self.mode_findings()],
            "misfit": self.misfit,
            "diagnostics": asdict(self.diagnostics),
            "level": level,
            "scales": records(self.summary(level=level).reset_index()),
            "population_trend": records(self.population_trend(level=level)),
            "decomposition": records(self.decompose(level=level)),
            **{name: records(table) for name, table in self._asked_for(level).items()},
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the cells, the specification and the draws as one netCDF file."""
        write_fit(path, "cohorts", *saved.pack(self))

    def to_pymc(self) -> Any:
        """The same model in PyMC, to extend or to sample. It needs the ``pymc`` extra."""
        from groundswell.engine.pymc_bridge import to_pymc

        return to_pymc(CohortModel(self.tally).model)

    def _repr_html_(self) -> str:
        from groundswell.present.report.folder import notebook_card

        return notebook_card(self)

    def __repr__(self) -> str:
        return self.describe()

    def describe(self, *, level: float = LEVEL) -> str:
        """The text that printing the fit shows."""
        years = self._years[[0, -1]]
        ends = self._population(years, noise=True, cumulative=False).mean(axis=-1)
        outcome = self.tally.outcome
        labels = outcome.labels if outcome.categories else outcome.labels[1:]
        labels, form = (("mean",), ".4g") if outcome.numeric else (labels, ".1%")
        change = "; ".join(
            f"{label}: {first:{form}} in {years[0]}, {last:{form}} in {years[1]}"
            for label, (first, last) in zip(labels, np.transpose(ends), strict=True)
        )
        scales = self.summary(level=level).dropna(axis=1).rename_axis(None)
        shown = scales.to_string(float_format="{:.4f}".format, formatters={"ess": "{:.0f}".format})
        lines = {"Warning": self.misfit} if self.misfit else {}
        lines |= {"Population": change, **self.facts()}
        asked = describe.asked_for(self._asked_for(level))
        return "\n\n".join([self.title, describe.lay_out(lines), shown, *asked])


def fit_tally(tally: Tally, respondents: Respondents | None = None) -> CohortFit:
    """Fit cells that are already tallied, as a batch's workers do."""
    return CohortFit(tally, *draw_curves(tally), respondents=respondents)


def restore(groups: Mapping[str, "xr.Dataset"], about: Mapping[str, Any]) -> CohortFit:
    """The fit that `CohortFit.save` wrote."""
    return CohortFit(*saved.unpack(groups, about))
