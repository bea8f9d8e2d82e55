"""The regional model against nutpie, and how it and seats scale."""

from functools import partial

import numpy as np
import pandas as pd
from measure import (
    GROUNDSWELL,
    SCRATCH,
    SHARED,
    Race,
    command,
    duration,
    markdown,
    once,
    races,
    timed,
    verdict,
)
from peers import nuts

import groundswell as gs
from groundswell.engine.inference import infer
from groundswell.polls.regions.country import ANGLE
from groundswell.polls.regions.fitting import settle
from groundswell.polls.regions.frame import Frame

_POLLS = SHARED / "data/elections/us_states.csv"
_STATES = {"region": "state", "national": "US", "votes": "total_votes", "undecided": "rescale"}


def _results_to_2016() -> pd.DataFrame:
    return pd.read_csv(SHARED / "data/elections/us_states_results.csv").query("date < '2020'")


def against_nutpie(quick: bool) -> str:
    """The regional model against the same in PyMC and nutpie.

    The 51 states on the eve of 2020. The export is non-centred, has each pollster's lean in each
    state integrated out, and is handed the wild polls' weights. The peer's time is for sampling
    alone, four chains of 1,000 draws on all cores. Ours is for the whole of `fit_polls`.
    """
    options = {"results": _results_to_2016(), "until": "2020-11-03", **_STATES}
    fitting = partial(gs.fit_polls, pd.read_csv(_POLLS), ["dem", "rep"], **options)
    seconds, fit = timed(fitting, 1 if quick else 5)
    scales = list(fit.posterior.scales["dem"])
    run = nuts.sample(fit.to_pymc(), scales, ["polled"], quick, tune=400, target_accept=0.85)
    ess = min(fit.diagnostics["dem"].ess.values())
    notes = f"{run}; our ESS {ess:,.0f}; {_agreement(fit, run)}"
    return races([Race("51 regions, 2,327 polls", seconds, run.seconds, 100, notes)])


def _agreement(fit: gs.RegionalFit, run: nuts.Run) -> str:
    """Our draws of the exported model, before the fit widens the days after the last poll."""
    series = settle(Frame(fit.country), 0).series
    ours = infer(series.model, min_ess=100, seed=0)
    angles = series.changes(ours.coefficients).sum(axis=1).T + series.start + series.carried[1]
    angles += ours.coefficients["swing"].sum(axis=1, keepdims=True)
    shares, theirs = ANGLE.to_percent(angles), ANGLE.to_percent(run.draws("polled"))
    gap = np.abs(shares.mean(axis=0) - theirs.mean(axis=0)).max()
    ratios = shares.std(axis=0) / theirs.std(axis=0)
    apart = max(
        abs(draws.mean() - run.draws(name).mean()) / run.draws(name).std()
        for name, draws in ours.scales.items()
    )
    return (
        f"largest gap {gap:.2f} points in a state and {apart:.2f} sds in a scale; our states' sds "
        f"are {ratios.min():.2f} to {ratios.max():.2f} times the peer's"
    )


def whole_command(quick: bool) -> str:
    """The same election from the command line: the files, the fit and the electoral college.

    The target is a few seconds and under 1 GB.
    """
    _results_to_2016().to_csv(results := SCRATCH / "states.csv", index=False)
    words = [*GROUNDSWELL, "polls", _POLLS, "dem", "rep", "--results", results]
    words += [f"--{name}={value}" for name, value in _STATES.items()]
    words += ["--until=2020-11-03", "--seats=electoral_votes", "--rule=winner-takes-all"]
    seconds, peak = command(words, 1 if quick else 3)
    row = ["51 regions", duration(seconds), f"{peak:,.0f} MB", verdict(seconds < 5 and peak < 1000)]
    return markdown(["Case", "Time", "Peak memory", ""], [row])


def scaling(quick: bool) -> str:
    """Ten times the regions, parties or draws, for a fit with its seats and all their tables.

    Simulated countries with 15 polls a region, and D'Hondt in each. The target is 15 times as long.
    """

    def work(regions: int, parties: int, draws: int) -> float:
        shares = {f"Party {k}": 95 / parties for k in range(parties)}
        made = gs.simulate_regions(shares, regions=regions, polls=15 * regions)
        options = {"region": "region", "national": "National", "votes": "votes", "draws": draws}

        def whole() -> None:
            known = {"results": made.results, "until": made.election}
            fit = gs.fit_polls(made.polls, list(shares), **known, **options)
            fit.seats(made.seats, rule="dhondt").tables()

        return once(whole)[0]

    sizes = {"regions": 5 if quick else 50, "parties": 2, "draws": 100 if quick else 1000}
    usual, rows = min(work(**sizes), work(**sizes)), []
    for name, size in sizes.items():
        took = work(**sizes | {name: 10 * size})
        times = [duration(usual), duration(took), f"{took / usual:.1f}"]
        rows.append([f"{size:,} to {10 * size:,} {name}", *times, verdict(took < 15 * usual)])
    return markdown(["Case", "Before", "After", "Times as long", ""], rows)
