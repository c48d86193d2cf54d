"""Writes files with the safetensors package: an array of each type, and saved moments, opened and saved again."""

import numpy as np
from safetensors.numpy import load_file, save_file

values = np.array([[0, 1, 2], [3, 100, 127]])
codes = ["f8", "f4", "f2", "i8", "i4", "i2", "i1", "u8", "u4", "u2", "u1", "?"]
arrays = {np.dtype(code).name: values.astype(code) for code in codes}
arrays |= {
    "signed": np.array([-128, -1], np.int8),
    "special": np.array([np.nan, -np.inf, 1e300]),
    "number": np.array(7),
    "empty": np.zeros((0, 4)),
    "cube": np.zeros((1, 2, 2)),
    "complex": np.zeros(2, np.complex64),
}
save_file(arrays, "tests/data/reference/arrays.safetensors")

metadata = {"format": "lowdim"}  # The writer puts several keys in a random order.
save_file(load_file("tests/data/saved/moments.safetensors"), "tests/data/reference/rewritten.safetensors", metadata)
