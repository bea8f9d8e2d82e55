"""Downey's Tables 1 and 2, and the reference posteriors. Run: python -m studies.published"""

import numpy as np
import pandas as pd
from studies.common import disagreement, gss, shared, show

import groundswell as gs
from groundswell.engine import terms
from groundswell.engine.counts import binomial
from groundswell.engine.inference import infer
from groundswell.engine.model import Model, Scale
from groundswell.engine.priors import Exponential

_SPARSE = {"min_cell": 1, "weight": "wtssps"}
REFERENCES = {
    **{item: (1, item, {}) for item in ("cappun", "homosex", "racopen", "natenvir")},
    "gunlaw_every_100th": (100, "gunlaw", {"yes": [2], **_SPARSE}),
    "jewish_every_200th": (200, "relig", {"yes": [3], **_SPARSE}),
}


def detrended(cells: pd.DataFrame) -> Model:
    """Cohort and period curves with their linear trends removed, and no year noise."""
    cohort = (cells["cohort"] - cells["cohort"].min()).to_numpy()
    period = (cells["year"] - cells["year"].min()).to_numpy() // 2
    curves = [
        terms.detrended_curvature(
            name, index, index.max() + 1, Scale(f"sigma_{name}", Exponential(0.125))
        )
        for name, index in {"cohort": cohort, "period": period}.items()
    ]
    likelihood = binomial(cells["successes"].to_numpy(), cells["trials"].to_numpy())
    return Model(likelihood, (terms.intercept(len(cells)), *curves))


def report_tables() -> None:
    first, second, near = [], [], []
    for his in pd.read_csv(shared("reference/downey_tables.csv")).itertuples():
        fit = gs.fit_cohorts(gss(), his.item, preset="classic")
        same = (fit.observations, len(fit.cells)) == (his.observations, his.cells)
        first.append(
            {
                "item": his.item,
                "observations": f"{fit.observations:,}",
                "cells": f"{len(fit.cells):,}",
                "as published": "yes" if same else "NO",
                "his R-hat": f"{his.max_rhat:.2f}",
                "his divergences": his.divergences,
                "his lowest ESS": his.min_ess_bulk,
                "our lowest ESS": f"{fit.summary()['ess'].min():,.0f}",
                "our Pareto k": f"{fit.diagnostics.pareto_k:.2f}",
            }
        )
        row, scales = {"item": his.item}, infer(detrended(fit.cells)).scales
        for name in ("cohort", "period"):
            mean, sd = getattr(his, f"sigma_{name}"), getattr(his, f"sigma_{name}_sd")
            row[f"{name}: published"] = f"{mean:.3f} ± {sd:.3f}"
            row[f"{name}: Version 10"] = f"{fit.summary()['mean'][f'sigma_{name}']:.3f}"
            row[f"{name}: detrended"] = f"{scales[f'sigma_{name}'].mean():.3f}"
            ours = fit.summary()["mean"][f"sigma_{name}"], scales[f"sigma_{name}"].mean()
            near.append(np.abs(np.array(ours) - mean) <= 2 * sd)
        second.append(row)
    show(pd.DataFrame(first))
    show(pd.DataFrame(second))
    print(
        "Of 30 scales, within two published sds: Version 10 {}, detrended {}\n".format(*sum(near))
    )


def reference_fit(name: str, **options) -> gs.CohortFit:
    step, item, own = REFERENCES[name]
    return gs.fit_cohorts(gss()[::step], item, preset="classic", **own, **options)


def reference_gaps(name: str, fit: gs.CohortFit) -> tuple[float, float, float]:
    """The gaps from the reference in cells' means and widths, and the largest in a scale."""
    cells = pd.read_csv(shared(f"reference/{name}_surface.csv"))
    scales = pd.read_csv(shared(f"reference/{name}_scales.csv"), index_col=0)
    ours = cells[["cohort", "year"]].merge(fit.surface(), how="left")
    gap = (fit.summary()["mean"] - scales["mean"]).abs() / scales["sd"]
    return *disagreement(ours, cells), gap.max()


def ess_overstatement(fits: list[gs.CohortFit]) -> float:
    """The worst ratio, among scales, of the mean reported ESS to what the runs' scatter shows."""
    runs = pd.concat([fit.summary() for fit in fits]).groupby("scale")
    return (runs["ess"].mean() * runs["mean"].var() / runs["sd"].mean() ** 2).max()


def references() -> None:
    rows = []
    for name in REFERENCES:
        fits = [reference_fit(name, seed=seed) for seed in range(30)]
        means, widths, scales = np.max([reference_gaps(name, fit) for fit in fits], axis=0)
        rows.append(
            {
                "reference": name,
                "cell means (0.12 sd)": f"{means:.3f}",
                "widths (15%)": f"{widths:.1%}",
                "scales (0.15 sd)": f"{scales:.3f}",
                "reported ESS / scatter's (2)": f"{ess_overstatement(fits):.2f}",
            }
        )
    show(pd.DataFrame(rows))


if __name__ == "__main__":
    report_tables()
    references()
