"""What a cohort fit found, in a few plain sentences."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from groundswell.cohorts.fit import CohortFit
from groundswell.cohorts.groups import GroupFits
from groundswell.errors import listing
from groundswell.present.cohorts.groups import group_names, surveyed
from groundswell.present.cohorts.subject import Subject
from groundswell.present.figures.words import Units, interval_name, is_clear, joined, plain

# A decade speaks for its generation only if it is this much of the latest survey.
_LEAST_SHARE_OF_SAMPLE = 0.04


def findings(fit: CohortFit, tables: Mapping[str, pd.DataFrame], level: float) -> list[str]:
    """The level, the change and its split, and the generations, from the fit's `tables`."""
    subject = Subject.of(fit)
    units, trend = subject.units, subject.rows(tables["population_trend"])
    split = subject.rows(tables["decomposition"]).set_index("part")
    first, last, total = trend.iloc[0], trend.iloc[-1], split.loc["total"]
    sentences = [
        f"In {last.year:.0f}, the share answering {subject.answer} was an estimated "
        f"{units.estimate(last, interval_name(level))}."
    ]
    then = f"{units.share(first['mean'])} in {first.year:.0f}"
    if is_clear(total):
        way = "up" if total["mean"] > 0 else "down"
        sentences.append(f"That is {way} {units.size(total)} from {then}.")
    else:
        sentences.append(
            f"That is not clearly different from {then}: a change of {units.difference(total)}."
        )
    sentences[-1] += _turns(trend, units)
    sentences.append(
        f"Change within birth cohorts contributed {units.difference(split.loc['within_cohorts'])}"
        f", and younger cohorts replacing older ones {units.difference(split.loc['replacement'])}."
    )
    return sentences + _generations(subject.rows(tables["trajectories"]), units) + _adjustment(fit)


def _turns(trend: pd.DataFrame, units: Units) -> str:
    """A high or a low that stands clear of both ends, which the change between them hides."""
    ends, turns = trend.iloc[[0, -1]], []
    high, low = trend.loc[trend["mean"].idxmax()], trend.loc[trend["mean"].idxmin()]
    if high.lower > ends["upper"].max():
        turns.append(f"peaked at {units.estimate(high)} around {high.year:.0f}")
    if low.upper < ends["lower"].min():
        turns.append(f"fell as low as {units.estimate(low)} around {low.year:.0f}")
    return f" In between, it {joined(turns)}." if turns else ""


def _generations(paths: pd.DataFrame, units: Units) -> list[str]:
    now = paths[paths["year"] == paths["year"].max()]
    now = now[now["respondents"] >= _LEAST_SHARE_OF_SAMPLE * now["respondents"].sum()]
    if len(now) < 2:
        return []
    old, young = now.iloc[0], now.iloc[-1]
    return [
        f"In {old.year:.0f} it was {units.estimate(young)} among people born in the "
        f"{young.cohort:.0f}s, and {units.estimate(old)} among those born in the {old.cohort:.0f}s."
    ]


def _adjustment(fit: CohortFit, whole: bool = True) -> list[str]:
    as_if = plain(fit.tally.adjustments.as_if)
    adjusted = [f"These figures are adjusted, as if everyone’s {as_if}."] * bool(as_if)
    return adjusted + [plain(each) for each in fit.mode_findings()] * whole


def group_findings(fits: GroupFits, tables: Mapping[str, Any], level: float) -> list[str]:
    """Where the groups stand, and the gap between the highest and the lowest."""
    subject, names = Subject.of(fits), group_names(fits)
    units, trends = subject.units, subject.rows(tables["population_trend"])
    paths = surveyed(fits, trends)
    year = max(rows["year"].iloc[-1] for rows in paths.values())
    latest = {key: rows.iloc[-1] for key, rows in paths.items() if rows["year"].iloc[-1] == year}
    codes = sorted(latest, key=lambda key: -latest[key]["mean"])
    shares = [
        f"{units.estimate(latest[code], '' if k else interval_name(level))} for "
        + plain(names[code])
        for k, code in enumerate(codes)
    ]
    stand = f"was {joined(shares)}" if len(shares) <= 4 else f"ran from {shares[0]} to {shares[-1]}"
    sentences = [f"In {year}, the estimated share answering {subject.answer} {stand}."]
    if len(codes) > 1:
        gaps = subject.rows(fits.difference(codes[0], codes[-1], level=level))
        since = max(paths[code]["year"].iloc[0] for code in (codes[0], codes[-1]))
        gaps = gaps[gaps["year"].between(since, year)]
        first, last = gaps.iloc[0], gaps.iloc[-1]
        top, bottom = plain(names[codes[0]]), plain(names[codes[-1]])
        doubt = "" if is_clear(last) else ", too uncertain to call a difference"
        sentences.append(f"That puts {top} above {bottom} by {units.size(last)}{doubt}.")
        if len(gaps) > 1:
            side = "above" if first["mean"] >= 0 else "below"
            sentences[-1] += f" In {first.year:.0f} it was {side} by {units.size(first)}."
        if len(codes) > 2:
            sentences[-1] += " A gap picked as the widest of several tends to be overstated."
    if absent := [plain(name) for code, name in names.items() if code not in codes]:
        sentences.append(f"Not surveyed in {year}: {listing(absent, 4)}.")
    if fits.failures:
        sentences.append(f"Groups that could not be fitted: {len(fits.failures)}.")
    return sentences + _adjustment(fits.fitted[0], whole=False)
