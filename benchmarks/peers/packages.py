"""mgcv, pylgm and kronikas, each given the same data as groundswell."""

import math
import os
import shutil
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from measure import SCRATCH, NotRun, peer


def rscript() -> str:
    """Where R is, if it has mgcv."""
    found = shutil.which(os.environ.get("RSCRIPT", "Rscript"))
    if not found or subprocess.run([found, "-e", "library(mgcv)"], capture_output=True).returncode:
        raise NotRun("R with mgcv was not found; put Rscript on the PATH, or its path in RSCRIPT")
    return found


def mgcv(model: str, sets: list[pd.DataFrame], repeats: int) -> list[pd.DataFrame]:
    """Each set of cells with mgcv's ``chance``, and the median ``seconds`` timed inside R."""
    cells = pd.concat([each.assign(set=k) for k, each in enumerate(sets)], ignore_index=True)
    given, found = SCRATCH / "cells.csv", SCRATCH / "mgcv.csv"
    cells.to_csv(given, index=False)
    subprocess.run(
        [rscript(), Path(__file__).with_name("mgcv.R"), model, str(repeats), given, found],
        check=True,
        # Threads slow its small matrices, as they do ours.
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    )
    return [each for _, each in cells.join(pd.read_csv(found)).groupby("set")]


def pylgm(cells: pd.DataFrame) -> Callable[[], Any]:
    """A call that fits the additive model, with our priors, integrating over its three scales."""
    lgm = peer("pylgm")
    # At its own tolerance, 1e-8, its Newton steps stall on these cells and take many times as long.
    lgm.model.fit_laplace = partial(lgm.inference.fit_laplace, tolerance=1e-3)

    def precision(name: str, mean: float, start: float) -> Any:
        # This prior is the exponential one on the sd. The search starts near its answer.
        prior = lgm.PCPrecision(upper_sd=mean, alpha=math.exp(-1))
        return lgm.Hyperparameter(name, initial=start**-2, lower=0.1, upper=1e8, prior=prior)

    model = lgm.LGM(
        response="successes",
        likelihood=lgm.Binomial("trials"),
        predictor=lgm.Fixed("1 + born + asked")
        + lgm.RW2("f", "cohort", precision("cohort", 0.125, 0.007))
        + lgm.RW2("g", "year", precision("period", 0.125, 0.05))
        + lgm.IID("noise", "year", precision("noise", 0.2, 0.06)),
        panel=("cohort",),
        time="year",
    )
    frame = cells.assign(born=(cells.cohort - 1950) / 30, asked=(cells.year - 2000) / 15)
    return lambda: model.fit(frame, engine="laplace", hyperparameters="integrate")


def kronikas(polls: pd.DataFrame, parties: list[str], day: str, quick: bool) -> Callable[[], Any]:
    """A call that fits kronikas's default model with nutpie."""
    package, path = peer("kronikas"), SCRATCH / "kronikas.csv"
    peer("nutpie")
    sizes = polls.sample_size.fillna(polls.sample_size.median()).astype(int)
    table = polls.assign(date=polls.end, sample_size=sizes)
    table[["date", "pollster", "sample_size", *parties]].to_csv(path, index=False)
    effort = {"num_tune": 60, "num_draws": 40, "num_chains": 1} if quick else {}
    config = package.ModelConfig(
        progressbar=False, sampler_kwargs={"nuts_sampler": "nutpie"}, **effort
    )
    return lambda: package.ElectionForecast(path, day, today=day, config=config).run()
