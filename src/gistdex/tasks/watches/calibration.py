"""Each watch's normalisers and threshold, from its scores on the indexed documents."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gistdex._util.arrays import chunks
from gistdex._util.progress import Progress, silent
from gistdex.query.options import Ranking
from gistdex.search.retriever import choose_keyword_weight
from gistdex.store.reader import Reader
from gistdex.store.whole import WholeSnapshot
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
_LEAST_THRESHOLD = 0.35
_RUNNER_UP = 20
"""The rank of the indexed document whose score raises a long query's threshold."""
_TOPIC_TERMS, _QUESTION_TERMS = 2, 6


def calibrated(
    whole: WholeSnapshot, watches: Sequence[Watch], ranking: Ranking, progress: Progress = silent
) -> list[Watch]:
    """A calibration is kept until the model or the ranking changes, or the collection doubles."""
    done, basis = list(watches), _basis(whole.reader, ranking)
    documents, held = whole.reader.totals.documents, (w.calibration for w in watches)
    stale = np.flatnonzero([c.basis != basis or documents > 2 * c.documents for c in held])
    for group in chunks(stale, _WATCHES_AT_A_TIME):
        sample = ScoredSample(whole, [watches[i] for i in group], ranking)
        for column, i in enumerate(group):
            done[i] = replace(watches[i], calibration=sample.calibration(column))
        progress("Calibrating watches", int(stale.searchsorted(group[-1])) + 1, len(stale))
    return done


def fused(calibrations: Sequence[Calibration], keyword: np.ndarray, lift: np.ndarray) -> np.ndarray:
    """L x keyword / best keyword + (1 - L) x lift / best lift, with a column for each watch."""
    weights, best_keyword, best_lift = np.reshape(
        [(c.keyword_weight, c.best_keyword, c.best_lift) for c in calibrations], (-1, 3)
    ).T
    scores = weights / best_keyword * keyword + (1 - weights) / best_lift * lift
    # A matrix product's last bits vary with the size of the batch.
    return scores.round(6, out=scores)


def floor_of(threshold: float) -> float:
    """The least score that matches. A lift can be negative, and a threshold of 0 bars nothing."""
    return threshold or -np.inf


class ScoredSample:
    """Some watches' scores on the indexed documents, or on enough of them. Each has a column."""

    def __init__(self, whole: WholeSnapshot, watches: Sequence[Watch], ranking: Ranking) -> None:
        self._whole, self._watches, self._ranking = whole, watches, ranking
        reader = whole.reader
        self._compiled = [compile_watch(watch, reader, ranking) for watch in watches]
        self.rows = live = whole.live()
        self._weights = np.ones(len(live))
        """How many documents each of the rows stands for."""
        if len(live) > SAMPLE:
            best = np.unique(np.concatenate([_best_rows(reader, i) for i in self._compiled]))
            others = np.setdiff1d(np.random.default_rng(0).choice(live, SAMPLE, False), best)
            self.rows = np.concatenate([best, others])
            self._weights = np.ones(len(self.rows))
            self._weights[len(best) :] = (len(live) - len(best)) / max(len(others), 1)
        scorer = Scorer(reader, self._compiled, ranking.lexical)
        parts = [scorer.scores(reader, reader, rows.tolist()) for rows in chunks(self.rows)]
        self._raw = np.concatenate([np.empty((2, 0, len(watches))), *parts], axis=1)

    def calibration(self, column: int) -> Calibration:
        query, reader = self._compiled[column], self._whole.reader
        keyword, lift = self._raw[:, :, column][:, self._not_examples(column)]
        # The best document is credited with the words that none has, or a watch for a word yet to
        # come would settle for its other words.
        best_keyword = keyword.max(initial=0) + _ONE_MENTION * query.unindexed
        best_lift = lift.max(initial=0)
        if (weight := _keyword_weight(reader, self._ranking)) > 0:
            # The model has a say only over the words that it knows.
            weight = 1 - (1 - weight) * (1 - query.unlearned) * (best_lift > 0)
        normalisers = float(weight), float(best_keyword or _ONE_MENTION), float(best_lift or 1)
        calibration = Calibration(_basis(reader, self._ranking), *normalisers, threshold=0)
        scores = self.scores(column, calibration)
        if (threshold := self._watches[column].chosen_threshold) is None:
            threshold = self.default_threshold(column, scores)
        (count,) = self.counts(column, scores, [threshold])
        documents = reader.totals.documents
        return replace(calibration, threshold=threshold, would_match=count, documents=documents)

    def scores(self, column: int, calibration: Calibration) -> np.ndarray:
        if not self._compiled[column].terms:
            return np.ones(len(self.rows))
        return fused([calibration], *self._raw[:, :, [column]])[:, 0]

    def default_threshold(self, column: int, scores: np.ndarray) -> float:
        if (query := self._compiled[column]).exact:
            return 0.0
        return _usual_threshold(scores[self._not_examples(column)], query)

    def eligible(self, column: int) -> np.ndarray:
        """Which of the rows meet the watch's condition."""
        condition = self._compiled[column].condition
        return self._whole.meeting(condition, self.rows) if condition else self.rows > 0

    def counts(self, column: int, scores: np.ndarray, thresholds: Sequence[float]) -> list[int]:
        """How many of the index's documents match at each threshold."""
        weights, condition = self._weights * self.eligible(column), self._compiled[column].condition
        return [
            self._whole.reader.count([condition])[0]
            if condition and not threshold
            else round(weights[scores >= floor_of(threshold)].sum())
            for threshold in thresholds
        ]

    def _not_examples(self, column: int) -> np.ndarray:
        examples = [row for row in map(self._whole.find, self._watches[column].like) if row]
        return ~np.isin(self.rows, examples)


def _keyword_weight(reader: Reader, ranking: Ranking) -> float:
    return choose_keyword_weight(ranking, bool(reader.learned), _KEYWORD_WEIGHT)


def _basis(reader: Reader, ranking: Ranking) -> str:
    weight = _keyword_weight(reader, ranking)
    model = reader.learned.fingerprint if reader.learned and weight < 1 else ""
    return f"{reader.analyzer.fingerprint} {model} {ranking.lexical} {weight} {ranking.all_words}"


def _usual_threshold(scores: np.ndarray, query: CompiledWatch) -> float:
    """A word or two, or an example, name a topic, and all of its many documents are wanted.

    A longer query asks something specific. If many documents score nearly as well as the best,
    they share its topic without answering it, so a new one must score higher than they do.
    The same holds for a word that no document has yet: it is what the watch is waiting for.
    """
    runner_up = np.sort(scores)[-_RUNNER_UP] if len(scores) >= _RUNNER_UP else 0.5
    by_length = float(np.interp(query.query_length, (_TOPIC_TERMS, _QUESTION_TERMS), (0, 1)))
    specificity = max(by_length, query.unindexed)
    return round(float(_LEAST_THRESHOLD + specificity * max(runner_up, 0) / 2), 2)


def _best_rows(reader: Reader, query: CompiledWatch) -> np.ndarray:
    return np.asarray(reader.search(query.plan, _BEST_HITS).rows)
