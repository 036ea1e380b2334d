"""Stopping a worker's write once the call that asked for it has ended.

A worker can be paused, and go on long after its client was interrupted and newer writes were made.
So whoever takes the lock on the shards notes a token there, and a task commits only while the token
that it was given is still the one that stands.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple, TypeVar

from gistdex._util.files import replacing
from gistdex.errors import StorageError
from gistdex.store.store import commit_guard

Result = TypeVar("Result")


class Fence(NamedTuple):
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
"""That of the write which this thread is making, for the tasks that it sends."""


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
