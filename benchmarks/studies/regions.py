"""Regions and seats against real and simulated elections. Run: python -m studies.regions [PART...]

The parts are states, sensitivity, simulated, seats and calibration.
"""

import sys
import warnings
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.stats import chisquare
from studies.calibration import BINS, RANKED, corrected
from studies.common import shared, show

import groundswell as gs
from groundswell.engine.inference import infer
from groundswell.polls.regions import model as regional_model
from groundswell.polls.regions import record
from groundswell.polls.regions.frame import Frame
from groundswell.polls.regions.model import RegionalModel
from groundswell.polls.regions.solver import RegionalSampler, RegionalSolver

STATES = {"region": "state", "national": "US", "votes": "total_votes", "undecided": "rescale"}
HORIZONS = [1, 30, 100]
MADE_UP = {"region": "region", "national": "National", "votes": "votes"}
SIX = {"Red": 30, "Blue": 28, "Green": 14, "Gold": 9, "Pink": 5, "Coast": 12}
COUNTRIES = {
    "20 regions, no shared error in the polls or the fit": {"shared_error": 0, "regional_error": 0},
    "20 regions, 4 parties, 300 polls": {},
    "10 regions, 6 parties (one local), 80 polls": {
        "shares": SIX,
        "regions": 10,
        "polls": 80,
        "local": {"Coast": 2},
    },
    "20 regions, one earlier result, no national polls": {"polls": 30},
    "150 regions, 4 parties, 60 polls": {"regions": 150, "polls": 60},
    "20 regions, twice the shift, half as much error again": {
        "shift": 7,
        "shared_error": 3,
        "regional_error": 2.5,
    },
}
SETTINGS = {
    "USUAL_SHIFT": [record],
    "REGIONAL_ERROR": [record],
    "SIMILAR_SHARE": [record, regional_model],
    "LOCAL_HOUSE_SD": [regional_model],
    "GAP_SD": [regional_model],
}
# The file of polls, the first election under these rules, and the rules.
HOUSES = {
    "Sweden": ("polls/sweden", "2002-01-01", 349, {"rule": "sainte-lague", "threshold": 4}),
    "Germany": ("polls/germany", "2002-01-01", 598, {"rule": "sainte-lague", "threshold": 5}),
    "Denmark": ("elections/denmark", "2000-01-01", 175, {"rule": "hare", "threshold": 2}),
    "Netherlands": (
        "elections/netherlands",
        "2000-01-01",
        150,
        {"rule": "dhondt", "threshold": 2 / 3},
    ),
}


def states() -> None:
    """The Democrats' two-party share on election eve, beside published forecasts."""
    polls, results, peers = (
        pd.read_csv(shared(f"data/elections/{name}.csv"))
        for name in ("us_states", "us_states_results", "peers/us_states")
    )
    test = gs.backtest(polls, ["dem", "rep"], results, days=HORIZONS, method="exact", **STATES)
    ours = test.elections.query("series == 'dem' and days == 1")
    peers = peers.assign(date=pd.to_datetime(peers["election"]), region=peers["state"])
    peers = peers.merge(ours[["date", "region", "result", "won"]])
    peers = peers.assign(error=peers["estimate"] - peers["result"], chance=peers["win_prob"])
    both = pd.concat([ours.assign(forecaster="groundswell"), peers])
    both["forecaster"] = both["forecaster"].str.removesuffix(", backtest")
    squares = both.assign(rmse=both["error"] ** 2, brier=(both["chance"] - both["won"]) ** 2)
    scores = squares.groupby(["forecaster", both["date"].dt.year])[["rmse", "brier", "covered"]]
    scores = scores.mean().assign(rmse=lambda table: np.sqrt(table["rmse"]))
    for name, digits in (("rmse", 2), ("brier", 3), ("covered", 3)):
        table = scores[name].unstack().dropna(how="all")
        table["mean"] = table.mean(axis=1, skipna=False)
        show(table.round(digits).rename_axis(name).reset_index())
    show(test.summary().round(3).reset_index().astype(str))
    votes = test.seats("electoral_votes", rule="winner-takes-all").elections
    columns = ["date", "days", "median", "lower", "upper", "majority", "result"]
    show(votes.query("series == 'dem'")[columns].round({"majority": 2}))


def sensitivity() -> None:
    """How far the states' scores depend on each setting, halved and doubled in turn."""
    polls, results = (
        pd.read_csv(shared(f"data/elections/us_states{end}.csv")) for end in ("", "_results")
    )

    def scores(name: str, **options: float) -> dict:
        test = gs.backtest(polls, ["dem", "rep"], results, draws=1000, **STATES, **options)
        return {"setting": name} | test.summary("date").mean()[["rmse", "coverage"]].to_dict()

    rows = [scores("defaults"), *(scores(f"carry_over {x}", carry_over=x) for x in (0, 0.5))]
    for name, modules in SETTINGS.items():
        usual = getattr(modules[0], name)
        for value in (usual / 2, min(2 * usual, 0.75) if name == "SIMILAR_SHARE" else 2 * usual):
            with ExitStack() as changed:
                for module in modules:
                    changed.enter_context(patch.object(module, name, value))
                rows.append(scores(f"{name} {value:g}"))
    show(pd.DataFrame(rows).round(3))


def simulated(replicates: int = 20) -> None:
    """Made-up countries, whose opinion moves in log odds and not as the model has it."""
    rows = []
    for name, settings in COUNTRIES.items():
        tests = []
        for seed in range(replicates):
            made = gs.simulate_regions(**settings, seed=seed)
            swung = _uniform_swing(made, parties := list(made.polls.columns[5:]))
            if "no national polls" in name:
                polls, results = made.polls.query("region != 'National'"), made.results[-20:]
                made = replace(made, polls=polls, results=results)
            results = pd.concat([made.results, made.truth])
            told = {"shared_error": 0} if settings.get("shared_error") == 0 else {}
            test = gs.backtest(made.polls, parties, results, draws=1000, **MADE_UP, **told)
            seats = test.seats(made.seats, rule="dhondt", threshold=3).elections
            tests.append((test.elections, seats, swung))
        shares, seats, swung = (pd.concat(each) for each in zip(*tests, strict=True))
        rows.append(
            {
                "country": name,
                "RMSE": f"{np.sqrt(np.mean(shares['error'] ** 2)):.2f}",
                "uniform swing's": f"{np.sqrt(np.mean(swung**2)):.2f}",
                "shares held": f"{shares['covered'].mean():.1%}",
                "seats held": f"{seats['covered'].mean():.1%}",
            }
        )
    show(pd.DataFrame(rows))


def _uniform_swing(made, parties) -> pd.Series:
    """The errors of the last result plus the swing in the last five national polls."""
    last = made.results[made.results["date"] == made.results["date"].max()].set_index("region")
    nation = last["votes"] @ last[parties].fillna(0) / last["votes"].sum()
    swing = made.polls.query("region == 'National'")[parties][-5:].mean() - nation
    guess = last[parties] + swing / (last["votes"] @ last[parties].notna() / last["votes"].sum())
    return (guess.clip(0) - made.truth.set_index("region")[parties]).stack().dropna()


def seats() -> None:
    """National seats by horizon: against the bare rule on the real votes, and official seats."""
    tables = []
    for country, (name, since, house, rules) in HOUSES.items():
        polls, results = (pd.read_csv(shared(f"data/{name}{end}.csv")) for end in ("", "_results"))
        parties = [party for party in results.columns[1:] if party in polls]
        test = gs.backtest(polls, parties, results, days=HORIZONS, since=since, history=6)
        table = test.seats(house, **rules).elections.merge(_official(results, house), how="left")
        tables.append(table.assign(country=country, house=house))
    table = pd.concat(tables).query("result > 0 or mean > 0")
    for truth in ("result", "official"):
        rows = table.dropna(subset=truth)
        scores = rows[["country", "days"]].assign(
            miss=(rows["mean"] - rows[truth]).abs(),
            per_100_seats=100 * (rows["mean"] - rows[truth]).abs() / rows["house"],
            held=rows[truth].between(rows["lower"], rows["upper"]),
            **{e: (rows[e] - rows[f"was_{e}"]) ** 2 for e in ("threshold", "largest")},
        )
        print(f"Against the {truth} seats, in {len(rows.groupby(['country', 'date']))} elections\n")
        for keys in (["days"], ["country", "days"]):
            means = scores.groupby(keys).mean(numeric_only=True).round(3)
            show(means.assign(results=scores.groupby(keys).size()).reset_index().astype(str))


def _official(results: pd.DataFrame, house: int) -> pd.DataFrame:
    """The official seats, for each result that just one party's share of that day matches."""
    official = pd.read_csv(shared("data/elections/seats.csv")).query("house == @house")
    official["share"] = 100 * official["votes"] / official.groupby("date").votes.transform("sum")
    pairs = results.melt("date", var_name="series").merge(official, on="date")
    pairs = pairs[(pairs["value"] - pairs["share"]).abs() < 0.06]
    pairs = pairs.drop_duplicates(["date", "series"], keep=False)
    return pairs[["series"]].assign(date=pd.to_datetime(pairs["date"]), official=pairs["seats"])


def ranks_p(series: RegionalModel, replicates: int, overcount: float = 1) -> dict:
    """Draw truths from the prior, and test that their ranks among the draws are uniform."""
    model, solver, noise = series.model, series.solver, series.noise
    rng, ranks, own = np.random.default_rng(0), [], model.slices["own"]
    for _ in range(replicates):
        scales = np.array([scale.prior.sample(rng, 1)[0] for scale in model.scales])
        sd = model.prior_sd(scales[None])[0]
        truth = sd * rng.standard_normal(model.size)
        steps, spread = (each[own].reshape(len(series.weights), -1) for each in (truth, sd**2))
        pull = series.weights[:, None] * spread
        truth[own] = (steps - pull * (series.weights @ steps) / (series.weights @ pull)).ravel()
        errors = rng.normal(0, noise.variance**0.5) + rng.normal(0, noise.common**0.5)[noise.groups]
        values = solver.fitted(truth) + errors * model.named(scales)["design_effect"] ** 0.5
        # Data that are counted twice would also pass for a smaller design effect.
        told = replace(noise, variance=noise.variance / overcount, common=noise.common / overcount)
        exact = RegionalSolver(values, solver.shared, solver.local, told, series.weights)
        simulated = replace(model, solver=partial(RegionalSampler, exact, None))
        posterior = infer(simulated, draws=400, seed=rng, min_ess=100)
        kept = np.linspace(0, 399, RANKED).astype(int)
        drawn = _quantities(series, posterior.scales, posterior.coefficients, values)
        true = _quantities(
            series,
            model.named(scales),
            {name: truth[None, rows] for name, rows in model.slices.items()},
            values,
        )
        ranks.append({name: np.sum(drawn[name][kept] < true[name]) for name in true})
    bins = pd.DataFrame(ranks) * BINS // (RANKED + 1)
    return {name: chisquare(np.bincount(bins[name], minlength=BINS)).pvalue for name in bins}


def _quantities(series, scales, coefficients, values) -> dict:
    changes, swing = series.changes(coefficients), coefficients["swing"].sum(axis=1)
    fitted = series.solver.fitted(np.hstack(list(coefficients.values())).T)
    found = {"swing": swing, "house": coefficients["house"][:, 0], "error": changes[0, -1]}
    found |= {f"region {k}": swing + changes[k, :-1].sum(axis=0) for k in (0, 1, -1)}
    return dict(scales) | found | {"misfit": np.sum((fitted - values[:, None]) ** 2, axis=0)}


def made_up_series(regions: int, polls: int) -> RegionalModel:
    made = gs.simulate_regions(regions=regions, polls=polls)
    options = {"results": made.results, "until": made.election, "method": "laplace", **MADE_UP}
    return RegionalModel(Frame(gs.fit_polls(made.polls, "Red", **options).country), 0)


def calibration(replicates: int = 500) -> None:
    """Simulation-based calibration, as in studies.calibration."""
    rows = []
    for name, size in {"regions": (8, 100), "regions, sparse": (6, 10)}.items():
        series = made_up_series(*size)
        right, wrong = ranks_p(series, replicates), ranks_p(series, replicates // 5, overcount=2)
        rows.append(
            {
                "model": name,
                "quantities": len(right),
                "corrected p": f"{corrected(right):.3f}",
                "corrected p, data counted twice": f"{corrected(wrong):.0e}",
            }
        )
    show(pd.DataFrame(rows))


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    parts = {part.__name__: part for part in (states, sensitivity, simulated, seats, calibration)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
