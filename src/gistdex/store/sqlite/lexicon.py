"""The index's own terms: giving them ids, and counting them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gistdex.document import Document
from gistdex.store.sqlite.acronyms import read_acronyms
from gistdex.store.sqlite.database import Connection, as_json, number_list
from gistdex.store.sqlite.token_store import TERM_ID, Analyses, Analysis
from gistdex.text.analyzer import Analyzer
from gistdex.text.folding import fold_accents
from gistdex.text.numbering import Numberer
from gistdex.text.passages import passage_spans

_LAST_CHARACTER = "\U0010ffff"
_SPELLINGS = (
    "SELECT words.word, terms.term, df FROM words CROSS JOIN terms ON id = words.term "
    "WHERE df > 0 AND"
)


class Term(NamedTuple):
    id: int
    word: str
    """A spelling from the collection, to show in place of the stem."""
    df: int
    cf: int


class Spelling(NamedTuple):
    word: str
    term: str
    df: int


class Lexicon:
    """Reads terms. One that no live document holds is unknown."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def get(self, term: str) -> Term | None:
        found = self._connection.execute(
            "SELECT id, word, df, cf FROM terms WHERE term = ? AND df > 0", (term,)
        ).fetchone()
        return found and Term(*found)

    def look_up(self, terms: Sequence[str]) -> dict[str, Term]:
        found = self._connection.execute(
            "SELECT term, terms.id, word, df, cf FROM json_each(?) "
            "CROSS JOIN terms ON term = value AND df > 0",
            (as_json(terms),),
        )
        return {columns[0]: Term._make(columns[1:]) for columns in found}

    def last_id(self) -> int:
        return self._connection.execute("SELECT ifnull(max(id), 0) FROM terms").fetchone()[0]

    def terms(self, ids: np.ndarray) -> list[str]:
        return [term for (term,) in self._by_id("term", ids)]

    def document_frequencies(self, ids: np.ndarray) -> np.ndarray:
        return np.array([df for (df,) in self._by_id("df", ids)], np.int64)

    def ids_starting(self, start: str) -> list[int]:
        """The terms of the words that start so, with or without its accents."""
        return [term_id for (term_id,) in self._starting("id", start, "")]

    def commonest_starting(self, start: str, limit: int) -> dict[str, int]:
        """Some of those terms, with their df."""
        return dict(self._starting("term, df", start, f"ORDER BY df DESC, term LIMIT {limit:d}"))

    def missing_words(self, words: Sequence[str]) -> list[str]:
        found = self._connection.execute(
            "SELECT value FROM json_each(?) WHERE NOT EXISTS (SELECT 1 FROM words JOIN terms "
            "ON id = words.term WHERE words.word = value AND df > 0)",
            (as_json(words),),
        )
        return [word for (word,) in found]

    def spellings(self, words: Sequence[str]) -> list[Spelling]:
        """Those of the words that the collection uses."""
        found = self._connection.execute(
            f"{_SPELLINGS} words.word IN (SELECT value FROM json_each(?))", (as_json(words),)
        )
        return list(map(Spelling._make, found))

    def spellings_starting(self, start: str, shortest: int, longest: int) -> list[Spelling]:
        found = self._connection.execute(
            f"{_SPELLINGS} words.word BETWEEN ? AND ? AND length(words.word) BETWEEN ? AND ?",
            (start, start + _LAST_CHARACTER, shortest, longest),
        )
        return list(map(Spelling._make, found))

    def initials(self) -> str:
        """Each character that starts a word. The search leaps from one to the next."""
        found = self._connection.execute(
            "WITH RECURSIVE leap(initial) AS (SELECT substr(min(word), 1, 1) FROM words UNION ALL "
            "SELECT (SELECT substr(min(word), 1, 1) FROM words WHERE word > initial || ?) "
            "FROM leap WHERE initial NOT NULL) SELECT initial FROM leap WHERE initial NOT NULL",
            (_LAST_CHARACTER,),
        )
        return "".join(initial for (initial,) in found)

    def acronyms(self, keys: Sequence[str]) -> dict[str, dict[str, int]]:
        return read_acronyms(self._connection, keys)

    def _starting(self, columns: str, start: str, order: str) -> list[tuple]:
        return self._connection.execute(
            f"SELECT {columns} FROM terms WHERE df > 0 AND id IN ("
            "SELECT term FROM words WHERE word BETWEEN ?1 AND ?1 || ?3 UNION "
            f"SELECT id FROM terms WHERE term BETWEEN ?2 AND ?2 || ?3) {order}",
            (start, fold_accents(start), _LAST_CHARACTER),
        ).fetchall()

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
        self._numberer = Numberer(analyzer, self._id_of_word)
        self._new_terms: dict[str, tuple[int, str]] = {}
        self._new_words: list[tuple[str, int]] = []
        self._changes = np.zeros((2, 0), np.int64)

    def analyse(self, documents: Sequence[Document]) -> list[Analysis]:
        spans = [passage_spans(document.text) for document in documents]
        texts = []
        for document, own in zip(documents, spans, strict=True):
            texts.append(document.title)
            texts += [document.text[start:end] for start, end in own]
        tokens, offsets = self._numberer.number(texts)
        bounds, place, analysed = offsets.tolist(), 0, []
        for own in spans:
            start, title_end, *ends = bounds[place : place + len(own) + 2]
            place += len(own) + 1
            table = None
            if len(own) > 1:
                pairs = [(end - start, span[1]) for end, span in zip(ends, own, strict=True)]
                table = np.array(pairs, TERM_ID).tobytes()
            analysed.append(Analysis(title_end - start, tokens[start : ends[-1]].tobytes(), table))
        return analysed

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
        del self._numberer  # It refers back to this object, which would keep its tables alive.

    def _id_of_word(self, word: str) -> int:
        term = self._analyzer.term(word)
        if not term:
            return 0
        found = self._new_terms.get(term) or (
            self._connection.execute("SELECT id FROM terms WHERE term = ?", (term,)).fetchone()
        )
        if not found:
            self._last_id += 1
            found = self._new_terms[term] = self._last_id, word
        self._new_words.append((word, found[0]))
        return found[0]
