"""What a cohort fit found, in a few plain sentences."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from groundswell.cohorts.fit import CohortFit
from groundswell.cohorts.groups import GroupFits
from groundswell.errors import listing
from groundswell.present.cohorts.groups import group_names, surveyed
from groundswell.present.cohorts.subject import Subject
from groundswell.present.figures.words import (
    PROBABILITY,
    Units,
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
_PARTS = {
    "within_cohorts": "change within birth cohorts",
    "replacement": "the replacement of older cohorts",
    "composition": "the mix",
}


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
    return sentences + _generations(subject.rows(tables["trajectories"]), units) + _adjustment(fit)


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
    causes = _CAUSES | {"composition": mix}
    total, parts = split.loc["total"], split.drop(index="total")
    parts = parts.assign(share=parts["mean"] / (total["mean"] or np.nan)).sort_values(
        "share", ascending=False
    )
    main, rest, way = parts.iloc[0], parts[1:], "rise" if total["mean"] > 0 else "fall"
    cause, others = causes[main.name], joined(map(causes.__getitem__, rest.index))
    sizes = joined(
        f"{units.difference(row)} from {_PARTS[row.Index]}" for row in parts.itertuples()
    )
    against = [causes[row.Index] for row in rest.itertuples() if is_clear(row) and row.share < 0]
    if not is_clear(total):
        ways = {np.sign(row.mean) for row in parts.itertuples() if is_clear(row)}
        verdict = "Underneath, forces pulled in opposite directions." * (len(ways) > 1)
    elif against:
        verdict = (
            f"All of the {way} came from {cause}, while {joined(against)} pulled the other way."
        )
    elif main.upper - main.lower > _VAGUEST_SPLIT * abs(total["mean"]):
        verdict = f"How the {way} divides between {cause} and {others} is uncertain."
    elif main.share > 0.93:
        verdict = f"All or nearly all of the {way} came from {cause}."
    else:
        verdict = f"About {fraction(main.share)} of the {way} came from {cause}"
        verdict += f", and the rest from {others}."
    return f"{verdict} The parts are {sizes}.".strip()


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
    # Without sample sizes, a decade speaks only if all of its birth years are of survey age.
    whole = now["cohorts"] == now["cohorts"].max()
    large = now["respondents"] >= _LEAST_SHARE_OF_SAMPLE * now["respondents"].sum()
    now = now[large if now["respondents"].sum() else whole]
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
    return adjusted + [prose(each) for each in fit.mode_findings()] * whole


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
    sentences = [f"In {year}, the estimated {subject.quantity} {stand}."]
    if len(codes) > 1:
        # The same way round as in the chart and the table of differences.
        other, one = (key for key in fits if key in (codes[0], codes[-1]))
        gaps = subject.rows(fits.difference(one, other, level=level))
        gaps = gaps[gaps["year"].between(max(paths[k]["year"].iloc[0] for k in (one, other)), year)]
        first, last = gaps.iloc[0], gaps.iloc[-1]
        doubt = "" if is_clear(last) else ", too uncertain to call a difference"
        pair = f"{plain(names[one])} minus {plain(names[other])}"
        sentences.append(f"The gap, {pair}, was {units.difference(last)}{doubt}.")
        if len(gaps) > 1:
            sentences[-1] += f" In {first.year:.0f} it was {units.difference(first)}."
        if len(codes) > 2:
            sentences[-1] += " A gap picked as the widest of several tends to be overstated."
    if absent := [plain(name) for code, name in names.items() if code not in codes]:
        sentences.append(f"Not surveyed in {year}: {listing(absent, 4)}.")
    if fits.failures:
        sentences.append(f"Groups that could not be fitted: {len(fits.failures)}.")
    return sentences + _adjustment(fits.fitted[0], whole=False)
