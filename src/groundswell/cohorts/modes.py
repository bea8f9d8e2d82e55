"""A change in how people were interviewed, which can pass for a change of opinion."""

import re
from dataclasses import replace

import numpy as np

from groundswell.cohorts.cells import Tally, tally
from groundswell.cohorts.clusters import numbered, one_of_each
from groundswell.cohorts.respondents import Respondents, Rows, Screened
from groundswell.cohorts.specification import Specification
from groundswell.engine.arrays import Floats, Ints
from groundswell.errors import InputError, listing
from groundswell.names import name_key

# The GSS, ESS and WVS say "mode"; vcf0017 is the ANES's.
_MODE_COLUMNS = (
    *("mode", "intmode", "vcf0017"),
    *(f"{word}{gap}mode" for word in ("interview", "survey") for gap in ("_", " ", "")),
)
# A column named "mode" may be of travel, say. Where its codes have words, these tell.
_MODE_WORDS = re.compile(
    r"web|online|internet|phone|tele|person|face|f2f|mail|post|paper|video|self|[cp]a[ptwsv]i"
)
# The GSS's web versions of an item: with a volunteered answer shown, without it, and in a grid.
_WEB_SUFFIXES = ("v", "nv", "g")
# A mode matters if it moves a year's mean by this many of the item's sds (one point, for an even
# split), and by this many standard errors.
LEAST_EFFECT, _LEAST_Z = 0.02, 2.5
# Or if this share of a wave is in a mode that no survey lets us compare with the others.
_LEAST_HIDDEN = 0.05
_MOST_MODES = 12
# Enough for the second fit's means, to a tenth of a point.
_DRAWS = 1000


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
    mode = columns.coded(name)
    words = name_key(" ".join(map(mode.label, mode.codes)))
    if name == "mode" and re.search("[a-z]", words) and not _MODE_WORDS.search(words):
        return cells
    level = mode.index[rows.position]
    if not 2 <= len(mode.codes) <= _MOST_MODES or not _may_matter(rows, level, specification):
        return cells
    adjusted = replace(
        respondents,
        specification=replace(
            specification,
            adjust=(*specification.adjust, mode.name),
            method="laplace" if specification.method == "laplace" else "exact",
            draws=min(specification.draws, _DRAWS),
        ),
        levels=(*respondents.levels, mode),
        rows=replace(rows, level=np.column_stack([rows.level, level])),
    )
    try:
        return replace(cells, by_mode=tally(adjusted))
    except InputError:
        note = (
            f"Column {mode.name!r} shows a change of mode that the surveys cannot separate from a "
            "change of opinion, so part of the trend may be due to it."
        )
        return replace(cells, mode_notes=(*cells.mode_notes, note))


def _asked_elsewhere(screened: Screened) -> tuple[str, ...]:
    """A note, if later respondents without this item have answered a version of it."""
    columns, item = screened.columns, screened.specification.item
    names = [name for suffix in _WEB_SUFFIXES if (name := f"{item}{suffix}") in columns]
    if not names:
        return ()
    answered = {name: columns.coded(name).index >= 0 for name in [*names, item]}
    others = [n for n in names if answered[n].any() and not (answered[n] & answered[item]).any()]
    if not others or not (columns.is_gss or f"{item}nv" in others):
        return ()
    rows = np.any([answered[name] for name in others], axis=0)
    return (
        f"From {np.nanmin(screened.year[rows]):.0f}, the answers of {rows.sum():,} web respondents "
        f"are in other columns ({listing(map(columns.resolve, others))}), since the question was "
        "put differently. They are not counted, so those years rest on the other respondents.",
    )


def _may_matter(rows: Rows, level: Ints, specification: Specification) -> bool:
    """Whether the mix of modes moves some answer's trend, or changes in a way that hides this.

    Modes are compared by least squares within survey years and 15-year age groups, which spares
    most items a second fit. Rows with no mode take the usual one of the first year that has any.
    """
    if not (stated := level >= 0).any():
        return False
    first = stated & (rows.year == rows.year[stated].min())
    level = np.where(stated, level, np.bincount(level[first]).argmax())
    cell = numbered(rows.year, (rows.year - rows.cohort) // 15, level)
    member = one_of_each(cell)
    year, age = rows.year[member], rows.year[member] - rows.cohort[member]
    weight = np.bincount(cell, rows.weight)
    size = weight if specification.published else weight**2 / np.bincount(cell, rows.weight**2)

    def means(values: Floats, key: Ints) -> Floats:
        sums = np.column_stack([np.bincount(key, size * each) for each in values.T])
        return sums / np.bincount(key, size)[:, None]

    peers, in_mode = numbered(year, age // 15), np.eye(level.max() + 1)[level[member]]
    contrasts = in_mode - means(in_mode, peers)[peers]
    information = (contrasts.T * size) @ contrasts
    covariance = np.linalg.pinv(information, 1e-9, hermitian=True)
    mix = means(in_mode, numbered(year))
    mix -= mix[0]
    if np.abs(mix - mix @ covariance @ information).max() > _LEAST_HIDDEN:
        return True
    effect = np.abs(mix @ covariance @ (contrasts.T * size) @ _standardised(rows, cell))
    error = np.sqrt(np.einsum("wi,ij,wj->w", mix, covariance, mix).clip(0))
    return bool(((effect > LEAST_EFFECT) & (effect > _LEAST_Z * error[:, None])).any())


def _standardised(rows: Rows, cell: Ints) -> Floats:
    """Each cell's mean of every answer, in units of that answer's sd: (cells, answers)."""
    answers, weight = rows.answer.max() + 1, np.bincount(cell, rows.weight)[:, None]
    if answers == 1:
        return np.bincount(cell, rows.weight * rows.score)[:, None] / weight / rows.score.std()
    sums = np.bincount(cell * answers + rows.answer, rows.weight, len(weight) * answers)
    overall = sums.reshape(-1, answers).sum(axis=0) / weight.sum()
    return sums.reshape(-1, answers) / weight / np.sqrt(overall * (1 - overall))
