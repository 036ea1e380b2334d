"""Documents as term ids. Text is analysed once, when it is added; all else reads these."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from gistdex.arrays import offsets_of
from gistdex.store.keys import passage_key
from gistdex.text.corpus import term_counts
from gistdex.text.numbering import TERM_ID


class Analysis(NamedTuple):
    """One document's columns in the `documents` table."""

    title_length: int
    tokens: bytes
    passages: bytes | None


@dataclass(frozen=True)
class Analyses:
    """Several documents, laid end to end."""

    rows: np.ndarray
    ids: Sequence[str]
    title_lengths: np.ndarray
    tokens: np.ndarray
    offsets: np.ndarray
    passage_tables: Sequence[bytes | None]

    @classmethod
    def of(cls, rows: np.ndarray, records: Sequence[tuple[str, int, bytes, bytes | None]]) -> Self:
        """Each record is a document's id and its `Analysis`."""
        ids, title_lengths, tokens, passages = zip(*records, strict=True) if records else [()] * 4
        lengths = np.fromiter(map(len, tokens), np.int64, len(tokens)) // TERM_ID.itemsize
        joined = np.frombuffer(b"".join(tokens), TERM_ID)
        return cls(rows, ids, np.array(title_lengths, int), joined, offsets_of(lengths), passages)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def passage_counts(self) -> np.ndarray:
        return np.array([len(table) // 8 if table else 1 for table in self.passage_tables], int)

    @property
    def passage_owners(self) -> np.ndarray:
        """For each passage, its document's position here."""
        return np.repeat(np.arange(len(self)), self.passage_counts)

    @property
    def passage_keys(self) -> np.ndarray:
        owners = self.passage_owners
        places = np.arange(len(owners)) - offsets_of(self.passage_counts)[owners]
        return passage_key(self.rows[owners], places)

    @property
    def passage_offsets(self) -> np.ndarray:
        """Like `offsets`, by passage. A title belongs to its document's first passage."""
        inner = [
            start + passage_ends(table)[:-1, 0]
            for start, table in zip(self.offsets, self.passage_tables, strict=False)
            if table
        ]
        return np.sort(np.concatenate([self.offsets, *inner]))

    @property
    def passage_title_lengths(self) -> np.ndarray:
        lengths = np.zeros(self.passage_counts.sum(), int)
        lengths[offsets_of(self.passage_counts)[:-1]] = self.title_lengths
        return lengths

    @property
    def lengths(self) -> np.ndarray:
        """What BM25 normalises by: each document's number of `tokens`."""
        return np.diff(self.offsets)

    @property
    def extras(self) -> np.ndarray:
        """Ids of function words, spellings, variants and fields' words. None is among `tokens`."""
        return np.empty(0, TERM_ID)

    @property
    def extra_offsets(self) -> np.ndarray:
        return np.zeros(len(self) + 1, np.int64)

    @property
    def passage_extra_offsets(self) -> np.ndarray:
        return np.zeros(self.passage_counts.sum() + 1, np.int64)

    @property
    def extra_title_lengths(self) -> np.ndarray:
        """How many of each document's first `extras` come from its fields and its title."""
        return np.zeros(len(self), np.int64)

    @property
    def extra_places(self) -> np.ndarray:
        """For each of `extras`, how many of its document's `tokens` stand before it."""
        return np.empty(0, np.int64)

    @property
    def heading_tokens(self) -> np.ndarray:
        """The stems of the headings above each passage, outermost first."""
        return np.empty(0, TERM_ID)

    @property
    def heading_offsets(self) -> np.ndarray:
        """By passage."""
        return np.zeros(self.passage_counts.sum() + 1, np.int64)

    def term_counts(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return term_counts(self.tokens, self.offsets)


def passage_ends(table: bytes) -> np.ndarray:
    """(passages, 2): where each ends among the tokens, and in the text."""
    return np.frombuffer(table, TERM_ID).reshape(-1, 2)


def text_spans(table: bytes | None, text: str) -> list[tuple[int, int]]:
    ends = passage_ends(table)[:, 1].tolist() if table else [len(text)]
    return list(zip([0, *ends], ends, strict=False))
