"""The surface, the decades, the trend and its split, from one pass over the draws.

Working out the draws at every cohort and year is most of the cost of each of these tables.
"""

import numpy as np
import pandas as pd

from groundswell.cohorts.questions import TrendTables
from groundswell.engine.arrays import Floats, Ints
from groundswell.summaries import COLUMNS, summarise


def main_tables(fit: TrendTables, level: float) -> dict[str, pd.DataFrame]:
    """What the methods of the same names give by default, and any mean score."""
    years, spans, (cohort, year) = fit._years, fit._spans_of(10), fit._domain
    youngest, steps = fit._step_weights(years)
    # The points are a lattice of years and ages, in which the surface has these places.
    row, age = np.searchsorted(years, year), year - cohort - youngest
    # Only so many decades are alive in one year, so they take turns with the weightings.
    decade, alive = (cohort - spans[0][0]) // 10, (np.ptp(age) + 9) // 10 + 1
    decades = np.zeros((alive, *steps.shape[1:]))
    decades[decade % alive, row, age] = 1
    weights = np.concatenate([steps, decades])
    at_year, at_age = np.nonzero(weights.any(axis=0))
    summaries = np.empty((*steps.shape[1:], len(COLUMNS), fit.curves.columns))

    def keep(points: Ints, draws: Floats) -> None:
        found = np.stack(list(summarise(draws, level).values()), axis=1)
        summaries[at_year[points], at_age[points]] = found

    born = years[at_year] - youngest - at_age
    means = fit._averages(born, years[at_year], at_year, weights[:, at_year, at_age], watch=keep)
    surface = dict(zip(COLUMNS, np.moveaxis(summaries[row, age], 1, 0), strict=True))
    (span, step), counts = np.unique([decade, row], axis=1, return_counts=True)
    paths = span * 10_000 + years[step], counts, means[3 + span % alive, step]
    trend, within, sample = means[0], means[1, 1:] - means[2, :-1], fit._sample_by_year(None)
    # Later questions about the whole change then need no second pass.
    vars(fit).setdefault("_all_steps", (trend.copy(), within))
    # Later questions about the whole change need no second pass.
    vars(fit).setdefault("_all_steps", (trend.copy(), within))
    tables = {
        "surface": fit._table({"cohort": cohort, "year": year}, surface),
        "trajectories": fit._path_table(spans, [], "year", paths, level, False),
        "population_trend": fit._beside({"year": years}, trend, *sample, level, False),
        "decomposition": fit._split(years, trend, within, False, level, False),
    }
    if fit.specification.ordered:
        tables["mean_score"] = fit._score_table(None, trend, None, level)
    return tables
