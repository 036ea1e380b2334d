"""Many shards that answer as one: each step of a search is scattered, and the answers are merged.

A key here is a shard's own key with its row r replaced by r x shards + the shard's number.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from itertools import chain
from operator import methodcaller
from typing import Any

import numpy as np

from gistdex.cluster.layout import Layout
from gistdex.cluster.workers import Ask
from gistdex.errors import StorageError
from gistdex.retrieval.plan import Candidates, Plan, Statistics
from gistdex.store.analyses import PASSAGE_BITS
from gistdex.store.learned import Learned
from gistdex.store.lexicon import Term
from gistdex.store.rows import Stored
from gistdex.text.analyzer import Analyzer

_PLACE = (1 << PASSAGE_BITS) - 1


class Gathered:
    def __init__(
        self,
        layout: Layout,
        ask: Ask,
        analyzer: Analyzer,
        learned: Learned | None,
        settings: Mapping[str, Any],
    ) -> None:
        self._layout, self._ask = layout, ask
        self.analyzer, self.learned, self.settings = analyzer, learned, settings

    def statistics(self, terms: Iterable[str]) -> Statistics:
        parts: list[Statistics] = self._ask_all("statistics", list(terms))
        found: dict[str, list[Term]] = {}
        for name, term in chain.from_iterable(part.terms.items() for part in parts):
            found.setdefault(name, []).append(term)
        return Statistics(
            sum(part.documents for part in parts),
            sum(part.passages for part in parts),
            sum(part.tokens for part in parts),
            {name: _summed(terms) for name, terms in found.items()},
        )

    def candidates(self, plan: Plan, depth: int) -> Candidates:
        parts = self._ask_all("candidates", plan, self._share(depth, plan.statistics))
        return self._merged(dict(enumerate(parts)))

    def score(self, plan: Plan, keys: np.ndarray) -> Candidates:
        numbers, own = self._split(keys)
        asked = {
            n: methodcaller("score", plan, own[numbers == n]) for n in _distinct(numbers) or [0]
        }
        return self._merged(dict(zip(asked, self._ask(asked), strict=True)))

    def fetch(self, keys: np.ndarray) -> list[Stored]:
        numbers, own = self._split(keys)
        asked = {n: methodcaller("fetch", own[numbers == n]) for n in _distinct(numbers)}
        answers = self._ask(asked)
        if sum(map(len, answers)) < len(keys):
            raise StorageError(f"{self._layout.root} was compacted during the search: try again")
        streams = dict(zip(asked, map(iter, answers), strict=True))
        return [next(streams[number]) for number in numbers.tolist()]

    def example(self, document_id: str) -> tuple[list[str], np.ndarray | None]:
        home = self._layout.number_of(document_id)
        return self._ask({home: methodcaller("example", document_id)})[0]

    def _ask_all(self, method: str, *arguments: Any) -> list[Any]:
        return self._ask(self._layout.each(methodcaller(method, *arguments)))

    def _share(self, depth: int, totals: Statistics) -> int:
        """How deep a shard must look to find its part of the collection's `depth` best.

        Ids are hashed, so that part is binomial, and this is four deviations above its mean. A
        long document's passages are all in one shard, which calls for more.
        """
        mean = depth / self._layout.count
        length = totals.passages / totals.documents if totals.documents else 1
        return min(depth, math.ceil((mean + 4 * math.sqrt(mean) + 4) * length))

    def _split(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows, numbers = np.divmod(keys >> PASSAGE_BITS, self._layout.count)
        return numbers, (rows << PASSAGE_BITS) | (keys & _PLACE)

    def _joined(self, number: int, keys: np.ndarray) -> np.ndarray:
        rows = (keys >> PASSAGE_BITS) * self._layout.count + number
        return (rows << PASSAGE_BITS) | (keys & _PLACE)

    def _merged(self, answers: Mapping[int, Candidates]) -> Candidates:
        """Every field that has a value for each candidate is joined, in the order of the keys."""
        parts = [replace(part, keys=self._joined(n, part.keys)) for n, part in answers.items()]
        complete = all(part.complete for part in parts)
        parts = [part for part in parts if len(part)] or parts[:1]
        order = np.concatenate([part.keys for part in parts]).argsort()
        columns = {
            field.name: _interleaved([getattr(part, field.name) for part in parts], order)
            for field in fields(Candidates)
        }
        return replace(Candidates(**columns), complete=complete)


def _interleaved(columns: Sequence[Any], order: np.ndarray) -> Any:
    first = columns[0]
    if isinstance(first, np.ndarray):
        return np.concatenate(columns)[order]
    if isinstance(first, Mapping):
        return {name: _interleaved([column[name] for column in columns], order) for name in first}
    if isinstance(first, list | tuple):
        return list(map(list(chain.from_iterable(columns)).__getitem__, order.tolist()))
    return first  # The same in every shard, since they share the model.


def _summed(terms: Sequence[Term]) -> Term:
    commonest = max(terms, key=lambda term: term.df)
    return commonest._replace(df=sum(t.df for t in terms), cf=sum(t.cf for t in terms))


def _distinct(numbers: np.ndarray) -> list[int]:
    return sorted(set(numbers.tolist()))
