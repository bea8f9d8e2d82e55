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
from groundswell.polls.regions.country import ANGLE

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
    scales = fit.posterior.scales["dem"]
    run = nuts.sample(fit.to_pymc(), list(scales), ["polled"], quick, tune=400, target_accept=0.85)
    ours = fit.draws_on(region=fit.regions, shared_error=False).xs("dem", axis=1, level="series")
    theirs = ANGLE.to_percent(run.draws("polled"))
    gap = np.abs(ours.mean() - theirs.mean(axis=0)).max()
    ratios = ours.std() / theirs.std(axis=0)
    apart = max(abs(v.mean() - run.draws(n).mean()) / run.draws(n).std() for n, v in scales.items())
    notes = (
        f"{run}; our ESS {min(fit.diagnostics['dem'].ess.values()):,.0f}; largest gap {gap:.2f} "
        f"points in a state and {apart:.2f} sds in a scale; our states' sds are "
        f"{ratios.min():.2f} to {ratios.max():.2f} times the peer's"
    )
    return races([Race("51 regions, 2,327 polls", seconds, run.seconds, 100, notes)])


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
