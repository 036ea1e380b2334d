"""Finding which watches each of a batch of documents matches."""

from collections.abc import Iterator, Sequence

import numpy as np

from gistdex._util.arrays import chunks
from gistdex.engine.conditions import Condition
from gistdex.query.options import Ranking
from gistdex.search.searcher import Searcher
from gistdex.store.reader import Reader
from gistdex.store.whole import WholeSnapshot
from gistdex.tasks.watches.batching import BATCH
from gistdex.tasks.watches.calibration import calibrated, floor_of, fused
from gistdex.tasks.watches.compiled import compile_watch
from gistdex.tasks.watches.scoring import Scorer
from gistdex.tasks.watches.watch import Watch

Found = Iterator[tuple[int, Watch, float]]
"""For each match: the document's position, the watch, and the score."""


class Percolator:
    """Watches that are ready to score, for as long as the index stays at one version."""

    def __init__(self, whole: WholeSnapshot, watches: Sequence[Watch], ranking: Ranking) -> None:
        self.version = whole.version
        self.watches = calibrated(whole, watches, ranking)
        self._compiled = [compile_watch(watch, whole.reader, ranking) for watch in watches]
        self._scorer = Scorer(whole.reader, self._compiled, ranking.lexical)
        self._filter = Searcher(whole.reader, ranking).filter
        self._floors = np.array([floor_of(watch.threshold) for watch in self.watches])
        self._wordless = np.flatnonzero([not query.terms for query in self._compiled])

    def matches(
        self, index: Reader, documents: Reader, rows: Sequence[int], every_pair: bool = False
    ) -> Found:
        """`documents` reads the index itself, or a batch in memory."""

        def meeting(condition: Condition) -> np.ndarray:
            return np.isin(rows, documents.meeting(condition, rows))

        calibrations = [watch.calibration for watch in self.watches]
        scores = fused(calibrations, *self._scorer.scores(index, documents, rows))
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

    def matches_of_rows(self, whole: WholeSnapshot, rows: np.ndarray) -> Found:
        for positions in chunks(np.arange(len(rows)), BATCH):
            found = self.matches(whole.reader, whole.reader, rows[positions].tolist())
            for place, watch, score in found:
                yield int(positions[place]), watch, score
