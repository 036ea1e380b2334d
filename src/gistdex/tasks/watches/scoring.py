"""Scoring documents against watches, calibrating their thresholds, and finding the matches."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gistdex._util.arrays import chunks
from gistdex._util.progress import Progress, silent
from gistdex.engine.conditions import Condition
from gistdex.engine.plan import K1, B
from gistdex.query.options import Ranking
from gistdex.search.lexical import query_weights, term_scores
from gistdex.search.retriever import choose_keyword_weight
from gistdex.search.searcher import Searcher
from gistdex.store.reader import Reader
from gistdex.store.whole import WholeSnapshot
from gistdex.tasks.watches.compiled import CompiledWatch, compile_watch
from gistdex.tasks.watches.watch import Calibration, Watch
from gistdex.text.corpus import Corpus, DocumentCorpus

if TYPE_CHECKING:
    from scipy.sparse import csr_array


BATCH = 256
"""So many documents are scored at a time."""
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


class Scorer:
    """The raw keyword and semantic scores of some watches, valid until the index changes.

    The keyword score is a share of the one that the watch's own words would get. That hardly moves
    as the index grows and a word gets commoner, so a threshold stays good.

    The semantic one, the lift, is how far a document's best passage scores above the mean, and 0
    where the model knows none of the words. It comes from real vectors, and not from codes.
    """

    def __init__(self, reader: Reader, compiled: Sequence[CompiledWatch], lexical: str) -> None:
        self._compiled, self._lexical, self._learned = compiled, lexical, reader.learned
        self._plans = [watch.plan for watch in compiled]
        if lexical == "bm25":
            own = np.array(list(map(_own_bm25, compiled)))
        else:
            queries = Corpus.from_terms(watch.terms for watch in compiled)
            own = self._keyword_scores(reader, queries).diagonal()
        self._own_scores = np.maximum(own, 1e-12)
        self._vectors = {
            n: plan.vector for n, plan in enumerate(self._plans) if plan.vector is not None
        }
        self._means = np.zeros(len(compiled))
        if self._learned:
            for column, vector in self._vectors.items():
                self._means[column] = self._learned.mean_score(vector)

    def scores(self, index: Reader, documents: Reader, rows: Sequence[int]) -> np.ndarray:
        """Both scores, as (2, rows, watches). `documents` reads the index or a batch in memory."""
        corpus = documents.corpus(rows)
        if self._lexical == "bm25":
            keyword = np.reshape(documents.bm25(self._plans, rows), (len(rows), len(self._plans)))
        else:
            keyword = self._keyword_scores(index, corpus.whole).toarray()
        return np.array([keyword / self._own_scores, self._lifts(corpus)])

    def _keyword_scores(self, index: Reader, texts: Corpus) -> "csr_array":
        """(texts, watches), for the lexical scores other than BM25, which the engine lacks."""
        from scipy.sparse import csr_array

        owners, terms, scores = term_scores(index, texts, self._lexical)
        columns = dict(zip(texts.terms, range(len(texts.terms)), strict=True))
        watched = [
            (weight, columns[term], number)
            for number, watch in enumerate(self._compiled)
            for term, weight in query_weights(Counter(watch.terms), self._lexical).items()
            if term in columns
        ]
        weights, *places = np.reshape(watched, (-1, 3)).T
        by_watch = csr_array(
            (weights, np.array(places, np.int64)), shape=(len(columns), len(self._compiled))
        )
        return csr_array((scores, (owners, terms)), shape=(len(texts), len(columns))) @ by_watch

    def _lifts(self, corpus: DocumentCorpus) -> np.ndarray:
        if not (self._learned and self._vectors):
            return np.zeros((len(corpus.firsts) - 1, len(self._plans)))
        encoder, columns = self._learned.encoder, list(self._vectors)
        passages = encoder.encode(corpus.passages)
        lifts = np.zeros((len(passages), len(self._plans)))
        if encoder.dot_product:  # In float32 a batch and a single document would round differently.
            lifts[:, columns] = passages @ np.array(list(self._vectors.values()), float).T
        else:
            for column, vector in self._vectors.items():
                lifts[:, column] = encoder.score(vector, passages)
        lifts -= self._means
        known, starts = passages.any(axis=1), corpus.firsts[:-1]
        lifts[~known] = -np.inf
        if len(starts) < len(passages):
            lifts = np.maximum.reduceat(lifts, starts)
        lifts[~np.logical_or.reduceat(known, starts)] = 0
        return lifts


def _own_bm25(watch: CompiledWatch) -> float:
    """The BM25 score of a document that is the watch's terms and nothing else."""
    documents, _, length, counts = watch.plan.statistics
    saturation = K1 * (1 - B + B * len(watch.terms) * documents / length)
    scores = []
    for term, tf in Counter(watch.terms).items():
        df = counts[term].df if term in counts else 1
        scores.append(tf * math.log((documents + 1) / (df + 0.5)) * tf / (tf + saturation))
    return sum(scores)


def calibrated(
    whole: WholeSnapshot, watches: Sequence[Watch], ranking: Ranking, progress: Progress = silent
) -> list[Watch]:
    """The watches, calibrated again if the model or ranking is new, or the index has doubled."""
    done, basis = list(watches), _basis(whole.reader, ranking)
    documents, held = whole.reader.totals.documents, (w.calibration for w in watches)
    stale = np.flatnonzero([c.basis != basis or documents > 2 * c.documents for c in held])
    for group in chunks(stale, _WATCHES_AT_A_TIME):
        scored = scored_watches(whole, [watches[i] for i in group], ranking)
        for i, own in zip(group, scored, strict=True):
            done[i] = replace(watches[i], calibration=own.calibration)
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


class _Sample(NamedTuple):
    """The indexed documents that watches are calibrated on."""

    rows: np.ndarray
    weights: np.ndarray
    """How many documents each of the rows stands for."""


def _sample_for(whole: WholeSnapshot, compiled: Sequence[CompiledWatch]) -> _Sample:
    if len(live := whole.live()) <= SAMPLE:
        return _Sample(live, np.ones(len(live)))
    hits = (whole.reader.search(watch.plan, _BEST_HITS).rows for watch in compiled)
    best = np.unique(np.concatenate(list(hits)))
    others = np.setdiff1d(np.random.default_rng(0).choice(live, SAMPLE, False), best)
    weights = np.ones(len(best) + len(others))
    weights[len(best) :] = (len(live) - len(best)) / max(len(others), 1)
    return _Sample(np.concatenate([best, others]), weights)


def scored_watches(
    whole: WholeSnapshot, watches: Sequence[Watch], ranking: Ranking
) -> Iterator["ScoredWatch"]:
    """Score all the watches in one pass over a sample of the indexed documents."""
    reader = whole.reader
    compiled = [compile_watch(watch, reader, ranking) for watch in watches]
    sample, scorer = _sample_for(whole, compiled), Scorer(reader, compiled, ranking.lexical)
    parts = [scorer.scores(reader, reader, rows.tolist()) for rows in chunks(sample.rows)]
    raw = np.concatenate([np.empty((2, 0, len(watches))), *parts], axis=1)
    for column, watch in enumerate(watches):
        yield ScoredWatch(whole, watch, compiled[column], ranking, sample, raw[:, :, [column]])


class ScoredWatch:
    """One watch's `scores` on the `rows` of a sample, and the `calibration` that they give."""

    def __init__(
        self,
        whole: WholeSnapshot,
        watch: Watch,
        query: CompiledWatch,
        ranking: Ranking,
        sample: _Sample,
        raw: np.ndarray,
    ) -> None:
        """`raw` is the watch's column of what `Scorer.scores` gives."""
        self._reader, self._condition = whole.reader, query.condition
        rows = self.rows = sample.rows
        self._weights = sample.weights
        self.eligible = whole.meeting(query.condition, rows) if query.condition else rows > 0
        """Which of the rows meet the watch's condition."""
        not_examples = ~np.isin(rows, [row for row in map(whole.find, watch.like) if row])
        scaling = _scaling(whole.reader, query, ranking, *raw[:, not_examples])
        self.scores = fused([scaling], *raw)[:, 0] if query.terms else np.ones(len(rows))
        self.default_threshold = _usual_threshold(self.scores[not_examples], query)
        chosen, documents = watch.chosen_threshold, whole.reader.totals.documents
        threshold = self.default_threshold if chosen is None else chosen
        self.calibration = replace(
            scaling, threshold=threshold, would_match=self.count(threshold), documents=documents
        )

    def count(self, threshold: float) -> int:
        """How many of the index's documents match at the threshold."""
        if self._condition and not threshold:
            return self._reader.count([self._condition])[0]
        return round((self._weights * self.eligible)[self.scores >= floor_of(threshold)].sum())


def _scaling(
    reader: Reader, query: CompiledWatch, ranking: Ranking, keyword: np.ndarray, lift: np.ndarray
) -> Calibration:
    """A calibration by which the best of these raw scores fuse to about 1. It has no threshold."""
    # The best document is credited with the words that none has, or a watch for a word yet to
    # come would settle for its other words.
    best_keyword = keyword.max(initial=0) + _ONE_MENTION * query.unindexed
    best_lift = lift.max(initial=0)
    if (weight := _keyword_weight(reader, ranking)) > 0:
        # The model has a say only over the words that it knows.
        weight = 1 - (1 - weight) * (1 - query.unlearned) * (best_lift > 0)
    normalisers = float(weight), float(best_keyword or _ONE_MENTION), float(best_lift or 1)
    return Calibration(_basis(reader, ranking), *normalisers, threshold=0)


def _keyword_weight(reader: Reader, ranking: Ranking) -> float:
    return choose_keyword_weight(ranking, bool(reader.learned), _KEYWORD_WEIGHT)


def _basis(reader: Reader, ranking: Ranking) -> str:
    weight = _keyword_weight(reader, ranking)
    model = reader.learned.fingerprint if reader.learned and weight < 1 else ""
    return f"{reader.analyzer.fingerprint} {model} {ranking.lexical} {weight} {ranking.all_words}"


def _usual_threshold(scores: np.ndarray, query: CompiledWatch) -> float:
    """The default threshold, which rises with how specific the query is.

    A word or two, or an example, name a topic, and all of its many documents are wanted.
    A longer query asks something specific. If many documents score nearly as well as the best,
    they share its topic without answering it, so a new one must score higher than they do.
    The same holds for a word that no document has yet: it is what the watch is waiting for.
    """
    if query.exact:
        return 0.0
    runner_up = np.sort(scores)[-_RUNNER_UP] if len(scores) >= _RUNNER_UP else 0.5
    by_length = float(np.interp(query.query_length, (_TOPIC_TERMS, _QUESTION_TERMS), (0, 1)))
    specificity = max(by_length, query.unindexed)
    return round(float(_LEAST_THRESHOLD + specificity * max(runner_up, 0) / 2), 2)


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
    ) -> Iterator[tuple[int, Watch, float]]:
        """For each match: the document's place in `rows`, the watch, and the score.

        `documents` reads the index itself, or a batch in memory.
        """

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
