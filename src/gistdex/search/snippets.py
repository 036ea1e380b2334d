"""The window of a passage that best shows why it matched."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from itertools import accumulate, chain
from operator import itemgetter
from typing import Any, NamedTuple

from gistdex.engine import Marker, most_places, trimmed
from gistdex.engine.plan import Ranked, Span, Statistics
from gistdex.query.weighting import Identifier
from gistdex.store.model import TrainedModel
from gistdex.store.sqlite.stored import Stored
from gistdex.text.analyzer import Analyzer
from gistdex.text.passages import passage_spans
from gistdex.text.terms import stem_of
from gistdex.text.tokens import regularised, token_texts

_WORDS, _FEW_WORDS = 36, 3
_MOST_CHARACTERS, _MOST_LINES = 400, 8
_LONGEST_PHRASE = 100
"""The most tokens in a phrase. The words of a longer one are marked wherever they stand."""
_PHRASE_WEIGHT = 100.0
"""The weight of each word of a phrase, which outweighs any other word."""
_CHUNK = re.compile(r"\S+")
_TABLE_RULE = re.compile(r"^(?:\|-{3,}+)++\|$", re.MULTILINE)
_NO_WORD = re.compile(r"(?:['’][a-zA-Z]{1,2})?[\W_]*")


class Snippet(NamedTuple):
    text: str
    highlights: list[Span]


class Wanted(NamedTuple):
    """What a query asks for as more than single words."""

    text: str = ""
    phrases: Sequence[str] = ()
    identifiers: Sequence[Identifier] = ()

    @property
    def decides_the_passage(self) -> bool:
        """Whether the passage is chosen for these. In a long query an identifier is just a word."""
        return bool(self.phrases) or len(self.text.split()) <= _FEW_WORDS


SINGLE_WORDS = Wanted()


def marker_of(terms: Iterable[str], analyzer: Analyzer) -> Marker:
    return _weighted_marker(dict.fromkeys(terms, 1.0), analyzer)


def _weighted_marker(weights: dict[str, float], analyzer: Analyzer, sift: Any = None) -> Marker:
    joined_term = analyzer.languages[0].joined_term
    return Marker(weights, analyzer.marks, analyzer.starts_of(weights), joined_term, sift)


class Highlighter:
    """Shows why a text answers a query.

    The words of a phrase are marked only where they stand in a row. The parts of an identifier are
    marked only in a hit that lacks the whole, so methods take the hit's terms, as `held`.
    """

    def __init__(
        self,
        terms: Collection[str],
        statistics: Statistics,
        analyzer: Analyzer,
        learned: TrainedModel | None = None,
        wanted: Wanted = SINGLE_WORDS,
    ) -> None:
        self._terms, self._statistics, self._wanted = terms, statistics, wanted
        self._analyzer, self._learned = analyzer, learned
        self._markers: dict[frozenset[str], Marker] = {}
        self._identifier_terms = frozenset().union(*map(itemgetter(0), wanted.identifiers))

    def __reduce__(self) -> tuple[Any, ...]:
        """A hit that is copied or sent elsewhere leaves the model behind."""
        return type(self), (self._terms, self._statistics, self._analyzer, None, self._wanted)

    def snippet(self, text: str, held: frozenset[str]) -> Snippet:
        """White space is collapsed, and the line under a table's header is left out."""
        if "|---" in text:
            text = _TABLE_RULE.sub("", text)
        marker = self._markers.get(self._identifier_terms & held) or self._marker(held)
        return tuple.__new__(Snippet, marker.snippet(text, _WORDS, _MOST_CHARACTERS))

    def excerpt(self, text: str, held: frozenset[str]) -> Snippet:
        """The same, but line breaks and indentation stay. The text must have a word."""
        marker = self._marker(held)
        first = marker.best_window(text, _WORDS)[2]
        marked = [chunk for chunk, _ in marker.holding(text)]
        shown, cut_before, cut_after = _lines(text, first, first + _WORDS, marked)
        most = _MOST_CHARACTERS * (2 if "\n" in shown else 1)
        return Snippet(*trimmed(shown, marker.spans(shown), cut_before, cut_after, most))

    def best_words(self, text: str, count: int) -> str:
        """The window of so many words that a snippet would show."""
        return self._marker(frozenset()).best_window(text, count)[0]

    def places(self, text: str, held: frozenset[str]) -> list[Span]:
        """Every occurrence of the query's terms, in order and without overlaps."""
        return (self._markers.get(self._identifier_terms & held) or self._marker(held)).spans(text)

    def places_of(self, text: str, terms: Collection[str]) -> list[Span]:
        return marker_of(terms, self._analyzer).spans(text)

    def led_by_wanted(self, hit: Ranked, stored: Stored) -> Ranked:
        """The hit with a passage first that has a phrase or a whole identifier, if any does."""
        phrases, places = self._phrases(), hit.places
        identifiers = self._identifier_terms & hit.terms
        if not (phrases or identifiers) or places[0] == (0, len(text := stored.document.text)):
            return hit
        exact = self._sifting(dict.fromkeys(() if phrases else identifiers, 1.0), phrases)

        def first_marked(spans: Iterable[Span]) -> Span | None:
            return next((span for span in spans if exact.spans(text[slice(*span)])), None)

        first = first_marked(places) or first_marked(passage_spans(text, stored.document.sections))
        return hit._replace(places=(*dict.fromkeys([first or places[0], *places]),)[:most_places])

    def related(self, text: str) -> dict[str, str]:
        """Terms with their spellings, closest first."""
        from gistdex.query.related_words import related_in

        if not self._learned:
            return {}
        found = related_in(text, list(self._terms), self._learned.encoder, self._analyzer)
        return {near.term: near.word for near in found}

    def _marker(self, held: frozenset[str]) -> Marker:
        """The marker for a hit with these terms. The rarer a term, the greater its weight."""
        if (key := self._identifier_terms & held) not in self._markers:
            documents, counts = self._statistics.documents, self._statistics.terms
            phrases = self._phrases() if self._wanted.phrases else []
            terms = self._single_terms(key, phrases) if key or phrases else self._terms
            weights = {term: math.log1p(documents / counts[term][0]) for term in terms}
            self._markers[key] = self._sifting(weights, phrases)
        return self._markers[key]

    def _single_terms(self, held: frozenset[str], phrases: list[list[str]]) -> list[str]:
        """The terms that are marked wherever they stand. A word that was typed alone too is one."""
        text, identifiers = self._wanted.text, self._wanted.identifiers
        parts = {
            part for terms, parts in identifiers if not held.isdisjoint(terms) for part in parts
        }
        bound = set(map(stem_of, chain(parts - held, *phrases)))
        for phrase in self._wanted.phrases:
            text = text.replace(phrase, " ", 1)
        bound.difference_update(self._analyzer.terms(" ".join(filter(str.isalpha, text.split()))))
        return [term for term in self._terms if stem_of(term) not in bound]

    def _phrases(self) -> list[list[str]]:
        """The terms of each in each language. An identifier stands for its parts."""
        found = []
        for text in map(regularised, self._wanted.phrases):
            tokens: list[str] = []
            for token in token_texts(text, negations=True):
                del tokens[len(tokens) - ("_" in token) * len(token.replace("_", " ").split()) :]
                tokens.append(token)
            for language in self._analyzer.languages if 1 < len(tokens) <= _LONGEST_PHRASE else ():
                found.append([word.term for word in map(language.read, tokens) if word.stem])
        return found

    def _sifting(self, weights: dict[str, float], phrases: list[list[str]]) -> Marker:
        sift = partial(_in_phrases, phrases, frozenset(weights)) if phrases else None
        if phrases:
            weights = dict.fromkeys(chain(*phrases), _PHRASE_WEIGHT) | weights
        return _weighted_marker(weights, self._analyzer, sift)


def _in_phrases(
    phrases: list[list[str]], single: frozenset[str], text: str, marks: list[tuple[str, int, int]]
) -> list[int]:
    """The numbers of the marks that make up one of the phrases, or that are of a `single` term."""
    kept = {number for number, mark in enumerate(marks) if mark[0] in single}
    for phrase in phrases:
        slots: dict[str, list[int]] = {}
        for slot, term in enumerate(phrase):
            slots.setdefault(term, []).insert(0, slot)
        begun: dict[int, tuple[int, ...]] = {}  # By their count, the last marks to begin it.
        for number, (term, start, _) in enumerate(marks):
            for slot in slots.get(term, ()):
                run = begun.get(slot, ())
                if not slot or (run and _are_adjacent(text, marks[run[-1]][2], start)):
                    begun[slot + 1] = (*run, number)
            kept.update(begun.pop(len(phrase), ()))
    return sorted(kept)


def _are_adjacent(text: str, end: int, start: int) -> bool:
    """N-grams overlap, and a word may have a possessive ending."""
    return start <= end or _NO_WORD.fullmatch(text, end, start) is not None


def _lines(text: str, first: int, last: int, marked: Sequence[int]) -> tuple[str, bool, bool]:
    """The lines of the chunks from `first` to `last`, and whether one is cut at either end.

    Blank lines go, and so does the indentation that all share. Of too many lines, those stay that
    have the most marks.
    """
    spans = [chunk.span() for chunk in _CHUNK.finditer(text)]
    start, end = spans[first][0], spans[min(last, len(spans)) - 1][1]
    line_start, line_end = text.rfind("\n", 0, start) + 1, f"{text}\n".index("\n", end)
    cut_before, cut_after = start - line_start > 80, line_end - end > 80
    start, end = start if cut_before else line_start, end if cut_after else line_end
    lines = [line.rstrip().expandtabs(4) for line in text[start:end].split("\n") if line.strip()]
    if len(lines) > _MOST_LINES:
        skipped = sum(span[0] < start for span in spans)
        bounds = list(accumulate((len(line.split()) for line in lines), initial=skipped))
        top = max(
            range(len(lines) - _MOST_LINES + 1),
            key=lambda n: sum(bounds[n] <= i < bounds[n + _MOST_LINES] for i in marked),
        )
        cut_before = cut_before and not top
        cut_after = cut_after and top + _MOST_LINES == len(lines)
        lines = lines[top : top + _MOST_LINES]
    indent = min(len(line) - len(line.lstrip()) for line in lines)
    return "\n".join(line[indent:] for line in lines), cut_before, cut_after
