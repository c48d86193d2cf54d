"""Runs the manual's Python on a saved PCA, and compares its transform with the numbers that lowdim printed."""

import sys
import zlib
from pathlib import Path
from typing import Any

import numpy as np

path, rows_path, scores_path = sys.argv[1:]
manual = (Path(__file__).parents[2] / "docs/saving.md").read_text(encoding="utf-8")
code = manual.split("```python\n")[1].split("```")[0]
names: dict[str, Any] = {"X": np.loadtxt(rows_path)}
exec(code.replace('"pca.safetensors"', repr(path)), names)
np.testing.assert_allclose(names["scores"], np.loadtxt(scores_path), rtol=0, atol=1e-12)
assert zlib.crc32(Path(path).read_bytes()[:-4]) == int.from_bytes(names["model"]["checksum"].tobytes(), "little")
