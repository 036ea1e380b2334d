"""Documents as the passages that watches score, whether they are indexed or not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Self

import numpy as np

from gistdex.arrays import offsets_of
from gistdex.document import Document
from gistdex.text.analyzer import Analyzer
from gistdex.text.corpus import Corpus
from gistdex.text.numbering import Numberer, as_bytes
from gistdex.text.passages import passage_spans
from gistdex.text.words import Language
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
        self.analyzer = analyzer
        self._start_afresh()

    def analyse(self, documents: Sequence[Document]) -> Analysed:
        if len(self._terms) > _REMEMBERED:
            self._start_afresh()
        spans = [passage_spans(document.text, document.sections) for document in documents]
        texts = [
            f"{'' if start else document.title}\n{document.text[start:end]}".strip()
            for document, own in zip(documents, spans, strict=True)
            for start, end in own
        ]
        languages = map(self.analyzer.language_of_document, documents)
        by_text = (one for one, own in zip(languages, spans, strict=True) for _ in own)
        runs = [
            self._numberers[language].number([self.analyzer.regularised(text) for _, text in run])
            for language, run in groupby(zip(by_text, texts, strict=True), itemgetter(0))
        ]
        tokens = np.concatenate([ids for ids, _ in runs])
        offsets = offsets_of(np.concatenate([np.diff(own) for _, own in runs]))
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
        self._terms: list[str] = []
        self._ids: dict[str, int] = {}
        languages = self.analyzer.languages
        self._numberers = {one: Numberer(partial(self._ids_of_piece, one)) for one in languages}

    def _ids_of_piece(self, language: Language, piece: str) -> bytes:
        stems = language.content_stems(piece)
        for stem in stems:
            if stem not in self._ids:
                self._ids[stem] = len(self._terms)
                self._terms.append(stem)
        return as_bytes(map(self._ids.__getitem__, stems))
