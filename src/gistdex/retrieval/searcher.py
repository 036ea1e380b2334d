"""Planning a query, and turning a stretch of its ranking into hits."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from heapq import nlargest
from itertools import compress, islice

import numpy as np

from gistdex.errors import UsageError
from gistdex.limits import LONGEST_QUERY
from gistdex.retrieval.options import Ranking
from gistdex.retrieval.plan import Plan, Statistics
from gistdex.retrieval.query.fields import Fields
from gistdex.retrieval.query.parsed import Query
from gistdex.retrieval.query.rewrite.rewriter import Rewritten, rewrite
from gistdex.retrieval.ranking.bm25_extended import MOST_TERMS
from gistdex.retrieval.ranking.boosts import check_boosts
from gistdex.retrieval.ranking.fusion import DEFAULT_KEYWORD_WEIGHT
from gistdex.retrieval.ranking.ltr.ranker import Ranker
from gistdex.retrieval.ranking.paging import HEAD_DEPTH, QUICK_DEPTH, PagedRanking, Ranked
from gistdex.retrieval.reader import IndexReader
from gistdex.retrieval.results.highlight import Highlighter
from gistdex.retrieval.results.hits import Hit
from gistdex.retrieval.results.page import Results
from gistdex.store.conditions import Condition, all_of
from gistdex.store.keys import PASSAGE_BITS
from gistdex.store.sqlite.documents import Stored

_TERMS_OF_AN_EXAMPLE = 32
_TERMS_OF_A_PREFIX, _MEANINGS_OF_A_PREFIX = 30, 3
_PLACE = (1 << PASSAGE_BITS) - 1


class Searcher:
    """Without a model, every mode ranks by keywords."""

    def __init__(self, reader: IndexReader, ranking: Ranking) -> None:
        self._reader, self._ranking = reader, ranking
        self.keyword_weight = self._keyword_weight()
        self.filter = self._filter()
        if ranking.boost:
            check_boosts(reader, ranking.boost)

    def search(
        self, text: str, k: int, offset: int, *, passages: bool, facets: Sequence[str] = ()
    ) -> Results:
        paged = self.query(text, passages=passages)
        results = Results(self.hits(paged, k, offset), paged.alterations, paged.corrected)
        if facets:
            from gistdex.retrieval.results.facets import count_facets

            names = [facets] if isinstance(facets, str) else facets
            results.total, results.facets = count_facets(self._reader, paged.plan, names)
        return results

    def query(
        self,
        text: str,
        *,
        passages: bool = False,
        exclude: str | None = None,
        exhaustive: bool = False,
        deep: bool = False,
    ) -> PagedRanking:
        """With `exhaustive`, a lexical score other than BM25 is not held to BM25's candidates.

        With `deep`, the head is large enough to learn from.
        """
        if len(text) > LONGEST_QUERY:
            raise UsageError(
                f"the query has {len(text):,} characters, and the limit is {LONGEST_QUERY:,}: "
                "shorten it, or index it and use similar"
            )
        rewritten = rewrite(self._reader, self._ranking, text, self._read)
        plan = replace(self._plan(rewritten), passages=passages, exclude=exclude)
        ranker = Ranker.stored(self._reader, self._ranking) if plan.terms and not passages else None
        is_rescored = ranker or self._ranking.boost or self._ranking.lexical != "bm25"
        depth = HEAD_DEPTH if deep or is_rescored else QUICK_DEPTH
        if exhaustive and self._ranking.lexical != "bm25":
            depth = plan.statistics.passages + 1
        paged = self._paged(plan, depth, ranker)
        paged.alterations, paged.corrected = rewritten.alterations, rewritten.corrected
        return paged

    def like(self, document_id: str) -> PagedRanking:
        """The document's most telling terms, and its code, stand in for a query."""
        terms, code = self._reader.example(document_id)
        statistics = self._reader.statistics(set(terms))
        idf, counts = _idf(statistics), Counter(terms)
        top_terms = nlargest(_TERMS_OF_AN_EXAMPLE, sorted(idf), key=lambda t: counts[t] * idf[t])
        weights = {term: float(counts[term]) for term in top_terms}
        like = code if self.keyword_weight < 1 else None
        plan = Plan((), weights, statistics, like=like, exclude=document_id, condition=self.filter)
        return self._paged(plan)

    def hits(self, paged: PagedRanking, k: int, offset: int = 0) -> list[Hit]:
        page = ranked_page(paged, k, offset)
        found = self._reader.fetch(np.array([hit.key for hit in page], np.int64))
        places = self._best_passages(paged, page, found)
        idf = _idf(paged.plan.statistics)
        term_weights = {term: idf[term] for term in paged.plan.weights}
        learned = self._reader.learned
        highlighter = Highlighter(
            term_weights, self._reader.analyzer, learned.encoder if learned else None
        )
        return [
            Hit(
                hit.id,
                hit.score,
                hit.keyword,
                None if math.isnan(hit.semantic) else hit.semantic,
                document,
                spans[places.get(hit.key, hit.key & _PLACE)],
                highlighter,
            )
            for hit, (document, spans) in zip(page, found, strict=True)
        ]

    def _read(self, text: str) -> Query:
        analyzer, ranking = self._reader.analyzer, self._ranking
        if not ranking.syntax:
            return Query.plain(text, analyzer, all_words=ranking.all_words)
        from gistdex.retrieval.query.parser import parse_query

        return parse_query(text, analyzer, all_words=ranking.all_words)

    def _filter(self) -> Condition | None:
        if not self._ranking.where:
            return None
        from gistdex.retrieval.query.where import parse_filter

        return parse_filter(self._ranking.where, self._ranking.params, Fields(self._reader))

    def _plan(self, rewritten: Rewritten) -> Plan:
        """A query with no words lists what its filter and its exclusions let through."""
        reader, query, terms = self._reader, rewritten.query, rewritten.terms
        added, meant = dict(rewritten.added), rewritten.meant
        for start in query.prefixes:
            completions = reader.terms_starting(start, _TERMS_OF_A_PREFIX)
            # Each counts as much as the commonest, or the rarest spelling would win.
            documents = reader.statistics(()).documents
            idf = {term: math.log1p(documents / df) for term, df in completions.items()}
            added |= {term: min(idf.values()) / idf[term] for term in idf}
            meant += [*completions][:_MEANINGS_OF_A_PREFIX]
        statistics = reader.statistics([*terms, *added])
        weights = {term: weight for term, weight in added.items() if term in statistics.terms}
        weights.update(Counter(term for term in terms if term in statistics.terms))
        vector = None
        if reader.learned and self.keyword_weight < 1:
            vector = reader.learned.encoder.encode_query(meant, query.text)
        condition = all_of([self.filter, query.condition])
        listing = bool(query.prefixes) or not query.text.strip()
        plan = Plan(terms, weights, statistics, vector=vector, condition=condition, listing=listing)
        return self._with_near_words(plan)

    def _with_near_words(self, plan: Plan) -> Plan:
        """Scores other than BM25 are there to be compared, so they are fused as they stand."""
        learned, weights = self._reader.learned, plan.weights
        if not (learned and weights and self._ranking.lexical == "bm25"):
            return plan
        if not 0 < self.keyword_weight < 1:
            return plan
        vocabulary, idf = learned.encoder.vocabulary, _idf(plan.statistics)
        term_weights = [weight * idf[term] for term, weight in weights.items()]
        known = compress(term_weights, vocabulary.columns(list(weights)) >= 0)
        leading = nlargest(MOST_TERMS, weights, key=lambda term: weights[term] * idf[term])
        near = learned.near.of_terms(vocabulary, leading) if learned.near else {}
        return replace(plan, near=near, understood=sum(known) / sum(term_weights))

    def _keyword_weight(self) -> float:
        ranking = self._ranking
        if ranking.mode == "keyword" or not self._reader.learned:
            return 1.0
        if ranking.mode == "semantic":
            return 0.0
        if ranking.keyword_weight is not None:
            return ranking.keyword_weight
        tuned = self._reader.settings.keyword_weights or {}
        return tuned.get(ranking.lexical, DEFAULT_KEYWORD_WEIGHT)

    def _paged(
        self, plan: Plan, depth: int = HEAD_DEPTH, ranker: Ranker | None = None
    ) -> PagedRanking:
        plan = replace(plan, lexical=self._ranking.lexical, by_keyword=self.keyword_weight > 0)
        plan, rescore = ranker.guide(plan) if ranker else (plan, None)
        boost = self._ranking.boost
        return PagedRanking(
            self._reader, plan, self.keyword_weight, depth, rescore=rescore, boost=boost
        )

    def _best_passages(
        self, paged: PagedRanking, page: Sequence[Ranked], found: Sequence[Stored]
    ) -> Mapping[int, int]:
        """For the key of each long document on the page, the place of its best passage."""
        long = [hit.key for hit, stored in zip(page, found, strict=True) if len(stored.spans) > 1]
        if not long or paged.plan.passages:
            return {}
        passages = self._reader.score(replace(paged.plan, passages=True), np.array(long))
        worst_first = passages.keys[np.lexsort((-passages.keys, paged.fused(passages)))]
        return {key & ~_PLACE: key & _PLACE for key in worst_first.tolist()}


def ranked_page(paged: PagedRanking, k: int, offset: int = 0) -> list[Ranked]:
    if k < 0 or offset < 0:
        raise UsageError(f"k and offset cannot be negative, and they are {k} and {offset}")
    most = paged.plan.statistics.passages
    return list(islice(paged, min(offset, most), min(offset + k, most)))


def _idf(statistics: Statistics) -> dict[str, float]:
    return {
        name: math.log1p(statistics.documents / term.df) for name, term in statistics.terms.items()
    }
