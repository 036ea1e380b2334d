"""One score from a lexical and a semantic one."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gistdex.retrieval.plan import Candidates

DEFAULT_KEYWORD_WEIGHT = 0.625


@dataclass(frozen=True)
class Fusion:
    """L x keyword / best keyword + (1 - L) x (semantic - ordinary) / (best semantic - ordinary).

    A document that has no code counts as ordinary.
    """

    keyword_weight: float
    best_keyword: float
    best_semantic: float
    ordinary: float

    @classmethod
    def of(cls, head: Candidates, keyword_weight: float) -> Self:
        """The best scores are those of the first tier, so that they never depend on `k`."""
        best_semantic = np.fmax.reduce(head.semantic, initial=head.ordinary)
        return cls(keyword_weight, head.keyword.max(initial=0), best_semantic, head.ordinary)

    def scores(self, keyword: np.ndarray, semantic: np.ndarray) -> np.ndarray:
        lift = np.where(np.isnan(semantic), 0, semantic - self.ordinary)
        return keyword * (self.keyword_weight / (self.best_keyword or 1)) + lift * (
            (1 - self.keyword_weight) / (self.best_semantic - self.ordinary or 1)
        )
