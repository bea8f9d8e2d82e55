"""Posteriors of the default poll model, by NUTS on its PyMC export.

Run ``python -m studies.poll_references`` to compare the default method with the stored references,
or ``python -m studies.poll_references make`` to make them again after a change of model.
"""

import sys
from pathlib import Path

import pandas as pd
from studies.common import show

import groundswell as gs

FOLDER = Path(__file__).resolve().parents[2] / "tests/polls/references"
# In posterior sds for means, and relative for sds. The scales rest on an effective sample of 200.
MEANS, WIDTHS, SCALES = 0.12, 0.15, 0.25


def campaign() -> tuple[pd.DataFrame, str, dict]:
    polls = gs.demo_polls()
    return polls[polls["end"] > "2007-07-01"], "ALP", {"until": "2007-11-24"}


def sparse() -> tuple[pd.DataFrame, str, dict]:
    """Twenty polls, an event and a typing error. With a result as well, NUTS diverges."""
    made = gs.simulate_polls({"A": 30}, polls=20, pollsters=3, days=90)
    polls = made.polls.assign(A=made.polls["A"] + 15 * (made.polls.index == 5))
    return polls, "A", {"events": "2020-03-01"}


CASES = {"campaign": campaign, "sparse": sparse}


def summary(name: str, **more) -> pd.DataFrame:
    """The mean and sd of each scale, each pollster's lean, and the trend on every seventh day."""
    polls, series, options = CASES[name]()
    fit = gs.fit_polls(polls, series, **options, **more)
    parts = {"scale": fit.summary(), "lean": fit.house_effects().set_index("pollster")}
    for part, shared_error in (("opinion", True), ("polled", False)):
        trend = fit.trend(shared_error=shared_error)[::-7]
        parts[part] = trend.set_index(trend["date"].astype(str))
    table = pd.concat(parts, names=["part", "quantity"])[["mean", "sd"]]
    table.attrs["checks"] = str(fit.diagnostics[series])
    return table


def gaps(name: str, **options) -> tuple[float, float, float]:
    """The largest gaps from the reference: in the estimates' means and sds, and in the scales."""
    ours = summary(name, **options)
    nuts = pd.read_csv(FOLDER / f"{name}.csv", index_col=[0, 1], comment="#")
    assert ours.index.equals(nuts.index)
    means = (ours["mean"] - nuts["mean"]).abs() / nuts["sd"]
    widths = (ours["sd"] / nuts["sd"] - 1).abs()
    return means.drop("scale").max(), widths.drop("scale").max(), means["scale"].max()


def make(name: str) -> None:
    table = summary(name, method="nuts", draws=4000)
    text = table.to_csv(float_format="%.5g", lineterminator="\n")
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / f"{name}.csv").write_text(f"# {table.attrs['checks']}\n{text}", "utf-8")


if __name__ == "__main__":
    for case in CASES if sys.argv[1:] == ["make"] else ():
        make(case)
    rows = [[case, *(f"{gap:.3f}" for gap in gaps(case))] for case in CASES]
    limits = [f"means ({MEANS} sd)", f"sds ({WIDTHS})", f"scales ({SCALES} sd)"]
    show(pd.DataFrame(rows, columns=["fit", *limits]))
