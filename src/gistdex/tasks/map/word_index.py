"""A small inverted index, with which a saved map finds words as the real index would."""

from base64 import b64encode
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from gistdex._util.arrays import chunks
from gistdex.tasks.common.collection import BLOCK, Collection
from gistdex.text.folding import fold_accents

_LONGEST_WORD = 60


@dataclass(frozen=True, eq=False)
class WordIndex:
    """What ``viewer/search.js`` takes."""

    terms: list[str]
    postings: list[str]
    """For each term, the gaps between its documents' positions, as LEB128 varints in Base64."""
    words: dict[str, int]
    """From each spelling, in lower case and without accents, to its term's place."""
    ignored: list[str]
    """The function words."""

    @classmethod
    def of(cls, collection: Collection) -> Self:
        everyone, analyzer = np.arange(len(collection)), collection.snapshot.analyzer
        positions = defaultdict(list)
        for block in chunks(everyone, BLOCK):
            corpus = collection.corpus(block)
            by_term = corpus.counts.tocsc()
            owners = block[by_term.indices].astype(np.uint32)
            for term, (start, end) in zip(corpus.terms, pairwise(by_term.indptr), strict=True):
                positions[term].append(owners[start:end])
        postings = [_encoded(np.concatenate(parts)) for parts in positions.values()]

        # The lexicon also has the spellings of deleted documents, so these come from the texts.
        pieces, places = set(), {term: place for place, term in enumerate(positions)}
        for document in collection.documents(everyone):
            pieces.update(f"{document.title} {document.text}".split())
        words = {
            fold_accents(word): places[term]
            for word in sorted({word for piece in pieces for word in analyzer.words(piece)})
            if len(word) <= _LONGEST_WORD and (term := analyzer.term(word)) in places
        }
        return cls(list(places), postings, words, sorted(map(fold_accents, analyzer.stop_words)))


def _encoded(positions: np.ndarray) -> str:
    """A byte holds 7 bits of a gap, the lowest first. Its top bit says that more follow."""
    rest = np.diff(positions, prepend=0)[:, None] >> np.arange(0, 35, 7)
    used = rest > 0
    used[:, 0] = True
    return b64encode((rest & 127 | (rest > 127) << 7).astype(np.uint8)[used].tobytes()).decode()
