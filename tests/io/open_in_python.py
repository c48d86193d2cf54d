"""Opens a saved PCA with safetensors alone, and compares its transform with the numbers that lowdim printed."""

import sys
import zlib
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

path, rows_path, scores_path = sys.argv[1:]
model = load_file(path)
rows = np.loadtxt(rows_path) - model["mean"]
if model["options.standardize"]:
    rows /= model["scale"]
scores = rows @ model["components"]
if model["options.whiten"]:
    scores /= np.sqrt(model["spectrum.values"][: scores.shape[1]])
np.testing.assert_allclose(scores, np.loadtxt(scores_path), rtol=0, atol=1e-12)
assert zlib.crc32(Path(path).read_bytes()[:-4]) == int.from_bytes(model["checksum"].tobytes(), "little")
