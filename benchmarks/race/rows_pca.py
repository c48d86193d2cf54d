"""PCA against scikit-learn, oneDAL, mlpack, faiss and OpenCV, each at its fastest settings for the shape."""

import subprocess
from pathlib import Path

import faiss
import mlpack
import numpy as np
import sklearnex.decomposition
from row import Arrays, Peer, Result, Row, best_of, fashion, synthetic, within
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

    return fits(count, "covariance_eigh") | {"oneDAL": onedal}


def by_iteration(count: int) -> dict[str, Peer]:
    def randomized(arrays: Arrays, _: Path) -> Result:
        return best_of(
            lambda: mlpack.pca(input_=arrays["X"].view(), new_dimensionality=count, decomposition_method="randomized"),
            lambda result: result["output"].var(axis=0, ddof=1).sum(),
        )

    return fits(count, "randomized", "arpack") | {"mlpack randomized": randomized}


def faiss_fit(arrays: Arrays, _: Path) -> Result:
    X = arrays["X"]

    def train() -> faiss.PCAMatrix:
        model = faiss.PCAMatrix(X.shape[1], 50)
        model.train(X)
        return model

    return best_of(train, lambda model: model.apply(X).var(axis=0, ddof=1, dtype=np.float64).sum())


def opencv_fit(_: Arrays, folder: Path) -> Result:
    source = Path(__file__).parent / "peers/opencv_pca.cpp"
    subprocess.check_call(["c++", "-O2", "-I/usr/include/opencv4", source, "-lopencv_core", "-o", folder / "opencv"])
    seconds, variance = subprocess.check_output([folder / "opencv"], cwd=folder, text=True).split()
    return Result(float(seconds), float(variance))


def transforms(estimator: type[PCA]) -> Peer:
    def peer(arrays: Arrays, _: Path) -> Result:
        model = estimator(50, svd_solver="covariance_eigh").fit(arrays["X"])
        return best_of(lambda: model.transform(arrays["X"]), lambda scores: np.square(scores).sum())

    return peer


def streaming(arrays: Arrays, _: Path) -> Result:
    return best_of(lambda: IncrementalPCA(50, batch_size=4000).fit(arrays["X"]), total)


def streaming_onedal(arrays: Arrays, _: Path) -> Result:
    return best_of(lambda: OneDalIncrementalPCA(50, batch_size=4000).fit(arrays["X"]), total)


def sparse_entries() -> Arrays:
    """Uniform values in uniformly random places: a flat spectrum, the hard case for iteration."""
    X = sparse.random_array((100_000, 10_000), density=0.005, rng=0)
    return {"entries": np.column_stack([X.row, X.col, X.data])}


def sparse_fit(arrays: Arrays, _: Path) -> Result:
    rows, cols, values = arrays["entries"].T
    X = sparse.csr_array((values, (rows.astype(np.int32), cols.astype(np.int32))), shape=(100_000, 10_000))
    return best_of(lambda: PCA(30, svd_solver="arpack", random_state=0).fit(X), total)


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
    Row("wide", "400 x 100,000, k = 50", lambda: {"X": synthetic(400, 100_000)}, by_iteration(50), no_less),
    Row("square", "5000 x 5000, k = 20", lambda: {"X": synthetic(5000, 5000)}, by_iteration(20), no_less),
    Row("all components", "4000 x 1000", lambda: {"X": synthetic(4000, 1000)}, by_covariance(1000), EXACT),
    Row("tiny", "30 x 3", lambda: {"X": synthetic(30, 3)}, fits(3, "full") | {"OpenCV": opencv_fit}, EXACT),
    Row("tiny axes", "the same by `principal_axes`", lambda: {"X": synthetic(30, 3)}, {"OpenCV": opencv_fit}, EXACT),
    Row(
        "transform",
        "the tall model on its data",
        lambda: {"X": fashion()},
        {"scikit-learn": transforms(PCA), "oneDAL": transforms(sklearnex.decomposition.PCA)},
        EXACT,
    ),
    Row(
        "streaming",
        "Fashion in batches of 4000, k = 50",
        lambda: {"X": fashion()},
        {"scikit-learn IncrementalPCA": streaming, "oneDAL": streaming_onedal},
        no_less,
    ),
    Row("sparse", "100000 x 10000, 5M entries, k = 30", sparse_entries, {"scikit-learn arpack": sparse_fit}, EXACT),
]
