"""Importing torch beside other libraries that bring their own OpenMP runtime.

On macOS the wheels of torch and scikit-learn each bundle a copy of libomp. With two copies
in one process, the second aborts as it starts, or a worker thread crashes inside the wrong copy
(pytorch/pytorch issues 121101 and 149201). A runtime that has one thread starts no workers.
"""

import os
import sys
from types import ModuleType

from gistdex.errors import import_extra


def import_torch_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """`import_extra`, for torch or a module that imports it. The user's own variables win."""
    if sys.platform == "darwin" and "torch" not in sys.modules:
        os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "True")
        os.environ.setdefault("OMP_NUM_THREADS", "1")
    return import_extra(module, extra, purpose)
