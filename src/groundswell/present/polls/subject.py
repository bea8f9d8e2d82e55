"""What the figures of a poll fit share: the series, their colours, and the source."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from groundswell.errors import InputError
from groundswell.names import find_name
from groundswell.polls.options import names
from groundswell.present.figures.colours import assign
from groundswell.present.figures.sheet import Plots
from groundswell.present.figures.words import count, day, joined, plain, span

if TYPE_CHECKING:
    from groundswell.polls.fit import PollFit


def source(polls: pd.DataFrame) -> str:
    """How many polls, by how many pollsters, and when."""
    return (
        f"{count(len(polls), 'poll')} by {count(polls['pollster'].nunique(), 'pollster')}, "
        f"{span(day(polls['start'].min()), day(polls['end'].max()))}."
    )


def yardstick(fit: "PollFit") -> str:
    """What a house effect of zero means in this fit."""
    options = fit.options
    if options.reference:
        average = "the average of " * (len(options.reference) > 1)
        return average + joined(map(plain, options.reference))
    if not options.shared_error and not fit.results.empty:
        return "the trend through the election results"
    return "the average pollster"


def mid_fieldwork(polls: pd.DataFrame) -> pd.Series:
    """Where each poll is drawn."""
    return polls["start"] + (polls["end"] - polls["start"]) / 2


class FitPlots(Plots):
    """The base of `PollPlots`."""

    _fit: "PollFit"

    @cached_property
    def _residuals(self) -> pd.DataFrame:
        return self._fit.residuals()

    def _series(self, series: Any) -> list[str]:
        """The series asked for, or all."""
        chosen = list(self._fit.series if series is None else names(series))
        if not chosen:
            raise InputError("series is empty. Name at least one, or leave it out for all.")
        return [find_name(name, self._fit.series, "series in this fit named") for name in chosen]

    def _one(self, series: Any) -> str:
        """The series asked for, or the first."""
        chosen = self._series(series)
        if series is not None and len(chosen) > 1:
            raise InputError(f"This figure shows one series. Choose one, such as {chosen[0]!r}.")
        return chosen[0]

    def _colours(self, colours: Mapping[str, Any] | None) -> dict[str, str]:
        return assign(self._fit.series, colours or self._chosen)

    def _busiest(self, series: list[str], most: int) -> tuple[pd.Series, str]:
        """The pollsters with most polls of these series, and a note if there are others."""
        if most < 1:
            raise InputError(f"most is {most!r}. Give a number of pollsters, 1 or more.")
        polls = self._polls(series)
        counts = polls["pollster"].astype(object).value_counts()
        note = f"The {most} busiest of {len(counts)} pollsters. " if len(counts) > most else ""
        return counts[:most], note + source(polls)

    def _polls(self, series: list[str]) -> pd.DataFrame:
        """One row for each poll of any of these series, under the pollster's name in the model."""
        rows = self._residuals[self._residuals["series"].isin(series)]
        keys = ["row", "pollster", "start", "end"]
        repeat = rows.groupby([*keys, "series"], dropna=False, observed=True).cumcount()
        return rows[~rows[keys].assign(repeat=repeat).duplicated()]
