"""The documents that match the watches: new ones from a stream, or those indexed since."""

import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from gistdex.arrays import chunks
from gistdex.errors import UsageError
from gistdex.indexing.add import stored_reader
from gistdex.progress import notices
from gistdex.retrieval.options import Ranking
from gistdex.retrieval.query.memory_index import MemoryIndex
from gistdex.retrieval.reader import LocalReader
from gistdex.retrieval.searcher import Searcher
from gistdex.sources.options import Reading
from gistdex.store.conditions import Condition
from gistdex.store.inverted.field_terms import seconds_of
from gistdex.store.inverted.filter import filter_bitmap
from gistdex.store.snapshot import Snapshot
from gistdex.store.store import Store
from gistdex.tabular.opening import STANDARD_INPUT
from gistdex.tasks.common.collection import headline
from gistdex.tasks.watches.analysis import Analysed, StreamAnalyzer
from gistdex.tasks.watches.batching import BATCH, full_batches, live_batches
from gistdex.tasks.watches.calibration import calibrated, floor_of, fused
from gistdex.tasks.watches.compiled import compile_watch
from gistdex.tasks.watches.scoring import Scorer
from gistdex.tasks.watches.watch import Match, Watch, iso_time, no_such_watch, stored_watches

_AGO = re.compile(r"(\d{1,6}(?:\.\d+)?) ?([mhdw])")
_SECONDS = {"m": 60, "h": 3_600, "d": 86_400, "w": 604_800}


class Percolator:
    """Watches that are ready to score, for as long as the index stays at one revision."""

    def __init__(self, snapshot: Snapshot, watches: Sequence[Watch], ranking: Ranking) -> None:
        reader = LocalReader(snapshot)
        self.state = snapshot.state
        self.watches = calibrated(snapshot, watches, ranking)
        self._compiled = [compile_watch(watch, reader, ranking) for watch in watches]
        self._scorer = Scorer(snapshot, self._compiled, ranking.lexical)
        self._filter = Searcher(reader, ranking).filter
        self._floors = np.array([floor_of(watch.threshold) for watch in self.watches])
        self._wordless = np.flatnonzero([not query.terms for query in self._compiled])

    def matches(
        self,
        snapshot: Snapshot,
        documents: Analysed,
        meeting: Callable[[Condition], np.ndarray],
        every_pair: bool = False,
    ) -> Iterator[tuple[int, Watch, float]]:
        """Each has its document's position. `meeting` marks the documents that meet a condition."""
        calibrations = [watch.calibration for watch in self.watches]
        scores = fused(calibrations, *self._scorer.scores(snapshot, documents))
        scores[:, self._wordless] = 1
        kept = (scores >= self._floors) | every_pair
        if self._filter:
            kept &= meeting(self._filter)[:, None]
        for column in np.flatnonzero(kept.any(axis=0)).tolist():
            if condition := self._compiled[column].condition:
                kept[:, column] &= meeting(condition)
        places, columns = kept.nonzero()
        watches = map(self.watches.__getitem__, columns.tolist())
        return zip(places.tolist(), watches, scores[kept].tolist(), strict=True)


def filter_documents(
    store: Store,
    records: Any,
    sources: Sequence[str | os.PathLike[str]],
    reading: Reading,
    ranking: Ranking,
    every_pair: bool,
    live: bool,
) -> Iterator[Match]:
    """A wrong call fails here, and not at the first match."""
    if (records is None) == (not sources) or isinstance(sources, str | os.PathLike):
        raise UsageError("filter takes either records or a list of sources")
    if ranking.boost or ranking.synonyms or ranking.expand:
        raise UsageError("watches are neither boosted nor altered: leave out that option")
    with store.read() as snapshot:
        percolator = Percolator(snapshot, list(stored_watches(snapshot).values()), ranking)
        _, reader = stored_reader(snapshot.settings, reading)
        first_analyzer = StreamAnalyzer(snapshot.analyzer)
    if not percolator.watches:
        raise UsageError("the index has no watches to filter by: add one with watch add")
    stream = reader.read(sources) if sources else reader.records(records)
    batches = live_batches if live or any(map(_is_pipe, sources)) else full_batches

    def matches(percolator: Percolator, analyzer: StreamAnalyzer) -> Iterator[Match]:
        for batch in batches(sourced.document for sourced in stream):
            # A stream can run for days, so it holds no snapshot, and follows the index's changes.
            with store.read() as snapshot:
                if snapshot.state != percolator.state:
                    percolator = Percolator(
                        snapshot, list(stored_watches(snapshot).values()), ranking
                    )
                if snapshot.analyzer.language != analyzer.language:  # Its first documents came.
                    analyzer = StreamAnalyzer(snapshot.analyzer)
                analysed, memory_index = analyzer.analyse(batch), MemoryIndex(batch, snapshot)
                found = percolator.matches(snapshot, analysed, memory_index.mask, every_pair)
            titles = list(map(headline, batch))
            for place, watch, score in found:
                yield Match(watch.name, batch[place].id, score, titles[place])
        for file in reader.unreadable:
            notices.warning("skipped %s", file.message)

    return matches(percolator, first_analyzer)


def indexed_matches(
    snapshot: Snapshot, name: str | None, since: str | datetime | None
) -> list[Match]:
    """Among the documents that came after each watch, or after `since`. The newest are first."""
    watches = stored_watches(snapshot)
    if name is not None and name not in watches:
        raise no_such_watch(name)
    chosen = list(watches.values()) if name is None else [watches[name]]
    if since is not None:
        return _matches(snapshot, chosen, _moment(since))
    return list(snapshot.remember(("matches", name), lambda: _matches(snapshot, chosen, None)))


def _matches(snapshot: Snapshot, watches: list[Watch], since: float | None) -> list[Match]:
    if not watches:
        return []
    # Labelling gives a document a new row, but not a new time.
    starts = {watch.name: since if since is not None else watch.after_time for watch in watches}
    rows = snapshot.rows.live(0 if since is not None else min(w.after_row for w in watches))
    times = snapshot.rows.arrival_times(rows)
    recent = np.flatnonzero(times > min(starts.values()))
    percolator, found = Percolator(snapshot, watches, Ranking()), []
    for part in chunks(recent, BATCH):
        own, arrived = rows[part], times[part].tolist()
        matches = percolator.matches(
            snapshot, Analysed.stored(snapshot, own), _among(snapshot, own)
        )
        new = [match for match in matches if arrived[match[0]] > starts[match[1].name]]
        documents = snapshot.rows.documents(own[[place for place, _, _ in new]])
        found += [
            (arrived[place], Match(watch.name, d.id, score, headline(d), iso_time(arrived[place])))
            for (place, watch, score), d in zip(new, documents, strict=True)
        ]
    return [match for _, match in sorted(found, key=lambda pair: (-pair[0], -pair[1].score))]


def _among(snapshot: Snapshot, rows: np.ndarray) -> Callable[[Condition], np.ndarray]:
    return lambda condition: filter_bitmap(snapshot, condition).mask[rows]


def _moment(since: str | datetime) -> float:
    """Seconds since 1970. With no time zone a time is in UTC, as in filters."""
    if isinstance(since, datetime):
        return (since if since.tzinfo else since.replace(tzinfo=UTC)).timestamp()
    if ago := _AGO.fullmatch(str(since).strip()):
        return time.time() - float(ago[1]) * _SECONDS[ago[2]]
    if (seconds := seconds_of(str(since).strip())) is None:
        raise UsageError(
            f"cannot read {since!r} as a time: write 2024-12-31, 2024-12-31T09:00, or 30m, 12h, "
            "7d or 2w for so long ago"
        )
    return seconds


def _is_pipe(source: str | os.PathLike[str]) -> bool:
    return source == STANDARD_INPUT or not (Path(source).is_file() or Path(source).is_dir())
