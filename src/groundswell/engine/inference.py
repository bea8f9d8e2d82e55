"""From a model to draws that have passed their checks."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from groundswell.engine.arrays import Floats, Seed
from groundswell.engine.checks import MOST_PARETO_K, MOST_R_HAT
from groundswell.engine.model import Model
from groundswell.engine.posterior import Posterior
from groundswell.errors import InferenceError, InputError, unknown

METHODS = ("exact", "laplace", "nuts")
DRAWS = 4000
_FEWEST_DRAWS, MOST_DRAWS = 50, 200_000

_thread_pools = cache(ThreadpoolController)
_lock, _limit, _users = threading.Lock(), ExitStack(), 0


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit BLAS for a while. Our matrices are small, and threads only slow them.

    The limit holds for the whole process, so it is lifted when its last user leaves.
    """
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()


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
    if not isinstance(draws, int | np.integer) or not _FEWEST_DRAWS <= draws <= MOST_DRAWS:
        raise InputError(
            f"draws is {draws!r}. Give a whole number from {_FEWEST_DRAWS} to {MOST_DRAWS:,}."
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
    needed = min(min_ess or draws / 4, draws / 2)
    with one_thread():
        solver = model.solve(start)
        found = (
            solver.sample(draws, needed, rng) if method == "exact" else solver.at_mode(draws, rng)
        )
    if not found.passed:
        raise InferenceError(
            f"The draws did not pass their checks ({found.diagnostics}; they need an ESS of "
            f"{needed:,.0f}, a Pareto k under {MOST_PARETO_K} and an R-hat under {MOST_R_HAT}). "
            "The data may say too little for this model. Fit more data or a simpler model, "
            'narrow the priors, or try method="nuts".'
        )
    return Posterior(
        {scale.name: np.array(found.scales[:, k]) for k, scale in enumerate(model.scales)},
        {name: found.coefficients[:, columns] for name, columns in model.slices.items()},
        found.diagnostics,
    )
