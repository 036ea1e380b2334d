"""One score from a lexical and a semantic one."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gistdex.codes.scorer import CodeScorer
from gistdex.retrieval.options import Ranking
from gistdex.retrieval.plan import Candidates
from gistdex.retrieval.ranking.parameters import DEFAULTS, Parameters
from gistdex.store.vectors.model import TrainedModel

DEFAULT_KEYWORD_WEIGHT = DEFAULTS.keyword_weight
_FIRST_PASS_DOUBT, _SHARPNESS = 0.5, 4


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

    With feedback, a share of the second part goes to a code's likeness to those of the
    leading hits, which say more about the subject than a short query does. A document that has no
    code counts as ordinary.
    """

    keyword_weight: float
    best_keyword: float
    best_semantic: float
    ordinary: float
    leaders: CodeScorer | None = None
    trust: float = 1.0
    """Scales the second part."""
    parameters: Parameters = DEFAULTS

    @classmethod
    def of(
        cls,
        head: Candidates,
        keyword_weight: float,
        feedback: TrainedModel | None = None,
        trust: float = 1.0,
        parameters: Parameters = DEFAULTS,
    ) -> Self:
        """All is taken from the first tier, so that it never depends on `k`."""
        best_semantic = np.fmax.reduce(head.semantic, initial=head.ordinary)
        best_keyword = head.lexical.max(initial=0)
        fusion = cls(
            keyword_weight, best_keyword, best_semantic, head.ordinary, None, trust, parameters
        )
        if not feedback:
            return fusion
        lexical, semantic = fusion._parts(head)
        first_pass = fusion._mixed(lexical, _FIRST_PASS_DOUBT * semantic)
        scores = np.where(np.isnan(head.semantic), 0, first_pass)
        best = np.sort(scores[scores > 0])[-parameters.feedback_hits :]
        if not len(best):
            return fusion
        leading = (scores >= best[0]).nonzero()[0]  # Ties lead together.
        weights = scores[leading] ** _SHARPNESS
        leaders = feedback.centroid_scorer(head.codes[leading], weights / weights.sum())
        return replace(fusion, leaders=leaders)

    def scores(self, candidates: Candidates) -> np.ndarray:
        lexical, semantic = self._parts(candidates)
        if self.leaders:
            likeness = self.leaders.score(candidates.codes) * ~np.isnan(candidates.semantic)
            share = self.parameters.feedback
            semantic = (1 - share) * semantic + share * likeness
        return self._mixed(lexical, semantic)

    def _mixed(self, lexical: np.ndarray, semantic: np.ndarray) -> np.ndarray:
        return fuse(self.keyword_weight, lexical, semantic, self.trust)

    def _parts(self, candidates: Candidates) -> tuple[np.ndarray, np.ndarray]:
        lift = np.where(np.isnan(candidates.semantic), 0, candidates.semantic - self.ordinary)
        best_lift = self.best_semantic - self.ordinary
        return candidates.lexical / (self.best_keyword or 1), lift / (best_lift or 1)
