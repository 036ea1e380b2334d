"""From a query's terms to their ranking: which scores take part, and how much each counts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from heapq import nlargest
from itertools import compress

import numpy as np

from gistdex.retrieval.options import Ranking
from gistdex.retrieval.plan import Plan
from gistdex.retrieval.ranking.bm25_extended import MOST_TERMS
from gistdex.retrieval.ranking.boosts import check_boosts
from gistdex.retrieval.ranking.fusion import choose_keyword_weight
from gistdex.retrieval.ranking.ltr.ranker import Ranker
from gistdex.retrieval.ranking.paging import HEAD_DEPTH, QUICK_DEPTH, PagedRanking, Ranked
from gistdex.retrieval.reader import IndexReader
from gistdex.store.conditions import Condition
from gistdex.store.keys import PASSAGE_BITS
from gistdex.store.sqlite.documents import Stored

_TERMS_OF_AN_EXAMPLE = 32
_PLACE = (1 << PASSAGE_BITS) - 1


class Retriever:
    """Without a model, every mode ranks by keywords."""

    def __init__(self, reader: IndexReader, ranking: Ranking) -> None:
        self._reader, self._ranking = reader, ranking
        tuned = reader.settings.keyword_weights or {}
        default = tuned.get(ranking.lexical, ranking.parameters.keyword_weight)
        self.keyword_weight = choose_keyword_weight(ranking, bool(reader.learned), default)
        if ranking.boost:
            check_boosts(reader, ranking.boost)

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
            plan = replace(plan, vector=reader.learned.encoder.encode_query(meant, text))
        ranker = Ranker.stored(reader, ranking) if plan.terms and not plan.passages else None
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
        like = code if self.keyword_weight < 1 else None
        plan = Plan((), weights, statistics, like=like, exclude=document_id, condition=condition)
        return self._paged(plan)

    def best_passages(
        self, paged: PagedRanking, page: Sequence[Ranked], found: Sequence[Stored]
    ) -> list[int]:
        """For each hit of a page, the number of its best passage within the document."""
        long = [hit.key for hit, stored in zip(page, found, strict=True) if len(stored.spans) > 1]
        best: Mapping[int, int] = {}
        if long and not paged.plan.passages:
            passages = self._reader.score(replace(paged.plan, passages=True), np.array(long))
            worst_first = passages.keys[np.lexsort((-passages.keys, paged.fused(passages)))]
            best = {key & ~_PLACE: key & _PLACE for key in worst_first.tolist()}
        return [best.get(hit.key, hit.key & _PLACE) for hit in page]

    def _extended(self, plan: Plan) -> Plan:
        """Scores other than BM25 are there to be compared, so they are fused as they stand."""
        learned, weights, parameters = self._reader.learned, plan.weights, self._ranking.parameters
        if not (learned and weights and self._ranking.lexical == "bm25"):
            return plan
        if not (parameters.extended and 0 < self.keyword_weight < 1):
            return plan
        vocabulary, idf = learned.encoder.vocabulary, plan.statistics.idf()
        term_weights = [weight * idf[term] for term, weight in weights.items()]
        known = compress(term_weights, vocabulary.columns(list(weights)) >= 0)
        plan = replace(plan, extended=True, understood=sum(known) / sum(term_weights))
        if not (learned.near and parameters.near_words):
            return plan
        leading = nlargest(MOST_TERMS, weights, key=lambda term: weights[term] * idf[term])
        return replace(plan, near=learned.near.of_terms(vocabulary, leading))

    def _paged(
        self, plan: Plan, depth: int = HEAD_DEPTH, ranker: Ranker | None = None
    ) -> PagedRanking:
        ranking, weight = self._ranking, self.keyword_weight
        plan = replace(
            plan, lexical=ranking.lexical, by_keyword=weight > 0, parameters=ranking.parameters
        )
        plan, rescore = ranker.guide(plan) if ranker else (plan, None)
        return PagedRanking(self._reader, plan, weight, depth, rescore=rescore, boost=ranking.boost)
