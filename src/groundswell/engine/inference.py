"""From a model to draws that have passed their checks."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from groundswell.engine.arrays import Floats, Seed
from groundswell.engine.chains import run_chains
from groundswell.engine.counts import Ordinal
from groundswell.engine.expansion import CountSolver
from groundswell.engine.importance import sample_scales
from groundswell.engine.mode import find_mode
from groundswell.engine.model import Model
from groundswell.engine.posterior import Diagnostics, Posterior
from groundswell.errors import InferenceError, InputError, unknown

METHODS = ("exact", "laplace", "nuts")
DRAWS = 4000
_FEWEST_DRAWS, _MOST_DRAWS = 50, 200_000
_DRAWS_PER_SET = 3

_Draws = tuple[Floats, Floats, Mapping[str, slice], Diagnostics]


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def one_thread() -> AbstractContextManager[object]:
    """Limit BLAS for a while. Our matrices are small, and threads only slow them."""
    return _thread_pools().limit(limits=1, user_api="blas")


def generator(seed: Seed) -> np.random.Generator:
    """The random generator for a user's seed."""
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise InputError(f"seed is {seed!r}. Give a whole number, zero or more.") from None


def check_options(method: str, draws: int) -> None:
    """Refuse a method or a number of draws that `infer` does not take."""
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    if not isinstance(draws, int | np.integer) or not _FEWEST_DRAWS <= draws <= _MOST_DRAWS:
        raise InputError(
            f"draws is {draws!r}. Give a whole number from {_FEWEST_DRAWS} to {_MOST_DRAWS:,}."
        )


def infer(
    model: Model,
    *,
    method: str = "exact",
    draws: int = DRAWS,
    seed: Seed = 0,
    min_ess: float | None = None,
    start: Floats | None = None,
) -> Posterior:
    """Draw from a model's posterior.

    Parameters
    ----------
    method
        ``"exact"`` integrates over the scales and corrects the Gaussian approximation.
        ``"laplace"`` keeps the scales at their mode and makes no correction. ``"nuts"`` samples
        the PyMC export with nutpie.
    min_ess
        The effective sample size that every scale must reach: by default, a quarter of ``draws``.
    start
        A guess at the scales, in the order of ``model.scales``.

    Raises
    ------
    InferenceError
        Where the draws still fail their checks after the engine has worked harder.
    """
    check_options(method, draws)
    rng = generator(seed)
    if method == "nuts":
        from groundswell.engine.pymc_bridge import sample_nuts

        return sample_nuts(model, draws=draws, rng=rng)
    target = None if method == "laplace" else min(min_ess or draws / 4, draws / 2)
    with one_thread():
        if isinstance(model.likelihood, Ordinal):
            found = _counts(CountSolver(model, model.likelihood, start), draws, target, rng)
        else:
            found = _gaussian(model, start, draws, target, rng)
    scales, coefficients, slices, diagnostics = found
    return Posterior(
        {scale.name: np.array(scales[:, k]) for k, scale in enumerate(model.scales)},
        {name: coefficients[:, columns] for name, columns in slices.items()},
        diagnostics,
    )


def _counts(
    solver: CountSolver, draws: int, min_ess: float | None, rng: np.random.Generator
) -> _Draws:
    mode = solver.mode
    if min_ess is None:
        coefficients = solver.draw_at_mode(draws, rng)
        return np.tile(mode.scales, (draws, 1)), coefficients, solver.slices, Diagnostics("laplace")

    proposed = []

    def weigh(scales: Floats) -> Floats:
        coefficients, log_weights = solver.weigh(scales, _DRAWS_PER_SET, rng)
        proposed.append(coefficients)
        return log_weights

    picks = sample_scales(solver.model, mode, weigh, draws=draws, min_ess=min_ess, rng=rng)
    if picks.passed:
        coefficients = np.concatenate(proposed)[picks.sets, picks.within]
        return picks.scales, coefficients, solver.slices, picks.diagnostics
    proposed.clear()
    scales, coefficients, diagnostics, passed = run_chains(
        solver, picks.proposal, draws=draws, min_ess=min_ess, rng=rng
    )
    if not passed:
        raise _failure(diagnostics, min_ess)
    return scales, coefficients, solver.slices, diagnostics


def _gaussian(
    model: Model, start: Floats | None, draws: int, min_ess: float | None, rng: np.random.Generator
) -> _Draws:
    # Imported here because sparse algebra is slow to load, and counts never need it.
    from groundswell.engine.gaussian import GaussianSolver

    solver = GaussianSolver(model)
    mode = find_mode(model, solver.log_marginal, start)
    if min_ess is None or not model.scales:
        scales, firsts = np.tile(mode.scales, (draws, 1)), np.zeros(1, dtype=int)
        diagnostics = Diagnostics("laplace" if model.scales else "direct")
    else:
        picks = sample_scales(
            model,
            mode,
            lambda scales: solver.log_marginal(scales)[:, None],
            draws=draws,
            min_ess=min_ess,
            rng=rng,
        )
        if not picks.passed:
            raise _failure(picks.diagnostics, min_ess)
        scales, diagnostics = picks.scales, picks.diagnostics
        firsts = np.flatnonzero(np.diff(picks.sets, prepend=-1))
    coefficients = solver.draw(scales[firsts], np.diff(firsts, append=draws), rng)
    return scales, coefficients, model.slices, diagnostics


def _failure(diagnostics: Diagnostics, min_ess: float) -> InferenceError:
    return InferenceError(
        f"The draws did not pass their checks ({diagnostics}; an ESS of {min_ess:,.0f} was "
        "needed). The data may say too little for this model. Fit more data or a simpler model, "
        'narrow the priors, or try method="nuts".'
    )
