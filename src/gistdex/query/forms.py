"""The forms that a word has in a collection: joined, split, inside compounds, or in a field."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from heapq import nlargest
from itertools import compress, islice, pairwise
from typing import NamedTuple

from gistdex.engine import Families
from gistdex.engine.conditions import AllOf, AnyOf, Condition, Phrase
from gistdex.engine.plan import Counts, Kind, Lookup
from gistdex.store.reader import Reader
from gistdex.text import compounds
from gistdex.text.fields import TITLE, SearchedFields, fields_meant
from gistdex.text.memo import Memo
from gistdex.text.terms import (
    FIELD,
    VARIANT,
    detail_of,
    kind_of,
    spelling_term,
    stem_of,
    variant_term,
)
from gistdex.text.tokens import Span, is_unspaced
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


class Forms(Families):
    """The forms of one query's words. It asks the collection about each stem once."""

    reader: Reader
    expects_documents = False
    """Whether the query is for documents yet to come, so that it may ask for what none has."""

    def __init__(self, reader: Reader) -> None:
        self.memo = reader.memo(("words", self.expects_documents))
        """What has been worked out about words. Each kind of entry has keys of its own shape.

        Queries that expect documents find other terms, so they have a memo of their own.
        """
        super().__init__(reader, self.memo)

    def look_up(self, stems: list[str]) -> dict[str, Counts]:
        return self.reader.terms(Lookup(Kind.FAMILY, stems))

    def of(self, stem: str, field: str = "") -> dict[str, float]:
        """The collection's terms for a content word, each with what it counts for."""
        return self.shares(stem, _shares(self.reader.analyzer.fields, field))

    def compounds_with(self, word: Word, language: Language, field: str = "") -> dict[str, float]:
        """The terms of the commonest compounds that have the word, each with what it counts for."""
        is_part = word.text.isalpha() and len(word.stem) >= compounds.SHORTEST_PART
        if not (is_part and language.name in compounds.LANGUAGES):
            return {}
        found = self.reader.terms(Lookup(Kind.INFIX, [compounds.mark_of(word, language)]))
        shares = _shares(self.reader.analyzer.fields, field)
        likely = (
            term
            for term in found
            if stem_of(term) != word.stem and shares[term[len(stem_of(term)) :]]
        )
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
        return {
            term: COMPOUND_SHARE * shares[term[len(stem_of(term)) :]]
            for term in real[:_MOST_COMPOUNDS]
        }

    def split(self, token: str, language: Language) -> Split | None:
        """The way to split a word that most documents have, if any has one."""
        if len(token) > _LONGEST_SPLIT:
            return None
        if (key := (token, language)) not in self.memo:
            self.memo[key] = self._split(token, language)
        return self.memo[key]

    def _spelling(self, stem: str) -> str:
        return commonest_spelling(stem, self.family(stem))

    def _split(self, token: str, language: Language) -> Split | None:
        word = language.words[token]
        if not word.text.isalnum() or is_unspaced(token):
            return None
        df = sum(map(self.df, self.of(word.stem)))
        if word.parts:
            ways = [[token[a:b] for a, b in part_spans(token)]]
        else:
            ways = self._ways_to_cut(word.text, language, 2 if df else _MOST_PARTS)
        rows = (self._in_a_row([language.words[part] for part in way], df) for way in ways)
        splits = list(islice(filter(None, rows), _SPLITS_TRIED))
        if best := self._commonest(splits, df):
            return best
        return self._commonest(self._compound_splits(word, language), 0)

    def without_particles(self, text: str) -> str:
        """The text with spaces for Korean particles. A document's n-grams hold the bare word."""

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

    def _ways_to_cut(self, text: str, language: Language, most: int) -> list[list[str]]:
        """The ways to cut a word into the collection's. Few and even parts come first."""
        size, ways, whole = len(text), [[0]], []
        for parts in range(1, most + 1):
            starts = {cuts[-1] for cuts in ways}
            spans = [
                (a, b) for a in starts for b in range(size if parts == most else a + 1, size + 1)
            ]
            ends: dict[int, list[int]] = {}
            for start, end in self._parts_among(text, spans, language):
                ends.setdefault(start, []).append(end)
            ways = [[*cuts, end] for cuts in ways for end in ends.get(cuts[-1], ())]
            whole += [[text[a:b] for a, b in pairwise(cuts)] for cuts in ways if cuts[-1] == size]
            ways = [cuts for cuts in ways if cuts[-1] < size]
        return sorted(whole, key=lambda parts: (len(parts), -min(map(len, parts))))

    def _parts_among(self, text: str, spans: list[Span], language: Language) -> list[Span]:
        """The spans that can be parts: "login" can be "log in", but "cars" is never "car s"."""
        size, function_words = len(text), language.function_words
        spans = [
            (a, b)
            for a, b in spans
            if (
                b - a > 1 or size <= 3 or text[a].isdigit()
                if a
                else b < size and text[:b] not in function_words
            )
        ]
        words = [text[a:b] for a, b in spans]
        stems = [
            w if w in function_words else s
            for w, s in zip(words, language.stems(words), strict=True)
        ]
        self.read(stems)
        return list(compress(spans, map(self.family, stems)))

    def _in_a_row(self, parts: Sequence[Word], df: int) -> Split | None:
        """The split into words, or into an identifier's parts, unless the counts rule both out."""
        rows = [tuple(p.term for p in parts), tuple(variant_term(p.stem) for p in parts)]
        possible = [
            Phrase(terms)
            for terms in rows
            if min(map(self.df, terms)) * _RAREST_SPLIT >= max(df, 1)
        ]
        return Split(tuple(parts), AnyOf(tuple(possible))) if possible else None

    def _compound_splits(self, word: Word, language: Language) -> list[Split]:
        """The halves of a compound can stand anywhere: "die Rechnung für den Strom"."""
        if not (language.name in compounds.LANGUAGES and word.text.isalpha()):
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


@lru_cache(64)
def _shares(fields: SearchedFields, field: str) -> Mapping[str, float]:
    """What a term counts for when its word is asked of this field, by what follows the stem."""

    def share(qualifier: str) -> float:
        kind, path = kind_of(qualifier), detail_of(qualifier)
        if field and field != TITLE:
            return float(kind == FIELD and path in fields_meant(field))
        if kind == FIELD:
            return 0 if field and path != TITLE else fields.weight(path)
        return VARIANT_SHARE if kind == VARIANT else float(not kind)

    return Memo(share, 10_000)
