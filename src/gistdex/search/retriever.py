"""From a query's terms to their ranking: which scores take part, and how much each counts."""

from collections import Counter
from collections.abc import Sequence
from heapq import nlargest
from typing import TYPE_CHECKING

from gistdex.engine.conditions import Condition
from gistdex.models.near import Near
from gistdex.query.options import Ranking
from gistdex.retrieval.plan import Plan
from gistdex.retrieval.ranking.fusion import choose_keyword_weight
from gistdex.retrieval.ranking.idf import smooth_idf
from gistdex.retrieval.reader import IndexReader
from gistdex.search.paging import HEAD_DEPTH, QUICK_DEPTH, PagedRanking
from gistdex.text.terms import QUALIFIER

if TYPE_CHECKING:
    from gistdex.search.ranker import Ranker

_TERMS_OF_AN_EXAMPLE, _MOST_WITH_NEAR_WORDS = 32, 128


class Retriever:
    """Without a model, every mode ranks by keywords."""

    def __init__(self, reader: IndexReader, ranking: Ranking) -> None:
        self._reader, self._ranking = reader, ranking
        tuned = reader.settings.keyword_weights or {}
        default = tuned.get(ranking.lexical, ranking.parameters.keyword_weight)
        self.keyword_weight = choose_keyword_weight(ranking, bool(reader.learned), default)

    def rank(
        self,
        plan: Plan,
        meant: Sequence[str],
        text: str,
        *,
        exhaustive: bool = False,
        deep: bool = False,
    ) -> PagedRanking:
        """`plan` has the query's terms and condition. The model reads `meant`, or else `text`.

        With `exhaustive`, a lexical score other than BM25 is not held to BM25's candidates. With
        `deep`, the first candidates are numerous enough to learn from.
        """
        reader, ranking = self._reader, self._ranking
        if reader.learned and self.keyword_weight < 1:
            plan = plan._replace(vector=reader.learned.encoder.encode_query(meant, text))
        ranker = None
        if reader.settings.ranker and plan.terms and not plan.passages:
            from gistdex.search.ranker import Ranker

            ranker = Ranker.stored(reader, ranking)
        is_rescored = ranker or ranking.boost or ranking.lexical != "bm25"
        depth = HEAD_DEPTH if deep or is_rescored else QUICK_DEPTH
        if exhaustive and ranking.lexical != "bm25":
            depth = plan.statistics.passages + 1
        return self._paged(self._extended(plan), depth, ranker)

    def rank_similar(self, document_id: str, condition: Condition | None) -> PagedRanking:
        """The document's terms with the highest TF-IDF, and its code, stand in for a query."""
        terms, code = self._reader.example(document_id)
        statistics = self._reader.statistics(set(terms))
        idf, counts = statistics.idf(), Counter(terms)
        top_terms = nlargest(_TERMS_OF_AN_EXAMPLE, sorted(idf), key=lambda t: counts[t] * idf[t])
        weights = {term: float(counts[term]) for term in top_terms}
        plan = Plan((), weights, statistics, exclude=document_id, condition=condition)
        if (learned := self._reader.learned) and self.keyword_weight < 1:
            vector = learned.word_table.encode_query(terms) if learned.word_table else None
            plan = plan._replace(like=code) if vector is None else plan._replace(vector=vector)
        return self._paged(plan)

    def _extended(self, plan: Plan) -> Plan:
        """Scores other than BM25 are there to be compared, so they are fused as they stand."""
        learned, weights, parameters = self._reader.learned, plan.weights, self._ranking.parameters
        if not (learned and weights and self._ranking.lexical == "bm25"):
            return plan
        if not (parameters.extended and 0 < self.keyword_weight < 1):
            return plan
        vocabulary, counted = learned.encoder.vocabulary, plan.statistics.terms
        importance = {
            term: weight * smooth_idf(counted[term].df, plan.statistics.documents)
            for term, weight in weights.items()
            if weight and QUALIFIER not in term
        }
        known = sum([value for term, value in importance.items() if term in vocabulary])
        near: Near = {}
        if learned.near and parameters.near_words:
            leading = sorted(importance, key=importance.__getitem__)[-_MOST_WITH_NEAR_WORDS:]
            near = learned.near.of_terms(vocabulary, leading)
        understood = known / sum(importance.values()) if importance else 0.0
        return plan._replace(extended=True, understood=understood, near=near)

    def _paged(
        self, plan: Plan, depth: int = HEAD_DEPTH, ranker: "Ranker | None" = None
    ) -> PagedRanking:
        ranking, weight = self._ranking, self.keyword_weight
        plan = plan._replace(
            lexical=ranking.lexical, by_keyword=weight > 0, parameters=ranking.parameters
        )
        plan, rescore = ranker.guide(plan) if ranker else (plan, None)
        return PagedRanking(self._reader, plan, weight, depth, rescore=rescore, boost=ranking.boost)
