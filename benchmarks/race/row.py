"""What a row of the race is, and the data that rows share."""

import gzip
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Result:
    seconds: float
    answer: float


# A peer gets the row's arrays, and the folder that they were also written to.
Peer = Callable[[Arrays, Path], Result]


@dataclass(frozen=True)
class Row:
    """`name` is that of the benchmark in the C++ file of the same topic."""

    name: str
    work: str
    arrays: Callable[[], Arrays]
    peers: dict[str, Peer]
    # Whether lowdim's answer, the first argument, agrees with a peer's or is better.
    agrees: Callable[[float, float], bool]


# The peer that is no library, but an expert's few lines.
EXPERT = "NumPy"


def expert(work: Callable[..., Any], answer: Callable[[Any], float] = np.sum) -> dict[str, Peer]:
    """The peer that calls `work` with the row's arrays by name."""
    return {EXPERT: lambda arrays, _: best_of(lambda: work(**arrays), answer)}


def program(name: str, *flags: str, arguments: tuple[int, ...] = ()) -> Peer:
    """The peer in peers/NAME.cpp, which prints its seconds and its answer."""

    def run(_: Arrays, folder: Path) -> Result:
        source = Path(__file__).parent / "peers" / f"{name}.cpp"
        subprocess.check_call(["c++", "-O2", "-w", source, *flags, "-o", folder / name])
        output = subprocess.check_output([str(part) for part in (folder / name, *arguments)], cwd=folder, text=True)
        return Result(*map(float, output.split()))

    return run


def squares(values: np.ndarray) -> float:
    return float(np.square(values, dtype=np.float64).sum())


def within(share: float) -> Callable[[float, float], bool]:
    return lambda ours, theirs: abs(ours - theirs) <= share * abs(theirs)


def best_of(work: Callable[[], Any], answer: Callable[[Any], float]) -> Result:
    """The best of at least three runs, and of as many more as fit in two seconds; one run if that takes over five."""
    times: list[float] = []
    spent = 0.0
    while (len(times) < 3 and spent < 5) or spent < 2:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
        spent += times[-1]
    return Result(min(times), float(answer(result)))


@cache
def fashion() -> np.ndarray:
    """Fashion-MNIST's 60000 training images, scaled to [0, 1]."""
    with gzip.open("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz") as file:
        return np.frombuffer(file.read(), np.uint8, offset=16).reshape(-1, 784) / 255.0


def synthetic(rows: int, cols: int) -> np.ndarray:
    """100 random directions with strengths 1/j, noise of 0.1, and an offset."""
    random = np.random.default_rng(0)
    values: np.ndarray = random.normal(3.0, 0.1, (rows, cols))
    directions = random.standard_normal((100, cols)) / np.arange(1, 101)[:, None]
    for start in range(0, rows, 100_000):
        block = values[start : start + 100_000]
        block += random.standard_normal((len(block), 100)) @ directions
    return values
