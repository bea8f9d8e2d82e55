"""An exact solver for `NormalMeans` with few answers, whose noise is too uncertain to expand about.

Given the noise s and the scales, the posterior is Gaussian. Its mean is that of a model with a
noise of 1 and every prior sd divided by s, and its spread is s times that model's. So the noise is
sampled as one more scale, and one quadratic serves every set.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from groundswell.engine.arrays import Floats
from groundswell.engine.conditional import Conditional
from groundswell.engine.design import Design
from groundswell.engine.importance import sample_scales
from groundswell.engine.merging import expansion_solver
from groundswell.engine.metropolis import walk_scales
from groundswell.engine.mode import find_mode
from groundswell.engine.model import Model, Scale
from groundswell.engine.posterior import Draws
from groundswell.engine.priors import LogNormal

if TYPE_CHECKING:
    from groundswell.engine.normal import NormalMeans

_MOST_FACTOR_ENTRIES = 2**20


class FewNormalsSolver:
    """Samples exactly. For the mode and its Gaussian, it defers to the usual solver."""

    def __init__(self, model: Model, data: "NormalMeans", start: Floats | None) -> None:
        usual = expansion_solver(model, start)
        self.mode, self.at_mode, self.curvature = usual.mode, usual.at_mode, usual.curvature
        noise = Scale("noise", LogNormal(1, data.log_noise_sd))
        self._wider = wider = replace(model, likelihood=replace(data, scales=(noise,)))
        design, weights = Design(model), data.trials / data.noise**2
        self._answers, self._squares = data.answers, data.squares(np.zeros((1, len(weights))))
        self._conditional = Conditional(
            design.gram(weights[None, None], design.size),
            design.tally((weights * data.means)[None]),
            lambda scales: wider.prior_sd(scales)[:, : design.size] / scales[:, -1:],
            np.empty(0, int),
            np.empty(0),
            [model.slices[t.name] for t in model.terms if t.scales and t.spread is None],
        )

    def _parts(self, sets: Floats) -> list[Floats]:
        return np.array_split(
            sets, -(-len(sets) * self._conditional.entries // _MOST_FACTOR_ENTRIES)
        )

    def _log_marginal(self, scales: Floats) -> Floats:
        found = []
        for part in self._parts(scales):
            factors, noise = self._conditional.factorise(part), part[:, -1]
            misfit = (self._squares - self._conditional.explained(factors)) / noise**2
            found.append(factors.log_determinants - self._answers * np.log(noise) - misfit / 2)
        return np.concatenate(found)

    def sample(self, draws: int, min_ess: float, rng: np.random.Generator) -> Draws:
        wider, marginal, conditional = self._wider, self._log_marginal, self._conditional
        mode = find_mode(wider, marginal, np.append(self.mode.scales, 1))
        picks = sample_scales(wider, mode, marginal, draws=draws, min_ess=min_ess, rng=rng)
        scales, diagnostics, passed = picks.scales, picks.diagnostics, picks.passed
        if not passed:
            scales, diagnostics, passed = walk_scales(
                wider, picks, marginal, min_ess=min_ess, rng=rng
            )
        found = []
        for part in self._parts(scales):
            noise = part[:, -1:]
            normals = rng.standard_normal((len(part), 1, conditional.size)) * noise[..., None]
            distinct, back = np.unique(part, axis=0, return_inverse=True)
            factors = conditional.factorise(distinct)
            factors = replace(factors, **{k: each[back] for k, each in vars(factors).items()})
            terms = conditional.transform(factors, normals)[0][:, 0]
            found.append(np.hstack([terms, np.log(noise)], dtype="f4"))
        return Draws(scales[:, :-1], np.concatenate(found), diagnostics, passed)
