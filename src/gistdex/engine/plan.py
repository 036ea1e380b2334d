"""What passes between Python and the engine. All of it is plain data, which can go to a cluster."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple

from gistdex.engine.conditions import Condition

Span = tuple[int, int]

K1, B = 1.5, 0.75
"""BM25's constants."""


class Counts(NamedTuple):
    df: int
    """How many documents have the term."""
    cf: int
    """How often it occurs in them. Under a condition, only `df` is counted."""


class Statistics(NamedTuple):
    """A collection's totals, and the counts of some of its terms."""

    documents: int
    passages: int
    length: int
    """The number of content words in all the documents."""
    terms: dict[str, Counts]

    def idf(self) -> dict[str, float]:
        return {name: smooth_idf(df, self.documents) for name, (df, _) in self.terms.items()}


def smooth_idf(df: float, documents: int) -> float:
    """log(1 + N / df), which is always positive. It says which of a query's terms matter most."""
    return math.log1p(documents / df)


class Role:
    """What a query's term can do."""

    SUPPORT = 0
    """The term adds to the score of a match, and never makes one."""
    PART = 1
    """The term makes a match only together with the other parts of its word."""
    MATCH = 2


class Kind(Enum):
    """Which terms a `Lookup` finds for each of its keys."""

    EXACT = "the term itself"
    FAMILY = "the stem, and all terms that qualify it"
    PREFIX = "the terms that start so"
    COMPLETIONS = "the plain stems that start so, and those of the words that do"
    INFIX = "the terms, other than spellings, whose stems are longer and contain it"
    NEAR = "the spellings that are at most `edits` away, and share its first `fixed` characters"


class Lookup(NamedTuple):
    kind: Kind
    keys: Sequence[str]
    among: Condition | None = None
    """A condition. Only the documents that meet it are counted."""
    limit: int | None = None
    """How many of the commonest terms are wanted, commonest first. Ties break by name."""
    edits: int = 0
    fixed: int = 0


@dataclass(frozen=True)
class Parameters:
    """The tuned constants of the default ranking. The ablation benchmark passes in others."""

    keyword_weight: float = 0.44
    """The lexical score's share of the hybrid one, unless the user or `tune` gives another."""
    extended: bool = True
    """Whether hybrid mode uses what follows. Without, it fuses plain BM25 and the cosine."""
    near_words: bool = True
    """Whether the words that the model puts near a term count as partial matches for it."""
    opening: float = 2.0
    """The extra count of a text's first word. It halves over `opening_words`."""
    opening_words: int = 10
    title: float = 2.0
    """The extra count of a word in the title."""
    length_normalisation: float = 0.7
    """BM25's b."""
    presence: float = 0.2
    """What a term earns by occurring at all, however long the text."""
    burstiness: float = 0.3
    """The exponent of a term's mean count in the documents that have it."""
    pairs: float = 0.35
    """The weight of two of the query's words side by side."""
    window: float = 0.45
    """The best window's share of the hybrid score, where documents are long."""
    window_words: int = 40
    """Function words are not counted."""
    feedback: float = 0.3
    """The share of the semantic score that goes to likeness to the leading hits."""
    feedback_hits: int = 5


DEFAULTS = Parameters()


@dataclass(slots=True)
class Plan:
    """A query in the terms of one collection."""

    terms: Sequence[str]
    """The stems of its content words in order, repeats included."""
    weights: dict[str, float]
    """The weight of each term that the collection holds. It multiplies the term's idf."""
    statistics: Statistics
    """The collection's totals, and the counts of the terms. A spelling has those of its stem."""
    supporting: frozenset[str] = frozenset()
    """The terms that add to the score of a match, and never make one."""
    pooled: dict[str, tuple[str, float]] | None = None
    """The term that each other form of a word counts towards, and by what share."""
    condition: Condition | None = None
    """What every candidate meets."""
    listing: bool = False
    """Whether a document that meets the condition is a hit even when it has no query term."""
    passages: bool = False
    """Whether to score passages, and not documents."""
    by_keyword: bool = True
    """Whether the postings nominate candidates."""
    vector: Any = None
    """The query as the model encodes it, in any float32 buffer."""
    like: Any = None
    """The code of a document whose likes are wanted, in place of `vector`."""
    also: Sequence[int] = ()
    """The rows of documents that are candidates at any depth, if they meet the condition."""
    extended: bool = False
    """Whether to fuse extended BM25 with a semantic score that has feedback."""
    near: Mapping[str, tuple[tuple[str, float], ...]] | None = None
    """The terms that count as partial matches for each term, and how much. A term that is near
    several counts for the first."""
    understood: float = 1.0
    """The share of the query that the model knows, and so how far its score is trusted."""
    noted: Mapping[str, float] | None = None
    """Terms that score nothing and are only looked for. A passage that has one is a better place
    by this weight, where its other scores come to less than 1.
    """
    parameters: Parameters = DEFAULTS


class Ranked(NamedTuple):
    """A document, or a passage, with its final score."""

    id: str
    row: int
    passage: int
    """The number of the best one in the document."""
    places: tuple[Span, ...]
    """Where that passage and the next best lie in the document's text."""
    score: float
    keyword: float
    semantic: float
    """NaN where codes played no part."""
    terms: frozenset[str]
    """The query's terms that it has."""
    copies: tuple[str, ...] = ()
    """The ids of the documents that are folded into it."""
