"""Which documents of a batch meet a condition, with no index to ask."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile

import numpy as np

from gistdex.document import Document
from gistdex.engine.conditions import (
    AttributeText,
    Condition,
    FieldText,
    Near,
    OneOf,
    Phrase,
    Prefix,
    Within,
)
from gistdex.store.condition_evaluator import ConditionEvaluator
from gistdex.store.snapshot import Snapshot
from gistdex.text.analyzer import DocumentTerms
from gistdex.text.folding import fold_accents
from gistdex.text.values import field_terms, values_at


class MemoryIndex(ConditionEvaluator[set[int]]):
    """Gives the answers that the index would, if it held the documents."""

    def __init__(self, documents: Sequence[Document], shards: Sequence[Snapshot]) -> None:
        self._documents, self._shards, self._snapshot = documents, shards, shards[0]
        self._everything = set(range(len(documents)))

    def mask(self, condition: Condition) -> np.ndarray:
        mask = np.zeros(len(self._documents), bool)
        mask[list(self.evaluate(condition))] = True
        return mask

    def _every(self, parts: Iterable[set[int]], but: Iterable[set[int]]) -> set[int]:
        return self._everything.intersection(*parts).difference(*but)

    def _some(self, parts: Iterable[set[int]]) -> set[int]:
        return set().union(*parts)

    def _one_of(self, leaf: OneOf) -> set[int]:
        return self._fields.any_of(leaf.terms)

    def _within(self, leaf: Within) -> set[int]:
        terms = self._fields.between(leaf.stem + leaf.low, leaf.stem + leaf.high)
        return self._fields.any_of(terms)

    def _prefix(self, leaf: Prefix) -> set[int]:
        postings = self._in_titles if leaf.in_title else self._anywhere
        return postings.any_of(self._terms_starting(leaf.start))

    def _phrase(self, leaf: Phrase) -> set[int]:
        wanted = f" {' '.join(leaf.terms)} "
        return {place for place, terms in self._holding(leaf) if wanted in f" {' '.join(terms)} "}

    def _near(self, leaf: Near) -> set[int]:
        return {place for place, terms in self._holding(leaf) if leaf.holds(terms, leaf.terms)}

    def _field_text(self, leaf: FieldText) -> set[int]:
        return {
            place
            for place, document in enumerate(self._documents)
            for value in values_at(document.labels, document.fields, leaf.path)
            if isinstance(value, str) and leaf.predicate.holds(value)
        }

    def _attribute_text(self, leaf: AttributeText) -> set[int]:
        values = (getattr(document, leaf.name) for document in self._documents)
        return {place for place, value in enumerate(values) if leaf.predicate.holds(value)}

    def _holding(self, leaf: Phrase | Near) -> Iterator[tuple[int, list[str]]]:
        """The documents that have all of the leaf's terms, each with its own terms in order."""
        for place in self._everything.intersection(*map(self._anywhere.of, leaf.terms)):
            title, body = self._terms[place]
            yield place, title if leaf.in_title else body

    def _terms_starting(self, start: str) -> set[str]:
        """A word that starts so brings its term, and with that the term's other words."""
        indexed = (term for shard in self._shards for term in _indexed_terms(shard, start))
        spelled = map(self._snapshot.analyzer.term, self._words.starting(start))
        return {*indexed, *self._anywhere.starting(fold_accents(start)), *spelled}

    @cached_property
    def _terms(self) -> list[DocumentTerms]:
        return list(map(self._snapshot.analyzer.document_terms, self._documents))

    @cached_property
    def _anywhere(self) -> "_Postings":
        return _Postings(set(body) for _, body in self._terms)

    @cached_property
    def _in_titles(self) -> "_Postings":
        return _Postings(title for title, _ in self._terms)

    @cached_property
    def _words(self) -> "_Postings":
        chunks = {chunk for d in self._documents for chunk in f"{d.title} {d.text}".split()}
        return _Postings(map(self._snapshot.analyzer.words, chunks))

    @cached_property
    def _fields(self) -> "_Postings":
        return _Postings(field_terms(d.labels, d.fields) for d in self._documents)


def _indexed_terms(snapshot: Snapshot, start: str) -> Sequence[str]:
    return snapshot.remember(
        ("terms starting", start),
        lambda: snapshot.lexicon.terms(np.array(snapshot.lexicon.ids_starting(start), int)),
    )


class _Postings:
    def __init__(self, documents: Iterable[Iterable[str]]) -> None:
        self._places: dict[str, list[int]] = defaultdict(list)
        for place, terms in enumerate(documents):
            for term in terms:
                self._places[term].append(place)

    def of(self, term: str) -> Sequence[int]:
        return self._places.get(term, ())

    def any_of(self, terms: Iterable[str]) -> set[int]:
        return set().union(*map(self.of, terms))

    def between(self, low: str, high: str) -> list[str]:
        return self._sorted[bisect_left(self._sorted, low) : bisect_left(self._sorted, high)]

    def starting(self, start: str) -> Iterable[str]:
        later = self._sorted[bisect_left(self._sorted, start) :]
        return takewhile(lambda term: term.startswith(start), later)

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self._places)
