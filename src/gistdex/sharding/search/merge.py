"""From the answers of several shards to the one that a single index would have given."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from gistdex.retrieval.match_reader import LazyCounts
from gistdex.retrieval.plan import Candidates, Statistics
from gistdex.search.usages import Count, Usage
from gistdex.store.inverted.match_summary import MatchSummary
from gistdex.store.sqlite.lexicon import Term


def merged_statistics(parts: Sequence[Statistics]) -> Statistics:
    found: dict[str, list[Term]] = {}
    for name, term in chain.from_iterable(part.terms.items() for part in parts):
        found.setdefault(name, []).append(term)
    return Statistics(
        sum(part.documents for part in parts),
        sum(part.passages for part in parts),
        sum(part.tokens for part in parts),
        {name: _merged_term(terms) for name, terms in found.items()},
    )


def merged_candidates(parts: Sequence[Candidates]) -> Candidates:
    """Every field that has a value for each candidate is joined, in the order of the keys."""
    complete = all(part.complete for part in parts)
    parts = [part for part in parts if len(part)] or parts[:1]
    order = np.concatenate([part.keys for part in parts]).argsort()
    columns = {
        field.name: _interleaved([getattr(part, field.name) for part in parts], order)
        for field in fields(Candidates)
    }
    return replace(Candidates(**columns), complete=complete)


class MergedSummary:
    """The `MatchSummary` of all the shards. `homes` has the number of each hit's shard."""

    def __init__(self, parts: Sequence[MatchSummary], homes: Sequence[int]) -> None:
        self._parts, self._homes = parts, homes

    @property
    def total(self) -> int:
        return sum(part.total for part in self._parts)

    @cached_property
    def visible_terms(self) -> frozenset[str]:
        return frozenset().union(*(part.visible_terms for part in self._parts))

    @cached_property
    def terms_of_hits(self) -> list[frozenset[str]]:
        streams = [iter(part.terms_of_hits) for part in self._parts]
        return [next(streams[home]) for home in self._homes]


def merged_usages(parts: Iterable[Mapping[Usage, Count]]) -> dict[Usage, Count]:
    total: dict[Usage, Count] = {}
    for usage, count in chain.from_iterable(part.items() for part in parts):
        seen, estimate = total.get(usage, (0, 0))
        total[usage] = Count(seen + count.seen, estimate + count.estimate)
    return total


def summed(parts: Iterable[Mapping[str, int]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for part in filter(None, parts):
        total.update(part)
    return total


def summed_counts(parts: Sequence[LazyCounts]) -> list[int]:
    return [sum(counts) for counts in zip(*(part() for part in parts), strict=True)]


def commonest(counts: Mapping[str, int], limit: int) -> dict[str, int]:
    """Ties break by name."""
    return dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))[:limit])


def _merged_term(terms: Sequence[Term]) -> Term:
    ids, words, df, cf = zip(*terms, strict=True)
    commonest = df.index(max(df))
    return Term(ids[commonest], words[commonest], sum(df), sum(cf))


def _interleaved(columns: Sequence[Any], order: np.ndarray) -> Any:
    first = columns[0]
    if isinstance(first, np.ndarray):
        return np.concatenate(columns)[order]
    if isinstance(first, list | tuple):
        return list(map(list(chain.from_iterable(columns)).__getitem__, order.tolist()))
    return first  # The same in every shard, since they share the model.
