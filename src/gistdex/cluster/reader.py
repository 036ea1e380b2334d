"""Shards on many workers that answer as one reader: each call goes to all, and is merged."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from gistdex._util.arrays import offsets_of, ranges
from gistdex.engine import Candidates, leave_turn
from gistdex.engine.conditions import Condition
from gistdex.engine.plan import Counts, Kind, Lookup, Plan, Statistics
from gistdex.errors import OvertakenError
from gistdex.store.model import TrainedModel
from gistdex.store.reader import Order, Placed, Reader, Summary, first_in_order
from gistdex.store.snapshot import Snapshot
from gistdex.store.sqlite.stored import Stored
from gistdex.text.corpus import Corpus, DocumentCorpus

Answer = TypeVar("Answer")
Question = Callable[[Reader], Any]
Ask = Callable[[Question], list[tuple[Statistics, Any]]]
"""Puts a question to every worker. Each answers for its own shards, and gives their totals."""

_CANDIDATES_PER_PLACE = 10
"""For the collection's k commonest terms of some kind, each worker names this many times k."""


class ClusterReader(Reader):
    """A reader that serves one search. Each question meets the shards as they are then."""

    def __init__(self, root: Snapshot, learned: TrainedModel | None, ask: Ask) -> None:
        self.root, self.analyzer, self.settings = root, root.analyzer, root.settings
        self.learned, self._ask_workers = learned, ask
        self._memos: dict[Hashable, dict[Any, Any]] = {}

    @cached_property
    def totals(self) -> Statistics:  # type: ignore[override]
        self.count([])
        return self.totals

    def memo(self, name: Hashable) -> dict[Any, Any]:
        return self._memos.setdefault(name, {})

    def terms(self, lookup: Lookup) -> dict[str, Counts]:
        if lookup.limit is None:
            return self._summed(lookup)
        found = self._summed(lookup._replace(limit=_CANDIDATES_PER_PLACE * lookup.limit))
        leading = list(_commonest(found, 2 * lookup.limit))
        return _commonest(self._summed(Lookup(Kind.EXACT, leading, lookup.among)), lookup.limit)

    def count(self, conditions: Sequence[Condition | None], sample: int | None = None) -> list[int]:
        parts = self._ask(partial(Reader.count, conditions=conditions, sample=sample))
        return [sum(counts) for counts in zip(*parts, strict=True)]

    def select(
        self, condition: Condition | None, order: Order | None = None, limit: int | None = None
    ) -> list[Placed]:
        parts = self._ask(partial(Reader.select, condition=condition, order=order, limit=limit))
        placed = list(chain.from_iterable(parts))
        if order:
            return first_in_order(placed, order, limit)
        return placed[:: -(-len(placed) // limit) or 1] if limit else placed

    def search(self, plan: Plan, depth: int) -> Candidates:
        return Candidates.joined(self._ask(partial(Reader.search, plan=plan, depth=depth))).cut(
            depth
        )

    def score(self, plan: Plan, rows: Sequence[int]) -> Candidates:
        found = Candidates.joined(self._ask(partial(_score_own, plan, rows)))
        self._require_all(rows, found.rows)
        return found

    def corpus(self, rows: Sequence[int], *, in_context: bool = False) -> DocumentCorpus:
        held, parts = zip(*self._ask(partial(_own_corpus, rows, in_context)), strict=True)
        places = {row: place for place, row in enumerate(chain.from_iterable(held))}
        self._require_all(rows, places)
        order = np.array([places[row] for row in rows], np.int64)
        counts = np.concatenate([np.diff(part.firsts) for part in parts])
        passages = ranges(offsets_of(counts)[order], counts[order])
        return DocumentCorpus(
            Corpus.joined([part.passages for part in parts]).select(passages),
            offsets_of(counts[order]),
            np.concatenate([part.title_lengths for part in parts])[order],
        )

    def find(self, ids: Iterable[str]) -> dict[str, int]:
        return _united(self._ask(partial(Reader.find, ids=list(ids))))

    def stored(self, rows: Sequence[int], texts: bool) -> dict[int, Stored]:
        found = _united(self._ask(partial(Reader.stored, rows=rows, texts=texts)))
        self._require_all(rows, found)
        return found

    def page(self, rows: Sequence[int], *query: Any) -> tuple[dict[int, Stored], Summary]:
        parts, (summary, *others) = zip(*self._ask(partial(_page, rows, query)), strict=True)
        for other in others:
            summary.total += other.total
            summary.visible_terms |= other.visible_terms
        self._require_all(rows, found := _united(parts))
        return found, summary

    def _ask(self, question: Callable[[Reader], Answer]) -> list[Answer]:
        leave_turn()
        totals, answers = zip(*self._ask_workers(question), strict=True)
        documents, passages, length = (sum(part[i] for part in totals) for i in range(3))
        vars(self).setdefault("totals", Statistics(documents, passages, length, {}))
        return list(answers)

    def _summed(self, lookup: Lookup) -> dict[str, Counts]:
        df, cf = Counter[str](), Counter[str]()
        for part in self._ask(partial(Reader.terms, lookup=lookup)) if lookup.keys else ():
            for term, counts in part.items():
                df[term] += counts.df
                cf[term] += counts.cf
        return {term: Counts(df[term], cf[term]) for term in sorted(df)}

    def _require_all(self, rows: Sequence[int], found: Collection[int]) -> None:
        if set(rows).difference(found):
            raise OvertakenError(f"{self.root.folder} changed during the search: try again")


def _commonest(counts: dict[str, Counts], limit: int) -> dict[str, Counts]:
    return dict(sorted(counts.items(), key=lambda pair: (-pair[1].df, pair[0]))[:limit])


def _united(parts: Iterable[dict[Any, Any]]) -> dict[Any, Any]:
    return {key: value for part in parts for key, value in part.items()}


def _score_own(plan: Plan, rows: Sequence[int], reader: Reader) -> Candidates:
    return reader.score(plan, reader.holding(rows))


def _own_corpus(rows: Sequence[int], in_context: bool, reader: Reader) -> tuple[list[int], Any]:
    """A function cannot travel, so the texts are fetched now, if the model reads them."""
    own = reader.holding(rows)
    found = reader.corpus(own, in_context=in_context)
    texts = found.passages.texts() if in_context and found.passages.texts else []
    return own, replace(found, passages=replace(found.passages, texts=partial(list, texts)))


def _page(rows: Sequence[int], query: tuple[Any, ...], reader: Reader) -> Any:
    return reader.page(rows, *query)
