"""Kernel PCA and the autoencoder against scikit-learn."""

import warnings
from pathlib import Path

import numpy as np
from row import Arrays, Peer, Result, Row, best_of, fashion, within
from sklearn.decomposition import KernelPCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor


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


def autoencoder(arrays: Arrays, _: Path) -> Result:
    X, held_out = arrays["X"], arrays["held_out"]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return best_of(
            lambda: MLPRegressor(hidden_layer_sizes=(256, 16, 256), batch_size=128, max_iter=3, random_state=0).fit(
                X, X
            ),
            lambda model: np.square(model.predict(held_out) - held_out).mean(),
        )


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
    Row(
        "autoencoder",
        "Fashion 50000 float, 784-256-16-256-784, 3 epochs, batch 128",
        lambda: {"X": fashion()[:50_000].astype(np.float32), "held_out": fashion()[50_000:].astype(np.float32)},
        {"scikit-learn MLPRegressor": autoencoder},
        lambda ours, theirs: ours <= theirs,  # The mean squared error of a held-out pixel.
    ),
]
