"""Opening a saved fit of any kind."""

import os
from importlib import import_module
from typing import Any

from groundswell.errors import InputError
from groundswell.store.netcdf import read_fit

_RESTORERS = {"cohorts": "cohorts.fit", "groups": "cohorts.groups", "polls": "polls.fit"}


def load(path: str | os.PathLike[str]) -> Any:
    """The fit that ``fit.save(path)`` wrote: a `CohortFit`, a `GroupFits` or a `PollFit`."""
    kind, groups, specification = read_fit(path)
    try:
        return import_module(f"groundswell.{_RESTORERS[kind]}").restore(groups, specification)
    except (KeyError, TypeError) as error:
        raise InputError(
            f"{path} is not a whole groundswell fit (it lacks {error}). Was it edited? Refit it."
        ) from error
