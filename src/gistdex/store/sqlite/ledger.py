"""What an index knows of its sources: their options, their files, and what was set aside.

Above shards, the root keeps the ledger for all of them.

A document's *origin* is the name of its source, then ``/./``, then its file within that. A source's
name is its absolute path, unless it was given another. Paths have ``/`` on every system. A source
that is one file, or records, has an empty path within it. Documents from standard input, or from
`add` with no source, have an empty origin.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import orjson

from gistdex.store.sqlite.database import Connection, as_json

WITHIN = "/./"

HAS_ROWS, SHARES_IDS, HAS_STALE_ROWS, GONE = 1, 2, 4, 8
"""A file is a table; has ids that another table has; no longer has some stored rows; has gone."""

ALIAS = "set aside "
"""What the alias of a document starts with once it is out of search."""

_SOURCE = "(SELECT number FROM sources WHERE name = ?)"


def origin_of(source: str, path: str = "") -> str:
    return source and source + WITHIN + path


def source_of(origin: str) -> str:
    return origin.partition(WITHIN)[0]


def path_of(origin: str) -> str:
    return origin.partition(WITHIN)[2]


def shown(origin: str) -> str:
    """The origin as a path, for a message."""
    return origin.replace(WITHIN, "/", 1).rstrip("/")


class FileRecord(NamedTuple):
    """A file of a source, as it was when it was last read."""

    stamp: int | None = None
    """A hash of its size, times and inode. None means that the file must be read again."""
    documents: int = 0
    omitted: str | None = None
    """As JSON, the parts of it that gave no document, with the reasons."""
    flags: int = 0
    size: int = 0
    identity: int = 0
    """A hash of its inode and its time of modification, which renaming leaves as they are."""
    digest: bytes | None = None
    """A hash of its bytes, if it gave documents."""


class Aside(NamedTuple):
    """What is kept of a document that has left search, for when it comes back."""

    annotations: dict[str, Any]
    fingerprint: int
    """A hash of its title and text, by which it is known in another file. 0 once it is pruned."""
    alias: str
    """The id under which its clicks and the watches' matches are filed."""
    is_moving: bool = False
    """Whether a run that has not ended is taking it out of search, or bringing it back."""
    document: str | None = None
    """As JSON, a document that no file may give again. It is not always read: see `Ledger`."""

    @property
    def was_in_search(self) -> bool:
        """Whether the document was in search until the run that is moving it."""
        return not self.alias.startswith(ALIAS)


Key = tuple[str, str]
"""An origin and an id."""


class Ledger:
    """The tables `sources`, `files` and `aside`, as one transaction sees them."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    # Sources

    def sources(self) -> dict[str, dict[str, Any]]:
        """The options of each source by its name, oldest first."""
        found = self._connection.execute("SELECT name, options FROM sources ORDER BY number")
        return {name: orjson.loads(options) for name, options in found}

    def source(self, name: str) -> dict[str, Any] | None:
        query = "SELECT options FROM sources WHERE name = ?"
        found = self._connection.execute(query, (name,)).fetchone()
        return found and orjson.loads(found[0])

    def put_source(self, name: str, options: Mapping[str, Any]) -> None:
        self._connection.execute(
            "INSERT INTO sources (name, options) VALUES (?1, ?2) "
            "ON CONFLICT (name) DO UPDATE SET options = ?2 WHERE options != ?2",
            (name, as_json(options)),
        )

    def remove_source(self, name: str) -> None:
        self._connection.execute(f"DELETE FROM files WHERE source = {_SOURCE}", (name,))
        self._connection.execute("DELETE FROM sources WHERE name = ?", (name,))

    # Files

    def files(self, source: str) -> dict[str, FileRecord]:
        """The records of a source's files, by their paths within it."""
        found = self._connection.execute(f"SELECT * FROM files WHERE source = {_SOURCE}", (source,))
        new = tuple.__new__  # Each sync reads every record, and `_make` takes twice as long.
        return {columns[1]: new(FileRecord, columns[2:]) for columns in found}

    def gone_files(self) -> dict[str, FileRecord]:
        """The records of all files that have gone, by origin."""
        found = self._connection.execute(
            "SELECT name, files.* FROM files JOIN sources ON number = source WHERE flags & ?",
            (GONE,),
        )
        return {origin_of(c[0], c[2]): FileRecord._make(c[3:]) for c in found}

    def files_with(self, digests: set[bytes]) -> set[str]:
        """The origins of the files that have one of these digests."""
        query = "SELECT name, path, digest FROM files JOIN sources ON number = source"
        return {origin_of(n, p) for n, p, own in self._connection.execute(query) if own in digests}

    def put_files(self, records: Mapping[str, FileRecord | None]) -> None:
        """Store records by their origins. None removes one."""
        keyed = [((source_of(o), path_of(o)), record) for o, record in records.items()]
        self._connection.executemany(
            f"DELETE FROM files WHERE source = {_SOURCE} AND path = ?",
            [key for key, record in keyed if record is None],
        )
        self._connection.executemany(
            f"REPLACE INTO files VALUES ({_SOURCE}, ?, ?, ?, ?, ?, ?, ?, ?)",
            [(*key, *record) for key, record in keyed if record is not None],
        )

    def forget_stamps(self, origins: Iterable[str] | None = None) -> None:
        """Have the next sync read these files again, or with None all files."""
        statement = "UPDATE files SET stamp = NULL WHERE stamp NOT NULL"
        if origins is None:
            self._connection.execute(statement)
        else:
            self._connection.executemany(
                f"{statement} AND source = {_SOURCE} AND path = ?",
                [(source_of(origin), path_of(origin)) for origin in origins],
            )

    # What was set aside. Texts can be many, so they are read only for moving entries, or if asked.

    def aside(self, source: str | None = None) -> dict[Key, Aside]:
        """The entries of a source, or with None those of all sources."""
        if source is None:
            return self._aside("1")
        if not source:
            return self._aside("origin = ''")
        start = source + WITHIN
        return self._aside("origin >= ? AND origin < ?", start, start[:-1] + "0")  # 0 follows /.

    def has_moving_entries(self) -> bool:
        return bool(self._connection.execute("SELECT 1 FROM aside WHERE is_moving").fetchone())

    def aside_with_ids(self, ids: Iterable[str]) -> dict[Key, Aside]:
        return self._aside("id IN (SELECT value FROM json_each(?))", as_json(list(ids)))

    def aside_with_texts(self, origins: Iterable[str]) -> dict[Key, Aside]:
        condition = "origin IN (SELECT value FROM json_each(?))"
        return self._aside(condition, as_json(list(origins)), with_text="1")

    def put_aside(self, entries: Mapping[Key, Aside | None]) -> None:
        """Store entries. None removes one."""
        self._connection.executemany(
            "DELETE FROM aside WHERE origin = ? AND id = ?",
            [key for key, entry in entries.items() if entry is None],
        )
        self._connection.executemany(
            "REPLACE INTO aside VALUES (?, ?, ?, ?, ?, ?, ?)",
            [(*key, as_json(e.annotations), *e[1:]) for key, e in entries.items() if e is not None],
        )

    def _aside(
        self, condition: str, *parameters: str, with_text: str = "is_moving"
    ) -> dict[Key, Aside]:
        found = self._connection.execute(
            "SELECT origin, id, annotations, fingerprint, alias, is_moving, "
            f"iif({with_text}, document, NULL) FROM aside WHERE {condition}",
            parameters,
        )
        return {
            (origin, id): Aside(orjson.loads(annotations), *others)
            for origin, id, annotations, *others in found
        }
