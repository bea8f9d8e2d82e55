"""The measures by which the engine judges its own draws."""

import numpy as np

from groundswell.engine.arrays import Floats, Ints

MOST_PARETO_K = 0.7
MOST_R_HAT = 1.05


def pareto_k(weights: Floats) -> float:
    """The shape of the weights' upper tail. Above 0.7, importance sampling cannot be trusted.

    This is the estimator of Zhang and Stephens (2009), with the tail length and the weak prior
    of Vehtari et al., "Pareto smoothed importance sampling" (2024).
    """
    length = int(np.ceil(min(len(weights) / 5, 3 * np.sqrt(len(weights)))))
    top = np.sort(weights)[-length - 1 :]
    excess = top[1:] - top[0]
    quartile = excess[int(length / 4 + 0.5) - 1]
    if quartile <= 0:
        return np.inf
    points = 30 + int(np.sqrt(length))
    rates = 1 / excess[-1] + (1 - np.sqrt(points / (np.arange(points) + 0.5))) / (3 * quartile)
    shapes = np.log1p(-rates[:, None] * excess).mean(axis=1)
    profile = length * (np.log(-rates / shapes) - shapes - 1)
    rate = np.average(rates, weights=np.exp(profile - profile.max()))
    return float((length * np.log1p(-rate * excess).mean() + 5) / (length + 10))


def clustered_ess(values: Floats, clusters: Ints) -> Floats:
    """Effective sample size of each column's mean, where only the clusters are independent."""
    centred = values - values.mean(axis=0)
    totals = np.array([np.bincount(clusters, column) for column in centred.T])
    with np.errstate(invalid="ignore"):
        ess = len(values) * np.sum(centred**2, axis=0) / np.sum(totals**2, axis=-1)
    return np.fmin(ess, len(values))


def split_r_hat(chains: Floats) -> Floats:
    """Gelman and Rubin's ratio for each quantity, from (chains, draws, quantities)."""
    half = chains.shape[1] // 2
    halves = np.concatenate([chains[:, :half], chains[:, half : 2 * half]])
    within = halves.var(axis=1, ddof=1).mean(axis=0)
    return np.sqrt((half - 1) / half + halves.mean(axis=1).var(axis=0, ddof=1) / within)
