"""Opening a saved fit of any kind."""

import os

from groundswell.cohorts import fit as cohort_fit
from groundswell.cohorts import groups as group_fits
from groundswell.errors import InputError
from groundswell.polls import fit as poll_fit
from groundswell.polls.regions import fit as regional_fit
from groundswell.polls.seats.forecast import Seats
from groundswell.store.netcdf import read_fit

_KINDS = {"cohorts": cohort_fit, "groups": group_fits, "polls": poll_fit, "regions": regional_fit}


def load(
    path: str | os.PathLike[str],
) -> (
    cohort_fit.CohortFit
    | group_fits.GroupFits
    | poll_fit.PollFit
    | regional_fit.RegionalFit
    | Seats
):
    """The fit that ``fit.save(path)`` wrote, in this release or an earlier one."""
    kind, groups, specification = read_fit(path)
    try:
        fit = _KINDS[kind].restore(groups, specification)
        return fit.seats(**specification["seats"]) if "seats" in specification else fit
    except (KeyError, TypeError) as error:
        raise InputError(
            f"{path} is not a whole groundswell fit (it lacks {error}). Was it edited? Refit it."
        ) from error
