"""Probabilistic and Bayesian PCA against R's pcaMethods, and factor analysis against R and scikit-learn."""

from pathlib import Path

import numpy as np
from r_peer import r_peer
from row import Arrays, Peer, Result, Row, best_of, synthetic, within
from sklearn.decomposition import FactorAnalysis


def factors(rows: int, cols: int, count: int) -> np.ndarray:
    """Normal factors with normal loadings, noise of a different size in each column, and an offset."""
    random = np.random.default_rng(0)
    signal = random.standard_normal((rows, count)) @ random.standard_normal((count, cols))
    values: np.ndarray = signal + random.normal(3.0, random.uniform(0.5, 1.5, cols), (rows, cols))
    return values


def with_holes(truth: np.ndarray) -> Arrays:
    return {"X": np.where(np.random.default_rng(1).random(truth.shape) < 0.2, np.nan, truth), "truth": truth}


def pca_methods(method: str) -> dict[str, Peer]:
    peer = r_peer(
        f'pca(X, method = "{method}", nPcs = 10, verbose = FALSE)',
        "sqrt(sum((completeObs(result) - truth)^2))",
        "library(pcaMethods); X[is.nan(X)] <- NA; set.seed(1)",
    )
    return {f"R pcaMethods {method}": peer}


def scikit_learn(arrays: Arrays, _: Path) -> Result:
    X = arrays["X"]
    return best_of(lambda: FactorAnalysis(10).fit(X), lambda model: (model.noise_variance_ / X.var(axis=0)).sum())


def as_accurate(ours: float, theirs: float) -> bool:
    return ours <= 1.001 * theirs


ROWS = [
    Row(
        "PPCA, missing",
        "20000 x 200, 20% missing, k = 10, fit and fill",
        lambda: with_holes(synthetic(20000, 200)),
        pca_methods("ppca"),
        as_accurate,
    ),
    Row(
        "Bayesian PCA",
        "2000 x 50, 20% missing, up to 10, fit and fill",
        lambda: with_holes(synthetic(2000, 50)),
        pca_methods("bpca"),
        as_accurate,
    ),
    Row(
        "factor analysis",
        "20000 x 200, k = 10",
        lambda: {"X": factors(20000, 200, 10)},
        {
            "R factanal": r_peer('factanal(X, 10, rotation = "none")', "sum(result$uniquenesses)"),
            "scikit-learn": scikit_learn,
        },
        within(1e-3),
    ),
]
