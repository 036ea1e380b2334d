"""Giving ids to the terms of new documents, and keeping each term's counts."""

from collections.abc import Sequence

import numpy as np

from gistdex.arrays import offsets_of
from gistdex.kernels import with_twin
from gistdex.store.building import Name
from gistdex.store.sqlite import term_ids
from gistdex.store.sqlite.database import Connection
from gistdex.store.sqlite.decoder import Decoder
from gistdex.store.sqlite.lexicon import Lexicon
from gistdex.store.sqlite.term_ids import HEADING, MARK
from gistdex.store.sqlite.token_store import Analyses
from gistdex.text.corpus import term_counts

_MOST_HELD = 2_000_000
"""Terms and spellings in memory. Past this they are stored, and read again when they are met."""


class LexiconWriter:
    """Of one write. It reads only the terms that it meets, and stores a new one with its counts."""

    def __init__(self, connection: Connection, decoder: Decoder) -> None:
        self._connection = connection
        self._has_roles = decoder.analysis_version > 1
        self._next_id = Lexicon(connection, decoder).last_id() + 1
        self._knows_all = self._next_id == 1
        """Whether a term that is not in memory is new."""
        self._new_roles: list[int] = []
        if self._has_roles and self._knows_all:
            self._new_roles += term_ids.FIRST_ROLES
            self._next_id = len(self._new_roles)
        self._term_ids: dict[str, int] = {}
        self._word_ids: dict[tuple[str, int], int] = {}
        self._new_terms: list[tuple[int, str, str]] = []
        self._new_words: list[tuple[str, int, int]] = []
        self._changes = np.zeros((2, 0), np.int64)

    def ids_of(self, names: Sequence[Name]) -> list[int]:
        """New names get the next ids, which can then be read back."""
        ids = [self._term_id(*name) if len(name) == 2 else self._word_id(*name) for name in names]
        if self._has_roles and self._new_roles:
            term_ids.append_roles(self._connection, self._new_roles)
        self._new_roles.clear()
        return ids

    def count(self, analyses: Analyses, sign: int) -> None:
        """Note documents that came (+1) or went (-1)."""
        self._make_room()
        count_terms(analyses.stored, analyses.roles, analyses.stored_offsets, sign, self._changes)
        if len(self._term_ids) + len(self._word_ids) > _MOST_HELD:
            self.store_terms()
            self._term_ids, self._word_ids, self._knows_all = {}, {}, False

    def store_terms(self) -> None:
        """The new terms can then be looked up."""
        self._make_room()
        new = np.array([number for number, _, _ in self._new_terms], np.int64)
        counts = zip(self._new_terms, *self._changes[:, new].tolist(), strict=True)
        self._connection.executemany(
            "INSERT INTO terms VALUES (?, ?, ?, ?, ?)", ((*term, df, cf) for term, df, cf in counts)
        )
        self._changes[:, new] = 0
        self._new_words.sort()
        self._connection.executemany("REPLACE INTO words VALUES (?, ?, ?)", self._new_words)
        self._new_terms.clear()
        self._new_words.clear()

    def finish(self) -> None:
        self.store_terms()
        changed = np.flatnonzero(self._changes[0] | self._changes[1])
        self._connection.executemany(
            "UPDATE terms SET df = df + ?, cf = cf + ? WHERE id = ?",
            zip(*self._changes[:, changed].tolist(), changed.tolist(), strict=True),
        )

    def _term_id(self, term: str, role: int | None = None, shown: str = "") -> int:
        """A stem has no `role` but its own id, and is shown as the first spelling that is met."""
        if number := self._term_ids.get(term):
            return number
        if not (number := self._stored("SELECT id FROM terms WHERE term = ?", term)):
            number = self._new_id(role)
            self._new_terms.append((number, term, shown))
        self._term_ids[term] = number
        return number

    def _word_id(self, text: str, stem: str, has_other_spellings: bool) -> int:
        """What is stored for a content word."""
        stem_id = self._term_id(stem, None, "" if text == stem else text)
        if self._has_roles and not has_other_spellings:
            return stem_id
        if number := self._word_ids.get(key := (text, stem_id)):
            return number
        query = "SELECT ifnull(id, term) FROM words WHERE word = ? AND term = ?"
        if not (number := self._stored(query, *key)):
            number = self._new_id(stem_id) if self._has_roles else stem_id
            self._new_words.append((*key, number))
        self._word_ids[key] = number
        return number

    def _new_id(self, role: int | None) -> int:
        number = self._next_id
        self._next_id += 1
        self._new_roles.append(role or number)
        return number

    def _stored(self, query: str, *values: str | int) -> int | None:
        found = None if self._knows_all else self._connection.execute(query, values).fetchone()
        return found and found[0]

    def _make_room(self) -> None:
        if (room := self._changes.shape[1]) < self._next_id:
            grown = np.zeros((2, max(self._next_id, 2 * room)), np.int64)
            grown[:, :room] = self._changes
            self._changes = grown


def _count_terms(
    stored: np.ndarray, roles: np.ndarray, offsets: np.ndarray, sign: int, changes: np.ndarray
) -> None:
    is_term = (roles != MARK) & ~np.logical_xor.accumulate((roles == MARK) & (stored == HEADING))
    ids = np.where(roles > 0, roles, stored)[is_term]
    _, terms, counts = term_counts(ids, offsets_of(is_term)[offsets])
    np.add.at(changes[0], terms, sign)
    np.add.at(changes[1], terms, sign * counts)


@with_twin(_count_terms)
def count_terms(
    stored: np.ndarray, roles: np.ndarray, offsets: np.ndarray, sign: int, changes: np.ndarray
) -> None:
    """Add to each term's df and cf, which are the two rows of `changes`."""
    is_counted, terms = np.zeros(changes.shape[1], np.bool_), np.where(roles > 0, roles, stored)
    for document in range(len(offsets) - 1):
        is_heading = False
        for at in range(offsets[document], offsets[document + 1]):
            if roles[at] == MARK:
                is_heading ^= stored[at] == HEADING
            elif not is_heading:
                changes[0, terms[at]] += sign * (not is_counted[terms[at]])
                changes[1, terms[at]] += sign
                is_counted[terms[at]] = True
        for at in range(offsets[document], offsets[document + 1]):
            is_counted[terms[at]] = False
