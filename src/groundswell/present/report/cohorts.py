"""The report of a cohort fit."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from groundswell.cohorts.fit import CohortFit
from groundswell.errors import InputError
from groundswell.present.cohorts import CohortPlots
from groundswell.present.cohorts.estimates import PARTS
from groundswell.present.cohorts.findings import cautions, findings
from groundswell.present.cohorts.subject import Subject
from groundswell.present.figures.words import PLAIN, number, plain, prose
from groundswell.present.report.cohort_calls import fit_call
from groundswell.present.report.cohort_sections import asked_sections
from groundswell.present.report.page import (
    Page,
    Table,
    Tables,
    method_caveat,
    scale_table,
)
from groundswell.privacy import publishable

MODEL_FACTS = ("Model", "Priors", "Draws")
SCALES = "How rough each curve is, in {}."
_MOST_DECADES = 13
_OF_EVERY_ANSWER = ("categories", "categories_by_cohort")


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
    width = 10 if tables["trajectories"]["cohort"].nunique() <= _MOST_DECADES else 20
    return Page(
        title=subject.topic,
        description=subject.asked,
        undescribed=subject.undescribed,
        remark=subject.bare_codes(),
        cautions=cautions(fit),
        warning=prose(fit.misfit or ""),
        source=outcome.survey,
        standfirst=subject.source,
        findings=findings(fit, tables, level),
        figures={
            **{name: getattr(plot, name) for name in _OF_EVERY_ANSWER if outcome.categories},
            "trajectories": partial(plot.trajectories, width=width),
            "population_trend": plot.population_trend,
            "replacement": plot.replacement,
            "heatmap": plot.heatmap,
            "trajectories_by_age": partial(plot.trajectories, by="age", width=width),
        },
        tables=[
            *([_answers(subject, tables)] if outcome.categories else []),
            _decades(subject, tables["trajectories"]),
            _years(subject, tables["population_trend"]),
            *([_shifts(subject, tables["shifts"])] if "shifts" in tables else []),
        ],
        sections=asked_sections(subject, plot, tables, level),
        data={name: text for name, text in facts.items() if name not in MODEL_FACTS},
        data_figures={"coverage": plot.coverage} if plot._has_sizes else {},
        model={name: facts[name] for name in MODEL_FACTS}
        | method_caveat([fit.diagnostics.sampler]),
        check_tables=[
            scale_table(tables["summary"].reset_index(), level, SCALES.format(subject.scale))
        ],
        check_figures={
            "effects": plot.effects,
            "predictive_check": plot.predictive_check,
            "residuals": plot.residuals,
            "shrinkage": plot.shrinkage,
            "scales": plot.scales,
        },
        call=fit_call(fit, f"the rows with {among}" if among else "the same data"),
    )


def _decades(subject: Subject, trajectories: pd.DataFrame) -> Table:
    rows = []
    for decade, path in subject.surveyed(subject.rows(trajectories)).groupby("cohort"):
        ends = list(path.iloc[[0, -1]].itertuples())
        people = number(path["respondents"].sum() or None, 0)
        years = f"{ends[0].year}–{ends[1].year}"
        last = f"{years} ({people})" if people != "–" else years
        rows.append([f"{decade}s", *map(subject.units.estimate, ends), last])
    note = f"{subject.share}, in the first and last year that each decade is of survey age."
    note += " Its respondents are in brackets, last." * bool(trajectories["respondents"].sum())
    return Table("By decade of birth", note, ["Born", "First", "Last", "Years"], rows)


def _answers(subject: Subject, tables: Tables) -> Table:
    outcome, units, rows = subject.fits[0].tally.outcome, subject.units, []
    for place, label in enumerate(outcome.labels):
        answer = replace(subject, place=place)
        split, last = answer.rows(tables["decomposition"]), answer.rows(tables["population_trend"])
        changes = (units.difference(row, bare=True) for row in split.itertuples())
        rows.append([plain(label), units.estimate(last.iloc[-1]), *changes])
    start, end = split.iloc[0][["start", "end"]]
    note = f"Each answer’s share, and its change since {start} in percentage points."
    return Table("By answer", note, ["Answer", f"In {end}", *split["part"].map(PARTS)], rows)


def _years(subject: Subject, trend: pd.DataFrame) -> Table:
    units = subject.units
    outcome, trend = subject.fits[0].tally.outcome, publishable(trend[trend["respondents"] != 0])
    if outcome.categories:
        rows = [
            [str(year), *map(units.estimate, answers.itertuples())]
            for year, answers in trend.groupby("year")
        ]
        note = "Estimated share giving each answer."
        return Table("By survey year", note, ["Year", *map(plain, outcome.labels)], rows)
    rows = [
        [str(row.year), units.estimate(row), units.share(row.observed), number(row.respondents, 0)]
        for row in trend.itertuples()
    ]
    note = f"{subject.share}, at all ages together."
    return Table("By survey year", note, ["Year", "Estimate", "Observed", "Respondents"], rows)


def _shifts(subject: Subject, shifts: pd.DataFrame) -> Table:
    adjustments = subject.fits[0].tally.adjustments
    shifts = subject.rows(shifts) if "category" in shifts else shifts
    column = plain(" and ".join(each.column for each in adjustments))
    rows = [
        [plain(f"{each.column}: " * (len(adjustments) > 1) + label), "" if k else "reference"]
        for each in adjustments
        for k, label in enumerate(each.labels)
    ]
    for row, shift in zip(rows, shifts.itertuples(), strict=True):
        row[1] = row[1] or PLAIN.difference(shift)
    note = f"How far each level lies from the reference, in {subject.scale}."
    return Table(f"The adjustment for {column}", note, [column, "Shift"], rows)
