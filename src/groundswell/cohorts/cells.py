"""Respondents collapsed to cohort by year cells: all that a fit needs of a survey."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from groundswell.bands import people_at
from groundswell.cohorts.adjustments import Adjustments, adjust_for
from groundswell.cohorts.ages import OLDEST_SHOWN, band_name
from groundswell.cohorts.band_shares import birth_years, fitted_people
from groundswell.cohorts.clusters import design_effects, numbered, one_of_each
from groundswell.cohorts.grid import YearMap
from groundswell.cohorts.outcome import Outcome
from groundswell.cohorts.respondents import Respondents, Rows
from groundswell.cohorts.specification import Specification
from groundswell.cohorts.weighting import wave_trials
from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.model import Term
from groundswell.errors import InputError, account, listing

MOST_COHORTS, MOST_YEARS = 260, 160
# Wide bands cannot show how rough the cohort curve is, and a loose prior lets it ripple inside
# them. So they get a prior the size of what single ages show for usual survey items.
_WIDE_BAND, _PRIORS_FOR_WIDE_BANDS = 10, {"sigma_cohort": 0.004}


@dataclass(frozen=True, eq=False)
class Cells:
    """Cells in order of group, cohort, grid year and level; level 0 is the reference.

    Attributes
    ----------
    cohort, earliest, latest
        The birth year at which the cell is listed, and the span of a band or a top code.
    respondents
        NaN for percentages of unknown numbers of people.
    weight
        The total survey weight, which gives the population's make-up.
    counts
        (cells, answers): what the likelihood sees. A numeric item has one column.
    kish
        The cell's own effective size, which sets the sampling error of its shares.
    mean, variance
        Of a numeric item within the cell, weighted.
    """

    group: Ints
    cohort: Ints
    earliest: Ints
    latest: Ints
    year: Ints
    level: Ints
    respondents: Floats
    weight: Floats
    counts: Floats
    kish: Floats
    mean: Floats | None = None
    variance: Floats | None = None

    @property
    def trials(self) -> Floats:
        """How many respondents each cell counts for."""
        return self.counts.sum(axis=1)

    @property
    def age(self) -> Ints:
        """The grid year less the year of birth."""
        return self.year - self.cohort

    @property
    def sd(self) -> float:
        """Of one answer: a numeric item's own, or else that of an even split."""
        if self.mean is None or self.variance is None:
            return 0.5
        between = (self.mean - np.average(self.mean, weights=self.trials)) ** 2
        return float(np.sqrt(np.average(self.variance + between, weights=self.trials)))

    def take(self, chosen: Any) -> "Cells":
        """The cells at a mask or at indices."""
        arrays = (getattr(self, each.name) for each in fields(self))
        return Cells(*(None if values is None else values[chosen] for values in arrays))  # type: ignore[arg-type]

    @cached_property
    def members(self) -> tuple[Ints, Ints, Floats]:
        """For every birth year in every cell: the cell, the birth year, and its share there."""
        cell, cohort = birth_years(self.earliest, self.latest)
        people: Floats = people_at(self.year[cell] - cohort)
        closed = (self.earliest < self.latest) & (self.year - self.earliest < OLDEST_SHOWN)
        if closed.any() and not np.isnan(self.respondents).any():
            wave = numbered(self.year)
            scale = np.bincount(wave, self.respondents) / np.bincount(wave, self.weight)
            people = fitted_people(self.year, self.earliest, self.latest, self.weight * scale[wave])
        return cell, cohort, people / np.bincount(cell, people)[cell]

    @cached_property
    def points(self) -> "Cells":
        """These cells with each band divided among its birth years, in the order of `members`."""
        if np.array_equal(self.earliest, self.latest):
            return self
        cell, cohort, share = self.members
        whole = self.take(cell)
        sizes = {name: getattr(whole, name) * share for name in ("respondents", "weight", "kish")}
        counts = whole.counts * share[:, None]
        return replace(whole, cohort=cohort, earliest=cohort, latest=cohort, counts=counts, **sizes)

    def averaged(self, term: Term) -> Term:
        """A term on `points` as a term on the cells. A band takes its birth years' mean."""
        cell, _, share = self.members
        starts = np.searchsorted(cell, np.arange(len(self.year)))
        level = term.loading[starts]
        mixed = np.bincount(cell, term.loading != level[cell]) > 0
        if not mixed.any():
            return replace(term, loading=level)
        assert term.basis is not None
        inside = mixed[cell]
        parts = term.basis[term.loading[inside]] * share[inside, None]
        means = np.add.reduceat(parts, np.flatnonzero(np.diff(cell[inside], prepend=-1)))
        # Each band becomes one more level, so the solver still works on short axes.
        basis, level[mixed] = (
            np.vstack([term.basis, means]),
            len(term.basis) + np.arange(len(means)),
        )
        if len(basis) >= len(level):
            basis, level = basis[level], np.arange(len(level))
        return replace(term, loading=level, basis=basis)


@dataclass(frozen=True, eq=False)
class Tally:
    """A survey's cells, and what was decided on the way to them.

    Attributes
    ----------
    observations
        Rows with an answer, a weight and a cohort in range, before ``min_cell``.
    cluster_sd
        For each grid year with cells, the sampling error that clustering gives them all: in
        logits, or in a numeric item's units.
    banded, oldest_shown
        Whether ages came in bands, and the age at which tables stop.
    weights_apart
        Whether the weights have a scale of their own, which other groups' do not share.
    mode_notes, by_mode
        What to say of the survey's mode, and where it matters, the same rows adjusted for it.
    """

    specification: Specification
    outcome: Outcome
    year_map: YearMap
    cells: Cells
    adjustments: Adjustments
    observations: int
    used: int
    dropped: Mapping[str, int]
    notes: tuple[str, ...]
    cluster_sd: tuple[float, ...]
    banded: bool
    oldest_shown: int
    weights_apart: bool = False
    mode_notes: tuple[str, ...] = ()
    by_mode: "Tally | None" = field(default=None, repr=False)

    @property
    def points(self) -> Cells:
        """The cells by single birth years, for the model's grids and the population's make-up."""
        return self.cells.points

    def shows(self, cohort: Any, year: Any) -> Any:
        """Whether tables reach these points. The grids go on, to hold all of an open band."""
        first, last = self.specification.cohorts or (-np.inf, np.inf)
        return (year - cohort <= self.oldest_shown) & (cohort >= first) & (cohort <= last)

    def keys(self) -> dict[str, Any]:
        """The columns that identify each cell."""
        cells = self.cells
        keys: dict[str, Any] = {"cohort": cells.cohort, "year": cells.year}
        if self.banded:
            ends = zip(cells.year - cells.latest, cells.year - cells.earliest, strict=True)
            keys["age"] = [band_name(low, high) for low, high in ends]
        return keys | self.adjustments.keys(cells.level)

    def table(self) -> pd.DataFrame:
        """One row a cell, or for several answers one row a cell and category."""
        cells, categories = self.cells, self.outcome.categories
        people = cells.respondents
        people = people if (people % 1).any() else people.astype(int)
        table = pd.DataFrame({**self.keys(), "respondents": people, "trials": cells.trials})
        if cells.mean is not None:
            return table.assign(observed=cells.mean, observed_variance=cells.variance)
        if not categories:
            return table.assign(successes=cells.counts[:, 1])
        table = table.loc[table.index.repeat(len(categories))].reset_index(drop=True)
        return table.assign(category=list(categories) * len(people), successes=cells.counts.ravel())


def tally(respondents: Respondents, refitting: bool = False) -> Tally:
    """Collapse respondents, and check that the cells can be fitted. A refit may lack an answer."""
    specification, rows = respondents.specification, respondents.rows
    year_map = YearMap(specification.cadence, tuple(respondents.file_years.tolist()))
    year = year_map(rows.year)
    _check_size(specification, rows, year)

    dropped, notes = dict(respondents.dropped), list(respondents.notes)
    rows_each = 2 if specification.published else 1
    observations = len(rows) // rows_each
    if specification.min_cell > 1:
        place = numbered(rows.cohort, year)
        # A cell of unknown size stays.
        kept = ~(np.bincount(place, rows.people)[place] < specification.min_cell)
        if not kept.all():
            reason = f"in cells of fewer than {specification.min_cell}"
            dropped[reason] = int(np.count_nonzero(~kept)) // rows_each
            rows, year = rows.take(kept), year[kept]
    _check_spread(respondents, rows, year, dropped)
    if not refitting:
        _check_answers(respondents, rows)

    adjustments, level = Adjustments(), np.zeros(len(rows), dtype=int)
    if respondents.levels:
        references = {name: specification.reference.get(name) for name in specification.adjust}
        adjustments, level, note = adjust_for(respondents.levels, rows, references)
        notes.append(note)
    inflation: Floats | float = 1.0
    cluster_sd = []
    if specification.cluster:
        effects = design_effects(rows, specification.cluster)
        inflation, cluster_sd = effects.on_cell, effects.shared_sd(rows, year).tolist()
        notes.append(effects.describe())

    cells = _collapse(respondents, rows, year, level, inflation)
    if specification.percent and (repeats := len(rows) // 2 - len(cells.year)):
        notes.append(
            f"{repeats:,} rows repeat another's year and ages, and count as separate surveys. If "
            "they are subgroups of one, choose among them with where= (--where) or by= (--by)."
        )
    if respondents.banded and np.median(rows.latest - rows.earliest + 1) >= _WIDE_BAND:
        priors = _PRIORS_FOR_WIDE_BANDS | dict(specification.priors)
        specification = replace(specification, priors=priors)
    oldest = min(cells.points.age.max(), OLDEST_SHOWN) if respondents.banded else 0
    return Tally(
        specification=specification,
        outcome=respondents.outcome,
        year_map=year_map,
        cells=cells,
        adjustments=adjustments,
        observations=observations,
        used=len(rows) // rows_each,
        dropped=dropped,
        notes=tuple(notes),
        cluster_sd=tuple(cluster_sd),
        banded=respondents.banded,
        oldest_shown=int(max(cells.age.max(), oldest)),
    )


def _collapse(
    respondents: Respondents, rows: Rows, year: Ints, level: Ints, inflation: Floats | float
) -> Cells:
    specification, answers = respondents.specification, len(respondents.outcome.labels)
    # A top code's cell must stay apart from those of real ages, which other years may share.
    spans: list[Ints] = [np.sign(rows.latest - rows.earliest)]
    if respondents.banded:
        spans = [rows.latest - rows.cohort, rows.earliest - rows.cohort]
    cell = numbered(rows.group, rows.cohort, year, level, *spans)
    member = one_of_each(cell)

    def total(values: Floats) -> Floats:
        return np.bincount(cell, values).astype(float)

    people, weight = total(rows.people), total(rows.weight)
    kish = trials = (
        weight if specification.published else weight**2 / total(rows.weight**2 * inflation)
    )
    if bare := specification.percent and not specification.trials:
        # Each percentage is one trial, and several of one band do not add to its people.
        kish = trials = total(rows.answer.astype(float))
    if specification.weighting == "wave" and specification.weight:
        at = rows.group[member], year[member], year[member] - rows.cohort[member]
        trials = wave_trials(*at, people, weight, kish)
    sums = np.bincount(cell * answers + rows.answer, rows.weight, len(member) * answers)
    mean = variance = None
    if specification.numeric:
        mean = total(rows.weight * rows.score) / weight
        variance = total(rows.weight * (rows.score - mean[cell]) ** 2) / weight
    return Cells(
        group=rows.group[member],
        cohort=rows.cohort[member],
        earliest=rows.earliest[member],
        latest=rows.latest[member],
        year=year[member],
        level=level[member],
        respondents=people,
        weight=weight / trials if bare else weight,
        counts=sums.reshape(-1, answers) * (trials / weight)[:, None],
        kish=kish,
        mean=mean,
        variance=variance,
    )


def _check_size(specification: Specification, rows: Rows, year: Ints) -> None:
    if np.ptp(rows.cohort) >= MOST_COHORTS or np.ptp(year) >= MOST_YEARS:
        raise InputError(
            f"Column {specification.year!r} runs from {rows.year.min()} to {rows.year.max()}, and "
            f"births from {rows.cohort.min()} to {rows.cohort.max()}. The limits are {MOST_YEARS} "
            f"years and {MOST_COHORTS} cohorts. Look for a mistyped year."
        )


def _check_spread(
    respondents: Respondents, rows: Rows, year: Ints, dropped: Mapping[str, int]
) -> None:
    specification = respondents.specification
    item = specification.item
    if not len(rows):
        raise InputError(
            f"There are no usable rows for {item!r} ({account(dropped)}). "
            "Lower min_cell (--min-cell), or use a larger sample."
        )
    if year.min() == year.max():
        years = np.unique(rows.year)
        remedy = "Add other years' surveys" if len(years) == 1 else "Use a shorter cadence"
        raise InputError(
            f"Column {specification.year!r} gives a single survey year for {item!r}, "
            f"{listing(years)}, and cohorts cannot be told from ages in one year. {remedy}."
        )
    if rows.cohort.min() == rows.cohort.max():
        raise InputError(
            f"Every usable row of {item!r} was born in {rows.cohort[0]}. The model needs two "
            "cohorts or more: check the age or cohort column."
        )
    values: Floats = rows.score
    if specification.percent:
        noes, yeses = np.split(rows.weight[np.lexsort((rows.position, rows.answer))], 2)
        values = np.round(100 * yeses / (noes + yeses), 6)
    if (specification.numeric or specification.percent) and not np.ptp(values):
        raise InputError(
            f"Every usable row of {item!r} holds {values[0]:g}, so it has one value only. "
            "Choose an item, or a sample, in which answers differ."
        )


def _check_answers(respondents: Respondents, rows: Rows) -> None:
    item, outcome = respondents.specification.item, respondents.outcome
    seen = np.bincount(rows.answer, rows.weight, len(outcome.labels)) > 0
    if not seen.all():
        problem = "a category is never seen" if outcome.categories else "it has one value only"
        raise InputError(
            f"No usable row of {item!r} has the answer {outcome.counted[seen.argmin()]}, so "
            f"{problem}. Choose other codes, or use a larger sample."
        )
