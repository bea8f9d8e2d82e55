"""Turning draws into the columns that every table shares: mean, sd, lower, upper."""

from __future__ import annotations

import json
from collections.abc import Mapping
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from groundswell.errors import InputError
from groundswell.privacy import publishable

if TYPE_CHECKING:
    from groundswell.engine.arrays import Floats
    from groundswell.engine.posterior import Diagnostics

LEVEL = 0.9
COLUMNS = ("mean", "sd", "lower", "upper")


def tails(level: float) -> tuple[float, float]:
    """The two probabilities that bound a central interval."""
    if not 0 < level < 1:
        raise InputError(f"level is {level}. Give a share between 0 and 1, such as 0.9.")
    return (1 - level) / 2, (1 + level) / 2


def normal_reach(level: float) -> float:
    """How many sds a normal's central interval reaches on either side."""
    return NormalDist().inv_cdf(tails(level)[1])


def summarise(draws: Floats, level: float = LEVEL) -> dict[str, Floats]:
    """The four columns, with draws along the last axis."""
    count = draws.shape[-1]
    # NumPy vectorises a partition only at one place, so two such beat np.quantile many times over.
    ordered, done, bounds = np.array(draws, order="C"), 0, []
    for tail in tails(level):
        below, part = divmod(tail * (count - 1), 1)
        above = min(int(below) + 1, count - 1)
        ordered[..., done:].partition(above - done)
        low = ordered[..., : max(above, 1)].max(axis=-1).astype(float)
        bounds.append(low + part * (ordered[..., above] - low))
        done = above
    median = ((bounds[0] + bounds[1]) / 2).astype(ordered.dtype)
    ordered -= median[..., None]
    shift = (ordered @ np.ones(count, ordered.dtype)).astype(float) / count
    variance = np.vecdot(ordered, ordered) / count - shift**2
    columns = (median + shift, np.sqrt(np.maximum(variance, 0)), *bounds)
    return dict(zip(COLUMNS, columns, strict=True))


def scale_table(
    scales: Mapping[str, Floats], diagnostics: Diagnostics, level: float = LEVEL
) -> pd.DataFrame:
    """One row a scale, with its ESS. A Laplace fit has the mode alone, under ``mean``."""
    draws = np.array(list(scales.values())) if scales else np.empty((0, 2))
    table = pd.DataFrame(summarise(draws, level), index=pd.Index(list(scales), name="scale"))
    if diagnostics.sampler == "laplace":
        table[["sd", "lower", "upper"]] = np.nan
    table["ess"] = [diagnostics.ess.get(name, np.nan) for name in scales]
    return table


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A table's rows as JSON holds them: dates as year-month-day, and None for what is missing."""
    table = publishable(table)
    dates = {name: str for name, column in table.items() if column.dtype.kind == "M"}
    return list(json.loads(table.astype(dates).to_json(orient="records", double_precision=10)))
