"""PLS, its cross-validation and CCA against R, and against scikit-learn where that can be the fastest."""

import gzip
from pathlib import Path

import expert_models
import numpy as np
from r_peer import r_peer
from row import Arrays, Peer, Result, Row, best_of, expert, fashion, synthetic, within
from sklearn.cross_decomposition import PLSRegression

ROWS_USED = 20000


def classes() -> Arrays:
    """The top half of each image, and its class as ten indicators."""
    with gzip.open("/usr/share/datasets/fashion-mnist/train-labels-idx1-ubyte.gz") as file:
        labels = np.frombuffer(file.read(), np.uint8, offset=8)[:ROWS_USED]
    return {"X": fashion()[:ROWS_USED, :392], "Y": np.eye(10)[labels]}


def halves() -> Arrays:
    return {"X": fashion()[:ROWS_USED, :392], "Y": fashion()[:ROWS_USED, 392:]}


def wide(rows: int, cols: int) -> Arrays:
    values = synthetic(rows, cols + 1)
    return {"X": values[:, 1:], "Y": values[:, :1]}


def norm(values: np.ndarray) -> float:
    return float(np.linalg.norm(values))


def r_pls(method: str, count: int) -> Peer:
    work = f"{method}.fit(X, Y, {count}, stripped = TRUE)"
    return r_peer(work, f"sqrt(sum(result$coefficients[, , {count}]^2))", "library(pls)")


def scikit_pls(arrays: Arrays, _: Path) -> Result:
    return best_of(
        lambda: PLSRegression(10, scale=False).fit(arrays["X"], arrays["Y"]),
        lambda model: norm(model.coef_),
    )


def r_folds(arguments: str) -> dict[str, Peer]:
    answer = "sum(sqrt(colMeans(result$validation$PRESS) / nrow(X)))"
    return {"R plsr": r_peer(f"plsr(Y ~ X, {arguments})", answer, "library(pls)")}


ROWS = [
    Row(
        "PLS",
        "Fashion 20000 x 392 -> 10, k = 20",
        classes,
        {"R pls kernelpls.fit": r_pls("kernelpls", 20), "R pls simpls.fit": r_pls("simpls", 20)}
        | expert(lambda X, Y: expert_models.pls(X, Y, 20), norm),
        within(5e-2),  # With many responses SIMPLS is a slightly different model.
    ),
    Row(
        "PLS wide",
        "200 x 20000 -> 1, k = 10",
        lambda: wide(200, 20000),
        {"scikit-learn": scikit_pls, "R pls kernelpls.fit": r_pls("kernelpls", 10)}
        | expert(lambda X, Y: expert_models.pls(X, Y, 10), norm),
        within(1e-8),
    ),
    Row(
        "PLS cross-validation",
        "the PLS row, 10 folds",
        classes,
        r_folds('ncomp = 20, validation = "CV", segments = 10, segment.type = "consecutive"')
        | expert(lambda X, Y: expert_models.pls_folds(X, Y, 20, 10)),
        within(1e-8),
    ),
    Row(
        "PLS leave-one-out",
        "300 x 700 -> 1, k = 15",
        lambda: wide(300, 700),
        r_folds('ncomp = 15, validation = "LOO"') | expert(lambda X, Y: expert_models.pls_leave_one_out(X, Y, 15)),
        within(1e-8),
    ),
    Row(
        "CCA",
        "Fashion halves, 20000 x (392 + 392)",
        halves,
        {"R cancor": r_peer("cancor(X, Y)", "sum(result$cor)")} | expert(expert_models.cca),
        within(1e-8),
    ),
]
