"""Other orders than the ranking's own: by a field, and with one hit for each value of a field."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from gistdex.deadline import checkpoint
from gistdex.engine.conditions import AttributeText, Condition, Not, OneOf
from gistdex.errors import UsageError
from gistdex.query.fields import Fields
from gistdex.retrieval.match_reader import Matching
from gistdex.retrieval.reader import IndexReader
from gistdex.search.paging import PagedRanking, Ranked
from gistdex.store.inverted.field_order import Column, Order
from gistdex.store.text_predicates import Equals
from gistdex.text.values import OBJECT

_DIRECTIONS = {"asc": False, "desc": True}
_FIRST_BATCH, _GREATEST_BATCH = 20, 130
_MOST_DROPPED = 700
"""After dropping this many hits, it is quicker to search again without their values."""


def parse_column(fields: Fields, name: str, option: str) -> Column:
    if not isinstance(name, str):
        raise UsageError(f"{option} takes the name of one field, not {name!r}")
    name = name.strip().strip("`")
    if attribute := fields.attribute(name):
        return Column(attribute, attribute)
    if fields.kinds(path := fields.path(name)) == {OBJECT}:
        raise UsageError(f"{path} holds fields of its own: {option} by one, as in {path}.NAME")
    return Column(path)


def parse_order(fields: Fields, sort: str) -> Order:
    """From ``FIELD``, ``FIELD:asc`` or ``FIELD:desc``."""
    if isinstance(sort, str) and ":" in sort and not fields.kinds(sort.strip("`")):
        name, _, direction = sort.rpartition(":")
        if (descending := _DIRECTIONS.get(direction.strip().lower())) is None:
            raise UsageError(f"sort takes FIELD, FIELD:asc or FIELD:desc, not {sort!r}")
        return Order(parse_column(fields, name, "sort"), descending)
    return Order(parse_column(fields, sort, "sort"))


def sorted_hits(
    reader: IndexReader, paged: PagedRanking, matching: Matching, order: Order, first: int
) -> Iterator[Ranked]:
    """All the matches, with the scores that the ranking gives them. `first` are read at once."""
    done, limit = 0, max(first, 1)
    while True:
        placed = reader.sorted_matches(matching, order, limit)
        yield from scored(reader, paged, [one.key for one in placed[done:]])
        if len(placed) < limit:
            return
        done, limit = limit, 8 * limit


def scored(reader: IndexReader, paged: PagedRanking, keys: list[int]) -> list[Ranked]:
    """These documents, in this order."""
    if not keys:
        return []
    found = reader.score(paged.plan, np.array(keys, np.int64))
    columns = found.keys, paged.scores(found), found.keyword, found.semantic, found.passages
    by_key = {
        hit.key: hit for hit in map(Ranked, found.ids, *(column.tolist() for column in columns))
    }
    return [by_key[key] for key in keys]


def collapsed(
    reader: IndexReader, column: Column, hits_among: Callable[[Condition | None], Iterator[Ranked]]
) -> Iterator[Ranked]:
    """Each hit that shares no value with an earlier one. A hit with no value is always kept."""
    seen: set[str] = set()
    shown: set[int] = set()
    hits, size, dropped, excluded = hits_among(None), _FIRST_BATCH, 0, 0
    while batch := list(islice(hits, size)):
        checkpoint()
        keys = np.array([hit.key for hit in batch], np.int64)
        for hit, values in zip(batch, reader.column_values(column, keys), strict=True):
            if not seen.isdisjoint(values):
                dropped += 1
            elif hit.key not in shown:
                seen.update(values)
                shown.add(hit.key)
                yield hit
        size = _GREATEST_BATCH
        if dropped > _MOST_DROPPED and len(seen) > excluded:
            hits, dropped, excluded = hits_among(_without(column, seen)), 0, len(seen)


def never_rising(hits: Iterator[Ranked]) -> Iterator[Ranked]:
    """A second search scales its scores afresh, so they are lowered to follow those before."""
    last, shift = np.inf, 0.0
    for hit in hits:
        shift = max(shift, hit.score - last)
        last = min(hit.score - shift, last)
        yield hit._replace(score=last)


def _without(column: Column, values: set[str]) -> Condition:
    if column.attribute:
        return Not(AttributeText(column.attribute, Equals(frozenset(values))))
    return Not(OneOf(frozenset(values)))
