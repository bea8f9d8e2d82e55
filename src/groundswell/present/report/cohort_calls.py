"""The Python that makes a survey's result again."""

import zlib
from typing import Any

from groundswell.cohorts.combined import CombinedFit
from groundswell.cohorts.fit import CohortFit
from groundswell.cohorts.groups import GroupFits
from groundswell.cohorts.pool import PooledFit
from groundswell.cohorts.specification import PRIORS, Specification
from groundswell.present.report.page import python_call


def fit_call(result: CohortFit | GroupFits, rows: str = "the same data") -> str:
    """The call that fits ``rows``, and the line that then picks out a group or a combination."""
    source: Any = result
    options: dict[str, Any] = {}
    then = ""
    if isinstance(result, CombinedFit):
        source, keys = result.members.fits, list(result.members.keys)
        then = f"\nfit = fit.combine({keys})" if result.members.name else "\nfit = fit.everyone"
    elif isinstance(result, PooledFit):
        options, then = {"by": result.pool.columns.names}, f"\nfit = fit.member({result.key!r})"
    chosen, first = source.specification, source
    if isinstance(source, GroupFits):
        key, first = next(iter(source.items()))
        options = {"by": source.by}
        if not source.pooled:
            # Each group's seed is the user's plus a checksum of its key.
            options |= {"pool": False, "seed": chosen.seed - zlib.crc32(str(key).encode())}

    options = vars(chosen) | options
    options["priors"] = {k: v for k, v in chosen.priors.items() if v != PRIORS[k]}
    if not options["weight"] and not chosen.published:
        options["weight"] = False
    data, note = ["survey", repr(chosen.item)], f"# survey holds {rows}, as from gs.read_survey."
    if first._people.counted:
        data, note = [*data, "population=counts"], f"{note}\n# counts holds the same population."
    call = python_call("fit_cohorts", data, options, vars(Specification(item=chosen.item)))
    return f"import groundswell as gs\n\n{note}\n{call}{then}"
