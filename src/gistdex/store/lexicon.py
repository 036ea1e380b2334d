"""The index's own terms: giving them ids, and counting them."""

from typing import NamedTuple

import numpy as np

from gistdex.document import Document
from gistdex.store.analyses import TERM_ID, Analyses, Analysis
from gistdex.store.database import Connection, number_list
from gistdex.text.analyzer import Analyzer
from gistdex.text.memo import Memo
from gistdex.text.passages import passage_spans

_REMEMBERED = 1_500_000


class Term(NamedTuple):
    id: int
    word: str
    """A spelling from the collection, to show in place of the stem."""
    df: int
    cf: int


class Lexicon:
    """Reads terms. One that no live document holds is unknown."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def get(self, term: str) -> Term | None:
        found = self._connection.execute(
            "SELECT id, word, df, cf FROM terms WHERE term = ? AND df > 0", (term,)
        ).fetchone()
        return found and Term(*found)

    def last_id(self) -> int:
        return self._connection.execute("SELECT ifnull(max(id), 0) FROM terms").fetchone()[0]

    def terms(self, ids: np.ndarray) -> list[str]:
        return [term for (term,) in self._by_id("term", ids)]

    def document_frequencies(self, ids: np.ndarray) -> np.ndarray:
        return np.array([df for (df,) in self._by_id("df", ids)], np.int64)

    def _by_id(self, column: str, ids: np.ndarray) -> list[tuple]:
        return self._connection.execute(
            f"SELECT {column} FROM json_each(?) CROSS JOIN terms ON terms.id = value",
            (number_list(ids),),
        ).fetchall()


class LexiconWriter:
    """Analyses the documents of one batch. It reads only the terms that it meets."""

    def __init__(self, connection: Connection, analyzer: Analyzer) -> None:
        self._connection = connection
        self._analyzer = analyzer
        self._last_id = Lexicon(connection).last_id()
        self._chunk_ids = Memo(self._ids_of_chunk, _REMEMBERED)
        self._word_ids = Memo(self._id_of_word, _REMEMBERED)
        self._new_terms: dict[str, tuple[int, str]] = {}
        self._new_words: list[tuple[str, int]] = []
        self._changes = np.zeros((2, 0), np.int64)

    def analyse(self, document: Document) -> Analysis:
        title, text = self._ids(document.title), document.text
        title_length = len(title) // TERM_ID.itemsize
        spans = passage_spans(text)
        if len(spans) == 1:
            return Analysis(title_length, title + self._ids(text), None)
        parts = [self._ids(text[start:end]) for start, end in spans]
        token_ends = title_length + np.cumsum([len(part) for part in parts]) // TERM_ID.itemsize
        table = np.column_stack([token_ends, [end for _, end in spans]]).astype(TERM_ID)
        return Analysis(title_length, title + b"".join(parts), table.tobytes())

    def count(self, analyses: Analyses, sign: int) -> None:
        """Note documents that came (+1) or went (-1), and store the terms that are new."""
        self._connection.executemany(
            "INSERT INTO terms (id, term, word) VALUES (?, ?, ?)",
            [(number, term, word) for term, (number, word) in self._new_terms.items()],
        )
        self._connection.executemany("INSERT OR IGNORE INTO words VALUES (?, ?)", self._new_words)
        self._new_terms.clear()
        self._new_words.clear()

        if (room := self._changes.shape[1]) <= self._last_id:
            grown = np.zeros((2, max(self._last_id + 1, 2 * room)), np.int64)
            grown[:, :room] = self._changes
            self._changes = grown
        _, terms, counts = analyses.term_counts()
        np.add.at(self._changes[0], terms, sign)
        np.add.at(self._changes[1], terms, sign * counts)

    def finish(self) -> None:
        changed = np.flatnonzero(self._changes[0] | self._changes[1])
        self._connection.executemany(
            "UPDATE terms SET df = df + ?, cf = cf + ? WHERE id = ?",
            zip(*self._changes[:, changed].tolist(), changed.tolist(), strict=True),
        )
        # The memos refer back to this object, so only the cycle collector would free them.
        self._chunk_ids.clear()
        self._word_ids.clear()

    def _ids(self, text: str) -> bytes:
        return b"".join(map(self._chunk_ids.__getitem__, text.split()))

    def _ids_of_chunk(self, chunk: str) -> bytes:
        return b"".join(map(self._word_ids.__getitem__, self._analyzer.words(chunk)))

    def _id_of_word(self, word: str) -> bytes:
        term = self._analyzer.term(word)
        if not term:
            return b""
        found = self._new_terms.get(term) or (
            self._connection.execute("SELECT id FROM terms WHERE term = ?", (term,)).fetchone()
        )
        if not found:
            self._last_id += 1
            found = self._new_terms[term] = self._last_id, word
        self._new_words.append((word, found[0]))
        return found[0].to_bytes(TERM_ID.itemsize, "little")
