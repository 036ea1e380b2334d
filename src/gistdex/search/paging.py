"""A ranking that does not depend on how much of it is read.

The first twenty places come from the candidates at depth 30, the places up to 150 from those at
depth 200, and then come depths 1,000, 10,000 and so on. So a first page is quick, and `eval` still
measures that page.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

from gistdex.engine import Candidates, Fusion
from gistdex.engine.plan import Plan, Ranked
from gistdex.query.rules import Alteration
from gistdex.store.reader import Reader

if TYPE_CHECKING:
    from gistdex.search.structure import Structure

QUICK_DEPTH = 30
HEAD_DEPTH = 100
"""The depth of a first tier that a boost or a ranker reorders."""
_PLACES = {QUICK_DEPTH: 20, 200: 150}
_NEXT_DEPTH = {QUICK_DEPTH: 200, 200: 1_000}
_STEP_DOWN = 1e-6

Scorer = Callable[[Candidates], Any]
"""A function that gives the candidates' scores, in a buffer of float64."""


class PagedRanking:
    """Iterates over all hits, best first. Ties break by id.

    `rescore` is called once the head is known, and what it returns scores documents in place of
    the fusion. Boosts are added to either.
    """

    def __init__(
        self,
        reader: Reader,
        plan: Plan,
        keyword_weight: float,
        depth: int = HEAD_DEPTH,
        lexical: str = "bm25",
        rescore: Callable[["PagedRanking"], Scorer] | None = None,
        boost: Mapping[str, float] | None = None,
        structure: "Structure | None" = None,
    ) -> None:
        self.plan, self.structure = plan, structure
        self.alterations: list[Alteration] = []
        self.rerank: Callable[[Iterator[Ranked]], Iterator[Ranked]] | None = None
        self._reader, self._depth, self._lexical = reader, depth, lexical
        self.head = self._completed(reader.search(plan, depth))
        self.fusion = Fusion(self.head, plan, keyword_weight)
        self.scores: Scorer = self.fusion.scores
        if rescore:
            self.scores = rescore(self)
        elif structure:
            self.scores = structure.around(self.scores, self.head)
        if boost:
            from gistdex.search.features import boosted

            self.scores = boosted(self.scores, reader, boost, self.head)

    def __iter__(self) -> Iterator[Ranked]:
        return self.rerank(self._hits()) if self.rerank else self._hits()

    def first(self, count: int) -> list[Ranked]:
        """The leading hits. Where they are just the head's best, the engine makes them at once."""
        is_plain = not (self.structure or self.plan.passages or self.rerank)
        if is_plain and (self.head.complete or count <= _PLACES.get(self._depth, self._depth)):
            return self.head.best(self.scores(self.head), count)
        return list(islice(self, count))

    def candidates_at(self, rows: Sequence[int]) -> Candidates:
        return self._completed(self._reader.score(self.plan, rows))

    def scored(self, rows: Sequence[int]) -> list[Ranked]:
        """These documents, in this order."""
        found = self.candidates_at(rows)
        hits = map(found.ranked, range(len(found)), self.scores(found))
        return list(map({hit.row: hit for hit in hits}.__getitem__, rows))

    def _completed(self, candidates: Candidates) -> Candidates:
        if self._lexical != "bm25":
            from gistdex.search.lexical import rescore

            rescore(candidates, self._reader, self.plan, self._lexical)
        return candidates

    def _hits(self) -> Iterator[Ranked]:
        candidates, depth, plan = self.head, self._depth, self.plan
        shown: set[tuple[int, int]] = set()
        floor = math.inf
        while True:
            scores, shift = self.scores(candidates), None
            places = math.inf if candidates.complete else _PLACES.get(depth, depth)
            order = candidates.order(scores)
            for rank, position in enumerate(order):
                if len(shown) >= places:
                    break
                hit = candidates.ranked(position, scores[position])
                if (key := (hit.row, hit.passage if plan.passages else 0)) in shown:
                    continue
                # A matching document's other passages have no claim to be hits.
                if plan.passages and not (hit.keyword or plan.listing) and math.isnan(hit.semantic):
                    continue
                if shift is None:  # A late find must not outscore the hits above it.
                    shift = hit.score - floor + _STEP_DOWN if hit.score > floor else 0.0
                shown.add(key)
                if self.structure and not plan.passages:
                    copies = self.structure.copies(candidates, position, order[rank + 1 :])
                    copies = [copy for copy in copies if (copy.row, 0) not in shown]
                    shown.update((copy.row, 0) for copy in copies)
                    hit = hit._replace(copies=tuple(copy.id for copy in copies))
                floor = hit.score - shift
                yield hit._replace(score=floor) if shift else hit
            if candidates.complete:
                return
            depth = _NEXT_DEPTH.get(depth, 10 * depth)
            candidates = self._completed(self._reader.search(plan, depth))
