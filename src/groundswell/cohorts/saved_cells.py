"""The schema of a saved fit's cells, and of what is said about them.

Every name in quotes here belongs to the file format, and stays when a field is renamed. Options
go under their public names. Read anything new with a default, so that older files still open.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from groundswell.cohorts.adjustments import Adjustment, Adjustments
from groundswell.cohorts.cells import Cells, Tally
from groundswell.cohorts.grid import YearMap
from groundswell.cohorts.outcome import Outcome
from groundswell.cohorts.specification import PRIORS, specify
from groundswell.store.netcdf import Arrays

if TYPE_CHECKING:
    import xarray as xr

# Each array's name in the file, and the field of `Cells` that holds it.
_ARRAYS = {
    "group": "group",
    "cohort": "cohort",
    "earliest_birth": "earliest",
    "latest_birth": "latest",
    "year": "year",
    "level": "level",
    "respondents": "respondents",
    "weight": "weight",
    "counts": "counts",
    "effective_size": "kish",
    "mean": "mean",
    "variance": "variance",
}
# What fits did before an option existed, where that is not its default.
_BEFORE_OPTION_EXISTED: dict[str, Any] = {
    "weighting": "cell",
    "top_code": False,
    "proportional": True,
}
# The cells by mode lie beside the others, with this before each name.
_BY_MODE = "by_mode_"


def pack_cells(tally: Tally, prefix: str = "") -> tuple[Arrays, dict[str, Any]]:
    """The cells' arrays, and their description for JSON."""
    arrays = {
        prefix + name: ((f"{prefix}cell", "answer")[: values.ndim], values)
        for name, field in _ARRAYS.items()
        if (values := getattr(tally.cells, field)) is not None
    }
    chosen, outcome = tally.specification, tally.outcome
    about: dict[str, Any] = {
        # Defaults may change between releases, so every prior is written out.
        "specification": vars(chosen) | {"priors": PRIORS | dict(chosen.priors)},
        "outcome": {
            "title": outcome.title,
            "categories": outcome.categories,
            "labels": outcome.labels,
            "counted": outcome.counted,
            "question": outcome.question,
            "survey": outcome.survey,
        },
        "year_map": {"file_years": tally.year_map.file_years},
        "adjustments": [
            {"column": each.column, "codes": each.codes, "labels": each.labels}
            for each in tally.adjustments
        ],
        "observations": tally.observations,
        "used": tally.used,
        "dropped": tally.dropped,
        "notes": tally.notes,
        "cluster_sd": tally.cluster_sd,
        "banded": tally.banded,
        "oldest_shown": tally.oldest_shown,
        "weights_apart": tally.weights_apart,
        "mode_notes": tally.mode_notes,
    }
    if tally.by_mode:
        more, about["by_mode"] = pack_cells(tally.by_mode, _BY_MODE)
        arrays |= more.data_vars
    return Arrays(arrays), about


def unpack_cells(data: "xr.Dataset", about: Mapping[str, Any], prefix: str = "") -> Tally:
    """The tally that `pack_cells` stored, in this release or an earlier one."""
    arrays = {name: data[prefix + name].to_numpy() for name in _ARRAYS if prefix + name in data}
    if "levels" in about:
        arrays, about = _from_version_1(arrays, about)
    chosen, outcome = specify(**_BEFORE_OPTION_EXISTED | about["specification"]), about["outcome"]
    return Tally(
        specification=chosen,
        outcome=Outcome(
            title=outcome["title"],
            categories=tuple(outcome["categories"]),
            labels=tuple(outcome["labels"]),
            counted=tuple(outcome["counted"]),
            question=outcome.get("question", ""),
            survey=outcome.get("survey", ""),
            ordered=bool(chosen.ordered),
        ),
        year_map=YearMap(chosen.cadence, tuple(about["year_map"]["file_years"])),
        cells=Cells(**{_ARRAYS[name]: values for name, values in arrays.items()}),
        adjustments=Adjustments(
            Adjustment(each["column"], tuple(each["codes"]), tuple(each["labels"]))
            for each in about["adjustments"]
        ),
        observations=about["observations"],
        used=about["used"],
        dropped=about["dropped"],
        notes=tuple(about["notes"]),
        cluster_sd=tuple(about["cluster_sd"]),
        banded=about["banded"],
        oldest_shown=about["oldest_shown"],
        weights_apart=about.get("weights_apart", False),
        mode_notes=tuple(about["mode_notes"]),
        by_mode=unpack_cells(data, about["by_mode"], _BY_MODE) if "by_mode" in about else None,
    )


def _from_version_1(
    arrays: dict[str, Any], about: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Version 1 had no groups or bands in its cells, and at most one adjusted column."""
    cohort, column = arrays["cohort"], about["specification"]["adjust"]
    adjusted = {"column": column, "codes": about["levels"], "labels": about["level_labels"]}
    return arrays | {
        "group": 0 * cohort,
        "earliest_birth": cohort,
        "latest_birth": cohort,
        "effective_size": arrays["counts"].sum(axis=1),
    }, {
        **about,
        "adjustments": [adjusted] if column else [],
        "banded": False,
        "weights_apart": bool(about["specification"]["weight"]),
        "oldest_shown": int((arrays["year"] - cohort).max()),
        "mode_notes": (),
    }
