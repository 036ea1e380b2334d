"""Encoding many stored documents."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from gistdex.arrays import chunks
from gistdex.progress import Progress
from gistdex.store.model import TrainedModel
from gistdex.store.sqlite.documents import Rows
from gistdex.text.corpus import Corpus

_DOCUMENTS_IN_A_BLOCK = 10_000
_THREADS = 2


def encoded_blocks(
    rows: Rows, wanted: np.ndarray, learned: TrainedModel, progress: Progress
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The keys and codes of the documents' passages. Threads encode while this one reads."""
    from threadpoolctl import threadpool_limits

    def encode(keys: np.ndarray, corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
        known, codes = learned.encode(corpus)
        return keys[known], codes

    pending: deque[Future[tuple[np.ndarray, np.ndarray]]] = deque()
    done = 0
    with ThreadPoolExecutor(_THREADS) as pool, threadpool_limits(1):
        for analyses in map(rows.analyses, chunks(wanted, _DOCUMENTS_IN_A_BLOCK)):
            corpus = rows.corpus_of(analyses, in_context=True)
            pending.append(pool.submit(encode, analyses.passage_keys, corpus))
            if len(pending) > _THREADS:
                yield pending.popleft().result()
            progress("Encoding", done := done + len(analyses), len(wanted))
        yield from (block.result() for block in pending)
