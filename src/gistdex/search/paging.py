"""A ranking that does not depend on how much of it is read.

The first twenty places come from the candidates at depth 30, the places up to 150 from those at
depth 200, and then come depths 1,000, 10,000 and so on. So a first page is quick, and `eval` still
measures that page.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from gistdex.query.rules import Alteration
from gistdex.retrieval.plan import Candidates, Plan
from gistdex.retrieval.ranking.fusion import Fusion
from gistdex.retrieval.reader import IndexReader
from gistdex.search.boosts import ScaledFeatures

QUICK_DEPTH = 30
HEAD_DEPTH = 100
"""For a first tier that a boost or a ranker reorders."""
_PLACES = {QUICK_DEPTH: 20, 200: 150}
_NEXT_DEPTH = {QUICK_DEPTH: 200, 200: 1_000}
_STEP_DOWN = 1e-6

Scorer = Callable[[Candidates], np.ndarray]


class Ranked(NamedTuple):
    id: str
    key: int
    score: float
    keyword: float
    semantic: float
    passage: int = 0
    """Added to the key, it gives that of the hit's best passage."""


class PagedRanking:
    """Iterates over all hits, best first. Ties break by id.

    `rescore` is called once the head is known, and what it returns scores documents in place of
    the fusion. Boosts are added to either.
    """

    def __init__(
        self,
        reader: IndexReader,
        plan: Plan,
        keyword_weight: float,
        depth: int = HEAD_DEPTH,
        *,
        rescore: Callable[["PagedRanking"], Scorer] | None = None,
        boost: Mapping[str, float] | None = None,
    ) -> None:
        self.plan = plan
        self.alterations: list[Alteration] = []
        self.rerank: Callable[[Iterator[Ranked]], Iterator[Ranked]] | None = None
        self._reader, self._depth = reader, depth
        self.head = reader.candidates(plan, depth)
        self.fusion = self.fusion_at(keyword_weight)
        self._rescored = rescore(self) if rescore and not plan.passages else None
        self._features = ScaledFeatures(reader, list(boost), self.head) if boost else None
        self._boosts = list(boost.values()) if boost else []

    def fusion_at(self, keyword_weight: float) -> Fusion:
        return Fusion.of(self.head, self.plan, keyword_weight, self._reader.learned)

    def fused(self, candidates: Candidates) -> np.ndarray:
        return self.fusion.scores(candidates)

    def scores(self, candidates: Candidates) -> np.ndarray:
        scores = (self._rescored or self.fused)(candidates)
        return scores + self._features.of(candidates) @ self._boosts if self._features else scores

    def __iter__(self) -> Iterator[Ranked]:
        return self.rerank(self._hits()) if self.rerank else self._hits()

    def _hits(self) -> Iterator[Ranked]:
        candidates, depth = self.head, self._depth
        shown: set[int] = set()
        floor = np.inf
        while True:
            shift = None
            for hit in self._sorted(candidates):
                if len(shown) >= _PLACES.get(depth, depth) and not candidates.complete:
                    break
                if hit.key in shown:
                    continue
                if shift is None:  # A late find must not outscore the hits above it.
                    shift = hit.score - floor + _STEP_DOWN if hit.score > floor else 0.0
                shown.add(hit.key)
                floor = hit.score - shift
                yield hit._replace(score=floor) if shift else hit
            if candidates.complete:
                return
            depth = _NEXT_DEPTH.get(depth, 10 * depth)
            candidates = self._reader.candidates(self.plan, depth)

    def _sorted(self, candidates: Candidates) -> Iterator[Ranked]:
        ordered = sorted(
            zip(
                (-self.scores(candidates)).tolist(),
                candidates.ids,
                candidates.keys.tolist(),
                candidates.keyword.tolist(),
                candidates.semantic.tolist(),
                candidates.passages.tolist(),
                strict=True,
            )
        )
        for negated, document_id, key, keyword, semantic, passage in ordered:
            # A matching document's other passages have no claim to be hits.
            if keyword or semantic == semantic or not self.plan.passages or self.plan.listing:
                yield Ranked(document_id, key, 0.0 - negated, keyword, semantic, passage)
