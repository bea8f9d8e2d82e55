"""Many fits at a glance."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from groundswell.errors import InputError
from groundswell.present.cohorts.subject import Subject
from groundswell.present.figures import marks
from groundswell.present.figures.colours import BLUE
from groundswell.present.figures.sheet import Caption, name_panel, open_panels
from groundswell.present.figures.words import PROBABILITY, Units, interval_name, plain
from groundswell.privacy import publishable
from groundswell.summaries import LEVEL

_COLUMNS = 3


@dataclass(frozen=True, eq=False)
class Glance:
    """All that a panel needs of a fit, so that a batch's fits need not stay in memory."""

    name: str
    answer: str
    counted: str
    trend: pd.DataFrame
    change: pd.Series
    units: Units
    source: str = ""
    link: str | None = None

    def to_json(self) -> str:
        """The text that `from_json` reads."""
        tables = {"trend": self.trend.to_dict("list"), "change": self.change.to_dict()}
        return json.dumps(vars(self) | tables | {"units": asdict(self.units)})

    @classmethod
    def from_json(cls, text: str) -> "Glance":
        """The glance that `to_json` wrote."""
        parts = json.loads(text)
        tables = {"trend": pd.DataFrame(parts["trend"]), "change": pd.Series(parts["change"])}
        units = Units(**parts["units"] | {"bounds": tuple(parts["units"]["bounds"])})
        return cls(**parts | tables | {"units": units})


def glance(
    name: object, fit: Any, level: float, tables: Mapping[str, pd.DataFrame] | None = None
) -> Glance:
    """A fit's trend and whole change, from its ``tables`` if they are made, and its words."""
    subject = Subject.of(fit)
    trend = tables["population_trend"] if tables else fit.population_trend(level=level)
    split = subject.rows(tables["decomposition"] if tables else fit.decompose(level=level))
    answer = f"{subject.topic}: " * (subject.topic not in plain(name)) + subject.answer
    shown = subject.surveyed(subject.rows(publishable(trend)))
    change = split[split["part"] == "total"].iloc[0]
    source = fit.tally.outcome.survey
    return Glance(plain(name), answer, subject.counted, shown, change, subject.units, source)


def small_multiples(fits: Mapping[Any, Any], ax: Any = None, *, level: float = LEVEL) -> Any:
    """A panel for each fit's population trend, with shares all on one scale. It returns the axes.

    Parameters
    ----------
    fits
        Cohort fits by name, such as a batch.
    """
    if not len(fits):
        raise InputError("There are no fits to draw. Give a mapping from names to cohort fits.")
    glances = [glance(name, fit, level) for name, fit in fits.items()]
    return draw_glances(glances, ax, level=level)


def draw_glances(
    glances: Sequence[Glance], ax: Any = None, *, level: float, offscreen: bool = False
) -> Any:
    """The figure of `small_multiples`."""
    shares = all(each.units == PROBABILITY for each in glances)
    caption = Caption(
        "How opinion has moved",
        f"Share of the population giving the answer named{'' if shares else ', or its average'}, "
        f"with {interval_name(level)}s. Dots are the surveys’ own figures.",
    )
    columns = min(len(glances), _COLUMNS)
    layout: dict[str, Any] = {"count": len(glances), "columns": _COLUMNS}
    layout["share"] = "xy" if shares else "x"
    height = (2.4 if len(glances) <= _COLUMNS else 1.8) + 0.3
    panels = open_panels(ax, caption, offscreen=offscreen, height=height, **layout)
    for panel, each in zip(panels.axes, glances, strict=True):
        marks.over_samples(panel, each.trend, BLUE, 7, each.name).set_linewidth(1.4)
        name_panel(panel, each.name, detail=each.answer)
        panel.set_url(each.link)
    highest = max((each.trend["upper"].max() for each in glances if each.units.symbol), default=1)
    for panel, each in zip(panels.axes, glances, strict=True):
        if each.units == PROBABILITY:
            panel.set_ylim(0, min(1, 1.1 * highest))
        marks.value_axis(panel.yaxis, each.units, 5)
    marks.year_axis(panels.ax.xaxis, 8 // columns + 1)
    return panels.done()
