"""What a figure of a cohort fit is about: which answers were counted, and among whom."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from groundswell.errors import InputError, unknown
from groundswell.present.figures.sheet import Caption, Plots
from groundswell.present.figures.words import PROBABILITY, Units, count, plain, span

if TYPE_CHECKING:
    from groundswell.cohorts.fit import CohortFit


@dataclass(frozen=True)
class Subject:
    """One answer, or set of answers, in fits of the same item.

    ``place`` is its position among the outcome's labels, and ``among`` names a group.
    """

    fits: Sequence["CohortFit"]
    place: int
    among: str = ""

    @classmethod
    def of(cls, result: Any, category: Any = None, among: str = "") -> "Subject":
        """The yes, or a category by its code or label, in a fit or in fits by group."""
        fits = result.fitted if isinstance(result, Mapping) else [result]
        outcome = fits[0].tally.outcome
        if not outcome.categories:
            if category is not None:
                raise InputError("This fit's outcome is yes or no. Leave category out.")
            return cls(fits, 1, among)
        if category is None:
            totals: Any = sum(fit.tally.cells.counts.sum(axis=0) for fit in fits)
            return cls(fits, 0 if totals[0] >= totals[-1] else len(totals) - 1, among)
        for names in (outcome.categories, outcome.labels):
            if str(category) in (texts := list(map(str, names))):
                return cls(fits, texts.index(str(category)), among)
        raise unknown("category", category, outcome.labels)

    @property
    def topic(self) -> str:
        """The question, and whom the estimate is for if that is not everyone."""
        tally = self.fits[0].tally
        whom = "; ".join(filter(None, [self.among, plain(tally.adjustments.whom)]))
        return plain(tally.outcome.title) + f" ({whom})" * bool(whom)

    @property
    def answer(self) -> str:
        """What follows "answering"."""
        outcome = self.fits[0].tally.outcome
        label, codes = plain(outcome.labels[self.place]), outcome.counted[self.place]
        if self.fits[0].specification.percent:
            return f"“{plain(outcome.title)}”"
        if self.fits[0].specification.trials:
            return "yes"
        several = "any of " if ", " in re.sub(r"\(.*?\)", "", codes) else ""
        return several + (label if re.fullmatch(r"[-\d., ]+", label) else f"“{label}”")

    @property
    def share(self) -> str:
        """The quantity, as it opens a subtitle."""
        return f"Share answering {self.answer}"

    @property
    def units(self) -> Units:
        """How the quantity is written."""
        return PROBABILITY

    @property
    def counted(self) -> str:
        """The codes counted, and what they were counted against."""
        outcome, options = self.fits[0].tally.outcome, self.fits[0].specification
        item, counted = plain(options.item), [plain(each) for each in outcome.counted]
        if options.percent:
            return f"The percentages are those in {item}."
        if options.trials:
            return f"Yes is the count in {item}, out of {plain(options.trials)}."
        if outcome.categories:
            return f"Answers to {item}, in order: {', '.join(counted)}."
        return f"Answers to {item} counted: {counted[1]}, against {counted[0]}."

    @property
    def source(self) -> str:
        """The answers, the sample and any adjustment, as a figure's note."""
        tally, options = self.fits[0].tally, self.fits[0].specification
        cells = [fit.tally.cells for fit in self.fits]
        people = count(sum(fit.tally.used for fit in self.fits), "published percentage")
        if options.trials or not options.percent:
            people = count(sum(each.respondents.sum() for each in cells), "respondent")
        years = span(min(c.year.min() for c in cells), max(c.year.max() for c in cells))
        weight = f", weighted by {plain(options.weight)}" if options.weight else ""
        note = f"{self.counted} From {people}, {years}{weight}."
        if options.cadence > 1:
            note += f" Surveys are pooled in steps of {options.cadence} years."
        if tally.banded:
            note += " Ages came in bands."
        if tally.adjustments:
            reference = plain(tally.adjustments.as_if)
            note += f" Estimates are as if everyone’s {reference}; observed shares are unadjusted."
        return note

    def rows(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table's rows for this answer."""
        if categories := self.fits[0].tally.outcome.categories:
            return table[table["category"] == categories[self.place]]
        return table

    def caption(self, heading: str, subtitle: str, note: str = "") -> Caption:
        """A caption whose title begins with the question, and whose note ends with the source."""
        heading = heading[0].upper() + heading[1:]
        return Caption(heading, subtitle, f"{note} {self.source}".strip(), self.topic)


class SurveyPlots(Plots):
    """What the figures of a cohort fit, and of fits by group, share."""

    def _subject(self, category: Any = None) -> Subject:
        return Subject.of(self._fit, category, self._among)


def born(first: int, width: int) -> str:
    """A span of birth years, such as 1950s."""
    if width == 10:
        return f"{first}s"
    return str(first) if width == 1 else f"{first}–{(first + width - 1) % 100:02d}"
