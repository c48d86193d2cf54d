"""scikit-learn's dense kernel PCA of some digits, with each kernel: a row of variances, then scores of new rows."""

from typing import Any

import numpy as np
from sklearn.datasets import load_digits
from sklearn.decomposition import KernelPCA
from sklearn.metrics.pairwise import laplacian_kernel

KERNELS: dict[str, dict[str, Any]] = {
    "linear": {},
    "rbf": {"gamma": 1e-3},
    "poly": {"degree": 3, "gamma": 1e-3, "coef0": 0.5},
    "sigmoid": {"gamma": 2e-4, "coef0": -0.25},
    "laplacian": {"gamma": 5e-3},
    "cosine": {},
}

digits = load_digits().data
train, new = digits[:300], digits[1500:1508]
blocks = []
for name, parameters in KERNELS.items():
    # KernelPCA has no name for the Laplacian kernel, so it takes scikit-learn's own matrices of it.
    given = name == "laplacian"
    first, second = (laplacian_kernel(rows, train, **parameters) if given else rows for rows in (train, new))
    model = KernelPCA(5, kernel="precomputed" if given else name, eigen_solver="dense", **parameters).fit(first)
    blocks.append(np.vstack([model.eigenvalues_ / (len(train) - 1), model.transform(second)]))
header = ",".join(f"{name}{j}" for name in KERNELS for j in range(5))
np.savetxt("tests/data/reference/kernel_pca_digits.csv", np.hstack(blocks), "%.15g", ",", header=header, comments="")
