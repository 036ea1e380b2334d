"""What one word of a query stands for in a collection, whatever the other words are.

A word has several forms in a collection. Their counts are pooled, as BM25F pools those of fields,
so a document gains little by writing the word in two ways. They share the idf of all of them
together, so a rare way to write a common word does not outrank the word itself.
"""

import re
from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple

from gistdex.query.forms import COMPOUND_SHARE, VARIANT_SHARE, Forms
from gistdex.query.typed_words import Emphasis, TypedWord
from gistdex.text.fields import ID, TITLE
from gistdex.text.terms import capitals_term, field_term, spelling_term

FUNCTION_WORD_WEIGHT, LOOSE_PART_SHARE = 0.1, 0.3

_ROW_NUMBER = re.compile(r"\d{1,4}")
_ROW_NUMBER_SHARE = 0.1
"""Among other words, a small number is seldom meant as an id."""


class Role(IntEnum):
    SUPPORT = 0
    """The terms add to the score of a match, and never make one."""
    PART = 1
    """They make a match only together with the other parts of their word."""
    MATCH = 2


class Pool(NamedTuple):
    """Terms that are scored as one word."""

    head: str
    """The one that counts in full."""
    weight: float
    head_idf: float
    """The weight multiplies this."""
    shares: tuple[tuple[str, float], ...]
    """Of all of them, relative to the head."""
    role: Role


def pools(forms: Forms, shares: Mapping[str, float], idf: float, role: Role) -> list[Pool]:
    """One that scores with this idf, or none if there is no term."""
    if not shares:
        return []
    head = max(shares, key=shares.__getitem__)
    greatest, own = shares[head], forms.idf(forms.df(head))
    relative = tuple([(term, share / greatest) for term, share in shares.items()])
    return [Pool(head, greatest * idf / own, own, relative, role)]


class Meaning(NamedTuple):
    """Searches share it, so it is never changed."""

    text: str
    """As typed."""
    term: str
    forms: tuple[str, ...]
    """The collection's terms that find it. With none, no document has the word."""
    is_minor: bool = False
    """Whether it is a function word that the query does not stress."""
    idf: float = 0.0
    pools: list[Pool] = []  # noqa: RUF012
    is_read: bool = False
    """Whether a model reads its term."""
    spellings: tuple[tuple[str, str], ...] = ()
    """Each of its stems that has several spellings, with the term of the one that was typed."""
    is_misspelt: bool = False
    """Whether no text spells it so."""
    searches: int = 0
    """In how many languages it was looked for in compounds."""


def content_word(
    typed: TypedWord,
    collection: Forms,
    field: str,
    is_alone: bool,
    most_searches: int,
    is_match: bool,
) -> Meaning:
    is_plain, searches = field in ("", TITLE), 0
    content = [(lang, w) for lang, w in typed.readings if not (w.is_function_word and is_plain)]
    forms: dict[str, float] = {}
    pieces: dict[str, float] = {}  # Where documents have all of "model2x", "2x" is no form of it.
    for language, word in content:
        has_whole = word.parts and word.text.isascii() and collection.of(word.stem, field)
        for stem in word.variants:
            own = {t: VARIANT_SHARE * share for t, share in collection.of(stem, field).items()}
            (pieces if has_whole else forms).update(own)
        if searches < most_searches and collection.has_compounds(language):
            searches += 1
            forms |= collection.compounds_with(word, language, field)
    for _, word in content:
        forms |= collection.of(word.stem, field)
    held = [word for _, word in content if word.stem in forms]
    stem = (held[0] if held else content[0][1]).stem
    if not is_alone and is_plain and _ROW_NUMBER.fullmatch(stem) and field_term(stem, ID) in forms:
        forms[field_term(stem, ID)] *= _ROW_NUMBER_SHARE
    # It can be a function word in another of the index's languages, and counts for less then.
    function = [w.term for _, w in typed.readings if w.is_function_word and collection.df(w.term)]
    idf = collection.pooled_idf(forms | dict.fromkeys(function, 1.0))
    role, found = Role.MATCH if is_match else Role.SUPPORT, (*forms, *pieces) if is_match else ()
    own_pools = pools(collection, forms, idf, role)
    if pieces:
        own_pools += pools(
            collection, pieces, LOOSE_PART_SHARE * collection.pooled_idf(pieces), role
        )
    if shares := dict.fromkeys(function, FUNCTION_WORD_WEIGHT):
        role = Role.MATCH if is_alone and not found else Role.SUPPORT
        own_pools += pools(collection, shares, collection.pooled_idf(shares), role)
    spellings = {w.stem: spelling_term(w.stem, w.text) for w in held if w.has_other_spellings}
    is_read = is_plain and (is_alone or not typed.word.is_function_word)
    is_misspelt = not collection.df(spellings.get(stem, stem))
    return Meaning(
        typed.text,
        stem,
        found,
        False,
        idf,
        own_pools,
        is_read,
        (*spellings.items(),),
        is_misspelt,
        searches,
    )


def function_word(
    typed: TypedWord, collection: Forms, field: str, is_quoted: bool, stress: Emphasis
) -> Meaning:
    word = typed.word
    usual = {word.term: 1.0} if collection.df(word.term) else {}
    slight = FUNCTION_WORD_WEIGHT * collection.pooled_idf(usual)
    if not stress:
        return Meaning(
            typed.text,
            word.term,
            (*usual,),
            True,
            slight,
            pools(collection, usual, slight, Role.SUPPORT),
        )
    role, found = Role.MATCH if stress > Emphasis.NAME else Role.SUPPORT, []
    if collection.df(capitals := capitals_term(word.stem, typed.text)):
        # "IT" is not "it", whereas "May" can be written "may".
        is_other_word = len(typed.text) > 1 and typed.text.isupper() and not is_quoted
        found = pools(collection, usual, slight, Role.SUPPORT if is_other_word else role)
        usual = {capitals: 1.0}
    others = {} if is_quoted else collection.of(word.stem, field)
    shares = usual | {term: min(share, COMPOUND_SHARE) for term, share in others.items()}
    idf = collection.pooled_idf(shares)
    return Meaning(
        typed.text, word.term, (*shares,), False, idf, found + pools(collection, shares, idf, role)
    )
