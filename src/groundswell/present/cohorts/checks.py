"""Figures of a cohort fit's data, and of how well it fits them."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import ListedColormap
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from groundswell.present.cohorts.estimates import cell_map
from groundswell.present.cohorts.subject import SurveyPlots
from groundswell.present.figures import marks
from groundswell.present.figures.colours import BLUE, GREY, INK, MUTED, RED
from groundswell.present.figures.sheet import name_panel
from groundswell.present.figures.traces import Trace, record
from groundswell.present.figures.words import PLAIN, PROBABILITY, count
from groundswell.privacy import FEWEST_SHOWN, publishable
from groundswell.summaries import normal_reach

_AXES = {"cohort": "By year of birth", "year": "By survey year", "age": "By age"}
_RANK_BINS = 10


class CheckPlots(SurveyPlots):
    """The sample, the residuals and the priors."""

    def coverage(self, ax: Any = None) -> Any:
        """How many respondents each cohort has in each year."""
        tally = self._fit.tally
        # A band's people are spread over its birth years. A top code's stay where they are listed.
        cells, counted = tally.points if tally.banded else tally.cells, self._has_sizes
        values = cells.respondents if counted else tally.cells.trials[tally.cells.members[0]]
        sizes = pd.DataFrame({"cohort": cells.cohort, "year": cells.year, "respondents": values})
        sizes = sizes.groupby(["cohort", "year"], as_index=False).sum()
        what = "respondents" if counted else "percentages"
        caption = self._subject().caption(
            "where the data are",
            f"{what.capitalize()} by year of birth and survey year. Blank cells have none in the "
            "fit, so their estimates rest on their neighbours.",
        )
        panels = self._open(ax, caption, height=4.2)
        blues = ListedColormap(colormaps["Blues"](np.linspace(0.2, 1, 64)))
        half = self._fit.specification.cadence / 2
        bar = cell_map(panels.ax, self._fit, sizes, "respondents", half, cmap=blues, vmin=0)
        marks.value_axis(bar.long_axis, ticks=5)
        people = sizes["respondents"]
        return panels.done(
            f"Map of {count(len(sizes), 'cell')}, holding from {people.min():,.0f} to "
            f"{people.max():,.0f} {what} each, with a median of {people.median():,.0f}.",
            sizes.rename(columns={"respondents": what}),
        )

    def predictive_check(
        self, ax: Any = None, *, category: Any = None, level: float | None = None
    ) -> Any:
        """Observed shares against predicted ones, and their ranks among simulated surveys."""
        subject = self._subject(category)
        every = subject.rows(self._fit.predictive_check(level=level or self._level))
        table = publishable(every)
        caption = subject.caption(
            "model against data",
            f"{subject.share} in each cell. If the model is right, dots scatter about the "
            "diagonal, and the bars are level or a little higher in the middle.",
            self._cell_note + " Larger dots hold more people." * self._has_sizes,
        )
        panels = self._open(ax, caption, height=3.2, count=2)
        left, right = panels.axes
        size, alpha = marks.dot_style(len(table))
        areas = size * np.clip(table["trials"] / table["trials"].mean(), 0.2, 4)
        marks.dots(left, table["mean"], table["observed"], BLUE, areas, alpha=0.7 * alpha)
        left.axline((table["mean"].mean(),) * 2, slope=1, color=INK, linewidth=1, zorder=4)
        marks.value_axis(left.xaxis, subject.units, 5)
        marks.value_axis(left.yaxis, subject.units, 5)
        marks.name_axis(left.xaxis, "Predicted")
        name_panel(left, "Observed")

        shares = np.histogram(every["rank"], _RANK_BINS, (0, 1))[0] / len(table)
        centres = (np.arange(_RANK_BINS) + 0.5) / _RANK_BINS
        right.bar(centres, shares, 0.9 / _RANK_BINS, color=BLUE, alpha=0.6, linewidth=0)
        right.axhline(1 / _RANK_BINS, color=INK, linewidth=1)
        right.set_xticks([0.05, 0.5, 0.95], ["Lowest", "Middle", "Highest"])
        marks.value_axis(right.yaxis, PROBABILITY, 4)
        marks.name_axis(right.xaxis, "Rank among simulated surveys")
        name_panel(right, "Share of cells")
        return panels.done(
            f"Scatter plot and histogram. {shares[[0, -1]].sum():.0%} of cells rank in the lowest "
            "or highest tenth of simulated surveys, where up to 20% are expected.",
            _columns(table, "observed", "mean"),
        )

    def residuals(
        self,
        ax: Any = None,
        *,
        by: str | None = None,
        category: Any = None,
        level: float | None = None,
    ) -> Any:
        """What the fit misses, pooled by ``"cohort"``, ``"year"`` and ``"age"``, or by one."""
        subject = self._subject(category)
        tables = {
            name: subject.rows(self._table("residuals", level, by=name))
            for name in ([by] if by else _AXES)
        }
        caption = subject.caption(
            "what the model misses",
            f"{subject.share}: observed minus fitted, in standard errors. Chance alone keeps "
            f"about {100 * (level or self._level):g}% of dots in the band; a run on one side is a "
            "pattern missed.",
        )
        panels = self._open(ax, caption, height=2.5, count=len(tables), share="y")
        outside, shown = [], []
        for panel, (name, table) in zip(panels.axes, tables.items(), strict=True):
            far = (table["residual"].abs() > table["upper"]).to_numpy()
            reach = normal_reach(level or self._level)
            panel.axhspan(-reach, reach, color=GREY, alpha=0.2, linewidth=0)
            marks.dots(panel, table[name], table["z"], np.where(far, RED, BLUE), 12, alpha=0.85)
            marks.gap_axis(panel.yaxis, PLAIN, 6)
            marks.year_axis(panel.xaxis, 8 // len(tables) + 2)
            name_panel(panel, _AXES[name])
            rows = table[[name, "respondents", "z"]].dropna()
            record(Trace(panel, rows[[name]].assign(mean=rows["z"]), name, BLUE, "Residual"))
            shown.append(rows.rename(columns={name: "value"}).assign(by=name))
            outside.append(f"{_AXES[name].lower()}, {far.sum()} of {len(far)}")
        return panels.done(
            f"Scatter plots. Residuals outside the band: {'; '.join(outside)}.",
            pd.concat(shown, ignore_index=True),
        )

    def shrinkage(self, ax: Any = None, *, category: Any = None) -> Any:
        """How far each cell's estimate lies from its observed share, by its sample size."""
        subject = self._subject(category)
        table = subject.rows(self._table("shrinkage"))
        caption = subject.caption(
            "how far cells are smoothed",
            f"{subject.share}: each cell’s estimate minus its own figure, in "
            f"{subject.units.steps}.",
            self._cell_note,
        )
        panels = self._open(ax, caption, height=2.9)
        ax, (size, alpha) = panels.ax, marks.dot_style(len(table))
        along = table["trials"] if self._has_sizes else table["year"]
        marks.dots(ax, along, table["mean"] - table["observed"], BLUE, size, alpha=alpha)
        marks.gap_axis(ax.yaxis, subject.units)
        if not self._has_sizes:
            marks.year_axis(ax.xaxis)
        elif (spread := table["trials"].max() / table["trials"].min()) > 20:
            ax.set_xscale("log")
            ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if spread < 1000 else (1,)))
            ax.xaxis.set_minor_locator(NullLocator())
            ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
        else:
            marks.value_axis(ax.xaxis, ticks=8)
        marks.name_axis(
            ax.xaxis, "Effective sample size of the cell" if self._has_sizes else "Survey year"
        )
        typical = subject.units.amount(table["shrinkage"].median())
        return panels.done(
            f"Scatter plot. The median cell moves by {typical}.",
            _columns(table, "trials", "observed", "mean"),
        )

    def scales(self, ax: Any = None) -> Any:
        """Each scale's prior against its posterior."""
        subject, unit = self._subject(), self._fit.curves.kind.unit
        scales = {name: unit * draws for name, draws in self._fit.curves.scales.items()}
        priors = {name: unit * self._fit.specification.prior(name) for name in scales}
        at_mode = self._fit.diagnostics.sampler == "laplace"
        found = "the value used (blue; this fit keeps each at its mode)"
        caption = subject.caption(
            "priors and posteriors",
            f"Each scale’s prior (grey) against {found if at_mode else 'its posterior (blue)'}, "
            f"in {subject.scale} on a log axis. Where the two look alike, the data added little.",
        )
        panels = self._open(ax, caption, height=1.7 + 0.4 * (len(scales) < 4), count=len(scales))
        for panel, (name, draws) in zip(panels.axes, scales.items(), strict=True):
            mean, logs = priors[name], np.log10(np.maximum(draws, 1e-12))
            low = min(np.quantile(logs, 0.005) - 0.2, np.log10(mean) - 2)
            edges = np.linspace(low, max(logs.max() + 0.2, np.log10(mean) + 0.9), 46)
            prior = -np.diff(np.exp(-(10**edges) / mean))
            centres = (edges[1:] + edges[:-1]) / 2
            panel.fill_between(centres, prior, color=GREY, alpha=0.45, linewidth=0)
            if at_mode:
                panel.axvline(logs[0], color=BLUE, linewidth=2)
            else:
                posterior = np.histogram(logs, edges)[0] / len(logs)
                panel.stairs(posterior, edges, fill=True, color=BLUE, alpha=0.65, linewidth=0)
            powers = np.arange(np.floor(edges[-1]), low, -np.ceil((edges[-1] - low) / 3.2))
            panel.set_xticks(
                powers, [np.format_float_positional(10**p, 12, trim="-") for p in powers]
            )
            panel.set(yticks=[], ylim=(0, None))
            name_panel(panel, name, colour=MUTED)
        means = (
            f"{name} {draws.mean():.2g}, against {priors[name]:.2g}"
            for name, draws in scales.items()
        )
        return panels.done(
            f"Histograms. Estimates against prior means: {'; '.join(means)}.",
            self._table("summary"),
        )

    @property
    def _cell_note(self) -> str:
        ages = "band of ages" if self._fit.tally.banded else "year of birth"
        shown = f", and has a dot if it holds {FEWEST_SHOWN} or more people" * self._has_sizes
        return f"A cell is one {ages} in one survey{shown}."


def _columns(cells: pd.DataFrame, *names: str) -> pd.DataFrame:
    """These columns of a table of cells, after those that identify each and count its people."""
    return cells.loc[:, :"respondents"].join(cells[list(names)])  # type: ignore[misc]
