"""A poll fit as groups of arrays, and back. Nothing here depends on how the model is built."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from groundswell.engine.posterior import Diagnostics
from groundswell.polls.data import PollData
from groundswell.polls.dates import to_dates, to_days
from groundswell.polls.options import PollOptions, sets_of_parts
from groundswell.polls.posterior import PollPosterior
from groundswell.store.netcdf import Arrays, dataset_to_frame, frame_to_arrays, write_fit

if TYPE_CHECKING:
    import xarray as xr

    from groundswell.polls.questions import PollQuestions

# The file's name for each option is a keyword of `fit_polls`. A field that is renamed in the code
# must keep its name here.
_OPTIONS = (
    "series preset parts until elections trend step campaign kernel length_scale amplitude revert "
    "noise fieldwork robust bounded house_sd drift zero_sum reference shared_error carry_over "
    "aliases method_changes effects undecided unit method draws seed"
)
# Those that version 1 lacks, with the values that describe its model.
_SINCE_VERSION_2: dict[str, Any] = {
    "net": [],
    "events": {},
    "withdrawn": {},
    "prior": {},
    "derived": {},
    "history": False,
    "jumps": False,
    "heavy_tails": False,
    "correlation": "size",
    "toward_results": False,
}
_CHECKS = ("sampler", "ess", "pareto_k", "r_hat", "tail_ess", "divergences", "chains")
_FIELDS = {name: name for name in [*_OPTIONS.split(), *_SINCE_VERSION_2]}


def draws(fit: "PollQuestions") -> Arrays:
    """The draws, with the dimensions that ArviZ expects. A scale that a series lacks is NaN."""
    found = fit.posterior
    count = found.opinion.shape[2]
    arrays = {"trend": (found.opinion, "date"), "house_effect": (found.house, "pollster")}
    if found.polled is not found.opinion:
        arrays["polled"] = (found.polled, "date")
    coordinates = {
        "chain": [0],
        "draw": np.arange(count),
        "series": list(fit.series),
        "date": to_dates(found.days),
        "pollster": found.pollsters,
    }
    if found.levels:
        arrays["effect"] = (found.effects, "level")
        coordinates["level"] = [f"{column}: {level}" for column, level, _ in found.levels]
    variables: dict[str, Any] = {
        name: (("chain", "draw", "series", along), draws.transpose(2, 0, 1)[None])
        for name, (draws, along) in arrays.items()
    }
    for scale in found.priors:
        draws = [
            found.scales.get(name, {}).get(scale, np.full(count, np.nan)) for name in fit.series
        ]
        variables[scale] = (("chain", "draw", "series"), np.transpose(draws)[None])
    return Arrays(variables, coordinates)


def save(fit: "PollQuestions", path: str | os.PathLike[str]) -> None:
    """Write a fit."""
    write_fit(path, "polls", *contents(fit))


def contents(fit: "PollQuestions") -> tuple[dict[str, Arrays], dict[str, Any]]:
    """The file's groups and its specification."""
    found = fit.posterior
    frames = {
        "polls": fit.data.polls,
        "results": fit.data.results,
        "residuals": found.residuals,
        "house_drift": found.drift,
    }
    groups = {name: frame_to_arrays(frame) for name, frame in frames.items()}
    groups["between_dates"] = Arrays({"wander": (("series", "date"), found.wander)})
    options = fit.options.plain()
    specification = {
        "options": {name: options[field] for name, field in _FIELDS.items()},
        "dropped": fit.data.dropped,
        "notes": fit.data.notes,
        "wander_seed": found.wander_seed,
        "levels": found.levels,
        "priors": found.priors,
        "scales": [list(each) for each in found.scales.values()],
        "wander_mixing": found.wander_mixing,
        "votes": found.votes,
        "tied": found.tied,
        "jump_days": found.jump_days,
        "diagnostics": [
            {check: getattr(each, check) for check in _CHECKS}
            for each in found.diagnostics.values()
        ],
    }
    return {"posterior": draws(fit), **groups}, specification


def read(
    groups: Mapping[str, "xr.Dataset"], specification: Mapping[str, Any]
) -> tuple[PollData, PollOptions, PollPosterior]:
    """The parts of the fit that `save` wrote."""
    written = _SINCE_VERSION_2 | specification["options"]
    stored = {field: written[name] for name, field in _FIELDS.items()}
    stored |= {name: tuple(value) for name, value in stored.items() if isinstance(value, list)}
    parts, *others = sets_of_parts(stored.pop("parts"))
    options = PollOptions(parts=parts, other_parts=tuple(others), **stored)
    draws = groups["posterior"].isel(chain=0)
    polls, results, residuals, drift = (
        dataset_to_frame(groups[name]) for name in ("polls", "results", "residuals", "house_drift")
    )

    def held(name: str) -> Any:
        return np.ascontiguousarray(np.moveaxis(draws[name].to_numpy(), 0, -1))

    opinion = held("trend")
    posterior = PollPosterior(
        days=to_days(draws["date"].to_numpy()),
        opinion=opinion,
        polled=held("polled") if "polled" in draws else opinion,
        wander=groups["between_dates"]["wander"].to_numpy(),
        wander_seed=specification["wander_seed"],
        pollsters=draws["pollster"].to_numpy().tolist(),
        house=held("house_effect"),
        levels=[tuple(level) for level in specification["levels"]],
        effects=held("effect") if "effect" in draws else opinion[:, :0],
        drift=drift,
        residuals=residuals,
        scales={
            name: {scale: held(scale)[k] for scale in specification["scales"][k]}
            for k, name in enumerate(options.series)
        },
        priors=specification["priors"],
        diagnostics={
            name: Diagnostics(*(each[check] for check in _CHECKS))
            for name, each in zip(options.series, specification["diagnostics"], strict=True)
        },
        wander_mixing=np.array(specification.get("wander_mixing", np.eye(len(options.series)))),
        votes=specification.get("votes", [options.joined] if options.joined else []),
        tied=specification.get("tied", []),
        jump_days=[tuple(days) for days in specification.get("jump_days", [])],
    )
    data = PollData(polls, results, specification["dropped"], tuple(specification["notes"]))
    return data, options, posterior
