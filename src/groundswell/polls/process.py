"""The form and the number of cosines that a Gaussian process trend needs."""

import math
from typing import Any

from groundswell.engine import timeseries as ts
from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.model import Scale, Term
from groundswell.errors import InputError

_MOST_WAVES = 1500
# Past this many cosines, windows are faster. Their stride is in length scales.
_WINDOWED_FROM, _STRIDE = 250, 8


def process(
    reading: Any,
    knots: Ints,
    times: Floats,
    kernel: str,
    length: ts.Size,
    amplitude: ts.Size,
    level_sd: float | None,
) -> Term:
    """The trend's term. With no ``level_sd`` it reverts to the mean."""
    usual = length.prior.typical if isinstance(length, Scale) else length
    shortest, longest = (usual / 2, usual * 2) if isinstance(length, Scale) else (usual, usual)
    margin = (2 if kernel == "expquad" else 3) * longest

    def waves(lost: float, length: float, width: float) -> int:
        fastest = ts.bandlimit(kernel, lost, integrated=level_sd is not None) / length
        return math.ceil(min(fastest, math.pi) * width / math.pi) + 2

    lost, width = 1e-3 if level_sd is None else 4e-3, times[-1] + 2 * margin
    count = waves(lost, shortest, width)
    shared: dict[str, Any] = {"kernel": kernel, "length": length, "amplitude": amplitude}
    if level_sd is not None and count > _WINDOWED_FROM:
        stride = _STRIDE * usual
        shared |= {"waves": waves(lost, shortest, 2 * stride), "stride": stride}
        return ts.windowed_process("trend", reading, knots, times, level_sd=level_sd, **shared)
    if count > _MOST_WAVES and waves(0.02, usual, width) > _MOST_WAVES:
        raise InputError(
            f"{(knots[-1] - knots[0]) / 365:.0f} years are too many for this Gaussian process. "
            'Use fewer years, a longer length_scale, revert=False or trend="walk".'
        )
    shared |= {"waves": min(count, _MOST_WAVES), "margin": margin}
    return ts.gaussian_process("trend", reading, times, level_sd=level_sd, **shared)
