"""The other models as an expert writes them on NumPy and SciPy, with no checks."""

from collections.abc import Callable
from functools import partial

import numpy as np
from expert_pca import Array, by_arpack, column_sums, leading, scatter
from scipy import linalg, optimize


def kernel_pls(times: Callable[[Array], Array], cross: Array, count: int) -> tuple[Array, Array]:
    """Dayal and MacGregor's algorithm on XᵀY and products with XᵀX. Returns the rows of Rᵀ and Qᵀ."""
    rotations, x_loadings = np.zeros((2, count, len(cross)))
    y_loadings = np.zeros((count, cross.shape[1]))
    for i in range(count):
        weight = cross[:, 0] if cross.shape[1] == 1 else cross @ np.linalg.eigh(cross.T @ cross)[1][:, -1]
        rotation = rotations[i] = weight - (x_loadings[:i] @ weight) @ rotations[:i]
        image = times(rotation)
        square = rotation @ image
        x_loadings[i], y_loadings[i] = image / square, rotation @ cross / square
        cross = cross - np.outer(image, y_loadings[i])
    return rotations, y_loadings


def pls(X: Array, Y: Array, count: int) -> Array:
    """The coefficients."""
    cross = ((Y - Y.mean(axis=0)).T @ X).T
    if len(X) > X.shape[1]:
        rotations, loadings = kernel_pls(scatter(X).dot, cross, count)
    else:
        rotations, loadings = kernel_pls(lambda r: ((t := X @ r) - t.mean()) @ X, cross, count)
    return np.asarray(rotations.T @ loadings)


def downdated(whole: Callable[[Array], Array], left: Array, right: Array, vector: Array) -> Array:
    return np.asarray(whole(vector) - left * (right @ vector))


def pls_folds(X: Array, Y: Array, count: int, folds: int) -> Array:
    """The curve of held-out errors. Each fold's sums are taken once, and subtracted from the totals."""
    held = list(zip(np.array_split(X, folds), np.array_split(Y, folds), strict=True))
    sums = [(x.T @ x, x.T @ y, column_sums(x), column_sums(y), len(x)) for x, y in held]
    totals = [sum(parts) for parts in zip(*sums, strict=True)]
    squares = np.zeros(count)
    for (x, y), own in zip(held, sums, strict=True):
        xx, xy, x_sum, y_sum, rows = (total - part for total, part in zip(totals, own, strict=True))
        mean = x_sum / rows
        rotations, loadings = kernel_pls(partial(downdated, xx.dot, x_sum, mean), xy - np.outer(mean, y_sum), count)
        scores, centred = x @ rotations.T - rotations @ mean, y - y_sum / rows
        overlaps = (scores.T @ scores) * (loadings @ loadings.T)
        gains = 2 * ((scores.T @ centred) * loadings).sum(axis=1).cumsum() - overlaps.cumsum(0).cumsum(1).diagonal()
        squares += np.vdot(centred, centred) - gains
    return np.asarray(np.sqrt(squares / Y.size))


def pls_leave_one_out(X: Array, Y: Array, count: int) -> Array:
    """The same for wide rows, along their principal axes, where a row leaves by a change of rank one."""
    X, Y = X - X.mean(axis=0), Y - Y.mean(axis=0)
    values, vectors = leading(X @ X.T, len(X) - 1)
    scores = vectors * np.sqrt(values)
    cross, stretch, squares = scores.T @ Y, len(X) / (len(X) - 1), np.zeros(count)
    for row, y in zip(scores, stretch * Y, strict=True):
        times = partial(downdated, values.__mul__, stretch * row, row)
        rotations, loadings = kernel_pls(times, cross - np.outer(row, y), count)
        squares += np.square(y - (stretch * (rotations @ row)[:, None] * loadings).cumsum(axis=0)).sum(axis=1)
    return np.asarray(np.sqrt(squares / Y.size))


def cca(X: Array, Y: Array) -> Array:
    """The correlations, after whitening each view by its Cholesky factor."""
    x_white, y_white = (linalg.lapack.dtrtri(np.linalg.cholesky(scatter(view)), lower=1)[0] for view in (X, Y))
    cosines = x_white @ (X.T @ Y - np.outer(column_sums(X), column_sums(Y) / len(Y))) @ y_white.T
    squares, left = np.linalg.eigh(cosines @ cosines.T)
    correlations: Array = np.sqrt(squares)
    weights = x_white.T @ left, y_white.T @ (cosines.T @ left / correlations)
    assert len(weights[0]) == X.shape[1]
    return correlations


def factor_analysis(X: Array, count: int) -> Array:
    """The uniquenesses, by L-BFGS-B on the profile likelihood from Jöreskog's start alone."""
    matrix = scatter(X)
    matrix /= np.sqrt(np.outer(matrix.diagonal(), matrix.diagonal()))

    def deviance(logs: Array) -> tuple[float, Array]:
        scale = np.exp(-logs / 2)
        values, vectors = leading(matrix * np.outer(scale, scale), count)
        excess = np.maximum(values - 1, 0)
        return (logs + scale**2).sum() - (excess - np.log1p(excess)).sum(), 1 - scale**2 + vectors**2 @ excess

    bound = np.log(0.005)
    start = np.log((1 - count / len(matrix) / 2) / np.linalg.inv(matrix).diagonal()).clip(bound)
    limits = {"gtol": 1e-6, "ftol": 1e-13}
    found = optimize.minimize(deviance, start, jac=True, bounds=[(bound, 0)] * len(start), options=limits)
    return np.asarray(np.exp(found.x))


def ppca_fill(X: Array, count: int, tolerance: float) -> Array:
    """The filled rows, by EM with batched inverses and parameter expansion, until the noise variance settles."""
    seen = ~np.isnan(X)
    mask = seen.astype(float)
    centre = np.nansum(X, axis=0) / mask.sum(axis=0)
    filled = np.where(seen, X - centre, 0)
    values, vectors = leading(filled.T @ filled / len(X), X.shape[1])
    noise, total, cells = values[count:].mean(), np.vdot(filled, filled), mask.sum()
    loadings, offset = vectors[:, :count] * np.sqrt(values[:count] - noise), np.zeros(X.shape[1])
    while True:
        outer = np.einsum("ja,jb->jab", loadings, loadings).reshape(len(loadings), -1)
        inverses = np.linalg.inv((mask @ outer).reshape(-1, count, count) + noise * np.eye(count))
        means = np.ones((len(X), count + 1))
        means[:, :count] = np.einsum("iab,ib->ia", inverses, filled @ loadings - mask @ (loadings * offset[:, None]))
        moments = means[:, :, None] * means[:, None, :]
        moments[:, :count, :count] += noise * inverses
        cross = filled.T @ means
        systems = (mask.T @ moments.reshape(len(X), -1)).reshape(-1, count + 1, count + 1)
        solved = np.linalg.solve(systems, cross[..., None])[..., 0]
        last, noise = noise, (total - np.vdot(solved, cross)) / cells
        if abs(last - noise) < tolerance * noise:
            return np.where(seen, X, means @ solved.T + centre)
        overall = moments.mean(axis=0)
        drift = overall[count, :count]
        offset = solved @ overall[count]
        loadings = solved[:, :count] @ np.linalg.cholesky(overall[:count, :count] - np.outer(drift, drift))


GAMMA = 0.01


def rbf(rows: Array, points: Array) -> Array:
    values = rows @ (2 * GAMMA * points).T
    values -= GAMMA * np.einsum("ij,ij->i", rows, rows)[:, None]
    values -= GAMMA * np.einsum("ij,ij->i", points, points)
    return np.asarray(np.exp(values, out=values))


def kernel_pca(X: Array, count: int) -> tuple[Array, Array]:
    """Eigenpairs of the centred kernel matrix, of which only one triangle is formed and read."""
    syrk, symv = linalg.get_blas_funcs(["syrk", "symv"], [X])
    upper = syrk(2 * GAMMA, X.T, trans=1)
    halves = upper.diagonal() / 2
    for end in range(16, len(X) + 16, 16):
        band = upper[:end, end - 16 : end]
        band -= halves[:end, None]
        band -= halves[end - 16 : end]
        np.exp(band, out=band)
    return by_arpack(lambda v: (image := symv(1, upper, v - v.mean())) - image.mean(), upper, count)


def landmarks(X: Array, count: int, size: int) -> Array:
    """Nyström's variances, as a generalised eigenproblem."""
    points = X[np.random.default_rng(0).choice(len(X), size, replace=False)]
    products, totals = np.zeros((size, size)), np.zeros(size)
    for start in range(0, len(X), 2000):
        values = rbf(X[start : start + 2000], points)
        products += values.T @ values
        totals += column_sums(values)
    products -= np.outer(totals, totals / len(X))
    metric = rbf(points, points) + 1e-9 * np.eye(size)
    return np.asarray(linalg.eigh(products, metric, subset_by_index=[size - count, size - 1])[0] / (len(X) - 1))
