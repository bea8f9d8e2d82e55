"""Which kind of answer a fit has."""

from collections.abc import Sequence
from typing import Any

from groundswell.cohorts.cells import Tally
from groundswell.cohorts.kinds import Kind, Percent, Proportional
from groundswell.cohorts.numeric import Numeric
from groundswell.cohorts.splits import Ordered, Unordered

_KINDS = {each.name: each for each in (Kind, Proportional, Numeric, Percent, Unordered, Ordered)}


def kind_of(tally: Tally) -> Kind:
    """The kind of answer that a tally's options ask for."""
    chosen = tally.specification
    if chosen.ordered:
        plain = chosen.proportional or len(tally.outcome.categories) == 2
        return (Proportional if plain else Ordered).of(tally)
    if chosen.categories:
        return Unordered.of(tally)
    if chosen.numeric:
        return Numeric.of(tally)
    return Percent() if chosen.percent and not chosen.trials else Kind()


def restore_kind(saved: Sequence[Any]) -> Kind:
    """The kind whose `Kind.saved` form this is."""

    def frozen(value: Any) -> Any:
        return tuple(map(frozen, value)) if isinstance(value, list) else value

    return _KINDS[saved[0]](*map(frozen, saved[1:]))
