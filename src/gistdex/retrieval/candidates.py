"""Candidate generation: a shard's best documents by keyword and by code, with raw scores."""

from collections.abc import Iterable, Mapping
from typing import Protocol

import numpy as np

from gistdex import kernels
from gistdex.retrieval.plan import Candidates, Plan, Statistics
from gistdex.retrieval.ranking.idf import bm25l_idf
from gistdex.retrieval.ranking.scoring import Scoring
from gistdex.search.lexical import K1, B
from gistdex.store.inverted.filter import filter_bitmap
from gistdex.store.keys import PASSAGE_BITS
from gistdex.store.model import TrainedModel
from gistdex.store.postings.index import KeywordIndex
from gistdex.store.snapshot import Snapshot
from gistdex.store.sqlite.lexicon import Term

_REMEMBERED_TERMS = 100_000
_SPARED_WEIGHT, _LONG_POSTINGS = 0.2, 300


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

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.learned = snapshot, snapshot.learned
        self._terms: dict[str, Term | None] = snapshot.memo("terms", _REMEMBERED_TERMS)

    def statistics(self, terms: Iterable[str]) -> Statistics:
        totals = self.snapshot.totals
        return Statistics(totals.documents, totals.passages, totals.tokens, self._own(terms))

    def candidates(self, plan: Plan, depth: int) -> Candidates:
        snapshot = self.snapshot
        kernels.count_search(snapshot.folder)
        among = plan.condition and filter_bitmap(snapshot, plan.condition)
        postings, scoring = KeywordIndex.of(snapshot), self._scoring(plan)
        allowed = among.mask if among else postings.live
        by_keyword = by_code = np.empty(0, np.int64)
        if plan.by_keyword:
            query = candidate_query(plan, self._own(plan.weights), depth)
            by_keyword = postings.top(*query, _saturation(plan.statistics), allowed, depth)
        if scoring.scorer:
            count = among.count if among else snapshot.totals.documents
            by_code = snapshot.code_store.top(scoring.scorer, depth, allowed, count)
        lists = plan.listing and (plan.by_keyword or not scoring.scorer)
        if among and lists and len(by_keyword) < depth:
            by_keyword = np.union1d(by_keyword, among.rows[:depth])
        complete = max(len(by_keyword), len(by_code)) < depth
        found = filter(None, map(snapshot.rows.find, plan.also))
        also = np.array([row for row in found if allowed[row]], np.int64)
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
            known.update(dict.fromkeys(unread) | self.snapshot.lexicon.look_up(unread))
        return {name: term for name in names if (term := known[name])}

    def _scoring(self, plan: Plan) -> Scoring:
        held = self._own([*plan.weights, *plan.near])
        return Scoring(plan, self.snapshot, self.learned, held, self.document_frequencies)

    def document_frequencies(self, ids: np.ndarray) -> np.ndarray:
        lexicon = self.snapshot.lexicon
        df = self.snapshot.remember("df", lambda: np.full(lexicon.last_id() + 1, -1))
        unread = np.unique(ids[df[ids] < 0])
        df[unread] = lexicon.document_frequencies(unread)
        return df[ids]


def candidate_query(
    plan: Plan, held: Mapping[str, Term], depth: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The terms that find documents, as `KeywordIndex.top` takes them: a word's main term last."""
    counted, documents = plan.statistics.terms, plan.statistics.documents
    weights = {
        name: weight * bm25l_idf(counted[name].df, documents)
        for name, weight in plan.weights.items()
        if weight
    }
    if plan.extended and not plan.condition:
        weights = _without_the_commonest(weights, plan, depth)
    forms: dict[str, list[tuple[float, int]]] = {name: [] for name in weights}
    for name, term in held.items():
        head, share = plan.pooled.get(name) or (name, 1.0)
        if head in forms and name not in plan.supporting:
            forms[head].append((share, term.id))
    terms = [term for own in forms.values() for term in sorted(own)]
    ends = [w for name, own in forms.items() if own for w in [0] * (len(own) - 1) + [weights[name]]]
    ids, shares = [id for _, id in terms], [share for share, _ in terms]
    return np.array(ids, np.int32), np.array(shares, np.float32), np.array(ends, np.float32)


def _without_the_commonest(weights: dict[str, float], plan: Plan, depth: int) -> dict[str, float]:
    """Words with long postings and little weight take most of the time, and find few candidates.

    They still count when the candidates are scored.
    """
    kept = {name: weight for name, weight in weights.items() if name not in plan.supporting}
    spare, counted = _SPARED_WEIGHT * sum(kept.values()), plan.statistics.terms
    for name in sorted(kept, key=lambda name: kept[name] / counted[name].df):
        spare -= kept[name]
        if spare < 0 or counted[name].df < _LONG_POSTINGS * depth:
            break
        del kept[name]
    return kept if any(counted[name].df > 2 * depth for name in kept) else weights


def _saturation(totals: Statistics) -> tuple[float, float]:
    return K1 * (1 - B), K1 * B * totals.documents / (totals.tokens or 1)
