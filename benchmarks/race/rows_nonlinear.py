"""Kernel PCA and the autoencoder against scikit-learn, PyTorch and NumPy."""

import warnings
from pathlib import Path

import expert_models
import numpy as np
import torch
from row import EXPERT, Arrays, Peer, Result, Row, best_of, expert, fashion, squares, within
from sklearn.decomposition import PCA, KernelPCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_approximation import Nystroem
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
    return best_of(lambda: model.transform(arrays["X_new"]), squares)


def transform_by_numpy(arrays: Arrays, _: Path) -> Result:
    X = arrays["X"]
    values, vectors = expert_models.kernel_pca(X, 10)
    coefficients = vectors / np.sqrt(values)
    shift = expert_models.rbf(X, X).mean(axis=0) @ coefficients
    return best_of(lambda: expert_models.rbf(arrays["X_new"], X) @ coefficients - shift, squares)


def nystroem(arrays: Arrays, _: Path) -> Result:
    features = Nystroem(gamma=0.01, n_components=1000, random_state=0)
    return best_of(
        lambda: PCA(10, svd_solver="covariance_eigh").fit(features.fit_transform(arrays["X"])),
        lambda model: model.explained_variance_.sum(),
    )


def autoencoder_by_torch(arrays: Arrays, _: Path) -> Result:
    X, held_out = torch.from_numpy(arrays["X"]), torch.from_numpy(arrays["held_out"])
    linear, relu = torch.nn.Linear, torch.nn.ReLU

    def train() -> torch.nn.Module:
        torch.manual_seed(0)
        layers = linear(784, 256), relu(), linear(256, 16), linear(16, 256), relu(), linear(256, 784)
        network = torch.nn.Sequential(*layers)
        optimizer = torch.optim.Adam(network.parameters(), fused=True)
        for _epoch in range(3):
            for rows in torch.randperm(len(X)).split(128):
                batch = X[rows]
                optimizer.zero_grad()
                torch.nn.functional.mse_loss(network(batch), batch).backward()
                optimizer.step()
        return network

    return best_of(train, lambda network: (network(held_out) - held_out).square().mean().item())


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


def kernel_rows(suffix: str, scalar: type, share: float) -> list[Row]:
    return [
        Row(
            f"kernel PCA{suffix}",
            "Fashion 5000 x 784, RBF, k = 10",
            lambda: {"X": fashion()[:5000].astype(scalar)},
            {f"scikit-learn {solver}": kernel_fit(solver) for solver in ("arpack", "randomized")}
            | expert(lambda X: expert_models.kernel_pca(X, 10)[0] / (len(X) - 1)),
            within(share),
        ),
        Row(
            f"kernel transform{suffix}",
            "5000 new rows",
            lambda: {"X": fashion()[:5000].astype(scalar), "X_new": fashion()[5000:10000].astype(scalar)},
            {"scikit-learn": kernel_transform, EXPERT: transform_by_numpy},
            within(share / 100),
        ),
    ]


ROWS = [
    *kernel_rows("", np.float64, 1e-6),
    *kernel_rows(" float", np.float32, 1e-3),
    Row(
        "landmarks",
        "kernel PCA of all Fashion from 1000, k = 10",
        lambda: {"X": fashion()},
        {"scikit-learn Nystroem": nystroem} | expert(lambda X: expert_models.landmarks(X, 10, 1000)),
        within(2e-3),  # Each side draws its own landmarks.
    ),
    Row(
        "autoencoder",
        "Fashion 50000 float, 784-256-16-256-784, 3 epochs, batch 128",
        lambda: {"X": fashion()[:50_000].astype(np.float32), "held_out": fashion()[50_000:].astype(np.float32)},
        {"scikit-learn MLPRegressor": autoencoder, "PyTorch": autoencoder_by_torch},
        lambda ours, theirs: ours <= theirs,  # The mean squared error of a held-out pixel.
    ),
]
