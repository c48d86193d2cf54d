"""scikit-learn's figures with its defaults for each data set, on the splits and in the units of measures.hpp."""

from pathlib import Path

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import KernelPCA
from sklearn.impute import KNNImputer

MIXED_UNITS = {"boston", "cars93", "cells", "concrete"}


def figures(name: str, x: np.ndarray, y: np.ndarray) -> list[float]:
    """The root mean squared errors of prediction and imputation, and the mean squared error of denoising."""
    random = np.random.default_rng(1)
    x = x / (x.std(0) if name in MIXED_UNITS else np.sqrt(x.var(0).mean()))
    repeats = 4 if len(x) < 300 else 1
    rows = np.arange(len(x))
    noisy = x + random.standard_normal(x.shape)
    count = min(32, x.shape[1] // 2, len(x) // 4)
    predicted, denoised, imputed = [], [], []
    for split in range(5 * repeats):
        test = (rows + rows // 5 * (split // 5)) % 5 == split % 5
        predicted.append(PLSRegression().fit(x[~test], y[~test]).predict(x[test]).ravel() - y[test])
        kernel = KernelPCA(count, kernel="rbf", fit_inverse_transform=True, random_state=0).fit(noisy[~test])
        denoised.append((kernel.inverse_transform(kernel.transform(noisy[test])) - x[test]).ravel())
    varies = x.std(0) > 0
    for _ in range(repeats):
        holes = random.random(x.shape) < 0.2
        missed = KNNImputer().fit_transform(np.where(holes, np.nan, x)) - x
        imputed.append((missed[:, varies] / x.std(0)[varies])[holes[:, varies]])
    squares = [float(np.mean(np.concatenate(errors) ** 2)) for errors in (predicted, imputed, denoised)]
    return [squares[0] ** 0.5, squares[1] ** 0.5, squares[2]]


def main() -> None:
    for path in Path(".build/data/real").glob("*.csv"):
        if "." in path.stem:
            continue
        values = np.loadtxt(path, delimiter=",", skiprows=1)
        found = ",".join(map(str, figures(path.stem, values[:, 1:], values[:, 0])))
        path.with_suffix(".sklearn.csv").write_text(f"predicted,imputed,denoised\n{found}\n")


if __name__ == "__main__":
    main()
