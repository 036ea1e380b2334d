"""What a field's values do for a page: another order, one hit for each value, and facets."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from unicodedata import normalize

from gistdex._util.deadline import checkpoint
from gistdex.engine.conditions import AttributeText, Condition, Equals, Not, OneOf
from gistdex.engine.plan import Kind, Lookup, Ranked
from gistdex.errors import UsageError
from gistdex.query.fields import Fields
from gistdex.search.page import Facets, Ranges
from gistdex.search.paging import PagedRanking
from gistdex.store.reader import Column, Order, Reader
from gistdex.text import values

MOST_VALUES = 20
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
    if fields.kinds(path := fields.path(name)) == {values.OBJECT}:
        raise UsageError(f"{path} holds fields of its own: {option} by one, as in {path}.NAME")
    return Column(path)


def parse_order(fields: Fields, sort: str) -> Order:
    """The order that ``FIELD``, ``FIELD:asc`` or ``FIELD:desc`` names."""
    if isinstance(sort, str) and ":" in sort and not fields.kinds(sort.strip("`")):
        name, _, direction = sort.rpartition(":")
        if (descending := _DIRECTIONS.get(direction.strip().lower())) is None:
            raise UsageError(f"sort takes FIELD, FIELD:asc or FIELD:desc, not {sort!r}")
        return Order(parse_column(fields, name, "sort"), descending)
    return Order(parse_column(fields, sort, "sort"))


def sorted_hits(
    reader: Reader, paged: PagedRanking, matches: Condition | None, order: Order, first: int
) -> Iterator[Ranked]:
    """All the matches, with the scores that the ranking gives them. `first` are read at once."""
    done, limit = 0, max(first, 1)
    while True:
        placed = reader.select(matches, order, limit)
        yield from paged.scored([one.row for one in placed[done:]])
        if len(placed) < limit:
            return
        done, limit = limit, 8 * limit


def collapsed(
    reader: Reader, column: Column, hits_among: Callable[[Condition | None], Iterator[Ranked]]
) -> Iterator[Ranked]:
    """Each hit that shares no value with an earlier one. A hit with no value is always kept."""
    seen: set[str] = set()
    shown: set[tuple[int, int]] = set()
    hits, size, dropped, excluded = hits_among(None), _FIRST_BATCH, 0, 0
    while batch := list(islice(hits, size)):
        checkpoint()
        held = _values_at(reader, column, [hit.row for hit in batch])
        for hit, own in zip(batch, held, strict=True):
            if not seen.isdisjoint(own):
                dropped += 1
            elif (hit.row, hit.passage) not in shown:
                seen.update(own)
                shown.add((hit.row, hit.passage))
                yield hit
        size = _GREATEST_BATCH
        if dropped > _MOST_DROPPED and len(seen) > excluded:
            hits, dropped, excluded = hits_among(_without(column, seen)), 0, len(seen)


def never_rising(hits: Iterator[Ranked]) -> Iterator[Ranked]:
    """A second search scales its scores afresh, so they are lowered to follow those before."""
    last, shift = math.inf, 0.0
    for hit in hits:
        shift = max(shift, hit.score - last)
        last = min(hit.score - shift, last)
        yield hit._replace(score=last)


def count_facets(
    reader: Reader, matches: Condition | None, names: Sequence[str], fields: Fields
) -> tuple[Facets, Ranges]:
    facets: Facets = {}
    ranges: Ranges = {}
    for name, path in {name: fields.path(name.strip("`")) for name in names}.items():
        starts = [values.path_key(path) + kind for kind in values.SCALARS]
        counts = reader.terms(Lookup(Kind.PREFIX, starts, matches, MOST_VALUES))
        facets[name] = [(values.value_of(term), df) for term, (df, _) in counts.items()]
        # A field that has both kinds gets the range of its dates.
        for kind in values.NUMBER, values.DATE:
            if kind in fields.kinds(path) and (ends := _extremes(reader, matches, path, kind)):
                ranges[name] = values.value_of(ends[0]), values.value_of(ends[-1])
    return facets, ranges


def _extremes(reader: Reader, matches: Condition | None, path: str, kind: str) -> list[str]:
    """Terms in order, of which the first and the last are those of all the matches."""
    orders = (Order(Column(path), descending, [kind]) for descending in (False, True))
    rows = [one.row for order in orders for one in reader.select(matches, order, 1)]
    terms = (term for own in _values_at(reader, Column(path), rows) for term in own)
    return sorted(term for term in terms if values.split_term(term)[0] == kind)


def _values_at(reader: Reader, column: Column, rows: list[int]) -> list[list[str]]:
    """Each document's values as terms. An id or a title is as it is."""
    stored = reader.fetch(rows, texts=column.attribute == "title")
    if column.attribute:
        texts = (getattr(one.document, column.attribute) for one in stored)
        return [[normalize("NFC", text)] if text else [] for text in texts]
    start = values.path_key(column.path)
    return [
        [
            start + "".join(values.kind_and_key(v))
            for v in values.values_at(*one.description, column.path)
            if v != ""
        ]
        for one in stored
    ]


def _without(column: Column, seen: set[str]) -> Condition:
    if column.attribute:
        return Not(AttributeText(column.attribute, Equals(frozenset(seen))))
    return Not(OneOf(frozenset(seen)))
