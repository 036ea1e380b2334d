"""Several NumPy arrays in one file that can be mapped, which ``.npz`` files cannot."""

import math
import mmap
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

_ALIGNMENT = 64


def write_arrays(path: Path, arrays: Sequence[np.ndarray]) -> None:
    """Write arrays to one file, each as a ``.npy`` record, and flush it to the disk."""
    with path.open("wb") as file:
        for array in arrays:
            np.save(file, np.ascontiguousarray(array), allow_pickle=False)
            file.write(bytes(-file.tell() % _ALIGNMENT))
        file.flush()
        os.fsync(file.fileno())


def read_arrays(path: Path, count: int) -> list[np.ndarray]:
    """Map what `write_arrays` wrote, read-only. A file that is cut short is a `ValueError`."""
    arrays = []
    with path.open("rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        for _ in range(count):
            np.lib.format.read_magic(file)
            try:
                shape, _, dtype = np.lib.format.read_array_header_1_0(file)
            except Exception as error:  # It is parsed as Python, which can fail in many ways.
                raise ValueError(f"{path} has a damaged header") from error
            array = np.frombuffer(mapped, dtype, math.prod(shape), file.tell())
            arrays.append(array.reshape(shape))
            file.seek(array.nbytes + -array.nbytes % _ALIGNMENT, os.SEEK_CUR)
    return arrays
