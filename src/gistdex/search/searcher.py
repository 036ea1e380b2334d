"""One search, from the text of a query to a page of hits."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from gistdex.deadline import checkpoint
from gistdex.engine.conditions import AttributeText, Condition, all_of
from gistdex.errors import NotFoundError, UsageError
from gistdex.query.fields import Fields
from gistdex.query.lexicon import VisibleWords
from gistdex.query.options import Ranking
from gistdex.query.parsed import Query, check_query
from gistdex.query.rewriter import Rewritten, rewrite
from gistdex.retrieval.match_reader import Matching
from gistdex.retrieval.plan import Plan
from gistdex.retrieval.reader import IndexReader
from gistdex.search import ordering
from gistdex.search.boosts import check_boosts
from gistdex.search.coverage import JUDGED_HITS, Coverage
from gistdex.search.facets import count_facets
from gistdex.search.highlight import Highlighter
from gistdex.search.hits import Context, Hit
from gistdex.search.page import Results
from gistdex.search.paging import PagedRanking, Ranked
from gistdex.search.retriever import Retriever
from gistdex.store.inverted.field_order import Column, Order
from gistdex.store.keys import place_of
from gistdex.store.text_predicates import Equals

_OPTIONS_OF_A_QUERY = "all_words", "complete", "expand", "synonyms", "rerank", "rerank_model"


class _Prepared(NamedTuple):
    plan: Plan
    matching: Matching
    """Its keyword matches."""
    terms: list[str]
    """Those that make a match, and are highlighted."""
    rewritten: Rewritten | None = None


class Searcher:
    """Without a model, every mode ranks by keywords."""

    def __init__(self, reader: IndexReader, ranking: Ranking) -> None:
        self._reader, self._ranking = reader, ranking
        self._retriever = Retriever(reader, ranking)
        self.keyword_weight = self._retriever.keyword_weight
        self.filter = self._filter()
        self._fields = Fields(reader, self.filter)
        if ranking.boost:
            check_boosts(reader, ranking.boost, self._fields)
        self.visible = VisibleWords(reader, self.filter)

    def search(
        self,
        text: str,
        k: int,
        offset: int,
        *,
        passages: bool = False,
        facets: Sequence[str] = (),
        sort: str | None = None,
        collapse: str | None = None,
    ) -> Results:
        reader = self._reader
        if sort and passages:
            raise UsageError("sort orders documents, not passages: leave out one of the two")
        if sort and self._ranking.reranks:
            raise UsageError("sort and rerank each decide the order: leave out one of the two")
        order = ordering.parse_order(self._fields, sort) if sort else None
        prepared = self._prepare(text, passages=passages)
        paged = self._rank(prepared)

        def hits_among(condition: Condition | None) -> Iterator[Ranked]:
            if order:
                matching = prepared.matching.narrowed(condition)
                first = min(max(offset + k, JUDGED_HITS), prepared.plan.statistics.documents + 1)
                return ordering.sorted_hits(reader, paged, matching, order, first)
            if not condition:
                return iter(paged)
            plan = prepared.plan._replace(condition=all_of([prepared.plan.condition, condition]))
            return iter(self._rank(prepared._replace(plan=plan)))

        if collapse:
            column = ordering.parse_column(self._fields, collapse, "collapse")
            hits = ordering.collapsed(reader, column, hits_among)
            hits = hits if order else ordering.never_rising(hits)
        else:
            hits = hits_among(None)
        results = self._results(prepared, paged, hits, k, offset, is_sorted=bool(order))
        if facets:
            names = [facets] if isinstance(facets, str) else facets
            results.facets, results.ranges = count_facets(
                reader, prepared.matching, names, self._fields
            )
        return results

    def similar(self, document_id: str, k: int, offset: int) -> Results:
        for option in _OPTIONS_OF_A_QUERY:
            if getattr(self._ranking, option):
                raise UsageError(
                    f"{option} (--{option.replace('_', '-')}) acts on the words of a query, and "
                    "similar starts from a document: leave it out, or use search"
                )
        paged = self.like(document_id)
        terms = list(paged.plan.weights)
        prepared = _Prepared(paged.plan, Matching(terms, self.filter, document_id), terms)
        return self._results(prepared, paged, paged, k, offset)

    def highlight(self, document_id: str, text: str) -> Hit:
        """One document as a search for the text would show it, whether or not it is a hit."""
        own = all_of([self.filter, AttributeText("id", Equals(frozenset([document_id])))])
        found = self._reader.sorted_matches(Matching(None, own), Order(Column("id", "id")), 3)
        if not (keys := [one.key for one in found if one.id == document_id]):
            raise NotFoundError(
                f"no document has the id {document_id!r}: search and export show ids"
            )
        prepared = self._prepare(text)
        paged = self._rank(prepared)
        return self._results(prepared, paged, ordering.scored(self._reader, paged, keys), 1, 0)[0]

    def matching(self, text: str) -> list[str]:
        """The ids of all the keyword matches, in order."""
        return sorted(self._reader.matching_ids(self._prepare(text).matching))

    def query(
        self,
        text: str,
        *,
        passages: bool = False,
        exclude: str | None = None,
        exhaustive: bool = False,
        deep: bool = False,
    ) -> PagedRanking:
        """The ranking alone, for those who need no hits.

        With `exhaustive`, a lexical score other than BM25 is not held to BM25's candidates. With
        `deep`, the head is large enough to learn from.
        """
        prepared = self._prepare(text, passages=passages, exclude=exclude)
        return self._rank(prepared, exhaustive=exhaustive, deep=deep)

    def like(self, document_id: str) -> PagedRanking:
        return self._retriever.rank_similar(document_id, self.filter)

    def _filter(self) -> Condition | None:
        if not self._ranking.where:
            return None
        from gistdex.query.where import parse_filter

        return parse_filter(self._ranking.where, self._ranking.params, Fields(self._reader))

    def _parse(self, text: str) -> Query:
        all_words = self._ranking.all_words
        if not self._ranking.syntax:
            return Query.plain(text, self._reader, all_words=all_words)
        from gistdex.query.parser import parse_query

        return parse_query(text, self._reader, all_words=all_words, filter=self.filter)

    def _prepare(
        self, text: str, *, passages: bool = False, exclude: str | None = None
    ) -> _Prepared:
        """A query with no words lists what its filter and its exclusions let through."""
        check_query(text)
        rewritten = rewrite(self.visible, self._ranking, text, self._parse)
        query, weights, added = rewritten.query, rewritten.weights, rewritten.added
        statistics = self._reader.statistics([*weights, *added])
        if added:
            weights = {term: added[term] for term in added if term in statistics.terms} | weights
        supporting = rewritten.analysed.supporting
        terms = [term for term in weights if term not in supporting]
        condition = all_of([self.filter, query.condition]) if query.condition else self.filter
        listing = bool(query.prefixes or query.has_unscored_demand) or not query.text.strip()
        matches = condition
        if not listing and (together := rewritten.analysed.keyword_condition(terms)):
            matches = all_of([condition, together])
            if self.keyword_weight == 1 or not rewritten.terms:  # No hit comes by meaning.
                condition = matches
        plan = Plan(
            rewritten.terms,
            weights,
            statistics,
            supporting,
            rewritten.analysed.pooled,
            passages=passages,
            exclude=exclude,
            condition=condition,
            listing=listing,
        )
        return _Prepared(plan, Matching(None if listing else terms, matches), terms, rewritten)

    def _rank(
        self, prepared: _Prepared, *, exhaustive: bool = False, deep: bool = False
    ) -> PagedRanking:
        checkpoint()
        plan, _, _, rewritten = prepared
        assert rewritten
        meant, text = rewritten.terms + rewritten.also_meant, rewritten.query.text
        paged = self._retriever.rank(plan, meant, text, exhaustive=exhaustive, deep=deep)
        paged.alterations = rewritten.alterations
        if self._ranking.reranks and text.strip():
            from gistdex.search.rerank import reranked

            idf, model = plan.statistics.idf(), self._ranking.rerank_model
            weights = {term: idf[term] for term in prepared.terms}
            paged.rerank = partial(reranked, self._reader, model, text, weights)
        return paged

    def _results(
        self,
        prepared: _Prepared,
        paged: PagedRanking,
        hits: Iterable[Ranked],
        k: int,
        offset: int,
        *,
        is_sorted: bool = False,
    ) -> Results:
        reader, (plan, matching, terms, rewritten) = self._reader, prepared
        start, stop = _bounds(plan, k, offset)
        ranked = list(islice(hits, max(stop, JUDGED_HITS)))
        page, leading = ranked[start:stop], ranked[:JUDGED_HITS]
        # The summary is of the leading hits, and then of those on the page that are not among them.
        keys = np.array([hit.key for hit in leading + ranked[max(start, JUDGED_HITS) : stop]], int)
        first = min(start, len(leading))
        summary, found = reader.summary_and_documents(
            matching, self.filter, plan.weights, keys, keys[first : first + len(page)]
        )

        judged = None if is_sorted else len(leading)
        coverage = Coverage(summary, plan.statistics, matching.terms, rewritten, judged)
        encoder = reader.learned.encoder if reader.learned else None
        highlighter = Highlighter(terms, plan.statistics, reader.analyzer, encoder)
        context = Context(highlighter, coverage, plan.passages)
        shown = [
            Hit(
                hit.id,
                hit.score,
                hit.keyword,
                None if math.isnan(hit.semantic) else hit.semantic,
                _stored=stored,
                _passage_number=place_of(hit.key) + hit.passage,
                _context=context,
                _place=place,
            )
            for place, (hit, stored) in enumerate(zip(page, found, strict=True), first)
        ]
        if not rewritten:
            return Results(shown, coverage=coverage, offset=offset)
        return Results(
            shown,
            rewritten.alterations,
            rewritten.corrected,
            notices=rewritten.query.notices,
            coverage=coverage,
            offset=offset,
        )


def ranked_page(paged: PagedRanking, k: int, offset: int = 0) -> list[Ranked]:
    return list(islice(paged, *_bounds(paged.plan, k, offset)))


def _bounds(plan: Plan, k: int, offset: int) -> tuple[int, int]:
    if k < 0 or offset < 0:
        raise UsageError(f"k and offset cannot be negative, and they are {k} and {offset}")
    most = plan.statistics.passages
    return min(offset, most), min(offset + k, most)
