"""From an acronym to what the collection defines it as, and back."""

from collections.abc import Mapping, Sequence

from gistdex.query.lexicon import VisibleWords
from gistdex.query.rules import Rule, Terms
from gistdex.store.sqlite.acronyms import LONGEST_MEANING
from gistdex.text.analyzer import Analyzer

# In a large collection, almost any word has been made an acronym by someone. So a definition
# counts only if this share of the documents that use a side give it. "cat" needs more than "CAT".
_LEAST_SHARE, _LEAST_SHARE_IN_LOWER_CASE = 0.01, 0.1


def acronym_rules(visible: VisibleWords, terms: Sequence[str], text: str) -> dict[Terms, Rule]:
    """`text` is what the terms were made from."""
    rules, held, capitals, analyzer = {}, set(terms), None, visible.reader.analyzer
    for key, counts in visible.acronyms(acronym_keys(terms)).items():
        if not (words := _usual(counts)):
            continue
        own, other = tuple(key.split()), tuple(analyzer.terms(words))
        if set(other) <= held or (share := _share(visible, own, counts[words])) < _LEAST_SHARE:
            continue
        if len(own) > 1:
            holds = _mostly_means(visible, other[0], own)
        elif not (holds := share >= _LEAST_SHARE_IN_LOWER_CASE):
            capitals = _in_capitals(text, analyzer) if capitals is None else capitals
            holds = key in capitals
        if holds:
            rules[own] = Rule("acronym", {other: words})
    return rules


def acronym_keys(terms: Sequence[str]) -> list[str]:
    """Each term could be an acronym, and each run of them what one stands for."""
    keys, runs = list(terms), terms
    for skipped in range(1, LONGEST_MEANING):
        runs = [f"{run} {term}" for run, term in zip(runs, terms[skipped:], strict=False)]
        keys += runs
    return keys


def _usual(counts: Mapping[str, int]) -> str | None:
    """The other side of most of the definitions."""
    words = max(counts, key=counts.__getitem__)
    return words if 2 * counts[words] > sum(counts.values()) else None


def _share(visible: VisibleWords, terms: Terms, definitions: int) -> float:
    """Of the documents that hold the rarest of the terms."""
    return definitions / min(visible.frequencies(terms).values(), default=1)


def _mostly_means(visible: VisibleWords, short: str, meaning: Terms) -> bool:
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
