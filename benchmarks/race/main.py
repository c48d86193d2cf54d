"""main.py PROGRAM REGEX: runs each matching row on lowdim and on its peers, on the same data, and prints a table."""

import importlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from least_work import share_of_peak
from row import EXPERT, Row
from threadpoolctl import threadpool_info


class Outcome(NamedTuple):
    over_library: float  # How many times as fast as the fastest library.
    over_all: float
    library: str
    fastest: str
    agrees: bool  # With every peer's answer.


def run_lowdim(program: str, name: str, folder: Path) -> dict[str, float]:
    """The time, in milliseconds, and the counters of one of the program's benchmarks."""
    command = [program, f"--benchmark_filter=^{name}/", "--benchmark_format=json"]
    output = subprocess.check_output(command, env={**os.environ, "LOWDIM_RACE_DATA": str(folder)})
    return dict(json.loads(output)["benchmarks"][0])


def race(row: Row, program: str, folder: Path, peak: dict[str, float]) -> Outcome:
    """Runs the row, and prints its line."""
    arrays = {name: np.ascontiguousarray(values) for name, values in row.arrays().items()}
    for name, values in arrays.items():
        with open(folder / name, "wb") as file:
            np.array(values.shape, np.int64).tofile(file)
            values.tofile(file)
    os.sync()  # Or the system would write the arrays out while the peers are timed.
    results = {name: peer(arrays, folder) for name, peer in row.peers.items()}
    time.sleep(0.5)  # Lets the peers' threads stop spinning.
    ours = run_lowdim(program, row.name, folder)
    times = {name: 1000 * result.seconds for name, result in results.items()}
    library = min(times.keys() - {EXPERT}, key=lambda name: times[name])
    over_library, over_all = times[library] / ours["real_time"], min(times.values()) / ours["real_time"]
    by_expert = f"{times[EXPERT]:.4g}" if EXPERT in times else ""
    share = share_of_peak(row.name, ours["real_time"] / 1000, peak["flops"], peak["bytes"])
    print(
        f"| {row.name} | {row.work} | {ours['real_time']:.4g} | {ours['megabytes']:.0f} | {share} | {library} "
        f"| {times[library]:.5g} | {by_expert} | {over_library:.2f} | {over_all:.2f} |",
        flush=True,
    )
    wrong = {name: result.answer for name, result in results.items() if not row.agrees(ours["answer"], result.answer)}
    if wrong:
        print(f"{row.name}: lowdim's answer, {ours['answer']}, disagrees with {wrong}", file=sys.stderr)
    return Outcome(over_library, over_all, library, min(times, key=lambda name: times[name]), not wrong)


def main() -> int:
    program, pattern = sys.argv[1:]
    topics = sorted(Path(__file__).parent.glob("rows_*.py"))
    rows = [row for topic in topics for row in importlib.import_module(topic.stem).ROWS if re.search(pattern, row.name)]
    if not rows:
        sys.exit(f"no row's name matches {pattern}")
    for pool in threadpool_info():
        print("peers use", *(pool.get(key) or "" for key in ("internal_api", "version", "architecture")), end=" ")
        print("on", pool["num_threads"], "threads")
    with tempfile.TemporaryDirectory() as folder:
        peak = run_lowdim(program, "peak", Path(folder))
        print(f"this machine's peaks: {peak['flops'] / 1e9:.0f} GFLOP/s in double, {peak['bytes'] / 1e9:.0f} GB/s\n")
        print("| row | work | lowdim, ms | added MB | share of peak | fastest library | ms | NumPy, ms ", end="")
        print("| over the library | over all |\n|---|---|--:|--:|---|---|--:|--:|--:|--:|")
        outcomes = [race(row, program, Path(folder), peak) for row in rows]
    # The tiny job has two rows, and counts once, by `principal_axes`. R's slow packages lift any mean.
    jobs = [found for row, found in zip(rows, outcomes, strict=True) if row.name != "tiny"]
    print("\n| against | jobs | geometric mean | median |\n|---|--:|--:|--:|")
    for against, ratios in {
        "the fastest of all, where that is not R": [job.over_all for job in jobs if job.fastest[:2] != "R "],
        "the fastest library, where that is not R": [job.over_library for job in jobs if job.library[:2] != "R "],
        "the fastest of all, R included": [job.over_all for job in jobs],
    }.items():
        if ratios:
            mean, median = statistics.geometric_mean(ratios), statistics.median(ratios)
            print(f"| {against} | {len(ratios)} | {mean:.2f} | {median:.2f} |")
    return 0 if all(outcome.agrees for outcome in outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
