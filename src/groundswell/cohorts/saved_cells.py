"""The schema of a saved fit's cells, and of what is said about them.

Every name in quotes here belongs to the file format, and stays when a field is renamed. Options
go under their public names. Read anything new with a default, so that older files still open.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from groundswell.cohorts.cells import Cells, Tally
from groundswell.cohorts.grid import YearMap
from groundswell.cohorts.outcome import Outcome
from groundswell.cohorts.specification import PRIORS, specify
from groundswell.store.netcdf import Arrays

if TYPE_CHECKING:
    import xarray as xr

# Each array's name in the file, and the field of `Cells` that holds it.
_ARRAYS = {
    "cohort": "cohort",
    "year": "year",
    "level": "level",
    "respondents": "respondents",
    "weight": "weight",
    "counts": "counts",
}
# What fits did before an option existed, where that is not its default.
_BEFORE_OPTION_EXISTED: dict[str, Any] = {}


def pack_cells(tally: Tally) -> tuple[Arrays, dict[str, Any]]:
    """The cells' arrays, and their description for JSON."""
    arrays = {name: getattr(tally.cells, field) for name, field in _ARRAYS.items()}
    chosen, outcome = tally.specification, tally.outcome
    about = {
        # Defaults may change between releases, so every prior is written out.
        "specification": vars(chosen) | {"priors": PRIORS | dict(chosen.priors)},
        "outcome": {
            "title": outcome.title,
            "categories": outcome.categories,
            "labels": outcome.labels,
            "counted": outcome.counted,
        },
        "year_map": {"file_years": tally.year_map.file_years},
        "levels": tally.levels,
        "level_labels": tally.level_labels,
        "observations": tally.observations,
        "used": tally.used,
        "dropped": tally.dropped,
        "notes": tally.notes,
        "cluster_sd": tally.cluster_sd,
    }
    return Arrays({name: (("cell", "answer")[: a.ndim], a) for name, a in arrays.items()}), about


def unpack_cells(arrays: "xr.Dataset", about: Mapping[str, Any]) -> Tally:
    """The tally that `pack_cells` stored, in this release or an earlier one."""
    chosen, outcome = specify(**_BEFORE_OPTION_EXISTED | about["specification"]), about["outcome"]
    return Tally(
        specification=chosen,
        outcome=Outcome(
            title=outcome["title"],
            categories=tuple(outcome["categories"]),
            labels=tuple(outcome["labels"]),
            counted=tuple(outcome["counted"]),
        ),
        year_map=YearMap(chosen.cadence, tuple(about["year_map"]["file_years"])),
        cells=Cells(**{field: arrays[name].to_numpy() for name, field in _ARRAYS.items()}),
        levels=tuple(about["levels"]),
        level_labels=tuple(about["level_labels"]),
        observations=about["observations"],
        used=about["used"],
        dropped=about["dropped"],
        notes=tuple(about["notes"]),
        cluster_sd=tuple(about["cluster_sd"]),
    )
