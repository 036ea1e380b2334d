"""One score from a lexical and a semantic one."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gistdex.arrays import unit_rows
from gistdex.query.options import Ranking
from gistdex.retrieval.plan import Candidates, Plan
from gistdex.retrieval.ranking.parameters import DEFAULTS, Parameters
from gistdex.store.model import TrainedModel

DEFAULT_KEYWORD_WEIGHT = DEFAULTS.keyword_weight
_FIRST_PASS_TRUST, _SHARPNESS = 0.5, 4


def choose_keyword_weight(ranking: Ranking, has_model: bool, default: float) -> float:
    if ranking.mode == "keyword" or not has_model:
        return 1.0
    if ranking.mode == "semantic":
        return 0.0
    return default if ranking.keyword_weight is None else ranking.keyword_weight


def fuse(
    keyword_weight: float | np.ndarray, lexical: np.ndarray, semantic: np.ndarray, trust: float = 1
) -> np.ndarray:
    """Each score comes divided by its best. `trust` scales the semantic one."""
    return keyword_weight * lexical + (1 - keyword_weight) * trust * semantic


@dataclass(frozen=True)
class Fusion:
    """L x lexical / best lexical + (1 - L) x (semantic - ordinary) / (best semantic - ordinary).

    In the extended score, a share of the whole goes to the best window, the more the longer the
    documents are. A share of the second part goes to likeness to the leading hits, which say more
    about the subject than a short query does. A document that has no vector counts as ordinary.
    """

    keyword_weight: float
    best_keyword: float
    best_window: float
    best_semantic: float
    ordinary: float
    trust: float = 1.0
    """Scales the second part."""
    window_share: float = 0.0
    leaders: tuple[np.ndarray, np.ndarray] | None = None
    """The mean vector of the collection, and the mean direction of the leading hits from it."""
    parameters: Parameters = DEFAULTS

    @classmethod
    def of(
        cls, head: Candidates, plan: Plan, keyword_weight: float, learned: TrainedModel | None
    ) -> Self:
        """All is taken from the first tier, so that it never depends on `k`."""
        p = plan.parameters
        best_semantic = np.fmax.reduce(head.semantic, initial=head.ordinary)
        bests = head.lexical.max(initial=0), head.window.max(initial=0), best_semantic
        if not (plan.extended and learned):
            return cls(keyword_weight, *bests, head.ordinary)
        shares = plan.understood, plan.window_share
        fusion = cls(keyword_weight, *bests, head.ordinary, *shares, parameters=p)
        first_pass = fusion._mixed(head, _FIRST_PASS_TRUST * fusion._lifts(head))
        scores = np.where(np.isnan(head.semantic), 0, first_pass)
        best = np.sort(scores[scores > 0])[-p.feedback_hits :]
        if not len(best):
            return fusion
        leading = (scores >= best[0]).nonzero()[0]  # Ties lead together.
        weights = scores[leading] ** _SHARPNESS
        direction = weights / weights.sum() @ unit_rows(head.vectors[leading] - learned.centre)
        return replace(fusion, leaders=(learned.centre, direction.astype(np.float32)))

    def scores(self, candidates: Candidates) -> np.ndarray:
        if self.keyword_weight == 1 and not self.window_share:
            return candidates.lexical / (self.best_keyword or 1)
        semantic = self._lifts(candidates)
        if self.leaders:
            centre, direction = self.leaders
            likeness = np.einsum("ij,j->i", unit_rows(candidates.vectors - centre), direction)
            likeness *= ~np.isnan(candidates.semantic)
            semantic += self.parameters.feedback * (likeness - semantic)
        return self._mixed(candidates, semantic)

    def _mixed(self, candidates: Candidates, semantic: np.ndarray) -> np.ndarray:
        lexical = candidates.lexical / (self.best_keyword or 1)
        scores = fuse(self.keyword_weight, lexical, semantic, self.trust)
        if self.window_share:
            scores += self.window_share * (candidates.window / (self.best_window or 1) - scores)
        return scores

    def _lifts(self, candidates: Candidates) -> np.ndarray:
        lifts = np.where(np.isnan(candidates.semantic), 0, candidates.semantic - self.ordinary)
        return lifts / (self.best_semantic - self.ordinary or 1)
