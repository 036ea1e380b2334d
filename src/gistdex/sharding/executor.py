"""Who does the work on the shards. Without a scheduler, this process does, a shard at a time."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache, partial
from typing import Any, Protocol, TypeVar

from gistdex.progress import Progress, silent
from gistdex.sharding.layout import Layout
from gistdex.sharding.search.shard_reader import Ask, ShardReader
from gistdex.store.snapshot import Snapshot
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

    def asking(self, model: int | None) -> AbstractContextManager[Ask]:
        """For queries that were encoded by the model of this generation."""

    def within_reach(self, progress: Progress) -> Progress:
        """What a task can report its own steps to."""

    def close(self) -> None: ...


class OpenShards:
    """Stores that stay open from one task to the next, with their codes in memory."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._stores: dict[int, Store] = {}
        self._lock = threading.Lock()

    def __getitem__(self, number: int) -> Store:
        with self._lock:
            if number not in self._stores:
                self._stores[number] = self._layout.open(number)
            return self._stores[number]

    @property
    def is_replaced(self) -> bool:
        return any(store.is_replaced for store in list(self._stores.values())[:1])

    def all(self) -> list[Store]:
        return [self[number] for number in self._layout.numbers]

    @contextmanager
    def read(self) -> Iterator[list[Snapshot]]:
        with ExitStack() as stack:
            yield [stack.enter_context(store.read()) for store in self.all()]

    @contextmanager
    def read_lazily(self) -> Iterator[Sequence[Snapshot]]:
        """Each shard is opened when it is first used. The caller must keep writers out."""
        with ExitStack() as stack:
            yield _LazySnapshots(
                self._layout.count, cache(lambda n: stack.enter_context(self[n].read()))
            )

    def close(self) -> None:
        with self._lock:
            for store in self._stores.values():
                store.close()


class _LazySnapshots(Sequence[Snapshot]):
    def __init__(self, count: int, open: Callable[[int], Snapshot]) -> None:
        self._numbers, self._open = range(count), open

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, number: Any) -> Any:
        return self._open(self._numbers[number])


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

    @contextmanager
    def asking(self, model: int | None) -> Iterator[Ask]:
        """One snapshot of each shard answers all the questions."""
        with self._shards.read() as snapshots:
            yield ask_in_process(snapshots, model, self._shards)

    def within_reach(self, progress: Progress) -> Progress:
        return progress

    def close(self) -> None:
        """The shards are closed by their owner."""


def ask_in_process(snapshots: Sequence[Snapshot], model: int | None, shards: OpenShards) -> Ask:
    reader = cache(lambda number: ShardReader(snapshots[number], model, shards.all))
    return lambda questions: [ask(reader(number)) for number, ask in questions.items()]
