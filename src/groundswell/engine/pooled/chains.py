"""Markov chains for pooled posteriors that are too far from Gaussian for importance sampling.

Rare answers in many small groups are the usual cause: each group is a little skewed, and their
weights multiply. The chains move as those of `engine.chains` do, in the scales and in the normals
from which `Gaussian` makes coefficients. A factorisation is dear, so there are few chains, each
takes several Hamiltonian steps between moves of the scales, and those come from the `Emulator`.
"""

from typing import TYPE_CHECKING

import numpy as np

from groundswell.engine.arrays import Floats, Mask
from groundswell.engine.chains import quarter_turn
from groundswell.engine.checks import MOST_R_HAT, clustered_ess, split_r_hat
from groundswell.engine.pooled.elimination import Gaussian
from groundswell.engine.pooled.emulator import Emulator
from groundswell.engine.posterior import Diagnostics, Draws
from groundswell.progress import progress

if TYPE_CHECKING:
    from groundswell.engine.pooled.solver import PooledSolver

_CHAINS, _STRETCHES = 16, 2
_WARM_UP = 12
# Small models may run for longer: until sweeps times coefficients reaches the last of these.
_MOST_SWEEPS, _MOST_SMALL_SWEEPS, _MOST_WORK = 600, 4000, 1_000_000


class _Chains:
    """Every array has a column a chain. ``surplus`` is the true log density less the proposals'."""

    def __init__(
        self, solver: "PooledSolver", emulator: Emulator, rng: np.random.Generator
    ) -> None:
        self.solver, self.emulator, self.rng, self.stride = solver, emulator, rng, 0.5
        self.free = np.tile(solver.mode.free, (_CHAINS, 1))
        self.gaussians = [solver.gaussian] * _CHAINS
        self.noise = np.zeros((solver.design.size, _CHAINS), solver.dtype)
        self.coefficients, self.surplus = self._weigh(self.gaussians, self.noise)

    def _place(self, gaussians: list[Gaussian], noise: Floats) -> tuple[Floats, Floats]:
        drawn = [each.draw(noise[:, k : k + 1]) for k, each in enumerate(gaussians)]
        return np.hstack([at for at, _ in drawn]), np.hstack([ratio for _, ratio in drawn])

    def _weigh(self, gaussians: list[Gaussian], noise: Floats) -> tuple[Floats, Floats]:
        coefficients, log_ratio = self._place(gaussians, noise)
        return coefficients, log_ratio + self.solver.log_likelihood(coefficients)

    def _force(self, noise: Floats) -> Floats:
        design, at = self.solver.design, self._place(self.gaussians, noise)[0]
        in_rows, in_own = self.solver.likelihood.gradient(design.predict(at), at[design.own])
        slopes = design.tally(in_rows[0].astype(at.dtype, copy=False))
        slopes[design.own] = in_own
        pulled = (
            each.pull_back(slopes[:, k : k + 1] - at[:, k : k + 1] / each.prior_sd**2)
            for k, each in enumerate(self.gaussians)
        )
        return np.hstack(list(pulled)) + noise

    def _accept(self, coefficients: Floats, surplus: Floats, log_odds: Floats) -> Mask:
        moved = -self.rng.exponential(size=_CHAINS) < surplus - self.surplus + log_odds
        self.coefficients[:, moved], self.surplus[moved] = coefficients[:, moved], surplus[moved]
        return moved

    def move_noise(self, tune: bool) -> None:
        noise, log_odds = quarter_turn(
            self.noise.T, lambda z: self._force(z.T).T, self.stride, self.rng
        )
        moved = self._accept(*self._weigh(self.gaussians, noise.T), log_odds)
        self.noise[:, moved] = noise.T[:, moved]
        if tune:
            self.stride = min(self.stride * np.exp(moved.mean() - 0.75), np.pi / 2)

    def move_scales(self, free: Floats) -> tuple[Floats, Floats, Floats]:
        """Offer new scales. Returns the old ones, and what the Gaussians missed of the change."""
        old, model = self.free.copy(), self.solver.model
        offered = [self.solver.given(point) for point in model.from_free(free)[0]]
        usable = [new or current for new, current in zip(offered, self.gaussians, strict=True)]
        coefficients, surplus = self._weigh(usable, self.noise)
        heights = np.array(
            [[each.log_marginal for each in some] for some in (usable, self.gaussians)]
        )
        missed = surplus - self.surplus - heights[0] + heights[1]
        odds = [model.from_free(at)[1] - self.emulator.log_density(at) for at in (free, old)]
        log_odds = np.where([new is None for new in offered], -np.inf, odds[0] - odds[1])
        for k in np.flatnonzero(self._accept(coefficients, surplus, log_odds)):
            self.free[k], self.gaussians[k] = free[k], usable[k]
        return old, heights[0], missed

    def warm_up(self) -> None:
        """Tune the stride, and teach the emulator how the skew moves the scales."""
        offers = self.emulator.sample(_WARM_UP * _CHAINS)
        tried = []
        for free in offers.reshape(_WARM_UP, _CHAINS, -1):
            self.move_noise(tune=True)
            self.move_noise(tune=True)
            tried.append(self.move_scales(free))
        old, heights, missed = (np.concatenate(each) for each in zip(*tried, strict=True))
        self.emulator.learn(offers, heights)
        self.emulator.tilt(old, offers, missed)

    def run(self, kept: int, sweeps: int) -> tuple[Floats, Floats]:
        """``kept`` evenly spaced states: free scales and coefficients, each (..., chains, kept)."""
        offers = self.emulator.sample(sweeps * _CHAINS).reshape(sweeps, _CHAINS, -1)
        free = np.empty((offers.shape[2], _CHAINS, kept))
        coefficients = np.empty((*self.noise.shape, kept), self.noise.dtype)
        steps, done = max(kept, sweeps), 0
        for step in progress(range(steps), "chains"):
            self.move_noise(tune=False)
            if step * sweeps >= done * steps:
                self.move_scales(offers[done])
                done += 1
            at = step * kept // steps
            free[..., at], coefficients[..., at] = self.free.T, self.coefficients
        return free, coefficients


def run_chains(
    solver: "PooledSolver",
    emulator: Emulator,
    *,
    draws: int,
    min_ess: float,
    rng: np.random.Generator,
) -> Draws:
    """Each attempt is longer than the last, which serves as its warm-up."""
    chains, model = _Chains(solver, emulator, rng), solver.model
    kept, sweeps = max(-(-draws // _CHAINS), 100), int(max(3 * min_ess / _CHAINS, 30))
    most = int(np.clip(_MOST_WORK / model.size, max(_MOST_SWEEPS, 4 * sweeps), _MOST_SMALL_SWEEPS))
    # A trajectory that overflows is rejected, like any other bad one.
    with np.errstate(all="ignore"):
        for _ in range(2):
            chains.warm_up()
        while True:
            free, coefficients = chains.run(kept, sweeps)
            r_hat = max(
                float(split_r_hat(part.transpose(1, 2, 0)).max())
                for part in (free, *np.array_split(coefficients, len(coefficients) // 500 + 1))
            )
            picks = np.linspace(0, _CHAINS * kept - 1, draws).astype(int)
            scales = model.from_free(free.reshape(len(free), -1).T[picks])[0]
            ess = clustered_ess(scales, picks * _STRETCHES // kept)
            reached = min(ess.min() / min_ess, (MOST_R_HAT - 1) / max(r_hat - 1, 1e-9))
            if reached >= 1 or sweeps >= most:
                break
            sweeps = int(min(sweeps * np.clip(1.4 / reached, 1.5, 5), most))
            chains.warm_up()
    chosen = solver.design.to_model(coefficients.reshape(len(coefficients), -1).take(picks, axis=1))
    by_name = dict(zip((scale.name for scale in model.scales), ess.tolist(), strict=True))
    return Draws(scales, chosen.T, Diagnostics("markov chains", by_name, r_hat=r_hat), reached >= 1)
