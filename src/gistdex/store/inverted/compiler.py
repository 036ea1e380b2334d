"""From a condition to a tantivy query. What tantivy cannot decide becomes a list of rows."""

from collections.abc import Sequence

import numpy as np
from tantivy import Query

from gistdex.arrays import chunks
from gistdex.deadline import checkpoint
from gistdex.store.condition_evaluator import ConditionEvaluator
from gistdex.store.conditions import AttributeText, FieldText, Near, OneOf, Phrase, Prefix, Within
from gistdex.store.inverted import queries
from gistdex.store.inverted.field_terms import DATE, TEXT, is_cut, path_key, value_of, values_at
from gistdex.store.snapshot import Snapshot
from gistdex.store.sqlite.token_store import Analyses
from gistdex.store.text_predicates import Equals, canonical_forms
from gistdex.text.terms import FIELD, kind_of


class QueryCompiler(ConditionEvaluator[Query]):
    """Reads a field's values once, however many of a condition's leaves test them."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._attributes: dict[str, list[tuple[int, str]]] = {}
        self._texts: dict[str, tuple[list[tuple[str, str]], list[tuple[int, str]]]] = {}

    def _every(self, parts: Sequence[Query], but: Sequence[Query]) -> Query:
        return queries.every(parts, but)

    def _some(self, parts: Sequence[Query]) -> Query:
        return queries.some(parts)

    def _one_of(self, leaf: OneOf) -> Query:
        return queries.one_of("fields", leaf.terms)

    def _within(self, leaf: Within) -> Query:
        return queries.within(leaf.stem, leaf.low, leaf.high)

    def _prefix(self, leaf: Prefix) -> Query:
        ids = self._snapshot.lexicon.ids_starting(leaf.start)
        return queries.one_of(queries.text_field(leaf.in_title), map(queries.token, ids))

    def _phrase(self, leaf: Phrase) -> Query:
        ids = self._ids(leaf.terms)
        return queries.phrase(ids, leaf.in_title) if ids else Query.empty_query()

    def _near(self, leaf: Near) -> Query:
        """tantivy's slop is exact only for two terms. Of more, it finds what is worth checking."""
        if not (ids := self._ids(leaf.terms)):
            return Query.empty_query()
        reach = leaf.slack + len(ids) - 2
        pairs = queries.every([queries.pair(ids[0], i, reach, leaf.in_title) for i in ids[1:]])
        if len(ids) == 2:
            return pairs
        rows: list[int] = []
        for analyses in map(self._snapshot.rows.analyses, chunks(self._rows_of(pairs))):
            checkpoint()
            rows += _rows_with_near(analyses, leaf, ids).tolist()
        return queries.one_of("row", rows)

    def _field_text(self, leaf: FieldText) -> Query:
        if leaf.path not in self._texts:
            self._texts[leaf.path] = self._read_texts(leaf.path)
        (by_term, by_row), holds = self._texts[leaf.path], leaf.predicate.holds
        terms = queries.one_of("fields", [term for term, text in by_term if holds(text)])
        rows = {row for row, text in by_row if holds(text)}
        return queries.some([terms, queries.one_of("row", rows)]) if rows else terms

    def _attribute_text(self, leaf: AttributeText) -> Query:
        rows, predicate = self._snapshot.rows, leaf.predicate
        if leaf.name == "id" and isinstance(predicate, Equals):
            ids = (form for id in predicate.values for form in canonical_forms(id))
            return queries.one_of("row", set(filter(None, map(rows.find, ids))))
        if leaf.name not in self._attributes:
            live = rows.live()
            values = rows.ids(live) if leaf.name == "id" else rows.titles(live)
            self._attributes[leaf.name] = list(zip(live.tolist(), values, strict=True))
        passing = [row for row, text in self._attributes[leaf.name] if predicate.holds(text)]
        return queries.one_of("row", passing)

    def _read_texts(self, path: str) -> tuple[list[tuple[str, str]], list[tuple[int, str]]]:
        """A field's texts by term, and by row those that are too long for a term to hold."""
        by_term, cut = [], []
        for kind in TEXT, DATE:
            stem = path_key(path) + kind
            for term, _ in self._snapshot.keywords.field_terms(stem):
                if is_cut(key := term[len(stem) :]):
                    cut.append(term)
                else:
                    by_term.append((term, str(value_of(kind, key))))
        if not cut:
            return by_term, []
        rows = self._rows_of(queries.one_of("fields", cut))
        described = zip(rows.tolist(), self._snapshot.rows.labels_and_fields(rows), strict=True)
        values = ((row, value) for row, both in described for value in values_at(*both, path))
        return by_term, [(row, value) for row, value in values if isinstance(value, str)]

    def _ids(self, terms: Sequence[str]) -> list[int]:
        """Empty if the index lacks any of the terms."""
        known = self._snapshot.lexicon.look_up(terms)
        return [known[term].id for term in terms] if known.keys() >= set(terms) else []

    def _rows_of(self, query: Query) -> np.ndarray:
        return np.flatnonzero(self._snapshot.keywords.mask(query, self._snapshot.totals.last_row))


def _rows_with_near(analyses: Analyses, near: Near, ids: Sequence[int]) -> np.ndarray:
    """`Near.holds`, for many documents at once."""
    is_field = kind_of(near.terms[0]) == FIELD
    tokens, offsets, title_lengths = analyses.field_words if is_field else analyses.sequence
    places = np.flatnonzero(np.isin(tokens, ids))
    owners = offsets.searchsorted(places, "right") - 1
    in_text = places >= offsets[owners] + title_lengths[owners]
    found, steps = tokens[places], np.arange(len(places))
    # For each occurrence, the one that starts the shortest window up to it with every term.
    first = steps
    for term in ids:
        first = np.minimum(first, np.maximum.accumulate(np.where(found == term, steps, -1)))
    places = places + in_text  # A gap lies between the title and the text.
    holds = (first >= 0) & (owners[first] == owners)
    holds &= places - places[first] < len(ids) + near.slack
    return analyses.rows[np.unique(owners[holds & ~in_text if near.in_title else holds])]
