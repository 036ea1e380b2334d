"""A small inverted index, with which a saved map finds words as the real index would."""

from base64 import b64encode
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from gistdex._util.arrays import chunks, offsets_of
from gistdex.tasks.common.collection import BLOCK, Collection
from gistdex.text.folding import fold_accents

_LONGEST_WORD = 60


@dataclass(frozen=True, eq=False)
class WordIndex:
    terms: list[str]
    postings: np.ndarray
    """For each term in turn, the gaps between its documents' positions, as LEB128 varints."""
    offsets: np.ndarray
    """Where each term's bytes start, and where the last one's end."""
    words: dict[str, int]
    """From each spelling, in lower case and without accents, to its term's place."""
    ignored: list[str]
    """The function words."""

    @classmethod
    def of(cls, collection: Collection) -> Self:
        places: dict[str, int] = {}
        parts: list[list[bytes]] = []
        last = np.zeros(0, np.int64)
        for block in chunks(np.arange(len(collection)), BLOCK):
            corpus = collection.corpus(block)
            own = [places.setdefault(term, len(places)) for term in corpus.terms]
            parts += [[] for _ in range(len(places) - len(parts))]
            last = np.pad(last, (0, len(places) - len(last)))

            by_term = corpus.counts.tocsc()
            positions, held = block[by_term.indices], np.diff(by_term.indptr) > 0
            terms, starts = np.array(own, int)[held], by_term.indptr[:-1][held]
            gaps = np.diff(positions, prepend=0)
            gaps[starts] = positions[starts] - last[terms]
            last[terms] = positions[by_term.indptr[1:][held] - 1]
            encoded, ends = _varints(gaps)
            for place, (start, end) in zip(
                own, pairwise(ends[by_term.indptr].tolist()), strict=True
            ):
                parts[place].append(encoded[start:end])

        postings = [b"".join(own) for own in parts]
        # The lexicon also has the spellings of deleted documents, so these come from the texts.
        analyzer, pieces = collection.snapshot.analyzer, set()
        for document in collection.documents(np.arange(len(collection))):
            pieces.update(f"{document.title} {document.text}".split())
        spellings = {word for piece in pieces for word in analyzer.words(piece)}
        words = {
            fold_accents(word): places[term]
            for word in sorted(spellings)
            if len(word) <= _LONGEST_WORD and (term := analyzer.term(word)) in places
        }
        return cls(
            list(places),
            np.frombuffer(b"".join(postings), np.uint8),
            offsets_of(list(map(len, postings))),
            words,
            sorted(map(fold_accents, collection.snapshot.analyzer.stop_words)),
        )

    def to_dict(self) -> dict[str, Any]:
        """What ``viewer/search.js`` takes."""
        content, bounds = self.postings.tobytes(), pairwise(self.offsets.tolist())
        postings = [b64encode(content[start:end]).decode() for start, end in bounds]
        return {
            "terms": self.terms,
            "postings": postings,
            "words": self.words,
            "ignored": self.ignored,
        }


def _varints(numbers: np.ndarray) -> tuple[bytes, np.ndarray]:
    """The bytes, and each number's offset in them. A byte holds 7 bits, the lowest first."""
    rest = numbers.astype(np.uint32)[:, None] >> np.arange(0, 35, 7, dtype=np.uint32)
    used = rest > 0
    used[:, 0] = True
    encoded = (rest & 127).astype(np.uint8) | (rest > 127) * np.uint8(128)
    return encoded[used].tobytes(), offsets_of(used.sum(axis=1))
