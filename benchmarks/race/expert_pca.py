"""PCA as an expert writes it on NumPy and SciPy: no checks, and the mean comes off after the product.

Each function returns the leading variances.
"""

from collections.abc import Callable, Iterable

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, eigsh

Array = np.ndarray


def column_sums(X: Array) -> Array:
    """By BLAS, which is faster than `sum`."""
    return np.asarray(np.ones(X.shape[0], X.dtype) @ X)


def scatter(X: Array) -> Array:
    totals = column_sums(X)
    return np.asarray(X.T @ X - np.outer(totals, totals / len(X)))


def leading(matrix: Array, count: int) -> tuple[Array, Array]:
    """Eigenpairs, largest first, by the LAPACK driver that is fastest for the shape."""
    order = len(matrix)
    if 4 * count > order:
        values, vectors = np.linalg.eigh(matrix)
    else:
        wanted = [order - count, order - 1]
        values, vectors = linalg.eigh(matrix, subset_by_index=wanted, driver="evx", check_finite=False)
    return values[: -count - 1 : -1], vectors[:, : -count - 1 : -1]


def by_arpack(times: Callable[[Array], Array], like: Array, count: int) -> tuple[Array, Array]:
    """Eigenpairs of an operator with the shape and type of `like`."""
    operator = LinearOperator(like.shape, times, dtype=like.dtype)
    values, vectors = eigsh(operator, count, which="LA", tol=1e-10 if like.dtype == np.float64 else 1e-5)
    return values, vectors


def by_covariance(X: Array, count: int) -> Array:
    return leading(scatter(X), count)[0] / (len(X) - 1)


def by_gram(X: Array, count: int) -> Array:
    gram = X @ X.T
    means = gram.mean(axis=0)
    values, vectors = leading(gram - means - means[:, None] + means.mean(), count)
    directions = np.ascontiguousarray(vectors.T / np.sqrt(values)[:, None]) @ X
    assert len(directions) == count
    return values / (len(X) - 1)


def by_batches(batches: Iterable[Array], count: int) -> Array:
    products, totals, rows = np.zeros((0, 0)), np.zeros(0), 0
    for batch in batches:
        if rows == 0:
            products, totals = np.zeros((batch.shape[1], batch.shape[1])), np.zeros(batch.shape[1])
        products += batch.T @ batch
        totals += column_sums(batch)
        rows += len(batch)
    return leading(products - np.outer(totals, totals / rows), count)[0] / (rows - 1)


def of_bytes(X: Array, count: int) -> Array:
    """In float, which holds a sum of 1024 products of signed bytes exactly."""
    signed = (X ^ 0x80).view(np.int8)
    return by_batches((signed[i : i + 1024].astype(np.float32) for i in range(0, len(X), 1024)), count)


def of_sparse_counts(X: sparse.csr_array, count: int) -> Array:
    """Filled in a block at a time, in float, which holds the sums of small counts exactly."""
    floats = X.astype(np.float32)
    return by_batches((floats[i : i + 4000].toarray() for i in range(0, X.shape[0], 4000)), count)


def by_block_krylov(X: Array, count: int, width: int, steps: int) -> Array:
    """With the fewest steps that reach lowdim's accuracy, which an expert finds by trial. Vectors are rows."""
    mean = column_sums(X) / len(X)
    basis = np.empty((steps * width, X.shape[1]))
    images = np.empty_like(basis)
    block = np.random.default_rng(0).standard_normal((width, X.shape[1]))
    for start in range(0, len(basis), width):
        for _ in range(2):
            block = block - (block @ basis[:start].T) @ basis[:start]
            block = np.linalg.inv(np.linalg.cholesky(block @ block.T)) @ block
        basis[start : start + width] = block
        block = images[start : start + width] = (block @ X.T - (block @ mean)[:, None]) @ X
    values, vectors = leading(basis @ images.T, count)
    assert len(vectors.T @ basis) == count
    return values / (len(X) - 1)
