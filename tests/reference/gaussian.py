"""The mean log-likelihood of scikit-learn's factor analysis, run to convergence, on the digits' varying pixels."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.decomposition import FactorAnalysis

pixels = load_digits().data
pixels = pixels[:, pixels.std(axis=0) > 0]
scores = [
    (count, FactorAnalysis(count, tol=1e-7, max_iter=5000, svd_method="lapack").fit(pixels).score(pixels))
    for count in (2, 5, 8, 10)
]
np.savetxt("tests/data/reference/factor_digits.csv", scores, "%.12g", ",", header="factors,score", comments="")
