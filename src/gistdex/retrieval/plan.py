"""What passes between the searcher and a shard. All of it is plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gistdex.engine.conditions import Condition
from gistdex.models.near import Near
from gistdex.retrieval.ranking.idf import smooth_idf
from gistdex.retrieval.ranking.parameters import DEFAULTS, Parameters
from gistdex.store.sqlite.lexicon import Term

_SHORT_TEXTS, _LONG_TEXTS = 150, 400


class Statistics(NamedTuple):
    """A collection's totals, and those of the asked terms that it holds."""

    documents: int
    passages: int
    tokens: int
    terms: Mapping[str, Term]

    def idf(self) -> dict[str, float]:
        return {name: smooth_idf(term.df, self.documents) for name, term in self.terms.items()}


class Plan(NamedTuple):
    terms: Sequence[str]
    """The query's terms in order, repeats included."""
    weights: Mapping[str, float]
    """The weight of each term that the collection holds."""
    statistics: Statistics
    supporting: frozenset[str] = frozenset()
    """Those of the terms that add to the score of a match, and never make one."""
    pooled: Mapping[str, tuple[str, float]] = {}
    """For the other forms of a word, the term that they count towards, and by what share."""
    lexical: str = "bm25"
    vector: np.ndarray | None = None
    """From `Encoder.encode_query`."""
    like: np.ndarray | None = None
    """In place of `vector`, the code of a document whose likes are wanted."""
    by_keyword: bool = True
    """Whether candidates come from the inverted index."""
    passages: bool = False
    """Whether to score passages, not documents."""
    exclude: str | None = None
    condition: Condition | None = None
    """What every candidate meets."""
    listing: bool = False
    """If true, a document that passes the filter is a hit even when it has no query term."""
    also: Sequence[str] = ()
    """The ids of documents that are candidates at any depth, if they meet the condition."""
    extended: bool = False
    """Whether to fuse extended BM25 with a semantic score that has feedback."""
    near: Near = {}  # noqa: RUF012
    """The words that count as partial matches in extended BM25."""
    understood: float = 1.0
    """The share of the query that the model knows, and so how far its half is trusted."""
    parameters: Parameters = DEFAULTS

    @property
    def mean_length(self) -> float:
        """Of the texts that are scored, in content words."""
        totals = self.statistics
        return (
            totals.tokens / (totals.passages if self.passages else totals.documents)
            if totals.tokens
            else 1.0
        )

    @property
    def window_share(self) -> float:
        """In short texts the best window only repeats what BM25 says, and less well."""
        length = (self.mean_length - _SHORT_TEXTS) / (_LONG_TEXTS - _SHORT_TEXTS)
        return self.extended * self.parameters.window * min(max(length, 0), 1)


@dataclass(slots=True)
class Candidates:
    """Documents or passages with their raw scores. The arrays are parallel."""

    keys: np.ndarray
    """Passage keys. A document has that of its first passage."""
    ids: Sequence[str]
    keyword: np.ndarray
    lexical: np.ndarray
    """What is fused: the keyword score, or extended BM25."""
    window: np.ndarray
    """The score of the best short stretch of the text."""
    semantic: np.ndarray
    """NaN where there is no code, or the plan has no vector."""
    vectors: np.ndarray
    """Of the passage that has that score."""
    passages: np.ndarray
    """The number of each document's best passage. Added to its key, it gives that passage's."""
    ordinary: float = 0.0
    """The mean semantic score in the collection."""
    complete: bool = True
    """Whether a greater depth would bring no more."""

    def __len__(self) -> int:
        return len(self.keys)
