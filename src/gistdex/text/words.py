"""What one language makes of a single word."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from gistdex.text import variants
from gistdex.text.folding import fold_accents, fold_case, fold_digits
from gistdex.text.memo import Memo
from gistdex.text.stemming import Stemmer
from gistdex.text.terms import capitals_term, function_term, spelling_term, variant_term
from gistdex.text.tokens import NEGATION, Span, is_unspaced, token_texts

_REMEMBERED = 200_000


class Word(NamedTuple):
    text: str
    """The word in lower case."""
    stem: str
    """A function word is its own stem."""
    is_function_word: bool = False
    capitals: str = ""
    """A function word as it was written, if that has capitals."""
    parts: tuple[str, ...] = ()
    """The stems of an identifier's parts, in order."""
    variants: tuple[str, ...] = ()
    """The stems of its other variants."""

    @property
    def term(self) -> str:
        """The term that holds the word's place in a phrase."""
        return function_term(self.stem) if self.is_function_word else self.stem

    @property
    def token(self) -> str:
        """The term that is stored: `term`, or the word's spelling if its stem could have others."""
        if self.is_function_word or not self.has_other_spellings:
            return self.term
        return spelling_term(self.stem, self.text)

    @property
    def other_terms(self) -> list[str]:
        """The terms that find the word and have no place in a phrase."""
        if self.capitals:
            return [capitals_term(self.stem, self.capitals)]
        return list(map(variant_term, self.parts + self.variants))

    @property
    def has_other_spellings(self) -> bool:
        """Whether other words could have its stem. Numbers and n-grams stand for themselves."""
        return self.text != self.stem or (
            self.text.isalpha() and (self.text.isascii() or not is_unspaced(self.text))
        )


class Language:
    def __init__(self, name: str, stop_words: Iterable[str]) -> None:
        self.name = name
        self.stop_words = frozenset(stop_words)
        self._stemmer = Stemmer(name)
        self.stem, self.stems = self._stemmer.stem, self._stemmer.stems
        self.function_words = frozenset(map(self.fold, self.stop_words))
        self.words = Memo(self.read, _REMEMBERED)
        """`read`, remembered."""
        self.joins = Memo(self.joined, _REMEMBERED)
        """`joined`, remembered."""
        self.marks = Memo(self.marks_of, _REMEMBERED)
        """`marks_of`, remembered."""
        self._token_terms = Memo(self._terms_of_token, _REMEMBERED)

    def fold(self, token: str) -> str:
        if token.isascii() and self.name != "turkish":
            return token.lower()
        word = fold_case(token, turkish=self.name == "turkish")
        # Folding can give a colon, as from a ligature, and that would start a term's qualifier.
        return fold_digits(word).replace(":", "")

    def content_stem(self, word: str) -> str:
        """The word's stem, or "" for a function word. "maïs" is maize, and "mais" is but."""
        return "" if word in self.function_words else self.stem(word)

    def content_stems(self, text: str) -> tuple[str, ...]:
        return tuple(filter(None, map(self.content_stem, map(self.fold, token_texts(text)))))

    def read(self, token: str) -> Word:
        if token[0] in "'’":
            return Word(NEGATION, NEGATION, True)
        text = self.fold(token)
        if text in self.function_words:
            return Word(text, text, True, "" if token == token.lower() else token)
        stem = self.stem(text)
        if (token.isascii() and token.isalpha() and token[1:] == text[1:]) or is_unspaced(token):
            return Word(text, stem)
        parts = [self.fold(token[start:end]) for start, end in variants.part_spans(token)]
        if not parts and text.isascii():
            return Word(text, stem)
        others = map(self.stem, [*variants.coded_pairs(parts), *self._respellings(text)])
        distinct = dict.fromkeys(other for other in others if other and other != stem)
        return Word(text, stem, False, "", tuple(map(self.stem, parts)), tuple(distinct))

    def sequence(self, text: str) -> list[Word]:
        """The words that have a place in a phrase."""
        words = map(self.words.__getitem__, token_texts(text, negations=True))
        return [word for word in words if word.stem]

    def stored_terms(self, piece: str) -> Sequence[str]:
        """All the terms of a piece of text, in order, as the engine stores them."""
        if piece.isalnum() and piece.isascii():
            return self._token_terms[piece]
        # A third of all distinct pieces are words with hyphens.
        if len(piece) < 40 and variants.HYPHENATED.fullmatch(piece):
            terms = chain.from_iterable(map(self._token_terms.__getitem__, piece.split("-")))
            return [*terms, self.joined_term(piece.replace("-", ""))]
        tokens = token_texts(piece, negations=True)
        terms = chain.from_iterable(map(self._token_terms.__getitem__, tokens))
        return [*terms, *[variant_term(stem) for stem, _ in self.joined(piece)]]

    def joined(self, text: str) -> list[tuple[str, Span]]:
        """The stems of the variants that no single word gives: joined forms, names, symbols."""
        if text.lstrip('("').rstrip(')".,:;?!').isalnum():
            return []
        found = [(text[start:end], (start, end)) for start, end in variants.symbol_spans(text)]
        for form, span in variants.joined_forms(text, dotted_thousands=self.name != "english"):
            if word := self.fold(form):
                found.append((self.content_stem(word) or word, span))
        for name, span in variants.names(text):
            found.append((fold_accents(self.fold(name)), span))
        return found

    def joined_term(self, form: str) -> str:
        """The term of words that were written with hyphens, given without those."""
        return variant_term(self.content_stem(word := self.fold(form)) or word)

    def marks_of(self, token: str) -> tuple[tuple[str, int, int], ...]:
        """The terms that find a token, each with its start and end in that."""
        word = self.read(token)
        marks = [(word.term, 0, len(token))]
        if word.capitals or word.parts or word.variants:
            marks += [(term, 0, len(token)) for term in word.other_terms[len(word.parts) :]]
            spans = variants.part_spans(token) if word.parts else ()
            for stem, (start, end) in zip(word.parts, spans, strict=True):
                marks.append((variant_term(stem), start, end))
        return tuple(marks) if word.stem else ()

    def field_stems(self, text: str) -> tuple[list[str], list[str]]:
        """A field's words in order, and their variants. In a field, all of these count alike."""
        words = self.sequence(text)
        others = [stem for word in words for stem in word.parts + word.variants]
        return [word.stem for word in words], others + [stem for stem, _ in self.joined(text)]

    def _terms_of_token(self, token: str) -> tuple[str, ...]:
        """A token's stored terms. A tuple, unlike a list, is soon ignored by garbage collection."""
        is_plain = token.isascii() and token.isalpha() and token[1:].islower()
        if is_plain and (text := self.fold(token)) not in self.function_words:
            return (spelling_term(self.stem(text), text),)
        word = self.read(token)
        return (word.token, *word.other_terms) if word.stem else ()

    def _respellings(self, word: str) -> list[str]:
        bare = fold_accents(word)
        # Someone who types no accents must meet the stem that the word has without them.
        unaccented = [bare] if self._stemmer.reads_accents else []
        return [*unaccented, *variants.respellings(word if word < "\u0370" else bare)]
