"""Writing a report, and the folder of results that ``--out`` writes."""

import os
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from groundswell.errors import InputError
from groundswell.reproduction import bare_command
from groundswell.store.folder import staged_folder
from groundswell.store.output import replacing, write_csv
from groundswell.summaries import LEVEL

# By the result's class, so that a cohort report does not load the poll model, or the reverse.
_PAGES = {
    "CohortFit": ("cohorts", "fit_page"),
    "GroupFits": ("groups", "group_page"),
    "PollFit": ("polls", "fit_page"),
    "Backtest": ("backtest", "backtest_page"),
    "RegionalFit": ("regions", "fit_page"),
    "RegionalBacktest": ("regions", "backtest_page"),
    "Seats": ("seats", "seats_page"),
    "SeatBacktest": ("seats", "backtest_page"),
}


def write_results(
    result: Any,
    folder: str | os.PathLike[str],
    *,
    level: float | None = None,
    tables_only: bool = False,
    format: str = "png",
    colours: Mapping[str, Any] | None = None,
    labels: Mapping[str, Mapping[Any, str]] | None = None,
    title: str | None = None,
    description: str | None = None,
    source: str | None = None,
    command: str | None = None,
    script: str | None = None,
    among: str = "",
    redraw: bool = False,
) -> None:
    """Write a result's tables, figures, saved fit and report, all of them or none.

    They take the place of an earlier run's files. No other file is replaced.

    Parameters
    ----------
    tables_only
        Write the CSV tables and nothing else.
    format
        Of the figures: ``"png"``, ``"svg"`` or ``"pdf"``.
    among
        For a cohort fit of one group, the group's name, to go in the titles.
    redraw
        The result was loaded from this folder's ``fit.nc``, which stays as it is.

    The other parameters are those of `write_report`.
    """
    result, level = _labelled(result, labels), _level(result, level)
    tables = result.tables(level=level)
    words = given_words(title, description, source, command, script)
    about: dict[str, Any] = {"level": level}
    if not tables_only:
        page = _page(result, tables, level, colours, **({"among": among} if among else {}))
        # What `groundswell report` needs to write the same page again.
        chosen = {
            str(name): colour for name, colour in (colours or {}).items() if isinstance(colour, str)
        }
        about["report"] = {"level": level, "format": format, "colours": chosen, **words}
        about["report"] |= {"labels": labels} if labels and redraw else {}
    with staged_folder(folder, about, keep=["fit.nc"] if redraw else []) as stage:

        def write_numbers() -> None:
            for name, table in tables.items():
                write_csv(table, stage / f"{name}.csv")
            if hasattr(result, "save") and not (redraw or tables_only):
                result.save(stage / "fit.nc")

        if tables_only:
            return write_numbers()
        text = page.render(level, words, stage, format, write_numbers)
        (stage / "report.html").write_text(text, encoding="utf-8")


def write_report(
    result: Any,
    path: str | os.PathLike[str],
    *,
    level: float | None = None,
    colours: Mapping[str, Any] | None = None,
    labels: Mapping[str, Mapping[Any, str]] | None = None,
    title: str | None = None,
    description: str | None = None,
    source: str | None = None,
    command: str | None = None,
    script: str | None = None,
) -> None:
    """Write one HTML file that needs no network: the finding, figures, tables and checks.

    Parameters
    ----------
    result
        A cohort fit, fits by group, a poll fit or a backtest.
    level
        Of the intervals: 0.9, or a backtest's own.
    colours
        For parties, groups or ordered answers, by name.
    labels
        Names for a survey's codes, as in `fit_cohorts`, for a fit that was made without them.
    title, description, source
        Your own words: what the report is about; what was asked, of whom and where; and whose the
        data are. The source also goes under every figure.
    command, script
        The shell command and the Python that made the result, for readers who would make it
        again. Without a script, the page shows the call that fits the same data frame.
    """
    result, level = _labelled(result, labels), _level(result, level)
    page = _page(result, result.tables(level=level), level, colours)
    text = page.render(level, given_words(title, description, source, command, script))
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def given_words(
    title: Any, description: Any, source: Any, command: str | None, script: str | None = None
) -> dict[str, str]:
    """Those that were given, by name, with no folders in the command."""
    words = {"title": title, "description": description, "source": source, "script": script}
    words["command"] = command and bare_command(command)
    return {name: str(text) for name, text in words.items() if text}


def notebook_card(result: Any) -> str:
    """A result as Jupyter shows it: the finding, the main chart and the printed summary."""
    level = _level(result, None)
    return _page(result, result.tables(level=level), level, None).card(repr(result))


def _labelled(result: Any, labels: Any) -> Any:
    # By name, like the pages, so that a poll report does not load the cohort model.
    return (
        import_module("groundswell.cohorts.relabel").relabelled(result, labels)
        if labels
        else result
    )


def _page(result: Any, tables: Any, level: float, colours: Any, **more: Any) -> Any:
    module, maker = _PAGES[_kind(result)]
    make = getattr(import_module(f"groundswell.present.report.{module}"), maker)
    return make(result, tables, level, colours or {}, **more)


def _kind(result: Any) -> str:
    for each in type(result).__mro__:
        if each.__name__ in _PAGES:
            return each.__name__
    raise InputError(
        f"A {type(result).__name__} has no report. Give what fit_cohorts, fit_polls, backtest or "
        "load returned; for a batch, use write_index."
    )


def _level(result: Any, level: float | None) -> float:
    usual = result.level if _kind(result).endswith("Backtest") else LEVEL
    return usual if level is None else level
