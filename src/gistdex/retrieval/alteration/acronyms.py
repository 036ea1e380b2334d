"""From an acronym to what the collection defines it as, and back."""

from collections.abc import Mapping, Sequence

from gistdex.retrieval.alteration.rules import Rule, Terms
from gistdex.retrieval.shard import Shard
from gistdex.store.acronyms import LONGEST_MEANING

# In lower case, "cat" is an acronym only if this share of the documents that use it define it.
_DEFINED_SHARE = 0.1


def acronym_rules(shard: Shard, terms: Sequence[str], text: str) -> dict[Terms, Rule]:
    """`text` is what the terms were made from."""
    keys, runs = list(terms), terms
    for skipped in range(1, LONGEST_MEANING):
        runs = [f"{run} {term}" for run, term in zip(runs, terms[skipped:], strict=False)]
        keys += runs
    rules = {}
    for key, counts in shard.acronyms(keys).items():
        if not (words := _usual(counts)):
            continue
        own, other = tuple(key.split()), tuple(shard.analyzer.terms(words))
        if set(other) <= set(terms):
            continue
        short, meaning = (own[0], other) if len(own) == 1 else (other[0], own)
        if _stands_for(shard, short, meaning, text if len(own) == 1 else ""):
            rules[own] = Rule("acronym", {other: words})
    return rules


def _usual(counts: Mapping[str, int]) -> str | None:
    """The other side of most of the definitions."""
    words = min(counts, key=lambda words: (-counts[words], words))
    return words if 2 * counts[words] > sum(counts.values()) else None


def _stands_for(shard: Shard, short: str, meaning: Terms, typed: str) -> bool:
    """Whether the term `short` is the acronym: by its capitals, or by how it is mostly used."""
    if not (len(typed.split()) > 3 and typed.isupper()):
        capitals = (chunk for chunk in typed.split() if sum(map(str.isupper, chunk)) > 1)
        if any(short in shard.analyzer.chunk_terms[chunk] for chunk in capitals):
            return True
    counts = shard.acronyms([short]).get(short, {})
    term = shard.statistics([short]).terms.get(short)
    words = counts and _usual(counts)
    if not (term and words and tuple(shard.analyzer.terms(words)) == meaning):
        return False
    return counts[words] >= _DEFINED_SHARE * term.df
