"""One call from a table of polls to a fit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack, overload

import pandas as pd

from groundswell.options import name_options
from groundswell.polls.data import check_dates, clean, prepare, select, with_net_series
from groundswell.polls.dates import show
from groundswell.polls.fit import PollFit
from groundswell.polls.fitting import fit_model
from groundswell.polls.options import Date, ModelOptions, Weights, resolve
from groundswell.polls.regions.fit import RegionalFit, fit_by_region
from groundswell.polls.regions.options import AllOptions, by_region
from groundswell.polls.withdrawals import final_days


@overload
def fit_polls(
    polls: pd.DataFrame,
    series: str | Sequence[str],
    *,
    results: pd.DataFrame | None = None,
    until: Date | None = None,
    elections: Date | Sequence[Date] | None = None,
    prior: Mapping[str, tuple[float, float]] | None = None,
    derived: Mapping[str, Weights] | None = None,
    history: bool | None = None,
    method: str = "exact",
    **options: Unpack[ModelOptions],
) -> PollFit: ...
@overload
def fit_polls(
    polls: pd.DataFrame, series: str | Sequence[str], *, region: str, **options: Any
) -> RegionalFit: ...
def fit_polls(
    polls: pd.DataFrame,
    series: str | Sequence[str],
    *,
    results: pd.DataFrame | None = None,
    until: Date | None = None,
    elections: Date | Sequence[Date] | None = None,
    prior: Mapping[str, tuple[float, float]] | None = None,
    derived: Mapping[str, Weights] | None = None,
    history: bool | None = None,
    method: str = "exact",
    **options: Any,
) -> PollFit | RegionalFit:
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
        day, with a campaign before it, unless ``elections`` says otherwise. ``"today"`` implies
        no election.
    elections
        Coming election days, or ``[]`` for none. Those of the results always count.
    parts
        Which series are parts of one vote, and so add up to at most 100: all (the default), none
        (False), a list, or a list of lists for several votes.
    net
        Series that are differences, from -100 to 100. By default, those that look it.
    events
        Days on which opinion may have jumped, as ``{"2017-01-24": "New leader"}``.
    withdrawn
        The last day of each candidate who stopped running, as ``{"Walker": "2015-09-21"}``.
    prior
        Your own mean and sd for the day ``until``, as ``{"ALP": (35, 3)}``.
    derived
        Further series, as ``{name: weights}``. See `PollFit.derive`.
    history
        Whether the tables and the report include `PollFit.history`.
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
    campaign
        The days of faster movement before each election: by default 45.
    step, noise, house_sd
        The sds of the walk's daily step, of every poll and of house effects. Learnt by default.
    kernel, length_scale, amplitude, revert
        The Gaussian process's shape, days and size, and whether it returns to the mean.
    fieldwork, robust, bounded
        False stops reading polls over their fieldwork, discounting wild ones, or keeping shares
        within 0 to 100.
    drift, zero_sum
        How many days house effects last (600; 0 is for ever), and whether they sum to zero.
    shared_error, carry_over
        The sd of the error that all pollsters share, learnt by default from the country's record,
        and its correlation over four years (0.25).
    jumps, heavy_tails, toward_results
        False stops looking for jumps, giving errors and forecasts the tails and sizes measured at
        elections, or leaning a forecast towards the last result.
    correlation
        ``"learn"`` how the series move together, or take it from their ``"size"`` alone.
    unit
        ``"percent"`` or ``"fraction"``, for a table with no share above 1.
    region, national, votes
        The column that says where each poll and result is from, its name for the whole nation, and
        the results' column of each region's total votes. They give a `RegionalFit`.
    similar, stands, regional_error
        For regions: columns of the results that make them alike; where a party stands, if not
        where it last did, as ``{"SNP": ["Scotland"]}``; and the sd of polls' error in each.
    method
        ``"exact"`` integrates over the scales, ``"laplace"`` keeps them at their mode, and
        ``"nuts"`` samples the PyMC export.
    draws
        By default 4,000, falling to 1,000 for many series over many years.
    seed
        The same seed gives the same draws.

    Examples
    --------
    >>> import groundswell as gs
    >>> polls = gs.simulate_polls({"Red": 42, "Blue": 38}).polls
    >>> gs.fit_polls(polls, ["Red", "Blue"]).trend().columns.tolist()
    ['date', 'series', 'mean', 'sd', 'lower', 'upper']
    """
    given = {"until": until, "elections": elections, "method": method, **options}
    given |= {"prior": prior, "derived": derived, "history": history}
    if by_region(given):
        return fit_by_region(polls, series, results, given)
    chosen = resolve(series, with_net_series(given, polls, series))
    data = prepare(clean(polls, results, chosen), chosen)
    if len(ends := final_days(data.polls, data.results, chosen)) == len(chosen.series):
        chosen = replace(chosen, until=show(max(ends.values())))
        data = select(data, chosen)
    check_dates(data, chosen)
    return PollFit(data, chosen, fit_model(data, chosen))


name_options(fit_polls, AllOptions)
