"""A change in how people were interviewed, which can pass for a change of opinion."""

from dataclasses import replace

import numpy as np

from groundswell.cohorts.cells import Cells, Tally, tally
from groundswell.cohorts.clusters import numbered
from groundswell.cohorts.respondents import Respondents, Screened
from groundswell.cohorts.specification import Specification
from groundswell.engine.arrays import Floats
from groundswell.errors import InputError, listing
from groundswell.names import name_key

# The GSS, ESS and WVS say "mode"; vcf0017 is the ANES's.
_MODE_COLUMNS = ("mode", "intmode", "interview_mode", "survey_mode", "vcf0017")
# The GSS's web versions of an item: with a volunteered answer shown, without it, and in a grid.
_WEB_SUFFIXES = ("v", "nv", "g")
# A mode matters if it moves a year's mean by this many of the item's sds (one point, for an even
# split), and by this many standard errors.
_LEAST_EFFECT, _LEAST_Z = 0.02, 2.5


def mode_columns(specification: Specification) -> list[str]:
    """The columns that tell of modes, where a file has them."""
    return [*_MODE_COLUMNS, *(f"{specification.item}{suffix}" for suffix in _WEB_SUFFIXES)]


def tally_with_modes(screened: Screened, respondents: Respondents) -> Tally:
    """The `tally` of these respondents, with what it should say about modes."""
    specification, columns, rows = respondents.specification, screened.columns, respondents.rows
    cells = replace(tally(respondents), mode_notes=_asked_elsewhere(screened))
    named = map(name_key, [specification.item, *specification.adjust])
    name = next((name for name in _MODE_COLUMNS if name in columns), None)
    if name is None or name in named:
        return cells
    mode = screened.columns.coded(name)
    level = mode.index[rows.position]
    if np.count_nonzero(np.bincount(level[level >= 0])) < 2:
        return cells
    adjusted = replace(
        respondents,
        specification=replace(specification, adjust=(*specification.adjust, mode.name)),
        levels=(*respondents.levels, mode),
        rows=replace(rows, level=np.column_stack([rows.level, level]), group=0 * rows.group),
    )
    try:
        by_mode = tally(adjusted)
    except InputError:
        note = (
            f"Column {mode.name!r} shows a change of mode that no survey year spans, so part of "
            "the change in answers may be due to it."
        )
        overlap = len(np.unique(rows.year * len(mode.codes) + level)) > len(np.unique(rows.year))
        return cells if overlap else replace(cells, mode_notes=(*cells.mode_notes, note))
    return replace(cells, by_mode=by_mode) if _matters(by_mode) else cells


def _asked_elsewhere(screened: Screened) -> tuple[str, ...]:
    """A note, if later respondents without this item have answered a version of it."""
    columns, item = screened.columns, screened.specification.item
    names = [name for suffix in _WEB_SUFFIXES if (name := f"{item}{suffix}") in columns]
    if not names:
        return ()
    answered = {name: columns.coded(name).index >= 0 for name in [*names, item]}
    others = [n for n in names if answered[n].any() and not (answered[n] & answered[item]).any()]
    if not others:
        return ()
    rows = np.any([answered[name] for name in others], axis=0)
    return (
        f"From {np.nanmin(screened.year[rows]):.0f}, the answers of {rows.sum():,} web respondents "
        f"are in other columns ({listing(map(columns.resolve, others))}), since the question was "
        "put differently. They are not counted, so those years rest on the other respondents.",
    )


def _matters(by_mode: Tally) -> bool:
    """Whether the mix of modes moves some answer's trend, judged by least squares.

    Modes are compared within survey years and 15-year age groups. This spares most items a refit.
    """
    cells, modes = by_mode.cells, by_mode.adjustments.shape[-1]
    peers = numbered(cells.year, cells.age // 15, cells.level // modes)
    wave = numbered(cells.year)

    def means(values: Floats, key: np.ndarray) -> Floats:
        sums = np.column_stack([np.bincount(key, cells.trials * each) for each in values.T])
        return sums / np.bincount(key, cells.trials)[:, None]

    answers, in_mode = _standardised(cells), np.eye(modes)[cells.level % modes, 1:]
    contrasts = in_mode - means(in_mode, peers)[peers]
    covariance = np.linalg.pinv((contrasts.T * cells.trials) @ contrasts)
    shifts = covariance @ (contrasts.T * cells.trials) @ answers
    mix = means(in_mode, wave)
    mix -= mix[0]
    effect, error = np.abs(mix @ shifts), np.sqrt(np.einsum("wi,ij,wj->w", mix, covariance, mix))
    return bool(((effect > _LEAST_EFFECT) & (effect > _LEAST_Z * error[:, None])).any())


def _standardised(cells: Cells) -> Floats:
    """Each cell's mean of every answer, in units of that answer's sd: (cells, answers)."""
    share = cells.trials / cells.trials.sum()
    if cells.mean is not None and cells.variance is not None:
        variance = share @ (cells.variance + (cells.mean - share @ cells.mean) ** 2)
        return cells.mean[:, None] / np.sqrt(variance)
    shares = cells.counts / cells.trials[:, None]
    return shares / np.sqrt((share @ shares) * (1 - share @ shares))
