"""Which fit predicts unseen respondents best?"""

from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from groundswell.cohorts.columns import Coded
from groundswell.cohorts.estimates import CohortEstimates
from groundswell.cohorts.fitting import own_rows, refit
from groundswell.cohorts.kinds import Proportional
from groundswell.cohorts.respondents import Rows
from groundswell.cohorts.specification import whole
from groundswell.engine.arrays import Floats
from groundswell.errors import InputError
from groundswell.progress import progress

_DRAWS = 1000


def compare(
    *fits: CohortEstimates | Mapping[str, CohortEstimates] | list[CohortEstimates],
    folds: int = 5,
    survey: pd.DataFrame | None = None,
    method: str = "laplace",
) -> pd.DataFrame:
    """Compare cohort fits of one outcome by their held-out log score.

    Each fit's model is refitted without each fold (row number mod ``folds``), and scored on the
    held-out respondents that all the fits share, with weights scaled to a mean of 1.

    Parameters
    ----------
    fits
        Two or more fits, or one mapping from names to fits.
    survey
        The data frame that was fitted. Only loaded fits need it.

    Returns
    -------
    One row a fit, best first: ``log_score`` in nats; its ``difference`` from the best, with
    ``difference_se``; and the ``correlation`` and ``mean_gap`` between its probabilities and the
    best fit's, over the observed cells.
    """
    named = _by_name(fits)
    folds = whole("folds", folds, 2)
    respondents = {name: fit._respondents(survey) for name, fit in named.items()}
    scored = _shared_rows({name: own_rows(each) for name, each in respondents.items()})
    first, first_fit = next(iter(scored.values())), next(iter(named.values()))
    weight = first.weight / (1 if first_fit.specification.published else first.weight.mean())
    places = np.unique(first.cohort * 10_000 + first.year, return_index=True)[1]

    scores, estimates = {}, {}
    for name, fit in progress(named.items(), "compare"):
        rows, training = scored[name], respondents[name].rows
        scores[name] = np.zeros(len(rows))
        for fold in np.unique(rows.position % folds):
            held = rows.position % folds == fold
            kept = training.take(training.position % folds != fold)
            again = refit(respondents[name], kept, method=method, draws=_DRAWS)
            unseen = rows.take(held)
            expected = _expected(again, unseen, respondents[name].levels)
            scores[name][held] = weight[held] * _log_densities(again, unseen, expected)
        estimates[name] = _expected(fit, rows.take(places), None).ravel()

    best = max(scores, key=lambda name: scores[name].sum())
    table = {
        name: {
            "log_score": score.sum(),
            "difference": (score - scores[best]).sum(),
            "difference_se": _standard_error(score - scores[best], first),
            "correlation": np.corrcoef(estimates[name], estimates[best])[0, 1],
            "mean_gap": np.abs(estimates[name] - estimates[best]).mean(),
        }
        for name, score in scores.items()
    }
    return pd.DataFrame(table).T.rename_axis("fit").sort_values("log_score", ascending=False)


def _by_name(fits: tuple[Any, ...]) -> dict[str, CohortEstimates]:
    given = fits[0] if len(fits) == 1 and isinstance(fits[0], Mapping | list | tuple) else fits
    pairs = list(given.items() if isinstance(given, Mapping) else enumerate(given, 1))
    if len(pairs) < 2 or not all(isinstance(fit, CohortEstimates) for _, fit in pairs):
        raise InputError("compare takes two or more cohort fits. For polls, use backtest.")
    if isinstance(given, Mapping):
        return dict(given)
    return {
        f"{number}: {fit.specification.structure}, cadence {fit.specification.cadence}"
        + ", proportional" * (fit.curves.kind.name == Proportional.name): fit
        for number, fit in pairs
    }


def _shared_rows(rows: Mapping[str, Rows]) -> dict[str, Rows]:
    common = reduce(np.intersect1d, (each.position for each in rows.values()))
    shared = {name: each.take(np.isin(each.position, common)) for name, each in rows.items()}
    first = next(iter(shared.values()))
    if not len(common) or not all(
        np.array_equal(each.score, first.score) and np.array_equal(each.year, first.year)
        for each in shared.values()
    ):
        raise InputError(
            "These fits do not predict the same answers of the same respondents. "
            "Fit one outcome to one data frame, and vary only the model."
        )
    return shared


def _expected(fit: CohortEstimates, rows: Rows, levels: tuple[Coded, ...] | None) -> Floats:
    """What tables show for each row, at its own level if the levels' column is given."""
    shift = np.zeros(len(rows), dtype=int)
    if levels is not None:
        shift = fit.tally.adjustments.levels(levels, rows.level)
    (cohort, year, shift), inverse = fit._distinct(rows.cohort, rows.year, shift)
    return fit._means(fit._draws_at(cohort, year, shift), len(year))[inverse]


def _log_densities(fit: CohortEstimates, rows: Rows, expected: Floats) -> Floats:
    """The log chance of each row's answer, or the log density of a numeric one."""
    if fit.tally.outcome.numeric:
        variance = fit._variance(expected[:, 0])
        variance *= fit.curves.kind.relative_variance(rows.cohort, rows.year, rows.group)
        return -(np.log(2 * np.pi * variance) + (rows.score - expected[:, 0]) ** 2 / variance) / 2
    chances = expected if fit.tally.outcome.categories else np.hstack([1 - expected, expected])
    return np.log(np.maximum(chances[np.arange(len(chances)), rows.answer], 1e-12))


def _standard_error(differences: Floats, rows: Rows) -> float:
    """The standard error of a sum over rows, where a ready count's yeses and noes are one row."""
    by_row = np.bincount(np.unique(rows.position, return_inverse=True)[1], differences)
    return float(np.sqrt(len(by_row)) * by_row.std())
