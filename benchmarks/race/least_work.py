"""The least work that each row's method does, to compare with the machine's peaks.

A row's share of the peak is the longer of its arithmetic and its memory time, over the time it took. Iterative rows
count the passes that they make on this data.
"""

# Row: (floating-point operations, in doubles' worth; bytes read from memory).
LEAST_WORK: dict[str, tuple[float, float]] = {
    "tall": (60000 * 784**2, 2 * 8 * 60000 * 784),
    "tall float": (60000 * 784**2 / 2, 2 * 4 * 60000 * 784),
    "bytes": (60000 * 784**2 / 4, 2 * 60000 * 784),
    "skinny": (2e6 * 32**2, 2 * 8 * 2e6 * 32),
    "wide": (1e5 * 400 * (400 + 2 * 50), 3 * 8 * 400 * 1e5),
    "square": (7 * 4 * 24 * 5000**2, 15 * 8 * 5000**2),
    "all components": (4000 * 1000**2 + (4 / 3 + 4 / 3 + 2) * 1000**3, 2 * 8 * 4000 * 1000),
    "transform": (2 * 60000 * 784 * 50, 8 * 60000 * 784),
    "serve 256": (256 * 768 * 128, 0),
    "streaming": (60000 * 784**2, 8 * 60000 * 784),
    "sparse": (154 * 4 * 8 * 5e6, 154 * 12 * 5e6),
    "factor analysis": (20000 * 200**2, 2 * 8 * 20000 * 200),
    "PLS": (20000 * 392 * (392 + 2 * 10), 2 * 8 * 20000 * 402),
    "PLS wide": (20000 * 200**2, 3 * 8 * 200 * 20000),
    "PLS cross-validation": (20000 * 402**2, 2 * 8 * 20000 * 402),
    "CCA": (20000 * 784**2, 2 * 8 * 20000 * 784),
    "kernel PCA": (5000**2 * 784, 8 * 5000**2),
    "kernel transform": (2 * 5000**2 * 794, 2 * 8 * 5000 * 784),
    "kernel PCA float": (5000**2 * 784 / 2, 4 * 5000**2),
    "kernel transform float": (5000**2 * 794, 2 * 8 * 5000 * 784),
    "landmarks": (60000 * 1000 * (2 * 784 + 1000), 2 * 8 * 60000 * 784),
    "autoencoder": (3 * 50000 * (6 * 2 * 256 * 800 - 2 * 256 * 784) / 2, 3 * 4 * 50000 * 784),
}


def share_of_peak(row: str, seconds: float, flops: float, bandwidth: float) -> str:
    """Such as "85% arithmetic"; empty for a row that neither peak bounds."""
    if row not in LEAST_WORK:
        return ""
    operations, volume = LEAST_WORK[row]
    bound, kind = max((operations / flops, "arithmetic"), (volume / bandwidth, "memory"))
    return f"{bound / seconds:.0%} {kind}"
