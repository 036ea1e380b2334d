"""Rules by which some terms of a query bring in others."""

from collections.abc import Mapping
from typing import NamedTuple

from gistdex.engine.conditions import AllOf, AnyOf, Condition, Phrase
from gistdex.text.analyzer import Analyzer
from gistdex.text.terms import VARIANT, kind_of, stem_of

Terms = tuple[str, ...]


class Alteration(NamedTuple):
    """A way in which the query that was searched differs from the one that was typed."""

    kind: str
    """spelling, acronym, synonym, replacement or expansion."""
    original: str
    words: tuple[str, ...]

    def __str__(self) -> str:
        words = ", ".join(self.words)
        if self.kind in ("spelling", "replacement"):
            return f"searched for {words} in place of {self.original}"
        if self.kind == "expansion":
            return f"also searched for related words: {words}"
        return f"also searched for {words} ({self.kind}: {self.original})"


class Rule(NamedTuple):
    kind: str
    """As in `Alteration`, or "completion". A replacement takes its key out of the query."""
    alternatives: Mapping[Terms, str]
    """Each with its words."""


def keys_by_term(rules: Mapping[Terms, Rule]) -> dict[str, list[Terms]]:
    keys: dict[str, list[Terms]] = {}
    for key in rules:
        for term in set(key):
            keys.setdefault(term, []).append(key)
    return keys


def widened(condition: Condition, rules: Mapping[Terms, Rule], analyzer: Analyzer) -> Condition:
    """An alternative meets a demand for the words that it stands for. Exclusions stay narrow."""
    keys = keys_by_term(rules)

    def widen(condition: Condition) -> Condition:
        match condition:
            case AllOf(parts) | AnyOf(parts):
                return type(condition)(tuple(map(widen, parts)))
            case Phrase(terms, in_title):
                stems = [stem_of(term) for term in terms if kind_of(term) in ("", VARIANT)] or [""]
                met = [rules[key] for key in keys.get(stems[0], ()) if set(stems) <= set(key)]
                others = [
                    Phrase(analyzer.phrase_terms(words) if len(other) > 1 else other, in_title)
                    for rule in met
                    for other, words in rule.alternatives.items()
                ]
                if others:
                    replaced = any(rule.kind == "replacement" for rule in met)
                    return AnyOf(tuple(others if replaced else [condition, *others]))
        return condition

    return widen(condition)
