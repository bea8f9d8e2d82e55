"""A batch's index page, its small multiples, and each fit's report."""

import os
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd

from groundswell.batch.result import Batch, Entry
from groundswell.errors import InputError
from groundswell.present.cohorts.multiples import Glance, draw_glances, glance
from groundswell.present.cohorts.subject import Subject
from groundswell.present.figures.words import count, interval_name, is_clear, number, plain
from groundswell.present.report.folder import write_results
from groundswell.present.report.page import Page, Table
from groundswell.progress import progress
from groundswell.store.folder import staged_folder
from groundswell.summaries import LEVEL

_PER_SHEET, _MOST_SHEETS = 18, 6


def write_index(
    batch: Batch,
    folder: str | os.PathLike[str] | None = None,
    *,
    level: float = LEVEL,
    format: str = "png",
    command: str | None = None,
    reports: bool = True,
) -> None:
    """Write ``index.html``, the small multiples, and each fit's report and figures.

    Parameters
    ----------
    folder
        By default the batch's own, where each report lies beside its ``fit.nc``.
    reports
        False writes the index alone, with links to the reports that are already there.
    """
    if not len(batch):
        raise InputError("This batch has no fit, so there is nothing to report.")
    target = Path(batch.folder if folder is None else folder).expanduser()
    entries = [entry for entry in batch.entries if entry.error is None]
    glances, changes, links = [], [], []
    # One fit is in memory at a time.
    for entry in progress(entries, "reports"):
        fit, own = batch[entry.name], target / entry.folder
        if reports:
            options: dict[str, Any] = {"level": level, "format": format, "command": command}
            write_results(fit, own, among=_group(entry), redraw=target == batch.folder, **options)
        glances.append(glance(_name(entry), fit, level))
        split = Subject.of(fit).rows(fit.decompose(level=level))
        changes.append(split[split["part"] == "total"].iloc[0])
        linked = (own / "report.html").is_file()
        links.append(quote(f"{entry.folder}/report.html") if linked else None)
    page = _page(batch, glances, changes, links, level)
    with staged_folder(target, {"index": format}, keep=["batch.csv"]) as stage:
        text = page.render(level, command, stage, format)
        (stage / "index.html").write_text(text, encoding="utf-8")


def _group(entry: Entry) -> str:
    return "" if entry.by is None else f"{plain(entry.by)} = {plain(entry.label)}"


def _name(entry: Entry) -> str:
    return ", ".join(filter(None, [plain(entry.item), _group(entry)]))


def _page(
    batch: Batch, glances: list[Glance], changes: list[Any], links: Any, level: float
) -> Page:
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
            f"{change['start']} to {change['end']}",
            each.units.estimate(each.trend.iloc[-1]),
            each.units.difference(change, bare=True),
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
                ["Fit", "Answer", "Years", "Latest", "Change"],
                results,
                3,
                links,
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
