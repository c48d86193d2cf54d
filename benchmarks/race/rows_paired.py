"""PLS, its cross-validation and CCA against R, and against scikit-learn where that can be the fastest."""

import gzip
from pathlib import Path

import numpy as np
from r_peer import r_peer
from row import Arrays, Peer, Result, Row, best_of, fashion, synthetic, within
from sklearn.cross_decomposition import PLSRegression

ROWS_USED = 20000


def classes() -> Arrays:
    """The top half of each image, and its class as ten indicators."""
    with gzip.open("/usr/share/datasets/fashion-mnist/train-labels-idx1-ubyte.gz") as file:
        labels = np.frombuffer(file.read(), np.uint8, offset=8)[:ROWS_USED]
    return {"X": fashion()[:ROWS_USED, :392], "Y": np.eye(10)[labels]}


def halves() -> Arrays:
    return {"X": fashion()[:ROWS_USED, :392], "Y": fashion()[:ROWS_USED, 392:]}


def wide() -> Arrays:
    values = synthetic(200, 20001)
    return {"X": values[:, 1:], "Y": values[:, :1]}


def r_pls(method: str, count: int) -> Peer:
    work = f"{method}.fit(X, Y, {count}, stripped = TRUE)"
    return r_peer(work, f"sqrt(sum(result$coefficients[, , {count}]^2))", "library(pls)")


def scikit_pls(arrays: Arrays, _: Path) -> Result:
    return best_of(
        lambda: PLSRegression(10, scale=False).fit(arrays["X"], arrays["Y"]),
        lambda model: float(np.linalg.norm(model.coef_)),
    )


R_CROSS_VALIDATION = r_peer(
    'plsr(Y ~ X, ncomp = 20, validation = "CV", segments = 10, segment.type = "consecutive")',
    "sum(sqrt(colMeans(result$validation$PRESS) / nrow(X)))",
    "library(pls)",
)

ROWS = [
    Row(
        "PLS",
        "Fashion 20000 x 392 -> 10, k = 20",
        classes,
        {"R pls kernelpls.fit": r_pls("kernelpls", 20), "R pls simpls.fit": r_pls("simpls", 20)},
        within(5e-2),  # With many responses SIMPLS is a slightly different model.
    ),
    Row(
        "PLS wide",
        "200 x 20000 -> 1, k = 10",
        wide,
        {"scikit-learn": scikit_pls, "R pls kernelpls.fit": r_pls("kernelpls", 10)},
        within(1e-8),
    ),
    Row("PLS cross-validation", "the PLS row, 10 folds", classes, {"R plsr": R_CROSS_VALIDATION}, within(1e-8)),
    Row(
        "CCA",
        "Fashion halves, 20000 x (392 + 392)",
        halves,
        {"R cancor": r_peer("cancor(X, Y)", "sum(result$cor)")},
        within(1e-8),
    ),
]
