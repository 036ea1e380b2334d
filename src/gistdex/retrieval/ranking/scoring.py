"""The raw scores of one shard's candidates, from their stored term ids and codes."""

from collections.abc import Callable, Mapping

import numpy as np

from gistdex.arrays import offsets_of
from gistdex.codes.scorer import CodeScorer
from gistdex.retrieval.plan import Candidates, Plan
from gistdex.retrieval.ranking.bm25_extended import ExtendedQuery, extended_scores
from gistdex.retrieval.ranking.lexical import LEXICAL_SCORES, Matches, QueryTerms, Texts
from gistdex.store.keys import PASSAGE_BITS
from gistdex.store.snapshot import Snapshot
from gistdex.store.sqlite.lexicon import Term
from gistdex.store.sqlite.token_store import Analyses
from gistdex.store.vectors.model import TrainedModel


class Scoring:
    """A plan, made ready for one shard. `held` are those of its terms that the shard has."""

    def __init__(
        self,
        plan: Plan,
        snapshot: Snapshot,
        learned: TrainedModel | None,
        held: Mapping[str, Term],
        document_frequencies: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        self._plan, self._snapshot = plan, snapshot
        self._document_frequencies = document_frequencies
        self.scorer = _scorer(plan, learned) if learned else None
        self._ordinary = learned.mean_score(self.scorer) if learned and self.scorer else 0.0
        self._query = _query(plan, held) if held else None

    def candidates(self, rows: np.ndarray, complete: bool) -> Candidates:
        plan, wanted = self._plan, set(rows.tolist())
        if plan.exclude is not None:
            wanted.discard(self._snapshot.rows.find(plan.exclude))
        analyses = self._snapshot.rows.analyses(np.array(sorted(wanted), np.int64))
        if plan.passages:
            keys, ids = analyses.passage_keys, [analyses.ids[i] for i in analyses.passage_owners]
        else:
            keys, ids = analyses.rows << PASSAGE_BITS, list(analyses.ids)
        keyword, lexical = self._keyword_scores(analyses, len(keys))
        semantic, codes = self._semantic_scores(analyses.rows, keys)
        return Candidates(keys, ids, keyword, lexical, semantic, codes, self._ordinary, complete)

    def _keyword_scores(self, analyses: Analyses, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The plain score, and the one to fuse."""
        plan, totals, query = self._plan, self._plan.statistics, self._query
        if not (count and query):
            return np.zeros(count), np.zeros(count)
        texts = Texts(
            analyses.tokens,
            analyses.passage_offsets if plan.passages else analyses.offsets,
            totals.documents,
            totals.tokens,
            totals.tokens / (totals.passages if plan.passages else totals.documents),
            self._document_frequencies,
            analyses.passage_title_lengths if plan.passages else analyses.title_lengths,
        )
        matches = Matches(query.words if isinstance(query, ExtendedQuery) else query, texts)
        plain = LEXICAL_SCORES[plan.lexical](matches)
        return plain, extended_scores(query, matches) if isinstance(query, ExtendedQuery) else plain

    def _semantic_scores(self, rows: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each key, the score of its best code, and that code."""
        if not self.scorer:
            return np.full(len(keys), np.nan), np.empty((len(keys), 0), np.uint8)
        code_store = self._snapshot.code_store
        positions, counts = code_store.positions(rows)
        found = code_store.codes.take(positions, axis=0)
        scores = self.scorer.score(found) if len(found) else np.empty(0)
        if self._plan.passages:
            coded = keys.searchsorted(code_store.keys[positions])
        else:
            coded = counts.nonzero()[0]
            if len(coded) < len(found):
                order = np.lexsort((-scores, np.repeat(coded, counts[coded])))
                best = order[offsets_of(counts)[coded]]
                scores, found = scores[best], found[best]
        if len(coded) == len(keys):
            return scores.astype(float, copy=False), found
        semantic = np.full(len(keys), np.nan)
        codes = np.zeros((len(keys), found.shape[1]), np.uint8)
        semantic[coded], codes[coded] = scores, found
        return semantic, codes


def _scorer(plan: Plan, learned: TrainedModel) -> CodeScorer | None:
    if plan.vector is not None:
        return learned.query_scorer(plan.vector)
    return None if plan.like is None else learned.codec.neighbour_scorer(plan.like)


def _query(plan: Plan, held: Mapping[str, Term]) -> ExtendedQuery | QueryTerms:
    counted, documents = plan.statistics.terms, plan.statistics.documents
    if plan.extended:
        return ExtendedQuery.of(
            plan.terms, plan.weights, plan.near, counted, held, documents, plan.parameters
        )
    known = sorted(
        (term.id, plan.weights[name], counted[name].df, counted[name].cf)
        for name, term in held.items()
    )
    return QueryTerms(*map(np.array, zip(*known, strict=True)))
