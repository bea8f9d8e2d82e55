"""Pooled groups as arrays and JSON, and back.

The shapes are saved with their coefficients, so a later release is free to choose other shapes.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from groundswell.cohorts import saved
from groundswell.cohorts.departures import Departures, Factor, Shapes
from groundswell.cohorts.estimates import CohortEstimates
from groundswell.cohorts.grouping import GroupColumns, Key, without_rows
from groundswell.cohorts.population import Population
from groundswell.store.netcdf import Arrays

if TYPE_CHECKING:
    import xarray as xr

_AXES = {"intercept": "constant", "period": "year", "year_noise": "year"}


def as_key(stored: Any) -> Any:
    """A key from JSON, which has lists for tuples."""
    return tuple(stored) if isinstance(stored, list) else stored


def pack_columns(columns: GroupColumns) -> list[dict[str, Any]]:
    """The columns' names, codes and labels."""
    return [
        {"name": each.name, "codes": each.codes, "labels": list(each.labels.items())}
        for each in columns.columns
    ]


def unpack_columns(stored: list[dict[str, Any]]) -> GroupColumns:
    """What `pack_columns` stored."""
    return GroupColumns(tuple(without_rows(c["name"], c["codes"], c["labels"]) for c in stored))


def departure_arrays(departures: Departures, chains: int) -> Arrays:
    """Each factor's coefficients and their prior sd, and the shapes that they multiply."""
    variables: dict[str, Any] = {
        f"{name}_shapes": ((_AXES.get(name, name), "shape"), table)
        for name, table in departures.shapes.tables.items()
    }
    for factor in departures.factors:
        axes = (f"{factor.name}_level", f"{factor.name}_shape", "predictor", "chain", "draw")
        for name, draws in ((factor.name, factor.draws), (f"sd_{factor.name}", factor.sd)):
            variables[name] = (
                axes[-draws.ndim - 1 :],
                draws.reshape(*draws.shape[:-1], chains, -1),
            )
    return Arrays(variables, {"shape": np.array(departures.shapes.parts)})


def pack(
    shared: CohortEstimates, departures: Departures, populations: Mapping[Key, Population]
) -> tuple[dict[str, Arrays], dict[str, Any]]:
    """The groups of the file, and its specification."""
    groups, about = saved.pack(shared)
    groups["departures"] = departure_arrays(departures, len(groups["posterior"].coords["chain"]))
    # Populations on the same years and ages are stacked.
    stacks: dict[tuple[bytes, bytes], list[Population]] = {}
    places = []
    for key, each in populations.items():
        stack = stacks.setdefault(grid := (each.years.tobytes(), each.ages.tobytes()), [])
        places.append([key, list(stacks).index(grid), len(stack), each.counted])
        stack.append(each)
    for k, stack in enumerate(stacks.values()):
        counts = {"count": (("group", "year", "age"), np.array([each.counts for each in stack]))}
        groups[f"populations_{k}"] = Arrays(counts, {"year": stack[0].years, "age": stack[0].ages})
    factors = [[factor.name, factor.levels] for factor in departures.factors]
    return groups, {"shared": about, "factors": factors, "populations": places}


def unpack(
    groups: Mapping[str, "xr.Dataset"], about: Mapping[str, Any]
) -> tuple[Any, Departures, dict[Key, Population]]:
    """What `saved.unpack` gives for the shared curves; the departures; and the populations."""
    stored = groups["departures"]

    def draws(name: str) -> Any:
        return stored[name].to_numpy().reshape(*stored[name].shape[:-2], -1)

    tables = {
        str(name).removesuffix("_shapes"): table.to_numpy()
        for name, table in stored.data_vars.items()
        if table.dims[-1] == "shape"
    }
    factors = tuple(
        Factor(name, tuple(map(as_key, levels)), draws(f"sd_{name}"), draws(name))
        for name, levels in about["factors"]
    )
    populations = {}
    for key, stack, place, counted in about["populations"]:
        years, ages, counts = (
            groups[f"populations_{stack}"][n].values for n in ("year", "age", "count")
        )
        populations[as_key(key)] = Population(years, ages, counts[place], counted)
    shapes = Shapes(tables, tuple(map(str, stored["shape"].values)))
    return saved.unpack(groups, about["shared"]), Departures(shapes, factors), populations
