"""The acronyms that live documents define, counted in both directions.

An entry is named after the terms of one side, and counts the words that the other side has had.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

import orjson

from gistdex.store.sqlite.database import Connection, as_json
from gistdex.text.analyzer import Analyzer

LONGEST_MEANING = 5
"""In terms."""


def read_acronyms(connection: Connection, keys: Sequence[str]) -> dict[str, dict[str, int]]:
    found = connection.execute(
        "SELECT name, entries.value FROM json_each(?) AS keys "
        "CROSS JOIN entries ON kind = 'acronym' AND name = keys.value",
        (as_json(keys),),
    )
    return {name: orjson.loads(value) for name, value in found}


def clear_acronyms(connection: Connection) -> None:
    connection.execute("DELETE FROM entries WHERE kind = 'acronym'")


class AcronymWriter:
    def __init__(self) -> None:
        self._changes: Counter[tuple[str, str]] = Counter()

    def count(self, defined: Iterable[tuple[str, str]], sign: int) -> None:
        """Note what `defined_in` finds in documents that came (+1) or went (-1)."""
        for pair in defined:
            self._changes[pair] += sign

    def finish(self, connection: Connection, analyzer: Analyzer) -> None:
        changes = []
        for (short, long), change in self._changes.items():
            letters, meaning = analyzer.terms(short), analyzer.terms(long)
            is_other = len(letters) == 1 and letters[0] not in meaning
            if change and is_other and 1 < len(meaning) <= LONGEST_MEANING:
                changes += [(letters[0], long, change), (" ".join(meaning), short, change)]
        entries = read_acronyms(connection, list({key for key, _, _ in changes}))
        for key, words, change in changes:
            counts = entries.setdefault(key, {})
            counts[words] = counts.get(words, 0) + change
        connection.executemany(
            "DELETE FROM entries WHERE kind = 'acronym' AND name = ?", [(key,) for key in entries]
        )
        connection.executemany(
            "INSERT INTO entries VALUES ('acronym', ?, ?)",
            [
                (key, as_json(kept))
                for key, counts in entries.items()
                if (kept := {words: count for words, count in counts.items() if count > 0})
            ],
        )
