"""Documents as the passages that watches score, whether they are indexed or not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gistdex.arrays import offsets_of
from gistdex.document import Document
from gistdex.text.analyzer import Analyzer
from gistdex.text.corpus import Corpus
from gistdex.text.numbering import Numberer
from gistdex.text.passages import passage_spans
from gistdex.whole_index import WholeSnapshot

_REMEMBERED = 200_000


@dataclass(frozen=True)
class Analysed:
    passages: Corpus
    firsts: np.ndarray
    """Where each document's passages start, and where the last one's end."""

    @classmethod
    def stored(cls, whole: WholeSnapshot, rows: np.ndarray) -> Self:
        passages, counts = whole.corpus(rows)
        return cls(passages, offsets_of(counts))

    @property
    def whole(self) -> Corpus:
        return replace(self.passages, offsets=self.passages.offsets[self.firsts])


class StreamAnalyzer:
    """Numbers a stream's terms as indexing does, so that a word met before costs one look-up."""

    def __init__(self, analyzer: Analyzer) -> None:
        self._analyzer, self.language = analyzer, analyzer.language
        self._start_afresh()

    def analyse(self, documents: Sequence[Document]) -> Analysed:
        if len(self._terms) > _REMEMBERED:
            self._start_afresh()
        spans = [passage_spans(document.text) for document in documents]
        texts = [
            f"{'' if start else document.title}\n{document.text[start:end]}".strip()
            for document, own in zip(documents, spans, strict=True)
            for start, end in own
        ]
        tokens, offsets = self._numberer.number(texts)
        present = np.zeros(len(self._terms), bool)
        present[tokens] = True
        passages = Corpus(
            [self._terms[number] for number in present.nonzero()[0].tolist()],
            (present.cumsum(dtype=np.int32) - 1)[tokens],
            offsets,
            texts=lambda: texts,
        )
        return Analysed(passages, offsets_of(list(map(len, spans))))

    def _start_afresh(self) -> None:
        self._terms, self._ids = [""], {"": 0}
        self._numberer = Numberer(self._analyzer, self._id_of_word)

    def _id_of_word(self, word: str) -> int:
        if (term := self._analyzer.term(word)) not in self._ids:
            self._ids[term] = len(self._terms)
            self._terms.append(term)
        return self._ids[term]
