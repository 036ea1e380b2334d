"""Candidate generation: a shard's best documents by keyword and by code, with raw scores."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol, TypeVar

import numpy as np

from gistdex.retrieval.plan import Candidates, Plan, Statistics
from gistdex.retrieval.ranking.idf import bm25_idf
from gistdex.retrieval.ranking.scoring import Scoring
from gistdex.store.inverted.filter import filter_bitmap
from gistdex.store.keys import PASSAGE_BITS
from gistdex.store.snapshot import Snapshot
from gistdex.store.sqlite.lexicon import Term
from gistdex.store.vectors.model import TrainedModel

First = TypeVar("First")
Second = TypeVar("Second")

_REMEMBERED_TERMS = 100_000
_WORTH_A_THREAD = 100_000
_SPARED_WEIGHT, _LONG_POSTINGS = 0.15, 300
_spare_thread = ThreadPoolExecutor(1, "gistdex-scan")


class CandidateSource(Protocol):
    """The part of an index reader that a ranking needs."""

    learned: TrainedModel | None

    def statistics(self, terms: Iterable[str]) -> Statistics: ...

    def candidates(self, plan: Plan, depth: int) -> Candidates:
        """The union of the `depth` best by keyword and by code, each scored in both ways."""

    def score(self, plan: Plan, keys: np.ndarray) -> Candidates:
        """The documents that hold these passages, or with `plan.passages` all their passages."""

    def example(self, document_id: str) -> tuple[list[str], np.ndarray | None]:
        """A document's terms, and the code of its passages' mean if it has one."""


class LocalCandidates:
    """The `CandidateSource` of one snapshot."""

    def __init__(self, snapshot: Snapshot, *, has_spare_core: bool = False) -> None:
        self.snapshot, self.has_spare_core = snapshot, has_spare_core
        self.learned = snapshot.learned
        self._terms: dict[str, Term | None] = snapshot.remember("terms", dict)

    def statistics(self, terms: Iterable[str]) -> Statistics:
        totals = self.snapshot.totals
        return Statistics(totals.documents, totals.passages, totals.tokens, self._own(terms))

    def candidates(self, plan: Plan, depth: int) -> Candidates:
        snapshot, none = self.snapshot, np.empty(0, np.int64)
        among = plan.condition and filter_bitmap(snapshot, plan.condition)
        own, documents = self._own(plan.weights), snapshot.totals.documents

        def from_postings() -> np.ndarray:
            top = among.top_by_keyword if among else snapshot.keywords.top
            return top(candidate_query_weights(plan, own, documents, depth), depth)

        def from_codes() -> tuple[Scoring, np.ndarray]:
            scoring = self._scoring(plan)
            if not (scorer := scoring.scorer):
                return scoring, none
            code_store = snapshot.code_store
            keys = (
                among.top_by_code(code_store, scorer, depth)
                if among
                else code_store.top(scorer, depth)
            )
            return scoring, keys >> PASSAGE_BITS

        is_hybrid = plan.by_keyword and (plan.vector is not None or plan.like is not None)
        if is_hybrid and self.has_spare_core and documents > _WORTH_A_THREAD:
            by_keyword, scanned = side_by_side(from_postings, from_codes)
        else:
            by_keyword = from_postings() if plan.by_keyword else none
            scanned = from_codes()
        scoring, by_code = scanned
        lists = plan.listing and (plan.by_keyword or not scoring.scorer)
        if among and lists and len(by_keyword) < depth:
            by_keyword = np.union1d(by_keyword, among.rows[:depth])
        complete = max(len(by_keyword), len(by_code)) < depth
        found = filter(None, map(snapshot.rows.find, plan.also))
        also = np.array([row for row in found if not among or among.mask[row]], np.int64)
        return scoring.candidates(np.concatenate([by_keyword, by_code, also]), complete)

    def score(self, plan: Plan, keys: np.ndarray) -> Candidates:
        return self._scoring(plan).candidates(keys >> PASSAGE_BITS, complete=True)

    def example(self, document_id: str) -> tuple[list[str], np.ndarray | None]:
        rows = self.snapshot.rows.require([document_id])
        corpus = self.snapshot.rows.corpus(rows, whole=True)
        terms = [corpus.terms[token] for token in corpus.tokens.tolist()]
        code_store = self.snapshot.code_store
        positions, _ = code_store.positions(rows)
        if not self.learned or not len(positions):
            return terms, None
        if len(positions) == 1:
            return terms, code_store.codes[positions[0]]
        return terms, self.learned.codec.encode(code_store.mean_vectors(rows, self.learned.codec))[
            0
        ]

    def _own(self, terms: Iterable[str]) -> dict[str, Term]:
        """Those that this shard holds. Searches of one revision share what they have looked up."""
        known, names = self._terms, list(terms)
        if unread := [name for name in names if name not in known]:
            if len(known) > _REMEMBERED_TERMS:
                known = {name: known[name] for name in names if name in known}
            known.update(dict.fromkeys(unread) | self.snapshot.lexicon.look_up(unread))
        return {name: term for name in names if (term := known[name])}

    def _scoring(self, plan: Plan) -> Scoring:
        near = [name for others in plan.near.values() for name, _ in others]
        held = self._own([*plan.weights, *near])
        return Scoring(plan, self.snapshot, self.learned, held, self.document_frequencies)

    def document_frequencies(self, ids: np.ndarray) -> np.ndarray:
        lexicon = self.snapshot.lexicon
        df = self.snapshot.remember("df", lambda: np.full(lexicon.last_id() + 1, -1))
        unread = np.unique(ids[df[ids] < 0])
        df[unread] = lexicon.document_frequencies(unread)
        return df[ids]


def candidate_query_weights(
    plan: Plan, own: Mapping[str, Term], documents: int, depth: int
) -> dict[int, float]:
    """By term id. `own` and `documents` are a shard's counts."""
    if plan.extended and not plan.condition:
        own = _without_the_commonest(own, plan, depth)
    weights, whole = {term.id: plan.weights[name] for name, term in own.items()}, plan.statistics
    if whole.documents != documents:  # tantivy applies the shard's idf, and these put that right.
        for name, term in own.items():
            wanted = bm25_idf(np.array(whole.terms[name].df), whole.documents)
            weights[term.id] *= float(wanted / bm25_idf(np.array(term.df), documents))
    return weights


def side_by_side(first: Callable[[], First], second: Callable[[], Second]) -> tuple[First, Second]:
    """If the spare thread has not begun `second` when `first` ends, this one does it."""
    try:
        future = _spare_thread.submit(second)
    except RuntimeError:  # The main thread has ended, and the pool with it.
        return first(), second()
    try:
        result = first()
    finally:
        if not (cancelled := future.cancel()):
            future.exception()  # Waits, so that `second` never outlives the caller's snapshot.
    return result, second() if cancelled else future.result()


def _without_the_commonest(own: Mapping[str, Term], plan: Plan, depth: int) -> Mapping[str, Term]:
    """Words with long postings and little worth take most of the time, and change few nominees.

    They still count when the nominees are scored.
    """
    idf = plan.statistics.idf()
    worth = {t: w * idf[t] for t, w in plan.weights.items()}
    spare, kept = _SPARED_WEIGHT * sum(worth.values()), dict(own)
    for name in sorted(own, key=worth.__getitem__):
        spare -= worth[name]
        if spare < 0 or own[name].df < _LONG_POSTINGS * depth:
            break
        del kept[name]
    return kept if any(term.df > 2 * depth for term in kept.values()) else own
