"""main.py PROGRAM REGEX: runs each matching row on lowdim and on its peers, on the same data, and prints a table."""

import importlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from row import Row
from threadpoolctl import threadpool_info


def race(row: Row, program: str, folder: Path) -> bool:
    """Prints the row's line, and returns whether lowdim's answer agrees with every peer's."""
    arrays = {name: np.ascontiguousarray(values) for name, values in row.arrays().items()}
    for name, values in arrays.items():
        with open(folder / name, "wb") as file:
            np.array(values.shape, np.int64).tofile(file)
            values.tofile(file)
    results = {name: peer(arrays, folder) for name, peer in row.peers.items()}
    time.sleep(0.5)  # Lets the peers' threads stop spinning.
    command = [program, f"--benchmark_filter=^{row.name}/", "--benchmark_format=json"]
    output = subprocess.check_output(command, env={**os.environ, "LOWDIM_RACE_DATA": str(folder)})
    ours = json.loads(output)["benchmarks"][0]
    fastest = min(results, key=lambda name: results[name].seconds)
    theirs = 1000 * results[fastest].seconds
    print(
        f"| {row.name} | {row.work} | {ours['real_time']:.4g} | {ours['megabytes']:.0f} | {fastest} | {theirs:.5g} "
        f"| {theirs / ours['real_time']:.1f}x |",
        flush=True,
    )
    wrong = {name: result.answer for name, result in results.items() if not row.agrees(ours["answer"], result.answer)}
    if wrong:
        print(f"{row.name}: lowdim's answer, {ours['answer']}, disagrees with {wrong}", file=sys.stderr)
    return not wrong


def main() -> int:
    program, pattern = sys.argv[1:]
    topics = sorted(Path(__file__).parent.glob("rows_*.py"))
    rows = [row for topic in topics for row in importlib.import_module(topic.stem).ROWS if re.search(pattern, row.name)]
    for pool in threadpool_info():
        print("peers use", *(pool.get(key) or "" for key in ("internal_api", "version", "architecture")), end=" ")
        print("on", pool["num_threads"], "threads")
    print("\n| row | work | lowdim, ms | added MB | fastest peer | ms | ratio |\n|---|---|--:|--:|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        return 0 if all([race(row, program, Path(folder)) for row in rows]) else 1


if __name__ == "__main__":
    sys.exit(main())
