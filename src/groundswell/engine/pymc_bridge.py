"""The same terms as a PyMC model, and NUTS on it. This needs the ``pymc`` extra."""

from importlib import import_module
from typing import Any

import numpy as np

from groundswell.engine.arrays import Floats
from groundswell.engine.counts import LOG_GAPS, Ordinal, cut_points
from groundswell.engine.model import Gaussian, Model, Term
from groundswell.engine.posterior import Diagnostics, Posterior
from groundswell.errors import InferenceError, InputError

CHAINS = 4
_MOST_R_HAT, _MOST_DIVERGENT = 1.05, 0.01
_MOST_TO_INVERT = 2000


def _extra(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise InputError(
            f"This needs {name}. Install groundswell's pymc extra: pip install '.[pymc]'."
        ) from error


def to_pymc(model: Model, prefix: str = "", into: Any = None) -> Any:
    """The model in PyMC, or added to the PyMC model ``into``.

    Each scale is a variable under its own name. Each term's coefficients are a deterministic
    under the term's name, made from the standard normals ``<term>_standard``. ``predictor`` is
    their sum in each row, and ``data`` is observed. All names start with ``prefix``.
    """
    pm, pt = _extra("pymc"), _extra("pytensor.tensor")
    with pm.Model() if into is None else into as exported:
        values = {each.name: each.prior.to_pymc(pm, prefix + each.name) for each in model.scales}
        total = sum(_add_term(pm, pt, term, values, prefix) for term in model.terms)
        predictor = pm.Deterministic(prefix + "predictor", total)
        likelihood = model.likelihood
        if isinstance(likelihood, Gaussian):
            sd = pt.sqrt(likelihood.variance(values, pt))
            pm.Normal(prefix + "data", predictor, sd, observed=likelihood.values)
            return exported
        assert isinstance(likelihood, Ordinal)
        log_gaps = None
        if likelihood.gaps:
            log_gaps = pm.Normal(prefix + LOG_GAPS, 0, likelihood.log_gap_sd, shape=likelihood.gaps)
            pm.Deterministic(prefix + "cut_points", cut_points(log_gaps, pt))
        # A potential, because PyMC's distributions take no fractional counts.
        pm.Potential(prefix + "data", likelihood.log_likelihood(predictor, log_gaps, pt))
    return exported


def _add_term(pm: Any, pt: Any, term: Term, values: dict[str, Any], prefix: str) -> Any:
    """The term's value in each row."""
    if not term.size:
        return 0
    standard = pm.Normal(f"{prefix}{term.name}_standard", shape=term.size)
    coefficients = standard * term.sd(values, pt)
    if term.innovations is not None:
        coefficients = _undo_innovations(pt, term.innovations, coefficients)
    elif term.basis is not None and term.spread is None:
        # Any rotation leaves this prior alone. This one makes the posterior's axes independent.
        coefficients = _principal_axes(term) @ coefficients
    levels = pm.Deterministic(prefix + term.name, coefficients)
    if term.basis is not None:
        levels = pt.dot(term.basis, levels)
    if term.loading.ndim == 1:
        return levels[term.loading]
    entries = term.loading.tocoo()
    return pt.zeros(entries.shape[0])[entries.row].inc(entries.data * levels[entries.col])


def _principal_axes(term: Term) -> Any:
    design = term.at_rows(np.eye(term.size))
    return _extra("pytensor.tensor").constant(np.linalg.eigh(design @ design.T)[1])


def _undo_innovations(pt: Any, innovations: Any, steps: Any) -> Any:
    """Solve ``innovations @ x = steps``."""
    size = innovations.shape[0]
    if innovations.nnz == 2 * size - 1 and (innovations.diagonal(-1) == -1).all():
        return pt.cumsum(steps)
    if size > _MOST_TO_INVERT:
        raise InputError(
            f"A term of {size:,} linked values is too large for PyMC. Fit a shorter period."
        )
    return pt.dot(np.linalg.inv(innovations.toarray()), steps)


def sample_nuts(model: Model, *, draws: int, rng: np.random.Generator) -> Posterior:
    """Four chains of nutpie. While the checks fail, the chains grow longer and more careful."""
    nutpie, arviz = _extra("nutpie"), _extra("arviz")
    exported = to_pymc(model)
    scale_names = [scale.name for scale in model.scales]
    names = [term.name for term in model.terms if term.size]
    names += [LOG_GAPS] * (LOG_GAPS in exported.named_vars)
    compiled = nutpie.compile_pymc_model(exported, var_names=[*scale_names, *names])
    each = -(-draws // CHAINS)
    for spacing, acceptance in ((1, 0.9), (3, 0.98)):
        kept = max(each, 500)
        trace = nutpie.sample(
            compiled,
            draws=kept * spacing,
            tune=800 * spacing,
            chains=CHAINS,
            seed=int(rng.integers(2**31)),
            target_accept=acceptance,
            low_rank_modified_mass_matrix=True,
            progress_bar=False,
            save_warmup=False,
        )
        picks = np.linspace(0, kept * spacing - 1, each).astype(int)
        chains = {name: trace.posterior[name].to_numpy() for name in [*scale_names, *names]}
        r_hat = arviz.rhat(trace, var_names=list(chains))
        divergences = int(trace.sample_stats["diverging"].sum())
        returned = {name: values[:, picks] for name, values in chains.items()}
        diagnostics = Diagnostics(
            "nuts",
            {name: float(arviz.ess(returned[name], method="bulk")) for name in scale_names},
            r_hat=max(float(r_hat[name].max()) for name in chains),
            tail_ess=min(
                (
                    float(arviz.ess(returned[n], method="tail", prob=(0.05, 0.95)))
                    for n in scale_names
                ),
                default=None,
            ),
            divergences=divergences,
            chains=CHAINS,
        )
        divergent = divergences / (CHAINS * kept * spacing)
        if (diagnostics.r_hat or 1) < _MOST_R_HAT and divergent < _MOST_DIVERGENT:
            break
    else:
        raise InferenceError(f'NUTS did not converge ({diagnostics}). Try method="exact".')

    def pooled(name: str) -> Floats:
        if name not in returned:
            return np.empty((draws, 0))
        return returned[name].reshape(-1, *returned[name].shape[2:])[:draws]

    coefficients = {name: pooled(name) for name in [*model.slices, *names]}
    return Posterior({name: pooled(name) for name in scale_names}, coefficients, diagnostics)
