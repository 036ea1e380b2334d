"""Documents as term ids. Text is analysed once, when it is added; all else reads these.

A document's ids are those of its searched fields, its title, and then each of its passages, which
starts with its headings. `gistdex.store.sqlite.term_ids` says how they are stored.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gistdex.arrays import offsets_of, ranges
from gistdex.store.keys import passage_key
from gistdex.store.sqlite.term_ids import HEADING, MARK
from gistdex.text.corpus import term_counts
from gistdex.text.numbering import TERM_ID

_LONGEST_CONTEXT = 64


class Analysis(NamedTuple):
    """One document's columns in the `documents` table."""

    title_length: int
    tokens: bytes
    passages: bytes | None


class Selection(NamedTuple):
    """Some of the stored ids, as term ids."""

    ids: np.ndarray
    offsets: np.ndarray
    title_lengths: np.ndarray


@dataclass(frozen=True)
class Analyses:
    """Several documents, laid end to end. Each view of them is computed when it is first read."""

    rows: np.ndarray
    ids: Sequence[str]
    stored: np.ndarray
    roles: np.ndarray
    """Of each stored id."""
    stored_offsets: np.ndarray
    stored_title_lengths: np.ndarray
    passage_tables: Sequence[bytes | None]
    has_context: bool
    """Whether later passages are encoded with the title. In version 1 of the analysis none is."""

    def __len__(self) -> int:
        return len(self.rows)

    # Content words

    @cached_property
    def tokens(self) -> np.ndarray:
        """The stems of the content words of the title and the text, in reading order."""
        return self._roles.take(self._token_places)

    @cached_property
    def offsets(self) -> np.ndarray:
        return self._token_places.searchsorted(self.stored_offsets)

    @cached_property
    def title_lengths(self) -> np.ndarray:
        return self._token_places.searchsorted(self._title_ends) - self.offsets[:-1]

    @property
    def token_count(self) -> int:
        return int(np.count_nonzero(self._roles > 0))

    @property
    def lengths(self) -> np.ndarray:
        """What BM25 normalises by: each document's number of `tokens`."""
        return np.diff(self.offsets)

    # Passages

    @cached_property
    def passage_counts(self) -> np.ndarray:
        return np.array([len(table) // 8 if table else 1 for table in self.passage_tables], int)

    @cached_property
    def first_passages(self) -> np.ndarray:
        """Where each document's passages start among them all, and where the last one's end."""
        return offsets_of(self.passage_counts) if self._is_divided else np.arange(len(self) + 1)

    @cached_property
    def passage_owners(self) -> np.ndarray:
        """For each passage, its document's position here."""
        return np.repeat(np.arange(len(self)), self.passage_counts)

    @cached_property
    def passage_keys(self) -> np.ndarray:
        owners = self.passage_owners
        return passage_key(self.rows[owners], np.arange(len(owners)) - self.first_passages[owners])

    @property
    def passage_offsets(self) -> np.ndarray:
        """Like `offsets`, by passage. A title belongs to its document's first passage."""
        return self._token_places.searchsorted(self.stored_passage_offsets)

    @cached_property
    def stored_passage_offsets(self) -> np.ndarray:
        if not self._is_divided:
            return self.stored_offsets
        owners = self.passage_owners
        ends = self.stored_offsets[1:][owners]
        inner = self.passage_counts[owners] > 1
        tables = b"".join(filter(None, self.passage_tables))
        ends[inner] = self.stored_offsets[owners[inner]] + passage_ends(tables)[:, 0]
        return np.concatenate([[0], ends])

    @property
    def stored_text_starts(self) -> np.ndarray:
        """Where each passage starts among the stored ids, after any fields and title."""
        if not self._is_divided:
            return self._title_ends
        return np.maximum(self.stored_passage_offsets[:-1], self._title_ends[self.passage_owners])

    @cached_property
    def spans_in_context(self) -> np.ndarray:
        """(passages, 4): the start and end among the stored ids of a title, and of a passage.

        A model reads the two together. A first passage holds its title already.
        """
        spans = np.zeros((self.first_passages[-1], 4), np.int64)
        spans[:, 2], spans[:, 3] = self.stored_passage_offsets[:-1], self.stored_passage_offsets[1:]
        if self._is_divided and self.has_context:
            lengths = np.minimum(self.stored_title_lengths, _LONGEST_CONTEXT)
            spans[:, 1] = self._title_ends[self.passage_owners]
            spans[:, 0] = spans[:, 1] - lengths[self.passage_owners]
            spans[self.first_passages[:-1], :2] = 0
        return spans

    def passages_in_context(self) -> tuple[np.ndarray, np.ndarray]:
        """The stems of each passage, after those of its title and headings, and their offsets."""
        if not (self._is_divided or len(self._heading_places)):
            return self.tokens, self.offsets
        spans = self.spans_in_context
        lengths = spans[:, 1::2] - spans[:, ::2]
        roles = self.roles.take(ranges(spans[:, ::2].ravel(), lengths.ravel()))
        places = (roles > 0).nonzero()[0]
        return roles.take(places), places.searchsorted(offsets_of(lengths.sum(axis=1)))

    # What the keyword index holds

    @property
    def indexed(self) -> Selection:
        """`tokens`, with function words, capitals, variants and the words of fields."""
        return self._selected(self._roles != MARK)

    def term_counts(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """As `gistdex.text.corpus.term_counts`, of those."""
        ids, offsets, _ = self.indexed
        return term_counts(ids, offsets)

    def _selected(self, mask: np.ndarray) -> Selection:
        places = mask.nonzero()[0]
        offsets = places.searchsorted(self.stored_offsets)
        title_lengths = places.searchsorted(self._title_ends) - offsets[:-1]
        return Selection(self._terms.take(places), offsets, title_lengths)

    @cached_property
    def _terms(self) -> np.ndarray:
        return np.where(self.roles > 0, self.roles, self.stored)

    @cached_property
    def _roles(self) -> np.ndarray:
        """Headings count as marks here, because the text has their words too."""
        if not len(self._heading_places):
            return self.roles
        roles = self.roles.copy()
        roles[self._heading_places] = MARK
        return roles

    @cached_property
    def _heading_places(self) -> np.ndarray:
        marks = ((self.stored == HEADING) & (self.roles == MARK)).nonzero()[0]
        return ranges(marks[::2] + 1, marks[1::2] - marks[::2] - 1) if len(marks) else marks

    @cached_property
    def _token_places(self) -> np.ndarray:
        return (self._roles > 0).nonzero()[0]

    @cached_property
    def _title_ends(self) -> np.ndarray:
        return self.stored_offsets[:-1] + self.stored_title_lengths

    @cached_property
    def _is_divided(self) -> bool:
        return any(self.passage_tables)


def passage_ends(table: bytes) -> np.ndarray:
    """(passages, 2): where each ends among the stored ids, and in the text."""
    return np.frombuffer(table, TERM_ID).reshape(-1, 2)


def text_spans(table: bytes | None, text: str) -> list[tuple[int, int]]:
    ends = passage_ends(table)[:, 1].tolist() if table else [len(text)]
    return list(zip([0, *ends], ends, strict=False))
