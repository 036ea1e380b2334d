"""From an acronym to what the collection defines it as, and back."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gistdex.query.lexicon import Lexicon
from gistdex.query.rules import Rule, Terms
from gistdex.text.analyzer import Analyzer
from gistdex.text.definitions import LONGEST_MEANING

# In a large collection, almost any word has been made an acronym by someone. So a definition
# counts only if this share of the documents that use a side give it. "cat" needs more than "CAT".
_LEAST_SHARE, _LEAST_SHARE_IN_LOWER_CASE = 0.01, 0.1


class _Definition(NamedTuple):
    """The usual other side of an acronym, or of a meaning."""

    words: str
    terms: Terms
    needs_capitals: bool


def acronym_rules(visible: Lexicon, terms: Sequence[str], text: str) -> dict[Terms, Rule]:
    """Each term could be an acronym, and each run of them what one stands for.

    `text` is what the terms were made from.
    """
    known: dict[str, _Definition | None] = {} if visible.filter else visible.reader.memo("acronyms")
    keys, runs = list(terms), terms
    for skipped in range(1, min(LONGEST_MEANING, len(terms))):
        keys += (runs := list(map(" ".join, zip(runs, terms[skipped:], strict=False))))
    if new := [key for key in keys if key not in known]:
        for key, counts in visible.acronyms(new).items():
            known[key] = _definition(visible, tuple(key.split()), counts)
        for term in terms:  # Most runs are never asked for again, so only these are kept.
            known.setdefault(term, None)
    rules, capitals = {}, None
    for key in keys:
        if not (other := known.get(key)) or set(other.terms) <= set(terms):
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
    """Of the documents that hold the rarest of the terms."""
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
