"""An index's model: all that turns text into codes, and scores a query against them."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from gistdex.codes.codec import Codec
from gistdex.codes.scorer import CodeScorer, signs
from gistdex.models.contract import Encoder
from gistdex.models.gist import WordTable
from gistdex.models.near import NearWords
from gistdex.text.corpus import Corpus


@dataclass(frozen=True, eq=False)
class TrainedModel:
    name: str
    encoder: Encoder
    codec: Codec
    background: np.ndarray
    """The codes of a random sample of passages, which show what an ordinary score is."""
    near: NearWords | None = None

    def encode(self, corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the passages that hold a known word, and their codes."""
        vectors = self.encoder.encode(corpus)
        known = np.flatnonzero(vectors.any(axis=1))
        return known, self.codec.encode(vectors[known])

    def query_scorer(self, query: np.ndarray) -> CodeScorer:
        """Scores codes as answers to what `Encoder.encode_query` gave."""
        if self.encoder.dot_product:
            return self.codec.query_scorer(query)
        return CodeScorer(lambda codes: self.encoder.score(query, self.codec.decode(codes)))

    @cached_property
    def word_table(self) -> WordTable | None:
        """The encoder, if a search can compute its vectors from stored term ids."""
        encoder = self.encoder
        is_exact = type(encoder) is WordTable and encoder.scales is not None
        return cast(WordTable, encoder) if is_exact and not encoder.vocabulary.phrases else None

    @cached_property
    def centre(self) -> np.ndarray:
        """The mean vector of the collection."""
        return self.codec.decode(self.background).mean(axis=0)

    def mean_score(self, scorer: CodeScorer) -> float:
        """The mean over the collection."""
        if scorer.weights is None:
            return float(scorer.score(self.background).mean())
        return float(self._mean_signs @ scorer.weights) + scorer.bias

    @cached_property
    def fingerprint(self) -> str:
        """Tells this model from others. Unlike its generation's number, it outlasts `compact`."""
        import hashlib  # It loads OpenSSL, which few searches need.

        return hashlib.sha256(self.background.tobytes()).hexdigest()[:16]

    @cached_property
    def _mean_signs(self) -> np.ndarray:
        return signs(self.background).mean(axis=0)
