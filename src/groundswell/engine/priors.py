"""Priors for scales, each with a coordinate in which its posterior is near normal."""

import math
from abc import ABC, abstractmethod
from dataclasses import astuple, dataclass, fields
from typing import Any

import numpy as np

from groundswell.engine.arrays import Floats
from groundswell.errors import InputError


@dataclass(frozen=True)
class Prior(ABC):
    """A prior on one number: by default a positive one, sampled through its cube root.

    The cube root makes an exponential nearly normal, and keeps a posterior that piles up at
    zero compact, where a logarithm would give it a long tail.
    """

    def __post_init__(self) -> None:
        if not all(0 < value < math.inf for value in astuple(self)):
            raise InputError(f"The prior {self} needs positive, finite settings.")

    def __str__(self) -> str:
        settings = ", ".join(f"{f.name} {getattr(self, f.name):.3g}" for f in fields(self))
        return f"{type(self).__name__}({settings})"

    @property
    @abstractmethod
    def typical(self) -> float:
        """A central value, where searches start."""

    @abstractmethod
    def log_density(self, value: Floats) -> Floats:
        """The log density of the scale itself."""

    @abstractmethod
    def to_pymc(self, pm: Any, name: str) -> Any:
        """The same prior as a variable of the current PyMC model."""

    def sample(self, rng: np.random.Generator, size: int) -> Floats:
        """Independent draws, by inverting the distribution function on a fine grid."""
        values, jacobian = self.from_free(np.linspace(-4, 6, 20_001))
        below = np.cumsum(np.exp(self.log_density(values) + jacobian))
        return np.interp(rng.random(size) * below[-1], below, values)

    def to_free(self, value: Floats) -> Floats:
        """The sampling coordinate of a value."""
        return np.cbrt(value / self.typical)

    def from_free(self, free: Floats) -> tuple[Floats, Floats]:
        """The value at a sampling coordinate, and the log Jacobian (-inf outside the support)."""
        root = np.clip(free, 1e-3, 1e2)
        jacobian = np.where(root == free, np.log(3 * self.typical * root**2), -np.inf)
        return self.typical * root**3, jacobian


@dataclass(frozen=True)
class Exponential(Prior):
    """Shrinks a term away when the data do not need it."""

    mean: float

    @property
    def typical(self) -> float:
        return self.mean

    def log_density(self, value: Floats) -> Floats:
        return -value / self.mean - math.log(self.mean)

    def to_pymc(self, pm: Any, name: str) -> Any:
        return pm.Exponential(name, scale=self.mean)


@dataclass(frozen=True)
class Gamma(Prior):
    """Has mean ``shape / rate``."""

    shape: float
    rate: float

    @property
    def typical(self) -> float:
        return self.shape / self.rate

    def log_density(self, value: Floats) -> Floats:
        constant = self.shape * math.log(self.rate) - math.lgamma(self.shape)
        return constant + (self.shape - 1) * np.log(value) - self.rate * value

    def to_pymc(self, pm: Any, name: str) -> Any:
        return pm.Gamma(name, alpha=self.shape, beta=self.rate)


@dataclass(frozen=True)
class LogNormal(Prior):
    """The logarithm is normal, with sd ``spread``; it is also the sampling coordinate."""

    median: float
    spread: float

    @property
    def typical(self) -> float:
        return self.median

    def log_density(self, value: Floats) -> Floats:
        standard = np.log(value / self.median) / self.spread
        return -0.5 * standard**2 - np.log(value * self.spread * math.sqrt(2 * math.pi))

    def to_pymc(self, pm: Any, name: str) -> Any:
        return pm.LogNormal(name, mu=math.log(self.median), sigma=self.spread)

    # Divided by three, a step means about what it does for a cube root near one.
    def to_free(self, value: Floats) -> Floats:
        return 1 + np.log(value / self.median) / 3

    def from_free(self, free: Floats) -> tuple[Floats, Floats]:
        inside = np.clip(free, -4, 6)
        value = self.median * np.exp(3 * (inside - 1))
        return value, np.where(inside == free, np.log(3 * value), -np.inf)


@dataclass(frozen=True)
class TruncatedNormal(Prior):
    """A normal cut to ``[lower, upper]``, sampled through the cube root of the excess."""

    mean: float
    sd: float
    lower: float
    upper: float

    @property
    def typical(self) -> float:
        return max(self.mean, (3 * self.lower + self.upper) / 4)

    def log_density(self, value: Floats) -> Floats:
        low, high = ((x - self.mean) / self.sd / math.sqrt(2) for x in (self.lower, self.upper))
        mass = (math.erf(high) - math.erf(low)) / 2 * self.sd * math.sqrt(2 * math.pi)
        density = -0.5 * ((value - self.mean) / self.sd) ** 2 - math.log(mass)
        return np.where((value >= self.lower) & (value <= self.upper), density, -np.inf)

    def to_pymc(self, pm: Any, name: str) -> Any:
        return pm.TruncatedNormal(name, self.mean, self.sd, lower=self.lower, upper=self.upper)

    def to_free(self, value: Floats) -> Floats:
        return super().to_free(value - self.lower)

    def from_free(self, free: Floats) -> tuple[Floats, Floats]:
        excess, jacobian = super().from_free(free)
        return self.lower + excess, jacobian
