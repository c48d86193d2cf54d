"""The digits, and scikit-learn's PCA of them."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA


def write(path: str, values: np.ndarray, names: list[str] | None = None) -> None:
    header = ",".join(names or [f"c{j}" for j in range(values.shape[1])])
    np.savetxt(path, values, fmt="%.15g", delimiter=",", header=header, comments="")


digits = load_digits()
write("examples/data/digits.csv", np.column_stack([digits.data, digits.target]), [*digits.feature_names, "digit"])

train, held_out = digits.data[:1500], digits.data[1500:1510]
model = PCA(10, whiten=True, svd_solver="full").fit(train)
scores = model.transform(held_out)
write("tests/data/reference/pca_digits_components.csv", model.components_.T)
write("tests/data/reference/pca_digits_scores.csv", scores)
write("tests/data/reference/pca_digits_restored.csv", model.inverse_transform(scores))
write(
    "tests/data/reference/pca_digits_variances.csv",
    np.column_stack([model.explained_variance_, model.explained_variance_ratio_, model.singular_values_]),
    ["variance", "ratio", "singular_value"],
)
