"""The raw scores of one shard's candidates, from their stored term ids."""

from collections.abc import Callable, Mapping

import numpy as np

from gistdex.arrays import best_of_runs, distinct
from gistdex.codes.scorer import CodeScorer
from gistdex.retrieval.plan import Candidates, Plan
from gistdex.retrieval.ranking.bm25 import TextScores, text_scores
from gistdex.retrieval.ranking.scored_query import ScoredQuery
from gistdex.search.lexical import LEXICAL_SCORES, Matches, QueryTerms, Texts
from gistdex.store.keys import PASSAGE_BITS
from gistdex.store.model import TrainedModel
from gistdex.store.snapshot import Snapshot
from gistdex.store.sqlite.lexicon import Term
from gistdex.store.sqlite.token_store import Analyses
from gistdex.store.vectors.exact import exact_vectors
from gistdex.text.terms import QUALIFIER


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
        self._plan, self._snapshot, self._learned, self._held = plan, snapshot, learned, held
        self._document_frequencies = document_frequencies
        self.scorer = _scorer(plan, learned) if learned else None
        self._query = ScoredQuery.of(plan, held)

    def candidates(self, rows: np.ndarray, complete: bool) -> Candidates:
        plan, wanted = self._plan, set(rows.tolist())
        if plan.exclude is not None:
            wanted.discard(self._snapshot.rows.find(plan.exclude))
        analyses = self._snapshot.rows.analyses(np.array(sorted(wanted), np.int64))
        firsts = analyses.first_passages
        keyword, lexical, windows = self._keyword_scores(analyses)
        if plan.passages or firsts[-1] == len(analyses):
            semantic, vectors = self._semantic_scores(analyses, None)
            places = np.zeros(len(windows), np.int64)
        else:
            best, windows, semantic, vectors = self._best_passages(analyses, windows)
            places = best - firsts[:-1]
        if plan.passages:
            keys, ids = analyses.passage_keys, [analyses.ids[i] for i in analyses.passage_owners]
        else:
            keys, ids = analyses.rows << PASSAGE_BITS, list(analyses.ids)
        ordinary = self._learned.mean_score(self.scorer) if self._learned and self.scorer else 0.0
        return Candidates(
            keys, ids, keyword, lexical, windows, semantic, vectors, places, ordinary, complete
        )

    def _keyword_scores(self, analyses: Analyses) -> TextScores:
        """The second is the one to fuse."""
        plan = self._plan
        plain, extended, windows = text_scores(plan, self._query, analyses)
        if plan.lexical != "bm25":
            plain = self._other_lexical_scores(analyses, len(plain))
        return TextScores(plain, extended if plan.extended else plain, windows)

    def _other_lexical_scores(self, analyses: Analyses, count: int) -> np.ndarray:
        """They are there to be compared with published figures, so they read stems alone."""
        plan, totals = self._plan, self._plan.statistics
        known = sorted(
            (term.id, plan.weights[name], totals.terms[name].df, totals.terms[name].cf)
            for name, term in self._held.items()
            if QUALIFIER not in name
        )
        if not (known and count):
            return np.zeros(count)
        texts = Texts(
            analyses.tokens,
            analyses.passage_offsets if plan.passages else analyses.offsets,
            totals.documents,
            totals.tokens,
            plan.mean_length,
            self._document_frequencies,
        )
        query = QueryTerms(*map(np.array, zip(*known, strict=True)))
        return LEXICAL_SCORES[plan.lexical](Matches(query, texts))

    def _best_passages(self, analyses: Analyses, windows: np.ndarray) -> tuple[np.ndarray, ...]:
        """For each document, the passage to show, the best window, semantic score and vector.

        Only its best passage by window, and its best by code, are scored exactly.
        """
        firsts = analyses.first_passages
        by_window = best_of_runs(windows, firsts)
        by_code = best_of_runs(self._code_scores(analyses), firsts) if self.scorer else by_window
        scored = distinct(np.append(by_window, by_code))
        semantic, vectors = self._semantic_scores(analyses, scored)
        worded, meant = scored.searchsorted(by_window), scored.searchsorted(by_code)
        meant = np.where(semantic[worded] > semantic[meant], worded, meant)
        shown = scored[meant]
        if self._plan.by_keyword:  # The words decide, and the meaning breaks a tie.
            shown = np.where(windows[shown] == windows[by_window], shown, by_window)
        return shown, windows[by_window], semantic[meant], vectors[meant]

    def _code_scores(self, analyses: Analyses) -> np.ndarray:
        assert self.scorer
        scores = np.full(analyses.first_passages[-1], -np.inf)
        passages, codes = self._snapshot.code_store.of_passages(analyses.passage_keys)
        if len(codes):
            scores[passages] = self.scorer.score(codes)
        return scores

    def _semantic_scores(
        self, analyses: Analyses, passages: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Of the passages at these positions, or of all. With no known word, a score is NaN."""
        learned, vector = self._learned, self._plan.vector
        count = analyses.first_passages[-1] if passages is None else len(passages)
        if not (learned and self.scorer):
            return np.full(count, np.nan), np.empty((count, 0), np.float32)
        if learned.word_table and vector is not None:
            vectors = exact_vectors(self._snapshot, learned.word_table, analyses, passages)
            # Unlike a matrix product, this gives equal vectors exactly equal scores.
            scores = np.einsum("ij,j->i", vectors, vector).astype(float)
            return np.where(vectors.any(axis=1), scores, np.nan), vectors
        keys = analyses.passage_keys if passages is None else analyses.passage_keys[passages]
        coded, codes = self._snapshot.code_store.of_passages(keys)
        scores, vectors = np.full(count, np.nan), np.zeros((count, len(learned.centre)), np.float32)
        if len(codes):
            scores[coded], vectors[coded] = self.scorer.score(codes), learned.codec.decode(codes)
        return scores, vectors


def _scorer(plan: Plan, learned: TrainedModel) -> CodeScorer | None:
    if plan.vector is not None:
        return learned.query_scorer(plan.vector)
    return None if plan.like is None else learned.codec.neighbour_scorer(plan.like)
