"""What a cohort fit found, in a few plain sentences."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from groundswell.cohorts.fit import CohortFit
from groundswell.cohorts.groups import GroupFits
from groundswell.present.cohorts.estimates import PARTS
from groundswell.present.cohorts.groups import group_names, surveyed
from groundswell.present.cohorts.subject import Subject
from groundswell.present.figures.words import (
    PROBABILITY,
    Units,
    count,
    fraction,
    interval_name,
    is_clear,
    joined,
    plain,
    prose,
)

# A decade speaks for its generation only if it is this much of the latest survey.
_LEAST_SHARE_OF_SAMPLE = 0.04
# A part whose interval is wider than this share of the change is not given as a fraction.
_VAGUEST_SPLIT = 0.8
_CAUSES = {
    "within_cohorts": "people changing their minds",
    "replacement": "new generations",
}
# A part under this share of the change goes unmentioned in the verdict.
_SLIGHT = 0.05
_MOST_LISTED, _FEW_RESPONDENTS = 4, 30


def findings(fit: CohortFit, tables: Mapping[str, pd.DataFrame], level: float) -> list[str]:
    """The level, the change and its split, and the generations, from the fit's `tables`."""
    subject = Subject.of(fit)
    units, trend = subject.units, subject.surveyed(subject.rows(tables["population_trend"]))
    split = subject.rows(tables["decomposition"]).set_index("part")
    first, last, total = trend.iloc[0], trend.iloc[-1], split.loc["total"]
    sentences = _every_answer(fit, tables["decomposition"]) if fit.tally.outcome.categories else []
    sentences.append(
        f"In {last.year:.0f}, the {subject.quantity} was an estimated "
        f"{units.estimate(last, interval_name(level))}."
    )
    then = f"{units.share(first['mean'])} in {first.year:.0f}"
    if is_clear(total):
        way = "up" if total["mean"] > 0 else "down"
        sentences.append(f"That is {way} {units.size(total)} from {then}.")
    else:
        sentences.append(
            f"That is not clearly different from {then}: a change of {units.difference(total)}."
        )
    sentences[-1] += _turns(trend, units)
    sentences.append(split_in_words(split, units))
    sentences += _generations(subject, subject.rows(tables["trajectories"]))
    if "forecast" in tables:
        ahead = subject.rows(tables["forecast"]).iloc[-1]
        sentences.append(f"The forecast for {ahead.year:.0f} is {units.estimate(ahead)}.")
    return sentences


def _every_answer(fit: CohortFit, splits: pd.DataFrame) -> list[str]:
    """The answers that rose and fell most."""
    outcome, totals = fit.tally.outcome, splits[splits["part"] == "total"].sort_values("mean")
    names = dict(zip(outcome.categories, outcome.labels, strict=True))
    moves = [
        f"“{plain(names[row.category])}” {way} most, by {PROBABILITY.size(row)}"
        for row, way in zip(totals.iloc[[-1, 0]].itertuples(), ("rose", "fell"), strict=True)
        if is_clear(row)
    ]
    period = f"From {totals['start'].iloc[0]} to {totals['end'].iloc[0]}"
    return [f"{period}, {', and '.join(moves) or 'no answer clearly rose or fell'}."]


def split_in_words(split: pd.DataFrame, units: Units, mix: str = "") -> str:
    """Where a change came from, given its rows of `decompose` by ``part``."""
    total, parts = split.loc["total"], split.drop(index="total")
    parts = parts.assign(
        share=parts["mean"] / (total["mean"] or np.nan),
        cause=parts.index.map(_CAUSES | {"composition": mix}),
    ).sort_values("share", ascending=False)
    main, *rest = rows = list(parts.itertuples())
    way = "rise" if total["mean"] > 0 else "fall"
    helping = [row.cause for row in rest if row.share >= _SLIGHT]
    against = [row.cause for row in rest if is_clear(row) and row.share <= -_SLIGHT]
    others = joined(helping or [row.cause for row in rest])
    if not is_clear(total):
        ways = {np.sign(row.mean) for row in rows if is_clear(row)}
        verdict = "Underneath, forces pulled in opposite directions." * (len(ways) > 1)
    elif against:
        verdict = f"All of the {way} came from {joined([main.cause, *helping])}"
        verdict += f", while {joined(against)} pulled the other way."
    elif main.upper - main.lower > _VAGUEST_SPLIT * abs(total["mean"]):
        verdict = f"How the {way} divides between {main.cause} and {others} is uncertain."
    elif main.share > 0.93 and not helping:
        verdict = f"All or nearly all of the {way} came from {main.cause}."
    elif main.share > 0.93:
        verdict = f"Most of the {way} came from {main.cause}, and some from {others}."
    else:
        verdict = f"About {fraction(main.share)} of the {way} came from {main.cause}"
        verdict += f", and the rest from {others}."
    sizes = joined(
        f"{PARTS[row.Index].lower()} {'' if k else 'moved it '}by {units.difference(row)}"
        for k, row in enumerate(rows)
    )
    return f"{verdict} {sizes[0].upper()}{sizes[1:]}.".strip()


def _turns(trend: pd.DataFrame, units: Units) -> str:
    """A high or a low that stands clear of both ends, which the change between them hides."""
    ends, turns = trend.iloc[[0, -1]], []
    high, low = trend.loc[trend["mean"].idxmax()], trend.loc[trend["mean"].idxmin()]
    if high.lower > ends["upper"].max():
        turns.append(f"peaked at {units.estimate(high)} around {high.year:.0f}")
    if low.upper < ends["lower"].min():
        turns.append(f"fell as low as {units.estimate(low)} around {low.year:.0f}")
    return f" In between, it {joined(turns)}." if turns else ""


def _generations(subject: Subject, paths: pd.DataFrame) -> list[str]:
    units, now = subject.units, paths[paths["year"] == paths["year"].max()]
    # Without sample sizes, a decade speaks only if most of its birth years are of survey age.
    whole = now["cohorts"] > now["cohorts"].max() / 2
    large = now["respondents"] >= _LEAST_SHARE_OF_SAMPLE * now["respondents"].sum()
    now = now[large if now["respondents"].sum() else whole]
    if len(now) < 2:
        return []
    old, young = now.iloc[0], now.iloc[-1]
    return [
        f"In {old.year:.0f}, the {'share' if units.symbol else 'average'} was "
        f"{units.estimate(young)} among people born in the {young.cohort:.0f}s, and "
        f"{units.estimate(old)} among those born in the {old.cohort:.0f}s."
    ]


def cautions(result: CohortFit | GroupFits) -> list[str]:
    """What a reader who quotes the findings should know: whom they cover, and how they asked."""
    subject = Subject.of(result)
    first = subject.fits[0]
    sentences = [f"Only rows whose {subject.chosen} are used."] * bool(subject.chosen)
    if unlisted := result.dropped.get("an answer that was not listed"):
        sentences.append(
            "Shares are of the people who gave one of the listed answers. They leave out "
            f"{count(unlisted, 'respondent')} who gave another."
        )
    if as_if := first.tally.adjustments.as_if:
        sentences.append(f"These figures are adjusted, as if everyone’s {as_if}.")
    sentences += [subject.population] * bool(subject.population)
    if isinstance(result, CohortFit):
        modes = result.mode_findings()
    else:
        modes = result.pool.mode_findings if result.pool else list(first.tally.mode_notes)
    return [prose(each) for each in (*sentences, *modes)]


def group_findings(fits: GroupFits, tables: Mapping[str, Any], level: float) -> list[str]:
    """Where the groups stand, the gap between the highest and the lowest, and how they moved."""
    subject = Subject.of(fits)
    names = {key: f"“{plain(name)}”" for key, name in group_names(fits).items()}
    units, trends = subject.units, subject.rows(tables["population_trend"])
    paths = surveyed(fits, trends)
    latest = {key: rows.iloc[-1] for key, rows in paths.items()}
    years = {key: int(row["year"]) for key, row in latest.items()}
    # Countries are often surveyed in different years.
    same = len(set(years.values())) == 1
    when = f"In {max(years.values())}" if same else "In each group’s latest survey"
    codes = sorted(latest, key=lambda key: -latest[key]["mean"])
    shares = [
        f"{units.estimate(latest[code], '' if k else interval_name(level))} for {names[code]}"
        + f" in {years[code]}" * (not same)
        for k, code in enumerate(codes)
    ]
    few = len(codes) <= _MOST_LISTED
    stand = f"was {joined(shares)}" if few else f"ran from {shares[0]} to {shares[-1]}"
    sentences = [f"{when}, the estimated {subject.quantity} {stand}."]
    # The same way round as in the chart and the table of differences.
    pair = [key for key in fits if key in (codes[0], codes[-1])][::-1]
    shared = np.intersect1d(paths[pair[0]]["year"], paths[pair[-1]]["year"])
    if len(pair) > 1 and len(shared):
        gaps = subject.rows(fits.difference(pair[0], pair[1], level=level))
        gaps = gaps[gaps["year"].isin(shared)]
        first, last = gaps.iloc[0], gaps.iloc[-1]
        doubt = "" if is_clear(last) else ", too uncertain to call a difference"
        then = f" in {last.year:.0f}" * (not same)
        sentences.append(
            f"The gap{then}, {names[pair[0]]} minus {names[pair[1]]}, was "
            f"{units.difference(last)}{doubt}."
        )
        if len(gaps) > 1:
            sentences[-1] += f" In {first.year:.0f} it was {units.difference(first)}."
        if len(codes) > 2:
            sentences[-1] += " A gap picked as the widest of several tends to be overstated."
    sentences += _group_moves(subject, group_changes(fits, tables, level), names)
    thin = [
        f"{names[code]} had {count(people, 'respondent')}"
        for code in (codes if few else (codes[0], codes[-1]))
        if (people := latest[code]["respondents"]) < _FEW_RESPONDENTS
    ]
    if thin:
        rest = "other years and on similar groups" if fits.pool else "other years"
        sentences.append(f"{when}, {joined(thin)}. Such estimates rest mostly on {rest}.")
    if fits.failures:
        sentences.append(f"Groups that could not be fitted: {len(fits.failures)}.")
    return sentences


def group_changes(
    fits: GroupFits, tables: Mapping[str, Any], level: float
) -> dict[Any, pd.DataFrame]:
    """Each group's change over its own surveys, by ``part``, if it has more than one."""
    subject, changes = Subject.of(fits), {}
    splits = fits.split(subject.rows(tables["decomposition"]))
    for key, trend in surveyed(fits, subject.rows(tables["population_trend"])).items():
        years, split = tuple(trend["year"].iloc[[0, -1]]), splits[key]
        if years[0] < years[1]:
            if years != tuple(split.iloc[0][["start", "end"]]):
                split = subject.rows(fits[key].decompose(*years, level=level))
            changes[key] = split.set_index("part")
    return changes


def _group_moves(
    subject: Subject, changes: Mapping[Any, pd.DataFrame], names: Mapping[Any, str]
) -> list[str]:
    totals = {key: split.loc["total"] for key, split in changes.items()}
    if not totals:
        return []
    starts = {total["start"] for total in totals.values()}
    since = f"Since {starts.pop():.0f}" if len(starts) == 1 else "Since each group’s first survey"
    if len(totals) <= _MOST_LISTED:
        moves = (f"{subject.units.difference(row)} for {names[k]}" for k, row in totals.items())
        return [f"{since}, the {subject.quantity} has changed by {joined(moves)}."]
    rose = [row["mean"] > 0 for row in totals.values() if is_clear(row)]
    return [
        f"{since}, the {subject.quantity} has clearly risen in {sum(rose) or 'none'} of "
        f"{count(len(totals), 'group')} and clearly fallen in {len(rose) - sum(rose) or 'none'}."
    ]
