"""The regional model against nutpie, and how it and seats scale."""

from functools import partial

import numpy as np
import pandas as pd
from measure import SHARED, Race, duration, markdown, races, timed, verdict
from peers import nuts

import groundswell as gs
from groundswell.polls.regions.country import ANGLE

_STATES = {"region": "state", "national": "US", "votes": "total_votes", "undecided": "rescale"}


def against_nutpie(quick: bool) -> str:
    """The regional model against the same in PyMC and nutpie.

    The 51 states on the eve of 2020. The export is non-centred, has each pollster's lean in each
    state integrated out, and is handed the wild polls' weights. The peer's time is for sampling
    alone, four chains of 1,000 draws on all cores. Ours is for the whole of `fit_polls`.
    """
    polls, results = (
        pd.read_csv(SHARED / f"data/elections/us_states{end}.csv") for end in ("", "_results")
    )
    options = {"results": results[results["date"] < "2020"], "until": "2020-11-03", **_STATES}
    seconds, fit = timed(partial(gs.fit_polls, polls, ["dem", "rep"], **options), 1 if quick else 5)
    scales = list(fit.posterior.scales["dem"])
    run = nuts.sample(fit.to_pymc(), scales, ["polled"], quick, tune=400, target_accept=0.85)
    ours = fit.draws_on(region=fit.regions, shared_error=False).xs("dem", axis=1, level="series")
    theirs = ANGLE.to_percent(run.draws("polled"))
    gap = np.abs(ours.mean() - theirs.mean(axis=0)).max()
    ratios = ours.std() / theirs.std(axis=0)
    notes = (
        f"{run}; our ESS {min(fit.diagnostics['dem'].ess.values()):,.0f}; largest gap {gap:.2f} "
        f"points; our sds are {ratios.min():.2f} to {ratios.max():.2f} times the peer's"
    )
    return races([Race("51 regions, 2,327 polls", seconds, run.seconds, 100, notes)])


def scaling(quick: bool) -> str:
    """Ten times the regions, or the draws, for a fit with its tables and seats.

    Four simulated parties, 15 polls a region, and D'Hondt in each. The target is 15 times as long.
    """

    def work(regions: int, draws: int) -> float:
        made = gs.simulate_regions(regions=regions, polls=15 * regions)
        options = {"region": "region", "national": "National", "votes": "votes", "draws": draws}

        def whole() -> None:
            fit = gs.fit_polls(
                made.polls,
                made.polls.columns[5:],
                results=made.results,
                until=made.election,
                **options,
            )
            fit.seats(made.seats, rule="dhondt").tables()

        return timed(whole, 1)[0]

    regions, draws = (5, 100) if quick else (50, 1000)
    usual = work(regions, draws)
    cases = {
        f"{regions} to {10 * regions} regions": work(10 * regions, draws),
        f"{draws:,} to {10 * draws:,} draws": work(regions, 10 * draws),
    }
    rows = [
        [case, duration(usual), duration(took), f"{took / usual:.1f}", verdict(took < 15 * usual)]
        for case, took in cases.items()
    ]
    return markdown(["Case", "Before", "After", "Times as long", ""], rows)
