"""The report of fits by group."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from groundswell.cohorts.describe_groups import pooled_facts
from groundswell.cohorts.groups import GroupFits
from groundswell.errors import account, listing
from groundswell.present.cohorts import GroupPlots
from groundswell.present.cohorts.findings import group_findings
from groundswell.present.cohorts.groups import MOST_LINES, group_names, surveyed
from groundswell.present.cohorts.subject import Subject
from groundswell.present.figures.words import count, number, plain, prose, span
from groundswell.present.report.cohort_calls import fit_call
from groundswell.present.report.cohort_sections import together_sections
from groundswell.present.report.cohorts import MODEL_FACTS, SCALES
from groundswell.present.report.page import (
    Page,
    Section,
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
    return Page(
        title=f"{subject.topic}, by {plain(listing(fits.grouping.names))}",
        description=subject.asked,
        remark=subject.bare_codes(fits.columns),
        source=first.tally.outcome.survey,
        standfirst=subject.source,
        warning=prose(fits.misfit or ""),
        findings=group_findings(fits, tables, level),
        figures=figures,
        tables=[_groups(fits, subject, tables, level)],
        sections=together_sections(fits, plot, tables, level)
        + _agreement(fits, plot, tables["agreement"]),
        data={plain(k): plain(text) for k, text in (data | {"Counted": subject.counted}).items()},
        model={plain(name): plain(text) for name, text in model.items()}
        | method_caveat([first.diagnostics.sampler]),
        check_tables=[scales],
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
    splits = fits.split(subject.rows(tables["decomposition"]))
    for key, trend in surveyed(fits, subject.rows(tables["population_trend"])).items():
        (first, last), split = trend.iloc[[0, -1]].itertuples(), splits[key]
        changes = ["–"] * 3
        if first.year < last.year:
            if (first.year, last.year) != tuple(split.iloc[0][["start", "end"]]):
                split = subject.rows(fits[key].decompose(first.year, last.year, level=level))
            changes = [units.difference(row, bare=True) for row in split.itertuples()]
        people = number(trend["respondents"].sum(min_count=1), 0)
        rows.append(
            [plain(names[key]), units.estimate(last), *changes, span(first.year, last.year), people]
        )
    columns = ["Group", "Latest", "Change", "Within cohorts", "Replacement", "Years", "Respondents"]
    note = f"{subject.share}, and its change over those years in {units.steps}."
    return Table("By group", note, columns, rows)


def _agreement(fits: GroupFits, plot: GroupPlots, agreement: pd.DataFrame) -> list[Section]:
    if not len(shown := publishable(agreement).dropna(subset="z")):
        return []
    names, rows = group_names(fits), []
    for key, own in fits.split(shown).items():
        worst, typical = own.loc[own["z"].abs().idxmax()], np.sqrt(np.mean(own["z"] ** 2))
        largest = f"{number(worst['z'], signed=True)} in {worst['year']:.0f}"
        rows.append([plain(names[key]), number(own["year"].nunique(), 0), number(typical), largest])
    text = (
        f"Over {count(len(shown), 'figure')}, each for one group in one survey, the surveys lie "
        f"{np.sqrt(np.mean(shown['z'] ** 2)):.1f} standard errors from the fit, in root mean "
        "square. Chance alone gives up to about 1."
    )
    note = (
        "Observed less fitted, in standard errors. Surveys with very few of a group are left out."
    )
    table = Table("Misses by group", note, ["Group", "Surveys", "Typical", "Largest"], rows)
    return [Section("The model against the data", [text], {"agreement": plot.agreement}, [table])]
