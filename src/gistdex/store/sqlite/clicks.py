"""The log of clicks. It has a file of its own, so that a click never waits for a long write."""

import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from gistdex.errors import StorageError
from gistdex.store.permissions import storage_errors
from gistdex.store.sqlite import database
from gistdex.store.sqlite.database import as_json

FILE_NAME = "clicks.sqlite"
DEEPEST_CORRECTED = 50

_SCHEMA = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS clicks (
    time REAL NOT NULL, query TEXT NOT NULL, id TEXT NOT NULL, position INTEGER NOT NULL
);
CREATE INDEX IF NOT EXISTS clicks_by_id ON clicks (id, position);
"""
# People look at position r about 1 / r as often as at the first, so a click there stands for r.
# The cap keeps one stray click far down from outweighing all others (Joachims et al. 2017).
_CORRECTED = f"total(min(position, {DEEPEST_CORRECTED}))"


def record(folder: Path, query: str, document_id: str, position: int) -> None:
    # SQLite would make it with mode 644. It is not touched twice: that would drop SQLite's locks.
    with storage_errors(folder), suppress(FileExistsError):
        (folder / FILE_NAME).touch(exist_ok=False)
    with _connected(folder) as connection:
        connection.executescript(_SCHEMA)
        connection.execute(
            "INSERT INTO clicks VALUES (?, ?, ?, ?)", (time.time(), query, document_id, position)
        )
        connection.commit()


def click_counts(folder: Path, ids: Sequence[str]) -> list[float]:
    """Each document's clicks, corrected for position."""
    found = _select(
        folder,
        f"SELECT (SELECT {_CORRECTED} FROM clicks WHERE clicks.id = value) FROM json_each(?)",
        as_json(list(ids)),
    )
    return [count for (count,) in found] or [0.0] * len(ids)


def clicks_by_query(folder: Path) -> list[tuple[str, str, int, float]]:
    """For each pair of a query and a document: its clicks, and those corrected for position."""
    return _select(folder, f"SELECT query, id, count(), {_CORRECTED} FROM clicks GROUP BY 1, 2")


def clicked_ids(folder: Path) -> set[str]:
    return {id for (id,) in _select(folder, "SELECT DISTINCT id FROM clicks")}


def refile(folder: Path, new_ids: Mapping[str, str | None]) -> None:
    """Give clicks other ids, all at once. None erases them, so that no trace stays in the file."""
    if not (ids := clicked_ids(folder) & new_ids.keys()):
        return
    with _connected(folder) as connection:
        connection.executescript("PRAGMA secure_delete = ON; BEGIN IMMEDIATE")
        query = "SELECT rowid FROM clicks WHERE id = ?"
        rows = [(new_ids[id], row) for id in ids for (row,) in connection.execute(query, (id,))]
        connection.executemany("DELETE FROM clicks WHERE ? IS NULL AND rowid = ?", rows)
        connection.executemany("UPDATE clicks SET id = ? WHERE rowid = ?", rows)
        connection.commit()


def problems(folder: Path) -> list[str]:
    if not (path := folder / FILE_NAME).exists():
        return []
    try:
        with _connected(folder) as connection:
            flaw = database.flaw(connection)
    except StorageError as error:
        return [str(error)]
    return [f"{path} is damaged ({flaw}): restore it from a backup, or delete it"] if flaw else []


def vacuum(folder: Path) -> None:
    if (folder / FILE_NAME).exists():
        with _connected(folder) as connection:
            connection.execute("VACUUM")


def copy(folder: Path, target: Path) -> None:
    if (folder / FILE_NAME).exists():
        with _connected(folder) as connection:
            database.copy(connection, target / FILE_NAME)


def _select(folder: Path, statement: str, *parameters: str) -> list[tuple]:
    if not (folder / FILE_NAME).exists():
        return []
    with _connected(folder) as connection:
        if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
            return []  # The first click is still being written.
        return connection.execute(statement, parameters).fetchall()


@contextmanager
def _connected(folder: Path) -> Iterator[sqlite3.Connection]:
    path = folder / FILE_NAME
    try:
        with closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as connection:
            connection.executescript(database.DURABLE)
            yield connection
    except (sqlite3.Error, UnicodeDecodeError) as error:  # A message can quote damaged bytes.
        raise StorageError(
            f"{path}: {error}: check the disk's free space and the folder's permissions, "
            "or delete this file to start the log of clicks afresh"
        ) from error
