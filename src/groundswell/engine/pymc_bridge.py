"""The same terms as a PyMC model, and NUTS on it. This needs the ``pymc`` extra."""

from importlib import import_module
from inspect import signature
from typing import Any

import numpy as np

from groundswell.engine.arrays import Floats
from groundswell.engine.mode import Mode
from groundswell.engine.model import Model, Term
from groundswell.engine.posterior import Diagnostics, Posterior
from groundswell.errors import InferenceError, InputError

CHAINS = 4
_MOST_R_HAT, _MOST_DIVERGENT, _LEAST_ESS = 1.03, 0.005, 200
_MOST_TO_INVERT = 2000


def extra(name: str) -> Any:
    """A module of the ``pymc`` extra, or an error that says how to install it."""
    try:
        return import_module(name)
    except ImportError as error:
        raise InputError(
            f"This needs {name}. Install groundswell's pymc extra: pip install '.[pymc]'."
        ) from error


def to_pymc(model: Model, prefix: str = "", into: Any = None) -> Any:
    """The model in PyMC, or added to the PyMC model ``into``.

    Each scale is a variable under its own name. Each term's coefficients are a deterministic
    under the term's name, made from the normals ``<term>_raw``. ``predictor`` is their sum in
    each row, or in each predictor and row, and ``data`` is observed. Names start with ``prefix``.
    """
    return _export(model, prefix, into)[0]


def _export(model: Model, prefix: str = "", into: Any = None) -> tuple[Any, bool]:
    """The PyMC model, and whether its coordinates were fitted to the posterior."""
    pm, pt = extra("pymc"), extra("pytensor.tensor")
    solver = model.solve()
    curvature = solver.curvature()
    with pm.Model() if into is None else into as exported:
        values = {each.name: each.prior.to_pymc(pm, prefix + each.name) for each in model.scales}
        if curvature is None:
            coefficients = _plain_coefficients(pm, pt, model, values, prefix)
        else:
            coefficients = _fitted_coefficients(
                pm, pt, model, solver.mode, curvature, values, prefix
            )
        values |= {name: pm.Deterministic(prefix + name, x) for name, x in coefficients.items()}
        total = sum(
            np.array(term.predictors)[:, None] * _at_rows(pt, term, values[term.name])
            for term in model.terms
            if term.size
        )
        several = len(model.terms[0].predictors) > 1
        predictor = pm.Deterministic(prefix + "predictor", total if several else pt.sum(total, 0))
        model.likelihood.observe(pm, prefix, predictor if several else predictor[None], values)
    return exported, curvature is not None


def _fitted_coefficients(
    pm: Any, pt: Any, model: Model, mode: Mode, precision: Floats, values: Any, prefix: str
) -> dict[str, Any]:
    """Each term's coefficients, in coordinates that keep the prior and that suit NUTS.

    A curve is rotated to its principal axes, and each axis is centred as far as the data decide
    it even when the scale is small (Papaspiliopoulos et al., 2007). The intercept and slopes are
    measured from what the curves would make of them, which removes their strong correlation.
    """
    slices = model.slices
    small = model.named(model.from_free(mode.free - 3 * np.sqrt(np.diag(mode.covariance)))[0])

    terms = [term for term in model.blocks if term.size]
    fixed = np.r_[np.empty(0, int), *(slices[term.name] for term in terms if not term.scales)]
    shear = np.zeros_like(precision)
    shear[fixed] = np.linalg.solve(
        precision[np.ix_(fixed, fixed)] + np.eye(len(fixed)), precision[fixed]
    )
    precision -= precision[:, fixed] @ shear[fixed]

    found = {}
    for term in (term for term in terms if term.scales):
        own, sd, name = slices[term.name], term.sd(values, pt), f"{prefix}{term.name}_raw"
        information, rotation = np.diag(precision)[own], np.eye(term.size)
        if term.spread is None:
            information, rotation = np.linalg.eigh(precision[own, own])
        signal = np.maximum(information, 0) * term.sd(small) ** 2
        centring = signal / (1 + signal)
        found[term.name] = pt.dot(rotation, pm.Normal(name, 0, sd**centring) * sd ** (1 - centring))
    curves = dict(found)
    for term in (term for term in terms if not term.scales):
        offset = sum(pt.dot(shear[slices[term.name], slices[n]], x) for n, x in curves.items())
        name = f"{prefix}{term.name}_raw"
        found[term.name] = pm.Normal(name, offset, term.sd(values, pt), shape=term.size) - offset
    return found


def _plain_coefficients(pm: Any, pt: Any, model: Model, values: Any, prefix: str) -> dict[str, Any]:
    """Each term's coefficients, made from standard normals."""
    found = {}
    for term in (term for term in model.blocks if term.size):
        steps = pm.Normal(f"{prefix}{term.name}_raw", shape=term.size) * term.sd(values, pt)
        linked = term.innovations is not None
        found[term.name] = _undo_innovations(pt, term.innovations, steps) if linked else steps
    return found


def _at_rows(pt: Any, term: Term, coefficients: Any) -> Any:
    levels = coefficients
    if term.basis is not None:
        # A pooled model's terms have several copies of their basis, one after another.
        levels = pt.dot(coefficients.reshape((-1, term.basis.shape[1])), term.basis.T).ravel()
    if term.loading.ndim == 1:
        return levels[term.loading]
    entries = term.loading.tocoo()
    return pt.zeros(entries.shape[0])[entries.row].inc(entries.data * levels[entries.col])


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
    nutpie, arviz = extra("nutpie"), extra("arviz")
    exported, fitted = _export(model)
    scales = [scale.name for scale in model.scales]
    names = [term.name for term in model.blocks if term.size]
    # A result that pins a walk is one stiff direction across all of its steps. nutpie renamed
    # the remedy in a release that Python 3.11 cannot install.
    renamed = "adaptation" in signature(nutpie.sample).parameters
    low_rank = {"adaptation": "low_rank"} if renamed else {"low_rank_modified_mass_matrix": True}
    compiled = nutpie.compile_pymc_model(exported, var_names=[*scales, *names])
    for spacing, acceptance in ((1, 0.92), (3, 0.98)):
        each = -(-draws // CHAINS)
        length = max(each, 500) * spacing
        trace = nutpie.sample(
            compiled,
            draws=length,
            tune=800 * spacing,
            chains=CHAINS,
            seed=int(rng.integers(2**31)),
            target_accept=acceptance,
            progress_bar=False,
            save_warmup=False,
            **({} if fitted else low_rank),
        )
        picks = np.linspace(0, length - 1, each).astype(int)
        kept = {name: trace.posterior[name].to_numpy()[:, picks] for name in [*scales, *names]}
        ess = {name: float(arviz.ess(kept[name], method="bulk")) for name in scales}
        tails = [float(arviz.ess(kept[name], method="tail", prob=(0.05, 0.95))) for name in scales]
        r_hat = max(float(x.max()) for x in arviz.rhat(trace, var_names=list(kept)).values())
        divergences = int(trace.sample_stats["diverging"].sum())
        found = Diagnostics("nuts", ess, None, r_hat, min(tails, default=None), divergences, CHAINS)
        enough = min(ess.values(), default=draws) > min(_LEAST_ESS, draws / 10)
        if enough and r_hat < _MOST_R_HAT and divergences < _MOST_DIVERGENT * CHAINS * length:
            pooled = {name: np.concatenate(values)[:draws] for name, values in kept.items()}
            coefficients = {name: pooled.get(name, np.empty((draws, 0))) for name in model.slices}
            return Posterior({name: pooled[name] for name in scales}, coefficients, found)
    raise InferenceError(f'NUTS did not converge ({found}). Try method="exact".')
