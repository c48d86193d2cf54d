"""Kernel PCA and the autoencoder against scikit-learn."""

from pathlib import Path

import numpy as np
from row import Arrays, Peer, Result, Row, best_of, fashion, within
from sklearn.decomposition import KernelPCA


def kernel_pca(X: np.ndarray, solver: str) -> KernelPCA:
    return KernelPCA(10, kernel="rbf", gamma=0.01, eigen_solver=solver, random_state=0).fit(X)


def kernel_fit(solver: str) -> Peer:
    def peer(arrays: Arrays, _: Path) -> Result:
        X = arrays["X"]
        return best_of(lambda: kernel_pca(X, solver), lambda model: model.eigenvalues_.sum() / (len(X) - 1))

    return peer


def kernel_transform(arrays: Arrays, _: Path) -> Result:
    model = kernel_pca(arrays["X"], "arpack")
    return best_of(lambda: model.transform(arrays["X_new"]), lambda scores: np.square(scores).sum())


ROWS = [
    Row(
        "kernel PCA",
        "Fashion 5000 x 784, RBF, k = 10",
        lambda: {"X": fashion()[:5000]},
        {f"scikit-learn {solver}": kernel_fit(solver) for solver in ("arpack", "randomized")},
        within(1e-6),
    ),
    Row(
        "kernel transform",
        "5000 new rows",
        lambda: {"X": fashion()[:5000], "X_new": fashion()[5000:10000]},
        {"scikit-learn": kernel_transform},
        within(1e-8),
    ),
]
