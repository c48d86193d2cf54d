"""PCA against the libraries that have it, each at its fastest settings for the shape, and against NumPy."""

from dataclasses import astuple
from functools import partial
from pathlib import Path

import expert_pca
import faiss
import mlpack
import numpy as np
import sklearnex.decomposition
import torch
from row import EXPERT, Arrays, Peer, Result, Row, best_of, expert, fashion, program, squares, synthetic, within
from scipy import sparse
from sklearn.decomposition import PCA, IncrementalPCA
from sklearnex.preview.decomposition import IncrementalPCA as OneDalIncrementalPCA


def total(model: PCA) -> float:
    return float(model.explained_variance_.sum())


def fits(count: int, *solvers: str) -> dict[str, Peer]:
    def peer(solver: str) -> Peer:
        return lambda arrays, _: best_of(lambda: PCA(count, svd_solver=solver, random_state=0).fit(arrays["X"]), total)

    return {f"scikit-learn {solver}": peer(solver) for solver in solvers}


def by_covariance(count: int) -> dict[str, Peer]:
    def onedal(arrays: Arrays, _: Path) -> Result:
        return best_of(lambda: sklearnex.decomposition.PCA(count, svd_solver="covariance_eigh").fit(arrays["X"]), total)

    return fits(count, "covariance_eigh") | {"oneDAL": onedal} | expert(lambda X: expert_pca.by_covariance(X, count))


def by_iteration(count: int) -> dict[str, Peer]:
    def randomized(arrays: Arrays, _: Path) -> Result:
        return best_of(
            lambda: mlpack.pca(input_=arrays["X"].view(), new_dimensionality=count, decomposition_method="randomized"),
            lambda result: result["output"].var(axis=0, ddof=1).sum(),
        )

    return fits(count, "randomized", "arpack") | {"mlpack randomized": randomized} | by_torch(count)


def faiss_fit(arrays: Arrays, _: Path) -> Result:
    X = arrays["X"]

    def train() -> faiss.PCAMatrix:
        model = faiss.PCAMatrix(X.shape[1], 50)
        model.train(X)
        return model

    return best_of(train, lambda model: model.apply(X).var(axis=0, ddof=1, dtype=np.float64).sum())


OPENCV = {"OpenCV": program("opencv_pca", "-I/usr/include/opencv4", "-lopencv_core")}


def by_torch(count: int) -> dict[str, Peer]:
    def fit(X: np.ndarray) -> float:
        values = torch.pca_lowrank(torch.from_numpy(X), count + 10, niter=4)[1]
        return float(values[:count].square().sum()) / (len(X) - 1)

    return {"PyTorch pca_lowrank": lambda arrays, _: best_of(lambda: fit(arrays["X"]), float)}


def transforms(estimator: type[PCA], count: int, rows: int) -> Peer:
    def peer(arrays: Arrays, _: Path) -> Result:
        model = estimator(count, svd_solver="covariance_eigh").fit(arrays["X"])
        batch = arrays["X"][:rows]
        return best_of(lambda: model.transform(batch), squares)

    return peer


def transform_peers(count: int, rows: int) -> dict[str, Peer]:
    """For the first so many rows of the data that the model was fitted to."""

    def by_blas(arrays: Arrays, _: Path) -> Result:
        model = PCA(count, svd_solver="covariance_eigh").fit(arrays["X"])
        batch, directions = arrays["X"][:rows], model.components_.T
        shift = model.mean_ @ directions
        layouts = np.ascontiguousarray(directions), np.asfortranarray(directions)
        return min((best_of(partial(shifted, batch, each, shift), squares) for each in layouts), key=astuple)

    def shifted(batch: np.ndarray, directions: np.ndarray, shift: np.ndarray) -> np.ndarray:
        scores: np.ndarray = batch @ directions
        scores -= shift
        return scores

    libraries = {"scikit-learn": PCA, "oneDAL": sklearnex.decomposition.PCA}
    return {name: transforms(estimator, count, rows) for name, estimator in libraries.items()} | {EXPERT: by_blas}


def streaming(arrays: Arrays, _: Path) -> Result:
    return best_of(lambda: IncrementalPCA(50, batch_size=4000).fit(arrays["X"]), total)


def streaming_onedal(arrays: Arrays, _: Path) -> Result:
    return best_of(lambda: OneDalIncrementalPCA(50, batch_size=4000).fit(arrays["X"]), total)


def sparse_entries() -> Arrays:
    """Uniform values in uniformly random places: a flat spectrum, the hard case for iteration."""
    X = sparse.random_array((100_000, 10_000), density=0.005, rng=0)
    return {"entries": np.column_stack([X.row, X.col, X.data])}


def sparse_counts() -> Arrays:
    """A tenth of the cells hold a small count."""
    X = sparse.random_array((100_000, 2000), density=0.1, rng=0)
    return {"entries": np.column_stack([X.row, X.col, np.ceil(-2 * np.log(X.data))])}


def by_rows(entries: np.ndarray, rows: int, cols: int) -> sparse.csr_array:
    i, j, values = entries.T
    return sparse.csr_array((values, (i.astype(np.int32), j.astype(np.int32))), shape=(rows, cols))


def counts_by_numpy(arrays: Arrays, _: Path) -> Result:
    X = by_rows(arrays["entries"], 100_000, 2000)
    return best_of(lambda: expert_pca.of_sparse_counts(X, 50), np.sum)


def sparse_peers(rows: int, cols: int, count: int) -> dict[str, Peer]:
    def arpack(arrays: Arrays, _: Path) -> Result:
        X = by_rows(arrays["entries"], rows, cols)
        return best_of(lambda: PCA(count, svd_solver="arpack", random_state=0).fit(X), total)

    flags = "-march=native", "-DNDEBUG", "-fopenmp", "-I/usr/include/eigen3"
    return {"scikit-learn arpack": arpack, "Spectra": program("spectra_pca", *flags, arguments=(rows, cols, count))}


def no_less(ours: float, theirs: float) -> bool:
    """For peers that stop before they converge, and so capture a little less variance."""
    return 1 - 1e-9 <= ours / theirs <= 1.02


EXACT = within(1e-8)

ROWS = [
    Row("tall", "Fashion 60000 x 784, k = 50", lambda: {"X": fashion()}, by_covariance(50), EXACT),
    Row(
        "tall float",
        "the same in float",
        lambda: {"X": fashion().astype(np.float32)},
        by_covariance(50) | {"faiss": faiss_fit},
        within(1e-3),
    ),
    Row("skinny", "2,000,000 x 32, k = 8", lambda: {"X": synthetic(2_000_000, 32)}, by_covariance(8), EXACT),
    Row(
        "bytes",
        "Fashion as bytes, k = 50",
        lambda: {"X": np.rint(255 * fashion()).astype(np.uint8)},
        fits(50, "covariance_eigh") | expert(lambda X: expert_pca.of_bytes(X, 50)),
        EXACT,
    ),
    Row(
        "wide",
        "400 x 100,000, k = 50",
        lambda: {"X": synthetic(400, 100_000)},
        by_iteration(50) | expert(lambda X: expert_pca.by_gram(X, 50)),
        no_less,
    ),
    Row(
        "square",
        "5000 x 5000, k = 20",
        lambda: {"X": synthetic(5000, 5000)},
        by_iteration(20) | expert(lambda X: expert_pca.by_block_krylov(X, 20, width=24, steps=7)),
        no_less,
    ),
    Row("all components", "4000 x 1000", lambda: {"X": synthetic(4000, 1000)}, by_covariance(1000), EXACT),
    Row("tiny", "30 x 3", lambda: {"X": synthetic(30, 3)}, fits(3, "full") | OPENCV, EXACT),
    Row("tiny axes", "the same by `principal_axes`", lambda: {"X": synthetic(30, 3)}, OPENCV, EXACT),
    Row("transform", "the tall model on its data", lambda: {"X": fashion()}, transform_peers(50, 60000), EXACT),
    *(
        Row(
            f"serve {rows}",
            f"{rows} x 768 -> 128 in float",
            lambda: {"X": synthetic(4000, 768).astype(np.float32)},
            transform_peers(128, rows),
            within(1e-3),
        )
        for rows in (1, 16, 256)
    ),
    Row(
        "streaming",
        "Fashion in batches of 4000, k = 50",
        lambda: {"X": fashion()},
        {"scikit-learn IncrementalPCA": streaming, "oneDAL": streaming_onedal}
        | expert(lambda X: expert_pca.by_batches(np.split(X, 15), 50)),
        no_less,
    ),
    Row("sparse", "100,000 x 10,000, 5M entries, k = 30", sparse_entries, sparse_peers(100_000, 10_000, 30), EXACT),
    Row(
        "sparse counts",
        "100,000 x 2000, 20M entries, k = 50",
        sparse_counts,
        sparse_peers(100_000, 2000, 50) | {EXPERT: counts_by_numpy},
        EXACT,
    ),
]
