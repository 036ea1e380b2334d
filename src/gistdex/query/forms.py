"""The forms that a word has in a collection: joined, split, inside compounds, or in a field."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from heapq import nlargest
from typing import NamedTuple

from gistdex.engine.conditions import AllOf, AnyOf, Condition, Phrase
from gistdex.engine.plan import Counts, Kind, Lookup
from gistdex.query.typed_words import Join
from gistdex.store.reader import Reader
from gistdex.text import compounds
from gistdex.text.fields import TITLE
from gistdex.text.terms import (
    FIELD,
    VARIANT,
    detail_of,
    kind_of,
    spelling_term,
    stem_of,
    variant_term,
)
from gistdex.text.tokens import is_unspaced
from gistdex.text.variants import KOREAN_WORD_WITH_PARTICLE, SURE_PARTICLES, part_spans
from gistdex.text.words import Language, Word

VARIANT_SHARE, COMPOUND_SHARE = 0.6, 0.5
"""What a form counts for, where the word itself in the text counts 1."""

_MOST_COMPOUNDS, _COMPOUNDS_JUDGED, _COMPOUNDS_READ = 40, 400, 1_500
_LONGEST_SPLIT, _MOST_PARTS, _SPLITS_TRIED = 24, 4, 6
PHRASE_SAMPLE = 150
"""How many documents are read to judge how common a phrase is."""
_RAREST_SPLIT = 100
"""A word that is this many times commoner than its parts in a row has them only by chance."""


class Split(NamedTuple):
    """A word as several: "checklist" as "check list"."""

    parts: tuple[Word, ...]
    condition: Condition
    """Met by the documents that have the parts together."""
    documents: int = 0
    """How many those are."""


class Forms:
    """Asks the collection about stems, each once."""

    def __init__(self, reader: Reader) -> None:
        self.reader, self._fields = reader, reader.analyzer.fields
        self._families: dict[str, Mapping[str, Counts]] = reader.memo(type(self))
        self._absent: set[str] = set()  # Most of those are never asked for again.

    def idf(self, df: float) -> float:
        """log((N + 1) / (df + 0.5)), as in BM25L, and as the engine scores."""
        documents = self.reader.totals.documents
        return math.log((documents + 1) / (min(df, documents) + 0.5))

    def df(self, term: str) -> int:
        counts = self.family(term.partition(":")[0]).get(term)
        return counts.df if counts else 0

    def pooled_idf(self, shares: Mapping[str, float]) -> float:
        """That of a word in all its forms, which mostly occur in the same documents."""
        greatest = max(shares.values(), default=1)
        return self.idf(
            max([self.df(t) * share / greatest for t, share in shares.items()], default=0)
        )

    def read(self, stems: Iterable[str]) -> None:
        """Many stems cost hardly more than one, above all on a cluster."""
        if new := {*stems}.difference(self._families, self._absent):
            families: dict[str, dict[str, Counts]] = {}
            for term, counts in self._look_up(new).items():
                families.setdefault(term.partition(":")[0], {})[term] = counts
            self._families |= families
            self._absent |= new - families.keys()

    def family(self, stem: str) -> Mapping[str, Counts]:
        if stem not in self._families and stem not in self._absent:
            self.read([stem])
        return self._families.get(stem) or {}

    def held(self, joins: Sequence[Join]) -> list[Join]:
        """Those that the collection has, and any symbols. Their stems must have been read."""
        return [join for join in joins if join[0] in self._families or not join[1]]

    def _look_up(self, stems: Collection[str]) -> dict[str, Counts]:
        return self.reader.terms(Lookup(Kind.FAMILY, list(stems)))

    def of(self, stem: str, field: str = "") -> dict[str, float]:
        """The collection's terms for a content word, each with what it counts for."""
        shares = {}
        for term in self.family(stem):
            if ":=" not in term and (share := self._share(term, field)):
                shares[term] = share
        return shares

    def has_compounds(self, language: Language) -> bool:
        return language.name in compounds.LANGUAGES

    def compounds_with(self, word: Word, language: Language, field: str = "") -> dict[str, float]:
        """The terms of the commonest compounds that have the word, each with what it counts for."""
        is_part = word.text.isalpha() and len(word.stem) >= compounds.SHORTEST_PART
        if not (is_part and self.has_compounds(language)):
            return {}
        found = self.reader.terms(Lookup(Kind.INFIX, [compounds.mark_of(word, language)]))
        likely = (term for term in found if stem_of(term) != word.stem and self._share(term, field))
        judged = nlargest(_COMPOUNDS_READ, sorted(likely), key=lambda term: found[term].df)
        self.read(map(stem_of, judged))
        rests = {
            term: rest
            for term in judged
            if (rest := compounds.rest_of(self._spelling(stem_of(term)), word, language))
            is not None
        }
        commonest = list(rests)[:_COMPOUNDS_JUDGED]
        others = {t: set(map(language.stem, compounds.unlinked(rests[t]))) for t in commonest}
        self.read(stem for stems in others.values() for stem in stems)
        real = [t for t in commonest if not rests[t] or any(map(self.of, others[t]))]
        return {term: COMPOUND_SHARE * self._share(term, field) for term in real[:_MOST_COMPOUNDS]}

    def split(self, token: str, language: Language) -> Split | None:
        """The way to split a word that most documents have, if any has one."""
        if len(token) > _LONGEST_SPLIT:
            return None
        known, key = self.reader.memo((type(self), "splits")), (token, language.name)
        if key not in known:
            known[key] = self._split(token, language)
        return known[key]

    def _spelling(self, stem: str) -> str:
        return commonest_spelling(stem, self.family(stem))

    def _split(self, token: str, language: Language) -> Split | None:
        word = language.words[token]
        if not word.text.isalnum() or is_unspaced(token):
            return None
        df = sum(map(self.df, self.of(word.stem)))
        if word.parts:
            ways = [tuple(language.words[token[a:b]] for a, b in part_spans(token))]
            self.read(part.stem for part in ways[0])
        else:
            ways = self._ways_to_cut(word.text, language, 2 if df else _MOST_PARTS)
        splits = [split for parts in ways if (split := self._in_a_row(parts, df))][:_SPLITS_TRIED]
        if best := self._commonest(splits, df):
            return best
        return self._commonest(self._compound_splits(word, language), 0)

    def without_particles(self, text: str) -> str:
        """With spaces in place of Korean particles. A document's n-grams hold the bare word."""

        def blanked(match: re.Match[str]) -> str:
            word, particle = match["word"], match["particle"]
            # A word of two syllables often ends as a particle does: 회의 is "meeting", not "of 회".
            is_word = len(match[0]) == 2 and particle not in SURE_PARTICLES and self.of(match[0])
            return match[0] if is_word else word + " " * len(particle)

        return text if text.isascii() else KOREAN_WORD_WITH_PARTICLE.sub(blanked, text)

    def _commonest(self, splits: Sequence[Split], df: int) -> Split | None:
        if not splits:
            return None
        counts = self.reader.count([split.condition for split in splits], PHRASE_SAMPLE)
        best = splits[counts.index(max(counts))]._replace(documents=max(counts))
        return best if best.documents * _RAREST_SPLIT >= max(df, 1) else None

    def _share(self, term: str, field: str) -> float:
        kind = kind_of(term)
        if field and field != TITLE:
            return float(kind == FIELD and detail_of(term) == field)
        if kind == FIELD:
            is_elsewhere = field and detail_of(term) != TITLE
            return 0 if is_elsewhere else self._fields.weight(detail_of(term))
        return VARIANT_SHARE if kind == VARIANT else float(not kind)

    def _ways_to_cut(self, text: str, language: Language, most: int) -> list[tuple[Word, ...]]:
        """Into words that the collection has. The fewest and the most even parts come first."""
        size = len(text)
        spans = [(a, b) for a in range(size) for b in range(a + 1, size + 1) if b - a < size]
        words = {
            (a, b): language.read(text[a:b]) for a, b in spans if most > 2 or a * (size - b) == 0
        }
        self.read(word.stem for word in words.values())

        def from_place(start: int, room: int) -> Iterator[tuple[Word, ...]]:
            for end in range(start + 1, size + 1) if room > 1 else [size]:
                word = words.get((start, end))
                if word and self.family(word.stem) and _can_be_part(word, start, end, size):
                    rests = from_place(end, room - 1) if end < size else [()]
                    yield from ((word, *rest) for rest in rests)

        return sorted(from_place(0, most), key=lambda p: (len(p), -min(len(w.text) for w in p)))

    def _in_a_row(self, parts: Sequence[Word], df: int) -> Split | None:
        """As words, or as the parts of an identifier. None if the counts alone rule both out."""
        rows = [tuple(p.term for p in parts), tuple(variant_term(p.stem) for p in parts)]
        possible = [
            Phrase(terms)
            for terms in rows
            if min(map(self.df, terms)) * _RAREST_SPLIT >= max(df, 1)
        ]
        return Split(tuple(parts), AnyOf(tuple(possible))) if possible else None

    def _compound_splits(self, word: Word, language: Language) -> list[Split]:
        """The halves of a compound can stand anywhere: "die Rechnung für den Strom"."""
        if not (self.has_compounds(language) and word.text.isalpha()):
            return []
        ways = [tuple(map(language.read, halves)) for halves in compounds.halves(word.text)]
        self.read(half.stem for way in ways for half in way)
        return [
            Split(way, AllOf(tuple(any_term(self.of(half.stem)) for half in way)))
            for way in ways
            if all(self.of(half.stem) and not half.is_function_word for half in way)
        ][:_SPLITS_TRIED]


def commonest_spelling(stem: str, family: Mapping[str, Counts]) -> str:
    """The word to show for a stem."""
    start = spelling_term(stem, "")
    spelled = [(-counts.df, term) for term, counts in family.items() if term.startswith(start)]
    return min(spelled)[1].removeprefix(start) if spelled else stem


def any_term(terms: Iterable[str], in_title: bool = False) -> Condition:
    parts = tuple(Phrase((term,), in_title) for term in dict.fromkeys(terms))
    return parts[0] if len(parts) == 1 else AnyOf(parts)


def _can_be_part(word: Word, start: int, end: int, size: int) -> bool:
    """So "login" can be "log in", but "notable" is never "not able", nor "cars" "car s"."""
    if word.is_function_word and start == 0:
        return False
    return end - start > 1 or start == 0 or size <= 3 or word.text.isdigit()
