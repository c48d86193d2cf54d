"""Probabilistic and Bayesian PCA against R's pcaMethods, and factor analysis against R and scikit-learn."""

from pathlib import Path

import expert_models
import numpy as np
from r_peer import r_peer
from row import EXPERT, Arrays, Peer, Result, Row, best_of, expert, synthetic, within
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


def likert() -> Arrays:
    """Five scales of five items each, with loadings from 0.4 to 0.8, answered on five points."""
    random = np.random.default_rng(0)
    loadings = random.uniform(0.4, 0.8, 25)
    traits = np.repeat(random.standard_normal((2500, 5)), 5, axis=1)
    latent = traits * loadings + random.standard_normal(traits.shape) * np.sqrt(1 - loadings**2)
    return {"X": np.rint(3 + latent).clip(1, 5)}


def fill_by_numpy(arrays: Arrays, _: Path) -> Result:
    """At the loosest tolerance that leaves the error within 0.01% of its limit."""
    truth = arrays["truth"]
    return best_of(lambda: expert_models.ppca_fill(arrays["X"], 10, 1e-4), lambda X: float(np.linalg.norm(X - truth)))


def factor_peers(count: int, svd: str = "randomized") -> dict[str, Peer]:
    """`svd` is scikit-learn's method, whose default stops short of the maximum if the factors are weak."""

    def scikit_learn(arrays: Arrays, _: Path) -> Result:
        X = arrays["X"]
        return best_of(
            lambda: FactorAnalysis(count, svd_method=svd).fit(X),
            lambda fit: (fit.noise_variance_ / X.var(axis=0)).sum(),
        )

    factanal = r_peer(f'factanal(X, {count}, rotation = "none")', "sum(result$uniquenesses)")
    libraries = {"R factanal": factanal, "scikit-learn": scikit_learn}
    return libraries | expert(lambda X: expert_models.factor_analysis(X, count))


def as_accurate(ours: float, theirs: float) -> bool:
    return ours <= 1.001 * theirs


ROWS = [
    Row(
        "PPCA, missing",
        "20000 x 200, 20% missing, k = 10, fit and fill",
        lambda: with_holes(synthetic(20000, 200)),
        pca_methods("ppca") | {EXPERT: fill_by_numpy},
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
        factor_peers(10),
        within(1e-3),
    ),
    Row(
        "questionnaire", "factor analysis of 2500 x 25 answers, k = 5", likert, factor_peers(5, "lapack"), within(1e-3)
    ),
]
