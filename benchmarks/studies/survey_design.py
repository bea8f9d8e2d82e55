"""Weights, bands and top codes against surveys' own figures and known truths.

Run: python -m studies.survey_design [NAME...], with names from STUDIES.
"""

import sys

import numpy as np
import pandas as pd
from studies.common import disagreement, gss, shared, show

import groundswell as gs
from groundswell.cohorts.items import ITEMS

# Outcomes that the weights clearly move.
WEIGHTED = {
    "graduates": ("degree", {"yes": [3, 4]}),
    "white": ("race", {"yes": [1]}),
    "very happy": ("happy", {"yes": [1]}),
    "men": ("sex", {"yes": [1]}),
    "happiness, ordered": ("happy", {"ordered": [1, 2, 3]}),
    "degree, numeric": ("degree", {"numeric": True}),
}
EDGES, MIDPOINTS = [17, 29, 44, 64, 120], [23, 37, 54, 77]
# The bands' real mean ages, which someone with only the bands would not know.
MEAN_AGES = [24, 37, 54, 74]
BANDS = ["18-29", "30-44", "45-64", "65+"]


def fitted_means(sample, item, **options) -> list[float]:
    """The mean over the years without weights, with them, and with them cell by cell."""
    means = []
    for weighting in ({"weight": False}, {}, {"weighting": "cell"}):
        fit = gs.fit_cohorts(sample, item, draws=500, **weighting, **options)
        trend = fit.mean_score() if "ordered" in options else fit.population_trend()
        means.append(trend.dropna(subset="observed")["mean"].mean())
    return means


def weights(samples: int = 20, size: int = 3000) -> pd.DataFrame:
    """The share of the weights' correction that fits keep, averaged over years and samples."""
    rows = []
    for name, (item, options) in WEIGHTED.items():
        survey = gss()[["year", "age", "wtssps", item]].dropna()
        score = survey[item].isin(options["yes"]) if "yes" in options else survey[item]
        survey = survey.assign(score=score, weighted=score * survey["wtssps"], n=1)
        moves = []
        for seed in range(samples):
            sample = survey.sample(size, random_state=seed)
            sums = sample.groupby("year").sum()
            own = (sums["weighted"] / sums["wtssps"] - sums["score"] / sums["n"]).mean()
            plain, wave, cell = fitted_means(sample, item, **options)
            moves.append([own, wave - plain, cell - plain])
        own, wave, cell = np.mean(moves, axis=0)
        correction = f"{100 * own:+.1f} points" if "yes" in options else f"{own:+.3f}"
        rows.append([name, correction, f"{wave / own:.0%}", f"{cell / own:.0%}"])
    return pd.DataFrame(rows, columns=["outcome", "correction", "kept", "kept, cell by cell"])


def sparse_weights() -> pd.DataFrame:
    """Two sparse samples' own percentages and their fits', as means over the years."""
    cases = {
        "graduates in region 1, since 2016": (
            gss().query("region == 1").dropna(subset=["age", "degree"]),
            ("degree", [3, 4], "wtssps", 2016),
        ),
        "weight_name.csv": (pd.read_csv(shared("cases/weight_name.csv")), ("q", [1], "PERWT", 0)),
    }
    rows = []
    for name, (survey, (item, yes, weight, since)) in cases.items():
        plain, wave, cell = (
            gs.fit_cohorts(survey, item, yes=yes, **options).agreement().query(f"year >= {since}")
            for options in (
                {"weight": False},
                {"weight": weight},
                {"weight": weight, "weighting": "cell"},
            )
        )
        shares = (
            plain["observed"],
            wave["observed"],
            plain["fitted"],
            wave["fitted"],
            cell["fitted"],
        )
        rows.append([name, *(f"{share.mean():.1%}" for share in shares)])
    fits = ["fit: unweighted", "weighted", "cell by cell"]
    return pd.DataFrame(rows, columns=["sample", "own: unweighted", "weighted", *fits])


def against(exact: pd.DataFrame, fit) -> tuple[float, float]:
    """The RMS gap from the exact-age surface in points, and the share that intervals hold."""
    other = fit.predict(exact[["cohort", "year"]])
    holds = exact["mean"].between(other["lower"], other["upper"]).mean()
    return 100 * np.sqrt(np.mean((other["mean"] - exact["mean"]) ** 2)), holds


def coarsened(variants: dict) -> pd.DataFrame:
    """Fits of the 15 items to coarsened ages, against their fits to the ages themselves."""
    rows = {}
    for item in ITEMS:
        exact = gs.fit_cohorts(gss(), item, draws=1000).surface()
        for name, fit in variants.items():
            gap, holds = against(exact, fit(item))
            rows.setdefault(item, {}).update({f"{name}: gap": gap, f"{name}: holds": holds})
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    return table.round(2).reset_index(names="item")


def with_ages(ages, **options):
    return lambda item: gs.fit_cohorts(gss().assign(age=ages), item, draws=1000, **options)


def bands() -> pd.DataFrame:
    band = pd.cut(gss()["age"], EDGES, labels=BANDS)
    variants = {"bands": with_ages(band)}
    for name, ages in {"midpoints": MIDPOINTS, "mean ages": MEAN_AGES}.items():
        single = band.map(dict(zip(BANDS, ages, strict=True))).astype(float)
        variants[name] = with_ages(single, top_code=False)
    return coarsened(variants)


def top_codes() -> pd.DataFrame:
    ages = gss()["age"].clip(upper=70)
    return coarsened({"70 open": with_ages(ages), "70 exact": with_ages(ages, top_code=False)})


def percentages() -> pd.DataFrame:
    """Each wave's weighted percentages by band, rounded as a newspaper would print them."""

    def published(**options):
        def fit(item):
            survey = gss().dropna(subset=[item, "age"])
            yes, weight = survey[item].isin(ITEMS[item].yes), survey["wtssps"]
            sums = pd.DataFrame({"yes": yes * weight, "weight": weight, "squares": weight**2})
            sums = sums.groupby([survey["year"], pd.cut(survey["age"], EDGES, labels=BANDS)]).sum()
            table = sums.assign(
                share=(100 * sums["yes"] / sums["weight"]).round(),
                size=sums["weight"] ** 2 / sums["squares"],
            )
            return gs.fit_cohorts(table.reset_index(), "share", percent=True, draws=1000, **options)

        return fit

    return coarsened({"with sizes": published(trials="size"), "learnt noise": published()})


def german_votes() -> pd.DataFrame:
    """Each party's fitted share of all voters against the published total, in points.

    Without its total rows, the table does not show that voters are older than the population.
    """
    table = gs.read_survey(shared("data/surveys/german_votes_by_age_band.csv"))
    table, (year, _, age, *parties) = table[table["geschlecht"] == "Summe"], table.columns
    rows = []
    for party in parties:
        results, row = table[table[age] == "Summe"].set_index(year)[party], {"party": party}
        for name, some in {"with totals": table, "without": table[table[age] != "Summe"]}.items():
            fit = gs.fit_cohorts(some, party, percent=True, year=year, age=age, draws=1000)
            misses = 100 * fit.population_trend().set_index("year")["mean"] - results
            row |= {f"{name}: mean miss": misses.abs().mean(), f"{name}: worst": misses.abs().max()}
        rows.append(row)
    return pd.DataFrame(rows).round(2)


def anes_bands() -> pd.DataFrame:
    """The same banding on a survey that no setting was chosen on."""
    survey = pd.read_csv(shared("data/surveys/anes_thermometers.csv.gz")).query("age >= 18")
    band = pd.cut(survey["age"], EDGES, labels=BANDS)
    middle = band.map(dict(zip(BANDS, MIDPOINTS, strict=True))).astype(float)
    answers = {
        "warm to Democrats": survey["therm_dem"].gt(50).where(survey["therm_dem"].notna()),
        "warm to Republicans": survey["therm_gop"].gt(50).where(survey["therm_gop"].notna()),
        "independent": survey["pid7"].between(3, 5).where(survey["pid7"].notna()),
    }
    rows = []
    for name, answer in answers.items():
        exact, *fits = (
            gs.fit_cohorts(survey.assign(y=answer.astype(float), age=age), "y", draws=1000)
            for age in (survey["age"], band, middle)
        )
        surface = exact.surface().query("year - cohort <= 89")
        rows.append([name, *against(surface, fits[0]), *against(surface, fits[1])])
    columns = ["item", "bands: gap", "bands: holds", "midpoints: gap", "midpoints: holds"]
    return pd.DataFrame(rows, columns=columns).round(2)


def weighted_coverage(surveys: int = 100) -> pd.DataFrame:
    """How often 90% intervals hold the truth, where a yes is half as likely to be sampled."""
    held: dict[str, list[float]] = {"wave": [], "cell": []}
    for seed in range(surveys):
        people, rng = gs.simulate_survey(respondents=200, seed=seed), np.random.default_rng(seed)
        chance = np.where(people["answer"], 0.5, 1) * rng.uniform(0.5, 1, len(people))
        sample = people.assign(w=1 / chance)[rng.random(len(people)) < chance]
        for weighting, shares in held.items():
            fit = gs.fit_cohorts(sample, "answer", weight="w", weighting=weighting, draws=500)
            found = fit.predict(people[::10])
            shares.append(people["truth"][::10].between(found["lower"], found["upper"]).mean())
    rows = [[name, f"{np.mean(shares):.0%}"] for name, shares in held.items()]
    return pd.DataFrame(rows, columns=["weighting", "intervals hold"])


def bands_against_nuts() -> pd.DataFrame:
    """A banded fit with two adjustments, against NUTS on its PyMC export."""
    survey = gss().assign(age=pd.cut(gss()["age"], EDGES, labels=BANDS))
    ours, nuts = (
        gs.fit_cohorts(survey, "grass", adjust=["mode", "form"], **options)
        for options in ({}, {"method": "nuts", "draws": 8000})
    )
    means, widths = disagreement(ours.surface(), nuts.surface())
    row = {"means (0.12 sd)": f"{means:.3f}", "widths (15%)": f"{widths:.1%}"}
    return pd.DataFrame([row | {"the reference": str(nuts.diagnostics)}])


STUDIES = [weights, sparse_weights, weighted_coverage, top_codes, percentages, german_votes]
STUDIES += [bands, anes_bands, bands_against_nuts]

if __name__ == "__main__":
    for study in STUDIES:
        if study.__name__ in sys.argv or len(sys.argv) == 1:
            print(study.__name__)
            show(study())
