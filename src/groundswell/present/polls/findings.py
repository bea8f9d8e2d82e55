"""What a poll fit or a backtest found, in a few plain sentences."""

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
)

RECENT_DAYS = 90
_MOST_NAMED, _FEW_POLLS, _STALE_DAYS = 4, 5, 30


def findings(fit: PollFit, level: float) -> list[str]:
    """Where each series stands, who leads, what has moved, and how far to trust it."""
    latest = fit.latest(level=level).sort_values("mean", ascending=False)
    today, polls = latest["date"].iloc[0], fit.polls
    results = fit.results[fit.results["date"] == today]
    known = {name for name in fit.series if name in results and (results[name] > 0).any()}
    if known:
        return _after_the_vote(fit, latest, known, level)
    stands = [
        f"{plain(row.series)} {'' if k else 'stood '}at "
        + PERCENT.estimate(row, "" if k else interval_name(level))
        for k, row in enumerate(latest[:_MOST_NAMED].itertuples())
    ]
    sentences = [f"On {day(today)}, {joined(stands)}."]
    rivals = [name for name in latest["series"] if name in fit.options.parts]
    if len(rivals) > 1:
        lead, (first, second) = fit.lead(*rivals[:2], level=level), map(plain, rivals[:2])
        sentences.append(
            f"The lead of {first} over {second} was {PERCENT.difference(lead)}, and the chance "
            f"that it was really ahead is {chance(lead['chance'])}."
        )
    sentences += _movement(fit, today, level)
    if len(polls) < _FEW_POLLS:
        sentences.append(f"This rests on only {count(len(polls), 'poll')}.")
    sentences += _staleness(fit, today)
    allowance = "allow" if fit.options.shared_error else "do not allow"
    return [*sentences, f"The intervals {allowance} for error that all pollsters share."]


def _staleness(fit: PollFit, today: pd.Timestamp) -> list[str]:
    """Say where an estimate is carried forward from old polls."""
    polls, stale = fit.polls, today - pd.Timedelta(days=_STALE_DAYS)
    if (last := polls["end"].max()) < stale:
        return [f"The last poll ended {count((today - last).days, 'day')} earlier."]
    ends = {name: polls.loc[polls[name].notna(), "end"].max() for name in fit.series}
    old = [f"{plain(name)} since {day(end)}" for name, end in ends.items() if end < stale]
    return [f"No poll has asked about {joined(old)}."] if old else []


def _movement(fit: PollFit, today: pd.Timestamp, level: float) -> list[str]:
    since = today - pd.Timedelta(days=RECENT_DAYS)
    if since < fit.polls["end"].min():
        return []
    moves = fit.change(since, level=level).sort_values("mean", key=abs, ascending=False)
    clear = [
        f"{plain(row.series)} {'rose' if row.mean > 0 else 'fell'} {PERCENT.size(row)}"
        for row in moves.itertuples()
        if is_clear(row)
    ]
    moved = joined(clear[:_MOST_NAMED]) if clear else "there was no clear change"
    return [f"Over the last {RECENT_DAYS} days, {moved}."]


def _after_the_vote(fit: PollFit, latest: pd.DataFrame, known: set[str], level: float) -> list[str]:
    """A fit that ends on a result has nothing to estimate that day, so say how the polls did."""
    today, shown = latest["date"].iloc[0], latest[:_MOST_NAMED]
    result = fit.results.set_index("date").loc[today]
    voted = [name for name in shown["series"] if name in known]
    shares = [f"{plain(name)} {PERCENT.share(result[name])}" for name in voted]
    sentences = [f"The trend ends at the election of {day(today)}"]
    sentences[0] += f", which gave {joined(shares)}." if shares else "."
    unpolled = (today - fit.polls["end"].max()).days > _STALE_DAYS
    if fit.options.shared_error and voted and not unpolled:
        said = fit.latest(level=level, shared_error=False).set_index("series")
        averages = [
            f"{plain(name)} at "
            + PERCENT.estimate(said.loc[name], "" if k else interval_name(level))
            for k, name in enumerate(voted)
        ]
        sentences.append(f"With hindsight, the average pollster had {joined(averages)}.")
    if rest := [row for row in shown.itertuples() if row.series not in known]:
        stands = joined(f"{plain(row.series)} stood at {PERCENT.estimate(row)}" for row in rest)
        sentences.append(f"With no result to go by, {stands}.")
    return sentences + _movement(fit, today, level) + _staleness(fit, today)
