"""Shards on the workers of a Dask cluster, which does the scheduling, transport and retries."""

import logging
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from distributed import Client, LocalCluster
from distributed.comm.addressing import get_address_host_port
from loky import cpu_count

from gistdex.cluster.layout import Layout
from gistdex.cluster.machines import admit
from gistdex.cluster.overhearing import Notice, overheard, repeat
from gistdex.cluster.part import Part, Question
from gistdex.cluster.placement import homes
from gistdex.cluster.workers import Ask, OpenShards, Result
from gistdex.errors import GistdexError, StorageError, UsageError
from gistdex.progress import Progress, notices, silent
from gistdex.store.store import Store

CONNECT_SECONDS = 10.0
WORKER_WAIT_SECONDS = 30.0

_held: dict[Layout, OpenShards] = {}
"""In a worker: the shards that it has opened. They outlast the client that asked."""
_held_lock = threading.Lock()


class Remote:
    """`address` is a scheduler's, or ``local`` for a cluster that lasts as long as this object."""

    def __init__(self, root: Store, layout: Layout, address: str) -> None:
        self._root, self._layout, self._address = root, layout, address
        self._admitted: frozenset[str] = frozenset()
        self._resources = ExitStack()
        try:
            self._client = self._connect()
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
        bound = {n: partial(_on_store, self._layout, n, task) for n, task in tasks.items()}
        return self._at_home(bound, stage, progress)

    @contextmanager
    def asking(self, model: int | None) -> Iterator[Ask]:
        """Each question meets its shard as it is then, since any worker must be able to answer."""
        yield lambda questions: self._at_home(
            {n: partial(_answer, self._layout, n, model, ask) for n, ask in questions.items()}
        )

    def within_reach(self, progress: Progress) -> Progress:
        return silent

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

    def _at_home(
        self,
        tasks: Mapping[int, Callable[[], Result]],
        stage: str = "",
        progress: Progress = silent,
    ) -> list[Result]:
        """A shard's task goes to another worker only if its home is lost, or busy for long."""
        if not tasks:
            return []
        with self._cluster_errors():
            home = homes(self._layout.count, self._workers())
            futures = [
                self._submit(task, workers=[home[n]], allow_other_workers=True)
                for n, task in tasks.items()
            ]
            return self._results(futures, stage, progress)

    def _submit(self, task: Callable[[], Any], **placing: Any) -> Any:
        # As a partial the task is opaque, so Dask does not take a query's words for its own keys.
        key = f"gistdex-{uuid.uuid4().hex}"
        return self._client.submit(partial(_perform, task), key=key, **placing)

    def _results(self, futures: list[Any], stage: str, progress: Progress) -> list[Any]:
        """Waits for every task, so that none is still writing when another's error is raised."""
        while pending := [future for future in futures if not future.done()]:
            progress(stage, len(futures) - len(pending), len(futures))
            try:
                pending[-1].exception(timeout=1)
            except TimeoutError:
                self._workers()
        outcomes: list[_Outcome] = self._client.gather(futures)
        for outcome in outcomes:
            repeat(outcome.notices)
            if outcome.error:
                raise outcome.error
        return [outcome.result for outcome in outcomes]

    def _workers(self) -> frozenset[str]:
        deadline = time.monotonic() + WORKER_WAIT_SECONDS
        while not (workers := frozenset(self._client.nthreads())):
            if time.monotonic() > deadline:
                raise StorageError(
                    f"the scheduler at {self._address} has had no worker for "
                    f"{WORKER_WAIT_SECONDS:g} seconds: start one with dask worker {self._address}"
                )
            time.sleep(0.1)
        if not workers <= self._admitted:
            admit(workers, self._root, self._layout)
            self._admitted = workers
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


@dataclass
class _Outcome:
    notices: list[Notice]
    result: Any = None
    error: GistdexError | None = None


def _perform(task: Callable[[], Any]) -> _Outcome:
    """Runs in a worker. A user's mistake is an answer, and not a failure for the worker to log."""
    notices.setLevel(logging.INFO)
    with overheard() as heard:
        try:
            return _Outcome(heard, task())
        except GistdexError as error:
            return _Outcome(heard, error=error)


def _held_shards(layout: Layout) -> OpenShards:
    with _held_lock:
        if layout not in _held:
            for other in list(_held):
                remade = other.root == layout.root and other.identity != layout.identity
                if remade or not other.root.exists():
                    _held.pop(other).close()
            _held[layout] = OpenShards(layout)
        return _held[layout]


def _on_store(layout: Layout, number: int, task: Callable[[Store], Result]) -> Result:
    return task(_held_shards(layout)[number])


def _answer(layout: Layout, number: int, model: int | None, question: Question) -> Any:
    shards = _held_shards(layout)
    with shards[number].read() as snapshot:
        return question(Part(snapshot, model, shards.all))
