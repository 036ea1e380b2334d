"""The ranker that `tune` learns: a weighted sum of signals, over candidates that it helps to find.

The judged queries act twice. Those near a new query nominate their relevant documents, and vote
for them. And each of their words w has a shift S[w], which moves the vector of a query x:

    v'(x) = normalise(v(x) + sum_w tfidf(x, w) S[w])

Documents keep their codes, so that tuning rewrites nothing and can be undone.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gistdex._util.arrays import unit_rows
from gistdex.engine import Candidates
from gistdex.engine.plan import Plan
from gistdex.query.options import Ranking
from gistdex.search.paging import PagedRanking, Scorer
from gistdex.search.query_log import Bag, Judged, QueryLog, bag_of, wording
from gistdex.search.signals import FEATURE, Signals
from gistdex.store.reader import Reader
from gistdex.store.snapshot import Snapshot

QUERIES, SHIFT = "judged queries", "shift"
"""Where it is stored: a setting, one entry, and an entry for each word."""


@dataclass(frozen=True)
class Ranker:
    reader: Reader
    weights: Mapping[str, float]
    """The weight of each signal."""
    query_log: QueryLog
    shift_of: Callable[[str], Sequence[float] | np.ndarray | None]

    @classmethod
    def stored(cls, reader: Reader, ranking: Ranking) -> Self | None:
        """Hybrid mode uses it, unless a keyword weight is given, which asks for plain fusion."""
        if ranking.mode != "hybrid" or ranking.keyword_weight is not None:
            return None
        kept = reader.settings.ranker
        if not (kept and kept["lexical"] == ranking.lexical):
            return None
        snapshot = reader.root
        # Between `learn` and the tuning that follows it, the shifts belong to another model.
        current = reader.learned and reader.learned.fingerprint == kept["model"]
        return cls(
            reader,
            kept["weights"],
            snapshot.remember(QUERIES, lambda: QueryLog(judged_queries(snapshot))),
            lambda term: snapshot.entry(SHIFT, term) if current else None,
        )

    def guide(self, plan: Plan) -> tuple[Plan, "Guidance"]:
        """The plan with the judged queries' nominees and the tuned vector, and how to score it."""
        bag = bag_of(plan)
        votes = self.query_log.votes(bag)
        nominees = self.reader.find(votes.candidates()).values()
        plan, shift = replace(plan, also=[*plan.also, *nominees]), None
        if plan.vector is not None and (shift := self._shift(bag)) is not None:
            plan.vector = unit_rows(unit_rows(np.asarray(plan.vector)) + shift).astype(np.float32)
        features = [name.removeprefix(FEATURE) for name in self.weights if name.startswith(FEATURE)]

        def signals(paged: PagedRanking) -> Signals:
            return Signals(self.reader, paged, self.query_log, votes, shift, features)

        return plan, Guidance(self.weights, signals)

    def _shift(self, bag: Bag) -> np.ndarray | None:
        rows = [(weight, self.shift_of(term)) for term, weight in bag.items()]
        parts = [weight * np.asarray(row, np.float32) for weight, row in rows if row is not None]
        return np.sum(parts, axis=0) if parts else None


@dataclass(frozen=True)
class Guidance:
    weights: Mapping[str, float]
    signals: Callable[[PagedRanking], Signals]

    def __call__(self, paged: PagedRanking) -> Scorer:
        """Like fused scores, those of the head run from 0 to 1, so that boosts keep their sense."""
        signals = self.signals(paged)

        def weighed(candidates: Candidates) -> np.ndarray:
            columns = signals.of(candidates)
            return np.sum(
                [w * columns[name] for name, w in self.weights.items()], axis=0, dtype=float
            )

        of_head = weighed(paged.head)
        best, spread = (of_head.max(), np.ptp(of_head) or 1) if len(of_head) else (0, 1)
        return lambda some: 1 + ((of_head if some is paged.head else weighed(some)) - best) / spread


def judged_queries(snapshot: Snapshot) -> list[Judged]:
    return [Judged(*entry) for entry in snapshot.entry(QUERIES, "") or ()]


def remembered(reader: Reader, queries: Mapping[str, str]) -> set[str]:
    """The ids of those that the ranking was tuned on."""
    if not reader.settings.keyword_weights:
        return set()
    known = {wording(query.text, reader.analyzer) for query in judged_queries(reader.root)}
    return {id for id, text in queries.items() if wording(text, reader.analyzer) in known}
