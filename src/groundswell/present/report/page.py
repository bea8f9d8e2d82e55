"""What a report holds, and how it becomes one HTML file."""

import gc
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from groundswell.present.figures.saving import Picture, check_format, develop, house_style
from groundswell.present.figures.words import interval_name, number, plain
from groundswell.progress import progress
from groundswell.version import __version__

Drawings = Mapping[str, Callable[[], Any]]


@dataclass(frozen=True)
class Table:
    """Rows of text. The first ``words`` columns are names, and the others numbers.

    ``links`` gives each row's address, if it has one.
    """

    title: str
    note: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    words: int = 1
    links: Sequence[str | None] = ()


@dataclass(frozen=True)
class Page:
    """A report before its figures are drawn.

    Attributes
    ----------
    figures, data_figures, check_figures
        By file name, what draws each figure of a section. The first figure is the main one.
    data, model
        Facts under short headings.
    call
        Python that makes the result again.
    """

    title: str
    standfirst: str
    findings: Sequence[str]
    figures: Drawings
    tables: Sequence[Table]
    data: Mapping[str, str]
    data_figures: Drawings = field(default_factory=dict)
    model: Mapping[str, str] = field(default_factory=dict)
    check_tables: Sequence[Table] = ()
    check_figures: Drawings = field(default_factory=dict)
    call: str = ""


def render(
    page: Page, *, level: float, command: str | None, folder: Path | None = None, kind: str = "png"
) -> str:
    """The page's HTML. Each figure is drawn once, and also saved if there is a folder."""
    check_format(kind)
    pictures: dict[str, Picture] = {}
    drawings = {**page.figures, **page.data_figures, **page.check_figures}
    with house_style():
        for name, draw in progress(drawings.items(), "figures"):
            with _freed_after():
                pictures[name] = develop(draw(), name, folder and folder / f"{name}.{kind}")
    templates = Environment(
        loader=PackageLoader("groundswell.present.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return templates.get_template("page.html").render(
        page=page,
        pictures=pictures,
        interval=interval_name(level),
        # A file name that is not valid text reaches Python as lone surrogates.
        command=command and command.encode(errors="backslashreplace").decode(),
        version=__version__,
    )


@contextmanager
def _freed_after() -> Iterator[None]:
    """Free a figure's pixels, which its cycles keep alive, without a slow full collection.

    While the collector is paused, all of the figure stays in the youngest generation.
    """
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.collect(0)
        if running:
            gc.enable()


def figure_text(value: Any, digits: int) -> str:
    """A number for a table, or a dash where there is none."""
    return "–" if pd.isna(value) else number(value, digits)


def scale_table(
    summary: pd.DataFrame, level: float, note: str, labels: Iterable[str] = ()
) -> Table:
    """The learnt scales of any fit. ``labels`` names the columns that come before the scale."""
    labels = list(labels)

    def short(value: float) -> str:
        return "–" if pd.isna(value) else f"{value:.3g}"

    rows = [
        [
            *(plain(row[label]) for label in labels),
            row["scale"],
            short(row["mean"]),
            "–" if pd.isna(row["lower"]) else f"{short(row['lower'])} to {short(row['upper'])}",
            figure_text(row["ess"], 0),
        ]
        for row in summary.to_dict("records")
    ]
    columns = [*(label.capitalize() for label in labels), "Scale", "Mean", interval_name(level)]
    note += " ESS is how many independent draws would be as precise; a few hundred is plenty."
    return Table("Scales", note, [*columns, "ESS"], rows, len(labels) + 1)


def method_caveat(samplers: Iterable[str]) -> dict[str, str]:
    """A warning about the quick method, for the facts of a model."""
    if "laplace" not in samplers:
        return {}
    return {"Caution": "The scales were kept at their mode, so intervals may be a little narrow."}


def python_call(function: str, arguments: Sequence[str], options: Mapping[str, Any]) -> str:
    """The source of a call, one option a line."""
    lines = [*arguments, *(f"{name}={value!r}" for name, value in options.items())]
    return f"fit = gs.{function}(\n" + "".join(f"    {line},\n" for line in lines) + ")"
