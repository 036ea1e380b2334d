"""Rules by which some terms of a query bring in others, and those that acronyms give."""

from collections.abc import Mapping, Sequence
from itertools import compress, count, filterfalse, pairwise
from typing import NamedTuple

from gistdex.engine.conditions import AllOf, AnyOf, Condition, Phrase
from gistdex.query.lexicon import Lexicon
from gistdex.text.analyzer import Analyzer
from gistdex.text.definitions import LONGEST_MEANING
from gistdex.text.terms import VARIANT, kind_of, stem_of

Terms = tuple[str, ...]

# In a large collection, almost any word has been made an acronym by someone. So a definition
# counts only if this share of the documents that use a side give it. "cat" needs more than "CAT".
_LEAST_SHARE, _LEAST_SHARE_IN_LOWER_CASE = 0.01, 0.1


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
    """An `Alteration`'s kind, or "completion". A replacement takes its key out of the query."""
    alternatives: Mapping[Terms, str]
    """The terms that can stand for the key, with the words to show for them."""


def keys_by_term(rules: Mapping[Terms, Rule]) -> dict[str, list[Terms]]:
    keys: dict[str, list[Terms]] = {}
    for key in rules:
        for term in set(key):
            keys.setdefault(term, []).append(key)
    return keys


def widened(condition: Condition, rules: Mapping[Terms, Rule], analyzer: Analyzer) -> Condition:
    """The condition, with alternatives beside the words that it requires. Exclusions stay."""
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


class _Definition(NamedTuple):
    """The usual other side of an acronym, or of a meaning."""

    words: str
    terms: Terms
    needs_capitals: bool


def acronym_rules(visible: Lexicon, terms: Sequence[str], text: str) -> dict[Terms, Rule]:
    """The rules for each term that is an acronym, and each run of terms that one stands for.

    `text` is what the terms were made from.
    """
    # By a term, and by two, whether a definition starts so. Few runs of a query's terms do.
    starts = visible.reader.memo("defined")
    runs = [*zip(terms), *pairwise(terms)]
    if new := list(filterfalse(starts.__contains__, zip(terms))):
        defined = Lexicon(visible.reader).defined_from([term for (term,) in new])
        starts |= dict.fromkeys(new, False) | dict.fromkeys(defined, True)
    keys = []
    for number in compress(count(), map(starts.get, runs)):
        if (first := number - len(terms)) < 0:
            keys.append((number, terms[number]))
        else:
            ends = range(first + 2, min(first + LONGEST_MEANING, len(terms)) + 1)
            keys += [(first, " ".join(terms[first:end])) for end in ends]
    known: dict[str, _Definition | None] = {} if visible.filter else visible.reader.memo("acronyms")
    if new_keys := [key for _, key in keys if key not in known]:
        found = visible.acronyms(new_keys)
        for key in new_keys:
            known[key] = _definition(visible, (*key.split(),), found[key]) if key in found else None
    rules, capitals = {}, None
    for _, key in sorted(keys):
        if not (other := known[key]) or set(other.terms) <= set(terms):
            continue
        if other.needs_capitals and capitals is None:
            capitals = _in_capitals(text, visible.reader.analyzer)
        if not other.needs_capitals or key in (capitals or ()):
            rules[tuple(key.split())] = Rule("acronym", {other.terms: other.words})
    return rules


def _definition(visible: Lexicon, own: Terms, counts: Mapping[str, int]) -> _Definition | None:
    if (
        not (words := _usual(counts))
        or (share := _share(visible, own, counts[words])) < _LEAST_SHARE
    ):
        return None
    other = tuple(visible.reader.analyzer.terms(words))
    if not other or (len(own) > 1 and not _mostly_means(visible, other[0], own)):
        return None
    return _Definition(words, other, len(own) == 1 and share < _LEAST_SHARE_IN_LOWER_CASE)


def _usual(counts: Mapping[str, int]) -> str | None:
    """The other side of most of the definitions."""
    words = max(counts, key=counts.__getitem__)
    return words if 2 * counts[words] > sum(counts.values()) else None


def _share(visible: Lexicon, terms: Terms, definitions: int) -> float:
    """The definitions, as a share of the documents that hold the rarest of the terms."""
    return definitions / min(visible.frequencies(terms).values(), default=1)


def _mostly_means(visible: Lexicon, short: str, meaning: Terms) -> bool:
    counts = visible.acronyms([short]).get(short)
    if not (counts and (words := _usual(counts))):
        return False
    is_common = _share(visible, (short,), counts[words]) >= _LEAST_SHARE_IN_LOWER_CASE
    return is_common and tuple(visible.reader.analyzer.terms(words)) == meaning


def _in_capitals(text: str, analyzer: Analyzer) -> set[str]:
    """The terms that were typed so. A sentence that is all in capitals marks none."""
    if text.isupper() and len(text.split()) > 3:
        return set()
    tokens = analyzer.tokens(text)
    return {term for term, _, start, end in tokens if sum(map(str.isupper, text[start:end])) > 1}
