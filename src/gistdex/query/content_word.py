"""What one content word of a query stands for in a collection, whatever the other words are."""

import re
from collections.abc import Mapping
from typing import NamedTuple, Self

from gistdex.query.forms import VARIANT_SHARE, Forms
from gistdex.query.typed_words import TypedWord
from gistdex.text.fields import ID, TITLE
from gistdex.text.terms import field_term, spelling_term

FUNCTION_WORD_WEIGHT = 0.1
_ROW_NUMBER = re.compile(r"\d{1,4}")
_ROW_NUMBER_SHARE = 0.1
"""Among other words, a small number is seldom meant as an id."""


class ContentWord(NamedTuple):
    """Searches share it, so it is never changed. Each mapping gives what its terms count for."""

    stem: str
    forms: Mapping[str, float]
    pieces: Mapping[str, float]
    """Where documents have all of "model2x", its commoner piece "2x" is no form of it."""
    as_function_word: Mapping[str, float]
    """It can be one in another of the index's languages, and is worth less for it."""
    worth: float
    spellings: tuple[tuple[str, str], ...]
    """Each of its stems that has several spellings, with the term of the one that was typed."""
    df: Mapping[str, int]
    searches: int
    """In how many languages it was looked for in compounds."""

    @classmethod
    def of(
        cls, typed: TypedWord, collection: Forms, field: str, is_alone: bool, most_searches: int
    ) -> Self:
        is_plain, searches = field in ("", TITLE), 0
        content = [(lang, w) for lang, w in typed.readings if not (w.is_function_word and is_plain)]
        forms: dict[str, float] = {}
        pieces: dict[str, float] = {}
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
        as_id = field_term(stem, ID)
        if as_id in forms and is_plain and not is_alone and _ROW_NUMBER.fullmatch(stem):
            forms[as_id] *= _ROW_NUMBER_SHARE

        function = [w.term for _, w in typed.readings if w.is_function_word]
        function = [term for term in function if term in collection.df]
        spellings = {w.stem: spelling_term(w.stem, w.text) for w in held if w.has_other_spellings}
        return cls(
            stem,
            forms,
            pieces,
            dict.fromkeys(function, FUNCTION_WORD_WEIGHT),
            collection.worth(forms | dict.fromkeys(function, 1.0)),
            tuple(spellings.items()),
            {term: collection.df[term] for term in forms},
            searches,
        )
