"""Who does the work on the shards. Without a scheduler, this process does, a shard at a time."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Protocol, TypeVar

from gistdex._util.progress import Progress, silent
from gistdex.store.layout import OpenShards
from gistdex.store.store import Store

Result = TypeVar("Result")


class Executor(Protocol):
    """Every task must bear being run twice, since a worker can be lost before it has answered."""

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

    def within_reach(self, progress: Progress) -> Progress:
        """What a task can report its own steps to."""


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

    def within_reach(self, progress: Progress) -> Progress:
        return progress
