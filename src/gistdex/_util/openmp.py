"""Keeping a forked child from waiting for OpenMP threads that only its parent has.

GNU OpenMP, which scikit-learn and torch bring, keeps its threads between calls and does not notice
a fork. So they are ended before each fork, and both processes start their own when they need them.
"""

import os
import sys
from contextlib import suppress
from functools import cache

_USERS = {"sklearn", "torch"}
_PAUSE_SOFT = 1


@cache
def make_forks_safe() -> None:
    if sys.platform == "linux":
        os.register_at_fork(before=_end_threads)


def _end_threads() -> None:
    if _USERS.isdisjoint(sys.modules):
        return
    from threadpoolctl import ThreadpoolController

    for library in ThreadpoolController().select(prefix="libgomp").lib_controllers:
        with suppress(AttributeError):  # It is older than OpenMP 5.
            library.dynlib.omp_pause_resource_all(_PAUSE_SOFT)
