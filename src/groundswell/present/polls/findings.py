"""What a poll fit found, in a few plain sentences."""

import re
from collections.abc import Mapping

import pandas as pd

from groundswell.polls.fit import PollFit
from groundswell.present.figures.words import (
    PERCENT,
    chance,
    count,
    day,
    interval_name,
    is_clear,
    joined,
    plain,
    surely,
)

RECENT_DAYS = 90
_MOST_NAMED, _FEW_POLLS, _STALE_DAYS, _FINAL_DAYS = 5, 5, 30, 14
_TWO_PARTY = re.compile(r"2pp|tpp|two.?party", re.IGNORECASE)


def findings(fit: PollFit, tables: Mapping[str, pd.DataFrame], level: float) -> list[str]:
    """Who leads and how surely, what has moved, which firm leans most, and how far to trust it."""
    latest = fit.latest(level=level).dropna(subset="mean").sort_values("mean", ascending=False)
    today, votes = latest["date"].iloc[0], result_and_miss(fit, tables)
    sentences = _result(votes, today) if len(votes) else _leads(fit, latest, level)
    if len(rest := latest[~latest["series"].isin(votes.index)]):
        stands = [
            f"{plain(row.series)} {'' if k else 'stood '}at "
            + PERCENT.estimate(row, "" if k or sentences else interval_name(level))
            for k, row in enumerate(rest[:_MOST_NAMED].itertuples())
        ]
        opening = "With no result to go by" if len(votes) else f"On {day(today)}"
        sentences.append(f"{opening}, {joined(stands)}.")
    sentences += _movement(fit, today, level) + _lean(tables, today)
    if len(fit.polls) < _FEW_POLLS:
        sentences.append(f"This rests on only {count(len(fit.polls), 'poll')}.")
    allowance = "allow" if fit.options.shared_error else "do not allow"
    caveat = [f"The intervals {allowance} for error that all pollsters share."] * bool(len(rest))
    return sentences + _staleness(fit, today) + caveat


def _leads(fit: PollFit, latest: pd.DataFrame, level: float) -> list[str]:
    sentences, names = [], list(latest["series"])
    two_party = [name for name in names if _TWO_PARTY.search(name)]
    rivals = [name for name in names if name in fit.options.parts and name not in two_party]
    for pair in (rivals[:2], two_party[:2]):
        if len(pair) == 2:
            lead, (first, second) = fit.lead(*pair, level=level), map(plain, pair)
            sure = surely(lead["chance"])
            verdict = f"{first} is {sure} ahead." if sure else "It is too close to call."
            sentences.append(
                f"{verdict} The lead of {first} over {second} was "
                f"{PERCENT.difference(lead, interval_name(level))}, and the chance that it is real "
                f"is {chance(lead['chance'])}."
            )
    if len(two_party) == 1:
        odds = fit.above(two_party[0], 50)["chance"]
        sure, name = surely(max(odds, 1 - odds)), plain(two_party[0])
        verdict = f"{sure} {'above' if odds > 0.5 else 'below'}" if sure else "too close to call at"
        sentences.append(f"{name} is {verdict} 50%. The chance that it is above is {chance(odds)}.")
    return sentences


def result_and_miss(fit: PollFit, tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """By series, any ``result`` on the last day, the final ``polls`` and their ``miss``.

    The final polls are the average of each pollster's latest in the two weeks before.
    """
    today = tables["trend"]["date"].max()
    shares = fit.results[fit.results["date"] == today].reindex(columns=list(fit.series)).max()
    polls = tables["residuals"].sort_values("end", kind="stable")
    polls = polls[polls["end"] >= today - pd.Timedelta(days=_FINAL_DAYS)]
    final = polls.groupby(["series", "pollster"], observed=True)["share"].last()
    votes = shares[shares > 0].sort_values(ascending=False).to_frame("result")
    votes["polls"] = final.groupby("series", observed=True).mean().reindex(votes.index)
    return votes.assign(miss=votes["polls"] - votes["result"])


def _result(votes: pd.DataFrame, today: pd.Timestamp) -> list[str]:
    shares = (f"{plain(name)} {PERCENT.share(share)}" for name, share in votes["result"].items())
    sentences = [f"The election of {day(today)} gave {joined(list(shares)[:_MOST_NAMED])}."]
    misses = votes["miss"].dropna().sort_values(key=abs, ascending=False)
    if misses.empty:
        return [*sentences, f"No poll ended in the {_FINAL_DAYS} days before it."]
    worst = joined(
        f"{plain(name)} {PERCENT.amount(miss)} too {'high' if miss > 0 else 'low'}"
        for name, miss in misses[:2].items()
    )
    overall = f"missed by {PERCENT.amount(misses.abs().mean())} on average. They " * (
        len(misses) > 2
    )
    return [*sentences, f"The pollsters’ final polls {overall}had {worst}."]


def _movement(fit: PollFit, today: pd.Timestamp, level: float) -> list[str]:
    sentences = []
    for days, period in ((RECENT_DAYS, f"{RECENT_DAYS} days"), (365, "year")):
        since = today - pd.Timedelta(days=days)
        if since < fit.polls["end"].min():
            break
        moves = fit.change(since, level=level).sort_values("mean", key=abs, ascending=False)
        clear = [row for row in moves.itertuples() if is_clear(row)][:2]
        said = ", then ".join(
            f"{plain(row.series)}’s {'rise' if row.mean > 0 else 'fall'} of {PERCENT.size(row)}"
            for row in clear
        )
        moved = f"the largest clear move was {said}" if said else "nothing clearly moved"
        sentences.append(f"Over the last {period}, {moved}.")
    return [" ".join(sentences)] if sentences else []


def _lean(tables: Mapping[str, pd.DataFrame], today: pd.Timestamp) -> list[str]:
    """The largest clear lean among the pollsters of the last year."""
    polls, leans = tables["residuals"], tables["house_effects"]
    recent = polls.loc[polls["end"] >= today - pd.Timedelta(days=365), "pollster"]
    leans = leans[leans["pollster"].isin(recent)]
    if leans["pollster"].nunique() < 2:
        return []
    for row in leans.sort_values("mean", key=abs, ascending=False).itertuples():
        if is_clear(row):
            way = "higher" if row.mean > 0 else "lower"
            return [
                f"Of the pollsters active in the last year, {plain(row.pollster)} leans most: it "
                f"reads {plain(row.series)} {PERCENT.size(row)} {way} than is usual."
            ]
    return ["No pollster active in the last year clearly leans one way."]


def _staleness(fit: PollFit, today: pd.Timestamp) -> list[str]:
    """Say where an estimate is carried forward from old polls."""
    polls, stale = fit.polls, today - pd.Timedelta(days=_STALE_DAYS)
    if (last := polls["end"].max()) < stale:
        return [f"The last poll ended {count((today - last).days, 'day')} earlier."]
    ends = {
        name: polls.loc[polls[name].notna(), "end"].max() for name in fit.series if name in polls
    }
    old = [f"{plain(name)} since {day(end)}" for name, end in ends.items() if end < stale]
    return [f"No poll has asked about {joined(old)}."] if old else []
