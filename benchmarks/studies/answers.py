"""Ordered, unordered and numeric fits against real surveys.

Run: python -m studies.answers [yearly] [held_out] [sparse] [numeric]
"""

import sys

import numpy as np
import pandas as pd
from studies.common import gss, shared, show

import groundswell as gs

ORDERED = {
    "partyid": range(7),
    "attend": range(9),
    "premarsx": range(1, 5),
    "polviews": range(1, 8),
}
# Firebaugh (1989), Table 1: the change from 1972 to 1984 and its parts. This index is reversed.
FIREBAUGH = {
    "total": (-1.22, -1.22),
    "within_cohorts": (-0.55, -0.51),
    "replacement": (-0.71, -0.64),
}


def standard_errors_off(fit, rows: pd.DataFrame, values: pd.DataFrame) -> float:
    """The root mean square of the population trend's misses of the rows' own yearly means."""
    trend, misses = fit.population_trend(), []
    weight = rows["wtssps"] if "wtssps" in rows else pd.Series(1.0, rows.index)
    for year, w in weight.groupby(rows["year"]):
        given = values.loc[w.index].to_numpy(float)
        mean = np.average(given, axis=0, weights=w)
        se = np.sqrt(np.average((given - mean) ** 2, axis=0, weights=w) * (w @ w)) / w.sum()
        gap = trend.loc[trend["year"] == year, "mean"].to_numpy() - mean
        misses.append(gap[se > 0] / se[se > 0])
    return float(np.sqrt(np.mean(np.concatenate(misses) ** 2)))


def yearly() -> pd.DataFrame:
    """Each survey's weighted shares, computed here from the respondents, against the fit's."""
    cases = {item: {"ordered": codes} for item, codes in ORDERED.items()}
    cases |= {"relig": {"categories": range(1, 6)}}
    # These played no part in choosing the model.
    cases |= {"happy": {"ordered": range(1, 4)}, "homosex": {"ordered": range(1, 5)}}
    cases |= {"divlaw": {"categories": range(1, 4)}}
    rows = []
    for item, options in cases.items():
        (codes,) = options.values()
        used = gss()[gss()[item].isin(codes) & gss()["age"].notna()]
        answers = pd.DataFrame({code: used[item] == code for code in codes})
        row = {"item": item, "default": "", "proportional": ""}
        for name in ("default", "proportional")[: 1 + ("ordered" in options)]:
            fit = gs.fit_cohorts(used, item, proportional=name == "proportional", **options)
            row[name] = f"{standard_errors_off(fit, used, answers):.2f}"
        rows.append(row)
    return pd.DataFrame(rows)


def gain(survey: pd.DataFrame, item: str, method: str) -> float:
    """The weighted log score on every fifth usable row, less that of proportional odds."""
    codes = ORDERED[item]
    used = survey[survey[item].isin(codes) & survey["age"].notna()]
    held = np.arange(len(used)) % 5 == 0
    test, scores = used[held], []
    for proportional in (False, True):
        fit = gs.fit_cohorts(
            used[~held], item, ordered=codes, proportional=proportional, method=method, draws=1000
        )
        chances = fit.predict(test[["year", "age"]])["mean"].to_numpy().reshape(len(test), -1)
        own = chances[np.arange(len(test)), test[item].astype(int) - codes[0]]
        scores.append(np.log(own) @ test["wtssps"] / test["wtssps"].mean())
    return scores[0] - scores[1]


def held_out(every: int = 1) -> pd.DataFrame:
    gains = {item: gain(gss()[::every], item, "exact") for item in ORDERED}
    gains["all"] = sum(gains.values())
    return pd.DataFrame([{"rows": f"1 in {every}"} | {k: f"{v:+.1f}" for k, v in gains.items()}])


def numeric() -> pd.DataFrame:
    tolerance = pd.read_csv(shared("data/surveys/gss_racial_tolerance.csv.gz"))
    split = gs.fit_cohorts(tolerance, "rac", numeric=True).decompose().set_index("part")
    rows = [
        [
            f"Firebaugh, {part}",
            f"{low} to {high}",
            "{mean:.2f} ({lower:.2f} to {upper:.2f})".format(**split.loc[part]),
        ]
        for part, (low, high) in FIREBAUGH.items()
    ]
    anes = pd.read_csv(shared("data/surveys/anes_thermometers.csv.gz"))
    for item in ("therm_dem", "therm_gop"):
        used = anes[anes[item].notna() & (anes["age"] > 0)]
        off = standard_errors_off(gs.fit_cohorts(used, item, numeric=True), used, used[[item]])
        rows.append([f"ANES {item}, yearly means", "", f"{off:.2f} standard errors off"])
    return pd.DataFrame(rows, columns=["figure", "published", "ours"])


if __name__ == "__main__":
    studies = {
        "yearly": yearly,
        "held_out": held_out,
        "sparse": lambda: held_out(50),
        "numeric": numeric,
    }
    for name in sys.argv[1:] or studies:
        show(studies[name]())
