"""`fit_cohorts`: from a survey to a fit in one call."""

from collections.abc import Sequence
from typing import Any, Unpack, overload

import pandas as pd

from groundswell.cohorts.census import Census, Counts
from groundswell.cohorts.fit import CohortFit, fit_tally
from groundswell.cohorts.grouping import Grouping
from groundswell.cohorts.groups import GroupFits, fit_groups
from groundswell.cohorts.modes import mode_columns, tally_with_modes
from groundswell.cohorts.poststratify import fit_with_counts, groups_with_counts
from groundswell.cohorts.respondents import Screened
from groundswell.cohorts.specification import CohortOptions, Specification, specify
from groundswell.errors import InputError
from groundswell.options import name_options, switch
from groundswell.readers.codes import MEASURES
from groundswell.readers.survey_tables import EVERY_COLUMN


@overload
def fit_cohorts(
    survey: pd.DataFrame,
    item: str,
    *,
    by: None = None,
    population: Counts | None = None,
    **options: Unpack[CohortOptions],
) -> CohortFit: ...
@overload
def fit_cohorts(
    survey: pd.DataFrame,
    item: str,
    *,
    by: str | Sequence[str],
    pool: bool | None = None,
    population: Counts | None = None,
    **options: Unpack[CohortOptions],
) -> GroupFits: ...
def fit_cohorts(
    survey: pd.DataFrame,
    item: str,
    *,
    by: str | Sequence[str] | None = None,
    pool: bool | None = None,
    population: Counts | None = None,
    **options: Unpack[CohortOptions],
) -> CohortFit | GroupFits:
    """Fit how answers to one question vary by year of birth and year of survey.

    Parameters
    ----------
    survey
        One row a respondent, or with ``trials`` one row a ready count.
    item
        The column of answers, or of successes.
    yes, no : codes or labels
        The answers that count as yes. All others count as no, unless ``no`` lists them. A blank
        never does. Neither is needed for a column of 0 and 1, or for the 15 known GSS items.
    ordered : codes or labels
        Fit an ordered logistic model to these answers, from low to high.
    proportional : bool
        Make ordered answers move together, as in the plain ordered logit.
    categories : codes or labels
        Fit the shares of these answers, which have no order.
    numeric : bool
        Fit the mean of a scale, a thermometer or an index, in its own units.
    trials : str
        The column of trials, where the item holds successes. Both may be fractional.
    percent : bool
        The item holds published percentages. Their noise is learnt, unless ``trials`` gives sizes.
    missing : codes, or a mapping from columns to codes
        Codes that mean no answer. An empty list says that a column has none.
    where : mapping
        Fit only the rows with these codes or labels, as in ``{"cntry": ["DE", "FR"]}``.
    labels : mapping
        Names for codes, by column, such as ``{"sex": {1: "Men", 2: "Women"}}``. They win over the
        file's own, and any option that takes a code takes its label.
    title : str
        What the item is about, for figures and the report.
    weight : str or False
        The survey weight. By default a well-known column, such as ``wtssps``, is used if there is
        one. ``"a*b"`` multiplies two columns, and ``False`` turns weighting off.
    weighting : {"wave", "cell"}
        Scale weights over each survey, or only inside each cell, as the classic preset does.
    year, age, cohort : str
        The columns of survey years (``"year"``) and ages (``"age"``). Birth years are read from
        ``cohort`` if it is named, or from ``"cohort"`` if there is no age. Ages may be in bands,
        such as ``18-29`` and ``65+``.
    top_code : int or False
        The age that also stands for all older ones. By default it is detected.
    by : str, or several
        Fit each group of this column, or of these columns crossed, and return a `GroupFits`.
    pool : bool
        Whether groups share their curves and depart from them by learnt amounts, or are fitted
        apart. They are pooled, except in the classic preset.
    adjust : str, or several
        Estimate a shift for each level of these columns, and report at their reference levels.
    reference : code or label, or a mapping from adjusted columns to them
        By default, the commonest level in the first year that records the column.
    population : data frame or path
        Counts of people to estimate for, with columns ``year``, ``age``, any of ``by``, and
        ``count``. The weighted sample gives whatever mix they do not.
    strata, cluster : str
        The sampling design, whose design effect widens the intervals.
    structure : {"full", "additive", "age", "surface"}
        The additive model has cohort and period curves and year noise. The default adds an age
        curve and a cohort by period surface; the last two choices add one of those.
    cadence : int
        Years between points of the period grid (1).
    cohorts : (first, last)
        The birth years to keep (all).
    min_cell : int
        Drop cells with fewer respondents than this (1).
    priors : mapping
        Settings in logits, such as ``{"sigma_cohort": 0.05}``; see `specification.PRIORS`.
    generations, age_groups : True, or spans
        Add these tables to the results: for the usual generations and age groups, or for
        ``{"Wall children": (1981, 1995)}`` and ``["18-24", "65+"]``.
    mix : int
        With ``by``, add everyone's trend with the groups' shares held at this year's, and the part
        of the change that is due to those shares.
    forecast : int
        Add a forecast of this many years to the results.
    backtest : True, or numbers of surveys
        Add a test of the forecast, on refits without the last surveys.
    preset : "classic"
        Downey's Version 10: additive, ``cadence=2``, ``cohorts=(1900, 2000)``, ``min_cell=10``,
        ``weighting="cell"``, ``top_code=False``, ``proportional=True``.
        Any option given beside it wins.
    method : {"exact", "laplace", "nuts"}
    draws, seed : int
        4,000 and 0 by default.

    Examples
    --------
    >>> import groundswell as gs
    >>> fit = gs.fit_cohorts(gs.demo_survey(), "abany", trials="abany_asked")
    >>> list(fit.surface().columns)
    ['cohort', 'year', 'mean', 'sd', 'lower', 'upper']
    """
    screened = Screened(survey, specify(item, **options))
    if by is not None:
        pool = options.get("preset") != "classic" if pool is None else switch("pool", pool)
        grouping = Grouping(screened, by, pooled=pool)
        census = None if population is None else Census(population, screened, grouping.columns)
        return groups_with_counts(fit_groups(grouping), census) if census else fit_groups(grouping)
    if screened.specification.mix:
        raise InputError("mix needs groups, whose shares it holds. Name them with by= (--by).")
    if pool is not None:
        raise InputError("pool has no effect without by (--by). Name a column of groups too.")
    respondents = screened.select()
    census = None if population is None else Census(population, screened)
    fit = fit_tally(tally_with_modes(screened, respondents), respondents)
    return fit_with_counts(fit, census) if census else fit


name_options(fit_cohorts, CohortOptions, Specification)


def columns_used(chosen: Specification) -> tuple[list[str], list[str]]:
    """The columns that a file must have for a fit, and those that it uses if they are there."""
    named: list[Any] = [chosen.item, chosen.age, chosen.cohort, chosen.trials]
    named += [chosen.strata, chosen.cluster, *chosen.adjust, *chosen.missing, *chosen.where]
    named += chosen.labels
    named += [] if chosen.year == "year" else [chosen.year]
    named += chosen.weight.split("*") if isinstance(chosen.weight, str) else []
    # Any column of a published table may mark its rows as totals or as subgroups.
    optional = [MEASURES, *["respondents", EVERY_COLUMN] * chosen.published]
    optional += mode_columns(chosen)
    return [name for name in dict.fromkeys(named) if isinstance(name, str)], optional
