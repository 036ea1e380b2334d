"""What a shard asks of its inverted index, and how it scans the codes meanwhile."""

import math
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from gistdex.retrieval.plan import Plan
from gistdex.retrieval.ranking.lexical import bm25_idf
from gistdex.store.sqlite.lexicon import Term

First = TypeVar("First")
Second = TypeVar("Second")

_SPARED_WEIGHT, _LONG_POSTINGS = 0.15, 300
_spare_thread = ThreadPoolExecutor(1, "gistdex-scan")


def candidate_query_weights(
    plan: Plan, own: Mapping[str, Term], documents: int, depth: int
) -> dict[int, float]:
    """By term id. `own` and `documents` are a shard's counts."""
    if plan.near is not None and not plan.condition:
        own = _without_the_commonest(own, plan, depth)
    weights, whole = {term.id: plan.weights[name] for name, term in own.items()}, plan.statistics
    if whole.documents != documents:  # tantivy applies the shard's idf, and these put that right.
        for name, term in own.items():
            wanted = bm25_idf(np.array(whole.terms[name].df), whole.documents)
            weights[term.id] *= float(wanted / bm25_idf(np.array(term.df), documents))
    return weights


def side_by_side(first: Callable[[], First], second: Callable[[], Second]) -> tuple[First, Second]:
    """If the spare thread has not begun `second` when `first` ends, this one does it."""
    try:
        future = _spare_thread.submit(second)
    except RuntimeError:  # The main thread has ended, and the pool with it.
        return first(), second()
    try:
        result = first()
    finally:
        if not (cancelled := future.cancel()):
            future.exception()  # Waits, so that `second` never outlives the caller's snapshot.
    return result, second() if cancelled else future.result()


def _without_the_commonest(own: Mapping[str, Term], plan: Plan, depth: int) -> Mapping[str, Term]:
    """Words with long postings and little worth take most of the time, and change few nominees.

    They still count when the nominees are scored.
    """
    documents, counted = plan.statistics.documents, plan.statistics.terms
    worth = {t: w * math.log1p(documents / counted[t].df) for t, w in plan.weights.items()}
    spare, kept = _SPARED_WEIGHT * sum(worth.values()), dict(own)
    for name in sorted(own, key=worth.__getitem__):
        spare -= worth[name]
        if spare < 0 or own[name].df < _LONG_POSTINGS * depth:
            break
        del kept[name]
    return kept if any(term.df > 2 * depth for term in kept.values()) else own
