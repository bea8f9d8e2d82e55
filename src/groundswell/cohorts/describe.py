"""A cohort fit in words."""

import textwrap
from collections.abc import Mapping

import numpy as np
import pandas as pd

from groundswell.cohorts.estimates import CohortEstimates
from groundswell.cohorts.modes import LEAST_EFFECT
from groundswell.cohorts.questions import TrendTables
from groundswell.errors import account
from groundswell.privacy import publishable

_TERMS = {"age": "age curve", "surface": "cohort x period surface"}


def facts(fit: CohortEstimates) -> dict[str, str]:
    """What was fitted, to what, and how well it was sampled, under short headings."""
    tally, specification = fit.tally, fit.specification
    terms = ["cohort curve", "period curve", "year noise"]
    terms += [_TERMS[name] for name in specification.extra_terms]
    terms += [f"shifts by {each.column}" for each in tally.adjustments]
    kind = fit.curves.kind
    normal = ["intercept", "slope_cohort", "slope_period"]
    normal += ["shift"] * bool(tally.adjustments) + list(kind.own_priors)
    priors = [f"{n} ~ Exponential(mean {specification.prior(n):.3g})" for n in fit.curves.scales]
    priors += [f"{name} ~ Normal(0, {specification.prior(name):g})" for name in normal]
    if tally.outcome.numeric:
        priors += [f"all but log_noise in units of {kind.unit:.3g}, half the item's sd"]
    noise = {}
    if (sd := fit.curves.values.get("noise_sd")) is not None:
        noise["Noise"] = (
            f"one answer has an sd of {sd.mean():.3g} about its cell's mean"
            if tally.outcome.numeric
            else f"learnt: like that of a sample of {np.median(sd) ** -2:,.0f} people a row"
        )
    scaled = (
        f"{specification.weight}, scaled to each {specification.weighting}'s Kish effective size"
    )
    cohorts = fit._domain[0]
    born = specification.cohort or f"{specification.year} - {specification.age}"
    size = f" ({tally.observations:,} observations before min_cell)" * (specification.min_cell > 1)
    if specification.trials:
        size = f" of {tally.cells.trials.sum():,.0f} trials"
    step = "" if specification.cadence == 1 else f", every {specification.cadence}"
    return {
        "Counted": str(tally.outcome),
        "Model": f"{specification.structure}, {kind.name}: {', '.join(terms)}",
        "Priors": "; ".join(priors),
        **noise,
        "Cohorts": f"{cohorts[0]} to {cohorts[-1]}, from {born}",
        "Years": f"{fit._years[0]} to {fit._years[-1]}{step}",
        **({"Counts": fit._people.describe()} if fit._people.counted else {}),
        "Weight": scaled if specification.weight else "none",
        "Rows used": f"{tally.used:,} of {tally.used + sum(tally.dropped.values()):,}, in "
        f"{len(tally.cells.year):,} cells{size}",
        "Rows dropped": account(tally.dropped),
        **({"Notes": " ".join(fit.notes)} if fit.notes else {}),
        "Draws": f"{fit.curves.draws:,}, seed {specification.seed}; {fit.diagnostics}",
    }


def heading(fit: CohortEstimates) -> str:
    """The item's name, its topic where that says more, and whom an adjusted estimate is for."""
    item, title, whom = fit.specification.item, fit.tally.outcome.title, fit.tally.adjustments.whom
    name = str(item) if title.casefold() == str(item).casefold() else f"{item}: {title}"
    return f"{name} ({whom})" if whom else name


def mode_effect(fit: TrendTables, adjusted: TrendTables) -> str:
    """The change and its split without and with mode, for the answer that mode moves most.

    It is empty if mode moves neither by a point, or by as much of a numeric item's sd.
    """
    splits, outcome = [fit.decompose(), adjusted.decompose()], fit.tally.outcome
    total, within = (
        np.array([split.loc[split["part"] == part, "mean"] for split in splits])
        for part in ("total", "within_cohorts")
    )
    moves = np.abs([within[0] - within[1], total[0] - total[1]]).max(axis=0)
    if moves.max() < LEAST_EFFECT * fit.tally.cells.sd:
        return ""
    most = int(moves.argmax())
    answer = f" in the share answering {outcome.labels[most]}" if outcome.categories else ""
    form = "{:+.2f}" if fit.specification.numeric else "{:+.1f} points"
    size = 1 if fit.specification.numeric else 100
    figures = [form.format(size * each) for each in (*within[:, most], *total[:, most])]
    mode = adjusted.tally.adjustments[-1]
    return (
        "The way that people were interviewed changed, and answers differ with it. Had everyone’s "
        f"{mode.column} been {mode.labels[0]}, the change within cohorts{answer} would be "
        f"{figures[1]}, not {figures[0]}, and the whole change {figures[3]}, not {figures[2]}. "
        f"To fit that, pass adjust={mode.column!r} (--adjust {mode.column})."
    )


def asked_for(tables: Mapping[str, pd.DataFrame]) -> list[str]:
    """The ends of the tables that options such as ``forecast=`` add, under their names."""
    shown = []
    for name, table in tables.items():
        if name == "forecast":
            years = table["year"].unique()
            table = table[table["year"].isin(years[:: -max(len(years) // 4, 1)])]
        elif "year" in table:
            table = table[table["year"] == table["year"].max()]
        if name != "backtest":
            table = (
                publishable(table)
                .drop(columns=["sd", "cohort", "cohorts"], errors="ignore")
                .dropna(axis=1, how="all")
            )
            text = table.to_string(
                index=False,
                float_format="{:.3f}".format,
                formatters={"respondents": "{:.0f}".format},
            )
            shown.append(f"{name.replace('_', ' ').capitalize()}\n{text}")
    return shown


def lay_out(lines: dict[str, str]) -> str:
    """Facts as an aligned, wrapped block of text."""
    wrapper = textwrap.TextWrapper(100, subsequent_indent=" " * 14, break_on_hyphens=False)
    return "\n".join(wrapper.fill(f"{name:<14}{text}") for name, text in lines.items())
