"""The terms that a model knows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat, takewhile
from typing import TYPE_CHECKING, Self

import numpy as np

from gistdex.text.corpus import Corpus, likeliest_phrases, with_phrases

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """A model's terms with their idf. They are strings, so it can move to another index."""

    terms: Sequence[str]
    idf: np.ndarray

    @classmethod
    def of(cls, corpus: Corpus, size: int, min_passages: int = 2) -> Self:
        """The `size` most widespread terms among those in at least `min_passages` passages."""
        df = np.bincount(corpus.counts.indices, minlength=len(corpus.terms))
        eligible = sorted(np.flatnonzero(df >= min_passages).tolist(), key=corpus.terms.__getitem__)
        columns = np.array(eligible, np.int64)
        return cls.of_columns(corpus, columns[np.argsort(-df[columns], kind="stable")[:size]])

    @classmethod
    def of_columns(cls, corpus: Corpus, columns: np.ndarray) -> Self:
        """The corpus's terms at `columns`, with idf = log((N + 1) / df)."""
        df = np.bincount(corpus.counts.indices, minlength=len(corpus.terms))[columns]
        idf = np.log((len(corpus) + 1) / df).astype(np.float32)
        return cls([corpus.terms[column] for column in columns], idf)

    def and_phrases(self, corpus: Corpus, most: int) -> Self:
        """These terms, and after them up to `most` of the corpus's phrases."""
        phrased = with_phrases(corpus, likeliest_phrases(corpus, most))
        phrases = self.of_columns(phrased, np.arange(len(corpus.terms), len(phrased.terms)))
        return type(self)([*self.terms, *phrases.terms], np.concatenate([self.idf, phrases.idf]))

    @cached_property
    def phrases(self) -> list[str]:
        return list(takewhile(lambda term: " " in term, reversed(self.terms)))

    def __len__(self) -> int:
        return len(self.terms)

    def __contains__(self, term: str) -> bool:
        return term in self._columns

    @cached_property
    def _columns(self) -> dict[str, int]:
        return dict(zip(self.terms, range(len(self)), strict=True))

    def columns(self, terms: Sequence[str]) -> np.ndarray:
        """Each term's position here, or -1."""
        return np.fromiter(map(self._columns.get, terms, repeat(-1)), np.int32, len(terms))

    def restrict(self, corpus: Corpus) -> Corpus:
        """The corpus over these terms alone."""
        if corpus.terms is self.terms:
            return corpus
        if self.phrases:
            corpus = with_phrases(corpus, self.phrases)
        return corpus.over(self.terms, self.columns(corpus.terms))

    def counts(self, corpus: Corpus) -> "csr_array":
        """n(d, w): (passages, vocabulary)."""
        return self.restrict(corpus).counts

    def weights(self, corpus: Corpus) -> "csr_array":
        """log(1 + n(d, w)) idf(w): (passages, vocabulary)."""
        weights = self.counts(corpus).log1p()
        weights.data *= self.idf[weights.indices]
        return weights

    def bag(self, terms: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """One text's known columns and their float32 counts, without SciPy."""
        counts: dict[int, int] = {}
        for column in map(self._columns.get, terms):
            if column is not None:
                counts[column] = counts.get(column, 0) + 1
        return np.array(list(counts), np.int64), np.array(list(counts.values()), np.float32)
