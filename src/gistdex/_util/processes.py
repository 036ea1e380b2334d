"""Helper threads, worker processes for work that holds the interpreter's lock, and safe forks."""

import gc
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future

    from loky import ProcessPoolExecutor

Value = TypeVar("Value")

_SECONDS_BETWEEN_CHECKS = 1.0


def can_start_workers() -> bool:
    """Whether workers would help, and are allowed: a daemon, as in Dask, may have no children."""
    import multiprocessing

    from loky import cpu_count

    return cpu_count() > 1 and not multiprocessing.current_process().daemon


def meanwhile(work: Callable[[], Value], is_long: bool = True) -> "Future[Value]":
    """Start work on a thread of its own. Work that is not long is done at once, by this one.

    It should give up the interpreter's lock in a few long calls: each time, it waits to regain it.
    """
    from concurrent.futures import Future, ThreadPoolExecutor

    if not is_long:
        (done := Future[Value]()).set_result(work())
        return done
    future = (pool := ThreadPoolExecutor(1)).submit(work)
    pool.shutdown(wait=False)
    return future


def side_by_side(other: Callable[[], None], own: Callable[[], None], is_long: bool) -> None:
    """Do `other` as `meanwhile` does, and `own` here. Even after Ctrl-C, neither outlasts the call.

    That matters where the caller then undoes the work, as by a rollback.
    """
    running, is_over = threading.Lock(), False

    def unless_over() -> None:
        with running:
            if not is_over:
                other()

    try:
        future = meanwhile(unless_over, is_long)
        own()
        future.result()
    finally:
        is_over = True
        while running.locked():
            with suppress(KeyboardInterrupt):  # An earlier exception is on its way already.
                time.sleep(0.01)


def start_workers(count: int, prepare: Callable[[], None] | None = None) -> "ProcessPoolExecutor":
    """Start workers that each call `prepare`. They end with this process, even if it is killed."""
    from loky import ProcessPoolExecutor

    environment = {
        "OPENBLAS_NUM_THREADS": "1",
        "OMP_NUM_THREADS": "1",
        # loky takes a growth of 300 MB for a leak, and would restart a worker whose caches fill.
        "LOKY_MAX_MEMORY_LEAK_SIZE": "4e9",
    }
    return ProcessPoolExecutor(
        count, initializer=_start, initargs=(os.getpid(), prepare), env=environment
    )


def _start(parent: int, prepare: Callable[[], None] | None) -> None:
    gc.set_threshold(50_000)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    if prepare:
        prepare()


def _end_with(parent: int) -> None:
    while os.getppid() == parent or os.name == "nt":  # Windows gives an orphan no new parent.
        time.sleep(_SECONDS_BETWEEN_CHECKS)
    os._exit(1)


# Keeping a forked child from waiting for OpenMP threads that only its parent has.
#
# GNU OpenMP, which scikit-learn and torch bring, keeps its threads between calls and does not
# notice a fork. So they are ended before each fork, and each process starts its own when needed.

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
