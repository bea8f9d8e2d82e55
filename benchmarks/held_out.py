"""Five-fold held-out log scores on the 15 GSS items, for our models and for two peers.

Run ``python benchmarks/held_out.py [ITEM ...]``. A respondent's fold is the row number mod 5,
weights are scaled to a mean of 1, and cohorts run from 1900 to 2000. Scoring uses none of
groundswell's code.
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from measure import GSS, SHARED, NotRun, markdown, peer, verdict
from peers import packages

import groundswell as gs

FOLDS = 5
LEAST_GAIN, MOST_LOSS = 380, 8
BIN_YEARS, SPANS = (5, 10), (0.3, 0.5, 0.8)

Split = tuple[pd.DataFrame, pd.DataFrame]
Predictor = Callable[[list[Split]], list[np.ndarray]]


def respondents(survey: pd.DataFrame, item: str, yes: list[int]) -> pd.DataFrame:
    """Those who answered, under their row numbers in the file."""
    rows = survey.assign(cohort=survey.year - survey.age, yes=survey[item].isin(yes).astype(int))
    rows = rows[rows[item].notna() & rows.cohort.between(1900, 2000) & (rows.wtssps > 0)]
    return (
        rows[["year", "cohort", "yes"]].astype(int).assign(weight=rows.wtssps / rows.wtssps.mean())
    )


def ours(splits: list[Split], **options: Any) -> list[np.ndarray]:
    fits = (gs.fit_cohorts(seen, "yes", weight="weight", **options) for seen, _ in splits)
    return [
        fit.predict(held)["mean"].to_numpy() for fit, (_, held) in zip(fits, splits, strict=True)
    ]


def tensor_smooth(splits: list[Split]) -> list[np.ndarray]:
    """mgcv's cohort, period, age and tensor smooths with a year effect, on Kish-weighted cells."""
    keys, sets = ["cohort", "year"], []
    for seen, held in splits:
        sums = seen.assign(yes=seen.yes * seen.weight, square=seen.weight**2).groupby(keys).sum()
        kish = sums.weight / sums.square
        cells = pd.DataFrame({"trials": sums.weight * kish, "successes": sums.yes * kish})
        sets.append(cells.reset_index().merge(held[keys].drop_duplicates(), how="outer").fillna(0))
    return [
        held[keys].merge(cells, how="left").chance.to_numpy()
        for cells, (_, held) in zip(packages.mgcv("tensor", sets, 0), splits, strict=True)
    ]


def binned_lowess(splits: list[Split], width: int, span: float) -> list[np.ndarray]:
    """Each bin of birth years smoothed over the survey years."""
    lowess = peer("statsmodels.nonparametric.smoothers_lowess").lowess
    found = []
    for seen, held in splits:
        chance = pd.Series(np.average(seen.yes, weights=seen.weight), index=held.index)
        for number, rows in seen.groupby(np.minimum(seen.cohort, 1999) // width):
            asked = held.year[np.minimum(held.cohort, 1999) // width == number]
            # LOWESS takes no weights, so each respondent stands for their year's weighted share.
            sums = rows.assign(yes=rows.yes * rows.weight).groupby("year").transform("sum")
            years, place = np.unique(asked.to_numpy(float), return_inverse=True)
            curve = lowess(sums.yes / sums.weight, rows.year, frac=span, it=0, xvals=years)
            mean = np.average(rows.yes, weights=rows.weight)
            chance[asked.index] = np.where(np.isnan(curve), mean, curve)[place]
        found.append(chance.clip(0.02, 0.98).to_numpy())
    return found


def log_score(rows: pd.DataFrame, predict: Predictor) -> float:
    splits = [(rows[rows.index % FOLDS != k], rows[rows.index % FOLDS == k]) for k in range(FOLDS)]
    return sum(
        float(held.weight @ np.log(np.where(held.yes, chance, 1 - chance)))
        for (_, held), chance in zip(splits, predict(splits), strict=True)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("items", nargs="*", metavar="ITEM", help="(default: all 15)")
    chosen = parser.parse_args().items
    if not SHARED.is_dir():
        parser.exit(message="Skipped: this study needs the real data in ../shared.\n")
    warnings.simplefilter("ignore", RuntimeWarning)
    survey = pd.read_csv(GSS)
    codes = pd.read_csv(SHARED / "reference/downey_tables.csv", index_col="item").yes
    if unknown := set(chosen) - set(codes.index):
        parser.error(f"no item {min(unknown)!r}; choose from {', '.join(codes.index)}")
    items = {
        item: respondents(survey, item, [*map(int, codes[item].split())])
        for item in chosen or codes.index
    }

    def scores(predict: Predictor) -> pd.Series:
        return pd.Series({item: log_score(rows, predict) for item, rows in items.items()})

    def best_lowess() -> pd.Series:
        tried = {
            (width, span): scores(partial(binned_lowess, width=width, span=span))
            for width, span in product(BIN_YEARS, SPANS)
        }
        best = max(tried, key=lambda setting: tried[setting].sum())
        print(f"LOWESS has its best of {len(tried)} settings: {best[0]}-year bins, span {best[1]}.")
        return tried[best]

    additive = scores(partial(ours, structure="additive", cadence=2))
    gains = {"default": scores(ours) - additive}
    for name, run in {"mgcv tensor": partial(scores, tensor_smooth), "LOWESS": best_lowess}.items():
        try:
            gains[name] = run() - additive
        except NotRun as reason:
            print(f"{name} was not run: {reason}.")

    table = pd.DataFrame({"additive, cadence 2": additive, **gains})
    table.loc["all"] = table.sum()
    print("\nThe additive model's log score in nats, and each other model's gain over it.\n")
    rows = (
        [item, f"{base:,.1f}", *map("{:+.1f}".format, rest)]
        for item, base, *rest in table.itertuples()
    )
    print(markdown(["Item", *table], rows))
    total, worst = gains["default"].sum(), gains["default"].min()
    if not chosen:
        print(f"The default gains {total:.0f}, for {LEAST_GAIN}: {verdict(total >= LEAST_GAIN)}.")
    print(f"Its least gain is {worst:+.1f}, for -{MOST_LOSS}: {verdict(worst >= -MOST_LOSS)}.")


if __name__ == "__main__":
    main()
