"""The sizes in polls/tails.py, refitted without each country. Run: python -m studies.poll_settings

Those sizes act mainly on a fit's draws, so each forecast of `studies.world` is fitted once, at its
mode. A Student t then stands in for the draws, which leaves out how parties constrain each other.
The sizes that give the other countries' results the best log score are scored on the country that
was left out. The German states count as one country, and at half weight, as they are so many.
"""

import argparse
import warnings
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import beta, stdtr
from studies.common import show
from studies.world import cases, summary

from groundswell.polls import tails
from groundswell.polls.data import clean, prepare
from groundswell.polls.layout import Layout
from groundswell.polls.model import STEP, SeriesModel
from groundswell.polls.options import resolve
from groundswell.polls.shares import Link
from groundswell.polls.shocks import AtMode, find_shocks

SIZES = [
    *("ERROR_SD", "SIZE_POWER", "THIN_POWER", "NEW_PARTY_ERROR", "RECORD_WEIGHT"),
    *("FUTURE_STEP", "STEP_POWER", "NEW_PARTY_MOVEMENT", "MOST_PULL", "LATE_SWING"),
]
SHIPPED = np.array([getattr(tails, name) for name in SIZES], float)
ANGLE = Link(True)
# Two of a forecast's three parts have 6 degrees of freedom, and their sum has lighter tails.
DEGREES = 8


def parts_of(fitted: AtMode) -> dict:
    """What the sizes act on, for one party."""
    series, layout = fitted.series, fitted.series.layout
    days = np.array([layout.last_seen, layout.last_day])
    polled, error = series.targets(days)
    mean, covariance = fitted.solver.moments(fitted.scales, np.vstack([polled, polled - error]))
    level, _, now, then = mean + series.offset
    variance, fresh = np.diag(covariance), series.error.from_results(days)[1][1]
    squares = (fitted.past_errors[0] ** 2 + fitted.past_errors[1]) / series.error.sd**2
    published = layout.published[series.used]
    return {
        "level": level,
        "then": then,
        "gap": np.nan_to_num(series.last_result - now),
        "swing": level - np.interp(days[0] - tails.LATE_SWING_DAYS, series.knots, fitted.level),
        "left": days[1] - days[0],
        "step": fitted.solver.model.named(fitted.scales)[STEP.name],
        "moves": variance[1] - variance[0],
        "fresh": fresh,
        "known": max(variance[3] - variance[1] + variance[0] - fresh, 0),
        "polls": (published > published[-1] - 365).sum(),
        "new": float(series.new),
        "squares": np.nansum(squares),
        "errors": np.isfinite(squares).sum(),
    }


def forecast_parts(rows: pd.DataFrame, polls: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    rows = rows[rows["series"] != "lead"]
    options = resolve(rows["series"].tolist(), {"until": rows["date"].iloc[0]})
    layout = Layout(prepare(clean(polls, results, options), options), options)
    fitted = find_shocks([SeriesModel(layout, name) for name in options.series])
    parts = pd.DataFrame(map(parts_of, fitted), rows.index)
    return rows.join(parts.assign(**parts[["squares", "errors"]].sum()))


def forecast(sizes: np.ndarray, at: SimpleNamespace) -> tuple[np.ndarray, np.ndarray]:
    """The centre and scale of each result's Student t, as angles."""
    before = tails.error_sd(at.level, at.polls, at.new)
    with patch.dict(vars(tails), zip(SIZES, sizes, strict=True)):
        wider = (tails.error_sd(at.level, at.polls, at.new) / before) ** 2
        weight, squares = tails.RECORD_WEIGHT, at.squares * (SHIPPED[0] / tails.ERROR_SD) ** 2
        record = (weight + squares) / (weight + at.errors)
        faster = tails.future_step(at.step) / at.step * tails.NEW_PARTY_MOVEMENT**at.new
        centre = at.then + at.gap * tails.pull(at.left) + at.swing * tails.late_swing(at.left)
    variance = at.known + at.fresh * wider * record + at.moves * faster**2
    return centre, np.sqrt(variance * (DEGREES - 2) / DEGREES)


def arrays(table: pd.DataFrame) -> SimpleNamespace:
    return SimpleNamespace(**{name: column.to_numpy() for name, column in table.items()})


def best_sizes(table: pd.DataFrame, start: np.ndarray) -> np.ndarray:
    at, result = arrays(table), ANGLE.from_percent(table["result"].to_numpy())
    weights = np.where(at.country == "germany", 0.5, 1)

    def loss(logs: np.ndarray) -> float:
        centre, scale = forecast(np.exp(logs), at)
        misfit = (DEGREES + 1) / 2 * np.log1p(((result - centre) / scale) ** 2 / DEGREES)
        return weights @ (misfit + np.log(scale))

    return np.exp(minimize(loss, np.log(start), method="L-BFGS-B", tol=1e-6).x)


def scored(table: pd.DataFrame, sizes: np.ndarray) -> pd.DataFrame:
    """With the closed form of a Student t's CRPS, turned into points."""
    centre, scale = forecast(sizes, arrays(table))
    result, nu = ANGLE.from_percent(table["result"].to_numpy()), DEGREES
    z, area = (result - centre) / scale, beta(0.5, nu / 2)
    rank, tail = stdtr(nu, z), (1 + z**2 / nu) ** ((1 - nu) / 2)
    crps = z * (2 * rank - 1) + 2 * nu**0.5 / (nu - 1) / area * (tail - beta(0.5, nu - 0.5) / area)
    points = scale * crps * ANGLE.slope((centre + result) / 2)
    return table.assign(our_mean=ANGLE.to_percent(centre), our_rank=rank, our_crps=points)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--keep", type=Path, metavar="FILE", help="a CSV to save and reuse the fits"
    )
    kept = parser.parse_args().keep
    warnings.simplefilter("ignore", UserWarning)
    if kept and kept.exists():
        table = pd.read_csv(kept)
    else:
        table = pd.concat([forecast_parts(*case) for case in cases()]).sort_values("days")
        if kept:
            table.to_csv(kept, index=False)
    table["country"] = table["country"].str.split("_").str[0]
    overall = best_sizes(table, SHIPPED)
    without = {
        c: best_sizes(table[table["country"] != c], overall) for c in table["country"].unique()
    }
    folds = pd.DataFrame(without, SIZES)
    sizes = {"in use": SHIPPED, "best on all": overall, "least": folds.min(axis=1)}
    show(pd.DataFrame(sizes | {"most": folds.max(axis=1)}).round(2).reset_index(names="size"))
    print("With the sizes in use, and then with those chosen without each result's country:\n")
    show(summary(scored(table, SHIPPED)))
    held_out = [scored(own, without[country]) for country, own in table.groupby("country")]
    show(summary(pd.concat(held_out).sort_values("days")))


if __name__ == "__main__":
    main()
