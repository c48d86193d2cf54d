"""Robust PCA against R's rrcov, and polychoric correlations against R's psych."""

from r_peer import r_peer
from row import Arrays, Row, within
from rows_gaussian import factors, likert


def with_outliers(rows: int, cols: int, count: int) -> Arrays:
    """The first tenth of the rows are shifted."""
    values = factors(rows, cols, count)
    values[: rows // 10] += 8
    return {"X": values}


def robust_row(shape: str, rows: int, cols: int, count: int) -> Row:
    peer = r_peer(f"PcaHubert(X, k = {count})", f"sum(!result@flag[1:{rows // 10}])", "library(rrcov); set.seed(1)")
    return Row(
        f"robust PCA, {shape}",
        f"{rows} x {cols}, a tenth outliers, k = {count}, fit and flag",
        lambda: with_outliers(rows, cols, count),
        {"R rrcov PcaHubert": peer},
        lambda ours, theirs: ours >= theirs,
    )


ROWS = [
    robust_row("tall", 1000, 20, 5),
    robust_row("wide", 100, 500, 3),
    Row(
        "polychoric",
        "2500 x 25 answers on five points",
        likert,
        {"R psych": r_peer("polychoric(X)", "sum(result$rho)", "library(psych)")},
        within(1e-3),
    ),
]
