"""Fits by group in words."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from groundswell.cohorts import describe
from groundswell.cohorts.fit import CohortFit
from groundswell.cohorts.grouping import GroupColumns, Key
from groundswell.cohorts.kinds import ANSWER_SD
from groundswell.cohorts.pool import Pool
from groundswell.errors import account, listing
from groundswell.summaries import summarise

_MOST_PRINTED = 60


def pooled_facts(pool: Pool) -> dict[str, str]:
    """What was fitted, to what, and how well it was sampled, under short headings."""
    facts, names = describe.facts(pool.shared), pool.columns.names
    sizes = [cells.respondents.sum() for cells in pool.cells.values()]
    groups = f"{len(sizes):,} by {listing(names)}"
    if not np.isnan(sizes).any():
        groups += f", of {min(sizes):,.0f} to {max(sizes):,.0f} respondents"
    if predicted := [f"({pool.columns.label(key)})" for key in pool if key not in pool.sampled]:
        groups += f". {len(predicted):,} more have no respondents, and are predicted: "
        groups += listing(predicted, 5)
    facts["Model"] += (
        f". The groups are pooled: they share these terms, and each level of {listing(names)} "
        "departs from them, in level and in shape, by learnt amounts"
    )
    if len(names) > 1:
        facts["Model"] += ". Each crossed group also has its own level and trends"
    if (people := next(iter(pool.populations.values()))).counted:
        years = people.covers(pool.shared._years)
        facts |= {"Years": f"{years[0]} to {years[-1]}", "Counts": people.describe()}
    if pool.mode_findings:
        facts["Mode"] = " ".join(pool.mode_findings)
    return {"Groups": groups} | facts


def pooled_text(pool: Pool, title: str, facts: Mapping[str, str], level: float) -> str:
    """What printing pooled groups shows: the latest estimates, the facts and the scales."""
    sizes = {key: cells.respondents.sum() for key, cells in pool.cells.items()}
    largest = set(sorted(pool, key=lambda key: -sizes.get(key, 0))[:_MOST_PRINTED])
    latest = {key: _latest(pool[key], level) for key in pool if key in largest}
    table = pd.DataFrame(latest.values(), [pool.columns.label(key) for key in latest])
    table = table.rename_axis(columns=listing(pool.columns.names)).to_string()
    if len(pool) > len(latest):
        table += f"\nand {len(pool) - len(latest):,} smaller groups"
    scales = pool.shared.summary(level=level).dropna(axis=1).rename_axis(None)
    shown = scales.to_string(float_format="{:.4f}".format, formatters={"ess": "{:.0f}".format})
    return "\n\n".join([title, table, describe.lay_out(dict(facts)), shown])


def _latest(fit: CohortFit, level: float) -> dict[str, str]:
    """A group's size, and its estimates in the last year that it was surveyed."""
    cells, outcome = fit.tally.cells, fit.tally.outcome
    years = np.intersect1d(cells.year, fit._years)
    year = (years if len(years) else fit._years)[-1:]
    found = summarise(fit._population(year, True, False)[0], level)
    # A numeric item gets the decimals that show a hundredth of its sd.
    decimals = max(0, 2 - math.floor(math.log10(fit.curves.kind.unit * ANSWER_SD)))
    shown = (f"{{:,.{decimals}f}}" if fit.specification.numeric else "{:.1%}").format
    people = cells.respondents.sum()
    row = {"respondents": "" if np.isnan(people) else f"{people:,.0f}", "latest": str(year[0])}
    if outcome.categories:
        return row | dict(zip(outcome.labels, map(shown, found["mean"]), strict=True))
    bounds = f"{shown(found['lower'][0])} to {shown(found['upper'][0])}"
    return row | {outcome.labels[-1]: shown(found["mean"][0]), f"{level:.0%} interval": bounds}


def separate_text(
    columns: GroupColumns,
    fits: Mapping[Key, CohortFit],
    failures: Mapping[Key, str],
    ungrouped: Mapping[str, int],
    level: float,
) -> str:
    """What printing groups that were fitted apart shows: each fit in turn."""
    parts = [
        f"== {columns.describe(key)} ==\n{fit.describe(level=level)}" for key, fit in fits.items()
    ]
    facts = {"In no group": account(ungrouped)}
    if failures:
        facts["Not fitted"] = " ".join(
            f"{columns.describe(k)}: {why}" for k, why in failures.items()
        )
    return "\n\n".join([*parts, describe.lay_out(facts)])
