"""The choices that shape a ranking, which every kind of query takes."""

from dataclasses import dataclass, fields
from typing import Self, TypedDict

from gistdex.errors import UsageError
from gistdex.retrieval.lexical import LEXICAL_SCORES

MODES = ("hybrid", "keyword", "semantic")


class RankingOptions(TypedDict, total=False):
    """The keyword arguments of `Index.search` and its kin. `Ranking` describes them."""

    mode: str
    lexical: str
    keyword_weight: float | None


@dataclass(frozen=True)
class Ranking:
    mode: str = "hybrid"
    lexical: str = "bm25"
    keyword_weight: float | None = None
    """L in L x lexical + (1 - L) x semantic. None takes the one that `tune` stored, if any."""

    @classmethod
    def of(cls, options: RankingOptions) -> Self:
        if unknown := options.keys() - cls.__dataclass_fields__.keys():
            known = ", ".join(field.name for field in fields(cls))
            raise UsageError(f"unknown option {min(unknown)!r}: choose from {known}")
        return cls(**options)

    def __post_init__(self) -> None:
        if self.mode not in MODES:
            raise UsageError(f"unknown mode {self.mode!r}: choose from {', '.join(MODES)}")
        if self.lexical not in LEXICAL_SCORES:
            known = ", ".join(LEXICAL_SCORES)
            raise UsageError(f"unknown lexical score {self.lexical!r}: choose from {known}")
        if self.keyword_weight is not None and not 0 <= self.keyword_weight <= 1:
            raise UsageError(f"the keyword weight is from 0 to 1, not {self.keyword_weight}")
