"""The judged queries, and what they say of a new one."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from gistdex.engine.plan import Plan, smooth_idf
from gistdex.text.analyzer import Analyzer

Bag = Mapping[str, float]
"""A query's terms, with TF-IDF weights of length 1."""

_NEIGHBOURS, _CANDIDATES = 50, 50


class Judged(NamedTuple):
    text: str
    bag: Bag
    gains: Mapping[str, float]
    """How well each relevant document answers it. The best has 1."""


def bag_of(plan: Plan) -> Bag:
    """A word that no document has is as rare as any, and only judgements can give it meaning."""
    held, documents = plan.statistics.terms, plan.statistics.documents
    weights = {
        term: math.log1p(count) * smooth_idf(held[term].df if term in held else 1, documents)
        for term, count in Counter(plan.terms).items()
    }
    length = math.hypot(*weights.values()) or 1
    return {term: weight / length for term, weight in weights.items()}


def wording(text: str, analyzer: Analyzer) -> str:
    """Equal for two queries that differ only in case, spacing and punctuation."""
    return " ".join(analyzer.words(text))


class NeighbourVotes(NamedTuple):
    """Votes for documents, from the nearest judged queries. Each is a cosine times a gain."""

    most: dict[str, float]
    total: dict[str, float]

    def candidates(self) -> list[str]:
        return nlargest(_CANDIDATES, self.total, key=lambda id: self.total[id] + self.most[id])


class QueryLog:
    def __init__(self, queries: Sequence[Judged]) -> None:
        self._queries = queries
        self._postings: dict[str, list[tuple[int, float]]] = defaultdict(list)
        self.times_relevant: Counter[str] = Counter()
        for number, query in enumerate(queries):
            self.times_relevant.update(query.gains.keys())
            for term, weight in query.bag.items():
                self._postings[term].append((number, weight))

    def votes(self, bag: Bag) -> NeighbourVotes:
        cosines = np.zeros(len(self._queries))
        for term, weight in bag.items():
            for number, other in self._postings.get(term, ()):
                cosines[number] += weight * other
        near = cosines.nonzero()[0]
        most: dict[str, float] = {}
        total: dict[str, float] = {}
        for number in near[np.argsort(-cosines[near], kind="stable")[:_NEIGHBOURS]].tolist():
            cosine = float(cosines[number])
            for id, gain in self._queries[number].gains.items():
                most[id] = max(most.get(id, 0), cosine * gain)
                total[id] = total.get(id, 0) + cosine * gain
        return NeighbourVotes(most, total)
