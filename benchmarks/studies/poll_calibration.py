"""Calibration of the whole default poll model. Run: python -m studies.poll_calibration

Three parties' opinion is simulated day by day as docs/poll-model.md describes it, with scales from
their priors, jumps, typing errors, a past result and heavy tails. Each replicate then goes through
`fit_polls` from the table of polls, so every plugged-in step is tested too. The wrong posterior is
that of ``jumps=False, heavy_tails=False``.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from scipy.stats import chisquare
from studies.common import show

import groundswell as gs
from groundswell.polls import model, shocks, tails
from groundswell.polls.shares import Link

NAMES, START = ["A", "B", "C"], np.array([40.0, 30.0, 10.0])
VOTED, SEEN, UNTIL, FIRMS = 100, 400, 480, 5
DATES = pd.date_range("2020-01-01", periods=UNTIL + 1)
ANGLE = Link(True)
ODDS = np.sqrt(START / (100 - START))
ROOT = np.linalg.cholesky(np.where(np.eye(3), 1, -np.outer(ODDS, ODDS)))
WRONG = {"jumps": False, "heavy_tails": False, "method": "laplace"}


def simulate(count: int, rng) -> tuple[pd.DataFrame, pd.DataFrame, np.ndarray, np.ndarray]:
    """Polls, a result, and the (days, parties) polled level and opinion in percent."""

    def normal(*shape):
        return rng.standard_normal((*shape, 3)) @ ROOT.T

    def heavy():
        return np.sqrt((tails.DEGREES - 2) / rng.chisquare(tails.DEGREES))

    scales = (model.STEP, model.CAMPAIGN, model.HOUSE, model.DESIGN_EFFECT, model.EXCESS)
    step, ratio, house, design, excess = (scale.prior.sample(rng, 3) for scale in scales)
    day = np.arange(UNTIL + 1)[:, None]
    busy = ((day > VOTED - 45) & (day <= VOTED + 14)) | (day > UNTIL - 45)
    sd = np.where(day > SEEN, tails.future_step(step) * heavy(), step) * np.where(busy, ratio, 1)
    moves = normal(UNTIL + 1) * sd
    moves[VOTED + 1] += 1.5 * normal()
    for when in np.flatnonzero(rng.random(SEEN) < 1 / shocks.DAYS_BETWEEN_JUMPS):
        moves[when] += rng.choice(shocks.SIZES, 3, p=shocks.CHANCES) * normal()
    level = ANGLE.from_percent(START) + moves.cumsum(axis=0)

    end = np.sort(np.r_[0, VOTED - 1, SEEN, rng.integers(0, SEEN, count - 3)])
    firm, size = rng.integers(0, FIRMS, count), rng.integers(700, 2500, count)
    among = np.exp(-np.abs(end[:, None] - end) / 600) * (firm[:, None] == firm)
    lean = np.linalg.cholesky(among + 1e-9 * np.eye(count)) @ normal(count) * house
    noise = normal(count) * np.sqrt(design * (2500 / size[:, None] + excess**2))
    shares = ANGLE.to_percent(level[end] + lean + noise).round(1)
    shares[:, 0] -= 15 * (rng.random(count) < 0.01)
    polls = pd.DataFrame(shares, columns=NAMES).assign(
        pollster=firm, end=DATES[end], sample_size=size
    )

    in_year = int((end > SEEN - 365).sum())
    error_sd = np.array([tails.error_sd(each, in_year, False) for each in level[SEEN]])
    past = normal() * error_sd
    kept = 0.28
    error = kept * past + np.sqrt(1 - kept**2) * normal() * error_sd * heavy()
    result = level[VOTED] - past
    level += tails.pull(np.maximum(day - SEEN, 0)) * (result - level[SEEN] + error)
    results = pd.DataFrame([ANGLE.to_percent(result)], columns=NAMES).assign(date=DATES[VOTED])
    return polls, results, ANGLE.to_percent(level), ANGLE.to_percent(level - error)


def quantities(polled, opinion) -> dict:
    """From functions that give a day's (..., parties) shares."""
    middle, now, final = polled(250), polled(SEEN), opinion(UNTIL)
    return {
        "polled level, midway": middle[..., 0],
        "polled level, last poll": now[..., 0],
        "polled lead, last poll": now[..., 0] - now[..., 1],
        "change to the last poll": (now - middle)[..., 1],
        "opinion, last poll": opinion(SEEN)[..., 1],
        "large party's result": final[..., 0],
        "small party's result": final[..., 2],
        "lead in the result": final[..., 0] - final[..., 1],
    }


def ranks(count: int, replicates: int, seed: int = 0, **options) -> pd.DataFrame:
    rng, found = np.random.default_rng(seed), []
    while len(found) < replicates:
        polls, results, polled, opinion = simulate(count, rng)
        tables = pd.concat([polls[NAMES], results[NAMES]])
        # Turning down a replicate for its data alone leaves the ranks uniform.
        if tables.min().min() < 1 or tables.sum(axis=1).max() > 98:
            continue
        fit = gs.fit_polls(
            polls, NAMES, results=results, until=DATES[UNTIL], draws=200, seed=rng, **options
        )
        drawn = quantities(
            lambda day, fit=fit: fit.draws_on(DATES[day], shared_error=False).to_numpy(),
            lambda day, fit=fit: fit.draws_on(DATES[day]).to_numpy(),
        )
        true = quantities(polled.__getitem__, opinion.__getitem__)
        found.append({n: ((drawn[n] < true[n]).sum() + rng.random()) / 201 for n in true})
    return pd.DataFrame(found)


def corrected_p(table: pd.DataFrame) -> float:
    counts = [np.histogram(table[name], 10, (0, 1))[0] for name in table]
    return min(1, chisquare(counts, axis=1).pvalue.min() * len(counts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    for count in (80, 10):
        right = ranks(count, arguments.replicates, arguments.seed)
        held = {f"{p:.0%} hold": ((right - 0.5).abs() < p / 2).mean() for p in (0.5, 0.9, 0.99)}
        show(pd.DataFrame(held).round(3).reset_index(names=f"{count} polls"))
        wrong = corrected_p(ranks(count, arguments.replicates, arguments.seed, **WRONG))
        print(
            f"Corrected p {corrected_p(right):.3f}; of the wrong posterior {wrong:.0e}\n",
            flush=True,
        )


if __name__ == "__main__":
    main()
