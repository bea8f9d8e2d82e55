"""Several groups' cells as those of one sample."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np

from groundswell.cohorts.cells import Cells, Tally
from groundswell.cohorts.estimates import weighted_means
from groundswell.engine.arrays import Floats, Ints
from groundswell.errors import InputError


def cell_places(cells: Cells) -> Ints:
    """One number for each cell, which sorts as the cells do."""
    keys = (
        cells.cohort,
        cells.year,
        cells.level,
        cells.latest - cells.cohort,
        cells.cohort - cells.earliest,
    )
    return np.ravel_multi_index(keys, (2500, 2500, 1000, 200, 200))


def merged(tallies: Sequence[Tally]) -> Tally:
    """One tally, without groups. Its cells keep their weighted answers and their sampling error."""
    first = max(tallies, key=lambda tally: tally.used)
    if any(tally.adjustments != first.adjustments for tally in tallies):
        raise InputError(
            "The groups were adjusted for different levels, so they cannot be taken together. "
            "Fit them pooled."
        )
    columns = zip(
        *([getattr(tally.cells, f.name) for f in fields(Cells)] for tally in tallies), strict=True
    )
    every = Cells(*(None if each[0] is None else np.concatenate(each) for each in columns))  # type: ignore[arg-type]
    _, member, cell = np.unique(cell_places(every), return_index=True, return_inverse=True)

    def mean(values: Floats) -> Floats:
        return weighted_means(values, every.weight, cell, len(member))

    def total(values: Floats) -> Floats:
        return np.bincount(cell, values).astype(float)

    weight, trials = total(every.weight), total(every.trials)
    cells = replace(
        every.take(member),
        group=0 * member,
        respondents=total(every.respondents),
        weight=weight,
        counts=mean(every.counts / every.trials[:, None]) * trials[:, None],
        kish=weight**2 / total(every.weight**2 / every.kish),
    )
    if every.mean is not None and every.variance is not None:
        means, squares = mean(np.column_stack([every.mean, every.variance + every.mean**2])).T
        cells = replace(cells, mean=means, variance=np.maximum(squares - means**2, 0))
    same_waves = len(first.cluster_sd) == len(np.unique(cells.year))
    return replace(
        first,
        cells=cells,
        observations=sum(tally.observations for tally in tallies),
        used=sum(tally.used for tally in tallies),
        dropped=dict(sum((Counter(tally.dropped) for tally in tallies), Counter())),
        cluster_sd=first.cluster_sd if same_waves else (),
        oldest_shown=max(tally.oldest_shown for tally in tallies),
        by_mode=None,
    )
