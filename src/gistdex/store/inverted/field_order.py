"""A query's matches in the order of a field's values.

The field's terms sort as its values do, so they tell which few documents come first.
"""

from collections.abc import Iterator, Set
from heapq import nsmallest
from itertools import groupby, islice
from operator import attrgetter
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from gistdex.engine.conditions import Attribute
from gistdex.store.inverted.field_stats import SCALARS, kinds_at
from gistdex.store.inverted.match_set import MatchSet
from gistdex.store.keys import passage_key
from gistdex.store.snapshot import Snapshot
from gistdex.text.values import (
    DATE,
    NUMBER,
    kind_and_key,
    path_key,
    sort_key,
    split_term,
    values_at,
)


class Column(NamedTuple):
    """What to sort or collapse by."""

    path: str
    attribute: Attribute | None = None
    """Given where the path means the document's id or title."""


class Order(NamedTuple):
    column: Column
    descending: bool = False


class Placed(NamedTuple):
    value: str
    """Sorts as the field's value does. Empty where the document has none."""
    id: str
    key: int
    """That of the document's first passage."""


def first_in_order(placed: list[Placed], order: Order, limit: int) -> list[Placed]:
    """Documents with no value come last, in either direction. Ties break by id."""
    ordered = sorted(placed, key=attrgetter("id"))
    ordered.sort(key=attrgetter("value"), reverse=order.descending)
    ordered.sort(key=lambda one: not one.value)
    return ordered[:limit]


def sorted_matches(snapshot: Snapshot, matches: MatchSet, order: Order, limit: int) -> list[Placed]:
    """The first `limit`. A list counts as whichever of its items comes first."""
    if order.column.attribute or matches.count() <= limit:
        return first_in_order(_read(snapshot, matches.rows(), order), order, limit)

    # `earlier` are fewer than the limit. Those with the next value can be any number.
    earlier: list[str] = []
    counted, last_value, last_terms = 0, "", None
    for value, group in groupby(_terms_in_order(snapshot, matches, order), _value_of):
        terms, counts = zip(*group, strict=True)
        counted += sum(counts)
        # A document with a list has been counted for each item.
        if counted >= limit and (counted := len(matches.rows([*earlier, *terms]))) >= limit:
            last_value, last_terms = value, terms
            break
        earlier += terms
    rows = matches.rows(earlier)
    tied = np.setdiff1d(matches.rows(last_terms), rows, assume_unique=True)
    by_id = zip(snapshot.rows.ids(tied), passage_key(tied).tolist(), strict=True)
    last = nsmallest(limit - len(rows), by_id)
    placed = [*_read(snapshot, rows, order), *(Placed(last_value, *one) for one in last)]
    return first_in_order(placed, order, limit)


def column_values(snapshot: Snapshot, column: Column, rows: np.ndarray) -> list[list[str]]:
    """Each document's values as field terms. An id or a title is as it is."""
    if column.attribute:
        return [[text] if text else [] for text in _attributes(snapshot, column.attribute, rows)]
    stem = path_key(column.path)
    return [
        [stem + "".join(kind_and_key(v)) for v in values_at(*described, column.path) if v != ""]
        for described in snapshot.rows.labels_and_fields(rows)
    ]


def extreme_terms(snapshot: Snapshot, matches: MatchSet, path: str) -> list[str]:
    """The terms of the least and the greatest number or date among the matches, if any."""
    ends = [
        _terms_in_order(snapshot, matches, Order(Column(path), end), {NUMBER, DATE})
        for end in (False, True)
    ]
    return [term for terms in ends for term, _ in islice(terms, 1)]


def _terms_in_order(
    snapshot: Snapshot, matches: MatchSet, order: Order, kinds: Set[str] = SCALARS
) -> Iterator[tuple[str, int]]:
    """The field's terms among the matches, with their counts."""
    stem, descending = path_key(order.column.path), order.descending
    for kind in sorted(kinds_at(snapshot, order.column.path) & kinds, reverse=descending):
        yield from matches.field_terms(stem + kind, descending=descending)


def _value_of(counted: tuple[str, int]) -> str:
    return sort_key(*split_term(counted[0])[1:])


def _read(snapshot: Snapshot, rows: np.ndarray, order: Order) -> list[Placed]:
    (path, attribute), first = order.column, max if order.descending else min
    if attribute:
        values = _attributes(snapshot, attribute, rows)
    else:
        values = [
            first((sort_key(*kind_and_key(v)) for v in values_at(*described, path)), default="")
            for described in snapshot.rows.labels_and_fields(rows)
        ]
    return list(map(Placed, values, snapshot.rows.ids(rows), passage_key(rows).tolist()))


def _attributes(snapshot: Snapshot, name: Attribute, rows: np.ndarray) -> list[str]:
    texts = snapshot.rows.ids(rows) if name == "id" else snapshot.rows.titles(rows)
    return [normalize("NFC", text) for text in texts]
