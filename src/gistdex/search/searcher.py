"""One search, from the text of a query to a page of hits."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import filterfalse, islice
from operator import attrgetter
from typing import NamedTuple, cast

from gistdex._util.deadline import checkpoint
from gistdex.engine import Candidates
from gistdex.engine.conditions import AnyOf, AtRows, Condition, OneOf, all_of
from gistdex.engine.plan import Plan, Ranked, Statistics
from gistdex.errors import NotFoundError, UsageError
from gistdex.query.forms import Forms
from gistdex.query.lexicon import Lexicon
from gistdex.query.options import Ranking
from gistdex.query.parsed import Query, check_query
from gistdex.query.rewriter import Rewritten, rewrite
from gistdex.search.coverage import JUDGED_HITS, Coverage, Matching
from gistdex.search.hits import Hit
from gistdex.search.page import Results
from gistdex.search.paging import PagedRanking, Scorer
from gistdex.search.retriever import Retriever, other_than
from gistdex.search.snippets import SINGLE_WORDS, Highlighter, Wanted
from gistdex.store.reader import Reader

_ROW = attrgetter("row")
_OPTIONS_OF_A_QUERY = "all_words", "complete", "expand", "synonyms", "rerank", "rerank_model"


class _Prepared(NamedTuple):
    plan: Plan
    terms: list[str]
    """The terms that are highlighted."""
    keywords: Condition | None
    """What a keyword match has of them. None where a query only lists documents."""
    constraints: Condition | None
    """What else it meets: the filter, and the query's syntax."""
    rewritten: Rewritten | None = None

    @property
    def matches(self) -> Condition | None:
        return all_of([self.constraints, self.keywords])


class Searcher:
    """Answers queries from one reader, with one set of options."""

    def __init__(self, reader: Reader, ranking: Ranking) -> None:
        self._reader, self._ranking = reader, ranking
        self._retriever, self._forms = Retriever(reader, ranking), Forms(reader)
        self.keyword_weight = self._retriever.keyword_weight
        self.filter: Condition | None = None
        if ranking.where or ranking.within or ranking.boost:
            self._check_fields()
        self.visible = Lexicon(reader, self.filter)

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
        if sort and passages:
            raise UsageError("sort orders documents, not passages: leave out one of the two")
        if sort and self._ranking.reranks:
            raise UsageError("sort and rerank each decide the order: leave out one of the two")
        prepared = self._prepare(text, passages)
        paged = self._rank(prepared)
        if not (sort or collapse or facets):
            return self._results(prepared, paged, k, offset)
        from gistdex.query.fields import Fields
        from gistdex.search import ordering

        reader, fields = self._reader, Fields(self._reader, self.filter)
        order = ordering.parse_order(fields, sort) if sort else None

        def hits_among(condition: Condition | None) -> Iterator[Ranked]:
            if order:
                first = min(max(offset + k, JUDGED_HITS), reader.totals.documents + 1)
                matches = all_of([prepared.matches, condition])
                return ordering.sorted_hits(reader, paged, matches, order, first)
            if not condition:
                return iter(paged)
            plan = replace(prepared.plan, condition=all_of([prepared.plan.condition, condition]))
            return iter(self._rank(prepared._replace(plan=plan)))

        if collapse:
            column = ordering.parse_column(fields, collapse, "collapse")
            hits = ordering.collapsed(reader, column, hits_among)
            hits = hits if order else ordering.never_rising(hits)
        else:
            hits = hits_among(None)
        results = self._results(prepared, hits, k, offset, is_sorted=bool(order))
        names = [facets] if isinstance(facets, str) else facets or ()
        results.facets, results.ranges = ordering.count_facets(
            reader, prepared.matches, names, fields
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
        prepared = _Prepared(paged.plan, terms, OneOf(frozenset(terms)), paged.plan.condition)
        return self._results(prepared, paged, k, offset)

    def highlight(self, document_id: str, text: str) -> Hit:
        """One document as a search for the text would show it, whether or not it is a hit."""
        rows = self._rows_of(document_id, self.filter)
        prepared = self._prepare(text)
        return self._results(prepared, self._rank(prepared).scored(rows), 1, 0)[0]

    def matching(self, text: str) -> list[str]:
        """The ids of all the keyword matches, in order."""
        return sorted(one.id for one in self._reader.select(self._prepare(text).matches))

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
        plan = (prepared := self._prepare(text, passages)).plan
        if exclude is not None and (plan.condition or not plan.listing):
            plan.condition = all_of([plan.condition, other_than(exclude)])
        return self._rank(prepared, exhaustive=exhaustive, deep=deep)

    def like(self, document_id: str) -> PagedRanking:
        if self._reader.scope:
            self._rows_of(document_id, self._reader.scope)
        return self._retriever.rank_similar(document_id, self.filter)

    def _rows_of(self, document_id: str, among: Condition | None) -> list[int]:
        """A document that does not meet the condition gets the same error as one that is absent."""
        own = self._reader.select(all_of([other_than(document_id).part, among]))
        if not (rows := [one.row for one in own if one.id == document_id]):
            raise NotFoundError(
                f"no document has the id {document_id!r}: search and export show ids"
            )
        return rows

    def _check_fields(self) -> None:
        from gistdex.query.fields import Fields
        from gistdex.query.where import parse_filter

        reader, ranking = self._reader, self._ranking
        if ranking.within:
            unsuggested = Fields(reader, AnyOf(()))
            self.filter = reader.scope = parse_filter(ranking.within, ranking.params, unsuggested)
        if ranking.where:
            own = parse_filter(ranking.where, ranking.params, Fields(reader))
            self.filter = all_of([self.filter, own])
        if ranking.boost:
            from gistdex.search.features import check_boosts

            check_boosts(reader, ranking.boost, Fields(reader, self.filter))

    def _parse(self, text: str) -> Query:
        syntax, all_words = self._ranking.syntax, self._ranking.all_words
        if not (syntax or all_words):
            return Query.plain(text)
        from gistdex.query.parser import parse_query

        return parse_query(
            text, self._forms, syntax=syntax, all_words=all_words, filter=self.filter
        )

    def _prepare(
        self, text: str, passages: bool = False, parse: Callable[[str], Query] | None = None
    ) -> _Prepared:
        """A query with no words lists what its filter and its exclusions let through."""
        check_query(text)
        rewritten = rewrite(self._forms, self.visible, self._ranking, text, parse or self._parse)
        query, weights, weighted = rewritten.query, rewritten.weights, rewritten.analysed
        counts, supporting = weighted.counts, weighted.supporting
        if added := rewritten.added:
            counts = self._reader.statistics(added).terms | counts
            supporting = supporting.intersection(weights)  # A rule may have replaced some.
            weights = {term: added[term] for term in added if term in counts} | weights
        statistics = Statistics(*self._reader.totals[:3], counts)
        terms = list(filterfalse(supporting.__contains__, weights))
        constraints = all_of([self.filter, query.condition]) if query.condition else self.filter
        listing = bool(query.prefixes or query.has_unscored_constraint) or not query.text.strip()
        keywords = None if listing else weighted.matches(terms)
        plan = Plan(
            rewritten.terms,
            weights,
            statistics,
            supporting,
            weighted.pooled,
            constraints,
            listing,
            passages,
        )
        prepared = _Prepared(plan, terms, keywords, constraints, rewritten)
        # Where no hit comes by meaning, the parts of a word are no hit by themselves.
        if weighted.together and (self.keyword_weight == 1 or not rewritten.terms):
            plan.condition = prepared.matches
        if query.verbatim and not passages:
            plan.also = query.verbatim
        if query.bare and self._reader.analyzer.terms(query.bare):
            bare = self._prepare(query.bare, parse=Query.plain)
            return prepared._replace(keywords=bare.keywords)
        return prepared

    def _rank(
        self, prepared: _Prepared, *, exhaustive: bool = False, deep: bool = False
    ) -> PagedRanking:
        checkpoint()
        plan, rewritten, ranking = prepared.plan, prepared.rewritten, self._ranking
        assert rewritten
        meant, text = rewritten.terms + rewritten.also_meant, rewritten.query.text
        paged = self._retriever.rank(plan, meant, text, exhaustive=exhaustive, deep=deep)
        paged.alterations = rewritten.alterations
        if rewritten.query.verbatim and not plan.passages:
            paged.scores = partial(_promoted, paged.scores, frozenset(rewritten.query.verbatim))
        if ranking.reranks and text.strip():
            from gistdex.search.rerank import reranked

            highlighter = Highlighter(prepared.terms, plan.statistics, self._reader.analyzer)
            paged.rerank = partial(reranked, self._reader, ranking.rerank_model, text, highlighter)
        return paged

    def _results(
        self,
        prepared: _Prepared,
        hits: Iterable[Ranked],
        k: int,
        offset: int,
        *,
        is_sorted: bool = False,
    ) -> Results:
        reader, (plan, terms, keywords, constraints, rewritten) = self._reader, prepared
        start, stop = _bounds(plan, k, offset)
        count = max(stop, JUDGED_HITS)
        ranked = hits.first(count) if isinstance(hits, PagedRanking) else list(islice(hits, count))
        rows = list(map(_ROW, ranked[start:stop]))
        stored, summary = reader.page(rows, keywords, constraints, self.filter, plan.weights)
        leading = None if is_sorted else ranked[:JUDGED_HITS]
        page, documents, wanted = ranked[start:stop], reader.in_order(rows, stored), SINGLE_WORDS
        matching = self._matching_among(page, keywords)
        coverage = Coverage(summary, plan.statistics, terms, matching, rewritten, leading)
        if rewritten and (rewritten.query.phrases or rewritten.analysed.identifiers):
            wanted = Wanted(
                rewritten.query.text, rewritten.query.phrases, rewritten.analysed.identifiers
            )
        highlighter = Highlighter(terms, plan.statistics, reader.analyzer, reader.learned, wanted)
        if wanted is not SINGLE_WORDS and wanted.decides_the_passage and not plan.passages:
            page = list(map(highlighter.led_by_wanted, page, documents))
        shown = Hit._of_page(page, documents, highlighter, coverage)
        if not rewritten:
            return Results(shown, coverage=coverage, offset=offset)
        notices = rewritten.query.notices
        if not ranked and self._ranking.where and not reader.count([self.filter])[0]:
            notices += ("no document passes the filter: = is exact, and like ignores letter case",)
        elif not ranked and rewritten.query.phrases:
            notices += ("a hit must have what is in quotes word for word: try it without them",)
        return Results(
            shown,
            rewritten.alterations,
            rewritten.corrected,
            notices=notices,
            excluded=rewritten.query.excluded,
            coverage=coverage,
            offset=offset,
        )

    def _matching_among(self, page: list[Ranked], keywords: Condition | None) -> Matching | None:
        """What makes these hits matches. Their terms do not show if a word's parts are together."""
        if not isinstance(keywords, AnyOf):
            return Matching(keywords.terms) if isinstance(keywords, OneOf) else None
        terms = cast(OneOf, keywords.parts[0]).terms
        if not (rows := frozenset(hit.row for hit in page if terms.isdisjoint(hit.terms))):
            return Matching(terms)
        found = self._reader.select(all_of([AtRows(rows), keywords]))
        return Matching(terms, frozenset(one.id for one in found))


def _promoted(score: Scorer, rows: frozenset[int], candidates: Candidates) -> "array[float]":
    """Scores run from about 0 to 1, so these rows take the upper half of that range."""
    scored = zip(score(candidates), candidates.rows, strict=True)
    return array("d", [(own + 1) / 2 if row in rows else own / 2 for own, row in scored])


def ranked_page(paged: PagedRanking, k: int, offset: int = 0) -> list[Ranked]:
    start, stop = _bounds(paged.plan, k, offset)
    return paged.first(stop)[start:]


def _bounds(plan: Plan, k: int, offset: int) -> tuple[int, int]:
    if not (hasattr(k, "__index__") and hasattr(offset, "__index__")) or k < 0 or offset < 0:
        raise UsageError(
            f"k and offset are whole numbers and never negative, unlike {k!r} and {offset!r}"
        )
    most = plan.statistics.passages
    return min(offset, most), min(offset + k, most)
