"""How much of a query a hit has, and which of its words no document has."""

from collections.abc import Collection, Sequence
from itertools import compress
from operator import not_
from typing import NamedTuple

from gistdex.engine.plan import Ranked, Statistics, smooth_idf
from gistdex.query.meanings import Meaning
from gistdex.query.rewriter import Rewritten
from gistdex.query.rules import Terms, keys_by_term
from gistdex.store.reader import Summary
from gistdex.text.memo import lazy

JUDGED_HITS = 10
"""`nothing_relevant` looks at this many leading hits, whichever page is asked for."""
_LEAST_COVERAGE = 0.4


class Matching(NamedTuple):
    """What makes a hit a keyword match: one of the terms, or one of the ids."""

    terms: frozenset[str]
    ids: frozenset[str] = frozenset()


class _Words(NamedTuple):
    """The query's words, as columns."""

    weights: list[float]
    terms: list[Terms]
    """A document has a word if it has one of these ..."""
    runs: list[tuple[int, Terms]]
    """... or all the terms of one of these, each of which comes with its word's place."""


class Coverage:
    """What one search's hits have of its query. For similar documents, each term is a word."""

    def __init__(
        self,
        summary: Summary,
        statistics: Statistics,
        terms: Collection[str],
        matching: Matching | None,
        rewritten: Rewritten | None,
        leading: Sequence[Ranked] | None,
    ) -> None:
        """`leading` are the best hits, or None if the hits are sorted by a field."""
        self.summary = summary
        self._statistics, self._terms, self._matching = statistics, terms, matching
        self._rewritten, self._leading = rewritten, leading

    def share(self, terms: frozenset[str]) -> float:
        """The share of the query's words that these terms find, weighted by rarity."""
        weights, alternatives, runs = self._words
        held = list(map(not_, map(terms.isdisjoint, alternatives)))
        for place, run in runs:
            held[place] |= terms.issuperset(run)
        return sum(compress(weights, held)) / sum(weights) if weights else 1.0

    def is_match(self, id: str, terms: frozenset[str]) -> bool:
        matching = self._matching
        return not matching or not terms.isdisjoint(matching.terms) or id in matching.ids

    @lazy
    def missing(self) -> list[str]:
        """A word that was corrected is among them. One that was completed is not."""
        if not (rewritten := self._rewritten):
            return []
        visible = self.summary.visible_terms
        misspelt = {a.words[0]: a.original for a in rewritten.alterations if a.kind == "spelling"}
        completed = {key[0] for key, rule in rewritten.rules.items() if rule.kind == "completion"}
        missing: dict[str, str] = {}
        for word in self._content_words:
            is_found = word.term in completed or not visible.isdisjoint(word.forms)
            if word.text in misspelt or not is_found:
                typed = misspelt.get(word.text, word.text)
                missing.setdefault(typed.casefold(), typed)
        return list(missing.values())

    @property
    def nothing_relevant(self) -> bool:
        """Whether the leading hits lack most of the query or, if sorted, whether all must."""
        if self._leading is None:
            return self.share(self.summary.visible_terms) < _LEAST_COVERAGE
        return not any(self.share(hit.terms) >= _LEAST_COVERAGE for hit in self._leading)

    @lazy
    def _content_words(self) -> list[Meaning]:
        if not self._rewritten:
            return [Meaning(term, term, (term,)) for term in self._terms]
        words = self._rewritten.analysed.words
        return [word for word in words if not word.is_minor] or list(words)

    @lazy
    def _words(self) -> _Words:
        """A missing word is as rare as a word can be."""
        rules = self._rewritten.rules if self._rewritten else {}
        keys, visible, words = keys_by_term(rules), self.summary.visible_terms, _Words([], [], [])
        held, documents = self._statistics.terms, self._statistics.documents or 1
        for word in {word.term or word.text: word for word in self._content_words}.values():
            df = [held[form].df for form in word.forms if form in visible]
            for key in keys.get(word.term, ()):
                for run in rules[key].alternatives:
                    words.runs.append((len(words.weights), run))
                    if visible.issuperset(run):
                        df.append(min(held[term].df for term in run))
            words.terms.append(word.forms)
            words.weights.append(smooth_idf(max(df, default=1), documents))
        return words
