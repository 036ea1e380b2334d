"""The keyword index's schema, and the tantivy queries that are built over it."""

from collections.abc import Iterable, Sequence
from functools import cache

import tantivy
from tantivy import Occur, Query

from gistdex.store.inverted.field_terms import COARSE_DIGITS, DATE, END, NUMBER
from gistdex.store.sqlite.token_store import TERM_ID

TERMS_AS_BITS = 24
"""A float32 score holds a sum of this many powers of two exactly."""

_FEW_TERMS = 8
_GREATEST_SLOP = 2**30


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_integer_field("row", indexed=True, fast=True)
    builder.add_integer_field("commit", fast=True)
    builder.add_integer_field("bit", fast=True)
    builder.add_text_field("fields", tokenizer_name="whitespace", index_option="basic")
    builder.add_text_field("body", tokenizer_name="whitespace")
    builder.add_text_field("title", tokenizer_name="whitespace")
    return builder.build()


SCHEMA = _schema()


def token(term_id: int) -> str:
    return term_id.to_bytes(TERM_ID.itemsize, "little").hex()


def text_field(in_title: bool) -> str:
    return "title" if in_title else "body"


def any_term(ids: Iterable[int]) -> Query:
    return some([Query.term_query(SCHEMA, "body", token(i), "basic") for i in ids])


def as_bits(ids: Sequence[int]) -> Query:
    """Any of the terms, where term i scores 2 ** i, so that a score tells which a document has."""
    return some([Query.const_score_query(any_term([id]), 2**i) for i, id in enumerate(ids)])


def some(queries: Sequence[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def every(queries: Sequence[Query], but: Sequence[Query] = ()) -> Query:
    return Query.boolean_query(
        [(Occur.Must, query) for query in queries or [Query.all_query()]]
        + [(Occur.MustNot, query) for query in but]
    )


def one_of(field: str, values: Iterable[str | int]) -> Query:
    """A set reads all its postings at once, whereas single terms can skip through theirs."""
    listed = sorted(values)
    if len(listed) > _FEW_TERMS:
        return Query.term_set_query(SCHEMA, field, listed)
    return some([Query.term_query(SCHEMA, field, value, "basic") for value in listed])


def phrase(ids: Sequence[int], in_title: bool, slop: int = 0) -> Query:
    if len(ids) == 1:
        return one_of(text_field(in_title), [token(ids[0])])
    words = list(map(token, ids))
    return Query.phrase_query(SCHEMA, text_field(in_title), words, slop)  # type: ignore[arg-type]


def pair(one: int, other: int, slack: int, in_title: bool) -> Query:
    slop = min(slack, _GREATEST_SLOP)
    return some([phrase([one, other], in_title, slop), phrase([other, one], in_title, slop)])


def within(stem: str, low: str, high: str) -> Query:
    """The ends of a range of numbers or dates come from exact terms, its middle from coarse."""
    first, last = low[:COARSE_DIGITS], high[:COARSE_DIGITS]
    if stem[-1] not in (NUMBER, DATE) or first >= last:
        return _term_range(stem, low, high)
    coarse = stem[:-1] + stem[-1].upper()
    ranges = [_term_range(coarse, first + "0", last), _term_range(stem, last, high)]
    return some([*ranges, _term_range(stem, low, first + END)] if low else ranges)


def _term_range(stem: str, low: str, high: str) -> Query:
    if low >= high:
        return Query.empty_query()
    # Only the parser builds ranges of text. The bounds are letters and digits of our own.
    return _parser().parse_query(f"fields:[{stem}{low} TO {stem}{high}}}")


@cache
def _parser() -> tantivy.Index:
    return tantivy.Index(SCHEMA)
