"""PCA against scikit-learn, with each of its solvers that can be the fastest for the shape."""

from pathlib import Path

import numpy as np
from row import Arrays, Peer, Result, Row, best_of, fashion, synthetic, within
from scipy import sparse
from sklearn.decomposition import PCA, IncrementalPCA


def total(model: PCA) -> float:
    return float(model.explained_variance_.sum())


def fits(count: int, *solvers: str) -> dict[str, Peer]:
    def peer(solver: str) -> Peer:
        return lambda arrays, _: best_of(lambda: PCA(count, svd_solver=solver, random_state=0).fit(arrays["X"]), total)

    return {f"scikit-learn {solver}": peer(solver) for solver in solvers}


def transform(arrays: Arrays, _: Path) -> Result:
    model = PCA(50, svd_solver="covariance_eigh").fit(arrays["X"])
    return best_of(lambda: model.transform(arrays["X"]), lambda scores: np.square(scores).sum())


def streaming(arrays: Arrays, _: Path) -> Result:
    return best_of(lambda: IncrementalPCA(50, batch_size=4000).fit(arrays["X"]), total)


def sparse_entries() -> Arrays:
    """Uniform values in uniformly random places: a flat spectrum, the hard case for iteration."""
    X = sparse.random_array((100_000, 10_000), density=0.005, rng=0)
    return {"entries": np.column_stack([X.row, X.col, X.data])}


def sparse_fit(arrays: Arrays, _: Path) -> Result:
    rows, cols, values = arrays["entries"].T
    X = sparse.csr_array((values, (rows.astype(np.int32), cols.astype(np.int32))), shape=(100_000, 10_000))
    return best_of(lambda: PCA(30, svd_solver="arpack", random_state=0).fit(X), total)


EXACT = within(1e-8)
APPROXIMATE = within(1e-3)  # For float, and for peers that do not iterate to convergence.

ROWS = [
    Row("sparse", "100000 x 10000, 5M entries, k = 30", sparse_entries, {"scikit-learn arpack": sparse_fit}, EXACT),
    Row("tall", "Fashion 60000 x 784, k = 50", lambda: {"X": fashion()}, fits(50, "covariance_eigh"), EXACT),
    Row(
        "tall float",
        "the same in float",
        lambda: {"X": fashion().astype(np.float32)},
        fits(50, "covariance_eigh"),
        APPROXIMATE,
    ),
    Row("skinny", "2,000,000 x 32, k = 8", lambda: {"X": synthetic(2_000_000, 32)}, fits(8, "covariance_eigh"), EXACT),
    Row(
        "wide",
        "400 x 100,000, k = 50",
        lambda: {"X": synthetic(400, 100_000)},
        fits(50, "randomized", "arpack"),
        APPROXIMATE,
    ),
    Row(
        "square",
        "5000 x 5000, k = 20",
        lambda: {"X": synthetic(5000, 5000)},
        fits(20, "randomized", "arpack"),
        APPROXIMATE,
    ),
    Row("all components", "4000 x 1000", lambda: {"X": synthetic(4000, 1000)}, fits(1000, "covariance_eigh"), EXACT),
    Row("tiny", "30 x 3", lambda: {"X": synthetic(30, 3)}, fits(3, "covariance_eigh", "full"), EXACT),
    Row("transform", "the tall model on its data", lambda: {"X": fashion()}, {"scikit-learn": transform}, EXACT),
    Row(
        "streaming",
        "Fashion in batches of 4000, k = 50",
        lambda: {"X": fashion()},
        {"scikit-learn IncrementalPCA": streaming},
        within(1e-2),
    ),
]
