"""What a watch looks for, in the terms of one index and its model."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from gistdex.engine.conditions import AllOf, AnyOf, Condition, Near, Phrase, all_of
from gistdex.engine.plan import Counts, Plan, Statistics
from gistdex.query.fields import Fields
from gistdex.query.forms import Forms, Split
from gistdex.query.lexicon import Lexicon
from gistdex.query.options import Ranking
from gistdex.query.parsed import Query
from gistdex.query.parser import parse_query
from gistdex.query.weighting import WeightedQuery
from gistdex.query.where import parse_filter
from gistdex.store.reader import Reader
from gistdex.tasks.watches.watch import Watch
from gistdex.text.fields import ID
from gistdex.text.terms import SPELLING, field_term, function_term, kind_of, variant_term
from gistdex.text.values import TEXT
from gistdex.text.words import Language

_TERMS_OF_EXAMPLES, _MOST_FIELDS = 32, 20
_USUAL_LENGTH = 100
"""Stands in for the mean length while the index is empty."""


class CompiledWatch(NamedTuple):
    terms: Sequence[str]
    """The terms of its query and examples, with repeats, and with those that the index lacks."""
    query_length: int
    """How many distinct terms its query has, those of its examples aside."""
    plan: Plan
    """The plan that a search would make, without its condition."""
    condition: Condition | None
    exact: bool
    """Whether the condition says it all: there is no bare word beside it."""
    unindexed: float
    """The share of the terms' idf that no indexed document has."""
    unlearned: float
    """The share of it that the model does not know."""


class _ExpectedForms(Forms):
    """Every word has its usual terms, as rare as any, even if no document has had them yet."""

    expects_documents = True

    def look_up(self, stems: list[str]) -> dict[str, Counts]:
        kinds, weight = Fields(self.reader).kinds_by_path(), self.reader.analyzer.fields.weight
        texts = [path for path in kinds if TEXT in kinds[path]]
        paths = [path for path in (ID, *texts) if weight(path)][:_MOST_FIELDS]
        expected = [
            term for stem in stems for term in (stem, variant_term(stem), function_term(stem))
        ]
        expected += [field_term(stem, path) for stem in stems for path in paths]
        return dict.fromkeys(expected, Counts(1, 1)) | super().look_up(stems)

    def split(self, token: str, language: Language) -> Split | None:
        return Forms(self.reader).split(token, language)


def compile_watch(watch: Watch, reader: Reader, ranking: Ranking) -> CompiledWatch:
    """Read a watch as a query. Spelling is not corrected, since a new word is worth watching."""
    forms = _ExpectedForms(reader)
    query = parse_query(watch.query, forms, syntax=watch.syntax, all_words=ranking.all_words)
    typed = reader.analyzer.terms(query.text)
    terms = [*typed, *Counter(watch.example_terms).elements()]
    held = reader.statistics(terms).terms
    df = np.array([held[term].df if term in held else 0 for term in terms])
    shares = _idf(df, reader) / _idf(df, reader).sum()
    vector, unlearned = None, 1.0
    if reader.learned and ranking.mode != "keyword" and terms:
        encoder = reader.learned.encoder
        words = Lexicon(reader).spelled(watch.example_terms).values()
        vector = reader.learned.encode_query(terms, " ".join([query.text, *words]).strip())
        if vector is not None:
            unknown = encoder.vocabulary.columns(terms) < 0
            # A model that knows none of the terms and still answers has read the text itself.
            unlearned = 0.0 if unknown.all() else float(shares[unknown].sum())

    where = parse_filter(watch.where or "", None, Fields(reader, strict=False))
    exact = set(terms) <= set(_demanded(query.condition))
    condition = all_of([where, query.condition])
    unindexed = float(shares[df == 0].sum())
    plan = _plan(query, watch.example_terms, forms)
    plan.vector = vector if vector is None else np.asarray(vector)
    return CompiledWatch(terms, len(set(typed)), plan, condition, exact, unindexed, unlearned)


def _plan(query: Query, examples: Mapping[str, int], forms: Forms) -> Plan:
    """A watch's plan. Unlike a search's, it does not favour the spelling that was typed."""
    weighted, totals = WeightedQuery(query, forms), forms.reader.totals
    weights = {
        term: weight for term, weight in weighted.weights.items() if kind_of(term) != SPELLING
    }
    pooled = {term: pool for term, pool in weighted.pooled.items() if term not in examples}
    supporting = frozenset(weights.keys() - weighted.roles.keys() - examples.keys())
    weights |= {term: weights.get(term, 0) + count for term, count in examples.items()}
    counts = dict.fromkeys(weights, Counts(1, 1)) | {**forms.reader.statistics(weights).terms}
    documents = max(totals.documents, 2)
    length = documents * _USUAL_LENGTH
    if totals.length:
        length = documents * totals.length // totals.documents
    statistics = Statistics(documents, max(totals.passages, 2), length, counts)
    return Plan(weighted.terms, weights, statistics, supporting, pooled)


def top_tfidf_terms(reader: Reader, ids: Sequence[str]) -> dict[str, int]:
    """The terms with the most TF-IDF weight in these documents, and their mean counts."""
    counts = Counter(reader.corpus(reader.require(ids)).passages.words())
    held = sorted(reader.statistics(counts).terms.items())
    weights = {name: counts[name] * float(_idf(np.array(df), reader)) for name, (df, _) in held}
    best = nlargest(_TERMS_OF_EXAMPLES, weights, key=weights.__getitem__)
    return {term: -(-counts[term] // len(ids)) for term in best}


def _idf(df: np.ndarray, reader: Reader) -> np.ndarray:
    return np.log((reader.totals.documents + 1) / (df + 0.5))


def _demanded(condition: Condition | None) -> Iterator[str]:
    if isinstance(condition, AllOf | AnyOf):
        for part in condition.parts:
            yield from _demanded(part)
    elif isinstance(condition, Phrase | Near):
        yield from condition.terms
