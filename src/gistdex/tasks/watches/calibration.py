"""Each watch's normalisers and threshold, from its scores on the indexed documents."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gistdex.arrays import chunks
from gistdex.progress import Progress, silent
from gistdex.retrieval.options import Ranking
from gistdex.retrieval.plan import Plan
from gistdex.retrieval.ranking.fusion import choose_keyword_weight, fuse
from gistdex.retrieval.reader import LocalReader
from gistdex.store.inverted.filter import filter_bitmap
from gistdex.store.keys import row_of
from gistdex.store.snapshot import Snapshot
from gistdex.tasks.watches.analysis import Analysed
from gistdex.tasks.watches.compiled import CompiledWatch, compile_watch
from gistdex.tasks.watches.scoring import Scorer
from gistdex.tasks.watches.watch import Calibration, Watch

SAMPLE = 10_000
"""Of a larger collection, this many random documents are scored, and each watch's best hits."""
_BEST_HITS = 100
_WATCHES_AT_A_TIME = 100
_ONE_MENTION = 0.5
"""The keyword share of an ordinary document that has each of a watch's words once."""
_KEYWORD_WEIGHT = 0.625
_LEAST_THRESHOLD, _CROWD = 0.35, 20


def calibrated(
    snapshot: Snapshot, watches: Sequence[Watch], ranking: Ranking, progress: Progress = silent
) -> list[Watch]:
    """Those that were calibrated for this model and ranking are returned as they are."""
    reader, done = LocalReader(snapshot), list(watches)
    weight = choose_keyword_weight(ranking, bool(snapshot.learned), _KEYWORD_WEIGHT)
    model = snapshot.learned.fingerprint if snapshot.learned and weight < 1 else ""
    basis = f"{model} {ranking.lexical} {weight} {ranking.all_words}"
    stale = np.flatnonzero([watch.calibration.basis != basis for watch in watches])
    for group in chunks(stale, _WATCHES_AT_A_TIME):
        compiled = [compile_watch(watches[i], reader, ranking) for i in group]
        sample = _SampleScores(reader, compiled, ranking.lexical)
        for column, i in enumerate(group):
            calibration = sample.calibration(column, watches[i], basis, weight)
            done[i] = replace(watches[i], calibration=calibration)
        progress("Calibrating watches", int(stale.searchsorted(group[-1])) + 1, len(stale))
    return done


def fused(calibrations: Sequence[Calibration], keyword: np.ndarray, lift: np.ndarray) -> np.ndarray:
    """L x keyword / best keyword + (1 - L) x lift / best lift, with a column for each watch."""
    weights, best_keyword, best_lift = np.reshape(
        [(c.keyword_weight, c.best_keyword, c.best_lift) for c in calibrations], (-1, 3)
    ).T
    scores = fuse(weights, keyword / best_keyword, lift / best_lift)
    # A matrix product's last bits vary with the size of the batch.
    return scores.round(6, out=scores)


def floor_of(threshold: float) -> float:
    """The least score that matches. A lift can be negative, and a threshold of 0 bars nothing."""
    return threshold or -np.inf


class _SampleScores:
    """Some watches' raw scores on the indexed documents, or on enough of them."""

    def __init__(
        self, reader: LocalReader, compiled: Sequence[CompiledWatch], lexical: str
    ) -> None:
        self._compiled, self._snapshot = compiled, reader.snapshot
        snapshot = reader.snapshot
        self._rows = live = snapshot.remember("live rows", snapshot.rows.live)
        self._stands_for = np.ones(len(live))
        if len(live) > SAMPLE:
            best = np.unique(np.concatenate([_best_rows(reader, i) for i in compiled]))
            others = np.setdiff1d(np.random.default_rng(0).choice(live, SAMPLE, False), best)
            self._rows = np.concatenate([best, others])
            self._stands_for = np.ones(len(self._rows))
            self._stands_for[len(best) :] = (len(live) - len(best)) / max(len(others), 1)
        scorer = Scorer(snapshot, compiled, lexical)
        parts = [scorer.scores(snapshot, Analysed.stored(snapshot, r)) for r in chunks(self._rows)]
        self._raw = np.concatenate([np.empty((2, 0, len(compiled))), *parts], axis=1)

    def calibration(self, column: int, watch: Watch, basis: str, weight: float) -> Calibration:
        query, (keyword, lift) = self._compiled[column], self._raw[:, :, column]
        examples = [row for row in map(self._snapshot.rows.find, watch.like) if row]
        others = ~np.isin(self._rows, examples)
        # The best document is credited with the words that none has, or a watch for a word yet to
        # come would settle for its other words.
        best_keyword = keyword[others].max(initial=0) + _ONE_MENTION * query.unindexed
        best_lift = lift[others].max(initial=0)
        if weight > 0:  # The model has a say only over the words that it knows.
            weight = 1 - (1 - weight) * (1 - query.unlearned) * (best_lift > 0)
        normalisers = float(weight), float(best_keyword or _ONE_MENTION), float(best_lift or 1)
        calibration = Calibration(basis, *normalisers, threshold=0)
        scores = fused([calibration], keyword[:, None], lift[:, None])[:, 0]
        threshold = watch.chosen_threshold
        if threshold is None:
            threshold = 0.0 if query.exact else _usual_threshold(scores[others])
        would_match = self._count(query, scores, threshold)
        return replace(calibration, threshold=threshold, would_match=would_match)

    def _count(self, query: CompiledWatch, scores: np.ndarray, threshold: float) -> int:
        matching = scores >= floor_of(threshold)
        if query.condition:
            selection = filter_bitmap(self._snapshot, query.condition)
            if not threshold:
                return selection.count
            matching &= selection.mask[self._rows]
        return round(self._stands_for[matching].sum())


def _usual_threshold(scores: np.ndarray) -> float:
    """Where many documents come close to the best, a new one must come closer still."""
    crowd = np.sort(scores)[-_CROWD] if len(scores) >= _CROWD else 0.5
    return round(_LEAST_THRESHOLD + max(float(crowd), 0) / 2, 2)


def _best_rows(reader: LocalReader, query: CompiledWatch) -> np.ndarray:
    statistics = reader.statistics(query.terms)
    weights = Counter(term for term in query.terms if term in statistics.terms)
    plan = Plan(query.terms, weights, statistics, vector=query.vector)
    return row_of(reader.candidates(plan, _BEST_HITS).keys)
