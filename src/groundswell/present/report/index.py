"""A batch's index page, its small multiples, and each fit's report."""

import os
import re
from collections import Counter
from dataclasses import replace
from functools import partial
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd

from groundswell.batch.result import Batch, Entry
from groundswell.errors import InputError
from groundswell.present.cohorts.multiples import Glance, draw_glances, glance
from groundswell.present.cohorts.subject import Subject
from groundswell.present.figures.words import count, interval_name, is_clear, number, plain
from groundswell.present.report.folder import given_words, write_results
from groundswell.present.report.page import Page, Table
from groundswell.progress import progress
from groundswell.store.folder import intact_record, staged_folder
from groundswell.summaries import LEVEL

_PER_SHEET, _MOST_SHEETS = 18, 6


def write_index(
    batch: Batch,
    folder: str | os.PathLike[str] | None = None,
    *,
    level: float = LEVEL,
    format: str = "png",
    title: str | None = None,
    description: str | None = None,
    source: str | None = None,
    command: str | None = None,
    reports: bool = True,
) -> None:
    """Write ``index.html``, the small multiples, and each fit's report and figures.

    Parameters
    ----------
    folder
        By default the batch's own, where each report lies beside its ``fit.nc``.
    title, description, source
        Your own words for the index, as in `write_report`. The reports take the source too.
    reports
        False writes the index alone, with links to the reports that are already there.
    """
    if not len(batch):
        raise InputError("This batch has no fit, so there is nothing to report.")
    target = Path(batch.folder if folder is None else folder).expanduser()
    entries = [entry for entry in batch.entries if entry.error is None]
    words, glances, changes = given_words(title, description, source, command), [], []
    # One fit is in memory at a time.
    for entry in progress(entries, "reports"):
        fit, own = batch[entry.name], target / entry.folder
        if reports:
            options: Any = {"level": level, "format": format, "source": source, "command": command}
            write_results(fit, own, among=_group(entry), redraw=target == batch.folder, **options)
        link = quote(f"{entry.folder}/report.html") if (own / "report.html").is_file() else None
        glances.append(replace(glance(_name(entry), fit, level), link=link))
        split = Subject.of(fit).rows(fit.decompose(level=level))
        changes.append(split[split["part"] == "total"].iloc[0])
    page = _page(batch, glances, changes, level)
    about = {"index": format, "report": {"level": level, "format": format, **words}}
    with staged_folder(target, about, keep=["batch.csv"]) as stage:
        (stage / "index.html").write_text(page.render(level, words, stage, format), "utf-8")
    reported = [entry for entry, each in zip(entries, glances, strict=True) if each.link]
    for entry in reported:
        _link_up(target, entry, reported)


def _link_up(batch: Path, entry: Entry, reported: list[Entry]) -> None:
    """Link a report to the index, and to its item's other reports. Only now are they all known."""
    folder, up = batch / entry.folder, "../" * len(entry.folder.split("/"))
    links = [f'<a href="{up}index.html">← All questions</a>']
    for sister in (each for each in reported if each.item == entry.item):
        name, address = (
            escape(_group(sister) or "Everyone"),
            quote(f"{up}{sister.folder}/report.html"),
        )
        links.append(f"<b>{name}</b>" if sister is entry else f'<a href="{address}">{name}</a>')
    nav = f'<nav class="batch">{"".join(links if len(links) > 2 else links[:1])}</nav>'
    text = (folder / "report.html").read_text("utf-8")
    # A folder in which the user has changed anything is left as it is.
    if nav not in text and intact_record(folder):
        with staged_folder(folder, keep=["*"]) as stage:
            linked = re.sub('<nav class="batch">.*?</nav>', lambda _: nav, text, count=1)
            (stage / "report.html").write_text(linked, "utf-8")


def _group(entry: Entry) -> str:
    return "" if entry.by is None else f"{plain(entry.by)}: {plain(entry.label)}"


def _name(entry: Entry) -> str:
    topic = entry.figures.get("title") or entry.item
    # The name in the batch tells apart two codings of one question.
    item = entry.item if topic == entry.item else f"{topic} [{entry.item}]"
    return ", ".join(filter(None, [plain(item), _group(entry)]))


def _page(batch: Batch, glances: list[Glance], changes: list[Any], level: float) -> Page:
    entries = [entry for entry in batch.entries if entry.error is None]
    shown = glances
    if len(glances) > _PER_SHEET * _MOST_SHEETS:
        overall = [each for each, entry in zip(glances, entries, strict=True) if entry.by is None]
        shown = (overall or glances)[: _PER_SHEET * _MOST_SHEETS]
    figures: dict[str, Any] = {
        "small_multiples" + f"_{k // _PER_SHEET + 1}" * bool(k): partial(
            draw_glances, shown[k : k + _PER_SHEET], level=level, offscreen=True
        )
        for k in range(0, len(shown), _PER_SHEET)
    }
    results = [
        [
            each.name,
            each.answer,
            each.units.estimate(each.trend.iloc[-1]),
            each.units.difference(change, bare=True),
            f"{change['start']}–{change['end']}",
        ]
        for each, change in zip(glances, changes, strict=True)
    ]
    digits = {"rows_used": 0, "rows_dropped": 0, "min_ess": 0, "pareto_k": 2}
    checks = [[_name(e), *(number(e.figures.get(k), digits[k]) for k in digits)] for e in entries]
    data = {
        f"Item: {plain(e.item)}": each.counted for e, each in zip(entries, glances, strict=True)
    }
    weights = dict.fromkeys(plain(entry.figures.get("weight") or "none") for entry in entries)
    data["Weight"] = ", ".join(weights)
    data |= {f"Not fitted: {plain(name)}": plain(why) for name, why in batch.failures.items()}
    partly = f" The charts show {len(shown)} of them." * (len(shown) < len(glances))
    items = count(len({entry.item for entry in entries}), "question")
    return Page(
        title=f"How opinion has moved on {items}",
        standfirst=f"{count(len(entries), 'fit')} by year of birth and survey year.{partly}",
        findings=_findings(glances, changes, len(batch.failures), level),
        figures=figures,
        tables=[
            Table(
                "Every fit",
                "The share giving the answer in the last year, and its change in points.",
                ["Fit", "Answer", "Latest", "Change", "Years"],
                results,
                2,
                [each.link for each in glances],
            )
        ],
        data=data,
        check_tables=[
            Table(
                "Rows and sampling",
                "ESS is the lowest effective number of draws. A Pareto k under 0.7 is sound.",
                ["Fit", "Rows used", "Rows dropped", "ESS", "Pareto k"],
                checks,
            )
        ],
    )


def _findings(
    glances: list[Glance], changes: list[pd.Series], failed: int, level: float
) -> list[str]:
    ways = Counter(("rose" if c["mean"] > 0 else "fell") if is_clear(c) else "" for c in changes)
    most, change = max(zip(glances, changes, strict=True), key=lambda pair: abs(pair[1]["mean"]))
    return [
        f"Between the first survey and the last, the share giving the answer counted clearly rose "
        f"in {ways['rose']} of {count(len(changes), 'fit')} and clearly fell in {ways['fell']}.",
        f"The largest move was in {most.name} ({most.answer}): "
        f"{most.units.difference(change, interval_name(level))} "
        f"from {change['start']} to {change['end']}.",
        *[f"{count(failed, 'other fit')} failed; the reasons are under Data."] * bool(failed),
    ]
