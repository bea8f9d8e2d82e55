"""Simulation-based calibration (Talts et al., 2018). Run: python -m studies.calibration

Draw a truth from a model's prior and data from that truth. If the posterior is right, the truth's
rank among its draws is uniform.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse.linalg import spsolve
from scipy.special import expit
from scipy.stats import chisquare
from studies.common import show
from studies.groups import calibration_model
from studies.references import percentages

import groundswell as gs
from groundswell.cohorts.model import CohortModel
from groundswell.engine.blocks import Binomials
from groundswell.engine.counts import Ordinal, cut_points
from groundswell.engine.inference import infer
from groundswell.engine.model import Model
from groundswell.engine.normal import NormalMeans

RANKED, BINS, SIGNIFICANCE = 49, 10, 0.01
YEARS = [1988, 1992, 1996, 2004, 2008, 2012]
# The default priors allow curves of hundreds of logits; these keep surveys realistic.
REALISTIC = {
    "slope_cohort": 0.02,
    "slope_period": 0.03,
    "sigma_cohort": 0.004,
    "sigma_period": 0.03,
    "sigma_year": 0.1,
    "sigma_age": 0.002,
    "log_gap": 0.5,
    "log_noise": 0.5,
}


def model_of(survey: pd.DataFrame, **options) -> Model:
    fit = gs.fit_cohorts(survey, "answer", cadence=4, priors=REALISTIC, method="laplace", **options)
    return CohortModel(fit.tally).model


def cohort_model(respondents: int, answers: int = 2, **options) -> Model:
    """Few cells, which keeps replicates cheap. About half of the respondents are under 45."""
    survey = gs.simulate_survey(years=YEARS, respondents=2 * respondents, categories=answers)
    return model_of(survey[survey["age"] < 45], **options)


def banded_model(respondents: int) -> Model:
    """Ages in four bands, and two adjustments."""
    survey = gs.simulate_survey(years=YEARS, respondents=respondents)
    survey = survey[survey["age"] < 60]
    survey = survey.assign(
        age=pd.cut(survey["age"], [17, 29, 39, 49, 59]),
        mode=survey.index % 2,
        form=survey.index % 3,
    )
    return model_of(survey, adjust=["mode", "form"])


def poll_model(polls: int, with_result: bool = False, **options) -> Model:
    made = gs.simulate_polls({"Red": 45}, polls=polls, days=400, elections=["2020-03-01"])
    if with_result:
        options |= {"results": made.results, "until": "2021-02-10"}
    return gs.fit_polls(made.polls, "Red", method="laplace", **options).models["Red"]


MODELS = {
    "additive": lambda: cohort_model(1200, structure="additive"),
    "additive, sparse": lambda: cohort_model(15, structure="additive"),
    "full": lambda: cohort_model(1200),
    "full, sparse": lambda: cohort_model(15),
    "ordinal": lambda: cohort_model(1200, 4, ordered=range(4), proportional=True),
    "ordinal, sparse": lambda: cohort_model(15, 4, ordered=range(4), proportional=True),
    "ordered": lambda: cohort_model(1200, 3, ordered=range(3)),
    "ordered, sparse": lambda: cohort_model(15, 4, ordered=range(4)),
    "unordered": lambda: cohort_model(1200, 3, categories=range(3)),
    "unordered, sparse": lambda: cohort_model(15, 3, categories=range(3)),
    "numeric": lambda: cohort_model(1200, 7, numeric=True),
    "numeric, sparse": lambda: cohort_model(15, 7, numeric=True),
    "percent": lambda: model_of(percentages(), percent=True),
    "percent, sparse": lambda: model_of(percentages().query("year % 12 == 4"), percent=True),
    "pooled": lambda: calibration_model(1200, REALISTIC),
    "pooled, sparse": lambda: calibration_model(25, REALISTIC),
    "bands": lambda: banded_model(1200),
    "bands, sparse": lambda: banded_model(15),
    "classic walk": lambda: poll_model(58, preset="classic"),
    "classic GP": lambda: poll_model(58, preset="classic", trend="gp"),
    "default polls": lambda: poll_model(100, with_result=True),
    "default polls, sparse": lambda: poll_model(8),
}


def draw_truth(model: Model, rng) -> tuple[dict, dict]:
    scales = {scale.name: scale.prior.sample(rng, 1)[0] for scale in model.scales}
    coefficients = {}
    for term in model.blocks:
        steps = rng.standard_normal(term.size) * term.sd(scales)
        linked = term.innovations is not None
        coefficients[term.name] = spsolve(term.innovations.tocsc(), steps) if linked else steps
    return scales, coefficients


def predictor(model: Model, coefficients: dict) -> np.ndarray:
    """Each row's predictor. Where there are several, the rows of one follow those of another."""
    return sum(np.kron(t.predictors, t.at_rows(coefficients[t.name])) for t in model.terms)


def draw_data(model: Model, scales: dict, coefficients: dict, rng, overcount: float) -> Model:
    """The model with simulated data, each datum counted ``overcount`` times."""
    rows, likelihood = predictor(model, coefficients), model.likelihood
    if isinstance(likelihood, Ordinal):
        at_most = expit(cut_points(coefficients.get("log_gaps", np.empty(0))) - rows[:, None])
        chances = np.diff(at_most, prepend=0, append=1)
        counts = rng.multinomial(np.rint(likelihood.counts.sum(axis=1)).astype(int), chances)
        return replace(
            model, likelihood=replace(likelihood, counts=overcount * counts.astype(float))
        )
    if isinstance(likelihood, Binomials):
        totals = np.rint(likelihood.totals).astype(int)
        successes = rng.binomial(totals, expit(rows).reshape(totals.shape))
        return Model(Binomials(1.0 * overcount * successes, 1.0 * overcount * totals), model.terms)
    if isinstance(likelihood, NormalMeans):
        sd, trials = likelihood.noise * np.exp(coefficients["log_noise"][0]), likelihood.trials
        data = {
            "trials": trials,
            "answers": likelihood.answers,
            "scatter": 2 * sd**2 * rng.gamma(max(likelihood.answers - len(rows), 0) / 2),
        }
        counted = {name: overcount * value for name, value in data.items()}
        means = rng.normal(rows, sd / np.sqrt(trials))
        return Model(replace(likelihood, means=means, **counted), model.terms)
    values = rows + np.sqrt(likelihood.variance(scales, np)) * rng.standard_normal(len(rows))

    def variance(named, xp):
        return likelihood.variance(named, xp) / overcount

    return Model(replace(likelihood, values=values, variance=variance), model.terms)


def quantities(model: Model, scales: dict, coefficients: dict, truth: np.ndarray) -> dict:
    """The scales, a few rows and terms, and a quantity that depends on the data."""
    rows = predictor(model, coefficients)
    found = dict(scales) | {"mean row": rows.mean(axis=-1)}
    found |= {f"row {k}": rows[..., k] for k in (0, rows.shape[-1] // 2, -1)}
    for term in model.terms:
        found[f"{term.name} at a row"] = term.at_rows(coefficients[term.name])[
            ..., term.loading.shape[0] // 3
        ]
    found |= {own.name: coefficients[own.name][..., 0] for own in model.likelihood.parameters}
    return found | {"misfit": np.sum((rows - truth) ** 2, axis=-1)}


def p_values(model: Model, replicates: int, *, overcount: float = 1, draws: int = 300) -> dict:
    """For each quantity, the chi-squared test's p-value for uniform ranks."""
    rng, ranks = np.random.default_rng(0), []
    kept = np.linspace(0, draws - 1, RANKED).astype(int)
    for _ in range(replicates):
        scales, coefficients = draw_truth(model, rng)
        simulated = draw_data(model, scales, coefficients, rng, overcount)
        posterior = infer(simulated, draws=draws, seed=rng)
        target = crude_estimate(simulated.likelihood)
        true = quantities(model, scales, coefficients, target)
        drawn = quantities(
            model,
            {name: values[kept] for name, values in posterior.scales.items()},
            {name: values[kept].astype(float) for name, values in posterior.coefficients.items()},
            target,
        )
        # A term that does not reach the chosen row is zero there, and has no rank.
        ranks.append({n: np.sum(drawn[n] < true[n]) for n in true if np.ptp(drawn[n]) > 0})
    bins = pd.DataFrame(ranks).dropna(axis=1).astype(int) * BINS // (RANKED + 1)
    return {name: chisquare(np.bincount(bins[name], minlength=BINS)).pvalue for name in bins}


def crude_estimate(likelihood) -> np.ndarray:
    """Each row's predictor, judged from that row's data alone."""
    if isinstance(likelihood, Ordinal):
        return np.log((likelihood.counts[:, -1] + 0.5) / (likelihood.counts[:, 0] + 0.5))
    if isinstance(likelihood, Binomials):
        failures = likelihood.totals - likelihood.successes
        return np.log((likelihood.successes + 0.5) / (failures + 0.5)).ravel()
    return likelihood.means if isinstance(likelihood, NormalMeans) else likelihood.values


def corrected(p: dict) -> float:
    """The smallest p-value times their number (Bonferroni)."""
    return min(1.0, min(p.values()) * len(p))


def main(names: list[str], replicates: int = 500) -> None:
    rows = []
    for name in names or MODELS:
        model = MODELS[name]()
        right = p_values(model, replicates)
        wrong = p_values(model, replicates // 4, overcount=2, draws=100)
        rows.append(
            {
                "model": name,
                "quantities": len(right),
                "corrected p": f"{corrected(right):.3f}",
                "uniform at 1%": "yes" if corrected(right) > SIGNIFICANCE else "NO",
                "corrected p, data counted twice": f"{corrected(wrong):.0e}",
            }
        )
        print(rows[-1], file=sys.stderr)
    show(pd.DataFrame(rows))


if __name__ == "__main__":
    main(sys.argv[1:])
