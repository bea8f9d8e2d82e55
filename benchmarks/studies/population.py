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


def coverage(seed):
    """On an invented survey with the wrong mix: whether intervals hold the truth, and the bias."""
    rng = np.random.default_rng(seed)
    levels = [range(1990, 2015, 4), range(20, 80), range(4)]
    counts = pd.MultiIndex.from_product(levels, names=["year", "age", "group"]).to_frame(
        index=False
    )
    time, born = (counts["year"] - 2002) / 12, (counts["year"] - counts["age"] - 1952) / 20
    level, trend, slope, growth = rng.normal(0, [[0.6], [0.15], [0.15], [0.6]], (4, 4))[
        :, counts["group"]
    ]
    counts["count"] = (100 - counts["age"]) * np.exp(growth * time)
    counts["truth"] = 1 / (1 + np.exp(-(level + trend * time + (0.3 + slope) * born)))
    survey = counts.sample(8000, replace=True, random_state=rng, ignore_index=True)
    survey = survey[["year", "age", "group"]].assign(yes=rng.random(8000) < survey["truth"])
    population = counts.drop(columns="truth")
    fits = gs.fit_cohorts(survey, "yes", by="group", population=population, draws=400, seed=seed)
    sums = (
        counts.assign(yes=counts["count"] * counts["truth"]).groupby("year")[["yes", "count"]].sum()
    )
    table = fits.everyone.population_trend().set_index("year").loc[sums.index]
    truth = sums["yes"] / sums["count"]
    return truth.between(table["lower"], table["upper"]).mean(), (table["mean"] - truth).mean()


if __name__ == "__main__":
    survey = gss().dropna(subset=["degree", "age"])
    table = pd.DataFrame({item: recovery(survey, item, draws=1000) for item in ITEMS}).T
    table.loc["All"] = table.mean()
    show(table.round(1).rename_axis("Item").reset_index())
    held, bias = 100 * np.mean([coverage(seed) for seed in range(100)], axis=0)
    print(f"In 100 invented surveys 90% intervals hold {held:.0f}%. Bias: {bias:.2f} points.")
