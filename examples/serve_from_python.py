"""Fits the model that serve_from_python.cpp serves. Run it from the top folder, with scikit-learn and safetensors."""

import numpy as np
from safetensors.numpy import save_file
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

images = load_digits().data
train, new = images[:1700], images[1700:]
scaler = StandardScaler().fit(train)
pca = PCA(12, whiten=True, svd_solver="full").fit(scaler.transform(train))

arrays = {
    "mean": scaler.mean_,
    "scale": scaler.scale_,
    "components": pca.components_,
    "explained_variance": pca.explained_variance_,
    "total_variance": pca.explained_variance_[:1] / pca.explained_variance_ratio_[:1],
    "n_samples": np.array([len(train)]),
    "new_images": new.astype(np.uint8),
    "new_scores": pca.transform(scaler.transform(new)),
}
# save_file writes an array's memory as it lies, so each must be in row order.
contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
save_file(contiguous, "examples/data/digits_pca.safetensors")
