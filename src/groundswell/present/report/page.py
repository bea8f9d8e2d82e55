"""What a report holds, and how it becomes one HTML file."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from groundswell import reproduction
from groundswell.options import one_of
from groundswell.present.figures.canvas import learn_letters
from groundswell.present.figures.saving import FORMATS, draw_chart, draw_inline
from groundswell.present.figures.sheet import Caption
from groundswell.present.figures.words import interval_name, number, plain
from groundswell.present.report.parallel import share_out
from groundswell.version import __version__

Tables = Mapping[str, pd.DataFrame]
Drawings = Mapping[str, Callable[[], Any]]

_PARTS = ("page.html", "chart.html")
_TEMPLATES = Environment(
    loader=PackageLoader("groundswell.present.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}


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

    def without_blanks(self) -> "Table":
        """The table less any column of numbers that holds only dashes."""
        kept = [
            k
            for k in range(len(self.columns))
            if k < self.words or any(row[k] != "–" for row in self.rows)
        ]
        rows = [[row[k] for k in kept] for row in self.rows]
        return replace(self, columns=[self.columns[k] for k in kept], rows=rows)


@dataclass(frozen=True)
class Section:
    """A further part of a report: sentences, then figures by file name, then tables."""

    title: str
    text: Sequence[str] = ()
    figures: Drawings = field(default_factory=dict)
    tables: Sequence[Table] = ()


@dataclass(frozen=True)
class Page:
    """A report before its figures are drawn.

    Attributes
    ----------
    description, source
        What was asked, and whose the data are, where we know.
    warning, cautions, remark
        What a reader must know before the findings, should bear in mind with them, and may like
        to know after them.
    undescribed
        A remark for as long as the page has no description.
    figures, data_figures, check_figures
        By file name, what draws each figure of a section. The first figure is the main one.
    sections
        They follow the main figures.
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
    description: str = ""
    source: str = ""
    warning: str = ""
    cautions: Sequence[str] = ()
    remark: str = ""
    undescribed: str = ""
    sections: Sequence[Section] = ()
    data_figures: Drawings = field(default_factory=dict)
    model: Mapping[str, str] = field(default_factory=dict)
    check_tables: Sequence[Table] = ()
    check_figures: Drawings = field(default_factory=dict)
    call: str = ""

    def render(
        self,
        level: float,
        words: Mapping[str, str],
        folder: Path | None = None,
        kind: str = "png",
        meanwhile: Callable[[], object] = lambda: None,
    ) -> str:
        """The page's HTML. Each figure is drawn once, and also saved if there is a folder.

        ``words`` are the user's title, description, source, command and script, where given.
        ``meanwhile`` is other work, to be done while other cores begin to draw.
        """
        one_of("figure format", kind, FORMATS)
        parts = [self.figures, *(each.figures for each in self.sections), self.data_figures]
        drawings = {
            name: draw for part in (*parts, self.check_figures) for name, draw in part.items()
        }
        own = {
            name: plain(words[name]) for name in ("title", "description", "source") if name in words
        }
        page = replace(self, **own, call=words.get("script", self.call))  # type: ignore[arg-type]
        credit = f" Source: {page.source.rstrip('.')}." * bool(page.source)

        def reword(caption: Caption) -> Caption:
            """A figure that is passed on alone carries the page's title and source."""
            topic = (
                page.title
                if "title" in own and caption.topic and self.title.startswith(caption.topic)
                else caption.topic
            )
            return replace(caption, topic=topic, note=(caption.note + credit).strip())

        jobs = [
            partial(draw_chart, draw, name, folder and folder / f"{name}.{kind}", reword)
            for name, draw in drawings.items()
        ]
        drawn = share_out(jobs, lambda: [each() for each in (meanwhile, warm_up)])
        charts = dict(zip(drawings, drawn, strict=True))
        return _TEMPLATES.get_template("page.html").render(
            page=page,
            credit=credit.strip(),
            charts=charts,
            interval=interval_name(level),
            command=words.get("command"),
            version=__version__,
        )

    def card(self, details: str) -> str:
        """The finding and the main chart, to stand inside another page."""
        caption, svg = draw_inline(next(iter(self.figures.values())), details)
        return _TEMPLATES.get_template("card.html").render(
            page=self, caption=caption, svg=svg, details=details
        )


def warm_up() -> None:
    """Do what the first figure and page would, so that each process that draws need not."""
    learn_letters()
    for name in _PARTS:
        _TEMPLATES.get_template(name)


def scale_table(summary: pd.DataFrame, level: float, note: str, *labels: str) -> Table:
    """The learnt scales of any fit. ``labels`` names the columns that come before the scale."""
    rows = [
        [
            *(plain(row[label]) for label in (*labels, "scale")),
            f"{row['mean']:.3g}"
            + f" ({row['lower']:.3g} to {row['upper']:.3g})" * pd.notna(row["lower"]),
            number(row["ess"], 0),
        ]
        for row in summary.to_dict("records")
    ]
    columns = [*(label.capitalize() for label in labels), "Scale", f"Mean ({interval_name(level)})"]
    note += " ESS is how many independent draws would be as precise; a few hundred is plenty."
    return Table("Scales", note, [*columns, "ESS"], rows, len(labels) + 1)


def method_caveat(samplers: Iterable[str]) -> dict[str, str]:
    """A warning about the quick method, for the facts of a model."""
    if "laplace" not in samplers:
        return {}
    return {"Caution": "The scales were kept at their mode, so intervals may be a little narrow."}


def python_call(function: str, data: Sequence[str], options: Any, usual: Any) -> str:
    """The source of a call, with each option that is not the usual one."""
    given = {name: value for name, value in options.items() if value != usual.get(name)}
    texts = {name: repr(list(v) if isinstance(v, tuple) else v) for name, v in given.items()}
    return reproduction.python_call("fit", f"gs.{function}", data, texts)
