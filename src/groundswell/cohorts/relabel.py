"""Naming the codes of a fit that is already made."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from groundswell.cohorts.adjustments import Adjustments
from groundswell.cohorts.cells import Tally
from groundswell.cohorts.fit import CohortFit
from groundswell.cohorts.grouping import GroupColumns, without_rows
from groundswell.cohorts.groups import GroupFits
from groundswell.cohorts.outcome import Outcome
from groundswell.cohorts.specification import specify
from groundswell.errors import InputError, listing
from groundswell.names import find_name

Labels = Mapping[str, Mapping[str, str]]

# One entry of `Outcome.counted`: a numeric code, with any label in brackets.
_COUNTED = re.compile(r"(?:^|, )(-?[\d.]+)(?: \((.*?)\))?(?=, -?[\d.]+(?: \(|,|$)|$)")


def relabelled(result: Any, labels: Mapping[str, Any]) -> Any:
    """A cohort fit, or fits by group, with these names for its answers, groups and levels."""
    if not isinstance(result, CohortFit | GroupFits):
        raise InputError("labels name a survey's codes, and this result has none. Leave them out.")
    tally = (result.fitted[0] if isinstance(result, GroupFits) else result).tally
    columns = [tally.specification.item, *(each.column for each in tally.adjustments)]
    columns += result.grouping.names if isinstance(result, GroupFits) else ()
    checked = specify(columns[0], labels=labels).labels
    given = {find_name(name, columns, "column of this fit"): new for name, new in checked.items()}

    def renamed(fit: CohortFit) -> CohortFit:
        return replace(fit, tally=_tally(fit.tally, given))

    if isinstance(result, CohortFit):
        return renamed(result)
    grouping = GroupColumns(tuple(each.named(given.get(each.name, {})) for each in result.columns))
    if pool := result.pool:
        fits: Any = replace(pool, columns=grouping, shared=renamed(pool.shared))
    else:
        fits = {key: renamed(fit) for key, fit in result.items()}
    return replace(result, grouping=grouping, fits=fits)


def _tally(tally: Tally, given: Labels) -> Tally:
    adjustments = []
    for each in tally.adjustments:
        levels = without_rows(each.column, each.codes, zip(each.codes, each.labels, strict=True))
        levels = levels.named(given.get(each.column, {}))
        adjustments.append(replace(each, labels=tuple(map(levels.label, each.codes))))
    chosen, outcome = tally.specification, tally.outcome
    if chosen.item in given and not (chosen.published or outcome.numeric):
        outcome = _outcome(outcome, chosen.item, given[chosen.item])
    by_mode = tally.by_mode and _tally(tally.by_mode, given)
    return replace(tally, outcome=outcome, adjustments=Adjustments(adjustments), by_mode=by_mode)


def _outcome(outcome: Outcome, item: str, given: Mapping[str, str]) -> Outcome:
    answers = [dict(_COUNTED.findall(text)) or {text: ""} for text in outcome.counted]
    old = {code: label for answer in answers for code, label in answer.items()}
    column = without_rows(item, old, {k: v for k, v in old.items() if v}).named(given)
    return replace(
        outcome,
        labels=tuple(listing(map(column.label, answer), 4) for answer in answers),
        counted=tuple(listing(map(column.describe, answer), 20) for answer in answers),
    )
