"""The choices that shape a ranking, which every kind of query takes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, TypedDict, get_args

from gistdex._util.files import FilePath
from gistdex.engine.plan import DEFAULTS, Parameters
from gistdex.errors import UsageError

Mode = Literal["hybrid", "keyword", "semantic"]
LexicalScore = Literal["bm25", "tfidf", "lm"]
MODES: tuple[Mode, ...] = get_args(Mode)
LEXICAL_SCORES: tuple[LexicalScore, ...] = get_args(LexicalScore)
_TEXT, _MAPPING = str | None, None | dict | Mapping


class RankingOptions(TypedDict, total=False):
    """The keyword arguments of `Index.search` and its kin. `Ranking` describes them."""

    mode: Mode
    lexical: LexicalScore
    keyword_weight: float | None
    where: str | None
    within: str | None
    params: Mapping[str, Any] | None
    syntax: bool
    all_words: bool
    alter: bool
    synonyms: FilePath | None
    expand: bool
    complete: bool
    boost: Mapping[str, float] | None
    rerank: bool
    rerank_model: str | None


@dataclass(slots=True)
class Ranking:
    mode: str = "hybrid"
    """What to rank by: words and meaning together, or either alone."""
    lexical: str = "bm25"
    """The keyword score."""
    keyword_weight: float | None = None
    """L in L x lexical + (1 - L) x semantic. None takes the one that `tune` stored, if any."""
    where: str | None = None
    """A filter, such as ``year >= :first and owner in ('kim', 'lee')``."""
    params: Mapping[str, Any] | None = None
    """The values of the filter's ``:name`` parameters."""
    syntax: bool = False
    """Whether quotes, +, -, AND, OR, brackets, * and field: in a query are operators."""
    all_words: bool = False
    """Whether a hit must have every word of the query."""
    alter: bool = True
    """Whether to correct spelling and to add acronyms, synonyms and, if asked, related words."""
    synonyms: FilePath | None = None
    """A file in Solr's format, in place of the index's own synonyms."""
    expand: bool = False
    """Whether to add the words that the model puts closest to the query."""
    complete: bool = False
    """Whether the query's last word may be unfinished, as it is while someone types."""
    boost: Mapping[str, float] | None = None
    """Each feature's weight. Features run from 0 to 1, and so do scores, roughly."""
    rerank: bool = False
    """Whether a cross-encoder reorders the first 20 hits. It needs the extra ``pretrained``."""
    rerank_model: str | None = None
    """Another cross-encoder: its name on the hub, or its folder. It implies `rerank`."""
    within: str | None = None
    """A second filter, for when `where` and the query are another person's. What it hides does not
    exist for them, not even as the name of a field. It shares `params`."""
    parameters: Parameters = DEFAULTS
    """The ranking's tuned constants. Only benchmarks change them, so this is no public option."""

    @classmethod
    def of(cls, options: RankingOptions) -> "Ranking":
        if not options:
            return _USUAL
        if unknown := options.keys() - RankingOptions.__annotations__.keys():
            known = ", ".join(RankingOptions.__annotations__)
            raise UsageError(f"unknown option {min(unknown)!r}: choose from {known}")
        return cls(**options)

    @property
    def reranks(self) -> bool:
        return self.rerank or self.rerank_model is not None

    def __post_init__(self) -> None:
        if self.mode not in MODES:
            raise UsageError(f"unknown mode {self.mode!r}: choose from {', '.join(MODES)}")
        if self.lexical not in LEXICAL_SCORES:
            known = ", ".join(LEXICAL_SCORES)
            raise UsageError(f"unknown lexical score {self.lexical!r}: choose from {known}")
        if self.keyword_weight is not None and not 0 <= self.keyword_weight <= 1:
            raise UsageError(f"the keyword weight is from 0 to 1, not {self.keyword_weight}")
        if not (isinstance(self.where, _TEXT) and isinstance(self.within, _TEXT)):
            raise UsageError("where takes a filter as text, such as 'year >= 2015'")
        if not isinstance(self.params, _MAPPING):
            raise UsageError("params takes names and their values, such as {'first': 2015}")
        if not isinstance(self.boost, _MAPPING):
            raise UsageError("boost takes features and their weights, such as {'votes': 0.2}")
        for name, weight in (self.boost or {}).items():
            if not (isinstance(weight, Real) and math.isfinite(weight)):
                raise UsageError(f"the weight of {name} must be a number, not {weight!r}")


_USUAL = Ranking()
