"""The parts of a survey's report that options such as ``forecast=`` add."""

import pandas as pd

from groundswell.cohorts.groups import GroupFits
from groundswell.present.cohorts import CohortPlots, GroupPlots
from groundswell.present.cohorts.estimates import PARTS
from groundswell.present.cohorts.findings import split_in_words
from groundswell.present.cohorts.subject import Subject
from groundswell.present.figures.words import count, interval_name, joined, number, plain
from groundswell.present.report.page import Section, Table, Tables
from groundswell.privacy import publishable


def asked_sections(
    subject: Subject, plot: CohortPlots, tables: Tables, level: float
) -> list[Section]:
    """A section for each of those tables that is among ``tables``."""
    sections = []
    for name, key, title in (
        ("generations", "generation", "Generations"),
        ("age_groups", "ages", "Age groups"),
    ):
        if name in tables:
            text, table = _latest(subject, subject.surveyed(subject.rows(tables[name])), key, title)
            sections.append(Section(title, [text], {name: getattr(plot, name)}, [table]))
    if "forecast" in tables:
        text, table = _forecast(subject, tables["forecast"], level)
        sections.append(Section("Forecast", [text], {"forecast": plot.forecast}, [table]))
    if "backtest" in tables:
        text, table = _backtest(subject, tables["backtest_summary"], level)
        title = "How earlier forecasts would have done"
        sections.append(Section(title, [text], {"backtest": plot.backtest}, [table]))
    return sections


def _latest(subject: Subject, table: pd.DataFrame, key: str, title: str) -> tuple[str, Table]:
    units, rows, now = subject.units, [], []
    for name, path in publishable(table).groupby(key, sort=False):
        first, last = path.iloc[[0, -1]].itertuples()
        ends = (f"{units.estimate(row)} in {row.year}" for row in (first, last))
        rows.append([plain(name), *ends, units.share(last.observed)])
        if last.year == table["year"].max():
            whom = f"at ages {name}" if key == "ages" else f"for {plain(name)}"
            now.append(f"{units.share(last.mean)} {whom}")
    text = f"In {table['year'].max()}, the {subject.quantity} was {joined(now)}."
    note = f"{subject.share}, in the first and the last year that each is of survey age."
    return text, Table(title, note, [key.capitalize(), "First", "Last", "Observed last"], rows)


def _forecast(subject: Subject, table: pd.DataFrame, level: float) -> tuple[str, Table]:
    units, last, outcome = (
        subject.units,
        subject.rows(table).iloc[-1],
        subject.fits[0].tally.outcome,
    )
    text = (
        f"In {last.year:.0f}, the {subject.quantity} is forecast to be "
        f"{units.estimate(last, interval_name(level))}. The forecast follows the young as they "
        "take the place of the old. It cannot foresee changes of mind, which is why the interval "
        "is wide."
    )
    rows = [
        [str(year), *map(units.estimate, answers.itertuples())]
        for year, answers in table.groupby("year")
    ]
    names = list(map(plain, outcome.labels)) if outcome.categories else ["Forecast"]
    note = "Share giving each answer." if outcome.categories else f"{subject.share}."
    return text, Table("By year", note, ["Year", *names], rows)


def _backtest(subject: Subject, summary: pd.DataFrame, level: float) -> tuple[str, Table]:
    units = subject.units
    rows = [
        [
            row.years_ahead.capitalize(),
            number(row.forecasts, 0),
            *map(units.amount, (row.error, row.no_change_error)),
            f"{row.coverage:.0%}",
            units.amount(row.width),
        ]
        for row in summary.itertuples()
    ]
    text = "No later survey was large enough to score."
    for total in summary[-1:].itertuples():
        ours, simple = map(units.amount, (total.error, total.no_change_error))
        verdict = "better than" if total.error < total.no_change_error else "worse than"
        text = (
            f"The model did {'as well as' if ours == simple else verdict} a guess of no change. "
            f"Refitted without its last surveys, it missed them by {ours} on average, and that "
            f"guess by {simple}. Its "
            f"{interval_name(level)}s held {total.coverage:.0%} of "
            f"{count(total.forecasts, 'figure')}. They share one history, so it is a small test."
        )
    columns = ["Years ahead", "Figures", "Average miss", "No change", "Intervals held", "Width"]
    note = "How far the model, and a guess of no change, missed the surveys that were left out."
    return text, Table("Scores", note, columns, rows)


def together_sections(
    fits: GroupFits, plot: GroupPlots, tables: Tables, level: float
) -> list[Section]:
    """All groups together: their trend, the part of their mix, and whatever else was asked for."""
    chosen, subject = fits.specification, Subject.of(fits)
    asked = chosen.generations or chosen.age_groups or chosen.forecast or chosen.backtest
    if "everyone" not in tables and not asked:
        return []
    own = CohortPlots(fits.everyone, level=level, offscreen=True, among="all groups together")
    sections = asked_sections(subject, own, fits.everyone._asked_for(level), level)
    if "everyone" not in tables:
        return sections
    units = subject.units
    last = subject.rows(tables["everyone"]).iloc[-1]
    split = subject.rows(tables["composition"]).set_index("part")
    by, start = joined(map(plain, fits.grouping.names)), split["start"].iloc[0]
    text = [
        f"In {last.year:.0f}, the {subject.quantity} was "
        f"{units.estimate(last, interval_name(level))} in all groups together. Since {start} it "
        f"has moved by {units.difference(split.loc['total'])}.",
        split_in_words(split, units, f"the changing mix of {by}"),
    ]
    if "held_mix" in tables:
        held = units.estimate(subject.rows(tables["held_mix"]).iloc[-1])
        text.append(f"With the mix of {chosen.mix}, it would have been {held}.")
    rows = [[name, units.difference(split.loc[part])] for part, name in PARTS.items()]
    note = f"{subject.share}, from {start} to {last.year:.0f}. The mix is taken first."
    figures = {"everyone": plot.everyone, "composition": plot.composition}
    table = Table("The parts of the change", note, ["Part", "Change"], rows)
    return [Section("All groups together", text, figures, [table]), *sections]
