"""The report of fits by group."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from groundswell.cohorts.describe_groups import pooled_facts
from groundswell.cohorts.groups import GroupFits
from groundswell.errors import account
from groundswell.present.cohorts import GroupPlots
from groundswell.present.cohorts.estimates import PARTS
from groundswell.present.cohorts.findings import cautions, group_changes, group_findings
from groundswell.present.cohorts.groups import MOST_LINES, MOST_ROOMY_PANELS, group_names, surveyed
from groundswell.present.cohorts.subject import Subject
from groundswell.present.figures.words import count, joined, number, plain, prose
from groundswell.present.report.cohort_calls import fit_call
from groundswell.present.report.cohort_sections import together_sections
from groundswell.present.report.cohorts import MODEL_FACTS, SCALES
from groundswell.present.report.page import (
    Page,
    Table,
    Tables,
    method_caveat,
    scale_table,
)
from groundswell.privacy import publishable
from groundswell.store.output import safe_name

_MOST_GROUPS_IN_DETAIL = 4


def group_page(fits: GroupFits, tables: Tables, level: float, colours: Mapping[str, Any]) -> Page:
    """The report of fits by group, from their `tables`."""
    subject, names = Subject.of(fits), group_names(fits)
    known = {**tables, **({"difference": tables["differences"]} if len(fits) > 1 else {})}
    plot = GroupPlots(fits, level=level, colours=colours, tables=known, offscreen=True)
    figures: dict[str, Any] = {"population_trend": plot.population_trend}
    if len(fits) > MOST_LINES:
        figures["ranking"] = plot.ranking
        if len(fits) > MOST_ROOMY_PANELS and len(fits.columns) == 1:
            figures = dict(reversed(figures.items()))  # So many panels are for looking up.
    elif len(fits) > 1 and len(tables["differences"]):
        figures["difference"] = plot.difference
        figures["difference_by_age"] = partial(plot.difference, of="age")
        if len(fits) == 2:
            figures["difference_by_cohort"] = partial(plot.difference, of="cohort")
    if len(fits) <= _MOST_GROUPS_IN_DETAIL:
        for key in fits:
            name = "_".join(map(safe_name, fits.grouping.codes(key)))
            figures[f"trajectories_{name}"] = partial(plot.trajectories, group=key)

    summary, first = tables["summary"], fits.fitted[0]
    if fits.pool:
        facts = pooled_facts(fits.pool)
        data = {name: text for name, text in facts.items() if name not in MODEL_FACTS}
        model, scales = (
            {n: facts[n] for n in MODEL_FACTS},
            scale_table(summary, level, SCALES.format(subject.scale)),
        )
    else:
        data, model = _separate_facts(fits, names)
        named = pd.concat(rows.assign(group=names[k]) for k, rows in fits.split(summary).items())
        scales = scale_table(named, level, SCALES.format(subject.scale), "group")
    misses = _misses(fits, tables["agreement"])
    return Page(
        title=f"{subject.topic}, by {joined(map(plain, fits.grouping.names))}",
        description=subject.asked,
        remark=subject.bare_codes(fits.columns),
        undescribed=subject.undescribed,
        cautions=cautions(fits),
        source=first.tally.outcome.survey,
        standfirst=subject.source,
        warning=prose(fits.misfit or ""),
        findings=group_findings(fits, tables, level),
        figures=figures,
        tables=[_groups(fits, subject, tables, level)],
        sections=together_sections(fits, plot, tables, level),
        data={plain(k): plain(text) for k, text in (data | {"Counted": subject.counted}).items()},
        model={plain(name): plain(text) for name, text in model.items()}
        | method_caveat([first.diagnostics.sampler]),
        check_tables=[*misses, scales],
        check_figures={"agreement": plot.agreement} if misses else {},
        call=fit_call(fits),
    )


def _separate_facts(fits: GroupFits, names: Mapping[Any, str]) -> tuple[dict[str, str], ...]:
    """Those of the data, and those of the model."""
    facts = {names[key]: fit.facts() for key, fit in fits.items()}
    first = next(iter(facts.values()))
    data = {"Counted": "", "Weight": first["Weight"], "In no group": account(fits.ungrouped)}
    if fits.failures:
        data["Not fitted"] = " ".join(
            f"{fits.labels[k]}: {why}" for k, why in fits.failures.items()
        )
    model = {"Model": f"Each group alone; {first['Model']}", "Priors": first["Priors"]}
    for name, about in facts.items():
        rows = f"Rows used: {about['Rows used']}. Dropped: {about['Rows dropped']}."
        data[f"Group: {name}"] = f"{rows} {about.get('Notes', '')}"
        model[f"Draws: {name}"] = about["Draws"]
    return data, model


def _groups(fits: GroupFits, subject: Subject, tables: Tables, level: float) -> Table:
    names, units, rows = group_names(fits), subject.units, []
    splits = group_changes(fits, tables, level)
    for key, trend in surveyed(fits, subject.rows(tables["population_trend"])).items():
        first, last = trend.iloc[[0, -1]].itertuples()
        changes = ["–"] * 3
        if key in splits:
            changes = [units.difference(row, bare=True) for row in splits[key].itertuples()]
        people = number(trend["respondents"].sum(min_count=1), 0)
        rows.append(
            [plain(names[key]), units.estimate(last), *changes, f"{first.year}–{last.year}", people]
        )
    columns = ["Group", "Latest", *list(PARTS.values())[:3], "Years", "People"]
    note = f"{subject.share}, and its change over those years in {units.steps}."
    return Table("By group", note, columns, rows)


def _misses(fits: GroupFits, agreement: pd.DataFrame) -> list[Table]:
    if not len(shown := publishable(agreement).dropna(subset="z")):
        return []
    names, rows = group_names(fits), []
    for key, own in fits.split(shown).items():
        worst, typical = own.loc[own["z"].abs().idxmax()], np.sqrt(np.mean(own["z"] ** 2))
        largest = f"{number(worst['z'], signed=True)} in {worst['year']:.0f}"
        rows.append([plain(names[key]), number(own["year"].nunique(), 0), number(typical), largest])
    note = (
        f"Observed less fitted, in standard errors. Over {count(len(shown), 'figure')}, each for "
        "one group in one survey, the typical miss is "
        f"{np.sqrt(np.mean(shown['z'] ** 2)):.1f}. Chance alone gives up to about 1. Surveys with "
        "very few of a group are left out."
    )
    return [Table("Misses by group", note, ["Group", "Surveys", "Typical", "Largest"], rows)]
