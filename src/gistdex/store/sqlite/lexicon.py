"""Looking up the index's own terms, and their spellings."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gistdex.store.sqlite.acronyms import read_acronyms
from gistdex.store.sqlite.database import Connection, as_json, number_list
from gistdex.store.sqlite.decoder import Decoder
from gistdex.store.sqlite.term_ids import GAP, role_count
from gistdex.text.folding import fold_accents
from gistdex.text.terms import SPELLING, detail_of, kind_of, stem_of

_LAST_CHARACTER = "\U0010ffff"
_SPELLINGS = (
    "SELECT words.word, terms.term, df FROM words CROSS JOIN terms ON terms.id = words.term "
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

    def __init__(self, connection: Connection, decoder: Decoder) -> None:
        self._connection, self._decoder = connection, decoder

    def get(self, term: str) -> Term | None:
        return self.look_up([term]).get(term)

    def look_up(self, terms: Sequence[str]) -> dict[str, Term]:
        spellings = [term for term in terms if kind_of(term) == SPELLING]
        known = self._spelling_terms(spellings) if spellings else {}
        if len(spellings) < len(terms):
            for term, id, word, df, cf in self._connection.execute(
                "SELECT term, terms.id, word, df, cf FROM json_each(?) "
                "CROSS JOIN terms ON term = value AND df > 0",
                (as_json(terms),),
            ):
                known[term] = Term(id, word or stem_of(term), df, cf)
        return known

    def families(self, stems: Sequence[str]) -> dict[str, dict[str, Term]]:
        """For each stem that has any, its own term and those that qualify it, but no spellings."""
        select = "SELECT value, term, terms.id, word, df, cf FROM json_each(?1) CROSS JOIN terms ON"
        found = self._connection.execute(
            f"{select} term = value AND df > 0 UNION ALL "
            f"{select} term > value || ':' AND term < value || ';' AND df > 0",
            (as_json(stems),),
        )
        families: dict[str, dict[str, Term]] = {}
        for stem, term, id, word, df, cf in found:
            families.setdefault(stem, {})[term] = Term(id, word or stem, df, cf)
        return families

    def last_id(self) -> int:
        if self._decoder.analysis_version > 1:
            return max(role_count(self._connection) - 1, 0)
        return self._connection.execute("SELECT ifnull(max(id), 0) FROM terms").fetchone()[0]

    def terms(self, ids: np.ndarray) -> list[str]:
        return [term for (term,) in self._by_id("term", ids)]

    def terms_from(self, first_id: int) -> tuple[list[int], list[str]]:
        """Ids and their terms, whether or not a live document holds them."""
        return self._ids_and_terms("terms WHERE id >= ?", first_id)

    def terms_among(self, terms: Sequence[str]) -> tuple[list[int], list[str]]:
        return self._ids_and_terms("json_each(?) CROSS JOIN terms ON term = value", as_json(terms))

    def document_frequencies(self, ids: np.ndarray) -> np.ndarray:
        return np.array([df for (df,) in self._by_id("df", ids)], np.int64)

    def ids_starting(self, start: str) -> list[int]:
        """The terms of the words that start so, with or without its accents."""
        return [term_id for (term_id,) in self._starting("id", start, "")]

    def commonest_starting(self, start: str, limit: int) -> dict[str, int]:
        """Some of those terms that are plain stems, with their df."""
        rest = f"AND NOT instr(term, ':') ORDER BY df DESC, term LIMIT {limit:d}"
        return dict(self._starting("term, df", start, rest))

    def missing_words(self, words: Sequence[str]) -> list[str]:
        found = self._connection.execute(
            "SELECT value FROM json_each(?) WHERE NOT EXISTS (SELECT 1 FROM words JOIN terms "
            "ON terms.id = words.term WHERE words.word = value AND df > 0)",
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

    def containing(self, part: str) -> dict[str, Term]:
        """The longer terms whose stems have this in them."""
        found = self._decoder.term_list.containing(part, self._connection)
        return self.look_up([term for term in found if part in stem_of(term)])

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

    def _spelling_terms(self, names: Sequence[str]) -> dict[str, Term]:
        """Each has its stem's counts. One that no document has gets an id that no word has.

        So shards agree on its weight, whichever of them have met it.
        """
        found = self._connection.execute(
            "SELECT key, ifnull(words.id, ?), df, cf FROM json_each(?) "
            "CROSS JOIN terms ON terms.term = json_extract(value, '$[0]') AND df > 0 "
            "LEFT JOIN words ON words.word = json_extract(value, '$[1]') AND words.term = terms.id",
            (GAP, as_json([(stem_of(name), detail_of(name)) for name in names])),
        )
        return {names[i]: Term(id, detail_of(names[i]), df, cf) for i, id, df, cf in found}

    def _ids_and_terms(self, source: str, value: int | str) -> tuple[list[int], list[str]]:
        found = self._connection.execute(
            f"SELECT terms.id, term FROM {source}", (value,)
        ).fetchall()
        return [id for id, _ in found], [term for _, term in found]

    def _starting(self, columns: str, start: str, rest: str) -> list[tuple]:
        return self._connection.execute(
            f"SELECT {columns} FROM terms WHERE df > 0 AND id IN ("
            "SELECT term FROM words WHERE word BETWEEN ?1 AND ?1 || ?3 UNION "
            f"SELECT id FROM terms WHERE term BETWEEN ?2 AND ?2 || ?3) {rest}",
            (start, fold_accents(start), _LAST_CHARACTER),
        ).fetchall()

    def _by_id(self, column: str, ids: np.ndarray) -> list[tuple]:
        return self._connection.execute(
            f"SELECT {column} FROM json_each(?) CROSS JOIN terms ON terms.id = value",
            (number_list(ids),),
        ).fetchall()
