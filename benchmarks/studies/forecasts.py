"""Survey forecasts against later waves, beside "no change". Run: python -m studies.forecasts

Each item is cut at several years, and forecast up to 20 years on. Errors are in points, and for
thermometers in degrees. ``--settings`` chooses the widths' two constants again with each GSS item
left out, and scores that item under the choice.
"""

import argparse
from dataclasses import replace
from itertools import product

import pandas as pd
from studies.common import gss, shared, show

import groundswell as gs
from groundswell.cohorts import forecast
from groundswell.cohorts.items import ITEMS

CUTS, AHEAD = (1990, 1998, 2006, 2014), 20
OTHER_CUTS, ANES_CUTS = (1986, 1994, 2002, 2010, 2018), (1988, 1994, 2000, 2004)
GERMAN_CUTS = (1969, 1980, 1990, 2005, 2013)
OTHER_ITEMS = [
    ("relig", [4]),
    ("relig", [2]),
    ("attend", [6, 7, 8]),
    ("polviews", [1, 2, 3]),
    ("partyid", [5, 6]),
    ("happy", [1]),
    ("trust", [1]),
    ("natfarey", [1]),
    ("natenviy", [1]),
]
SEVERAL_ANSWERS = [
    ("partyid", {"ordered": range(7)}),
    ("polviews", {"ordered": range(1, 8)}),
    ("premarsx", {"ordered": [1, 2, 3, 4]}),
    ("happy", {"ordered": [1, 2, 3]}),
    ("relig", {"categories": [1, 2, 3, 4]}),
]


def cases():
    """Each set's name, and its surveys, items, options and cuts."""
    anes = pd.read_csv(shared("data/surveys/anes_thermometers.csv.gz")).query("age > 0")
    votes = gs.read_survey(shared("data/surveys/german_votes_by_age_band.csv"))
    votes = votes.rename(columns={votes.columns[0]: "year", votes.columns[2]: "age"})
    return {
        "15 GSS items": [(gss(), item, {}, CUTS) for item in ITEMS],
        "The same, cut in other years": [(gss(), item, {}, OTHER_CUTS) for item in ITEMS],
        "Other GSS items": [(gss(), item, {"yes": yes}, CUTS) for item, yes in OTHER_ITEMS],
        "GSS, several answers": [(gss(), item, kind, CUTS) for item, kind in SEVERAL_ANSWERS],
        "ANES party, 7 answers": [(anes, "pid7", {"ordered": range(1, 8)}, ANES_CUTS)],
        "ANES thermometers": [
            (anes, item, {"numeric": True}, anes["year"].unique())
            for item in ("therm_dem", "therm_gop")
        ],
        "German votes by age band": [
            (votes, party, {"percent": True}, GERMAN_CUTS) for party in votes.columns[3:-1]
        ],
    }


def cut_fits(listed):
    """For each item and cut: the fit of the earlier waves, and every wave's own figures."""
    for survey, item, options, cuts in listed:
        survey = survey.dropna(subset=item)
        quickly = {"method": "laplace", "structure": "additive", "draws": 100}
        everything = gs.fit_cohorts(survey, item, **quickly, **options)
        observed = everything.population_trend().dropna(subset="observed")
        for cut in cuts:
            earlier = survey[survey["year"] <= cut]
            if earlier["year"].nunique() >= 3 and survey["year"].max() > cut:
                yield item, gs.fit_cohorts(earlier, item, draws=1000, **options), observed


def scored(fits):
    tables = []
    for item, fit, observed in fits:
        keys = [name for name in ("year", "category") if name in observed]
        last = fit.cells["year"].max()
        table = fit.forecast(AHEAD).merge(observed[[*keys, "observed"]])
        then = observed.loc[observed["year"] == last, "observed"].tolist()
        table["no_change"] = then * (len(table) // len(then))
        values = ["mean", "lower", "upper", "observed", "no_change"]
        table[values] *= 1 if fit.specification.numeric else 100
        tables.append(table.assign(item=item, ahead=table["year"] - last))
    table = pd.concat(tables)
    outside = (table["observed"] - table["observed"].clip(table["lower"], table["upper"])).abs()
    return table.assign(
        error=(table["mean"] - table["observed"]).abs(),
        no_change=(table["no_change"] - table["observed"]).abs(),
        held=100.0 * (outside == 0),
        width=table["upper"] - table["lower"],
        interval_score=table["upper"] - table["lower"] + 20 * outside,
    )


def summary(name, table):
    far = table.loc[table["ahead"] > 10, "width"].mean()
    means = table[["error", "no_change", "held"]].mean()
    return [name, len(table), *means.round(2), "" if pd.isna(far) else round(far, 1)]


def left_out(fits):
    """Each item's forecasts, under the constants that give the other items the best intervals."""
    tables = {}
    for setting in product((0.07, 0.09, 0.11, 0.13), (10, 20, 40)):
        forecast.USUAL_STEP, forecast.USUAL_YEARS = setting
        fresh = [(item, replace(fit), observed) for item, fit, observed in fits]
        tables[setting] = scored(fresh)
    for item in ITEMS:
        scores = {k: t.loc[t["item"] != item, "interval_score"].mean() for k, t in tables.items()}
        best = min(scores, key=scores.get)
        print(f"Without {item}: USUAL_STEP, USUAL_YEARS = {best}")
        yield tables[best].query("item == @item")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--settings", action="store_true")
    parser.add_argument("--sets", type=int, nargs="+", help="which sets to run, from 0")
    arguments, rows = parser.parse_args(), []
    for number, (name, listed) in enumerate(cases().items()):
        if arguments.sets and number not in arguments.sets:
            continue
        fits = list(cut_fits(listed))
        rows.append(summary(name, table := scored(fits)))
        if number == 0:
            for first, last in ((1, 4), (5, 10), (11, 20)):
                part = table[table["ahead"].between(first, last)]
                rows.append(summary(f"... {first} to {last} years ahead", part))
            if arguments.settings:
                usual = forecast.USUAL_STEP, forecast.USUAL_YEARS
                rows.append(summary("... each item left out", pd.concat(left_out(fits))))
                forecast.USUAL_STEP, forecast.USUAL_YEARS = usual
    names = ["Set", "Forecasts", "Error", "No change", "90% hold", "Width past ten years"]
    show(pd.DataFrame(rows, columns=names))
