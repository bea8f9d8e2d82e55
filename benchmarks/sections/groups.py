"""Pooled groups against mgcv and nutpie."""

import os
import subprocess
from functools import partial
from pathlib import Path

import pandas as pd
from measure import SCRATCH, Race, gss, peer, races, timed
from peers import packages
from studies.groups import CROSSED, DESIGN_ITEMS, against_chain, nuts_chain, with_college

import groundswell as gs


def _fit(item: str, by: list[str], repeats: int, **options: object) -> tuple[float, gs.GroupFits]:
    return timed(partial(gs.fit_cohorts, with_college(gss()), item, by=by, **options), repeats)


def _bam(cells: pd.DataFrame, by: list[str], repeats: int) -> pd.DataFrame:
    given, found = SCRATCH / "group_cells.csv", SCRATCH / "bam.csv"
    cells.to_csv(given, index=False)
    script = Path(packages.__file__).with_name("mgcv_groups.R")
    subprocess.run(
        [packages.rscript(), script, str(repeats), given, found, *by],
        check=True,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    )
    return pd.read_csv(found)


def against_factor_smooths(quick: bool) -> str:
    """Pooled groups by `method="laplace"`, against mgcv's `bam` with factor smooths.

    The GSS by race, college degree and region: 54 groups. The peer has curves in year and cohort,
    year noise, and factor smooths of year and cohort for each column, with `discrete=TRUE`. It
    starts from the cells, and ours from the data frame, ending with 4,000 draws.
    """
    rows = []
    for item in DESIGN_ITEMS[: 1 if quick else None]:
        seconds, fits = _fit(item, CROSSED, 1 if quick else 5, method="laplace")
        cells = fits.cells
        theirs = _bam(cells, CROSSED, 1 if quick else 3)
        gap = (fits.predict(cells)["mean"] - theirs["chance"]).abs().mean()
        rows.append(
            Race(item, seconds, theirs["seconds"][0], 2, f"mean gap {100 * gap:.1f} points")
        )
    return races(rows)


def against_pooled_nuts(quick: bool) -> str:
    """Pooled groups against well-tuned nutpie, in processor time.

    `abany` by race and college degree. The peer's model is `fits.to_pymc()`, in the coordinates
    that suit NUTS. Its time is four times that of one chain of 1,000 draws, without compiling.
    `python -m studies.groups nuts` runs the same race on the 54 groups.
    """
    peer("nutpie")
    chain = partial(nuts_chain, tune=100, draws=100) if quick else nuts_chain
    found = against_chain(with_college(gss()), "abany", CROSSED[:2], chain)
    ours, theirs = found["our lowest ESS"], found["its lowest ESS"]
    notes = f"our ESS {ours:,.0f}, one chain's {theirs:,.0f}"
    return races(
        [Race("6 groups", found["our seconds"], 4 * found["one chain's seconds"], 50, notes)]
    )
