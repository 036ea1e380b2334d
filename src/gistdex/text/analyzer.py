"""From text to the terms that are indexed, learned and searched."""

import threading
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from itertools import accumulate, chain, repeat
from typing import Any, NamedTuple

import Stemmer

from gistdex.document import Document
from gistdex.text import languages
from gistdex.text.folding import fold_accents, fold_case
from gistdex.text.memo import Memo
from gistdex.text.stop_words import stop_words as usual_stop_words
from gistdex.text.tokens import separator_table, token_spans

# These stemmers read the accents of endings, so they must see a word before it loses them.
_STEM_BEFORE_FOLDING = {
    "czech", "esperanto", "estonian", "finnish", "hungarian", "lithuanian", "polish", "romanian",
    "turkish",
}  # fmt: skip
# These stemmers need only a few accents, which can be put back whether or not they were typed.
_ACCENTED_ENDINGS = {
    language: {fold_accents(ending): ending for ending in endings.split()}
    for language, endings in {
        "french": "ée ées ité ités ière ières èrent",
        "portuguese": "ção ções ência ências ância âncias ável áveis ível íveis",
        "spanish": "ía ías ían íamos logía logías",
    }.items()
}
_REMEMBERED = 200_000


class Token(NamedTuple):
    term: str
    word: str
    """The spelling in lower case, which is what users are shown."""
    start: int
    end: int


class DocumentTerms(NamedTuple):
    """What an index would hold of a document."""

    title: list[str]
    text: list[str]
    """Both in reading order, for phrases."""
    others: set[str]


class Analyzer:
    """Cuts text into tokens, drops stop words, and folds and stems the rest.

    No token spans white space, so each distinct white-space-separated chunk is analysed once.
    """

    def __init__(self, language: str = "english", stop_words: Iterable[str] | None = None) -> None:
        self.language = languages.language_named(language)
        self.stop_words = (
            usual_stop_words(self.language) if stop_words is None else frozenset(stop_words)
        )
        self._turkish = self.language == "turkish"
        self._folded_stop_words = set(map(self.word, self.stop_words))
        # Text in an unspaced script borrows its Latin words mostly from English.
        snowball = "english" if self.language in languages.UNSPACED.values() else self.language
        self._stemmer = None if snowball == languages.NO_LANGUAGE else Stemmer.Stemmer(snowball, 0)
        self._stemmer_lock = threading.Lock()
        self.separators = separator_table(lower=not self._turkish)
        self.chunk_terms = Memo(self._terms_of_chunk, _REMEMBERED)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.language, self.stop_words)

    def terms(self, text: str) -> list[str]:
        return list(chain.from_iterable(map(self.chunk_terms.__getitem__, text.split())))

    def chunks_holding(
        self, terms: Collection[str], chunks: Sequence[str]
    ) -> list[tuple[int, str]]:
        """Each occurrence of one of the terms: the place of its chunk, and the term."""
        places: Iterable[int] = range(len(chunks))
        if self.language == "english" and len(terms) < len(chunks) / 4:
            text = " ".join(chunks)
            if text.isascii():
                places = _places_of(map(_unchanged_start, terms), text.lower())
        own = self.chunk_terms
        return [(at, term) for at in places for term in own[chunks[at]] if term in terms]

    def tokens(self, text: str) -> list[Token]:
        """The terms with their places. Slower than `terms`."""
        return [
            Token(term, word, start, end)
            for start, end in token_spans(text)
            if (term := self.term(word := self.word(text[start:end])))
        ]

    def marks(self, text: str) -> list[Token]:
        """Every term that finds the text, with its place. They may overlap."""
        return self.tokens(text)

    def document_terms(self, document: Document) -> DocumentTerms:
        return DocumentTerms(self.terms(document.title), self.terms(document.text), set())

    def words(self, text: str) -> list[str]:
        """Every token in lower case, stop words included."""
        if text.isascii() and (bare := text.rstrip(".,;:)").lstrip("(")).isalnum():
            return [self.word(bare)]
        return [self.word(text[start:end]) for start, end in token_spans(text)]

    def word(self, token: str) -> str:
        return fold_case(token, turkish=self._turkish)

    def term(self, word: str) -> str:
        """The term of a lower-case word. A stop word's is empty."""
        if word in self._folded_stop_words:  # Accents count here: "maïs" is maize, "mais" is but.
            return ""
        bare = fold_accents(word)
        if self._stemmer is None or "_" in bare:
            return bare
        with self._stemmer_lock:
            if self.language in _STEM_BEFORE_FOLDING:
                return fold_accents(self._stemmer.stemWord(word)) or bare
            if self.language in _ACCENTED_ENDINGS:
                spelled = _with_accented_ending(bare, _ACCENTED_ENDINGS[self.language])
                return fold_accents(self._stemmer.stemWord(spelled)) or bare
            return self._stemmer.stemWord(bare) or bare

    def _terms_of_chunk(self, chunk: str) -> tuple[str, ...]:
        return tuple(filter(None, map(self.term, self.words(chunk))))


@lru_cache(1_000)
def _unchanged_start(stem: str) -> str:
    """How every word with this English stem starts. The stemmer rewrites at most two letters."""
    return stem[:-2] + stem[-2:].rstrip("eily") or stem[0]


def _places_of(parts: Iterable[str], text: str) -> Iterable[int]:
    """Which of the text's chunks have one of the parts in them."""
    found = []
    for part in parts:
        at = -1
        while (at := text.find(part, at + 1)) >= 0:
            found.append(at)
    found.sort()
    gaps = map(text.count, repeat(" "), [0, *found], found)
    return dict.fromkeys(accumulate(gaps))


def _with_accented_ending(bare: str, endings: dict[str, str]) -> str:
    plain = max(filter(bare.endswith, endings), key=len, default=None)
    return bare.removesuffix(plain) + endings[plain] if plain else bare
