"""What a figure of a cohort fit is about: which answers were counted, and among whom."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from groundswell.errors import InputError, unknown
from groundswell.names import name_key
from groundswell.present.figures.sheet import Caption, Plots
from groundswell.present.figures.words import PROBABILITY, Units, count, joined, plain, span

if TYPE_CHECKING:
    from groundswell.cohorts.columns import Coded
    from groundswell.cohorts.fit import CohortFit

_BARE = re.compile(r"[-\d., ]+( and \d+ more)?")
_ONLY = re.compile("Only rows whose (.+) are used", re.DOTALL)
_LONGEST_CHOICE = 48
# Charts of these tables join the survey years. Between those, a band would swell and shrink.
_BY_YEAR = ("trajectories", "population_trend", "decompose", "difference")


@dataclass(frozen=True)
class Subject:
    """One answer, or set of answers, in fits of the same item.

    ``place`` is its position among the outcome's labels, and ``among`` names a group.
    """

    result: Any
    fits: Sequence["CohortFit"]
    place: int
    among: str = ""

    @classmethod
    def of(cls, result: Any, category: Any = None, among: str = "") -> "Subject":
        """The yes, or a category by its code or label, in a fit or in fits by group."""
        fits = getattr(result, "fitted", [result])
        outcome = fits[0].tally.outcome
        if not outcome.categories:
            if category is not None:
                raise InputError("This fit's outcome has no categories. Leave category out.")
            return cls(result, fits, len(outcome.labels) - 1, among)
        if category is None and not outcome.ordered:
            return cls(result, fits, _most_changed(fits), among)
        if category is None:
            totals: Any = sum(fit.tally.cells.counts.sum(axis=0) for fit in fits)
            return cls(result, fits, 0 if totals[0] >= totals[-1] else len(totals) - 1, among)
        for names in (outcome.categories, outcome.labels):
            if str(category) in (texts := list(map(str, names))):
                return cls(result, fits, texts.index(str(category)), among)
        raise unknown("category", category, outcome.labels)

    @property
    def topic(self) -> str:
        """The question, and whom the estimate is for if that is not everyone."""
        tally = self.fits[0].tally
        whom = "; ".join(filter(None, [self.among, plain(tally.adjustments.whom)]))
        rows = f", where {self.chosen}" if len(self.chosen) <= _LONGEST_CHOICE else ", chosen rows"
        return plain(tally.outcome.title + rows * bool(self.chosen)) + f" ({whom})" * bool(whom)

    @property
    def chosen(self) -> str:
        """Which rows were fitted, such as "sex is 2 (female)", if not all."""
        notes = self.fits[0].tally.notes
        return " and ".join(found[1] for note in notes if (found := _ONLY.match(note)))

    @property
    def population(self) -> str:
        """Whom the user's counts of the population cover, if any were given."""
        fit = next(iter(self.result.values())) if hasattr(self.result, "fitted") else self.result
        return fit._people.describe() if fit._people.counted else ""

    @property
    def answer(self) -> str:
        """What follows "answering"."""
        outcome = self.fits[0].tally.outcome
        label, codes = plain(outcome.labels[self.place]), outcome.counted[self.place]
        if outcome.numeric or self.fits[0].specification.percent:
            return self.quantity
        if self.fits[0].specification.trials:
            return "yes"
        several = "any of " if ", " in re.sub(r"\(.*?\)", "", codes) else ""
        return several + (label if _BARE.fullmatch(label) else f"“{label}”")

    @property
    def share(self) -> str:
        """The quantity, as it opens a subtitle."""
        return self.quantity[0].upper() + self.quantity[1:]

    @property
    def quantity(self) -> str:
        """What is estimated, as it follows "the"."""
        if self.fits[0].tally.outcome.numeric:
            return "average answer"
        if self.fits[0].specification.percent:
            return f"share for {plain(self.fits[0].specification.item)}"
        return f"share answering {self.answer}"

    @property
    def units(self) -> Units:
        """How the quantity is written."""
        if not self.fits[0].tally.outcome.numeric:
            return PROBABILITY
        digits = 2 - math.floor(math.log10(self.fits[0].curves.kind.unit))
        return Units(symbol="", step="", digits=max(digits, 0))

    @property
    def scale(self) -> str:
        """What effects and scales are in."""
        return self.units.steps if self.fits[0].tally.outcome.numeric else "log odds"

    @property
    def asked(self) -> str:
        """What was asked, as far as we know."""
        question = self.fits[0].tally.outcome.question
        return f"People were asked {question}." if question else ""

    @property
    def undescribed(self) -> str:
        """How to say what the item measures, if nothing does."""
        outcome, item = self.fits[0].tally.outcome, self.fits[0].specification.item
        silent = f"The file does not say what {plain(item)} measures. Add that with --description."
        return silent * (not outcome.question and name_key(outcome.title) == name_key(item))

    def bare_codes(self, groups: Iterable["Coded"] = ()) -> str:
        """How to name the answers and groups that have only codes, if any have."""
        outcome, options = self.fits[0].tally.outcome, self.fits[0].specification
        bare = {
            column.name: codes[0]
            for column in groups
            if (codes := [c for c in column.codes if _BARE.fullmatch(str(column.label(c)))])
        }
        if not (options.published or outcome.numeric) and _BARE.fullmatch(
            outcome.labels[self.place]
        ):
            bare = {options.item: outcome.labels[self.place].split(",")[0]} | bare
        if not bare:
            return ""
        column, code = next(iter(bare.items()))
        return (
            f"The numbers that stand for {joined(map(plain, bare))} are bare codes, which the file "
            f"does not name. To name them, add --label {plain(column)}:{code}=TEXT, or in Python "
            "labels=."
        )

    @property
    def counted(self) -> str:
        """The codes counted, and what they were counted against."""
        outcome, options = self.fits[0].tally.outcome, self.fits[0].specification
        item, counted = plain(options.item), [plain(each) for each in outcome.counted]
        if options.percent:
            return f"The percentages are those in {item}."
        if options.trials:
            return f"Yes is the count in {item}, out of {plain(options.trials)}."
        if outcome.numeric:
            return f"Answers to {counted[0]}."
        if outcome.categories:
            return f"Answers to {item}{', in order' * outcome.ordered}: {', '.join(counted)}."
        return f"Answers to {item} counted: {counted[1]}, against {counted[0]}."

    @property
    def source(self) -> str:
        """The answers, the sample and any adjustment, as a figure's note."""
        tally, options = self.fits[0].tally, self.fits[0].specification
        cells = [fit.tally.cells for fit in self.fits]
        people = count(sum(fit.tally.used for fit in self.fits), "published percentage")
        if options.trials or not options.percent:
            people = count(sum(each.respondents.sum() for each in cells), "respondent")
        if not len(self.years):
            return f"{self.counted} Nobody in this group answered, so all is predicted."
        years = span(self.years[0], self.years[-1])
        weight = f", weighted by {plain(options.weight)}" if options.weight else ""
        note = f"{self.counted} From {people}, {years}{weight}."
        if options.cadence > 1:
            note += f" Surveys are pooled in steps of {options.cadence} years."
        if tally.banded:
            note += " Ages came in bands."
        if tally.adjustments:
            reference = plain(tally.adjustments.as_if)
            note += f" Estimates are as if everyone’s {reference}; observed shares are unadjusted."
        if self.population:
            note += " Estimates are for the population given; observed figures are the sample’s."
        return note

    def rows(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table's rows for this answer."""
        if categories := self.fits[0].tally.outcome.categories:
            return table[table["category"] == categories[self.place]]
        return table

    @cached_property
    def years(self) -> Any:
        """Those with a survey."""
        return np.unique(np.concatenate([fit.tally.cells.year for fit in self.fits]))

    def surveyed(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table without the years between surveys."""
        years, column = self.years, next((c for c in ("year", "end") if c in table), None)
        if not column or len(years) < 3:
            return table
        kept = table[table[column].isin(years) | ~table[column].between(years[0], years[-1])]
        return kept if kept[column].nunique() > 1 else table

    def caption(self, heading: str, subtitle: str, note: str = "") -> Caption:
        """A caption whose title begins with the question, and whose note ends with the source."""
        heading = heading[0].upper() + heading[1:]
        return Caption(heading, subtitle, f"{note} {self.source}".strip(), self.topic)


def _most_changed(fits: Sequence["CohortFit"]) -> int:
    """The answer whose share of the sample differs most between its early and its late years."""
    cells = [fit.tally.cells for fit in fits]
    year, counts = np.concatenate([c.year for c in cells]), np.vstack([c.counts for c in cells])
    early, late = (
        counts[part].sum(axis=0)
        for part in (year <= np.quantile(year, 0.2), year >= np.quantile(year, 0.8))
    )
    return int(np.abs(late / late.sum() - early / early.sum()).argmax())


class SurveyPlots(Plots):
    """What the figures of a cohort fit, and of fits by group, share."""

    def _subject(self, category: Any = None) -> Subject:
        return Subject.of(self._fit, category, self._among)

    @property
    def _has_sizes(self) -> bool:
        return not np.isnan(self._subject().fits[0].tally.cells.respondents).any()

    def _dots_note(self, fewest: int) -> str:
        sizes = f", from {fewest} or more respondents" * self._has_sizes
        return f"Dots are the surveys’ own figures{sizes}."

    def _table(self, name: str, level: float | None = None, /, **options: Any) -> Any:
        table = super()._table(name, level, **options)
        return self._subject().surveyed(table) if name in _BY_YEAR else table


def born(first: int, width: int) -> str:
    """A span of birth years, such as 1950s."""
    if width == 10:
        return f"{first}s"
    return str(first) if width == 1 else f"{first}–{(first + width - 1) % 100:02d}"
