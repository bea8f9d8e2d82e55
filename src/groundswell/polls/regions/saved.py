"""A regional fit as groups of arrays, and back. Nothing here depends on how the model is built."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from groundswell.engine.posterior import Diagnostics
from groundswell.polls.dates import show, to_dates, to_days
from groundswell.polls.options import PollOptions
from groundswell.polls.regions.data import RegionalData
from groundswell.polls.regions.options import KEYWORDS, SHARED, RegionOptions, resolve_regional
from groundswell.polls.regions.posterior import RegionalPosterior
from groundswell.store.netcdf import Arrays, dataset_to_frame, frame_to_arrays

if TYPE_CHECKING:
    import xarray as xr

# The file's name for each array, its field, and its dimensions after the series.
_ARRAYS = {
    "swing": ("swing", "date"),
    "lean": ("leans", "region", "lean_date"),
    "error": ("error", "region"),
    "house_effect": ("house", "pollster"),
    "effect": ("effects", "level"),
}
_CHECKS = ("sampler", "ess", "pareto_k")


def keywords(options: PollOptions, regional: RegionOptions) -> dict[str, Any]:
    """The keywords of `fit_polls` that make the fit again."""
    plain = options.plain() | vars(regional) | {"shared_error": regional.national_error}
    return {name: plain[name] for name in (*KEYWORDS, *SHARED)}


def draws(series: Sequence[str], found: RegionalPosterior) -> Arrays:
    """The draws, with the dimensions that ArviZ expects."""
    coordinates = {
        "chain": [0],
        "draw": np.arange(found.swing.shape[-1]),
        "series": list(series),
        "region": found.regions,
        "date": to_dates(found.days),
        "lean_date": to_dates(found.lean_days),
        "pollster": found.pollsters,
    }
    if found.levels:
        coordinates["level"] = [f"{column}: {level}" for column, level, _ in found.levels]
    variables: dict[str, Any] = {
        name: (("chain", "draw", "series", *along), np.moveaxis(getattr(found, field), -1, 0)[None])
        for name, (field, *along) in _ARRAYS.items()
        if along[0] in coordinates
    }
    for scale in found.scales[series[0]]:
        values = np.transpose([found.scales[name][scale] for name in series])
        variables[scale] = (("chain", "draw", "series"), values[None])
    return Arrays(variables, coordinates)


def contents(
    data: RegionalData, options: PollOptions, regional: RegionOptions, found: RegionalPosterior
) -> tuple[dict[str, Arrays], dict[str, Any]]:
    """The file's groups and its specification."""
    frames = {
        "polls": data.polls,
        "earlier_polls": data.earlier,
        "results": data.results,
        "residuals": found.residuals,
    }
    groups = {name: frame_to_arrays(frame) for name, frame in frames.items() if len(frame)}
    specification = {
        "series": options.series,
        "options": keywords(options, regional),
        "dropped": data.dropped,
        "notes": data.notes,
        "last_election": show(data.base),
        "nation": data.nation,
        "sizes": found.sizes,
        "mirrored": found.mirrored,
        "whole": found.whole,
        "levels": found.levels,
        "priors": list(found.priors.values()),
        "diagnostics": [
            [getattr(each, check) for check in _CHECKS] for each in found.diagnostics.values()
        ],
    }
    return {"posterior": draws(options.series, found), **groups}, specification


def read(
    groups: Mapping[str, "xr.Dataset"], about: Mapping[str, Any]
) -> tuple[RegionalData, PollOptions, RegionOptions, RegionalPosterior]:
    """The parts of a fit, from what `contents` gave."""
    options, regional = resolve_regional(about["series"], about["options"])
    drawn, series = groups["posterior"].isel(chain=0), options.series
    polls, results, residuals = (
        dataset_to_frame(groups[name]) for name in ("polls", "results", "residuals")
    )
    earlier = dataset_to_frame(groups["earlier_polls"]) if "earlier_polls" in groups else polls[:0]

    def held(name: str) -> Any:
        if name == "effect" and not about["levels"]:
            return held("swing")[:, :0]
        return np.ascontiguousarray(np.moveaxis(drawn[name].to_numpy(), 0, -1))

    priors = dict(zip(series, about["priors"], strict=True))
    posterior = RegionalPosterior(
        regions=drawn["region"].to_numpy().tolist(),
        sizes=np.array(about["sizes"]),
        days=to_days(drawn["date"].to_numpy()),
        lean_days=to_days(drawn["lean_date"].to_numpy()),
        parts=options.joined,
        mirrored=about["mirrored"],
        whole=about["whole"],
        pollsters=drawn["pollster"].to_numpy().tolist(),
        levels=[tuple(level) for level in about["levels"]],
        residuals=residuals,
        scales={name: {s: held(s)[k] for s in priors[name]} for k, name in enumerate(series)},
        priors=priors,
        diagnostics={
            name: Diagnostics(**dict(zip(_CHECKS, each, strict=True)))
            for name, each in zip(series, about["diagnostics"], strict=True)
        },
        **{field: held(name) for name, (field, *_) in _ARRAYS.items()},
    )
    base, notes = int(to_days(about["last_election"])), tuple(about["notes"])
    data = RegionalData(polls, results, about["dropped"], notes, earlier, base, about["nation"])
    return data, options, regional, posterior
