"""Analysing a long write's documents in a second process, while the first stores them."""

import gc
import time
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Future
from functools import partial
from typing import Any

from gistdex.document import Document
from gistdex.errors import StorageError
from gistdex.processes import can_start_workers, start_workers
from gistdex.store.building import Analysed, DocumentAnalyzer
from gistdex.text.analyzer import Analyzer

SECONDS_BEFORE_A_WORKER = 1.0
"""A process takes about as long to start, and to meet the commonest words."""

_in_worker: DocumentAnalyzer


class AnalysisWorker:
    """One process is enough: storing a document takes longer than analysing it."""

    def __init__(self, analyzer: Analyzer) -> None:
        self._analyzer, self._here = analyzer, DocumentAnalyzer(analyzer)
        self._worker: Any = None
        self._seconds = 0.0

    def start(self, documents: Sequence[Document]) -> Callable[[], Analysed]:
        if not self._worker and self._seconds > SECONDS_BEFORE_A_WORKER and can_start_workers():
            self._here.close()
            self._worker = start_workers(1, partial(_prepare, self._analyzer))
        if self._worker:
            plain = [
                (d.id, d.text, d.title, d.labels, d.fields, d.parts, d.sections) for d in documents
            ]
            return partial(_awaited, self._worker.submit(_analyse, plain))
        started = time.perf_counter()
        analysed = self._here.analyse(documents)
        self._seconds += time.perf_counter() - started
        return lambda: analysed

    def close(self) -> None:
        self._here.close()
        if self._worker:
            self._worker.shutdown(kill_workers=True)
            self._worker = None


def _prepare(analyzer: Analyzer) -> None:
    global _in_worker
    _in_worker = DocumentAnalyzer(analyzer)


def _analyse(documents: list[tuple]) -> Analysed:
    """Tuples are pickled several times quicker than documents are."""
    analysed = _in_worker.analyse([Document(*parts) for parts in documents])
    gc.freeze()  # Without psutil, loky collects each second, and would walk all the caches.
    return analysed


def _awaited(future: Future[Analysed]) -> Analysed:
    try:
        return future.result()
    except BrokenExecutor as error:
        raise StorageError(
            "the process that analyses the documents has died, so nothing was stored: "
            "free some memory, and try again"
        ) from error
