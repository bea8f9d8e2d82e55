"""A batch's index page, its small multiples, and each fit's report."""

import os
import re
from dataclasses import replace
from functools import partial
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

from groundswell.batch.result import Batch, Entry
from groundswell.errors import InputError
from groundswell.present.cohorts.multiples import Glance, draw_glances, glance
from groundswell.present.figures.words import count, interval_name, is_clear, number, plain
from groundswell.present.report.entry import GLANCE, fit_name, group_name
from groundswell.present.report.folder import given_words, write_results
from groundswell.present.report.page import Page, Table
from groundswell.progress import progress
from groundswell.store.folder import checksum, intact_record, read_record, staged_folder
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
    words, glances = given_words(title, description, source, command), []
    # One fit is in memory at a time.
    for entry in progress(entries, "reports"):
        own, seen = target / entry.folder, None if reports else _kept_glance(batch, entry, level)
        if seen is None:
            fit = batch[entry.name]
            seen = glance(fit_name(entry), fit, level)
        if reports:
            options: Any = {"level": level, "format": format, "source": source, "command": command}
            write_results(
                fit, own, among=group_name(entry), redraw=target == batch.folder, **options
            )
        link = quote(f"{entry.folder}/report.html") if (own / "report.html").is_file() else None
        glances.append(replace(seen, link=link))
    page = _page(batch, glances, level)
    about = {"index": format, "report": {"level": level, "format": format, **words}}
    with staged_folder(target, about, keep=["batch.csv"]) as stage:
        (stage / "index.html").write_text(page.render(level, words, stage, format), "utf-8")
    reported = [entry for entry, each in zip(entries, glances, strict=True) if each.link]
    for entry in reported:
        _link_up(target, entry, reported)


def _kept_glance(batch: Batch, entry: Entry, level: float) -> Glance | None:
    folder = batch.folder / entry.folder
    record = read_record(folder)
    unchanged = record["files"].get(GLANCE, "") == checksum(folder / GLANCE)
    if not (unchanged and (record.get("key"), record.get("level")) == (entry.key, level)):
        return None
    return Glance.from_json((folder / GLANCE).read_text())


def _link_up(batch: Path, entry: Entry, reported: list[Entry]) -> None:
    """Link a report to the index, and to its item's other reports. Only now are they all known."""
    folder, up = batch / entry.folder, "../" * len(entry.folder.split("/"))
    links = [f'<a href="{up}index.html">← All questions</a>']
    for sister in (each for each in reported if each.item == entry.item):
        name, address = (
            escape(group_name(sister) or "Everyone"),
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


def _page(batch: Batch, glances: list[Glance], level: float) -> Page:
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
            each.units.difference(each.change, bare=True),
            f"{each.change['start']}–{each.change['end']}",
        ]
        for each in glances
    ]
    digits = {"rows_used": 0, "rows_dropped": 0, "min_ess": 0, "pareto_k": 2}
    checks = [
        [fit_name(e), *(number(e.figures.get(k), digits[k]) for k in digits)] for e in entries
    ]
    data = {
        f"Item: {plain(e.item)}": each.counted for e, each in zip(entries, glances, strict=True)
    }
    weights = dict.fromkeys(plain(entry.figures.get("weight") or "none") for entry in entries)
    data["Weight"] = ", ".join(weights)
    data |= {f"Not fitted: {plain(name)}": plain(why) for name, why in batch.failures.items()}
    partly = f" The charts show {len(shown)} of them." * (len(shown) < len(glances))
    items = len({entry.item for entry in entries})
    return Page(
        title="How opinion has moved" + f" on {items} questions" * (items > 1),
        source=glances[0].source,
        standfirst=f"{count(len(entries), 'fit')} by year of birth and survey year.{partly}",
        findings=_findings(glances, len(batch.failures), level),
        figures=figures,
        tables=[
            Table(
                "Every fit",
                "The estimate for the last year, and its change: for shares, in points.",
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


def _findings(glances: list[Glance], failed: int, level: float) -> list[str]:
    clear = [each.change["mean"] > 0 for each in glances if is_clear(each.change)]
    # Averages are in their items' own units, so they compete only where there is no share.
    most = max(glances, key=lambda each: (bool(each.units.symbol), abs(each.change["mean"])))
    what = "share giving the answer counted"
    if not all(each.units.symbol for each in glances):
        what = "share or average"
    rose, fell = sum(clear) or "none", len(clear) - sum(clear) or "none"
    return [
        f"The largest move was in {most.name} ({most.answer}): "
        f"{most.units.difference(most.change, interval_name(level))} "
        f"from {most.change['start']} to {most.change['end']}.",
        f"Between the first survey and the last, the {what} clearly rose in {rose} of "
        f"{count(len(glances), 'trend')} and clearly fell in {fell}.",
        *[f"{count(failed, 'other fit')} failed; the reasons are under Data."] * bool(failed),
    ]
