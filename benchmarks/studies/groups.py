"""Pooled groups. Run: python -m studies.groups [held-out] [coverage] [nuts] [limits]"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from studies.common import gss, shared, show

import groundswell as gs
from groundswell.cohorts.grouping import MOST_GROUPS, MOST_LEVELS
from groundswell.cohorts.items import ITEMS
from groundswell.cohorts.pooled_model import PooledModel
from groundswell.engine.pymc_bridge import extra, to_pymc

CROSSED = ["race", "college", "region"]
DESIGN_ITEMS = ("cappun", "homosex", "grass", "abany")


def with_college(survey: pd.DataFrame) -> pd.DataFrame:
    return survey.assign(college=(survey["degree"] >= 3).where(survey["degree"].notna()))


def held_out_score(item: str, by: list[str], pool: bool, fold: int = 0) -> float:
    """Of every fifth usable row. A group that cannot be fitted apart takes everyone's fit."""
    rows = with_college(gss()).dropna(subset=[item, "age", *by]).reset_index(drop=True)
    training, held = rows[rows.index % 5 != fold], rows[fold::5]
    options = {"weight": False, "method": "laplace", "draws": 400}
    chance = gs.fit_cohorts(training, item, by=by, pool=pool, **options).predict(held)["mean"]
    if chance.isna().any():
        chance = chance.fillna(gs.fit_cohorts(training, item, **options).predict(held)["mean"])
    return np.log(np.where(held[item].isin(ITEMS[item].yes), chance, 1 - chance)).sum()


def held_out() -> None:
    """Nats gained over separate fits."""

    def gain(item: str, by: list[str], folds: int) -> float:
        return sum(
            held_out_score(item, by, True, fold) - held_out_score(item, by, False, fold)
            for fold in range(folds)
        )

    cases = {"54 groups": (CROSSED, 1), "sex": (["sex"], 1), "sex, all five folds": (["sex"], 5)}
    gains = pd.DataFrame(
        {name: {item: gain(item, *case) for item in DESIGN_ITEMS} for name, case in cases.items()}
    )
    gains.loc["all"] = gains.sum()
    show(gains.round(1).rename_axis("item").reset_index())


def grouped_survey(shares: dict, respondents: int, years, seed: int, baseline: float = 0.0):
    """A survey whose levels, and combinations of them, depart by random sine waves.

    That is not how the model builds its departures. ``shares`` has each column's levels' shares.
    """
    rng = np.random.default_rng(seed)
    rows = gs.simulate_survey(
        years=years, respondents=respondents, interaction=0.1, baseline=baseline, seed=rng
    )
    common = rows.groupby(["year", "age"], as_index=False)["truth"].first()
    levels = pd.MultiIndex.from_product(
        [range(len(each)) for each in shares.values()], names=shares
    )
    truth = levels.to_frame(index=False).merge(common, how="cross")
    logits, born = logit(truth["truth"]), truth["year"] - truth["age"]
    for name, each in shares.items():
        rows[name], level = rng.choice(len(each), len(rows), p=each / each.sum()), truth[name]
        logits += rng.normal(0, 0.4, len(each))[level]
        for axis, size in ((born / 30, 0.2), (truth["year"] / 15, 0.12)):
            rate, phase = rng.normal(size=(len(each), 8)), rng.uniform(0, 2 * np.pi, (len(each), 8))
            logits += (
                size * np.cos(rate[level] * axis.to_numpy()[:, None] + phase[level]).sum(1) / 2
            )
    if len(shares) > 1:
        logits += rng.normal(0, 0.12, len(levels)).repeat(len(common))
    truth["truth"] = expit(logits)
    rows = rows.drop(columns="truth").merge(truth)
    return rows.assign(answer=(rng.random(len(rows)) < rows["truth"]) * 1), truth


def coverage(replicates: int = 24) -> None:
    """How often 90% intervals hold a group's true share at an age in a year, by its size."""
    designs = {
        "20 groups": {"a": np.geomspace(1, 600, 20)},
        "3 x 8 groups": {"a": np.array([20.0, 3, 1]), "b": np.geomspace(1, 25, 8)},
    }
    found = []
    for (name, shares), seed in ((d, seed) for d in designs.items() for seed in range(replicates)):
        rows, truth = grouped_survey(shares, 1200, range(1996, 2020, 2), seed)
        fits = gs.fit_cohorts(rows, "answer", by=list(shares), draws=600)
        truth = truth.merge(rows.groupby(list(shares), as_index=False).size())
        truth = truth.sample(2000, random_state=seed)
        table = fits.predict(truth)
        held = truth["truth"].between(table["lower"], table["upper"])
        sizes = pd.cut(
            truth["size"], [0, 50, 500, np.inf], labels=["to 50", "51 to 500", "over 500"]
        )
        found.append(pd.DataFrame({"design": name, "seed": seed, "size": sizes, "held": held}))
    each = pd.concat(found).groupby(["design", "size", "seed"], observed=True)["held"].mean()
    table = each.groupby(["design", "size"], observed=True).agg(["mean", "sem"])
    show(table.map("{:.1%}".format).reset_index())


def _pooled_model(fits) -> PooledModel:
    codes = list(map(fits.grouping.codes, fits))
    return PooledModel(fits.pool.shared.tally, fits.grouping.names, codes)


def nuts_chain(model, tune: int = 500, draws: int = 1000) -> tuple[dict, float, int]:
    """One chain's draws by name, its processor seconds apart from compiling, and divergences."""
    names = [scale.name for scale in model.scales] + [term.name for term in model.terms]
    with extra("pytensor").config.change_flags(cxx=""):
        compiled = extra("nutpie").compile_pymc_model(to_pymc(model), var_names=names)
    start = time.process_time()
    trace = extra("nutpie").sample(
        compiled, chains=1, tune=tune, draws=draws, seed=0, progress_bar=False, save_warmup=False
    )
    seconds = time.process_time() - start
    found = {name: trace.posterior[name].to_numpy()[0] for name in names}
    return found, seconds, int(trace.sample_stats["diverging"].sum())


def against_chain(survey: pd.DataFrame, item: str, by: list[str], chain=nuts_chain) -> dict:
    """Our time and draws beside those of a chain, in a thousand cells."""
    quick = gs.fit_cohorts(survey, item, by=by, method="laplace", draws=50)
    model = _pooled_model(quick).model()[0]
    start = time.process_time()
    fits = gs.fit_cohorts(survey, item, by=by)
    seconds = time.process_time() - start
    theirs, their_seconds, divergences = chain(model)
    # A top-coded cell is a mean over several ages, which `predict` is not.
    cells = fits.cells.query("year - cohort < 89").sample(1000, random_state=0)
    chances = expit(
        np.array(
            [
                sum(t.at_rows(theirs[t.name][k])[cells.index] for t in model.terms)
                for k in range(len(theirs[model.terms[0].name]))
            ]
        )
    )
    ours, scales = fits.predict(cells), fits.summary().set_index("scale")
    means = np.abs(ours["mean"] - chances.mean(axis=0)) / ours["sd"]
    sds = chances.std(axis=0) / ours["sd"] - 1
    gaps = [abs(theirs[name].mean() - row["mean"]) / row["sd"] for name, row in scales.iterrows()]
    ess = min(float(extra("arviz").ess(theirs[name][None])) for name in scales.index)
    return {
        "our seconds": seconds,
        "our lowest ESS": scales["ess"].min(),
        "one chain's seconds": their_seconds,
        "its lowest ESS": ess,
        "its divergences": divergences,
        "means: root mean square gap, in sds": np.sqrt(np.mean(means**2)),
        "means: largest gap": means.max(),
        "sds: mean relative gap": sds.mean(),
        "sds: largest relative gap": sds.abs().max(),
        "scales: largest gap, in sds": max(gaps),
    }


def nuts(chain=nuts_chain) -> None:
    """The 54 groups against one chain of nutpie, of which its usual run has four."""
    found = against_chain(with_college(gss()), "abany", CROSSED, chain)
    show(pd.Series(found).map("{:.3g}".format).rename("value").rename_axis("").reset_index())


def _limit_case(name: str) -> dict:
    if name == "ANES by state":
        survey = pd.read_csv(shared("data/surveys/anes_thermometers.csv.gz"))
        item, options = "therm_dem", {"numeric": True, "by": "stateabb"}
        options["missing"] = {"age": [0], "stateabb": [99]}
    else:
        sizes = [int(size) for size in name.split(" x ")]
        shares = {f"column {k}": np.ones(size) for k, size in enumerate(sizes)}
        survey = grouped_survey(shares, 2500, range(1974, 2024, 2), 0)[0]
        item, options = "answer", {"by": list(shares)}
    start = time.process_time()
    fits = gs.fit_cohorts(survey, item, **options)
    fitted = time.process_time()
    fits.tables()
    tabled = time.process_time()
    return {
        "groups": name,
        "fit": f"{fitted - start:.1f} s",
        "tables": f"{tabled - fitted:.1f} s",
        "peak": f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB",
        "sampler": fits.diagnostics.sampler,
        "fits its data": "no" if fits.misfit else "yes",
    }


def limits() -> None:
    """Processor time and memory, each case in a process of its own."""
    cases = ["ANES by state", str(MOST_LEVELS // 10), str(MOST_LEVELS)]
    cases += [f"{MOST_GROUPS // 100} x 10", f"{MOST_GROUPS // 10} x 10"]
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        show(pd.DataFrame(pool.map(_limit_case, cases)))


def small_crossed_survey(respondents: int) -> pd.DataFrame:
    """Two columns crossed, in few cells. About half of the respondents are under 45."""
    shares = {"a": np.array([3.0, 1]), "b": np.geomspace(1, 10, 3)}
    rows = grouped_survey(shares, 2 * respondents, [1988, 1992, 2000, 2004], 0)[0]
    return rows[rows["age"] < 45]


def calibration_model(respondents: int, priors: dict):
    """For `studies.calibration`."""
    options = {"by": ["a", "b"], "cadence": 4, "priors": priors, "method": "laplace"}
    fits = gs.fit_cohorts(small_crossed_survey(respondents), "answer", **options)
    return _pooled_model(fits).unsolved({"by_b"})[0]


if __name__ == "__main__":
    studies = {"held-out": held_out, "coverage": coverage, "nuts": nuts, "limits": limits}
    for name in sys.argv[1:] or studies:
        studies[name]()
