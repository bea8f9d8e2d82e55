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
    prose,
    surely,
)
from groundswell.present.polls.subject import yardstick

RECENT_DAYS = 90
_MOST_NAMED, _FEW_POLLS = 7, 5
_STALE_DAYS, _FINAL_DAYS, _FORECAST_DAYS = 30, 14, 7
TWO_PARTY = re.compile(r"2pp|tpp|two.?party", re.IGNORECASE)


def findings(fit: PollFit, tables: Mapping[str, pd.DataFrame], level: float) -> list[str]:
    """Who leads and how surely, what has moved, and which firm leans most."""
    latest = fit.latest(level=level).dropna(subset="mean").set_index("series", drop=False)
    latest = latest.loc[in_order(fit, latest["mean"])]
    today, votes = latest["date"].iloc[0], result_and_miss(fit, tables)
    sentences = _result(fit, votes, today) if len(votes) else _leads(fit, latest, level)
    if len(rest := latest[~latest["series"].isin(votes.index)]):
        stands = joined(
            f"{plain(row.series)} "
            + PERCENT.estimate(row, "" if k or sentences else interval_name(level))
            for k, row in enumerate(rest[:_MOST_NAMED].itertuples())
        )
        opening = "With no result to go by" if len(votes) else f"For {day(today)}"
        sentences.append(f"{opening}, the estimate is {stands}.")
    return sentences + _withdrawals(fit, today) + _movement(fit, today, level) + _lean(fit, tables)


def cautions(fit: PollFit, tables: Mapping[str, pd.DataFrame]) -> list[str]:
    """How far to trust the findings."""
    today, votes = tables["trend"]["date"].max(), result_and_miss(fit, tables)
    sentences = [prose(note) for note in fit.notes if note.startswith("Only rows")]
    if len(fit.polls) < _FEW_POLLS:
        sentences.append(f"This rests on only {count(len(fit.polls), 'poll')}.")
    if len(votes) < len(fit.latest()):
        allowance = "allow" if fit.options.shared_error else "do not allow"
        sentences += _staleness(fit, today)
        sentences.append(f"The intervals {allowance} for error that all pollsters share.")
    return sentences


def rivals(fit: PollFit) -> list[str]:
    """The series that compete for one vote."""
    return [name for name in fit.options.parts if not TWO_PARTY.search(name)]


def in_order(fit: PollFit, shares: pd.Series) -> list[str]:
    """These series, largest first, with the rivals before two-party shares, sums and the like."""
    parties = rivals(fit)
    return sorted(shares.index, key=lambda name: (name not in parties, -shares[name]))


def _leads(fit: PollFit, latest: pd.DataFrame, level: float) -> list[str]:
    sentences, names, today = [], list(latest["series"]), day(latest["date"].iloc[0])
    two_party = [name for name in names if TWO_PARTY.search(name)]
    for pair in ([name for name in names if name in rivals(fit)][:2], two_party[:2]):
        if len(pair) == 2:
            lead, (first, second) = fit.lead(*pair, level=level), map(plain, pair)
            sure = surely(lead["chance"])
            verdict = f"{first} is {sure} ahead" if sure else "it is too close to call"
            sentences.append(
                f"On {today}, {verdict}. The lead of {first} over {second} is "
                f"{PERCENT.difference(lead, interval_name(level))}, and the chance that {first} "
                f"is really ahead is {chance(lead['chance'])}."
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
    votes = shares[in_order(fit, shares[shares > 0])].to_frame("result")
    votes["polls"] = final.groupby("series", observed=True).mean().reindex(votes.index)
    return votes.assign(miss=votes["polls"] - votes["result"])


def _result(fit: PollFit, votes: pd.DataFrame, today: pd.Timestamp) -> list[str]:
    # A sum of parties, or a two-party share, is no party, and would count their misses twice.
    parties = votes[votes.index.isin(rivals(fit))]
    parties = parties if len(parties) else votes

    def shares(rows: pd.DataFrame) -> str:
        results = rows["result"][:_MOST_NAMED].items()
        return joined(f"{plain(name)} {PERCENT.share(share)}" for name, share in results)

    sentences = [f"The election of {day(today)} gave {shares(parties)}."]
    if len(others := votes.drop(parties.index)):
        sentences[0] += f" That made {shares(others)}."
    misses = parties["miss"].dropna().sort_values(key=abs, ascending=False)
    if misses.empty:
        gap = count((today - fit.polls["end"].max()).days, "day")
        return [*sentences, f"The last poll ended {gap} earlier, too soon to judge the polls by."]
    worst = joined(
        f"{plain(name)} {PERCENT.amount(miss)} too {'high' if miss > 0 else 'low'}"
        for name, miss in misses[:2].items()
    )
    average = f"missed each share by {PERCENT.amount(misses.abs().mean())} on average. They "
    return [*sentences, f"The pollsters’ final polls {average * (len(misses) > 2)}had {worst}."]


def _withdrawals(fit: PollFit, today: pd.Timestamp) -> list[str]:
    gone = sorted((pd.Timestamp(date), name) for name, date in fit.options.withdrawn.items())
    named = [
        f"{plain(name)} {'' if k else 'withdrew '}on {day(date)}"
        for k, (date, name) in enumerate(gone)
        if date < today
    ]
    return [f"{joined(named)}."] if named else []


def _movement(fit: PollFit, today: pd.Timestamp, level: float) -> list[str]:
    sentences, running = [], set(fit.latest()["series"])
    polling = ""
    if _is_forecast(fit, today) and today not in set(fit.results["date"]):
        today, polling = fit.polls["end"].max(), " of polling"
    for days, period in ((RECENT_DAYS, f"{RECENT_DAYS} days"), (365, "year")):
        since = today - pd.Timedelta(days=days)
        if not fit.polls["end"].min() <= since < fit.polls["end"].max():
            continue
        moves = fit.change(since, date=today, level=level)
        moves = moves.sort_values("mean", key=abs, ascending=False)
        late = [plain(name) for name in fit.options.series if name in running - {*moves["series"]}]
        moves = moves[moves["series"].isin(fit.options.series)]
        clear = [row for row in moves.itertuples() if is_clear(row)][:2]
        said = ", then ".join(
            f"{plain(row.series)}’s {'rise' if row.mean > 0 else 'fall'} of {PERCENT.size(row)}"
            for row in clear
        )
        moved = f"the largest clear move was {said}" if said else "nothing clearly moved"
        sentences.append(f"Over the last {period}{polling}, {moved}.")
        if late:
            sentences.append(f"That leaves out {joined(late)}, not yet polled at its start.")
    return [" ".join(sentences)] if sentences else []


def _lean(fit: PollFit, tables: Mapping[str, pd.DataFrame]) -> list[str]:
    """The largest clear lean among the pollsters of the last year."""
    polls, leans = tables["residuals"], tables["house_effects"]
    recent = polls.loc[polls["end"] >= polls["end"].max() - pd.Timedelta(days=365), "pollster"]
    running = set(fit.latest()["series"]) & set(fit.options.series)
    leans = leans[leans["pollster"].isin(recent) & leans["series"].isin(running)]
    if leans["pollster"].nunique() < 2:
        return []
    for row in leans.sort_values("mean", key=abs, ascending=False).itertuples():
        if is_clear(row):
            way = "higher" if row.mean > 0 else "lower"
            return [
                f"Of the pollsters active in the last year, {plain(row.pollster)} leans most: it "
                f"reads {plain(row.series)} {PERCENT.size(row)} {way} than {yardstick(fit)}."
            ]
    return ["No pollster active in the last year clearly leans one way."]


def _is_forecast(fit: PollFit, today: pd.Timestamp) -> bool:
    return bool((today - fit.polls["end"].max()).days > _FORECAST_DAYS)


def _staleness(fit: PollFit, today: pd.Timestamp) -> list[str]:
    """Say where an estimate is carried forward from old polls."""
    polls, stale = fit.polls, today - pd.Timedelta(days=_STALE_DAYS)
    if _is_forecast(fit, today):
        last = polls["end"].max()
        ahead = count((today - last).days, "day")
        return [f"This is a forecast: the last poll ended on {day(last)}, {ahead} earlier."]
    ends = {
        name: polls.loc[polls[name].notna(), "end"].max()
        for name in fit.latest()["series"]
        if name in polls
    }
    old = [f"{plain(name)} since {day(end)}" for name, end in ends.items() if end < stale]
    return [f"No poll has asked about {joined(old)}."] if old else []
