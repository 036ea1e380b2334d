"""From a condition to the mask of the rows that meet it."""

from collections.abc import Iterable, Sequence

import numpy as np

from gistdex.engine.conditions import (
    AnyOf,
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
from gistdex.store.postings.index import KeywordIndex
from gistdex.store.snapshot import Snapshot
from gistdex.store.text_predicates import Equals, canonical_forms
from gistdex.text.values import DATE, TEXT, is_cut, path_key, value_of, values_at


class MaskEvaluator(ConditionEvaluator[np.ndarray]):
    """Reads a field's values once, however many of a condition's leaves test them."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._index = snapshot, KeywordIndex.of(snapshot)
        self._attributes: dict[str, list[tuple[int, str]]] = {}
        self._texts: dict[str, tuple[list[tuple[str, str]], list[tuple[int, str]]]] = {}

    def evaluate(self, condition: Condition) -> np.ndarray:
        """The forms of a word are read together."""
        parts = condition.parts if isinstance(condition, AnyOf) else ()
        words = [p.terms[0] for p in parts if isinstance(p, Phrase) and p == Phrase(p.terms[:1])]
        if not words or len(words) < len(parts):
            return super().evaluate(condition)
        return self._index.with_any([t.id for t in self._snapshot.lexicon.look_up(words).values()])

    def _every(self, parts: Iterable[np.ndarray], but: Iterable[np.ndarray]) -> np.ndarray:
        mask = self._index.live.copy()
        for part in parts:
            mask &= part
        for part in but:
            mask &= ~part
        return mask

    def _some(self, parts: Iterable[np.ndarray]) -> np.ndarray:
        mask = np.zeros_like(self._index.live)
        for part in parts:
            mask |= part
        return mask

    def _one_of(self, leaf: OneOf) -> np.ndarray:
        return self._index.with_field_terms(leaf.terms)

    def _within(self, leaf: Within) -> np.ndarray:
        low, high = leaf.stem + leaf.low, leaf.stem + leaf.high
        return self._index.mask(lambda segment: segment.fields.between(low, high))

    def _prefix(self, leaf: Prefix) -> np.ndarray:
        return self._index.with_any(self._snapshot.lexicon.ids_starting(leaf.start), leaf.in_title)

    def _phrase(self, leaf: Phrase) -> np.ndarray:
        if len(ids := self._ids(leaf.terms)) < 2:
            return self._index.with_any(ids, leaf.in_title)
        return self._index.mask(lambda segment: segment.with_phrase(ids, leaf.in_title))

    def _near(self, leaf: Near) -> np.ndarray:
        if len(ids := self._ids(leaf.terms)) < 2:
            return self._index.with_any(ids, leaf.in_title)
        return self._index.mask(lambda segment: segment.with_near(ids, leaf.slack, leaf.in_title))

    def _field_text(self, leaf: FieldText) -> np.ndarray:
        if leaf.path not in self._texts:
            self._texts[leaf.path] = self._read_texts(leaf.path)
        (by_term, by_row), holds = self._texts[leaf.path], leaf.predicate.holds
        mask = self._index.with_field_terms(term for term, text in by_term if holds(text))
        return mask | self._of_rows(row for row, text in by_row if holds(text))

    def _attribute_text(self, leaf: AttributeText) -> np.ndarray:
        rows, predicate = self._snapshot.rows, leaf.predicate
        if leaf.name == "id" and isinstance(predicate, Equals):
            ids = (form for id in predicate.values for form in canonical_forms(id))
            return self._of_rows(filter(None, map(rows.find, ids)))
        if leaf.name not in self._attributes:
            live = rows.live()
            values = rows.ids(live) if leaf.name == "id" else rows.titles(live)
            self._attributes[leaf.name] = list(zip(live.tolist(), values, strict=True))
        return self._of_rows(r for r, text in self._attributes[leaf.name] if predicate.holds(text))

    def _read_texts(self, path: str) -> tuple[list[tuple[str, str]], list[tuple[int, str]]]:
        """A field's texts by term, and by row those that are too long for a term to hold."""
        by_term, cut = [], []
        for kind in TEXT, DATE:
            stem = path_key(path) + kind
            for term in dict(self._index.field_terms(stem)):
                if is_cut(key := term[len(stem) :]):
                    cut.append(term)
                else:
                    by_term.append((term, str(value_of(kind, key))))
        if not cut:
            return by_term, []
        rows = np.flatnonzero(self._index.with_field_terms(cut))
        described = zip(rows.tolist(), self._snapshot.rows.labels_and_fields(rows), strict=True)
        values = ((row, value) for row, both in described for value in values_at(*both, path))
        return by_term, [(row, value) for row, value in values if isinstance(value, str)]

    def _ids(self, terms: Sequence[str]) -> list[int]:
        """Empty if the index lacks any of the terms."""
        known = self._snapshot.lexicon.look_up(terms)
        return [known[term].id for term in terms] if known.keys() >= set(terms) else []

    def _of_rows(self, rows: Iterable[int]) -> np.ndarray:
        mask = np.zeros_like(self._index.live)
        mask[list(rows)] = True
        return mask
