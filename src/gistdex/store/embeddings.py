"""What a pretrained network has made of a store's passages, so that none is embedded twice.

It has a file of its own, and so outlasts a write that is interrupted. Losing it costs only time:
what cannot be read counts as missing, and a damaged file is started afresh.
"""

import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from gistdex._util.progress import Progress
from gistdex.store.permissions import storage_error, storage_errors
from gistdex.store.sqlite import database

if TYPE_CHECKING:
    from gistdex.models.pretrained.embedder import Embedder

Item = TypeVar("Item")
Texts = Callable[[], Iterable[str]]
"""Reads the texts of some passages, each time that it is called."""

FILE_NAME = "embeddings.sqlite"

_EMBEDDED_TOGETHER, _LOOKED_UP_TOGETHER = 64, 2_000
_SCHEMA = """
PRAGMA secure_delete = ON;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS embeddings (key BLOB PRIMARY KEY, record BLOB, checksum INTEGER);
"""
_DAMAGED = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR


class Embeddings:
    """A store's file of embeddings. It holds no connection, so it can be shared and pickled."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME

    def count(self) -> int:
        with suppress(sqlite3.Error), self._connected() as connection:
            return connection.execute("SELECT count() FROM embeddings").fetchone()[0]
        return 0

    def find(self, keys: Iterable[bytes]) -> dict[bytes, bytes]:
        query, found = "SELECT CAST(record AS BLOB), checksum FROM embeddings WHERE key = ?", {}
        with suppress(sqlite3.Error), self._connected() as connection:
            connection.execute("BEGIN")
            for key in keys:
                for record, checksum in connection.execute(query, (key,)):
                    if record and checksum == zlib.crc32(key + record):
                        found[key] = record
        return found

    def add(self, records: Mapping[bytes, bytes]) -> None:
        rows = [(key, record, zlib.crc32(key + record)) for key, record in records.items()]
        statement = "INSERT OR REPLACE INTO embeddings VALUES (?, ?, ?)"
        self._write(lambda connection: connection.executemany(statement, rows))

    def keep_only(self, keys: Iterable[bytes]) -> None:
        """Delete the embeddings that have other keys, leaving no trace of them in the file."""
        kept = set(keys)

        def delete(connection: sqlite3.Connection) -> None:
            connection.create_function("is_kept", 1, kept.__contains__)
            connection.execute("DELETE FROM embeddings WHERE NOT is_kept(key)")
            connection.commit()
            connection.execute("VACUUM")

        self._write(delete)

    def erase(self) -> None:
        for path in self.path, self.path.with_name(f"{FILE_NAME}-journal"):
            path.unlink(missing_ok=True)

    def copy(self, target: Path) -> None:
        with suppress(sqlite3.Error), self._connected() as connection:
            database.copy(connection, target / FILE_NAME)

    def _connected(self) -> closing[sqlite3.Connection]:
        """A connection, which never creates the file."""
        uri = f"{database.file_uri(self.path.absolute())}?mode=rw"
        return closing(sqlite3.connect(uri, timeout=60, isolation_level=None, uri=True))

    def _write(self, change: Callable[[sqlite3.Connection], object]) -> None:
        # SQLite would make it with mode 644. It is not touched twice: that would drop its locks.
        with storage_errors(self.path.parent), suppress(FileExistsError):
            self.path.touch(exist_ok=False)
        try:
            with self._connected() as connection:
                connection.executescript(_SCHEMA)
                change(connection)
                connection.commit()
        except sqlite3.Error as error:
            if error.sqlite_errorcode & 0xFF not in _DAMAGED:
                raise storage_error(self.path.parent, error) from error
            self.erase()


def embed(
    embedder: "Embedder", stores: Sequence[tuple[Embeddings, Texts]], progress: Progress
) -> None:
    """Embed the texts that each store lacks. They are counted first, to tell the time left."""
    lacking = [_lacking(embedder, cache, texts()) for cache, texts in stores]
    done, total = 0, sum(map(len, lacking))
    for (cache, texts), keys in zip(stores, lacking, strict=True):
        for block in _blocks(_once_each(embedder, texts(), keys), _EMBEDDED_TOGETHER):
            progress("Embedding", done, total)
            records = embedder.records(block)
            embedder.adopt(cache)
            cache.add(records)
            done += len(block)
    if total:
        progress("Embedding", done, total)


def forget_all_but(embedder: "Embedder", cache: Embeddings, texts: Iterable[str]) -> None:
    cache.keep_only(chain([embedder.fingerprint_key], map(embedder.key, texts)))


def _lacking(embedder: "Embedder", cache: Embeddings, texts: Iterable[str]) -> set[bytes]:
    keys = map(embedder.key, texts)
    if not embedder.can_trust(cache):
        return set(keys)
    blocks = _blocks(keys, _LOOKED_UP_TOGETHER)
    return {key for block in blocks for key in set(block).difference(cache.find(block))}


def _once_each(embedder: "Embedder", texts: Iterable[str], keys: set[bytes]) -> Iterator[str]:
    for text in texts if keys else ():
        if (key := embedder.key(text)) in keys:
            keys.remove(key)
            yield text


def _blocks(items: Iterator[Item], size: int) -> Iterator[list[Item]]:
    while block := list(islice(items, size)):
        yield block
