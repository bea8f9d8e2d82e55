"""A mixture of Student-t distributions, fitted to weighted points."""

from dataclasses import dataclass

import numpy as np

from groundswell.engine.arrays import Floats
from groundswell.engine.noise import even_uniforms

_DEGREES = 10
_MOST_COMPONENTS = 4


@dataclass(frozen=True, eq=False)
class Mixture:
    """Shares (components,), centres (components, d) and scale matrices (components, d, d)."""

    shares: Floats
    centres: Floats
    scatters: Floats

    @classmethod
    def around(cls, centre: Floats, covariance: Floats) -> "Mixture":
        """A first guess from the mode, with an arm reaching down each axis.

        One term can often stand in for another, so posteriors grow arms along which a scale
        falls to zero, far from where the curvature at the mode would put them.
        """
        core = cls(np.ones(1), centre[None], 1.2 * covariance[None])
        count = len(centre)
        if not count:
            return core
        variance = np.diag(covariance)
        fall = np.diag(np.minimum(6 * np.sqrt(variance), 0.55 * np.maximum(centre, 0.3)))
        # Arms bend, so the other scales make up less than a straight line would have them.
        others = 0.4 * (fall @ (covariance / variance[:, None]) - fall)
        scatters = covariance + sum(
            share * step[:, None] * step[..., None] for share, step in ((0.2, fall), (0.3, others))
        )
        return core.blend(cls(np.full(count, 1 / count), centre - fall - others, scatters), 0.3)

    def blend(self, other: "Mixture", share: float) -> "Mixture":
        """This mixture, with ``share`` of its mass given to another."""
        return Mixture(
            np.concatenate([self.shares * (1 - share), other.shares * share]),
            np.concatenate([self.centres, other.centres]),
            np.concatenate([self.scatters, other.scatters]),
        )

    def guarded(self, share: float) -> "Mixture":
        """With one broad component added, which bounds the weights and looks for other modes."""
        centre = self.shares @ self.centres
        gaps = self.centres - centre
        spread = np.einsum(
            "c,cij->ij", self.shares, self.scatters + gaps[:, None] * gaps[..., None]
        )
        return self.blend(Mixture(np.ones(1), centre[None], 4 * spread[None]), share)

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        """Points that cover the mixture more evenly than independent draws would."""
        dimensions = self.centres.shape[1]
        pairs = (dimensions + 1) // 2
        uniforms = even_uniforms(rng, count, 2 * pairs + 1)
        radius = np.sqrt(-2 * np.log(uniforms[:, :pairs]))
        angle = 2 * np.pi * uniforms[:, pairs:-1]
        normal = np.hstack([radius * np.cos(angle), radius * np.sin(angle)])[:, :dimensions]
        student = normal / np.sqrt(rng.chisquare(_DEGREES, (count, 1)) / _DEGREES)
        component = np.searchsorted(np.cumsum(self.shares[:-1]), uniforms[:, -1])
        roots = np.linalg.cholesky(self.scatters)[component]
        return self.centres[component] + np.einsum("nij,nj->ni", roots, student)

    def _joint(self, points: Floats) -> tuple[Floats, Floats]:
        """Each component's share times its density, and squared distances: (components, points)."""
        whiten = np.linalg.inv(np.linalg.cholesky(self.scatters))
        standard = whiten @ points.T - whiten @ self.centres[..., None]
        distances = np.einsum("cin,cin->cn", standard, standard)
        heights = self.shares * np.diagonal(whiten, axis1=1, axis2=2).prod(axis=1)
        power = -(_DEGREES + points.shape[1]) / 2
        return heights[:, None] * (1 + distances / _DEGREES) ** power, distances

    def density(self, points: Floats) -> Floats:
        """Up to a constant that depends only on the number of dimensions."""
        return self._joint(points)[0].sum(axis=0)

    def refit(self, points: Floats, weights: Floats, rng: np.random.Generator) -> "Mixture":
        """A mixture for these points, with as many components as their weights can support."""
        weights = weights / weights.sum()
        dimensions, effective = points.shape[1], 1 / np.sum(weights**2)
        centre = weights @ points
        gaps = points - centre
        # A few pseudo-points of the old shape keep one dominant weight from collapsing the fit.
        trust = effective / (effective + dimensions + 1)
        old = np.einsum("c,cij->ij", self.shares, self.scatters)
        scatter = trust * (gaps.T * weights) @ gaps + (1 - trust) * old

        parameters = (dimensions + 1) * (dimensions + 2) / 2
        count = int(np.clip(effective / (5 * parameters), 1, _MOST_COMPONENTS))
        seeds = points[rng.choice(len(points), count, replace=False, p=weights)]
        starts = centre[None] if count == 1 else (centre + seeds) / 2
        mixture = Mixture(
            np.full(count, 1 / count), starts, np.repeat(scatter[None], count, axis=0)
        )
        pseudo = (dimensions + 1) / effective
        for _ in range(2 if count == 1 else 12):
            joint, distances = mixture._joint(points)
            members = joint * (weights / joint.sum(axis=0))
            pulls = members * (_DEGREES + dimensions) / (_DEGREES + distances)
            shares = members.sum(axis=1) + 1e-12
            centres = pulls @ points / (pulls.sum(axis=1) + 1e-12)[:, None]
            apart = points.T - centres[..., None]
            scatters = (apart * pulls[:, None]) @ apart.transpose(0, 2, 1) + pseudo * scatter
            mixture = Mixture(shares, centres, scatters / (shares + pseudo)[:, None, None])
        return mixture
