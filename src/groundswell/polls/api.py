"""One call from a table of polls to a fit."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from groundswell.engine.arrays import Seed
from groundswell.polls.data import clean, prepare
from groundswell.polls.fitting import fit_model
from groundswell.polls.fit import PollFit
from groundswell.polls.options import resolve


def fit_polls(
    polls: pd.DataFrame,
    series: str | Sequence[str],
    *,
    results: pd.DataFrame | None = None,
    until: Any = None,
    parts: bool | Sequence[str] | None = None,
    trend: str | None = None,
    preset: str | None = None,
    aliases: Mapping[str, str] | None = None,
    method_changes: Mapping[str, Any] | None = None,
    reference: str | Sequence[str] | None = None,
    effects: str | Sequence[str] | Mapping[str, str] | None = None,
    undecided: str | None = None,
    method: str = "exact",
    draws: int | None = None,
    seed: Seed = 0,
    **settings: Any,
) -> PollFit:
    """Estimate opinion on every day from polls, and each pollster's lean.

    Parameters
    ----------
    polls
        Columns ``pollster``, ``end``, optionally ``start`` and ``sample_size`` (or usual names for
        them), and one column a series, in percent. A blank share means that the poll did not give
        it. Letter case in a column's name does not matter.
    series
        The column, or columns, to estimate.
    results
        Elections: ``date`` and one column a series. They pin the trend, and show how far the polls
        have missed before. A blank or zero means that the party did not stand.
    until
        The last day to estimate. Later polls and results are left out. It is taken as an election
        day, with a campaign before it, unless ``elections`` says otherwise.
    parts
        Which series are parts of one vote, and so add up to at most 100: all (the default), none
        (False), or a list.
    trend
        ``"walk"`` for a random walk (the default), or ``"gp"`` for a smooth Gaussian process.
    preset
        ``"classic"`` gives Bryan Palmer's models of November 2023. Options beside it win.
    aliases
        Other names of a pollster, as ``{"Morgan": "Roy Morgan"}``.
    method_changes
        Dates from which a pollster gets a new house effect, as ``{"Essential": "2023-10-24"}``.
    reference
        The pollsters whose average defines a house effect of zero. By default, all do.
    effects
        Other columns that shift a poll, such as ``"mode"``. The trend is for each column's
        commonest level, or for the one given as ``{"mode": "phone"}``.
    undecided
        The column of undecided voters to take out; ``"rescale"`` to make the parts add up to 100;
        or ``"keep"``. By default polls are rescaled, with a warning, only where the results show
        that they include undecided voters.
    method
        ``"exact"`` integrates over the scales, ``"laplace"`` keeps them at their mode, and
        ``"nuts"`` samples the PyMC export.
    draws
        By default 4,000, falling to 1,000 for many series over many years.
    **settings
        The model's own settings, which docs/poll-model.md describes: ``elections``, ``campaign``,
        ``step``, ``kernel``, ``length_scale``, ``amplitude``, ``revert``, ``noise``,
        ``fieldwork``, ``robust``, ``bounded``, ``house_sd``, ``drift``, ``zero_sum``,
        ``shared_error``, ``carry_over`` and ``unit``.

    Examples
    --------
    >>> import groundswell as gs
    >>> polls = gs.simulate_polls({"Red": 42, "Blue": 38}).polls
    >>> gs.fit_polls(polls, ["Red", "Blue"]).trend().columns.tolist()
    ['date', 'series', 'mean', 'sd', 'lower', 'upper']
    """
    given = {
        "until": until,
        "parts": parts,
        "trend": trend,
        "preset": preset,
        "aliases": aliases,
        "method_changes": method_changes,
        "reference": reference,
        "effects": effects,
        "undecided": undecided,
        "method": method,
        "draws": draws,
        "seed": seed,
    }
    options = resolve(series, given | settings)
    data = prepare(clean(polls, results, options), options)
    return PollFit(data, options, fit_model(data, options))
