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
from gistdex.store.sqlite.term_ids import FIELD_WORD, FUNCTION_WORD, GAP, HEADING, MARK, UNPLACED
from gistdex.text.corpus import term_counts
from gistdex.text.numbering import TERM_ID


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

    def __len__(self) -> int:
        return len(self.rows)

    # Content words

    @cached_property
    def tokens(self) -> np.ndarray:
        """The stems of the content words of the title and the text, in reading order."""
        return self._roles.take(self._token_places)

    @cached_property
    def spellings(self) -> np.ndarray:
        """For each of `tokens`, the id of its spelling, or the stem's own where it has just one."""
        return self.stored.take(self._token_places)

    @cached_property
    def offsets(self) -> np.ndarray:
        return self._token_places.searchsorted(self.stored_offsets)

    @cached_property
    def title_lengths(self) -> np.ndarray:
        return self._token_places.searchsorted(self._title_ends) - self.offsets[:-1]

    @property
    def lengths(self) -> np.ndarray:
        """What BM25 normalises by: each document's number of `tokens`."""
        return np.diff(self.offsets)

    # Passages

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
        return self._token_places.searchsorted(self._stored_passage_offsets)

    @property
    def passage_title_lengths(self) -> np.ndarray:
        lengths = np.zeros(self.passage_counts.sum(), int)
        lengths[offsets_of(self.passage_counts)[:-1]] = self.title_lengths
        return lengths

    @property
    def heading_tokens(self) -> np.ndarray:
        """The stems of the headings above each passage, outermost first."""
        return self.roles.take(self._heading_places)

    @property
    def heading_offsets(self) -> np.ndarray:
        """By passage."""
        return self._heading_places.searchsorted(self._stored_passage_offsets)

    # All else that finds a document

    @cached_property
    def extras(self) -> np.ndarray:
        """The ids of function words, capitals, variants and the words of fields."""
        return self.stored.take(self._extra_places)

    @cached_property
    def extra_offsets(self) -> np.ndarray:
        return self._extra_places.searchsorted(self.stored_offsets)

    @property
    def passage_extra_offsets(self) -> np.ndarray:
        return self._extra_places.searchsorted(self._stored_passage_offsets)

    @property
    def extra_title_lengths(self) -> np.ndarray:
        """How many of each document's first `extras` come from its fields and its title."""
        return self._extra_places.searchsorted(self._title_ends) - self.extra_offsets[:-1]

    @property
    def extra_places(self) -> np.ndarray:
        """For each of `extras`, how many of its document's `tokens` stand before it."""
        firsts = self.offsets[:-1].repeat(np.diff(self.extra_offsets))
        return self._token_places.searchsorted(self._extra_places) - firsts

    # What the keyword index holds

    @cached_property
    def sequence(self) -> Selection:
        """The words that have a place in a phrase: `tokens`, and the function words among them."""
        return self._selected((self._roles > 0) | (self._roles == FUNCTION_WORD))

    @property
    def unplaced(self) -> Selection:
        """Variants and capitals. The parts of an identifier follow each other."""
        return self._selected(self._roles == UNPLACED)

    @property
    def field_words(self) -> Selection:
        """With `GAP` after each value that another of the same field follows."""
        return self._selected((self._roles == FIELD_WORD) | (self.stored == GAP))

    def term_counts(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """As `gistdex.text.corpus.term_counts`, of `tokens` and `extras` together."""
        ids, offsets, _ = self._selected(self._roles != MARK)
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
    def _extra_places(self) -> np.ndarray:
        return ((self.roles < 0) & (self.roles != MARK)).nonzero()[0]

    @cached_property
    def _title_ends(self) -> np.ndarray:
        return self.stored_offsets[:-1] + self.stored_title_lengths

    @cached_property
    def _stored_passage_offsets(self) -> np.ndarray:
        if not any(self.passage_tables):
            return self.stored_offsets
        is_divided = np.fromiter(map(bool, self.passage_tables), bool, len(self))
        owners = self.passage_owners
        ends = self.stored_offsets[1:][owners]
        inner = is_divided[owners]
        tables = b"".join(filter(None, self.passage_tables))
        ends[inner] = self.stored_offsets[owners[inner]] + passage_ends(tables)[:, 0]
        return np.concatenate([[0], ends])


def passage_ends(table: bytes) -> np.ndarray:
    """(passages, 2): where each ends among the stored ids, and in the text."""
    return np.frombuffer(table, TERM_ID).reshape(-1, 2)


def text_spans(table: bytes | None, text: str) -> list[tuple[int, int]]:
    ends = passage_ends(table)[:, 1].tolist() if table else [len(text)]
    return list(zip([0, *ends], ends, strict=False))
