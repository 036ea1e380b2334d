"""Shards on the workers of a Dask cluster, which does the scheduling, transport and retries."""

import hashlib
import logging
import math
import time
import uuid
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache, partial
from typing import Any

import psutil
from distributed import Client, LocalCluster
from distributed.comm.addressing import get_address_host, get_address_host_port
from loky import cpu_count

from gistdex._util.deadline import checkpoint, seconds_left
from gistdex._util.progress import Progress, notices, repeat, silent
from gistdex.cluster.reader import ClusterReader, Question
from gistdex.cluster.worker import Outcome, WorkerCalls, answer, on_store, perform
from gistdex.errors import GistdexError, StorageError, UsageError
from gistdex.store.layout import (
    Layout,
    Result,
    prepare_for_many_machines,
    shared_model,
    suits_many_machines,
)
from gistdex.store.locks import current_fence
from gistdex.store.snapshot import Snapshot
from gistdex.store.store import Store

CONNECT_SECONDS = 10.0
WORKER_WAIT_SECONDS = 30.0
_WORKER_LIST_SECONDS = 5.0
"""How long searches go on using a list of the workers, unless one of them fails."""


class DaskExecutor:
    """Runs tasks and searches on a cluster.

    Each task must bear being run twice, as a worker can be lost before it answers.
    `address` is a scheduler's, or ``local`` for a cluster that lasts as long as this object.
    """

    def __init__(self, root: Store, layout: Layout, address: str) -> None:
        self._root, self._layout, self._address = root, layout, address
        self._prepared_for: frozenset[str] = frozenset()
        self._listed_at = -math.inf
        self._resources = ExitStack()
        try:
            self._client = self._connect()
            self._calls = WorkerCalls(self._client)
            self._resources.callback(self._calls.close)
        except BaseException:
            self.close()
            raise

    def run(
        self, tasks: Sequence[Callable[[], Result]], stage: str = "", progress: Progress = silent
    ) -> list[Result]:
        with self._cluster_errors():
            self._workers()
            return self._results([self._submit(task) for task in tasks], stage, progress)

    def on_shards(
        self,
        tasks: Mapping[int, Callable[[Store], Result]],
        stage: str = "",
        progress: Progress = silent,
    ) -> list[Result]:
        bound = {n: partial(on_store, self._layout, n, task) for n, task in tasks.items()}
        return self._on_assigned_workers(bound, stage, progress)

    def reader(self, root: Snapshot) -> ClusterReader:
        model = shared_model(root)
        return ClusterReader(root, root.learned if model else None, partial(self._ask, model))

    def close(self) -> None:
        self._resources.close()

    def _connect(self) -> Any:
        address = self._address
        if address == "local":
            address = self._resources.enter_context(self._local_cluster()).scheduler_address
        try:
            # Parsed first, since a client that fails on its address hangs when it is collected.
            get_address_host_port(address)
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except ValueError as error:
            raise UsageError(
                f"{address!r} is not a scheduler's address: give local, or one such as "
                "tcp://10.0.0.5:8786"
            ) from error
        except OSError as error:
            raise StorageError(
                f"no Dask scheduler answers at {address}: start one with dask scheduler, "
                "or pass --scheduler local"
            ) from error
        self._resources.callback(client.close)
        return client

    def _local_cluster(self) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Port .* is already in use")
            return LocalCluster(
                n_workers=min(cpu_count(), self._layout.count),
                threads_per_worker=1,
                processes=True,
                host="127.0.0.1",
                dashboard_address=None,
                memory_limit=0,
                silence_logs=logging.CRITICAL,
            )

    def _ask(self, model: int | None, question: Question) -> list[Any]:
        """Ask each worker about its shards. What a lost one leaves becomes a Dask task."""
        checkpoint()
        shares: dict[str, list[int]] = {}
        with self._cluster_errors():
            is_recent = time.monotonic() - self._listed_at < _WORKER_LIST_SECONDS
            workers = self._prepared_for if is_recent else self._workers()
            for number, worker in enumerate(assign_workers(self._layout.count, workers)):
                shares.setdefault(worker, []).append(number)
            tasks = {
                worker: partial(answer, self._layout, own, model, question, seconds_left())
                for worker, own in shares.items()
            }
            replies = self._calls.perform(tasks)
        checkpoint()  # Its message names the whole time allowed, and a worker's only the rest.
        answers = list(map(_unwrapped, replies.values()))
        if left := {shares[w][0]: task for w, task in tasks.items() if w not in replies}:
            answers += self._on_assigned_workers(left)
            self._listed_at = -math.inf  # Only now is the scheduler sure to know of the loss.
        return answers

    def _on_assigned_workers(
        self,
        tasks: Mapping[int, Callable[[], Result]],
        stage: str = "",
        progress: Progress = silent,
    ) -> list[Result]:
        """Run each shard's task on its own worker, unless that is lost or stays busy for long."""
        if not tasks:
            return []
        with self._cluster_errors():
            assigned = assign_workers(self._layout.count, self._workers())
            futures = [
                self._submit(task, workers=[assigned[n]], allow_other_workers=True)
                for n, task in tasks.items()
            ]
            return self._results(futures, stage, progress)

    def _submit(self, task: Callable[[], Any], **placing: Any) -> Any:
        if fence := current_fence.get():
            task = partial(fence.run, task)
        # As a partial the task is opaque, so Dask does not take a query's words for its own keys.
        key = f"gistdex-{uuid.uuid4().hex}"
        return self._client.submit(partial(perform, task), key=key, **placing)

    def _results(self, futures: list[Any], stage: str, progress: Progress) -> list[Any]:
        """Wait for every task, so that none is still writing when another's error is raised."""
        try:
            while pending := [future for future in futures if not future.done()]:
                checkpoint()
                progress(stage, len(futures) - len(pending), len(futures))
                try:
                    pending[-1].exception(timeout=1)
                except TimeoutError:
                    self._workers()
            return list(map(_unwrapped, self._client.gather(futures)))
        finally:
            # While a future lives, Dask repeats its task if the worker that has the result dies.
            # A traceback can keep one alive for long, and an old write must not run again.
            for future in futures:
                future.release()

    def _workers(self) -> frozenset[str]:
        deadline = time.monotonic() + WORKER_WAIT_SECONDS
        while not (workers := frozenset(self._client.nthreads())):
            if time.monotonic() > deadline:
                raise StorageError(
                    f"the scheduler at {self._address} has had no worker for "
                    f"{WORKER_WAIT_SECONDS:g} seconds: start one with dask worker {self._address}"
                )
            checkpoint()
            time.sleep(0.1)
        if workers != self._prepared_for:
            prepare_for_workers(workers, self._root, self._layout)
            self._prepared_for = workers
        self._listed_at = time.monotonic()
        return workers

    @contextmanager
    def _cluster_errors(self) -> Iterator[None]:
        try:
            yield
        except GistdexError:
            raise
        except Exception as error:
            reason = " ".join(f"{type(error).__name__}: {error}".split())[:300]
            raise StorageError(
                f"the cluster at {self._address} failed ({reason}): check that the scheduler and "
                "its workers are running, with this version of gistdex, and try again"
            ) from error


def _unwrapped(outcome: Outcome) -> Any:
    repeat(outcome.notices)
    if outcome.error:
        raise outcome.error
    return outcome.result


# Which worker serves each shard.


@lru_cache(maxsize=8)
def assign_workers(shards: int, workers: frozenset[str]) -> list[str]:
    """Rendezvous hashing with bounded loads: a shard takes the first of its choices that has room.

    Every client finds the same workers, and when one of many workers goes, most shards stay where
    their codes are already in memory.
    """
    room, loads, found = math.ceil(shards / len(workers)), Counter[str](), []
    for number in range(shards):
        free = (worker for worker in workers if loads[worker] < room)
        _, chosen = min((hashlib.sha1(f"{number} {w}".encode()).digest(), w) for w in free)
        loads[chosen] += 1
        found.append(chosen)
    return found


# Making an index safe for workers that are on other machines.


def prepare_for_workers(workers: Iterable[str], root: Store, layout: Layout) -> None:
    """Switch the journals if any worker is on another machine, before it is given a task.

    The root is switched last, so its journal shows that all the shards are done.
    """
    if set(map(get_address_host, workers)) <= own_addresses() or suits_many_machines(root):
        return
    for number in layout.numbers:
        with closing(layout.open(number)) as shard:
            prepare_for_many_machines(shard)
    prepare_for_many_machines(root)
    notices.info(
        "some workers are on other machines, so %s now shares its files by locks: "
        "searches will wait while a shard is written",
        root.folder,
    )


def own_addresses() -> set[str]:
    return {one.address for interface in psutil.net_if_addrs().values() for one in interface}
