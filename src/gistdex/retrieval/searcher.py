"""Planning a query, and turning a stretch of its ranking into hits."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from gistdex.errors import UsageError
from gistdex.limits import LONGEST_QUERY
from gistdex.retrieval.match_reader import Matching
from gistdex.retrieval.options import Ranking
from gistdex.retrieval.plan import Plan
from gistdex.retrieval.query.fields import Fields
from gistdex.retrieval.query.parsed import Query
from gistdex.retrieval.query.rewrite.rewriter import Rewritten, rewrite
from gistdex.retrieval.ranking.idf import smooth_idf
from gistdex.retrieval.ranking.paging import PagedRanking, Ranked
from gistdex.retrieval.reader import IndexReader
from gistdex.retrieval.results.highlight import Highlighter
from gistdex.retrieval.results.hits import Hit
from gistdex.retrieval.results.page import Results
from gistdex.retrieval.retriever import Retriever
from gistdex.store.conditions import Condition, all_of

_TERMS_OF_A_PREFIX, _MEANINGS_OF_A_PREFIX = 30, 3


class Searcher:
    """Without a model, every mode ranks by keywords."""

    def __init__(self, reader: IndexReader, ranking: Ranking) -> None:
        self._reader, self._ranking = reader, ranking
        self._retriever = Retriever(reader, ranking)
        self.keyword_weight = self._retriever.keyword_weight
        self.filter = self._filter()

    def search(
        self, text: str, k: int, offset: int, *, passages: bool, facets: Sequence[str] = ()
    ) -> Results:
        paged = self.query(text, passages=passages)
        results = Results(self.hits(paged, k, offset), paged.alterations, paged.corrected)
        if facets:
            from gistdex.retrieval.results.facets import count_facets

            names = [facets] if isinstance(facets, str) else facets
            plan = paged.plan
            matching = Matching(None if plan.listing else list(plan.weights), plan.condition)
            results.facets = count_facets(self._reader, matching, names)
            (results.total,) = self._reader.counts([matching])()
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
        plan, meant = self._plan(rewritten)
        plan = replace(plan, passages=passages, exclude=exclude)
        paged = self._retriever.rank(
            plan, meant, rewritten.query.text, exhaustive=exhaustive, deep=deep
        )
        paged.alterations, paged.corrected = rewritten.alterations, rewritten.corrected
        return paged

    def like(self, document_id: str) -> PagedRanking:
        return self._retriever.rank_similar(document_id, self.filter)

    def hits(self, paged: PagedRanking, k: int, offset: int = 0) -> list[Hit]:
        page = ranked_page(paged, k, offset)
        found = self._reader.fetch(np.array([hit.key for hit in page], np.int64))
        places = self._retriever.best_passages(paged, page, found)
        idf = paged.plan.statistics.idf()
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
                spans[place],
                highlighter,
            )
            for hit, (document, spans), place in zip(page, found, places, strict=True)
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

    def _plan(self, rewritten: Rewritten) -> tuple[Plan, Sequence[str]]:
        """A query with no words lists what its filter and its exclusions let through."""
        reader, query, terms = self._reader, rewritten.query, rewritten.terms
        added, meant = dict(rewritten.added), rewritten.meant
        for start in query.prefixes:
            completions = reader.terms_starting(start, _TERMS_OF_A_PREFIX)
            # Each counts as much as the commonest, or the rarest spelling would win.
            documents = reader.statistics(()).documents
            idf = {term: smooth_idf(df, documents) for term, df in completions.items()}
            added |= {term: min(idf.values()) / idf[term] for term in idf}
            meant += [*completions][:_MEANINGS_OF_A_PREFIX]
        statistics = reader.statistics([*terms, *added])
        weights = {term: weight for term, weight in added.items() if term in statistics.terms}
        weights.update(Counter(term for term in terms if term in statistics.terms))
        condition = all_of([self.filter, query.condition])
        listing = bool(query.prefixes) or not query.text.strip()
        return Plan(terms, weights, statistics, condition=condition, listing=listing), meant


def ranked_page(paged: PagedRanking, k: int, offset: int = 0) -> list[Ranked]:
    if k < 0 or offset < 0:
        raise UsageError(f"k and offset cannot be negative, and they are {k} and {offset}")
    most = paged.plan.statistics.passages
    return list(islice(paged, min(offset, most), min(offset + k, most)))
