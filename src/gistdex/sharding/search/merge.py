"""From the answers of several shards to the one that a single index would have given."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from itertools import chain
from typing import Any

import numpy as np

from gistdex.retrieval.match_reader import LazyCounts
from gistdex.retrieval.plan import Candidates, Statistics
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


def summed(parts: Iterable[Mapping[str, int]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for part in parts:
        total.update(part)
    return total


def summed_counts(parts: Sequence[LazyCounts]) -> list[int]:
    return [sum(counts) for counts in zip(*(part() for part in parts), strict=True)]


def commonest(counts: Mapping[str, int], limit: int) -> dict[str, int]:
    """Ties break by name."""
    return dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))[:limit])


def _merged_term(terms: Sequence[Term]) -> Term:
    spelled = max(terms, key=lambda term: term.df)
    return spelled._replace(df=sum(t.df for t in terms), cf=sum(t.cf for t in terms))


def _interleaved(columns: Sequence[Any], order: np.ndarray) -> Any:
    first = columns[0]
    if isinstance(first, np.ndarray):
        return np.concatenate(columns)[order]
    if isinstance(first, list | tuple):
        return list(map(list(chain.from_iterable(columns)).__getitem__, order.tolist()))
    return first  # The same in every shard, since they share the model.
