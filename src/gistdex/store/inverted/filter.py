"""The documents that meet a condition."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from tantivy import Query

from gistdex.arrays import chunks
from gistdex.codes.scorer import CodeScorer
from gistdex.store.condition_evaluator import ConditionEvaluator
from gistdex.store.conditions import (
    Condition,
    Near,
    OneOf,
    Phrase,
    Prefix,
    Within,
    with_ranges_joined,
)
from gistdex.store.inverted import queries
from gistdex.store.keys import row_of
from gistdex.store.snapshot import Snapshot
from gistdex.store.vectors.code_store import Bitmaps, CodeStore

# Below this share of the codes, scoring them one by one beats a scan that skips the rest.
_FEW_CODES = 1 / 40
_FEW_ROWS = 200


class FilterBitmap:
    """Remembered for as long as the index stays as it is, so it holds no connection."""

    def __init__(self, snapshot: Snapshot, condition: Condition) -> None:
        self.query, self._keywords = compiled(snapshot, condition), snapshot.keywords
        self.mask = self._keywords.mask(self.query, snapshot.totals.last_row)
        """By row."""
        self.count = int(np.count_nonzero(self.mask))
        self._simplify(snapshot, condition)
        self._positions: np.ndarray | None = None
        self._bitmaps: Bitmaps | None = None

    @cached_property
    def rows(self) -> np.ndarray:
        return np.flatnonzero(self.mask)

    def _simplify(self, snapshot: Snapshot, condition: Condition) -> None:
        """tantivy reads a range's postings whole for every search, so find a cheaper equivalent."""
        if self.count <= _FEW_ROWS:
            self.query = queries.some([queries.one_of("row", [r]) for r in self.rows.tolist()])
        elif (joined := with_ranges_joined(condition)) != condition:
            # It can only be narrower, where a list has one value above a range and one below.
            query = compiled(snapshot, joined)
            if self._keywords.count(query) == self.count:
                self.query = query

    def top_by_keyword(self, weights: dict[int, float], depth: int) -> np.ndarray:
        return self._keywords.top_among(weights, depth, self.query, self.mask, self.count)

    def top_by_code(self, code_store: CodeStore, scorer: CodeScorer, depth: int) -> np.ndarray:
        """Passage keys."""
        if self.count > _FEW_CODES * len(code_store.keys):
            if self._bitmaps is None:
                self._bitmaps = code_store.bitmaps(self.mask[row_of(code_store.keys)])
            return code_store.top(scorer, depth, self._bitmaps)
        if self._positions is None:
            self._positions = code_store.positions(self.rows)[0]
        positions = self._positions
        if len(positions) > depth:
            parts = chunks(positions)
            scores = np.concatenate([scorer.score(code_store.codes.take(p, axis=0)) for p in parts])
            positions = positions[scores >= np.partition(scores, -depth)[-depth]]
        return code_store.keys[positions]


def filter_bitmap(snapshot: Snapshot, condition: Condition) -> FilterBitmap:
    return snapshot.remember(condition, lambda: FilterBitmap(snapshot, condition))


def compiled(snapshot: Snapshot, condition: Condition) -> Query:
    return _QueryCompiler(snapshot).evaluate(condition)


class _QueryCompiler(ConditionEvaluator[Query]):
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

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
        ids = self._ids(leaf.terms)
        return _near(self._snapshot, leaf, ids) if ids else Query.empty_query()

    def _ids(self, terms: Sequence[str]) -> list[int]:
        """Empty if the index lacks any of the terms."""
        known = [self._snapshot.lexicon.get(term) for term in terms]
        return [] if None in known else [term.id for term in known if term]


def _near(snapshot: Snapshot, near: Near, ids: list[int]) -> Query:
    """tantivy's slop is exact only for two terms. Of more, it finds what is worth checking."""
    reach = near.slack + len(ids) - 2
    pairs = queries.every([queries.pair(ids[0], i, reach, near.in_title) for i in ids[1:]])
    if len(ids) == 2:
        return pairs
    rows = []
    possible = np.flatnonzero(snapshot.keywords.mask(pairs, snapshot.totals.last_row))
    for analyses in map(snapshot.rows.analyses, chunks(possible)):
        for i, row in enumerate(analyses.rows.tolist()):
            tokens = analyses.tokens[analyses.offsets[i] : analyses.offsets[i + 1]].tolist()
            title, text = tokens[: analyses.title_lengths[i]], tokens[analyses.title_lengths[i] :]
            if near.holds(title if near.in_title else [*title, None, *text], ids):
                rows.append(row)
    return queries.one_of("row", rows)
