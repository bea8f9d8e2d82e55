"""The same terms as a PyMC model, and NUTS on it. This needs the ``pymc`` extra."""

from collections import defaultdict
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
    under the term's name, made from normals whose names end in ``_raw``. ``predictor`` is their
    sum in each row, or in each predictor and row, and ``data`` is observed. Names start with
    ``prefix``.
    """
    return _export(model, prefix, into)[0]


def _export(model: Model, prefix: str = "", into: Any = None) -> tuple[Any, dict[str, Floats]]:
    """The PyMC model, and the rotation from its ``coordinates`` of each term that has one.

    Compiling takes longer than sampling, and grows with the graph. So the terms are handled as
    one vector wherever they can be.
    """
    pm, pt = extra("pymc"), extra("pytensor.tensor")
    solver = model.solve()
    curvature = solver.curvature()
    with pm.Model() if into is None else into as exported:
        values = {each.name: each.prior.to_pymc(pm, prefix + each.name) for each in model.scales}
        rotations: dict[str, Floats] = {}
        if curvature is None:
            vector = _plain_coordinates(pm, pt, model, values, prefix)
        else:
            vector, rotations = _fitted_coordinates(
                pm, pt, model, solver.mode, curvature, values, prefix
            )
        vector = pm.Deterministic(prefix + "coordinates", vector)
        for term in (term for term in model.blocks if term.size):
            own = vector[model.slices[term.name]]
            own = pt.dot(rotations[term.name], own) if term.name in rotations else own
            values[term.name] = pm.Deterministic(prefix + term.name, own)
        total = _predictors(pt, model, vector, rotations, values)
        several = len(model.terms[0].predictors) > 1
        predictor = pm.Deterministic(prefix + "predictor", total if several else total[0])
        model.likelihood.observe(pm, prefix, predictor if several else predictor[None], values)
    return exported, rotations


def _fitted_coordinates(
    pm: Any, pt: Any, model: Model, mode: Mode, precision: Floats, values: Any, prefix: str
) -> tuple[Any, dict[str, Floats]]:
    """Coordinates that keep the prior and that suit NUTS, and the rotations that undo them.

    A curve is rotated to its principal axes, and each axis is centred as far as the data decide
    it even when the scale is small (Papaspiliopoulos et al., 2007). The intercept and slopes are
    measured from what the curves would make of them, which removes their strong correlation.
    """
    small = model.from_free(mode.free - 3 * np.sqrt(np.diag(mode.covariance)))[0]
    small_sd = model.prior_sd(small[None])[0]
    scaled = np.concatenate([[bool(term.scales)] * term.size for term in model.blocks])
    curves, fixed = np.flatnonzero(scaled), np.flatnonzero(scaled == 0)
    shear = np.linalg.solve(precision[np.ix_(fixed, fixed)] + np.eye(len(fixed)), precision[fixed])
    precision = precision - precision[:, fixed] @ shear

    information, rotations = np.diag(precision).copy(), {}
    terms = [term for term in model.blocks if term.size and term.scales]
    for term in (term for term in terms if term.spread is None):
        own = model.slices[term.name]
        information[own], rotations[term.name] = np.linalg.eigh(precision[own, own])
        shear[:, own] = shear[:, own] @ rotations[term.name]

    parts, offset = [], 0
    if terms:
        signal = (np.maximum(information, 0) * small_sd**2)[curves]
        centring, log_sd = signal / (1 + signal), _log_sds(pt, terms, values)
        raw = pm.Normal(prefix + "curves_raw", 0, pt.exp(log_sd * centring), shape=len(curves))
        parts.append(raw * pt.exp(log_sd * (1 - centring)))
        offset = pt.dot(shear[:, curves], parts[0])
    if len(fixed):
        raw = pm.Normal(prefix + "fixed_raw", offset, small_sd[fixed], shape=len(fixed))
        parts.append(raw - offset)
    return pt.concatenate(parts)[np.argsort(np.r_[curves, fixed])], rotations


def _log_sds(pt: Any, terms: list[Term], values: Any) -> Any:
    """The log prior sd of each of these terms' coefficients."""
    sds = [term.sd(values, pt) for term in terms]
    if any(term.spread for term in terms):
        each = (pt.broadcast_to(sd, (term.size,)) for sd, term in zip(sds, terms, strict=True))
        return pt.log(pt.concatenate(list(each)))
    distinct = list(dict.fromkeys(sds))
    places = np.repeat([distinct.index(sd) for sd in sds], [term.size for term in terms])
    return pt.log(pt.stack(distinct))[places]


def _plain_coordinates(pm: Any, pt: Any, model: Model, values: Any, prefix: str) -> Any:
    """The coefficients themselves, made from standard normals."""
    parts = []
    for term in (term for term in model.blocks if term.size):
        steps = pm.Normal(f"{prefix}{term.name}_raw", shape=term.size) * term.sd(values, pt)
        linked = term.innovations is not None
        parts.append(_undo_innovations(pt, term.innovations, steps) if linked else steps)
    return pt.concatenate(parts)


def _predictors(
    pt: Any, model: Model, vector: Any, rotations: dict[str, Floats], coefficients: Any
) -> Any:
    """The terms' sum (predictors, rows). Those on the same levels share one matrix product."""
    parts, axes = [], defaultdict(list)
    for term in (term for term in model.terms if term.size):
        if term.basis is not None and term.loading.ndim == 1 and term.size == term.basis.shape[1]:
            axes[len(term.basis), term.loading.tobytes()].append(term)
        else:
            at_rows = _at_rows(pt, term, coefficients[term.name])
            parts.append(np.array(term.predictors)[:, None] * at_rows)
    for terms in axes.values():
        basis = np.hstack([t.at_levels(rotations.get(t.name, np.eye(t.size)).T).T for t in terms])
        multiples = np.repeat([t.predictors for t in terms], [t.size for t in terms], axis=0)
        own = vector[np.r_[tuple(model.slices[t.name] for t in terms)]]
        parts.append(pt.dot(basis, own[:, None] * multiples)[terms[0].loading].T)
    return sum(parts)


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


def low_rank_adaptation() -> dict[str, Any]:
    """The option for it, which nutpie renamed in a release that Python 3.11 cannot install."""
    if "adaptation" in signature(extra("nutpie").sample).parameters:
        return {"adaptation": "low_rank"}
    return {"low_rank_modified_mass_matrix": True}


def sample_nuts(model: Model, *, draws: int, rng: np.random.Generator) -> Posterior:
    """Four chains of nutpie. While the checks fail, the chains grow longer and more careful."""
    nutpie, arviz = extra("nutpie"), extra("arviz")
    exported, rotations = _export(model)
    scales = [scale.name for scale in model.scales]
    # Numba compiles the density. C would only be used for the starting point, at great cost.
    with extra("pytensor").config.change_flags(cxx=""):
        compiled = nutpie.compile_pymc_model(exported, var_names=[*scales, "coordinates"])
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
            # In plain coordinates, a result that pins a walk is one stiff direction across it.
            **({} if rotations else low_rank_adaptation()),
        )
        picks = np.linspace(0, length - 1, each).astype(int)
        kept = {
            name: trace.posterior[name].to_numpy()[:, picks] for name in [*scales, "coordinates"]
        }
        ess = {name: float(arviz.ess(kept[name], method="bulk")) for name in scales}
        tails = [float(arviz.ess(kept[name], method="tail", prob=(0.05, 0.95))) for name in scales]
        r_hat = max(float(x.max()) for x in arviz.rhat(trace, var_names=list(kept)).values())
        divergences = int(trace.sample_stats["diverging"].sum())
        found = Diagnostics("nuts", ess, None, r_hat, min(tails, default=None), divergences, CHAINS)
        enough = min(ess.values(), default=draws) > min(_LEAST_ESS, draws / 10)
        if enough and r_hat < _MOST_R_HAT and divergences < _MOST_DIVERGENT * CHAINS * length:
            pooled = {name: np.concatenate(values)[:draws] for name, values in kept.items()}
            coefficients = {name: pooled["coordinates"][:, at] for name, at in model.slices.items()}
            coefficients |= {name: coefficients[name] @ each.T for name, each in rotations.items()}
            return Posterior({name: pooled[name] for name in scales}, coefficients, found)
    raise InferenceError(f'NUTS did not converge ({found}). Try method="exact".')
