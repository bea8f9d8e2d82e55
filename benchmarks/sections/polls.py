"""Poll models against PyMC and kronikas, and on long series."""

import contextlib
import io
import sys
from functools import partial

import elections
from measure import (
    Race,
    command,
    duration,
    markdown,
    once,
    poll_file,
    races,
    timed,
    verdict,
)
from peers import nuts, packages

import groundswell as gs

_SWEDISH = ["M", "L", "C", "KD", "S", "V", "MP", "SD"]


def against_palmer(quick: bool) -> str:
    """The classic walk and GP against PyMC and nutpie.

    Labor's two-party vote, to October 2023. The post has a centred walk and a latent GP.
    Reformulated for speed, the walk is non-centred and the GP's trend is integrated out. The peer's
    time is for sampling alone, four chains of 1,000 draws on all cores. The gap is between the two
    posterior means on the polls' days. The target of 100 is for the post's models; the
    reformulated ones are held to the 2 that we ask against any peer.
    """
    polls = gs.read_polls(poll_file("australia_to_oct_2023")).dropna(subset="ALP_2pp")
    rows = []
    for trend, build, judged, kept in (
        ("walk", nuts.walk_model, ["trend"], []),
        ("gp", nuts.gp_model, ["length", "amplitude"], ["trend"]),
    ):
        fit_it = partial(gs.fit_polls, polls, "ALP_2pp", preset="classic", trend=trend)
        seconds, fit = timed(fit_it, 1 if quick else 9)
        ours = fit.trend().set_index("date")["mean"][nuts.poll_days(polls)].to_numpy()
        for form, tuned, tune in (("as in the post", False, 1000), ("reformulated", True, 400)):
            run = nuts.sample(build(polls, "ALP_2pp", tuned), judged, kept, quick, tune=tune)
            notes = f"{run}; mean gap {abs(ours - run.draws('trend').mean(0)).mean():.2f} points"
            rows.append(Race(f"{trend}, {form}", seconds, run.seconds, 2 if tuned else 100, notes))
    return races(rows)


def against_kronikas(quick: bool) -> str:
    """The default poll model against kronikas with nutpie.

    Labor, the Coalition, the Greens and all others, from 2022 to 2025. kronikas has its default
    settings, and its time includes compiling. The models differ, so their estimates agree only
    roughly. The backtest is that of elections.py, with its baselines and next-poll scores.
    """
    polls, parties = gs.read_polls(poll_file("australia_2022_2025")), ["ALP", "LNP", "GRN"]
    polls = polls.dropna(subset=parties).assign(rest=100 - polls[parties].sum(axis=1))
    parties, day = [*parties, "rest"], "2025-05-03"
    theirs, result = once(packages.kronikas(polls, parties, day, quick))
    seconds, fit = timed(partial(gs.fit_polls, polls, parties, until=day), 1 if quick else 5)
    ours = fit.latest().set_index("series")["mean"]
    both = [
        f"{each.name} {ours[each.name]:.1f} / {each.mean:.1f}" for each in result.today_estimates
    ]
    rows = [Race("four parties", seconds, theirs, 200, f"ours / peer's: {', '.join(both)}")]
    if not quick:
        with contextlib.redirect_stdout(io.StringIO()):
            seconds, _ = once(lambda: elections.elections("laplace"))
        rows.append(Race("our 20-election backtest / its one fit", seconds, theirs, 1, "aim: 2"))
    return races(rows)


def scaling(quick: bool) -> str:
    """Long series of polls.

    Default settings, from the data frame. Peak memory is that of a fresh process that reads the
    file, fits it and makes the daily table.
    """
    polls, repeats = gs.read_polls(poll_file("us_approval_trump")), 1 if quick else 3
    seconds = {
        name: timed(partial(gs.fit_polls, each, "approve"), repeats)[0]
        for name, each in {
            "all": polls,
            "the first 690": polls[:690],
            "every tenth": polls[::10],
        }.items()
    }
    whole = seconds.pop("all")
    growth = [
        [
            name,
            duration(part),
            duration(whole),
            f"{whole / part:.1f}",
            15,
            verdict(whole <= 15 * part),
        ]
        for name, part in seconds.items()
    ]
    memory = []
    for name, series in (("us_approval_trump", ["approve", "disapprove"]), ("sweden", _SWEDISH)):
        series = series[:1] if quick else series
        reading = f"gs.read_polls({str(poll_file(name))!r})"
        script = f"import groundswell as gs; gs.fit_polls({reading}, {series}).trend()"
        taken, peak = command([sys.executable, "-c", script], 1)
        memory.append(
            [name, len(series), duration(taken), f"{peak:.0f}", 1000, verdict(peak < 1000)]
        )
    return "\n".join(
        [
            markdown(
                ["US approval polls", "Time", "All 6,903", "Times as long", "Limit", ""], growth
            ),
            markdown(["File", "Series", "Time", "Peak MB", "Limit", ""], memory),
        ]
    )


def growth(quick: bool) -> str:
    """Ten times the pollsters, parties or draws, and the history of a fit.

    Simulated polls over two years, to the fit and all its tables. Parties have 4,000 draws each.
    """

    def seconds(parties: int = 1, draws: int = 4000, **sizes: int) -> float:
        shares = {f"Party {k}": 60 / parties for k in range(parties)}
        polls = gs.simulate_polls(shares, **sizes).polls
        fit_it = partial(gs.fit_polls, polls, list(shares), draws=draws)
        return timed(lambda: fit_it().tables(), 1 if quick else 2)[0]

    pairs = {
        "50 to 500 pollsters": [seconds(polls=5000, pollsters=n) for n in (50, 500)],
        "with 500 to 5,000 polls": [seconds(polls=10 * n, pollsters=n) for n in (50, 500)],
        "3 to 30 parties": [seconds(parties) for parties in (3, 30)],
        "4,000 to 40,000 draws": [seconds(3, draws) for draws in (4000, 40_000)],
    }
    rows = [
        [
            name,
            duration(small),
            duration(large),
            f"{large / small:.1f}",
            verdict(large <= 15 * small),
        ]
        for name, (small, large) in pairs.items()
    ]
    one, fit = timed(partial(gs.fit_polls, gs.simulate_polls().polls, ["Red", "Blue", "Green"]), 1)
    taken, table = once(fit.history)
    refits = one * table["date"].nunique()
    return "\n".join(
        [
            markdown(["Change", "From", "To", "Times as long", "Within 15"], rows),
            markdown(
                ["history()", "A refit a day", "Times as fast"],
                [[duration(taken), duration(refits), f"{refits / taken:.0f}"]],
            ),
        ]
    )
