"""The reports of a cohort fit and of fits by group."""

import zlib
from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from groundswell.cohorts.fit import CohortFit
from groundswell.cohorts.groups import GroupFits
from groundswell.cohorts.specification import PRIORS, Specification
from groundswell.errors import InputError, account
from groundswell.present.cohorts import CohortPlots, GroupPlots
from groundswell.present.cohorts.findings import findings, group_findings
from groundswell.present.cohorts.subject import Subject, group_names
from groundswell.present.figures.words import PLAIN, number, plain, span
from groundswell.present.report.cohort_sections import asked_sections
from groundswell.present.report.page import (
    Page,
    Table,
    Tables,
    method_caveat,
    python_call,
    scale_table,
)
from groundswell.privacy import publishable
from groundswell.store.output import safe_name

_MODEL_FACTS = ("Model", "Priors", "Draws")
_SCALES = "How rough each curve is, in log odds."
_MOST_GROUPS_IN_DETAIL = 4


def fit_page(
    fit: CohortFit, tables: Tables, level: float, colours: Mapping[str, Any], among: str = ""
) -> Page:
    """One fit's report, from its `tables`."""
    subject, outcome = Subject.of(fit, among=among), fit.tally.outcome
    if colours and not outcome.categories:
        raise InputError(
            "Colours are for parties, groups or ordered answers, and this fit has none. "
            "Leave them out."
        )
    plot = CohortPlots(
        fit, among=among, level=level, colours=colours, tables=tables, offscreen=True
    )
    facts = {name: plain(text) for name, text in fit.facts().items()}
    facts["Counted"] = subject.counted
    return Page(
        title=subject.topic,
        standfirst=subject.source,
        findings=findings(fit, tables, level),
        figures={
            "trajectories": plot.trajectories,
            "population_trend": plot.population_trend,
            **({"categories": plot.categories} if outcome.categories else {}),
            "replacement": plot.replacement,
            "heatmap": plot.heatmap,
            "trajectories_by_age": partial(plot.trajectories, by="age"),
            "effects": plot.effects,
        },
        tables=[
            _decades(subject, tables["trajectories"]),
            _years(subject, tables["population_trend"]),
            *([_shifts(fit, tables["shifts"])] if "shifts" in tables else []),
        ],
        sections=asked_sections(subject, plot, tables, level),
        data={name: text for name, text in facts.items() if name not in _MODEL_FACTS},
        data_figures={"coverage": plot.coverage},
        model={name: facts[name] for name in _MODEL_FACTS}
        | method_caveat([fit.diagnostics.sampler]),
        check_tables=[scale_table(tables["summary"].reset_index(), level, _SCALES)],
        check_figures={
            "predictive_check": plot.predictive_check,
            "residuals": plot.residuals,
            "shrinkage": plot.shrinkage,
            "scales": plot.scales,
        },
        call=_call(fit.specification, f"the rows with {among}" if among else "the same data"),
    )


def group_page(fits: GroupFits, tables: Tables, level: float, colours: Mapping[str, Any]) -> Page:
    """The report of fits by group, from their `tables`."""
    subject, names = Subject.of(fits), group_names(fits)
    known = {**tables, **({"difference": tables["differences"]} if len(fits) > 1 else {})}
    plot = GroupPlots(fits, level=level, colours=colours, tables=known, offscreen=True)
    figures: dict[str, Any] = {"population_trend": plot.population_trend}
    if len(fits) > 1 and len(tables["differences"]):
        figures["difference"] = plot.difference
    if len(fits) <= _MOST_GROUPS_IN_DETAIL:
        for code in fits:
            figures[f"trajectories_{safe_name(code)}"] = partial(plot.trajectories, group=code)

    facts = {code: fit.facts() for code, fit in fits.items()}
    code, first = next(iter(fits.items()))
    data = {"Counted": subject.counted, "Weight": facts[code]["Weight"]}
    data["In no group"] = account(fits.ungrouped)
    if fits.failures:
        data["Not fitted"] = " ".join(
            f"{fits.labels[c]}: {why}" for c, why in fits.failures.items()
        )
    for each, about in facts.items():
        rows = f"Rows used: {about['Rows used']}. Dropped: {about['Rows dropped']}."
        data[f"Group: {names[each]}"] = f"{rows} {about.get('Notes', '')}"
    draws = {f"Draws: {plain(names[each])}": about["Draws"] for each, about in facts.items()}
    summary = tables["summary"]
    summary = summary.iloc[:, 1:].assign(group=summary.iloc[:, 0].map(names))
    # Each group's seed is the user's plus a checksum of its code.
    seed = first.specification.seed - zlib.crc32(str(code).encode())
    return Page(
        title=f"{subject.topic}, by {plain(fits.by)}",
        standfirst=subject.source,
        findings=group_findings(fits, tables, level),
        figures=figures,
        tables=[_groups(subject, names, tables)],
        data={plain(name): plain(text) for name, text in data.items()},
        model={
            "Model": f"Each group alone; {facts[code]['Model']}",
            "Priors": facts[code]["Priors"],
        }
        | draws
        | method_caveat([first.diagnostics.sampler]),
        check_tables=[scale_table(summary, level, _SCALES, "group")],
        call=_call(first.specification, "the same data", by=fits.by, seed=seed),
    )


def _decades(subject: Subject, trajectories: pd.DataFrame) -> Table:
    rows = []
    for decade, path in subject.rows(trajectories).groupby("cohort"):
        ends = (
            subject.units.estimate(r).replace(" (", f" in {r.year} (")
            for r in path.iloc[[0, -1]].itertuples()
        )
        rows.append([f"{decade}s", *ends, number(path["respondents"].sum(), 0)])
    note = f"{subject.share}, in the first and last year that each decade is of survey age."
    return Table("By decade of birth", note, ["Born", "First", "Last", "Respondents"], rows)


def _years(subject: Subject, trend: pd.DataFrame) -> Table:
    units = subject.units
    outcome, trend = subject.fits[0].tally.outcome, publishable(trend[trend["respondents"] > 0])
    if outcome.categories:
        rows = [
            [str(year), *map(units.estimate, answers.itertuples())]
            for year, answers in trend.groupby("year")
        ]
        note = "Estimated share of the population giving each answer."
        return Table("By survey year", note, ["Year", *map(plain, outcome.labels)], rows)
    rows = [
        [str(row.year), units.estimate(row), units.share(row.observed), number(row.respondents, 0)]
        for row in trend.itertuples()
    ]
    note = f"{subject.share}, in the whole population."
    return Table("By survey year", note, ["Year", "Estimate", "Observed", "Respondents"], rows)


def _shifts(fit: CohortFit, shifts: pd.DataFrame) -> Table:
    adjustments = fit.tally.adjustments
    column = plain(" and ".join(each.column for each in adjustments))
    rows = [
        [plain(f"{each.column}: " * (len(adjustments) > 1) + label), "" if k else "reference"]
        for each in adjustments
        for k, label in enumerate(each.labels)
    ]
    for row, shift in zip(rows, shifts.itertuples(), strict=True):
        row[1] = row[1] or PLAIN.difference(shift)
    note = "How far each level lies from the reference, in log odds."
    return Table(f"The adjustment for {column}", note, [column, "Shift"], rows)


def _groups(subject: Subject, names: Mapping[Any, str], tables: Tables) -> Table:
    trends, splits = (subject.rows(tables[name]) for name in ("population_trend", "decomposition"))
    rows = []
    for code, name in names.items():
        trend, split = (table[table.iloc[:, 0] == code] for table in (trends, splits))
        first, last = trend.iloc[[0, -1]].itertuples()
        changes = (subject.units.difference(row, bare=True) for row in split.itertuples())
        rows.append(
            [plain(name), span(first.year, last.year), subject.units.estimate(last), *changes]
        )
    columns = ["Group", "Years", "Latest", "Change", "Within cohorts", "Replacement"]
    note = f"{subject.share}, and its change over those years in percentage points."
    return Table("By group", note, columns, rows, 2)


def _call(specification: Specification, rows: str, **more: Any) -> str:
    usual = vars(Specification(item=specification.item))
    options = vars(specification) | more
    options["priors"] = {k: v for k, v in specification.priors.items() if v != PRIORS[k]}
    if not options["weight"] and not specification.published:
        options["weight"] = False
    call = python_call("fit_cohorts", ["survey", repr(specification.item)], options, usual)
    return f"import groundswell as gs\n\n# survey holds {rows}, as from gs.read_survey.\n{call}"
