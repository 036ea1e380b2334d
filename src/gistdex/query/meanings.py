"""What one word of a query stands for in a collection, whatever the other words are.

A word has several forms in a collection. Their counts are pooled, as BM25F pools those of fields,
so a document gains little by writing the word in two ways. They share the idf of all of them
together, so a rare way to write a common word does not outrank the word itself.
"""

import re
from typing import Any, NamedTuple

from gistdex.engine.plan import Role
from gistdex.query.forms import COMPOUND_SHARE, VARIANT_SHARE, Forms
from gistdex.query.typed_words import Emphasis, TypedWord
from gistdex.text import compounds
from gistdex.text.fields import ID, TITLE
from gistdex.text.terms import capitals_term, field_term, spelling_term

FUNCTION_WORD_WEIGHT, LOOSE_PART_SHARE = 0.1, 0.3

_ROW_NUMBER = re.compile(r"\d{1,4}")
_ROW_NUMBER_SHARE = 0.1
"""Among other words, a small number is seldom meant as an id."""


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
    pools: tuple[Any, ...] = ()
    """As the engine's `Weights` adds them up."""
    is_read: bool = False
    """Whether a model reads its term."""
    spellings: tuple[tuple[str, str], ...] = ()
    """Each of its stems that has several spellings, with the term of the one that was typed."""
    is_misspelt: bool = False
    """Whether no text spells it so."""
    searches: int = 0
    """In how many languages it was looked for in compounds."""


def content_word(
    collection: Forms,
    typed: TypedWord,
    field: str,
    is_alone: bool,
    most_searches: int,
    is_match: bool,
) -> Meaning:
    is_plain, searches, role = field in ("", TITLE), 0, Role.MATCH if is_match else Role.SUPPORT
    own: dict[str, float] = {}
    forms: dict[str, float] = {}
    pieces: dict[str, float] = {}  # Where documents have all of "model2x", "2x" is no form of it.
    function: dict[str, float] = {}  # It can be one in another of the index's languages.
    stems, spellings = [], {}
    for language, word in typed.readings:
        if word.is_function_word and collection.df(word.term):
            function[word.term] = FUNCTION_WORD_WEIGHT
        if word.is_function_word and is_plain:
            continue
        own |= (whole := collection.of(word.stem, field))
        stems.append(word.stem)
        if word.stem in whole and word.has_other_spellings:
            spellings[word.stem] = spelling_term(word.stem, word.text)
        for stem in word.variants:
            shares = {t: VARIANT_SHARE * share for t, share in collection.of(stem, field).items()}
            (pieces if whole and word.parts and word.text.isascii() else forms).update(shares)
        if searches < most_searches and language.name in compounds.LANGUAGES:
            searches += 1
            forms |= collection.compounds_with(word, language, field)
    forms |= own
    stem = next(filter(forms.__contains__, stems), stems[0])
    if not is_alone and is_plain and _ROW_NUMBER.fullmatch(stem) and field_term(stem, ID) in forms:
        forms[field_term(stem, ID)] *= _ROW_NUMBER_SHARE
    idf = collection.pooled_idf(forms | dict.fromkeys(function, 1.0))
    found, pools = (*forms, *pieces) if is_match else (), collection.pools(forms, idf, role)
    if pieces:
        pools += collection.pools(pieces, LOOSE_PART_SHARE * collection.pooled_idf(pieces), role)
    if function:
        role = Role.MATCH if is_alone and not found else Role.SUPPORT
        pools += collection.pools(function, collection.pooled_idf(function), role)
    is_read = is_plain and (is_alone or not typed.word.is_function_word)
    is_misspelt = not collection.df(spellings.get(stem, stem))
    return Meaning(
        typed.text,
        stem,
        found,
        False,
        idf,
        pools,
        is_read,
        (*spellings.items(),),
        is_misspelt,
        searches,
    )


def function_word(
    collection: Forms, typed: TypedWord, field: str, is_quoted: bool, stress: Emphasis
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
            collection.pools(usual, slight, Role.SUPPORT),
        )
    role, found = Role.MATCH if stress > Emphasis.NAME else Role.SUPPORT, ()
    if collection.df(capitals := capitals_term(word.stem, typed.text)):
        # "IT" is not "it", whereas "May" can be written "may".
        is_other_word = len(typed.text) > 1 and typed.text.isupper() and not is_quoted
        found = collection.pools(usual, slight, Role.SUPPORT if is_other_word else role)
        usual = {capitals: 1.0}
    others = {} if is_quoted else collection.of(word.stem, field)
    shares = usual | {term: min(share, COMPOUND_SHARE) for term, share in others.items()}
    idf = collection.pooled_idf(shares)
    return Meaning(
        typed.text, word.term, (*shares,), False, idf, found + collection.pools(shares, idf, role)
    )
