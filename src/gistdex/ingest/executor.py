"""Who does the work on the shards. Without a scheduler, this process does, a shard at a time."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

from gistdex._util.files import replacing
from gistdex._util.progress import Progress, silent
from gistdex.errors import StorageError
from gistdex.store.layout import OpenShards
from gistdex.store.store import Store, commit_guard

Result = TypeVar("Result")


class Executor(Protocol):
    """Runs tasks. Each must bear being run twice, as a worker can be lost before it answers."""

    def run(
        self, tasks: Sequence[Callable[[], Result]], stage: str = "", progress: Progress = silent
    ) -> list[Result]: ...

    def on_shards(
        self,
        tasks: Mapping[int, Callable[[Store], Result]],
        stage: str = "",
        progress: Progress = silent,
    ) -> list[Result]:
        """Each task is given the open store of the shard with its number."""


class InProcessExecutor:
    def __init__(self, shards: OpenShards) -> None:
        self._shards = shards

    def run(
        self, tasks: Sequence[Callable[[], Result]], stage: str = "", progress: Progress = silent
    ) -> list[Result]:
        results: list[Result] = []
        for task in tasks:
            progress(stage, len(results), len(tasks))
            results.append(task())
        return results

    def on_shards(
        self,
        tasks: Mapping[int, Callable[[Store], Result]],
        stage: str = "",
        progress: Progress = silent,
    ) -> list[Result]:
        bound = [partial(task, self._shards[number]) for number, task in tasks.items()]
        return self.run(bound, stage, progress)


class Fence(NamedTuple):
    """Stops a worker's write once the call that asked for it has ended.

    A worker can be paused, and go on long after its client was interrupted and newer writes were
    made. So whoever locks the shards notes a token there, and a task commits only while the token
    that it was given still stands.
    """

    path: Path
    token: bytes

    def check(self) -> None:
        with suppress(FileNotFoundError):
            if self.path.read_bytes() == self.token:
                return
        raise StorageError(f"a write to {self.path.parent} was dropped, as its call had ended")

    def run(self, task: Callable[[], Result]) -> Result:
        earlier = commit_guard.set(self.check)
        try:
            return task()
        finally:
            commit_guard.reset(earlier)


current_fence: ContextVar[Fence | None] = ContextVar("current_fence", default=None)
"""The fence of the write that this thread is making, for the tasks that it sends."""


@contextmanager
def fenced(shards_folder: Path) -> Iterator[None]:
    """The caller holds the lock."""
    fence = Fence(shards_folder / "writer", os.urandom(16))
    with replacing(fence.path) as draft:
        draft.write_bytes(fence.token)
    earlier = current_fence.set(fence)
    try:
        yield
    finally:
        current_fence.reset(earlier)
        with suppress(OSError):
            fence.path.unlink()
