"""Answering many queries on all cores.

Much of a search holds the interpreter's lock, so the other cores get processes, which each open the
index. This process works too, from the far end of the queue, and so never waits for them to start.
"""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from gistdex.processes import start_workers
from gistdex.query.options import Ranking
from gistdex.retrieval.reader import IndexReader, LocalReader
from gistdex.search.searcher import Searcher, ranked_page
from gistdex.store.sqlite.database import State
from gistdex.store.store import Store

_SECONDS_ALONE, _SECONDS_WORTH_SHARING, _SECONDS_IN_A_PART = 0.2, 2.0, 0.04
_MOST_PROCESSES = 8

Asked = Sequence[tuple[str, str]]
"""Queries' ids and texts."""


class Answer(NamedTuple):
    query_id: str
    hits: dict[str, float]
    altered: bool


@dataclass(frozen=True)
class Job:
    ranking: Ranking
    k: int
    exclude_self: bool

    def answers(self, reader: IndexReader, asked: Asked) -> Iterator[Answer]:
        searcher = Searcher(reader, self.ranking)
        for id, text in asked:
            paged = searcher.query(text, exclude=id if self.exclude_self else None, exhaustive=True)
            hits = {hit.id: hit.score for hit in ranked_page(paged, self.k)}
            yield Answer(id, hits, bool(paged.alterations))

    def shared_answers(self, reader: LocalReader, asked: Asked) -> Iterator[Answer]:
        """In any order. The first few show whether the rest are worth sharing."""
        reader, times = LocalReader(reader.snapshot), []
        for done, answer in enumerate(self.answers(reader, asked), 1):
            yield answer
            times.append(time.perf_counter())  # The first loads the codes, and is not timed.
            if (spent := times[-1] - times[0]) > _SECONDS_ALONE:
                each = spent / (done - 1)
                if each * (len(asked) - done) > _SECONDS_WORTH_SHARING and _other_cores():
                    size = 1 + int(_SECONDS_IN_A_PART / each)
                    parts = [asked[at : at + size] for at in range(done, len(asked), size)]
                    yield from self._share(reader, parts)
                    return

    def _share(self, reader: LocalReader, parts: list[Asked]) -> Iterator[Answer]:
        folder, state = reader.snapshot.folder, reader.snapshot.state
        pool = start_workers(_other_cores())
        try:
            futures: list[Future[list[Answer] | None]] = [
                pool.submit(self._answers_elsewhere, folder, state, part) for part in parts
            ]
            for part, future in zip(reversed(parts), reversed(futures), strict=True):
                yield from (not future.cancel() and future.result()) or self.answers(reader, part)
        finally:
            pool.shutdown(kill_workers=True)

    def _answers_elsewhere(self, folder: Path, state: State, asked: Asked) -> list[Answer] | None:
        """None if the index has changed since the run began, which leaves the part to its owner."""
        with _opened(folder).read() as snapshot:
            if snapshot.state != state:
                return None
            return list(self.answers(LocalReader(snapshot), asked))


@cache
def _opened(folder: Path) -> Store:
    return Store(folder, read_only=True)


def _other_cores() -> int:
    from loky import cpu_count

    return min(cpu_count(), _MOST_PROCESSES) - 1
