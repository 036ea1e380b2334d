"""Compiling numeric loops with numba."""

from collections.abc import Callable
from functools import cache
from typing import Any

from numba import njit

from gistdex.progress import notices

_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy"}


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """`njit`, cached on disk unless neither the installation nor the home folder can be written."""
    try:
        return njit(function, cache=True, **_OPTIONS | options)
    except RuntimeError:
        _advise()
        return njit(function, **_OPTIONS | options)


@cache
def _advise() -> None:
    notices.info("compiling takes a few seconds in each run: set NUMBA_CACHE_DIR to keep its work")
