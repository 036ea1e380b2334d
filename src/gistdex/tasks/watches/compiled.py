"""What a watch looks for, in the terms of one index and its model."""

from collections import Counter
from collections.abc import Iterator, Sequence
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from gistdex.engine.conditions import AllOf, AnyOf, Condition, Near, Phrase, all_of
from gistdex.query.fields import Fields
from gistdex.query.options import Ranking
from gistdex.query.parsed import Query
from gistdex.query.parser import parse_query
from gistdex.query.where import parse_filter
from gistdex.retrieval.ranking.idf import bm25_idf
from gistdex.retrieval.reader import IndexReader
from gistdex.tasks.watches.watch import Watch

_TERMS_OF_EXAMPLES = 32


class CompiledWatch(NamedTuple):
    terms: Sequence[str]
    """With repeats, and with those that the index lacks."""
    query_length: int
    """How many distinct terms its query has, those of its examples aside."""
    vector: np.ndarray | None
    condition: Condition | None
    exact: bool
    """Whether the condition says it all: there is no bare word beside it."""
    unindexed: float
    """The share of the terms' idf that no indexed document has."""
    unlearned: float
    """The share of it that the model does not know."""


def compile_watch(watch: Watch, reader: IndexReader, ranking: Ranking) -> CompiledWatch:
    """Spelling is not corrected: a word that no document has had yet is well worth watching."""
    read = parse_query if watch.syntax else Query.plain
    query = read(watch.query, reader, all_words=ranking.all_words)
    typed = reader.analyzer.terms(query.text)
    terms = [*typed, *Counter(watch.example_terms).elements()]
    statistics = reader.statistics(terms)
    held = statistics.terms
    df = np.array([held[term].df if term in held else 0 for term in terms])
    idf = bm25_idf(df, statistics.documents)
    shares = idf / idf.sum()

    vector, unlearned = None, 1.0
    if reader.learned and ranking.mode != "keyword" and terms:
        encoder = reader.learned.encoder
        words = [held[term].word for term in watch.example_terms if term in held]
        vector = encoder.encode_query(terms, " ".join([query.text, *words]).strip())
        if vector is not None:
            unknown = encoder.vocabulary.columns(terms) < 0
            # A model that knows none of the terms and still answers has read the text itself.
            unlearned = 0.0 if unknown.all() else float(shares[unknown].sum())

    where = parse_filter(watch.where or "", None, Fields(reader, strict=False))
    exact = set(terms) <= set(_demanded(query.condition))
    condition = all_of([where, query.condition])
    unindexed = float(shares[df == 0].sum())
    return CompiledWatch(terms, len(set(typed)), vector, condition, exact, unindexed, unlearned)


def top_tfidf_terms(reader: IndexReader, ids: Sequence[str]) -> dict[str, int]:
    """The terms with the most TF-IDF weight in these documents, and their mean counts."""
    counts = Counter(term for id in ids for term in reader.example(id)[0])
    statistics = reader.statistics(counts)
    weights = {
        name: counts[name] * float(bm25_idf(np.array(term.df), statistics.documents))
        for name, term in sorted(statistics.terms.items())
    }
    best = nlargest(_TERMS_OF_EXAMPLES, weights, key=weights.__getitem__)
    return {term: -(-counts[term] // len(ids)) for term in best}


def _demanded(condition: Condition | None) -> Iterator[str]:
    if isinstance(condition, AllOf | AnyOf):
        for part in condition.parts:
            yield from _demanded(part)
    elif isinstance(condition, Phrase | Near):
        yield from condition.terms
