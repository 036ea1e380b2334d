"""bm25s with its numba back end. As a program, it reads, tokenises and indexes JSON Lines."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import bm25s
import numpy as np
import Stemmer

from benchmarks.data import full_text, records


class Bm25s:
    def __init__(self, texts: Iterable[str], folder: Path | None = None) -> None:
        """With a `folder`, the index is kept there, and the texts are read only the first time."""
        self._stemmer = Stemmer.Stemmer("english")
        if folder and folder.exists():
            self._model = bm25s.BM25.load(folder)
            return
        self._model = bm25s.BM25(backend="numba")
        self._model.index(self._tokens(list(texts)), show_progress=False)
        if folder:
            self._model.save(folder)

    def top(self, query: str, k: int) -> np.ndarray:
        if not (terms := self._terms(query)):
            return np.empty(0, int)
        return self._model.retrieve([terms], k=k, show_progress=False).documents[0]

    def scores(self, query: str) -> np.ndarray:
        """For every document."""
        terms = self._terms(query)
        return self._model.get_scores(terms) if terms else np.zeros(self._model.scores["num_docs"])

    def _terms(self, query: str) -> list[str]:
        """Empty if none is known, since bm25s would then fail or read out of bounds."""
        terms = self._tokens([query], return_ids=False)[0]
        return terms if any(term and term in self._model.vocab_dict for term in terms) else []

    def _tokens(self, texts: Sequence[str], **options: bool):
        return bm25s.tokenize(
            texts, stopwords="en", stemmer=self._stemmer, show_progress=False, **options
        )


if __name__ == "__main__":
    Bm25s([full_text(record) for path in sys.argv[1:] for record in records(Path(path))])
