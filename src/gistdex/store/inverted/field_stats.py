"""Which fields the documents have, and how often each value occurs."""

from collections import Counter
from collections.abc import Iterable

from gistdex.store.inverted.match_set import MatchSet
from gistdex.store.postings.index import KeywordIndex
from gistdex.store.snapshot import Snapshot
from gistdex.text.values import (
    BOOLEAN,
    DATE,
    NUMBER,
    OBJECT,
    PRESENT,
    TEXT,
    path_key,
)

SCALARS = frozenset([NUMBER, DATE, TEXT, BOOLEAN])
# Objects that are keyed by ids have a field for each. Only the commonest are listed.
_MOST_FIELDS = 10_000


def kinds_at(snapshot: Snapshot, path: str) -> frozenset[str]:
    """Deleted documents count until the index is compacted."""
    stem, terms = PRESENT + path_key(path), KeywordIndex.of(snapshot).field_terms
    return snapshot.remember(
        stem, lambda: frozenset(kind for kind in (*SCALARS, OBJECT) if any(terms(stem + kind)))
    )


def kinds_by_path(snapshot: Snapshot) -> dict[str, frozenset[str]]:
    def compute() -> dict[str, frozenset[str]]:
        kinds: dict[str, frozenset[str]] = {}
        for term, _ in _commonest(KeywordIndex.of(snapshot).field_terms(PRESENT), _MOST_FIELDS):
            path = bytes.fromhex(term[len(PRESENT) : -1]).decode()
            kinds[path] = kinds.get(path, frozenset()) | {term[-1]}
        return kinds

    return snapshot.remember("fields", compute)


def count_values(snapshot: Snapshot, matches: MatchSet, path: str, limit: int) -> dict[str, int]:
    """At least the `limit` commonest terms of a field among the matches."""
    return {
        term: count
        for kind in kinds_at(snapshot, path) & SCALARS
        for term, count in _commonest(matches.field_terms(path_key(path) + kind), limit)
    }


def _commonest(counted: Iterable[tuple[str, int]], limit: int) -> list[tuple[str, int]]:
    """The terms come in order, and ties stay so."""
    totals = Counter[str]()
    for term, count in counted:
        totals[term] = totals.get(term, 0) + count
    return totals.most_common(limit)
