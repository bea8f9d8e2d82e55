"""Terms that move in time: random walks, drifting effects and Gaussian processes."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from groundswell.engine.arrays import Floats, Ints
from groundswell.engine.model import Scale, ScaleFunction, Term

Size: TypeAlias = Scale | float
"""A positive number that is either learnt or fixed."""

SMOOTHNESS = {"expquad": math.inf, "matern52": 2.5, "matern32": 1.5, "matern12": 0.5}

# All but zero: a level that is carried on exactly would have no finite precision.
_CARRIED_SD = 1e-3


@dataclass(frozen=True, eq=False)
class TimedTerm(Term):
    """A term whose coefficients each belong to a time, and meet only those near it.

    In order of ``times``, such coefficients have a banded precision matrix.
    """

    times: Any = None


@dataclass(frozen=True, eq=False)
class WindowedTerm(TimedTerm):
    """A timed term whose path at the knots is the sparse ``path`` times its coefficients."""

    path: Any = None


def value_of(size: Size, values: Mapping[str, Any]) -> Any:
    """A size's value, given the scales by name."""
    return values[size.name] if isinstance(size, Scale) else size


def learnt(*sizes: Size) -> tuple[Scale, ...]:
    """Those sizes that are unknown."""
    return tuple(size for size in sizes if isinstance(size, Scale))


def locate(knots: Ints, times: Floats | Ints) -> tuple[Ints, Ints, Floats]:
    """For each time, the knots on either side and the weight of the later one."""
    position = np.interp(times, knots, np.arange(len(knots)))
    before = position.astype(int)
    return before, np.ceil(position).astype(int), position - before


def interpolation(knots: Ints, first: Any, last: Any = None) -> Any:
    """The sparse matrix that reads a piecewise linear path from its values at the knots.

    Row i reads it at ``first[i]``, or averages it over the whole times up to ``last[i]``.
    """
    lengths = np.ones(len(first), int) if last is None else last - first + 1
    rows = np.repeat(np.arange(len(first)), lengths)
    offsets = np.arange(len(rows)) - (np.cumsum(lengths) - lengths)[rows]
    before, after, weight = locate(knots, first[rows] + offsets)
    entries = np.r_[1 - weight, weight] / np.tile(lengths[rows], 2)
    places = (np.tile(rows, 2), np.r_[before, after])
    return sparse.csr_array((entries, places), shape=(len(first), len(knots)))


def _lagged(carried: Floats) -> Any:
    """Innovations x[i] - carried[i] x[i - 1]."""
    size = len(carried)
    rows = np.flatnonzero(carried)
    places = (np.r_[np.arange(size), rows], np.r_[np.arange(size), rows - 1])
    return sparse.csr_array((np.r_[np.ones(size), -carried[rows]], places), shape=(size, size))


def random_walk(
    name: str,
    loading: Any,
    knots: Ints,
    *,
    start_sd: float,
    variance: ScaleFunction,
    scales: tuple[Scale, ...] = (),
) -> TimedTerm:
    """A walk from Normal(0, start_sd), whose steps between knots have the given variances.

    ``variance`` gives one value a knot, for the step that ends there, and zero for the first.
    """
    start = np.zeros(len(knots))
    start[0] = start_sd**2
    return TimedTerm(
        name,
        loading,
        scales=scales,
        spread=lambda values, xp: xp.sqrt(start + variance(values, xp)),
        innovations=_lagged((start == 0).astype(float)),
        times=knots,
    )


def drifting(
    name: str,
    loading: Any,
    paths: Sequence[Ints],
    *,
    sd: Size,
    memory: float,
    clock: Callable[[Ints], Any] = np.asarray,
) -> TimedTerm:
    """Independent paths about zero, each on its own knots, with correlation exp(-gap / memory).

    Gaps are measured by ``clock``, an increasing function of time.
    """
    times = np.concatenate(paths)
    gaps = np.diff(clock(times), prepend=0).astype(float)
    gaps[np.cumsum([0, *map(len, paths[:-1])])] = np.inf
    carried = np.exp(-gaps / memory)
    fresh = np.sqrt(1 - carried**2)
    return TimedTerm(
        name,
        loading,
        scales=learnt(sd),
        spread=lambda values, xp: value_of(sd, values) * fresh,
        innovations=_lagged(carried),
        times=times,
    )


def zero_sum_basis(levels: int) -> Floats:
    """Orthonormal (levels, levels - 1) contrasts: every combination of them sums to zero."""
    order = np.arange(1, levels)
    helmert = np.triu(np.ones((levels, levels - 1)))
    helmert[order, order - 1] = -order
    return helmert / np.sqrt(order * (order + 1))


def spectrum(kernel: str, frequency: Any, length: Any, xp: ModuleType = np) -> Any:
    """The spectral density of a kernel with unit variance, at angular frequencies."""
    nu = SMOOTHNESS[kernel]
    squared = length**2 * frequency**2
    if nu == math.inf:
        # The floor keeps the prior precision of the fastest waves finite.
        return math.sqrt(2 * math.pi) * length * (xp.exp(-0.5 * squared) + 1e-14)
    constant = 2 * math.sqrt(math.pi / (2 * nu)) * math.gamma(nu + 0.5) / math.gamma(nu)
    return constant * length * (1 + squared / (2 * nu)) ** -(nu + 0.5)


def bandlimit(kernel: str, lost: float, *, integrated: bool) -> float:
    """Frequency x length scale, beyond which lies only a share ``lost`` of the variance."""
    frequency = np.geomspace(1, 1e4, 400)
    density = spectrum(kernel, frequency, 1.0) / (frequency**2 if integrated else 1)
    beyond = np.cumsum((density * np.gradient(frequency))[::-1])[::-1] / math.pi
    return float(frequency[np.argmax(beyond < lost)])


def gaussian_process(
    name: str,
    loading: Any,
    times: Floats,
    *,
    kernel: str,
    length: Size,
    amplitude: Size,
    waves: int,
    margin: float,
    level_sd: float | None = None,
) -> Term:
    """A Gaussian process at ``times``, as a sum of cosines with independent weights.

    The cosines span the times and a margin on either side, which keeps their reflection at the
    ends out of sight (Solin and Särkkä, 2020).

    Parameters
    ----------
    level_sd
        None gives the stationary process, with covariance amplitude² k(gap / length). Otherwise
        the *slope* is that process divided by ``length``, so that the path stays where it was
        last seen, and its mean level has this sd.
    """
    width = times[-1] - times[0] + 2 * margin
    frequency = math.pi * np.arange(waves) / width
    basis = np.cos(np.outer(times - times[0] + margin, frequency))
    constant = (frequency == 0).astype(float)
    weight = (2 - constant) / width

    def spread(values: Mapping[str, Any], xp: ModuleType) -> Any:
        scale = value_of(length, values)
        sd = value_of(amplitude, values) * xp.sqrt(weight * spectrum(kernel, frequency, scale, xp))
        if level_sd is None:
            return sd
        return sd / scale * ((1 - constant) / (frequency + constant)) + level_sd * constant

    return Term(name, loading, basis, learnt(length, amplitude), spread)


def windowed_process(
    name: str,
    loading: Any,
    knots: Ints,
    times: Floats,
    *,
    kernel: str,
    length: Size,
    amplitude: Size,
    waves: int,
    stride: float,
    level_sd: float,
) -> WindowedTerm:
    """The `gaussian_process` of slopes, in a banded form whose cost grows in step with time.

    The slope is a sum of independent processes, each of ``waves`` cosines under a sine window two
    strides wide. The windows' squares add up to 1, so the kernel is only multiplied by about
    cos(π gap / 2 stride). One more coefficient a stride carries the level that earlier windows
    have left. ``times`` are the knots on the process's own clock.
    """
    frequency = math.pi * np.arange(waves) / (2 * stride)
    beats = frequency + math.pi / (2 * stride) * np.array([[1], [-1]])

    def risen(since: Floats) -> Floats:
        """The integral of each windowed cosine, from its window's start."""
        half = beats * since[:, None, None] / 2
        return np.sum([[1], [-1]] * np.sin(half) * np.sinc(half / math.pi), 1) * since[:, None] / 2

    part, since = np.divmod(times - times[0], stride)
    part, strides = part.astype(int), int(part[-1]) + 1
    first_level = (strides + 1) * waves
    size = first_level + strides
    entries = np.column_stack([risen(since + stride), risen(since), np.ones(len(times))])
    columns = np.column_stack([part[:, None] * waves + np.arange(2 * waves), first_level + part])
    rows = np.repeat(np.arange(len(times)), 2 * waves + 1)
    path = sparse.csr_array((entries.ravel(), (rows, columns.ravel())), shape=(len(times), size))

    earlier = sparse.eye_array(strides, strides + 1, k=-1)
    left = sparse.kron(earlier, -risen(np.array([2.0 * stride])))
    carried = _lagged((np.arange(strides) > 0).astype(float))
    innovations = sparse.block_array([[sparse.eye_array(first_level), None], [left, carried]])

    each = np.r_[np.tile(frequency, strides + 1), np.zeros(strides)]
    weight = np.where(np.arange(size) < first_level, (2 - (each == 0)) / (2 * stride), 0)
    fixed = np.r_[np.zeros(first_level), level_sd, np.full(strides - 1, _CARRIED_SD)]

    def spread(values: Mapping[str, Any], xp: ModuleType) -> Any:
        scale = value_of(length, values)
        density = xp.sqrt(spectrum(kernel, each, scale, xp))
        return value_of(amplitude, values) / scale * density * np.sqrt(weight) + fixed

    places = np.r_[np.repeat(np.arange(strides + 1), waves), np.arange(strides)]
    return WindowedTerm(
        name,
        sparse.csr_array(loading @ path),
        scales=learnt(length, amplitude),
        spread=spread,
        innovations=innovations.tocsr(),
        times=np.interp(places * stride, times - times[0], knots),
        path=path,
    )
