"""scikit-learn's log evidence under Minka's rule, for the digits' columns that vary and for a few of them."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.decomposition._pca import _assess_dimension

digits = load_digits().data
for name, data in {"all": digits[:, digits.std(axis=0) > 0], "part": digits[:60, 17:23]}.items():
    variances = PCA(svd_solver="full").fit(data).explained_variance_
    rank = np.linalg.matrix_rank(data - data.mean(axis=0))
    chosen = PCA("mle", svd_solver="full").fit(data).n_components_
    rows = [(_assess_dimension(variances, count, len(data)), chosen) for count in range(1, rank)]
    path = f"tests/data/reference/minka_digits_{name}.csv"
    np.savetxt(path, rows, fmt="%.15g", delimiter=",", header="evidence,chosen", comments="")
