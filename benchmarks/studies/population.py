"""Does poststratification mend a skewed sample? Run: python -m studies.population

Four fifths of the GSS's respondents without a bachelor's degree are removed. The rest are fitted by
degree, with the whole GSS's weighted counts as the population, and set beside a fit of the whole.
"""

import numpy as np
import pandas as pd
from studies.common import gss, show

import groundswell as gs

ITEMS = ("abany", "homosex", "fepol", "prayer", "cappun", "pornlaw")


def stripped(survey, seed=0):
    kept = np.random.default_rng(seed).random(len(survey)) < 0.2
    return survey[kept | (survey["degree"] >= 3)]


def counts_of(survey):
    return survey.groupby(["year", "age", "degree"])["wtssps"].sum().rename("count").reset_index()


def recovery(survey, item, **options):
    """Gaps in points from the whole sample's trend, and the share of surveys in the interval."""
    whole = gs.fit_cohorts(survey, item, **options).population_trend().dropna()
    sample = stripped(survey)
    plain = gs.fit_cohorts(sample, item, **options).population_trend()
    fits = gs.fit_cohorts(sample, item, by="degree", population=counts_of(survey), **options)
    plain, mended = (whole[["year"]].merge(t) for t in (plain, fits.everyone.population_trend()))
    truth = whole["mean"].to_numpy()
    return {
        "Gap without counts": 100 * np.abs(plain["mean"] - truth).mean(),
        "Gap with counts": 100 * np.abs(mended["mean"] - truth).mean(),
        "Inside the 90% interval": 100
        * np.mean((mended["lower"] < truth) & (truth < mended["upper"])),
    }


if __name__ == "__main__":
    survey = gss().dropna(subset=["degree", "age"])
    table = pd.DataFrame({item: recovery(survey, item, draws=1000) for item in ITEMS}).T
    table.loc["All"] = table.mean()
    show(table.round(1).rename_axis("Item").reset_index())
